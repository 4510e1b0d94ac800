//! `locality bench`.

mod tune;

use std::time::Duration;

use locality_build::tool::{Options, Project};
use locality_core::diagnostic::{Diagnostic, Result};
use serde::Serialize;
use serde_json::json;

use crate::console::{self, BAD, GOOD, HEADING};
use crate::harness::{
    Case, Function, Purpose, Refusal, cpu_isas, large_case, memory_bandwidth, race, show_seconds,
};
use crate::selection::{Scalars, Selection, error};

/// Past every cache.
const ENOUGH_BYTES: usize = 96 << 20;
const ENOUGH_TIME: Duration = Duration::from_millis(20);
const BUDGET: Duration = Duration::from_millis(400);

/// Time each variant against copy-then-call on this machine
///
/// Copy-then-call gathers into scratch that is already allocated, calls the untouched original, and
/// scatters. Sizes that are not given grow until the data leaves the cache or a call takes 20 ms.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    scalars: Scalars,
    /// Also time other strategies and tile sizes, and print the manifest lines of the best
    #[arg(long)]
    tune: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kernel: String,
    isa: &'static str,
    arguments: String,
    seconds: f64,
    copy_then_call_seconds: f64,
    speedup: f64,
    bytes: usize,
    bandwidth_share: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tuning: Vec<tune::Trial>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut workspace = args.selection.open(&Options { isas: Some(cpu_isas()), ..Options::default() })?;
    let library = workspace.library(&args.scalars, Purpose::Timing)?;
    console::progress("measuring memory bandwidth");
    let bandwidth = memory_bandwidth();
    let width = library.functions.iter().map(|function| function.name().len()).fold(8, usize::max);
    if !args.json {
        console::print(format!("memory bandwidth of one thread: {:.1} GB/s\n", bandwidth / 1e9));
        let columns = "isa          time  copy-then-call  speedup  bandwidth  arguments";
        console::print(format!("{HEADING}{:width$}  {columns}{HEADING:#}", "function"));
    }
    let (mut rows, mut errors, mut skipped) = (Vec::new(), Vec::new(), library.skipped.clone());
    for (done, function) in library.functions.iter().enumerate() {
        console::progress(format!("[{}/{}] timing {}", done + 1, library.functions.len(), function.name()));
        let case = match large_case(function, &args.scalars.set, ENOUGH_BYTES, ENOUGH_TIME) {
            Ok(case) => case,
            Err(why) => {
                match library.has_variants(function) {
                    true => skipped.push((function.name().to_owned(), why.to_string())),
                    false => errors.push(no_input(function, &why)),
                }
                continue;
            }
        };
        match measure(function, &case, args, bandwidth, &mut workspace.project) {
            Ok(row) if args.json => rows.push(row),
            Ok(row) => print(&row, width),
            Err(found) => errors.extend(found),
        }
    }
    if args.json {
        console::print_json(&json!({"bandwidth": bandwidth, "functions": rows, "skipped": skipped}));
    } else {
        skipped.iter().for_each(|(kernel, why)| console::print(format!("{kernel:width$}  skipped: {why}")));
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn no_input(function: &Function, why: &Refusal) -> Diagnostic {
    let help =
        "give scalars that the kernel accepts, with `sizes: {n: 4096}` in the manifest or `--set n=4096`";
    error(format!("no input was found for `{}`: {why}", function.name())).help(help)
}

fn measure(
    function: &Function,
    case: &Case,
    args: &Args,
    bandwidth: f64,
    project: &mut Project,
) -> Result<Row> {
    let isa = function.best_isa();
    case.verify(isa).map_err(|wrong| error(wrong).help("`locality check` looks for a smaller case"))?;
    let times = race(&mut [&mut case.version(isa), &mut case.copy_then_call()], BUDGET);
    Ok(Row {
        name: function.name().to_owned(),
        kernel: function.kernel.clone(),
        isa: isa.name(),
        arguments: case.arguments.to_string(),
        seconds: times[0],
        copy_then_call_seconds: times[1],
        speedup: times[1] / times[0],
        bytes: case.bytes(),
        bandwidth_share: case.bytes() as f64 / times[0] / bandwidth,
        tuning: if args.tune && !function.is_original() {
            tune::tune(project, function, case)
        } else {
            vec![]
        },
    })
}

fn print(row: &Row, width: usize) {
    let Row { name, isa, speedup, arguments, .. } = row;
    let (time, baseline) = (show_seconds(row.seconds), show_seconds(row.copy_then_call_seconds));
    let (style, share) = (if *speedup < 0.95 { BAD } else { GOOD }, 100.0 * row.bandwidth_share);
    console::print(format!(
        "{name:width$}  {isa:8} {time:>8}  {baseline:>14}  {style}{speedup:>6.2}x{style:#}  {share:>8.0}%  {arguments}"
    ));
    if !row.tuning.is_empty() {
        console::print(tune::show(name, &row.tuning));
    }
}

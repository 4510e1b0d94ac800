//! `locality bench`.

mod tune;

use std::time::Duration;

use locality_build::tool::{Options, Project};
use locality_core::diagnostic::{Diagnostic, Result};
use serde::Serialize;
use serde_json::json;

use crate::console::{self, BAD, GOOD, HEADING};
use crate::harness::{Case, Purpose, chosen_isa, cpu_isas, large_case, memory_bandwidth, race, show_seconds};
use crate::scalars::HOW_TO_GIVE;
use crate::selection::Selection;

/// Past every cache.
const ENOUGH_BYTES: usize = 96 << 20;
const ENOUGH_TIME: Duration = Duration::from_millis(20);
const BUDGET: Duration = Duration::from_millis(400);

/// Time each variant against copy-then-call on this machine
///
/// Copy-then-call gathers into scratch that is already allocated, calls the untouched original, and
/// scatters. Sizes that are not given grow until the data leaves the cache or a call takes about 20 ms.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also time other strategies and tile sizes, and print the manifest lines of the best
    #[arg(long)]
    tune: bool,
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
    let Args { selection, tune } = args;
    // Originals are built for the lowest, and no version in between is timed.
    let mut isas = vec![cpu_isas()[0], chosen_isa()];
    isas.dedup();
    let options = Options { isas: Some(isas), ..Options::default() };
    let (workspace, library) = selection.load(options, Purpose::Timing)?;
    console::progress("measuring memory bandwidth");
    let bandwidth = memory_bandwidth();
    let width = library.functions.iter().map(|function| function.name().len()).fold(8, usize::max);
    if !selection.json {
        console::print(format!("memory bandwidth of one thread: {:.1} GB/s\n", bandwidth / 1e9));
        let columns = "isa          time  copy-then-call  speedup  bandwidth  arguments";
        console::print(format!("{HEADING}{:width$}  {columns}{HEADING:#}", "function"));
    }
    let (mut rows, mut errors, mut skipped) = (Vec::new(), Vec::new(), library.skipped.clone());
    for (done, function) in library.functions.iter().enumerate() {
        let name = function.name();
        console::progress(format!("[{}/{}] timing {name}", done + 1, library.functions.len()));
        let case = large_case(function, &selection.scalars.set, ENOUGH_BYTES, ENOUGH_TIME);
        match case.map(|case| measure(&case, bandwidth, tune.then_some(&workspace.project))) {
            Ok(Ok(row)) if selection.json => rows.push(row),
            Ok(Ok(row)) => print(&row, width),
            Ok(Err(wrong)) => errors.extend(wrong),
            Err(why) if library.has_variants(function) => skipped.push((name.to_owned(), why.to_string())),
            Err(why) => errors.push(
                Diagnostic::unlocated(format!("no input was found for `{name}`: {why}")).help(HOW_TO_GIVE),
            ),
        }
    }
    if selection.json {
        console::print_json(&json!({"bandwidth": bandwidth, "functions": rows, "skipped": skipped}));
    } else {
        skipped.iter().for_each(|(kernel, why)| console::print(format!("{kernel:width$}  skipped: {why}")));
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// With `tuned`, a variant is also built in other ways in that project.
fn measure(case: &Case, bandwidth: f64, tuned: Option<&Project>) -> Result<Row> {
    let function = case.function;
    let isa = function.best_isa();
    case.verify(isa)
        .map_err(|wrong| Diagnostic::unlocated(wrong).help("`locality check` looks for a smaller case"))?;
    let times = race(&mut [&mut case.version(isa), &mut case.copy_then_call()], BUDGET);
    let tuned = tuned.filter(|_| !function.is_original());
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
        tuning: tuned.map(|project| tune::tune(project, case)).unwrap_or_default(),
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

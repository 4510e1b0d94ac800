//! `locality bench`.

mod methods;
mod peers;
mod tune;

use std::collections::BTreeSet;
use std::time::Duration;

use locality_build::tool::{Options, Project};
use locality_core::diagnostic::{Diagnostic, Result};
use serde::Serialize;
use serde_json::json;

use crate::console::{self, BAD, DOUBTFUL, GOOD, HEADING};
use crate::explain::Note;
use crate::harness::{
    Case, Peer, Purpose, Timed, chosen_isa, cpu_isas, geometric_mean, large_case, memory_bandwidth, race,
    show_seconds,
};
use crate::harness::{Counter, Guard, Route};
use crate::scalars::HOW_TO_GIVE;
use crate::selection::Selection;

/// Past every cache.
const ENOUGH_BYTES: usize = 96 << 20;
const ENOUGH_TIME: Duration = Duration::from_millis(20);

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
    /// Also time the untouched C under each gcc and clang that is installed, at -O3 -march=native
    #[arg(long)]
    peers: bool,
    /// How long to time each function and what it is compared with
    #[arg(long, value_name = "MS", default_value_t = 400)]
    time: u32,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kernel: String,
    isa: &'static str,
    arguments: String,
    #[serde(flatten)]
    route: Route,
    /// The guard that the shortest slices would fail, where longer ones were timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    needs_room: Option<String>,
    seconds: f64,
    copy_then_call_seconds: f64,
    speedup: f64,
    bytes: usize,
    bandwidth_share: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tuning: Vec<tune::Trial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    peers: Vec<peers::Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    speedup_over_peers: Option<f64>,
}

pub fn run(args: &Args) -> Result<()> {
    let selection = &args.selection;
    // Originals are built for the lowest, and no version in between is timed.
    let mut isas = vec![cpu_isas()[0], chosen_isa()];
    isas.dedup();
    let options = Options { isas: Some(isas), ..Options::default() };
    let (workspace, library) = selection.load(options, Purpose::Timing)?;
    let peers = if args.peers { Peer::installed(workspace.folder.path()) } else { Vec::new() };
    if args.peers && peers.is_empty() {
        return Err(Diagnostic::unlocated("`--peers` found no gcc or clang on the `PATH`").into());
    }

    console::progress("measuring memory bandwidth");
    let bandwidth = memory_bandwidth();
    let width = library.functions.iter().map(|function| function.name().len()).fold(8, usize::max);
    if !selection.json {
        console::print(format!("memory bandwidth of one thread: {:.1} GB/s\n", bandwidth / 1e9));
        let columns = "version      time  copy-then-call  speedup  bandwidth  arguments";
        console::print(format!("{HEADING}{:width$}  {columns}{HEADING:#}", "function"));
    }
    let (mut rows, mut errors, mut skipped) = (Vec::new(), Vec::new(), library.skipped.clone());
    let mut builds = Vec::new();
    for (done, function) in library.functions.iter().enumerate() {
        let name = function.name();
        if function.is_original() {
            builds = peers::build(&peers, &workspace, name, |peer, entry| peer.original(entry, function));
        }
        console::progress(format!("[{}/{}] timing {name}", done + 1, library.functions.len()));
        let case = large_case(function, &selection.scalars.set, ENOUGH_BYTES, ENOUGH_TIME);
        match case.map(|case| measure(&case, &builds, bandwidth, &workspace.project, args)) {
            Ok(Ok(row)) => {
                if !selection.json {
                    print(&row, width);
                }
                rows.push(row);
            }
            Ok(Err(wrong)) => errors.extend(wrong),
            Err(why) if library.has_variants(function) => skipped.push((name.to_owned(), why.to_string())),
            Err(why) => errors.push(
                Diagnostic::unlocated(format!("no input was found for `{name}`: {why}")).help(HOW_TO_GIVE),
            ),
        }
    }
    let mut sequences = Vec::new();
    for timed in library.sequences.iter().flat_map(|it| methods::measure(it, &peers, &workspace, args)) {
        match timed {
            Ok(row) => sequences.push(row),
            Err(name) => skipped.push((name, "no call was found that can be repeated".to_owned())),
        }
    }
    sequences.iter().filter(|_| !selection.json).for_each(|row| row.print(width));
    if selection.json {
        console::print_json(
            &json!({"bandwidth": bandwidth, "functions": rows, "sequences": sequences, "skipped": skipped}),
        );
    } else {
        skipped.iter().for_each(|(kernel, why)| console::print(format!("{kernel:width$}  skipped: {why}")));
        print_mean(&rows);
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn measure(
    case: &Case,
    builds: &[peers::Build],
    bandwidth: f64,
    project: &Project,
    args: &Args,
) -> Result<Row> {
    let function = case.function;
    let isa = function.best_isa();
    let (counter, bytes) = (Counter::build(project, function, isa)?, case.bytes());
    let mut route = counter.route(&case.arguments);
    let roomy = route.is_general().then(|| case.with_room()).flatten();
    let roomy = roomy.filter(|roomy| !counter.route(&roomy.arguments).is_general());
    let case = roomy.as_ref().unwrap_or(case);
    let needs_room = roomy.as_ref().and_then(|roomy| {
        std::mem::replace(&mut route, counter.route(&roomy.arguments))
            .guards
            .pop()
            .map(|guard| guard.condition)
    });
    case.verify(isa)
        .map_err(|wrong| Diagnostic::unlocated(wrong).help("`locality check` looks for a smaller case"))?;
    let (mut ours, mut baseline) = (case.version(isa), case.copy_then_call());
    // SAFETY: each is this kernel, and stays loaded.
    let mut others: Vec<_> =
        builds.iter().map(|it| unsafe { case.copy_then_call_with(it.original) }).collect();
    let mut contenders: Vec<&mut dyn Timed> = vec![&mut ours, &mut baseline];
    contenders.extend(others.iter_mut().map(|other| other as &mut dyn Timed));
    let times = race(&mut contenders, Duration::from_millis(args.time.into()));
    let peers: Vec<_> =
        builds.iter().zip(&times[2..]).map(|(it, theirs)| it.timing(*theirs, times[0])).collect();
    let is_tuned = args.tune && !function.is_original();
    Ok(Row {
        name: function.name().to_owned(),
        kernel: function.kernel.clone(),
        isa: isa.name(),
        arguments: case.arguments.to_string(),
        seconds: times[0],
        copy_then_call_seconds: times[1],
        speedup: times[1] / times[0],
        bytes,
        bandwidth_share: bytes as f64 / times[0] / bandwidth,
        tuning: if is_tuned { tune::tune(project, case) } else { Vec::new() },
        route,
        needs_room,
        speedup_over_peers: peers.iter().map(|peer| peer.speedup).reduce(f64::min),
        peers,
    })
}

fn print(row: &Row, width: usize) {
    let Row { name, route: Route { version, guards }, speedup, arguments, .. } = row;
    let (time, baseline) = (show_seconds(row.seconds), show_seconds(row.copy_then_call_seconds));
    let (speedup, share) = (show_speedup(*speedup), 100.0 * row.bandwidth_share);
    let times = format!("{name:width$}  {version:8} {time:>8}  {baseline:>14}");
    console::print(format!("{times}  {speedup}  {share:>8.0}%  {arguments}"));
    row.peers.iter().for_each(|peer| console::print(peer.show(times.chars().count())));
    let line = |guard: &Guard| match guard.is_costly() {
        true => format!("    {DOUBTFUL}{}{DOUBTFUL:#}", Note::from(guard)),
        false => format!("    {}", Note { text: guard.outcome(), ..Note::from(guard) }),
    };
    let mut seen = BTreeSet::new();
    guards.iter().map(line).filter(|line| seen.insert(line.clone())).for_each(console::print);
    if let Some(condition) = &row.needs_room {
        console::print(format!(
            "    {DOUBTFUL}timed with longer slices than this data needs: the shortest fail `{condition}`, and take the general version{DOUBTFUL:#}"
        ));
    }
    if !row.tuning.is_empty() {
        console::print(tune::show(name, &row.tuning));
    }
}

fn show_speedup(speedup: f64) -> String {
    let style = if speedup < 0.95 { BAD } else { GOOD };
    format!("{style}{speedup:>6.2}x{style:#}")
}

fn print_mean(rows: &[Row]) {
    let variants = rows.iter().filter(|row| row.name != row.kernel);
    let speedups: Vec<f64> = variants.filter_map(|row| row.speedup_over_peers).collect();
    if !speedups.is_empty() {
        let mean = geometric_mean(speedups);
        console::print(format!("\nvariants over the fastest peer of each: geometric mean {mean:.2}x"));
    }
}

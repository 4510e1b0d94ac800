//! `locality bench --tune`: builds a variant in other ways and races them.

use std::time::Duration;

use locality_build::tool::{Manifest, Project};
use locality_core::context::Topic;
use serde::Serialize;

use crate::console;
use crate::harness::{Case, Function, Library, Purpose, Timed, race, show_seconds};

const BUDGET_EACH: Duration = Duration::from_millis(150);
/// A gain below this is noise.
const LEAST_GAIN: f64 = 1.03;

/// The steps that have tile sizes.
const TILING_STEPS: [&str; 4] = ["tile", "register_tile", "block", "strip_mine"];
/// A smaller number in such a step counts registers or rows, which the ISA decides.
const LEAST_TILE: u64 = 8;

/// Another way to build a variant.
#[derive(Default, Serialize)]
pub struct Trial {
    /// The one line that differs; empty for the variant as it is.
    change: String,
    /// What to write under the variant in the manifest.
    lines: Vec<String>,
    seconds: f64,
}

/// The variant as it is, then each alternative that builds to other code and is right, fastest first.
pub fn tune(project: &Project, case: &Case) -> Vec<Trial> {
    let function = case.function;
    let isa = function.best_isa();
    let code = |function: &Function| function.entry.files.last().map(|file| file.text.clone());
    let (mut trials, mut rivals, mut seen) = (vec![Trial::default()], Vec::new(), vec![code(function)]);
    for trial in alternatives(function) {
        console::progress(format!("tuning {}: {}", function.name(), trial.change));
        let rival = build(project, function, &trial.lines);
        if let Some(rival) = rival.filter(|rival| !seen.contains(&code(rival)) && case.holds_for(rival, isa))
        {
            seen.push(code(&rival));
            rivals.push(rival);
            trials.push(trial);
        }
    }
    let mut timed: Vec<_> =
        [function].into_iter().chain(&rivals).map(|it| case.version_of(it, isa)).collect();
    let mut contenders: Vec<&mut dyn Timed> = timed.iter_mut().map(|timed| timed as &mut dyn Timed).collect();
    let times = race(&mut contenders, BUDGET_EACH * trials.len() as u32);
    trials.iter_mut().zip(times).for_each(|(trial, seconds)| trial.seconds = seconds);
    trials[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    trials
}

/// Each changes one thing: the strategy, the optimiser, or one tile size among the steps in use.
fn alternatives(function: &Function) -> Vec<Trial> {
    let strategies = ["strategy: auto", "strategy: fuse", "strategy: stage"];
    let keys = strategies.iter().filter(|_| function.has_views()).chain(&[
        "loops: auto",
        "loops: sica",
        "loops: none",
    ]);
    let trial = |change: &str, lines| Trial { change: change.to_owned(), lines, seconds: 0.0 };
    let mut trials: Vec<Trial> = keys.map(|line| trial(line, vec![line.to_string()])).collect();

    let isa = Some(function.best_isa());
    let in_use = function.entry.remarks.iter().filter(|it| it.topic == Topic::Step && it.isa == isa);
    let steps: Vec<&str> = in_use.map(|remark| remark.text.trim_start_matches("- ")).collect();
    for (position, step) in steps.iter().enumerate() {
        for resized in other_tile_sizes(step) {
            let mut steps = steps.clone();
            steps[position] = &resized;
            let items = steps.iter().map(|step| format!("  - {step}"));
            trials.push(trial(&resized, ["loops:".to_owned()].into_iter().chain(items).collect()));
        }
    }
    trials
}

/// For a step such as `tile: {i: 8, j: 64}`, the same with one size halved or doubled.
fn other_tile_sizes(step: &str) -> Vec<String> {
    const SEPARATORS: [char; 7] = [' ', ',', ':', '[', ']', '{', '}'];
    if !step.split_once(':').is_some_and(|(name, _)| TILING_STEPS.contains(&name)) {
        return Vec::new();
    }
    let (mut steps, mut start) = (Vec::new(), 0);
    for word in step.split(SEPARATORS) {
        let (before, after) = (&step[..start], &step[start + word.len()..]);
        if let Ok(size @ LEAST_TILE..) = word.parse() {
            steps.extend([size / 2, size * 2].map(|size: u64| format!("{before}{size}{after}")));
        }
        start += word.len() + 1;
    }
    steps
}

/// The variant with `lines` in place of its own, read by the manifest's reader, for the best ISA alone.
fn build(project: &Project, function: &Function, lines: &[String]) -> Option<Function> {
    let indented: String = lines.iter().map(|line| format!("        {line}\n")).collect();
    let text =
        format!("kernels:\n  kernel:\n    source: kernel.c\n    variants:\n      variant:\n{indented}");
    let changed = Manifest::parse(&text, "").ok()?.kernels.pop()?.request.variants.pop()?;

    let mut project = project.clone();
    // The line that names the trial is to stay.
    project.progress = drop;
    project.target.isas = vec![function.best_isa()];
    project.manifest.retain(|name| name == function.name());
    let variant = project.manifest.kernels.first_mut()?.request.variants.first_mut()?;
    if lines[0].starts_with("strategy") {
        variant.strategy = changed.strategy;
    } else {
        variant.loops = changed.loops;
    }
    Library::build(&project, Purpose::Checking).ok()?.functions.pop()
}

/// A line for each trial, then the advice.
pub fn show(name: &str, trials: &[Trial]) -> String {
    let current = trials[0].seconds;
    let mut text = String::new();
    for Trial { change, seconds, .. } in &trials[1..] {
        text += &format!("    {:>8}  {:>5.2}x  {change}\n", show_seconds(*seconds), current / seconds);
    }
    match trials.get(1).filter(|best| current / best.seconds >= LEAST_GAIN) {
        Some(best) => text + &format!("  write this under `{name}`:\n    {}", best.lines.join("\n    ")),
        None => text + &format!("  keep `{name}` as it is"),
    }
}

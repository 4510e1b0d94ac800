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

#[derive(Serialize)]
pub struct Trial {
    /// What to write under the variant in the manifest; nothing for the variant as it is.
    pub lines: Vec<String>,
    pub seconds: f64,
}

/// The variant as it is, then each alternative that builds and is right, fastest first.
pub fn tune(project: &mut Project, function: &Function, case: &Case) -> Vec<Trial> {
    let isa = function.best_isa();
    let mut rivals: Vec<(Vec<String>, Function)> = Vec::new();
    for lines in alternatives(function) {
        console::progress(format!("tuning {}: {}", function.name(), lines.join(" ")));
        let code = |function: &Function| function.entry.files.last().map(|file| file.text.clone());
        let is_new = |rival: &Function| {
            [function]
                .into_iter()
                .chain(rivals.iter().map(|(_, other)| other))
                .all(|it| code(it) != code(rival))
        };
        if let Some(rival) =
            build(project, function, &lines).filter(is_new).filter(|it| case.holds_for(it, isa))
        {
            rivals.push((lines, rival));
        }
    }
    let functions = [function].into_iter().chain(rivals.iter().map(|(_, rival)| rival));
    let mut timed: Vec<_> = functions.map(|function| case.version_of(function, isa)).collect();
    let mut contenders: Vec<&mut dyn Timed> = timed.iter_mut().map(|timed| timed as &mut dyn Timed).collect();
    let times = race(&mut contenders, BUDGET_EACH * (rivals.len() as u32 + 1));
    let lines = [Vec::new()].into_iter().chain(rivals.iter().map(|(lines, _)| lines.clone()));
    let mut trials: Vec<Trial> = lines.zip(times).map(|(lines, seconds)| Trial { lines, seconds }).collect();
    trials[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    trials
}

/// Each changes one thing: the strategy, the optimiser, or one tile size among the steps in use.
fn alternatives(function: &Function) -> Vec<Vec<String>> {
    let strategies = if function.has_views() { &["auto", "fuse", "stage"][..] } else { &[] };
    let mut alternatives: Vec<_> = strategies.iter().map(|it| vec![format!("strategy: {it}")]).collect();
    alternatives.extend(["auto", "sica", "none"].map(|it| vec![format!("loops: {it}")]));

    let in_use = function
        .entry
        .remarks
        .iter()
        .filter(|it| it.topic == Topic::Step && it.isa == Some(function.best_isa()));
    let steps: Vec<&str> = in_use.map(|remark| remark.text.trim_start_matches("- ")).collect();
    for (position, step) in steps.iter().enumerate() {
        for resized in other_tile_sizes(step) {
            let mut steps = steps.clone();
            steps[position] = &resized;
            let items = steps.iter().map(|step| format!("  - {step}"));
            alternatives.push(["loops:".to_owned()].into_iter().chain(items).collect());
        }
    }
    alternatives
}

/// For `tile: {i: 8, j: 64}`, the same step with one size halved or doubled.
fn other_tile_sizes(step: &str) -> Vec<String> {
    let Some(sizes) = step.strip_prefix("tile: {").and_then(|rest| rest.strip_suffix('}')) else {
        return vec![];
    };
    let sizes: Vec<&str> = sizes.split(", ").collect();
    let mut steps = Vec::new();
    for (position, entry) in sizes.iter().enumerate() {
        let Some((name, Ok(size))) = entry.split_once(": ").map(|(name, size)| (name, size.parse::<u64>()))
        else {
            continue;
        };
        for size in [size.div_ceil(2), size * 2] {
            let (mut sizes, entry) = (sizes.clone(), format!("{name}: {size}"));
            sizes[position] = &entry;
            steps.push(format!("tile: {{{}}}", sizes.join(", ")));
        }
    }
    steps
}

/// The variant with `lines` in place of its own, read by the manifest's reader, for the best ISA alone.
fn build(project: &mut Project, function: &Function, lines: &[String]) -> Option<Function> {
    let indented: String = lines.iter().map(|line| format!("        {line}\n")).collect();
    let text =
        format!("kernels:\n  kernel:\n    source: kernel.c\n    variants:\n      variant:\n{indented}");
    let changed = Manifest::parse(&text, "").ok()?.kernels.pop()?.request.variants.pop()?;

    let mut manifest = project.manifest.clone();
    manifest.retain(|name| name == function.name());
    let variant = manifest.kernels.first_mut()?.request.variants.first_mut()?;
    if lines[0].starts_with("strategy") {
        variant.strategy = changed.strategy;
    } else {
        variant.loops = changed.loops;
    }
    let whole = std::mem::replace(&mut project.manifest, manifest);
    let isas = std::mem::replace(&mut project.target.isas, vec![function.best_isa()]);
    let library = Library::build(project, Purpose::Checking);
    (project.manifest, project.target.isas) = (whole, isas);
    library.ok()?.functions.pop()
}

/// A line for each trial, then the advice.
pub fn show(name: &str, trials: &[Trial]) -> String {
    let current = trials[0].seconds;
    let mut text = String::new();
    for Trial { lines, seconds } in &trials[1..] {
        let tiles: Vec<&str> = lines
            .iter()
            .filter_map(|line| line.strip_prefix("  - "))
            .filter(|step| step.starts_with("tile"))
            .collect();
        let label = if tiles.is_empty() { lines.join(" ") } else { tiles.join(", ") };
        text += &format!("    {:>8}  {:>5.2}x  {label}\n", show_seconds(*seconds), current / seconds);
    }
    match trials.get(1).filter(|best| current / best.seconds >= LEAST_GAIN) {
        Some(best) => text + &format!("  write this under `{name}`:\n    {}", best.lines.join("\n    ")),
        None => text + &format!("  keep `{name}` as it is"),
    }
}

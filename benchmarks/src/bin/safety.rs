//! What safety costs: each safe original against the untouched C, on data that fits the cache.
//!
//! `cargo run --release -p benchmarks --bin safety [KERNEL...]`

use std::time::Duration;

use benchmarks::harness::{Library, Purpose, geometric_mean, large_case, race, show_seconds};
use benchmarks::{built, cache, processor, project};
use locality_build::tool::{Generated, Manifest, Options, Project};
use locality_core::bound::bound;
use locality_core::context::Context;
use locality_core::ir::{Role, Stmt, StmtKind, any_stmt};
use locality_core::pipeline::{front_end, on_deep_stack};
use locality_core::request::Variant;

const BYTES: usize = 128 << 10;
const TIME: Duration = Duration::from_micros(200);
const BUDGET: Duration = Duration::from_millis(60);

struct Row {
    /// Whether an inner loop has a check.
    is_checked: bool,
    /// The time of the safe original over that of the untouched one.
    ratio: f64,
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let folders = ["classic"].into_iter().chain(locality_kernels::IDIOMS).map(locality_kernels::manifest);
    let generated =
        locality_kernels::generate(&cache().join("straight-line")).expect("the folder is writable");
    println!(
        "{}\n\n| kernel | check in an inner loop | untouched | safe | ratio |\n|---|---|--:|--:|--:|",
        processor()
    );
    let mut rows = Vec::new();
    for path in folders.chain([generated]) {
        let mut manifest = built(Manifest::load(path));
        manifest.retain(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
        manifest.kernels.iter_mut().for_each(|kernel| kernel.request.variants.clear());
        rows.extend(measure(&project(manifest, &Options::default())));
    }
    let share = |what: &str, test: &dyn Fn(&Row) -> bool| {
        let count = rows.iter().filter(|row| test(row)).count();
        println!("{what}: {count} of {} ({:.0}%)", rows.len(), 100.0 * count as f64 / rows.len() as f64);
    };
    println!();
    share("no check in an inner loop", &|row| !row.is_checked);
    share("within 5%", &|row| row.ratio <= 1.05);
    share("both", &|row| !row.is_checked && row.ratio <= 1.05);
    share("within 30%", &|row| row.ratio <= 1.30);
    println!("geometric mean of the ratios: {:.2}", geometric_mean(rows.iter().map(|row| row.ratio)));
}

fn measure(project: &Project) -> Vec<Row> {
    let generated = built(project.generate());
    let library = built(Library::load(project, &generated, Purpose::Timing));
    let kernels =
        generated.iter().filter(|it| library.skipped.iter().all(|(name, _)| *name != it.kernel.name.value));
    let row = |generated: &Generated| {
        let function = library.function(&generated.kernel.name.value);
        let case =
            large_case(function, &[], BYTES, TIME).unwrap_or_else(|why| panic!("{}: {why}", function.name()));
        let times = race(&mut [&mut case.copy_then_call(), &mut case.version(function.best_isa())], BUDGET);
        let row = Row { is_checked: checks_an_inner_loop(project, generated), ratio: times[1] / times[0] };
        let (untouched, safe) = (show_seconds(times[0]), show_seconds(times[1]));
        let checked = if row.is_checked { "yes" } else { "no" };
        println!("| {} | {checked} | {untouched} | {safe} | {:.2} |", function.name(), row.ratio);
        row
    };
    kernels.map(row).collect()
}

fn is_checked_leaf(body: &[Stmt]) -> bool {
    any_stmt(body, &mut |stmt| matches!(stmt.kind, StmtKind::Check(..)))
        && !any_stmt(body, &mut Stmt::is_loop)
}

/// A loop that runs only where a guard fails does not count.
fn has_checked_leaf_loop(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| {
        let is_guard = matches!(stmt.kind, StmtKind::If { role: Role::Guard, .. });
        stmt.blocks()
            .into_iter()
            .take(if is_guard { 1 } else { 2 })
            .any(|inner| (stmt.is_loop() && is_checked_leaf(inner)) || has_checked_leaf_loop(inner))
    })
}

/// Looks at the version that ordinary arguments run. A function that recurses counts as a loop.
fn checks_an_inner_loop(project: &Project, Generated { kernel, .. }: &Generated) -> bool {
    on_deep_stack(|| {
        let (program, _) = built(front_end(kernel, &project.target));
        let fast = bound(program, &mut Context::new(&project.target, &Variant::default())).fast;
        fast.functions.iter().any(|function| has_checked_leaf_loop(&function.body))
            || fast.functions[1..].iter().any(|function| is_checked_leaf(&function.body))
    })
}

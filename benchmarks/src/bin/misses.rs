//! Simulated cache misses before and after `loops: steer`, beside table 1 of Stanca et al.

use benchmarks::{built, project};
use locality_build::tool::{Manifest, Options};
use locality_core::analysis::cache::{Cache, estimate, simulate};
use locality_core::analysis::interpret::Arguments;
use locality_core::ir::Program;
use locality_core::pipeline::counted_loops;
use locality_core::schedule::steer::{Goal, steer};

/// The paper's.
const CACHE: Cache = Cache { bytes: 8 << 10, line: 8, ways: 1 };

/// Each kernel with its side, and the paper's program of that kind with its miss rates in percent.
const TABLE: [(&str, i64, &str, f64, f64); 10] = [
    ("edge", 200, "edge", 49.78, 37.12),
    ("flatten", 200, "flatten", 48.19, 41.77),
    ("smooth", 600, "smooth", 46.20, 19.63),
    ("matmul", 100, "matmul", 44.12, 23.76),
    ("tridiagonal", 300, "nasi", 76.37, 41.52),
    ("weather", 200, "nmc", 62.91, 37.48),
    ("perturb", 600, "tper", 65.20, 44.73),
    ("climate", 600, "ccm", 60.25, 36.32),
    ("hydro", 200, "hydro", 66.43, 38.04),
    ("wave", 600, "wave", 58.56, 29.81),
];

fn main() {
    let project = project(built(Manifest::load(locality_kernels::manifest("steering"))), &Options::default());
    println!(
        "| kernel | n | misses before | after | fewer | energy saved | estimate / simulation | paper | fewer |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|---|--:|");
    for (name, side, kind, rate_before, rate_after) in TABLE {
        let entry = project.manifest.kernels.iter().find(|entry| entry.request.name.value == name);
        let kernel = built(project.preprocess(entry.expect("the manifest has each kernel")));
        let mut session = built(counted_loops(&kernel, &project.target, &kernel.variants[0]));
        let sizes = Arguments::by_name(&session.program, |_| Some(side));
        let measure = |program: &Program| {
            let traffic = simulate(program, &sizes, CACHE, u64::MAX).expect("the kernel runs");
            (traffic, estimate(program, &sizes, CACHE).misses / traffic.misses)
        };
        let (before, error_before) = measure(&session.program);
        steer(&mut session, &Goal { cache: CACHE, sizes: &sizes });
        let (after, error_after) = measure(&session.program);
        let saved = |before: f64, after: f64| format!("{:.0}%", 100.0 * (1.0 - after / before));
        println!(
            "| {name} | {side} | {} | {} | {} | {} | {error_before:.2}, {error_after:.2} | {kind} | {} |",
            before.misses,
            after.misses,
            saved(before.misses, after.misses),
            saved(before.energy(), after.energy()),
            saved(rate_before, rate_after),
        );
    }
}

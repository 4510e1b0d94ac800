//! The cache model, and the two ways of choosing steps that stand on it.

use locality_build::tool::{Manifest, Options};
use locality_core::analysis::cache::{Cache, Traffic, estimate, simulate};
use locality_core::analysis::interpret::Arguments;
use locality_core::pipeline::counted_loops;
use locality_core::request::Variant;
use locality_core::schedule::Session;
use locality_core::schedule::sica::{Accesses, second_level};
use locality_core::schedule::steer::{Goal, steer};
use locality_core::target::{Isa, Machine};
use locality_tests::{Snippet, built, project, run_cases};

/// Calls `test` on the counted loops of the function `f`.
fn with_loops<T>(c: &str, test: impl FnOnce(&mut Session) -> T) -> T {
    let project = built(Snippet::kernel(c, "f", "{}").project());
    let kernel = built(project.preprocess(&project.manifest.kernels[0]));
    test(&mut built(counted_loops(&kernel, &project.target, &Variant::default())))
}

/// The simulated and the estimated traffic of a body over the floats `x` and `y`.
fn traffic(body: &str, n: i64, cache: Cache) -> (Traffic, Traffic) {
    with_loops(&format!("void f(float *x, float *y, int n) {{ {body} }}"), |session| {
        let sizes = Arguments::by_name(&session.program, |_| Some(n));
        (
            simulate(&session.program, &sizes, cache, u64::MAX).unwrap(),
            estimate(&session.program, &sizes, cache),
        )
    })
}

#[test]
fn simulation_counts_cold_capacity_and_conflict_misses() {
    let (direct, full) = (Cache { bytes: 256, line: 16, ways: 1 }, Cache { bytes: 256, line: 16, ways: 16 });
    let misses = |body: &str, n, cache| traffic(body, n, cache).0.misses;
    let twice = "for (int t = 0; t < 2; t++) for (int i = 0; i < n; i++) x[i] += 1;";
    assert_eq!(misses(twice, 64, full), 16.0);
    // One line too many makes LRU lose every line, and a direct-mapped cache only the two that meet.
    assert_eq!(misses(twice, 68, full), 34.0);
    assert_eq!(misses(twice, 68, direct), 19.0);
    let one_set = "for (int i = 0; i < n; i++) x[i] = x[i + 64];";
    assert_eq!((misses(one_set, 8, direct), misses(one_set, 8, full)), (16.0, 4.0));
}

#[test]
fn the_estimate_follows_the_simulation() {
    let bodies = [
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i * n + j] = x[j * n + i];",
        "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) y[i] += x[i * n + j];",
        "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) y[i * n + j] = x[(i - 1) * n + j] + x[i * n + j - 1];",
        "for (int t = 0; t < 4; t++) for (int i = 0; i < n * n; i += 3) y[i / 3] += x[i];",
    ];
    for (body, bytes) in bodies.into_iter().flat_map(|body| [(body, 1 << 10), (body, 64 << 10)]) {
        let (simulated, estimated) = traffic(body, 53, Cache { bytes, line: 32, ways: 8 });
        assert!(
            (estimated.misses / simulated.misses - 1.0).abs() < 0.25,
            "{body}: {estimated:?}, {simulated:?}"
        );
        assert!((estimated.accesses / simulated.accesses - 1.0).abs() < 0.02, "{body}");
    }
}

#[test]
fn energy_uses_the_papers_constants() {
    let energy = Traffic { statements: 1e6, accesses: 1000.0, misses: 10.0 }.energy();
    assert!((energy - (1e-9 + 5e-6 + 8e-6 + 1e-13)).abs() < 1e-18);
}

#[test]
fn steering_saves_misses_on_the_kernels_of_the_benchmark() {
    const CACHE: Cache = Cache { bytes: 512, line: 8, ways: 1 };
    let project = project(built(Manifest::load(locality_kernels::manifest("steering"))), &Options::default());
    let mut shares = Vec::new();
    for entry in &project.manifest.kernels {
        let kernel = built(project.preprocess(entry));
        let mut session = built(counted_loops(&kernel, &project.target, &kernel.variants[0]));
        let sizes = Arguments::by_name(&session.program, |_| Some(37));
        let misses = |session: &Session| simulate(&session.program, &sizes, CACHE, u64::MAX).unwrap().misses;
        let before = misses(&session);
        steer(&mut session, &Goal { cache: CACHE, sizes: &sizes });
        shares.push(misses(&session) / before);
    }
    // In so small a cache, conflicts that the estimate cannot see may undo one gain or another.
    assert!(shares.iter().filter(|share| **share < 0.9).count() >= 8, "{shares:?}");
}

#[test]
fn sica_gives_the_sizes_of_the_slides() {
    const MACHINE: Machine = Machine { l1: 32 << 10, l2: 256 << 10, l3: 8 << 20, line: 64 };
    let size = |session: &Session, name: &str, statements: std::ops::Range<usize>, rho: f64| {
        let counted = session.find(&name.into()).unwrap().counted(&session.program);
        Accesses::along(counted.var, &counted.body[statements]).tile_size(
            &session.program,
            &MACHINE,
            Isa::Sse2,
            rho,
        )
    };
    let product = "void f(int n, float c[n][n], float a[n][n], float b[n][n], float alpha) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
            c[i][j] = c[i][j] + alpha * a[i][k] * b[k][j];
    }";
    with_loops(product, |session| {
        assert_eq!([1.0, 0.9].map(|rho| size(session, "j", 0..1, rho)), [4096, 3684])
    });
    let correlation = "void f(int n, int m, float data[n][m], float *mean, float *spread, float r[m][m]) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) { data[i][j] -= mean[j]; data[i][j] /= spread[j]; }
        for (int p = 0; p < m - 1; p++) {
            r[p][p] = 1;
            for (int q = p + 1; q < m; q++) {
                r[p][q] = 0;
                for (int i = 0; i < n; i++) r[p][q] += data[i][p] * data[i][q];
                r[q][p] = r[p][q];
            }
        }
    }";
    with_loops(correlation, |session| {
        let groups = [("j", 0..2), ("p", 0..1), ("q", 0..2)];
        assert_eq!(groups.map(|(name, statements)| size(session, name, statements, 1.0)), [2728, 8192, 4096]);
    });
    assert_eq!(second_level(&MACHINE), 8);
}

#[test]
fn cases() {
    run_cases("cache");
}

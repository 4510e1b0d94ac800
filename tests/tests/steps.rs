//! The steps of `loops:`, and the dependences that they are checked against.

use locality_core::analysis::dependence::mark_independent;
use locality_core::diagnostic::{Located, Severity};
use locality_core::ir::Site;
use locality_core::pipeline::counted_loops;
use locality_core::request::steps::Reverse;
use locality_core::request::{IslUse, Kernel, Target, Variant};
use locality_core::target::Isa;
use locality_tests::{Snippet, built, verify};

fn kernel(c: &str) -> Kernel {
    let name = Located::nowhere("f".to_owned());
    Kernel { name: name.clone(), function: name, sources: vec![c.to_owned()], ..Kernel::default() }
}

#[test]
fn cases() {
    locality_tests::run_cases("steps");
}

#[test]
fn independent_loops_are_found_with_and_without_isl() {
    let both = "for (int y = 1; y < h; y++) for (int x = 0; x < w; x++)";
    let one = "for (int x = 0; x < w; x++)";
    let bodies = [
        (both, "a[y * w + x] = b[x * h + y];", "y x"),
        (both, "a[x * h + y] += 1;", "y x"),
        (both, "a[y * w + x] += a[(y - 1) * w + x];", "x"),
        (both, "a[y * ld + x] += a[(y - 1) * ld + x];", "x"),
        (both, "a[x] += b[y * w + x];", "x"),
        (both, "a[y] += b[y * w + x];", "y"),
        (one, "a[x * ld] += b[x * x % 7];", "x"),
        (one, "a[2 * x] = a[2 * x + 1];", "x"),
        (one, "a[x] = a[x + w];", "x"),
        (one, "a[x] = a[x + h];", ""),
        (one, "a[x / 2] = b[x];", ""),
        (both, "a[x + y] = b[x];", "x"),
        (one, "for (int k = 0; k < h && k <= x; k++) a[x] += b[x - k];", "x"),
    ];
    for (loops, body, expected) in bodies {
        let kernel =
            kernel(&format!("void f(int w, int h, int ld, float *a, float *b) {{ {loops} {body} }}"));
        for usage in [IslUse::Required, IslUse::Never] {
            let mut program = built(counted_loops(&kernel, &Target::default(), &Variant::default())).program;
            mark_independent(&mut program, usage, locality_core::analysis::isl::BUDGET);
            let loops = Site::everything(&program).loops(&program);
            let marked = loops.iter().filter(|site| site.counted(&program).independent);
            let names: Vec<String> = marked.map(|site| site.name(&program).to_string()).collect();
            assert_eq!(names.join(" "), expected, "{body} with {usage:?}");
        }
    }
}

#[test]
fn dependences_have_kinds_distances_and_directions() {
    let kernel = kernel(
        "void f(int n, double a[n][n]) {
             for (int i = 1; i < n; i++) for (int j = 0; j < i - 1; j++) a[i][j] = a[i - 1][j + 1] + a[i][j + 2];
         }",
    );
    let (target, variant) = (Target::default(), Variant::default());
    let mut session = built(counted_loops(&kernel, &target, &variant));
    let found = session.dependences(&session.find(&"i".into()).unwrap()).unwrap();
    assert_eq!(
        found.iter().map(|dependence| dependence.show(&session.program)).collect::<Vec<_>>(),
        [
            "anti dependence from `a[i * n + j + 2]` to `a[i * n + j]`, distance (0, 2) and direction (=, <) in (i, j)",
            "flow dependence from `a[i * n + j]` to `a[i * n + j - n + 1]`, distance (1, -1) and direction (<, >) in (i, j)",
        ]
    );
}

const SWEEP: &str = "void f(int n, int ld, float *a) {
    for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) a[i * ld + j] += a[(i - 1) * ld + j];
}";
const STEPS: &str = "{g: {loops: [interchange: [j, i], tile: {j: 4, i: 4}, reverse: j.tile]}}";

#[test]
fn without_isl_steps_are_skipped_with_one_warning() {
    let mut snippet = Snippet::kernel(SWEEP, "f", STEPS);
    snippet.options.isl = IslUse::Never;
    let warnings = built(snippet.generate()).remove(0).rewritten.warnings;
    assert!(matches!(&warnings[..], [only] if only.severity == Severity::Warning), "{warnings:?}");
    assert!(snippet.render(&warnings).contains("apt install libisl23"));
    verify(&snippet.isas(&[Isa::Sse2]).library());
}

#[test]
fn a_step_past_the_budget_is_refused() {
    let (target, variant) = (Target::default(), Variant::default());
    let mut session = built(counted_loops(&kernel(SWEEP), &target, &variant));
    assert!(session.clone().apply(Reverse("j".into())).is_ok());
    session.budget = 500;
    let refusal = session.apply(Reverse("j".into())).unwrap_err();
    assert_eq!(refusal.describe(), "the nest takes more than the 500 operations that isl is allowed");
}

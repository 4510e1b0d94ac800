//! What lanes must leave alone, and how much code deep nests may become.

use locality_core::pipeline::rewrite;
use locality_core::target::Isa;
use locality_tests::{Snippet, built};

#[test]
fn gaps_that_another_thread_may_own_are_not_read() {
    let c = "void f(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] + 1; }";
    let snippet = Snippet::kernel(c, "f", "{v: {transforms: [stride: {buffers: x, value: 2}]}}");
    let project = built(snippet.isas(&[Isa::Avx2]).project());
    let mut kernel = built(project.preprocess(&project.manifest.kernels[0]));
    for shares_gaps in [false, true] {
        kernel.variants[0].shares_gaps = shares_gaps;
        let files = built(rewrite(&kernel, &project.target)).variants.remove(0).files;
        let reads_whole = files.iter().any(|file| file.text.contains("lc_load_f32x8(&x["));
        assert_eq!(reads_whole, !shares_gaps);
    }
}

#[test]
fn deep_nests_stay_small() {
    let nest = |end: &dyn Fn(usize) -> String| {
        let loops: String =
            (1..=12).map(|at| format!("for (int k{at} = 0; k{at} < {}; k{at}++)\n", end(at))).collect();
        format!(
            "void f(const float *x, float *y, int n) {{ for (int k0 = 0; k0 < n; k0++) {loops} y[k0] += x[k12]; }}"
        )
    };
    for c in [nest(&|at| format!("k{}", at - 1)), nest(&|_| "3".to_owned())] {
        let generated = built(Snippet::kernel(&c, "f", "{v: {}}").isas(&[Isa::Avx2]).generate());
        let lines: usize =
            generated[0].rewritten.variants[0].files.iter().map(|file| file.text.lines().count()).sum();
        assert!(lines < 4000, "{lines} lines from {c}");
    }
}

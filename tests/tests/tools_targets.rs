#![cfg(feature = "tools")]
//! The generated C gives the same bits from clang as from gcc, and on aarch64 as on this machine.

use std::process::Command;

use locality_build::tool::Options;
use locality_core::interface::CFile;
use locality_tests::harness::cpu_isas;
use locality_tests::{Snippet, built};

/// Each takes `(a, b, c, n)` on buffers of `n * n` elements, so that one driver calls them all.
const KERNELS: &str = "
#include <complex.h>
#include <math.h>
void product(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
void smooth(const float *a, const float *b, float *c, int n) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            c[y * n + x] = 0.3f * a[(y - 1) * n + x] + 0.3f * a[(y + 1) * n + x] + 0.2f * (b[y * n + x - 1] + b[y * n + x + 1]);
}
void turn(const float _Complex *a, const float _Complex *b, float _Complex *c, int n) {
    for (int i = 0; i < n * n; i++) c[i] = a[i] * b[i];
}
void mixed(const float *a, const float *b, float *c, int n) {
    float most = 0;
    for (int i = 0; i < n * n; i++) most = a[i] > most ? a[i] : most;
    for (int i = 0; i < n * n; i++) c[i] = sqrtf(fabsf(a[i])) / most + (int)(b[i] * 1e9f) % 7 + (3u << (int)(a[i] * 9));
}
void curves(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n * n; i++) {
        double wide = tan(exp(a[i] * 3.0)) + pow(fabs(a[i]), b[i] + 5.0) * erfc(b[i]);
        c[i] = wide - (float)wide;
    }
    for (int i = 0; i < n * n; i++) c[n * n + i] = sinf(expf(a[i] * 2)) + atan2f(a[i], b[i]) * log1pf(b[i] + 5);
}";

const MANIFEST: &str = "
kernels:
  product: {source: kernel.c, variants: {product_fast: {}}}
  smooth:
    source: kernel.c
    variants:
      smooth_bytes:
        transforms:
          - stride: {buffers: [a, c], value: 3}
          - blockstride_2d: {buffers: [a, c], pitch: 3 * n + 5}
          - convert: {buffers: [a, c], to: u8}
  turn: {source: kernel.c, variants: {turn_fast: {}}}
  mixed: {source: kernel.c, variants: {mixed_strided: {transforms: [stride: {buffers: b, value: 2}]}}}
  curves: {source: kernel.c, variants: {curves_builtin: {libm: builtin}}}
";

const DRIVER: &str = r#"
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static void *allocate(size_t bytes) { return calloc(1, bytes); }
static void *allocator[] = {allocate, free};
enum { N = 67, LENGTH = 4 * N * N };
static float a[2 * LENGTH], b[2 * LENGTH], c[2 * LENGTH];
static void run(int (*function)(void *, const uint64_t *)) {
    for (int i = 0; i < 2 * LENGTH; i++) a[i] = i * 37 % 101 / 7.0f - 3, b[i] = i * 53 % 89 / 9.0f - 4, c[i] = 0.1f;
    uint64_t context[8] = {0, 1, (uintptr_t)allocator}, words[] = {(uintptr_t)a, LENGTH, (uintptr_t)b, LENGTH, (uintptr_t)c, LENGTH, N};
    uint64_t status = function(context, words), digest = 0;
    for (size_t i = 0; i < sizeof c; i++) digest = digest * 1000003 + ((unsigned char *)c)[i];
    printf("%d %016llx\n", (int)status, (unsigned long long)digest);
}
"#;

/// A line for each safe function: its status, and a digest of what its best version wrote.
fn digests(options: Options, emulator: &[&str]) -> String {
    let snippet = Snippet { options, ..Snippet::new(KERNELS, MANIFEST) };
    let project = built(snippet.project());
    let generated = built(project.generate());
    // That original calls the system's math functions, whose bits differ.
    let entries = generated.iter().flat_map(|it| it.rewritten.entries()).filter(|it| it.name != "curves");
    let call = |symbol| format!("int {symbol}(void *, const uint64_t *);\nrun({symbol});\n");
    let calls: String = entries.map(|entry| call(&entry.symbols.last().unwrap().1)).collect();
    let text = format!("{DRIVER}int main(void) {{\n{calls}}}\n");
    let mut files = vec![CFile { name: "driver.c".to_owned(), text, flags: Vec::new() }];
    files.extend(generated.iter().flat_map(|kernel| project.c_files(kernel)));

    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("driver");
    let mut link = project.toolchain.command();
    built(
        project
            .toolchain
            .run(link.args(built(project.compile(&files))).args(["-static", "-lm", "-o"]).arg(&program)),
    );
    let output = Command::new("env").args(emulator).arg(program).output().unwrap();
    assert!(output.status.success(), "{}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_compiler_and_target_gives_the_same_bits() {
    let native = |compiler: &str| Options {
        compiler: Some(compiler.into()),
        isas: Some(cpu_isas().into_iter().rev().take(1).collect()),
        ..Options::default()
    };
    let cross = |compiler: &str| Options {
        compiler: Some(compiler.into()),
        target: Some("aarch64-unknown-linux-gnu".to_owned()),
        ..Options::default()
    };
    let expected = digests(native("gcc"), &[]);
    assert_eq!(expected.lines().filter(|line| line.starts_with("0 ")).count(), 9, "{expected}");
    assert_eq!(digests(native("clang-22"), &[]), expected);
    assert_eq!(digests(cross("aarch64-linux-gnu-gcc"), &["qemu-aarch64"]), expected);
    assert_eq!(digests(cross("clang-22"), &["qemu-aarch64"]), expected);
}

#[test]
fn clang_keeps_a_clamp_that_is_written_as_two_branches() {
    let c = "void clamp(const int *x, int *y, int n) {
        for (int i = 0; i < n; i++) {
            int v = x[i] * 20000;
            if (v > 32767) v = 32767; else if (v < -32768) v = -32768;
            y[i] = v;
        }
    }";
    verify_under_clang(c, "clamp");
}

#[test]
fn clang_keeps_a_negative_zero_that_is_widened_in_a_branch() {
    let c = "#pragma clang optimize off
    #include <math.h>
    void rectify(const float *x, double *y, int n) {
        for (int i = 0; i < n; i++) y[i] = fminf(x[i] * 0, 1) >= 0 ? fminf(x[i] * 0, 1) : 0;
    }";
    verify_under_clang(c, "rectify");
}

fn verify_under_clang(c: &str, name: &str) {
    let options = Options { compiler: Some("clang-22".into()), ..Options::default() };
    locality_tests::verify(&Snippet { options, ..Snippet::kernel(c, name, "{fast: {}}") }.library());
}

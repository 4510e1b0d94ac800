//! `locality vendor`, and what a build does with its folder.

use std::fs;
use std::process::Command;

use locality_core::target::Isa;
use locality_tests::user_crate::shipped::{self, SLIM};
use locality_tests::user_crate::{UserCrate, checkout, files_under, succeeded};
use locality_tests::{Snippet, verify};

fn errors(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

#[test]
fn a_vendored_crate_builds_without_the_rewriter_and_gives_the_same_bits() {
    let user = shipped::vendored("vendored");
    let run = || succeeded(user.cargo("run").arg("--features=sys").env("RUSTFLAGS", "-Dwarnings"));
    let tree = succeeded(&mut user.cargo("tree"));
    assert!(!tree.contains("locality-core") && !tree.contains("syn"), "{tree}");

    // As a checkout on Windows has it.
    for file in files_under(&user.path("")).iter().filter(|file| !file.ends_with("Cargo.lock")) {
        fs::write(file, fs::read_to_string(file).unwrap().replace('\n', "\r\n")).unwrap();
    }
    let vendored = run();
    assert!(vendored.lines().count() > 7, "{vendored}");

    let header = fs::read_to_string(user.path("c/include/sample.h")).unwrap();
    user.write("c/include/sample.h", header + "/* An edit. */");
    let refusal = errors(&mut user.cargo("build"));
    assert!(
        refusal.contains("`c/include/sample.h` has changed") && refusal.contains("locality vendor"),
        "{refusal}"
    );

    shipped::configure(&user, "");
    assert_eq!(run(), vendored);
    let warning = errors(user.cargo("build").arg("--features=sys").env("RUSTFLAGS", "-Dwarnings"));
    assert!(warning.contains("`kernels.generated` is stale"), "{warning}");
}

fn small(name: &str) -> UserCrate {
    let user = UserCrate::new(name);
    user.configure("2024", "", &user.path_dependency(&format!("{SLIM}, version = \"0.1\"")));
    user.write("kernels.yaml", "kernels: {twice: {source: k.c}, count: {source: k.c, unsafe: true}}");
    user.write("k.c", "int twice(int x) { return 2 * x; }\nint count(void) { static int n; return ++n; }\n");
    user.write_main(
        "print!(\"{:?}\", [kernels::twice(4), unsafe { kernels::count() }, unsafe { kernels::count() }]);",
    );
    user
}

#[test]
fn the_folder_is_the_same_wherever_it_is_written() {
    let contents = |name| {
        let user = small(name);
        shipped::vendor_again(&user);
        let folder = user.path("kernels.generated");
        let files = files_under(&folder).into_iter();
        Vec::from_iter(
            files.map(|file| (file.strip_prefix(&folder).unwrap().to_owned(), fs::read(&file).unwrap())),
        )
    };
    assert!(contents("here") == contents("there"));
}

#[test]
fn a_package_holds_the_folder_and_docs_need_no_compiler() {
    let user = small("packaged");
    let missing = errors(&mut user.cargo("build"));
    assert!(
        missing.contains("`kernels.generated` is missing") && missing.contains("locality vendor"),
        "{missing}"
    );
    shipped::vendor_again(&user);

    let unpacked = UserCrate::new("packaged");
    let patch = format!("[patch.crates-io]\nlocality-build.path = {:?}\n", checkout().join("locality-build"));
    let target = user.parent.path().join("target");
    succeeded(user.cargo("package").args(["--no-verify", "--exclude-lockfile", "--target-dir"]).arg(&target));
    let mut tar = Command::new("tar");
    tar.args(["--strip-components=1", "-xzf"]).arg(target.join("package/packaged-0.0.0.crate"));
    succeeded(tar.current_dir(unpacked.path("")));
    unpacked.write(".cargo/config.toml", patch);
    succeeded(unpacked.cargo("doc").arg("--no-deps").env("DOCS_RS", "1").env("CC", "no-such-compiler"));
    assert_eq!(unpacked.run(), "[Ok(8), Ok(1), Ok(2)]");

    unpacked.write("kernels.generated/support.h", "");
    assert!(errors(&mut unpacked.cargo("build")).contains("support.h` has changed"));
}

/// A block that starts with a comment which names a file is that file.
#[test]
fn the_tutorial_ends_with_a_crate_that_passes_its_test() {
    let user = UserCrate::new("tutorial");
    let page = fs::read_to_string(checkout().join("docs/tutorial.md")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    for (_, code) in blocks.filter(|(language, _)| *language != "sh") {
        user.write(code.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), code);
    }
    user.configure("2024", "", &user.path_dependency(SLIM));
    shipped::vendor_again(&user);
    assert!(succeeded(user.cargo("test").arg("--lib")).contains("1 passed"));
}

/// Loop steps make vectors, and the rest is what GNU C has builtins or flags for.
#[test]
fn the_iso_version_has_no_extension_and_the_same_bits() {
    let c = "
#include <math.h>
void product(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
void bits(const int *x, long long *y, int n) {
    for (int i = 0, sum; i < n; i++) {
        long long wide = x[i] * 0x123456789ll;
        y[i] = __builtin_clz(x[i] | 1) + __builtin_ctzl(wide | 1l << 40) * 64 + __builtin_popcountll(wide) * 4096 + __builtin_ffs(x[i]);
        y[i] ^= __builtin_bswap32(x[i]) + __builtin_parity(x[i]) + __builtin_mul_overflow(x[i], 0x7654321, &sum) - x[i] * 0x7654321;
    }
}
void turn(const float _Complex *x, float _Complex *y, int n) {
    for (int i = 0; i < n; i++) y[i] *= i % 2 ? x[i] : __builtin_complex(INFINITY, NAN);
}
void floats(const float *x, float *y, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] > 2 ? INFINITY : x[i] < -2 ? NAN : sqrtf(fabsf(x[i])) + rintf(x[i]) + lrintf(x[i]);
}";
    let manifest = "kernels:
  product: {source: kernel.c, variants: {product_fast: {threads: true}}}
  turn: {source: kernel.c}
  bits: {source: kernel.c, variants: {bits_fast: {}}}
  floats: {source: kernel.c, variants: {floats_bytes: {transforms: [stride: x, convert: {buffers: x, to: i8}]}}}";
    let snippet = Snippet::new(c, manifest).isas(&[Isa::Iso]);
    let generated = snippet.generate().unwrap();
    for file in generated.iter().flat_map(|it| it.rewritten.entries()).flat_map(|entry| &entry.files) {
        assert!(
            !["__builtin_", "__attribute__"].iter().any(|word| file
                .text
                .rsplit("The kernel, and")
                .next()
                .unwrap()
                .contains(word))
        );
        let path = snippet.folder.join(&file.name);
        fs::write(&path, &file.text).unwrap();
        succeeded(Command::new("cc").args(["-std=c11", "-pedantic-errors", "-fsyntax-only"]).arg(path));
    }
    verify(&snippet.library());
}

#![cfg(feature = "tools")]
//! One vendored crate gives the same bits on every target that can run here, and compiles for the rest.
//!
//! `CROSS_RUST` names the folder of a Rust that has its own source. `.ci/run` installs one.

use std::path::{Path, PathBuf};
use std::process::Command;

use locality_build::tool::Options;
use locality_tests::user_crate::{UserCrate, checkout, shipped, succeeded};
use locality_tests::{Snippet, assert_none, built, cache};

struct Platform {
    name: &'static str,
    target: &'static str,
    compiler: &'static str,
    rust_flags: &'static str,
    run: Run,
}

enum Run {
    /// Linked with `driver.c` by this compiler, and started through these words.
    Program(&'static str, &'static [&'static str]),
    Node,
    Never,
}

const HOST: &str = "x86_64-unknown-linux-gnu";
const WASM: &str = "wasm32-unknown-unknown";
const MINGW: &str = "x86_64-w64-mingw32-gcc";

const fn platform(name: &'static str, target: &'static str, compiler: &'static str, run: Run) -> Platform {
    Platform { name, target, compiler, rust_flags: "", run }
}

const PLATFORMS: [Platform; 12] = [
    platform("musl", HOST, "musl-gcc", Run::Program("musl-gcc", &[])),
    platform("tcc", HOST, "tcc", Run::Program("gcc", &[])),
    platform("gcc-11", HOST, "gcc-11", Run::Program("gcc", &[])),
    platform("clang-13", HOST, "clang-13", Run::Program("gcc", &[])),
    platform(
        "aarch64",
        "aarch64-unknown-linux-gnu",
        "aarch64-linux-gnu-gcc",
        Run::Program("aarch64-linux-gnu-gcc", &["qemu-aarch64"]),
    ),
    platform("wasm", WASM, "clang-22", Run::Node),
    Platform { rust_flags: "-Ctarget-feature=+simd128", ..platform("simd128", WASM, "clang-22", Run::Node) },
    platform("apple", "aarch64-apple-darwin", "clang-22", Run::Never),
    platform("clang-cl", "x86_64-pc-windows-msvc", "clang-cl-22", Run::Never),
    platform(
        "i686",
        "i686-unknown-linux-gnu",
        "i686-linux-gnu-gcc",
        Run::Program("i686-linux-gnu-gcc", &["qemu-i386"]),
    ),
    platform("mingw", "x86_64-pc-windows-gnu", MINGW, Run::Program(MINGW, &["wine"])),
    platform("cortex-m", "thumbv7em-none-eabihf", "clang-22", Run::Never),
];

/// `PLATFORM=a,b` runs only those.
fn platforms() -> impl Iterator<Item = &'static Platform> {
    PLATFORMS.iter().filter(|it| {
        std::env::var("PLATFORM").map_or(true, |names| names.split(',').any(|name| name == it.name))
    })
}

impl Platform {
    /// The environment by which a cross build finds its tools.
    fn environment(&self, empty: &Path) -> Vec<(&'static str, PathBuf)> {
        let archiver = if self.target.ends_with("msvc") { "llvm-lib-22" } else { "llvm-ar-22" };
        let mut all = vec![
            ("CC", self.compiler.into()),
            ("AR", archiver.into()),
            ("RUSTFLAGS", self.rust_flags.into()),
        ];
        all.extend(self.target.contains("apple").then(|| ("SDKROOT", empty.to_owned())));
        all
    }

    /// What the crate prints there, if it can run.
    fn digests(&self, user: &UserCrate, rust: &Path) -> Result<Option<String>, String> {
        let kind = if matches!(self.run, Run::Node) { "cdylib" } else { "staticlib" };
        let target_dir = cache().join("cross");
        let mut cargo = Command::new(rust.join("bin/cargo"));
        cargo
            .args(["rustc", "--lib", "--target", self.target, "--crate-type", kind, "--target-dir"])
            .arg(&target_dir);
        cargo.env("RUSTC", rust.join("bin/rustc")).env("RUSTC_BOOTSTRAP", "1").current_dir(user.path(""));
        if !rust.join("lib/rustlib").join(self.target).is_dir() {
            cargo.arg("-Zbuild-std=core,alloc");
        }
        output(cargo.envs(self.environment(user.parent.path())))?;
        let (products, program) = (target_dir.join(self.target).join("debug"), user.path("driver.exe"));
        match self.run {
            Run::Never => Ok(None),
            Run::Node => {
                output(Command::new("node").arg(user.path("driver.js")).arg(products.join("cross.wasm")))
                    .map(Some)
            }
            Run::Program(linker, runner) => {
                let mut link = Command::new(linker);
                link.arg(user.path("driver.c")).arg(products.join("libcross.a"));
                output(link.args(["-static", "-Wl,--gc-sections", "-lm", "-o"]).arg(&program))?;
                let mut run = Command::new("env");
                run.args(runner)
                    .arg(program)
                    .env("WINEPREFIX", cache().join("wine"))
                    .env("WINEDEBUG", "-all");
                output(&mut run).map(|text| Some(text.replace('\r', "")))
            }
        }
    }
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))),
    }
}

#[test]
fn a_vendored_crate_gives_the_same_bits_everywhere() {
    let rust = PathBuf::from(std::env::var_os("CROSS_RUST").expect("CROSS_RUST is set"));
    let user = shipped::vendored("cross");
    let neon = |name| {
        std::fs::read_to_string(user.path(format!("kernels.generated/aarch64/{name}_neon.c"))).unwrap()
    };
    let narrow = neon("narrow_bytes_fast") + &neon("narrow_shorts_fast");
    for instruction in ["urhadd", "uqadd", "uqsub", "sqadd", "sqsub", "uzp2", "sqxtn", "sqxtun"] {
        assert!(narrow.contains(instruction), "no kernel reaches `{instruction}`");
    }
    let expected = succeeded(&mut user.cargo("run")).split_once('\n').unwrap().1.to_owned();
    let sections = "panic = \"abort\"\n\n[lib]\npath = \"src/bare.rs\"\n";
    user.configure("2024", sections, &user.path_dependency(shipped::SLIM));
    let failure = |platform: &Platform| match platform.digests(&user, &rust) {
        Ok(digests) => digests
            .filter(|it| *it != expected)
            .map(|it| format!("{} gives\n{it}for\n{expected}", platform.name)),
        Err(why) => Some(format!("{}: {why}", platform.name)),
    };
    assert_none(&Vec::from_iter(platforms().filter_map(failure)));
}

/// Without vendoring, the C is read with the target's own headers, or with none.
#[test]
fn the_c_library_is_known_under_every_spelling() {
    let read =
        |file: &str| std::fs::read_to_string(checkout().join("tests/crates/shipped/c").join(file)).unwrap();
    let manifest = "include_dirs: .\ndefines: {GAIN: 3}\nkernels:
  waves: {source: k.c}
  heaviest: {source: k.c}
  mixed: {source: k.c}";
    let (c, header) = (read("library.c"), read("include/sample.h"));
    let snippet = Snippet::of_files(&[("kernels.yaml", manifest), ("k.c", &c), ("sample.h", &header)]);
    for platform in
        platforms().filter(|it| ["musl", "mingw", "wasm", "clang-cl", "cortex-m"].contains(&it.name))
    {
        let options = Options {
            compiler: Some(platform.compiler.into()),
            target: Some(platform.target.to_owned()),
            ..Options::default()
        };
        let project = built(Snippet { options, folder: snippet.folder.clone() }.project());
        let generated = built(project.generate());
        built(project.compile(&Vec::from_iter(generated.iter().flat_map(|kernel| project.c_files(kernel)))));
    }
}

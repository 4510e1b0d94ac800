#![cfg(feature = "tools")]
//! User crates that need more than Rust and gcc, or another build of `locality-build`.

use std::fs;
use std::process::Command;

use locality_build::tool::{Options, vendor};
use locality_tests::user_crate::{UserCrate, checkout, files_under, succeeded, target_dir};
use locality_tests::{Snippet, built, cache};

#[test]
fn a_crate_depends_on_a_git_url() {
    let repository = cache().join("repository");
    fs::remove_dir_all(&repository).ok();
    let published = ["locality-core", "locality-build"].map(|folder| files_under(&checkout().join(folder)));
    for file in published.concat().into_iter().chain([checkout().join("Cargo.toml")]) {
        let copy = repository.join(file.strip_prefix(checkout()).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).and_then(|()| fs::copy(&file, copy)).unwrap();
    }
    let root = fs::read_to_string(repository.join("Cargo.toml")).unwrap();
    let (before, members) = root.split_once("members = [").unwrap();
    let root = format!("{before}members = [\"locality-*\"]{}", members.split_once(']').unwrap().1);
    fs::write(repository.join("Cargo.toml"), root).unwrap();
    // With a fixed date, unchanged sources make the same commit, which is not built again.
    for arguments in ["init", "add .", "-c user.name=test -c user.email=test commit -m test"] {
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-01-01T00:00:00Z"));
        succeeded(Command::new("git").args(arguments.split(' ')).envs(dates).current_dir(&repository));
    }
    let user = UserCrate::copy_of("tests/crates/exact", "from-git");
    user.configure("2021", "", &format!("{{ git = \"file://{}\" }}", repository.display()));
    assert_eq!(user.run().lines().count(), 3);
    assert!(!succeeded(&mut user.cargo("tree")).contains("clang-sys"), "it needs libclang");
}

#[test]
fn the_packages_alone_run_the_readme_and_the_command() {
    let (folder, version) = (cache().join("packages"), env!("CARGO_PKG_VERSION"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(
        "package --allow-dirty --no-verify -p locality-core -p locality-build -p locality-cli".split(' '),
    );
    succeeded(cargo.arg("--target-dir").arg(&folder).current_dir(checkout()));
    // Outside the checkout, they cannot lean on its workspace.
    let unpacked = tempfile::tempdir().unwrap();
    let [core, build, cli] = ["core", "build", "cli"].map(|name| {
        let package = folder.join(format!("package/locality-{name}-{version}.crate"));
        succeeded(Command::new("tar").arg("xzf").arg(package).current_dir(&unpacked));
        let root = unpacked.path().join(format!("locality-{name}-{version}"));
        assert!(["README.md", "LICENSE-MIT", "LICENSE-APACHE"].iter().all(|file| root.join(file).is_file()));
        root
    });

    let user = UserCrate::new("from-packages");
    let patches =
        format!("[patch.crates-io]\nlocality-core.path = {core:?}\nlocality-build.path = {build:?}\n");
    user.write(".cargo/config.toml", patches);
    user.configure("2021", "", &format!("\"{version}\""));
    for (_, name, code) in blocks(&fs::read_to_string(build.join("README.md")).unwrap()).skip(1) {
        user.write(name, code);
    }
    user.run();

    let mut command = Command::new(env!("CARGO"));
    command
        .args(["run", "--config", "profile.dev.debug=false", "--manifest-path"])
        .arg(cli.join("Cargo.toml"));
    command.arg("--target-dir").arg(target_dir()).args(["--", "check"]).current_dir(user.path(""));
    assert!(succeeded(&mut command).contains("ok sum_channel: "));
}

/// Each block of code on a page: its language, what the comment on its first line says, and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.map(|(language, code)| {
        (language, code.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), code)
    })
}

#[test]
fn the_program_runs_on_a_cpu_with_only_sse2() {
    let user = UserCrate::copy_of("tests/crates/exact", "old-cpu");
    let native = succeeded(user.cargo("run").env("CFLAGS", "-march=native"));
    let emulated = succeeded(Command::new("qemu-x86_64").args(["-cpu", "qemu64,-sse3"]).arg(user.program()));
    assert_eq!(emulated, native);
}

#[test]
fn intrinsics_that_the_cpu_lacks_are_an_error() {
    let user = UserCrate::new("missing-feature");
    user.write("kernels.yaml", "kernels: {twice: {source: avx.c}, one: {source: avx.c}}");
    user.write(
        "avx.c",
        "#include <immintrin.h>\nint one(void) { return 1; }\n\
         void twice(float *x) { __m256 v = _mm256_loadu_ps(x); _mm256_storeu_ps(x, _mm256_hadd_ps(v, v)); }\n",
    );
    user.write_main("print!(\"{:?} {}\", kernels::one(), kernels::twice(&mut [0.0; 8]).unwrap_err());");
    succeeded(user.cargo("build").env("CC", "clang-22"));
    let printed = succeeded(Command::new("qemu-x86_64").args(["-cpu", "Nehalem"]).arg(user.program()));
    assert_eq!(printed, "Ok(1) twice: the kernel needs avx, which this CPU lacks");
}

#[test]
fn the_generated_module_works_with_clang() {
    let user = UserCrate::copy_of("tests/crates/api", "api-clang");
    user.configure("2021", "[features]\nnd-array = []\nparallel = []\n", &user.path_dependency(""));
    succeeded(user.cargo("run").env("CC", "clang-22"));
}

/// A block that starts with a comment which names a file is that file, and any other block of
/// Rust is the body of a function.
#[test]
fn the_examples_of_the_manual_run() {
    run_examples("rust-api", 6);
    run_examples("libraries", 3);
}

fn run_examples(name: &str, least: usize) {
    let user = UserCrate::new(&format!("manual-{name}"));
    let page = fs::read_to_string(checkout().join(format!("docs/{name}.md"))).unwrap();
    let mut examples = Vec::new();
    for (language, file, code) in blocks(&page) {
        match language {
            "toml" => user.configure("2024", code, &user.path_dependency("")),
            "c" | "yaml" => user.write(file, code),
            _ => examples
                .push(format!("(|| {{ {code} Ok::<_, Box<dyn std::error::Error>>(()) }})().unwrap();")),
        }
    }
    assert!(examples.len() >= least);
    user.write_main(&examples.join("\n"));
    user.run();
}

/// Some of gcc's flags keep it from wrong results, and the author's compiler need not be the user's.
#[test]
fn a_folder_that_was_vendored_with_clang_has_the_flags_for_gcc() {
    let snippet =
        Snippet::kernel("void clear(int *x, int n) { while (n) x[--n] = 0; }", "clear", "{fast: {}}");
    let options = Options { compiler: Some("clang-22".into()), ..Options::default() };
    let (folder, _) = built(vendor(&built(Snippet { options, ..snippet }.project())));
    assert!(fs::read_to_string(folder.join("index.txt")).unwrap().contains("-fno-tree-loop-distribution"));
}

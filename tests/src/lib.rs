//! What the end-to-end tests share.
//!
//! Most tests are text files under `cases/`, which [`run_cases`] describes. Others build a
//! [`Snippet`] or a manifest of `kernels/` and call it through the [`harness`].

mod calls;
mod cases;
mod snippet;
pub mod user_crate;

use std::path::{Path, PathBuf};

pub use cases::run_cases;
use locality_build::tool::{Manifest, Options, Project, render};
pub use locality_cli::harness;
use locality_cli::harness::{Data, Library, Recipe, Status, Survey};
use locality_core::diagnostic::Result;
use locality_core::target::Machine;
pub use snippet::Snippet;

/// Blocks, register tiles and tiles in time then run at small sizes.
pub const TINY_MACHINE: Machine = Machine { l1: 1024, l2: 2048, l3: 4096, line: 64 };

/// A folder under Cargo's target directory. Objects stay there, so a second run compiles only what changed.
pub fn cache() -> PathBuf {
    let test = std::env::current_exe().expect("the test has a path");
    test.ancestors().nth(2).expect("tests lie in the target directory").join("locality-tests")
}

/// Panics with the messages, as a user would see them, if there are any.
#[track_caller]
pub fn built<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(errors) => panic!("the build failed:\n{}", render(&errors, false)),
    }
}

pub fn project(manifest: Manifest, options: &Options) -> Project {
    built(Project::new(manifest, options, &cache()))
}

/// The number in an environment variable, by which a test is made longer or given another seed.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Small inputs, then some that fill the L1 cache a few times.
pub fn quick_survey() -> Survey {
    let (data, enough) = (vec![Data::Signed, Data::Small], (100 << 10, 300_000));
    Survey { seed: setting("LOCALITY_SEED", 1), data, enough, ..Survey::default() }
}

/// Arguments for a kernel of `kernels/nests`, with few time steps and channels at any size.
pub fn nest_recipe(kernel: &str, size: usize, seed: u64) -> Recipe {
    let short = size.min(7) as f64;
    let recipe = Recipe::new(size, seed).data(Data::Small).set("steps", short).set("size", short.min(3.0));
    let recipe = recipe.set("channels", size.min(19) as f64);
    if kernel == "contraction" { recipe.set("p", size.min(19) as f64) } else { recipe }
}

/// What is wrong with each function, against gather, call and scatter on every ISA.
pub fn failures(library: &Library, survey: &Survey) -> Vec<String> {
    let verdicts = library.functions.iter().map(|function| survey.run(function));
    let failed = verdicts.filter(|verdict| verdict.status != Status::Passed);
    failed.map(|it| format!("{} {:?}: {}", it.name, it.status, it.detail.unwrap_or_default())).collect()
}

/// Asserts that every function gives the bits of gather, call and scatter on every ISA.
#[track_caller]
pub fn verify(library: &Library) {
    assert_none(&failures(library, &quick_survey()));
}

#[track_caller]
pub fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

/// Asserts that the file at `path`, relative to the tests' folder, holds `actual`.
#[track_caller]
pub fn expect_file(path: impl AsRef<Path>, actual: &str) {
    assert_none(&Vec::from_iter(mismatch(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path), actual)));
}

/// Where a file differs from `actual`. With `UPDATE_EXPECT` set, the file is rewritten instead.
fn mismatch(path: &Path, actual: &str) -> Option<String> {
    let expected = std::fs::read_to_string(path).unwrap_or_default();
    if expected == actual {
        return None;
    }
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::write(path, actual)).unwrap();
        return None;
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let from = |text: &str, sign: &str| -> String {
        text.lines().skip(same).take(12).map(|line| format!("{sign} {line}\n")).collect()
    };
    let (was, is) = (from(&expected, "-"), from(actual, "+"));
    Some(format!("{}:{} differs (UPDATE_EXPECT=1 accepts this):\n{was}{is}", path.display(), same + 1))
}

//! The hostile calls again, with the C under the address and undefined-behaviour sanitizers.

use std::process::Command;

use locality_tests::assert_none;
use locality_tests::harness::Random;

use crate::subject::{Subject, is_full_run, seed};
use crate::{failures, hostile};

const FLAGS: [&str; 2] = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];
/// Sanitized code is slow to compile, so a sample takes one kernel in so many.
const ODDS: usize = 8;

/// The address sanitizer must be loaded before the C library. Unless it was, this runs the test
/// again in a process that has it, and gives what that printed.
fn rerun_with_sanitizer(test: &str) -> Option<String> {
    if std::env::var_os("LOCALITY_SANITIZED").is_some() {
        // SAFETY: the one test of this process has started no thread.
        unsafe { std::env::remove_var("LD_PRELOAD") };
        return None;
    }
    let runtime = Command::new("gcc").arg("-print-file-name=libasan.so").output().unwrap().stdout;
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("sanitizers::{test}"), "--nocapture"])
        .env("LOCALITY_SANITIZED", "1")
        .env("CC", "gcc")
        .env("LD_PRELOAD", String::from_utf8(runtime).unwrap().trim())
        .env(
            "ASAN_OPTIONS",
            "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=256:symbolize=0",
        )
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    Some(printed)
}

fn sanitized(mut subject: Subject) -> Subject {
    subject.flags = FLAGS.map(String::from).to_vec();
    subject
}

#[test]
fn hostile_calls_trip_no_sanitizer() {
    if rerun_with_sanitizer("hostile_calls_trip_no_sanitizer").is_some() {
        return;
    }
    let folders = ["classic"].into_iter().chain(locality_kernels::IDIOMS);
    let subjects = folders.flat_map(|folder| Subject::all(&locality_kernels::manifest(folder)));
    let takes_all =
        is_full_run() || ["KERNEL", "LOCALITY_CHAINS"].iter().any(|it| std::env::var_os(it).is_some());
    let sampled = subjects.filter(|it| takes_all || Random::named(seed(), it.name()).below(ODDS) == 0);
    assert_none(&failures(&sampled.map(sanitized).collect::<Vec<_>>(), hostile::survives));
}

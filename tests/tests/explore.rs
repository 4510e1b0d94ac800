//! `locality explore`, on the figures of Leopold's paper and past them.

use clap::Parser;
use locality_cli::explore::{Args, Report, explore};
use locality_core::diagnostic::Result;
use locality_tests::{Snippet, built, expect_file, verify};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases/explore/kernels.c");

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    args: Args,
}

fn try_run(line: &str) -> Result<Report> {
    explore(&Command::parse_from(["explore", SOURCE, "-f"].into_iter().chain(line.split(' '))).args)
}

fn run(line: &str) -> Report {
    built(try_run(line))
}

/// The misses before and after, and whether a sum is reordered.
fn figures(line: &str) -> (u32, u32, bool) {
    let report = run(line);
    (report.misses_before, report.misses_after, report.chosen.needs_fast_math)
}

#[test]
fn transposition_is_tiled() {
    let report = run("transpose --set n=4 --capacity 8 --line 2");
    assert_eq!((report.misses_before, report.misses_after), (24, 16));
    expect_file(
        "cases/explore/transpose.out",
        &format!("{}\n", anstream::adapter::strip_str(&report.to_string())),
    );
}

#[test]
fn products_reach_the_papers_misses_by_reversing_a_sum() {
    assert_eq!(figures("product --set n=2 --capacity 6 --line 2 --math fast"), (12, 7, true));
    for seed in 1..=3 {
        assert_eq!(
            figures(&format!("product --set n=3 --capacity 9 --line 3 --math fast --seed {seed}")),
            (33, 13, true)
        );
    }
}

#[test]
fn a_larger_p2_gives_the_plain_nests() {
    for (instance, misses) in [("n=2 --capacity 6 --line 2", 8), ("n=3 --capacity 9 --line 3", 15)] {
        let report = run(&format!("product --set {instance} --math fast --p2 1.2"));
        assert_eq!((report.misses_after, report.chosen.loops.len()), (misses, 4));
        assert_eq!(report.chosen.steps.steps.unwrap(), ["interchange: [i, k, j]"]);
    }
}

#[test]
fn exact_math_never_reorders_a_sum() {
    let report = run("product --set n=3 --capacity 9 --line 3");
    assert!(report.misses_after <= 15);
    assert!(report.trade_offs.iter().all(|choice| !choice.needs_fast_math));
}

#[test]
fn printed_steps_keep_the_results_at_other_sizes() {
    let instances = [
        ("transpose", "n=4 --capacity 8 --line 2"),
        ("column_sums", "n=4 --capacity 6 --line 2"),
        ("two_passes", "n=8 --capacity 6 --line 2"),
    ];
    for (function, instance) in instances {
        let report = run(&format!("{function} --set {instance}"));
        assert!(report.misses_after < report.misses_before);
        let variants =
            format!("{{found: {{loops: [{{{}}}]}}}}", report.chosen.steps.steps.unwrap().join("}, {"));
        verify(&Snippet::kernel(&std::fs::read_to_string(SOURCE).unwrap(), function, &variants).library());
    }
}

#[test]
fn instances_without_a_choice_stay_as_written() {
    assert_eq!(figures("product --set n=0 --capacity 6 --line 2"), (0, 0, false));
    assert_eq!(figures("product --set n=1 --capacity 6 --line 2"), (3, 3, false));
}

#[test]
fn refusals_name_their_cause() {
    let refusals = [
        ("product --set n=100000 --capacity 9 --line 3", "too large"),
        ("product --set n=9 --capacity 9 --line 3", "too large"),
        ("product --capacity 9 --line 3", "`n` needs a value"),
        ("product --set n=2,m=2 --capacity 9 --line 3", "no scalar parameter `m`"),
        ("product --set n=2 --capacity 8 --line 3", "whole number of lines"),
        ("gather --set n=4 --capacity 8 --line 2", "depends on data"),
    ];
    for (line, cause) in refusals {
        let errors = try_run(line).unwrap_err();
        assert!(errors[0].message.contains(cause), "{line}: {}", errors[0].message);
    }
}

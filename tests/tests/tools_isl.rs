//! The handles on isl's objects free them, on success and on failure.
#![cfg(feature = "tools")]

use std::process::Command;

use locality_core::analysis::isl::{BUDGET, Isl};
use locality_core::request::IslUse;

const TILES: &str = "[n] -> { S0[i, j] -> [floor(i / 4), j, i] : 0 <= j <= i < n; S1[i] -> [floor(i / 4), 0, i] : 2 <= i < n }";

/// Uses every handle, with budgets that run out at many different points.
#[test]
fn every_handle_is_used() {
    let (mut answers, mut failures) = (0, 0);
    for budget in (0..12).map(|power| 100 << power).chain([BUDGET]) {
        let isl = Isl::new(IslUse::Required, budget).unwrap();
        let map = isl.map("[n] -> { [i, j] -> [i + 1, k] : 0 <= j <= i < n and j - 2 <= k }");
        let mixed = map.then(&map.reverse()).union(&map.later_than(&map)).intersect(&map.clone());
        let outcomes = [
            mixed.equal_at(0).less_at(1).is_empty().is_ok(),
            map.differences(1).is_ok(),
            isl.generate(TILES, "[n] -> { : }", "{ }").is_ok(),
            isl.map("{ [i] -> [i * i] }").is_empty().is_ok(),
        ];
        answers += outcomes.iter().filter(|is_ok| **is_ok).count();
        failures += outcomes.iter().filter(|is_ok| !**is_ok).count();
    }
    assert!(answers >= 3 && failures > 13, "{answers} answers and {failures} failures");
}

#[test]
fn valgrind_finds_no_leak() {
    let output = Command::new("valgrind")
        .args(["--leak-check=full", "--errors-for-leak-kinds=definite,indirect", "--error-exitcode=9"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "every_handle_is_used"])
        .output()
        .expect("valgrind is installed");
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !report.contains("isl_ctx not freed"), "{report}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
}

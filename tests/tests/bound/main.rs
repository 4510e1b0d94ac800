//! Which checks are proved, and that those which are not still stop a bad call.

mod generator;
mod prover;
mod versions;

#[test]
fn cases() {
    locality_tests::run_cases("bound");
}

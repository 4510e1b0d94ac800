//! The steps of `loops:`.

#[test]
fn cases() {
    locality_tests::run_cases("steps");
}

//! Helpers, pointers and `fixed:`.

#[test]
fn cases() {
    locality_tests::run_cases("normalise");
}

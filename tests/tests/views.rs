//! Transforms: their messages, signatures, placement and edge cases.

#[test]
fn cases() {
    locality_tests::run_cases("views");
}

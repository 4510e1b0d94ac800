//! The C that is taken, and the messages about C that is not.

#[test]
fn cases() {
    locality_tests::run_cases("c");
}

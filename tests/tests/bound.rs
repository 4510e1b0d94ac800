//! Which checks are proved, and that those which are not still stop a bad call.

#[test]
fn cases() {
    locality_tests::run_cases("bound");
}

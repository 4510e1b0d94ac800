//! Single calls with their outcomes written out.

#[test]
fn cases() {
    locality_tests::run_cases("safety");
}

//! The generated C: how it reads, and what it does where C itself promises nothing.

#[test]
fn cases() {
    locality_tests::run_cases("emit");
}

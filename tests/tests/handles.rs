//! Structs of slices, row tables and handles, as a user's crate sees them.

#[allow(dead_code)]
mod user_crate;

use user_crate::{UserCrate, succeeded};

#[test]
fn every_call_is_right_or_an_error_and_nothing_leaks() {
    let user = UserCrate::copy_of("tests/crates/handles", "handles");
    succeeded(user.cargo("run").env("RUSTFLAGS", "-Dwarnings"));
}

#[test]
fn the_cases() {
    locality_tests::run_cases("handles");
}

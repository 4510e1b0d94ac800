//! The crate that the tests of vendoring build.

use crate::{built, project};
use locality_build::tool::{Manifest, Options, vendor};

use super::UserCrate;

pub const SLIM: &str = ", default-features = false";

/// A copy of `tests/crates/shipped` with its vendored folder.
pub fn vendored(name: &str) -> UserCrate {
    let user = UserCrate::copy_of("tests/crates/shipped", name);
    configure(&user, SLIM);
    vendor_again(&user);
    user
}

pub fn vendor_again(user: &UserCrate) {
    built(vendor(&project(built(Manifest::load(user.path("kernels.yaml"))), &Options::default())));
}

/// `keys` go to the dependency on `locality-build`.
pub fn configure(user: &UserCrate, keys: &str) {
    user.configure("2024", "[features]\nsys = []\n", &user.path_dependency(keys));
}

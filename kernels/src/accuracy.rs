//! The Rust side of `math/accuracy.c`.

use std::ffi::{CStr, c_char, c_int, c_void};

/// C that defines `measure`, a [`Measure`].
pub const SOURCE: &str = concat!(include_str!("../math/list.h"), include_str!("../math/accuracy.c"));

/// The address of a version of `floats` or `doubles` of `math/functions.c`.
pub type Version = *const c_void;

pub type Measure =
    unsafe extern "C" fn(c_int, c_int, i64, Version, c_int, *const Version, *mut Finding) -> *const c_char;

/// The worst error of one version.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Finding {
    pub ulp: f64,
    pub x: f64,
    pub y: f64,
    /// How many results had other bits than those of the first version in scalar code.
    pub unlike: i64,
}

/// What to try each function on.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub is_single: bool,
    pub seeded: i64,
    /// A version of `doubles`, against which a function of one `float` is tried on all of them instead.
    pub judge: Option<Version>,
}

/// The name of function number `which` and a finding for each version, or `None` past the last function.
///
/// # Safety
/// Each version must be loaded, and of the type that `inputs` names.
pub unsafe fn measured(
    measure: Measure,
    which: i32,
    Inputs { is_single, seeded, judge }: Inputs,
    versions: &[Version],
) -> Option<(String, Vec<Finding>)> {
    let (mut findings, count) = (vec![Finding::default(); versions.len()], versions.len() as c_int);
    let judge = judge.unwrap_or(std::ptr::null());
    // SAFETY: both arrays have `count` entries, and a name is a string literal.
    unsafe {
        let name =
            measure(which, is_single.into(), seeded, judge, count, versions.as_ptr(), findings.as_mut_ptr());
        (!name.is_null()).then(|| (CStr::from_ptr(name).to_string_lossy().into_owned(), findings))
    }
}

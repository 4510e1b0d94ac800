//! Owning handles on the system's integer set library. All of the crate's `unsafe` is in here.
//!
//! isl answers NULL when it fails or runs out of budget, and takes NULL for any argument, so a
//! failure travels through a chain of operations and surfaces at the next question.

mod ast;
mod library;
mod text;

use std::ffi::{CString, c_int};

pub(crate) use ast::{Node, Term};
use library::{Functions, Raw};
pub(crate) use text::Names;

use crate::request::IslUse;

/// The operations that one question about one nest may take. A count, unlike a time, gives the
/// same answer on every machine.
pub const BUDGET: u32 = 4_000_000;

const ON_ERROR_CONTINUE: c_int = 1;
const INPUT: c_int = 2;
const OUTPUT: c_int = 3;

/// Why isl gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Missing,
    OverBudget,
    /// isl reported an error, or answered in a form that has no counterpart in the IR.
    Unsupported,
}

pub type Answer<T> = Result<T, Failure>;

/// A context with a budget of its own.
pub struct Isl {
    call: &'static Functions,
    context: Raw,
}

/// One reference to an object of a context.
struct Owned<'a> {
    isl: &'a Isl,
    raw: Raw,
    free: unsafe extern "C" fn(Raw) -> Raw,
}

/// A relation between tuples of integers.
pub struct Map<'a>(Owned<'a>);

// SAFETY, for every call below: each object is of the type that the function takes and belongs to
// a context that outlives it; an argument that isl takes is a fresh copy, and one that it keeps
// stays owned here.

impl Isl {
    pub fn new(usage: IslUse, budget: u32) -> Answer<Isl> {
        let call = (usage != IslUse::Never).then(library::functions).flatten().ok_or(Failure::Missing)?;
        let context = unsafe { (call.ctx_alloc)() };
        if context.is_null() {
            return Err(Failure::Unsupported);
        }
        unsafe {
            (call.options_set_on_error)(context, ON_ERROR_CONTINUE);
            (call.options_set_ast_build_scale_strides)(context, 0);
            (call.ctx_set_max_operations)(context, budget.into());
        }
        Ok(Isl { call, context })
    }

    /// The relation that `text` gives in isl's notation.
    pub fn map(&self, text: &str) -> Map<'_> {
        self.own_map(self.read(self.call.map_read_from_str, text))
    }

    fn read(&self, reader: unsafe extern "C" fn(Raw, *const std::ffi::c_char) -> Raw, text: &str) -> Raw {
        CString::new(text).map_or(std::ptr::null_mut(), |text| unsafe { reader(self.context, text.as_ptr()) })
    }

    fn own(&self, raw: Raw, free: unsafe extern "C" fn(Raw) -> Raw) -> Owned<'_> {
        Owned { isl: self, raw, free }
    }

    fn own_map(&self, raw: Raw) -> Map<'_> {
        Map(self.own(raw, self.call.map_free))
    }

    /// Later errors overwrite isl's record of a spent budget, so this tries one more operation.
    fn failure(&self) -> Failure {
        let probe = self.own(unsafe { (self.call.val_zero)(self.context) }, self.call.val_free);
        if probe.raw.is_null() { Failure::OverBudget } else { Failure::Unsupported }
    }

    fn truth(&self, answer: c_int) -> Answer<bool> {
        if answer < 0 { Err(self.failure()) } else { Ok(answer != 0) }
    }

    /// Takes a value; `None` if it is infinite.
    fn integer(&self, value: Raw) -> Answer<Option<i64>> {
        let value = self.own(value, self.call.val_free);
        let is_integer = self.truth(unsafe { (self.call.val_is_int)(value.raw) })?;
        // `long` is narrower on some hosts.
        let number = is_integer.then(|| i128::from(unsafe { (self.call.val_get_num_si)(value.raw) }) as i64);
        // A number that does not fit comes back as 0, with an error.
        if unsafe { (self.call.ctx_last_error)(self.context) } == 0 {
            Ok(number)
        } else {
            Err(self.failure())
        }
    }
}

impl Drop for Isl {
    fn drop(&mut self) {
        unsafe { (self.call.ctx_free)(self.context) }
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        unsafe { (self.free)(self.raw) };
    }
}

impl Clone for Map<'_> {
    fn clone(&self) -> Self {
        self.0.isl.own_map(self.copy())
    }
}

impl<'a> Map<'a> {
    fn call(&self) -> &'static Functions {
        self.0.isl.call
    }

    fn copy(&self) -> Raw {
        unsafe { (self.call().map_copy)(self.0.raw) }
    }

    fn combine(&self, operation: unsafe extern "C" fn(Raw, Raw) -> Raw, other: &Map<'a>) -> Map<'a> {
        assert!(std::ptr::eq(self.0.isl, other.0.isl), "relations of two contexts");
        self.0.isl.own_map(unsafe { operation(self.copy(), other.copy()) })
    }

    pub fn intersect(&self, other: &Map<'a>) -> Map<'a> {
        self.combine(self.call().map_intersect, other)
    }

    pub fn union(&self, other: &Map<'a>) -> Map<'a> {
        self.combine(self.call().map_union, other)
    }

    /// This relation, and then `other`.
    pub fn then(&self, other: &Map<'a>) -> Map<'a> {
        self.combine(self.call().map_apply_range, other)
    }

    pub fn reverse(&self) -> Map<'a> {
        self.0.isl.own_map(unsafe { (self.call().map_reverse)(self.copy()) })
    }

    /// The pairs of inputs for which this output is lexicographically greater than `other`'s.
    pub fn later_than(&self, other: &Map<'a>) -> Map<'a> {
        self.combine(self.call().map_lex_gt_map, other)
    }

    /// The pairs that agree in one position.
    pub fn equal_at(&self, position: usize) -> Map<'a> {
        let at = position as c_int;
        self.0.isl.own_map(unsafe { (self.call().map_equate)(self.copy(), INPUT, at, OUTPUT, at) })
    }

    /// The pairs whose input is less than their output in one position.
    pub fn less_at(&self, position: usize) -> Map<'a> {
        let at = position as c_int;
        self.0.isl.own_map(unsafe { (self.call().map_order_lt)(self.copy(), INPUT, at, OUTPUT, at) })
    }

    pub fn is_empty(&self) -> Answer<bool> {
        self.0.isl.truth(unsafe { (self.call().map_is_empty)(self.0.raw) })
    }

    /// The least and greatest output minus input in each of the first `count` positions, over all
    /// values of the parameters.
    pub fn differences(&self, count: usize) -> Answer<Vec<(Option<i64>, Option<i64>)>> {
        let (isl, call) = (self.0.isl, self.call());
        let shortened = [INPUT, OUTPUT].into_iter().fold(self.copy(), |map, side| unsafe {
            let extra = ((call.map_dim)(map, side).max(0) as usize).saturating_sub(count);
            (call.map_project_out)(map, side, count as u32, extra as u32)
        });
        let deltas = isl.own(unsafe { (call.map_deltas)(shortened) }, call.set_free);
        let extreme = |find: unsafe extern "C" fn(Raw, c_int) -> Raw, position: usize| {
            isl.integer(unsafe { find((call.set_copy)(deltas.raw), position as c_int) })
        };
        (0..count)
            .map(|at| Ok((extreme(call.set_dim_min_val, at)?, extreme(call.set_dim_max_val, at)?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIANGLE: &str = "[n] -> { [i, j] -> [i + 1, k] : 0 <= j <= i < n and j - 2 <= k }";

    #[test]
    fn distances_are_ranges() {
        let isl = Isl::new(IslUse::Required, BUDGET).unwrap();
        assert_eq!(isl.map(TRIANGLE).differences(2), Ok(vec![(Some(1), Some(1)), (Some(-2), None)]));
    }

    #[test]
    fn failures_surface_at_the_next_question() {
        let isl = Isl::new(IslUse::Required, BUDGET).unwrap();
        assert_eq!(isl.map("{ [i] -> [i * i] }").reverse().is_empty(), Err(Failure::Unsupported));
        assert_eq!(Isl::new(IslUse::Never, BUDGET).err(), Some(Failure::Missing));
    }

    #[test]
    fn work_stops_at_the_budget() {
        let isl = Isl::new(IslUse::Required, 1000).unwrap();
        let triangle = isl.map(TRIANGLE);
        let answers = (0..1000).map(|_| triangle.then(&triangle).is_empty());
        assert_eq!(answers.filter_map(Result::err).next(), Some(Failure::OverBudget));
    }
}

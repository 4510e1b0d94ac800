//! The ways to make one call, each ready to be timed.

use locality_core::target::Isa;

use super::arguments::Arguments;
use super::buffer::Placement;
use super::call::{Compiled, call};
use super::case::Case;
use super::function::Function;
use super::reference::tracer::Traffic;
use super::reference::{Staging, all_of};
use super::timing::Timed;

/// Timed buffers start a whole number of cache lines apart, which no page size divides.
pub(super) const TIMED: Placement = Placement::Inset(320);

impl<'a> Case<'a> {
    /// One version of the function, to time.
    pub fn version(&self, isa: Isa) -> impl Timed + '_ {
        // SAFETY: a generated function is safe on any arguments of its signature.
        unsafe { self.timed(self.function.version(isa), self.function.is_threaded) }
    }

    /// One version of another variant with the same parameters, to time on the same arguments.
    pub fn version_of(&self, other: &'a Function, isa: Isa) -> impl Timed + '_ {
        assert_eq!(other.entry.signature, self.function.entry.signature);
        // SAFETY: as for `version`.
        unsafe { self.timed(other.version(isa), other.is_threaded) }
    }

    /// Any function in the same convention, to time on the same arguments.
    ///
    /// # Safety
    /// It must have the function's signature, stay loaded, and keep inside these slices.
    pub unsafe fn timed(&self, compiled: Compiled, threaded: bool) -> impl Timed + '_ {
        let arguments = self.arguments.placed(TIMED);
        Direct { compiled, threaded, words: arguments.words(), arguments, start: &self.arguments }
    }

    /// Gather, the untouched original and scatter, with the scratch already allocated, to time.
    /// It gathers only the buffers that are read. With no view it is the untouched original alone.
    pub fn copy_then_call(&self) -> impl Timed + '_ {
        // SAFETY: it is the untouched original.
        unsafe { self.copy_then_call_with(self.function.original.untouched) }
    }

    /// The same with another build of the original.
    ///
    /// # Safety
    /// It must be the same kernel, and stay loaded.
    pub unsafe fn copy_then_call_with(&self, original: Compiled) -> impl Timed + '_ {
        let views = self.function.reference.plan.views.iter();
        let needed = views.zip(&self.extents).zip(&self.traffic).map(|((view, extent), traffic)| {
            let is_read = !view.written || !traffic.reads.is_empty();
            Traffic {
                reads: if is_read { all_of(extent).reads } else { vec![] },
                writes: traffic.writes.clone(),
            }
        });
        let staging = Staging::new(&self.function.reference, self.arguments.placed(TIMED), &self.extents);
        let has_views = self.function.has_views();
        CopyThenCall { original, has_views, start: &self.arguments, staging, traffic: needed.collect() }
    }
}

struct Direct<'a> {
    compiled: Compiled,
    threaded: bool,
    words: Vec<u64>,
    arguments: Arguments,
    start: &'a Arguments,
}

impl Timed for Direct<'_> {
    fn run(&mut self) {
        // SAFETY: the words point into `self.arguments`.
        unsafe { call(self.compiled, &self.words, self.threaded) }.expect("a timed call is accepted");
    }

    fn reset(&mut self) {
        self.arguments.restore(self.start);
    }
}

struct CopyThenCall<'a> {
    original: Compiled,
    has_views: bool,
    start: &'a Arguments,
    staging: Staging<'a>,
    traffic: Vec<Traffic>,
}

impl Timed for CopyThenCall<'_> {
    fn run(&mut self) {
        if self.has_views {
            self.staging.gather(&self.traffic);
        }
        // SAFETY: probing has shown that the original stays within the extents.
        unsafe { self.staging.call(self.original) }.expect("an untouched original reports no fault");
        if self.has_views {
            self.staging.scatter(&self.traffic);
        }
    }

    fn reset(&mut self) {
        self.staging.arguments.restore(self.start);
    }
}

//! One call of one function, with what must come of it.

use std::ops::Range;

use locality_core::interface::{FaultKind, ParamKind};
use locality_core::machine::Isa;
use locality_core::request::Math;

use super::arguments::{Arguments, is_written};
use super::buffer::Placement;
use super::call::{Compiled, call};
use super::compare::compare;
use super::function::Function;
use super::probe::{Refusal, probe};
use super::recipe::{Data, Recipe};
use super::reference::tracer::Traffic;
use super::reference::{Staging, all_of, hull};
use super::timing::Timed;

/// Timed buffers start a whole number of cache lines apart, which no page size divides.
const TIMED: Placement = Placement::Inset(320);

pub struct Case<'a> {
    function: &'a Function,
    /// Before the call.
    pub arguments: Arguments,
    /// After gather, call and scatter.
    pub expected: Arguments,
    extents: Vec<Range<i64>>,
    /// What the original does to each view, where a view is copied.
    traffic: Vec<Traffic>,
}

impl<'a> Case<'a> {
    pub(super) fn new(function: &'a Function, recipe: &Recipe) -> Result<Case<'a>, Refusal> {
        let original = &function.original;
        let (arguments, extents) = probe(function, recipe)?;
        let mut traffic: Vec<Traffic> = extents.iter().map(all_of).collect();
        let staged = |traffic: &[Traffic]| {
            let mut staging = Staging::new(&function.reference, arguments.placed(Placement::Start), &extents);
            staging.gather(traffic);
            staging
        };
        let mut staging = staged(&traffic);
        if let Some(tracer) = original.tracer.as_ref().filter(|_| function.has_views()) {
            // SAFETY: probing has shown that the original stays within the extents.
            traffic = unsafe { staged(&traffic).trace(tracer) };
        }
        if function.reference.overlaps(&arguments, &traffic.iter().map(hull).collect::<Vec<_>>()) {
            return Err(Refusal::Overlap);
        }
        let is_defined = recipe.data != Data::Extreme || extents.iter().any(|extent| extent.start < 0);
        // SAFETY: as above.
        let called = unsafe { staging.call(if is_defined { original.untouched } else { original.safe }) };
        called.map_err(Refusal::Fault)?;
        staging.scatter(&traffic);
        let expected = staging.arguments;
        Ok(Case { function, arguments, expected, extents, traffic })
    }

    /// Calls one version against each guard in turn, and describes the first thing that is wrong.
    pub fn verify(&self, isa: Isa) -> Result<(), String> {
        [Placement::End, Placement::Start]
            .into_iter()
            .try_for_each(|at| self.verify_on(isa, self.arguments.placed(at)))
    }

    /// Whether another variant with the same parameters gives the expected result too.
    pub fn holds_for(&self, other: &Function, isa: Isa) -> bool {
        let mut arguments = self.arguments.placed(Placement::End);
        other.call(isa, &mut arguments).is_ok()
            && compare(&arguments, &self.expected, other.entry.math).is_ok()
    }

    fn verify_on(&self, isa: Isa, mut arguments: Arguments) -> Result<(), String> {
        let called = self.function.call(isa, &mut arguments).map_err(|fault| format!("refused: {fault}"));
        let compared = called.and_then(|()| compare(&arguments, &self.expected, self.function.entry.math));
        compared.map_err(|wrong| self.function.describe(isa, &arguments, &wrong))
    }

    /// The length that each slice needs for every index up to the last that the original is seen to
    /// touch. gcc's tracing misses loads by builtin intrinsics, so for those this may fall short.
    pub fn touched_lengths(&self) -> Option<Vec<(String, usize)>> {
        let function = self.function;
        let mut staging =
            Staging::new(&function.reference, self.arguments.placed(Placement::Start), &self.extents);
        staging.gather(&self.extents.iter().map(all_of).collect::<Vec<_>>());
        // SAFETY: probing has shown that the original stays within the extents.
        let traffic = unsafe { staging.trace(function.original.tracer.as_ref()?) };
        let needs =
            function.reference.needs(&self.arguments, &traffic.iter().map(hull).collect::<Vec<_>>())?;
        let named = function.entry.signature.params.iter().map(|param| param.name.clone()).zip(needs);
        Some(named.filter(|(name, _)| self.cuttable().any(|slice| slice == name)).collect())
    }

    /// A permutation that is cut short is no longer one.
    fn cuttable(&self) -> impl Iterator<Item = &str> {
        let slices = self.arguments.slices().filter(|(param, _)| param.kind != ParamKind::Permutation);
        slices.map(|(param, _)| param.name.as_str())
    }

    fn cut(&self, name: &str, len: usize) -> Arguments {
        let mut arguments = self.arguments.placed(Placement::End);
        arguments.resize(name, len);
        arguments
    }

    /// Finds the least length of each slice that one version accepts. It must give the right
    /// result there, and refuse one element less as out of bounds.
    pub fn verify_lengths(&self, isa: Isa) -> Result<Vec<Shortest>, String> {
        let shortest = |name: &str| {
            let accepts = |len| self.function.call(isa, &mut self.cut(name, len)).is_ok();
            let (mut refused_below, mut len) = (0, self.arguments.slice(name).len());
            // Most slices are as short as they can be already.
            let mut tried = len.saturating_sub(1);
            while refused_below < len {
                if accepts(tried) {
                    len = tried
                } else {
                    refused_below = tried + 1
                }
                tried = refused_below.midpoint(len);
            }
            self.verify_on(isa, self.cut(name, len))?;
            let writes_first = len > 0 && self.refusal_writes(isa, name, len - 1)?;
            Ok(Shortest { name: name.to_owned(), len, writes_first })
        };
        self.cuttable().map(shortest).collect()
    }

    fn refusal_writes(&self, isa: Isa, name: &str, len: usize) -> Result<bool, String> {
        let (before, mut after) = (self.cut(name, len), self.cut(name, len));
        match self.function.call(isa, &mut after) {
            Err(fault) if fault.kind == FaultKind::OutOfBounds => {
                after.result = None;
                Ok(compare(&after, &before, Math::Exact).is_err())
            }
            other => Err(self.function.describe(isa, &before, &format!("a short `{name}` gives {other:?}"))),
        }
    }

    /// The bytes that a call must move: each slice once, and once more if it is both read and written.
    pub fn bytes(&self) -> usize {
        let views = &self.function.reference.plan.views;
        let is_read = |name: &str| {
            let position = self.arguments.values.iter().position(|(param, _)| param.name == name);
            let mut traffic =
                views.iter().zip(&self.traffic).filter(|(view, _)| Some(view.slice) == position);
            self.function.has_views() && traffic.any(|(_, traffic)| !traffic.reads.is_empty())
        };
        let passes = |param| 1 + usize::from(is_written(param) && is_read(&param.name));
        self.arguments.slices().map(|(param, buffer)| passes(param) * buffer.bytes().len()).sum()
    }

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
        let views = self.function.reference.plan.views.iter();
        let needed = views.zip(&self.extents).zip(&self.traffic).map(|((view, extent), traffic)| {
            let is_read = !view.written || !traffic.reads.is_empty();
            Traffic {
                reads: if is_read { all_of(extent).reads } else { vec![] },
                writes: traffic.writes.clone(),
            }
        });
        let staging = Staging::new(&self.function.reference, self.arguments.placed(TIMED), &self.extents);
        CopyThenCall { case: self, staging, traffic: needed.collect() }
    }
}

/// The shortest that one slice may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortest {
    pub name: String,
    pub len: usize,
    /// Whether a call with one element less wrote something before it was refused.
    pub writes_first: bool,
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
    case: &'a Case<'a>,
    staging: Staging<'a>,
    traffic: Vec<Traffic>,
}

impl Timed for CopyThenCall<'_> {
    fn run(&mut self) {
        let function = self.case.function;
        if function.has_views() {
            self.staging.gather(&self.traffic);
        }
        // SAFETY: probing has shown that the original stays within the extents.
        unsafe { self.staging.call(function.original.untouched) }
            .expect("an untouched original reports no fault");
        if function.has_views() {
            self.staging.scatter(&self.traffic);
        }
    }

    fn reset(&mut self) {
        self.staging.arguments.restore(&self.case.arguments);
    }
}

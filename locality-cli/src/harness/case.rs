//! One call of one function, with what must come of it.

use std::ops::Range;

use locality_core::interface::Param;
use locality_core::machine::Isa;

use super::arguments::Arguments;
use super::buffer::Placement;
use super::compare::compare;
use super::function::Function;
use super::probe::{Refusal, probe};
use super::recipe::{Data, Recipe};
use super::reference::tracer::Traffic;
use super::reference::{Staging, all_of, hull};

pub struct Case<'a> {
    pub function: &'a Function,
    /// Before the call.
    pub arguments: Arguments,
    /// After gather, call and scatter.
    pub expected: Arguments,
    pub(super) extents: Vec<Range<i64>>,
    /// What the original does to each view, where a view is scattered; otherwise all of it.
    pub(super) traffic: Vec<Traffic>,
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
        if let Some(tracer) = original.tracer.as_ref().filter(|_| function.scatters()) {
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

    /// Calls one version on `arguments`, a copy of these in which slices may be cut short.
    pub fn verify_on(&self, isa: Isa, mut arguments: Arguments) -> Result<(), String> {
        let called = self.function.call(isa, &mut arguments).map_err(|fault| format!("refused: {fault}"));
        let compared = called.and_then(|()| compare(&arguments, &self.expected, self.function.entry.math));
        compared.map_err(|wrong| self.function.describe(isa, &arguments, &wrong))
    }

    /// For each parameter that is a slice, the length that it needs for every index up to the last that the original is seen to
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
        Some(function.entry.signature.params.iter().map(|param| param.name.clone()).zip(needs).collect())
    }

    /// The bytes that a call must move: each slice once, and once more if it is seen to be both read and written.
    pub fn bytes(&self) -> usize {
        let views = &self.function.reference.plan.views;
        let is_read = |name: &str| {
            let position = self.arguments.values.iter().position(|(param, _)| param.name == name);
            let mut traffic =
                views.iter().zip(&self.traffic).filter(|(view, _)| Some(view.slice) == position);
            self.function.scatters() && traffic.any(|(_, traffic)| !traffic.reads.is_empty())
        };
        let passes = |param: &Param| 1 + usize::from(param.is_written() && is_read(&param.name));
        self.arguments.slices().map(|(param, buffer)| passes(param) * buffer.bytes().len()).sum()
    }
}

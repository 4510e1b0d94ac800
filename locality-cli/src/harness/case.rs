//! One call of one function, with what must come of it.

use std::ops::Range;

use locality_core::analysis::interpret::{self, Stop};
use locality_core::ir::Param;
use locality_core::pipeline::on_deep_stack;
use locality_core::target::Isa;

use super::arguments::{Arguments, first_word};
use super::buffer::Placement;
use super::compare::compare;
use super::element;
use super::function::{Function, Original};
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
    recipe: Recipe,
}

impl<'a> Case<'a> {
    pub(super) fn new(function: &'a Function, recipe: &Recipe) -> Result<Case<'a>, Refusal> {
        let (arguments, extents) = probe(function, recipe)?;
        let gathered = || Staging::gathered(&function.reference, &arguments, &extents);
        let traffic = match function.original.tracer.as_ref().filter(|_| function.scatters()) {
            // SAFETY: probing has shown that the original stays within the extents.
            Some(tracer) => unsafe { gathered().trace(tracer) },
            None => extents.iter().map(all_of).collect(),
        };
        if function.reference.overlaps(&arguments, &traffic.iter().map(hull).collect::<Vec<_>>()) {
            return Err(Refusal::Overlap);
        }
        let called = |original| {
            let mut staging = gathered();
            // SAFETY: as above.
            unsafe { staging.call(original) }.map_err(Refusal::Fault)?;
            staging.scatter(&traffic);
            Ok(staging.arguments)
        };
        // The untouched C is the judge, but for an input on which C does not say what it gives.
        let Original { safe, untouched, was_undefined, .. } = *function.original;
        let expected = match was_undefined.filter(|_| recipe.data != Data::Extreme) {
            // The safe original has no room for negative indices.
            _ if extents.iter().any(|extent| extent.start < 0) => called(untouched)?,
            Some(was_undefined) => {
                was_undefined();
                let expected = called(untouched)?;
                if was_undefined() == 0 { expected } else { called(safe)? }
            }
            None => called(safe)?,
        };
        Ok(Case { function, arguments, expected, extents, traffic, recipe: recipe.clone() })
    }

    /// The same call with all slices of one length and some to spare, as a caller has them who does not
    /// know where the data will stop the kernel.
    pub fn with_room(&self) -> Option<Case<'a>> {
        const SPARE: i64 = 64;
        let least_length = self.extents.iter().map(|extent| extent.end).max()? + SPARE;
        self.function.case(&Recipe { least_length, ..self.recipe.clone() }).ok()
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
        let mut staging = Staging::gathered(&function.reference, &self.arguments, &self.extents);
        // SAFETY: probing has shown that the original stays within the extents.
        let traffic = unsafe { staging.trace(function.original.tracer.as_ref()?) };
        let needs =
            function.reference.needs(&self.arguments, &traffic.iter().map(hull).collect::<Vec<_>>())?;
        Some(function.entry.signature.params.iter().map(|param| param.name.clone()).zip(needs).collect())
    }

    /// Whether the original runs more than this many statements on these scalars. Unlike a time, that is
    /// the same on every run.
    pub(super) fn runs_longer_than(&self, statements: u64) -> bool {
        let Staging { original_words: words, .. } =
            Staging::new(&self.function.reference, self.arguments.placed(Placement::Start), &self.extents);
        let original = &self.function.original.rewritten.original;
        let (program, params) = (&original.programs[0], &original.signature.params);
        let mut scalars = interpret::Arguments::by_name(program, |name| {
            let position = params.iter().position(|param| param.name == name)?;
            Some(element::decode(params[position].scalar()?, words[first_word(params, position)]) as i64)
        });
        on_deep_stack(|| interpret::run(program, &mut scalars, statements, &mut ())) == Err(Stop::TooLong)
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

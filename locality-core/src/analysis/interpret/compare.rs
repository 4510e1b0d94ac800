//! Compares versions of a kernel with a reference, on a few small inputs that lead into their loops.

use std::collections::BTreeMap;

use super::Stop;
use super::arithmetic::{Bits, float, rounded, wrap};
use super::execute::{Interpreter, Sketch, slots};
use super::inputs::{self, Sizes};
use super::memory::{ENDLESS, Fill, Memory, Storage};
use crate::ir::{Binding, FunctionId, Program, Scalar, count_nodes};
use crate::ir::{FaultKind, Param, ParamKind};

/// How much work to spend on one version. It is counted in operations of the interpreter, so that
/// every machine gives the same answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// Operations, and more of them for each node of the version.
    pub work: u64,
    pub work_per_node: u64,
    /// Sets of sizes to choose the inputs from.
    pub tries: u64,
}

impl Effort {
    /// A small share of the time that rewriting takes.
    pub const BUILD: Effort = Effort { work: 12_000, work_per_node: 12, tries: 14 };
    /// For tests, which are to enter every loop.
    pub const THOROUGH: Effort = Effort { work: 1_500_000, work_per_node: 100, tries: 120 };
}

/// What a call did.
struct Outcome {
    results: Result<Vec<Vec<Bits>>, Stop>,
    /// By the position of their parameters.
    slices: BTreeMap<usize, Storage>,
    printed: u64,
    is_order_free: bool,
}

/// One input.
#[derive(Clone)]
struct Input {
    sizes: Sizes,
    fill: Fill,
    /// For each parameter that is a slice.
    lengths: Vec<u64>,
}

impl Input {
    fn endless(sizes: &Sizes, fill: Fill) -> Input {
        Input { sizes: sizes.clone(), fill, lengths: vec![ENDLESS; sizes.len()] }
    }
}

/// An input on which the reference succeeds.
struct Case {
    input: Input,
    expected: Outcome,
}

pub struct Comparer<'a> {
    reference: Runner<'a>,
    /// Whether sums of floats may be taken in another order.
    may_reassociate: bool,
    bounds: Vec<Option<bool>>,
    effort: Effort,
    cases: BTreeMap<Sizes, Option<Case>>,
}

impl<'a> Comparer<'a> {
    /// Each version must start with the parameters of `reference`, and read no others.
    pub fn new(reference: &'a Program, may_reassociate: bool, effort: Effort) -> Self {
        let (bounds, cases) = (inputs::loop_bounds(reference), BTreeMap::new());
        Comparer { reference: Runner::new(reference, u64::MAX), may_reassociate, bounds, effort, cases }
    }

    /// How `version` differs from the reference, if it does on any input that was tried.
    pub fn difference(&mut self, version: &Program) -> Option<String> {
        let nodes: usize = version.blocks().map(|block| count_nodes(block)).sum();
        let work = self.effort.work + self.effort.work_per_node * nodes as u64;
        let mut runner = Runner::new(version, 4 * work);
        self.reference.work = 4 * work;
        let mut sketch = |sizes: &Sizes| runner.sketch(&Input::endless(sizes, Fill::Small));
        let statements = work as f64 / (4.0 + 2.0 * nodes as f64 / version.size().max(1) as f64);
        let chosen = inputs::choose(&self.bounds, self.effort.tries, statements, &mut sketch);
        chosen.into_iter().find_map(|sizes| {
            if !self.cases.contains_key(&sizes) {
                let case = self.case(&mut runner, &sizes);
                self.cases.insert(sizes.clone(), case);
            }
            let case = self.cases[&sizes].as_ref()?;
            let difference = self.compare(&mut runner, case)?;
            Some(format!("{difference}, with {}", self.describe(&sizes)))
        })
    }

    /// Finds data on which the reference runs to its end.
    fn case(&mut self, version: &mut Runner, sizes: &Sizes) -> Option<Case> {
        let fills: &[Fill] = if self.may_reassociate { &[Fill::Whole] } else { &[Fill::Signed, Fill::Small] };
        fills.iter().find_map(|fill| {
            let mut input = Input::endless(sizes, *fill);
            let mut expected = self.reference.run(&input, self.may_reassociate);
            if expected.results == Err(Stop::TooLong) {
                // A reference that copies whole slices needs finite ones.
                let probe = version.run(&input, false);
                input.lengths = probe.results.is_ok().then(|| self.touched(&probe))?;
                expected = self.reference.run(&input, self.may_reassociate);
            }
            expected.results.is_ok().then_some(Case { input, expected })
        })
    }

    /// The lengths that hold all that a call touched.
    fn touched(&self, outcome: &Outcome) -> Vec<u64> {
        let program = self.reference.program;
        let length = |(at, (param, binding)): (usize, &(Param, Binding))| {
            let touched = outcome.slices.get(&at).map_or(0, |slice| slice.cells.len() as u64);
            let group = binding.buffer().map_or(1, |buffer| program[buffer].group);
            touched.next_multiple_of(if param.kind == ParamKind::Permutation { 2 } else { group.into() })
        };
        program.params.iter().enumerate().map(length).collect()
    }

    fn compare(&self, version: &mut Runner, Case { input, expected }: &Case) -> Option<String> {
        // With slices no longer than the reference needs, a vector that reads too far fails.
        let exact = Input { lengths: self.touched(expected), ..input.clone() };
        let mut found = version.run(&exact, false);
        if matches!(found.results, Err(Stop::General | Stop::Fault(..))) && exact.lengths != input.lengths {
            found = version.run(input, false);
        }
        let line = |loc| self.reference.program.location(loc).line;
        let (results, wanted) = match (&found.results, &expected.results) {
            (Err(Stop::Outside(loc)), _) => {
                return Some(format!("it leaves a buffer at line {}", line(*loc)));
            }
            (Err(Stop::Race(loc)), _) => return Some(format!("iterations meet at line {}", line(*loc))),
            // A subscript that overflows is an error only in checked code.
            (Err(Stop::Fault(kind, loc)), _) if !matches!(kind, FaultKind::Stack | FaultKind::Overflow) => {
                return Some(format!("it refuses a good call at line {} ({kind:?})", line(*loc)));
            }
            (Ok(results), Ok(wanted)) if !self.may_reassociate || expected.is_order_free => (results, wanted),
            _ => return None,
        };
        let program = self.reference.program;
        let differ = |scalar: Scalar, a: Bits, b: Bits| {
            let (x, y) = (float(a, scalar), float(b, scalar));
            a != b
                && !(scalar.is_float()
                    && (rounded(x, scalar) == rounded(y, scalar) || (self.may_reassociate && x == y)))
        };
        let mut results = results.iter().zip(wanted).zip(&program[FunctionId::ENTRY].results);
        if results.any(|((a, b), ty)| a.iter().zip(b).any(|(a, b)| differ(ty.scalar, *a, *b))) {
            return Some("it returns another value".to_owned());
        }
        for ((at, slice), wanted) in found.slices.iter().zip(expected.slices.values()) {
            let param = &program.params[*at].0;
            let mut offsets =
                0..if param.is_written() { slice.cells.len().max(wanted.cells.len()) } else { 0 };
            if let Some(offset) = offsets.find(|at| differ(slice.element, slice.peek(*at), wanted.peek(*at)))
            {
                return Some(format!("`{}[{offset}]` differs", param.name));
            }
        }
        (found.printed != expected.printed).then(|| "it prints other values".to_owned())
    }

    fn describe(&self, sizes: &Sizes) -> String {
        let params = self.reference.program.params.iter().zip(sizes).zip(&self.bounds);
        let integers = params.filter(|(_, bound)| bound.is_some());
        let given: Vec<String> =
            integers.map(|(((param, _), size), _)| format!("{} = {size}", param.name)).collect();
        if given.is_empty() { "seeded data".to_owned() } else { given.join(", ") }
    }
}

/// A program, and the work that its runs may still take.
struct Runner<'a> {
    program: &'a Program,
    slots: Vec<usize>,
    work: u64,
}

impl<'a> Runner<'a> {
    fn new(program: &'a Program, work: u64) -> Self {
        Runner { program, slots: slots(program), work }
    }

    /// The slices come first in its memory, in the order of their parameters.
    fn start(&self, input: &Input) -> Interpreter<'a, '_> {
        let program = self.program;
        let params = || program.params.iter().take(input.sizes.len()).enumerate();
        let slices = params().filter_map(|(at, (param, binding))| {
            let (fill, length) = match param.kind {
                ParamKind::Permutation => (Fill::Permutation, input.lengths[at].min(1 << 30)),
                ParamKind::Value(_) => (input.fill, program[binding.buffer()?].group.into()),
                _ => (input.fill, input.lengths[at]),
            };
            Some(Storage { seed: at as u64, ..Storage::new(program, binding.buffer()?, length, fill) })
        });
        let mut interpreter = Interpreter::new(program, &self.slots, Memory::new(program, slices));
        for (at, (_, binding)) in params() {
            if let Binding::Var(var) = *binding {
                let scalar = program[var].ty.scalar;
                let bits = if scalar.is_integer() {
                    wrap(input.sizes[at], scalar)
                } else {
                    input.fill.at(at as u64, input.sizes.iter().sum(), scalar)
                };
                interpreter.set(var, &[bits]);
            }
        }
        interpreter.most_work = self.work;
        interpreter
    }

    fn sketch(&self, input: &Input) -> Option<Sketch> {
        let mut interpreter = self.start(input);
        interpreter.sketch = Some(Sketch::default());
        interpreter.run().ok().and(interpreter.sketch)
    }

    fn run(&mut self, input: &Input, watches_rounding: bool) -> Outcome {
        let mut interpreter = self.start(input);
        interpreter.is_order_free = watches_rounding;
        let results = interpreter.run();
        let Interpreter { memory, work, printed, is_order_free, .. } = interpreter;
        self.work = self.work.saturating_sub(work.min(self.work / 2 + 1));
        let slices = (0..input.sizes.len()).filter(|at| self.program.params[*at].1.buffer().is_some());
        Outcome { results, slices: slices.zip(memory.storages).collect(), printed, is_order_free }
    }
}

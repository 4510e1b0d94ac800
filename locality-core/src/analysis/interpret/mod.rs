//! Runs the IR: to compare two versions of a kernel, and for traces of its accesses.
//!
//! It takes a program from any stage after `normalise`, and checks every access itself.

mod arithmetic;
mod compare;
mod evaluate;
mod execute;
mod inputs;
mod memory;
mod trace;

pub use arithmetic::Number;
pub(crate) use compare::Comparer;
pub use compare::Effort;
pub use trace::{Datum, Instance, trace};

use std::collections::BTreeMap;

use crate::ir::FaultKind;
use crate::ir::{BufferId, BufferKind, FunctionId, Loc, Program, Stmt, VarId};
use execute::Interpreter;
use memory::{ENDLESS, Fill, Memory, Storage};

/// The arguments of a call. A run leaves its results in the slices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    /// A scalar parameter that is not here is 0.
    pub scalars: BTreeMap<VarId, Number>,
    /// A slice that is not here is as long as the run needs, holds small positive numbers that
    /// depend on the position alone, and is here afterwards.
    pub slices: BTreeMap<BufferId, Vec<Number>>,
}

impl Arguments {
    /// Gives each scalar parameter what `value` has for its name.
    pub fn by_name(program: &Program, mut value: impl FnMut(&str) -> Option<i64>) -> Arguments {
        let scalars = program.params.iter().filter_map(|(param, binding)| {
            let var = binding.var()?;
            let scalar = program[var].ty.scalar;
            Some((var, Number::from_bits(Number::Int(value(&param.name)?.into()).to_bits(scalar), scalar)))
        });
        Arguments { scalars: scalars.collect(), slices: BTreeMap::new() }
    }
}

/// Why a run did not finish.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// A `Check`, a division or an allocation failed.
    Fault(FaultKind, Loc),
    /// An access lay outside its buffer, or was streamed and not aligned.
    Outside(Loc),
    /// Two iterations of a loop that is marked as independent met at an element.
    Race(Loc),
    /// A `Require` failed.
    General,
    /// It ran out of statements, or needed more memory than the interpreter gives.
    TooLong,
    /// It met this, which has no meaning in the IR alone.
    Unknown(String, Loc),
}

/// One iteration of a loop that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Iteration {
    /// `None` for a loop that is not counted.
    pub var: Option<VarId>,
    /// The variable's value, or the number of iterations so far.
    pub value: i64,
}

/// A read or write of one scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// Never an alias.
    pub buffer: BufferId,
    pub offset: i64,
    pub is_write: bool,
}

/// What watches a run.
pub trait Observer<'a> {
    /// A statement starts, inside these iterations, outermost first.
    fn statement(&mut self, _stmt: &'a Stmt, _loops: &[Iteration]) {}
    fn access(&mut self, _touch: Touch) {}
    /// A variable is read, or assigned by anything but a `For`.
    fn variable(&mut self, _var: VarId, _is_write: bool) {}
}

impl Observer<'_> for () {}

/// Runs the prologue and the entry for at most `budget` statements, and gives the results.
pub fn run<'a>(
    program: &'a Program,
    arguments: &mut Arguments,
    budget: u64,
    observer: &mut dyn Observer<'a>,
) -> Result<Vec<Number>, Stop> {
    let slices = program.buffer_ids().filter(|buffer| program[*buffer].kind == BufferKind::Slice);
    let slices = slices.map(|buffer| match arguments.slices.get(&buffer) {
        Some(values) => {
            Storage::holding(program, buffer, values.iter().map(|it| it.to_bits(program[buffer].element)))
        }
        None => Storage::new(program, buffer, ENDLESS, Fill::Small),
    });
    let slots = execute::slots(program);
    let mut interpreter = Interpreter::new(program, &slots, Memory::new(program, slices));
    interpreter.observer = Some(observer);
    interpreter.deadline = budget.min(interpreter.deadline.into()) as u32;
    for (var, value) in &arguments.scalars {
        interpreter.set(*var, &[value.to_bits(program[*var].ty.scalar)]);
    }
    let results = interpreter.run();
    for slice in interpreter.memory.storages.iter().filter(|it| program[it.owner].kind == BufferKind::Slice) {
        let values = slice.cells.iter().map(|cell| Number::from_bits(cell.bits, slice.element));
        arguments.slices.insert(slice.owner, values.collect());
    }
    let typed = results?.into_iter().zip(&program[FunctionId::ENTRY].results);
    Ok(typed
        .flat_map(|(lanes, ty)| lanes.into_iter().map(|bits| Number::from_bits(bits, ty.scalar)))
        .collect())
}

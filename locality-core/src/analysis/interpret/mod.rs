//! Runs the IR, for traces of its accesses and statement instances.
//!
//! It takes a program from any stage after `normalise`, and checks every access itself.

mod arithmetic;
mod execute;
mod memory;
mod trace;

pub use arithmetic::Number;
pub use trace::{Datum, Instance, trace};

use std::collections::BTreeMap;

use crate::interface::FaultKind;
use crate::ir::{BufferId, Loc, Program, Stmt, VarId};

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
            Some((var, Number::Int(value(&param.name)?.into()).cast(program[var].ty.scalar)))
        });
        Arguments { scalars: scalars.collect(), slices: BTreeMap::new() }
    }
}

/// Why a run did not finish.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Fault(FaultKind, Loc),
    /// A `Require` failed.
    General,
    /// It ran out of statements, or needed more memory than the interpreter gives.
    TooLong,
    /// It called this function, which the interpreter does not have.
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
pub struct Access {
    /// Never an alias.
    pub buffer: BufferId,
    pub offset: i64,
    pub is_write: bool,
}

/// What watches a run.
pub trait Observer<'a> {
    /// A statement starts, inside these iterations, outermost first.
    fn statement(&mut self, _stmt: &'a Stmt, _loops: &[Iteration]) {}
    fn access(&mut self, _access: Access) {}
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
    execute::Interpreter::new(program, arguments, budget, observer).run(arguments)
}

//! A run as a list of statement instances.

use super::{Arguments, Iteration, Observer, Stop, Touch, run};
use crate::ir::{BufferId, Program, Stmt, VarId};

/// Something that a statement reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Datum {
    Var(VarId),
    Element(BufferId, i64),
}

/// One execution of a statement. For a loop or a branch, that is of its head alone.
#[derive(Clone, Debug)]
pub struct Instance<'a> {
    pub stmt: &'a Stmt,
    pub loops: Vec<Iteration>,
    /// In the order of their first reads.
    pub reads: Vec<Datum>,
    pub writes: Vec<Datum>,
}

impl Instance<'_> {
    fn touch(&mut self, datum: Datum, is_write: bool) {
        let data = if is_write { &mut self.writes } else { &mut self.reads };
        if !data.contains(&datum) {
            data.push(datum);
        }
    }
}

impl<'a> Observer<'a> for Vec<Instance<'a>> {
    fn statement(&mut self, stmt: &'a Stmt, loops: &[Iteration]) {
        self.push(Instance { stmt, loops: loops.to_vec(), reads: Vec::new(), writes: Vec::new() });
    }

    fn access(&mut self, access: Touch) {
        if let Some(instance) = self.last_mut() {
            instance.touch(Datum::Element(access.buffer, access.offset), access.is_write);
        }
    }

    fn variable(&mut self, var: VarId, is_write: bool) {
        if let Some(instance) = self.last_mut() {
            instance.touch(Datum::Var(var), is_write);
        }
    }
}

/// Every instance of a run of at most `budget` statements, in order.
pub fn trace<'a>(
    program: &'a Program,
    arguments: &mut Arguments,
    budget: u64,
) -> Result<Vec<Instance<'a>>, Stop> {
    let mut instances = Vec::new();
    run(program, arguments, budget, &mut instances)?;
    Ok(instances)
}

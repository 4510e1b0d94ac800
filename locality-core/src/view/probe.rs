//! Follows one index through a view at run time, in arithmetic that cannot overflow.

use super::range::Range;
use crate::ir::FaultKind;
use crate::ir::{Block, BufferId, Expr, Fault, Program, Stmt};
use crate::mapping::View;
use crate::mapping::code::{Amount, Code, HUGE, clamp, saturating_product};
use crate::mapping::path::{Path, Step, table_entry};

/// The valid elements of a buffer that `view` reaches.
pub fn elements(program: &Program, buffer: BufferId, view: &View) -> Range {
    let is_view = buffer == view.memory && !view.is_last;
    let scalars =
        Range { begin: if is_view { Expr::begin(buffer) } else { Expr::index(0) }, end: Expr::end(buffer) };
    scalars.map(|edge| edge.floor_div(Expr::index(program[buffer].group.into())))
}

/// Makes the statement that leaves unless a condition holds.
pub type Test<'a> = &'a dyn Fn(Expr, Fault) -> Stmt;

/// Code that tests everything that an access to `element` needs, and the element that it stores to.
pub fn probe(view: &View, element: &Expr, test: Test, program: &mut Program) -> (Block, Option<Expr>) {
    let mut walk = Walk { code: Code::new(program), test, passed: Vec::new(), tested: Vec::new() };
    let mut stored = None;
    for (reach, is_target) in view.reaches_by_role() {
        let position = walk.follow(&reach.path, element.clone());
        if let Some(buffer) = reach.buffer {
            let group = Expr::index(walk.code.program[buffer].group.into());
            let fault = Fault::out_of_bounds(buffer, saturating_product(position.clone(), group, false));
            walk.require(elements(walk.code.program, buffer, view).holds(&position), fault);
        }
        stored = stored.or(is_target.then_some(position));
    }
    let exact = Expr::all(walk.passed.iter().map(|value| Range::everything().holds(value)));
    walk.require(exact, FaultKind::Overflow.into());
    (walk.code.block, stored)
}

struct Walk<'a> {
    code: Code<'a>,
    test: Test<'a>,
    /// The values on the way. The result is exact if none of them saturated.
    passed: Vec<Expr>,
    tested: Vec<Expr>,
}

impl Walk<'_> {
    fn require(&mut self, condition: Expr, fault: Fault) {
        if condition != Expr::bool(true) && !self.tested.contains(&condition) {
            self.tested.push(condition.clone());
            self.code.block.push((self.test)(condition, fault));
        }
    }

    fn pass(&mut self, value: Expr) -> Expr {
        let value = self.code.define("at", value);
        if !self.passed.contains(&value) {
            self.passed.push(value.clone());
        }
        value
    }

    fn times(&mut self, value: Expr, amount: &Amount) -> Expr {
        self.pass(saturating_product(value, amount.value.clone(), false))
    }

    fn follow(&mut self, path: &Path, element: Expr) -> Expr {
        path.steps.iter().fold(element, |at, step| match step {
            Step::Stride(stride) => self.times(at, stride),
            Step::Offset(offset) => self.pass(clamp(at + offset.value.clone(), HUGE)),
            Step::Grid(grid) => {
                let width = grid.width.amount.value.clone();
                self.require(Expr::index(0).less(width.clone()), FaultKind::Division.into());
                let row = self.code.define("row", at.clone().floor_div(width.clone()));
                let column = self.code.define("column", at.floor_mod(width));
                let sum = self.times(row, &grid.pitch) + self.times(column, &grid.stride);
                self.pass(clamp(sum, HUGE))
            }
            Step::Permute { table, group } => {
                let group = Expr::index((*group).into());
                let entry = self.code.define("entry", at.clone().floor_div(group.clone()));
                self.require(
                    Range::up_to(Expr::end(*table)).holds(&entry),
                    Fault::out_of_bounds(*table, entry.clone()),
                );
                let start = saturating_product(table_entry(*table, entry), group.clone(), true);
                let member = if group == Expr::index(1) { Expr::index(0) } else { at.floor_mod(group) };
                self.pass((start + member).lesser(Expr::index(HUGE)))
            }
        })
    }
}

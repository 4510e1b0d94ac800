//! Moves checks out of a counted loop. One that runs in every iteration on a value that moves in
//! a straight line holds throughout if it holds in the first and the last.

use super::checks::{as_within, within};
use super::symbolic::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::poly::{Poly, canonical};
use crate::interface::FaultKind;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Fault, For, Loc, Program, Scalar, Stmt, StmtKind};

/// The loop, after what could be moved out of it. `facts` hold before it, and its step is 1.
pub fn hoist_checks(program: &Program, facts: &Facts, mut counted: For, loc: Loc) -> Block {
    let effects = Effects::of(&counted.body);
    if effects.escapes {
        return vec![counted.at(loc)];
    }
    let body = std::mem::take(&mut counted.body);
    let mut hoister = Hoister { program, counted: &counted, effects, is_blocked: false };
    let (mut moved, kept) = hoister.split(body, true);
    counted.body = kept;
    if moved.is_empty() {
        return vec![counted.at(loc)];
    }
    let runs = counted.start.clone().less(counted.end.clone());
    let always_runs = facts.decide(&runs) == Some(true);
    let mut after = vec![counted.at(loc)];
    if always_runs || moved.iter().any(|stmt| matches!(stmt.kind, StmtKind::Assign(..))) {
        moved.append(&mut after);
    }
    [if always_runs { moved } else { vec![Stmt::branch(runs, moved, Block::new(), loc)] }, after].concat()
}

struct Hoister<'a> {
    program: &'a Program,
    counted: &'a For,
    /// Of what is still in the loop.
    effects: Effects,
    /// A check has stayed, and a later load or division may rely on it.
    is_blocked: bool,
}

impl Hoister<'_> {
    /// What moves and what stays.
    fn split(&mut self, block: Block, is_top: bool) -> (Block, Block) {
        let (mut moved, mut kept) = (Block::new(), Block::new());
        for mut stmt in block {
            match &mut stmt.kind {
                StmtKind::Assign(var, value)
                    if is_top && value.scalar() == Scalar::Index && self.is_invariant(value) =>
                {
                    self.effects.assigned.remove(var);
                    moved.push(stmt);
                    continue;
                }
                StmtKind::Check(condition, fault) => {
                    if let Some(checks) = self.at_both_ends(condition, fault, stmt.loc) {
                        moved.extend(checks);
                        continue;
                    }
                }
                StmtKind::If { condition, then, otherwise } if self.is_invariant(condition) => {
                    let condition = condition.clone();
                    let [then, otherwise] = [then, otherwise].map(|branch| {
                        let (moved, kept) = self.split(std::mem::take(branch), false);
                        *branch = kept;
                        moved
                    });
                    if !then.is_empty() || !otherwise.is_empty() {
                        moved.push(Stmt::branch(condition, then, otherwise, stmt.loc));
                    }
                }
                _ => {}
            }
            self.is_blocked = self.is_blocked || Effects::of(std::slice::from_ref(&stmt)).checks;
            kept.push(stmt);
        }
        (moved, kept)
    }

    fn is_invariant(&self, expr: &Expr) -> bool {
        !expr.uses(self.counted.var) && self.only_moves_with_loop(expr)
    }

    /// Whether `expr` can be computed before the loop, given the loop's variable.
    fn only_moves_with_loop(&self, expr: &Expr) -> bool {
        let needs_check = |part: &Expr| match part.kind() {
            ExprKind::Load(_, offset) => self.is_blocked || offset.uses(self.counted.var),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                self.is_blocked || divisor.uses(self.counted.var)
            }
            _ => false,
        };
        !self.effects.change(self.program, expr) && !expr.contains(&mut |part| needs_check(part))
    }

    fn at_both_ends(&self, condition: &Expr, fault: &Fault, loc: Loc) -> Option<Block> {
        let var = self.counted.var;
        if !self.only_moves_with_loop(condition) {
            return None;
        }
        if !condition.uses(var) {
            return Some(vec![Stmt::check(condition.clone(), fault.clone(), loc)]);
        }
        let (first, last) = (self.counted.start.clone(), self.counted.end.clone() - Expr::index(1));
        let at = |expr: &Expr, end: &Expr| canonical(&expr.substitute(var, end));
        let fault_at = |end: &Expr| Fault {
            offset: fault.offset.as_ref().map(|offset| at(offset, end)),
            ..fault.clone()
        };
        let Some([low, value, high]) = as_within(condition).filter(|[low, ..]| low.scalar() == Scalar::Index)
        else {
            // No proof rests on these 64-bit tests: they only report.
            let ends = [&first, &last].map(|end| Stmt::check(at(condition, end), fault.clone(), loc));
            return (fault.kind == FaultKind::Overflow && is_overflow_test(condition)).then(|| ends.to_vec());
        };
        let (slope, _) = Poly::of(value).linear_in(var).filter(|_| !low.uses(var) && !high.uses(var))?;
        let mut checks = Block::new();
        if slope.as_constant().is_none_or(|slope| slope.abs() > 1) {
            // Otherwise the value could wrap round and come back into range.
            let span = canonical(&(last.clone() - first.clone()));
            let wraps = Expr::binary(BinaryOp::MulOverflows, slope.to_expr(), span);
            checks.push(Stmt::check(!wraps, FaultKind::Overflow, loc));
        }
        checks.extend(
            [&last, &first].map(|end| {
                Stmt::check(within(low.clone(), at(value, end), high.clone()), fault_at(end), loc)
            }),
        );
        Some(checks)
    }
}

fn is_overflow_test(condition: &Expr) -> bool {
    use BinaryOp::{AddOverflows, MulOverflows, SubOverflows};
    let ExprKind::Unary(_, test) = condition.kind() else { return false };
    matches!(test.kind(), ExprKind::Binary(AddOverflows | SubOverflows | MulOverflows, left, _) if left.scalar() == Scalar::I64)
}

//! Moves checks out of a counted loop. One that runs in every iteration on a value that moves in
//! a straight line holds throughout if it holds in the first and the last.
//!
//! ```text
//! for i in a..b                =>   if a < b  { check a < x.len(); check b - 1 < x.len() }
//!     check i < x.len(); ...        for i in a..b  ...
//! ```

use super::checks::{as_within, within};
use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Fault, For, Loc, Program, Scalar, Stmt, StmtKind};

/// The loop, after what could be moved out of it. `facts` hold before it, and its step is 1.
pub fn hoist_checks(program: &Program, facts: &Facts, mut counted: For, loc: Loc) -> Block {
    let effects = Effects::of(&counted.body);
    if effects.escapes {
        return vec![counted.at(loc)];
    }
    let body = std::mem::take(&mut counted.body);
    let mut hoister = Hoister { program, facts, counted: &counted, effects, is_blocked: false };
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
    facts: &'a Facts,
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
                        moved.extend(checks.into_iter().filter(|check| !self.is_settled(check)));
                        continue;
                    }
                }
                StmtKind::If { condition, then, otherwise, .. } if self.is_invariant(condition) => {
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

    fn is_settled(&self, check: &Stmt) -> bool {
        check.exprs().first().is_some_and(|condition| self.facts.is_evident(condition))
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
        if let Some(end) = self.at_worst_end(condition) {
            return Some(vec![Stmt::check(at(condition, &end), fault_at(&end), loc)]);
        }
        let Some([low, value, high]) = as_within(condition).filter(|[low, ..]| low.scalar() == Scalar::Index)
        else {
            // No proof rests on these 64-bit tests: they only report.
            let ends = [&first, &last].map(|end| Stmt::check(at(condition, end), fault.clone(), loc));
            return (fault.kind == FaultKind::Overflow && is_overflow_test(condition)).then(|| ends.to_vec());
        };
        let (slope, _) = Poly::of(value).linear_in(var).filter(|_| !low.uses(var) && !high.uses(var))?;
        let is_moderate = |end: &Expr| {
            let value = Poly::of(value).substitute(var, &Poly::of(end));
            value.is_within(i64::MAX.into()) && self.facts.range(&value.to_expr()) != Scalar::Index.range()
        };
        let may_wrap = !is_moderate(&first) || !is_moderate(&last);
        let check = |test: Expr, end: &Expr| Stmt::check(test, fault_at(end), loc);
        Some(match slope.as_constant() {
            Some(slope) if !may_wrap => {
                let (least, greatest) = if slope > 0 { (&first, &last) } else { (&last, &first) };
                vec![
                    check(at(value, greatest).at_most(high.clone()), greatest),
                    check(low.clone().at_most(at(value, least)), least),
                ]
            }
            constant => {
                // A value that wraps round could come back into range.
                let wraps = Expr::binary(
                    BinaryOp::MulOverflows,
                    slope.to_expr(),
                    canonical(&(last.clone() - first.clone())),
                );
                let wraps = (may_wrap && constant.is_none_or(|slope| slope.abs() > 1))
                    .then(|| Stmt::check(!wraps, FaultKind::Overflow, loc));
                let ends =
                    [&last, &first].map(|end| check(within(low.clone(), at(value, end), high.clone()), end));
                wraps.into_iter().chain(ends).collect()
            }
        })
    }

    /// The one end at which a comparison from an inner loop is hardest to meet.
    fn at_worst_end(&self, condition: &Expr) -> Option<Expr> {
        let ExprKind::Binary(BinaryOp::Le, left, right) = condition.kind() else { return None };
        let mut facts = self.facts.clone();
        facts.enter(self.counted);
        let is_moderate = |side: &Expr| {
            side.scalar() == Scalar::Index
                && (!side.uses(self.counted.var) || facts.range(side) != Scalar::Index.range())
        };
        if !is_moderate(left) || !is_moderate(right) {
            return None;
        }
        let slope = (Poly::of(right) - Poly::of(left)).linear_in(self.counted.var)?.0.as_constant()?;
        Some(if slope > 0 { self.counted.start.clone() } else { self.counted.end.clone() - Expr::index(1) })
    }
}

fn is_overflow_test(condition: &Expr) -> bool {
    use BinaryOp::{AddOverflows, MulOverflows, SubOverflows};
    let ExprKind::Unary(_, test) = condition.kind() else { return false };
    matches!(test.kind(), ExprKind::Binary(AddOverflows | SubOverflows | MulOverflows, left, _) if left.scalar() == Scalar::I64)
}

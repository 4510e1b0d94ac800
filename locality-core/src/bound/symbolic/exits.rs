//! A loop that is not counted still says something: after it, its exit condition holds. One that only
//! brings a subscript into range gets that test in front, by which its borders can be split off later.
//!
//! ```text
//! while !(0 <= k < n)  k = fold(k)   =>   if !(0 <= k < n)  the loop
//! check k < x.len(); f(x[k])              f(x[k]), with n <= x.len() as a guard
//! ```

use super::Walker;
use crate::analysis::effects::Effects;
use crate::analysis::poly::Poly;
use crate::analysis::poly::slack;
use crate::bound::addressing::exit_test;
use crate::bound::addressing::is_whole;
use crate::ir::BinaryOp;
use crate::ir::ExprKind;
use crate::ir::Scalar;
use crate::ir::{Expr, Label, Stmt, StmtKind, VarId, accesses, assigned_vars, exits_to};

impl Walker<'_> {
    /// The test at the top of the loop that `body` is, if nothing else leads to the end of `label`.
    pub(super) fn only_exit<'a>(&self, label: Label, body: &'a [Stmt]) -> Option<&'a Expr> {
        let [Stmt { kind: StmtKind::Loop(body), .. }] = body else { return None };
        let (test, rest) = body.split_first()?;
        let exit = exit_test(test).filter(|exit| !exit.may_fail() && self.is_addressing(exit))?;
        let only_leaves = matches!(&test.blocks()[0][..], [only] if only.kind == StmtKind::Exit(label));
        (only_leaves && !exits_to(rest, label) && !self.is_trial).then_some(exit)
    }

    /// Emits `block`, which `stmt` has become: a loop that ends just where `exit` holds.
    pub(super) fn until(&mut self, stmt: &Stmt, exit: &Expr, block: Stmt) {
        let whole = std::slice::from_ref(stmt);
        let only_adjusts = accesses(whole).is_empty() && !Effects::of(whole).escapes;
        let is_idle = only_adjusts.then(|| self.stable_test(exit)).flatten();
        let value = |var: VarId| Some((var, self.scope.value(var)?));
        let before: Vec<(VarId, Poly)> =
            assigned_vars(whole).into_iter().filter(|var| exit.uses(*var)).filter_map(value).collect();
        self.out.push(match &is_idle {
            Some(is_idle) => Stmt::when(!is_idle.clone(), vec![block], stmt.loc),
            None => block,
        });
        self.forget(stmt);
        self.take_snapshots(exit, &|_| true);
        for (test, holds) in exit.literals(true) {
            if let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), left, right) = test.kind()
                && is_whole(left)
                && let Some((left, right)) = self.any_size(left).zip(self.any_size(right))
                && let Some(fact) = slack(*op, holds, right - left)
            {
                self.scope.facts.assume_at_least_zero(fact);
            }
        }
        let Some(is_idle) = is_idle else { return };
        for (var, before) in before {
            let merged = self.scope.value(var).and_then(|after| self.selected(&is_idle, &before, &after));
            merged.into_iter().for_each(|merged| self.set(var, merged, stmt.loc));
        }
    }

    /// The value of one side of a comparison. A fact, unlike code, can have one that is near overflow.
    fn any_size(&mut self, side: &Expr) -> Option<Poly> {
        let held = side.as_var().and_then(|var| self.scope.value(var));
        held.filter(|value| side.scalar() == Scalar::I64 && value.to_expr().as_var().is_some())
            .or_else(|| self.exact(side))
    }

    /// A test on the present values, in a form that keeps its value.
    fn stable_test(&mut self, test: &Expr) -> Option<Expr> {
        self.take_snapshots(test, &|_| true);
        Some(self.expr(test)).filter(|test| self.scope.facts.is_stable(test) && test.as_int().is_none())
    }
}

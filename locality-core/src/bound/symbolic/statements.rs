//! Statements other than loops.

use super::Walker;
use super::scope::Scope;
use crate::analysis::effects::Effects;
use crate::analysis::poly::Poly;
use crate::bound::addressing::is_whole;
use crate::ir::{Block, BufferId, Expr, Label, Loc, Scalar, Stmt, StmtKind, VarId, exits_to};

/// A value with more nodes stays in its variable, so that chains of assignments stay small.
const LARGEST_TRACKED: usize = 96;

fn is_small(expr: &Expr) -> bool {
    !expr.is_larger_than(LARGEST_TRACKED)
}

impl Walker<'_> {
    pub(super) fn statements(&mut self, block: &[Stmt]) {
        for stmt in block {
            if self.scope.is_reachable {
                self.statement(stmt);
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        stmt.exprs().into_iter().for_each(|expr| self.take_snapshots(expr, &|_| true));
        match &stmt.kind {
            StmtKind::Assign(var, value) if self.addressing.vars.contains(var) => {
                self.assign(stmt, *var, value)
            }
            StmtKind::Check(condition, fault) => self.check(stmt, condition, fault),
            StmtKind::If { condition, then, otherwise, .. } => {
                let condition = self.expr(condition);
                self.branch(stmt, condition, then, otherwise);
            }
            StmtKind::Labelled(label, body) => self.labelled(stmt, *label, body),
            StmtKind::Loop(body) => self.general_loop(body, stmt.loc),
            StmtKind::Allocate { buffer, length, .. } => self.allocate(stmt, *buffer, length),
            _ => {
                let mut new = stmt.clone();
                if !self.is_trial {
                    new.exprs_mut().into_iter().for_each(|expr| *expr = self.expr(expr));
                }
                self.out.push(new);
                self.forget(stmt);
                self.scope.is_reachable = !matches!(stmt.kind, StmtKind::Exit(_) | StmtKind::Return(_));
            }
        }
    }

    pub(super) fn forget(&mut self, stmt: &Stmt) {
        let effects = Effects::of(std::slice::from_ref(stmt));
        self.scope.forget(self.program, &effects);
        if effects.escapes && !stmt.blocks().is_empty() {
            self.scope.path = None;
        }
    }

    /// Gives a value to each `wanted` addressing variable that `expr` reads and that has none.
    pub(super) fn take_snapshots(&mut self, expr: &Expr, wanted: &dyn Fn(VarId) -> bool) {
        expr.walk(&mut |part| {
            let is_addressing =
                |var: &VarId| is_whole(part) && self.addressing.vars.contains(var) && wanted(*var);
            if let Some(var) =
                part.as_var().filter(is_addressing).filter(|var| !self.scope.values.contains_key(var))
            {
                let value = self.value(part);
                self.scope.set(var, value);
            }
        });
    }

    fn assign(&mut self, stmt: &Stmt, var: VarId, value: &Expr) {
        if is_whole(value) {
            let value = self.value(value);
            self.forget(stmt);
            return self.set(var, value, stmt.loc);
        }
        let (ramp, value) = (self.ramp(value), self.expr(value));
        self.forget(stmt);
        self.scope.ramps.extend(ramp.map(|ramp| (var, ramp)));
        if value.ty() == Scalar::Bool.into() && self.scope.facts.is_stable(&value) && is_small(&value) {
            self.scope.tests.insert(var, value.clone());
        }
        self.out.push(Stmt::assign(var, value, stmt.loc));
    }

    /// Assigns a variable. The assignment is dead unless the variable's value is later lost.
    pub(super) fn set(&mut self, var: VarId, value: Poly, loc: Loc) {
        let expr = value.to_expr().cast(self.program[var].ty.scalar);
        if is_small(&expr) && self.scope.facts.is_stable(&expr) {
            self.scope.set(var, value);
        }
        self.out.push(Stmt::assign(var, expr, loc));
    }

    fn allocate(&mut self, stmt: &Stmt, buffer: BufferId, length: &Expr) {
        let mut new = stmt.clone();
        let exact = self.exact(length);
        let value = exact.as_ref().map_or_else(|| self.expr(length), Poly::to_expr);
        new.exprs_mut().into_iter().for_each(|expr| *expr = value.clone());
        self.out.push(new);
        self.forget(stmt);
        if let Some(length) = exact.filter(|_| self.scope.facts.is_stable(&value)) {
            self.scope.facts.assume_at_least_zero(length.clone());
            self.scope.ends.insert(buffer, length);
        }
    }

    /// A branch on a condition that is already translated.
    pub(super) fn branch(&mut self, stmt: &Stmt, condition: Expr, then: &[Stmt], otherwise: &[Stmt]) {
        if let Some(holds) = condition.as_int() {
            return self.statements(if holds != 0 { then } else { otherwise });
        }
        let first_inner = VarId(self.program.vars.len() as u32);
        let mut starts = Vec::new();
        let mut arm = |test: Expr, block: &[Stmt]| -> (Block, Scope) {
            self.apart(|walker| {
                walker.scope.assume(&test);
                walker.scope.choose_by(&test);
                starts.push(walker.scope.values.clone());
                walker.collect(|walker| walker.statements(block))
            })
        };
        let ((then, after_then), (otherwise, after_otherwise)) =
            (arm(condition.clone(), then), arm(!condition.clone(), otherwise));
        self.out.push(Stmt::branch(condition.clone(), then, otherwise, stmt.loc));
        match (after_then.is_reachable, after_otherwise.is_reachable) {
            (true, false) => self.scope = after_then,
            (false, _) => self.scope = after_otherwise,
            (true, true) => {
                let before = self.scope.values.clone();
                self.forget(stmt);
                for (var, then) in &after_then.values {
                    let otherwise =
                        after_otherwise.values.get(var).filter(|_| !self.scope.values.contains_key(var));
                    let merged = otherwise.and_then(|otherwise| {
                        let step =
                            |arm: usize, end: &Poly| Some(end.clone() - Poly::clone(starts[arm].get(var)?));
                        let stepped = || {
                            self.stepped(&condition, before.get(var)?, [step(0, then)?, step(1, otherwise)?])
                        };
                        if then == otherwise {
                            Some(Poly::clone(then))
                        } else {
                            stepped().or_else(|| self.selected(&condition, then, otherwise))
                        }
                    });
                    if let Some(merged) =
                        merged.filter(|merged| is_older(merged, first_inner) && is_small(&merged.to_expr()))
                    {
                        self.scope.set(*var, merged);
                    }
                }
            }
        }
    }

    /// `if (flag) p += a; else p += b` as one step, so that a loop around it moves `p` evenly.
    fn stepped(&self, flag: &Expr, before: &Poly, steps: [Poly; 2]) -> Option<Poly> {
        let facts = &self.scope.facts;
        let is_fixed = |poly: &Poly| poly.atoms().all(|atom| facts.is_known_at_entry(atom));
        let moves = facts.is_known_at_entry(flag) && steps.iter().all(is_fixed) && !is_fixed(before);
        let [then, otherwise] = steps.map(|step| step.to_expr());
        let step = if then == otherwise { then } else { Expr::select(flag.clone(), then, otherwise) };
        moves.then(|| before.clone() + Poly::of(&step))
    }

    fn labelled(&mut self, stmt: &Stmt, label: Label, body: &[Stmt]) {
        let exit = self.only_exit(label, body);
        let (mut body, inner) = self.apart(|walker| walker.collect(|walker| walker.statements(body)));
        let exits_at_end = body.last().is_some_and(|last| last.kind == StmtKind::Exit(label));
        if exits_at_end {
            body.pop();
        }
        if exits_to(&body, label) {
            let block = StmtKind::Labelled(label, body).at(stmt.loc);
            if let Some(exit) = exit {
                return self.until(stmt, exit, block);
            }
            self.out.push(block);
            self.forget(stmt);
        } else {
            self.out.extend(body);
            self.scope = inner;
            self.scope.is_reachable |= exits_at_end;
        }
    }
}

/// Whether a polynomial reads only variables that were made before `first`.
pub fn is_older(poly: &Poly, first: VarId) -> bool {
    poly.atoms().all(|atom| !atom.contains(&mut |part| part.as_var().is_some_and(|var| var >= first)))
}

//! Decides what to ask of the arguments, and which checks that lets go.

use crate::bound::Facts;
use crate::bound::symbolic::scope::nonzero_in;
use std::collections::BTreeSet;

use super::Walker;
use super::integers::exact_range;
use super::kept::Kept;
use super::scope::Turn;
use crate::analysis::facts::{Condition, at_least_zero};
use crate::analysis::poly::{Poly, canonical, slack};
use crate::bound::checks::{as_access, within};
use crate::bound::guards::{Purpose, Witness};
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, BufferId, BufferKind, Expr, ExprKind, Fault, Loc, Scalar, Stmt, UnaryOp};

/// A guard against overflow that keeps a size under this would turn ordinary calls away.
const ORDINARY_SIZE: i128 = 1 << 12;

/// Drops the alternatives that ordinary calls fail, which would send them all the slow way: those
/// that hold only where every size is under `size`.
fn plausible(condition: Condition, size: i128) -> Condition {
    condition.map(&|poly| {
        let is_begin = |atom: &Expr| matches!(atom.kind(), ExprKind::Begin(_));
        let usual = poly.map_atoms(&mut |atom| is_begin(atom).then(Poly::default));
        let grows = usual.terms().any(|(product, coefficient)| coefficient > 0 && !product.is_empty());
        let least = if usual.as_constant().is_some() { 0 } else { size };
        if grows || usual.constant_term() >= least { Condition::AtLeastZero(poly) } else { Condition::Never }
    })
}

impl Walker<'_> {
    /// Whether `value` lies in the range of a type, with a guard if need be.
    pub(super) fn fits(&mut self, value: &Poly, scalar: Scalar) -> bool {
        let (least, greatest) = exact_range(scalar);
        let range = self.scope.facts.range(&value.to_expr());
        let is_representable = value.is_within(i64::MAX.into());
        let mut goals = Vec::new();
        if range.0 < least || !is_representable {
            goals.push(value.clone() - least);
        }
        if range.1 > greatest || !is_representable {
            goals.push(-value.clone() + greatest);
        }
        if scalar.bytes() < 4 && scalar != Scalar::I16 {
            // Narrow types are there to wrap, unless they count a loop.
            let is_known = |goal: &Poly| {
                self.scope.has_proof(Purpose::Arithmetic, goal) || self.scope.facts.proves(goal)
            };
            return self.is_trial
                || goals.iter().all(is_known)
                || (self.is_loop_test && self.ensure_any_size(&goals));
        }
        self.ensure_all(&goals)
    }

    /// Whether every goal is at least zero, with a guard if need be.
    pub(super) fn ensure_all(&mut self, goals: &[Poly]) -> bool {
        self.is_trial
            || self.ensure(Purpose::Arithmetic, goals, |condition| plausible(condition, ORDINARY_SIZE))
    }

    /// The same for goals that the kernel itself makes plausible, however small they keep a size.
    pub(super) fn ensure_any_size(&mut self, goals: &[Poly]) -> bool {
        self.is_trial || self.ensure(Purpose::Arithmetic, goals, |condition| plausible(condition, 0))
    }

    fn ensure(&mut self, purpose: Purpose, goals: &[Poly], filter: impl Fn(Condition) -> Condition) -> bool {
        let open = goals.iter().filter(|goal| !self.scope.has_proof(purpose, goal));
        let condition = open.fold(Condition::Always, |all, goal| {
            all.and(|| filter(self.scope.facts.condition(goal)).pruned(&self.scope.facts.clone().shallow()))
        });
        let holds = self.guards.add(purpose, &self.scope.premises, &self.scope.facts, condition);
        if holds {
            goals.iter().for_each(|goal| self.scope.add_proof(purpose, goal.clone()));
        }
        holds
    }

    /// Emits what is left of a check.
    pub(super) fn check(&mut self, stmt: &Stmt, condition: &Expr, fault: &Fault) {
        if self.is_trial {
            return;
        }
        if let Some((buffer, offset, lanes)) = as_access(stmt) {
            return self.access(buffer, offset, lanes, stmt.loc);
        }
        if let ExprKind::Unary(UnaryOp::Not, test) = condition.kind()
            && let ExprKind::Binary(op, left, right) = test.kind()
            && let Some(result) = self.exact_result(*op, left, right)
        {
            return self.overflow(&result, left.scalar(), condition, stmt.loc);
        }
        let is_tested = matches!(condition.kind(), ExprKind::Binary(BinaryOp::Ne, ..))
            && nonzero_in(condition, true).is_some_and(|var| self.scope.nonzero.contains(&var));
        if fault.kind == FaultKind::Division && (is_tested || Facts::default().is_evident(condition)) {
            return;
        }
        let condition = self.expr(condition);
        let mut guard = plausible(self.condition_for(&condition, true), self.least_size(&condition));
        // A count of clamped iterations is positive for reasons that bounds on its parts do not show.
        let is_clamped =
            condition.contains(&mut |part| part.is_extreme() && !self.scope.facts.is_known_at_entry(part));
        if fault.kind == FaultKind::Division && is_clamped && guard != Condition::Always {
            guard = Condition::Never;
        }
        if !self.guards.add(Purpose::Arithmetic, &self.scope.premises, &self.scope.facts, guard) {
            let fault =
                Fault { offset: fault.offset.as_ref().map(|offset| self.expr(offset)), ..fault.clone() };
            self.out.push(Stmt::check(condition.clone(), fault, stmt.loc));
        }
        self.scope.is_reachable = condition != Expr::bool(false);
        self.scope.facts.assume(&condition);
    }

    /// The least size that a guard about `expr` must allow. A table may well limit a size to a few,
    /// but a bound on data is too rough to be what limits it.
    fn least_size(&self, expr: &Expr) -> i128 {
        if expr.uses_any(&self.loose) { ORDINARY_SIZE } else { 1 }
    }

    /// The mathematical result of the operation that an overflow test is about.
    fn exact_result(&mut self, test: BinaryOp, left: &Expr, right: &Expr) -> Option<Poly> {
        let apply = match test {
            BinaryOp::AddOverflows => std::ops::Add::add,
            BinaryOp::SubOverflows => std::ops::Sub::sub,
            BinaryOp::MulOverflows => std::ops::Mul::mul,
            _ => return None,
        };
        Some(apply(self.exact(left)?, self.exact(right)?))
    }

    fn overflow(&mut self, result: &Poly, scalar: Scalar, condition: &Expr, loc: Loc) {
        if self.fits(result, scalar) {
            return;
        }
        let (least, greatest) = scalar.range();
        let condition = if scalar.bytes() == 8 {
            self.expr(condition)
        } else {
            self.scope.add_proof(Purpose::Arithmetic, result.clone() - least);
            self.scope.add_proof(Purpose::Arithmetic, -result.clone() + greatest);
            within(Expr::int(Scalar::Index, least), result.to_expr(), Expr::int(Scalar::Index, greatest))
        };
        self.out.push(Stmt::check(condition, FaultKind::Overflow, loc));
    }

    fn access(&mut self, buffer: BufferId, offset: &Expr, lanes: i64, loc: Loc) {
        let (begin, offset, end) = (self.begin(buffer), self.value(offset), self.end(buffer));
        let past = offset.clone() + i128::from(lanes);
        let is_sure = self.witness(buffer, &past, loc);
        let goals = [offset.clone() - begin.clone(), end.clone() - past];
        let purpose = Purpose::Range(buffer);
        // Only an `offset` view lets a sure access lie before the start; for others, no guard can.
        let may_be_negative = is_sure && self.viewed.contains(&buffer);
        let size = self.least_size(&(offset.clone() + end.clone()).to_expr());
        let filter = |condition| if may_be_negative { condition } else { plausible(condition, size) };
        let is_known = goals.iter().all(|goal| self.scope.has_proof(purpose, goal));
        // The guards must tell how much of each slice is used, and an alias hides which it is.
        let is_direct = self.guards.is_local || !matches!(self.program[buffer].kind, BufferKind::Alias(_));
        let is_tight = |walker: &Self| {
            !walker.has_linked_terms(&offset) || goals.iter().all(|goal| walker.scope.facts.proves(goal))
        };
        if is_known || (is_direct && is_tight(self) && self.ensure(purpose, &goals, filter)) {
            return;
        }
        self.keep_check(Kept { buffer, begin, offset, lanes, end, position: 0 }, loc);
        if goals.iter().flat_map(Poly::atoms).all(|atom| self.scope.facts.is_stable(atom)) {
            // The length of scratch is a size of the kernel's own, so stepping on from inside it is safe.
            if matches!(self.program[buffer].kind, BufferKind::Local | BufferKind::Heap) {
                goals.iter().for_each(|goal| self.scope.facts.assume_at_least_zero(goal.clone()));
            }
            goals.into_iter().for_each(|goal| self.scope.add_proof(purpose, goal));
        }
    }

    /// Whether an offset adds or multiplies values that the walk knows only by their bounds. In
    /// `y[start + half + k]` they are never all at their greatest, so the sum of their bounds
    /// would ask for more than any caller has.
    fn has_linked_terms(&self, offset: &Poly) -> bool {
        let facts = &self.scope.facts;
        let moving: BTreeSet<&Expr> = offset.atoms().filter(|atom| !facts.is_known_at_entry(atom)).collect();
        let direction = |atom: &Expr| -> Vec<Vec<Expr>> {
            offset.divide(&Poly::of(atom)).0.terms().map(|(product, _)| product.to_vec()).collect()
        };
        let is_loose = |atom: &Expr| atom.uses_any(&self.loose);
        moving.iter().filter(|atom| is_loose(atom)).any(|atom| {
            let own = direction(atom);
            own.iter().flatten().any(|factor| moving.contains(factor))
                || moving.iter().any(|other| other != atom && direction(other) == own)
        })
    }

    /// Records the iteration in which an access reaches furthest, if the arguments alone decide
    /// that it happens. Tells whether they do.
    fn witness(&mut self, buffer: BufferId, past: &Poly, loc: Loc) -> bool {
        let Some(path) = self.scope.path.as_ref().filter(|_| self.program[buffer].kind == BufferKind::Slice)
        else {
            return false;
        };
        let (mut end, mut conditions) = (past.clone(), Vec::new());
        for turn in path.iter().rev() {
            match turn {
                Turn::Test(test) => conditions.push(test.clone()),
                Turn::Loop { var, first, last } => {
                    let slope = end.divide(&Poly::var(*var)).0;
                    let falls = !slope.is_zero() && slope.terms().all(|(_, coefficient)| coefficient < 0);
                    let value = if falls { first } else { last };
                    end = end.substitute(*var, value);
                    for test in conditions.iter_mut().filter(|test| test.uses(*var)) {
                        *test = canonical(&test.substitute(*var, &value.to_expr()));
                    }
                    conditions.push(at_least_zero(&(last.clone() - first.clone())));
                }
            }
        }
        conditions.retain(|test| *test != Expr::bool(true));
        conditions.reverse();
        let is_sure =
            conditions.iter().chain(end.atoms()).all(|expr| self.scope.facts.is_known_at_entry(expr));
        if is_sure {
            self.guards.add_witness(Witness { buffer, conditions, end, loc });
        }
        is_sure
    }

    /// A condition on the arguments under which a translated test has the value `holds`.
    fn condition_for(&self, test: &Expr, holds: bool) -> Condition {
        use BinaryOp::{And, Eq, Ne, Or};
        let facts = &self.scope.facts;
        match (test.kind(), holds) {
            (ExprKind::Int(value), _) if (*value != 0) == holds => Condition::Always,
            (ExprKind::Int(_), _) => Condition::Never,
            _ if facts.is_known_at_entry(test) => {
                Condition::Holds(if holds { test.clone() } else { !test.clone() })
            }
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.condition_for(inner, !holds),
            (ExprKind::Binary(And, a, b), true) | (ExprKind::Binary(Or, a, b), false) => {
                self.condition_for(a, holds).and(|| self.condition_for(b, holds))
            }
            (ExprKind::Binary(And | Or, a, b), _) => {
                self.condition_for(a, holds).or(|| self.condition_for(b, holds))
            }
            (ExprKind::Binary(op, left, right), _) if left.ty() == Scalar::Index.into() => {
                let gap = Poly::of(right) - Poly::of(left);
                let must_differ = matches!((op, holds), (Ne, true) | (Eq, false));
                let goal = if must_differ { Some(-gap - 1) } else { slack(*op, holds, gap) };
                goal.map_or(Condition::Never, |goal| facts.condition(&goal))
            }
            _ => Condition::Never,
        }
    }
}

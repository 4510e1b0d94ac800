//! What is known of `Index` values at a point of a program, and what follows from it.

mod condition;
mod inside;
mod prove;
mod range;
mod simplify;

pub(crate) use condition::{Condition, OverflowTests};
pub(crate) use inside::each_with_facts;
pub(crate) use range::{Range, ranges_in};
pub(crate) use simplify::{at_least_zero, floor_div};

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::poly::{Poly, slack};
use crate::ir::{
    BinaryOp, BufferId, BufferKind, Expr, ExprKind, For, Program, Scalar, StmtKind, UnaryOp, VarId,
    assigned_vars,
};

/// Older facts are forgotten past this many, which keeps long straight-line code linear.
const MOST_FACTS: usize = 48;
/// A requirement with a larger constant only rules out overflow, and helps no later proof.
const LARGEST_USEFUL_CONSTANT: i128 = 1 << 30;

/// Clone it on entering a loop or a branch; that is cheap.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Parameters and what the prologue defines.
    entry_vars: Arc<BTreeSet<VarId>>,
    slices: Arc<BTreeSet<BufferId>>,
    /// The order in which variables came into scope, from 2.
    ranks: Arc<BTreeMap<VarId, u32>>,
    ranges: Arc<BTreeMap<VarId, Range>>,
    /// Each is at least zero.
    known: Vec<Arc<Poly>>,
    /// How many cases a proof has split into on the way here.
    cases: u32,
    /// The goals that one proof may try, where that is fewer than usual.
    most_steps: Option<u32>,
    /// The work that proofs may still do, shared with every clone. Without it there is no limit.
    budget: Option<Arc<AtomicUsize>>,
}

impl Facts {
    /// What holds once the prologue has run.
    pub fn at_entry(program: &Program) -> Facts {
        let mut entry_vars = assigned_vars(&program.prologue);
        entry_vars.extend(program.params.iter().filter_map(|(_, binding)| binding.var()));
        let slices =
            program.buffer_ids().filter(|buffer| program[*buffer].kind == BufferKind::Slice).collect();
        let mut facts =
            Facts { entry_vars: Arc::new(entry_vars), slices: Arc::new(slices), ..Facts::default() };
        for stmt in &program.prologue {
            if let StmtKind::Require(condition, _) = &stmt.kind {
                facts.assume(condition);
                facts.known.retain(|fact| fact.constant_term().abs() < LARGEST_USEFUL_CONSTANT);
            }
        }
        facts
    }

    /// Gives up on each proof after a few steps, for callers that only tidy.
    pub fn shallow(self) -> Facts {
        self.within_steps(5)
    }

    /// Gives up on each proof after so many goals.
    pub fn within_steps(self, steps: u32) -> Facts {
        Facts { most_steps: Some(steps), ..self }
    }

    /// Lets all proofs from here on, in clones too, look at so many nodes together. Later ones find
    /// only what is a fact already.
    pub fn within_budget(self, nodes: usize) -> Facts {
        Facts { budget: Some(Arc::new(AtomicUsize::new(nodes))), ..self }
    }

    pub fn is_spent(&self) -> bool {
        self.budget.as_ref().is_some_and(|left| left.load(Ordering::Relaxed) == 0)
    }

    /// Pays for a step on `goal`, and tells whether it may be taken.
    fn affords(&self, goal: &Poly) -> bool {
        if let Some(left) = &self.budget {
            let cost = self.known.len() + goal.atoms().map(Expr::size).sum::<usize>();
            left.store(left.load(Ordering::Relaxed).saturating_sub(cost), Ordering::Relaxed);
        }
        !self.is_spent()
    }

    /// Only what is known of the arguments.
    pub fn about_arguments(&self) -> Facts {
        let mut facts = self.clone();
        facts.known.retain(|fact| fact.atoms().all(|atom| self.is_known_at_entry(atom)));
        facts
    }

    /// Keeps what holds both here and where `other` does. Both are [about the same arguments](Self::about_arguments).
    pub fn meet(&mut self, other: &Facts) {
        let weaker = |own: &Arc<Poly>| {
            other.known.iter().find_map(|its| Some(if own.exceeds(its)? > 0 { own } else { its }.clone()))
        };
        self.known = self.known.iter().filter_map(weaker).collect();
    }

    /// Adds what holds in the body of a loop.
    pub fn enter(&mut self, counted: &For) {
        let (start, end) = (Poly::of(&counted.start), Poly::of(&counted.end));
        let span = end - 1 - start.clone();
        let step = i128::from(counted.step);
        let last = start.clone() + floor_div(&span, &Poly::constant(step)) * step;
        self.assume_at_least_zero(span);
        self.declare(counted.var, Some((self.range(&counted.start).0, self.range(&counted.end).1)));
        self.assume_at_least_zero(Poly::var(counted.var) - start);
        self.assume_at_least_zero(last - Poly::var(counted.var));
    }

    /// Brings an `Index` variable into scope, after those that are there.
    pub fn declare(&mut self, var: VarId, range: Option<Range>) {
        self.known.retain(|fact| !fact.uses(var));
        let rank = self.ranks.values().max().map_or(2, |highest| highest + 1);
        Arc::make_mut(&mut self.ranks).insert(var, rank);
        if let Some(range) = range {
            Arc::make_mut(&mut self.ranges).insert(var, range);
        } else if self.ranges.contains_key(&var) {
            Arc::make_mut(&mut self.ranges).remove(&var);
        }
    }

    /// Records that the prologue defines `var`.
    pub fn declare_at_entry(&mut self, var: VarId) {
        Arc::make_mut(&mut self.entry_vars).insert(var);
    }

    /// Treats all that is in scope as arguments, for a guard that stands here.
    pub fn restart(&mut self) {
        Arc::make_mut(&mut self.entry_vars).extend(std::mem::take(&mut self.ranks).keys());
    }

    /// Narrows the range of a variable of any integer type.
    pub fn confine(&mut self, var: VarId, range: Range) {
        Arc::make_mut(&mut self.ranges).insert(var, range);
    }

    /// Adds what follows from the assignment of an `Index` variable.
    pub fn define(&mut self, var: VarId, value: &Expr) {
        self.declare(var, Some(self.range(value)));
        self.assume_at_least_zero(Poly::var(var) - Poly::of(value));
        self.assume_at_least_zero(Poly::of(value) - Poly::var(var));
    }

    /// Adds whatever part of a `Bool` condition is a conjunction of `Index` comparisons.
    pub fn assume(&mut self, condition: &Expr) {
        self.assume_as(condition, true);
    }

    fn assume_as(&mut self, condition: &Expr, holds: bool) {
        use BinaryOp::{And, Eq, Ne, Or};
        let (op, left, right) = match condition.kind() {
            ExprKind::Unary(UnaryOp::Not, inner) => return self.assume_as(inner, !holds),
            ExprKind::Binary(op, left, right) => (*op, left, right),
            _ => return,
        };
        if matches!((op, holds), (And, true) | (Or, false)) {
            self.assume_as(left, holds);
            return self.assume_as(right, holds);
        }
        if left.ty() != Scalar::Index.into() {
            return;
        }
        let gap = Poly::of(right) - Poly::of(left);
        if let Some(slack) = slack(op, holds, gap.clone()) {
            return self.assume_at_least_zero(slack);
        }
        match (op, holds) {
            (Eq, true) | (Ne, false) => {
                self.assume_at_least_zero(gap.clone());
                self.assume_at_least_zero(-gap);
            }
            // An inequation takes a proof, which may split into cases and come back here.
            _ if self.cases > 1 => {}
            (Eq, false) | (Ne, true) if self.proves(&gap) => self.assume_at_least_zero(gap - 1),
            (Eq, false) | (Ne, true) if self.proves(&-gap.clone()) => self.assume_at_least_zero(-gap - 1),
            _ => {}
        }
    }

    pub fn assume_at_least_zero(&mut self, fact: Poly) {
        if fact.as_constant().is_some() || !fact.atoms().all(|atom| self.is_stable(atom)) {
            return;
        }
        // Below a minimum is below both of its operands, and these are the more useful facts.
        let splits = |atom: &&Expr| match (atom.kind(), fact.divide(&Poly::of(atom)).0.as_constant()) {
            (ExprKind::Binary(BinaryOp::Min, ..), Some(slope)) => slope > 0,
            (ExprKind::Binary(BinaryOp::Max, ..), Some(slope)) => slope < 0,
            _ => false,
        };
        if let Some(extreme) = fact.atoms().find(splits) {
            return extreme.for_each_operand(&mut |operand| {
                self.assume_at_least_zero(fact.replace_atom(extreme, &Poly::of(operand)));
            });
        }
        if let Some(about_dividend) =
            without_quotient(&fact).filter(|_| fact.atoms().all(|atom| self.is_known_at_entry(atom)))
        {
            self.assume_at_least_zero(about_dividend);
        }
        let fact = fact.tightened();
        if self.known.iter().any(|old| fact.exceeds(old).is_some_and(|by| by >= 0)) {
            return;
        }
        self.known.retain(|old| fact.exceeds(old).is_none());
        if self.known.len() >= MOST_FACTS {
            // The first facts are those of the outer loops, which stay useful.
            self.known.remove(MOST_FACTS * 2 / 3);
        }
        self.known.push(Arc::new(fact));
    }

    /// Whether `goal >= 0` follows.
    pub fn proves(&self, goal: &Poly) -> bool {
        prove::prove(self, goal, false) == Condition::Always
    }

    /// A condition on the arguments under which `goal >= 0` follows.
    pub fn condition(&self, goal: &Poly) -> Condition {
        // Asking makes no use of the wide bounds that types give, and these may be all it takes.
        prove::prove(self, goal, true).or(|| {
            if goal.constant_term() < 1 << 30 { Condition::Never } else { prove::prove(self, goal, false) }
        })
    }

    /// [`Facts::condition`] as an expression that cannot overflow, for the prologue.
    pub fn sufficient(&self, goal: &Poly) -> Option<Expr> {
        let condition = self.condition(goal);
        let mut overflow = OverflowTests::default();
        let test = condition.to_expr(self, &mut overflow);
        (condition != Condition::Never).then(|| Expr::all(overflow.take_tests()) & test)
    }

    /// Whether `expr` keeps its value wherever its variables are in scope.
    pub fn is_stable(&self, expr: &Expr) -> bool {
        self.rank(expr) < u32::MAX
    }

    /// Whether `expr` follows from the arguments, so that the prologue can compute it.
    pub fn is_known_at_entry(&self, expr: &Expr) -> bool {
        self.rank(expr) == 0
    }

    /// How late the last thing that `expr` reads came into scope.
    fn rank(&self, expr: &Expr) -> u32 {
        match expr.kind() {
            ExprKind::Var(var) if self.entry_vars.contains(var) => 0,
            ExprKind::Var(var) if expr.scalar() == Scalar::Index => self.ranks.get(var).copied().unwrap_or(1),
            ExprKind::Begin(buffer) | ExprKind::End(buffer) | ExprKind::Present(buffer)
                if self.slices.contains(buffer) =>
            {
                0
            }
            ExprKind::Var(_)
            | ExprKind::Load(..)
            | ExprKind::Begin(_)
            | ExprKind::End(_)
            | ExprKind::Present(_) => u32::MAX,
            // It may trap outside the place where it was checked.
            _ if expr.may_trap() => u32::MAX,
            _ => {
                let mut rank = 0;
                expr.for_each_operand(&mut |operand| rank = rank.max(self.rank(operand)));
                rank
            }
        }
    }
}

/// What `w / 2 >= 1` says of `w`.
fn without_quotient(fact: &Poly) -> Option<Poly> {
    let mut atoms = fact.atoms();
    let quotient = atoms.next().filter(|_| atoms.next().is_none())?;
    let ExprKind::Binary(BinaryOp::FloorDiv, dividend, divisor) = quotient.kind() else { return None };
    let (slope, rest) = fact.divide(&Poly::of(quotient));
    let divisor = divisor.as_int().filter(|divisor| *divisor > 0 && slope.constant_term() > 0)?;
    Some(slope * Poly::of(dividend) + rest * divisor)
}

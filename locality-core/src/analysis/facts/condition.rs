//! Conditions on the arguments, and their evaluation in arithmetic that cannot overflow.

use std::collections::BTreeSet;

use super::{Facts, at_least_zero};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar};

/// What a proof asks of the arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Always,
    Never,
    AtLeastZero(Poly),
    /// Any other `Bool` expression.
    Holds(Expr),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    /// Both. `other` runs only if it matters.
    pub fn and(self, other: impl FnOnce() -> Condition) -> Condition {
        if self == Condition::Never { self } else { self.join(other(), true) }
    }

    /// Either. `other` runs only if it matters.
    pub fn or(self, other: impl FnOnce() -> Condition) -> Condition {
        if self == Condition::Always { self } else { self.join(other(), false) }
    }

    fn join(self, other: Condition, all: bool) -> Condition {
        let mut parts = self.into_parts(all);
        for new in other.into_parts(all) {
            let excess = |old: &Condition| match (&new, old) {
                (Condition::AtLeastZero(new), Condition::AtLeastZero(old)) => new.exceeds(old),
                _ => (new == *old).then_some(0),
            };
            match parts.iter().enumerate().find_map(|(at, old)| Some((at, excess(old)?))) {
                Some((at, by)) if (by < 0) == all => parts[at] = new,
                Some(_) => {}
                None => parts.push(new),
            }
        }
        let (neutral, decisive) = if all { (Self::Always, Self::Never) } else { (Self::Never, Self::Always) };
        match parts.len() {
            _ if parts.contains(&decisive) => decisive,
            0 => neutral,
            1 => parts.remove(0),
            _ if all => Condition::All(parts),
            _ => Condition::Any(parts),
        }
    }

    /// The conjuncts or, without `all`, the alternatives.
    pub fn into_parts(self, all: bool) -> Vec<Condition> {
        match (self, all) {
            (Condition::All(parts), true) | (Condition::Any(parts), false) => parts,
            (Condition::Always, true) | (Condition::Never, false) => Vec::new(),
            (single, _) => vec![single],
        }
    }

    /// The condition with each inequality replaced by what `replace` makes of it.
    pub fn map(self, replace: &dyn Fn(Poly) -> Condition) -> Condition {
        match self {
            Condition::AtLeastZero(poly) => replace(poly),
            Condition::All(parts) => {
                parts.into_iter().fold(Self::Always, |all, part| all.and(|| part.map(replace)))
            }
            Condition::Any(parts) => {
                parts.into_iter().fold(Self::Never, |any, part| any.or(|| part.map(replace)))
            }
            other => other,
        }
    }

    /// The same condition without the parts that others make idle, where `facts` hold.
    pub fn pruned(self, facts: &Facts) -> Condition {
        let all = match self {
            Condition::All(_) => true,
            Condition::Any(_) => false,
            single => return single,
        };
        let makes_idle =
            |a: &Condition, b: &Condition| if all { a.implies(b, facts) } else { b.implies(a, facts) };
        let mut kept: Vec<Condition> = Vec::new();
        for part in self.into_parts(all) {
            if !kept.iter().any(|other| makes_idle(other, &part)) {
                let part = part.pruned(facts);
                kept.retain(|other| !makes_idle(&part, other));
                kept.push(part);
            }
        }
        kept.into_iter().reduce(|a, b| a.join(b, all)).unwrap_or(if all { Self::Always } else { Self::Never })
    }

    /// Whether `other` is shown to hold wherever this condition and the facts do.
    pub fn implies(&self, other: &Condition, facts: &Facts) -> bool {
        match (self, other) {
            (Condition::Any(parts), _) => parts.iter().all(|part| part.implies(other, facts)),
            (_, Condition::All(parts)) => parts.iter().all(|part| self.implies(part, facts)),
            (Condition::All(parts), _) => parts.iter().any(|part| part.implies(other, facts)),
            (_, Condition::Any(parts)) => parts.iter().any(|part| self.implies(part, facts)),
            (Condition::AtLeastZero(own), Condition::AtLeastZero(other)) => {
                facts.proves(&(other.clone() - own.clone()))
            }
            _ => self == other,
        }
    }

    /// The condition as a `Bool`, which is right where the `overflow` tests pass.
    pub fn to_expr(&self, facts: &Facts, overflow: &mut OverflowTests) -> Expr {
        let test = match self {
            Condition::Always => return Expr::bool(true),
            Condition::Never => return Expr::bool(false),
            Condition::All(parts) => {
                return Expr::all(parts.iter().map(|part| part.to_expr(facts, overflow)));
            }
            Condition::Any(parts) => {
                return Expr::any(parts.iter().map(|part| part.to_expr(facts, overflow)));
            }
            Condition::AtLeastZero(poly) if !poly.is_within(LARGEST_CONSTANT) => return Expr::bool(false),
            Condition::AtLeastZero(poly) => at_least_zero(poly),
            Condition::Holds(test) => test.clone(),
        };
        overflow.cover(&test, facts);
        test
    }
}

/// Tests that keep the `Index` arithmetic of some expressions from overflowing, for any arguments.
/// They must run in order, and before those expressions.
#[derive(Clone, Debug, Default)]
pub struct OverflowTests {
    tests: Vec<Expr>,
    seen: BTreeSet<Expr>,
}

/// No slice is this long, so limiting a term to it loses no call that matters.
const LARGEST_TERM: i128 = 1 << 54;
/// With one length, below 2^62, such a constant and so many terms still fit in 64 bits.
const LARGEST_CONSTANT: i128 = 3 << 60;
const MOST_TERMS: usize = 60;

impl OverflowTests {
    pub fn cover(&mut self, expr: &Expr, facts: &Facts) {
        if expr.ty() != Scalar::Index.into() {
            return expr.for_each_operand(&mut |operand| self.cover(operand, facts));
        }
        let poly = Poly::of(expr);
        for atom in poly.atoms() {
            match atom.kind() {
                // A product that was too large to expand.
                ExprKind::Binary(BinaryOp::Mul, ..) => self.push(Expr::bool(false)),
                _ => atom.for_each_operand(&mut |operand| self.cover(operand, facts)),
            }
        }
        let sizes: Vec<i128> =
            poly.terms().map(|(product, coefficient)| size(product, coefficient, facts)).collect();
        if sizes.iter().fold(0, |sum: i128, size| sum.saturating_add(*size)) <= i128::from(i64::MAX) {
            return;
        }
        if sizes.len() > MOST_TERMS || poly.constant_term().abs() > LARGEST_CONSTANT {
            return self.push(Expr::bool(false));
        }

        let is_length = |(product, coefficient): (&[Expr], i128)| {
            coefficient.abs() == 1
                && matches!(product, [atom] if matches!(atom.kind(), ExprKind::Begin(_) | ExprKind::End(_)))
        };
        let exempt = poly.terms().position(is_length);
        for (at, (product, coefficient)) in poly.terms().enumerate() {
            if sizes[at] > LARGEST_TERM && Some(at) != exempt && !product.is_empty() {
                self.limit(product, LARGEST_TERM / coefficient.abs(), facts);
            }
        }
    }

    fn limit(&mut self, product: &[Expr], largest: i128, facts: &Facts) {
        let mut value = Expr::index(1);
        for (at, atom) in product.iter().enumerate() {
            if at > 0 && size(&product[..=at], 1, facts) > i128::from(i64::MAX) {
                self.push(!Expr::binary(BinaryOp::MulOverflows, value.clone(), atom.clone()));
            }
            value = value * atom.clone();
        }
        let largest = largest as i64;
        self.push(Expr::index(-largest).at_most(value.clone()) & value.at_most(Expr::index(largest)));
    }

    fn push(&mut self, test: Expr) {
        if self.seen.insert(test.clone()) {
            self.tests.push(test);
        }
    }

    /// The tests that were added since the last call.
    pub fn take_tests(&mut self) -> Vec<Expr> {
        std::mem::take(&mut self.tests)
    }
}

/// The greatest magnitude of a term.
fn size(product: &[Expr], coefficient: i128, facts: &Facts) -> i128 {
    product
        .iter()
        .map(|atom| facts.range(atom))
        .fold(coefficient.abs(), |size, (least, greatest)| size.saturating_mul(greatest.max(-least)))
}

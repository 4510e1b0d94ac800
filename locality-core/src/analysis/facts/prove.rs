//! Proves that a polynomial is at least zero, by replacing its innermost atom with each bound that
//! the facts give, until only the arguments are left.

use std::cell::OnceCell;

use super::{Condition, Facts, floor_div};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind};

/// Goals tried for one query, and for one goal over the arguments alone.
const MOST_STEPS: u32 = 400;
const MOST_ENTRY_STEPS: u32 = 16;

const LARGEST_COEFFICIENT: i128 = 1 << 70;
/// A caller's table has an entry for every byte, but seldom for every value of a wider type.
const WIDEST_TABLE: i128 = 1 << 8;
const WIDEST_DATA: i128 = 1 << 16;

pub(super) fn prove(facts: &Facts, goal: &Poly, may_ask: bool) -> Condition {
    let steps = facts.most_steps.unwrap_or(MOST_STEPS);
    Prover { steps, used: Vec::new() }.goal(facts, goal.clone(), may_ask)
}

struct Prover {
    steps: u32,
    /// Facts about the arguments that the current chain has used; they have no order to end it.
    used: Vec<Poly>,
}

/// `goal == slope * atom + rest`.
struct Split<'a> {
    goal: &'a Poly,
    atom: &'a Expr,
    slope: Poly,
    may_ask: bool,
    about: OnceCell<Vec<(Poly, Poly)>>,
}

impl Prover {
    fn goal(&mut self, facts: &Facts, goal: Poly, may_ask: bool) -> Condition {
        if let Some(value) = goal.as_constant() {
            return if value >= 0 { Condition::Always } else { Condition::Never };
        }
        if !goal.is_within(LARGEST_COEFFICIENT) {
            return Condition::Never;
        }
        let goal = goal.tightened();
        if facts.known.iter().any(|fact| goal.exceeds(fact).is_some_and(|by| by >= 0)) {
            return Condition::Always;
        }
        if !facts.affords(&goal) {
            return Condition::Never;
        }
        let Some(atom) = innermost(facts, &goal) else { return Condition::Never };
        if may_ask && facts.is_known_at_entry(atom) {
            let mut prover = Prover { steps: MOST_ENTRY_STEPS, used: Vec::new() };
            return prover.goal(facts, goal.clone(), false).or(|| Condition::AtLeastZero(goal));
        }
        if self.steps == 0 {
            return Condition::Never;
        }
        self.steps -= 1;
        let split = Split { goal: &goal, atom, slope: goal.slope(atom), may_ask, about: OnceCell::new() };
        if may_ask && let Some(condition) = self.by_reflection(facts, &split) {
            return condition;
        }
        self.by_cancelling(facts, &split)
            .or(|| self.by_sign(facts, &split))
            .or(|| self.by_cases(facts, &split))
    }

    /// Takes a reflected index to reach its mirror. Other bounds on it would seldom ask less, and
    /// those of a row and a column multiply.
    fn by_reflection(&mut self, facts: &Facts, split: &Split) -> Option<Condition> {
        let sign = split.likely_sign();
        let bound = mirror(facts, split.atom).filter(|it| it.slope(split.atom).constant_term() * sign > 0)?;
        let mut prover = Prover { steps: MOST_ENTRY_STEPS, used: Vec::new() };
        let condition = prover.goal(facts, split.goal.clone(), false).or(|| {
            self.goal(facts, split.slope.clone() * sign, true).and(|| self.at(facts, split, sign, bound))
        });
        (condition != Condition::Never).then_some(condition)
    }

    /// A rising goal is least at the atom's lower bound, and a falling one at its upper bound.
    fn by_sign(&mut self, facts: &Facts, split: &Split) -> Condition {
        let likely = split.likely_sign();
        for sign in [likely, -likely] {
            if self.goal(facts, split.slope.clone() * sign, false) == Condition::Always {
                return self.at_bound(facts, split, sign);
            }
        }
        let is_last = split.goal.atoms().all(|atom| atom == split.atom || facts.is_known_at_entry(atom));
        if is_last || !split.may_ask {
            // Both ends, so that a negative increment is as good as a positive one.
            let (low, high) = (self.bounds(facts, split, 1), self.bounds(facts, split, -1));
            let mut at_any = |bounds: Vec<Poly>| {
                let whole = bounds.iter().filter_map(|bound| solved(bound, split.atom));
                whole.fold(Condition::Never, |any, value| {
                    any.or(|| self.deeper(facts, split, None, split.replaced(&value)))
                })
            };
            let both = at_any(low).and(|| at_any(high));
            if both != Condition::Never || !split.may_ask {
                return both;
            }
        }
        self.goal(facts, split.slope.clone() * likely, true).and(|| self.at_bound(facts, split, likely))
    }

    fn at_bound(&mut self, facts: &Facts, split: &Split, sign: i128) -> Condition {
        let bounds = self.bounds(facts, split, sign).into_iter();
        bounds.fold(Condition::Never, |any, bound| any.or(|| self.at(facts, split, sign, bound)))
    }

    fn at(&mut self, facts: &Facts, split: &Split, sign: i128, bound: Poly) -> Condition {
        let scale = bound.slope(split.atom).constant_term().abs();
        let rest = bound.clone() - Poly::of(split.atom) * (scale * sign);
        // From `2 * i < n`, the access to `x[2 * i + 1]` needs one element less where `n` is even.
        if split.may_ask
            && scale > 1
            && split.slope.as_constant().is_some_and(|slope| slope.abs() > 1)
            && rest.degree() == 1
            && rest.terms().count() <= 2
            && rest.is_within(1 << 32)
            && rest.atoms().all(|atom| facts.is_known_at_entry(atom))
        {
            let extreme = floor_div(&rest, &Poly::constant(scale)) * -sign;
            return self.deeper(facts, split, Some(bound), split.replaced(&extreme));
        }
        // The goal is whole, so scaling it leaves `scale - 1` of slack.
        let next = split.goal.clone() * scale + (scale - 1) - split.slope.clone() * sign * bound.clone();
        self.deeper(facts, split, Some(bound), next)
    }

    /// Subtracts a fact such as `y * w + x < n`, in which the atom has the goal's run-time slope.
    fn by_cancelling(&mut self, facts: &Facts, split: &Split) -> Condition {
        let mut any = Condition::Never;
        if split.slope.as_constant().is_some() {
            return any;
        }
        for (fact, slope) in split.known(facts).iter().filter(|(_, slope)| slope.as_constant().is_none()) {
            let (times, rest) = split.slope.divide(slope);
            if rest.is_zero() && times.terms().all(|(_, coefficient)| coefficient > 0) {
                any = any.or(|| {
                    self.goal(facts, times.clone(), split.may_ask).and(|| {
                        self.deeper(
                            facts,
                            split,
                            Some(fact.clone()),
                            split.goal.clone() - times * fact.clone(),
                        )
                    })
                });
            }
        }
        any
    }

    fn by_cases(&mut self, facts: &Facts, split: &Split) -> Condition {
        let (test, then, otherwise) = match split.atom.kind() {
            ExprKind::Select(test, then, otherwise) => (test.clone(), then, otherwise),
            ExprKind::Binary(BinaryOp::Min, a, b) => (a.clone().at_most(b.clone()), a, b),
            ExprKind::Binary(BinaryOp::Max, a, b) => (b.clone().at_most(a.clone()), a, b),
            _ => return Condition::Never,
        };
        let mut case = |test: Expr, value: &Expr| {
            let mut facts = facts.clone();
            facts.cases += 1;
            facts.assume(&test);
            let proof =
                self.goal(&facts, split.goal.replace_atom(split.atom, &Poly::of(value)), split.may_ask);
            let applies = split.may_ask && facts.is_known_at_entry(&test);
            proof.or(|| if applies { Condition::Holds(!test) } else { Condition::Never })
        };
        case(test.clone(), then).and(|| case(!test, otherwise))
    }

    fn deeper(&mut self, facts: &Facts, split: &Split, fact: Option<Poly>, next: Poly) -> Condition {
        let depth = self.used.len();
        if let Some(fact) = fact.filter(|_| facts.is_known_at_entry(split.atom)) {
            if self.used.contains(&fact) {
                return Condition::Never;
            }
            self.used.push(fact);
        }
        let proof = self.goal(facts, next, split.may_ask);
        self.used.truncate(depth);
        proof
    }

    /// Facts in which the atom has a constant coefficient of this sign: lower bounds for 1.
    fn bounds(&mut self, facts: &Facts, split: &Split, sign: i128) -> Vec<Poly> {
        let atom = Poly::of(split.atom);
        let has_sign =
            |(_, slope): &&(Poly, Poly)| slope.as_constant().is_some_and(|slope| slope.signum() == sign);
        let mut bounds =
            Vec::from_iter(split.known(facts).iter().filter(has_sign).map(|(fact, _)| fact.clone()));
        bounds.extend(self.quotient_bounds(facts, split, sign));
        let (least, greatest) = facts.range(split.atom);
        let extreme = if sign > 0 { least } else { greatest };
        let is_length = split.goal.atoms().any(|atom| matches!(atom.kind(), ExprKind::End(_)));
        let widest = match split.slope.as_constant() {
            // A counter of 16 bits has a better bound than its type's, and each one that is tried multiplies the guard.
            _ if !is_length && bounds.is_empty() => WIDEST_DATA,
            _ if !is_length => WIDEST_TABLE,
            Some(_) => WIDEST_TABLE,
            None => 1,
        };
        let by_type = (atom - extreme) * sign;
        let is_implied = bounds.iter().any(|bound| by_type.exceeds(bound).is_some_and(|by| by >= 0));
        if !is_implied && (!split.may_ask || extreme.abs() <= widest) {
            bounds.push(by_type);
        }
        bounds
    }

    /// A quotient rises with its dividend, so a bound on that gives one that is still whole.
    fn quotient_bounds(&mut self, facts: &Facts, split: &Split, sign: i128) -> Vec<Poly> {
        let ExprKind::Binary(BinaryOp::FloorDiv, dividend, divisor) = split.atom.kind() else {
            return Vec::new();
        };
        let (own, dividend) = (Poly::of(split.atom), Poly::of(dividend));
        let Some(inner) = innermost(facts, &dividend) else { return Vec::new() };
        let slope = dividend.slope(inner);
        let direction = [1, -1]
            .into_iter()
            .find(|direction| self.goal(facts, slope.clone() * *direction, false) == Condition::Always);
        let Some(direction) = direction.filter(|_| !facts.is_known_at_entry(inner) || !split.may_ask) else {
            return Vec::new();
        };
        if self.steps == 0 {
            return Vec::new();
        }
        self.steps -= 1;
        let part =
            Split { goal: &dividend, atom: inner, slope, may_ask: split.may_ask, about: OnceCell::new() };
        let values =
            self.bounds(facts, &part, sign * direction).into_iter().filter_map(|bound| solved(&bound, inner));
        let dividends = values.map(|value| part.replaced(&value)).filter(|bound| bound.is_within(1 << 62));
        let quotients = dividends.map(|bound| floor_div(&bound, &Poly::of(divisor)));
        let quotients = quotients.filter(|quotient| quotient.atoms().all(|atom| atom != split.atom));
        quotients.map(|quotient| (own.clone() - quotient) * sign).collect()
    }
}

impl Split<'_> {
    /// The facts about the atom, each with its slope in that.
    fn known(&self, facts: &Facts) -> &[(Poly, Poly)] {
        let with_slope = |fact: Poly| {
            let slope = fact.slope(self.atom);
            (fact, slope)
        };
        self.about.get_or_init(|| facts_about(facts, self.atom).into_iter().map(with_slope).collect())
    }
    fn likely_sign(&self) -> i128 {
        let rises = self.slope.terms().any(|(product, coefficient)| coefficient > 0 && !product.is_empty());
        if rises { 1 } else { self.slope.as_constant().map_or(-1, i128::signum) }
    }

    /// The goal with one factor of the atom replaced.
    fn replaced(&self, value: &Poly) -> Poly {
        self.goal.clone() + self.slope.clone() * (value.clone() - Poly::of(self.atom))
    }
}

/// The atom to replace first: the latest in scope, and a compound before its parts.
fn innermost<'a>(facts: &Facts, poly: &'a Poly) -> Option<&'a Expr> {
    poly.atoms().max_by_key(|atom| order(facts, atom))
}

fn order<'a>(facts: &Facts, atom: &'a Expr) -> (u32, usize, &'a Expr) {
    (facts.rank(atom), atom.size(), atom)
}

/// The value of the atom at which `bound` is zero, if that needs no division.
fn solved(bound: &Poly, atom: &Expr) -> Option<Poly> {
    let (slope, rest) = bound.divide(&Poly::of(atom));
    slope.as_constant().filter(|slope| slope.abs() == 1).map(|slope| rest * -slope)
}

/// The facts whose innermost atom this is, and those that its operator gives.
fn facts_about(facts: &Facts, atom: &Expr) -> Vec<Poly> {
    let at_entry = facts.is_known_at_entry(atom);
    let concerns = |fact: &Poly| {
        fact.atoms().any(|other| other == atom)
            && if at_entry {
                fact.atoms().all(|other| facts.is_known_at_entry(other))
            } else {
                innermost(facts, fact) == Some(atom)
            }
    };
    let mut about: Vec<Poly> =
        facts.known.iter().rev().filter(|fact| concerns(fact)).map(|fact| Poly::clone(fact)).collect();
    if let ExprKind::Binary(op, left, right) = atom.kind() {
        let (own, left, right) = (Poly::of(atom), Poly::of(left), Poly::of(right));
        about.extend(mirror(facts, atom));
        match op {
            BinaryOp::Min => about.extend([left - own.clone(), right - own]),
            BinaryOp::Max => about.extend([own.clone() - left, own - right]),
            BinaryOp::FloorMod | BinaryOp::FloorDiv => {
                let remainder = if *op == BinaryOp::FloorMod { own } else { left - right.clone() * own };
                about.extend([right - 1 - remainder.clone(), remainder]);
            }
            _ => {}
        }
    }
    about
}

/// The best bound on a reflection, as a fact: its operands move against each other, so it stays on
/// one side of their mean.
fn mirror(facts: &Facts, atom: &Expr) -> Option<Poly> {
    let ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) = atom.kind() else {
        return None;
    };
    let (own, sum) = (Poly::of(atom), Poly::of(left) + Poly::of(right));
    if facts.is_known_at_entry(atom) {
        None
    } else if sum.atoms().all(|atom| facts.is_known_at_entry(atom)) {
        Some(((sum - own * 2) * if *op == BinaryOp::Min { 1 } else { -1 }).tightened())
    } else {
        reflected_twice(atom).map(|least| own - least)
    }
}

/// A lower bound on `max(min(i, far - i), -i)`, a reflection at both ends: the mean of `i` and
/// `-i`, unless `far - i` is less.
fn reflected_twice(atom: &Expr) -> Option<Poly> {
    let ExprKind::Binary(BinaryOp::Max, a, b) = atom.kind() else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(inner, mirrored)| {
        let ExprKind::Binary(BinaryOp::Min, c, d) = inner.kind() else { return None };
        [(c, d), (d, c)].into_iter().find_map(|(plain, far)| {
            let sum =
                (Poly::of(plain) + Poly::of(mirrored)).as_constant().filter(|_| plain.as_int().is_none())?;
            Some(Poly::of(&Expr::int(far.scalar(), (sum + 1).div_euclid(2)).lesser(far.clone())))
        })
    })
}

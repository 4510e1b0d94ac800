//! Floor division of subscripts, symbolically where that can be done.

use super::code::Code;
use super::{View, Viewed};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, Program};

/// Divides the subscripts of one access.
pub struct Divider<'a, 'p> {
    facts: &'a Facts,
    /// Where dividends are given names, if they are.
    names: Option<&'a mut Code<'p>>,
    /// For the lanes of a vector: the divisions that were left for run time, as dividend and
    /// divisor. Later lanes are taken to stay in the block of the first.
    first_lanes: Option<Vec<(Poly, Poly)>>,
    /// What must hold for that to be true.
    pub conditions: Vec<Expr>,
}

impl<'a, 'p> Divider<'a, 'p> {
    pub fn exact(facts: &'a Facts, names: Option<&'a mut Code<'p>>) -> Self {
        Divider { facts, names, first_lanes: None, conditions: Vec::new() }
    }

    pub fn within_one_block(facts: &'a Facts) -> Self {
        Divider { first_lanes: Some(Vec::new()), ..Divider::exact(facts, None) }
    }

    /// The quotient and the remainder, for a positive divisor.
    pub fn divide(&mut self, dividend: Poly, divisor: &Poly) -> (Poly, Poly) {
        if divisor.as_constant() == Some(1) {
            return (dividend, Poly::default());
        }
        let (quotient, rest) = whole_part(&dividend, divisor);
        if let Some((carry, remainder)) = self.facts.within_one_divisor(&rest, divisor) {
            return (quotient + carry, remainder);
        }
        let (first, distance) = self.first_lane(rest, divisor);
        let (first, by) = (first.to_expr(), divisor.to_expr());
        let first = match &mut self.names {
            Some(code) => code.define("at", first),
            None => first,
        };
        let remainder = Poly::of(&first.clone().floor_mod(by.clone())) + distance;
        if distance > 0 {
            // Lanes ascend, so the last condition on a division implies those before it.
            let column = first.clone().floor_mod(by.clone());
            self.conditions.retain(|earlier| !earlier.contains(&mut |part| *part == column));
            self.conditions.push(remainder.to_expr().less(by.clone()));
        }
        (quotient + Poly::of(&first.floor_div(by)), remainder)
    }

    /// The dividend of an earlier lane, and how far past it `dividend` is.
    fn first_lane(&mut self, dividend: Poly, divisor: &Poly) -> (Poly, i128) {
        const SHORTEST_BLOCK: i128 = 8;
        let is_short = divisor.as_constant().is_some_and(|block| block < SHORTEST_BLOCK);
        let Some(earlier) = self.first_lanes.as_mut().filter(|_| !is_short) else {
            return (dividend, 0);
        };
        let found = earlier.iter().filter(|(_, by)| by == divisor).find_map(|(first, _)| {
            let distance = (dividend.clone() - first.clone()).as_constant()?;
            (distance >= 0).then(|| (first.clone(), distance))
        });
        found.unwrap_or_else(|| {
            earlier.push((dividend.clone(), divisor.clone()));
            (dividend, 0)
        })
    }
}

/// `(quotient, rest)` with `dividend == quotient * divisor + rest`, and a small constant in `rest`.
fn whole_part(dividend: &Poly, divisor: &Poly) -> (Poly, Poly) {
    let (quotient, rest) = dividend.divide(divisor);
    let carry = match divisor.as_constant() {
        Some(by) if by > 0 && rest.as_constant().is_some() => rest.constant_term().div_euclid(by),
        Some(by) if by > 0 => rest.constant_term() / by,
        _ => 0,
    };
    (quotient + carry, rest - divisor.clone() * carry)
}

/// Whether an access at `offset` is left with a division by a row length.
pub fn divides(program: &Program, viewed: &Viewed, offset: &Poly, facts: &Facts) -> bool {
    let mut divider = Divider::exact(facts, None);
    let (element, _) = divider.divide(offset.clone(), &Poly::constant(program[viewed.buffer].group));
    let mut grids = viewed.stack.iter().flat_map(View::reaches).flat_map(|reach| reach.path.grids());
    let Some(first) = grids.next() else { return false };
    let (row, _) = divider.divide(element, &Poly::of(&first.width.symbolic));
    let is_division = |atom: &Expr| atom.as_division().is_some_and(|(_, by)| *by == first.width.symbolic);
    row.atoms().any(is_division) || grids.any(|other| other.width != first.width)
}

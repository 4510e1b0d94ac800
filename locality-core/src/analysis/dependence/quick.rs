//! The test that needs no isl: whether subscripts alone keep the iterations of a loop apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::exact::Pair;
use super::subscripts::is_likely;
use super::{Guard, Reference, Region, Subscripts};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, ExprKind, For};

/// Pairs of accesses to one loop that get more than a look at their subscripts.
const MOST_PROOFS: usize = 200;

/// The loop that a region consists of, under test.
pub(super) struct Quick<'a> {
    region: &'a Region<'a>,
    counted: &'a For,
    proofs: usize,
    /// What holds of two iterations, by the guards of their accesses.
    facts: BTreeMap<[*const Vec<Guard>; 2], Facts>,
}

impl<'a> Quick<'a> {
    pub fn new(region: &'a Region<'a>) -> Self {
        Quick { region, counted: region.site.counted(region.program), proofs: 0, facts: BTreeMap::new() }
    }

    /// Whether a look at the subscripts shows that the source never meets a later sink.
    pub fn plainly_apart(&self, subscripts: &Subscripts, (a, b): Pair) -> bool {
        let mut dimensions = subscripts.of_access[a].iter().zip(&subscripts.of_access[b]);
        dimensions.any(|(early, late)| self.plainly_differ(early, late))
    }

    /// Whether the same follows from the bounds of the loops.
    pub fn provably_apart(&mut self, subscripts: &Subscripts, (a, b): Pair) -> bool {
        let (first, second) = (&self.region.accesses[a], &self.region.accesses[b]);
        let mut dimensions = subscripts.of_access[a].iter().zip(&subscripts.of_access[b]);
        dimensions
            .any(|(early, late)| self.never_zero(&(self.later_poly(late) - early.clone()), first, second))
    }

    /// For `c * i + a` and `c * i + b` with fixed `a` and `b` a constant apart.
    fn plainly_differ(&self, early: &Poly, late: &Poly) -> bool {
        let Some(gap) = (early.clone() - late.clone()).as_constant() else { return false };
        let Some((slope, rest)) = early.linear_in(self.counted.var) else { return false };
        let Some(stride) = slope.as_constant().map(|slope| slope * i128::from(self.counted.step)) else {
            return false;
        };
        let meets = if stride == 0 { gap == 0 } else { gap % stride == 0 && gap / stride > 0 };
        !meets && rest.atoms().all(|atom| self.region.is_fixed(atom))
    }

    fn never_zero(&mut self, gap: &Poly, first: &Reference, second: &Reference) -> bool {
        self.proofs += 1;
        if self.proofs > MOST_PROOFS {
            return false;
        }
        let key = [first, second].map(|access| Arc::as_ptr(&access.guards));
        if !self.facts.contains_key(&key) {
            self.facts.insert(key, self.two_iterations(first, second));
        }
        let facts = &self.facts[&key];
        facts.proves(&(gap.clone() - 1)) || facts.proves(&(-gap.clone() - 1))
    }

    fn two_iterations(&self, first: &Reference, second: &Reference) -> Facts {
        let mut facts = self.region.facts.clone();
        first.guards.iter().for_each(|guard| guard.add_to(&mut facts));
        for guard in second.guards.iter() {
            match guard {
                Guard::When(condition) => facts.assume(&self.later(condition)),
                Guard::Loop(inner) => {
                    let (own, var) = (Poly::var(inner.var), self.later(&Poly::var(inner.var).to_expr()));
                    let is_tested = inner.var == self.counted.var;
                    let start = if is_tested {
                        (own + i128::from(inner.step)).to_expr()
                    } else {
                        self.later(&inner.start)
                    };
                    let var = var.as_var().expect("a renamed variable");
                    facts.enter(&For::new(var, start, self.later(&inner.end), Vec::new()));
                }
            }
        }
        facts
    }

    /// `expr` in a later iteration, which has variables of its own beyond the program's.
    fn later(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| {
            let mut var = part.as_var().filter(|var| self.region.varying.contains(var))?;
            var.0 += self.region.program.vars.len() as u32;
            Some(Expr::new(ExprKind::Var(var), part.ty(), part.loc()))
        })
    }

    fn later_poly(&self, poly: &Poly) -> Poly {
        poly.map_atoms(&mut |atom| Some(Poly::of(&self.later(atom))))
    }
}

/// For a pair with one offset `i * inc + c`, the condition that `inc` is not zero.
pub(super) fn nonzero_step(region: &Region, subscripts: &Subscripts, (a, b): Pair) -> Option<Expr> {
    let ([early], [late]) = (&subscripts.of_access[a][..], &subscripts.of_access[b][..]) else { return None };
    let (slope, rest) = early.linear_in(region.site.counted(region.program).var)?;
    let [([increment], _)] = slope.terms().collect::<Vec<_>>()[..] else { return None };
    let condition = !increment.clone().equals(Expr::index(0));
    let is_usable =
        region.facts.is_known_at_entry(increment) && is_likely(region.program, &condition, &slope);
    (early == late && is_usable && region.is_fixed(&rest.to_expr())).then_some(condition)
}

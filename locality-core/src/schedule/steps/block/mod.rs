//! `block: {loop: i, by: 48}`
//!
//! ```text
//! for i, for k in 0..i  f(i, k)        for s by 48
//!                                 =>       for i in the strip, for k in 0..s  f(i, k)
//!                                          for i in the strip, for k in s..i  f(i, k)
//! ```

mod terms;

use super::Rewrite;
use crate::analysis::dependence::Order;
use crate::analysis::poly::Poly;
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{self, Expr, For, Loc, Program, Site, VarId};
use crate::request::steps::Block;
use crate::schedule::names::new_counter;
use crate::schedule::{Outcome, Refusal, Session};
use terms::Unit;

impl Rewrite for Block {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let nest = session.find(&self.target)?;
        if self.by < 2 {
            return Err(Refusal::because("`by` must be at least 2"));
        }
        let units = terms::units(&nest, &session.program)?;
        let Some(product) = units.iter().find(|unit| !unit.ties.is_empty()) else {
            return Err(Refusal::because("no element is updated over a triangle"));
        };
        let name = format!("{}.strip", session.program.show(&product.term.to_expr()));
        session.rearrange(&self.order(&nest, &units), |session, _| {
            let first = new_counter(&mut session.program, &name);
            let strips = Strips { step: self, nest: &nest, units: &units, first, program: &session.program };
            strips
                .all()
                .ok_or_else(|| Refusal::because("a bound moves by more than 1 with an enclosing loop"))
        })
    }
}

impl Block {
    /// Within a strip come the starts of sums, then the rest and the products one by one.
    fn order(&self, nest: &Site, units: &[Unit]) -> Order {
        let mut order = Order::new(nest.clone());
        let rest = if self.early { units.len() as i64 + 1 } else { 0 };
        for (number, unit) in (1..).zip(units) {
            let strip = unit.term.to_expr().floor_div(Expr::index(self.by));
            let clear = unit.clear(&(Poly::of(&strip) * i128::from(self.by)), self.by);
            let is_clear = Expr::all(clear.iter().map(|bound| Expr::index(0).at_most(bound.to_expr())));
            let phase = match unit {
                Unit { is_start: true, .. } => Expr::index(-1),
                _ if clear.is_empty() => Expr::index(rest),
                _ => Expr::select(is_clear, Expr::index(number), Expr::index(rest)),
            };
            order.place(unit.site.clone(), vec![strip, phase]);
        }
        order
    }
}

/// Writes the loops of [`Block::order`].
struct Strips<'a> {
    step: &'a Block,
    nest: &'a Site,
    units: &'a [Unit],
    /// The first term of the current strip.
    first: VarId,
    program: &'a Program,
}

/// Statements that must run only where `needed` holds, and do nothing unless `implied` does.
struct Share {
    block: ir::Block,
    needed: Polyhedron,
    implied: Polyhedron,
}

impl Strips<'_> {
    fn loc(&self) -> Loc {
        self.nest.stmt(self.program).loc
    }

    fn loops(&self, unit: &Unit) -> Vec<&For> {
        let sites = self.nest.loops_around(&unit.site, self.program);
        sites.iter().map(|site| site.counted(self.program)).collect()
    }

    fn all(&self) -> Option<ir::Block> {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for unit in self.units {
            let loops = self.loops(unit);
            let vars: Vec<VarId> = loops.iter().rev().map(|counted| counted.var).collect();
            let terms = Polyhedron::of(loops).within(self.first, unit.term.clone(), unit.term.clone() + 1);
            let (start, end) = terms.range(self.first, &vars)?;
            starts.push(start);
            ends.push(end);
        }
        let by = Expr::index(self.step.by);
        let start = starts.into_iter().reduce(Expr::lesser)?.floor_div(by.clone()) * by;
        let products = self.units.iter().filter(|unit| !unit.ties.is_empty()).map(|unit| self.product(unit));
        let mut phases =
            [self.phase(true)?, self.phase(false)?, products.collect::<Option<Vec<_>>>()?.concat()];
        if self.step.early {
            phases.swap(1, 2);
        }
        let strips = For::new(self.first, start, ends.into_iter().reduce(Expr::greater)?, phases.concat());
        Some(vec![For { step: self.step.by, ..strips }.at(self.loc())])
    }

    fn in_strip(&self, unit: &Unit) -> Vec<Poly> {
        let passed = unit.term.clone() - Poly::var(self.first);
        vec![passed.clone(), Poly::constant(self.step.by - 1) - passed]
    }

    fn product(&self, unit: &Unit) -> Option<ir::Block> {
        let loops = self.loops(unit);
        let all = Polyhedron::of(loops.iter().copied());
        let untied = all.bounds().filter(|bound| !unit.ties.contains(bound)).cloned();
        let clear = unit.clear(&Poly::var(self.first), self.step.by);
        let mut region: Polyhedron = untied.chain(clear).chain(self.in_strip(unit)).collect();
        let mut block = unit.site.stmts(self.program).to_vec();
        for counted in loops.iter().rev() {
            let (start, end) = region.range(counted.var, &[])?;
            block = vec![For::new(counted.var, start, end, block).at(self.loc())];
            region = region.without(counted.var)?;
        }
        Some(region.guard(block, self.loc()))
    }

    /// The starts of sums in the current strip, or else whatever is in no product.
    fn phase(&self, of_starts: bool) -> Option<ir::Block> {
        let parts = self.parts(self.nest, of_starts)?;
        Some(parts.into_iter().flat_map(|part| part.needed.guard(part.block, self.loc())).collect())
    }

    fn parts(&self, block: &Site, of_starts: bool) -> Option<Vec<Share>> {
        let mut parts = Vec::new();
        for site in block.each() {
            let Some(counted) = site.as_loop(self.program) else {
                let own = self.units.iter().filter(|unit| unit.site == site && unit.is_start == of_starts);
                parts.extend(own.map(|unit| self.part(unit, Vec::new())));
                continue;
            };
            let body = site.body(self.program);
            match self.units.iter().find(|unit| unit.site == body && !unit.ties.is_empty()) {
                Some(_) if of_starts => {}
                // Outside the product, one of its conditions is the first to fail.
                Some(unit) => {
                    let clear = unit.clear(&Poly::var(self.first), self.step.by);
                    for at in 0..clear.len() {
                        let fails = [&clear[..at], &[-clear[at].clone() - 1]].concat();
                        parts.push(self.wrap(counted, vec![self.part(unit, fails)])?);
                    }
                }
                None => {
                    let inside = self.parts(&body, of_starts)?;
                    if !inside.is_empty() {
                        parts.push(self.wrap(counted, inside)?);
                    }
                }
            }
        }
        Some(parts)
    }

    fn part(&self, unit: &Unit, conditions: Vec<Poly>) -> Share {
        let needed: Polyhedron = self.in_strip(unit).into_iter().chain(conditions).collect();
        Share { block: unit.site.stmts(self.program).to_vec(), implied: needed.clone(), needed }
    }

    /// A copy of a loop around `parts`, with what they all ask for moved into its bounds.
    fn wrap(&self, counted: &For, parts: Vec<Share>) -> Option<Share> {
        let everywhere = |bound: &&Poly| parts.iter().all(|part| part.implied.ensures(bound));
        let common: Polyhedron =
            parts.iter().flat_map(|part| part.implied.bounds()).filter(everywhere).cloned().collect();
        let own = Polyhedron::of([counted]);
        let mut region: Polyhedron = own.bounds().chain(common.bounds()).cloned().collect();
        let implied = region.without(counted.var)?;
        let guarded = |part: Share| {
            let rest: Polyhedron =
                part.needed.bounds().filter(|bound| !region.ensures(bound)).cloned().collect();
            rest.guard(part.block, self.loc())
        };
        let body = parts.into_iter().flat_map(guarded).collect();
        let copy = For { independent: false, ..region.take_loop(counted.var, body)? };
        Some(Share { block: vec![copy.at(self.loc())], needed: region, implied })
    }
}

//! The one legality check: no dependence may run backwards in the new order.

use std::collections::BTreeSet;

use super::expand::expand;
use super::generate::generate;
use super::names::name_loops;
use super::steps::require_plain;
use super::{Outcome, Refusal, Session};
use crate::analysis::dependence::{
    self, Dependence, Exact, Order, Piece, Place, Reference, Region, Subscripts,
};
use crate::analysis::isl::{Answer, Failure, Isl};
use crate::ir::{Block, Expr, LoopMode, Program, Site, StmtKind, count_stmts};
use crate::request::Math;

/// Past this many accesses in one nest, the pairs are not worth listing.
const MOST_ACCESSES: usize = 2000;

/// What checking an order found, besides that it is legal.
struct Checked {
    pieces: Vec<Piece>,
    /// Private storage whose iterations would overlap in time.
    shared: Vec<Place>,
}

impl Session<'_> {
    /// Whether `order` keeps every dependence. Storage that is private to an iteration is taken to
    /// stay so. The answer may rest on rows that do not overlap, which the program then requires.
    pub fn check(&mut self, order: &Order) -> Outcome {
        self.checked(order, false).map(drop)
    }

    /// Checks `order`, and puts loops that follow it in the place of its site.
    pub fn reorder(&mut self, order: &Order) -> Outcome {
        self.reorder_as(order, &[])
    }

    /// The same, with names for the loops over the first keys, where they are not empty.
    pub fn reorder_as(&mut self, order: &Order, names: &[String]) -> Outcome {
        self.rearrange(order, |session, pieces| {
            let isl = session.answer(Isl::new(session.target.isl, session.budget))?;
            let generated = generate(&isl, &mut session.program, &order.site, pieces, names);
            session.answer(generated)
        })?;
        name_loops(&mut self.program, &centrality);
        Ok(())
    }

    /// Checks `order`, gives each iteration a copy of private storage that it would otherwise have
    /// to share, and replaces the site with what `build` makes of it.
    pub fn rearrange(
        &mut self,
        order: &Order,
        build: impl FnOnce(&mut Self, &[Piece]) -> Outcome<Block>,
    ) -> Outcome {
        let Checked { pieces, shared } = self.checked(order, true)?;
        let mut block =
            shared.into_iter().map(|place| expand(self, &order.site, place)).collect::<Outcome<Block>>()?;
        block.extend(build(self, &pieces)?);
        order.site.replace(&mut self.program, block);
        Ok(())
    }

    /// A dependence between two iterations of a loop; a reduction only if there is no other.
    pub fn carried(&mut self, site: &Site) -> Outcome<Option<Dependence>> {
        let found = self.answer(dependence::carried(&self.region(site)?, self.isl().as_ref()))?;
        if found.dependence.as_ref().is_none_or(|dependence| dependence.is_reduction) {
            self.assume(found.assumptions);
        }
        Ok(found.dependence)
    }

    /// Refuses a loop that carries a dependence.
    pub fn require_independent(&mut self, site: &Site) -> Outcome {
        self.carried(site)?.map_or(Ok(()), |dependence| Err(self.breaks(dependence)))
    }

    /// Refuses a loop whose iterations cannot each have the variables and scratch that they set to
    /// themselves. A loop of one iteration carries no dependence, and may still leave a value behind.
    pub fn require_private(&self, site: &Site) -> Outcome {
        let region = self.region(site)?;
        let stmt = |access: &Reference| access.site.stmt(&self.program);
        let is_lost = |access: &&Reference| {
            access.private_depth == 0
                && matches!(
                    stmt(access).kind,
                    StmtKind::Assign(..) | StmtKind::Allocate { .. } | StmtKind::Free(_)
                )
                && access.is_write
        };
        region.accesses.iter().find(is_lost).map_or(Ok(()), |access| {
            let reason = format!("`{}` outlives an iteration", access.place.name(&self.program));
            Err(self.refuse(reason, access.loc, "it is set here"))
        })
    }

    /// Every dependence within a site, one for each pair of accesses and loop that carries it.
    pub fn dependences(&mut self, site: &Site) -> Outcome<Vec<Dependence>> {
        let (found, assumptions) = self.ask(site, |exact, _| self.answer(exact.all()))?;
        self.assume(assumptions);
        Ok(found)
    }

    /// A context for one question, on a machine that has isl.
    pub fn isl(&self) -> Option<Isl> {
        Isl::new(self.target.isl, self.budget).ok()
    }

    /// Whether two accesses may change places although they touch one element.
    pub fn may_reassociate(&self, source: &Reference, sink: &Reference) -> bool {
        source.reduces_with(sink)
            && (self.variant.math == Math::Fast || source.place.scalar(&self.program).is_integer())
    }

    fn checked(&mut self, order: &Order, will_move: bool) -> Outcome<Checked> {
        let pieces = order.pieces(&self.program).map_err(|loc| {
            self.refuse("statements cannot leave a `while` loop or a block that a jump ends", loc, "this one")
        })?;
        if will_move {
            self.refuse_marked_loops(order, &pieces)?;
        }
        let (shared, assumptions) = self.ask(&order.site, |exact, region| {
            if let Some(piece) = pieces.iter().find(|piece| !exact.is_affine(piece, will_move)) {
                let reason = "a loop bound, a condition or the new order is not affine in the loop variables";
                return Err(self.refuse(reason, piece.site.stmt(&self.program).loc, "around this statement"));
            }
            if let Some(broken) = self.answer(exact.violation(&pieces, &|a, b| self.may_reassociate(a, b)))? {
                return Err(self.breaks(broken));
            }
            let private = region.accesses.iter().filter(|access| will_move && access.private_depth > 0);
            let mut shared = Vec::new();
            for place in private.map(|access| access.place).collect::<BTreeSet<Place>>() {
                shared.extend(self.answer(exact.interleaves(place, &pieces))?.then_some(place));
            }
            Ok(shared)
        })?;
        self.assume(assumptions);
        Ok(Checked { pieces, shared })
    }

    /// `vectorize` and `parallel` were checked against the order that their loops had.
    fn refuse_marked_loops(&self, order: &Order, pieces: &[Piece]) -> Outcome {
        let program = &self.program;
        for (site, _) in pieces.iter().flat_map(|piece| piece.site.ancestors()) {
            let mode = site.as_loop(program).map_or(LoopMode::Plain, |counted| counted.mode);
            if mode != LoopMode::Plain && (mode != LoopMode::Parallel || order.site.holds(&site)) {
                require_plain(self, &site)?;
            }
        }
        Ok(())
    }

    fn region(&self, site: &Site) -> Outcome<Region<'_>> {
        let region = Region::of(&self.program, site);
        if let Some(obstacle) = region.obstacles.first() {
            let reason = format!("the loop holds {}, which must keep its place", obstacle.what);
            return Err(self.refuse(reason, obstacle.loc, "here"));
        }
        self.answer(if region.accesses.len() > MOST_ACCESSES { Err(Failure::OverBudget) } else { Ok(region) })
    }

    /// Puts a question about a site to isl. The answer comes with the assumptions that it rests on.
    fn ask<T>(
        &self,
        site: &Site,
        question: impl FnOnce(&mut Exact, &Region) -> Outcome<T>,
    ) -> Outcome<(T, Vec<Expr>)> {
        let region = self.region(site)?;
        let isl = self.answer(Isl::new(self.target.isl, self.budget))?;
        let subscripts = Subscripts::of(&region, true, Some(&isl));
        let answer = question(&mut Exact::new(&isl, &region, &subscripts), &region)?;
        Ok((answer, subscripts.assumptions))
    }

    fn assume(&mut self, assumptions: Vec<Expr>) {
        assumptions.into_iter().for_each(|assumption| self.program.require(assumption, dependence::APART));
    }

    fn answer<T>(&self, answer: Answer<T>) -> Outcome<T> {
        answer.map_err(|failure| match failure {
            Failure::Missing => {
                self.missed_isl.set(true);
                Refusal::NoIsl
            }
            Failure::OverBudget => Refusal::because(format!(
                "the nest takes more than the {} operations that isl is allowed",
                self.budget
            )),
            Failure::Unsupported => Refusal::because("isl cannot describe the nest in this order"),
        })
    }
}

/// Of the copies that separation makes of a loop, the one at the heart of the nest keeps the name:
/// that with the most deep statements, and then with the most neighbours.
fn centrality(program: &Program, site: &Site) -> (u64, usize) {
    let leaves = site.search(program, &|stmt| stmt.blocks().is_empty());
    let weights = leaves.iter().map(|leaf| 1 << (2 * leaf.outer_loops(program).len().min(24)));
    (weights.sum(), site.outer_loops(program).last().map_or(0, |outer| count_stmts(outer.stmts(program))))
}

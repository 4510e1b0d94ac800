//! Chooses how each buffer of the fast version is staged, and has that done.

use super::need::{self, Need, Relation};
use super::window::{Nest, each_nest};
use super::{Placement, cost, either, everything, strips, whole};
use crate::analysis::bounds::Interval;
use crate::analysis::facts::Facts;
use crate::analysis::uses::uses;
use crate::context::{Context, Topic};
use crate::ir::{Block, Expr, Loc, Program, StmtKind};
use crate::mapping::Viewed;
use crate::request::Strategy;
use crate::rewrite::carry_recurrences;

pub struct Placer<'a, 'c> {
    plan: &'a Placement<'a>,
    context: &'a mut Context<'c>,
    may_strip: bool,
    /// Buffers that each nest may stage in strips, and whether the one that has a window must.
    in_strips: Vec<(&'a Viewed, bool)>,
    whole: Vec<(&'a Viewed, Interval, Loc)>,
    /// Buffers to stage whole unless their slices are far longer than the kernel seems to need.
    if_snug: Vec<(&'a Viewed, Loc)>,
    /// What else must hold for those to be staged.
    is_worthwhile: Expr,
}

impl<'a, 'c> Placer<'a, 'c> {
    pub fn new(plan: &'a Placement<'a>, context: &'a mut Context<'c>, may_strip: bool) -> Self {
        Placer {
            plan,
            context,
            may_strip,
            in_strips: Vec::new(),
            whole: Vec::new(),
            if_snug: Vec::new(),
            is_worthwhile: Expr::bool(true),
        }
    }

    /// `false` if a loop could not be cut into the strips that were chosen for it.
    pub fn place(mut self, program: &mut Program) -> bool {
        for viewed in &self.plan.views.viewed {
            self.choose(program, viewed);
        }
        let mut body = program.body().clone();
        if !self.strip_nests(program, &mut body, &Facts::at_entry(program)) {
            return false;
        }
        *program.body_mut() = body;
        self.if_snug
            .retain(|(viewed, _)| self.whole.iter().all(|(staged, ..)| staged.buffer != viewed.buffer));
        if !self.if_snug.is_empty() {
            let size = either::apparent_size(self.plan.kernel);
            let snug =
                self.if_snug.iter().map(|(viewed, _)| either::is_snug(self.plan.kernel, viewed, &size));
            let condition = Expr::bool(self.context.variant.strategy.value == Strategy::Stage)
                | (Expr::all(snug) & self.is_worthwhile);
            either::stage_if(program, condition, &self.if_snug, self.plan.kernel);
        }
        for (viewed, region, loc) in self.whole {
            whole::stage(program, viewed, region, Some(self.plan.kernel), loc);
        }
        for viewed in self.plan.views.viewed.iter().filter(|viewed| viewed.is_read()) {
            if let Some(destination) = need::destination(self.plan.views, viewed) {
                need::keep_in_order(program, viewed, destination);
            } else if viewed.is_written() && viewed.round_trips() {
                program.edit_bodies(|program, body| carry_recurrences(program, body, viewed.buffer));
            }
        }
        for buffer in program.buffer_ids() {
            if self.plan.views.of(buffer).is_none() {
                program.edit_bodies(|program, body| carry_recurrences(program, body, buffer));
            }
        }
        true
    }

    fn choose(&mut self, program: &mut Program, viewed: &'a Viewed) {
        let name = program[viewed.buffer].name.clone();
        let own = cost::hot(uses(program, viewed.buffer));
        let Some(loc) = own.first().map(|site| site.stmt.loc) else { return };
        let (repeated, reads) = (cost::repeated(program, viewed, &own), cost::accesses_per_element(&own));
        let waits = cost::waits_for_memory(viewed, &own);
        drop(own);
        let often = format!("each element is accessed about {reads:.0} times");
        let strategy = self.context.variant.strategy.value;
        let decision = match self.plan.need(program, viewed) {
            Some(need) => self.stage_by_need(program, viewed, loc, need),
            None if strategy == Strategy::Fuse => "is fused, as `strategy` asks".to_owned(),
            None if viewed.is_checked() => "is fused, since its `map` is checked at each access".to_owned(),
            None if strategy == Strategy::Stage => {
                if !self.stage_whole(program, viewed, loc) {
                    self.if_snug.push((viewed, loc));
                }
                "is staged whole, as `strategy` asks".to_owned()
            }
            None if self.can_strip(program, viewed) => {
                self.in_strips.push((viewed, false));
                let reason =
                    if repeated > cost::STRIP { &often } else { "its view would slow the loop down" };
                format!("is staged in strips that stay in cache: {reason}")
            }
            None if repeated > cost::WHOLE && self.stage_whole(program, viewed, loc) => {
                format!("is staged whole: {often}")
            }
            None if repeated > cost::WHOLE => {
                self.if_snug.push((viewed, loc));
                format!("is staged whole, unless its slice is far longer than the arguments suggest: {often}")
            }
            None if waits => {
                let cached =
                    self.context.target.machine.l2 / u64::from(program[viewed.memory()].element.bytes());
                self.is_worthwhile =
                    self.is_worthwhile.clone() & Expr::index(cached as i64).less(Expr::end(viewed.memory()));
                self.if_snug.push((viewed, loc));
                "is staged whole if it is large: a copy can fetch permuted elements ahead".to_owned()
            }
            None => "is fused: a copy would cost more than it saves".to_owned(),
        };
        self.context.remark(Topic::Placement, program.location(loc), format!("`{name}` {decision}"));
    }

    fn stage_by_need(&mut self, program: &mut Program, viewed: &'a Viewed, loc: Loc, need: Need) -> String {
        let reason = need.reason;
        let destination = need::destination(self.plan.views, viewed);
        if self.can_roll(program, viewed, destination) {
            self.in_strips.push((viewed, true));
            return format!("is staged in rolling rows: {reason}");
        }
        let Some(destination) = destination else {
            let region = self.plan.extent(program, viewed).unwrap_or_else(|| everything(viewed));
            self.whole.push((viewed, region, loc));
            return format!("is staged whole: {reason}");
        };
        if !viewed.is_checked() && self.stage_whole(program, viewed, loc) {
            return format!("is staged whole: {reason}");
        }
        if self.whole.iter().all(|(staged, ..)| staged.buffer != destination.buffer) {
            let region = self.plan.extent(program, destination).unwrap_or_else(|| everything(destination));
            self.whole.push((destination, region, loc));
        }
        format!("is read in place, and the stores are staged whole: {reason}")
    }

    /// Stages a buffer if the arguments bound the copy.
    fn stage_whole(&mut self, program: &mut Program, viewed: &'a Viewed, loc: Loc) -> bool {
        if self.whole.iter().any(|(staged, ..)| staged.buffer == viewed.buffer) {
            return true;
        }
        self.plan.extent(program, viewed).map(|region| self.whole.push((viewed, region, loc))).is_some()
    }

    /// Whether each nest that reads `viewed` much sweeps through it. Strips lie inside the whole
    /// extent, so they cannot overflow if that does not.
    fn can_strip(&self, program: &mut Program, viewed: &Viewed) -> bool {
        let is_shared = need::destination(self.plan.views, viewed).is_some();
        let mut sweeps = Vec::new();
        each_nest(program, program.body(), &Facts::at_entry(program), &mut |nest| {
            if is_worth_strips(nest, viewed) {
                sweeps.push(nest.window(viewed.buffer).is_some());
            }
        });
        let all_sweep = !sweeps.is_empty() && !sweeps.contains(&false);
        self.may_strip
            && all_sweep
            && !viewed.is_written()
            && !is_shared
            && self.plan.extent(program, viewed).is_some()
    }

    /// Whether one nest can keep `viewed` in strips while it is overwritten, by its own stores or
    /// by those of its `in_place` partner.
    fn can_roll(&self, program: &mut Program, viewed: &Viewed, destination: Option<&Viewed>) -> bool {
        let is_plain = viewed.partner.is_none() && !viewed.accumulates() && !viewed.stores_whole_elements();
        let mut rolls = false;
        each_nest(program, program.body(), &Facts::at_entry(program), &mut |nest| {
            rolls |= match destination {
                Some(destination) => nest.stays_ahead(viewed.buffer, destination.buffer),
                None => is_plain && nest.can_write_back(viewed.buffer),
            };
        });
        rolls
            && self.may_strip
            && self.context.variant.strategy.value != Strategy::Stage
            && need::relation(viewed, destination.unwrap_or(viewed)) == Relation::Same
            && self.plan.extent(program, viewed).is_some()
    }

    /// Cuts the nests into strips. `false` if one cannot be.
    fn strip_nests(&self, program: &mut Program, block: &mut Block, facts: &Facts) -> bool {
        let mut is_done = true;
        for stmt in block {
            if let StmtKind::For(counted) = &stmt.kind {
                let nest = Nest { program, stmt, counted, facts };
                let wanted =
                    self.in_strips.iter().filter(|(viewed, must)| *must || is_worth_strips(&nest, viewed));
                let windows: Vec<_> = wanted.filter_map(|(viewed, _)| nest.window(viewed.buffer)).collect();
                if !windows.is_empty() {
                    let strips = strips::stage(
                        program,
                        counted,
                        stmt.loc,
                        &windows,
                        facts,
                        &self.context.target.machine,
                    );
                    is_done &= strips.map(|strips| *stmt = strips).is_some();
                }
            } else if !matches!(stmt.kind, StmtKind::Loop(_)) {
                for position in 0..stmt.blocks().len() {
                    let inside = facts.inside(stmt, position);
                    is_done &= self.strip_nests(program, stmt.blocks_mut().swap_remove(position), &inside);
                }
            }
        }
        is_done
    }
}

fn is_worth_strips(nest: &Nest, viewed: &Viewed) -> bool {
    let sites = cost::hot(nest.sites(viewed.buffer));
    cost::repeated(nest.program, viewed, &sites) + cost::hindrance(nest.program, viewed, &sites) > cost::STRIP
}

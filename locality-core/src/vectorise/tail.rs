//! The iterations that whole vectors leave: one vector under a mask, one that overlaps the last, or
//! narrower vectors and then scalars.

use super::large::Setting;
use super::stages::Builder;
use super::values::{blend, constants};
use super::widen::Traits;
use crate::ir::walk_stmts;
use crate::ir::{Block, Expr, Stmt, VarId, any_stmt, stored_buffers};
use crate::rewrite::versions;
use crate::vectorise::StmtKind;

/// By the time that so many vectors are read again, the last store has reached the cache.
const SETTLED_VECTORS: i64 = 16;
/// With fewer lanes, the iterations that are left cost no more as scalars.
const FEWEST_OVERLAPPING: u32 = 8;

impl Builder<'_> {
    pub fn last_iterations(
        &mut self,
        lanes: u32,
        traits: Traits,
        is_pointwise: bool,
        setting: &Setting,
    ) -> Block {
        let is_heavy = any_stmt(&self.plan.body, &mut Stmt::is_loop);
        // A load cannot take its value from a masked store, or from two, that are still on their way to the cache.
        let is_left_alone = !self.plan.reads_own_stores && !self.is_read_soon(setting);
        let is_free = self.plan.kept.is_empty() && self.may_leave(lanes, 1);
        let may_mask = is_free && self.plan.isa.table().has_mask_registers && (is_heavy || is_left_alone);
        if let Some(masked) = may_mask.then(|| self.masked_vector(lanes)).flatten() {
            return masked;
        }

        // Iterations that read nothing which they write can run twice.
        let may_repeat = is_free
            && is_pointwise
            && (is_left_alone || (self.is_stage(setting) && self.can_run_twice()))
            && self.plan.order.is_none()
            && !self.spares_last
            && !traits.is_partial
            && lanes > 4;
        let Some(Ok(stage)) = may_repeat.then(|| self.stage(lanes, 1, None)) else {
            return self.narrower_vectors(
                lanes,
                traits,
                is_heavy || !traits.is_partial || setting.is_in_stages,
            );
        };
        // Only a loop of less than one vector comes here, which is seldom worth more code.
        let narrower = self.narrower_vectors(
            lanes,
            traits,
            lanes > 8 || setting.is_in_stages || self.count.as_int().is_some(),
        );
        let width = Expr::index(lanes.into());
        let last = self.once(
            Expr::index(0).less(self.left_by(lanes)),
            self.counted.end.clone() - width.clone(),
            stage,
        );
        let fewest = if is_left_alone { width } else { Expr::index(SETTLED_VECTORS * i64::from(lanes)) };
        versions(
            "there is a whole vector",
            vec![(fewest.at_most(self.count.clone()), vec![last])],
            narrower,
            self.plan.loc,
        )
    }

    /// Whether a second run of an iteration changes nothing, since it reads no buffer before it writes it.
    pub fn can_run_twice(&self) -> bool {
        let (mut loaded, mut overwrites) = (Vec::new(), false);
        walk_stmts(&self.plan.body, &mut |stmt| {
            loaded.extend(stmt.accesses().iter().filter(|it| !it.is_store).map(|it| it.buffer));
            if let StmtKind::Store { buffer, .. } = stmt.kind {
                overwrites |= loaded.iter().any(|other| self.program.may_alias(*other, buffer));
            }
        });
        self.counted.independent && self.plan.kept.is_empty() && !overwrites
    }

    /// For a loop that only gathers totals, a vector that ends with the last iteration. Its first lanes
    /// have had their turn, so they keep the totals that they had.
    pub fn overlapping_vector(&mut self, lanes: u32) -> Option<Stmt> {
        let (plan, loc) = (self.plan, self.plan.loc);
        let totals: Vec<VarId> = self
            .accumulators
            .iter()
            .filter(|((_, register), _)| *register == 0)
            .map(|(_, var)| *var)
            .collect();
        let is_plain = plan.carried.in_order.is_empty()
            && plan.carried.delays.is_empty()
            && plan.outliving.is_empty()
            && !plan.has_pairs
            && stored_buffers(&plan.body).is_empty()
            && totals.iter().all(|var| self.program[*var].ty.lanes == lanes)
            && (plan.widest >= 4 || plan.kept.iter().all(|var| plan.narrow_extremes.contains_key(var)));
        if !is_plain || !self.has_plain_lanes() || lanes < FEWEST_OVERLAPPING || !self.may_leave(lanes, 2) {
            return None;
        }
        let mut stage = self.stage(lanes, 1, None).ok().filter(|stage| !stage.traits.is_partial)?;
        let (mut before, done) = (Block::new(), Expr::index(lanes.into()) - self.left_by(lanes));
        for total in totals {
            let (old, ty) = (
                self.named(total, "before", self.program.read(total), &mut before),
                self.program[total].ty.mask(),
            );
            let is_done = constants(ty, i128::from).less(done.clone().cast(ty.scalar).splat(lanes));
            stage.body.push(Stmt::assign(total, blend(is_done, old, self.program.read(total)), loc));
        }
        stage.body.splice(..0, before);
        Some(self.once(
            Expr::index(0).less(self.left_by(lanes)),
            self.counted.end.clone() - Expr::index(lanes.into()),
            stage,
        ))
    }

    fn masked_vector(&mut self, lanes: u32) -> Option<Block> {
        let (mut out, first) = (Block::new(), self.first_left_by(lanes));
        let left =
            if self.spares_last { self.counted.end.clone() - first.clone() } else { self.left_by(lanes) };
        let left = self.define("left", left, &mut out);
        let stage = self.stage(lanes, 1, Some(left.clone())).ok()?;
        out.push(self.once(Expr::index(0).less(left), first, stage));
        Some(out)
    }

    fn narrower_vectors(&mut self, mut width: u32, traits: Traits, pay: bool) -> Block {
        let mut out = Block::new();
        while pay && width / 2 * traits.narrowest >= 16 {
            if self.may_leave(width, width / 2) {
                let Some(half) = self.half_vector(width) else { break };
                out.push(half);
            }
            width /= 2;
        }
        out.extend(self.may_leave(width, 1).then(|| self.scalar_loop(self.first_left_by(width))));
        out
    }

    /// A vector of half the width, if stages of `width` leave enough for it.
    pub fn half_vector(&mut self, width: u32) -> Option<Stmt> {
        let stage = self.stage(width / 2, 1, None).ok()?;
        let fits = Expr::index((width / 2).into()).at_most(self.left_by(width));
        Some(self.once(fits, self.first_left_by(width), stage))
    }
}

//! Decides which views are fused into the accesses and which go through scratch.
//!
//! A buffer is staged where fusing would change the meaning (`need`), where that is cheaper
//! (`cost`), or on request. Its accesses then go to scratch, and loops that copy through the view
//! fill it, either whole or in strips. `view` later treats those loops like any others.

mod choose;
mod copy;
mod cost;
mod either;

mod need;

mod replay;

mod strips;
mod whole;
mod window;

use std::collections::BTreeMap;

use crate::analysis::bounds::{Interval, interval_of, is_exact};
use crate::analysis::facts::Facts;
use crate::analysis::uses::uses;
use crate::context::{Context, Topic};
use crate::diagnostic::Result;
use crate::ir::{BufferId, Expr, Loc, Program};
use crate::mapping::{Viewed, Views};
use crate::request::Strategy;
use choose::Placer;
use need::Need;

/// What is settled once for a variant, on the kernel's own order of accesses.
pub struct Placement<'a> {
    views: &'a Views,
    /// The fast version before it is scheduled.
    kernel: &'a Program,
    /// One past the greatest offset of each buffer that `bound` proved.
    extents: &'a [(BufferId, Expr)],
    /// Buffers whose own transforms cannot be fused.
    needs: BTreeMap<BufferId, Need>,
}

pub fn plan<'a>(
    kernel: &'a Program,
    views: &'a Views,
    extents: &'a [(BufferId, Expr)],
    context: &Context,
) -> Result<Placement<'a>> {
    let needs =
        views.viewed.iter().filter_map(|viewed| Some((viewed.buffer, need::own(kernel, viewed)?))).collect();
    let plan = Placement { views, kernel, extents, needs };
    let refusal = |viewed: &Viewed| Some(plan.need(kernel, viewed)?.refusal(kernel, viewed));
    let is_fused = context.variant.strategy.value == Strategy::Fuse;
    let errors: Vec<_> = views.viewed.iter().filter(|_| is_fused).filter_map(refusal).collect();
    if errors.is_empty() { Ok(plan) } else { Err(errors) }
}

impl Placement<'_> {
    /// Why `viewed` must be staged in `program`. The schedule keeps each buffer's own dependences,
    /// but does not know that the names of an `in_place` pair share a slice.
    fn need(&self, program: &Program, viewed: &Viewed) -> Option<Need> {
        let destination =
            need::destination(self.views, viewed).filter(|written| !self.needs.contains_key(&written.buffer));
        let own = self.needs.get(&viewed.buffer).cloned().or_else(|| need::scheduled(program, viewed));
        own.or_else(|| need::in_place(program, viewed, destination?))
    }

    /// What `viewed` can be staged over, if the arguments bound it.
    fn extent(&self, program: &mut Program, viewed: &Viewed) -> Option<Interval> {
        let facts = Facts::at_entry(self.kernel);
        let reached =
            interval_of(&uses(self.kernel, viewed.buffer), 0, &|expr| facts.is_known_at_entry(expr));
        if let Some((is_exact, reached)) =
            reached.and_then(|reached| Some((is_exact(&reached, self.kernel)?, reached)))
        {
            program.require(is_exact, "the bounds of a copy do not overflow");
            return Some(reached);
        }
        let (_, end) = self.extents.iter().find(|(buffer, _)| *buffer == viewed.buffer)?;
        let region = Interval { begin: Expr::begin(viewed.buffer), end: end.clone() };
        let length = region.end.clone().lesser(Expr::end(viewed.buffer)) - region.begin.clone();
        program.require(either::is_finite(viewed, length), "a copy is not far longer than its slice");
        Some(region)
    }
}

fn everything(viewed: &Viewed) -> Interval {
    Interval { begin: Expr::begin(viewed.buffer), end: Expr::end(viewed.buffer) }
}

/// Stages the general version. What was proved of the fast one holds only for its arguments, so
/// unless the variant may not allocate, this stages whatever could need it.
pub fn place_general(program: &mut Program, views: &Views, plan: &Placement, context: &Context) {
    for viewed in views.viewed.iter().filter(|viewed| viewed.is_written()) {
        let is_altered = viewed.is_read() && !viewed.round_trips();
        let could_need = is_altered || viewed.partner.is_some() || plan.needs.contains_key(&viewed.buffer);
        if could_need && context.variant.strategy.value != Strategy::Fuse {
            whole::stage(program, viewed, everything(viewed), None, Loc::NONE);
        }
    }
}

/// Stages the fast version for one instruction set.
pub fn place(program: &mut Program, plan: &Placement, context: &mut Context) {
    let strategy = context.variant.strategy.value;
    if strategy == Strategy::Fuse
        && plan.views.viewed.iter().any(|viewed| plan.need(program, viewed).is_some())
    {
        // The kernel's own order is known to need no copy.
        *program = plan.kernel.clone();
        context.remarks.retain(|remark| remark.topic != Topic::Step || remark.isa != context.isa);
    }
    let (scheduled, remarks) = (program.clone(), context.remarks.len());
    if !Placer::new(plan, context, true).place(program) {
        *program = scheduled;
        context.remarks.truncate(remarks);
        Placer::new(plan, context, false).place(program);
    }
}

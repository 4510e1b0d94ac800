//! Keeps small triangles, whose loops are all short, from code that only long loops repay.

use super::Planner;
use super::inner::Inner;
use crate::ir::{LoopMode, LoopName};
use crate::request::Math;
use crate::request::steps::KeepScalar;

/// A triangular recurrence with a shorter side is fastest as it is written.
const LEAST_TRIANGLE: i64 = 12;

/// Where the outermost loop bounds all the others and results feed each other, a tiny call is
/// one chain of dependent operations, which no step shortens.
pub fn keep_tiny_apart(plan: &mut Planner, name: &LoopName) {
    let Ok(site) = plan.session.find(name) else { return };
    let inners = plan.inners(&site);
    let is_bounded = |inner: &Inner| (1..inner.loops.len()).all(|level| inner.is_triangular(level));
    let recurs = |inner: &Inner| inner.loops.len() > 2 && inner.may_recur();
    if !inners.iter().all(is_bounded) || !inners.iter().any(recurs) {
        return;
    }
    let _ = plan.keep_short_apart(&[name], LEAST_TRIANGLE);
}

/// A sum that must keep its order, over the few terms of a small triangle, only loses by the vectors
/// that the C compiler would give it.
pub fn keep_short_sum_scalar(plan: &mut Planner, name: LoopName) {
    let program = &plan.session.program;
    let Some(inner) = plan.session.find(&name).ok().and_then(|site| Inner::new(&site, program)) else {
        return;
    };
    let [.., parent, own] = &inner.loops[..] else { return };
    let is_ordered = inner.sums() == 1 && inner.widest.is_float() && plan.session.variant.math == Math::Exact;
    let is_short = own.depends_on(parent) && (plan.small.contains(&name) || inner.is_in_strip());
    let has_lanes =
        inner.loops.iter().any(|it| matches!(it.site.counted(program).mode, LoopMode::Vector { .. }));
    if is_ordered && is_short && !has_lanes {
        let _ = plan.apply(KeepScalar(name));
    }
}

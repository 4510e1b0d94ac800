//! Fuses passes over one matrix.

use crate::analysis::poly::Poly;
use crate::ir::{BufferId, LoopName};
use crate::request::steps::Fuse;
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::Inner;

/// Fuses neighbours that pass over one matrix, so that each row comes from memory once.
pub fn fuse_passes(plan: &mut Planner) {
    let mut names = plan.session.outermost().into_iter();
    let Some(mut first) = names.next() else { return };
    for second in names {
        let walked = rows_walked(plan, &first);
        let shares = rows_walked(plan, &second).iter().any(|rows| walked.contains(rows));
        let pays = shares && (has_sum(plan, &first) || has_sum(plan, &second));
        if !pays || plan.apply(Fuse(vec![first.clone(), second.clone()])).is_err() {
            first = second;
        }
    }
}

/// The matrices that a nest of two loops walks a row at a time, each with its step between rows.
fn rows_walked(plan: &Planner, name: &LoopName) -> Vec<(BufferId, Poly)> {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();
    let rows = |inner: Inner| {
        let (row, column) = (inner.loops[0].var, inner.loops[1].var);
        let walked =
            inner.accesses.into_iter().filter(move |a| a.stride(row).is_far() && a.stride(column).is_near());
        walked.filter_map(move |access| Some((access.buffer, access.slope(row)?)))
    };
    inners.into_iter().filter(|inner| inner.loops.len() == 2).flat_map(rows).collect()
}

/// Whether a nest multiplies by a vector, unlike the passes of an image filter.
fn has_sum(plan: &Planner, name: &LoopName) -> bool {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();
    let sums =
        |inner: Inner| inner.sums() > 0 || inner.updates().any(|store| !store.moves(inner.loops[0].var));
    inners.into_iter().any(sums)
}

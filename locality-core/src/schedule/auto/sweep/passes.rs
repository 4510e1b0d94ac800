//! Fuses passes over one matrix.

use crate::analysis::poly::Poly;
use crate::ir::BufferId;
use crate::schedule::auto::Plan;
use crate::schedule::auto::inner::Inner;
use crate::schedule::reference::Walk;
use crate::schedule::steps::Fuse;

/// Fuses neighbours that pass over one matrix, so that each row comes from memory once.
pub fn fuse_passes(plan: &mut Plan) {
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
fn rows_walked(plan: &Plan, name: &str) -> Vec<(BufferId, Poly)> {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();
    let rows = |inner: Inner| {
        let (row, column) = (inner.loops[0].var, inner.loops[1].var);
        let walked = inner
            .accesses
            .into_iter()
            .filter(move |a| Walk::of(a, row) == Walk::Far && Walk::of(a, column) == Walk::Near);
        walked.filter_map(move |access| Some((access.buffer, access.stride(row)?)))
    };
    inners.into_iter().filter(|inner| inner.loops.len() == 2).flat_map(rows).collect()
}

/// Whether a nest multiplies by a vector, unlike the passes of an image filter.
fn has_sum(plan: &Plan, name: &str) -> bool {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();
    let sums =
        |inner: Inner| inner.sums() > 0 || inner.updates().any(|store| !store.moves(inner.loops[0].var));
    inners.into_iter().any(sums)
}

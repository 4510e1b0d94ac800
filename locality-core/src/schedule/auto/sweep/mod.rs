//! Nests that pass over their data with little reuse. They gain from walking memory along rows,
//! from a vector loop that is not the one that sums, and from running several rows together.

mod lanes;
mod order;
mod passes;
mod rivals;
mod rows;
mod transpose;

pub use lanes::choose_vectors;

use super::Planner;
use super::inner::Inner;
use crate::ir::LoopName;
use crate::request::steps::UnrollAndJam;

/// Independent chains that keep the adders busy despite their latency.
const CHAINS: i64 = 8;
/// Rows that share one pass over a vector.
const ROWS: i64 = 4;
/// A loop with a smaller constant count is no place for vectors.
const LEAST_LANES: i64 = 8;

/// A loop to unroll and jam, and by how much.
type Jam = (LoopName, i64);

pub fn plan(plan: &mut Planner) {
    let original = plan.clone();
    for name in plan.session.loop_names() {
        for arrange in [order::spread_along_rows, order::reorder, transpose::plan] {
            if let Some(inner) = plan.inner(&name) {
                arrange(plan, &inner);
            }
        }
    }
    passes::fuse_passes(plan);
    rivals::consider(plan, &original);

    // Jamming copies loops, so it waits until each has been marked.
    let mut jams: Vec<Jam> = Vec::new();
    for name in plan.session.loop_names() {
        let wish = plan.inner(&name).and_then(|inner| lanes::choose_vectors(plan, &inner));
        jams.extend(wish);
    }
    jams.sort_by_key(|(_, by)| -by);
    let mut jammed: Vec<LoopName> = Vec::new();
    for (target, by) in jams {
        let inside = plan.session.find(&target).map(|site| plan.names(&site)).unwrap_or_default();
        if !inside.iter().any(|name| jammed.contains(name)) && plan.apply(UnrollAndJam { target, by }).is_ok()
        {
            jammed.extend(inside);
        }
    }
}

/// The nearest outer loop along which the accesses stream.
fn streaming_outer(inner: &Inner) -> Option<usize> {
    let is_long = |level: &usize| !inner.loops[*level].is_shorter_than(LEAST_LANES);
    let is_summed = |level: usize| inner.updates().any(|store| !store.moves(inner.loops[level].var));
    (0..inner.loops.len() - 1).rev().filter(is_long).find(|&level| inner.streams(level) && !is_summed(level))
}

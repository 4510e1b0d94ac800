//! Lets the steering rules and SICA bid for the nests that no plan of ours is made for.

use std::collections::BTreeSet;

use crate::analysis::stride::Stride;
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::Inner;

use crate::analysis::cache::{Cache, estimate};
use crate::analysis::interpret::Arguments;
use crate::ir::BufferId;
use crate::schedule::{Session, sica, steer};

/// The estimate is rough, so a rival must promise at most this share of our misses.
const WINNING_SHARE: f64 = 0.8;
/// Steering tries many steps, which would take too long on more loops than this.
const MOST_LOOPS: usize = 8;

/// Replaces `ours`, an ordering of `original`, with a rival's where that misses the cache far less.
pub fn consider<'a>(ours: &mut Planner<'a>, original: &Planner<'a>) {
    let names = ours.session.loop_names();
    let inners: Vec<Inner> = names.iter().filter_map(|name| ours.inner(name)).collect();
    let walks_columns = |inner: &Inner| inner.walks(inner.loops.len() - 1, Stride::is_far);
    // Sums have plans of their own, and views are placed by the passes that the kernel was written in.
    let is_open = ours.settled.is_empty()
        && ours.session.variant.transforms.is_empty()
        && names.len() <= MOST_LOOPS
        && inners.iter().all(|inner| inner.loops.len() > 1 && inner.sums() == 0);
    let is_strided = inners.iter().any(walks_columns);
    if !is_open || !(is_strided || passes_share_data(&inners)) {
        return;
    }
    let rivals: [fn(&mut Session); 2] = [steer::choose, sica::choose];
    for choose in &rivals[..if is_strided { 2 } else { 1 }] {
        let mut rival = original.clone();
        choose(&mut rival.session);
        let is_tiled = depth(&rival.session) > depth(&ours.session);
        if (is_strided || !is_tiled) && misses(&rival.session) < WINNING_SHARE * misses(&ours.session) {
            *ours = rival;
        }
    }
}

fn passes_share_data(inners: &[Inner]) -> bool {
    let buffers =
        |inner: &Inner| inner.accesses.iter().map(|access| access.buffer).collect::<BTreeSet<BufferId>>();
    inners.windows(2).any(|pair| {
        pair[0].loops[0].var != pair[1].loops[0].var && !buffers(&pair[0]).is_disjoint(&buffers(&pair[1]))
    })
}

fn depth(session: &Session) -> usize {
    session.loops().iter().map(|site| site.outer_loops(&session.program).len()).max().unwrap_or(0)
}

fn misses(session: &Session) -> f64 {
    estimate(&session.program, &Arguments::default(), Cache::first_level(&session.target.machine)).misses
}

//! Samples that are predicted from the same channel of the pixel before. Lanes need a longer distance
//! than that, but with the distance as a constant the last few results stay in registers.
//!
//! ```text
//! for i  y[i] = x[i] + y[i - d]   =>   if d == 2  for i  { v = x[i] + b; y[i] = v; b = a; a = v }
//! ```

use crate::analysis::effects::{changed_buffers, is_invariant};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Loc, Program, count_nodes, distinct_accesses};
use crate::rewrite::{carry_recurrences, forward_offsets, move_accesses, relabelled, versions};

const MOST_CHANNELS: i128 = 4;
const MOST_NODES: usize = 150;

/// The loop as it is, behind a version for each short distance if it has one that is not a constant.
pub fn with_short_distances(program: &mut Program, counted: &For, loc: Loc) -> Block {
    let cases = cases(program, counted, loc).unwrap_or_default();
    versions("the distance is that of a few channels", cases, vec![counted.clone().at(loc)], loc)
}

fn cases(program: &mut Program, counted: &For, loc: Loc) -> Option<Vec<(Expr, Block)>> {
    let (mut body, changed) = (counted.body.clone(), changed_buffers(program, &counted.body));
    forward_offsets(program, &mut body);
    let mut own = distinct_accesses(&body);
    own.retain(|access| changed.contains(&access.buffer));
    let store = own
        .iter()
        .find(|access| access.is_store && access.ty.bytes() <= 2 && access.is_along(counted.var))?;
    let mut others = own.iter().filter(|access| !access.is_at(store));
    let load = others
        .next()
        .filter(|load| !load.is_store && load.buffer == store.buffer && others.next().is_none())?;
    let distance = (Poly::of(&store.offset) - Poly::of(&load.offset)).to_expr();
    let is_open = distance.as_int().is_none()
        && !distance.uses(counted.var)
        && !distance.may_fail()
        && is_invariant(&distance, &body);
    let case = |back: i128| {
        let place = (store.buffer, (Poly::of(&store.offset) - back).to_expr());
        let body =
            move_accesses(relabelled(program, &body), &[((load.buffer, load.offset.clone()), place)].into());
        let known = vec![For { body, ..counted.clone() }.at(loc)];
        (
            distance.clone().equals(Expr::int(distance.scalar(), back)),
            carry_recurrences(program, known, store.buffer),
        )
    };
    (is_open && count_nodes(&body) <= MOST_NODES).then(|| (1..=MOST_CHANNELS).map(case).collect())
}

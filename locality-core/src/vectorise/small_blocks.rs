//! An inner loop over a block may have only a few iterations: the channels of a pixel, or the
//! butterflies in an early stage of an FFT. With their number as a constant it unrolls, and the
//! blocks can take the lanes.
//!
//! ```text
//! for p, for c in 0..n  f(p * n + c)   =>   if n == 2  for p  { f(2 * p); f(2 * p + 1) }
//!                                           else       the nest as it was
//! ```

use crate::analysis::stride::Stride;
use crate::ir::Access;
use crate::ir::LoopMode;
use crate::vectorise::Stmt;
use std::collections::{BTreeMap, BTreeSet};

use super::large::Setting;
use super::{Program, has_loop};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Block, Expr, For, Loc, StmtKind, Vars, accesses, assigned_vars, count_nodes};
use crate::rewrite::{specialised, unroll_short_loops};

const CHANNELS: [i128; 4] = [1, 2, 3, 4];
const BUTTERFLIES: [i128; 3] = [1, 2, 4];
/// Rows of an image look the same as channels, so versions for those must be cheap to build.
const MOST_CHANNEL_NODES: usize = 80;
const BLOCK_WIDTHS: [i128; 3] = [8, 16, 32];
/// The elements that share one scale in quantised weights.
const GROUP_WIDTHS: [i128; 2] = [32, 64];
const MOST_BLOCK_NODES: usize = 150;
const LARGEST_SIZE: i64 = 16;

/// For each small size of the blocks that `counted` steps through, when it holds and the loop then.
pub fn cases(program: &mut Program, counted: &For, loc: Loc, setting: &Setting) -> Vec<(Expr, Block)> {
    // A sum along rows looks the same as one over channels, and in a deeper nest it nearly always is that.
    let is_wanted = |blocks: &Blocks| {
        if blocks.are_stored {
            counted.mode == LoopMode::Plain
        } else {
            setting.loops.is_empty() && counted.step == 1
        }
    };
    let Some(blocks) = Blocks::of(counted).filter(is_wanted) else {
        return Vec::new();
    };
    let (lengths, halves): (&[i128], i128) = match setting.is_in_stages {
        true if blocks.are_stored => (&BUTTERFLIES, 2),
        false if count_nodes(&counted.body) <= MOST_CHANNEL_NODES => {
            (&CHANNELS[usize::from(!blocks.are_stored)..], 1)
        }
        _ => return Vec::new(),
    };
    let version = |length: &i128| {
        let in_halves = || blocks.sizes_for(*length, 2 * length).filter(|sizes| sizes.len() == 1);
        let sizes = blocks.sizes_for(*length, halves * length).or_else(in_halves)?;
        let (holds, body) = specialised(program, &counted.body, &sizes);
        let body = unroll_short_loops(body);
        let is_dense =
            blocks.are_stored || !accesses(&body).iter().any(|access| access.stride(counted.var).is_far());
        (is_dense && !has_loop(&body)).then(|| (holds, vec![For { body, ..counted.clone() }.at(loc)]))
    };
    lengths.iter().filter_map(version).collect()
}

/// For each usual width of a codec's blocks or of quantised groups, when the rows of narrow integers
/// that `counted` steps through have it, and the loop then. Such a row is a vector or two, with nothing
/// to decide. Only groups are looked for inside other loops.
pub fn block_widths(
    program: &mut Program,
    counted: &For,
    loc: Loc,
    is_outermost: bool,
) -> Vec<(Expr, Block)> {
    let mut loops = counted.body.iter().filter_map(Stmt::as_loop);
    let (Some(row), None) = (loops.next(), loops.next()) else { return Vec::new() };
    let is_narrow = |access: &Access| {
        !access.moves(row.var) || (access.ty.bytes() <= 2 && access.stride(row.var) == Stride::Near(1))
    };
    let is_small = !has_loop(&row.body)
        && count_nodes(&counted.body) <= MOST_BLOCK_NODES
        && accesses(&row.body).iter().all(is_narrow);
    let trips = canonical(&row.trips());
    let Some(width) =
        trips.unwidened().filter(|width| is_small && width.as_var().is_some_and(|var| program.is_param(var)))
    else {
        return Vec::new();
    };
    // Groups lie end to end, and each gives one number.
    let is_grouped = |access: &Access| {
        !access.is_store && access.slope(counted.var).is_some_and(|slope| slope == Poly::of(&trips))
    };
    let inner = accesses(&row.body);
    let are_groups = !inner.is_empty() && inner.iter().all(is_grouped);
    let widths =
        BLOCK_WIDTHS.iter().filter(|_| is_outermost).chain(GROUP_WIDTHS.iter().filter(|_| are_groups));
    let widths = BTreeSet::from_iter(widths).into_iter();
    let version = |value: i128| {
        specialised(
            program,
            &[counted.clone().at(loc)],
            &BTreeMap::from([(width.clone(), Expr::int(width.scalar(), value))]),
        )
    };
    widths.copied().map(version).collect()
}

struct Blocks {
    /// The iterations of the inner loop.
    length: Poly,
    /// Whether the inner loop writes them. Else it only reads them, as a sum over channels does.
    are_stored: bool,
    /// How far their access moves with the inner loop, and with the outer one.
    inner_step: i128,
    outer_step: Poly,
    /// The variables that these follow from.
    sizes: Vec<Expr>,
}

impl Blocks {
    fn of(counted: &For) -> Option<Blocks> {
        let StmtKind::For(inner) = &counted.body.iter().find(|stmt| stmt.is_loop())?.kind else {
            return None;
        };
        let all = accesses(&inner.body);
        let is_block = |access: &&Access| access.moves(inner.var) && access.stride(counted.var).is_far();
        let access = all
            .iter()
            .find(|access| {
                access.is_store
                    && access.moves(inner.var)
                    && access.offset.substitute(inner.var, &inner.start).uses(counted.var)
            })
            .or_else(|| all.iter().find(is_block))?;
        let stored = Poly::of(&access.offset);
        let inner_step = stored.linear_in(inner.var)?.0.as_constant()?;
        let (outer_step, _) = stored.substitute(inner.var, &Poly::of(&inner.start)).linear_in(counted.var)?;
        let length = Poly::of(&inner.end) - Poly::of(&inner.start);
        let mut sizes = BTreeSet::new();
        for atom in length.atoms().chain(outer_step.atoms()) {
            atom.walk(&mut |part| sizes.extend(part.as_var().map(|_| part.clone())));
        }
        let changing = &assigned_vars(&counted.body) | &Vars::from([counted.var]);
        let is_size = |size: &Expr| size.scalar().is_integer() && !size.uses_any(&changing);
        let is_regular = inner.step == 1 && (1..=2).contains(&sizes.len()) && sizes.iter().all(is_size);
        is_regular.then(|| Blocks {
            length,
            are_stored: access.is_store,
            inner_step,
            outer_step,
            sizes: sizes.into_iter().collect(),
        })
    }

    /// The least sizes at which the inner loop has this length, and a block so many elements.
    fn sizes_for(&self, length: i128, elements: i128) -> Option<BTreeMap<Expr, Expr>> {
        (0..LARGEST_SIZE.pow(self.sizes.len() as u32)).find_map(|number| {
            let digits = [number % LARGEST_SIZE, number / LARGEST_SIZE];
            let sizes = self
                .sizes
                .iter()
                .zip(digits)
                .map(|(size, digit)| (size.clone(), Expr::int(size.scalar(), digit + 1)));
            let sizes: BTreeMap<Expr, Expr> = sizes.collect();
            let of = |poly: &Poly| {
                canonical(&poly.to_expr().rewrite(&mut |part| sizes.get(part).cloned())).as_int()
            };
            let fits = of(&self.length)? == length
                && of(&self.outer_step)?.abs() == (elements * self.inner_step).abs();
            fits.then_some(sizes)
        })
    }
}

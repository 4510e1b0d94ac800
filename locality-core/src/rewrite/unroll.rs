//! Unrolling, which moves no iteration.
//!
//! ```text
//!                          for i in 0..n - 1 by 2  { f(i); f(i + 1) }
//! for i in 0..n  f(i)  =>  for i in n / 2 * 2..n   f(i)
//! ```

use crate::analysis::cost::trips;
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Loc, LoopMode, Stmt, count_nodes, has_loop, substitute};

pub const MOST_UNROLLED_TRIPS: i128 = 9;
pub const MOST_UNROLLED_NODES: usize = 2_500;

/// The body for one value of the variable.
pub fn iteration(counted: &For, value: &Expr) -> Block {
    let mut body = counted.body.clone();
    substitute(&mut body, counted.var, value);
    body
}

/// The body for each of `count` iterations from `first`.
pub fn copies(counted: &For, first: &Expr, count: i64) -> Vec<Block> {
    (0..count)
        .map(|number| iteration(counted, &(first.clone() + Expr::index(number * counted.step))))
        .collect()
}

/// A loop that runs `body` for each whole group of `by` iterations, then one in mode `rest` for the rest.
pub fn in_groups(counted: &For, by: i64, mut body: Block, rest: LoopMode, loc: Loc) -> Block {
    let step = counted.step * by;
    let last_start = counted.end.clone() - Expr::index(step - counted.step);
    let groups = trips(&counted.start, &last_start, step).greater(Expr::index(0));
    let covered = (Poly::of(&counted.start) + Poly::of(&groups) * i128::from(step)).to_expr();
    let has_rest = (Poly::of(&counted.end) - Poly::of(&covered)).as_constant().is_none_or(|left| left > 0);
    let mut loops = match groups.as_int() {
        Some(0) => Vec::new(),
        Some(1) => {
            substitute(&mut body, counted.var, &counted.start);
            body
        }
        _ => {
            let mode = if counted.mode == LoopMode::Parallel { counted.mode } else { LoopMode::Plain };
            vec![For { step, mode, ..For::new(counted.var, counted.start.clone(), last_start, body) }.at(loc)]
        }
    };
    loops.extend(has_rest.then(|| For { start: covered, mode: rest, ..counted.clone() }.at(loc)));
    loops
}

/// Unrolls nests of a few iterations.
pub fn unroll_short_loops(body: Block) -> Block {
    let mut out = Block::new();
    for mut stmt in body {
        match unrolled(std::slice::from_ref(&stmt), &mut MOST_UNROLLED_NODES.clone())
            .filter(|_| stmt.is_loop())
        {
            Some(straight) => out.extend(straight),
            None => {
                stmt.blocks_mut()
                    .into_iter()
                    .for_each(|inner| *inner = unroll_short_loops(std::mem::take(inner)));
                out.push(stmt);
            }
        }
    }
    out
}

/// `block` without loops, unless that takes more than so many nodes. Outer loops go first, which
/// makes triangular bounds constant.
fn unrolled(block: &[Stmt], nodes: &mut usize) -> Option<Block> {
    let mut out = Block::new();
    for stmt in block {
        if let Some(counted) = stmt.as_loop() {
            let count = counted.constant_trips().filter(|count| *count <= MOST_UNROLLED_TRIPS)?;
            *nodes = nodes.checked_sub(1)?;
            out.extend(unrolled(&copies(counted, &counted.start, count as i64).concat(), nodes)?);
        } else if has_loop(std::slice::from_ref(stmt)) {
            let mut own = stmt.clone();
            own.blocks_mut()
                .into_iter()
                .try_for_each(|inner| unrolled(inner, nodes).map(|new| *inner = new))?;
            out.push(own);
        } else {
            *nodes = nodes.checked_sub(count_nodes(std::slice::from_ref(stmt)))?;
            out.push(stmt.clone());
        }
    }
    Some(out)
}

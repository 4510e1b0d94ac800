//! Staging that is chosen at run time, where the arguments do not tell how much of a slice the
//! kernel touches. The copy covers the whole slice, so it pays only if that is not much too long.

use std::collections::BTreeSet;

use super::whole;
use crate::analysis::bounds::Interval;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::analysis::uses::uses;
use crate::ir::{Block, Expr, FunctionId, Loc, Program, Scalar, StmtKind, rewrite_stmts, walk_exprs};
use crate::mapping::Viewed;
use crate::rewrite::{copy, dispatch, versions};

/// How many times the kernel's apparent needs a slice may hold.
const MOST_EXCESS: i64 = 4;

/// Whether `length` scalars of a view are few beside its slice. A stride or pitch of 0 makes the
/// valid range endless.
pub fn is_finite(viewed: &Viewed, length: Expr) -> Expr {
    const MOST_REPEATS: i64 = 64;
    length.floor_div(Expr::index(MOST_REPEATS)).at_most(Expr::end(viewed.memory()))
}

/// The greatest of the kernel's integer arguments and of the offsets that its regular loops reach.
pub fn apparent_size(kernel: &Program) -> Expr {
    const MOST_TERMS: usize = 8;
    let facts = Facts::at_entry(kernel);
    let mut sizes = BTreeSet::new();
    walk_exprs(kernel.body(), &mut |expr| {
        if expr.as_var().is_some_and(|var| kernel.is_param(var)) && expr.scalar().is_integer() {
            sizes.insert(Poly::of(&expr.clone().cast(Scalar::Index)));
        }
    });
    let mut largest = 0;
    for buffer in kernel.params.iter().filter_map(|(_, binding)| binding.buffer()) {
        for hull in uses(kernel, buffer).iter().filter_map(|site| site.hull(0)) {
            largest = largest.max(hull.high.constant_term());
            sizes.insert(hull.high.clone() - hull.high.constant_term());
        }
    }
    let sizes = sizes.iter().filter(|size| !size.is_zero()).map(Poly::to_expr);
    let sizes = sizes.filter(|size| facts.is_known_at_entry(size)).take(MOST_TERMS);
    sizes.fold(Expr::int(Scalar::Index, largest), Expr::greater)
}

/// Whether a view has not many more valid elements than `size`.
pub fn is_snug(kernel: &Program, viewed: &Viewed, size: &Expr) -> Expr {
    let length = Expr::end(viewed.buffer) - Expr::begin(viewed.buffer);
    length.floor_div(Expr::index(MOST_EXCESS * i64::from(kernel[viewed.buffer].group))).at_most(size.clone())
}

/// Gives the program a second form, in which `buffers` are staged, for calls that meet `condition`.
pub fn stage_if(program: &mut Program, condition: Expr, buffers: &[(&Viewed, Loc)], kernel: &Program) {
    let mut top = Block::new();
    let lengths = buffers
        .iter()
        .map(|(viewed, _)| is_finite(viewed, Expr::end(viewed.buffer) - Expr::begin(viewed.buffer)));
    let is_staged =
        program.define("is_staged".to_owned(), condition & Expr::all(lengths), Loc::NONE, &mut top);
    program.prologue.extend(top);
    buffers.iter().for_each(|(viewed, _)| dispatch(program, viewed.buffer));
    let mut fused = program.functions.clone();
    for &(viewed, loc) in buffers {
        let (begin, end) = (Expr::begin(viewed.buffer), Expr::end(viewed.buffer));
        let region = Interval { end: Expr::select(is_staged.clone(), end, begin.clone()), begin };
        whole::stage(program, viewed, region, Some(kernel), loc);
    }
    let shift = program.functions.len() as u32 - 1;
    for function in &mut fused {
        function.body = rewrite_stmts(copy(program, &function.body), &mut |mut stmt, out| {
            if let StmtKind::Call { function, .. } = &mut stmt.kind {
                *function = FunctionId(function.0 + shift);
            }
            out.push(stmt);
        });
    }
    let (staged, entry) = (std::mem::take(program.body_mut()), fused.remove(0));
    *program.body_mut() =
        versions("a copy through scratch pays", vec![(is_staged, staged)], entry.body, Loc::NONE);
    program.functions.extend(fused);
}

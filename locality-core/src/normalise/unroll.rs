//! Unrolls short loops over local arrays of pointers, such as `float *rows[3]`, so that each
//! pointer becomes a variable whose buffer is known. So too a few passes that swap frames from `malloc`,
//! or whose counter chooses the pointers.
//!
//! ```text
//! for k in 0..2  rows[k] = x + k * w   =>   rows[0] = x; rows[1] = x + w
//! ```

use std::collections::BTreeSet;

use super::propagate::constant_address;
use crate::ir::{
    Block, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars, count_stmts,
    rewrite_stmts, walk_exprs, walk_stmts,
};
use crate::ir::{any_expr, any_stmt};
use crate::rewrite::Renaming;

const MOST_TRIPS: usize = 16;
const MOST_PASSES: usize = 4;
const MOST_UNROLLED_STATEMENTS: usize = 600;

/// Returns whether it unrolled any.
pub fn unroll_over_pointer_arrays(program: &mut Program) -> bool {
    let mut changed = false;
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let Some((body, trips)) = short_loop(program, out, &stmt) {
                let unrolled: Block = (0..trips)
                    .flat_map(|_| Renaming::of(program, body).with_buffers(program, body).copy(body))
                    .collect();
                *stmt.blocks_mut()[0] = unrolled;
                changed = true;
            }
            out.push(stmt);
        })
    });
    changed
}

/// The body and trip count of a loop whose counter chooses among local pointers.
fn short_loop<'a>(program: &Program, before: &[Stmt], stmt: &'a Stmt) -> Option<(&'a [Stmt], usize)> {
    let StmtKind::Labelled(label, inner) = &stmt.kind else { return None };
    let [Stmt { kind: StmtKind::Loop(body), .. }] = inner.as_slice() else { return None };
    let [test, middle @ .., step] = body.as_slice() else { return None };
    let (StmtKind::If { condition: is_done, then, otherwise, .. }, StmtKind::Assign(counter, next)) =
        (&test.kind, &step.kind)
    else {
        return None;
    };
    let StmtKind::Assign(started, first) = &before.last()?.kind else { return None };
    let is_counted =
        started == counter && then.first()?.kind == StmtKind::Exit(*label) && otherwise.is_empty();
    if !is_counted || assigned_vars(middle).contains(counter) {
        return None;
    }
    let most = match pointer_subscripts(program, middle).contains(counter) {
        true => MOST_TRIPS,
        false => (swaps_frames(program, middle) || has_passes(middle, *counter)).then_some(MOST_PASSES)?,
    };
    let values = std::iter::successors(Some(first.clone()), |value| Some(next.substitute(*counter, value)));
    let mut tests = values
        .take(most + 1)
        .map_while(|value| value.as_int().and(is_done.substitute(*counter, &value).as_int()));
    let trips = tests.position(|is_done| is_done != 0)?;
    (count_stmts(body) * trips <= MOST_UNROLLED_STATEMENTS).then_some((body, trips))
}

/// Whether a test of the counter alone moves or chooses pointers for the loops in `body`, as in the two
/// passes of a transform.
fn has_passes(body: &[Stmt], counter: VarId) -> bool {
    let is_on_counter = |test: &Expr| {
        test.uses(counter)
            && test
                .rewrite(&mut |part| (part.as_var() == Some(counter)).then(|| Expr::zero(part.ty())))
                .as_int()
                .is_some()
    };
    let sets_pointer = &mut |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if value.scalar() == Scalar::Pointer);
    let branches = &mut |stmt: &Stmt| {
        matches!(&stmt.kind, StmtKind::If { condition, .. } if is_on_counter(condition))
            && any_stmt(std::slice::from_ref(stmt), sets_pointer)
    };
    let selects = &mut |part: &Expr| matches!(part.kind(), ExprKind::Select(test, ..) if part.scalar() == Scalar::Pointer && is_on_counter(test));
    any_stmt(body, &mut Stmt::is_loop) && (any_stmt(body, branches) || any_expr(body, selects))
}

/// The variables that are the only one in a subscript of a local array of pointers.
fn pointer_subscripts(program: &Program, block: &[Stmt]) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    let mut add = |address: &Expr| {
        let mut vars = BTreeSet::new();
        let at_zero = address.rewrite(&mut |part| {
            vars.insert(part.as_var()?);
            Some(Expr::zero(part.ty()))
        });
        if vars.len() == 1
            && constant_address(&at_zero).is_some_and(|(buffer, _)| program[buffer].kind == BufferKind::Local)
        {
            found.append(&mut vars);
        }
    };
    walk_exprs(block, &mut |expr| match expr.kind() {
        ExprKind::Deref(address) if expr.scalar() == Scalar::Pointer => add(address),
        _ => {}
    });
    walk_stmts(block, &mut |stmt| match &stmt.kind {
        StmtKind::StoreThrough { pointer, value } if value.scalar() == Scalar::Pointer => add(pointer),
        _ => {}
    });
    found
}

/// Whether a body runs loops and then lets pointers change places, in a kernel that allocates.
fn swaps_frames(program: &Program, body: &[Stmt]) -> bool {
    let copies_a_pointer = |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if value.as_var().is_some() && value.scalar() == Scalar::Pointer);
    let swap = body.iter().rev().take_while(|stmt| stmt.blocks().is_empty());
    program.buffers.iter().any(|buffer| buffer.kind == BufferKind::Heap)
        && swap.filter(copies_a_pointer).count() > 1
        && any_stmt(body, &mut Stmt::is_loop)
}

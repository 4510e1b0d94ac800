//! Restores, after a step, what every step may rely on.

use super::names::name_loops;
use crate::analysis::facts::{Facts, OverflowTests};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Block, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, any_stmt, walk_stmts};
use crate::rewrite::split_variables;

/// With sizes below this, no bound that a step computes from them can overflow.
const LARGEST_SIZE: i64 = 1 << 36;

/// A longer bound comes from isl, which has simplified it, and proofs about it are slow.
const MOST_NODES: usize = 12;

/// Tidies the statements of the entry that `before` lacks, and returns the line of the first.
pub(super) fn after_step(program: &mut Program, before: &Block) -> Loc {
    name_loops(program, &|program, site| site.outer_loops(program).len());
    split_variables(program);
    let facts = Facts::at_entry(program).shallow();
    let finished = blocked_vector_loops(before);
    let (mut body, mut loc) = (Block::new(), Loc::NONE);
    for stmt in std::mem::take(program.body_mut()) {
        if before.contains(&stmt) {
            body.push(stmt);
        } else {
            loc = loc.or(stmt.loc);
            simplify(program, stmt, &facts, &finished, &mut body);
        }
    }
    *program.body_mut() = body;
    loc
}

/// Loops over blocks of vector code. They are long, so they are tidied again only if changed.
fn blocked_vector_loops(block: &Block) -> Vec<&Stmt> {
    let mut is_vector =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::For(For { mode: LoopMode::Vector { .. }, .. }));
    let mut found = Vec::new();
    walk_stmts(block, &mut |stmt| {
        let StmtKind::For(For { step: 2.., body, .. }) = &stmt.kind else { return };
        found.extend(any_stmt(body, &mut is_vector).then_some(stmt));
    });
    found
}

/// Drops decided branches, empty statements and needless extremes.
fn simplify(program: &mut Program, mut stmt: Stmt, facts: &Facts, finished: &[&Stmt], out: &mut Block) {
    if finished.contains(&&stmt) {
        return out.push(stmt);
    }
    let is_control = matches!(stmt.kind, StmtKind::For(_) | StmtKind::If { .. });
    for expr in stmt.exprs_mut() {
        *expr = if is_control && !expr.is_larger_than(MOST_NODES) {
            facts.simplify(expr)
        } else {
            canonical(expr)
        };
        if is_control {
            limit_sizes(program, expr, facts);
        }
    }
    for at in 0..stmt.blocks().len() {
        let inner = facts.inside(&stmt, at);
        let block = stmt.blocks_mut().swap_remove(at);
        std::mem::take(block).into_iter().for_each(|stmt| simplify(program, stmt, &inner, finished, block));
    }
    match stmt.kind {
        _ if is_control && stmt.blocks().iter().all(|block| block.is_empty()) => {}
        StmtKind::If { condition, then, otherwise, .. } if condition.as_int().is_some() => {
            out.extend(if condition.as_int() == Some(0) { otherwise } else { then });
        }
        _ => out.push(stmt),
    }
}

/// Requires the arguments in a bound to be small enough for it not to overflow.
fn limit_sizes(program: &mut Program, expr: &Expr, facts: &Facts) {
    if expr.ty() != Scalar::Index.into() {
        return expr.for_each_operand(&mut |operand| limit_sizes(program, operand, facts));
    }
    for (product, _) in Poly::of(expr).terms().filter(|(product, _)| !product.is_empty()) {
        let size = Poly::term(product.to_vec(), 1).to_expr();
        product
            .iter()
            .for_each(|atom| atom.for_each_operand(&mut |operand| limit_sizes(program, operand, facts)));
        let (least, greatest) = facts.range(&size);
        if facts.is_known_at_entry(&size) && greatest.max(-least) > LARGEST_SIZE.into() {
            let mut overflow = OverflowTests::default();
            overflow.cover(&size, facts);
            let is_small =
                Expr::index(-LARGEST_SIZE).at_most(size.clone()) & size.at_most(Expr::index(LARGEST_SIZE));
            program.require(
                Expr::all(overflow.take_tests()) & is_small,
                "the bounds of the new loops do not overflow",
            );
        }
    }
}

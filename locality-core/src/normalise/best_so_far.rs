//! Keeps the best item of a search in a variable, where the kernel keeps only its position and
//! reads it again for each comparison.
//!
//! ```text
//! for i  if x[i] < x[at]  at = i   =>   best = x[at];  for i  if x[i] < best { best = x[i]; at = i }
//! ```

use crate::analysis::effects::Effects;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Program, Stmt, StmtKind, UnaryOp, rewrite_stmts};

pub fn keep_best_items(program: &mut Program) {
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Loop(body) = &mut stmt.kind
                && let Some(test) = body.first().filter(|first| only_leaves(first)).cloned()
            {
                let firsts: Block = (1..body.len()).filter_map(|at| keep_best(program, body, at)).collect();
                // The first item is read only if the loop runs.
                out.extend(firsts.first().map(|_| test));
                out.extend(firsts);
            }
            out.push(stmt);
        })
    });
}

fn only_leaves(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::If { then, otherwise, .. } if otherwise.is_empty() && matches!(then[..], [Stmt { kind: StmtKind::Exit(_), .. }]))
}

/// Rewrites the statement at `at` if it is such a search, and gives what must stand before the loop.
fn keep_best(program: &mut Program, body: &mut Block, at: usize) -> Option<Stmt> {
    let StmtKind::If { condition, then, .. } = &body[at].kind else { return None };
    let [Stmt { kind: StmtKind::Assign(position, new), loc }] = &then[..] else { return None };
    let test =
        if let ExprKind::Unary(UnaryOp::Not, inverse) = condition.kind() { inverse } else { condition };
    let ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, a, b) = test.kind() else { return None };
    let is_best = |(best, item): &(&Expr, &Expr)| {
        best.reads_memory() && best.uses(*position) && best.substitute(*position, new) == **item
    };
    let (old, item) =
        [(a, b), (b, a)].into_iter().find(is_best).map(|(old, item)| (old.clone(), item.clone()))?;
    let others = Effects::of(&[&body[..at], body[at].blocks()[1], &body[at + 1..]].concat());
    if others.change(program, &old) || Effects::of(&body[1..at]).escapes || new.uses(*position) {
        return None;
    }
    let (best, loc) = (program.new_var("best", old.ty()), *loc);
    let condition = body[at].exprs_mut().remove(0);
    *condition = condition.rewrite(&mut |part| (*part == old).then(|| program.read(best)));
    body[at].blocks_mut()[0].insert(0, Stmt::assign(best, item, loc));
    Some(Stmt::assign(best, old, loc))
}

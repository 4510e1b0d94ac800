//! Gives each part of a loop's test an exit of its own, where one has a side effect.
//!
//! ```text
//! go = i > 0; if go { go = i != 0; i -= 1 }   =>   if !(i > 0) exit
//! if !go exit                                      go = i != 0; i -= 1; if !go exit
//! ```

use super::symbolic::nonzero_in;
use crate::bound::addressing::exit_test;
use crate::ir::BinaryOp;
use crate::ir::ExprKind;
use crate::ir::Scalar;
use crate::ir::{Block, Expr, Program, Stmt, StmtKind, rewrite_stmts};

pub fn part_loop_tests(program: &mut Program) {
    program.edit_bodies(|_, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Loop(body) = &mut stmt.kind
                && let Some(parted) = parted(body).or_else(|| count_apart(body))
            {
                *body = parted;
            }
            out.push(stmt);
        })
    });
}

/// In `while (n-- > 0 && *a == *b)` it is the first part that has the side effect.
fn count_apart(body: &[Stmt]) -> Option<Block> {
    let at = body.iter().position(|stmt| !matches!(stmt.kind, StmtKind::Assign(..))).filter(|at| *at > 0)?;
    let (parts, leave) = ((!exit_test(&body[at])?.clone()).conjuncts(), body[at].blocks()[0]);
    let (first, others) = parts.split_first().filter(|(_, others)| !others.is_empty() && leave.len() == 1)?;
    let saved = nonzero_in(first, true)?;
    let flag = body[..at].iter().rposition(|stmt| stmt.defined_vars() == [saved])?;
    let ExprKind::Cast(early) = body[flag].exprs()[0].kind() else { return None };
    let is_flag = early.scalar() == Scalar::Bool
        && !early.may_fail()
        && !matches!(first.kind(), ExprKind::Binary(BinaryOp::Lt, ..));
    is_flag.then_some(())?;
    let early_exit = Stmt::when(!early.clone(), [&body[flag..at], leave].concat(), body[at].loc);
    let late_exit = Stmt::when(!Expr::all(others.to_vec()), leave.clone(), body[at].loc);
    Some([&body[..flag], &[early_exit], &body[flag..at], &[late_exit], &body[at + 1..]].concat())
}

fn parted(body: &[Stmt]) -> Option<Block> {
    let [first, second, test, rest @ ..] = body else { return None };
    let (StmtKind::Assign(flag, early), StmtKind::If { condition, then, otherwise, .. }) =
        (&first.kind, &second.kind)
    else {
        return None;
    };
    let StmtKind::If { condition: ends, then: leave, otherwise: stay, .. } = &test.kind else { return None };
    let only_leaves = matches!(leave[..], [Stmt { kind: StmtKind::Exit(_), .. }]) && stay.is_empty();
    let is_chain = condition.as_var() == Some(*flag) && otherwise.is_empty() && *ends == !condition.clone();
    if !only_leaves || !is_chain || early.may_fail() || early.uses(*flag) {
        return None;
    }
    let exit_unless = |holds: &Expr| Stmt::when(!holds.clone(), leave.clone(), test.loc);
    // With its own value for a test, the second exit can be proved idle.
    let late = match then.last().map(|stmt| &stmt.kind) {
        Some(StmtKind::Assign(var, late)) if var == flag && !late.uses(*flag) && !late.may_fail() => late,
        _ => condition,
    };
    Some([&[first.clone(), exit_unless(early)], &then[..], &[exit_unless(late)], rest].concat())
}

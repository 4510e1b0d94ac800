//! Gives each part of a loop's test an exit of its own, where a later part has a side effect.
//!
//! ```text
//! go = i > 0; if go { go = i != 0; i -= 1 }   =>   if !(i > 0) exit
//! if !go exit                                      go = i != 0; i -= 1; if !go exit
//! ```

use crate::ir::{Block, Expr, Program, Stmt, StmtKind, rewrite_stmts};

pub fn part_loop_tests(program: &mut Program) {
    program.edit_bodies(|_, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Loop(body) = &mut stmt.kind
                && let Some(parted) = parted(body)
            {
                *body = parted;
            }
            out.push(stmt);
        })
    });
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

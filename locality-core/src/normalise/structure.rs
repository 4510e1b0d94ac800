//! Removes unreachable code, and turns exits into plain branches where no code is repeated.
//!
//! ```text
//! block { if c exit; f() }   =>   if !c  f()
//! ```

use std::mem::take;

use crate::ir::{Block, Label, Program, Stmt, StmtKind, exits_to, falls_through};

/// Each guard nests what follows it, so a block with more keeps its exits.
const MOST_GUARDS: usize = 32;

pub fn tidy_control_flow(program: &mut Program) {
    program.edit_bodies(|_, body| tidy(body));
}

fn tidy(block: Block) -> Block {
    let mut out = Block::with_capacity(block.len());
    for mut stmt in block {
        stmt.blocks_mut().into_iter().for_each(|inner| *inner = tidy(take(inner)));
        match stmt.kind {
            StmtKind::If { condition, then, otherwise, .. } => match condition.as_int() {
                Some(0) => out.extend(otherwise),
                Some(_) => out.extend(then),
                None if then.is_empty() && otherwise.is_empty() && !condition.may_fail() => {}
                None if then.is_empty() && !otherwise.is_empty() => {
                    out.push(Stmt::branch(!condition, otherwise, then, stmt.loc));
                }
                None => out.push(Stmt::branch(condition, then, otherwise, stmt.loc)),
            },
            StmtKind::Loop(body) if !falls_through(&body) => out.extend(body),
            StmtKind::Labelled(label, mut body) => {
                remove_exits(&mut body, label);
                if exits_to(&body, label) {
                    out.push(StmtKind::Labelled(label, body).at(stmt.loc));
                } else {
                    out.extend(body);
                }
            }
            StmtKind::Check(ref condition, _) if condition.as_int() == Some(1) => {}
            StmtKind::Assign(var, ref value) if value.as_var() == Some(var) => {}
            _ => out.push(stmt),
        }
        if !falls_through(&out) {
            break;
        }
    }
    out
}

/// Removes what exits it can from a block whose end is the end of `label`.
fn remove_exits(block: &mut Block, label: Label) {
    let guards: Vec<(usize, bool)> = (0..block.len().saturating_sub(1))
        .filter_map(|position| {
            let StmtKind::If { then, otherwise, .. } = &block[position].kind else { return None };
            let then_leaves = !falls_through(then);
            let leaves = then_leaves || !falls_through(otherwise);
            (leaves && exits_to(&block[position..=position], label)).then_some((position, then_leaves))
        })
        .collect();
    // Last to first, so that what follows a guard moves into its other branch only once.
    for &(position, then_leaves) in guards.iter().rev().filter(|_| guards.len() <= MOST_GUARDS) {
        let rest = block.split_off(position + 1);
        block[position].blocks_mut()[usize::from(then_leaves)].extend(rest);
    }
    match block.last_mut().map(|stmt| &mut stmt.kind) {
        Some(StmtKind::Exit(target)) if *target == label => drop(block.pop()),
        Some(StmtKind::If { condition, then, otherwise, .. }) => {
            remove_exits(then, label);
            remove_exits(otherwise, label);
            if then.is_empty() && !otherwise.is_empty() {
                *condition = !condition.clone();
                std::mem::swap(then, otherwise);
            }
        }
        _ => {}
    }
}

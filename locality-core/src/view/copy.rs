//! Copies of code, for versions and pieces of a loop.

use std::collections::BTreeMap;

use crate::analysis::poly::canonical;
use crate::ir::{Block, Expr, Program, Stmt, StmtKind, VarId, rewrite_exprs, rewrite_stmts};

/// A copy of `block` with these values, and with loop variables and labels of its own.
pub fn copy(block: &[Stmt], mut values: BTreeMap<VarId, Expr>, program: &mut Program) -> Block {
    let mut copy = rewrite_stmts(program.relabelled(block.to_vec()), &mut |mut stmt, out| {
        if let StmtKind::For(counted) = &mut stmt.kind {
            let own = values.entry(counted.var).or_insert_with(|| {
                let own = program.new_var(program[counted.var].name.clone(), program[counted.var].ty);
                program.read(own)
            });
            counted.var = own.as_var().unwrap_or(counted.var);
        }
        out.push(stmt);
    });
    rewrite_exprs(&mut copy, &mut |expr| values.get(&expr.as_var()?).cloned());
    tidy(&mut copy);
    copy
}

/// Puts `Index` arithmetic back in canonical form, and takes the branches that have become certain.
pub fn tidy(block: &mut Block) {
    *block = rewrite_stmts(std::mem::take(block), &mut |mut stmt, out| {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = canonical(expr));
        match stmt.kind {
            StmtKind::If { condition, then, .. } if condition == Expr::bool(true) => out.extend(then),
            _ => out.push(stmt),
        }
    });
}

//! Accesses a buffer directly where an alias is known to stand for it, so that a row pointer
//! into a swapped buffer is that buffer to later stages.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{
    Argument, Block, BufferId, Expr, ExprKind, Program, Stmt, StmtKind, rewrite_stmts, walk_exprs, walk_stmts,
};

pub fn forward_aliases(program: &mut Program) {
    program.edit_bodies(|_, mut body| {
        forward(&mut body, &mut BTreeMap::new());
        drop_unused_binds(body)
    });
}

/// The buffer whose storage this statement itself replaces.
fn rebound(stmt: &Stmt) -> Option<BufferId> {
    match stmt.kind {
        StmtKind::Bind { alias: buffer, .. } | StmtKind::Allocate { buffer, .. } => Some(buffer),
        _ => None,
    }
}

/// `bound` maps aliases to the buffers that hold the same storage at this point.
fn forward(block: &mut [Stmt], bound: &mut BTreeMap<BufferId, BufferId>) {
    for stmt in block {
        let resolve = |buffer: BufferId| bound.get(&buffer).copied().unwrap_or(buffer);
        for expr in stmt.exprs_mut() {
            *expr = expr.rewrite(&mut |part| match part.kind() {
                ExprKind::Load(buffer, offset) if bound.contains_key(buffer) => {
                    Some(Expr::load(resolve(*buffer), offset.clone(), part.ty(), part.loc()))
                }
                _ => None,
            });
        }
        match &mut stmt.kind {
            StmtKind::Store { buffer, .. } | StmtKind::Bind { target: Some(buffer), .. } => {
                *buffer = resolve(*buffer);
            }
            StmtKind::Call { arguments, .. } => {
                for argument in arguments {
                    if let Argument::Buffer(Some(buffer)) = argument {
                        *buffer = resolve(*buffer);
                    }
                }
            }
            _ => {}
        }
        walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
            if let Some(changed) = rebound(inner) {
                bound.retain(|alias, target| *alias != changed && *target != changed);
            }
        });
        if let StmtKind::Bind { alias, target: Some(target), member: None } = stmt.kind {
            bound.insert(alias, target);
        }
        stmt.blocks_mut().into_iter().for_each(|inner| forward(inner, &mut bound.clone()));
    }
}

fn drop_unused_binds(body: Block) -> Block {
    let mut pending = Vec::new();
    let mut sources: BTreeMap<BufferId, Vec<BufferId>> = BTreeMap::new();
    walk_exprs(&body, &mut |expr| {
        if let ExprKind::Load(buffer, _) | ExprKind::Present(buffer) | ExprKind::End(buffer) = expr.kind() {
            pending.push(*buffer);
        }
    });
    walk_stmts(&body, &mut |stmt| match &stmt.kind {
        StmtKind::Store { buffer, .. } | StmtKind::Free(buffer) => pending.push(*buffer),
        StmtKind::Bind { alias, target, .. } => sources.entry(*alias).or_default().extend(target),
        StmtKind::Call { arguments, .. } => pending.extend(arguments.iter().filter_map(Argument::buffer)),
        _ => {}
    });
    let mut used = BTreeSet::new();
    while let Some(buffer) = pending.pop() {
        used.insert(buffer);
        pending.extend(sources.remove(&buffer).unwrap_or_default());
    }
    rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
        StmtKind::Bind { alias, target, .. } if !used.contains(&alias) || target == Some(alias) => {}
        _ => out.push(stmt),
    })
}

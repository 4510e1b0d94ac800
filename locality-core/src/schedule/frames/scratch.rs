//! The life of the buffers that a kernel allocates for itself.

use crate::schedule::frames::Expr;
use std::collections::BTreeSet;

use crate::ir::{
    BufferId, BufferKind, ExprKind, Program, Site, Stmt, StmtKind, accesses, any_expr, any_stmt,
    rewrite_stmts, stored_buffers,
};

/// Whether only loads and stores of the entry that name it show what it holds.
pub fn is_temporary(program: &Program, buffer: BufferId) -> bool {
    let mut is_bound =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Bind { target: Some(it), .. } if it == buffer);
    let mut is_measured = |part: &Expr| matches!(*part.kind(), ExprKind::Begin(it) | ExprKind::End(it) | ExprKind::Present(it) if it == buffer);
    matches!(program[buffer].kind, BufferKind::Heap | BufferKind::Local)
        && program.functions.len() == 1
        && !any_stmt(program.body(), &mut is_bound)
        && !any_expr(program.body(), &mut is_measured)
}

/// Removes the allocation of a temporary that nothing accesses any more.
pub fn release_unused(program: &mut Program, buffer: BufferId) {
    if accesses(program.body()).iter().all(|access| access.buffer != buffer) {
        *program.body_mut() = rewrite_stmts(std::mem::take(program.body_mut()), &mut |stmt, out| {
            if !matches!(stmt.kind, StmtKind::Allocate { buffer: it, .. } | StmtKind::Free(it) if it == buffer)
            {
                out.push(stmt);
            }
        });
    }
}

/// The loops that only write zeros over the zeros that a temporary starts with, in program order.
pub fn needless_clears(program: &Program) -> Vec<Site> {
    let mut found = Vec::new();
    find_clears(program, &Site::everything(program), BTreeSet::new(), &mut found);
    found
}

pub fn drop_needless_clears(program: &mut Program) {
    needless_clears(program).iter().rev().for_each(|site| site.replace(program, Vec::new()));
}

fn find_clears(program: &Program, block: &Site, mut zeros: BTreeSet<BufferId>, found: &mut Vec<Site>) {
    for site in block.each() {
        let (stmt, stmts) = (site.stmt(program), site.stmts(program));
        let mut does_more = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Store { buffer, value, .. } => {
                !zeros.contains(buffer) || !matches!(value.kind(), ExprKind::Int(0) | ExprKind::Float(0))
            }
            kind => !matches!(kind, StmtKind::For(_)),
        };
        if stmt.as_loop().is_some() && !any_stmt(stmts, &mut does_more) {
            found.push(site);
            continue;
        }
        for position in 0..stmt.blocks().len() {
            let inside = if stmt.is_loop() { BTreeSet::new() } else { zeros.clone() };
            find_clears(program, &site.block(program, position), inside, found);
        }
        zeros = &zeros - &stored_buffers(stmts);
        if let StmtKind::Allocate { buffer, zeroed: true, .. } = stmt.kind {
            zeros.extend(is_temporary(program, buffer).then_some(buffer));
        }
    }
}

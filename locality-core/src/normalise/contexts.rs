//! Makes a local of a struct that the kernel allocates at its start and frees at its end, so that
//! the sizes and pointers in it can become variables.
//!
//! ```text
//! s = malloc(sizeof *s); s->n = n; ...; free(s)   =>   struct S s; s.n = n; ...
//! ```

use super::locals::plain_locals;
use super::propagate::constant_address;
use crate::ir::{BufferId, BufferKind, Program, Stmt, StmtKind};

/// Returns whether it made one.
pub fn localise_context(program: &mut Program) -> bool {
    let local = last_frees(program.body()).into_iter().find_map(|(at, buffer)| {
        let is_allocation = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Allocate { buffer: own, length, .. } => *own == buffer && length.as_int().is_some(),
            _ => false,
        };
        if program[buffer].kind != BufferKind::Heap || !program.body().iter().any(is_allocation) {
            return None;
        }
        let mut trial = program.clone();
        trial.buffers[buffer.0 as usize].kind = BufferKind::Local;
        trial.functions[0].body.remove(at);
        plain_locals(&trial).contains_key(&buffer).then_some(trial)
    });
    local.map(|local| *program = local).is_some()
}

/// The place and buffer of each `free` after which no memory is used, so that no fault is lost.
fn last_frees(body: &[Stmt]) -> Vec<(usize, BufferId)> {
    let is_idle = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::FreePointer(_) | StmtKind::Assign(..) | StmtKind::Return(_))
            && !stmt.exprs().into_iter().any(|expr| expr.reads_memory())
    };
    let freed = |(at, stmt): (usize, &Stmt)| match &stmt.kind {
        StmtKind::FreePointer(pointer) => {
            constant_address(pointer).filter(|(_, offset)| *offset == 0).map(|(buffer, _)| (at, buffer))
        }
        _ => None,
    };
    body.iter().enumerate().rev().take_while(|(_, stmt)| is_idle(stmt)).filter_map(freed).collect()
}

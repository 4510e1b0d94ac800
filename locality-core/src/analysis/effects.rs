//! What a piece of code may change.

use std::collections::BTreeSet;

use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Label, Program, Stmt, StmtKind, VarId, walk_stmts};

#[derive(Default)]
pub struct Effects {
    pub assigned: BTreeSet<VarId>,
    pub stored: BTreeSet<BufferId>,
    /// Buffers that are allocated or bound.
    renewed: BTreeSet<BufferId>,
    /// Buffers whose storage may end, which an alias of it feels too.
    ended: BTreeSet<BufferId>,
    pub calls: bool,
    pub checks: bool,
    /// Labels outside the code that it exits to.
    pub exits: BTreeSet<Label>,
    pub returns: bool,
    /// It may be left other than at its end.
    pub escapes: bool,
}

impl Effects {
    pub fn of(block: &[Stmt]) -> Effects {
        let mut effects = Effects::default();
        let mut labels = BTreeSet::new();
        walk_stmts(block, &mut |stmt| {
            effects.assigned.extend(stmt.defined_vars());
            match stmt.kind {
                StmtKind::Store { buffer, .. } => _ = effects.stored.insert(buffer),
                StmtKind::Bind { alias, .. } => _ = effects.renewed.insert(alias),
                StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) => {
                    _ = effects.ended.insert(buffer)
                }
                StmtKind::Call { .. } | StmtKind::CallOriginal => effects.calls = true,
                StmtKind::Check(..) => effects.checks = true,
                StmtKind::Labelled(label, _) => _ = labels.insert(label),
                StmtKind::Exit(label) if !labels.contains(&label) => _ = effects.exits.insert(label),
                StmtKind::Return(_) => effects.returns = true,
                _ => {}
            }
        });
        effects.escapes = effects.returns || !effects.exits.is_empty();
        effects
    }

    /// Whether the code may give `expr` another value.
    pub fn change(&self, program: &Program, expr: &Expr) -> bool {
        expr.contains(&mut |part| match *part.kind() {
            ExprKind::Var(var) => self.assigned.contains(&var),
            ExprKind::Load(buffer, _) => {
                self.calls
                    || self.resize(program, buffer)
                    || self.stored.iter().any(|stored| program.may_alias(*stored, buffer))
            }
            ExprKind::Begin(buffer) | ExprKind::End(buffer) | ExprKind::Present(buffer) => {
                self.resize(program, buffer)
            }
            _ => false,
        })
    }

    /// Whether the code may change the limits of a buffer.
    pub fn resize(&self, program: &Program, buffer: BufferId) -> bool {
        match program[buffer].kind {
            BufferKind::Slice | BufferKind::Table(_) => false,
            BufferKind::Heap | BufferKind::Alias(_) if self.calls => true,
            _ => {
                self.renewed.contains(&buffer)
                    || self.ended.iter().any(|ended| program.may_alias(*ended, buffer))
            }
        }
    }
}

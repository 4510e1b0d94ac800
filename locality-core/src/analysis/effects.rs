//! What a piece of code may change.

use crate::ir::Access;
use crate::ir::Vars;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use crate::ir::{
    BufferId, BufferKind, Expr, ExprKind, Label, Program, Stmt, StmtKind, VarId, accesses, any_expr,
    any_stmt, assigned_vars, stored_buffers, walk_stmts,
};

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
            BufferKind::Heap | BufferKind::Kept | BufferKind::Alias(_) if self.calls => true,
            _ => {
                self.renewed.contains(&buffer)
                    || self.ended.iter().any(|ended| program.may_alias(*ended, buffer))
            }
        }
    }
}

/// The buffers, aliases too, whose contents the block may change.
pub fn changed_buffers(program: &Program, block: &[Stmt]) -> BTreeSet<BufferId> {
    let stored = stored_buffers(block);
    let named = accesses(block).into_iter().map(|access| access.buffer);
    named.filter(|buffer| stored.iter().any(|other| program.may_alias(*buffer, *other))).collect()
}

/// A buffer and an offset.
pub type Elements = BTreeSet<(BufferId, Expr)>;

/// The elements that every run through `block` loads or stores.
pub fn sure_accesses(block: &[Stmt]) -> Elements {
    sure_before(block, Elements::new(), &mut BTreeMap::new())
}

/// Goes backward from what is sure after the block, and after each labelled block around it.
fn sure_before(block: &[Stmt], mut sure: Elements, at_labels: &mut BTreeMap<Label, Elements>) -> Elements {
    for stmt in block.iter().rev() {
        match &stmt.kind {
            StmtKind::Store { buffer, offset, .. } => _ = sure.insert((*buffer, offset.clone())),
            StmtKind::If { then, otherwise, .. } => {
                sure = &sure_before(then, sure.clone(), at_labels) & &sure_before(otherwise, sure, at_labels)
            }
            StmtKind::Labelled(label, body) => {
                at_labels.insert(*label, sure.clone());
                sure = sure_before(body, sure, at_labels);
            }
            _ => {
                let Effects { exits, returns, .. } = Effects::of(std::slice::from_ref(stmt));
                let is_sure_there = |label, element: &_| {
                    at_labels.get(label).is_some_and(|there: &Elements| there.contains(element))
                };
                if let StmtKind::Exit(label) = &stmt.kind {
                    sure = at_labels.get(label).cloned().unwrap_or_default();
                } else if returns || !exits.is_empty() {
                    sure.retain(|element| {
                        !returns && exits.iter().all(|label| is_sure_there(label, element))
                    });
                }
            }
        }
        sure.extend(
            stmt.exprs().into_iter().flat_map(Expr::sure_loads).map(|load| (load.buffer, load.offset)),
        );
    }
    sure
}

/// Whether the statement may be left other than at its end.
pub fn escapes(stmt: &Stmt) -> bool {
    Effects::of(std::slice::from_ref(stmt)).escapes
}

/// Whether the block has a loop that may end early, at any depth.
pub fn has_open_loop(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| stmt.is_loop() && escapes(stmt))
}

/// Whether `expr` has one value throughout `block`, whatever that stores.
pub fn is_invariant(expr: &Expr, block: &[Stmt]) -> bool {
    !expr.reads_memory() && !expr.uses_any(&assigned_vars(block))
}

impl Access {
    /// Whether its offset can be worked out before a loop that assigns these variables, given the loop's own.
    pub fn is_predictable(&self, assigned: &Vars) -> bool {
        !self.ty.is_vector() && self.offset.is_predictable(assigned)
    }
}

/// Whether the block holds only counted loops, branches, assignments and stores, all on scalars.
pub fn is_scalar_arithmetic(block: &[Stmt]) -> bool {
    use StmtKind::{Assign, For, If, Store};
    !any_stmt(block, &mut |stmt| !matches!(stmt.kind, Assign(..) | Store { .. } | If { .. } | For(_)))
        && !any_expr(block, &mut |part| part.ty().is_vector())
}

pub fn has_checks(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::Check(..)))
}

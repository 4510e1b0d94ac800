//! What each piece of code uses and defines.

use std::collections::BTreeSet;

use crate::ir::{
    Argument, Binding, BufferId, BufferKind, ExprKind, Fault, For, Function, LoopMode, Program, Stmt,
    StmtKind, VarId, any_stmt, stored_buffers, walk_stmts,
};

#[derive(Clone, Default)]
pub struct Uses {
    pub vars: BTreeSet<VarId>,
    pub buffers: BTreeSet<BufferId>,
}

impl Uses {
    fn add_own(&mut self, program: &Program, stmt: &Stmt) {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match *part.kind() {
                ExprKind::Var(var) => _ = self.vars.insert(var),
                ExprKind::Load(buffer, _) | ExprKind::End(buffer) | ExprKind::Present(buffer) => {
                    self.buffers.insert(buffer);
                }
                _ => {}
            });
        }
        match &stmt.kind {
            StmtKind::Store { buffer, .. }
            | StmtKind::Allocate { buffer, .. }
            | StmtKind::Prefetch { buffer, .. }
            | StmtKind::Free(buffer) => _ = self.buffers.insert(*buffer),
            StmtKind::Bind { alias, target, .. } => self.buffers.extend(target.iter().chain([alias])),
            StmtKind::Check(_, Fault { buffer: Some(buffer), .. }) => {
                self.buffers.extend(slices_behind(program, *buffer).chain([*buffer]));
            }
            StmtKind::Call { arguments, .. } => {
                self.buffers.extend(arguments.iter().filter_map(Argument::buffer));
            }
            _ => {}
        }
    }

    /// All that `block` reads or mentions.
    pub fn of(program: &Program, block: &[Stmt]) -> Uses {
        let mut uses = Uses::default();
        walk_stmts(block, &mut |stmt| uses.add_own(program, stmt));
        uses
    }

    /// What `block` takes from its surroundings: tables aside, all that it uses and does not define.
    pub fn outside(program: &Program, block: &[Stmt], params: &[Binding]) -> Uses {
        let mut uses = Uses::of(program, block);
        walk_stmts(block, &mut |stmt| {
            stmt.defined_vars().iter().for_each(|var| _ = uses.vars.remove(var));
            if let StmtKind::Allocate { buffer, .. } | StmtKind::Bind { alias: buffer, .. } = &stmt.kind
                && !program[*buffer].kind.is_in_table()
            {
                uses.buffers.remove(buffer);
            }
        });
        for param in params {
            match param {
                Binding::Var(var) => uses.vars.remove(var),
                Binding::Buffer(buffer) => uses.buffers.remove(buffer),
            };
        }
        uses.buffers.retain(|buffer| !matches!(program[*buffer].kind, BufferKind::Table(_)));
        uses
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let buffers = self.buffers.iter().copied().map(Binding::Buffer);
        buffers.chain(self.vars.iter().copied().map(Binding::Var)).collect()
    }
}

/// The caller's slices that `buffer` may stand for, if it is an alias.
pub fn slices_behind(program: &Program, buffer: BufferId) -> impl Iterator<Item = BufferId> {
    let is_slice = move |target: &BufferId| *target != buffer && program[*target].kind == BufferKind::Slice;
    program.targets(buffer).into_iter().filter(is_slice)
}

fn callees(program: &Program) -> impl Iterator<Item = (&Function, Uses)> {
    let outside = |function: &Function| Uses::outside(program, &function.body, &function.params);
    program.functions.iter().skip(1).map(move |function| (function, outside(function)))
}

pub fn shared_with_callees(program: &Program) -> Uses {
    callees(program).fold(Uses::default(), |mut all, (_, outside)| {
        all.vars.extend(outside.vars);
        all.buffers.extend(outside.buffers);
        all
    })
}

pub fn callees_free(program: &Program) -> bool {
    callees(program).any(|(function, outside)| {
        let is_own =
            |buffer: BufferId| program[buffer].kind == BufferKind::Heap && !outside.buffers.contains(&buffer);
        any_stmt(&function.body, &mut |stmt| matches!(stmt.kind, StmtKind::Free(buffer) if !is_own(buffer)))
    })
}

pub fn written_buffers(program: &Program) -> BTreeSet<BufferId> {
    let stored = program.blocks().flat_map(|block| stored_buffers(block));
    stored.flat_map(|buffer| program.targets(buffer).into_iter().chain([buffer])).collect()
}

/// Whether the loop is to run on threads and can: its body leaves only by its end or by failing.
pub fn is_outlined(counted: &For) -> bool {
    if counted.mode != LoopMode::Parallel {
        return false;
    }
    let (mut labels, mut is_closed) = (BTreeSet::new(), true);
    walk_stmts(&counted.body, &mut |stmt| match stmt.kind {
        StmtKind::Labelled(label, _) => _ = labels.insert(label),
        StmtKind::Exit(label) => is_closed &= labels.contains(&label),
        StmtKind::Return(_) | StmtKind::Call { .. } | StmtKind::Free(_) => is_closed = false,
        _ => {}
    });
    is_closed
}

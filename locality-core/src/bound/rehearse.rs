//! A dry run: the kernel's control flow and checks, without its loads and stores. It finds any
//! fault that follows from the scalar arguments before an element has been written.
//!
//! ```text
//! for i in 0..n                             =>   for i in 0..n  check i * i < y.len()
//!     check i * i < y.len(); y[i * i] = 0        for i in 0..n  y[i * i] = 0
//! ```

use crate::ir::falls_through;
use std::collections::BTreeSet;

use crate::analysis::effects::Effects;
use crate::ir::FaultKind;
use crate::ir::{
    Block, BufferKind, Expr, ExprKind, Label, Loc, Program, Role, Stmt, StmtKind, VarId, Vars, any_stmt,
    assigned_vars, rewrite_stmts,
};
use crate::rewrite::{Renaming, relabelled, remove_dead_code};

/// Code to run before the entry's body, or none where it could spare no buffer.
pub fn rehearsal(program: &mut Program) -> Block {
    let effects = Effects::of(program.body());
    let is_slice =
        |buffer| program.targets(buffer).iter().any(|target| program[*target].kind == BufferKind::Slice);
    if !effects.calls && !effects.stored.iter().copied().any(is_slice) {
        return Block::new();
    }
    let done = program.new_label();
    let (slice, _) = Slicer::slice(program, done);
    if !Effects::of(&slice).checks {
        return Block::new();
    }
    remove_dead_code(relabelled(program, &[StmtKind::Labelled(done, slice).at(Loc::NONE)]), &Vars::new())
}

/// Moves the guards of loops such as an FFT's stages into a dry run in the prologue, where they
/// follow from the scalar arguments. It skips every counted loop, so it is short.
pub fn move_guards_to_prologue(program: &mut Program) {
    if !any_stmt(program.body(), &mut |stmt| guard_of(stmt).is_some()) {
        return;
    }
    let done = program.new_label();
    let (slice, settled) = Slicer::slice(program, done);
    if !settled.iter().any(|stmt| guard_of(stmt).is_some()) {
        return;
    }
    let body = without(program.body(), &|stmt| settled.iter().any(|other| std::ptr::eq(*other, stmt)));
    *program.body_mut() = remove_dead_code(body, &Vars::new());

    let slice = remove_dead_code(vec![StmtKind::Labelled(done, slice).at(Loc::NONE)], &Vars::new());
    require_to_pass(program, &slice, "each stage stays inside its slices");
}

/// Runs a dry run in the prologue, and hands over the calls that fail one of its checks.
pub fn require_to_pass(program: &mut Program, dry_run: &[Stmt], purpose: &'static str) {
    // What the prologue assigns counts as constant, so the dry run needs variables of its own.
    let own = Renaming::of(program, dry_run).with_vars(program, assigned_vars(dry_run)).copy(dry_run);
    program.prologue.extend(rewrite_stmts(own, &mut |stmt, out| {
        out.push(match stmt.kind {
            StmtKind::Check(condition, _) => StmtKind::Require(condition, purpose).at(stmt.loc),
            _ => stmt,
        })
    }));
}

/// The guard that a loop has of its own, and what runs where that holds.
fn guard_of(stmt: &Stmt) -> Option<(&Expr, &Block)> {
    let StmtKind::If { condition, then, role: Role::Guard, .. } = &stmt.kind else { return None };
    Some((condition, then))
}

/// `block` without the checks and guards that are settled.
fn without(block: &[Stmt], is_settled: &dyn Fn(&Stmt) -> bool) -> Block {
    let mut out = Block::new();
    for stmt in block {
        if is_settled(stmt) {
            out.extend(guard_of(stmt).into_iter().flat_map(|(_, guarded)| without(guarded, is_settled)));
            continue;
        }
        let mut new = stmt.clone();
        new.blocks_mut()
            .into_iter()
            .zip(stmt.blocks())
            .for_each(|(new, old)| *new = without(old, is_settled));
        out.push(new);
    }
    out
}

struct Slicer<'a> {
    program: &'a Program,
    /// Variables whose values depend on memory.
    unknown: BTreeSet<VarId>,
    /// Blocks that memory decides when to leave.
    lost: BTreeSet<Label>,
    done: Label,
    /// The checks and guards that were taken, unless the dry run may end before the real one.
    taken: Option<Vec<&'a Stmt>>,
}

impl<'a> Slicer<'a> {
    /// The dry run, which ends by an exit to `done`, and what it is sure to find any fault of.
    fn slice(program: &'a Program, done: Label) -> (Block, Vec<&'a Stmt>) {
        let mut slicer =
            Slicer { program, unknown: BTreeSet::new(), lost: BTreeSet::new(), done, taken: None };
        loop {
            let before = (slicer.unknown.len(), slicer.lost.len());
            slicer.taken = Some(Vec::new());
            let slice = slicer.block(program.body());
            if before == (slicer.unknown.len(), slicer.lost.len()) {
                return (slice, slicer.taken.unwrap_or_default());
            }
        }
    }

    fn block(&mut self, block: &'a [Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            let is_known = stmt.exprs().into_iter().all(|expr| self.is_known(expr));
            if is_known && (matches!(stmt.kind, StmtKind::Check(..)) || guard_of(stmt).is_some()) {
                self.taken.iter_mut().for_each(|taken| taken.push(stmt));
            }
            if let Some((guard, guarded)) = guard_of(stmt).filter(|_| is_known) {
                out.push(Stmt::check(guard.clone(), FaultKind::OutOfBounds, stmt.loc));
                out.extend(self.block(guarded));
                continue;
            }
            let kind = match &stmt.kind {
                StmtKind::Assign(var, _) if is_known && !self.unknown.contains(var) => stmt.kind.clone(),
                StmtKind::Check(..) | StmtKind::Exit(_) if is_known => stmt.kind.clone(),
                StmtKind::If { condition, then, otherwise, .. } if is_known => StmtKind::If {
                    condition: condition.clone(),
                    then: self.block(then),
                    otherwise: self.block(otherwise),
                    role: Role::Choice,
                },
                StmtKind::Loop(body) => StmtKind::Loop(self.block(body)),
                StmtKind::Labelled(label, body) if !self.lost.contains(label) => {
                    StmtKind::Labelled(*label, self.block(body))
                }
                _ => {
                    let effects = Effects::of(std::slice::from_ref(stmt));
                    self.unknown.extend(effects.assigned);
                    self.lost.extend(effects.exits);
                    if !effects.returns {
                        continue;
                    }
                    self.taken.take_if(|_| !matches!(stmt.kind, StmtKind::Return(_)));
                    StmtKind::Exit(self.done)
                }
            };
            out.push(kind.at(stmt.loc));
            if !falls_through(&out) {
                break;
            }
        }
        out
    }

    fn is_known(&self, expr: &Expr) -> bool {
        !expr.contains(&mut |part| match part.kind() {
            ExprKind::Load(..) => true,
            ExprKind::Var(var) => self.unknown.contains(var),
            ExprKind::Begin(buffer) | ExprKind::End(buffer) | ExprKind::Present(buffer) => {
                self.program[*buffer].kind != BufferKind::Slice
            }
            _ => false,
        })
    }
}

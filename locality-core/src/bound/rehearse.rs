//! A dry run: the kernel's control flow and checks, without its loads and stores. It finds any
//! fault that follows from the scalar arguments before an element has been written.

use std::collections::BTreeSet;

use super::tidy::remove_dead_code;
use crate::analysis::effects::Effects;
use crate::ir::{Block, BufferKind, Expr, ExprKind, Label, Loc, Program, Stmt, StmtKind, VarId};

/// Code to run before the entry's body, or none where it could spare no buffer.
pub fn rehearsal(program: &mut Program) -> Block {
    let effects = Effects::of(program.body());
    let is_slice =
        |buffer| program.targets(buffer).iter().any(|target| program[*target].kind == BufferKind::Slice);
    if !effects.calls && !effects.stored.iter().copied().any(is_slice) {
        return Block::new();
    }
    let done = program.new_label();
    let mut slicer = Slicer { program, unknown: BTreeSet::new(), lost: BTreeSet::new(), done };
    let slice = loop {
        let before = (slicer.unknown.len(), slicer.lost.len());
        let slice = slicer.block(slicer.program.body());
        if before == (slicer.unknown.len(), slicer.lost.len()) {
            break slice;
        }
    };
    if !Effects::of(&slice).checks {
        return Block::new();
    }
    remove_dead_code(program.relabelled(vec![StmtKind::Labelled(done, slice).at(Loc::NONE)]))
}

struct Slicer<'a> {
    program: &'a Program,
    /// Variables whose values depend on memory.
    unknown: BTreeSet<VarId>,
    /// Blocks that memory decides when to leave.
    lost: BTreeSet<Label>,
    done: Label,
}

impl Slicer<'_> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            let is_known = stmt.exprs().into_iter().all(|expr| self.is_known(expr));
            let kind = match &stmt.kind {
                StmtKind::Assign(var, _) if is_known && !self.unknown.contains(var) => stmt.kind.clone(),
                StmtKind::Check(..) | StmtKind::Exit(_) if is_known => stmt.kind.clone(),
                StmtKind::If { condition, then, otherwise } if is_known => StmtKind::If {
                    condition: condition.clone(),
                    then: self.block(then),
                    otherwise: self.block(otherwise),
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
                    StmtKind::Exit(self.done)
                }
            };
            out.push(kind.at(stmt.loc));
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

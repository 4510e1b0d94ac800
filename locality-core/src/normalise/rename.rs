//! Copies of a function that share no variable, label or scratch buffer with it.

use std::collections::BTreeMap;

use crate::ir::{
    Binding, BufferId, BufferKind, Expr, ExprKind, Function, Label, Program, Stmt, StmtKind, VarId,
};

/// A copy of a function that still has its pointers.
pub fn fresh_copy(program: &mut Program, function: &Function) -> Function {
    let mut names =
        Names { program, vars: BTreeMap::new(), buffers: BTreeMap::new(), labels: BTreeMap::new() };
    let mut copy = function.clone();
    for param in &mut copy.params {
        if let Binding::Var(var) = param {
            *var = names.var(*var);
        }
    }
    names.block(&mut copy.body);
    copy
}

struct Names<'a> {
    program: &'a mut Program,
    vars: BTreeMap<VarId, VarId>,
    buffers: BTreeMap<BufferId, BufferId>,
    labels: BTreeMap<Label, Label>,
}

impl Names<'_> {
    fn var(&mut self, var: VarId) -> VarId {
        let program = &mut *self.program;
        *self.vars.entry(var).or_insert_with(|| program.new_var(program[var].name.clone(), program[var].ty))
    }

    fn buffer(&mut self, buffer: BufferId) -> BufferId {
        let program = &mut *self.program;
        if !matches!(program[buffer].kind, BufferKind::Local | BufferKind::Heap) {
            return buffer;
        }
        *self.buffers.entry(buffer).or_insert_with(|| {
            program.buffers.push(program[buffer].clone());
            BufferId(program.buffers.len() as u32 - 1)
        })
    }

    fn block(&mut self, block: &mut [Stmt]) {
        for stmt in block {
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| self.leaf(part));
            }
            match &mut stmt.kind {
                StmtKind::Assign(var, _) => *var = self.var(*var),
                StmtKind::Call { results, .. } => results.iter_mut().for_each(|var| *var = self.var(*var)),
                StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) => *buffer = self.buffer(*buffer),
                StmtKind::Labelled(label, _) | StmtKind::Exit(label) => {
                    *label = *self.labels.entry(*label).or_insert_with(|| self.program.new_label());
                }
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
        }
    }

    fn leaf(&mut self, expr: &Expr) -> Option<Expr> {
        let kind = match *expr.kind() {
            ExprKind::Var(var) => ExprKind::Var(self.var(var)),
            ExprKind::Address(buffer) => ExprKind::Address(self.buffer(buffer)),
            _ => return None,
        };
        Some(Expr::new(kind, expr.ty(), expr.loc()))
    }
}

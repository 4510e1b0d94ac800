//! Copies of code, with labels, scratch buffers and variables of their own.

use std::collections::BTreeMap;

use crate::ir::{
    Binding, Block, BufferId, Expr, ExprKind, Function, Label, Program, Stmt, StmtKind, VarId, assigned_vars,
    walk_stmts,
};

/// A copy of a function that still has its pointers.
pub fn fresh_copy(program: &mut Program, function: &Function) -> Function {
    let mut copy = function.clone();
    let params = copy.params.iter().filter_map(|param| param.var());
    let mut names = Names::default();
    names.add_vars(program, params.chain(assigned_vars(&copy.body)));
    names.add_labels(program, &copy.body);
    names.add_buffers(program, &copy.body);
    for param in &mut copy.params {
        if let Binding::Var(var) = param {
            rename(&names.vars, var);
        }
    }
    names.apply(&mut copy.body);
    copy
}

/// A copy of statements that still have their pointers, to run beside the original.
pub fn with_own_buffers(program: &mut Program, block: &[Stmt]) -> Block {
    let mut copy = with_own_labels(program, block);
    let mut names = Names::default();
    names.add_buffers(program, block);
    names.apply(&mut copy);
    copy
}

/// A copy of statements, to run in place of the original.
pub fn with_own_labels(program: &mut Program, block: &[Stmt]) -> Block {
    let (mut copy, mut names) = (block.to_vec(), Names::default());
    names.add_labels(program, block);
    names.apply(&mut copy);
    copy
}

#[derive(Default)]
struct Names {
    vars: BTreeMap<VarId, VarId>,
    buffers: BTreeMap<BufferId, BufferId>,
    labels: BTreeMap<Label, Label>,
}

fn rename<T: Copy + Ord>(names: &BTreeMap<T, T>, name: &mut T) {
    *name = *names.get(name).unwrap_or(name);
}

impl Names {
    fn add_vars(&mut self, program: &mut Program, vars: impl Iterator<Item = VarId>) {
        self.vars.extend(vars.map(|var| (var, program.new_var(program[var].name.clone(), program[var].ty))));
    }

    fn add_labels(&mut self, program: &mut Program, block: &[Stmt]) {
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Labelled(label, _) = stmt.kind {
                self.labels.insert(label, program.new_label());
            }
        });
    }

    fn add_buffers(&mut self, program: &mut Program, block: &[Stmt]) {
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Allocate { buffer, .. } = stmt.kind {
                self.buffers.insert(buffer, BufferId(program.buffers.len() as u32));
                program.buffers.push(program[buffer].clone());
            }
        });
    }

    fn apply(&self, block: &mut [Stmt]) {
        for stmt in block {
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| self.leaf(part));
            }
            match &mut stmt.kind {
                StmtKind::Assign(var, _) => rename(&self.vars, var),
                StmtKind::Call { results, .. } => results.iter_mut().for_each(|var| rename(&self.vars, var)),
                StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) => rename(&self.buffers, buffer),
                StmtKind::Labelled(label, _) | StmtKind::Exit(label) => rename(&self.labels, label),
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.apply(inner));
        }
    }

    fn leaf(&self, expr: &Expr) -> Option<Expr> {
        let kind = match expr.kind() {
            ExprKind::Var(var) => ExprKind::Var(*self.vars.get(var)?),
            ExprKind::Address(buffer) => ExprKind::Address(*self.buffers.get(buffer)?),
            _ => return None,
        };
        Some(Expr::new(kind, expr.ty(), expr.loc()))
    }
}

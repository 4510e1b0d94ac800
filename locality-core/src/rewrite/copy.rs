//! Copies of code, with labels, variables and scratch buffers of their own.

use std::collections::BTreeMap;

use crate::ir::{
    Binding, Block, BufferId, Expr, ExprKind, For, Function, Label, Program, Stmt, StmtKind, VarId,
    assigned_scalars, assigned_vars, walk_stmts,
};

/// The names that a copy has in place of the original's.
#[derive(Default)]
pub struct Renaming {
    vars: BTreeMap<VarId, VarId>,
    buffers: BTreeMap<BufferId, BufferId>,
    labels: BTreeMap<Label, Label>,
}

fn rename<T: Copy + Ord>(names: &BTreeMap<T, T>, name: &mut T) {
    *name = *names.get(name).unwrap_or(name);
}

impl Renaming {
    /// New labels for those of `block`, which every copy needs.
    pub fn of(program: &mut Program, block: &[Stmt]) -> Renaming {
        let mut labels = BTreeMap::new();
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Labelled(label, _) = stmt.kind {
                labels.insert(label, program.new_label());
            }
        });
        Renaming { labels, ..Renaming::default() }
    }

    pub fn with_vars(mut self, program: &mut Program, vars: impl IntoIterator<Item = VarId>) -> Renaming {
        self.vars.extend(vars.into_iter().map(|var| (var, program.new_var_like(var))));
        self
    }

    /// New buffers for those that `block` allocates. It must still have its pointers.
    pub fn with_buffers(mut self, program: &mut Program, block: &[Stmt]) -> Renaming {
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Allocate { buffer, .. } = stmt.kind
                && !program[buffer].kind.is_in_table()
            {
                self.buffers.insert(buffer, BufferId(program.buffers.len() as u32));
                program.buffers.push(program[buffer].clone());
            }
        });
        self
    }

    pub fn of_vars(vars: BTreeMap<VarId, VarId>) -> Renaming {
        Renaming { vars, ..Renaming::default() }
    }

    pub fn of_buffers(buffers: BTreeMap<BufferId, BufferId>) -> Renaming {
        Renaming { buffers, ..Renaming::default() }
    }

    pub fn copy(&self, block: &[Stmt]) -> Block {
        let mut copy = block.to_vec();
        self.apply(&mut copy);
        copy
    }

    fn apply(&self, block: &mut [Stmt]) {
        for stmt in block {
            for expr in stmt.exprs_mut().into_iter().filter(|_| self.vars.len() + self.buffers.len() > 0) {
                *expr = expr.rewrite(&mut |part| self.leaf(part));
            }
            match &mut stmt.kind {
                StmtKind::Assign(var, _) | StmtKind::For(For { var, .. }) => rename(&self.vars, var),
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

/// A copy with labels of its own.
pub fn relabelled(program: &mut Program, block: &[Stmt]) -> Block {
    Renaming::of(program, block).copy(block)
}

/// A copy with labels and loop variables of its own.
pub fn copy(program: &mut Program, block: &[Stmt]) -> Block {
    let counters = &assigned_vars(block) - &assigned_scalars(block);
    Renaming::of(program, block).with_vars(program, counters).copy(block)
}

/// A copy of a function that still has its pointers, which shares nothing with it.
pub fn copy_function(program: &mut Program, function: &Function) -> Function {
    let (body, mut params) = (&function.body, function.params.clone());
    let vars = params.iter().filter_map(|param| param.var()).chain(assigned_vars(body));
    let names = Renaming::of(program, body).with_vars(program, vars).with_buffers(program, body);
    for param in &mut params {
        if let Binding::Var(var) = param {
            rename(&names.vars, var);
        }
    }
    Function {
        name: function.name.clone(),
        params,
        results: function.results.clone(),
        body: names.copy(body),
    }
}

//! Moves sizes that follow from the arguments in a roundabout way into the prologue, where
//! guards can read them: a field of a struct, `dims[1]`, or a radius computed from a float.
//!
//! ```text
//! for i in 0..dims[1]  ...   =>   prologue: require 1 < dims.len(); n = dims[1]
//!                                 for i in 0..n  ...
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::addressing::Addressing;
use crate::analysis::facts::Facts;
use crate::ir::{
    BufferId, BufferKind, Expr, ExprKind, Program, Stmt, StmtKind, VarId, rewrite_exprs, rewrite_stmts,
    walk_stmts,
};

/// More than a struct of sizes has; the rest are data.
const MOST_LOADS: usize = 32;

pub fn move_to_prologue(program: &mut Program, addressing: &mut Addressing, viewed: &BTreeSet<BufferId>) {
    move_loads(program, addressing, viewed);
    move_float_arithmetic(program, addressing);
}

fn move_loads(program: &mut Program, addressing: &mut Addressing, viewed: &BTreeSet<BufferId>) {
    let mut is_constant: BTreeMap<BufferId, bool> = BTreeMap::new();
    let mut moved: BTreeMap<Expr, Expr> = BTreeMap::new();
    for load in &addressing.loads {
        let ExprKind::Load(buffer, offset) = load.kind() else { continue };
        let Some(first) = offset.as_int().and_then(|first| u32::try_from(first).ok()) else { continue };
        let is_constant = *is_constant.entry(*buffer).or_insert_with(|| {
            program[*buffer].kind == BufferKind::Slice
                && !viewed.contains(buffer)
                && !program.is_written(*buffer)
        });
        if is_constant && moved.len() < MOST_LOADS {
            let var = program.new_var(format!("{}_{first}", program[*buffer].name), load.ty());
            // The load's own check stays where it was, and reports a slice that is too short.
            let is_there =
                Expr::index(i64::from(first) + i64::from(load.ty().lanes)).at_most(Expr::end(*buffer));
            let value = Expr::select(is_there, load.clone(), Expr::zero(load.ty()));
            program.prologue.push(Stmt::assign(var, value, load.loc()));
            moved.insert(load.clone(), program.read(var));
        }
    }
    if !moved.is_empty() {
        let mut replace = |expr: &Expr| moved.get(expr).cloned();
        addressing.loads = addressing.loads.iter().map(|load| load.rewrite(&mut replace)).collect();
        program.functions.iter_mut().for_each(|function| rewrite_exprs(&mut function.body, &mut replace));
    }
}

fn move_float_arithmetic(program: &mut Program, addressing: &Addressing) {
    let mut assignments: BTreeMap<VarId, u32> = BTreeMap::new();
    walk_stmts(program.body(), &mut |stmt| {
        stmt.defined_vars().iter().for_each(|var| *assignments.entry(*var).or_default() += 1);
    });
    let mut facts = Facts::at_entry(program);
    let body = rewrite_stmts(std::mem::take(program.body_mut()), &mut |stmt, out| match &stmt.kind {
        StmtKind::Assign(var, value)
            if addressing.vars.contains(var)
                && assignments[var] == 1
                && value.contains(&mut |part| part.scalar().is_float())
                && facts.is_known_at_entry(value) =>
        {
            facts.declare_at_entry(*var);
            program.prologue.push(stmt);
        }
        _ => out.push(stmt),
    });
    *program.body_mut() = body;
}

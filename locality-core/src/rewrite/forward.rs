//! Forward substitution into subscripts, which lays their strides bare.
//!
//! ```text
//! at = 2 * i; y[at + 1] = ...   =>   at = 2 * i; y[2 * i + 1] = ...
//! ```

use crate::analysis::effects::Effects;
use crate::analysis::liveness::exposed;
use crate::ir::rewrite_exprs;
use crate::ir::walk_exprs;
use crate::ir::walk_stmts;
use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::effects::changed_buffers;
use crate::analysis::poly::canonical;
use crate::ir::{Block, BufferId, Expr, ExprKind, Program, Scalar, StmtKind, VarId, Vars, assigned_vars};

const MOST_FORWARDED_NODES: usize = 60;

/// Writes integer variables out in the offsets that use them, and makes those canonical.
pub fn forward_offsets(program: &Program, body: &mut Block) {
    Forward { stored: changed_buffers(program, body), values: BTreeMap::new() }.block(body);
}

#[derive(Clone)]
struct Forward {
    stored: BTreeSet<BufferId>,
    values: BTreeMap<VarId, Expr>,
}

impl Forward {
    fn forget(&mut self, vars: &Vars) {
        self.values.retain(|var, value| !vars.contains(var) && !value.uses_any(vars));
    }

    fn in_full(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| part.as_var().and_then(|var| self.values.get(&var).cloned()))
    }

    fn in_offsets(&self, expr: &Expr) -> Expr {
        match expr.scalar() {
            Scalar::Index => canonical(&self.in_full(expr)),
            _ => expr.map_operands(&mut |operand| self.in_offsets(operand)),
        }
    }

    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            let assigned = assigned_vars(std::slice::from_ref(stmt));
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.in_offsets(expr));
            let defined = match &stmt.kind {
                StmtKind::Assign(var, value) if value.scalar().is_integer() => {
                    Some((*var, self.in_full(value)))
                }
                _ => None,
            };
            self.forget(&assigned);
            stmt.blocks_mut().into_iter().for_each(|inner| self.clone().block(inner));
            if let Some((var, value)) = defined {
                // What comes from floats is cheaper worked out in lanes and taken from there.
                let stays = |part: &Expr| {
                    part.scalar().is_float()
                        || matches!(part.kind(), ExprKind::Load(from, _) if self.stored.contains(from))
                };
                let is_small = value.size() <= MOST_FORWARDED_NODES;
                if is_small && !value.uses(var) && !value.contains(&mut |part| stays(part)) {
                    self.values.insert(var, value);
                }
            }
        }
    }
}

/// A larger tree is hard to read in the generated C.
const LARGEST_TREE: usize = 120;
const LARGEST_INVARIANT: usize = 24;

/// Writes out the temporaries of a loop's body that are read only once, or that the loop does not
/// change, so that patterns and ranges can be seen whole. Those in `live` are read after an iteration.
pub fn forward_values(program: &Program, mut body: Block, var: VarId, live: &Vars) -> Block {
    let mut assignments = BTreeMap::<VarId, u32>::new();
    walk_stmts(&body, &mut |stmt| {
        stmt.defined_vars().iter().for_each(|var| *assignments.entry(*var).or_default() += 1)
    });
    let changing: Vars = assignments.keys().copied().chain([var]).collect();
    let read_first = exposed(&body);
    let is_temporary = |var: &VarId| assignments.get(var) == Some(&1) && !read_first.contains(var);

    let mut invariants = BTreeMap::<VarId, Expr>::new();
    walk_stmts(&body, &mut |stmt| {
        let StmtKind::Assign(var, value) = &stmt.kind else { return };
        let value = value.rewrite(&mut |part| invariants.get(&part.as_var()?).cloned());
        let is_free = value.is_predictable(&changing) && !value.is_larger_than(LARGEST_INVARIANT);
        if is_temporary(var) && value.scalar().is_integer() && is_free {
            invariants.insert(*var, value);
        }
    });
    rewrite_exprs(&mut body, &mut |part| invariants.get(&part.as_var()?).cloned());

    let mut reads = BTreeMap::<VarId, u32>::new();
    walk_exprs(&body, &mut |part| {
        part.as_var().into_iter().for_each(|var| *reads.entry(var).or_default() += 1)
    });
    reads.retain(|var, count| *count == 1 && is_temporary(var) && !live.contains(var));
    forward_single_uses(program, body, &reads.into_keys().collect())
}

fn forward_single_uses(program: &Program, block: Block, single: &Vars) -> Block {
    let (mut out, mut pending, mut forwarded) = (Block::new(), BTreeMap::<VarId, Expr>::new(), Vars::new());
    for mut stmt in block {
        let is_loop = stmt.is_loop();
        for expr in stmt.exprs_mut().into_iter().filter(|_| !is_loop) {
            let sure: Vars = expr.sure_parts().into_iter().filter_map(Expr::as_var).collect();
            let mut room = LARGEST_TREE.saturating_sub(expr.size());
            *expr = outside_offsets(expr, &mut |var| {
                // A load that moved under a condition would need a mask.
                let value = pending.get(&var).filter(|value| sure.contains(&var) || !value.may_fail())?;
                room = room.checked_sub(value.size())?;
                forwarded.insert(var);
                pending.remove(&var)
            });
        }
        for inner in stmt.blocks_mut() {
            *inner = forward_single_uses(program, std::mem::take(inner), single);
        }
        let effects = Effects::of(std::slice::from_ref(&stmt));
        let is_straight = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. });
        pending.retain(|_, value| is_straight && !effects.change(program, value));
        if let StmtKind::Assign(var, value) = &stmt.kind
            && single.contains(var)
        {
            pending.insert(*var, value.clone());
        }
        out.push(stmt);
    }
    out.retain(|stmt| !matches!(&stmt.kind, StmtKind::Assign(var, _) if forwarded.contains(var)));
    out
}

fn outside_offsets(expr: &Expr, value: &mut dyn FnMut(VarId) -> Option<Expr>) -> Expr {
    match expr.kind() {
        _ if expr.scalar() == Scalar::Index => expr.clone(),
        ExprKind::Var(var) => value(*var).unwrap_or(expr.clone()),
        _ => expr.map_operands(&mut |operand| outside_offsets(operand, value)),
    }
}

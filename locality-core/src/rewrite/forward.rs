//! Forward substitution into subscripts, which lays their strides bare.
//!
//! ```text
//! at = 2 * i; y[at + 1] = ...   =>   at = 2 * i; y[2 * i + 1] = ...
//! ```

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

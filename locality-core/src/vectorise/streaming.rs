//! A version of a loop for output too large for the caches. Its stores bypass them, which saves
//! reading each line from memory only to overwrite it.

use std::collections::BTreeSet;

use super::memory::{Stride, stride};
use super::stages::Builder;
use crate::analysis::poly::canonical;
use crate::ir::pseudo::{ADDRESS, STREAMED};
use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, For, LoopMode, Program, Scalar, Stmt, StmtKind,
    walk_exprs, walk_stmts,
};
use crate::machine::Isa;

/// The ends of a run are stored in the usual way, so a shorter one gains nothing.
const FEWEST_BYTES_IN_A_RUN: i64 = 1024;
const LINE_BYTES: i64 = 64;

/// What decides whether a loop's output is large.
#[derive(Clone)]
pub struct Traffic {
    /// The slices that the program never reads.
    pub outputs: BTreeSet<BufferId>,
    /// How often the enclosing loops run this one.
    pub repeats: Expr,
    pub cache_bytes: u64,
}

impl Traffic {
    pub fn new(program: &Program, cache_bytes: u64) -> Traffic {
        let buffers = (0..program.buffers.len() as u32).map(BufferId);
        let mut outputs: BTreeSet<BufferId> =
            buffers.filter(|id| program[*id].kind == BufferKind::Slice).collect();
        for function in &program.functions {
            walk_exprs(&function.body, &mut |part| {
                if let ExprKind::Load(buffer, _) = part.kind() {
                    program.targets(*buffer).iter().for_each(|target| _ = outputs.remove(target));
                }
            });
        }
        Traffic { outputs, repeats: Expr::index(1), cache_bytes }
    }
}

impl Builder<'_> {
    /// The body's only store, if it fills an output element by element.
    fn sole_output(&self, traffic: &Traffic) -> Option<(BufferId, Expr)> {
        let mut stores = 0;
        walk_stmts(&self.plan.body, &mut |stmt| {
            stores += u32::from(matches!(stmt.kind, StmtKind::Store { .. }))
        });
        let assigned = crate::ir::assigned_vars(&self.plan.body);
        self.plan.body.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Store { buffer, offset, .. } if stores == 1 && traffic.outputs.contains(buffer) => {
                let is_next = matches!(stride(offset, self.plan.var, &self.plan.varying), Stride::Near(1));
                let is_plain = !offset.reads_memory() && !super::variables::uses_any(offset, &assigned);
                (is_next && is_plain).then(|| (*buffer, offset.clone()))
            }
            _ => None,
        })
    }

    /// The condition for streaming, and the whole loop for that case. `body` is one vector of `lanes`.
    pub fn streaming(&mut self, traffic: &Traffic, mut body: Block, lanes: u32) -> Option<(Expr, Block)> {
        let (buffer, offset) = self.sole_output(traffic).filter(|_| self.plan.isa >= Isa::Avx2)?;
        let (element, loc) = (self.program[buffer].element, self.plan.loc);
        let size = i64::from(element.bytes());
        let value = body.iter_mut().find_map(|stmt| match &mut stmt.kind {
            StmtKind::Store { value, mask: None, .. } if value.ty() == element.lanes(lanes) => Some(value),
            _ => None,
        })?;
        *value = Expr::new(ExprKind::Call(STREAMED.into(), vec![value.clone()]), value.ty(), loc);

        let first = Expr::load(
            buffer,
            canonical(&offset.substitute(self.plan.var, &self.counted.start)),
            element,
            loc,
        );
        let address = Expr::new(ExprKind::Call(ADDRESS.into(), vec![first]), Scalar::U64, loc);
        let below =
            |bytes: i64| (Expr::zero(Scalar::U64) - address.clone()) & Expr::int(Scalar::U64, bytes - 1);
        let most = Expr::index((traffic.cache_bytes as i64) / size);
        let is_large = Expr::all([
            most.clone().at_most(Expr::end(buffer)),
            Expr::index(FEWEST_BYTES_IN_A_RUN / size).at_most(self.count.clone()),
            most.at_most(traffic.repeats.clone() * self.count.clone()),
            below(size).equals(Expr::zero(Scalar::U64)),
        ]);
        if i64::from(lanes) * size < 16
            || self.count.as_int().is_some_and(|count| count < (FEWEST_BYTES_IN_A_RUN / size).into())
        {
            return None;
        }

        let name = self.program[self.plan.var].name.clone();
        let [aligned, past] =
            ["aligned", "past"].map(|suffix| self.program.new_var(format!("{name}_{suffix}"), Scalar::Index));
        let head =
            Expr::binary(BinaryOp::Div, below(LINE_BYTES), Expr::int(Scalar::U64, size)).cast(Scalar::Index);
        let (start, end) = (self.program.read(aligned), self.counted.end.clone());
        let whole_lines =
            end.clone() - (end - start.clone()).floor_mod(Expr::index((LINE_BYTES / size).max(lanes.into())));
        let block = vec![
            Stmt::assign(aligned, self.counted.start.clone() + head, loc),
            Stmt::assign(past, canonical(&whole_lines), loc),
            For { end: start.clone(), mode: LoopMode::Few, ..self.counted.clone() }.at(loc),
            For { step: lanes.into(), ..For::new(self.plan.var, start, self.program.read(past), body) }
                .at(loc),
            self.scalar_loop(self.program.read(past)),
        ];
        Some((is_large, block))
    }
}

//! Prefetches what the hardware does not: permuted elements, and lines that are stored to in part.

use std::collections::BTreeSet;

use super::{Step, Views};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, BufferId, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, assigned_vars,
    rewrite_stmts, walk_exprs, walk_stmts,
};
use crate::machine::Machine;

/// How many iterations ahead a permuted element is fetched: enough to cover a page walk.
const PERMUTED_AHEAD: i64 = 96;
/// How far ahead a strided store fetches its line.
const STRIDED_AHEAD_BYTES: i128 = 2048;
/// More streams than this get none.
const MOST_HINTS: usize = 8;

/// Adds hints to each innermost loop, for slices too large for the cache.
pub fn prefetch(program: &mut Program, views: &Views, machine: &Machine) {
    let steps = views.paths().flat_map(|path| &path.steps);
    let tables = steps
        .filter_map(|step| if let Step::Permute { table, .. } = step { Some(*table) } else { None })
        .collect();
    let memories = views.viewed.iter().map(super::Viewed::memory).collect();
    let hints = Hints { tables, memories, machine };
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::For(counted) = &mut stmt.kind {
                let own = hints.of(counted, program);
                counted.body.splice(0..0, own);
            }
            out.push(stmt);
        })
    });
}

struct Hints<'a> {
    tables: BTreeSet<BufferId>,
    memories: BTreeSet<BufferId>,
    machine: &'a Machine,
}

impl Hints<'_> {
    fn of(&self, counted: &For, program: &Program) -> Block {
        let span = (Poly::of(&counted.end) - Poly::of(&counted.start)).as_constant();
        if counted.mode == LoopMode::Few || span.is_some_and(|span| span < PERMUTED_AHEAD.into()) {
            return Block::new();
        }
        let mut accesses = BTreeSet::new();
        walk_stmts(&counted.body, &mut |stmt| {
            if let StmtKind::Store { buffer, offset, .. } = &stmt.kind {
                accesses.insert((*buffer, offset.clone(), true));
            }
        });
        walk_exprs(&counted.body, &mut |expr| {
            if let ExprKind::Load(buffer, offset) = expr.kind() {
                accesses.insert((*buffer, offset.clone(), false));
            }
        });
        let assigned = assigned_vars(&counted.body);
        let mut wanted = BTreeSet::new();
        for (buffer, offset, is_store) in accesses {
            let is_early = !offset.ty().is_vector() && !assigned.iter().any(|var| offset.uses(*var));
            if self.memories.contains(&buffer) && is_early && offset.uses(counted.var) {
                let bytes = program[buffer].element.bytes().into();
                let ahead = self.permuted(&offset, counted, program);
                wanted.extend(
                    ahead
                        .or_else(|| strided(&offset, counted, bytes).filter(|_| is_store))
                        .map(|at| (buffer, at)),
                );
            }
        }
        let hint = |(buffer, offset): (BufferId, Expr)| {
            let cached = self.machine.l3 / 2 / u64::from(program[buffer].element.bytes());
            let tables = self.tables.iter().filter(|table| reads(&offset, **table));
            let is_readable = Expr::all(tables.map(|table| Expr::index(0).less(Expr::end(*table))));
            let is_large = Expr::index(cached as i64).less(Expr::end(buffer));
            let (loc, hint) = (counted.body[0].loc, StmtKind::Prefetch { buffer, offset, for_write: false });
            Stmt::branch(is_large & is_readable, vec![hint.at(loc)], Vec::new(), loc)
        };
        if wanted.len() > MOST_HINTS { Block::new() } else { wanted.into_iter().map(hint).collect() }
    }

    /// The offset of a later iteration, which may not come, so each table is read within its length.
    fn permuted(&self, offset: &Expr, counted: &For, program: &Program) -> Option<Expr> {
        let can_fail = |part: &Expr| match part.kind() {
            ExprKind::Load(buffer, _) => !self.tables.contains(buffer),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => true,
            _ => false,
        };
        if !offset.reads_memory() || offset.contains(&mut |part| can_fail(part)) {
            return None;
        }
        let later =
            offset.substitute(counted.var, &(program.read(counted.var) + Expr::index(PERMUTED_AHEAD)));
        Some(canonical(&later.rewrite(&mut |part| match part.kind() {
            ExprKind::Load(table, at) => {
                let within = at.clone().lesser(Expr::end(*table) - Expr::index(1)).greater(Expr::index(0));
                Some(Expr::load(*table, within, part.ty(), part.loc()))
            }
            _ => None,
        })))
    }
}

fn reads(offset: &Expr, table: BufferId) -> bool {
    offset.contains(&mut |part| matches!(part.kind(), ExprKind::Load(buffer, _) if *buffer == table))
}

/// The offset some lines ahead, for a small stride other than 1. Neighbours share it.
fn strided(offset: &Expr, counted: &For, bytes: i128) -> Option<Expr> {
    let offset = Some(Poly::of(offset)).filter(|_| !offset.reads_memory())?;
    let stride = offset.linear_in(counted.var)?.0.as_constant()?;
    let line = offset.clone() - offset.constant_term();
    (2..=8).contains(&stride).then(|| (line + STRIDED_AHEAD_BYTES / bytes).to_expr())
}

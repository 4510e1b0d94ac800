//! Prefetches permuted elements, which the hardware cannot foresee.
//!
//! ```text
//! for i  f(x[p[i]])   =>   for i  { prefetch x[p[i + ahead]]; f(x[p[i]]) }
//! ```

use std::collections::BTreeSet;

use crate::analysis::poly::canonical;
use crate::ir::{
    BinaryOp, Block, BufferId, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, accesses,
    assigned_vars, rewrite_stmts,
};
use crate::mapping::{Path, Viewed, Views};
use crate::target::Machine;

/// How many iterations ahead an element is fetched: enough to cover a page walk.
const AHEAD: i64 = 96;
/// A loop with more permuted accesses than this gets no hints.
const MOST_HINTS: usize = 8;

/// Adds hints to the loops that step through a permutation, for slices too large for the cache.
pub fn prefetch(program: &mut Program, views: &Views, machine: &Machine) {
    let hints = Hints {
        tables: views.paths().flat_map(Path::tables).collect(),
        memories: views.viewed.iter().map(Viewed::memory).collect(),
        machine,
    };
    if hints.tables.is_empty() {
        return;
    }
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
        if counted.mode == LoopMode::Few || counted.constant_trips().is_some_and(|trips| trips < AHEAD.into())
        {
            return Block::new();
        }
        let mut accesses: BTreeSet<(BufferId, Expr)> =
            accesses(&counted.body).into_iter().map(|access| (access.buffer, access.offset)).collect();
        let assigned = assigned_vars(&counted.body);
        accesses.retain(|(buffer, offset)| {
            let is_early = offset.uses(counted.var) && !offset.uses_any(&assigned);
            self.memories.contains(buffer) && is_early && self.is_permuted(offset)
        });
        let wanted = accesses.iter().filter(|_| accesses.len() <= MOST_HINTS);
        wanted.map(|(buffer, offset)| self.hint(*buffer, offset, counted, program)).collect()
    }

    /// Whether `offset` goes through a table, and nothing else in it can fail.
    fn is_permuted(&self, offset: &Expr) -> bool {
        let mut can_fail = |part: &Expr| match part.kind() {
            ExprKind::Load(buffer, _) => !self.tables.contains(buffer),
            kind => matches!(kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..)),
        };
        offset.reads_memory() && !offset.ty().is_vector() && !offset.contains(&mut can_fail)
    }

    /// The later iteration may not come, so each table is read within its length.
    fn hint(&self, buffer: BufferId, offset: &Expr, counted: &For, program: &Program) -> Stmt {
        let cached = self.machine.l3 / 2 / u64::from(program[buffer].element.bytes());
        let mut is_wanted = Expr::index(cached as i64).less(Expr::end(buffer));
        let later = offset.substitute(counted.var, &(program.read(counted.var) + Expr::index(AHEAD)));
        let later = later.rewrite(&mut |part| {
            let ExprKind::Load(table, at) = part.kind() else { return None };
            is_wanted = is_wanted.clone() & Expr::index(0).less(Expr::end(*table));
            let within = at.clone().lesser(Expr::end(*table) - Expr::index(1)).greater(Expr::index(0));
            Some(Expr::load(*table, within, part.ty(), part.loc()))
        });
        let (loc, hint) =
            (counted.body[0].loc, StmtKind::Prefetch { buffer, offset: canonical(&later), for_write: false });
        Stmt::branch(is_wanted, vec![hint.at(loc)], Vec::new(), loc)
    }
}

//! Writes back exactly what was stored, by running the loops around the stores once more.
//!
//! ```text
//! for i in 0..n  t[2 * i] = f(i)   =>   for i in 0..n  t[2 * i] = f(i)
//!                                       for i in 0..n  x[2 * i] = t[2 * i]
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::copy::{Scratch, each_scalar};
use crate::analysis::bounds::Interval;
use crate::analysis::dependence::hazard;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::analysis::stride::{Record, split_field};
use crate::analysis::uses::uses_in;
use crate::ir::{
    Block, BufferId, Expr, For, Label, Loc, Program, Role, Scalar, Stmt, StmtKind, VarId, any_expr, any_stmt,
    assigned_vars, distinct_accesses,
};

/// Neighbouring stores become a loop from this many scalars.
const SHORTEST_RUN: i128 = 16;
/// The most statements that the copy may have.
const MOST_STATEMENTS: usize = 64;

/// `None` unless what is known outside `block` decides where it stores, and no store repeats itself.
/// `names` are the viewed buffer and its aliases.
pub fn replay(
    block: &[Stmt],
    names: &[BufferId],
    facts: &Facts,
    scratch: &Scratch,
    program: &mut Program,
) -> Option<Block> {
    let (end, assigned) = (program.new_label(), assigned_vars(block));
    let (vars, labels) = (BTreeMap::new(), BTreeMap::new());
    let mut copy = Slicer { names, scratch, program, facts, assigned, vars, labels, end }.block(block)?;
    copy.pop_if(|last| last.kind == StmtKind::Exit(end));
    let stores = uses_in(program, &copy, scratch.viewed, facts);
    let repeats = |store| hazard::find(std::slice::from_ref(store), &|_| true).is_some();
    let is_cheap = stores.len() <= MOST_STATEMENTS && !stores.iter().any(repeats);
    is_cheap.then(|| vec![StmtKind::Labelled(end, copy.clone()).at(scratch.loc)])
}

struct Slicer<'a> {
    names: &'a [BufferId],
    scratch: &'a Scratch,
    program: &'a mut Program,
    facts: &'a Facts,
    assigned: BTreeSet<VarId>,
    /// The copies of the enclosing loops' variables.
    vars: BTreeMap<VarId, Expr>,
    labels: BTreeMap<Label, Label>,
    end: Label,
}

impl Slicer<'_> {
    /// Whether `stmt` stores to the buffer, or can skip what follows it.
    fn matters(&self, stmt: &Stmt) -> bool {
        any_stmt(std::slice::from_ref(stmt), &mut |inner| match &inner.kind {
            StmtKind::Store { buffer, .. } => self.names.contains(buffer),
            StmtKind::Exit(label) => self.labels.contains_key(label),
            kind => matches!(kind, StmtKind::Return(_)),
        })
    }

    /// The same value after the kernel has run, if it can be had.
    fn again(&self, expr: &Expr) -> Option<Expr> {
        let is_lost = |part: &Expr| {
            part.as_var().is_some_and(|var| self.assigned.contains(&var) && !self.vars.contains_key(&var))
        };
        (self.facts.is_stable(expr) && !expr.contains(&mut |part| is_lost(part)))
            .then(|| expr.rewrite(&mut |part| self.vars.get(&part.as_var()?).cloned()))
    }

    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let (mut out, mut stored) = (Block::new(), BTreeMap::new());
        for stmt in block {
            match &stmt.kind {
                _ if !self.matters(stmt) => {}
                StmtKind::Store { buffer, offset, value, mask: None }
                    if *buffer == self.scratch.viewed && !offset.ty().is_vector() =>
                {
                    let offset = Poly::of(&self.again(offset)?);
                    let first = offset.constant_term();
                    let scalars: &mut BTreeSet<i128> = stored.entry(offset - first).or_default();
                    scalars.extend(first..first + i128::from(value.ty().lanes));
                }
                _ => {
                    self.flush(std::mem::take(&mut stored), &mut out);
                    self.stmt(stmt, &mut out)?;
                }
            }
        }
        self.flush(stored, &mut out);
        Some(out)
    }

    /// `stored` has, for each base offset, the distances from it that were stored to.
    fn flush(&mut self, stored: BTreeMap<Poly, BTreeSet<i128>>, out: &mut Block) {
        let scratch = self.scratch;
        for (base, scalars) in stored {
            let scalars: Vec<i128> = scalars.into_iter().collect();
            for run in scalars.chunk_by(|a, b| a + 1 == *b) {
                let at = |distance: i128| (base.clone() + distance).to_expr();
                if (run.len() as i128) < SHORTEST_RUN {
                    out.extend(run.iter().map(|&distance| scratch.scatter(at(distance), 1)));
                    continue;
                }
                let region = Interval { begin: at(run[0]), end: at(run[run.len() - 1] + 1) };
                out.push(each_scalar(&region, 1, scratch.loc, self.program, &mut |at| {
                    scratch.scatter(at, 1)
                }));
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt, out: &mut Block) -> Option<()> {
        let kind = match &stmt.kind {
            StmtKind::Return(_) => StmtKind::Exit(self.end),
            StmtKind::Exit(label) => StmtKind::Exit(self.labels[label]),
            StmtKind::Labelled(label, body) => {
                let own = self.program.new_label();
                self.labels.insert(*label, own);
                StmtKind::Labelled(own, self.block(body)?)
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                let (then, otherwise) = (self.block(then)?, self.block(otherwise)?);
                // Whatever the data, both arms may store to the same elements.
                if then == otherwise {
                    out.extend(then);
                    return Some(());
                }
                StmtKind::If { condition: self.again(condition)?, then, otherwise, role: Role::Choice }
            }
            StmtKind::For(counted) => return self.counted(counted, stmt.loc).map(|copy| out.extend(copy)),
            _ => return None,
        };
        out.push(kind.at(self.scratch.loc));
        Some(())
    }

    fn counted(&mut self, counted: &For, loc: Loc) -> Option<Block> {
        let (start, end) = (self.again(&counted.start)?, self.again(&counted.end)?);
        let var = self.program.new_var("copied", Scalar::Index);
        self.vars.insert(counted.var, self.program.read(var));
        let body = self.block(&counted.body)?;
        let is_used = any_expr(&body, &mut |expr| expr.as_var() == Some(var));
        let exits = any_stmt(&body, &mut |stmt| matches!(stmt.kind, StmtKind::Exit(_)));
        if !is_used {
            return Some(vec![Stmt::branch(start.less(end), body, Vec::new(), loc)]);
        }
        // Stores that may meet write the same value, so each can have a loop of its own.
        let parts = body.chunks(if exits || stores_stay_apart(&body) { body.len() } else { 1 });
        let copy = |part: &[Stmt]| {
            let plain = For::new(var, start.clone(), end.clone(), part.to_vec());
            For { step: counted.step, independent: !exits && stores_stay_apart(part), ..plain }.at(loc)
        };
        Some(parts.map(copy).collect())
    }
}

/// Whether each store has its own field of one record, so that no two reach the same element.
fn stores_stay_apart(block: &[Stmt]) -> bool {
    let stores = distinct_accesses(block).into_iter().filter(|access| access.is_store);
    let (records, fields): (BTreeSet<Record>, BTreeSet<i128>) =
        stores.map(|store| split_field(store.buffer, &store.offset)).unzip();
    let span = fields.last().zip(fields.first()).map_or(0, |(last, first)| last - first);
    let steps_past = |(_, base): &Record| {
        let step = base.terms().map(|(_, factor)| factor.abs()).min().unwrap_or(1);
        step > span && base.terms().all(|(_, factor)| factor % step == 0)
    };
    records.len() == 1 && (span == 0 || records.iter().all(steps_past))
}

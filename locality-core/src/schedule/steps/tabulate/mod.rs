//! `tabulate: i`
//!
//! ```text
//! for i, for j  y[i, j] *= cos(j)   =>   for j  t[j] = cos(j)
//!                                        for i, for j  y[i, j] *= t[j]
//! ```

mod invariant;

use std::collections::BTreeSet;

use super::Rewrite;
use crate::analysis::cost::{CALL, SLOW};
use crate::analysis::dependence::facts_at;
use crate::analysis::effects::is_invariant;
use crate::analysis::liveness::private_vars;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    Access, BinaryOp, Block, BufferKind, Expr, ExprKind, For, Program, Scalar, Site, Stmt, StmtKind, VarId,
    assigned_vars, distinct_accesses, has_loop, rewrite_exprs,
};
use crate::request::steps::Tabulate;
use crate::rewrite;
use crate::rewrite::{Renaming, remove_dead_code};
use crate::schedule::{Outcome, Refusal, Session};
use invariant::{Invariants, Sources};

/// A table that is not as long as a row of the data has at most this many bits in its length.
/// Larger calls take the general version.
const LENGTH_BITS: usize = 22;
const MOST_DIMENSIONS: usize = 3;

/// A value to look up, and the statement that uses it.
struct Entry {
    site: Site,
    value: Expr,
    sources: Sources,
}

impl Entry {
    /// The loops that the table runs over, outermost first.
    fn dimensions<'a>(&self, program: &'a Program) -> Vec<&'a For> {
        let around = self.site.outer_loops(program).into_iter().map(|outer| outer.counted(program));
        around.filter(|counted| self.sources.loops.contains(&counted.var)).collect()
    }

    /// Whether the table runs along a row that an innermost loop stores.
    fn is_row(&self, program: &Program) -> bool {
        let [row] = self.dimensions(program)[..] else { return false };
        let streams = |own: &Access| own.is_store && own.stride(row.var).is_near();
        !has_loop(&row.body) && distinct_accesses(&row.body).iter().any(streams)
    }

    fn pays(&self, program: &Program) -> bool {
        match self.sources.cost {
            CALL.. => !self.sources.loops.is_empty() && self.dimensions(program).len() <= MOST_DIMENSIONS,
            cost => cost >= SLOW && self.is_row(program),
        }
    }
}

impl Rewrite for Tabulate {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        session.require_scratch()?;
        let program = &mut session.program;
        anchor_windows(program, &site);
        let entries = entries(program, &site);
        if entries.is_empty() {
            return Err(Refusal::because(format!(
                "no costly value is the same in every iteration of `{}`",
                self.0
            )));
        }
        let (mut block, mut fills, mut stores) = (Block::new(), Block::new(), Vec::new());
        let original = program.clone();
        for entry in &entries {
            let (allocation, store) = look_up(program, &site, entry)?;
            block.push(allocation);
            stores.push((entry, store));
        }
        // Values that change with the same loops share them, and the variables that they need.
        for group in stores.chunk_by(|a, b| a.0.sources.loops == b.0.sources.loops) {
            let vars = group.iter().flat_map(|(entry, _)| entry.sources.vars.iter().copied()).collect();
            let fill = Slice { program: &original, stores: group, vars: &vars }.of(&site.body(&original));
            fills.extend(Renaming::default().with_vars(program, vars.clone()).copy(&fill));
        }
        let (mut counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let shared = &assigned_vars(&counted.body) - &private_vars(program, &site);
        counted.body = remove_dead_code(counted.body, &shared);
        block.push(Stmt::branch(counted.start.clone().less(counted.end.clone()), fills, Vec::new(), loc));
        block.push(counted.at(loc));
        site.replace(program, block);
        Ok(())
    }
}

impl Tabulate {
    /// Whether the loop has anything to put in a table.
    pub(in crate::schedule) fn applies(program: &Program, site: &Site) -> bool {
        let mut program = program.clone();
        anchor_windows(&mut program, site);
        !entries(&program, site).is_empty()
    }
}

/// Counts each inner loop that slides along with a fixed length from its own start.
fn anchor_windows(program: &mut Program, nest: &Site) {
    let stmts = nest.stmts(program);
    let slides = |inner: &For, length: &Expr| {
        !is_invariant(&inner.start, stmts)
            && is_invariant(length, stmts)
            && is_invariant(&inner.start, &inner.body)
    };
    let mut body = rewrite::anchor_windows(program, nest.counted(program).body.clone(), &slides);
    rewrite_exprs(&mut body, &mut cancelled);
    nest.counted_mut(program).body = body;
}

/// `part` in canonical form. A difference of counters that C takes in `int` wraps alike either way.
fn cancelled(part: &Expr) -> Option<Expr> {
    let counter = |side: &Expr| match side.kind() {
        ExprKind::Cast(index) if index.ty() == Scalar::Index.into() && side.scalar().is_integer() => {
            Some(index.clone())
        }
        _ => None,
    };
    match part.kind() {
        _ if part.scalar() == Scalar::Index => Some(canonical(part)),
        ExprKind::Binary(BinaryOp::Sub, a, b) => {
            Some(canonical(&(counter(a)? - counter(b)?)).cast(part.scalar()))
        }
        _ => None,
    }
}

/// The largest invariant parts of the other statements that are worth a table.
fn entries(program: &Program, nest: &Site) -> Vec<Entry> {
    let (invariant, mut entries) = (Invariants::of(program, nest), Vec::<Entry>::new());
    let is_user = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. }) && !invariant.sets(stmt)
    };
    for site in nest.search(program, &is_user) {
        let mut pending = site.stmt(program).exprs();
        let certain: Vec<&Expr> = pending.iter().copied().flat_map(Expr::sure_parts).collect();
        while let Some(value) = pending.pop() {
            let is_usable = value.scalar().is_float() && (!value.may_fail() || certain.contains(&value));
            let sources = invariant.at(&site, value).filter(|_| is_usable);
            match sources.map(|sources| Entry { site: site.clone(), value: value.clone(), sources }) {
                Some(entry) if entry.pays(program) => {
                    let is_known = entries.iter().any(|known| known.site == site && known.value == *value);
                    entries.extend((!is_known).then_some(entry));
                }
                _ => value.for_each_operand(&mut |operand| pending.push(operand)),
            }
        }
    }
    entries
}

/// Replaces the value with a load from a new table. Returns its allocation and the store that fills it.
fn look_up(program: &mut Program, nest: &Site, entry: &Entry) -> Outcome<(Stmt, Stmt)> {
    let (facts, loc) = (facts_at(program, nest), entry.site.stmt(program).loc);
    let (mut length, mut at, mut limits) = (Expr::index(1), Expr::index(0), Vec::new());
    let dimensions = entry.dimensions(program);
    for For { var, start, end, .. } in &dimensions {
        let count = Poly::of(end) - Poly::of(start);
        if !entry.is_row(program) {
            let longest = Poly::constant(1 << (LENGTH_BITS / dimensions.len()));
            let limit = facts.sufficient(&(longest - count.clone()));
            limits.push(limit.ok_or_else(|| Refusal::because("the length of a table has no bound"))?);
        }
        at = at * count.to_expr() + program.read(*var) - start.clone();
        length = length * count.to_expr().greater(Expr::index(0));
    }
    limits.into_iter().for_each(|limit| program.require(limit, "tables are short"));
    let table = program.new_buffer("table", entry.value.scalar(), BufferKind::Local);
    let (mut user, found) =
        (entry.site.stmts(program).to_vec(), Expr::load(table, at.clone(), entry.value.ty(), loc));
    rewrite_exprs(&mut user, &mut |part| (*part == entry.value).then(|| found.clone()));
    entry.site.replace(program, user);
    let allocation = StmtKind::Allocate { buffer: table, length, zeroed: false }.at(loc);
    Ok((allocation, Stmt::store(table, at, entry.value.clone(), loc)))
}

/// The part of a loop's body that fills some tables.
struct Slice<'a> {
    program: &'a Program,
    stores: &'a [(&'a Entry, Stmt)],
    vars: &'a BTreeSet<VarId>,
}

impl Slice<'_> {
    /// Branches and other loops dissolve, since only temporaries that cannot fail are taken from them.
    fn of(&self, block: &Site) -> Block {
        let mut kept = Block::new();
        for (site, stmt) in block.each().zip(block.stmts(self.program)) {
            kept.extend(
                self.stores.iter().filter(|(entry, _)| entry.site == site).map(|(_, store)| store.clone()),
            );
            let inside = (0..stmt.blocks().len()).flat_map(|at| self.of(&site.block(self.program, at)));
            match &stmt.kind {
                StmtKind::Assign(var, _) if self.vars.contains(var) => kept.push(stmt.clone()),
                StmtKind::For(For { var, start, end, .. })
                    if self.stores[0].0.sources.loops.contains(var) =>
                {
                    kept.push(For::new(*var, start.clone(), end.clone(), inside.collect()).at(stmt.loc));
                }
                _ => kept.extend(inside),
            }
        }
        kept
    }
}

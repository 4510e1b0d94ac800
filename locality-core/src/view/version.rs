//! Versions of a loop nest for the strides that vector code can handle with shuffles.

use std::collections::{BTreeMap, BTreeSet};

use super::Views;

use crate::analysis::poly::{Poly, canonical};
use crate::context::{Context, Topic};
use crate::ir::{
    Block, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, VarId, rewrite_exprs, rewrite_stmts,
    walk_exprs, walk_stmts,
};

/// The strides that get a version, the most useful first.
const STRIDES: [i64; 4] = [1, 2, 3, 4];
/// How many nodes of the IR all versions of one variant may add.
const BUDGET: usize = 6000;

pub fn version_strides(program: &mut Program, views: &Views, context: &mut Context) {
    let strides: BTreeSet<VarId> =
        views.paths().flat_map(|path| path.strides()).filter_map(|stride| stride.value.as_var()).collect();
    if strides.is_empty() {
        return;
    }
    let mut versions = Versions { strides, budget: BUDGET, context };
    program.edit_bodies(|program, mut body| {
        versions.block(&mut body, program);
        body
    });
}

struct Versions<'a, 'c> {
    strides: BTreeSet<VarId>,
    budget: usize,
    context: &'a mut Context<'c>,
}

fn size(block: &[Stmt]) -> usize {
    let mut nodes = 0;
    walk_exprs(block, &mut |_| nodes += 1);
    nodes
}

/// The loop that `counted` would run in vector lanes, if it is a nest with only one such loop.
fn only_vector_loop(counted: &For) -> Option<&For> {
    let mut inner = counted.body.iter().filter(|stmt| {
        let mut has_loop = false;
        walk_stmts(std::slice::from_ref(*stmt), &mut |stmt| {
            has_loop |= matches!(stmt.kind, StmtKind::For(_) | StmtKind::Loop(_))
        });
        has_loop
    });
    match (counted.mode, inner.next().map(|stmt| &stmt.kind), inner.next()) {
        (LoopMode::Vector { .. }, ..) | (_, None, _) => Some(counted),
        (_, Some(StmtKind::For(inner)), None) => only_vector_loop(inner),
        _ => None,
    }
}

/// Scalar code gains nothing from a constant stride.
fn may_vectorise(nest: &Stmt) -> bool {
    let mut found = false;
    walk_stmts(std::slice::from_ref(nest), &mut |stmt| {
        if let StmtKind::For(counted) = &stmt.kind {
            let mut leaves = false;
            walk_stmts(&counted.body, &mut |inner| {
                leaves |=
                    matches!(inner.kind, StmtKind::Check(..) | StmtKind::Exit(_) | StmtKind::Call { .. });
            });
            found |= counted.independent && !leaves;
        }
    });
    found
}

impl Versions<'_, '_> {
    fn block(&mut self, block: &mut Block, program: &mut Program) {
        for stmt in block {
            let strides = match &stmt.kind {
                StmtKind::For(counted) => only_vector_loop(counted)
                    .map(|_| if may_vectorise(stmt) { self.strides_in(stmt) } else { Vec::new() }),
                _ => None,
            };
            match strides {
                Some(strides) => self.version(stmt, &strides, program),
                None => stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, program)),
            }
        }
    }

    /// The run-time strides that separate the accesses of a nest, other than through a table.
    fn strides_in(&self, nest: &Stmt) -> Vec<VarId> {
        let mut found = BTreeSet::new();
        let mut note = |offset: &Expr| {
            if !offset.ty().is_vector() && !offset.reads_memory() {
                found.extend(self.strides.iter().filter(|&&stride| Poly::of(offset).uses(stride)));
            }
        };
        walk_stmts(std::slice::from_ref(nest), &mut |stmt| {
            if let StmtKind::Store { offset, .. } = &stmt.kind {
                note(offset);
            }
            for expr in stmt.exprs() {
                expr.walk(&mut |part| {
                    if let ExprKind::Load(_, offset) = part.kind() {
                        note(offset);
                    }
                });
            }
        });
        found.into_iter().collect()
    }

    /// The values to try: one stride for all, and with two strides, either of them 1.
    fn cases(strides: &[VarId]) -> Vec<Vec<i64>> {
        let mut cases: Vec<Vec<i64>> = STRIDES.iter().map(|&stride| vec![stride; strides.len()]).collect();
        if strides.len() == 2 {
            cases.extend(STRIDES[1..].iter().flat_map(|&stride| [vec![stride, 1], vec![1, stride]]));
        }
        cases
    }

    fn version(&mut self, nest: &mut Stmt, strides: &[VarId], program: &mut Program) {
        if strides.is_empty() {
            return;
        }
        let cost = size(std::slice::from_ref(nest)).max(1);
        let mut cases = Self::cases(strides);
        cases.truncate(self.budget / 2 / cost);
        self.budget -= cases.len() * cost;
        let text = match cases.len() {
            0 => "the loop is too large for versions with a constant stride".to_owned(),
            count => format!("{count} versions for constant strides, and one for any"),
        };
        self.context.remark(Topic::Version, program.location(nest.loc), text);
        let general = nest.clone();
        for case in cases.iter().rev() {
            let values: BTreeMap<VarId, Expr> =
                strides.iter().copied().zip(case.iter().map(|&value| Expr::index(value))).collect();
            let condition =
                Expr::all(values.iter().map(|(&stride, value)| program.read(stride).equals(value.clone())));
            *nest = Stmt::branch(
                condition,
                copy(std::slice::from_ref(&general), values, program),
                vec![nest.clone()],
                nest.loc,
            );
        }
    }
}

/// A copy of `block` with these values, and with loop variables and labels of its own.
pub fn copy(block: &[Stmt], mut values: BTreeMap<VarId, Expr>, program: &mut Program) -> Block {
    let mut labels = BTreeMap::new();
    walk_stmts(block, &mut |stmt| {
        if let StmtKind::Labelled(label, _) = stmt.kind {
            labels.insert(label, program.new_label());
        }
    });
    let mut copy = rewrite_stmts(block.to_vec(), &mut |mut stmt, out| {
        match &mut stmt.kind {
            StmtKind::For(counted) => {
                let own = values.entry(counted.var).or_insert_with(|| {
                    let own = program.new_var(program[counted.var].name.clone(), program[counted.var].ty);
                    program.read(own)
                });
                counted.var = own.as_var().unwrap_or(counted.var);
            }
            StmtKind::Labelled(label, _) | StmtKind::Exit(label) => {
                *label = labels.get(label).copied().unwrap_or(*label)
            }
            _ => {}
        }
        out.push(stmt);
    });
    rewrite_exprs(&mut copy, &mut |expr| values.get(&expr.as_var()?).cloned());
    tidy(&mut copy);
    copy
}

/// Puts `Index` arithmetic back in canonical form, and takes the branches that have become certain.
pub fn tidy(block: &mut Block) {
    *block = rewrite_stmts(std::mem::take(block), &mut |mut stmt, out| {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = canonical(expr));
        match stmt.kind {
            StmtKind::If { condition, then, .. } if condition == Expr::bool(true) => out.extend(then),
            _ => out.push(stmt),
        }
    });
}

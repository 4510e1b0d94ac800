//! Versions of a loop nest for the strides that vector code can handle with shuffles.

use std::collections::{BTreeMap, BTreeSet};

use super::Views;
use super::copy::copy;
use crate::context::{Context, Topic};
use crate::ir::{
    Block, Expr, For, LoopMode, Program, Stmt, StmtKind, VarId, accesses, any_stmt, count_nodes,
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

/// The loop that `counted` would run in vector lanes, if it is a nest with only one such loop.
fn only_vector_loop(counted: &For) -> Option<&For> {
    let mut inner =
        counted.body.iter().filter(|stmt| any_stmt(std::slice::from_ref(*stmt), &mut Stmt::is_loop));
    match (counted.mode, inner.next().map(|stmt| &stmt.kind), inner.next()) {
        (LoopMode::Vector { .. }, ..) | (_, None, _) => Some(counted),
        (_, Some(StmtKind::For(inner)), None) => only_vector_loop(inner),
        _ => None,
    }
}

/// Scalar code gains nothing from a constant stride.
fn may_vectorise(nest: &Stmt) -> bool {
    let mut leaves =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Check(..) | StmtKind::Exit(_) | StmtKind::Call { .. });
    any_stmt(std::slice::from_ref(nest), &mut |stmt| match &stmt.kind {
        StmtKind::For(counted) => counted.independent && !any_stmt(&counted.body, &mut leaves),
        _ => false,
    })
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
        let mut accesses = accesses(std::slice::from_ref(nest));
        accesses.retain(|access| !access.offset.ty().is_vector() && !access.offset.reads_memory());
        let is_used = |stride: &VarId| accesses.iter().any(|access| access.offset.uses(*stride));
        self.strides.iter().copied().filter(is_used).collect()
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
        let cost = count_nodes(std::slice::from_ref(nest)).max(1);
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

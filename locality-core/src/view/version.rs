//! Versions of a loop nest for the strides that vector code can handle with shuffles.
//!
//! ```text
//! for i  f(x[stride * i])        if stride == 1       for i  f(x[i])
//!                           =>   else if stride == 2  for i  f(x[2 * i])
//!                                else                 for i  f(x[stride * i])
//! ```

use crate::analysis::dependence::gaps;
use crate::analysis::stride::split_field;
use crate::ir::distinct_accesses;
use crate::ir::walk_exprs;
use std::collections::BTreeSet;

use crate::analysis::poly::Poly;
use crate::context::{Context, Topic};
use crate::ir::{
    Access, Block, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, VarId, accesses, any_stmt,
    walk_stmts,
};
use crate::mapping::Views;
use crate::rewrite::{Budget, specialised, versions};

/// The strides that get a version, the most useful first.
const STRIDES: [i64; 4] = [1, 2, 3, 4];
/// Those that get one where the stride is a parameter of the kernel's own.
const OWN_STRIDES: [i64; 2] = [1, 2];

/// So many neighbours are a row that is written out.
const FEWEST_COLUMNS: usize = 4;

pub fn version_strides(program: &mut Program, views: &Views, context: &mut Context) {
    let strides: BTreeSet<VarId> =
        views.paths().flat_map(|path| path.strides()).filter_map(|stride| stride.value.as_var()).collect();
    let mut versions = StrideVersions { strides, budget: Budget::FOR_A_VARIANT, context };
    program.edit_bodies(|program, mut body| {
        versions.block(&mut body, program);
        body
    });
}

struct StrideVersions<'a, 'c> {
    strides: BTreeSet<VarId>,
    budget: Budget,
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
fn may_vectorise(program: &Program, nest: &Stmt) -> bool {
    let mut leaves = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Check(..) | StmtKind::Call { .. });
    any_stmt(std::slice::from_ref(nest), &mut |stmt| match &stmt.kind {
        StmtKind::For(counted) => {
            (counted.independent || gaps(program, counted).is_some()) && !any_stmt(&counted.body, &mut leaves)
        }
        _ => false,
    })
}

/// The parameters that space the lanes of an access: an increment, or the stride of a convolution.
/// The length of a row does too, and is seldom small.
fn own_strides(program: &Program, nest: &Stmt, vector_loop: &For) -> Vec<VarId> {
    let mut loops = Vec::new();
    walk_stmts(std::slice::from_ref(nest), &mut |stmt| {
        if let StmtKind::For(counted) = &stmt.kind {
            loops.push(counted);
        }
    });
    let stride_of = |access: &Access| {
        let offset = Poly::of(Some(&access.offset).filter(|offset| !offset.ty().is_vector())?);
        let slope = |counted: &For| offset.divide(&Poly::var(counted.var)).0;
        let stride = slope(vector_loop).tightened().to_expr();
        let ExprKind::Cast(param) = stride.kind() else { return None };
        let param = param.as_var().filter(|var| program.is_param(*var))?;
        let along_row = |counted: &&&For| {
            counted.constant_trips().is_none() && slope(counted).as_constant().is_some_and(|slope| slope != 0)
        };
        let is_outer = |var: VarId| loops.iter().all(|counted| counted.var != var);
        let (record, _) = split_field(access.buffer, &access.offset);
        let fields = distinct_accesses(&vector_loop.body).into_iter().filter(|other| {
            !other.offset.ty().is_vector() && split_field(other.buffer, &other.offset).0 == record
        });
        let has_rows = fields.count() >= FEWEST_COLUMNS
            || loops.iter().any(|counted| along_row(&counted))
            || offset
                .atoms()
                .filter_map(Expr::as_var)
                .any(|var| is_outer(var) && offset.divide(&Poly::var(var)).0.as_constant().is_some());
        let is_row_length = loops.iter().filter(along_row).any(|counted| counted.end.uses(param));
        let strides_twice = loops.iter().filter(|counted| slope(counted).uses(param)).count() > 1;
        // One channel after another, of samples that are interleaved.
        let is_channels =
            matches!(loops[..], [outer, _] if outer.end == stride && vector_loop.mode == LoopMode::Plain);
        (!has_rows || is_channels || (strides_twice && !is_row_length)).then_some(param)
    };
    let strides: BTreeSet<VarId> = accesses(&vector_loop.body).iter().filter_map(stride_of).collect();
    let mut strides: BTreeSet<VarId> =
        strides.into_iter().filter(|stride| loops.len() == 1 || vector_loop.mode != LoopMode::Plain || matches!(loops[..], [outer, _] if outer.end.unwidened().and_then(Expr::as_var) == Some(*stride))).collect();
    // So does the factor of an enlargement, in `x[i / factor]`.
    walk_exprs(&vector_loop.body, &mut |part| {
        let is_enlarged = |(dividend, _): &(&Expr, &Expr)| dividend.as_var() == Some(vector_loop.var);
        let factor = part.as_division().filter(is_enlarged).and_then(|(_, by)| by.unwidened()?.as_var());
        strides.extend(factor.filter(|var| program.is_param(*var) && vector_loop.end.uses(*var)));
    });
    strides.into_iter().collect()
}

impl StrideVersions<'_, '_> {
    fn block(&mut self, block: &mut Block, program: &mut Program) {
        for stmt in block {
            let vector_loop = match &stmt.kind {
                StmtKind::For(counted) => only_vector_loop(counted),
                _ => None,
            };
            match vector_loop {
                Some(vector_loop) if may_vectorise(program, stmt) => {
                    let (viewed, own) = (self.strides_in(stmt), own_strides(program, stmt, vector_loop));
                    match viewed.is_empty() {
                        true => self.version(
                            stmt,
                            &own,
                            OWN_STRIDES.map(|stride| vec![stride; own.len()]).into(),
                            program,
                        ),
                        false => self.version(stmt, &viewed, Self::cases(&viewed), program),
                    }
                }
                Some(_) => {}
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

    fn version(
        &mut self,
        nest: &mut Stmt,
        strides: &[VarId],
        mut cases: Vec<Vec<i64>>,
        program: &mut Program,
    ) {
        if strides.is_empty() {
            return;
        }
        let general = vec![nest.clone()];
        cases.truncate(self.budget.take(cases.len(), &general));
        let text = match cases.len() {
            0 => "the loop is too large for versions with a constant stride".to_owned(),
            count => format!("{count} versions for constant strides, and one for any"),
        };
        self.context.remark(Topic::Version, program.location(nest.loc), text);
        let case = |values: Vec<i64>| {
            let known = strides
                .iter()
                .zip(values)
                .map(|(stride, value)| (program.read(*stride), Expr::int(program[*stride].ty.scalar, value)));
            let known = known.collect();
            specialised(program, &general, &known)
        };
        let cases = cases.into_iter().map(case).collect();
        *nest = versions("the strides have these values", cases, general.clone(), nest.loc).remove(0);
    }
}

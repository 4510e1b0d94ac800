//! Searches for the best item that also note where it was, such as an argmax.
//!
//! ```text
//! for i  if x[i] > best { best = x[i]; at = i }   =>   each lane keeps its own best and at
//!                                                      the best of them wins, and the earliest in a tie
//! ```

use crate::analysis::reduction::picked;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, Vars, any_expr, assigned_vars,
};

/// `if (item < best) { best = item; notes = ...; }`. Each lane searches its own items, and
/// `position` settles ties between lanes as the order of the loop would.
#[derive(Clone)]
pub struct Search {
    pub best: VarId,
    /// `Min` or `Max`.
    pub op: BinaryOp,
    pub keeps_first: bool,
    pub notes: Vars,
    /// The number of the iteration that last changed `best`, or -1.
    pub position: VarId,
}

/// Finds the searches among the statements of `body`, and has each record `iteration`.
pub fn find_searches(program: &mut Program, body: &mut Block, iteration: &Expr) -> Vec<Search> {
    let mut searches = Vec::new();
    for at in 0..body.len() {
        let Some((best, op, keeps_first, notes)) = as_search(body, at) else { continue };
        let position = program.new_var(format!("{}_at", program[best].name), Scalar::I32);
        let record = Stmt::assign(position, iteration.clone().cast(Scalar::I32), body[at].loc);
        body[at].blocks_mut()[0].push(record);
        searches.push(Search { best, op, keeps_first, notes, position });
    }
    searches
}

fn as_search(body: &[Stmt], at: usize) -> Option<(VarId, BinaryOp, bool, Vars)> {
    let StmtKind::If { condition, then, otherwise, .. } = &body[at].kind else { return None };

    let assignments = then.iter().map(|stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if value.scalar() != Scalar::Bool => Some((*var, value)),
        _ => None,
    });
    let assignments = assignments.collect::<Option<Vec<_>>>()?;
    let (best, op, is_strict) = assignments.iter().find_map(|(var, item)| {
        let old = Expr::new(ExprKind::Var(*var), item.ty(), item.loc());
        let found = picked(condition, item, &old).filter(|found| found.operands[0] == *item)?;
        Some((*var, found.op, found.is_strict))
    })?;
    let mut own = assigned_vars(then);
    let mut is_private =
        own.len() == assignments.len() && !assignments.iter().any(|(_, value)| value.uses_any(&own));
    for others in [&body[..at], &body[at + 1..]] {
        is_private &= assigned_vars(others).is_disjoint(&own);
        is_private &= !any_expr(others, &mut |part| part.as_var().is_some_and(|var| own.contains(&var)));
    }
    own.remove(&best);
    (is_private && otherwise.is_empty()).then_some((best, op, is_strict, own))
}

//! Searches for the best item that also note where it was, such as an argmax.

use super::variables::Vars;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, any_expr, assigned_vars,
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
    let ExprKind::Binary(test @ (BinaryOp::Lt | BinaryOp::Le), low, high) = condition.kind() else {
        return None;
    };
    let assignments = then.iter().map(|stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if value.scalar() != Scalar::Bool => Some((*var, value)),
        _ => None,
    });
    let assignments = assignments.collect::<Option<Vec<_>>>()?;
    let (best, op) = assignments.iter().find_map(|(var, item)| match (low.as_var(), high.as_var()) {
        (_, Some(best)) if best == *var && *item == low => Some((best, BinaryOp::Min)),
        (Some(best), _) if best == *var && *item == high => Some((best, BinaryOp::Max)),
        _ => None,
    })?;
    let mut own = assigned_vars(then);
    let mut is_private =
        own.len() == assignments.len() && !assignments.iter().any(|(_, value)| value.uses_any(&own));
    for others in [&body[..at], &body[at + 1..]] {
        is_private &= assigned_vars(others).is_disjoint(&own);
        is_private &= !any_expr(others, &mut |part| part.as_var().is_some_and(|var| own.contains(&var)));
    }
    own.remove(&best);
    (is_private && otherwise.is_empty()).then_some((best, op, *test == BinaryOp::Lt, own))
}

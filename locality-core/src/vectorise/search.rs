//! Searches for the best item that also note where it was, such as an argmax.
//!
//! ```text
//! for i  if x[i] > best { best = x[i]; at = i }   =>   each lane keeps its own best and at
//!                                                      the best of them wins, and the earliest in a tie
//! ```

use crate::analysis::effects::changed_buffers;
use crate::analysis::poly::canonical;
use crate::analysis::reduction::picked;
use crate::analysis::values::last_values;
use crate::ir::For;
use crate::ir::Loc;
use crate::ir::loaded_buffers;
use crate::ir::read_vars;
use crate::ir::rewrite_exprs;
use crate::ir::substitute;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, Vars, any_expr, assigned_vars,
};
use crate::rewrite::fold;
use crate::vectorise::recast::Surround;

const MOST_NODES: usize = 48;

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

/// `if (test) last = value` needs only the latest iteration that passes the test, which is a maximum.
/// The value is worked out once, after the loop.
pub fn find_latest(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let (body, changing) = (&counted.body, assigned_vars(&counted.body));
    let (at, test, mut notes) = body.iter().enumerate().find_map(|(at, stmt)| {
        let (test, mut notes) =
            as_notes(stmt).filter(|(_, notes)| !assigned_vars(notes).is_disjoint(after))?;
        let (own, others) = (assigned_vars(&notes), [&body[..at], &body[at + 1..]].concat());
        let is_private = !test.uses_any(&own)
            && [read_vars(&others), assigned_vars(&others)].iter().all(|vars| vars.is_disjoint(&own));
        let known = last_values(program, &body[..at], MOST_NODES);
        rewrite_exprs(&mut notes, &mut |part| known.get(&part.as_var()?).cloned());
        let can_wait = read_vars(&notes).is_disjoint(&changing)
            && loaded_buffers(&notes).is_disjoint(&changed_buffers(program, body));
        (is_private && can_wait).then_some((at, test, notes))
    })?;
    let (latest, none) = (program.new_var("latest", Scalar::I32), Expr::int(Scalar::I32, -1));
    let number = canonical(&(program.read(counted.var) - counted.start.clone())).cast(Scalar::I32);
    let mut own = counted.clone();
    own.body[at] =
        Stmt::assign(latest, Expr::select(test, number, none.clone()).greater(program.read(latest)), loc);
    substitute(&mut notes, counted.var, &(counted.start.clone() + program.read(latest).cast(Scalar::Index)));
    let fits = canonical(&counted.trips()).less(Expr::index(i32::MAX.into()));
    let surround = Surround {
        before: vec![Stmt::assign(latest, none.clone(), loc)],
        after: vec![Stmt::when(none.less(program.read(latest)), fold(notes), loc)],
        ..Surround::version("the iterations can be numbered in 32 bits", fits, counted, loc)
    };
    Some((own, surround))
}

/// The test, and the assignments that are all that a statement does where that holds.
fn as_notes(stmt: &Stmt) -> Option<(Expr, Block)> {
    match &stmt.kind {
        StmtKind::If { condition, then, otherwise, .. } if otherwise.is_empty() => {
            let is_note = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if value.scalar() != Scalar::Bool);
            then.iter().all(is_note).then(|| (condition.clone(), then.clone()))
        }
        StmtKind::Assign(var, value) if value.scalar() != Scalar::Bool => {
            let ExprKind::Select(test, new, old) = value.kind() else { return None };
            (old.as_var() == Some(*var))
                .then(|| (test.clone(), vec![Stmt::assign(*var, new.clone(), stmt.loc)]))
        }
        _ => None,
    }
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

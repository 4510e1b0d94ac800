//! Turns branches that only choose a value into selects, minima and maxima.
//!
//! ```text
//! if x < low  low = x   =>   low = min(x, low)
//! ```

use crate::analysis::reduction::Extreme;
use crate::analysis::reduction::as_extreme;
use crate::analysis::reduction::picked;
use crate::ir::Block;
use crate::ir::{Expr, ExprKind, Program, Stmt, StmtKind, VarId, rewrite_stmts};

/// A longer chain of `else if` stays a chain, which keeps expressions shallow.
const MOST_NODES: usize = 200;

pub fn form_selects(program: &mut Program) {
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| {
            let mut stmt = as_one_statement(program, &stmt).unwrap_or(stmt);
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| as_extreme(part).filter(|_| !part.is_extreme())?.to_expr());
            }
            let search = as_search(program, &stmt, out);
            out.push(search.unwrap_or(stmt));
        })
    });
}

/// Joins an update of the best item with the choices before it that note where that was, and takes
/// those off `before`. As one branch they are a search.
fn as_search(program: &Program, stmt: &Stmt, before: &mut Block) -> Option<Stmt> {
    let StmtKind::Assign(var, value) = &stmt.kind else { return None };
    let (best, Extreme { op, operands: [a, b], .. }) = (program.read(*var), as_extreme(value)?);
    let item = [(a, b), (b, a)].into_iter().find(|(_, other)| **other == best)?.0;
    let note = |stmt: &Stmt| {
        let StmtKind::Assign(noted, value) = &stmt.kind else { return None };
        let ExprKind::Select(test, then, otherwise) = value.kind() else { return None };
        let (wins, new) = match (then.as_var() == Some(*noted), otherwise.as_var() == Some(*noted)) {
            (false, true) => (test.clone(), then),
            (true, false) => (!test.clone(), otherwise),
            _ => return None,
        };
        (noted != var && !item.uses(*noted)).then(|| (wins, Stmt::assign(*noted, new.clone(), stmt.loc)))
    };
    let (wins, _) = note(before.last()?)?;
    let chosen = picked(&wins, item, &best)?;
    if chosen.op != op || (!best.scalar().is_integer() && chosen.to_expr().as_ref() != Some(value)) {
        return None;
    }
    let mut then: Block = before
        .iter()
        .rev()
        .map_while(|stmt| note(stmt).filter(|(own, _)| *own == wins))
        .map(|(_, note)| note)
        .collect();
    before.truncate(before.len() - then.len());
    then.reverse();
    then.push(Stmt::assign(*var, item.clone(), stmt.loc));
    Some(Stmt::when(wins, then, stmt.loc))
}

fn as_one_statement(program: &Program, stmt: &Stmt) -> Option<Stmt> {
    use StmtKind::{Assign, Store};
    let StmtKind::If { condition, then, otherwise, .. } = &stmt.kind else { return None };
    let ([then], [] | [_]) = (then.as_slice(), otherwise.as_slice()) else { return None };
    let choose = |then: &Expr, otherwise: &Expr| {
        let value = Expr::select(condition.clone(), then.clone(), otherwise.clone());
        (!value.is_larger_than(MOST_NODES)).then_some(value)
    };
    match (&then.kind, otherwise.first().map(|stmt| &stmt.kind)) {
        // As a select, `if (x[i] > x[best]) best = i` would wait for its own load each time round.
        (Assign(var, _), None) if is_subscript(condition, *var) => None,
        (Assign(var, value), None) => Some(Stmt::assign(*var, choose(value, &program.read(*var))?, stmt.loc)),
        (Assign(var, a), Some(Assign(other, b))) if var == other => {
            Some(Stmt::assign(*var, choose(a, b)?, stmt.loc))
        }
        (
            Store { buffer, offset, value: a, mask: None },
            Some(Store { buffer: other, offset: other_offset, value: b, mask: None }),
        ) if buffer == other && offset == other_offset && a.ty() == b.ty() => {
            Some(Stmt::store(*buffer, offset.clone(), choose(a, b)?, then.loc))
        }
        _ => None,
    }
}

fn is_subscript(expr: &Expr, var: VarId) -> bool {
    expr.contains(&mut |part| matches!(part.kind(), ExprKind::Load(_, offset) if offset.uses(var)))
}

//! Turns branches that only choose a value into selects, minima and maxima.
//!
//! ```text
//! if x < low  low = x   =>   low = min(x, low)
//! ```

use crate::analysis::reduction::as_extreme;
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
            out.push(stmt);
        })
    });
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

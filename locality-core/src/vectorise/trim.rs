//! Leaves out the iterations in which a test of the loop's variable keeps the body from doing anything.
//!
//! ```text
//! for j in 0..n  if i - j < m  s += f(j)   =>   for j in max(0, i - m + 1)..n  s += f(j)
//! ```

use std::collections::BTreeSet;

use super::borders::{End, limit_on};
use super::recast::Surround;
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::{Poly, canonical, slack};
use crate::ir::{
    Expr, ExprKind, For, Loc, Program, Scalar, Stmt, StmtKind, Vars, assigned_vars, has_loop, rewrite_exprs,
};
use crate::rewrite::{fold, forward_offsets};

pub fn trim(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> Option<(For, Surround)> {
    if has_loop(&counted.body) || counted.constant_trips().is_some() {
        return None;
    }
    let mut body = counted.body.clone();
    forward_offsets(program, &mut body);
    let (live, changing) = (after | &carried_vars(&body), assigned_vars(&body));
    let matters = |stmt: &&Stmt| !matches!(&stmt.kind, StmtKind::Assign(var, _) if !live.contains(var));
    let tests = body.iter().filter(matters).map(needed_tests).reduce(|a, b| &a & &b)?;
    let (mut start, mut end, mut settled) = (counted.start.clone(), counted.end.clone(), Vec::new());
    for (test, holds) in tests {
        let ExprKind::Binary(op, a, b) = test.kind() else { continue };
        let goal = (a.scalar() == Scalar::Index && !test.may_fail())
            .then(|| slack(*op, holds, Poly::of(b) - Poly::of(a)));
        match goal.flatten().and_then(|goal| limit_on(counted.var, &goal, &changing)) {
            Some((End::Low, at)) => start = start.greater(at.to_expr().lesser(counted.end.clone())),
            Some((End::High, at)) => end = end.lesser(at.to_expr()),
            None => continue,
        }
        settled.push((test, holds));
    }
    if settled.is_empty() {
        return None;
    }
    rewrite_exprs(&mut body, &mut |part| {
        settled.iter().find(|(test, _)| test == part).map(|(_, holds)| Expr::bool(*holds))
    });
    let (mut surround, name) = (Surround::always(), program[counted.var].name.clone());
    let start = program.define(format!("{name}_first"), canonical(&start), loc, &mut surround.before);
    let end = program.define(
        format!("{name}_past"),
        canonical(&end.greater(start.clone())),
        loc,
        &mut surround.before,
    );
    Some((For { start, end, body: fold(body), ..counted.clone() }, surround))
}

/// The tests, each with its value, without which a statement does nothing.
fn needed_tests(stmt: &Stmt) -> BTreeSet<(Expr, bool)> {
    let literals = match &stmt.kind {
        StmtKind::If { condition, otherwise, .. } if otherwise.is_empty() => condition.literals(true),
        StmtKind::If { condition, then, .. } if then.is_empty() => condition.literals(false),
        StmtKind::Assign(var, value) => match value.kind() {
            ExprKind::Select(test, _, kept) if kept.as_var() == Some(*var) => test.literals(true),
            ExprKind::Select(test, kept, _) if kept.as_var() == Some(*var) => test.literals(false),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    literals.into_iter().map(|(test, holds)| (test.clone(), holds)).collect()
}

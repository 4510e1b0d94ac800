//! Versions of a nest for the usual values of arguments that hide how it walks memory.
//!
//! ```text
//! for i  y[i * inc] = flag ? a[i] : b[i]   =>   if flag  if inc == 1  for i  y[i] = a[i]
//!                                                        else         for i  y[i * inc] = a[i]
//!                                               else     ...
//! ```

use crate::ir::Vars;
use std::collections::{BTreeMap, BTreeSet};

use super::{Budget, MOST_UNROLLED_TRIPS, specialised, versions};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, For, Program, Scalar, Stmt, StmtKind, UnaryOp};
use crate::ir::{accesses, has_loop, walk_exprs, walk_stmts};

/// Each flag doubles the code.
const MOST_FLAGS: usize = 2;
const LARGEST_FLAG: usize = 12;

fn loops_of(nest: &[Stmt]) -> Vec<&For> {
    let mut loops = Vec::new();
    walk_stmts(nest, &mut |stmt| loops.extend(stmt.as_loop()));
    loops
}

/// The arguments that are the finest step of some access, as `inc` is in `x[i * inc]` and in
/// `a[i * lda + j * inc]`. One that is elsewhere the length of a row or of a loop is none.
pub fn increments(facts: &Facts, nest: &[Stmt]) -> BTreeSet<Expr> {
    let (loops, mut finest, mut others) = (loops_of(nest), BTreeSet::new(), BTreeSet::new());
    let mut rule_out = |expr: &Expr| others.extend(outside_divisors(expr));
    loops.iter().for_each(|counted| rule_out(&counted.end));
    for access in accesses(nest) {
        let slopes = loops.iter().filter_map(|counted| access.slope(counted.var));
        let slopes: Vec<Poly> = slopes.filter(|slope| !slope.is_zero()).collect();
        if slopes.iter().any(|slope| slope.as_constant().is_some()) {
            slopes.iter().for_each(|slope| rule_out(&slope.to_expr()));
        } else if let Some(slope) = slopes.iter().rev().find(|slope| slope.degree() == 1) {
            let mut terms = slope.terms();
            if let (Some(([atom], _)), None) = (terms.next(), terms.next()) {
                finest.insert(if let ExprKind::Cast(var) = atom.kind() { var } else { atom }.clone());
            }
        }
    }
    let is_argument =
        |var: &Expr| var.as_var().is_some() && var.scalar().is_integer() && facts.is_known_at_entry(var);
    finest.into_iter().filter(|var| is_argument(var) && !var.uses_any(&others)).collect()
}

/// The variables of a length, but for a step that it is only divided by, as in `(n - k) / step + 1`.
fn outside_divisors(expr: &Expr) -> Vars {
    let mut vars = Vars::from_iter(expr.as_var());
    match expr.as_division() {
        Some((dividend, _)) => vars.extend(outside_divisors(dividend)),
        None => expr.for_each_operand(&mut |operand| vars.extend(outside_divisors(operand))),
    }
    vars
}

/// A version of `nest` for when these `increments` are all 1, and then `nest` itself.
pub fn with_unit_increments(program: &mut Program, nest: &[Stmt], increments: BTreeSet<Expr>) -> Block {
    let ones = increments.into_iter().map(|var| (var.clone(), Expr::int(var.scalar(), 1))).collect();
    versions("the increments are 1", vec![specialised(program, nest, &ones)], nest.to_vec(), nest[0].loc)
}

/// Gives each nest that version, as C compilers do for the source but not for checked code.
pub fn version_increments(program: &mut Program) {
    fn each_nest(program: &mut Program, block: &mut Block, facts: &Facts, budget: &mut Budget) {
        for mut stmt in std::mem::take(block) {
            let nest = std::slice::from_ref(&stmt);
            // The compiler unrolls a short loop, and could not vectorise the one around two versions of it.
            let is_long = |counted: &For| {
                has_loop(&counted.body)
                    || counted.constant_trips().is_none_or(|trips| trips > MOST_UNROLLED_TRIPS)
            };
            let found =
                if stmt.as_loop().is_some_and(is_long) { increments(facts, nest) } else { BTreeSet::new() };
            if !found.is_empty() && budget.take(1, nest) == 1 {
                block.extend(with_unit_increments(program, nest, found));
            } else {
                stmt.blocks_mut().into_iter().for_each(|inner| each_nest(program, inner, facts, budget));
                block.push(stmt);
            }
        }
    }
    let (facts, mut budget) = (Facts::at_entry(program), Budget::FOR_A_VARIANT);
    program.edit_bodies(|program, mut body| {
        each_nest(program, &mut body, &facts, &mut budget);
        body
    });
}

/// The first tests of the arguments that decide what an innermost loop of `nest` loads or stores.
pub fn flags(facts: &Facts, nest: &[Stmt]) -> Vec<Expr> {
    fn add(test: &Expr, facts: &Facts, found: &mut Vec<Expr>) {
        match test.kind() {
            ExprKind::Unary(UnaryOp::Not, inner) => add(inner, facts, found),
            _ if test.as_int().is_some() || found.contains(test) => {}
            _ if facts.is_known_at_entry(test) && !test.is_larger_than(LARGEST_FLAG) => {
                found.push(test.clone())
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) => {
                [a, b].into_iter().for_each(|part| add(part, facts, found))
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    for counted in loops_of(nest).into_iter().filter(|counted| !has_loop(&counted.body)) {
        walk_stmts(&counted.body, &mut |stmt| match &stmt.kind {
            StmtKind::If { condition, then, otherwise, .. }
                if [then, otherwise].iter().any(|arm| !accesses(arm).is_empty()) =>
            {
                add(condition, facts, &mut found)
            }
            _ => {}
        });
        for access in accesses(&counted.body).iter().filter(|access| access.moves(counted.var)) {
            access.offset.walk(&mut |part| match part.kind() {
                ExprKind::Select(test, then, otherwise)
                    if then.as_int().and(otherwise.as_int()).is_some() =>
                {
                    add(test, facts, &mut found)
                }
                _ => {}
            });
        }
        let walks =
            |arm: &Expr| arm.uses(counted.var) && (arm.scalar() == Scalar::Index || arm.reads_memory());
        walk_exprs(&counted.body, &mut |part| match part.kind() {
            ExprKind::Select(test, then, otherwise)
                if !test.ty().is_vector() && (walks(then) || walks(otherwise)) =>
            {
                add(test, facts, &mut found)
            }
            _ => {}
        });
    }
    found.truncate(MOST_FLAGS);
    found
}

/// A copy of `nest` for each way that these `flags` can be.
pub fn unswitched(program: &mut Program, nest: &[Stmt], flags: &[Expr]) -> Block {
    let Some((flag, others)) = flags.split_first() else { return nest.to_vec() };
    let [then, otherwise] = [true, false].map(|holds| {
        let (_, own) = specialised(program, nest, &BTreeMap::from([(flag.clone(), Expr::bool(holds))]));
        let is_left = |other: &&Expr| crate::ir::any_expr(&own, &mut |part| part == *other);
        unswitched(program, &own, &others.iter().filter(is_left).cloned().collect::<Vec<_>>())
    });
    vec![Stmt::branch(flag.clone(), then, otherwise, nest[0].loc)]
}

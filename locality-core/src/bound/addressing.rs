//! Finds the integer values that decide where a kernel goes, as opposed to those it computes on.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{
    Argument, BinaryOp, Binding, Expr, ExprKind, Program, Stmt, StmtKind, VarId, walk_exprs, walk_stmts,
};

#[derive(Default)]
pub struct Addressing {
    /// Variables that reach a subscript, a size, a loop's test or a comparison of counters.
    pub vars: BTreeSet<VarId>,
    /// Loads that do.
    pub loads: BTreeSet<Expr>,
    /// Variables that reach a subscript, size or loop bound by arithmetic alone, so that
    /// overflow in their values is a fault.
    pub strict: BTreeSet<VarId>,
    /// Whether float arithmetic gives the same value wherever it is written.
    pub has_exact_floats: bool,
}

type Definitions<'a> = BTreeMap<VarId, Vec<&'a Expr>>;

impl Addressing {
    pub fn of(program: &Program) -> Addressing {
        let definitions = definitions(program);
        let counters = counters(program, &definitions);
        let (mut roots, mut comparisons): (Vec<&Expr>, Vec<&Expr>) = (Vec::new(), Vec::new());
        for function in &program.functions {
            walk_stmts(&function.body, &mut |stmt| match &stmt.kind {
                StmtKind::Store { offset: root, .. } | StmtKind::Allocate { length: root, .. } => {
                    roots.push(root)
                }
                StmtKind::Loop(body) => {
                    roots.extend(body.iter().find_map(exit_test).into_iter().flat_map(bounds_of))
                }
                _ => {}
            });
            walk_exprs(&function.body, &mut |expr| match expr.kind() {
                ExprKind::Load(_, offset) => roots.push(offset),
                // A guard can then stand for the check of a divisor.
                ExprKind::Binary(_, _, divisor)
                    if expr.may_trap() && is_whole(divisor) && is_counter(divisor, &counters) =>
                {
                    comparisons.push(divisor)
                }
                ExprKind::Binary(op, left, _)
                    if op.is_test() && is_whole(left) && is_counter(expr, &counters) =>
                {
                    comparisons.push(expr)
                }
                _ => {}
            });
        }
        let mut found = Addressing::default();
        let mut work = roots.clone();
        while let Some(expr) = work.pop() {
            match expr.as_var() {
                Some(var) if found.strict.insert(var) => {
                    work.extend(definitions.get(&var).into_iter().flatten())
                }
                _ => work.extend(arithmetic_operands(expr)),
            }
        }
        let mut work = [roots, comparisons].concat();
        while let Some(expr) = work.pop() {
            match expr.kind() {
                ExprKind::Load(..) => _ = found.loads.insert(expr.clone()),
                _ if expr.scalar().is_float() && expr.reads_memory() => {}
                ExprKind::Var(var) if found.vars.insert(*var) => {
                    work.extend(definitions.get(var).into_iter().flatten())
                }
                ExprKind::Select(test, then, otherwise) if test.reads_memory() => {
                    work.extend([then, otherwise])
                }
                _ => expr.for_each_operand(&mut |operand| work.push(operand)),
            }
        }
        found
    }
}

/// A scalar integer.
pub fn is_whole(expr: &Expr) -> bool {
    expr.scalar().is_integer() && !expr.ty().is_vector()
}

/// The condition of `if (condition) { ...; break or return; }`.
pub fn exit_test(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::If { condition, then, otherwise, .. } = &stmt.kind else { return None };
    let leaves = matches!(then.last()?.kind, StmtKind::Exit(_) | StmtKind::Return(_));
    (leaves && otherwise.is_empty()).then_some(condition)
}

/// The parts of a loop's test that may bound a counter: those that do not compare data with data.
pub fn bounds_of(exit: &Expr) -> Vec<&Expr> {
    let tests = exit.literals(false).into_iter().map(|(test, _)| test).enumerate();
    let bounds = tests.filter(|(at, test)| match test.kind() {
        ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, left, right) if *at == 0 => {
            is_whole(left) && !(left.reads_memory() && right.reads_memory())
        }
        ExprKind::Binary(_, operand, _) | ExprKind::Cast(operand) => {
            is_whole(operand) && !test.reads_memory()
        }
        _ => false,
    });
    bounds.map(|(_, test)| test).collect()
}

/// The operands whose size carries over into the value. A mask or a narrowing cast is there to
/// throw high bits away, as in a hash, so what feeds it may wrap.
pub fn arithmetic_operands(expr: &Expr) -> Vec<&Expr> {
    match expr.kind() {
        _ if expr.scalar().is_float() => Vec::new(),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) => Vec::new(),
        ExprKind::Binary(_, a, b) | ExprKind::Select(_, a, b) => vec![a, b],
        ExprKind::Cast(a) if !is_whole(expr) || a.scalar().bytes() <= expr.scalar().bytes() => vec![a],
        ExprKind::Unary(_, a) => vec![a],
        _ => Vec::new(),
    }
}

/// Every value that each variable is given, through calls too.
fn definitions(program: &Program) -> Definitions<'_> {
    let mut definitions = Definitions::new();
    for function in &program.functions {
        walk_stmts(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, value) => definitions.entry(*var).or_default().push(value),
            StmtKind::Call { function, arguments, results } => {
                for (param, argument) in program[*function].params.iter().zip(arguments) {
                    if let (Binding::Var(var), Argument::Value(value)) = (param, argument) {
                        definitions.entry(*var).or_default().push(value);
                    }
                }
                walk_stmts(&program[*function].body, &mut |inner| {
                    if let StmtKind::Return(values) = &inner.kind {
                        results
                            .iter()
                            .zip(values)
                            .for_each(|(var, value)| definitions.entry(*var).or_default().push(value));
                    }
                });
            }
            _ => {}
        });
    }
    definitions
}

/// The variables that no load reaches.
fn counters(program: &Program, definitions: &Definitions) -> BTreeSet<VarId> {
    let mut readers: BTreeMap<VarId, Vec<VarId>> = BTreeMap::new();
    let mut work = Vec::new();
    for (var, values) in definitions {
        for value in values {
            value.walk(&mut |part| match part.kind() {
                ExprKind::Var(read) => readers.entry(*read).or_default().push(*var),
                ExprKind::Load(_, offset) if offset.as_int().is_none() => work.push(*var),
                _ => {}
            });
        }
    }
    let mut counters: BTreeSet<VarId> = (0..program.vars.len() as u32).map(VarId).collect();
    while let Some(var) = work.pop() {
        if counters.remove(&var) {
            work.extend(readers.get(&var).into_iter().flatten());
        }
    }
    counters
}

fn is_counter(expr: &Expr, counters: &BTreeSet<VarId>) -> bool {
    !expr.contains(&mut |part| match part.kind() {
        ExprKind::Var(var) => !counters.contains(var),
        ExprKind::Load(_, offset) => offset.as_int().is_none(),
        _ => false,
    })
}

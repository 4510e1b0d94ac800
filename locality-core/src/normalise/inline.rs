//! Replaces calls of helpers that do not recurse by their bodies.
//!
//! ```text
//! f(a) { if (a < 0) return 0; return a; }   =>   block { if x < 0 { r = 0; exit }; r = x }
//! y = f(x)                                       y = r
//! ```

use std::collections::BTreeSet;
use std::mem::take;

use crate::ir::{
    Argument, Binding, Block, Function, FunctionId, Loc, Program, Stmt, StmtKind, VarId, count_stmts,
    rewrite_stmts, walk_stmts,
};
use crate::rewrite::copy_function;

/// A helper whose copies would add more statements than this stays a function, so that helpers
/// that each call the next twice cannot grow without limit.
const MOST_ADDED_STATEMENTS: usize = 20_000;
/// A helper this short is inlined however often it is called.
const SHORT_HELPER: usize = 64;

pub fn inline_helpers(program: &mut Program) {
    let callees: Vec<Vec<FunctionId>> = program.functions.iter().map(callees).collect();
    let mut calls = vec![0; callees.len()];
    callees.iter().flatten().for_each(|callee| calls[callee.0 as usize] += 1);
    let mut inlined = BTreeSet::new();
    for function in callees_first(&callees, &[FunctionId::ENTRY]) {
        let body = take(&mut program[function].body);
        program[function].body = rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
            StmtKind::Call { function, arguments, results } if inlined.contains(&function) => {
                expand(program, function, arguments, &results, stmt.loc, out);
            }
            _ => out.push(stmt),
        });
        let size = count_stmts(&program[function].body);
        let copies: usize = calls[function.0 as usize];
        let recurses = callees_first(&callees, &callees[function.0 as usize]).contains(&function);
        if !recurses && (size <= SHORT_HELPER || size * copies.saturating_sub(1) <= MOST_ADDED_STATEMENTS) {
            inlined.insert(function);
        }
    }
    drop_unused_functions(program);
}

/// Removes the functions that the entry never reaches, and renumbers the others.
pub fn drop_unused_functions(program: &mut Program) {
    let used = used_functions(program);
    program.functions = used.iter().map(|function| take(&mut program[*function])).collect();
    program.edit_bodies(|_, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Call { function, .. } = &mut stmt.kind {
                *function = FunctionId(used.partition_point(|other| other < function) as u32);
            }
            out.push(stmt);
        })
    });
}

fn used_functions(program: &Program) -> Vec<FunctionId> {
    let callees: Vec<Vec<FunctionId>> = program.functions.iter().map(callees).collect();
    let mut used = callees_first(&callees, &[FunctionId::ENTRY]);
    used.sort();
    used
}

/// The target of each call, with repeats.
fn callees(function: &Function) -> Vec<FunctionId> {
    let mut found = Vec::new();
    walk_stmts(&function.body, &mut |stmt| {
        if let StmtKind::Call { function, .. } = stmt.kind {
            found.push(function);
        }
    });
    found
}

/// Every function that `roots` reach, each after those that it calls unless they recurse.
fn callees_first(callees: &[Vec<FunctionId>], roots: &[FunctionId]) -> Vec<FunctionId> {
    fn visit(
        callees: &[Vec<FunctionId>],
        from: &[FunctionId],
        seen: &mut [bool],
        order: &mut Vec<FunctionId>,
    ) {
        for &function in from {
            if !std::mem::replace(&mut seen[function.0 as usize], true) {
                visit(callees, &callees[function.0 as usize], seen, order);
                order.push(function);
            }
        }
    }
    let mut order = Vec::new();
    visit(callees, roots, &mut vec![false; callees.len()], &mut order);
    order
}

fn expand(
    program: &mut Program,
    function: FunctionId,
    arguments: Vec<Argument>,
    results: &[VarId],
    loc: Loc,
    out: &mut Block,
) {
    let callee = take(&mut program[function]);
    let copy = copy_function(program, &callee);
    program[function] = callee;
    for pair in copy.params.into_iter().zip(arguments) {
        if let (Binding::Var(param), Argument::Value(value)) = pair {
            out.push(Stmt::assign(param, value, loc));
        }
    }
    let end = program.new_label();
    let body = rewrite_stmts(copy.body, &mut |stmt, out| match stmt.kind {
        StmtKind::Return(values) => {
            out.extend(results.iter().zip(values).map(|(var, value)| Stmt::assign(*var, value, stmt.loc)));
            out.push(Stmt::exit(end, stmt.loc));
        }
        _ => out.push(stmt),
    });
    out.push(StmtKind::Labelled(end, body).at(loc));
}

//! Lets a dry run go on past a slice that is too short, so that the error has the whole length that the call needs.
//!
//! ```text
//! loop                          loop
//!     check i < y.len()    =>       if y.len() <= i  furthest = max(furthest, i)
//!                               check furthest < y.len()
//! ```

use std::collections::BTreeMap;

use crate::ir::{
    Block, BufferId, BufferKind, Expr, Fault, FaultKind, Loc, Program, Scalar, Stmt, StmtKind, VarId,
    rewrite_stmts,
};

/// After this many iterations more, the need so far is given: a refusal must be quick.
const MOST_ITERATIONS: i64 = 1 << 20;

/// The slices of `known` have formulas, and so their checks give the whole need already.
pub fn with_whole_needs(program: &mut Program, dry_run: Block, known: &[(BufferId, Expr)]) -> Block {
    let (done, left) = (program.new_label(), program.new_var("iterations_left", Scalar::Index));
    let is_short = program.new_var("is_short", Scalar::Bool);
    let mut furthest: BTreeMap<BufferId, (VarId, Loc)> = BTreeMap::new();
    let continued = rewrite_stmts(dry_run.clone(), &mut |mut stmt, out| {
        let (loc, when_short) = (stmt.loc, program.read(is_short));
        match &mut stmt.kind {
            StmtKind::Check(
                holds,
                Fault { kind: FaultKind::OutOfBounds, buffer: Some(buffer), offset: Some(offset) },
            ) if program[*buffer].kind == BufferKind::Slice
                && known.iter().all(|(other, _)| other != buffer) =>
            {
                let name = format!("{}_furthest", program[*buffer].name);
                let (var, _) =
                    *furthest.entry(*buffer).or_insert_with(|| (program.new_var(name, Scalar::Index), loc));
                let note = vec![
                    Stmt::assign(var, program.read(var).greater(offset.clone()), loc),
                    Stmt::assign(is_short, Expr::bool(true), loc),
                ];
                let (fails, is_past) = (!holds.clone(), Expr::end(*buffer).at_most(offset.clone()));
                out.push(Stmt::when(fails, vec![Stmt::branch(is_past, note, vec![stmt], loc)], loc));
            }
            // The short slice came first.
            StmtKind::Check(holds, _) => {
                out.push(Stmt::when(when_short & !holds.clone(), vec![Stmt::exit(done, loc)], loc));
                out.push(stmt);
            }
            StmtKind::Loop(body) => {
                let count = vec![
                    Stmt::assign(left, program.read(left) - Expr::index(1), loc),
                    Stmt::when(program.read(left).less(Expr::index(0)), vec![Stmt::exit(done, loc)], loc),
                ];
                body.insert(0, Stmt::when(when_short, count, loc));
                out.push(stmt);
            }
            _ => out.push(stmt),
        }
    });
    if furthest.is_empty() {
        return dry_run;
    }
    let mut out = vec![
        Stmt::assign(is_short, Expr::bool(false), Loc::NONE),
        Stmt::assign(left, Expr::index(MOST_ITERATIONS), Loc::NONE),
    ];
    out.extend(furthest.values().map(|&(var, loc)| Stmt::assign(var, Expr::index(-i64::MAX), loc)));
    out.push(StmtKind::Labelled(done, continued).at(Loc::NONE));
    let checks = furthest.into_iter().map(|(buffer, (var, loc))| {
        Stmt::check(
            program.read(var).less(Expr::end(buffer)),
            Fault::out_of_bounds(buffer, program.read(var)),
            loc,
        )
    });
    out.push(Stmt::when(program.read(is_short), checks.collect(), Loc::NONE));
    out
}

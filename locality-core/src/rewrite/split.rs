//! Cuts and renumbers the range of a loop, which moves no iteration.
//!
//! ```text
//! for i in 0..n  f(i)   =>   for i in 0..min(n, at)  f(i);   for i in max(0, at)..n  f(i)
//! ```

use super::iteration;
use crate::analysis::poly::canonical;
use crate::ir::{Block, Expr, For, Program, StmtKind, rewrite_stmts, substitute};

/// The iterations before `at`, and the others.
pub fn split(counted: &For, at: &Expr) -> [For; 2] {
    let cut =
        For { end: at.clone(), body: Block::new(), ..counted.clone() }.last() + Expr::index(counted.step);
    let before = For { end: counted.end.clone().lesser(cut.clone()), ..counted.clone() };
    [before, For { start: counted.start.clone().greater(cut), ..counted.clone() }]
}

/// Adds `amount` to the loop's variable.
pub fn renumber(program: &Program, counted: &mut For, amount: &Expr) {
    counted.start = canonical(&(counted.start.clone() + amount.clone()));
    counted.end = canonical(&(counted.end.clone() + amount.clone()));
    substitute(&mut counted.body, counted.var, &(program.read(counted.var) - amount.clone()));
}

/// Makes each loop that `slides`, given its start and its length, count from zero.
pub fn anchor_windows(program: &Program, block: Block, slides: &dyn Fn(&For, &Expr) -> bool) -> Block {
    rewrite_stmts(block, &mut |mut stmt, out| {
        if let StmtKind::For(inner) = &mut stmt.kind
            && slides(inner, &canonical(&(inner.end.clone() - inner.start.clone())))
        {
            renumber(program, inner, &(Expr::index(0) - inner.start.clone()));
        }
        out.push(stmt);
    })
}

/// The same loop with a step of 1.
pub fn with_unit_step(program: &mut Program, counted: &For) -> For {
    if counted.step == 1 {
        return counted.clone();
    }
    let var = program.new_var_like(counted.var);
    let body = iteration(counted, &(counted.start.clone() + Expr::index(counted.step) * program.read(var)));
    For { var, start: Expr::index(0), end: canonical(&counted.trips()), step: 1, body, ..*counted }
}

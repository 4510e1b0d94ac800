//! Versions of code for the cases that can run faster.
//!
//! ```text
//! for i in 0..n                  if stride == 1  for i in 0..n  y[i] = ...
//!     y[i * stride] = ...   =>   else            for i in 0..n  y[i * stride] = ...
//! ```

use std::collections::BTreeMap;

use super::{copy, fold};
use crate::ir::{Block, Expr, Loc, Program, Role, Stmt, count_nodes, rewrite_exprs};

/// Runs the first case whose condition holds, and else `general`. `purpose` says when that is.
pub fn versions(purpose: &'static str, cases: Vec<(Expr, Block)>, general: Block, loc: Loc) -> Block {
    cases.into_iter().rfold(general, |others, (condition, own)| match condition.as_int() {
        Some(0) => others,
        Some(_) => own,
        None => vec![Stmt::branch_as(Role::Version(purpose), condition, own, others, loc)],
    })
}

/// The case in which some expressions that `block` does not change have these values.
pub fn specialised(program: &mut Program, block: &[Stmt], values: &BTreeMap<Expr, Expr>) -> (Expr, Block) {
    let mut own = copy(program, block);
    rewrite_exprs(&mut own, &mut |part| values.get(part).cloned());
    (Expr::all(values.iter().map(|(expr, value)| expr.clone().equals(value.clone()))), fold(own))
}

/// How many nodes of the IR versions may still add, since the C compiler's time grows with them.
pub struct Budget(usize);

impl Budget {
    pub const FOR_A_VARIANT: Budget = Budget(6000);

    /// How many of the `wanted` copies of `block` may be made. It keeps half back for later loops.
    pub fn take(&mut self, wanted: usize, block: &[Stmt]) -> usize {
        let cost = count_nodes(block).max(1);
        let granted = wanted.min(self.0 / 2 / cost);
        self.0 -= granted * cost;
        granted
    }
}

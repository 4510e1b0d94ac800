//! Gives one variable to an integer sum that passes through several in each iteration.
//!
//! ```text
//! t = s + x[i];  s = a ? t + 1 : t   =>   s = s + x[i];  s = a ? s + 1 : s
//! ```

use super::reduction::integer_sums;
use crate::analysis::liveness::carried_vars;
use crate::ir::{Block, Program, Stmt, StmtKind, VarId, Vars, assigned_vars, read_vars, walk_stmts};
use crate::rewrite::Renaming;

/// `body` may not leave its loop. `after` are the variables that are read after that.
pub fn join_links(program: &Program, mut body: Block, after: &Vars) -> Block {
    for sum in carried_vars(&body).into_iter().filter(|var| program[*var].ty.scalar.is_integer()) {
        let chain = chain(&body, sum);
        let is_private = |link: &VarId| program[*link].ty == program[sum].ty && !after.contains(link);
        if chain.len() > 1
            && chain.iter().filter(|link| **link != sum).all(is_private)
            && last_link(&body, &chain, sum) == Some(sum)
        {
            let joined = Renaming::of_vars(chain.iter().map(|link| (*link, sum)).collect()).copy(&body);
            if integer_sums(program, &joined).contains(&sum) {
                body = joined;
            }
        }
    }
    body
}

/// `sum`, and the variables that are worked out from it.
fn chain(body: &[Stmt], sum: VarId) -> Vars {
    let mut chain = Vars::from([sum]);
    walk_stmts(body, &mut |stmt| {
        if let StmtKind::Assign(link, value) = &stmt.kind
            && value.uses_any(&chain)
        {
            chain.insert(*link);
        }
    });
    chain
}

/// The link that `block` assigns last, if every read is of the latest one.
fn last_link(block: &[Stmt], chain: &Vars, mut latest: VarId) -> Option<VarId> {
    for stmt in block {
        let stale = chain - &Vars::from([latest]);
        if stmt.exprs().iter().any(|expr| expr.uses_any(&stale)) {
            return None;
        }
        let whole = std::slice::from_ref(stmt);
        latest = match &stmt.kind {
            StmtKind::Assign(link, _) if chain.contains(link) => *link,
            StmtKind::If { then, otherwise, .. } => last_link(then, chain, latest)
                .filter(|link| last_link(otherwise, chain, latest) == Some(*link))?,
            _ => (&read_vars(whole) | &assigned_vars(whole)).is_disjoint(&stale).then_some(latest)?,
        };
    }
    Some(latest)
}

//! What holds in the blocks of a statement.

use super::Facts;
use crate::ir::{Block, Stmt, StmtKind};

impl Facts {
    /// The facts at the top of the block that has this position in [`Stmt::blocks`].
    pub fn inside(&self, stmt: &Stmt, position: usize) -> Facts {
        let mut inner = self.clone();
        match &stmt.kind {
            StmtKind::For(counted) => inner.enter(counted),
            StmtKind::If { condition, .. } => inner.assume_as(condition, position == 0),
            _ => {}
        }
        inner
    }
}

/// Visits each statement, inner ones first, with what is known there. What the visitor appends to
/// the block that it is given goes before the statement. Empty branches are dropped.
pub fn each_with_facts(
    block: &mut Block,
    facts: &Facts,
    visit: &mut dyn FnMut(&mut Stmt, &Facts, &mut Block),
) {
    for mut stmt in std::mem::take(block) {
        for position in 0..stmt.blocks().len() {
            let inner = facts.inside(&stmt, position);
            each_with_facts(stmt.blocks_mut().swap_remove(position), &inner, visit);
        }
        visit(&mut stmt, facts, block);
        if !matches!(&stmt.kind, StmtKind::If { then, otherwise, .. } if then.is_empty() && otherwise.is_empty())
        {
            block.push(stmt);
        }
    }
}

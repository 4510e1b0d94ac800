//! What holds in the blocks of a statement.

use super::Facts;
use crate::ir::{Stmt, StmtKind};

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

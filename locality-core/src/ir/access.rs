//! Loads and stores.

use std::collections::BTreeSet;

use super::{BufferId, Expr, ExprKind, Loc, Stmt, StmtKind, Type, VarId, walk_stmts};

/// A load or a store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub buffer: BufferId,
    pub offset: Expr,
    pub ty: Type,
    pub is_store: bool,
}

impl Access {
    /// A load of the same elements.
    pub fn load(&self, loc: Loc) -> Expr {
        Expr::load(self.buffer, self.offset.clone(), self.ty, loc)
    }

    pub fn is_at(&self, other: &Access) -> bool {
        self.buffer == other.buffer && self.offset == other.offset
    }

    pub fn moves(&self, var: VarId) -> bool {
        self.offset.uses(var)
    }
}

impl Expr {
    /// Every load in here, parents first.
    pub fn loads(&self) -> Vec<Access> {
        let mut found = Vec::new();
        self.walk(&mut |part| {
            if let ExprKind::Load(buffer, offset) = part.kind() {
                found.push(Access {
                    buffer: *buffer,
                    offset: offset.clone(),
                    ty: part.ty(),
                    is_store: false,
                });
            }
        });
        found
    }
}

impl Stmt {
    /// The accesses of this statement itself, not of its blocks: its loads, and then its store.
    pub fn accesses(&self) -> Vec<Access> {
        let mut found: Vec<Access> = self.exprs().into_iter().flat_map(Expr::loads).collect();
        if let StmtKind::Store { buffer, offset, value, .. } = &self.kind {
            found.push(Access { buffer: *buffer, offset: offset.clone(), ty: value.ty(), is_store: true });
        }
        found
    }
}

/// Every access of the block, in program order.
pub fn accesses(block: &[Stmt]) -> Vec<Access> {
    let mut found = Vec::new();
    walk_stmts(block, &mut |stmt| found.extend(stmt.accesses()));
    found
}

/// The same without repeats.
pub fn distinct_accesses(block: &[Stmt]) -> Vec<Access> {
    let mut seen = BTreeSet::new();
    accesses(block).into_iter().filter(|own| seen.insert(own.clone())).collect()
}

/// Every buffer that the block loads from, by the name that it uses.
pub fn loaded_buffers(block: &[Stmt]) -> BTreeSet<BufferId> {
    accesses(block).iter().filter(|access| !access.is_store).map(|access| access.buffer).collect()
}

/// Every buffer that the block stores to, by the name that it uses.
pub fn stored_buffers(block: &[Stmt]) -> BTreeSet<BufferId> {
    let mut buffers = BTreeSet::new();
    walk_stmts(block, &mut |stmt| {
        if let StmtKind::Store { buffer, .. } = stmt.kind {
            buffers.insert(buffer);
        }
    });
    buffers
}

//! Loads and stores as steps compare them, while the program changes.

use std::collections::BTreeSet;

use crate::analysis::poly::Poly;
use crate::ir::{Access, BufferId, Expr, Loc, Stmt, StmtKind, Type, VarId, accesses};

/// An [`Access`] that does not borrow the program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub buffer: BufferId,
    pub offset: Expr,
    pub ty: Type,
    pub is_write: bool,
}

impl From<Access<'_>> for Reference {
    fn from(Access { buffer, offset, ty, is_store }: Access) -> Reference {
        Reference { buffer, offset: offset.clone(), ty, is_write: is_store }
    }
}

impl Reference {
    /// Those of the statement itself.
    pub fn of(stmt: &Stmt) -> Vec<Reference> {
        stmt.accesses().into_iter().map(Reference::from).collect()
    }

    /// Those at any depth of a block, in program order and without repeats.
    pub fn all(block: &[Stmt]) -> Vec<Reference> {
        let mut seen = BTreeSet::new();
        accesses(block).into_iter().map(Reference::from).filter(|own| seen.insert(own.clone())).collect()
    }

    pub fn loads(expr: &Expr) -> Vec<Reference> {
        Reference::of(&StmtKind::Return(vec![expr.clone()]).at(Loc::NONE))
    }

    /// A load of the same element.
    pub fn load(&self, loc: Loc) -> Expr {
        Expr::load(self.buffer, self.offset.clone(), self.ty, loc)
    }

    pub fn is_at(&self, other: &Reference) -> bool {
        self.buffer == other.buffer && self.offset == other.offset
    }

    pub fn moves(&self, var: VarId) -> bool {
        self.offset.uses(var)
    }

    /// How far it moves with each unit of `var`, if that is the same everywhere.
    pub fn stride(&self, var: VarId) -> Option<Poly> {
        if self.offset.ty().is_vector() { None } else { Some(Poly::of(&self.offset).linear_in(var)?.0) }
    }

    /// Whether each unit of `var` takes it to a neighbouring element.
    pub fn is_along(&self, var: VarId) -> bool {
        matches!(self.stride(var).and_then(|stride| stride.as_constant()), Some(1 | -1))
    }
}

/// Up to this stride, as in interleaved channels, wide loads and shuffles still pay.
const NEAR: i128 = 4;

/// How an access moves from one iteration of a loop to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    Still,
    Near,
    /// By a row, or some other long but constant step.
    Far,
    Irregular,
}

impl Walk {
    pub fn of(access: &Reference, var: VarId) -> Walk {
        match access.stride(var).map(|step| step.as_constant()) {
            Some(Some(0)) => Walk::Still,
            Some(Some(step)) if step.abs() <= NEAR => Walk::Near,
            Some(_) => Walk::Far,
            None => Walk::Irregular,
        }
    }
}

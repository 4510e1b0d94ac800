//! The loads and stores in the text of some statements.

use std::collections::BTreeSet;

use crate::analysis::poly::Poly;
use crate::ir::{BufferId, Expr, ExprKind, Loc, Stmt, StmtKind, Type, VarId, walk_stmts};

/// One load or store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub buffer: BufferId,
    pub offset: Expr,
    pub ty: Type,
    pub is_write: bool,
}

impl Reference {
    /// The loads of the statement itself, and then its store.
    pub fn of(stmt: &Stmt) -> Vec<Reference> {
        let mut found: Vec<Reference> = stmt.exprs().into_iter().flat_map(Reference::loads).collect();
        if let StmtKind::Store { buffer, offset, value, .. } = &stmt.kind {
            found.push(Reference { buffer: *buffer, offset: offset.clone(), ty: value.ty(), is_write: true });
        }
        found
    }

    pub fn loads(expr: &Expr) -> Vec<Reference> {
        let mut found = Vec::new();
        expr.walk(&mut |part| {
            if let ExprKind::Load(buffer, offset) = part.kind() {
                found.push(Reference {
                    buffer: *buffer,
                    offset: offset.clone(),
                    ty: part.ty(),
                    is_write: false,
                });
            }
        });
        found
    }

    /// Those at any depth of a block, in program order and without repeats.
    pub fn all(block: &[Stmt]) -> Vec<Reference> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        walk_stmts(block, &mut |stmt| {
            found.extend(Reference::of(stmt).into_iter().filter(|own| seen.insert(own.clone())));
        });
        found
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

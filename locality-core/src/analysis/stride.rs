//! How accesses move as a loop runs, and which of them lie side by side.

use crate::analysis::poly::Poly;
use crate::ir::{Access, BufferId, Expr, VarId, Vars};

/// Up to this stride, as in interleaved channels, whole vectors are moved and shuffled.
pub const MOST_NEAR: i128 = 8;

/// How an offset moves from one iteration to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stride {
    Zero,
    Near(i32),
    /// By a row, or another step that is long or known only at run time.
    Far(Poly),
    Irregular,
}

impl Stride {
    /// The `varying` variables change with `var`, in any way.
    pub fn of(offset: &Expr, var: VarId, varying: &Vars) -> Stride {
        let poly = Some(offset).filter(|offset| !offset.ty().is_vector()).map(Poly::of);
        let is_irregular = |atom: &Expr| atom.as_var() != Some(var) && atom.uses_any(varying);
        match poly.filter(|poly| !poly.atoms().any(is_irregular)).and_then(|poly| poly.linear_in(var)) {
            None => Stride::Irregular,
            Some((slope, _)) => match slope.as_constant() {
                Some(0) => Stride::Zero,
                Some(step) if step.abs() <= MOST_NEAR => Stride::Near(step as i32),
                _ => Stride::Far(slope),
            },
        }
    }

    pub fn is_near(&self) -> bool {
        matches!(self, Stride::Near(_))
    }

    pub fn is_far(&self) -> bool {
        matches!(self, Stride::Far(_))
    }

    pub fn is_irregular(&self) -> bool {
        *self == Stride::Irregular
    }
}

/// A buffer, and an offset without its constant term. That term names a field of the record which
/// each iteration has there.
pub type Record = (BufferId, Poly);

pub fn split_field(buffer: BufferId, offset: &Expr) -> (Record, i128) {
    let poly = Poly::of(offset);
    let field = poly.constant_term();
    ((buffer, poly - field), field)
}

impl Access {
    /// How it moves with `var` alone.
    pub fn stride(&self, var: VarId) -> Stride {
        Stride::of(&self.offset, var, &Vars::new())
    }

    /// How far it moves with each unit of `var`, if that is the same everywhere.
    pub fn slope(&self, var: VarId) -> Option<Poly> {
        if self.offset.ty().is_vector() { None } else { Some(Poly::of(&self.offset).linear_in(var)?.0) }
    }

    /// Whether each unit of `var` takes it to a neighbouring element.
    pub fn is_along(&self, var: VarId) -> bool {
        matches!(self.stride(var), Stride::Near(1 | -1))
    }
}

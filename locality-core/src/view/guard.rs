//! Checks for expressions that come after `bound`, as those of the manifest do.

use crate::ir::FaultKind;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Fault, Loc, Program, Stmt};
use crate::rewrite::{Hoist, hoist};

/// What an expression is used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// Divisions can fail.
    Value,
    /// So can signed overflow.
    Index,
    /// Divisions and subscripts can fail.
    Access,
}

/// Appends a check for each way in which `expr` can fail, and returns what then evaluates it.
pub fn guard(expr: &Expr, mut kind: Guard, program: &mut Program, out: &mut Block) -> Expr {
    hoist(expr, &mut kind, program, out)
}

impl Guard {
    fn check(self, expr: &Expr) -> Option<(Expr, Fault)> {
        let scalar = expr.scalar();
        let (condition, fault) = match expr.kind() {
            ExprKind::Load(buffer, at) if self == Guard::Access => {
                let inside = Expr::begin(*buffer).at_most(at.clone()) & at.clone().less(Expr::end(*buffer));
                (inside, Fault::out_of_bounds(*buffer, at.clone()))
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) if scalar.is_integer() => {
                (Expr::all(a.can_be_divided_by(b)), FaultKind::Division.into())
            }
            _ if self == Guard::Index => (expr.is_exact()?, FaultKind::Overflow.into()),
            _ => return None,
        };
        (condition != Expr::bool(true)).then_some((condition, fault))
    }
}

impl Hoist for Guard {
    fn wants(&self, expr: &Expr) -> bool {
        self.check(expr).is_some()
    }

    fn replace(&mut self, expr: Expr, _: &mut Program, out: &mut Block) -> Expr {
        out.extend(self.check(&expr).map(|(condition, fault)| Stmt::check(condition, fault, Loc::NONE)));
        expr
    }
}

//! Keeps the least or greatest of narrow integers in their own type, where the C compiler knows a reduction.
//!
//! ```text
//! low = u8(min(i32(low), i32(x)))   =>   low = min(low, x)
//! ```

use crate::analysis::reduction::unextended;
use crate::ir::{Expr, ExprKind, Program, rewrite_exprs};

pub fn narrow_extremes(program: &mut Program) {
    let mut narrowed = |part: &Expr| {
        let ExprKind::Cast(wide) = part.kind() else { return None };
        let ExprKind::Binary(op, a, b) = wide.kind() else { return None };
        let [a, b] = [a, b].map(unextended);
        let is_narrow =
            part.ty().bytes() < 4 && part.scalar().is_integer() && a.ty() == part.ty() && b.ty() == part.ty();
        (wide.is_extreme() && is_narrow).then(|| Expr::binary(*op, a.clone(), b.clone()))
    };
    program.functions.iter_mut().for_each(|function| rewrite_exprs(&mut function.body, &mut narrowed));
}

//! Finds the loops whose conditional loads gcc 12 would take as one masked group. With AVX it can
//! then give the group's lanes the wrong elements.
//!
//! ```text
//! for r  y[r] = (r > 0 ? x[3 * r - 3] : 0) + (r > 0 ? x[3 * r - 2] : 0) + (r < m ? x[3 * r] : 0)
//! ```

use super::overreads::is_for_vectoriser;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, ExprKind, For, Stmt};

/// Whether the loop has a conditional load that moves by a constant of two elements or more.
pub fn may_mask_a_group(counted: &For) -> bool {
    has_strided_load(&counted.body, counted, false) && is_for_vectoriser(counted)
}

fn has_strided_load(block: &[Stmt], counted: &For, is_conditional: bool) -> bool {
    let is_strided = |part: &Expr| match part.kind() {
        ExprKind::Load(_, offset) if !offset.ty().is_vector() => Poly::of(offset)
            .linear_in(counted.var)
            .and_then(|(slope, _)| slope.as_constant())
            .is_some_and(|slope| (slope * i128::from(counted.step)).abs() > 1),
        _ => false,
    };
    block.iter().any(|stmt| {
        let has_own = stmt.exprs().into_iter().any(|expr| {
            let sure = if is_conditional { Vec::new() } else { expr.sure_parts() };
            expr.contains(&mut |part| is_strided(part) && !sure.contains(&part))
        });
        let is_conditional = is_conditional || !stmt.is_loop();
        has_own || stmt.blocks().into_iter().any(|inner| has_strided_load(inner, counted, is_conditional))
    })
}

//! Elements that only some iterations touch may be read by all, and stored again unchanged, once a
//! test before the loop has found them inside their buffer. That spares masked loads and stores.
//!
//! ```text
//! for i  if x[i] > 0  y[i] = w[i]   =>   if n <= w.len() && n <= y.len()
//!                                            for i by 8  y[i..] = x[i..] > 0 ? w[i..] : y[i..]
//! ```

use super::memory::Known;
use crate::analysis::effects::has_checks;
use crate::analysis::effects::{changed_buffers, escapes, sure_accesses};
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::{Stride, split_field};
use crate::ir::{
    Access, BufferId, Expr, ExprKind, For, Program, Scalar, Stmt, StmtKind, Vars, accesses, any_stmt,
    assigned_vars,
};

/// The accesses of `body` that lanes would otherwise make under a mask. A condition on the loop's
/// variable is often there to keep them inside their buffers, so such a loop has none.
pub fn conditional_accesses(program: &Program, counted: &For) -> Vec<Access> {
    let body = &counted.body;
    let is_about_place = |test: &Expr| {
        test.contains(&mut |part| {
            matches!(part.kind(), ExprKind::Binary(op, ..) if op.is_test())
                && part.uses(counted.var)
                && !part.reads_memory()
        })
    };
    if has_checks(body) || any_stmt(body, &mut |stmt| stmt.exprs().into_iter().any(is_about_place)) {
        return Vec::new();
    }
    let (sure, changed, all) = (sure_accesses(body), changed_buffers(program, body), accesses(body));
    // What is stored again must be no other iteration's element.
    let is_own = |access: &Access| {
        let Stride::Near(step) = access.stride(counted.var) else { return false };
        let is_fellow = |other: &Access| {
            let gap = Poly::of(&other.offset).exceeds(&Poly::of(&access.offset));
            other.buffer == access.buffer
                && !other.ty.is_vector()
                && gap.is_some_and(|gap| gap.abs() < step.abs().into())
        };
        all.iter().filter(|other| program.may_alias(other.buffer, access.buffer)).all(is_fellow)
    };
    let is_wanted = |access: &&Access| {
        !sure.contains(&(access.buffer, access.offset.clone()))
            && !program.is_optional(access.buffer)
            && (!changed.contains(&access.buffer) || is_own(access))
    };
    let mut masked = Masked { varying: &assigned_vars(body) | &Vars::from([counted.var]), found: Vec::new() };
    masked.block(body, false);
    masked.found.iter().filter(is_wanted).cloned().collect()
}

/// Finds the accesses under conditions that differ between iterations. Under one that does not, a
/// buffer may well be empty, so those are passed over.
struct Masked {
    varying: Vars,
    found: Vec<Access>,
}

impl Masked {
    fn block(&mut self, block: &[Stmt], mut is_masked: bool) {
        for stmt in block {
            stmt.exprs().into_iter().for_each(|expr| self.expr(expr, is_masked));
            self.found.extend(stmt.accesses().into_iter().filter(|access| is_masked && access.is_store));
            let condition =
                if let StmtKind::If { condition, .. } = &stmt.kind { Some(condition) } else { None };
            if condition.is_none_or(|condition| condition.uses_any(&self.varying)) {
                stmt.blocks()
                    .into_iter()
                    .for_each(|inner| self.block(inner, is_masked || condition.is_some()));
            }
            is_masked |= escapes(stmt);
        }
    }

    fn expr(&mut self, expr: &Expr, is_masked: bool) {
        if is_masked && matches!(expr.kind(), ExprKind::Load(..)) {
            self.found.extend(expr.loads().into_iter().take(1));
        }
        let mut state = Some(is_masked);
        let mut is_condition = expr.is_lazy();
        expr.for_each_operand(&mut |operand| {
            state.into_iter().for_each(|is_masked| self.expr(operand, is_masked));
            if std::mem::take(&mut is_condition) {
                state = operand.uses_any(&self.varying).then_some(true);
            }
        });
    }
}

/// Those of the `wanted` accesses whose range can be tested before the loop, and that test.
pub fn readable(counted: &For, wanted: Vec<Access>, is_shared: &dyn Fn(&BufferId) -> bool) -> (Known, Expr) {
    let (assigned, mut known) = (assigned_vars(&counted.body), Known::new());
    for access in wanted.iter().filter(|access| !is_shared(&access.buffer)) {
        if access.is_predictable(&assigned)
            && matches!(access.stride(counted.var), Stride::Zero | Stride::Near(_))
        {
            let (record, field) = split_field(access.buffer, &access.offset);
            known.entry(record).or_default().insert(field);
        }
    }
    let trips = Poly::of(&counted.end) - Poly::of(&counted.start);
    let mut tests = Vec::new();
    for ((buffer, base), fields) in &known {
        let step = base.linear_in(counted.var).and_then(|(step, _)| step.as_constant()).unwrap_or(0);
        let (first, last) = (fields.first().copied().unwrap_or(0), fields.last().copied().unwrap_or(0));
        let lowest = if step < 0 { Poly::of(&counted.end) - 1 } else { Poly::of(&counted.start) };
        let low = (base.substitute(counted.var, &lowest) + first).to_expr();
        let span = ((trips.clone() - 1) * step.abs() + (last - first)).to_expr();
        // An offset that no iteration uses may have overflowed, so these are tested without signs.
        let is_below =
            |value: Expr, limit: Expr| value.cast(Scalar::U64).less(canonical(&limit).cast(Scalar::U64));
        let end = Expr::end(*buffer);
        tests.extend((step.abs() > 1).then(|| trips.to_expr().at_most(end.clone())));
        tests.extend((low.as_int() != Some(0)).then(|| is_below(low.clone(), end.clone())));
        tests.push(is_below(span, end - low));
    }
    (known, Expr::all(tests))
}

//! When a step may touch memory that the kernel touches only under a condition.

use super::{Outcome, Refusal, Session};
use crate::analysis::dependence::facts_at;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Site, Stmt};

/// Whether this node, its operands aside, is safe only where `bound` has seen it.
pub fn can_fail(expr: &Expr) -> bool {
    expr.may_trap() || matches!(expr.kind(), ExprKind::Load(..))
}

/// The conditions on the arguments that make `expr` safe, given that `block` runs beside it.
fn requirements(expr: &Expr, block: &[Stmt], facts: &Facts, found: &mut Vec<Expr>) -> Option<()> {
    if !expr.may_fail() || block.iter().flat_map(Stmt::exprs).any(|own| own.sure_parts().contains(&expr)) {
        return Some(());
    }
    match expr.kind() {
        ExprKind::Load(buffer, offset) if !offset.ty().is_vector() => {
            let at = Poly::of(offset);
            found.push(facts.sufficient(&(at.clone() - Poly::of(&Expr::begin(*buffer))))?);
            found
                .push(facts.sufficient(&(Poly::of(&Expr::end(*buffer)) - at - i128::from(expr.ty().lanes)))?);
            requirements(offset, block, facts, found)
        }
        ExprKind::Select(condition, then, otherwise) if !otherwise.may_fail() => {
            let mut inside = facts.clone();
            inside.assume(condition);
            requirements(condition, block, facts, found)?;
            requirements(then, block, &inside, found)
        }
        _ if can_fail(expr) => None,
        _ => {
            let mut safe = Some(());
            expr.for_each_operand(&mut |operand| safe = safe.and(requirements(operand, block, facts, found)));
            safe
        }
    }
}

impl Session<'_> {
    fn requirements(&self, body: &Site, expr: &Expr) -> Option<Vec<Expr>> {
        let mut found = Vec::new();
        requirements(expr, body.stmts(&self.program), &facts_at(&self.program, body), &mut found)?;
        found.retain(|condition| *condition != Expr::bool(true));
        Some(found)
    }

    /// Whether `expr` can be evaluated whenever `body` runs.
    pub fn is_safe_in(&self, body: &Site, expr: &Expr) -> bool {
        self.requirements(body, expr).is_some_and(|conditions| conditions.is_empty())
    }

    /// Makes that so, by leaving calls whose slices are too short to the general version.
    pub fn make_safe_in(&mut self, body: &Site, expr: &Expr) -> Outcome {
        let conditions = self.requirements(body, expr).ok_or_else(|| {
            Refusal::because(format!("`{}` is safe only under its condition", self.program.describe(expr)))
        })?;
        conditions
            .into_iter()
            .for_each(|condition| self.program.require(condition, "what is read ahead of its test is there"));
        Ok(())
    }

    /// Whether storing back an element's own value changes nothing. Through a view it may.
    pub fn may_store_back(&self, buffer: BufferId) -> bool {
        let mut viewed = self.variant.transforms.iter().flat_map(|transform| &transform.value.buffers);
        match &self.program[buffer].kind {
            BufferKind::Slice => viewed.all(|name| name.value != self.program[buffer].name),
            kind => !matches!(kind, BufferKind::Alias(_)),
        }
    }
}

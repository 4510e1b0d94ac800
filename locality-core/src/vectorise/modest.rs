//! Offsets, limits and shift counts come as `int`, but are nearly always small. Where a test before the
//! loop finds them so, its values may fit narrow lanes.
//!
//! ```text
//! for i  s += (a[i] + zero) * b[i]   =>   if -16384 <= zero < 16384  the loop in lanes of 16 bits
//! ```

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::analysis::effects::{Elements, sure_accesses};
use crate::analysis::facts::{Facts, Range};
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, StmtKind, Vars, assigned_vars, rewrite_stmts};

/// What to try for lanes of so many bytes, the most likely to hold first.
pub fn ranges_for(bytes: u32) -> &'static [Range] {
    if bytes == 1 { &[(0, 255), (-128, 127)] } else { &[(-16384, 16383), (-1024, 1023), (0, 256)] }
}

/// The plan with its invariant integers clamped, and the condition under which that changes none.
/// The condition may read what the first iteration reads.
pub fn assuming(plan: &Plan, bytes: u32, range: Range) -> Option<(Plan, Expr)> {
    let mut readable = sure_accesses(&plan.body);
    readable
        .retain(|(buffer, _)| plan.probe.is_empty() && !plan.has_checks && plan.constant.contains(buffer));
    let changing = &(&assigned_vars(&plan.body) | &assigned_vars(&plan.probe)) | &plan.varying;
    let mut assumer = Assumer { changing, readable, bytes, range, tests: BTreeSet::new() };
    let [probe, body] = [&plan.probe, &plan.body].map(|block| {
        rewrite_stmts(block.clone(), &mut |mut stmt, out| {
            if let StmtKind::Assign(_, value)
            | StmtKind::Store { value, .. }
            | StmtKind::If { condition: value, .. } = &mut stmt.kind
                && value.uses_any(&plan.varying)
            {
                *value = assumer.inside(value);
            }
            out.push(stmt);
        })
    });
    (!assumer.tests.is_empty()).then(|| (Plan { probe, body, ..plan.clone() }, Expr::all(assumer.tests)))
}

struct Assumer {
    changing: Vars,
    readable: Elements,
    bytes: u32,
    range: Range,
    tests: BTreeSet<Expr>,
}

impl Assumer {
    fn inside(&mut self, expr: &Expr) -> Expr {
        let is_compared =
            matches!(expr.kind(), ExprKind::Binary(op, ..) if op.is_test()) || expr.is_extreme();
        let range = if is_compared && self.bytes > 1 { Scalar::I16.range() } else { self.range };
        match expr.kind() {
            _ if expr.scalar() == Scalar::Index => expr.clone(),
            ExprKind::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), value, count) => {
                let value = self.operand(value, range);
                Expr::binary(*op, value, self.within(count, (0, i128::from(8 * self.bytes - 1))))
            }
            _ => expr.map_operands(&mut |operand| self.operand(operand, range)),
        }
    }

    fn operand(&mut self, expr: &Expr, range: Range) -> Expr {
        let fits =
            |is_signed: bool| Scalar::integer(self.bytes, is_signed).holds(Facts::default().range(expr));
        if self.is_invariant(expr) && (fits(true) || fits(false)) {
            expr.clone()
        } else {
            self.within(expr, range)
        }
    }

    fn within(&mut self, expr: &Expr, (least, greatest): Range) -> Expr {
        let (scalar, own) = (expr.scalar(), Facts::default().range(expr));
        let (least, greatest) = (least.max(own.0), greatest.min(own.1));
        if !self.is_invariant(expr) {
            return self.inside(expr);
        }
        if !scalar.is_integer() || scalar == Scalar::Index || (least, greatest) == own || least > greatest {
            return expr.clone();
        }
        self.tests.insert(
            Expr::int(scalar, least).at_most(expr.clone())
                & expr.clone().at_most(Expr::int(scalar, greatest)),
        );
        expr.clone().clamped((least, greatest))
    }

    fn is_invariant(&self, expr: &Expr) -> bool {
        let is_readable =
            expr.loads().into_iter().all(|load| self.readable.contains(&(load.buffer, load.offset)));
        !expr.uses_any(&self.changing) && is_readable && !expr.contains(&mut Expr::may_trap)
    }
}

//! Constant bounds on an integer expression, from its types and operators alone.

use super::Facts;
use crate::analysis::float_range::FloatRange;
use crate::analysis::liveness::exposed;
use crate::ir::Scalar;
use crate::ir::Stmt;
use crate::ir::StmtKind;
use crate::ir::Vars;
use crate::ir::assigned_vars;
use crate::ir::walk_stmts;
use crate::ir::{BinaryOp, Expr, ExprKind, UnaryOp};

/// The least and the greatest value.
pub type Range = (i128, i128);

const BUFFER_LIMIT: i128 = 1 << 62;

/// The ranges of the variables that `body` assigns before it reads them.
pub fn ranges_in(body: &[Stmt]) -> Facts {
    let mut ranges = Facts::default();
    ranges.cover_assignments(body, &assigned_vars(body) - &exposed(body));
    ranges
}

impl Facts {
    /// Whether ranges alone show that a `Bool` condition holds.
    pub fn is_evident(&self, test: &Expr) -> bool {
        use BinaryOp::{And, Le, Lt, Mul, MulOverflows, Ne, Or};
        match test.kind() {
            ExprKind::Binary(And, a, b) => self.is_evident(a) && self.is_evident(b),
            ExprKind::Binary(Or, a, b) => self.is_evident(a) || self.is_evident(b),
            ExprKind::Binary(op @ (Le | Lt), a, b) if a.scalar().is_integer() => {
                self.range(a).1 + i128::from(*op == Lt) <= self.range(b).0
            }
            ExprKind::Binary(Ne, a, b) if a.scalar().is_integer() => {
                self.range(a).1 < self.range(b).0 || self.range(b).1 < self.range(a).0
            }
            ExprKind::Unary(UnaryOp::Not, inner) => {
                matches!(inner.kind(), ExprKind::Binary(MulOverflows, a, b)
                if self.range(&Expr::binary(Mul, a.clone(), b.clone())) != a.scalar().range())
            }
            _ => test.as_int() == Some(1),
        }
    }

    /// Gives each integer that `block` assigns a range that holds anywhere in it and after it, however
    /// often it runs. The `fresh` ones have no value before it.
    pub fn cover_assignments(&mut self, block: &[Stmt], mut fresh: Vars) {
        const PATIENT_ROUNDS: u32 = 2;
        for round in 0.. {
            let mut is_settled = true;
            walk_stmts(block, &mut |stmt| {
                let StmtKind::Assign(var, value) = &stmt.kind else { return };
                if value.scalar().is_integer() && value.scalar() != Scalar::Index {
                    let (new, whole) = (self.range(value), value.scalar().range());
                    let old =
                        if fresh.remove(var) { new } else { self.ranges.get(var).copied().unwrap_or(whole) };
                    let grows = new.0 < old.0 || old.1 < new.1;
                    is_settled &= !grows && round > 0;
                    self.confine(
                        *var,
                        if grows && round >= PATIENT_ROUNDS {
                            whole
                        } else {
                            (old.0.min(new.0), old.1.max(new.1))
                        },
                    );
                }
            });
            if is_settled {
                return;
            }
        }
    }

    /// Bounds on each lane of an integer or `Bool` expression.
    pub fn range(&self, expr: &Expr) -> Range {
        let whole = expr.scalar().range();
        let exact = match expr.kind() {
            ExprKind::Int(value) => Some((*value, *value)),
            ExprKind::Var(var) => self.ranges.get(var).copied(),
            ExprKind::Begin(_) | ExprKind::End(_) => Some((1 - BUFFER_LIMIT, BUFFER_LIMIT - 1)),
            ExprKind::Cast(operand) if operand.scalar().is_float() => {
                let floats = FloatRange::of(operand);
                // NaN becomes zero.
                (expr.scalar() != Scalar::Bool)
                    .then(|| ((floats.least as i128).min(0), (floats.greatest as i128).max(0)))
            }
            ExprKind::Cast(operand) | ExprKind::Splat(operand) => Some(self.range(operand)),
            ExprKind::Select(_, then, otherwise) => {
                let (a, b) = (self.range(then), self.range(otherwise));
                Some((a.0.min(b.0), a.1.max(b.1)))
            }
            ExprKind::Unary(op @ (UnaryOp::Neg | UnaryOp::Abs), operand) => {
                let (least, greatest) = self.range(operand);
                Some(if *op == UnaryOp::Neg { (-greatest, -least) } else { (0, greatest.max(-least)) })
            }
            ExprKind::Unary(UnaryOp::Not, operand) if expr.scalar().is_signed() => {
                let (least, greatest) = self.range(operand);
                Some((!greatest, !least))
            }
            ExprKind::Binary(op, left, right) if !op.is_test() => {
                combine(*op, self.range(left), self.range(right), expr.scalar().bits())
            }
            _ => None,
        };
        exact.filter(|(least, greatest)| whole.0 <= *least && *greatest <= whole.1).unwrap_or(whole)
    }
}

fn combine(op: BinaryOp, a: Range, b: Range, bits: u32) -> Option<Range> {
    use BinaryOp::*;
    let corners = |apply: &dyn Fn(i128, i128) -> i128| {
        let values = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
        Some((*values.iter().min()?, *values.iter().max()?))
    };
    let is_count = b.0 >= 0 && b.1 < i128::from(bits);
    match op {
        Add => Some((a.0 + b.0, a.1 + b.1)),
        Sub => Some((a.0 - b.1, a.1 - b.0)),
        Mul => corners(&i128::saturating_mul),
        Min => corners(&i128::min),
        Max => corners(&i128::max),
        Div if b.0 > 0 => corners(&|a, b| a / b),
        FloorDiv if b.0 > 0 => corners(&i128::div_euclid),
        FloorDiv => Some((a.0.min(0), a.1.max(0))),
        Rem if b.0 > 0 => Some((a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1))),
        FloorMod => Some((0, (b.1 - 1).max(0))),
        Shr if is_count => corners(&|a, b| a >> b),
        Shr => Some((a.0.min(0), a.1.max(0))),
        Shl if is_count => corners(&|a, b| a.saturating_mul(1 << b)),
        And => [a, b].into_iter().filter(|range| range.0 >= 0).map(|range| (0, range.1)).min(),
        Or | Xor if a.0 >= 0 && b.0 >= 0 => {
            Some((0, (a.1.max(b.1) as u128 + 1).next_power_of_two() as i128 - 1))
        }
        _ => None,
    }
}

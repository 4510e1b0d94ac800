//! Expressions near one iteration: their values there, and how these change with each loop.

use std::collections::BTreeMap;

use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

/// How far a value that is loaded is taken to move when its own offset moves by one, which makes
/// an indirect access reach a new line each time.
const SCATTER: f64 = 1009.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    pub value: f64,
    /// The change from one iteration to the next of each enclosing loop, outermost first. Missing
    /// ones are 0.
    pub slopes: Vec<f64>,
}

impl Linear {
    pub fn constant(value: f64) -> Linear {
        Linear { value, slopes: Vec::new() }
    }

    pub fn slope(&self, depth: usize) -> f64 {
        self.slopes.get(depth).copied().unwrap_or(0.0)
    }

    /// `a * self + b * other`.
    pub fn mix(&self, a: f64, other: &Linear, b: f64) -> Linear {
        let depths = 0..self.slopes.len().max(other.slopes.len());
        let slopes = depths.map(|depth| a * self.slope(depth) + b * other.slope(depth)).collect();
        Linear { value: a * self.value + b * other.value, slopes }
    }

    pub fn scaled(&self, by: f64) -> Linear {
        self.mix(by, &Linear::default(), 0.0)
    }

    pub fn is_constant(&self) -> bool {
        self.slopes.iter().all(|slope| *slope == 0.0)
    }
}

/// The variables at the iteration that stands for all.
#[derive(Default)]
pub struct Point(pub BTreeMap<VarId, Linear>);

impl Point {
    pub fn at(&self, expr: &Expr) -> Linear {
        match expr.kind() {
            ExprKind::Int(value) => Linear::constant(*value as f64),
            ExprKind::Var(var) => self.0.get(var).cloned().unwrap_or_default(),
            ExprKind::End(_) => Linear::constant(1e15),
            ExprKind::Load(_, offset) => self.at(offset).scaled(SCATTER),
            ExprKind::Cast(operand) | ExprKind::Splat(operand) => self.at(operand),
            ExprKind::Unary(UnaryOp::Neg, operand) => self.at(operand).scaled(-1.0),
            ExprKind::Select(condition, then, otherwise) => {
                self.at(if self.chance(condition) >= 0.5 { then } else { otherwise })
            }
            ExprKind::Binary(op, left, right) => binary(*op, self.at(left), self.at(right)),
            _ => Linear::default(),
        }
    }

    /// The share of iterations in which `condition` holds.
    pub fn chance(&self, condition: &Expr) -> f64 {
        use BinaryOp::*;
        match condition.kind() {
            ExprKind::Int(value) => *value as f64,
            ExprKind::Unary(UnaryOp::Not, inverse) => 1.0 - self.chance(inverse),
            ExprKind::Binary(And, a, b) => self.chance(a) * self.chance(b),
            ExprKind::Binary(Or, a, b) => 1.0 - (1.0 - self.chance(a)) * (1.0 - self.chance(b)),
            ExprKind::Binary(op @ (Eq | Ne | Lt | Le), a, b) if a.scalar() == Scalar::Index => {
                let margin = self.at(b).mix(1.0, &self.at(a), -1.0);
                let is_equal = margin.is_constant() && margin.value == 0.0;
                match op {
                    Eq | Ne => f64::from(is_equal == (*op == Eq)),
                    _ if is_equal => f64::from(*op == Le),
                    _ if margin.is_constant() => f64::from(margin.value > 0.0),
                    _ => (0.5 + margin.value / 4.0).clamp(0.0, 1.0),
                }
            }
            _ => 0.5,
        }
    }
}

fn binary(op: BinaryOp, a: Linear, b: Linear) -> Linear {
    use BinaryOp::*;
    let quotient = |divisor: f64| match a.is_constant() {
        _ if divisor == 0.0 => Linear::default(),
        true => Linear::constant((a.value / divisor).floor()),
        false => a.scaled(1.0 / divisor),
    };
    match op {
        Add | Or | Xor => a.mix(1.0, &b, 1.0),
        Sub => a.mix(1.0, &b, -1.0),
        Mul => Linear { value: a.value * b.value, ..a.mix(b.value, &b, a.value) },
        Shl => a.scaled(b.value.clamp(0.0, 63.0).exp2()),
        Shr => quotient(b.value.clamp(0.0, 63.0).exp2()),
        Div | FloorDiv => quotient(b.value),
        Rem | FloorMod if b.value > 0.0 => Linear { value: a.value.rem_euclid(b.value), ..a },
        Min if b.value < a.value => b,
        Max if b.value > a.value => b,
        _ => a,
    }
}

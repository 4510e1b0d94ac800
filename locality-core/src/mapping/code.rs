//! Straight-line code over sizes that the caller chooses, in arithmetic that cannot overflow.

use std::collections::BTreeMap;

use crate::ir::{BinaryOp, Block, Expr, ExprKind, Loc, Program, Scalar, UnaryOp};

/// Where sizes saturate. Three of them can be added.
pub const HUGE: i64 = 1 << 61;
/// No valid index, at any point of a chain, is further from 0. A saturated size always is.
pub const LIMIT: i64 = 1 << 59;

/// A stride, pitch or offset.
#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    /// An `Index` within [`HUGE`] of 0.
    pub value: Expr,
    /// Whether it is known not to be negative.
    pub natural: bool,
}

impl Amount {
    pub fn constant(value: i64) -> Amount {
        Amount { value: Expr::index(value), natural: value >= 0 }
    }

    pub fn is(&self, constant: i128) -> bool {
        self.value.as_int() == Some(constant)
    }

    pub fn magnitude(&self) -> Expr {
        if self.natural { self.value.clone() } else { Expr::unary(UnaryOp::Abs, self.value.clone()) }
    }
}

/// A block under construction, in which equal definitions share a variable.
pub struct Code<'a> {
    pub program: &'a mut Program,
    pub block: Block,
    defined: BTreeMap<Expr, Expr>,
}

impl<'a> Code<'a> {
    pub fn new(program: &'a mut Program) -> Self {
        Code { program, block: Block::new(), defined: BTreeMap::new() }
    }

    /// A constant or a variable with this value.
    pub fn define(&mut self, name: &str, value: Expr) -> Expr {
        if matches!(value.kind(), ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Var(_)) {
            return value;
        }
        if let Some(known) = self.defined.get(&value) {
            return known.clone();
        }
        let named = self.program.define(name, value.clone(), Loc::NONE, &mut self.block);
        self.defined.insert(value, named.clone());
        named
    }

    /// Any integer as an amount.
    pub fn amount(&mut self, name: &str, value: Expr) -> Amount {
        let scalar = value.scalar();
        let saturated = match scalar {
            Scalar::U64 => value.lesser(Expr::int(scalar, HUGE)).cast(Scalar::Index),
            Scalar::I64 | Scalar::Index => clamp(value.cast(Scalar::Index), HUGE),
            _ => value.cast(Scalar::Index),
        };
        let natural = !scalar.is_signed() || saturated.as_int().is_some_and(|known| known >= 0);
        Amount { value: self.define(name, saturated), natural }
    }

    pub fn product(&mut self, name: &str, a: &Amount, b: &Amount) -> Amount {
        let natural = a.natural && b.natural;
        let value = saturating_product(a.value.clone(), b.value.clone(), natural);
        let natural = natural || value.as_int().is_some_and(|known| known >= 0);
        Amount { value: self.define(name, value), natural }
    }

    pub fn sum(&mut self, name: &str, a: &Amount, b: &Amount) -> Amount {
        if a.is(0) || b.is(0) {
            return if a.is(0) { b.clone() } else { a.clone() };
        }
        let sum = self.amount(name, a.value.clone() + b.value.clone());
        Amount { natural: sum.natural || (a.natural && b.natural), ..sum }
    }
}

/// `value`, brought within `limit` of 0.
pub fn clamp(value: Expr, limit: i64) -> Expr {
    value.lesser(Expr::index(limit)).greater(Expr::index(-limit))
}

/// The product of two values within [`HUGE`] of 0, brought within that too.
pub fn saturating_product(a: Expr, b: Expr, natural: bool) -> Expr {
    match (a.as_int(), b.as_int()) {
        (Some(a), Some(b)) => return Expr::int(Scalar::Index, (a * b).clamp((-HUGE).into(), HUGE.into())),
        (Some(0), _) | (_, Some(1)) => return a,
        (_, Some(0)) | (Some(1), _) => return b,
        _ => {}
    }
    let wide = |value: &Expr| value.clone().cast(Scalar::I64);
    let overflows = Expr::binary(BinaryOp::MulOverflows, wide(&a), wide(&b));
    let exact = (wide(&a) * wide(&b)).cast(Scalar::Index);
    if natural {
        return Expr::select(overflows, Expr::index(HUGE), exact.lesser(Expr::index(HUGE)));
    }
    let signs_differ = Expr::binary(BinaryOp::Xor, wide(&a), wide(&b)).less(Expr::zero(Scalar::I64));
    let extreme = Expr::select(signs_differ, Expr::index(-HUGE), Expr::index(HUGE));
    Expr::select(overflows, extreme, clamp(exact, HUGE))
}

/// `value / divisor` rounded up, for a positive divisor.
pub fn ceil_div(value: Expr, divisor: Expr) -> Expr {
    if value.as_int() == Some(0) || divisor.as_int() == Some(1) {
        return value;
    }
    (value - Expr::index(1)).floor_div(divisor) + Expr::index(1)
}

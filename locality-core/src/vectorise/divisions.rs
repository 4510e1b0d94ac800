//! A division by what the loop does not change, a constant too, becomes a product and a shift.
//!
//! ```text
//! for i  y[i] = x[i] / d   =>   m = ceil(2^s / |d|);  for i  y[i] = ±(|x[i]| * m >> s)
//! ```

use std::collections::BTreeMap;

use super::recast::Surround;
use crate::analysis::facts::{Facts, ranges_in};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, Program, Scalar, UnaryOp, Vars, assigned_vars, rewrite_stmts,
};
use crate::rewrite::{Hoist, hoist};

pub fn multiply_by_inverses(
    program: &mut Program,
    counted: &For,
    _: &Vars,
    loc: Loc,
) -> Option<(For, Surround)> {
    let changing = &assigned_vars(&counted.body) | &Vars::from([counted.var]);
    let mut rule = Divisions {
        changing,
        ranges: ranges_in(&counted.body),
        inverses: BTreeMap::new(),
        before: Block::new(),
        loc,
    };
    let body = rewrite_stmts(counted.body.clone(), &mut |mut stmt, out| {
        if !stmt.is_loop() {
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = hoist(expr, &mut rule, program, out));
        }
        out.push(stmt);
    });
    (!rule.inverses.is_empty())
        .then(|| (For { body, ..counted.clone() }, Surround { before: rule.before, ..Surround::always() }))
}

struct Divisions {
    changing: Vars,
    ranges: Facts,
    /// The factor and the shift for each divisor.
    inverses: BTreeMap<Expr, [Expr; 2]>,
    before: Block,
    loc: Loc,
}

fn magnitude(value: Expr) -> Expr {
    if value.scalar().is_signed() { Expr::unary(UnaryOp::Abs, value) } else { value }.cast(Scalar::U32)
}

impl Divisions {
    /// With `2^(l - 1) < d <= 2^l`, the factor fits 32 bits, and is exact for magnitudes up to `2^31`.
    fn inverse(&mut self, program: &mut Program, divisor: &Expr) -> [Expr; 2] {
        let (long, mut named) = (
            |value: i64| Expr::int(Scalar::U64, value),
            |name, value| program.define(name, value, self.loc, &mut self.before),
        );
        let size = named("divisor", magnitude(divisor.clone()).cast(Scalar::U64).greater(long(1)));
        let odd = (size.clone() + size.clone() - long(1)).cast(Scalar::I64).cast(Scalar::F64);
        let shift = named("shift", odd.bitcast(Scalar::U64).shifted(BinaryOp::Shr, 52) - long(1023 - 31));
        let dividend = Expr::binary(BinaryOp::Shl, long(1), shift.clone()) + size.clone() - long(1);
        [named("inverse", Expr::binary(BinaryOp::Div, dividend, size).cast(Scalar::U32)), shift]
    }
}

impl Hoist for Divisions {
    fn wants(&self, expr: &Expr) -> bool {
        let ExprKind::Binary(_, dividend, divisor) = expr.kind() else { return false };
        let fits = expr.ty() == Scalar::I32.into()
            || (expr.ty() == Scalar::U32.into() && self.ranges.range(dividend).1 <= 1 << 31);
        expr.may_trap() && fits && dividend.uses_any(&self.changing) && divisor.is_predictable(&self.changing)
    }

    fn replace(&mut self, division: Expr, program: &mut Program, out: &mut Block) -> Expr {
        let ExprKind::Binary(op, dividend, divisor) = division.kind() else { return division };
        let known = self.inverses.get(divisor).cloned();
        let [factor, shift] = known.unwrap_or_else(|| self.inverse(program, divisor));
        self.inverses.insert(divisor.clone(), [factor.clone(), shift.clone()]);
        let dividend = program.define("dividend", dividend.clone(), division.loc(), out);
        let product = magnitude(dividend.clone()).cast(Scalar::U64) * factor.cast(Scalar::U64);
        let mut quotient = Expr::binary(BinaryOp::Shr, product, shift).cast(division.scalar());
        if division.scalar().is_signed() {
            let signs =
                Expr::binary(BinaryOp::Xor, dividend.clone(), divisor.clone()).shifted(BinaryOp::Shr, 31);
            quotient = Expr::binary(BinaryOp::Xor, quotient, signs.clone()) - signs;
        }
        if *op == BinaryOp::Div { quotient } else { dividend - quotient * divisor.clone() }
    }
}

/// A quotient or remainder by a constant as one 32-bit product and a shift, where the dividend is small enough.
pub fn by_short_inverse(division: &Expr, ranges: &Facts) -> Option<Expr> {
    let ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), dividend, divisor) = division.kind() else {
        return None;
    };
    let by = divisor.as_int().filter(|by| *by > 2 && by.count_ones() > 1 && dividend.ty().bytes() == 4)?;
    let (least, greatest) = ranges.range(dividend);
    let inverse = |shift: u32| (1i128 << shift) / by + 1;
    // The inverse is a little too large, which must add less than 1 / by to any quotient.
    let shift = (0..32).find(|shift| (inverse(*shift) * by - (1 << shift)) * greatest < 1 << shift)?;
    (least >= 0 && greatest * inverse(shift) < 1 << 32).then(|| {
        let product = dividend.clone().cast(Scalar::U32) * Expr::int(Scalar::U32, inverse(shift));
        let quotient =
            Expr::binary(BinaryOp::Shr, product, Expr::int(Scalar::U32, shift)).cast(dividend.scalar());
        if *op == BinaryOp::Div { quotient } else { dividend.clone() - quotient * divisor.clone() }
    })
}

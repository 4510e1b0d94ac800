//! Sums over 8- and 16-bit values, on the instructions that add neighbouring lanes as they widen them.
//!
//! ```text
//! for i  s += a[i] * b[i]        =>   for i by 16  v += dot_pairs(a[i..], b[i..])
//! for i  s += abs(a[i] - b[i])   =>   for i by 32  v += sum_differences(a[i..], b[i..])
//! ```

use super::Obstacle;
use super::demote::Demoter;
use super::shuffle::join;
use super::values::blend;
use super::widen::Widener;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Loc, Scalar, Stmt, StmtKind, UnaryOp, VarId};
use crate::vectorise::idioms::difference;

/// `±(a, b)` in the type of a lane: their product in 16 bits, or their absolute difference in 8.
struct Term {
    is_negative: bool,
    a: Expr,
    b: Expr,
}

impl Demoter<'_> {
    /// `sum = value` as statements that each add one `DotPairs` or `SumDifferences` of narrow operands.
    pub fn sum(&self, sum: VarId, value: &Expr, loc: Loc) -> Option<Block> {
        let own = self.program.read(sum);
        let (op, wide) = if self.low.bytes() == 1 {
            (BinaryOp::SumDifferences, Scalar::U64)
        } else {
            (BinaryOp::DotPairs, Scalar::I32)
        };
        let add = |Term { is_negative, a, b }| {
            let [a, b] = [a, b].map(|operand: Expr| Expr::new(ExprKind::Cast(operand), wide, loc));
            let term =
                Expr::new(ExprKind::Cast(Expr::new(ExprKind::Binary(op, a, b), wide, loc)), own.ty(), loc);
            Stmt::assign(
                sum,
                Expr::binary(if is_negative { BinaryOp::Sub } else { BinaryOp::Add }, own.clone(), term),
                loc,
            )
        };
        Some(self.terms(&self.in_full(value), &own)?.into_iter().map(add).collect())
    }

    /// What `expr` adds to `own`, or its whole value if it does not hold that, in the bits of `own`.
    fn terms(&self, expr: &Expr, own: &Expr) -> Option<Vec<Term>> {
        let is_byte = self.low.bytes() == 1;
        let lane = if is_byte { Scalar::U8 } else { Scalar::I16 };
        let whole = |value: &Expr| self.low_bits(value).filter(|_| lane.holds(self.ranges.range(value)));
        let one = |a: &Expr, b: &Expr| Some(vec![Term { is_negative: false, a: whole(a)?, b: whole(b)? }]);
        let is_exact = |expr: &Expr| {
            expr.ty().bytes() >= own.ty().bytes() || self.ranges.range(expr) != expr.scalar().range()
        };
        let is_term = !expr.contains(&mut |part| part == own);
        if expr == own || expr.as_int() == Some(0) {
            return Some(Vec::new());
        }
        if let ExprKind::Cast(inner) = expr.kind()
            && is_term
            && matches!(inner.kind(), ExprKind::Unary(UnaryOp::Abs, _))
            && inner.scalar().is_integer()
            && expr.scalar().holds(self.ranges.range(inner))
        {
            return self.terms(inner, own);
        }
        let direct = match expr.kind() {
            _ if !is_term || !expr.scalar().is_integer() => None,
            ExprKind::Binary(BinaryOp::Mul, a, b) if !is_byte && expr.ty().bytes() >= 4 => one(a, b),
            ExprKind::Unary(UnaryOp::Abs, inner)
                if is_byte && expr.scalar().is_signed() && expr.ty().bytes() >= 2 =>
            {
                difference(inner).and_then(|(a, b)| one(a, b))
            }
            _ => None,
        };
        let alone = || one(expr, &Expr::int(Scalar::I32, u8::from(!is_byte))).filter(|_| is_term);
        // A term that needs all 16 bits is a signed one, plus a constant.
        let recentred = || {
            let fits = is_term
                && !is_byte
                && expr.scalar().is_integer()
                && Scalar::U16.holds(self.ranges.range(expr));
            let number = |value: i32| Expr::int(self.low, value);
            let centred = Expr::binary(BinaryOp::Xor, self.low_bits(expr).filter(|_| fits)?, number(1 << 15));
            let terms = [(centred, number(1)), (number(1 << 14), number(2))];
            Some(terms.map(|(a, b)| Term { is_negative: false, a, b }).into())
        };
        direct.or_else(alone).or_else(recentred).or_else(|| match expr.kind() {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if is_exact(expr) => {
                let mut second = self.terms(b, own)?;
                second.iter_mut().for_each(|term| term.is_negative ^= *op == BinaryOp::Sub);
                Some(self.terms(a, own)?.into_iter().chain(second).collect())
            }
            ExprKind::Cast(inner) if inner.scalar().is_integer() => {
                let keeps =
                    expr.ty().bytes() >= own.ty().bytes() || expr.scalar().holds(self.ranges.range(inner));
                self.terms(inner, own).filter(|_| keeps)
            }
            ExprKind::Select(test, then, otherwise) => {
                let (test, mut all) = (self.test(test)?, Vec::new());
                for (test, arm) in [(test.clone(), then), (!test, otherwise)] {
                    for Term { is_negative, a, b } in self.terms(arm, own)? {
                        let is_constant = a.as_int().and(b.as_int()).is_some();
                        let [a, b] = [a, b].map(|operand| match operand.as_int() {
                            Some(value) if value == 0 || !(is_byte || is_constant) => operand,
                            _ => Expr::select(test.clone(), operand, Expr::zero(self.low)),
                        });
                        all.push(Term { is_negative, a, b });
                    }
                }
                Some(all)
            }
            _ => None,
        })
    }
}

impl Widener<'_> {
    /// Adds a term that [`Demoter::sum`] wrote. Its lanes are fewer than the loop's, and wider.
    pub fn add_narrow(&mut self, sum: VarId, value: &Expr) -> Result<(), Obstacle> {
        let ExprKind::Binary(sign, _, term) = value.kind() else { return Err(Obstacle::TooWide) };
        let ExprKind::Cast(term) = term.kind() else { return Err(Obstacle::TooWide) };
        let ExprKind::Binary(op, a, b) = term.kind() else { return Err(Obstacle::TooWide) };
        let (ExprKind::Cast(a), ExprKind::Cast(b)) = (a.kind(), b.kind()) else {
            return Err(Obstacle::TooWide);
        };
        let (mut a, b, vector) = (self.value(a)?, self.value(b)?, self.vector_of(sum));
        if let Some(guard) = self.guard() {
            let neutral = if *op == BinaryOp::DotPairs { Expr::zero(a.ty()) } else { b.clone() };
            a = blend(guard, a, neutral);
        }
        let ty = self.program[vector].ty;
        let [a, b] = [a, b].map(|operand| {
            padded(operand, ty.bytes()).bitcast(term.scalar().lanes(ty.bytes() / term.ty().bytes()))
        });
        let mut part = Expr::binary(*op, a, b);
        if *op == BinaryOp::DotPairs && ty.scalar.bytes() == 8 {
            // With this added, every sum of two products fits 32 bits without a sign.
            const BIAS: i64 = (1 << 31) - (1 << 16);
            let pairs = Scalar::U64.lanes(ty.lanes);
            let raised = self.named("pairs", (part.clone() + Expr::whole(part.ty(), BIAS)).bitcast(pairs));
            let high = Expr::binary(BinaryOp::Shr, raised.clone(), Expr::whole(pairs, 32));
            part = (raised & Expr::whole(pairs, u32::MAX)) + high - Expr::whole(pairs, 2 * BIAS);
        }
        self.push(StmtKind::Assign(vector, Expr::binary(*sign, self.program.read(vector), part.bitcast(ty))));
        Ok(())
    }
    /// Keeps the least or the greatest in lanes of a type that holds every item.
    pub fn keep_narrow(&mut self, var: VarId, value: &Expr, lane: Scalar) -> Result<(), Obstacle> {
        let ExprKind::Binary(op, item, _) = value.kind() else { return Err(Obstacle::TooWide) };
        let (items, vector) = (self.value(&item.clone().cast(lane))?, self.vector_of(var));
        if items.ty() != self.program[vector].ty {
            return Err(Obstacle::TooWide);
        }
        self.push(StmtKind::Assign(vector, Expr::binary(*op, items, self.program.read(vector))));
        Ok(())
    }
}

/// A vector with zeros after it, up to so many bytes.
fn padded(mut vector: Expr, bytes: u32) -> Expr {
    if vector.ty().bytes() == 8 {
        vector = Expr::vector(vec![vector.bitcast(Scalar::U64), Expr::zero(Scalar::U64)]);
    }
    while vector.ty().bytes() < bytes {
        vector = join(vec![vector.clone(), Expr::zero(vector.ty())]);
    }
    vector
}

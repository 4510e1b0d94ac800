//! Operations on scalars, written so that C defines each result as the IR does.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::scalar_name;
use crate::analysis::poly::{Poly, slack};
use crate::ir::{BinaryOp, Expr, ExprKind, Program, Scalar, Type, UnaryOp, any_expr};

/// The sign of an operator that C has, and how tightly its result and its right operand bind.
fn infix(op: BinaryOp, is_bool: bool) -> Option<(&'static str, Binds, Binds)> {
    use BinaryOp::*;
    Some(match op {
        Or if is_bool => ("||", Binds::Or, Binds::Bitwise),
        And if is_bool => ("&&", Binds::And, Binds::And),
        Or => ("|", Binds::Bitwise, Binds::Prefix),
        Xor => ("^", Binds::Bitwise, Binds::Prefix),
        And => ("&", Binds::Bitwise, Binds::Prefix),
        Eq => ("==", Binds::Comparison, Binds::Shift),
        Ne => ("!=", Binds::Comparison, Binds::Shift),
        Lt => ("<", Binds::Comparison, Binds::Shift),
        Le => ("<=", Binds::Comparison, Binds::Shift),
        Shl => ("<<", Binds::Shift, Binds::Prefix),
        Shr => (">>", Binds::Shift, Binds::Prefix),
        Add => ("+", Binds::Sum, Binds::Product),
        Sub => ("-", Binds::Sum, Binds::Product),
        Mul => ("*", Binds::Product, Binds::Prefix),
        Div => ("/", Binds::Product, Binds::Prefix),
        Rem => ("%", Binds::Product, Binds::Prefix),
        _ => return None,
    })
}

/// `0 <= offset && offset < end` without the signs, which the compiler cannot drop since it does
/// not know that a length is never negative.
fn as_one_comparison(condition: &Expr) -> Option<Expr> {
    let ExprKind::Binary(BinaryOp::And, low, high) = condition.kind() else { return None };
    let slack = |test: &Expr| match test.kind() {
        ExprKind::Binary(op, a, b) if a.ty() == Scalar::Index.into() => {
            slack(*op, true, Poly::of(b) - Poly::of(a))
        }
        _ => None,
    };
    let offset = slack(low)?;
    let end = offset.clone() + slack(high)? + 1;
    // A limit of the subscript's type may cap it.
    let is_end = |atom: &Expr| match atom.kind() {
        ExprKind::Binary(BinaryOp::Min, end, cap) => {
            matches!(end.kind(), ExprKind::End(_)) && cap.as_int().is_some()
        }
        kind => matches!(kind, ExprKind::End(_)),
    };
    let is_length = end.degree() <= 1 && end.atoms().all(is_end);
    let end = match end.to_expr() {
        end if matches!(end.kind(), ExprKind::End(_)) => end,
        end => end.greater(Expr::index(0)),
    };
    is_length.then(|| offset.to_expr().cast(Scalar::U64).less(end.cast(Scalar::U64)))
}

pub fn changes_precision(program: &Program) -> bool {
    let converts = &mut |part: &Expr| matches!(part.kind(), ExprKind::Cast(from) if from.scalar().is_float() && part.scalar().is_float());
    program.blocks().any(|block| any_expr(block, converts))
}

fn hidden_if_zero(operand: &Expr) -> Expr {
    match operand.as_float() {
        Some(0.0) => Emitter::verbatim(&format!("lc_zero_{}", operand.scalar().name()), operand.ty()),
        _ => operand.clone(),
    }
}

impl Emitter<'_> {
    pub fn scalar_operation(&mut self, expr: &Expr) -> Code {
        let ty = expr.ty();
        if let Some(test) = as_one_comparison(expr) {
            return self.expr(&test);
        }
        match expr.kind() {
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), left, right) if self.hides_zero => {
                self.binary(*op, &hidden_if_zero(left), &hidden_if_zero(right))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Cast(operand) if operand.scalar().is_float() && ty.scalar.is_integer() => {
                self.saturate(operand, ty)
            }
            ExprKind::Cast(operand) if scalar_name(operand.scalar()) == scalar_name(ty.scalar) => {
                self.expr(operand)
            }
            ExprKind::Cast(operand) => self.expr(operand).cast(scalar_name(ty.scalar)),
            ExprKind::Select(condition, then, otherwise) => {
                // One arm of the right type is enough.
                let then = self.within(then, Binds::Or);
                let otherwise = self.loose(otherwise);
                let condition = self.within(condition, Binds::Or);
                Code(format!("{condition} ? {then} : {otherwise}"), Binds::Choice)
            }
            ExprKind::Splat(value) => self.expr(value),
            ExprKind::Vector(lanes) => self.expr(&lanes[0]),
            ExprKind::Shuffle(a, b, lanes) => {
                let count = a.ty().lanes;
                self.expr(&if lanes[0] < count { a } else { b }.clone().lane(lanes[0] % count))
            }
            _ => unreachable!("pointers end at `normalise`"),
        }
    }

    /// Takes a result that C worked out as an `int` back to its own type.
    fn narrowed(code: Code, ty: Type) -> Code {
        if ty.is_vector() || ty.bytes() >= 4 { code } else { code.cast(scalar_name(ty.scalar)) }
    }

    /// C's own operator, on scalars or vectors.
    pub fn prefix(&mut self, sign: &str, operand: &Expr) -> Code {
        let text = self.within(operand, Binds::Prefix);
        let text = if text.starts_with('-') { format!("{sign}({text})") } else { format!("{sign}{text}") };
        Code(text, Binds::Prefix)
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Code {
        let ty = operand.ty();
        let suffix = if ty.scalar == Scalar::F32 { "f" } else { "" };
        match op {
            UnaryOp::Not if ty.scalar == Scalar::Bool => self.negation(operand),
            UnaryOp::Not => Self::narrowed(self.prefix("~", operand), ty),
            UnaryOp::Neg => Self::narrowed(self.prefix("-", operand), ty),
            UnaryOp::Abs if !ty.scalar.is_float() => self.formula("abs", ty, &[operand], |_, p| {
                Expr::select(
                    p[0].clone().less(Expr::zero(ty)),
                    Expr::unary(UnaryOp::Neg, p[0].clone()),
                    p[0].clone(),
                )
            }),
            UnaryOp::Abs => Code(format!("__builtin_fabs{suffix}({})", self.loose(operand)), Binds::Atom),
            UnaryOp::Sqrt => Code(format!("__builtin_sqrt{suffix}({})", self.loose(operand)), Binds::Atom),
            UnaryOp::RoundEven => {
                Code(format!("__builtin_rint{suffix}({})", self.loose(operand)), Binds::Atom)
            }
        }
    }

    fn negation(&mut self, condition: &Expr) -> Code {
        let condition = &as_one_comparison(condition).unwrap_or(condition.clone());
        match condition.kind() {
            ExprKind::Binary(op, a, b) if a.scalar().is_integer() => match op {
                BinaryOp::Lt | BinaryOp::Le => {
                    self.joined(if *op == BinaryOp::Lt { ">=" } else { ">" }, *op, a, b)
                }
                BinaryOp::Eq => self.binary(BinaryOp::Ne, a, b),
                BinaryOp::Ne => self.binary(BinaryOp::Eq, a, b),
                _ => self.prefix("!", condition),
            },
            _ => self.prefix("!", condition),
        }
    }

    /// `left sign right`, with the brackets that `op` needs.
    fn joined(&mut self, sign: &str, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        let Some((_, own, right_needs)) = infix(op, left.ty() == Scalar::Bool.into()) else {
            unreachable!("C has no {op:?}")
        };
        let chains = matches!(own, Binds::Or | Binds::And | Binds::Sum | Binds::Product)
            || (own == Binds::Bitwise && matches!(left.kind(), ExprKind::Binary(inner, ..) if *inner == op));
        let left_needs = if chains { own } else { right_needs };
        let is_bare = |expr: &Expr| matches!(expr.kind(), ExprKind::Int(_) | ExprKind::Begin(_));
        // C widens one operand by itself, beside another of 64 bits.
        let (left, right) = match (left.unwidened(), right.unwidened()) {
            (Some(narrow), _) if op.is_test() && is_bare(right) && narrow.scalar().is_signed() => {
                (narrow, right)
            }
            (_, Some(narrow)) if op.is_test() && is_bare(left) && narrow.scalar().is_signed() => {
                (left, narrow)
            }
            _ if own == Binds::Shift || is_bare(left) || is_bare(right) => (left, right),
            (_, Some(right)) => (left, right),
            (narrow, None) => (narrow.unwrap_or(left), right),
        };
        let left = match own == Binds::Shift || is_bare(right) {
            true => self.within(left, left_needs),
            false => self.loose_within(left, left_needs),
        };
        Code(format!("{left} {sign} {}", self.loose_within(right, right_needs)), own)
    }

    /// An operator that C has, on scalars or vectors.
    pub fn operator(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        let sign = infix(op, left.ty() == Scalar::Bool.into()).map_or("", |(sign, ..)| sign);
        self.joined(sign, op, left, right)
    }

    /// Also takes vectors, for every operator but the comparisons.
    pub fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        use BinaryOp::*;
        let ty = left.ty();
        let power = right.as_int().filter(|value| value.count_ones() == 1 && *value > 0);
        match (op, power) {
            (Min, _) => self.formula("min", ty, &[left, right], |_, p| {
                Expr::select(p[0].clone().less(p[1].clone()), p[0].clone(), p[1].clone())
            }),
            (Max, _) => self.formula("max", ty, &[left, right], |_, p| {
                Expr::select(p[1].clone().less(p[0].clone()), p[0].clone(), p[1].clone())
            }),
            (FloorDiv, Some(power)) => self.operator(Shr, left, &Expr::whole(ty, power.ilog2())),
            (FloorMod, Some(power)) => self.operator(And, left, &Expr::whole(ty, power - 1)),
            (FloorDiv | FloorMod, _) => self.floored(op, left, right),
            (AddOverflows | SubOverflows | MulOverflows, _) => {
                let stem = format!("{op:?}")[..3].to_lowercase() + "_overflow";
                self.helper(&stem, Scalar::Bool.into(), &[left, right], |_, _| {
                    format!("return __builtin_{stem}(a, b, &a);")
                })
            }
            (DotPairs | SumDifferences | AddSaturated | SubSaturated | Mean | MulHigh | MulHalves, _) => {
                self.integer_operation(op, left, right)
            }
            (Shl | Shr, _) => self.shift(op, left, right),
            (Add | Sub | Mul | Div, _) => Self::narrowed(self.operator(op, left, right), ty),
            _ => self.operator(op, left, right),
        }
    }

    fn floored(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        let (ty, is_division) = (left.ty(), op == BinaryOp::FloorDiv);
        // An `Index` expression may be evaluated ahead of the test that makes its divisor positive.
        let right = &right.clone().greater(Expr::whole(ty, 1));
        let stem = if is_division { "floor_div" } else { "floor_mod" };
        let has_short_way = right.as_int().is_none() && !ty.is_vector();
        let stem = format!("{stem}{}", if has_short_way { "_any" } else { "" });
        self.formula(&stem, ty, &[left, right], |_, p| {
            let [quotient, rest] =
                [BinaryOp::Div, BinaryOp::Rem].map(|op| Expr::binary(op, p[0].clone(), p[1].clone()));
            let (truncated, step) =
                if is_division { (quotient, Expr::whole(ty, -1)) } else { (rest.clone(), p[1].clone()) };
            let floored = truncated + Expr::select(rest.less(Expr::zero(ty)), step, Expr::zero(ty));
            if !has_short_way {
                return floored;
            }
            // Many CPUs divide 32 bits several times faster.
            let [a, b] = [0, 1].map(|at| p[at].clone().cast(Scalar::U32));
            let short = Expr::binary(if is_division { BinaryOp::Div } else { BinaryOp::Rem }, a, b);
            let both = (p[0].clone() | p[1].clone()).cast(Scalar::U64);
            Expr::select(both.at_most(Expr::int(Scalar::U64, u32::MAX)), short.cast(ty.scalar), floored)
        })
    }

    fn shift(&mut self, op: BinaryOp, value: &Expr, count: &Expr) -> Code {
        let ty = value.ty();
        // One count for all lanes has an instruction of its own.
        let count = if let ExprKind::Splat(count) = count.kind() { count } else { count };
        let most = i128::from(ty.scalar.bits() - 1);
        let is_small = |lane: &Expr| lane.as_int().is_some_and(|count| (0..=most).contains(&count));
        let count = match count.kind() {
            ExprKind::Vector(lanes) if lanes.iter().all(is_small) => count.clone(),
            _ => count.clone() & Expr::whole(count.ty(), most),
        };
        if op == BinaryOp::Shr || !ty.scalar.is_signed() {
            let shifted = self.operator(op, value, &count);
            return if op == BinaryOp::Shr { shifted } else { Self::narrowed(shifted, ty) };
        }
        let unsigned = Scalar::integer(ty.scalar.bytes(), false);
        let [value, count] = [value.clone(), count].map(|part| match part.ty().lanes {
            1 => part.cast(unsigned),
            lanes => part.bitcast(unsigned.lanes(lanes)),
        });
        self.operator(op, &value, &count).cast(&self.prelude.ty(ty))
    }

    /// A float as an integer. Narrow types often saturate, so they clamp; wide ones seldom do, so
    /// they branch.
    fn saturate(&mut self, operand: &Expr, to: Type) -> Code {
        let (from, (least, greatest)) = (operand.ty(), to.scalar.range());
        self.helper(&format!("saturate_{}", to.scalar.name()), to, &[operand], |this, p| {
            let name = scalar_name(to.scalar);
            let mut float = |bound| this.loose(&Expr::whole(from, bound));
            let (low, high, past) = (float(least), float(greatest), float(greatest + 1));
            if to.bytes() < 4 {
                let number = if least < 0 { "a = a == a ? a : 0;\n" } else { "" };
                let clamp = [(BinaryOp::Max, least), (BinaryOp::Min, greatest)].map(|(op, bound)| {
                    this.floats_trap.then(|| this.x86_extreme(op, &p[0], &Expr::whole(from, bound)))?
                });
                let [raised, lowered] = match clamp {
                    [Some(raised), Some(lowered)] => [raised.0, lowered.0],
                    _ => [format!("a > {low} ? a : {low}"), format!("a < {high} ? a : {high}")],
                };
                return format!("{number}a = {raised};\nreturn ({name})({lowered});");
            }
            let size = match least {
                0 => "a >= 0 && a".to_owned(),
                _ => this.loose(&Expr::unary(UnaryOp::Abs, p[0].clone())),
            };
            let [least, most] = [least, greatest].map(|bound| this.loose(&Expr::whole(to, bound)));
            let outside = format!("a > 0 ? {most} : a < 0 ? {least} : 0");
            format!("if (LC_UNLIKELY(!({size} < {past}))) return {outside};\nreturn ({name})a;")
        })
    }
}

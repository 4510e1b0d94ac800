//! Single instructions of NEON and of wasm's simd128, for what generic vectors would spell in many.

use super::Emitter;
use super::expr::Code;
use super::prelude::tag;
use crate::analysis::float_range::FloatRange;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};
use crate::target::Family;

/// What either set has an instruction for. Both saturate a float as the IR does.
#[derive(Clone, Copy, Debug)]
enum Operation {
    Sqrt,
    Nearest,
    Floor,
    Ceil,
    Trunc,
    Saturate,
    DotPairs,
    SumDifferences,
    AnyLane,
    /// The product of integers that were half as wide.
    WideProduct,
    /// With its name in NEON, after the letter for its sign. clang finds wasm's by itself.
    Integer(&'static str),
    MulHigh,
    FloatMin,
    FloatMax,
    Pack,
}

fn operation(expr: &Expr) -> Option<(Operation, Vec<&Expr>)> {
    let is_half =
        |narrow: &Expr| narrow.scalar().is_integer() && 2 * narrow.ty().bytes() == expr.ty().bytes();
    Some(match expr.kind() {
        ExprKind::Unary(UnaryOp::Sqrt, a) => (Operation::Sqrt, vec![a]),
        ExprKind::Unary(UnaryOp::RoundEven, a) => (Operation::Nearest, vec![a]),
        ExprKind::Call(name, operands) => match name.strip_suffix('f').unwrap_or(name) {
            "floor" => (Operation::Floor, vec![operands.first()?]),
            "ceil" => (Operation::Ceil, vec![operands.first()?]),
            "trunc" => (Operation::Trunc, vec![operands.first()?]),
            _ => return None,
        },
        ExprKind::Cast(a)
            if a.scalar().is_float() && expr.scalar().is_integer() && a.ty().bytes() == expr.ty().bytes() =>
        {
            (Operation::Saturate, vec![a])
        }
        ExprKind::Binary(BinaryOp::SumDifferences, a, b) => (Operation::SumDifferences, vec![a, b]),
        ExprKind::Binary(BinaryOp::DotPairs, a, b) => (Operation::DotPairs, vec![a, b]),
        ExprKind::Binary(BinaryOp::Mul, a, b) if expr.scalar().is_integer() => match (a.kind(), b.kind()) {
            (ExprKind::Cast(a), ExprKind::Cast(b))
                if a.ty() == b.ty() && is_half(a) && a.scalar() != Scalar::Bool =>
            {
                (Operation::WideProduct, vec![a, b])
            }
            _ => return None,
        },
        ExprKind::Binary(BinaryOp::AddSaturated, a, b) => (Operation::Integer("qadd"), vec![a, b]),
        ExprKind::Binary(BinaryOp::SubSaturated, a, b) => (Operation::Integer("qsub"), vec![a, b]),
        ExprKind::Binary(BinaryOp::Mean, a, b) => (Operation::Integer("rhadd"), vec![a, b]),
        ExprKind::Binary(BinaryOp::MulHigh, a, b) => (Operation::MulHigh, vec![a, b]),
        ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => match (op, expr.scalar()) {
            (BinaryOp::Min, Scalar::F32 | Scalar::F64) => (Operation::FloatMin, vec![a, b]),
            (_, Scalar::F32 | Scalar::F64) => (Operation::FloatMax, vec![a, b]),
            (_, scalar) if scalar.bytes() == 8 => return None,
            _ => (Operation::Integer(if *op == BinaryOp::Min { "min" } else { "max" }), vec![a, b]),
        },
        ExprKind::Pack(a, b) => (Operation::Pack, vec![a, b]),
        ExprKind::AnyLane(mask) => (Operation::AnyLane, vec![mask]),
        _ => return None,
    })
}

/// Where each lane is shifted right by its own count of bytes and only its low bytes matter, the
/// same with one shuffle. wasm would shift the lanes one by one.
fn without_lane_shifts(expr: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Shl), shifted, by) = expr.kind() else {
        return None;
    };
    let ExprKind::Binary(BinaryOp::Shr, value, counts) = shifted.kind() else { return None };
    let (ExprKind::Vector(counts), ExprKind::Splat(number)) = (counts.kind(), by.kind()) else { return None };
    let (size, number) = (expr.scalar().bytes(), u32::try_from(number.as_int()?).ok()?);
    let bits = if *op == BinaryOp::And {
        u32::BITS - number.leading_zeros()
    } else {
        (8 * size).checked_sub(number)?
    };
    let mut picked = Vec::new();
    for (lane, count) in (0..).zip(counts) {
        let count =
            u32::try_from(count.as_int()?).ok().filter(|count| count % 8 == 0 && *count < 8 * size)?;
        (count + bits <= 8 * size).then_some(())?;
        picked.extend((0..size).map(|byte| lane * size + (count / 8 + byte).min(size - 1)));
    }
    let bytes = value.clone().bitcast(Scalar::U8.lanes(expr.ty().bytes()));
    let moved = Expr::new(ExprKind::Shuffle(bytes.clone(), bytes.clone(), picked), bytes.ty(), expr.loc());
    Some(Expr::binary(*op, moved.bitcast(expr.ty()), by.clone()))
}

/// Small floats rounded to integers by one addition, which leaves them in the low bits. An engine
/// on x86 spends several instructions on wasm's own conversion.
fn rounded_by_adding(expr: &Expr) -> Option<Expr> {
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    let ExprKind::Cast(rounded) = expr.kind() else { return None };
    let ExprKind::Unary(UnaryOp::RoundEven, value) = rounded.kind() else { return None };
    let ty = expr.ty();
    (ty == Scalar::I32.lanes(4)
        && value.scalar() == Scalar::F32
        && FloatRange::of(value).is_within(-4e6, 4e6))
    .then(|| {
        (value.clone() + Expr::float(Scalar::F32, SHIFT.into()).splat(4)).bitcast(ty)
            - Expr::whole(ty, SHIFT.to_bits())
    })
}

/// The lanes of a NEON register, such as `4s`.
fn arrangement(vector: &Expr) -> String {
    format!("{}{}", vector.ty().lanes, ['b', 'h', 's', 'd'][vector.scalar().bytes().ilog2() as usize])
}

fn neon(operation: Operation, expr: &Expr, operand: &Expr, ty: &str) -> Option<String> {
    let sign = |of: &Expr| if of.scalar().is_signed() { 's' } else { 'u' };
    let (lanes, from) = (arrangement(expr), arrangement(operand));
    let unary = |mnemonic: &str| {
        format!(r#"{ty} r; __asm__("{mnemonic} %0.{lanes}, %1.{lanes}" : "=w"(r) : "w"(a)); return r;"#)
    };
    Some(match operation {
        // NEON's treat NaN and zeros in another way.
        Operation::FloatMin | Operation::FloatMax => return None,
        Operation::MulHigh => {
            let sign = sign(expr);
            let text = format!(
                r"{sign}mull %0.4s, %2.4h, %3.4h\n\t{sign}mull2 %1.4s, %2.8h, %3.8h\n\tuzp2 %0.8h, %0.8h, %1.8h"
            );
            format!(r#"{ty} r, high; __asm__("{text}" : "=&w"(r), "=&w"(high) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::Sqrt => unary("fsqrt"),
        Operation::Nearest => unary("frintn"),
        Operation::Floor => unary("frintm"),
        Operation::Ceil => unary("frintp"),
        Operation::Trunc => unary("frintz"),
        Operation::Saturate => unary(&format!("fcvtz{}", sign(expr))),
        Operation::WideProduct => {
            let text = format!("{}mull %0.{lanes}, %1.{from}, %2.{from}", sign(operand));
            format!(r#"{ty} r; __asm__("{text}" : "=w"(r) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::Integer(name) => {
            let text = format!("{}{name} %0.{lanes}, %1.{lanes}, %2.{lanes}", sign(expr));
            format!(r#"{ty} r; __asm__("{text}" : "=w"(r) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::Pack => {
            let name = if expr.scalar().is_signed() { "sqxtn" } else { "sqxtun" };
            let low = if expr.scalar().bytes() == 1 { "8b" } else { "4h" };
            let text = format!(r"{name} %0.{low}, %1.{from}\n\t{name}2 %0.{lanes}, %2.{from}");
            format!(r#"{ty} r; __asm__("{text}" : "=&w"(r) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::DotPairs => {
            let text = r"smull %0.4s, %2.4h, %3.4h\n\tsmull2 %1.4s, %2.8h, %3.8h\n\taddp %0.4s, %0.4s, %1.4s";
            format!(r#"{ty} r, high; __asm__("{text}" : "=&w"(r), "=&w"(high) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::SumDifferences => {
            let text = r"uabd %0.16b, %1.16b, %2.16b\n\tuaddlp %0.8h, %0.16b\n\tuaddlp %0.4s, %0.8h\n\tuaddlp %0.2d, %0.4s";
            format!(r#"{ty} r; __asm__("{text}" : "=w"(r) : "w"(a), "w"(b)); return r;"#)
        }
        Operation::AnyLane => {
            r#"uint64_t r; __asm__("umaxp %0.4s, %1.4s, %1.4s" : "=w"(r) : "w"(a)); return r;"#.to_owned()
        }
    })
}

impl Emitter<'_> {
    /// `None` unless one instruction on whole registers does it.
    pub fn native_expr(&mut self, expr: &Expr) -> Option<Code> {
        let is_wasm = self.isa.table().family == Family::Wasm;
        if let Some(better) =
            without_lane_shifts(expr).or_else(|| rounded_by_adding(expr)).filter(|_| is_wasm)
        {
            return Some(self.expr(&better));
        }
        let (operation, operands) = operation(expr)?;
        if expr.ty().bytes().max(operands[0].ty().bytes()) != 16 {
            return None;
        }
        let ty = self.prelude.ty(expr.ty());
        let body = match operation {
            _ if !is_wasm => neon(operation, expr, operands[0], &ty)?,
            Operation::SumDifferences => {
                let bytes = self.prelude.ty(Scalar::U8.lanes(16));
                format!(
                    "{bytes} x = ({bytes})a, y = ({bytes})b, less = ({bytes})(x < y);\n\
                     a = ({ty})__builtin_wasm_extadd_pairwise_i16x8_u_i32x4(\
                     __builtin_wasm_extadd_pairwise_i8x16_u_i16x8(((x - y) ^ less) - less));\n\
                     return (a >> 32) + (a & UINT32_MAX);"
                )
            }
            _ => format!("return ({ty})__builtin_wasm_{};", self.wasm(operation, expr)?),
        };
        let name =
            if let Operation::Integer(name) = operation { name.to_owned() } else { format!("{operation:?}") };
        let stem = format!("{name}_{}", expr.scalar().name()).to_lowercase();
        Some(self.helper(&stem, expr.ty(), &operands, |_, _| body))
    }

    /// A call of one of clang's builtins, without their prefix.
    fn wasm(&mut self, operation: Operation, expr: &Expr) -> Option<String> {
        let (bytes, halves) = (Scalar::I8.lanes(16), Scalar::I16.lanes(8));
        Some(match operation {
            Operation::Saturate if expr.scalar() == Scalar::I32 => {
                "trunc_saturate_s_i32x4_f32x4(a)".to_owned()
            }
            Operation::Saturate
            | Operation::WideProduct
            | Operation::SumDifferences
            | Operation::MulHigh
            | Operation::Integer(_) => return None,
            // These give their first operand unless the second is strictly beyond it.
            Operation::FloatMin => format!("pmin_{}(b, a)", tag(expr.ty())),
            Operation::FloatMax => format!("pmax_{}(b, a)", tag(expr.ty())),
            Operation::Pack => {
                let (to, sign) = (expr.ty().mask(), if expr.scalar().is_signed() { 's' } else { 'u' });
                let from = Scalar::integer(2 * to.scalar.bytes(), true).lanes(to.lanes / 2);
                format!("narrow_{sign}_{}_{}(a, b)", tag(to), tag(from))
            }
            Operation::DotPairs => format!("dot_s_i32x4_i16x8(({0})a, ({0})b)", self.prelude.ty(halves)),
            Operation::AnyLane => format!("any_true_v128(({})a)", self.prelude.ty(bytes)),
            _ => format!("{operation:?}_{}(a)", tag(expr.ty())).to_lowercase(),
        })
    }
}

//! ISO C11, for compilers that lack GNU C: a vector is a struct of lanes, and nothing rests on a flag.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::tag;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, Type, UnaryOp};

/// `text` with the macros and functions of `iso.h` for GNU C's words, outside its string literals.
pub fn respelt(text: &str) -> String {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let pieces = text.split_inclusive(|c| {
        let is_quote = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quote
    });
    let piece = |piece: &str| match std::mem::replace(&mut is_quoted, false) {
        true => piece.to_owned(),
        false => {
            is_quoted = true;
            let piece = piece.replace("__attribute__", "LC_ATTRIBUTES").replace("__builtin_", "lc_");
            piece.replace("lc_complex(", "__builtin_complex(")
        }
    };
    pieces.map(piece).collect()
}

/// An operation of signed integers, or of those that C makes signed, as one that wraps.
fn wrapping(op: BinaryOp, a: &Expr, b: &Expr) -> Option<Expr> {
    let (ty, loc) = (a.ty(), a.loc());
    let unsigned = match ty.scalar {
        Scalar::I32 => Scalar::U32,
        Scalar::U16 if op == BinaryOp::Mul => Scalar::U32,
        Scalar::I64 => Scalar::U64,
        _ => return None,
    };
    let [a, b] = [a, b].map(|operand| operand.clone().cast(unsigned));
    Some(Expr::new(ExprKind::Cast(Expr::new(ExprKind::Binary(op, a, b), unsigned, loc)), ty, loc))
}

impl Emitter<'_> {
    /// `None` where the usual spelling is ISO C already.
    pub fn iso_expr(&mut self, expr: &Expr) -> Option<Code> {
        use BinaryOp::*;
        let ty = expr.ty();
        Some(match expr.kind() {
            ExprKind::Lane(vector, lane) => {
                Code(format!("{}.lane[{lane}]", self.within(vector, Binds::Atom)), Binds::Atom)
            }
            ExprKind::Bitcast(operand) if ty.scalar != Scalar::Bool || ty.is_vector() => {
                self.pun(operand, ty)
            }
            _ if ty.is_vector() => self.by_lanes(expr)?,
            ExprKind::Binary(op @ (Add | Sub | Mul), a, b) => self.expr(&wrapping(*op, a, b)?),
            ExprKind::Unary(UnaryOp::Neg, a) => self.expr(&wrapping(Sub, &Expr::zero(ty), a)?),
            ExprKind::Binary(op @ (AddOverflows | SubOverflows | MulOverflows), a, b) => {
                self.overflows(*op, a, b)
            }
            ExprKind::Float(bits) if f64::from_bits(*bits).is_nan() => match ty.scalar {
                Scalar::F32 => {
                    self.pun(&Expr::int(Scalar::U32, (f64::from_bits(*bits) as f32).to_bits()), ty)
                }
                _ => self.pun(&Expr::int(Scalar::U64, *bits), ty),
            },
            _ => return None,
        })
    }

    fn by_lanes(&mut self, expr: &Expr) -> Option<Code> {
        let ty = expr.ty();
        let stem = |name: String| format!("{}_to_{}", name.to_lowercase(), tag(ty));
        Some(match expr.kind() {
            ExprKind::Unary(op, a) => {
                self.each_lane(&stem(format!("{op:?}")), ty, &[a], |p| Expr::unary(*op, p[0].clone()))
            }
            ExprKind::Binary(op, a, b) => self.each_lane(&stem(format!("{op:?}")), ty, &[a, b], |p| {
                let value = Expr::binary(*op, p[0].clone(), p[1].clone());
                match op.is_test() {
                    true => Expr::select(value, Expr::int(ty.scalar, -1), Expr::zero(ty.scalar)),
                    false => value,
                }
            }),
            ExprKind::Cast(a) => {
                self.each_lane(&stem("cast".to_owned()), ty, &[a], |p| p[0].clone().cast(ty.scalar))
            }
            ExprKind::Select(mask, a, b) if mask.ty().is_vector() => {
                self.each_lane(&format!("choose_{}", tag(mask.ty())), ty, &[mask, a, b], |p| {
                    Expr::select(p[0].clone().cast(Scalar::Bool), p[1].clone(), p[2].clone())
                })
            }
            ExprKind::Shuffle(a, b, lanes) => {
                let (count, stem) =
                    (a.ty().lanes, String::from_iter(lanes.iter().map(|lane| format!("_{lane}"))));
                self.formula(&format!("pick{stem}"), ty, &[a, b], |_, p| {
                    Expr::vector(
                        lanes
                            .iter()
                            .map(|lane| p[(lane / count) as usize].clone().lane(lane % count))
                            .collect(),
                    )
                })
            }
            _ => return None,
        })
    }

    /// The same bytes as another type.
    fn pun(&mut self, operand: &Expr, ty: Type) -> Code {
        let (from, to) = (self.prelude.ty(operand.ty()), self.prelude.ty(ty));
        self.helper(&format!("bits_as_{}", tag(ty)), ty, &[operand], |_, _| {
            format!("union {{ {from} from; {to} to; }} both;\nboth.from = a;\nreturn both.to;")
        })
    }

    fn overflows(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Code {
        let scalar = a.scalar();
        let limit = self.prelude.ty(a.ty()).trim_end_matches("_t").to_uppercase();
        let test = match (op, scalar.is_signed()) {
            (BinaryOp::AddOverflows, true) => "b > 0 ? a > MAX - b : a < MIN - b",
            (BinaryOp::SubOverflows, true) => "b < 0 ? a > MAX + b : a < MIN + b",
            (_, true) => {
                "a > 0 ? (b > 0 ? a > MAX / b : b < MIN / a) : b > 0 ? a < MIN / b : a && b < MAX / a"
            }
            (BinaryOp::AddOverflows, false) => "a > MAX - b",
            (BinaryOp::SubOverflows, false) => "a < b",
            (_, false) => "b && a > MAX / b",
        };
        let test = test.replace("MAX", &format!("{limit}_MAX")).replace("MIN", &format!("{limit}_MIN"));
        self.helper(&format!("{op:?}").to_lowercase(), Scalar::Bool.into(), &[a, b], |_, _| {
            format!("return {test};")
        })
    }
}

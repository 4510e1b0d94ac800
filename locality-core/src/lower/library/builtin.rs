//! Functions that end the call, hints to the compiler, and functions of integers.

use super::Outcome;

use crate::interface::FaultKind;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};
use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::types::Ty;
use crate::lower::value::Value;

impl<'a> Lowerer<'a> {
    pub(super) fn builtin_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        Ok(Some(match (name, arguments) {
            (
                "__assert_fail" | "__assert" | "__assert_rtn" | "__assert_func" | "__assert2" | "_assert"
                | "_wassert",
                _,
            ) => {
                self.check(Expr::bool(false), FaultKind::Assertion);
                Value::Void
            }
            ("abort" | "exit" | "_Exit" | "_exit" | "quick_exit" | "trap" | "unreachable", _) => {
                self.check(Expr::bool(false), FaultKind::Abort);
                Value::Void
            }
            ("prefetch" | "_mm_prefetch" | "assume", _) => {
                arguments.iter().try_for_each(|argument| self.effect(argument))?;
                Value::Void
            }
            // It gives a `long`, but a condition is best left as it is.
            ("expect" | "expect_with_probability", [value, _, ..]) => self.value(value)?,
            ("assume_aligned", [pointer, _, ..]) => self.value(pointer)?,
            // Code that asks must be right for either answer.
            ("constant_p", [_]) => Value::int(0),
            // glibc's macros subscript these tables, which the functions of the same meaning stand for.
            ("__ctype_b_loc", []) => Value::Function(self.written_in_c("character_classes")?),
            ("__ctype_toupper_loc", []) => Value::Function(self.written_in_c("toupper")?),
            ("__ctype_tolower_loc", []) => Value::Function(self.written_in_c("tolower")?),
            ("bit_cast", [ty, from]) => match (self.type_argument(ty)?, self.value(from)?) {
                (Ty::Number(to), Value::Number(from)) if to.bytes() == from.ty().bytes() => {
                    Value::Number(from.bitcast(to))
                }
                _ => return self.unsupported("this `__builtin_bit_cast`"),
            },
            ("convertvector", [from, ty]) => match (self.type_argument(ty)?, self.value(from)?) {
                (Ty::Number(to), Value::Number(from)) if to.lanes == from.ty().lanes => {
                    Value::Number(from.cast(to.scalar))
                }
                _ => return self.fail("expected a vector with as many lanes as the type"),
            },
            ("types_compatible_p", [a, b]) => {
                Value::int(self.type_argument(a)?.matches(&self.type_argument(b)?))
            }
            // Only `va_arg` could tell, and it is refused.
            ("va_start" | "va_end" | "va_copy", _) => Value::Void,
            ("__errno_location" | "__error" | "_errno", []) => {
                let error = self.refusal("`errno` is a mutable global, which cannot be made safe");
                return Err(error.token("errno").into());
            }
            ("choose_expr", [condition, then, otherwise]) => {
                let chosen = if self.integer_constant(condition)? != 0 { then } else { otherwise };
                self.value(chosen)?
            }
            _ if name.ends_with("_overflow") => return self.checked(name, arguments),
            _ => return self.integer_call(name, arguments),
        }))
    }

    /// `add_overflow` and its kin. Those with a type in their names, as `uaddl_overflow` has, convert to it.
    fn checked(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        let stem = name.trim_end_matches("_overflow");
        let (op, overflows) = match stem.get(usize::from(stem.len() > 3)..).and_then(|rest| rest.get(..3)) {
            Some("add") => (BinaryOp::Add, BinaryOp::AddOverflows),
            Some("sub") => (BinaryOp::Sub, BinaryOp::SubOverflows),
            Some("mul") => (BinaryOp::Mul, BinaryOp::MulOverflows),
            _ => return Ok(None),
        };
        let [a, b, result] = self.exactly(name, arguments)?;
        let (a, b, (result, pointee)) = (self.integer(a)?, self.integer(b)?, self.pointer(result)?);
        let fits = |operand: &Expr, scalar: Scalar| {
            let (least, greatest) = operand.as_int().map_or(operand.scalar().range(), |value| (value, value));
            stem.len() > 3 || (scalar.range().0 <= least && greatest <= scalar.range().1)
        };
        let scalar = pointee.single().filter(|ty| !ty.is_vector()).map(|ty| ty.scalar);
        let Some(scalar) =
            scalar.filter(|scalar| scalar.is_integer() && fits(&a, *scalar) && fits(&b, *scalar))
        else {
            return self.unsupported(&format!("`__builtin_{name}` on mixed types"));
        };
        let (a, b) = (self.share(a.cast(scalar)), self.share(b.cast(scalar)));
        let unsigned = Scalar::integer(scalar.bytes(), false);
        let wrapped = Expr::binary(op, a.clone().cast(unsigned), b.clone().cast(unsigned));
        self.store_through(result, wrapped.cast(scalar));
        Ok(Some(Value::Number(Expr::binary(overflows, a, b))))
    }

    fn integer_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        let base =
            if name.ends_with("abs") { name.trim_start_matches('l') } else { name.trim_end_matches('l') };
        let bytes = [4, self.target.layout.long_bytes, 8][(name.len() - base.len()).min(2)];
        let operand_type = match base {
            "abs" | "ffs" => Scalar::integer(bytes, true),
            "imaxabs" => Scalar::I64,
            "clz" | "ctz" | "popcount" | "parity" => Scalar::integer(bytes, false),
            "bswap16" => Scalar::U16,
            "bswap32" => Scalar::U32,
            "bswap64" => Scalar::U64,
            _ => return Ok(None),
        };
        let [operand] = self.exactly(name, arguments)?;
        let operand = self.number_as(operand, operand_type)?;
        let builtin = format!("__builtin_{name}");
        Ok(Some(Value::Number(match base {
            "abs" | "imaxabs" => Expr::unary(UnaryOp::Abs, operand),
            // C leaves them undefined at zero.
            "clz" | "ctz" => {
                let operand = self.share(operand);
                let is_zero = operand.clone().equals(Expr::zero(operand_type));
                let width = Expr::int(Scalar::I32, operand_type.bits());
                Expr::select(is_zero, width, self.pure_call(&builtin, vec![operand], Scalar::I32))
            }
            "ffs" | "popcount" | "parity" => self.pure_call(&builtin, vec![operand], Scalar::I32),
            _ => self.pure_call(&builtin, vec![operand], operand_type),
        })))
    }
}

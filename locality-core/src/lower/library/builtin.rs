//! Functions that end the call, hints to the compiler, and functions of integers.

use lang_c::ast::Expression;

use super::Outcome;

use crate::ir::FaultKind;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};
use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::types::{Kind, Nominal, Ty};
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
            // Its operand is not evaluated.
            ("assume", [_]) => Value::Void,
            ("prefetch" | "_mm_prefetch", _) => {
                arguments.iter().try_for_each(|argument| self.effect(argument))?;
                Value::Void
            }
            ("expect" | "expect_with_probability", [_, _, ..]) | ("unpredictable", [_]) => {
                let value = self.arguments(arguments)?.swap_remove(0);
                self.convert(value, &self.long_type(true))?
            }
            ("assume_aligned", [_, _, ..]) => {
                let pointer = self.arguments(arguments)?.swap_remove(0);
                self.convert(pointer, &Ty::void().pointer())?
            }
            // What else it is true of depends on the optimiser, so code must be right for either answer.
            ("constant_p", [operand]) => {
                let (value, effects) =
                    self.unevaluated(|this| this.nested(|this| this.sequenced(operand)))?;
                let is_literal = matches!(operand.node, Expression::StringLiteral(_));
                let is_number = match value {
                    Value::Number(number, _) => number.as_int().is_some() || number.as_float().is_some(),
                    Value::Pointer(pointer, _) => *pointer.kind() == ExprKind::Null,
                    other => matches!(other, Value::Extended(_)),
                };
                Value::int(effects.is_empty() && (is_literal || is_number))
            }
            // glibc's macros subscript these tables, which the functions of the same meaning stand for.
            ("__ctype_b_loc", []) => Value::Function(self.written_in_c("character_classes")?),
            ("__ctype_toupper_loc", []) => Value::Function(self.written_in_c("toupper")?),
            ("__ctype_tolower_loc", []) => Value::Function(self.written_in_c("tolower")?),
            ("bit_cast", [ty, from]) => match (self.type_argument(ty)?.kind, self.value(from)?) {
                (Kind::Number(to, nominal), Value::Number(from, _)) if to.bytes() == from.ty().bytes() => {
                    Value::Number(from.bitcast(to), nominal)
                }
                _ => return self.unsupported("this `__builtin_bit_cast`"),
            },
            ("convertvector", [from, ty]) => match (self.type_argument(ty)?.kind, self.value(from)?) {
                (Kind::Number(to, nominal), Value::Number(from, _)) if to.lanes == from.ty().lanes => {
                    Value::Number(from.cast(to.scalar), nominal)
                }
                _ => return self.fail("expected a vector with as many lanes as the type"),
            },
            ("types_compatible_p", [a, b]) => {
                let (a, b) = (self.type_argument(a)?, self.type_argument(b)?);
                Value::int(self.are_compatible(&a.unqualified(), &b.unqualified())?)
            }
            // A `va_list` always stands for all of its function's values, since `va_arg` is refused.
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
        Ok(Some(Value::number(Expr::binary(overflows, a, b))))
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
        // Where the generated C is compiled, `long` may have another size.
        let builtin = format!("__builtin_{base}{}", if bytes == 8 { "ll" } else { "" });
        let nominal = match base {
            "abs" if name == "labs" => Nominal::Long,
            "imaxabs" | "bswap64" => self.widest_nominal(operand_type),
            _ => Nominal::Basic,
        };
        Ok(Some(Value::Number(
            match base {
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
            },
            nominal,
        )))
    }
}

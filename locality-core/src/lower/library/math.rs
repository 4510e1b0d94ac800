//! `<math.h>` and `<complex.h>`.

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};
use crate::lower::expr::Ast;
use crate::lower::operator::arithmetic;
use crate::lower::state::Lowerer;
use crate::lower::types::{Kind, Ty};
use crate::lower::value::Value;

/// The pure functions of `double`, under their result and parameters: `x` is the floating type, `z`
/// its complex type, `i` is `int`, `l` is `long` and `q` is `long long`. An `f` after a name gives
/// the function of `float`.
const FUNCTIONS: [(&str, &str); 11] = [
    (
        "x:x",
        "acos asin atan cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 exp10 expm1 log log2 log10 \
             log1p logb sqrt cbrt fabs erf erfc tgamma lgamma ceil floor trunc round rint nearbyint j0 j1 y0 y1",
    ),
    ("x:xx", "atan2 pow hypot fmod remainder copysign nextafter fdim fmax fmin"),
    ("x:xxx", "fma"),
    ("x:xi", "ldexp scalbn"),
    ("x:ix", "jn yn"),
    ("i:x", "ilogb"),
    ("l:x", "lrint lround"),
    ("q:x", "llrint llround"),
    ("x:z", "creal cimag cabs carg"),
    (
        "z:z",
        "conj cproj cexp clog csqrt csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh catanh",
    ),
    ("z:zz", "cpow"),
];

fn signature(name: &str) -> Option<&'static str> {
    FUNCTIONS
        .iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))
        .map(|(signature, _)| *signature)
}

impl<'a> Lowerer<'a> {
    pub(super) fn math_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        let spellings = [Some((name, Scalar::F64)), name.strip_suffix('f').map(|base| (base, Scalar::F32))];
        for (base, scalar) in spellings.into_iter().flatten() {
            let value = match (base, signature(base)) {
                ("inf" | "huge_val", _) => Value::number(Expr::float(scalar, f64::INFINITY)),
                ("nan", _) if !self.is_empty_text(arguments)? => {
                    return self.unsupported("a NaN with a payload");
                }
                ("nan", _) => Value::number(Expr::float(scalar, f64::NAN)),
                (_, Some(signature)) => {
                    let operands = self.math_operands(name, &signature[2..], scalar, arguments)?;
                    self.math_result(name, base, self.math_type(signature.as_bytes()[0], scalar), operands)
                }
                _ => continue,
            };
            return Ok(Some(value));
        }
        match name {
            _ if name == "tgmath" || name.starts_with("__tg_") => self.type_generic(name, arguments),
            _ if name.strip_suffix('l').and_then(signature).is_some() => self.unsupported("`long double`"),
            _ => Ok(None),
        }
    }

    fn is_empty_text(&mut self, arguments: &'a [Ast]) -> Result<bool> {
        let [Value::Pointer(text, _)] = &self.arguments(arguments)?[..] else { return Ok(false) };
        Ok(self.constant_text(text).is_some_and(|text| matches!(&text[..], b"" | b"0" | b"0x0")))
    }

    fn math_type(&self, letter: u8, scalar: Scalar) -> Ty {
        match letter {
            b'x' => scalar.into(),
            b'z' => Kind::Complex(scalar).into(),
            b'i' => Scalar::I32.into(),
            b'l' => self.long_type(true),
            _ => Scalar::I64.into(),
        }
    }

    fn math_operands(
        &mut self,
        name: &str,
        letters: &str,
        scalar: Scalar,
        arguments: &'a [Ast],
    ) -> Result<Vec<Expr>> {
        if letters.len() != arguments.len() {
            return self.wrong_count(name, letters.len(), arguments.len());
        }
        let mut operands = Vec::new();
        for (value, letter) in self.arguments(arguments)?.into_iter().zip(letters.bytes()) {
            let value = self.convert(value, &self.math_type(letter, scalar))?;
            operands.extend(self.flatten(value)?);
        }
        Ok(operands)
    }

    fn math_result(&mut self, name: &str, base: &str, result: Ty, operands: Vec<Expr>) -> Value<'a> {
        let operand = |position: usize| operands[position].clone();
        let scalar = self.uniform_scalar(&result).expect("the result is a number");
        let exactly = |op, fold: fn(f64) -> f64| match operand(0).as_float() {
            Some(constant) => Expr::float(scalar, fold(constant)),
            None => Expr::unary(op, operand(0)),
        };
        let value = match base {
            "fabs" => exactly(UnaryOp::Abs, f64::abs),
            "sqrt" => exactly(UnaryOp::Sqrt, f64::sqrt),
            "rint" | "nearbyint" => exactly(UnaryOp::RoundEven, f64::round_ties_even),
            // Compilers make these of it, whose rounding may differ from the library's.
            "pow" if operand(1).as_float() == Some(2.0) => {
                let base = self.repeatable(operand(0));
                arithmetic(BinaryOp::Mul, base.clone(), base)
            }
            "pow" if operand(1).as_float() == Some(-1.0) => {
                arithmetic(BinaryOp::Div, Expr::float(scalar, 1.0), operand(0))
            }
            "pow" if operand(1).as_float() == Some(0.5) && self.target.is_clang => {
                let (base, infinity) = (self.repeatable(operand(0)), Expr::float(scalar, f64::INFINITY));
                let root = Expr::unary(UnaryOp::Abs, Expr::unary(UnaryOp::Sqrt, base.clone()));
                Expr::select(base.equals(Expr::unary(UnaryOp::Neg, infinity.clone())), infinity, root)
            }
            "creal" => operand(0),
            "cimag" => operand(1),
            "cabs" => self.pure_call(&name.replace(base, "hypot"), operands, scalar),
            "carg" => self.pure_call(&name.replace(base, "atan2"), vec![operand(1), operand(0)], scalar),
            "conj" => return Value::Complex(operand(0), Expr::unary(UnaryOp::Neg, operand(1))),
            _ if matches!(result.kind, Kind::Complex(_)) => {
                let operands = operands.into_iter().map(|operand| self.share(operand)).collect();
                let (real, imaginary) = self.complex_call(base, scalar, operands);
                return Value::Complex(real, imaginary);
            }
            _ => self.pure_call(name, operands, scalar),
        };
        Value::single(value, &result)
    }

    /// What the macros of `<tgmath.h>` expand to. gcc lists the candidates before the arguments, and
    /// clang calls overloaded functions.
    fn type_generic(&mut self, name: &str, mut arguments: &'a [Ast]) -> Outcome<'a> {
        let mut real = name.trim_start_matches("__tg_");
        while name == "tgmath"
            && let [first, rest @ ..] = arguments
            && let Value::Function(candidate) = self.unevaluated(|this| this.value(first))?
        {
            if signature(real).is_none() {
                real = candidate.name;
            }
            arguments = rest;
        }
        // The exponent of `ldexp` has no say in the type.
        let deciding = if signature(real) == Some("x:xi") { 1 } else { arguments.len() };
        let (mut scalar, mut is_complex) = (Scalar::F32, false);
        for argument in arguments.iter().take(deciding) {
            let ty = self.type_of(argument)?;
            is_complex |= matches!(ty.kind, Kind::Complex(_));
            if self.uniform_scalar(&ty) != Some(Scalar::F32) {
                scalar = Scalar::F64;
            }
        }
        let complex = if real == "fabs" { "cabs".to_owned() } else { format!("c{real}") };
        let chosen = if is_complex && signature(&complex).is_some() { &complex } else { real };
        let zero = Expr::zero(scalar);
        match chosen {
            // It is never evaluated.
            "promote" => {
                Ok(Some(if is_complex { Value::Complex(zero.clone(), zero) } else { Value::number(zero) }))
            }
            _ if signature(chosen).is_none() => self.unsupported("this function of `<tgmath.h>`"),
            _ => self
                .math_call(&format!("{chosen}{}", if scalar == Scalar::F32 { "f" } else { "" }), arguments),
        }
    }
}

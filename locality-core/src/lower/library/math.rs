//! `<math.h>` and `<complex.h>`.

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};
use crate::lower::convert::common;
use crate::lower::expr::Ast;
use crate::lower::operator::arithmetic;
use crate::lower::state::Lowerer;
use crate::lower::types::Ty;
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
                ("inf" | "huge_val", _) => Value::Number(Expr::float(scalar, f64::INFINITY)),
                ("nan", _) => Value::Number(Expr::float(scalar, f64::NAN)),
                (_, Some(signature)) => {
                    let operands = self.math_operands(name, &signature[2..], scalar, arguments)?;
                    self.math_result(name, base, self.math_type(signature.as_bytes()[0], scalar), operands)
                }
                _ => continue,
            };
            return Ok(Some(value));
        }
        match name {
            "tgmath" => self.type_generic(arguments).map(Some),
            _ if name.strip_suffix('l').and_then(signature).is_some() => self.unsupported("`long double`"),
            _ => self.classification(name, arguments),
        }
    }

    fn math_type(&self, letter: u8, scalar: Scalar) -> Ty {
        match letter {
            b'x' => scalar.into(),
            b'z' => Ty::Complex(scalar),
            b'i' => Scalar::I32.into(),
            b'l' => self.long_type(true).into(),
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
        Value::Number(match base {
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
            "creal" => operand(0),
            "cimag" => operand(1),
            "cabs" => self.pure_call(&name.replace(base, "hypot"), operands, scalar),
            "carg" => self.pure_call(&name.replace(base, "atan2"), vec![operand(1), operand(0)], scalar),
            "conj" => return Value::Complex(operand(0), Expr::unary(UnaryOp::Neg, operand(1))),
            _ if matches!(result, Ty::Complex(_)) => {
                let operands = operands.into_iter().map(|operand| self.share(operand)).collect();
                let (real, imaginary) = self.complex_call(base, scalar, operands);
                return Value::Complex(real, imaginary);
            }
            _ => self.pure_call(name, operands, scalar),
        })
    }

    /// What gcc's `<tgmath.h>` expands to: the candidates, then the arguments.
    fn type_generic(&mut self, arguments: &'a [Ast]) -> Result<Value<'a>> {
        let mut names = Vec::new();
        let (mut is_double, mut is_complex) = (false, false);
        for (position, argument) in arguments.iter().enumerate() {
            match self.unevaluated(|this| this.value(argument))? {
                Value::Function(callee) => names.push(callee.name),
                value => {
                    let takes_exponent = names.iter().any(|name| signature(name) == Some("x:xi"));
                    let is_exponent = takes_exponent && position + 1 == arguments.len();
                    is_double |= !is_exponent && self.uniform_scalar(&value.ty()) != Some(Scalar::F32);
                    is_complex |= matches!(value, Value::Complex(..));
                }
            }
        }
        let takes_complex = |name: &&&str| signature(name).is_some_and(|signature| signature.contains('z'));
        let mut of_double = names.iter().filter(|name| signature(name).is_some());
        let chosen = of_double.clone().find(|name| takes_complex(name) == is_complex).or(of_double.next());
        let name =
            chosen.map(|name| format!("{name}{}", if is_double { "" } else { "f" })).unwrap_or_default();
        let result = self.math_call(&name, &arguments[names.len()..])?;
        result.map_or_else(|| self.unsupported("this function of `<tgmath.h>`"), Ok)
    }

    /// The builtins behind `isnan`, `isless`, `CMPLX` and their like, which take any floating type.
    fn classification(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        use BinaryOp::{Le, Lt, Ne};
        let count = match name {
            "isnan" | "isnanf" | "isinf" | "isinff" | "isinf_sign" | "isfinite" | "finite" | "finitef"
            | "isnormal" | "signbit" | "signbitf" => 1,
            "isless" | "islessequal" | "isgreater" | "isgreaterequal" | "islessgreater" | "isunordered"
            | "complex" => 2,
            "fpclassify" => 6,
            _ => return Ok(None),
        };
        if arguments.len() != count {
            return self.wrong_count(name, count, arguments.len());
        }
        let values = self
            .arguments(arguments)?
            .into_iter()
            .map(|value| self.scalar(value).map(|number| self.repeatable(number)))
            .collect::<Result<Vec<_>>>()?;
        let scalar = values.iter().fold(Scalar::F32, |all, next| common(all, next.scalar()));
        let x = values[if count == 2 { 0 } else { count - 1 }].clone().cast(scalar);
        let y = values[count - 1].clone().cast(scalar);
        let test = |op, a: &Expr, b: &Expr| arithmetic(op, a.clone(), b.clone());
        let (size, infinity) = (Expr::unary(UnaryOp::Abs, x.clone()), Expr::float(scalar, f64::INFINITY));
        let least_normal = if scalar == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let is_normal = test(Le, &Expr::float(scalar, least_normal), &size) & test(Lt, &size, &infinity);
        let is_infinite = size.clone().equals(infinity.clone());
        let bits = Scalar::integer(scalar.bytes(), true);
        let is_negative = x.clone().bitcast(bits).less(Expr::zero(bits));
        let int = |value| Expr::int(Scalar::I32, value);
        Ok(Some(Value::from_truth(match name {
            "complex" => return Ok(Some(Value::Complex(x, y))),
            "isnan" | "isnanf" => test(Ne, &x, &x),
            "isinf" | "isinff" => is_infinite,
            "isinf_sign" => Expr::select(is_infinite, Expr::select(is_negative, int(-1), int(1)), int(0)),
            "isnormal" => is_normal,
            "signbit" | "signbitf" => is_negative,
            "isless" => test(Lt, &x, &y),
            "islessequal" => test(Le, &x, &y),
            "isgreater" => test(Lt, &y, &x),
            "isgreaterequal" => test(Le, &y, &x),
            "islessgreater" => test(Lt, &x, &y) | test(Lt, &y, &x),
            "isunordered" => test(Ne, &x, &x) | test(Ne, &y, &y),
            "fpclassify" => {
                let classes = [test(Ne, &x, &x), is_infinite, is_normal, test(Ne, &x, &Expr::zero(scalar))];
                let cases = classes.into_iter().zip(&values[..4]).rev();
                cases.fold(values[4].clone().cast(Scalar::I32), |rest, (is, class)| {
                    Expr::select(is, class.clone().cast(Scalar::I32), rest)
                })
            }
            _ => test(Lt, &size, &infinity),
        })))
    }
}

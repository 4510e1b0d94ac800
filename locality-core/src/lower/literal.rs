//! Constants and string literals.

use lang_c::ast::{
    Constant, Float, FloatBase, FloatFormat, Integer, IntegerBase, IntegerSize, StringLiteral,
};

use super::state::Lowerer;
use super::types::Nominal;
use super::value::{Place, Value, address};
use crate::diagnostic::Result;
use crate::ir::{BufferKind, Expr, ExprKind, Scalar};
use crate::parse::unescape;

impl<'a> Lowerer<'a> {
    pub fn constant(&self, constant: &Constant) -> Result<Value<'a>> {
        match constant {
            Constant::Integer(integer) if integer.suffix.imaginary => self.unsupported("a complex integer"),
            Constant::Integer(integer) => self.integer_literal(integer),
            Constant::Float(float) => self.float_literal(float),
            Constant::Character(text) => match self.unquoted(text)?[..] {
                [byte] => Ok(Value::int(self.char_scalar().wrap(byte.into()))),
                ref bytes => Ok(Value::int(bytes.iter().fold(0u32, |all, byte| all << 8 | u32::from(*byte)))),
            },
        }
    }

    /// The first type that holds the value, among those that the base and the suffix allow.
    fn integer_literal(&self, integer: &Integer) -> Result<Value<'a>> {
        let radix = match integer.base {
            IntegerBase::Decimal => 10,
            IntegerBase::Octal => 8,
            IntegerBase::Hexadecimal => 16,
            IntegerBase::Binary => 2,
        };
        let Ok(value) = u64::from_str_radix(&integer.number, radix) else {
            return self.fail("this integer does not fit in 64 bits");
        };
        let least_bytes = match integer.suffix.size {
            IntegerSize::Int => 4,
            IntegerSize::Long => self.target.layout.long_bytes,
            IntegerSize::LongLong => 8,
        };
        let is_allowed = |scalar: &Scalar| {
            let has_sign = if integer.suffix.unsigned {
                scalar.is_unsigned()
            } else {
                scalar.is_signed() || radix != 10
            };
            has_sign && scalar.bytes() >= least_bytes && i128::from(value) <= scalar.range().1
        };
        let scalar = [Scalar::I32, Scalar::U32, Scalar::I64].into_iter().find(is_allowed);
        let scalar = scalar.unwrap_or(Scalar::U64);
        let nominal = match integer.suffix.size {
            IntegerSize::Long if scalar.bytes() == least_bytes => Nominal::Long,
            IntegerSize::LongLong => Nominal::Basic,
            _ => self.widest_nominal(scalar),
        };
        Ok(Value::Number(Expr::int(scalar, value), nominal))
    }

    fn float_literal(&self, float: &Float) -> Result<Value<'a>> {
        let scalar = match &float.suffix.format {
            FloatFormat::Float => Scalar::F32,
            FloatFormat::Double | FloatFormat::LongDouble => Scalar::F64,
            FloatFormat::TS18661Format(_) => return self.unsupported("a constant with this suffix"),
        };
        let value = match (&float.base, scalar) {
            (FloatBase::Hexadecimal, _) => hexadecimal(&float.number, scalar),
            (FloatBase::Decimal, Scalar::F32) => float.number.parse::<f32>().ok().map(f64::from),
            (FloatBase::Decimal, _) => float.number.parse().ok(),
        };
        let Some(value) = value else { return self.fail("this number is malformed") };
        Ok(match (&float.suffix.format, float.suffix.imaginary) {
            (FloatFormat::LongDouble, true) => return self.unsupported("`long double`"),
            (FloatFormat::LongDouble, false)
                if float.base == FloatBase::Hexadecimal || is_near_tie(&float.number) =>
            {
                return self.unsupported("a `long double` constant that may round twice");
            }
            (FloatFormat::LongDouble, false) => Value::Extended(value),
            (_, true) => Value::Complex(Expr::zero(scalar), Expr::float(scalar, value)),
            (_, false) => Value::number(Expr::float(scalar, value)),
        })
    }

    /// The bytes of adjacent string literals, without the final zero.
    pub fn string_bytes(&self, pieces: &StringLiteral) -> Result<Vec<u8>> {
        Ok(pieces.iter().map(|piece| self.unquoted(piece)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn unquoted(&self, literal: &str) -> Result<Vec<u8>> {
        match literal.trim_start_matches("u8").strip_prefix(['"', '\'']) {
            Some(rest) => Ok(unescape(&rest[..rest.len() - 1])),
            None => self.unsupported("a wide character or string"),
        }
    }

    /// The string that a pointer is known to point at the start of, without its final zero.
    pub fn constant_text(&self, pointer: &Expr) -> Option<Vec<u8>> {
        let ExprKind::Address(buffer) = *pointer.kind() else { return None };
        let BufferKind::Table(values) = &self.program[buffer].kind else { return None };
        let bytes = values.iter().map_while(|value| value.as_int().filter(|_| value.ty().bytes() == 1));
        let length = bytes.clone().position(|byte| byte == 0)?;
        Some(bytes.take(length).map(|byte| byte as u8).collect())
    }

    /// The array that a string literal stands for.
    pub fn string_object(&mut self, mut bytes: Vec<u8>) -> Place<'a> {
        bytes.push(0);
        let element = self.char_scalar();
        let ty = self.char_type().array(Some(Expr::long(bytes.len() as u64)));
        let buffer = *self.strings.entry(bytes).or_insert_with_key(|bytes| {
            let values = bytes.iter().map(|byte| Expr::int(element, *byte)).collect();
            self.program.new_buffer("string", element, BufferKind::Table(values))
        });
        Place::memory(address(buffer), ty)
    }
}

/// Whether a decimal number is so near the middle of two `double`s that rounding it to 64 bits
/// first, as a compiler does with a `long double`, could lead to the other one.
fn is_near_tie(text: &str) -> bool {
    const KEPT: usize = 30;
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let all = format!("{whole}{fraction}");
    let significant = all.trim_start_matches('0');
    let leading: u128 = format!("{significant:0<KEPT$.KEPT$}").parse().unwrap_or(0);
    let shift = significant.len() as i64 - (fraction.len() + KEPT) as i64;
    let exponent = exponent.parse::<i64>().unwrap_or(0).saturating_add(shift);
    let rounded = |digits: u128| format!("{digits}e{exponent}").parse::<f64>();
    rounded(leading - (leading >> 63)) != rounded(leading + (leading >> 63))
}

/// The value of digits such as `1.8p-3`, rounded once to `scalar`.
fn hexadecimal(text: &str, scalar: Scalar) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        // Far past the precision, a digit matters only by not being zero.
        (mantissa, exponent) = if mantissa >> 100 == 0 {
            (mantissa << 4 | digit, exponent)
        } else {
            (mantissa | digit.min(1), exponent + 4)
        };
    }
    let (precision, least_exponent) = if scalar == Scalar::F32 { (24, -149) } else { (53, -1074) };
    let bits = i64::from(128 - mantissa.leading_zeros());
    let dropped = (bits - precision).max(least_exponent - exponent).clamp(0, 120);
    if dropped > 0 {
        let is_odd = mantissa >> dropped & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + is_odd) >> dropped;
    }
    // In two steps, since one power of two could leave the range where the product does not.
    let exponent = (exponent + dropped).clamp(-2000, 2000) as i32;
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

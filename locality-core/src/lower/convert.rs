//! C's conversions.

use super::state::Lowerer;
use super::types::{Kind, LONG_DOUBLE, Nominal, Ty};
use super::value::{Value, advance};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, StmtKind, VarId};

/// The integer promotions.
pub fn promoted(scalar: Scalar) -> Scalar {
    if scalar.bytes() < 4 { Scalar::I32 } else { scalar }
}

/// The usual arithmetic conversions.
pub fn common(a: Scalar, b: Scalar) -> Scalar {
    let rank = |scalar: &Scalar| (scalar.is_float(), scalar.bytes(), scalar.is_unsigned());
    std::cmp::max_by_key(promoted(a), promoted(b), rank)
}

/// Which type of C the usual arithmetic conversions give, among those that [`common`] stands for.
pub fn common_nominal(operands: [(Scalar, Nominal); 2]) -> Nominal {
    let ranked = operands.map(|(scalar, nominal)| {
        let nominal = if scalar.bytes() < 4 { Nominal::Basic } else { nominal.underlying() };
        // `long` ranks between `int` and `long long`, whichever of their sizes it has.
        let rank = match nominal {
            Nominal::Long => 6,
            Nominal::Interchange => scalar.bytes() + 1,
            _ => scalar.bytes(),
        };
        ((scalar.is_float(), rank), nominal)
    });
    std::cmp::max_by_key(ranked[0], ranked[1], |(rank, _)| *rank).1
}

/// Whether a scalar or a pointer differs from zero.
pub fn is_nonzero(expr: Expr) -> Expr {
    match expr.kind() {
        _ if expr.scalar() == Scalar::Bool => expr,
        ExprKind::Cast(inner) if inner.scalar() == Scalar::Bool => inner.clone(),
        // As from `__builtin_expect`.
        ExprKind::Cast(inner) if (inner.scalar(), expr.scalar()) == (Scalar::I32, Scalar::I64) => {
            is_nonzero(inner.clone())
        }
        ExprKind::Float(_) => expr.cast(Scalar::Bool),
        ExprKind::Null => Expr::bool(false),
        _ => expr.clone().differs(Expr::zero(expr.ty())),
    }
}

/// The opposite of a condition.
pub fn negate(condition: Expr) -> Expr {
    match condition.kind().clone() {
        ExprKind::Binary(BinaryOp::Ne, a, b) => a.equals(b),
        ExprKind::Binary(BinaryOp::Eq, a, b) => a.differs(b),
        _ => !condition,
    }
}

/// Converts a scalar, skipping an earlier conversion that changed no value.
pub fn cast(expr: Expr, to: Scalar) -> Expr {
    let is_whole = |scalar: Scalar| scalar.is_integer() || scalar == Scalar::Bool;
    match expr.kind() {
        _ if to == Scalar::Bool => is_nonzero(expr),
        ExprKind::Cast(inner)
            if is_whole(inner.scalar()) && expr.scalar().is_integer() && to.is_integer() =>
        {
            let ((least, greatest), (low, high)) = (inner.scalar().range(), expr.scalar().range());
            if low <= least && greatest <= high { inner.clone().cast(to) } else { expr.cast(to) }
        }
        _ => expr.cast(to),
    }
}

/// Whether a `long double` that is known only as the nearest `double` may lie on either side of a
/// point at which its conversion to `to` changes.
fn may_round_twice(nearest: f64, to: Option<Scalar>) -> bool {
    match to {
        Some(Scalar::F32) => nearest.to_bits() << 35 == 1 << 63,
        Some(Scalar::F64) | None => false,
        Some(_) => nearest.fract() == 0.0,
    }
}

impl<'a> Lowerer<'a> {
    /// The conversion that a cast or an assignment makes.
    pub fn convert(&mut self, value: Value<'a>, to: &Ty) -> Result<Value<'a>> {
        let number = to.single().filter(|ty| ty.scalar != Scalar::Pointer);
        let scalar = number.filter(|ty| !ty.is_vector()).map(|ty| ty.scalar);
        let number = |expr| Value::single(expr, to);
        Ok(match (value, &to.kind, scalar) {
            (_, Kind::Void, _) => Value::Void,
            (value @ Value::Extended(_), Kind::Unsupported(LONG_DOUBLE), _) => value,
            (_, Kind::Unsupported(what), _) => return self.unsupported(what),
            (Value::Extended(constant), ..) if may_round_twice(constant, self.uniform_scalar(to)) => {
                return self.unsupported("a `long double` constant that may round twice");
            }
            (Value::Extended(constant), ..) => {
                return self.convert(Value::number(Expr::float(Scalar::F64, constant)), to);
            }
            (value, _, Some(Scalar::Bool)) => number(self.truth(value)?),
            (Value::Number(from, _), _, Some(to)) if !from.ty().is_vector() => {
                self.note_conversion(&from, to);
                number(cast(from, to))
            }
            (Value::Number(from, _), Kind::Number(to, _), _) if from.ty().bytes() == to.bytes() => {
                number(from.bitcast(*to))
            }
            (Value::Number(from, _), Kind::Complex(part), _) if !from.ty().is_vector() => {
                Value::Complex(from.cast(*part), Expr::zero(*part))
            }
            (Value::Number(from, _), Kind::Pointer(pointee), _) if from.scalar().is_integer() => {
                Value::Pointer(self.pointer_from_integer(from)?, (**pointee).clone())
            }
            (Value::Complex(real, _), _, Some(to)) => number(real.cast(to)),
            (Value::Complex(real, imaginary), Kind::Complex(part), _) => {
                Value::Complex(real.cast(*part), imaginary.cast(*part))
            }
            (Value::Pointer(pointer, _), Kind::Pointer(pointee), _) => {
                self.note_pointee(&pointer, pointee);
                Value::Pointer(pointer, (**pointee).clone())
            }
            (Value::Pointer(pointer, _), _, Some(to)) if to.is_integer() => {
                number(self.address_bits(pointer).cast(to))
            }
            (Value::Function(callee), Kind::Pointer(pointee), _) => {
                Value::Pointer(self.function_address(callee), (**pointee).clone())
            }
            // Each source has its own copy of a header's struct.
            (Value::Record(pointer, from), Kind::Record(to), _)
                if self.records[from.0].spelling() == self.records[to.0].spelling() =>
            {
                Value::Record(pointer, *to)
            }
            (value, ..) => {
                let (from, to) = (self.describe(&value.ty()), self.describe(to));
                return self.fail(format!("cannot convert {from} to {to}"));
            }
        })
    }

    /// Gives a new allocation the element type that it is first used as.
    pub fn note_pointee(&mut self, pointer: &Expr, pointee: &Ty) {
        if let ExprKind::Address(buffer) = *pointer.kind()
            && !pointee.is_void()
            && self.untyped.remove(&buffer)
        {
            self.shape_buffer(buffer, pointee);
        }
    }

    /// Takes zero, and arithmetic on one pointer's address, which is how code aligns a pointer.
    fn pointer_from_integer(&mut self, integer: Expr) -> Result<Expr> {
        if integer.as_int() == Some(0) {
            return Ok(Expr::zero(Scalar::Pointer));
        }
        let Some(pointer) = self.origin_of(&integer) else {
            return Err(self.refusal("a pointer made from an integer cannot be made safe").into());
        };
        let bits = self.address_bits(pointer.clone());
        Ok(advance(pointer, (integer.cast(Scalar::U64) - bits).cast(Scalar::I64), 1))
    }

    fn address_bits(&self, pointer: Expr) -> Expr {
        Expr::new(ExprKind::AddressBits(pointer), Scalar::U64, self.frame.loc)
    }

    /// The first pointer whose address an integer is computed from, directly or else through a variable.
    fn origin_of(&self, integer: &Expr) -> Option<Expr> {
        let (mut direct, mut indirect) = (None, None);
        integer.walk(&mut |part| match part.kind() {
            ExprKind::AddressBits(pointer) => direct = direct.or(Some(pointer)),
            ExprKind::Var(var) => indirect = indirect.or(self.origins.get(var)),
            _ => {}
        });
        direct.cloned().or(indirect.map(|origin| self.read(*origin))).filter(|_| !integer.ty().is_vector())
    }

    /// Where a variable takes an address as an integer, keeps the pointer beside it.
    pub fn note_origin(&mut self, var: VarId, value: &Expr) {
        if value.ty() == self.size_scalar(false).into()
            && let Some(pointer) = self.origin_of(value)
        {
            let origin =
                *self.origins.entry(var).or_insert_with(|| self.program.new_var("origin", Scalar::Pointer));
            self.emit(StmtKind::Assign(origin, pointer));
        }
    }

    /// A value as a condition.
    pub fn truth(&self, value: Value<'a>) -> Result<Expr> {
        match value {
            Value::Number(expr, _) | Value::Pointer(expr, _) if !expr.ty().is_vector() => {
                Ok(is_nonzero(expr))
            }
            Value::Complex(real, imaginary) => Ok(is_nonzero(real) | is_nonzero(imaginary)),
            Value::Function(_) => Ok(Expr::bool(true)),
            other => self.mismatch("a condition", &other),
        }
    }

    /// A value that must be a real scalar.
    pub fn scalar(&self, value: Value<'a>) -> Result<Expr> {
        match value {
            Value::Number(expr, _) if !expr.ty().is_vector() => Ok(expr),
            other => self.mismatch("a number", &other),
        }
    }

    /// A value that must be an integer, promoted.
    pub fn integer(&self, value: Value<'a>) -> Result<Expr> {
        match value {
            Value::Number(expr, _) if !expr.ty().is_vector() && !expr.scalar().is_float() => {
                let to = promoted(expr.scalar());
                Ok(cast(expr, to))
            }
            other => self.mismatch("an integer", &other),
        }
    }

    /// A value that must be a pointer, and the type that it points at.
    pub fn pointer(&self, value: Value<'a>) -> Result<(Expr, Ty)> {
        match value {
            Value::Pointer(pointer, pointee) => Ok((pointer, pointee)),
            Value::Number(zero, _) if zero.as_int() == Some(0) => {
                Ok((Expr::zero(Scalar::Pointer), Ty::void()))
            }
            other => self.mismatch("a pointer", &other),
        }
    }

    /// A value converted to a scalar, as an argument is.
    pub fn number_as(&mut self, value: Value<'a>, to: Scalar) -> Result<Expr> {
        if matches!(value, Value::Pointer(..)) {
            return self.mismatch("a number", &value);
        }
        let converted = self.convert(value, &to.into())?;
        self.scalar(converted)
    }

    pub fn mismatch<T>(&self, expected: &str, found: &Value<'a>) -> Result<T> {
        match found.ty().kind {
            Kind::Unsupported(what) => self.unsupported(what),
            _ => self.fail(format!("expected {expected}, found {}", self.describe(&found.ty()))),
        }
    }
}

//! Constructors of expressions. They fold integer constants only where C defines the result, so
//! that an overflow or a division by zero is still there for `bound` to report.

use super::{BinaryOp, BufferId, Expr, ExprKind, Loc, Scalar, Type, UnaryOp};

impl Expr {
    pub fn int(scalar: Scalar, value: impl Into<i128>) -> Expr {
        Expr::new(ExprKind::Int(scalar.wrap(value.into())), scalar, Loc::NONE)
    }

    pub fn index(value: i64) -> Expr {
        Expr::int(Scalar::Index, value)
    }

    pub fn long(value: impl Into<i128>) -> Expr {
        Expr::int(Scalar::I64, value)
    }

    pub fn bool(value: bool) -> Expr {
        Expr::int(Scalar::Bool, value)
    }

    /// `value` rounded to `scalar`.
    pub fn float(scalar: Scalar, value: f64) -> Expr {
        let value = if scalar == Scalar::F32 { f64::from(value as f32) } else { value };
        Expr::new(ExprKind::Float(value.to_bits()), scalar, Loc::NONE)
    }

    /// A whole number in every lane of an integer or float type.
    pub fn whole(ty: impl Into<Type>, value: impl Into<i128>) -> Expr {
        let (Type { scalar, lanes }, value) = (ty.into(), value.into());
        if scalar.is_float() { Expr::float(scalar, value as f64) } else { Expr::int(scalar, value) }
            .splat(lanes)
    }

    pub fn zero(ty: impl Into<Type>) -> Expr {
        let ty: Type = ty.into();
        if ty.scalar == Scalar::Pointer {
            Expr::new(ExprKind::Null, ty, Loc::NONE)
        } else {
            Expr::whole(ty, 0)
        }
    }

    pub fn call(name: &str, operands: Vec<Expr>, ty: impl Into<Type>, loc: Loc) -> Expr {
        Expr::new(ExprKind::Call(name.into(), operands), ty, loc)
    }

    /// A vector with these scalars as its lanes.
    pub fn vector(lanes: Vec<Expr>) -> Expr {
        let (ty, loc) = (lanes[0].scalar().lanes(lanes.len() as u32), lanes[0].loc());
        Expr::new(ExprKind::Vector(lanes), ty, loc)
    }

    /// These lanes of `a` and `b` laid end to end.
    pub fn shuffle(a: Expr, b: Expr, lanes: impl IntoIterator<Item = u32>) -> Expr {
        let lanes: Vec<u32> = lanes.into_iter().collect();
        let (ty, loc) = (a.scalar().lanes(lanes.len() as u32), a.loc());
        Expr::new(ExprKind::Shuffle(a, b, lanes), ty, loc)
    }

    pub fn load(buffer: BufferId, offset: Expr, ty: impl Into<Type>, loc: Loc) -> Expr {
        Expr::new(ExprKind::Load(buffer, offset), ty, loc)
    }

    /// This `Load`, in the lanes of `mask` alone.
    pub fn masked(self, mask: Expr) -> Expr {
        let (ty, loc) = (self.ty(), self.loc());
        Expr::new(ExprKind::Masked(mask, self), ty, loc)
    }

    /// See [`ExprKind::Pack`].
    pub fn pack(a: Expr, b: Expr, is_signed: bool) -> Expr {
        let (ty, loc) = (Scalar::integer(a.scalar().bytes() / 2, is_signed).lanes(2 * a.ty().lanes), a.loc());
        Expr::new(ExprKind::Pack(a, b), ty, loc)
    }

    /// Every lane shifted by one count.
    pub fn shifted(self, op: BinaryOp, count: u32) -> Expr {
        let count = Expr::whole(self.ty(), count);
        Expr::binary(op, self, count)
    }

    /// An integer brought into a range.
    pub fn clamped(self, (least, greatest): (i128, i128)) -> Expr {
        let ty = self.ty();
        self.greater(Expr::whole(ty, least)).lesser(Expr::whole(ty, greatest))
    }

    pub fn any_lane(self) -> Expr {
        Expr::new(ExprKind::AnyLane(self), Scalar::Bool, Loc::NONE)
    }

    pub fn begin(buffer: BufferId) -> Expr {
        Expr::new(ExprKind::Begin(buffer), Scalar::Index, Loc::NONE)
    }

    pub fn end(buffer: BufferId) -> Expr {
        Expr::new(ExprKind::End(buffer), Scalar::Index, Loc::NONE)
    }

    pub fn splat(self, lanes: u32) -> Expr {
        if lanes == 1 {
            return self;
        }
        let (ty, loc) = (self.scalar().lanes(lanes), self.loc());
        Expr::new(ExprKind::Splat(self), ty, loc)
    }

    pub fn lane(self, lane: u32) -> Expr {
        let (scalar, loc) = (self.scalar(), self.loc());
        match self.kind() {
            _ if !self.ty().is_vector() => self,
            ExprKind::Splat(value) => value.clone(),
            _ => Expr::new(ExprKind::Lane(self, lane), scalar, loc),
        }
    }

    /// Converts every lane to `scalar`.
    pub fn cast(self, scalar: Scalar) -> Expr {
        let (ty, loc) = (scalar.lanes(self.ty().lanes), self.loc());
        match *self.kind() {
            _ if self.ty() == ty => self,
            ExprKind::Int(value) if scalar == Scalar::F32 => Expr::float(scalar, (value as f32).into()),
            ExprKind::Int(value) if scalar == Scalar::F64 => Expr::float(scalar, value as f64),
            ExprKind::Int(value) => Expr::int(scalar, value),
            ExprKind::Float(bits) => cast_float(f64::from_bits(bits), scalar),
            // There and back through a type that loses no bit.
            ExprKind::Cast(ref narrow)
                if narrow.ty() == ty
                    && scalar.is_integer()
                    && scalar != Scalar::Index
                    && self.scalar().is_integer()
                    && ty.bytes() <= self.ty().bytes() =>
            {
                narrow.clone()
            }
            _ => Expr::new(ExprKind::Cast(self), ty, loc),
        }
    }

    pub fn bitcast(self, ty: impl Into<Type>) -> Expr {
        let (ty, loc): (Type, Loc) = (ty.into(), self.loc());
        match self.kind() {
            _ if self.ty() == ty => self,
            ExprKind::Bitcast(inner) => inner.clone().bitcast(ty),
            _ => Expr::new(ExprKind::Bitcast(self), ty, loc),
        }
    }

    pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
        let (ty, loc) = (operand.ty(), operand.loc());
        let folded = match (op, operand.kind()) {
            (UnaryOp::Not, ExprKind::Unary(UnaryOp::Not, inner)) => Some(inner.clone()),
            (UnaryOp::Not, ExprKind::Int(value)) if ty.scalar == Scalar::Bool => {
                Some(Expr::bool(*value == 0))
            }
            (UnaryOp::Not, ExprKind::Int(value)) => Some(Expr::int(ty.scalar, !value)),
            (UnaryOp::Neg, ExprKind::Int(value)) => defined(ty.scalar, -value),
            (UnaryOp::Abs, ExprKind::Int(value)) => defined(ty.scalar, value.abs()),
            (UnaryOp::Neg, ExprKind::Float(bits)) => Some(Expr::float(ty.scalar, -f64::from_bits(*bits))),
            _ => None,
        };
        folded.unwrap_or_else(|| Expr::new(ExprKind::Unary(op, operand), ty, loc))
    }

    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
        debug_assert_eq!(left.ty(), right.ty(), "operands of {op:?}");
        if let Some(folded) = fold(op, &left, &right) {
            return folded;
        }
        let ty = if op.is_test() { left.ty().mask() } else { left.ty() };
        let loc = left.loc().or(right.loc());
        Expr::new(ExprKind::Binary(op, left, right), ty, loc)
    }

    pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        debug_assert_eq!(then.ty(), otherwise.ty(), "arms of a select");
        let (ty, loc) = (then.ty(), condition.loc().or(then.loc()));
        match condition.as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Expr::new(ExprKind::Select(condition, then, otherwise), ty, loc),
        }
    }

    pub fn less(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Lt, self, other)
    }

    pub fn at_most(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Le, self, other)
    }

    pub fn equals(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Eq, self, other)
    }

    pub fn differs(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Ne, self, other)
    }

    pub fn lesser(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Min, self, other)
    }

    pub fn greater(self, other: Expr) -> Expr {
        Expr::binary(BinaryOp::Max, self, other)
    }

    pub fn floor_div(self, divisor: Expr) -> Expr {
        Expr::binary(BinaryOp::FloorDiv, self, divisor)
    }

    pub fn floor_mod(self, divisor: Expr) -> Expr {
        Expr::binary(BinaryOp::FloorMod, self, divisor)
    }

    /// The conjunction of `conditions`.
    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        conditions.into_iter().fold(Expr::bool(true), |all, next| all & next)
    }

    /// The disjunction of `conditions`.
    pub fn any(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        conditions.into_iter().fold(Expr::bool(false), |any, next| any | next)
    }

    /// The `Bool` that says that this very node, a signed sum, difference, product or negation, is exact.
    pub fn is_exact(&self) -> Option<Expr> {
        let (test, left, right) = match self.kind() {
            _ if !self.scalar().is_signed() || self.ty().is_vector() => return None,
            ExprKind::Binary(BinaryOp::Add, left, right) => (BinaryOp::AddOverflows, left.clone(), right),
            ExprKind::Binary(BinaryOp::Sub, left, right) => (BinaryOp::SubOverflows, left.clone(), right),
            ExprKind::Binary(BinaryOp::Mul, left, right) => (BinaryOp::MulOverflows, left.clone(), right),
            ExprKind::Unary(UnaryOp::Neg, operand) => {
                (BinaryOp::SubOverflows, Expr::zero(self.ty()), operand)
            }
            _ => return None,
        };
        Some(!Expr::binary(test, left, right.clone()))
    }

    /// The conditions under which this scalar integer can be divided by `divisor`.
    pub fn can_be_divided_by(&self, divisor: &Expr) -> Vec<Expr> {
        let scalar = divisor.scalar();
        let differs = |value: &Expr, constant: i128| value.clone().differs(Expr::int(scalar, constant));
        let least = scalar.range().0;
        let may_wrap = scalar.is_signed() && self.as_int().is_none_or(|value| value == least);
        [differs(divisor, 0)]
            .into_iter()
            .chain(may_wrap.then(|| differs(divisor, -1) | differs(self, least)))
            .collect()
    }

    /// This node again through its constructor, which folds what new operands allow.
    pub fn refolded(self) -> Expr {
        let built = match self.kind().clone() {
            ExprKind::Unary(op, operand) => Expr::unary(op, operand),
            ExprKind::Binary(op, left, right) => Expr::binary(op, left, right),
            ExprKind::Cast(operand) => operand.cast(self.scalar()),
            ExprKind::Select(condition, then, otherwise) => Expr::select(condition, then, otherwise),
            _ => return self,
        };
        if built == self { self } else { built }
    }
}

fn cast_float(value: f64, scalar: Scalar) -> Expr {
    let (least, greatest) = scalar.range();
    match scalar {
        Scalar::F32 | Scalar::F64 => Expr::float(scalar, value),
        Scalar::Bool => Expr::bool(value != 0.0),
        _ => Expr::int(scalar, (value as i128).clamp(least, greatest)),
    }
}

/// `value` as a constant, unless that would hide a signed overflow.
fn defined(scalar: Scalar, value: i128) -> Option<Expr> {
    (!scalar.is_signed() || scalar.wrap(value) == value).then(|| Expr::int(scalar, value))
}

fn fold(op: BinaryOp, left: &Expr, right: &Expr) -> Option<Expr> {
    use BinaryOp::*;
    let is_bool = left.scalar() == Scalar::Bool;
    match (op, left.as_int(), right.as_int()) {
        (_, Some(a), Some(b)) => {
            let scalar = if op.is_test() { Scalar::Bool } else { left.scalar() };
            defined(scalar, op.on_integers(left.scalar(), a, b)?)
        }
        (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) => Some(right.clone()),
        (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) => Some(left.clone()),
        (Mul | Div | FloorDiv, _, Some(1)) => Some(left.clone()),
        (And, Some(1), _) if is_bool => Some(right.clone()),
        (And | Or, ..) if is_bool && left == right => Some(left.clone()),
        (And, _, Some(1)) | (And, Some(0), _) | (Or, Some(1), _) if is_bool => Some(left.clone()),
        (And, _, Some(mask @ (1 | 3 | 7))) | (FloorMod, _, Some(mask @ (2 | 4 | 8))) if !is_bool => {
            let low = low_bits(left, if op == And { mask } else { mask - 1 })?;
            (!left.may_fail()).then(|| Expr::int(left.scalar(), low))
        }
        _ => None,
    }
}

/// `value & mask` for a mask of a few low bits, where that is a constant, as for the byte `4 * i + 1` of a word.
fn low_bits(value: &Expr, mask: i128) -> Option<i128> {
    let low = match value.kind() {
        ExprKind::Cast(from) if from.scalar().is_integer() && value.scalar().is_integer() => {
            low_bits(from, mask)?
        }
        ExprKind::Binary(BinaryOp::Add, a, b) => low_bits(b, mask)? + low_bits(a, mask)?,
        ExprKind::Binary(BinaryOp::Sub, a, b) => -low_bits(b, mask)? + low_bits(a, mask)?,
        ExprKind::Binary(BinaryOp::Mul, a, b) => {
            [a, b].iter().filter_map(|it| it.as_int()).find(|it| it & mask == 0)?
        }
        _ => value.as_int()?,
    };
    Some(low & mask)
}

impl BinaryOp {
    /// The result on integers of this type, in which a sum, difference or product has not yet
    /// wrapped. A test gives 0 or 1, and a division that fails nothing.
    pub fn on_integers(self, scalar: Scalar, a: i128, b: i128) -> Option<i128> {
        use BinaryOp::*;
        let count = || b & i128::from(scalar.bits() - 1);
        let overflows = |exact: i128| i128::from(scalar.wrap(exact) != exact);
        Some(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div | Rem if b == 0 || overflows(a / b) == 1 => return None,
            Div => a / b,
            Rem => a % b,
            FloorDiv => a.div_euclid(b.max(1)),
            FloorMod => a.rem_euclid(b.max(1)),
            Min => a.min(b),
            Max => a.max(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => scalar.wrap(a << count()),
            Shr => a >> count(),
            DotPairs => {
                let half = |value: i128, shift: u32| i128::from((value >> shift) as i16);
                scalar.wrap(half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16))
            }
            SumDifferences => (0..8).map(|at| ((a >> (8 * at) & 255) - (b >> (8 * at) & 255)).abs()).sum(),
            AddSaturated => (a + b).clamp(scalar.range().0, scalar.range().1),
            SubSaturated => (a - b).clamp(scalar.range().0, scalar.range().1),
            Mean => (a + b + 1) >> 1,
            MulHigh => (a * b) >> 16,
            MulHalves => {
                let half = Scalar::integer(4, scalar.is_signed());
                half.wrap(a) * half.wrap(b)
            }
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            Lt => (a < b).into(),
            Le => (a <= b).into(),
            AddOverflows => overflows(a + b),
            SubOverflows => overflows(a - b),
            MulOverflows => overflows(a.saturating_mul(b)),
        })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$name for Expr {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                Expr::binary(BinaryOp::$op, self, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or);

impl std::ops::Not for Expr {
    type Output = Expr;
    fn not(self) -> Expr {
        Expr::unary(UnaryOp::Not, self)
    }
}

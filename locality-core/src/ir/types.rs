//! Value types.

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// A 64-bit integer whose arithmetic is known not to overflow.
    Index,
    /// Only before `normalise`.
    Pointer,
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Scalar::Bool | Scalar::I8 | Scalar::U8 => 1,
            Scalar::I16 | Scalar::U16 => 2,
            Scalar::I32 | Scalar::U32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::U64 | Scalar::F64 | Scalar::Index | Scalar::Pointer => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    /// A signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Index)
    }

    /// An unsigned integer other than `Bool`.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The integer type of this size; 64 bits for any size but 1, 2 and 4.
    pub fn integer(bytes: u32, signed: bool) -> Scalar {
        let (with_sign, without) = match bytes {
            1 => (Scalar::I8, Scalar::U8),
            2 => (Scalar::I16, Scalar::U16),
            4 => (Scalar::I32, Scalar::U32),
            _ => (Scalar::I64, Scalar::U64),
        };
        if signed { with_sign } else { without }
    }

    /// The least and greatest value of an integer type or `Bool`.
    pub fn range(self) -> (i128, i128) {
        match self {
            Scalar::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// Whether every value from the least to the greatest is one of this integer type.
    pub fn holds(self, (least, greatest): (i128, i128)) -> bool {
        self.range().0 <= least && greatest <= self.range().1
    }

    /// `value` converted to this integer type or `Bool`, as C converts it.
    pub fn wrap(self, value: i128) -> i128 {
        if self == Scalar::Bool {
            return i128::from(value != 0);
        }
        let (least, _) = self.range();
        (value.wrapping_sub(least) & ((1 << self.bits()) - 1)) + least
    }

    /// The name in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::I8 => "i8",
            Scalar::U8 => "u8",
            Scalar::I16 => "i16",
            Scalar::U16 => "u16",
            Scalar::I32 => "i32",
            Scalar::U32 => "u32",
            Scalar::I64 | Scalar::Index => "i64",
            Scalar::U64 => "u64",
            Scalar::F32 => "f32",
            Scalar::F64 => "f64",
            Scalar::Pointer => "pointer",
        }
    }

    pub fn lanes(self, lanes: u32) -> Type {
        Type { scalar: self, lanes }
    }
}

/// A scalar, or a vector whose lane count is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Type {
    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The type of a comparison of two such values: `Bool`, or lanes of all ones or all zeros.
    pub fn mask(self) -> Type {
        match self.lanes {
            1 => Scalar::Bool.into(),
            lanes => Scalar::integer(self.scalar.bytes(), true).lanes(lanes),
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        scalar.lanes(1)
    }
}

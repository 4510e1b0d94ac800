//! What a program takes and gives, as the caller sees it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Scalar, Type};

/// A C type that crosses to Rust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CType {
    Scalar(Scalar),
    /// `size_t`, held as this scalar.
    Usize(Scalar),
    /// `ptrdiff_t`, held as this scalar.
    Isize(Scalar),
    Complex(Scalar),
    /// `__m128` and the like.
    Vector(Type),
    Record(Record),
}

impl CType {
    /// The size of one value.
    pub fn bytes(&self) -> usize {
        let bytes = match self {
            CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => scalar.bytes(),
            CType::Complex(part) => 2 * part.bytes(),
            CType::Vector(vector) => vector.bytes(),
            CType::Record(record) => record.bytes,
        };
        bytes as usize
    }

    /// Whether some of its bit patterns are not valid in Rust.
    pub fn has_bools(&self) -> bool {
        match self {
            CType::Record(record) => record.scalars.iter().any(|(_, scalar)| *scalar == Scalar::Bool),
            other => other.scalar() == Some(Scalar::Bool),
        }
    }

    /// The scalar that it is, unless it is an aggregate.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => Some(scalar),
            CType::Complex(_) | CType::Vector(_) | CType::Record(_) => None,
        }
    }
}

/// A struct or union. One that holds pointers is a record only to an `unsafe` kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// As C spells it: `pixel` or `struct pixel`.
    pub name: String,
    pub bytes: u32,
    pub align: u32,
    /// Every scalar in it, with its offset in bytes.
    pub scalars: Vec<(u32, Scalar)>,
    /// Its own definition, and those of the types that it names, without `struct`, `union` or `enum`.
    pub definitions: BTreeMap<String, Definition>,
}

/// A type that has a name in Rust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    Record {
        is_union: bool,
        bytes: u32,
        align: u32,
        fields: Vec<Field>,
    },
    /// A record that is only pointed at, and whose members are unknown.
    Opaque,
    Enum {
        scalar: Scalar,
        constants: Vec<(String, i128)>,
    },
    Alias(FieldType),
}

impl Definition {
    /// In the name of a type that has none in C, it stands between the enclosing record's name and a number.
    pub const UNNAMED: &str = "__bindgen_ty_";
}

/// A member of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub ty: FieldType,
    pub offset: u32,
    /// Of its type.
    pub bytes: u32,
    /// For a bit-field, its bits from `offset` on, in the order of memory.
    pub bits: Option<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// Never a record.
    Number(CType),
    /// One of the [`Record::definitions`].
    Named(String),
    Array(Box<FieldType>, u64),
    Pointer {
        to: Box<FieldType>,
        is_const: bool,
    },
    /// A pointer to one.
    Function {
        params: Vec<FieldType>,
        result: Box<FieldType>,
        is_variadic: bool,
    },
    /// Also what is pointed at, where Rust has no such type.
    Void,
}

/// One parameter of a generated function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// As in C, so it may be a Rust keyword.
    pub name: String,
    pub kind: ParamKind,
}

impl Param {
    /// The scalar that it is, if it is one.
    pub fn scalar(&self) -> Option<Scalar> {
        match &self.kind {
            ParamKind::Value(ty) => ty.scalar(),
            _ => None,
        }
    }

    /// The length of the caller's slice `slice`. Stages take it for any other scalar, but it is in no
    /// [`Signature`], and has the word of that slice's length.
    pub fn length_of(slice: &str) -> Param {
        Param { name: format!("len({slice})"), kind: ParamKind::Value(CType::Scalar(Scalar::I64)) }
    }

    /// The slice, if it is from [`Param::length_of`].
    pub fn measures(&self) -> Option<&str> {
        self.name.strip_prefix("len(")?.strip_suffix(')')
    }

    /// What stands for the length of `slice` in C.
    pub fn length_variable(slice: &str) -> String {
        format!("length_of_{}", slice.replace('.', "__"))
    }

    /// Whether it is a `&mut` slice.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, ParamKind::Slice { written: true, .. } | ParamKind::Rows { written: true, .. })
    }

    /// How many words it takes in a call.
    pub fn words(&self) -> usize {
        match self.kind {
            ParamKind::Slice { .. } | ParamKind::Permutation => 2,
            ParamKind::Value(_) | ParamKind::Raw { .. } | ParamKind::Rows { .. } => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Value(CType),
    Slice {
        element: CType,
        written: bool,
        optional: bool,
    },
    /// The address of a table of blocks, for a buffer that is `Kept` or a `Family`.
    Rows {
        element: CType,
        written: bool,
    },
    /// A `uint32_t` table that is a bijection of `0..len`.
    Permutation,
    /// A pointer that only an `unsafe` kernel takes, to `element` (or to something opaque)
    /// through `depth` levels.
    Raw {
        element: Option<CType>,
        depth: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Param>,
    pub result: Option<CType>,
}

/// The status of a generated function that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// `subject` has `given` elements and needs at least `needed`. A `needed` that is not
    /// positive is an access before the start, at index `needed - 1`.
    OutOfBounds = 1,
    /// Two indices of the written view of `subject` reach one element.
    Overlap = 2,
    Overflow = 3,
    Division = 4,
    Assertion = 5,
    Abort = 6,
    Allocation = 7,
    MissingReturn = 8,
    /// Use after `free`, or a pointer that is NULL or dangles.
    InvalidPointer = 9,
    Stack = 10,
}

impl FaultKind {
    /// Every kind, in the order of its status.
    pub const ALL: [FaultKind; 10] = [
        Self::OutOfBounds,
        Self::Overlap,
        Self::Overflow,
        Self::Division,
        Self::Assertion,
        Self::Abort,
        Self::Allocation,
        Self::MissingReturn,
        Self::InvalidPointer,
        Self::Stack,
    ];
}

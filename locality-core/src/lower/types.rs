//! C's types.

use std::rc::Rc;

use super::enumeration::EnumId;
use super::record::RecordId;
use super::state::Lowerer;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, Type};

#[derive(Clone, Debug, Default)]
pub struct Ty {
    pub kind: Kind,
    /// Those of an array stand on its elements.
    pub qualifiers: Qualifiers,
    pub alignment: Alignment,
    /// The name by which the type was written.
    pub typedef: Option<Rc<Typedef>>,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    #[default]
    Void,
    /// A real scalar or a SIMD vector.
    Number(Type, Nominal),
    Complex(Scalar),
    Pointer(Rc<Ty>),
    /// The length is an `I64`.
    Array(Rc<Ty>, Option<Expr>),
    Record(RecordId),
    Function(Rc<Prototype>),
    /// It may be named and pointed at, and that is all.
    Unsupported(&'static str),
}

/// Tells apart the types of C that have one representation in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nominal {
    /// `_Bool`, `signed char`, `short`, `int`, `long long`, their unsigned forms, `float` or `double`.
    Basic,
    /// `char` alone.
    Char,
    /// `long` or `unsigned long`.
    Long,
    /// `_Float32` or `_Float64`.
    Interchange,
    Enum {
        id: EnumId,
        is_long: bool,
    },
    /// A bit-field before it is promoted, whose type differs between compilers.
    BitField,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub is_atomic: bool,
}

/// What attributes have made of a type's alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// Stated on a typedef, which may also lower it.
    pub of_type: Option<u32>,
    /// That of the variable or member which has the type. Only `__alignof__` sees it.
    pub of_object: Option<u32>,
}

#[derive(Debug)]
pub struct Typedef {
    pub name: String,
    pub ty: Ty,
    pub in_system_header: bool,
}

/// The type of a function.
#[derive(Debug, Default)]
pub struct Prototype {
    pub result: Ty,
    /// `None` in the old style, which does not state them.
    pub params: Option<Vec<Ty>>,
    pub is_variadic: bool,
}

pub const LONG_DOUBLE: &str = "`long double`";
pub const VA_LIST: &str = "__builtin_va_list";

impl Nominal {
    /// For an enum, that of the integer type which it is compatible with.
    pub fn underlying(self) -> Nominal {
        match self {
            Nominal::Enum { is_long: true, .. } => Nominal::Long,
            Nominal::Enum { .. } | Nominal::BitField => Nominal::Basic,
            other => other,
        }
    }
}

impl std::ops::BitOr for Qualifiers {
    type Output = Qualifiers;

    fn bitor(self, other: Qualifiers) -> Qualifiers {
        Qualifiers {
            is_const: self.is_const | other.is_const,
            is_volatile: self.is_volatile | other.is_volatile,
            is_restrict: self.is_restrict | other.is_restrict,
            is_atomic: self.is_atomic | other.is_atomic,
        }
    }
}

impl From<Kind> for Ty {
    fn from(kind: Kind) -> Ty {
        Ty { kind, ..Ty::default() }
    }
}

impl From<Type> for Ty {
    fn from(ty: Type) -> Ty {
        Kind::Number(ty, Nominal::Basic).into()
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Type::from(scalar).into()
    }
}

impl Ty {
    pub fn void() -> Ty {
        Ty::default()
    }

    pub fn unsupported(what: &'static str) -> Ty {
        Kind::Unsupported(what).into()
    }

    pub fn pointer(self) -> Ty {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn array(self, length: Option<Expr>) -> Ty {
        Kind::Array(Rc::new(self), length).into()
    }

    /// With these qualifiers as well.
    pub fn qualified(mut self, added: Qualifiers) -> Ty {
        match &mut self.kind {
            _ if added == Qualifiers::default() => {}
            Kind::Array(element, _) => *element = Rc::new(Ty::clone(element).qualified(added)),
            _ => self.qualifiers = self.qualifiers | added,
        }
        self
    }

    pub fn unqualified(mut self) -> Ty {
        if let Kind::Array(element, _) = &mut self.kind {
            *element = Rc::new(Ty::clone(element).unqualified());
        }
        Ty { qualifiers: Qualifiers::default(), ..self }
    }

    /// The type of a parameter that is declared with this one.
    pub fn adjusted(self) -> Ty {
        match self.kind {
            Kind::Array(element, _) => Kind::Pointer(element).into(),
            Kind::Function(_) => self.pointer(),
            _ => self,
        }
    }

    /// The IR's type, where one value of the IR holds this.
    pub fn single(&self) -> Option<Type> {
        match self.kind {
            Kind::Number(ty, _) => Some(ty),
            Kind::Pointer(_) => Some(Scalar::Pointer.into()),
            _ => None,
        }
    }

    /// What remains under every level of array.
    pub fn innermost(&self) -> &Ty {
        match &self.kind {
            Kind::Array(element, _) => element.innermost(),
            _ => self,
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, Kind::Void)
    }

    pub fn is_vector(&self) -> bool {
        self.single().is_some_and(Type::is_vector)
    }

    /// Whether it is initialised member by member, or lane by lane.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Record(_)) || self.is_vector()
    }

    /// Whether the object, or each element of an array, is `const`.
    pub fn is_const(&self) -> bool {
        self.innermost().qualifiers.is_const
    }

    pub fn is_function_pointer(&self) -> bool {
        matches!(&self.kind, Kind::Pointer(pointee) if matches!(pointee.kind, Kind::Function(_)))
    }

    /// Whether it was written with one of these typedef names, or with a typedef of one.
    pub fn is_named(&self, names: &[&str]) -> bool {
        let mut typedefs =
            std::iter::successors(self.typedef.as_ref(), |typedef| typedef.ty.typedef.as_ref());
        typedefs.any(|typedef| names.contains(&typedef.name.as_str()))
    }
}

impl Lowerer<'_> {
    pub fn char_type(&self) -> Ty {
        Kind::Number(self.char_scalar().into(), Nominal::Char).into()
    }

    pub fn char_scalar(&self) -> Scalar {
        Scalar::integer(1, self.target.layout.char_is_signed)
    }

    pub fn long_type(&self, signed: bool) -> Ty {
        Kind::Number(Scalar::integer(self.target.layout.long_bytes, signed).into(), Nominal::Long).into()
    }

    /// Of `ptrdiff_t` or `size_t`.
    pub fn size_scalar(&self, signed: bool) -> Scalar {
        Scalar::integer(self.target.layout.pointer_bytes, signed)
    }

    pub fn size_nominal(&self) -> Nominal {
        if self.target.layout.longs_in_size_t == 1 { Nominal::Long } else { Nominal::Basic }
    }

    /// `long` where that has this size, as for `int64_t`.
    pub fn widest_nominal(&self, scalar: Scalar) -> Nominal {
        if scalar.bytes() == 8 && self.target.layout.long_bytes == 8 { Nominal::Long } else { Nominal::Basic }
    }

    /// Whether two types are compatible, as the C standard defines it.
    pub fn are_compatible(&self, a: &Ty, b: &Ty) -> Result<bool> {
        use {Kind::*, Nominal::*};
        let have_one_kind = match (&a.kind, &b.kind) {
            (Number(_, BitField), Number(..)) | (Number(..), Number(_, BitField)) => {
                return self.unsupported("a test of a bit-field's type");
            }
            (Number(a, x @ Enum { .. }), Number(b, y @ Enum { .. })) => (a, x) == (b, y),
            (Number(a, x), Number(b, y)) => (a, x.underlying()) == (b, y.underlying()),
            (Void, Void) => true,
            (Complex(a), Complex(b)) => a == b,
            (Record(a), Record(b)) => a == b,
            (Pointer(a), Pointer(b)) => self.are_compatible(a, b)?,
            (Array(a, m), Array(b, n)) => {
                let [m, n] = [m, n].map(|length| length.as_ref().and_then(Expr::as_int));
                m.zip(n).is_none_or(|(m, n)| m == n) && self.are_compatible(a, b)?
            }
            (Function(a), Function(b)) => self.are_compatible_functions(a, b)?,
            (Unsupported(a), Unsupported(b)) if [a, b].contains(&&LONG_DOUBLE) => a == b,
            (Unsupported(what), Unsupported(_)) => return self.unsupported(&format!("a test of {what}")),
            _ => false,
        };
        Ok(have_one_kind && a.qualifiers == b.qualifiers)
    }

    fn are_compatible_functions(&self, a: &Prototype, b: &Prototype) -> Result<bool> {
        if !self.are_compatible(&a.result, &b.result)? {
            return Ok(false);
        }
        let is_promoted = |ty: &Ty| ty.single().is_none_or(|ty| ty.bytes() >= 4 && ty != Scalar::F32.into());
        Ok(match (&a.params, &b.params) {
            (None, None) => true,
            (Some(only), None) | (None, Some(only)) => {
                !a.is_variadic && !b.is_variadic && only.iter().all(is_promoted)
            }
            (Some(first), Some(second)) => {
                let pairs = first.iter().zip(second).map(|(a, b)| self.are_compatible(a, b));
                (first.len(), a.is_variadic) == (second.len(), b.is_variadic)
                    && !pairs.collect::<Result<Vec<_>>>()?.contains(&false)
            }
        })
    }

    /// The type as a message names it.
    pub fn describe(&self, ty: &Ty) -> String {
        match ty.kind {
            Kind::Void => "`void`".to_owned(),
            Kind::Number(ty, _) if ty.is_vector() => format!("a vector of {} bytes", ty.bytes()),
            Kind::Number(ty, _) if ty.scalar.is_float() => "a floating-point number".to_owned(),
            Kind::Number(..) => "an integer".to_owned(),
            Kind::Complex(_) => "a complex number".to_owned(),
            Kind::Pointer(_) => "a pointer".to_owned(),
            Kind::Array(..) => "an array".to_owned(),
            Kind::Record(id) => format!("`{}`", self.records[id.0].spelling()),
            Kind::Function(_) => "a function".to_owned(),
            Kind::Unsupported(what) => what.to_owned(),
        }
    }
}

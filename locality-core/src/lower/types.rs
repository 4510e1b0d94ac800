//! C's types and their sizes.

use std::rc::Rc;

use super::record::RecordId;
use super::state::Lowerer;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, Type};

/// The largest object whose size is a constant.
const OBJECT_BYTES: i128 = 1 << 46;
/// The most scalars in a struct that is passed or returned by value.
const SCALARS_BY_VALUE: usize = 1 << 16;

/// A type without its qualifiers.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ty {
    #[default]
    Void,
    /// A scalar or a SIMD vector.
    Number(Type),
    /// `size_t` or `ptrdiff_t`, which differ from a number only in how they cross to Rust.
    Size(Scalar),
    Complex(Scalar),
    Pointer(Rc<Ty>),
    /// The length is an `I64`.
    Array(Rc<Ty>, Option<Expr>),
    Record(RecordId),
    /// With the type of its result.
    Function(Rc<Ty>),
    /// It may be named and pointed at, and that is all.
    Unsupported(&'static str),
}

pub const LONG_DOUBLE: Ty = Ty::Unsupported("`long double`");

impl Ty {
    pub fn pointer(self) -> Ty {
        Ty::Pointer(Rc::new(self))
    }

    pub fn array(self, length: Option<Expr>) -> Ty {
        Ty::Array(Rc::new(self), length)
    }

    /// The IR's type, where one value of the IR holds this.
    pub fn single(&self) -> Option<Type> {
        match self {
            Ty::Number(ty) => Some(*ty),
            Ty::Size(scalar) => Some((*scalar).into()),
            Ty::Pointer(_) => Some(Scalar::Pointer.into()),
            _ => None,
        }
    }

    /// What remains under every level of array.
    pub fn innermost(&self) -> &Ty {
        match self {
            Ty::Array(element, _) => element.innermost(),
            _ => self,
        }
    }

    pub fn is_function_pointer(&self) -> bool {
        matches!(self, Ty::Pointer(pointee) if matches!(**pointee, Ty::Function(_)))
    }

    /// Whether `_Generic` takes the two for one type.
    pub fn matches(&self, other: &Ty) -> bool {
        match (self, other) {
            (Ty::Pointer(a), Ty::Pointer(b)) => a.matches(b),
            _ => self == other || (self.single().is_some() && self.single() == other.single()),
        }
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty::Number(scalar.into())
    }
}

impl Lowerer<'_> {
    /// The size in bytes, as an `I64`.
    pub fn size_of(&self, ty: &Ty) -> Result<Expr> {
        let (items, bytes) = self.extent(ty)?;
        Ok(items * Expr::long(bytes))
    }

    pub fn constant_size_of(&self, ty: &Ty) -> Result<u64> {
        match self.size_of(ty)?.as_int() {
            Some(bytes @ 0..=OBJECT_BYTES) => Ok(bytes as u64),
            _ => self.fail("the size of this object is not a constant, or is too large"),
        }
    }

    /// The size, as a count of innermost elements and the bytes in each.
    pub fn extent(&self, ty: &Ty) -> Result<(Expr, u32)> {
        let bytes = match ty {
            Ty::Array(element, Some(length)) => {
                let (items, bytes) = self.extent(element)?;
                return Ok((length.clone() * items, bytes));
            }
            Ty::Array(_, None) => return self.fail("the length of this array is not known"),
            // GNU C moves a `void *` by bytes.
            Ty::Void | Ty::Function(_) => 1,
            Ty::Number(ty) => ty.bytes(),
            Ty::Size(scalar) => scalar.bytes(),
            Ty::Complex(part) => 2 * part.bytes(),
            Ty::Pointer(_) => Scalar::Pointer.bytes(),
            Ty::Record(id) => self.layout(*id)?.bytes,
            Ty::Unsupported(what) => return self.unsupported(what),
        };
        Ok((Expr::long(1), bytes))
    }

    pub fn align_of(&self, ty: &Ty) -> Result<u32> {
        match ty.innermost() {
            Ty::Complex(part) => Ok(part.bytes()),
            Ty::Record(id) => Ok(self.layout(*id)?.align),
            other => Ok(self.extent(other)?.1),
        }
    }

    /// The one scalar type that makes up all of `ty`, if there is one.
    pub fn uniform_scalar(&self, ty: &Ty) -> Option<Scalar> {
        match ty.innermost() {
            Ty::Complex(part) => Some(*part),
            Ty::Record(id) => self.layout(*id).ok()?.uniform,
            other => other.single().map(|ty| ty.scalar),
        }
    }

    /// The scalar type and the group of a buffer that holds values of `ty`.
    pub fn buffer_shape(&self, ty: &Ty) -> (Scalar, u32) {
        let element = self.uniform_scalar(ty).unwrap_or(Scalar::U8);
        let bytes = self.extent(ty.innermost()).map_or(1, |(_, bytes)| bytes);
        (element, (bytes / element.bytes()).max(1))
    }

    pub fn holds_pointers(&self, ty: &Ty) -> bool {
        match ty.innermost() {
            Ty::Pointer(_) => true,
            Ty::Record(id) => self.layout(*id).is_ok_and(|layout| layout.holds_pointers),
            _ => false,
        }
    }

    /// The values of the IR that together hold a `ty`, with their offsets in bytes.
    pub fn parts(&self, ty: &Ty) -> Result<Vec<(u32, Type)>> {
        let mut parts = Vec::new();
        self.add_parts(ty, 0, &mut parts)?;
        Ok(parts)
    }

    fn add_parts(&self, ty: &Ty, offset: u32, parts: &mut Vec<(u32, Type)>) -> Result<()> {
        if parts.len() > SCALARS_BY_VALUE {
            return self.unsupported(&format!("a struct of more than {SCALARS_BY_VALUE} scalars"));
        }
        match ty {
            Ty::Void | Ty::Function(_) | Ty::Array(_, None) => {}
            Ty::Complex(part) => parts.extend([offset, offset + part.bytes()].map(|at| (at, (*part).into()))),
            Ty::Array(element, _) => {
                let step = self.constant_size_of(element)?.max(1);
                for at in (0..self.constant_size_of(ty)?).step_by(step as usize) {
                    self.add_parts(element, offset + at as u32, parts)?;
                }
            }
            Ty::Record(id) => {
                for (at, member) in self.covering_members(*id)? {
                    self.add_parts(&member, offset + at, parts)?;
                }
            }
            Ty::Unsupported(what) => return self.unsupported(what),
            Ty::Number(_) | Ty::Size(_) | Ty::Pointer(_) => parts.extend(ty.single().map(|ty| (offset, ty))),
        }
        Ok(())
    }

    /// The type as a message names it.
    pub fn describe(&self, ty: &Ty) -> String {
        match ty {
            Ty::Void => "`void`".to_owned(),
            Ty::Number(ty) if ty.is_vector() => format!("a vector of {} bytes", ty.bytes()),
            Ty::Number(ty) if ty.scalar.is_float() => "a floating-point number".to_owned(),
            Ty::Number(_) | Ty::Size(_) => "an integer".to_owned(),
            Ty::Complex(_) => "a complex number".to_owned(),
            Ty::Pointer(_) => "a pointer".to_owned(),
            Ty::Array(..) => "an array".to_owned(),
            Ty::Record(id) => format!("`{}`", self.records[id.0].spelling()),
            Ty::Function(_) => "a function".to_owned(),
            Ty::Unsupported(what) => (*what).to_owned(),
        }
    }
}

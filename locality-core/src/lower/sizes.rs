//! The sizes and alignments of types, and the values of the IR that hold one.

use super::state::Lowerer;
use super::types::{Kind, Ty};
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, Type};

/// The largest object whose size is a constant.
const OBJECT_BYTES: i128 = 1 << 46;

/// The most scalars in a struct that is passed or returned by value.
const SCALARS_BY_VALUE: usize = 1 << 16;

/// Whose layout is meant. They differ only for types that hold pointers, on a target with 4-byte
/// pointers, since a pointer of the IR always takes 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Target,
    Ir,
}

impl Lowerer<'_> {
    /// The bytes that it takes in the IR's memory, as an `I64`.
    pub fn size_of(&self, ty: &Ty) -> Result<Expr> {
        self.size_in(Model::Ir, ty)
    }

    pub fn size_in(&self, model: Model, ty: &Ty) -> Result<Expr> {
        let (items, bytes) = self.extent_in(model, ty)?;
        Ok(items * Expr::long(bytes))
    }

    pub fn constant_size_of(&self, ty: &Ty) -> Result<u64> {
        self.constant_size_in(Model::Ir, ty)
    }

    pub fn constant_size_in(&self, model: Model, ty: &Ty) -> Result<u64> {
        match self.size_in(model, ty)?.as_int() {
            Some(bytes @ 0..=OBJECT_BYTES) => Ok(bytes as u64),
            _ => self.fail("the size of this object is not a constant, or is too large"),
        }
    }

    /// The size, as a count of innermost elements and the bytes in each.
    pub fn extent(&self, ty: &Ty) -> Result<(Expr, u32)> {
        self.extent_in(Model::Ir, ty)
    }

    fn extent_in(&self, model: Model, ty: &Ty) -> Result<(Expr, u32)> {
        let bytes = match &ty.kind {
            Kind::Array(element, Some(length)) => {
                let (items, bytes) = self.extent_in(model, element)?;
                return Ok((length.clone() * items, bytes));
            }
            Kind::Array(_, None) => return self.fail("the length of this array is not known"),
            // GNU C moves a `void *` by bytes.
            Kind::Void | Kind::Function(_) => 1,
            Kind::Number(ty, _) => ty.bytes(),
            Kind::Complex(part) => 2 * part.bytes(),
            Kind::Pointer(_) if model == Model::Ir => Scalar::Pointer.bytes(),
            Kind::Pointer(_) => self.target.layout.pointer_bytes,
            Kind::Record(id) => self.layout(*id)?.bytes[model as usize],
            Kind::Unsupported(what) => return self.unsupported(what),
        };
        Ok((Expr::long(1), bytes))
    }

    /// The alignment of a member of this type.
    pub fn align_in(&self, model: Model, ty: &Ty) -> Result<u32> {
        Ok(match (&ty.kind, ty.alignment.of_type) {
            (_, Some(stated)) => stated,
            (Kind::Array(element, _), _) => self.align_in(model, element)?,
            (Kind::Number(ty, _), _) => self.target.layout.align_of(*ty),
            (Kind::Complex(part), _) => self.target.layout.align_of((*part).into()),
            (Kind::Record(id), _) => self.layout(*id)?.align[model as usize],
            _ => self.extent_in(model, ty)?.1,
        })
    }

    /// The one scalar type that makes up all of `ty`, if there is one.
    pub fn uniform_scalar(&self, ty: &Ty) -> Option<Scalar> {
        match ty.innermost().kind {
            Kind::Complex(part) => Some(part),
            Kind::Record(id) => self.layout(id).ok()?.uniform,
            _ => ty.innermost().single().map(|ty| ty.scalar),
        }
    }

    /// The scalar type and the group of a buffer that holds values of `ty`.
    pub fn buffer_shape(&self, ty: &Ty) -> (Scalar, u32) {
        let element = self.uniform_scalar(ty).unwrap_or(Scalar::U8);
        let bytes = self.extent(ty.innermost()).map_or(1, |(_, bytes)| bytes);
        (element, (bytes / element.bytes()).max(1))
    }

    pub fn holds_pointers(&self, ty: &Ty) -> bool {
        match ty.innermost().kind {
            Kind::Pointer(_) => true,
            Kind::Record(id) => self.layout(id).is_ok_and(|layout| layout.holds_pointers),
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
        match &ty.kind {
            Kind::Void | Kind::Function(_) | Kind::Array(_, None) => {}
            Kind::Complex(part) => {
                parts.extend([offset, offset + part.bytes()].map(|at| (at, (*part).into())))
            }
            Kind::Array(element, _) => {
                let step = self.constant_size_of(element)?.max(1);
                for at in (0..self.constant_size_of(ty)?).step_by(step as usize) {
                    self.add_parts(element, offset + at as u32, parts)?;
                }
            }
            Kind::Record(id) => {
                for (at, member) in self.covering_members(*id)? {
                    self.add_parts(&member, offset + at, parts)?;
                }
            }
            Kind::Unsupported(what) => return self.unsupported(what),
            Kind::Number(..) | Kind::Pointer(_) => parts.extend(ty.single().map(|ty| (offset, ty))),
        }
        Ok(())
    }
}

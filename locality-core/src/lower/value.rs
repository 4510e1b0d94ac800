//! What an expression gives: a value, or a place to load from and store to.

use std::cell::OnceCell;
use std::rc::Rc;

use super::bit_field::Bits;
use super::record::RecordId;
use super::state::Lowerer;
use super::types::{Kind, LONG_DOUBLE, Nominal, Ty};
use crate::diagnostic::Result;
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Loc, Scalar, StmtKind, Type, VarId};
use crate::parse::ItemId;

/// Larger structs are copied as bytes.
const BYTES_COPIED_BY_MEMBER: u64 = 256;
const NODES_REPEATED: usize = 200;

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Void,
    /// A scalar or a SIMD vector.
    Number(Expr, Nominal),
    /// With the type that it points at.
    Pointer(Expr, Ty),
    Complex(Expr, Expr),
    /// The address of a struct or union.
    Record(Expr, RecordId),
    Function(Callee<'a>),
    /// A `long double` constant, which can only be negated or converted.
    Extended(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Callee<'a> {
    pub name: &'a str,
    /// Its definition, or else its prototype.
    pub item: Option<ItemId>,
}

#[derive(Clone, Debug)]
pub struct Place<'a> {
    pub ty: Ty,
    pub storage: Storage<'a>,
}

#[derive(Clone, Debug)]
pub enum Storage<'a> {
    Var(VarId),
    /// The real and imaginary parts.
    Pair(VarId, VarId),
    Memory(Expr),
    /// A bit-field that starts in the byte at this address.
    Bits(Expr, Bits),
    /// An object that always has this value, and its memory once its address has been taken.
    Constant(Value<'a>, Rc<OnceCell<BufferId>>),
}

pub enum Operand<'a> {
    Place(Place<'a>),
    Value(Value<'a>),
}

impl Value<'_> {
    pub fn ty(&self) -> Ty {
        match self {
            Value::Void => Ty::void(),
            Value::Number(number, nominal) => Kind::Number(number.ty(), *nominal).into(),
            Value::Pointer(_, pointee) => pointee.clone().pointer(),
            Value::Complex(real, _) => Kind::Complex(real.scalar()).into(),
            Value::Record(_, id) => Kind::Record(*id).into(),
            Value::Function(_) => Ty::from(Kind::Function(Rc::default())).pointer(),
            Value::Extended(_) => Ty::unsupported(LONG_DOUBLE),
        }
    }

    /// A value of a type for which [`Ty::single`] has an answer.
    pub fn single(expr: Expr, ty: &Ty) -> Self {
        match &ty.kind {
            Kind::Pointer(pointee) => Value::Pointer(expr, (**pointee).clone()),
            Kind::Number(_, nominal) => Value::Number(expr, *nominal),
            _ => Value::number(expr),
        }
    }

    /// A number of the basic type that has its representation.
    pub fn number(expr: Expr) -> Self {
        Value::Number(expr, Nominal::Basic)
    }

    pub fn int(value: impl Into<i128>) -> Self {
        Value::number(Expr::int(Scalar::I32, value))
    }

    /// The `int` that C gives for a condition.
    pub fn from_truth(condition: Expr) -> Self {
        Value::number(condition.cast(Scalar::I32))
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Value::Void | Value::Function(_) | Value::Extended(_) => Vec::new(),
            Value::Number(expr, _) | Value::Pointer(expr, _) | Value::Record(expr, _) => vec![expr],
            Value::Complex(real, imaginary) => vec![real, imaginary],
        }
    }
}

impl<'a> Place<'a> {
    pub fn constant(value: Value<'a>, ty: Ty) -> Self {
        Place { ty, storage: Storage::Constant(value, Rc::default()) }
    }

    pub fn memory(address: Expr, ty: Ty) -> Self {
        Place { ty, storage: Storage::Memory(address) }
    }
}

pub fn address(buffer: BufferId) -> Expr {
    Expr::new(ExprKind::Address(buffer), Scalar::Pointer, Loc::NONE)
}

/// A pointer moved by a count of items of this many bytes.
pub fn advance(pointer: Expr, items: Expr, bytes: u32) -> Expr {
    if items.as_int() == Some(0) || bytes == 0 {
        return pointer;
    }
    let loc = pointer.loc().or(items.loc());
    Expr::new(ExprKind::Advance(pointer, items, bytes), Scalar::Pointer, loc)
}

/// A pointer moved by a constant number of bytes.
pub fn displace(pointer: Expr, bytes: impl Into<i128>) -> Expr {
    advance(pointer, Expr::long(bytes), 1)
}

pub fn is_constant(expr: &Expr) -> bool {
    use ExprKind::*;
    !expr.contains(&mut |part| {
        !matches!(
            part.kind(),
            Int(_) | Float(_) | Null | Address(_) | Advance(..) | Splat(_) | MemberArray(..)
        )
    })
}

impl<'a> Lowerer<'a> {
    pub fn read(&self, var: VarId) -> Expr {
        Expr::new(ExprKind::Var(var), self.program[var].ty, self.frame.loc)
    }

    pub fn deref(&self, pointer: Expr, ty: impl Into<Type>) -> Expr {
        Expr::new(ExprKind::Deref(pointer), ty, self.frame.loc)
    }

    pub fn store_through(&mut self, pointer: Expr, value: Expr) {
        self.emit(StmtKind::StoreThrough { pointer, value });
    }

    /// The value that `expr` has now, in a new variable unless it is a constant.
    pub fn save_as(&mut self, name: &str, expr: Expr) -> Expr {
        if is_constant(&expr) {
            return expr;
        }
        let var = self.program.new_var(name, expr.ty());
        self.emit(StmtKind::Assign(var, expr));
        self.read(var)
    }

    pub fn save(&mut self, expr: Expr) -> Expr {
        self.save_as("t", expr)
    }

    /// `expr` in a form that is cheap to repeat and that no store changes.
    pub fn share(&mut self, expr: Expr) -> Expr {
        if expr.as_var().is_some() { expr } else { self.save(expr) }
    }

    /// `expr`, saved only if it is so large that nested repeats of it would grow out of hand.
    pub fn repeatable(&mut self, expr: Expr) -> Expr {
        if expr.is_larger_than(NODES_REPEATED) { self.save(expr) } else { expr }
    }

    /// Saves each expression of a value for which `is_at_risk` holds.
    pub fn save_where(&mut self, mut value: Value<'a>, is_at_risk: impl Fn(&Expr) -> bool) -> Value<'a> {
        for expr in value.exprs_mut().into_iter().filter(|expr| is_at_risk(expr)) {
            *expr = self.save(expr.clone());
        }
        value
    }

    pub fn new_buffer(&mut self, name: &str, ty: &Ty, kind: BufferKind) -> BufferId {
        let buffer = self.program.new_buffer(name, Scalar::U8, kind);
        self.shape_buffer(buffer, ty);
        buffer
    }

    pub fn shape_buffer(&mut self, buffer: BufferId, ty: &Ty) {
        (self.program[buffer].element, self.program[buffer].group) = self.buffer_shape(ty);
    }

    /// Gives a buffer a count of bytes, all zero.
    pub fn allocate(&mut self, buffer: BufferId, length: Expr) {
        self.emit(StmtKind::Allocate { buffer, length, zeroed: true });
    }

    /// The address of a new object.
    pub fn temporary(&mut self, ty: &Ty) -> Result<Expr> {
        let buffer = self.new_buffer("t", ty, BufferKind::Local);
        self.allocate(buffer, self.size_of(ty)?);
        Ok(address(buffer))
    }

    pub fn load(&mut self, place: &Place<'a>) -> Result<Value<'a>> {
        let pointer = match &place.storage {
            Storage::Var(var) => return Ok(Value::single(self.read(*var), &place.ty)),
            Storage::Pair(real, imaginary) => {
                return Ok(Value::Complex(self.read(*real), self.read(*imaginary)));
            }
            Storage::Constant(value, _) => return Ok(value.clone()),
            Storage::Bits(pointer, bits) => {
                let value = self.load_bits(pointer, *bits);
                return Ok(if bits.width == 64 {
                    Value::single(value, &place.ty)
                } else {
                    Value::Number(value, Nominal::BitField)
                });
            }
            Storage::Memory(pointer) => pointer.clone(),
        };
        Ok(match (&place.ty.kind, place.ty.single()) {
            (Kind::Function(_), _) => Value::Pointer(pointer, place.ty.clone()),
            (_, Some(single)) => Value::single(self.deref(pointer, single), &place.ty),
            (Kind::Array(element, _), _) => Value::Pointer(pointer, (**element).clone()),
            (Kind::Record(id), _) => Value::Record(pointer, *id),
            (Kind::Complex(part), _) => {
                let imaginary = advance(pointer.clone(), Expr::long(1), part.bytes());
                Value::Complex(self.deref(pointer, *part), self.deref(imaginary, *part))
            }
            (Kind::Unsupported(what), _) => return self.unsupported(what),
            _ => Value::Void,
        })
    }

    /// Stores a value that already has the place's type.
    pub fn store(&mut self, place: &Place<'a>, value: Value<'a>) -> Result<()> {
        match (&place.storage, value) {
            (Storage::Bits(to, bits), Value::Number(expr, _)) => self.store_bits(to, *bits, expr),
            (Storage::Var(var), Value::Number(expr, _) | Value::Pointer(expr, _)) => self.assign(*var, expr),
            (Storage::Pair(real_var, imaginary_var), Value::Complex(real, imaginary)) => {
                let imaginary = if imaginary.uses(*real_var) { self.save(imaginary) } else { imaginary };
                self.assign(*real_var, real);
                self.assign(*imaginary_var, imaginary);
            }
            (Storage::Memory(to), Value::Number(expr, _) | Value::Pointer(expr, _)) => {
                self.store_through(to.clone(), expr);
            }
            (Storage::Memory(to), Value::Record(from, id)) if self.is_copied_as_bytes(id)? => {
                let bytes = Expr::int(Scalar::U64, self.constant_size_of(&place.ty)?);
                self.emit(StmtKind::CopyBytes { to: to.clone(), from, bytes });
            }
            (Storage::Memory(to), value @ (Value::Complex(..) | Value::Record(..))) => {
                // A store of one part must change neither the other parts nor the addresses.
                let value = self.save_where(value, Expr::reads_memory);
                let to = if to.reads_memory() { self.save(to.clone()) } else { to.clone() };
                let parts = self.flatten(value)?;
                self.store_parts(&to, &place.ty, parts)?;
            }
            _ => return self.fail("this cannot be assigned to"),
        }
        Ok(())
    }

    fn is_copied_as_bytes(&self, id: RecordId) -> Result<bool> {
        let ty = Kind::Record(id).into();
        Ok(self.constant_size_of(&ty)? > BYTES_COPIED_BY_MEMBER && !self.holds_pointers(&ty))
    }

    fn store_parts(&mut self, to: &Expr, ty: &Ty, parts: Vec<Expr>) -> Result<()> {
        for ((offset, _), part) in self.parts(ty)?.into_iter().zip(parts) {
            self.store_through(displace(to.clone(), offset), part);
        }
        Ok(())
    }

    /// One expression for each of [`Lowerer::parts`].
    pub fn flatten(&self, mut value: Value<'a>) -> Result<Vec<Expr>> {
        let Value::Record(pointer, id) = &value else {
            return Ok(value.exprs_mut().into_iter().map(|expr| expr.clone()).collect());
        };
        let parts = self.parts(&Kind::Record(*id).into())?.into_iter();
        Ok(parts.map(|(offset, ty)| self.deref(displace(pointer.clone(), offset), ty)).collect())
    }

    /// The value whose parts are in these variables.
    pub fn assemble(&mut self, ty: &Ty, vars: &[VarId]) -> Result<Value<'a>> {
        let parts: Vec<Expr> = vars.iter().map(|var| self.read(*var)).collect();
        Ok(match (&ty.kind, &parts[..]) {
            (Kind::Record(id), _) => {
                let pointer = self.temporary(ty)?;
                self.store_parts(&pointer, ty, parts)?;
                Value::Record(pointer, *id)
            }
            (_, [single]) => Value::single(single.clone(), ty),
            (_, [real, imaginary]) => Value::Complex(real.clone(), imaginary.clone()),
            _ => Value::Void,
        })
    }

    /// One new variable for each part of a `ty`.
    pub fn part_vars(&mut self, name: &str, ty: &Ty) -> Result<Vec<VarId>> {
        let suffixes = if matches!(ty.kind, Kind::Complex(_)) { ["_re", "_im"] } else { ["", ""] };
        let parts = self.parts(ty)?.into_iter().zip(suffixes.into_iter().cycle());
        Ok(parts.map(|((_, ty), suffix)| self.program.new_var(format!("{name}{suffix}"), ty)).collect())
    }

    pub fn address_of(&mut self, place: Place<'a>) -> Result<Value<'a>> {
        match place.storage {
            Storage::Memory(pointer) => Ok(Value::Pointer(pointer, place.ty)),
            Storage::Constant(value, memory) => {
                let table = match memory.get() {
                    Some(table) => *table,
                    None => self.constant_object("constant", &place.ty, vec![(0, value)])?,
                };
                Ok(Value::Pointer(address(*memory.get_or_init(|| table)), place.ty))
            }
            Storage::Var(_) | Storage::Pair(..) | Storage::Bits(..) => {
                self.fail("the address of this cannot be taken")
            }
        }
    }
}

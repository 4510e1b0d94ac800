//! Objects that outlive the call, which are taken where they are constant.

use lang_c::ast::Initializer;

use super::initialiser::Contents;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Place, Value, address, is_constant};
use crate::diagnostic::Result;
use crate::ir::{BufferId, BufferKind, Expr, Scalar};
use crate::target::layout::DataLayout;

/// The most scalars in a constant table.
pub const TABLE_SCALARS: u64 = 1 << 24;

impl<'a> Lowerer<'a> {
    /// An object that is not `const` must be private, initialised and never assigned.
    pub fn check_unchanging(&self, name: &str, is_private_and_initialised: bool) -> Result<()> {
        let assignment = self.parsed.assignment_to(name, self.frame.item, self.frame.scopes.is_empty());
        let is_set_at_load =
            || self.parsed.is_reached_at_load(self.frame.item) && self.frame.scopes.is_empty();
        if is_private_and_initialised && assignment.is_none() && !is_set_at_load() {
            return Ok(());
        }
        let asked_for = self.resolving.last().filter(|_| self.frame.scopes.is_empty()).map(|(.., loc)| *loc);
        let used_at = asked_for.or(assignment).unwrap_or(self.frame.loc);
        Err(self.mutable_global(name, used_at, self.frame.loc).into())
    }

    /// The first value of an object that outlives the call.
    pub fn static_contents(
        &mut self,
        name: &str,
        ty: &mut Ty,
        initialiser: Option<&'a Initializer>,
    ) -> Result<Contents<'a>> {
        let (mut contents, effects) = self.nested(|this| match initialiser {
            Some(initialiser) => this.contents(ty, initialiser),
            None => Ok(Contents::new()),
        })?;
        if !effects.is_empty() || !are_constant(&mut contents) {
            return Err(self.refusal(format!("the value of `{name}` is not a constant")).token(name).into());
        }
        Ok(contents)
    }

    pub fn declare_static(
        &mut self,
        name: &'a str,
        mut ty: Ty,
        initialiser: Option<&'a Initializer>,
    ) -> Result<()> {
        let mut contents = self.static_contents(name, &mut ty, initialiser)?;
        let place = match contents.pop_if(|_| !ty.is_aggregate()) {
            Some((_, value)) => Place::constant(value, ty),
            None => Place::memory(address(self.constant_object(name, &ty, contents)?), ty),
        };
        self.bind(name, Symbol::Object(place));
        Ok(())
    }

    /// Memory that holds these constants throughout the call.
    pub fn constant_object(&mut self, name: &str, ty: &Ty, contents: Contents<'a>) -> Result<BufferId> {
        if self.handled.is_some() && self.holds_pointers(ty) {
            return self.static_object(name, ty, contents);
        }
        let buffer = self.new_buffer(name, ty, BufferKind::Local);
        if self.holds_pointers(ty) {
            let ((), filling) = self.nested(|this| this.fill(buffer, ty, contents))?;
            self.setup.extend(filling);
            return Ok(buffer);
        }
        let element = self.program[buffer].element;
        let length = self.constant_size_of(ty)? / u64::from(element.bytes());
        if length > TABLE_SCALARS {
            return self.unsupported(&format!("a constant table of more than {TABLE_SCALARS} scalars"));
        }
        let mut table = vec![Expr::zero(element); length as usize];
        for (offset, value) in contents {
            let parts =
                self.flatten(value)?.into_iter().flat_map(|part| split(part, element, &self.target.layout));
            let start = (offset / u64::from(element.bytes())) as usize;
            table.iter_mut().skip(start).zip(parts).for_each(|(slot, part)| *slot = part);
        }
        self.program[buffer].kind = BufferKind::Table(table);
        Ok(buffer)
    }
}

pub fn are_constant(contents: &mut Contents) -> bool {
    contents.iter_mut().all(|(_, value)| {
        !matches!(value, Value::Record(..)) && value.exprs_mut().into_iter().all(|expr| is_constant(expr))
    })
}

/// A constant as scalars of a table: its own type, or bytes in the order of memory.
fn split(constant: Expr, element: Scalar, layout: &DataLayout) -> Vec<Expr> {
    if constant.ty().is_vector() {
        return (0..constant.ty().lanes)
            .flat_map(|lane| split(constant.clone().lane(lane), element, layout))
            .collect();
    }
    let bits = match (constant.scalar(), constant.as_float()) {
        (scalar, _) if scalar == element => return vec![constant],
        (Scalar::F32, Some(value)) => (value as f32).to_bits().into(),
        (_, Some(value)) => value.to_bits().into(),
        (_, None) => constant.as_int().unwrap_or(0),
    };
    let width = constant.scalar().bits();
    (0..width).step_by(8).map(|first| Expr::int(element, bits >> layout.shift_of(first, 8, width))).collect()
}

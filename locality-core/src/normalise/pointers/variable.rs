//! What takes the place of a pointer variable.

use std::collections::BTreeMap;

use super::Lowering;
use super::offset::Bytes;
use super::points_to::{Holder, Pointee};
use super::value::{GENERATION, NULL_OFFSET, Place, Pointer, number};
use crate::ir::{Argument, Binding, Block, BufferId, BufferKind, Expr, Loc, Scalar, Stmt, StmtKind, VarId};

/// The parts of a pointer that are not constant.
#[derive(Clone, Copy)]
pub struct Parts {
    buffer: BufferId,
    /// The identity of the storage, where the buffer is an alias.
    identity: Option<VarId>,
    offset: Option<VarId>,
    /// The bytes in one step of the offset.
    unit: u32,
    is_null: Option<VarId>,
}

impl Parts {
    /// The parameters that stand for a pointer parameter.
    pub fn bindings(self) -> impl Iterator<Item = Binding> {
        let vars = self.identity.into_iter().chain(self.offset).chain(self.is_null).map(Binding::Var);
        self.identity.map(|_| Binding::Buffer(self.buffer)).into_iter().chain(vars)
    }
}

impl Lowering<'_> {
    /// `None` for a pointer that is always NULL.
    pub fn parts_of(&mut self, var: VarId) -> Option<Parts> {
        if !self.parts.contains_key(&var) {
            let parts = self.new_parts(var)?;
            self.parts.insert(var, parts);
        }
        Some(self.parts[&var])
    }

    fn new_parts(&mut self, var: VarId) -> Option<Parts> {
        let pointee: Pointee = self.points_to.held_by(Holder::Var(var));
        let name = self.program[var].name.clone();
        let mut buffer = *pointee.buffers.first()?;
        let element = self.program[buffer].element;
        let mut identity = None;
        if pointee.needs_alias() {
            let targets = pointee.buffers.iter().copied().collect();
            buffer = self.program.new_buffer(&name, element, BufferKind::Alias(targets));
            identity = Some(self.program.new_var(format!("{name}_storage"), Scalar::I64));
        }
        let has_offset = pointee.may_be_moved || pointee.may_be_null;
        let is_null =
            pointee.may_be_null.then(|| self.program.new_var(format!("{name}_is_null"), Scalar::Bool));
        let offset = has_offset.then(|| self.program.new_var(name, Scalar::I64));
        let unit = pointee.alignment.min(element.bytes());
        Some(Parts { buffer, identity, offset, unit, is_null })
    }

    pub fn read_pointer(&mut self, var: VarId) -> Pointer {
        let Some(parts) = self.parts_of(var) else { return Pointer::Null };
        let identity = match parts.identity {
            Some(var) => self.program.read(var),
            None => self.start_of(parts.buffer).identity,
        };
        let offset = Bytes::of(parts.offset.map_or(Expr::long(0), |var| self.program.read(var)), parts.unit);
        let is_null = parts.is_null.map_or(Expr::bool(false), |var| self.program.read(var));
        Pointer::At(Place { buffer: parts.buffer, offset, is_null, identity, member: None })
    }

    pub fn assign_pointer(&mut self, parts: Option<Parts>, pointer: &Pointer, loc: Loc) -> Block {
        let Some(parts) = parts else { return Block::new() };
        self.branch(pointer, loc, &mut |this, place| {
            let null = Expr::long(NULL_OFFSET / i64::from(parts.unit));
            let offset = place.map_or(null, |place| this.offset_in(place, parts.unit));
            // The new parts may read through the old ones.
            let mut out = Block::new();
            let is_null = place.map_or(Expr::bool(true), |place| place.is_null.clone());
            let is_null = parts.is_null.map(|var| (var, this.temporary("is_null", is_null, loc, &mut out)));
            let assigned = parts.offset.map(|var| (var, offset)).into_iter().chain(is_null);
            out.extend(assigned.map(|(var, value)| Stmt::assign(var, value, loc)));
            if let Some(var) = parts.identity {
                out.push(Stmt::assign(var, place.map_or(Expr::long(0), |place| place.identity.clone()), loc));
                let (target, member) = (place.map(|it| it.buffer), place.and_then(|it| it.member.clone()));
                out.push(StmtKind::Bind { alias: parts.buffer, target, member }.at(loc));
            }
            out
        })
    }

    /// The arguments that pass `pointer` to `param`.
    pub fn pass_pointer(
        &mut self,
        param: VarId,
        pointer: &Pointer,
        loc: Loc,
        out: &mut Block,
    ) -> Vec<Argument> {
        let passed = self.new_parts(param);
        out.extend(self.assign_pointer(passed, pointer, loc));
        let arguments = passed.into_iter().flat_map(Parts::bindings).map(|binding| match binding {
            Binding::Var(var) => Argument::Value(self.program.read(var)),
            Binding::Buffer(alias) => Argument::Buffer(Some(alias)),
        });
        arguments.collect()
    }

    /// The identity of each alias whose storage is always what one of its targets holds.
    pub fn choices(&self) -> BTreeMap<BufferId, VarId> {
        let fresh =
            self.parts.iter().filter(|(var, _)| !self.points_to.held_by(Holder::Var(**var)).may_be_stale);
        fresh.filter_map(|(_, parts)| Some((parts.buffer, parts.identity?))).collect()
    }

    /// The variable that identifies the storage that a local or heap buffer holds now.
    pub fn identity_of(&mut self, buffer: BufferId) -> VarId {
        let program = &mut *self.program;
        let name = format!("{}_storage", program[buffer].name);
        *self.identities.entry(buffer).or_insert_with(|| program.new_var(name, Scalar::I64))
    }

    /// Starts a function's count of allocations above that of any storage that it was given.
    pub fn first_generation(&self, params: &[Parts]) -> Stmt {
        let given = params.iter().filter_map(|parts| parts.identity).map(|var| self.program.read(var));
        let latest = given.fold(Expr::long(0), |latest, next| latest.greater(next & Expr::long(-GENERATION)));
        Stmt::assign(self.generation, latest, Loc::NONE)
    }

    pub fn next_generation(&mut self, buffer: BufferId, loc: Loc) -> [Stmt; 2] {
        let generation = self.program.read(self.generation);
        [
            Stmt::assign(self.generation, generation.clone() + Expr::long(GENERATION), loc),
            Stmt::assign(self.identity_of(buffer), generation + number(buffer), loc),
        ]
    }
}

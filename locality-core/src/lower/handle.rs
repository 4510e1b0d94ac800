//! The functions of a handle, lowered together so that they share their globals and tables.
//!
//! A mutable global or `static` is memory that each constructor allocates and fills, and so is the
//! place where it leaves the state's pointer. Every other function starts by reading that.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use lang_c::ast::Initializer;

use super::function::Parameter;
use super::initialiser::Contents;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::{Kind, Prototype, Ty};
use super::value::{Callee, Place, Value, address, displace};
use crate::diagnostic::{Diagnostic, OR_UNSAFE, Result};
use crate::ir::{
    Block, BufferId, BufferKind, CType, Expr, FaultKind, Function, FunctionId, Handling, Implied, Loc,
    Making, Outline, Program, Scalar, State, Statics, Stmt, StmtKind, falls_through, rewrite_stmts,
};
use crate::parse::ItemId;
use crate::request::{Duty, Handle, HandleFunction};

/// A larger array that has a value and is never assigned is taken for a constant table.
const SMALL_ARRAY_BYTES: u64 = 256;

#[derive(Default)]
pub struct Handled<'a> {
    pub statics: Statics,
    /// What the state's pointer points at.
    state: Option<Ty>,
    /// Each global and `static` by its declaration, since a function may be lowered more than once.
    objects: BTreeMap<(ItemId, Loc, &'a str), Place<'a>>,
    /// The function of each entry, with a program that has only its parameters.
    entries: Vec<(FunctionId, Duty, Program)>,
}

fn pointee(ty: &Ty) -> Option<Ty> {
    if let Kind::Pointer(pointee) = ty.clone().adjusted().kind { Some((*pointee).clone()) } else { None }
}

impl<'a> Lowerer<'a> {
    pub fn whole_handle(&mut self, handle: &'a Handle, handling: &[Handling]) -> Result<()> {
        self.handled = Some(Handled::default());
        self.program.functions.push(Function::default());
        let mut heads = Vec::new();
        for HandleFunction { function, .. } in &handle.functions {
            let item = self.parsed.function_named(function)?;
            heads.push((item, self.prototype(Callee { name: &function.value, item: Some(item) })?));
        }
        let users = handle.functions.iter().zip(&heads).filter(|(function, _)| function.duty != Duty::New);
        let taken: Vec<Ty> =
            users.flat_map(|(_, (_, head))| head.params.iter().flatten().filter_map(pointee)).collect();
        let mut errors = Vec::new();
        for ((function, (item, head)), handling) in handle.functions.iter().zip(heads).zip(handling) {
            self.frame = self.function_frame(item, self.parsed.tree(item)?);
            self.compounds.handling = Some(handling.clone());
            let making = (function.duty == Duty::New).then(|| self.making(&head, &taken)).transpose()?;
            errors.extend(self.handle_function(function, making).err().unwrap_or_default());
        }
        errors.extend(self.helper_bodies());
        *self.program.body_mut() = take(&mut self.setup);
        errors.extend(errors.is_empty().then(|| self.check_unordered().err()).flatten().unwrap_or_default());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// A program for each function of the handle.
    pub fn into_entries(self) -> (Vec<Program>, Statics) {
        let Some(Handled { statics, entries, .. }) = self.handled else {
            return (vec![self.program], Statics::default());
        };
        let program = |(id, duty, head): (FunctionId, Duty, Program)| {
            let Program { params, result, outline, mirrors, .. } = head;
            let mut program = Program { params, result, outline, mirrors, ..self.program.clone() };
            let entry = take(&mut program[id]);
            let setup = std::mem::replace(&mut program[FunctionId::ENTRY], entry).body;
            program.body_mut().splice(0..0, setup.into_iter().filter(|_| duty == Duty::New));
            program
        };
        (entries.into_iter().map(program).collect(), statics)
    }

    fn handled(&mut self) -> &mut Handled<'a> {
        self.handled.get_or_insert_default()
    }

    /// Each source has its own copy of a header's struct.
    fn is_same_type(&self, a: &Ty, b: &Ty) -> bool {
        match (&a.kind, &b.kind) {
            (Kind::Record(a), Kind::Record(b)) => {
                self.records[a.0].spelling() == self.records[b.0].spelling()
            }
            _ => self.are_compatible(&a.clone().unqualified(), &b.clone().unqualified()).unwrap_or(false),
        }
    }

    /// `taken` are the types that the parameters of the other functions point at.
    fn making(&mut self, head: &Prototype, taken: &[Ty]) -> Result<Making> {
        let is_state = |ty: &Ty| {
            matches!(ty.kind, Kind::Record(_))
                && !ty.is_const()
                && taken.iter().any(|it| self.is_same_type(it, ty))
        };
        let pointees: Vec<Option<Ty>> = head.params.iter().flatten().map(pointee).collect();
        let first = pointees.first().cloned().flatten().filter(is_state);
        let set = pointees
            .iter()
            .enumerate()
            .find_map(|(at, ty)| Some((at, pointee(ty.as_ref()?).filter(is_state)?)));
        let (making, state) = match (pointee(&head.result), first, set) {
            (Some(made), Some(first), _) if self.is_same_type(&made, &first) => (Making::FillsFirst, first),
            (Some(made), ..) => (Making::ReturnsPointer, made),
            _ if matches!(head.result.kind, Kind::Record(_)) => (Making::ReturnsStruct, head.result.clone()),
            (_, _, Some((at, made))) => (Making::Sets(at), made),
            (_, Some(first), _) => (Making::FillsFirst, first),
            _ => return Ok(Making::OnlyGlobals),
        };
        match self.handled().state.clone() {
            Some(other) if !self.is_same_type(&other, &state) => {
                let (other, state) = (self.describe(&other), self.describe(&state));
                let error = self.error(format!("this constructor makes {state}, and another makes {other}"));
                return Err(error.help("declare a handle for each").into());
            }
            Some(_) => {}
            None => self.open_state(state)?,
        }
        Ok(making)
    }

    fn open_state(&mut self, state: Ty) -> Result<()> {
        let pointer = self.static_object("self", &state.clone().pointer(), Contents::new())?;
        let (bytes, mut fields) = (self.constant_size_of(&state).unwrap_or(0), Vec::new());
        self.list_fields(&state, 0, "", &mut fields);
        let handled = self.handled();
        (handled.statics.pointer, handled.statics.bytes, handled.statics.fields) =
            (Some(pointer), bytes, fields);
        handled.state = Some(state);
        Ok(())
    }

    fn list_fields(&self, ty: &Ty, offset: u64, path: &str, found: &mut Vec<(u64, String)>) {
        let Kind::Record(id) = ty.kind else {
            return found.push((offset, path.trim_start_matches('.').to_owned()));
        };
        for field in self.layout(id).iter().flat_map(|layout| &layout.fields) {
            let path = field.name.map_or(path.to_owned(), |name| format!("{path}.{name}"));
            self.list_fields(&field.ty, offset + u64::from(field.ir_offset()), &path, found);
        }
    }

    /// Memory that lives as long as the handle.
    pub fn static_object(&mut self, name: &str, ty: &Ty, contents: Contents<'a>) -> Result<BufferId> {
        let buffer = self.new_buffer(name, ty, BufferKind::Heap);
        let ((), filling) = self.nested(|this| this.fill(buffer, ty, contents))?;
        self.setup.extend(filling);
        self.handled().statics.buffers.insert(buffer);
        Ok(buffer)
    }

    /// A global or `static` that is not `const`. `is_unassigned` is by its spelling alone.
    pub fn declare_in_handle(
        &mut self,
        name: &'a str,
        mut ty: Ty,
        initialiser: Option<&'a Initializer>,
        is_unassigned: bool,
    ) -> Result<()> {
        let key = (self.frame.item, self.frame.loc, name);
        if let Some(place) = self.handled().objects.get(&key).cloned() {
            self.bind(name, Symbol::Object(place));
            return Ok(());
        }
        let mut contents = self.static_contents(name, &mut ty, initialiser)?;
        let has_values =
            contents.iter_mut().any(|(_, it)| it.exprs_mut().iter().any(|it| **it != Expr::zero(it.ty())));
        if is_unassigned && has_values && self.constant_size_of(&ty)? > SMALL_ARRAY_BYTES {
            return self.declare_static(name, ty, initialiser);
        }
        let place = Place::memory(address(self.static_object(name, &ty, contents)?), ty);
        self.handled().objects.insert(key, place.clone());
        self.bind(name, Symbol::Object(place));
        Ok(())
    }

    fn handle_function(&mut self, function: &HandleFunction, making: Option<Making>) -> Result<()> {
        if self.is_variadic()? {
            return self.unsupported("a function of a handle with a variable argument list");
        }
        self.program.params.clear();
        let (state, pointer) = (self.handled().state.clone(), self.handled().statics.pointer.map(address));
        let state = state.zip(pointer);
        if let (Some(Making::FillsFirst | Making::ReturnsStruct), Some((ty, pointer))) = (making, &state) {
            let made = self.new_buffer("self", ty, BufferKind::Heap);
            self.allocate(made, self.size_of(ty)?);
            self.store_through(pointer.clone(), address(made));
        }
        let (mut position, mut has_state, mut nulls, mut implied) = (0, false, Vec::new(), Vec::new());
        self.function_head(|this, parameter| {
            let (at, target) = (position, pointee(&parameter.ty));
            position += 1;
            let (what, given) = match (making, &state, &target) {
                (.., Some(_)) if function.null.iter().any(|name| name.value == parameter.name) => {
                    nulls.push(parameter.name);
                    (Implied::Null, Expr::zero(Scalar::Pointer))
                }
                (Some(Making::Sets(own)), Some((_, pointer)), _) if own == at => {
                    (Implied::Slot, pointer.clone())
                }
                (None | Some(Making::FillsFirst), Some((state, pointer)), Some(target))
                    if !has_state
                        && this.is_same_type(state, target)
                        && (at == 0 || matches!(state.kind, Kind::Record(_))) =>
                {
                    has_state = true;
                    (Implied::State, this.deref(pointer.clone(), Scalar::Pointer))
                }
                _ => return this.any_parameter(parameter, &function.optional),
            };
            implied.push((at, what));
            let Parameter { name, ty, .. } = parameter;
            this.define(name, &ty, Value::single(given, &ty))
        })?;
        self.check_signature(function, &nulls)?;
        let result = self.frame.result.clone();
        let body = self.function_body()?;
        let (mut body, mut returns) = (self.with_closing(body), None);
        let gives_result =
            making.is_none() || (!self.holds_pointers(&result) && making != Some(Making::ReturnsStruct));
        if let (Some(making), Some((_, pointer))) = (making.filter(|it| *it != Making::OnlyGlobals), &state) {
            body = self.leaving_state(body, making, pointer, gives_result)?;
        }
        // `drop` has no one to answer to, and a method's caller has the state already.
        let is_state = state.zip(pointee(&result)).is_some_and(|((state, _), returned)| {
            matches!(state.kind, Kind::Record(_)) && self.is_same_type(&state, &returned)
        });
        let gives_result = gives_result && function.duty != Duty::Drop && !is_state;
        if !gives_result {
            body = rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
                StmtKind::Return(_) => out.push(StmtKind::Return(Vec::new()).at(stmt.loc)),
                _ => out.push(stmt),
            });
        }
        let result = if gives_result { result } else { Ty::void() };
        self.program.result = match pointee(&result) {
            Some(target) => {
                returns = Some(self.returned_element(&target)?);
                Some(CType::Scalar(Scalar::U64))
            }
            None if self.holds_pointers(&result) => {
                return self.unsupported("a method that returns a struct with pointers");
            }
            None => (!result.is_void()).then(|| self.boundary_type(&result)).transpose()?,
        };
        let (compounds, bytes) = (take(&mut self.compounds), self.handled().statics.bytes);
        let state = Some(State { returns, implied, making, bytes, ..State::default() });
        let head = Program {
            params: take(&mut self.program.params),
            result: self.program.result.take(),
            outline: Arc::new(Outline { compounds: compounds.found, state }),
            mirrors: compounds.mirrors,
            ..Program::default()
        };
        let (id, name) =
            (FunctionId(self.program.functions.len() as u32), self.frame.function_name.to_owned());
        let results = self.parts(&result)?.into_iter().map(|(_, ty)| ty).collect();
        self.program.functions.push(Function { name, params: Vec::new(), results, body });
        self.handled().entries.push((id, function.duty, head));
        Ok(())
    }

    fn check_signature(&self, function: &HandleFunction, nulls: &[&str]) -> Result<()> {
        if let Some(name) = function.null.iter().find(|name| !nulls.contains(&name.value.as_str())) {
            let message = format!("`{}` has no pointer parameter `{}`", function.function.value, name.value);
            return Err(Diagnostic::error(&name.location, message).into());
        }
        if let Some((param, _)) = self.program.params.first().filter(|_| function.duty == Duty::Drop) {
            let message = format!(
                "`{}` takes `{}`, and `drop` can pass only the state",
                function.function.value, param.name
            );
            let help = "list it under `methods`; the handle's memory is freed without a `drop`";
            return Err(Diagnostic::error(&function.function.location, message).help(help).into());
        }
        self.check_optional(&function.function, &function.optional)
    }

    fn returned_element(&self, target: &Ty) -> Result<CType> {
        let is_plain = !self.holds_pointers(target) && !matches!(target.kind, Kind::Function(_));
        let element = is_plain.then(|| self.slice_element("", target)).transpose()?;
        element.filter(|element| !element.has_bools()).ok_or_else(|| {
            let error =
                self.error("a returned pointer is a slice, whose elements can hold no pointer or `bool`");
            error
                .help("call it from a short C function that returns a number or copies into a parameter")
                .into()
        })
    }

    /// A constructor's body, which leaves the state's pointer at `pointer` wherever it returns.
    fn leaving_state(
        &mut self,
        mut body: Block,
        making: Making,
        pointer: &Expr,
        gives_result: bool,
    ) -> Result<Block> {
        body.extend(falls_through(&body).then(|| StmtKind::Return(Vec::new()).at(self.frame.loc)));
        let (parts, made) = (self.parts(&self.frame.result)?, self.deref(pointer.clone(), Scalar::Pointer));
        Ok(rewrite_stmts(body, &mut |mut stmt, out| {
            if let (StmtKind::Return(values), loc) = (&mut stmt.kind, stmt.loc) {
                let values = if gives_result { Vec::new() } else { take(values) };
                for ((offset, _), value) in parts.iter().zip(values) {
                    let pointer = if making == Making::ReturnsStruct {
                        displace(made.clone(), *offset)
                    } else {
                        pointer.clone()
                    };
                    out.push(StmtKind::StoreThrough { pointer, value }.at(loc));
                }
                out.push(Stmt::check(
                    made.clone().differs(Expr::zero(Scalar::Pointer)),
                    FaultKind::InvalidPointer,
                    loc,
                ));
            }
            out.push(stmt);
        }))
    }
}

/// A handle has no unchecked form to suggest.
pub fn without_unsafe(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.iter_mut().for_each(|error| error.help.retain(|help| help != OR_UNSAFE));
    errors
}

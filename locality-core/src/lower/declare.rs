//! Declarations of objects and types.

use lang_c::ast::{CompoundLiteral, Declaration, InitDeclarator, Initializer, StorageClassSpecifier};
use lang_c::span::Node;

use super::declarator::{INFERRED, Specifiers};
use super::initialiser::Contents;
use super::names::Symbol;
use super::state::Lowerer;
use super::table::are_constant;
use super::types::Ty;
use super::value::{Place, Storage, Value, address, displace};
use crate::diagnostic::Result;
use crate::ir::{BufferId, BufferKind, Expr, Stmt, StmtKind, VarId, any_expr};

impl<'a> Lowerer<'a> {
    pub fn declaration(&mut self, declaration: &'a Node<Declaration>) -> Result<()> {
        let specifiers = self.at(declaration.span, |this| this.specifiers(&declaration.node.specifiers))?;
        declaration.node.declarators.iter().try_for_each(|one| {
            self.at(one.span, |this| this.completing(|this| this.declare(&specifiers, &one.node)))
        })
    }

    pub fn declare(&mut self, specifiers: &Specifiers<'a>, node: &'a InitDeclarator) -> Result<()> {
        use StorageClassSpecifier::*;
        let declared = self.declared(specifiers, Some(&node.declarator))?;
        let (Some(name), ty) = (declared.name, declared.ty) else { return Ok(()) };
        let initialiser = node.initializer.as_ref().map(|initialiser| &initialiser.node);
        match (specifiers.storage, initialiser) {
            (Some(Typedef), _) => {
                if let Ty::Record(id) = ty {
                    self.records[id.0].alias.get_or_insert(name);
                }
                // Of a pointer, it would be taken for what is pointed at.
                let is_const = declared.is_const && !self.holds_pointers(&ty);
                self.bind(name, Symbol::Type { ty, is_const });
                Ok(())
            }
            // The name is found at file scope when it is used.
            (Some(Extern), None) => Ok(()),
            _ if matches!(ty, Ty::Function(_)) => Ok(()),
            (Some(Static), None) if !declared.is_const && self.may_be_static_local(&ty) => {
                self.declare_static_local(name, &ty)
            }
            (storage, _) if self.frame.scopes.is_empty() || matches!(storage, Some(Static | ThreadLocal)) => {
                if !declared.is_const {
                    self.check_unchanging(name, storage == Some(&Static) && initialiser.is_some())?;
                }
                self.declare_static(name, ty, initialiser)
            }
            (_, Some(Initializer::Expression(value))) if ty == INFERRED || ty.is_function_pointer() => {
                let value = self.value(value)?;
                let value = if ty == INFERRED { self.decayed(value)? } else { value };
                self.define(name, &if ty == INFERRED { value.ty() } else { ty }, value)
            }
            _ => self.declare_local(name, ty, declared.is_const, initialiser),
        }
    }

    /// Allocates an object and stores its contents.
    pub fn fill(&mut self, buffer: BufferId, ty: &Ty, contents: Contents<'a>) -> Result<()> {
        self.allocate(buffer, self.size_of(ty)?);
        let mut written_to = 0;
        for (offset, mut value) in contents {
            let is_zero = value.exprs_mut().iter().all(|expr| **expr == Expr::zero(expr.ty()));
            let ty = value.ty();
            if !is_zero || offset < written_to {
                written_to = written_to.max(offset + self.constant_size_of(&ty)?);
                self.store(&Place::memory(displace(address(buffer), offset), ty), value)?;
            }
        }
        Ok(())
    }

    /// Whether a local cannot be held in variables.
    pub fn needs_memory(&self, name: &str, ty: &Ty) -> bool {
        let usage = &self.frame.usage;
        match ty {
            Ty::Array(..) | Ty::Record(_) => true,
            Ty::Number(ty) if ty.is_vector() && usage.subscripted.contains(name) => true,
            _ => usage.addressed.contains(name),
        }
    }

    /// Binds a name to the variables that hold its parts.
    pub fn bind_vars(&mut self, name: &'a str, ty: Ty, vars: &[VarId]) -> Result<Place<'a>> {
        let storage = match *vars {
            [var] => Storage::Var(var),
            [real, imaginary] => Storage::Pair(real, imaginary),
            _ => return self.fail(format!("`{name}` cannot have the type `void`")),
        };
        if !self.frame.usage.assigned.contains(name) {
            self.unchanging.extend(vars);
        }
        let place = Place { ty, storage };
        self.bind(name, Symbol::Object(place.clone()));
        Ok(place)
    }

    /// A new local with this value. A pointer that always points at one function is that function.
    pub fn define(&mut self, name: &'a str, ty: &Ty, value: Value<'a>) -> Result<()> {
        let usage = &self.frame.usage;
        let may_change = usage.assigned.contains(name) || usage.addressed.contains(name);
        if matches!(value, Value::Function(_)) && !may_change {
            self.bind(name, Symbol::Value(value));
            return Ok(());
        }
        let value = self.convert(value, ty)?;
        let place = if self.needs_memory(name, ty) {
            let buffer = self.bind_buffer(name, ty);
            self.allocate(buffer, self.size_of(ty)?);
            Place::memory(address(buffer), ty.clone())
        } else {
            let vars = self.part_vars(name, ty)?;
            self.bind_vars(name, ty.clone(), &vars)?
        };
        self.store(&place, value)
    }

    fn bind_buffer(&mut self, name: &'a str, ty: &Ty) -> BufferId {
        let buffer = self.new_buffer(name, ty, BufferKind::Local);
        self.bind(name, Symbol::Object(Place::memory(address(buffer), ty.clone())));
        buffer
    }

    fn declare_local(
        &mut self,
        name: &'a str,
        ty: Ty,
        is_const: bool,
        initialiser: Option<&'a Initializer>,
    ) -> Result<()> {
        if self.needs_memory(name, &ty) {
            return self.declare_in_memory(name, ty, is_const, initialiser);
        }
        let vars = self.part_vars(name, &ty)?;
        let place = self.bind_vars(name, ty.clone(), &vars)?;
        let zero = |var: &VarId| Stmt::assign(*var, Expr::zero(self.program[*var].ty), self.frame.loc);
        let zeroing: Vec<Stmt> = vars.iter().map(zero).collect();
        self.note_zeroing(zeroing.clone());
        let Some(initialiser) = initialiser else {
            self.frame.out.extend(zeroing);
            return Ok(());
        };
        let (mut value, effects) = self.nested(|this| this.single_initialiser(&ty, initialiser))?;
        // As in `int x = x;`.
        let is_itself = &mut |part: &Expr| part.as_var().is_some_and(|var| vars.contains(&var));
        let is_circular =
            value.exprs_mut().iter().any(|expr| expr.contains(is_itself)) || any_expr(&effects, is_itself);
        self.frame.out.extend(zeroing.into_iter().filter(|_| is_circular).chain(effects));
        match &value {
            Value::Number(number) if is_const && number.as_int().is_some() => {
                self.bind(name, Symbol::Object(Place { ty, storage: Storage::Constant(value) }));
                Ok(())
            }
            _ => self.store(&place, value),
        }
    }

    fn declare_in_memory(
        &mut self,
        name: &'a str,
        mut ty: Ty,
        is_const: bool,
        initialiser: Option<&'a Initializer>,
    ) -> Result<()> {
        let mut buffer = self.bind_buffer(name, &ty);
        let contents = initialiser.map(|initialiser| self.contents(&mut ty, initialiser)).transpose()?;
        let mut contents = contents.unwrap_or_default();
        if is_const && initialiser.is_some() && !self.holds_pointers(&ty) && are_constant(&mut contents) {
            buffer = self.constant_object(name, &ty, contents)?;
        } else {
            let length = self.size_of(&ty)?;
            // C forbids a jump into the scope of an array whose length is not a constant.
            if length.as_int().is_some() {
                self.note_zeroing(vec![
                    StmtKind::Allocate { buffer, length, zeroed: true }.at(self.frame.loc),
                ]);
            }
            self.fill(buffer, &ty, contents)?;
        }
        self.bind(name, Symbol::Object(Place::memory(address(buffer), ty)));
        Ok(())
    }

    /// Keeps what zeroes a new object, unless no jump can pass over its declaration.
    fn note_zeroing(&mut self, zeroing: Vec<Stmt>) {
        let is_always_reached = self.frame.scopes.len() == 1 && self.frame.jumps.named.is_empty();
        if self.frame.usage.has_labels && !is_always_reached {
            self.scope().zeroing.extend(zeroing);
        }
    }

    pub fn compound_literal(&mut self, literal: &'a CompoundLiteral) -> Result<Place<'a>> {
        let mut ty = self.type_name(&literal.type_name.node)?;
        let contents = self.listed_contents(&mut ty, &literal.initializer_list)?;
        if ty.single().is_some_and(|ty| ty.is_vector()) {
            return Ok(Place { storage: Storage::Constant(self.vector_of(&ty, contents)?), ty });
        }
        if self.frame.scopes.is_empty() {
            return Ok(Place::memory(address(self.constant_object("literal", &ty, contents)?), ty));
        }
        let buffer = self.new_buffer("literal", &ty, BufferKind::Local);
        self.fill(buffer, &ty, contents)?;
        Ok(Place::memory(address(buffer), ty))
    }
}

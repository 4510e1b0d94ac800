//! Declarations of objects and types.

use lang_c::ast::{
    CompoundLiteral, Declaration, DeclarationSpecifier, InitDeclarator, Initializer, StorageClassSpecifier,
    TypeSpecifier,
};
use lang_c::span::Node;

use super::declarator::{INFERRED, Specifiers, attributes};
use super::initialiser::Contents;
use super::names::Symbol;
use super::state::Lowerer;
use super::table::are_constant;
use super::types::{Kind, Nominal, Ty, Typedef};
use super::value::{Place, Storage, Value, address, displace};
use crate::diagnostic::Result;
use crate::ir::{BufferId, BufferKind, Expr, Stmt, StmtKind, VarId, any_expr};

impl<'a> Lowerer<'a> {
    pub fn declaration(&mut self, declaration: &'a Node<Declaration>) -> Result<()> {
        // `struct s;` hides a `struct s` of an outer scope.
        if let ([only], []) = (&declaration.node.specifiers[..], &declaration.node.declarators[..])
            && let DeclarationSpecifier::TypeSpecifier(Node { node: TypeSpecifier::Struct(record), .. }) =
                &only.node
            && record.node.declarations.is_none()
        {
            self.record_in_scope(&record.node);
        }
        let specifiers = self.at(declaration.span, |this| this.specifiers(&declaration.node.specifiers))?;
        declaration.node.declarators.iter().try_for_each(|one| {
            self.at(one.span, |this| this.completing(|this| this.declare(&specifiers, &one.node)))
        })
    }

    pub fn declare(&mut self, specifiers: &Specifiers<'a>, node: &'a InitDeclarator) -> Result<()> {
        let extensions = attributes(specifiers, Some(&node.declarator));
        let (Some(name), mut ty) = self.declared(&specifiers.ty, Some(&node.declarator), &extensions)? else {
            return Ok(());
        };
        let stated = self.stated_alignment(&extensions)?;
        if specifiers.storage == Some(&StorageClassSpecifier::Typedef) {
            ty.alignment.of_type = stated.or(ty.alignment.of_type);
            self.declare_typedef(name, ty);
            return Ok(());
        }
        ty.alignment.of_object = stated;
        self.declare_object(
            name,
            ty,
            specifiers.storage,
            node.initializer.as_ref().map(|initialiser| &initialiser.node),
        )
    }

    fn declare_typedef(&mut self, name: &'a str, ty: Ty) {
        match ty.kind {
            Kind::Record(id) => _ = self.records[id.0].typedef.get_or_insert(name),
            Kind::Number(_, Nominal::Enum { id, .. }) => _ = self.enums[id.0].name.get_or_insert(name),
            _ => {}
        }
        let in_system_header = self.parsed.item(self.frame.item).in_system_header;
        let typedef = Typedef { name: name.to_owned(), ty: ty.clone(), in_system_header };
        self.bind(name, Symbol::Type(Ty { typedef: Some(typedef.into()), ..ty }));
    }

    fn declare_object(
        &mut self,
        name: &'a str,
        ty: Ty,
        storage: Option<&StorageClassSpecifier>,
        initialiser: Option<&'a Initializer>,
    ) -> Result<()> {
        use StorageClassSpecifier::*;
        let is_inferred = matches!(ty.kind, Kind::Unsupported(INFERRED));
        match (storage, initialiser) {
            (_, None) if storage == Some(&Extern) || matches!(ty.kind, Kind::Function(_)) => {
                self.bind(name, Symbol::AtFileScope);
                Ok(())
            }
            (Some(Static), None) if !ty.is_const() && self.may_be_static_local(&ty) => {
                self.declare_static_local(name, &ty)
            }
            (storage, _) if self.frame.scopes.is_empty() || matches!(storage, Some(Static | ThreadLocal)) => {
                if !ty.is_const() {
                    let unchanging =
                        self.check_unchanging(name, storage == Some(&Static) && initialiser.is_some());
                    if self.handled.is_some() {
                        return self.declare_in_handle(name, ty, initialiser, unchanging.is_ok());
                    }
                    unchanging?;
                }
                self.declare_static(name, ty, initialiser)
            }
            (_, Some(Initializer::Expression(value))) if is_inferred => {
                let value = self.value(value).and_then(|value| self.decayed(value))?;
                self.define(name, &value.ty().qualified(ty.qualifiers), value)
            }
            (_, Some(Initializer::Expression(value))) if ty.is_function_pointer() => {
                let value = self.value(value)?;
                self.define(name, &ty, value)
            }
            _ => self.declare_local(name, ty, initialiser),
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
        match ty.kind {
            Kind::Array(..) | Kind::Record(_) => true,
            Kind::Number(ty, _) if ty.is_vector() && usage.subscripted.contains(name) => true,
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
        if matches!(value, Value::Function(_)) && !self.frame.usage.may_change(name) {
            self.bind(name, Symbol::Object(Place::constant(value, ty.clone())));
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

    fn declare_local(&mut self, name: &'a str, ty: Ty, initialiser: Option<&'a Initializer>) -> Result<()> {
        if self.needs_memory(name, &ty) {
            return self.declare_in_memory(name, ty, initialiser);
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
            Value::Number(number, _) if ty.is_const() && number.as_int().is_some() => {
                self.bind(name, Symbol::Object(Place::constant(value, ty)));
                Ok(())
            }
            _ => self.store(&place, value),
        }
    }

    fn declare_in_memory(
        &mut self,
        name: &'a str,
        mut ty: Ty,

        initialiser: Option<&'a Initializer>,
    ) -> Result<()> {
        let mut buffer = self.bind_buffer(name, &ty);
        let contents = initialiser.map(|initialiser| self.contents(&mut ty, initialiser)).transpose()?;
        let mut contents = contents.unwrap_or_default();
        if ty.is_const() && initialiser.is_some() && !self.holds_pointers(&ty) && are_constant(&mut contents)
        {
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
        if ty.is_vector() {
            return Ok(Place::constant(self.vector_of(&ty, contents)?, ty));
        }
        if self.frame.scopes.is_empty() {
            return Ok(Place::memory(address(self.constant_object("literal", &ty, contents)?), ty));
        }
        let buffer = self.new_buffer("literal", &ty, BufferKind::Local);
        self.fill(buffer, &ty, contents)?;
        Ok(Place::memory(address(buffer), ty))
    }
}

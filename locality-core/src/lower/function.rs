//! The head and the body of a function.

use lang_c::ast::{
    DeclarationSpecifier, Declarator, DerivedDeclarator, Ellipsis, ExternalDeclaration, FunctionDefinition,
    Identifier, ParameterDeclaration, Statement,
};
use lang_c::span::{Node, Span};

use super::declarator::{declared_name, derivations};
use super::goto::structure;
use super::names::{Scope, Symbol};
use super::state::{Frame, Lowerer};
use super::types::Ty;
use super::usage::Usage;
use super::value::{Place, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Block, VarId, falls_through};
use crate::parse::{ItemId, Tree};

/// One parameter of a function's head.
pub struct Parameter<'a> {
    pub name: &'a str,
    /// An array or a function has become a pointer.
    pub ty: Ty,
    pub is_named: bool,
    /// Whether the specifiers have `const`, which for a pointer is about what it points at.
    pub has_const_base: bool,
}

/// A parameter as it is written. In the old style, it may have only a name.
struct ParameterSyntax<'a> {
    name: Option<&'a str>,
    specifiers: &'a [Node<DeclarationSpecifier>],
    declarator: Option<&'a Node<Declarator>>,
    span: Span,
}

fn prototype_parameter(parameter: &Node<ParameterDeclaration>) -> ParameterSyntax<'_> {
    let declarator = parameter.node.declarator.as_ref();
    let name = declarator.and_then(|declarator| declared_name(&declarator.node));
    ParameterSyntax { name, specifiers: &parameter.node.specifiers, declarator, span: parameter.span }
}

fn old_style_parameter<'a>(
    function: &'a FunctionDefinition,
    listed: &'a Node<Identifier>,
) -> ParameterSyntax<'a> {
    let name = Some(listed.node.name.as_str());
    let declared = function.declarations.iter().find_map(|declaration| {
        let mut declarators = declaration.node.declarators.iter().map(|one| &one.node.declarator);
        let own = declarators.find(|declarator| declared_name(&declarator.node) == name)?;
        Some((&declaration.node.specifiers[..], Some(own), own.span))
    });
    let (specifiers, declarator, span) = declared.unwrap_or((&[], None, listed.span));
    ParameterSyntax { name, specifiers, declarator, span }
}

fn definition(tree: &Tree) -> Option<&FunctionDefinition> {
    match &tree.declaration {
        ExternalDeclaration::FunctionDefinition(function) => Some(&function.node),
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    /// A frame for the function that `tree` defines.
    pub fn function_frame(&self, item: ItemId, tree: &'a Tree) -> Frame<'a> {
        let function = definition(tree);
        Frame {
            scopes: vec![Scope::default()],
            usage: function.map(|function| Usage::of(&function.statement)).unwrap_or_default(),
            function_name: function
                .and_then(|function| declared_name(&function.declarator.node))
                .unwrap_or_default(),
            ..self.frame_for(item, tree)
        }
    }

    pub fn definition(&self) -> Result<&'a FunctionDefinition> {
        self.frame.tree.and_then(definition).map_or_else(|| self.fail("expected a function"), Ok)
    }

    pub fn is_variadic(&self) -> Result<bool> {
        let last = derivations(&self.definition()?.declarator.node).pop();
        Ok(matches!(last, Some(DerivedDeclarator::Function(list)) if list.node.ellipsis == Ellipsis::Some))
    }

    /// Sets the frame's result type, and gives `receive` each parameter while the earlier ones are in scope.
    pub fn function_head(
        &mut self,
        mut receive: impl FnMut(&mut Self, Parameter<'a>) -> Result<()>,
    ) -> Result<()> {
        let function = self.definition()?;
        let mut steps = derivations(&function.declarator.node);
        let syntax: Vec<ParameterSyntax> = match steps.pop() {
            Some(DerivedDeclarator::Function(list)) => {
                list.node.parameters.iter().map(prototype_parameter).collect()
            }
            Some(DerivedDeclarator::KRFunction(names)) => {
                names.iter().map(|name| old_style_parameter(function, name)).collect()
            }
            _ => return self.fail("expected a list of parameters"),
        };
        let base = self.specifiers(&function.specifiers)?.ty;
        self.frame.result = self.derive(base, false, &steps)?.0;
        for one in syntax {
            self.at(one.span, |this| match this.parameter(one)? {
                parameter if parameter.ty == Ty::Void => Ok(()),
                parameter => receive(this, parameter),
            })?;
        }
        Ok(())
    }

    fn parameter(&mut self, syntax: ParameterSyntax<'a>) -> Result<Parameter<'a>> {
        let specifiers = self.specifiers(syntax.specifiers)?;
        let ty = match self.declared(&specifiers, syntax.declarator)?.ty {
            Ty::Array(element, _) => Ty::Pointer(element),
            function @ Ty::Function(_) => function.pointer(),
            other => other,
        };
        let name = syntax.name.unwrap_or("unnamed");
        Ok(Parameter { name, ty, is_named: syntax.name.is_some(), has_const_base: specifiers.is_const })
    }

    /// Binds a parameter whose parts arrive in new variables.
    pub fn receive_in_vars(&mut self, name: &'a str, ty: &Ty) -> Result<Vec<VarId>> {
        let vars = self.part_vars(name, ty)?;
        match self.assemble(ty, &vars)? {
            Value::Record(pointer, _) => self.bind(name, Symbol::Object(Place::memory(pointer, ty.clone()))),
            value if self.needs_memory(name, ty) => self.define(name, ty, value)?,
            _ => drop(self.bind_vars(name, ty.clone(), &vars)?),
        }
        Ok(vars)
    }

    /// Lowers the body of the frame's function, after what its head has added.
    pub fn function_body(&mut self) -> Result<Block> {
        if let Statement::Compound(items) = &self.definition()?.statement.node {
            self.items(items)?;
        }
        if self.frame.result != Ty::Void && falls_through(&self.frame.out) {
            self.return_nothing()?;
        }
        let jumps = std::mem::take(&mut self.frame.jumps);
        if let Some((name, missing)) = jumps.named.iter().find(|(_, label)| !label.is_defined) {
            let defined = jumps.named.iter().filter(|(_, label)| label.is_defined).map(|(name, _)| name);
            let location = self.program.location(missing.first_at);
            let error = Diagnostic::error(&location, format!("there is no label `{name}`"));
            return Err(error.suggest(name, defined).into());
        }
        let mut body = jumps.zeroing;
        body.append(&mut self.frame.out);
        Ok(if jumps.has_marks { structure(&mut self.program, body) } else { body })
    }

    /// The parameters of the frame's function, none of which is bound.
    pub fn parameters(&mut self) -> Result<Vec<Parameter<'a>>> {
        let mut parameters = Vec::new();
        self.function_head(|_, parameter| {
            parameters.push(parameter);
            Ok(())
        })?;
        Ok(parameters)
    }
}

//! The head and the body of a function.

use lang_c::ast::{
    DerivedDeclarator, Ellipsis, ExternalDeclaration, FunctionDefinition, Identifier, ParameterDeclaration,
    Statement,
};
use lang_c::span::Node;

use super::declarator::{attributes, declared_name, derivations};
use super::goto::structure;
use super::names::{Scope, Symbol};
use super::state::{Frame, Lowerer};
use super::types::Ty;
use super::usage::Usage;
use super::value::{Place, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Block, Expr, ExprKind, Scalar, VarId, any_expr, falls_through};
use crate::parse::{ItemId, Tree};

/// One parameter of a function's head.
pub struct Parameter<'a> {
    pub name: &'a str,
    /// An array or a function has become a pointer.
    pub ty: Ty,
    pub is_named: bool,
}

/// A parameter as it is written.
enum ParameterSyntax<'a> {
    InPrototype(&'a Node<ParameterDeclaration>),
    /// Its name in the list. A declaration of it may follow the list.
    OldStyle(&'a Node<Identifier>),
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
                list.node.parameters.iter().map(ParameterSyntax::InPrototype).collect()
            }
            Some(DerivedDeclarator::KRFunction(names)) => {
                names.iter().map(ParameterSyntax::OldStyle).collect()
            }
            _ => return self.fail("expected a list of parameters"),
        };
        let specifiers = self.specifiers(&function.specifiers)?;
        let extensions = attributes(&specifiers, Some(&function.declarator));
        self.frame.result = self.derive(&specifiers.ty, &extensions, &steps)?;
        for one in syntax {
            let (ParameterSyntax::InPrototype(Node { span, .. })
            | ParameterSyntax::OldStyle(Node { span, .. })) = one;
            self.at(*span, |this| match this.parameter(function, one)? {
                parameter if parameter.ty.is_void() => Ok(()),
                parameter => receive(this, parameter),
            })?;
        }
        Ok(())
    }

    fn parameter(
        &mut self,
        function: &'a FunctionDefinition,
        syntax: ParameterSyntax<'a>,
    ) -> Result<Parameter<'a>> {
        let (name, ty) = match syntax {
            ParameterSyntax::InPrototype(Node { node, .. }) => (
                node.declarator.as_ref().and_then(|one| declared_name(&one.node)),
                self.parameter_type(node)?,
            ),
            ParameterSyntax::OldStyle(Node { node, .. }) => {
                (Some(&*node.name), self.old_style_type(function, &node.name)?)
            }
        };
        Ok(Parameter { name: name.unwrap_or("unnamed"), ty, is_named: name.is_some() })
    }

    fn old_style_type(&mut self, function: &'a FunctionDefinition, name: &str) -> Result<Ty> {
        for declaration in &function.declarations {
            let mut declarators = declaration.node.declarators.iter().map(|one| &one.node.declarator);
            if let Some(own) = declarators.find(|declarator| declared_name(&declarator.node) == Some(name)) {
                let specifiers = self.specifiers(&declaration.node.specifiers)?;
                let extensions = attributes(&specifiers, Some(own));
                return self.at(own.span, |this| {
                    Ok(this.declared(&specifiers.ty, Some(own), &extensions)?.1.adjusted())
                });
            }
        }
        Ok(Scalar::I32.into())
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
        self.parsed.check_extensions(self.frame.item, true, self.target.is_clang)?;
        if let Statement::Compound(items) = &self.definition()?.statement.node {
            self.items(items)?;
        }
        self.check_exact_floats()?;
        if !self.frame.result.is_void() && falls_through(&self.frame.out) {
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

    /// Refuses a function that computes with floats, if the compiler is told that it may change them.
    fn check_exact_floats(&self) -> Result<()> {
        let takes_float = |operand: &Expr| operand.scalar().is_float();
        let computes = &mut |part: &Expr| match part.kind() {
            ExprKind::Binary(_, operand, _) | ExprKind::Unary(_, operand) => takes_float(operand),
            ExprKind::Call(_, operands) => operands.iter().any(takes_float),
            _ => false,
        };
        if !any_expr(&self.frame.out, computes) {
            return Ok(());
        }
        let mut declarations = self.parsed.declarations(self.frame.item.source, self.frame.function_name);
        declarations.try_for_each(|id| self.parsed.check_exact_floats(id, self.target.is_clang))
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

//! Specifiers and declarators to types.

use lang_c::ast::{
    ArraySize, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Expression, Extension,
    PointerQualifier, SpecifierQualifier, StorageClassSpecifier, TS18661FloatFormat, TS18661FloatType,
    TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::names::Symbol;
use super::state::Lowerer;
use super::types::{LONG_DOUBLE, Ty};
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};
use crate::parse::AUTO_TYPE;

/// The type of a variable that takes its initialiser's.
pub const INFERRED: Ty = Ty::Unsupported("`__auto_type` without an initialiser");

/// What stands before the declarators of a declaration.
#[derive(Default)]
pub struct Specifiers<'a> {
    pub ty: Ty,
    pub is_const: bool,
    pub storage: Option<&'a StorageClassSpecifier>,
    extensions: Vec<&'a Extension>,
}

/// One declarator's name and type.
pub struct Declared<'a> {
    pub name: Option<&'a str>,
    pub ty: Ty,
    /// Whether the object itself, or each element of an array, is `const`.
    pub is_const: bool,
}

/// The arguments of the attribute called `name`.
pub fn attribute<'a>(extensions: &[&'a Extension], name: &str) -> Option<&'a [Node<Expression>]> {
    extensions.iter().find_map(|extension| match extension {
        Extension::Attribute(attribute) if attribute.name.node == name => Some(&attribute.arguments[..]),
        _ => None,
    })
}

/// The attributes that apply to one declarator.
pub fn attributes<'a>(
    specifiers: &Specifiers<'a>,
    declarator: Option<&'a Node<Declarator>>,
) -> Vec<&'a Extension> {
    let own = declarator.iter().flat_map(|declarator| &declarator.node.extensions);
    specifiers.extensions.iter().copied().chain(own.map(|extension| &extension.node)).collect()
}

pub fn declared_name(declarator: &Declarator) -> Option<&str> {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(identifier) => Some(&identifier.node.name),
        DeclaratorKind::Declarator(inner) => declared_name(&inner.node),
    }
}

/// The steps from the specifiers' type to the declared one: pointers first, then suffixes from the
/// right, then the same for what is in brackets.
pub fn derivations(declarator: &Declarator) -> Vec<&DerivedDeclarator> {
    let own = declarator.derived.iter().map(|derived| &derived.node);
    let (mut steps, suffixes): (Vec<_>, Vec<_>) = own
        .partition(|derived| matches!(derived, DerivedDeclarator::Pointer(_) | DerivedDeclarator::Block(_)));
    steps.extend(suffixes.into_iter().rev());
    if let DeclaratorKind::Declarator(inner) = &declarator.kind.node {
        steps.extend(derivations(&inner.node));
    }
    steps
}

impl<'a> Lowerer<'a> {
    pub fn specifiers(&mut self, nodes: &'a [Node<DeclarationSpecifier>]) -> Result<Specifiers<'a>> {
        let (mut specifiers, mut types) = (Specifiers::default(), Vec::new());
        for node in nodes {
            match &node.node {
                DeclarationSpecifier::StorageClass(class) => specifiers.storage = Some(&class.node),
                DeclarationSpecifier::TypeSpecifier(ty) => types.push(&ty.node),
                DeclarationSpecifier::TypeQualifier(qualifier) => {
                    specifiers.is_const |= qualifier.node == TypeQualifier::Const;
                }
                DeclarationSpecifier::Extension(list) => {
                    specifiers.extensions.extend(list.iter().map(|e| &e.node))
                }
                DeclarationSpecifier::Function(_) | DeclarationSpecifier::Alignment(_) => {}
            }
        }
        specifiers.ty = self.base_type(&types, &specifiers.extensions)?;
        if let [TypeSpecifier::TypedefName(name)] = types[..] {
            specifiers.is_const |=
                matches!(self.find(&name.node.name)?, Some(Symbol::Type { is_const: true, .. }));
        }
        Ok(specifiers)
    }

    /// The specifiers of a field or a type name.
    pub fn type_specifiers(&mut self, nodes: &'a [Node<SpecifierQualifier>]) -> Result<Specifiers<'a>> {
        let (mut specifiers, mut types) = (Specifiers::default(), Vec::new());
        for node in nodes {
            match &node.node {
                SpecifierQualifier::TypeSpecifier(ty) => types.push(&ty.node),
                SpecifierQualifier::Extension(list) => {
                    specifiers.extensions.extend(list.iter().map(|e| &e.node))
                }
                SpecifierQualifier::TypeQualifier(_) => {}
            }
        }
        specifiers.ty = self.base_type(&types, &specifiers.extensions)?;
        Ok(specifiers)
    }

    pub fn type_name(&mut self, name: &'a TypeName) -> Result<Ty> {
        let specifiers = self.type_specifiers(&name.specifiers)?;
        Ok(self.declared(&specifiers, name.declarator.as_ref())?.ty)
    }

    fn base_type(&mut self, types: &[&'a TypeSpecifier], extensions: &[&'a Extension]) -> Result<Ty> {
        for ty in types {
            return match ty {
                TypeSpecifier::Void => Ok(Ty::Void),
                TypeSpecifier::Bool => Ok(Scalar::Bool.into()),
                TypeSpecifier::Struct(record) => self.record_type(record, extensions),
                TypeSpecifier::Enum(node) => self.enum_type(&node.node, extensions),
                TypeSpecifier::TypedefName(name) => self.typedef(&name.node.name),
                TypeSpecifier::Atomic(_) => Ok(Ty::Unsupported("`_Atomic`")),
                TypeSpecifier::TypeOf(operand) => match &operand.node {
                    // lang-c takes a typedef name here for an expression.
                    TypeOf::Expression(Node { node: Expression::Identifier(name), .. })
                        if matches!(self.find(&name.node.name)?, Some(Symbol::Type { .. })) =>
                    {
                        self.typedef(&name.node.name)
                    }
                    TypeOf::Expression(expression) => self.type_of(expression),
                    TypeOf::Type(name) => self.type_name(&name.node),
                },
                _ => continue,
            };
        }
        Ok(self.arithmetic_type(types))
    }

    fn arithmetic_type(&self, types: &[&TypeSpecifier]) -> Ty {
        use TypeSpecifier::*;
        let has = |wanted: TypeSpecifier| types.contains(&&wanted);
        let binary =
            |width| TS18661Float(TS18661FloatType { format: TS18661FloatFormat::BinaryInterchange, width });
        let float = |scalar| if has(Complex) { Ty::Complex(scalar) } else { Ty::from(scalar) };
        let bytes = match types.iter().filter(|ty| ***ty == Long).count() {
            _ if has(Float) || has(binary(32)) => return float(Scalar::F32),
            1.. if has(Double) => return LONG_DOUBLE,
            _ if has(Double) || has(binary(64)) || types == [&Complex] => return float(Scalar::F64),
            _ if types.iter().any(|ty| matches!(ty, Complex | TS18661Float(_))) => {
                return Ty::Unsupported("this floating-point or complex type");
            }
            _ if types == [&Char] => return self.char_type().into(),
            _ if has(Char) => 1,
            _ if has(Short) => 2,
            0 => 4,
            1 => self.target.layout.long_bytes,
            _ => 8,
        };
        Scalar::integer(bytes, !has(Unsigned)).into()
    }

    fn typedef(&mut self, name: &'a str) -> Result<Ty> {
        Ok(match (name, self.find(name)?) {
            (
                "size_t" | "uintptr_t" | "ptrdiff_t" | "intptr_t" | "ssize_t",
                Some(Symbol::Type { ty: Ty::Number(ty), .. }),
            ) if ty.scalar.is_integer() && ty.bytes() == self.target.layout.pointer_bytes => {
                Ty::Size(ty.scalar)
            }
            (_, Some(Symbol::Type { ty, .. })) => ty,
            (AUTO_TYPE, _) => INFERRED,
            // Nothing is ever read from one.
            ("__builtin_va_list", _) => Ty::Void.pointer(),
            _ => Ty::Unsupported("a 128-bit type"),
        })
    }

    pub fn declared(
        &mut self,
        specifiers: &Specifiers<'a>,
        declarator: Option<&'a Node<Declarator>>,
    ) -> Result<Declared<'a>> {
        let steps = declarator.map(|declarator| derivations(&declarator.node)).unwrap_or_default();
        let base = self.with_attributes(&specifiers.ty, &attributes(specifiers, declarator))?;
        let (ty, is_const) = self.derive(base, specifiers.is_const, &steps)?;
        Ok(Declared { name: declarator.and_then(|declarator| declared_name(&declarator.node)), ty, is_const })
    }

    /// The type that `steps` make of `ty`, and whether it is `const`.
    pub fn derive(
        &mut self,
        mut ty: Ty,
        mut is_const: bool,
        steps: &[&'a DerivedDeclarator],
    ) -> Result<(Ty, bool)> {
        for step in steps {
            ty = match step {
                DerivedDeclarator::Pointer(qualifiers) | DerivedDeclarator::Block(qualifiers) => {
                    is_const = qualifiers.iter().any(|qualifier| match &qualifier.node {
                        PointerQualifier::TypeQualifier(qualifier) => qualifier.node == TypeQualifier::Const,
                        PointerQualifier::Extension(_) => false,
                    });
                    ty.pointer()
                }
                DerivedDeclarator::Array(array) => ty.array(match &array.node.size {
                    ArraySize::VariableExpression(length) | ArraySize::StaticExpression(length) => {
                        Some(self.array_length(length)?)
                    }
                    ArraySize::Unknown | ArraySize::VariableUnknown => None,
                }),
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_) => Ty::Function(ty.into()),
            };
        }
        Ok((ty, is_const))
    }

    /// A length keeps the value that it had at the declaration.
    fn array_length(&mut self, length: &'a Node<Expression>) -> Result<Expr> {
        let value = self.sequenced(length)?;
        let length = self.integer(value)?.cast(Scalar::I64);
        if length.as_int().is_some_and(|length| length < 0) {
            return self.fail("the length of this array is negative");
        }
        let changes = |part: &Expr| part.as_var().is_some_and(|var| !self.unchanging.contains(&var));
        let may_change = length.reads_memory() || length.contains(&mut |part| changes(part));
        Ok(if may_change { self.save_as("length", length) } else { length })
    }

    fn with_attributes(&mut self, ty: &Ty, extensions: &[&'a Extension]) -> Result<Ty> {
        if attribute(extensions, "cleanup").is_some() {
            return self.unsupported("the `cleanup` attribute");
        }
        if attribute(extensions, "ext_vector_type").or(attribute(extensions, "mode")).is_some() {
            return Ok(Ty::Unsupported("a type with the `mode` or `ext_vector_type` attribute"));
        }
        let (Some([bytes]), Some(lane)) = (attribute(extensions, "vector_size"), ty.single()) else {
            return Ok(ty.clone());
        };
        let lanes = self.integer_constant(bytes)? / i128::from(lane.bytes());
        Ok(match u32::try_from(lanes) {
            Ok(lanes @ 2..=64) if lanes.is_power_of_two() => Ty::Number(lane.scalar.lanes(lanes)),
            _ => Ty::Unsupported("a vector of this size"),
        })
    }
}

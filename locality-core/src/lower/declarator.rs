//! Specifiers and declarators to types.

use std::rc::Rc;

use lang_c::ast::{
    ArraySize, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis, Expression,
    Extension, FunctionDeclarator, ParameterDeclaration, PointerQualifier, SpecifierQualifier,
    StorageClassSpecifier, TS18661FloatFormat, TS18661FloatType, TypeName, TypeOf, TypeQualifier,
    TypeSpecifier,
};
use lang_c::span::Node;

use super::attribute::attribute;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::{Kind, LONG_DOUBLE, Nominal, Prototype, Qualifiers, Ty, Typedef, VA_LIST};
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};
use crate::parse::{AUTO_TYPE, PREFERRED_ALIGNMENT};

/// Stands for the type of a variable that takes its initialiser's.
pub const INFERRED: &str = "`__auto_type` without an initialiser";

/// What stands before the declarators of a declaration.
#[derive(Default)]
pub struct Specifiers<'a> {
    pub ty: Ty,
    pub storage: Option<&'a StorageClassSpecifier>,
    /// The attributes that apply to each declarator.
    extensions: Vec<&'a Extension>,
}

/// The same, while they are being read.
#[derive(Default)]
struct Written<'a> {
    types: Vec<&'a TypeSpecifier>,
    qualifiers: Qualifiers,
    of_declarators: Vec<&'a Extension>,
    /// The attributes right after the closing brace of a struct, union or enum, which belong to it.
    of_definition: Vec<&'a Extension>,
    follows_brace: bool,
}

impl<'a> Written<'a> {
    fn add_type(&mut self, ty: &'a TypeSpecifier) {
        self.types.push(ty);
        self.follows_brace = match ty {
            TypeSpecifier::Struct(record) => record.node.declarations.is_some(),
            TypeSpecifier::Enum(node) => !node.node.enumerators.is_empty(),
            _ => false,
        };
    }

    fn add_qualifier(&mut self, qualifier: &TypeQualifier) {
        (self.qualifiers, self.follows_brace) = (self.qualifiers | qualifiers(qualifier), false);
    }

    fn add_extensions(&mut self, list: &'a [Node<Extension>]) {
        let owner = if self.follows_brace { &mut self.of_definition } else { &mut self.of_declarators };
        owner.extend(list.iter().map(|extension| &extension.node));
    }
}

fn qualifiers(qualifier: &TypeQualifier) -> Qualifiers {
    Qualifiers {
        is_const: *qualifier == TypeQualifier::Const,
        is_volatile: *qualifier == TypeQualifier::Volatile,
        is_restrict: *qualifier == TypeQualifier::Restrict,
        is_atomic: *qualifier == TypeQualifier::Atomic,
    }
}

/// The attributes that apply to one declarator.
pub fn attributes<'a>(
    specifiers: &Specifiers<'a>,
    declarator: Option<&'a Node<Declarator>>,
) -> Vec<&'a Extension> {
    let nested = std::iter::successors(declarator, |outer| match &outer.node.kind.node {
        DeclaratorKind::Declarator(inner) => Some(inner),
        _ => None,
    });
    let own = nested.flat_map(|declarator| &declarator.node.extensions);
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
        let (mut written, mut storage) = (Written::default(), None);
        for node in nodes {
            match &node.node {
                // `static _Thread_local` is as private as `static`.
                DeclarationSpecifier::StorageClass(class) => storage = storage.or(Some(&class.node)),
                DeclarationSpecifier::TypeSpecifier(ty) => written.add_type(&ty.node),
                DeclarationSpecifier::TypeQualifier(qualifier) => written.add_qualifier(&qualifier.node),
                DeclarationSpecifier::Extension(list) => written.add_extensions(list),
                DeclarationSpecifier::Function(_) | DeclarationSpecifier::Alignment(_) => {}
            }
        }
        Ok(Specifiers { storage, ..self.specified(written)? })
    }

    /// The specifiers of a field or a type name.
    pub fn type_specifiers(&mut self, nodes: &'a [Node<SpecifierQualifier>]) -> Result<Specifiers<'a>> {
        let mut written = Written::default();
        for node in nodes {
            match &node.node {
                SpecifierQualifier::TypeSpecifier(ty) => written.add_type(&ty.node),
                SpecifierQualifier::TypeQualifier(qualifier) => written.add_qualifier(&qualifier.node),
                SpecifierQualifier::Extension(list) => written.add_extensions(list),
            }
        }
        self.specified(written)
    }

    fn specified(&mut self, written: Written<'a>) -> Result<Specifiers<'a>> {
        let ty = self.base_type(&written.types, &written.of_definition)?.qualified(written.qualifiers);
        Ok(Specifiers { ty, storage: None, extensions: written.of_declarators })
    }

    pub fn type_name(&mut self, name: &'a TypeName) -> Result<Ty> {
        let specifiers = self.type_specifiers(&name.specifiers)?;
        let extensions = attributes(&specifiers, name.declarator.as_ref());
        let (_, mut ty) = self.declared(&specifiers.ty, name.declarator.as_ref(), &extensions)?;
        // clang ignores it here.
        let stated = self.stated_alignment(&extensions)?.filter(|_| !self.target.is_clang);
        ty.alignment.of_type = stated.or(ty.alignment.of_type);
        Ok(ty)
    }

    /// The operand of `_Alignof`, and whether that was written as GNU C's `__alignof__`.
    pub fn aligned_operand(&mut self, name: &'a TypeName) -> Result<(Ty, bool)> {
        let specifiers: Vec<_> = name.specifiers.iter().map(|specifier| &specifier.node).collect();
        match specifiers[..] {
            [
                SpecifierQualifier::TypeSpecifier(Node { node: TypeSpecifier::TypeOf(operand), .. }),
                SpecifierQualifier::Extension(list),
            ] if attribute(&[&list[0].node], PREFERRED_ALIGNMENT).is_some() => {
                Ok((self.operand_of_typeof(&operand.node)?, true))
            }
            _ => Ok((self.type_name(name)?, false)),
        }
    }

    fn operand_of_typeof(&mut self, operand: &'a TypeOf) -> Result<Ty> {
        match operand {
            // lang-c takes a typedef name here for an expression.
            TypeOf::Expression(Node { node: Expression::Identifier(name), .. })
                if matches!(self.find(&name.node.name)?, Some(Symbol::Type(_))) =>
            {
                self.typedef(&name.node.name)
            }
            TypeOf::Expression(expression) => self.type_of(expression),
            TypeOf::Type(name) => self.type_name(&name.node),
        }
    }

    fn base_type(&mut self, types: &[&'a TypeSpecifier], extensions: &[&'a Extension]) -> Result<Ty> {
        for ty in types {
            return match ty {
                TypeSpecifier::Void => Ok(Ty::void()),
                TypeSpecifier::Bool => Ok(Scalar::Bool.into()),
                TypeSpecifier::Struct(record) => self.record_type(record, extensions),
                TypeSpecifier::Enum(node) => self.enum_type(node, extensions),
                TypeSpecifier::TypedefName(name) => self.typedef(&name.node.name),
                TypeSpecifier::Atomic(_) => Ok(Ty::unsupported("`_Atomic`")),
                TypeSpecifier::TypeOf(operand) => self.operand_of_typeof(&operand.node).map(|mut ty| {
                    ty.alignment.of_object = None;
                    ty
                }),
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
        let float = |scalar: Scalar, nominal| match has(Complex) {
            true => Kind::Complex(scalar).into(),
            false => Kind::Number(scalar.into(), nominal).into(),
        };
        let integer = |bytes| Scalar::integer(bytes, !has(Unsigned)).into();
        match types.iter().filter(|ty| ***ty == Long).count() {
            _ if has(Float) => float(Scalar::F32, Nominal::Basic),
            1.. if has(Double) && has(Complex) => Ty::unsupported("a complex `long double`"),
            1.. if has(Double) => Ty::unsupported(LONG_DOUBLE),
            _ if has(Double) || types == [&Complex] => float(Scalar::F64, Nominal::Basic),
            _ if has(binary(32)) => float(Scalar::F32, Nominal::Interchange),
            _ if has(binary(64)) => float(Scalar::F64, Nominal::Interchange),
            _ if types.iter().any(|ty| matches!(ty, Complex | TS18661Float(_))) => {
                Ty::unsupported("this floating-point or complex type")
            }
            _ if types == [&Char] => self.char_type(),
            _ if has(Char) => integer(1),
            _ if has(Short) => integer(2),
            0 => integer(4),
            1 => self.long_type(!has(Unsigned)),
            _ => integer(8),
        }
    }

    fn typedef(&mut self, name: &'a str) -> Result<Ty> {
        Ok(match (name, self.find(name)?) {
            (_, Some(Symbol::Type(ty))) => ty,
            (AUTO_TYPE, _) => Ty::unsupported(INFERRED),
            // Nothing is ever read from one: its values travel beside it.
            (VA_LIST, _) => {
                let ty = Ty::void().pointer();
                let typedef = Typedef { name: name.to_owned(), ty: ty.clone(), in_system_header: true };
                Ty { typedef: Some(typedef.into()), ..ty }
            }
            _ => Ty::unsupported("a 128-bit type"),
        })
    }

    /// The name and type that a declarator with these attributes declares.
    pub fn declared(
        &mut self,
        base: &Ty,
        declarator: Option<&'a Node<Declarator>>,
        extensions: &[&'a Extension],
    ) -> Result<(Option<&'a str>, Ty)> {
        let steps = declarator.map(|declarator| derivations(&declarator.node)).unwrap_or_default();
        let ty = self.derive(base, extensions, &steps)?;
        Ok((declarator.and_then(|declarator| declared_name(&declarator.node)), ty))
    }

    /// The type that attributes and then `steps` make of `base`.
    pub fn derive(
        &mut self,
        base: &Ty,
        extensions: &[&'a Extension],
        steps: &[&'a DerivedDeclarator],
    ) -> Result<Ty> {
        let mut ty = self.with_attributes(base, extensions)?;
        for step in steps {
            ty = match step {
                DerivedDeclarator::Pointer(list) | DerivedDeclarator::Block(list) => {
                    self.pointer_to(ty, list)?
                }
                DerivedDeclarator::Array(array) => ty.array(match &array.node.size {
                    ArraySize::VariableExpression(length) | ArraySize::StaticExpression(length) => {
                        Some(self.array_length(length)?)
                    }
                    ArraySize::Unknown | ArraySize::VariableUnknown => None,
                }),
                DerivedDeclarator::Function(list) => self.function_type(ty, Some(&list.node)),
                DerivedDeclarator::KRFunction(_) => self.function_type(ty, None),
            };
        }
        Ok(ty)
    }

    fn pointer_to(&mut self, pointee: Ty, list: &'a [Node<PointerQualifier>]) -> Result<Ty> {
        let mut written = Written::default();
        for qualifier in list {
            match &qualifier.node {
                PointerQualifier::TypeQualifier(qualifier) => written.add_qualifier(&qualifier.node),
                PointerQualifier::Extension(list) => written.add_extensions(list),
            }
        }
        let mut ty = self.with_attributes(&pointee, &written.of_declarators)?.pointer();
        ty.alignment.of_type = self.stated_alignment(&written.of_declarators)?;
        Ok(ty.qualified(written.qualifiers))
    }

    /// A mistake in a parameter counts only where the function is defined.
    fn function_type(&mut self, result: Ty, list: Option<&'a FunctionDeclarator>) -> Ty {
        let params = list.filter(|list| !list.parameters.is_empty()).map(|list| {
            let types = list.parameters.iter().map(|parameter| {
                let ty = self.unevaluated(|this| this.scoped(|this| this.parameter_type(&parameter.node)));
                ty.map_or(Ty::unsupported("the type of this parameter"), Ty::unqualified)
            });
            types.filter(|ty| !ty.is_void()).collect()
        });
        let is_variadic = list.is_some_and(|list| list.ellipsis == Ellipsis::Some);
        Kind::Function(Rc::new(Prototype { result: result.unqualified(), params, is_variadic })).into()
    }

    pub fn parameter_type(&mut self, parameter: &'a ParameterDeclaration) -> Result<Ty> {
        let specifiers = self.specifiers(&parameter.specifiers)?;
        let mut extensions = attributes(&specifiers, parameter.declarator.as_ref());
        extensions.extend(parameter.extensions.iter().map(|extension| &extension.node));
        Ok(self.declared(&specifiers.ty, parameter.declarator.as_ref(), &extensions)?.1.adjusted())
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
}

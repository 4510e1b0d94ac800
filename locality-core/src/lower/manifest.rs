//! The pieces of C that a manifest holds: expressions, stores and parameters.

use crate::diagnostic::OR_UNSAFE;
use crate::request::Fragments;
use crate::request::Names;
use lang_c::ast::{BlockItem, Statement};

use super::expr::Ast;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::{Kind, Qualifiers, Ty};
use super::value::{Place, Storage, Value, address};
use crate::diagnostic::Result;
use crate::ir::{Binding, BufferId, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind};
use crate::parse::{ItemId, NameKind, Parsed};
use crate::request::{Target, Text};

/// The names of the standard headers that a manifest may use.
const DECLARATIONS: &str = "
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef _Bool bool;
typedef __typeof__(sizeof 0) size_t; typedef __typeof__((char *)0 - (char *)0) ptrdiff_t;
const double M_PI = 3.141592653589793, M_E = 2.718281828459045, M_SQRT2 = 1.4142135623730951;
";

impl Fragments for Target {
    fn expression(&self, program: &mut Program, text: &Text, names: &Names, in_double: bool) -> Result<Expr> {
        with_function(program, text, &as_body(text), names, self, |this| {
            this.frame.is_in_double = in_double;
            let value = this.value(this.only_expression()?)?;
            let number = this.scalar(value)?;
            if !this.frame.out.is_empty() || !this.frame.deferred.is_empty() {
                return this.fail("this expression must have no side effect");
            }
            this.with_loads(&number)
        })
    }

    fn store(&self, program: &mut Program, text: &Text, names: &Names) -> Result<Stmt> {
        with_function(program, text, &as_body(text), names, self, |this| {
            this.effect(this.only_expression()?)?;
            let [Stmt { kind: StmtKind::StoreThrough { pointer, value }, loc }] = &this.frame.out[..] else {
                return this.fail("expected one assignment to an element, such as `dst[i] = value`");
            };
            let target = this.with_loads(&this.deref(pointer.clone(), value.ty()))?;
            let ExprKind::Load(buffer, offset) = target.kind() else {
                unreachable!("every `Deref` became a `Load`")
            };
            Ok(Stmt::store(*buffer, offset.clone(), this.with_loads(value)?, *loc))
        })
    }

    fn parameter(&self, program: &mut Program, text: &Text) -> Result<Binding> {
        with_function(program, text, &format!("void __text({}) {{}}", text.value), &[], self, |this| {
            let mut parameters = this.parameters()?;
            let Some(mut parameter) = parameters.pop().filter(|one| parameters.is_empty() && one.is_named)
            else {
                return this.fail("expected one parameter with its type, such as `float gain`");
            };
            // An added slice is only read.
            if let Kind::Pointer(pointee) = &parameter.ty.kind {
                parameter.ty = Ty::clone(pointee)
                    .qualified(Qualifiers { is_const: true, ..Qualifiers::default() })
                    .pointer();
            }
            this.entry_parameter(parameter, false)
        })
    }
}

fn as_body(text: &Text) -> String {
    format!("void __text(void) {{ ({}); }}", text.value.trim().trim_end_matches(';'))
}

/// Runs `work` in the frame of a function that wraps `text`. Every mistake is placed on the text.
fn with_function<T>(
    program: &mut Program,
    text: &Text,
    function: &str,
    scope: &[(String, Binding)],
    target: &Target,
    work: impl for<'a> FnOnce(&mut Lowerer<'a>) -> Result<T>,
) -> Result<T> {
    let source = format!("{DECLARATIONS}{function}");
    let file = program.files.iter().position(|file| *file == text.location.file).unwrap_or_else(|| {
        program.files.push(text.location.file.clone());
        program.files.len() - 1
    });
    let mut parsed = Parsed::default();
    parsed.add_text(&source, Loc { file: file as u32, line: text.location.line });
    let item = ItemId { source: 0, index: parsed.sources[0].items.len() - 1 };
    let mut lowerer = Lowerer::new(&parsed, target, std::mem::take(program));
    let result = lowerer.enter_text(item, scope).and_then(|()| work(&mut lowerer));
    *program = lowerer.program;
    result.map_err(|mut errors| {
        for error in &mut errors {
            error.location = text.location.clone();
            error.help.retain(|help| help != OR_UNSAFE);
        }
        errors
    })
}

impl<'a> Lowerer<'a> {
    fn enter_text(&mut self, item: ItemId, scope: &'a [(String, Binding)]) -> Result<()> {
        if self.parsed.item(item).kind_of("__text") != Some(NameKind::Function) {
            return self.fail("the brackets here do not match");
        }
        self.frame = self.function_frame(item, self.parsed.tree(item)?);
        for (name, binding) in scope {
            let symbol = match *binding {
                Binding::Var(var) if self.program[var].ty.scalar == Scalar::Index => {
                    Symbol::Value(Value::number(self.read(var).cast(Scalar::I64)))
                }
                Binding::Var(var) => {
                    Symbol::Object(Place { ty: self.program[var].ty.into(), storage: Storage::Var(var) })
                }
                Binding::Buffer(buffer) => {
                    Symbol::Value(Value::Pointer(address(buffer), self.program[buffer].element.into()))
                }
            };
            self.bind(name, symbol);
        }
        Ok(())
    }

    fn only_expression(&self) -> Result<&'a Ast> {
        if let Statement::Compound(items) = &self.definition()?.statement.node
            && let [only] = &items[..]
            && let BlockItem::Statement(statement) = &only.node
            && let Statement::Expression(Some(expression)) = &statement.node
        {
            return Ok(expression);
        }
        self.fail("expected one C expression")
    }

    /// `expr` with a `Load` for each access through a pointer.
    fn with_loads(&self, expr: &Expr) -> Result<Expr> {
        let loaded = expr.rewrite(&mut |part| {
            let ExprKind::Deref(pointer) = part.kind() else { return None };
            let (buffer, offset) = element_of(pointer, part.ty().bytes())?;
            let is_own_type = part.ty() == self.program[buffer].element.into();
            is_own_type.then(|| Expr::load(buffer, offset, part.ty(), part.loc()))
        });
        if loaded.contains(&mut |part| part.scalar() == Scalar::Pointer) {
            return self.fail("a buffer can only be subscripted here");
        }
        Ok(loaded)
    }
}

/// The buffer that a pointer leads into, and its offset in elements of this size.
fn element_of(pointer: &Expr, element_bytes: u32) -> Option<(BufferId, Expr)> {
    match pointer.kind() {
        ExprKind::Address(buffer) => Some((*buffer, Expr::long(0))),
        ExprKind::Advance(base, items, bytes) if *bytes == element_bytes => {
            element_of(base, element_bytes).map(|(buffer, offset)| (buffer, offset + items.clone()))
        }
        _ => None,
    }
}

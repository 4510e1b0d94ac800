//! The `map` transform: a load and a store that the user wrote.

use super::chain::Ends;
use super::formula::{Scope, checked_amount};
use super::guard::{Guard, guard};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{BinaryOp, Binding, Block, Expr, ExprKind, Loc, Scalar, StmtKind, UnaryOp, VarId};
use crate::mapping::code::Code;
use crate::mapping::path::Path;
use crate::mapping::{Holes, Reach, Side, View};
use crate::request::Text;

/// One buffer's share of a `map` entry.
#[derive(Clone)]
pub struct Map<'a> {
    pub read: Option<&'a Text>,
    pub write: Option<&'a Text>,
    /// With the parameters that the entry declares.
    pub scope: Scope<'a>,
}

/// Turns the subscripts of one side into reaches.
struct Subscripts {
    i: VarId,
    stored: VarId,
    reaches: Vec<Reach>,
}

pub fn map(ends: Ends, map: &Map, code: &mut Code) -> Result<View> {
    let holes = Holes::new(code.program, ends.logical);
    let element = code.program[ends.logical].element;
    let i = code.program.new_var("i", Scalar::I64);
    let mut scope = map.scope.clone();
    scope.bind("i", Binding::Var(i));
    scope.bind(&code.program[ends.logical].name.clone(), Binding::Buffer(ends.memory));
    let subscripts = || Subscripts { i, stored: holes.stored, reaches: Vec::new() };

    let value = match map.read {
        Some(text) => scope.expression(code.program, text, false)?.cast(element),
        None => Expr::load(ends.memory, code.program.read(i), element, Loc::NONE),
    };
    let (read, read_can_fail) = subscripts().side(&value, code);

    scope.bind("value", Binding::Var(holes.stored));
    let (offset, value) = match map.write {
        Some(text) => store(ends, text, &scope, subscripts(), code)?,
        None => (code.program.read(i), code.program.read(holes.stored)),
    };
    let mut written = subscripts();
    let path = written.path(&offset, code).unwrap_or_default();
    written.reaches.push(Reach::new(Some(ends.memory), path, code.program));
    let (write, write_can_fail) = written.side(&value, code);

    Ok(View {
        logical: ends.logical,
        memory: ends.memory,
        is_last: ends.is_last,
        read: ends.is_read.then_some(read),
        write: ends.is_written.then_some(write),
        holes,
        round_trips: false,
        keeps_bits: false,
        checked: (ends.is_read && read_can_fail) || (ends.is_written && write_can_fail),
    })
}

/// The subscript and the value of `write:`.
fn store(ends: Ends, text: &Text, scope: &Scope, known: Subscripts, code: &mut Code) -> Result<(Expr, Expr)> {
    let name = code.program[ends.logical].name.clone();
    let refuse =
        |message: String, help: String| Err(Diagnostic::error(&text.location, message).help(help).into());
    let stmt = scope.fragments.store(code.program, text, &scope.names)?;
    let (offset, value) = match stmt.kind {
        StmtKind::Store { buffer, offset, value, .. } if buffer == ends.memory => (offset, value),
        _ => return refuse(format!("`write` must store to `{name}`"), format!("write `{name}[i] = value`")),
    };
    let (offset, value) =
        (scope.without_fixed(code.program, offset)?, scope.without_fixed(code.program, value)?);
    let slope = affine(&offset, known.i, &|part| known.varies(part)).and_then(|(slope, _)| slope.as_int());
    if slope.is_none_or(|slope| slope == 0) {
        return refuse(
            format!("cannot prove that `write` stores to another element of `{name}` for each `i`"),
            "the subscript must be `a * i + b` with a constant `a` other than 0; \
             `stride`, `blockstride` and `permute` are checked at run time"
                .to_owned(),
        );
    }
    let is_elsewhere = |part: &Expr| matches!(part.kind(), ExprKind::Load(buffer, at) if *buffer == ends.memory && *at != offset);
    if value.contains(&mut |part| is_elsewhere(part)) {
        return refuse(
            format!("`write` reads an element of `{name}` that another store may change"),
            "it may read only the element that it stores to".to_owned(),
        );
    }
    Ok((offset, value))
}

impl Subscripts {
    fn varies(&self, expr: &Expr) -> bool {
        expr.uses(self.i) || expr.uses(self.stored) || expr.reads_memory()
    }

    fn path(&self, subscript: &Expr, code: &mut Code) -> Option<Path> {
        let (slope, rest) = affine(subscript, self.i, &|part| self.varies(part))?;
        let mut path = Path::default();
        path.stride(&checked_amount("stride", &slope, code), code);
        path.offset(&checked_amount("offset", &rest, code), code);
        Some(path)
    }

    /// The side for `value`, and whether it can fail inside the range of its reaches.
    fn side(mut self, value: &Expr, code: &mut Code) -> (Side, bool) {
        let mut is_irregular = false;
        let mut value = self.resolve(value, false, &mut is_irregular, code);
        if value.uses(self.i) {
            let reach = Reach::new(None, Path::default(), code.program);
            value = value.substitute(self.i, &code.program.read(reach.position).cast(Scalar::I64));
            self.reaches.push(reach);
        }
        let mut checks = Block::new();
        guard(&value, Guard::Value, code.program, &mut checks);
        (Side { value, reaches: self.reaches }, is_irregular || !checks.is_empty())
    }

    /// Gives each load an `Index` offset: the position of a reach, if it is affine and always made.
    fn resolve(&mut self, expr: &Expr, is_lazy: bool, is_irregular: &mut bool, code: &mut Code) -> Expr {
        if let ExprKind::Load(buffer, subscript) = expr.kind() {
            let offset = match (!is_lazy).then(|| self.path(subscript, code)).flatten() {
                Some(path) => {
                    let reach = Reach::new(Some(*buffer), path, code.program);
                    let position = code.program.read(reach.position);
                    self.reaches.push(reach);
                    position
                }
                None => {
                    *is_irregular = true;
                    let subscript = self.resolve(subscript, is_lazy, is_irregular, code);
                    let limit = |sign: i64| Expr::long(sign * crate::mapping::code::HUGE);
                    subscript.lesser(limit(1)).greater(limit(-1)).cast(Scalar::Index)
                }
            };
            return Expr::load(*buffer, offset, expr.ty(), expr.loc());
        }
        let branches = expr.is_lazy();
        let mut is_lazy = is_lazy;
        expr.map_operands(&mut |operand| {
            let resolved = self.resolve(operand, is_lazy, is_irregular, code);
            is_lazy |= branches;
            resolved
        })
    }
}

/// `(slope, rest)` with `subscript == slope * i + rest`, if that holds for an `I64` subscript.
fn affine(subscript: &Expr, i: VarId, varies: &dyn Fn(&Expr) -> bool) -> Option<(Expr, Expr)> {
    let constant = |value: i64| Expr::long(value);
    if !varies(subscript) {
        return Some((constant(0), subscript.clone()));
    }
    let of = |operand: &Expr| affine(operand, i, varies);
    match subscript.kind() {
        ExprKind::Var(var) if *var == i => Some((constant(1), constant(0))),
        ExprKind::Unary(UnaryOp::Neg, a) => {
            of(a).map(|(slope, rest)| (constant(0) - slope, constant(0) - rest))
        }
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
            let (a, b) = (of(a)?, of(b)?);
            Some((Expr::binary(*op, a.0, b.0), Expr::binary(*op, a.1, b.1)))
        }
        ExprKind::Binary(BinaryOp::Mul, a, b) if !varies(a) || !varies(b) => {
            let (factor, (slope, rest)) = if varies(a) { (b, of(a)?) } else { (a, of(b)?) };
            let scaled = |part: Expr| if part == constant(0) { part } else { factor.clone() * part };
            Some((scaled(slope), scaled(rest)))
        }
        _ => None,
    }
}

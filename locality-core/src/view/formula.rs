//! C expressions from the manifest. They come after `bound`, so they bring their own checks.

use super::code::{Amount, Code};
use super::hoist::{Hoist, hoist};
use super::path::Width;
use crate::analysis::poly::{Poly, canonical};
use crate::diagnostic::{Diagnostic, Result};
use crate::interface::FaultKind;
use crate::ir::{
    BinaryOp, Binding, Block, Expr, ExprKind, Fault, Loc, Program, Scalar, Stmt, UnaryOp, VarId,
};
use crate::lower;
use crate::request::{Target, Text, Variant};

/// The kernel's scalar parameters, which a manifest's expressions may name.
#[derive(Clone)]
pub struct Scope<'a> {
    pub(super) names: Vec<(String, Binding)>,
    fixed: &'a [(Text, Text)],
    pub(super) target: &'a Target,
}

impl<'a> Scope<'a> {
    /// `program` still has the parameters that the variant fixes.
    pub fn new(program: &Program, variant: &'a Variant, target: &'a Target) -> Self {
        let scalars = program.params.iter().filter(|(_, binding)| matches!(binding, Binding::Var(_)));
        let names = scalars.map(|(param, binding)| (param.name.clone(), *binding)).collect();
        Scope { names, fixed: &variant.fixed, target }
    }

    pub(super) fn bind(&mut self, name: &str, binding: Binding) {
        self.names.retain(|(known, _)| known != name);
        self.names.push((name.to_owned(), binding));
    }

    pub(super) fn expression(&self, program: &mut Program, text: &Text, in_double: bool) -> Result<Expr> {
        let expr = lower::expression(program, text, &self.names, in_double, self.target)?;
        self.without_fixed(program, expr)
    }

    /// `expr` with each fixed parameter replaced by its value.
    pub(super) fn without_fixed(&self, program: &mut Program, mut expr: Expr) -> Result<Expr> {
        // One fixed value may name another.
        for (name, text) in self.fixed.iter().cycle().take(self.fixed.len().pow(2)) {
            let found = self.names.iter().find(|(known, _)| *known == name.value);
            if let Some(&(_, Binding::Var(var))) = found
                && expr.uses(var)
            {
                let value = lower::expression(program, text, &self.names, false, self.target)?;
                expr = expr.substitute(var, &value.cast(program[var].ty.scalar));
            }
        }
        Ok(expr)
    }

    fn integer(&self, text: &Text, code: &mut Code) -> Result<Expr> {
        let expr = self.expression(code.program, text, false)?;
        if !expr.scalar().is_integer() {
            let error = Diagnostic::error(&text.location, format!("`{}` is not an integer", text.value));
            return Err(error.help("strides, pitches and offsets count whole elements").into());
        }
        Ok(expr)
    }

    pub(super) fn amount(&self, name: &str, text: &Text, code: &mut Code) -> Result<Amount> {
        let expr = self.integer(text, code)?;
        Ok(checked_amount(name, &expr, code))
    }

    pub(super) fn width(&self, text: &Text, code: &mut Code) -> Result<Width> {
        let expr = self.integer(text, code)?;
        let safe = guard(&expr, Guard::Index, code.program, &mut code.block);
        Ok(match safe.scalar() {
            Scalar::U64 if safe.as_var().is_none() => code.amount("width", safe).into(),
            _ => checked_width(&to_index(&safe), code),
        })
    }

    /// A scale, rounded to `scalar`.
    pub(super) fn scale(&self, text: &Text, scalar: Scalar, code: &mut Code) -> Result<Expr> {
        let expr = self.expression(code.program, text, true)?;
        let safe = guard(&expr, Guard::Value, code.program, &mut code.block);
        Ok(code.define("scale", safe.cast(Scalar::F64).cast(scalar)))
    }
}

pub fn checked_amount(name: &str, expr: &Expr, code: &mut Code) -> Amount {
    let safe = guard(expr, Guard::Index, code.program, &mut code.block);
    code.amount(name, safe)
}

/// A row length from an `Index` polynomial, once that is checked not to overflow.
pub fn checked_width(width: &Expr, code: &mut Code) -> Width {
    let poly = Poly::of(width);
    let is_small = |atom: &Expr| matches!(atom.kind(), ExprKind::Cast(inner) if inner.scalar().bytes() <= 4);
    let is_safe = poly.terms().all(|(product, coefficient)| {
        product.len() <= 1 && product.iter().all(is_small) && coefficient.abs() < 1 << 20
    });
    if !is_safe {
        let terms = poly.terms().map(|(product, coefficient)| {
            product
                .iter()
                .fold(Expr::int(Scalar::I64, coefficient), |all, atom| all * atom.clone().cast(Scalar::I64))
        });
        let sum = terms.fold(Expr::zero(Scalar::I64), |sum, term| sum + term);
        guard(&sum, Guard::Index, code.program, &mut code.block);
    }
    let symbolic = canonical(width);
    let amount = match is_safe {
        true => Amount { value: symbolic.clone(), natural: false },
        false => code.amount("width", symbolic.clone()),
    };
    Width { symbolic, amount }
}

/// An integer whose signed arithmetic does not overflow, in the form that `bound` gives subscripts.
pub fn to_index(expr: &Expr) -> Expr {
    match expr.kind() {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b)
            if expr.scalar().is_signed() =>
        {
            Expr::binary(*op, to_index(a), to_index(b))
        }
        ExprKind::Cast(inner) if inner.scalar().is_signed() && expr.scalar() == Scalar::I64 => {
            to_index(inner)
        }
        _ => expr.clone().cast(Scalar::Index),
    }
}

/// `(slope, rest)` with `subscript == slope * i + rest`, if that holds for an `I64` subscript.
pub fn affine(subscript: &Expr, i: VarId, varies: &dyn Fn(&Expr) -> bool) -> Option<(Expr, Expr)> {
    let constant = |value: i64| Expr::int(Scalar::I64, value);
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

/// What an expression is used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// Divisions can fail.
    Value,
    /// So can signed overflow.
    Index,
    /// Divisions and subscripts can fail.
    Access,
}

/// Appends a check for each way in which `expr` can fail, and returns what then evaluates it.
pub fn guard(expr: &Expr, mut kind: Guard, program: &mut Program, out: &mut Block) -> Expr {
    hoist(expr, &mut kind, program, out)
}

impl Guard {
    fn check(self, expr: &Expr) -> Option<(Expr, Fault)> {
        let scalar = expr.scalar();
        let (condition, fault) = match expr.kind() {
            ExprKind::Load(buffer, at) if self == Guard::Access => {
                let inside = Expr::begin(*buffer).at_most(at.clone()) & at.clone().less(Expr::end(*buffer));
                (inside, Fault::out_of_bounds(*buffer, at.clone()))
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) if scalar.is_integer() => {
                let is = |value: &Expr, constant: i128| value.clone().equals(Expr::int(scalar, constant));
                let wraps = Expr::bool(scalar.is_signed()) & is(b, -1) & is(a, scalar.range().0);
                (!is(b, 0) & !wraps, FaultKind::Division.into())
            }
            ExprKind::Binary(op, a, b) if self == Guard::Index && scalar.is_signed() => {
                let test = match op {
                    BinaryOp::Add => BinaryOp::AddOverflows,
                    BinaryOp::Sub => BinaryOp::SubOverflows,
                    BinaryOp::Mul => BinaryOp::MulOverflows,
                    _ => return None,
                };
                (!Expr::binary(test, a.clone(), b.clone()), FaultKind::Overflow.into())
            }
            _ => return None,
        };
        (condition != Expr::bool(true)).then_some((condition, fault))
    }
}

impl Hoist for Guard {
    fn wants(&self, expr: &Expr) -> bool {
        self.check(expr).is_some()
    }

    fn replace(&mut self, expr: Expr, _: &mut Program, out: &mut Block) -> Expr {
        out.extend(self.check(&expr).map(|(condition, fault)| Stmt::check(condition, fault, Loc::NONE)));
        expr
    }
}

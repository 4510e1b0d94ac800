//! C expressions from the manifest, as amounts, row lengths and scales.

use super::guard::{Guard, guard};
use crate::analysis::poly::{Poly, canonical};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{BinaryOp, Binding, Expr, ExprKind, Program, Scalar};
use crate::mapping::code::{Amount, Code};
use crate::mapping::path::Width;
use crate::request::Fragments;
use crate::request::{Text, Variant};
use crate::target::layout::DataLayout;

/// The kernel's scalar parameters, which a manifest's expressions may name.
#[derive(Clone)]
pub struct Scope<'a> {
    pub(super) names: Vec<(String, Binding)>,
    fixed: &'a [(Text, Text)],
    pub(super) layout: &'a DataLayout,
    pub(super) fragments: &'a dyn Fragments,
}

impl<'a> Scope<'a> {
    /// `program` still has the parameters that the variant fixes.
    pub fn new(
        program: &Program,
        variant: &'a Variant,
        layout: &'a DataLayout,
        fragments: &'a dyn Fragments,
    ) -> Self {
        let scalars = program.params.iter().filter(|(_, binding)| matches!(binding, Binding::Var(_)));
        let names = scalars.map(|(param, binding)| (param.name.clone(), *binding)).collect();
        Scope { names, fixed: &variant.fixed, layout, fragments }
    }

    pub(super) fn bind(&mut self, name: &str, binding: Binding) {
        self.names.retain(|(known, _)| known != name);
        self.names.push((name.to_owned(), binding));
    }

    pub(super) fn expression(&self, program: &mut Program, text: &Text, in_double: bool) -> Result<Expr> {
        let expr = self.fragments.expression(program, text, &self.names, in_double)?;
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
                let value = self.fragments.expression(program, text, &self.names, false)?;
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
            product.iter().fold(Expr::long(coefficient), |all, atom| all * atom.clone().cast(Scalar::I64))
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

//! `Index` expressions in isl's notation.

use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

/// Writes expressions, and keeps the list of parameters that they need.
pub struct Names<'a> {
    /// Whether an expression has one value throughout, which makes it a parameter.
    is_fixed: Box<dyn Fn(&Expr) -> bool + 'a>,
    params: Vec<Expr>,
}

impl<'a> Names<'a> {
    pub fn new(is_fixed: impl Fn(&Expr) -> bool + 'a) -> Self {
        Names { is_fixed: Box::new(is_fixed), params: Vec::new() }
    }

    /// `body` in braces, after every parameter so far.
    pub fn with_params(&self, body: &str) -> String {
        let params: Vec<String> = (0..self.params.len()).map(|at| format!("p{at}")).collect();
        format!("[{}] -> {{ {body} }}", params.join(", "))
    }

    /// Each parameter with the expression that it stands for.
    pub fn into_params(self) -> Vec<(String, Expr)> {
        self.params.into_iter().enumerate().map(|(at, value)| (format!("p{at}"), value)).collect()
    }

    /// The tuple of these loop variables.
    pub fn tuple(loops: &[VarId]) -> String {
        let names: Vec<String> = (0..loops.len()).map(|at| format!("i{at}")).collect();
        format!("[{}]", names.join(", "))
    }

    /// An `Index` expression, if it is quasi-affine in `loops` and the parameters.
    pub fn affine(&mut self, expr: &Expr, loops: &[VarId]) -> Option<String> {
        let poly = Poly::of(expr);
        let mut text = poly.constant_term().to_string();
        for (product, coefficient) in poly.terms().filter(|(product, _)| !product.is_empty()) {
            let factor = match product {
                [atom] => self.atom(atom, loops)?,
                _ => self.param(Poly::term(product.to_vec(), 1).to_expr())?,
            };
            let sign = if coefficient < 0 { '-' } else { '+' };
            text += &format!(" {sign} {} * {factor}", coefficient.abs());
        }
        Some(text)
    }

    fn atom(&mut self, atom: &Expr, loops: &[VarId]) -> Option<String> {
        if let Some(position) = loops.iter().position(|var| atom.as_var() == Some(*var)) {
            return Some(format!("i{position}"));
        }
        self.structured(atom, loops).or_else(|| self.param(atom.clone()))
    }

    fn structured(&mut self, atom: &Expr, loops: &[VarId]) -> Option<String> {
        match atom.kind() {
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
                let name = if *op == BinaryOp::Min { "min" } else { "max" };
                Some(format!("({name}({}, {}))", self.affine(left, loops)?, self.affine(right, loops)?))
            }
            ExprKind::Binary(op @ (BinaryOp::FloorDiv | BinaryOp::FloorMod), left, right) => {
                let divisor = right.as_int().filter(|divisor| *divisor > 0)?;
                let dividend = self.affine(left, loops)?;
                let quotient = format!("floor(({dividend}) / {divisor})");
                let is_quotient = *op == BinaryOp::FloorDiv;
                Some(if is_quotient { quotient } else { format!("({dividend} - {divisor} * {quotient})") })
            }
            _ => None,
        }
    }

    fn param(&mut self, expr: Expr) -> Option<String> {
        let at = self.params.iter().position(|known| *known == expr).or_else(|| {
            (self.is_fixed)(&expr).then(|| {
                self.params.push(expr);
                self.params.len() - 1
            })
        })?;
        Some(format!("p{at}"))
    }

    /// A `Bool` expression, if it only compares quasi-affine ones.
    pub fn condition(&mut self, condition: &Expr, loops: &[VarId]) -> Option<String> {
        use BinaryOp::*;
        match condition.kind() {
            ExprKind::Int(value) => Some(format!("{value} = 1")),
            ExprKind::Unary(UnaryOp::Not, inner) => {
                Some(format!("(not ({}))", self.condition(inner, loops)?))
            }
            ExprKind::Binary(op @ (And | Or), left, right) => {
                let word = if *op == And { "and" } else { "or" };
                Some(format!("({} {word} {})", self.condition(left, loops)?, self.condition(right, loops)?))
            }
            ExprKind::Binary(op @ (Eq | Ne | Lt | Le), left, right) if left.ty() == Scalar::Index.into() => {
                let excess = Poly::of(right) - Poly::of(left);
                match op {
                    Lt => self.not_negative(excess - 1, loops),
                    Le => self.not_negative(excess, loops),
                    Eq => Some(format!("0 = {}", self.affine(&excess.to_expr(), loops)?)),
                    _ => Some(format!("0 != {}", self.affine(&excess.to_expr(), loops)?)),
                }
            }
            _ => None,
        }
    }

    /// Takes minima and maxima apart, since isl would split a convex set into cases for them.
    fn not_negative(&mut self, poly: Poly, loops: &[VarId]) -> Option<String> {
        for (product, coefficient) in poly.terms() {
            if let [atom] = product
                && let ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) = atom.kind()
            {
                let rest = poly.clone() - Poly::term(product.to_vec(), coefficient);
                let mut with = |side| self.not_negative(rest.clone() + Poly::of(side) * coefficient, loops);
                let word = if (*op == BinaryOp::Min) == (coefficient > 0) { "and" } else { "or" };
                return Some(format!("({} {word} {})", with(left)?, with(right)?));
            }
        }
        Some(format!("0 <= {}", self.affine(&poly.to_expr(), loops)?))
    }
}

//! Reads the affine expressions in steps, whose names may hold dots, as `t.tile` does.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::refusal::mistake;
use super::syntax::LARGEST_NUMBER;
use super::{Outcome, Refusal};
use crate::analysis::dependence::Site;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, Program, Scalar};

const LONGEST: usize = 200;

/// `text` as an `Index` expression of the integer parameters and the loops around `site`.
/// `/` and `%` round down.
pub(super) fn formula(program: &Program, site: &Site, text: &str) -> Outcome<Expr> {
    if text.len() > LONGEST {
        return Err(Refusal::because(format!("an expression may have at most {LONGEST} characters")));
    }
    let loops = site.outer_loops(program).into_iter().rev().map(|outer| outer.counted(program).var);
    let params = program.params.iter().filter_map(|(_, binding)| binding.var());
    let names = loops
        .chain(params.filter(|var| program[*var].ty.scalar.is_integer()))
        .map(|var| (program[var].name.as_str(), program.read(var).cast(Scalar::Index)))
        .collect();
    let mut parser = Parser { tokens: tokens(text).into_iter().peekable(), names, text };
    let value = parser.sum()?;
    parser.expect(None)?;
    Ok(value.to_expr())
}

fn tokens(mut text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let length =
            if is_word(first) { text.find(|c| !is_word(c)).unwrap_or(text.len()) } else { first.len_utf8() };
        tokens.push(&text[..length]);
        text = &text[length..];
    }
    tokens
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    names: Vec<(&'a str, Expr)>,
    text: &'a str,
}

impl Parser<'_> {
    fn wrong(&self, why: &str) -> Refusal {
        Refusal::because(format!("in `{}`, {why}", self.text))
    }

    fn expect(&mut self, wanted: Option<&str>) -> Outcome {
        let show = |token: Option<&str>| token.map_or("the end".to_owned(), |token| format!("`{token}`"));
        let found = self.tokens.next();
        if found == wanted {
            Ok(())
        } else {
            Err(self.wrong(&format!("expected {}, found {}", show(wanted), show(found))))
        }
    }

    fn sum(&mut self) -> Outcome<Poly> {
        let mut sum = self.product()?;
        while let Some(sign) = self.tokens.next_if(|token| matches!(*token, "+" | "-")) {
            sum = sum + self.product()? * if sign == "+" { 1 } else { -1 };
        }
        Ok(sum)
    }

    fn product(&mut self) -> Outcome<Poly> {
        let mut left = self.factor()?;
        while let Some(sign) = self.tokens.next_if(|token| matches!(*token, "*" | "/" | "%")) {
            let right = self.factor()?;
            left = match (sign, right.as_constant()) {
                ("*", None) if left.as_constant().is_none() => {
                    return Err(self.wrong("one factor must be a constant"));
                }
                ("*", _) => left * right,
                ("/", Some(1..)) => Poly::of(&left.to_expr().floor_div(right.to_expr())),
                (_, Some(1..)) => Poly::of(&left.to_expr().floor_mod(right.to_expr())),
                _ => return Err(self.wrong("a divisor must be a positive constant")),
            };
            if magnitude(&left.to_expr()) > LARGEST_NUMBER.into() {
                return Err(self.wrong("a factor is too large"));
            }
        }
        Ok(left)
    }

    fn factor(&mut self) -> Outcome<Poly> {
        let token = self.tokens.next().ok_or_else(|| self.wrong("an operand is missing"))?;
        match token {
            "-" => Ok(-self.factor()?),
            "(" => self.operand(")"),
            "min" | "max" if self.tokens.next_if_eq(&"(").is_some() => {
                let op = if token == "min" { BinaryOp::Min } else { BinaryOp::Max };
                Ok(Poly::of(&Expr::binary(op, self.operand(",")?.to_expr(), self.operand(")")?.to_expr())))
            }
            _ if token.starts_with(|first: char| first.is_ascii_digit()) => {
                let number = token.parse::<i64>().ok().filter(|number| *number <= LARGEST_NUMBER);
                number.map(Poly::constant).ok_or_else(|| {
                    self.wrong(&format!("`{token}` is not a whole number up to {LARGEST_NUMBER}"))
                })
            }
            _ => self.name(token),
        }
    }

    fn name(&self, token: &str) -> Outcome<Poly> {
        if let Some((_, value)) = self.names.iter().find(|(name, _)| *name == token) {
            return Ok(Poly::of(value));
        }
        let unknown = mistake(format!("`{token}` is neither an enclosing loop nor an integer parameter"));
        Err(unknown.suggest(token, self.names.iter().map(|(name, _)| name)).into())
    }

    fn operand(&mut self, closer: &str) -> Outcome<Poly> {
        let value = self.sum()?;
        self.expect(Some(closer)).map(|()| value)
    }
}

/// A bound on how many times larger than its names an expression can be.
fn magnitude(expr: &Expr) -> i128 {
    match expr.kind() {
        ExprKind::Binary(BinaryOp::Mul, left, right) => magnitude(left).saturating_mul(magnitude(right)),
        ExprKind::Binary(BinaryOp::FloorDiv, left, _) => magnitude(left),
        _ => {
            let mut sum = 0;
            expr.for_each_operand(&mut |operand| sum += magnitude(operand));
            expr.as_int().map_or(sum.max(1), i128::abs)
        }
    }
}

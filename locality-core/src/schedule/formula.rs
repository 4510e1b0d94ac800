//! Turns the formulas of steps into expressions of a program, and back.

use super::{Outcome, Refusal};
use crate::analysis::facts::{Facts, OverflowTests};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{BinaryOp, Expr, ExprKind, Program, Scalar, Site, UnaryOp, VarId, assigned_vars};
use crate::request::{Formula, LARGEST_NUMBER, Operator, mistake};

const OPERATORS: [(Operator, BinaryOp); 7] = [
    (Operator::Add, BinaryOp::Add),
    (Operator::Sub, BinaryOp::Sub),
    (Operator::Mul, BinaryOp::Mul),
    (Operator::Div, BinaryOp::FloorDiv),
    (Operator::Rem, BinaryOp::FloorMod),
    (Operator::Min, BinaryOp::Min),
    (Operator::Max, BinaryOp::Max),
];

/// The `Index` value of a formula, in the loops around `site`, the integer parameters and what the
/// prologue works out from those.
pub(super) fn resolve(program: &mut Program, site: &Site, formula: &Formula) -> Outcome<Expr> {
    let loops = site.outer_loops(program).into_iter().rev().map(|outer| outer.counted(program).var);
    let params = program.params.iter().filter_map(|(_, binding)| binding.var());
    let mut scope: Vec<VarId> = loops.chain(params).chain(assigned_vars(&program.prologue)).collect();
    scope.retain(|var| program[*var].ty.scalar.is_integer());
    let value = Resolver { program, scope, whole: formula }.poly(formula)?.to_expr();
    let (facts, mut overflow) = (Facts::at_entry(program), OverflowTests::default());
    let products = Poly::of(&value);
    for (atoms, factor) in products.terms().filter(|(atoms, _)| atoms.len() > 1) {
        overflow.cover(&Poly::term(atoms.to_vec(), factor).to_expr(), &facts);
    }
    program.require(Expr::all(overflow.take_tests()), "the products in a step do not overflow");
    Ok(value)
}

struct Resolver<'a> {
    program: &'a Program,
    scope: Vec<VarId>,
    whole: &'a Formula,
}

impl Resolver<'_> {
    fn poly(&self, formula: &Formula) -> Outcome<Poly> {
        let wrong = |why: &str| Err(Refusal::because(format!("in `{}`, {why}", self.whole)));
        let (op, operands) = match formula {
            Formula::Number(number) => return Ok(Poly::constant(*number)),
            Formula::Name(name) => return self.name(name),
            Formula::Negative(operand) => return Ok(-self.poly(operand)?),
            Formula::Binary(op, operands) => (*op, operands),
        };
        let (left, right) = (self.poly(&operands[0])?.to_expr(), self.poly(&operands[1])?.to_expr());
        let is_scaled = left.as_int().or(right.as_int()).is_some();
        let facts = Facts::at_entry(self.program);
        match op {
            Operator::Mul
                if !(is_scaled || (facts.is_known_at_entry(&left) && facts.is_known_at_entry(&right))) =>
            {
                wrong("a loop's factor must be a constant")
            }
            Operator::Div | Operator::Rem if right.as_int() < Some(1) => {
                wrong("a divisor must be a positive constant")
            }
            _ => match canonical(&Expr::binary(OPERATORS[op as usize].1, left, right)) {
                value if op == Operator::Mul && magnitude(&value) > LARGEST_NUMBER.into() => {
                    wrong("a factor is too large")
                }
                value => Ok(Poly::of(&value)),
            },
        }
    }

    fn name(&self, name: &str) -> Outcome<Poly> {
        let names = self.scope.iter().map(|var| &self.program[*var].name);
        let Some(at) = names.clone().position(|own| own == name) else {
            let unknown = mistake(format!("`{name}` is neither an enclosing loop nor an integer parameter"));
            return Err(unknown.suggest(name, names).into());
        };
        Ok(Poly::of(&self.program.read(self.scope[at]).cast(Scalar::Index)))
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

/// The formula by which a step names an integer expression.
pub(super) fn formula_of(program: &Program, expr: &Expr) -> Outcome<Formula> {
    let of = |operand: &Expr| formula_of(program, operand);
    let found = match expr.kind() {
        _ if !expr.scalar().is_integer() => None,
        ExprKind::Int(number) => i64::try_from(*number).ok().map(Formula::Number),
        ExprKind::Var(var) => Some(Formula::name(&program[*var].name)),
        ExprKind::Cast(inner) => Some(of(inner)?),
        ExprKind::Unary(UnaryOp::Neg, operand) => Some(Formula::Negative(of(operand)?.into())),
        ExprKind::Binary(op, left, right) => match OPERATORS.iter().find(|(_, own)| own == op) {
            Some((op, _)) => Some(Formula::binary(*op, of(left)?, of(right)?)),
            None => None,
        },
        _ => None,
    };
    found.ok_or_else(|| Refusal::because(format!("a step cannot name `{}`", program.show(expr))))
}

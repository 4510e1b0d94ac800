//! The length that each slice needs, in words, for the documentation of a variant.

use crate::ir::VarId;
use std::collections::BTreeMap;

use super::terms::Terms;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::interface::NO_FORMULA;
use crate::ir::{BinaryOp, Binding, BufferId, Expr, ExprKind, Program, Scalar, StmtKind};
use crate::ir::{Param, ParamKind};
use crate::mapping::divide::Divider;
use crate::mapping::{Step, Viewed, Views};

/// `needs` bounds the kernel's own offsets. A slice that has no formula is checked as it is used. The
/// lengths are those for sizes that are not tiny, which read far better than the exact ones.
pub fn lengths(program: &Program, views: &Views, needs: &[(BufferId, Expr)]) -> Vec<(String, String)> {
    // Nothing is known of what an `unsafe` kernel touches where its body could not be read.
    if program.body().iter().any(|stmt| stmt.kind == StmtKind::CallOriginal) {
        return Vec::new();
    }
    let facts = with_large_sizes(program, needs);
    let mut lengths = Lengths { facts, lasts: BTreeMap::new(), terms: Terms::new(program, views) };
    for (buffer, need) in needs {
        let Some(need) = enough(&lengths.facts.simplify(need), *buffer) else { continue };
        let last = lengths.facts.simplify(&(need - Expr::index(1)));
        let (last, _) = lengths.divide(&last, &Expr::index(program[*buffer].group.into()));
        match views.of(*buffer) {
            Some(viewed) => lengths.follow(viewed, last),
            None => lengths.note(*buffer, last),
        }
    }
    let describe = |(param, binding): &(Param, Binding)| {
        let buffer = binding.buffer().filter(|_| !matches!(param.kind, ParamKind::Value(_)))?;
        let lasts = lengths.lasts.get(&buffer).into_iter().flatten();
        let length = lasts.map(|last| plus(last, 1)).reduce(Expr::greater);
        let formula = length.map(|length| lengths.terms.formula(&length));
        Some((param.name.clone(), formula.unwrap_or_else(|| NO_FORMULA.to_owned())))
    };
    let params = if views.viewed.is_empty() { &program.params } else { &views.params };
    params.iter().filter_map(describe).collect()
}

/// A length that meets `need`, which names the buffer's own length for the cases that no length is known to meet.
fn enough(need: &Expr, buffer: BufferId) -> Option<Expr> {
    if !need.contains(&mut |part| *part == Expr::end(buffer)) {
        return Some(need.clone());
    }
    let within = |part| enough(part, buffer);
    match need.kind() {
        ExprKind::Binary(BinaryOp::Min, a, b) => within(a).into_iter().chain(within(b)).reduce(Expr::lesser),
        ExprKind::Binary(BinaryOp::Max, a, b) => Some(within(a)?.greater(within(b)?)),
        ExprKind::Select(test, a, b) => Some(Expr::select(within(test)?, within(a)?, within(b)?)),
        _ => None,
    }
}

/// An argument that the lengths only compare with constants is a mode, and no size.
fn with_large_sizes(program: &Program, needs: &[(BufferId, Expr)]) -> Facts {
    const LARGE: i128 = 64;
    fn is_size(expr: &Expr, var: VarId) -> bool {
        if let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, _, mode) = expr.kind()
            && mode.as_int().is_some()
        {
            return false;
        }
        let mut found = expr.as_var() == Some(var);
        expr.for_each_operand(&mut |operand| found |= is_size(operand, var));
        found
    }
    let is_mode = |var| {
        needs.iter().any(|(_, need)| need.uses(var)) && !needs.iter().any(|(_, need)| is_size(need, var))
    };
    let mut facts = Facts::at_entry(&Program { prologue: Vec::new(), ..program.clone() });
    for (_, binding) in &program.params {
        if let Binding::Var(var) = *binding
            && program[var].ty.scalar.is_integer()
            && program[var].ty.scalar.bytes() > 1
            && !is_mode(var)
        {
            facts.assume_at_least_zero(Poly::of(&program.read(var).cast(Scalar::Index)) - LARGE);
        }
    }
    facts
}

struct Lengths {
    facts: Facts,
    /// The candidates for the last element that is reached in each slice.
    lasts: BTreeMap<BufferId, Vec<Expr>>,
    terms: Terms,
}

impl Lengths {
    fn note(&mut self, buffer: BufferId, last: Expr) {
        let known = self.lasts.entry(buffer).or_default();
        let is_within = |a: &Expr, b: &Expr| self.facts.proves(&(Poly::of(b) - Poly::of(a)));
        if !known.iter().any(|other| is_within(&last, other)) {
            known.retain(|other| !is_within(other, &last));
            known.push(last);
        }
    }

    fn follow(&mut self, viewed: &Viewed, last: Expr) {
        self.note(viewed.buffer, last);
        for view in viewed.stack.iter().take_while(|view| !view.checked) {
            for last in self.lasts.remove(&view.logical).unwrap_or_default() {
                for reach in view.reaches() {
                    let last =
                        reach.path.steps.iter().fold(last.clone(), |last, step| self.image(step, last));
                    reach.buffer.into_iter().for_each(|buffer| self.note(buffer, last.clone()));
                }
            }
        }
    }

    /// The furthest that the indices up to `last` reach. Products are left unexpanded.
    fn image(&mut self, step: &Step, last: Expr) -> Expr {
        match step {
            Step::Stride(stride) if stride.value.as_int().is_some_and(|stride| stride <= 0) => Expr::index(0),
            Step::Stride(stride) => times(&stride.value, last),
            Step::Offset(offset) => match offset.value.as_int() {
                Some(constant) => plus(&last, constant),
                None => sum(offset.value.clone(), last),
            },
            Step::Permute { table, group } => {
                let group = Expr::index((*group).into());
                let (last, _) = self.divide(&last, &group);
                self.note(*table, last);
                group * Expr::end(*table) - Expr::index(1)
            }
            Step::Grid(grid) => {
                let (row, column) = self.divide(&last, &grid.width.symbolic);
                sum(times(&grid.pitch.value, row), times(&grid.stride.value, column))
            }
        }
    }

    /// A long dividend gets a name, or each division would double the formula.
    fn divide(&mut self, dividend: &Expr, divisor: &Expr) -> (Expr, Expr) {
        const MOST_NODES: usize = 60;

        if divisor.as_int() == Some(1) && dividend.size() > MOST_NODES {
            return (dividend.clone(), Expr::index(0));
        }
        let dividend =
            &if dividend.size() > MOST_NODES { self.terms.name(dividend) } else { dividend.clone() };
        let (row, column) = Divider::exact(&self.facts, None).divide(Poly::of(dividend), &Poly::of(divisor));
        (row.to_expr(), column.to_expr())
    }
}

fn times(factor: &Expr, value: Expr) -> Expr {
    let is_constant = factor.as_int().is_some() || value.as_int().is_some();
    if is_constant { (Poly::of(factor) * Poly::of(&value)).to_expr() } else { factor.clone() * value }
}

/// `a + b`, with no brackets around `b` and its constant last.
fn sum(a: Expr, b: Expr) -> Expr {
    match b.kind() {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), first, rest) => {
            Expr::binary(*op, sum(a, first.clone()), rest.clone())
        }

        ExprKind::Int(value @ ..0) => a - Expr::int(Scalar::Index, -value),
        _ => a + b,
    }
}

fn plus(value: &Expr, added: i128) -> Expr {
    let (rest, constant) = match value.kind() {
        ExprKind::Binary(BinaryOp::Add, rest, last) => (rest, last.as_int()),
        ExprKind::Binary(BinaryOp::Sub, rest, last) => (rest, last.as_int().map(|constant| -constant)),
        _ => (value, None),
    };
    match constant {
        Some(constant) => sum(rest.clone(), Expr::int(Scalar::Index, constant + added)),
        None => sum(value.clone(), Expr::int(Scalar::Index, added)),
    }
}

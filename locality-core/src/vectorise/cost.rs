//! A rough count of the instructions in scalar and vector code, to tell whether lanes pay.

use std::collections::BTreeSet;

use super::memory::{Stride, stride};
use super::plan::Plan;
use super::stages::Stage;
use super::values::{has_vector_form, is_nan_test};
use super::{Obstacle, has_loop};
use crate::analysis::poly::constant_trips;
use crate::ir::{
    Access, BinaryOp, Expr, ExprKind, LoopMode, Program, Role, Scalar, Stmt, StmtKind, UnaryOp, accesses,
    any_expr,
};
use crate::machine::Isa;

/// The iterations taken for an inner loop whose count is not known.
const USUAL_TRIPS: f64 = 32.0;

/// The cost of waiting for one step of a recurrence.
const RECURRENCE_COST: f64 = 9.0;
/// Vector code must promise at most this share of the scalar time.
const WORTHWHILE: f64 = 0.8;

/// Whether the loop has no floats, and holds narrow integers in lanes that are wider than they.
fn only_extends(program: &Program, plan: &Plan) -> bool {
    !any_expr(&plan.body, &mut |part| part.scalar().is_float())
        && accesses(&plan.body)
            .iter()
            .any(|access| program[access.buffer].element.bytes() < plan.widest.min(4))
}

/// Refuses lanes that lose even where a step asks for them. SSE2 has no extending load and no
/// product of 32-bit lanes, and the C compiler does without both by unpacking whole vectors.
pub fn check_isa(program: &Program, plan: &Plan) -> Result<(), Obstacle> {
    if plan.isa == Isa::Sse2 && only_extends(program, plan) {
        Err(Obstacle::CompilerDoesBetter)
    } else {
        Ok(())
    }
}

/// Refuses vector code that the `scalar` body, or the C compiler's own vectoriser, would match.
pub fn check_worth(program: &Program, plan: &Plan, scalar: &[Stmt], vector: &Stage) -> Result<(), Obstacle> {
    let is_plain = |access: &Access| {
        matches!(stride(access.offset, plan.var, &plan.varying), Stride::Same | Stride::Near(1))
    };
    let is_contiguous = !has_loop(&plan.body) && accesses(&plan.body).iter().all(is_plain);
    let is_wasteful =
        only_extends(program, plan) && is_contiguous && plan.widest >= 4 && plan.carried.delays.is_empty();
    if is_wasteful || vector.traits.narrowest * vector.iterations < 16 {
        return Err(Obstacle::CompilerDoesBetter);
    }
    let floor = if plan.carried.in_order.is_empty() { 0.0 } else { RECURRENCE_COST };
    let scalar = (1.0 + cost(scalar, plan.isa)).max(floor);
    let vector = ((1.0 + cost(&vector.body, plan.isa)) / f64::from(vector.iterations)).max(floor);
    if vector <= WORTHWHILE * scalar { Ok(()) } else { Err(Obstacle::Other("lanes would gain too little")) }
}

fn cost(block: &[Stmt], isa: Isa) -> f64 {
    let mut seen = BTreeSet::new();
    let mut of = |stmt: &Stmt| {
        let own: f64 = stmt.exprs().into_iter().map(|expr| expr_cost(expr, isa, &mut seen)).sum();
        own + match &stmt.kind {
            StmtKind::Store { mask: Some(_), .. } if isa < Isa::Avx512 => 12.0,
            StmtKind::Store { .. } => 2.0,

            StmtKind::If { role: Role::Rare, .. } => 0.0,
            StmtKind::If { then, otherwise, .. } => 3.0 + cost(then, isa).max(cost(otherwise, isa)),
            StmtKind::For(inner) if inner.mode == LoopMode::Few => 1.0,
            StmtKind::For(inner) => {
                (1.0 + cost(&inner.body, isa))
                    * constant_trips(inner).map_or(USUAL_TRIPS / inner.step as f64, |count| count as f64)
            }
            _ => 0.0,
        }
    };
    block.iter().map(&mut of).sum()
}

/// `seen` holds the loads that have been counted, which the compiler makes only once.
fn expr_cost(expr: &Expr, isa: Isa, seen: &mut BTreeSet<Expr>) -> f64 {
    let lanes = f64::from(expr.ty().lanes);
    let is_long = |expr: &Expr| expr.scalar().is_integer() && expr.scalar().bytes() == 8;
    let own = match expr.kind() {
        ExprKind::Load(..) if !seen.insert(expr.clone()) => return 0.0,
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            if expr.scalar() == Scalar::Index =>
        {
            0.0
        }
        ExprKind::Cast(from)
            if !expr.ty().is_vector() && from.scalar().is_integer() && expr.scalar().is_integer() =>
        {
            0.0
        }
        ExprKind::Cast(from)
            if isa < Isa::Avx512
                && from.scalar().is_float() != expr.scalar().is_float()
                && (is_long(from) || is_long(expr)) =>
        {
            3.0 * lanes
        }
        ExprKind::Cast(from) if from.scalar().is_float() && expr.scalar().is_integer() => 4.0,
        ExprKind::Select(condition, shared, _) if matches!(condition.kind(), ExprKind::AnyLane(_)) => {
            return 2.0 + expr_cost(shared, isa, seen);
        }
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if is_long(expr) => 6.0 * lanes,
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | ExprKind::Unary(UnaryOp::Sqrt, _) => 10.0,
        ExprKind::Binary(_, a, _) if isa < Isa::Avx2 && is_long(a) => lanes,
        ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count)
            if isa < Isa::Avx2 && !matches!(count.kind(), ExprKind::Splat(_)) =>
        {
            2.0 * lanes
        }
        ExprKind::Call(name, _) if has_vector_form(name) => {
            if isa < Isa::Avx2 || (isa == Isa::Avx2 && is_long(expr)) { 3.0 * lanes } else { 2.0 }
        }
        ExprKind::AnyLane(_) | ExprKind::Masked(..) => 2.0,
        ExprKind::Call(..) => 40.0,
        ExprKind::Select(condition, _, usual) if is_nan_test(condition) => {
            return 2.0 + expr_cost(usual, isa, seen);
        }
        ExprKind::Select(..) => 2.0,
        ExprKind::Vector(values) => {
            // SSE2 has no instruction that inserts an integer.
            let each = if isa < Isa::Avx2 && !expr.scalar().is_float() { 2.5 } else { 1.0 };
            each * values.iter().filter(|value| value.as_int().is_none()).count() as f64
        }
        ExprKind::Load(..)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Cast(_)
        | ExprKind::Lane(..) => 1.0,
        ExprKind::Shuffle(a, b, _) if a == b => return 1.0 + expr_cost(a, isa, seen),
        ExprKind::Shuffle(..) => 1.0,
        _ => 0.0,
    };
    let mut total = own;
    expr.for_each_operand(&mut |operand| total += expr_cost(operand, isa, seen));
    total
}

//! How often loops run, and about how many instructions code takes on a target.

use crate::analysis::effects::Effects;
use std::collections::BTreeSet;

use crate::analysis::poly::Poly;
use crate::ir::{
    BinaryOp, Expr, ExprKind, For, LoopMode, ROUTINE_PREFIX, Role, Scalar, Stmt, StmtKind, UnaryOp, Vars,
};
use crate::target::Isa;

/// The iterations taken for a loop whose count is not known.
pub const USUAL_TRIPS: f64 = 32.0;
/// A call of libm.
pub const CALL: f64 = 40.0;
/// A division or a square root.
pub const SLOW: f64 = 10.0;

/// Functions of libm whose results C fixes, and which take an instruction or two.
const INLINE_FUNCTIONS: [&str; 12] = [
    "fmin", "fmax", "floor", "ceil", "trunc", "round", "copysign", "fma", "lrint", "llrint", "lround",
    "llround",
];

/// Whether generated code has its own way to work a function out, for vectors too.
pub fn is_inline(function: &str) -> bool {
    let name = function.trim_start_matches("__builtin_");
    INLINE_FUNCTIONS.contains(&name.strip_suffix('f').unwrap_or(name)) || name.starts_with(ROUTINE_PREFIX)
}

impl For {
    /// How many times it runs; not positive if never.
    pub fn trips(&self) -> Expr {
        trips(&self.start, &self.end, self.step)
    }

    /// How many times it runs, if that is a constant.
    pub fn constant_trips(&self) -> Option<i128> {
        let span = Poly::of(&self.end).exceeds(&Poly::of(&self.start))?;
        Some((span.max(0) + i128::from(self.step) - 1) / i128::from(self.step))
    }

    pub fn expected_trips(&self) -> f64 {
        let most = self.constant_trips().map_or(USUAL_TRIPS / self.step as f64, |count| count as f64);
        if most > USUAL_TRIPS && Effects::of(&self.body).escapes { USUAL_TRIPS } else { most }
    }

    /// The value of the variable in the last iteration, and less than `start` if there is none.
    pub fn last(&self) -> Expr {
        let step = Expr::index(self.step);
        (self.end.clone() - Expr::index(1) - self.start.clone()).floor_div(step.clone()) * step
            + self.start.clone()
    }

    /// `expr` halfway through the loop.
    pub fn at_middle(&self, expr: &Expr) -> Expr {
        expr.substitute(self.var, &(self.start.clone() + self.end.clone()).floor_div(Expr::index(2)))
    }
}

/// How many steps lead from `start` to `end` or just past it.
pub fn trips(start: &Expr, end: &Expr, step: i64) -> Expr {
    (Poly::of(end) - Poly::of(start) + i128::from(step - 1)).to_expr().floor_div(Expr::index(step))
}

/// About how many statements `block` runs, up to `limit`, as a value to work out at run time. A loop
/// whose bounds read an `unknown` variable counts as one iteration.
pub fn statements_run(block: &[Stmt], unknown: &Vars, limit: i64) -> Expr {
    let capped = |count: Expr| count.lesser(Expr::index(limit));
    let is_known = |bound: &Expr| bound.is_predictable(unknown);
    let of = |block: &[Stmt]| statements_run(block, unknown, limit);
    let each = block.iter().map(|stmt| match &stmt.kind {
        StmtKind::For(counted) if is_known(&counted.start) && is_known(&counted.end) => {
            capped(capped(counted.trips().greater(Expr::index(0))) * counted.at_middle(&of(&counted.body)))
        }
        StmtKind::For(counted) => of(&counted.body).substitute(counted.var, &Expr::index(0)),
        StmtKind::If { then, otherwise, .. } => of(then).greater(of(otherwise)),
        _ => Expr::index(1),
    });
    capped(each.fold(Poly::default(), |sum, next| sum + Poly::of(&next)).to_expr())
}

/// The instructions of one run through `block`.
pub fn instructions(block: &[Stmt], isa: Isa) -> f64 {
    let mut seen = BTreeSet::new();
    let mut of = |stmt: &Stmt| {
        let own: f64 = stmt.exprs().into_iter().map(|expr| tree(expr, isa, &mut seen)).sum();
        own + match &stmt.kind {
            StmtKind::Store { mask: Some(_), .. } => isa.table().masked_store,
            StmtKind::Store { .. } => 2.0,
            StmtKind::If { role: Role::Rare, .. } => 0.0,
            StmtKind::If { then, otherwise, .. } => {
                3.0 + instructions(then, isa).max(instructions(otherwise, isa))
            }
            StmtKind::For(inner) if inner.mode == LoopMode::Few => 1.0,
            StmtKind::For(inner) => (1.0 + instructions(&inner.body, isa)) * inner.expected_trips(),
            StmtKind::Loop(body) => instructions(body, isa) * USUAL_TRIPS,
            StmtKind::Labelled(_, body) => instructions(body, isa),
            _ => 0.0,
        }
    };
    block.iter().map(&mut of).sum()
}

/// `seen` holds the loads that have been counted, which the compiler makes only once.
fn tree(expr: &Expr, isa: Isa, seen: &mut BTreeSet<Expr>) -> f64 {
    match expr.kind() {
        ExprKind::Load(..) if !seen.insert(expr.clone()) => 0.0,
        ExprKind::Select(test, usual, _) if matches!(test.kind(), ExprKind::AnyLane(_)) => {
            2.0 + tree(usual, isa, seen)
        }
        ExprKind::Select(test, _, usual) if is_nan_test(test) => 2.0 + tree(usual, isa, seen),
        ExprKind::Shuffle(a, b, _) if a == b => 1.0 + tree(a, isa, seen),
        _ => {
            let mut total = operation(expr, isa);
            expr.for_each_operand(&mut |operand| total += tree(operand, isa, seen));
            total
        }
    }
}

/// The costliest single operation in `expr`, on any target.
pub fn slowest_operation(expr: &Expr) -> f64 {
    let mut slowest = 0f64;
    expr.walk(&mut |part| slowest = slowest.max(operation(part, Isa::Portable)));
    slowest
}

/// The instructions of this very node.
fn operation(expr: &Expr, isa: Isa) -> f64 {
    let (table, lanes) = (isa.table(), f64::from(expr.ty().lanes));
    let is_long = |expr: &Expr| expr.scalar().is_integer() && expr.scalar().bytes() == 8;
    match expr.kind() {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            if expr.scalar() == Scalar::Index =>
        {
            0.0
        }
        ExprKind::Cast(from)
            if from.scalar().is_integer()
                && expr.scalar().is_integer()
                && from.ty().bytes() == expr.ty().bytes() =>
        {
            0.0
        }
        ExprKind::Cast(from) => match (from.scalar().is_float(), expr.scalar().is_float()) {
            (false, false) => {
                f64::from(expr.ty().is_vector() || !from.scalar().is_integer() || !expr.scalar().is_integer())
            }
            (true, true) => 1.0,
            _ if !table.converts_longs && (is_long(from) || is_long(expr)) => 3.0 * lanes,
            (true, false) => 4.0,
            (false, true) => 1.0,
        },
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if is_long(expr) => 6.0 * lanes,
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | ExprKind::Unary(UnaryOp::Sqrt, _) => SLOW,
        ExprKind::Binary(BinaryOp::Mul, a, b)
            if is_long(a)
                && lanes > 1.0
                && ![a, b]
                    .iter()
                    .all(|factor| matches!(factor.kind(), ExprKind::Cast(_) | ExprKind::Splat(_))) =>
        {
            6.0
        }
        ExprKind::Binary(_, a, _) if !table.has_long_lanes && is_long(a) => lanes,
        ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count)
            if !table.shifts_each_lane && !matches!(count.kind(), ExprKind::Splat(_)) =>
        {
            2.0 * lanes
        }
        ExprKind::Call(name, _) if is_inline(name) && !name.starts_with(ROUTINE_PREFIX) => {
            if table.rounds && (table.converts_longs || !is_long(expr)) { 2.0 } else { 3.0 * lanes }
        }
        ExprKind::Call(..) => CALL,
        ExprKind::Select(..) | ExprKind::AnyLane(_) | ExprKind::CountLanes(_) | ExprKind::Masked(..) => 2.0,
        ExprKind::Compress(..) => 4.0,
        ExprKind::Vector(values) => {
            let each = if expr.scalar().is_float() { 1.0 } else { table.insert };
            each * values.iter().filter(|value| value.as_int().is_none()).count() as f64
        }
        ExprKind::Load(..)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Lane(..)
        | ExprKind::Lookup(..)
        | ExprKind::Pack(..)
        | ExprKind::Shuffle(..) => 1.0,
        _ => 0.0,
    }
}

/// Whether a condition holds only where two values are NaN, as in the repair of a complex product.
pub fn is_nan_test(condition: &Expr) -> bool {
    let is_nan = |test: &Expr| matches!(test.kind(), ExprKind::Binary(BinaryOp::Ne, a, b) if a == b);
    matches!(condition.kind(), ExprKind::Binary(BinaryOp::And, a, b) if is_nan(a) && is_nan(b))
}

//! Recognises sums, minima and the like, whose terms may change places.

use crate::ir::{BinaryOp, Expr, ExprKind, Program, Stmt, StmtKind, UnaryOp};

/// What a statement writes, as an expression that reads it, and the value that it writes there.
pub fn update(stmt: &Stmt, program: &Program) -> Option<(Expr, Expr)> {
    match &stmt.kind {
        StmtKind::Store { buffer, offset, value, mask: None } => {
            Some((Expr::load(*buffer, offset.clone(), value.ty(), stmt.loc), value.clone()))
        }
        StmtKind::Assign(var, value) => Some((program.read(*var), value.clone())),
        _ => None,
    }
}

/// For a statement such as `s = s + x`, its operator. That of a float is `Add` or `Mul`.
pub fn reduction(stmt: &Stmt, program: &Program) -> Option<BinaryOp> {
    let (own, value) = update(stmt, program).filter(|(own, value)| !own.ty().is_vector() && own != value)?;
    operator(&value, &own)
}

/// The operator by which `value` combines `own` with terms that do not read it.
pub fn operator(value: &Expr, own: &Expr) -> Option<BinaryOp> {
    use BinaryOp::*;
    let all = [Add, Mul, And, Or, Xor, Min, Max];
    let count = if own.scalar().is_integer() { all.len() } else { 2 * usize::from(own.scalar().is_float()) };
    all.into_iter().take(count).find(|op| accumulates(value, *op, own))
}

fn accumulates(value: &Expr, op: BinaryOp, own: &Expr) -> bool {
    let onto = |sum: &Expr, term: &Expr| !term.contains(&mut |part| part == own) && accumulates(sum, op, own);
    match value.kind() {
        _ if value == own => true,
        ExprKind::Binary(BinaryOp::Sub, left, right) if op == BinaryOp::Add => onto(left, right),
        ExprKind::Binary(found, left, right) if *found == op => onto(left, right) || onto(right, left),
        ExprKind::Select(condition, then, otherwise) => onto(then, condition) && onto(otherwise, condition),
        // Wrapping arithmetic may be done in a wider type and cut down again.
        ExprKind::Cast(inner) if inner.scalar().is_integer() && value.scalar().is_integer() => {
            let wraps = !matches!(op, BinaryOp::Min | BinaryOp::Max);
            wraps && own.ty().bytes() <= value.ty().bytes() && accumulates(inner, op, own)
        }
        _ => false,
    }
}

/// A value that is the lesser or the greater of two.
pub struct Extreme<'a> {
    /// `Min` or `Max`.
    pub op: BinaryOp,
    /// The first is taken where it wins the comparison, and else the second, as for NaN.
    pub operands: [&'a Expr; 2],
    /// Whether a tie gives the second too, as it does in `Min` and `Max`.
    pub is_strict: bool,
}

/// `Min`, `Max`, or a select that picks one of the two values which it compares. Integers count as
/// the same whatever type holds them.
pub fn as_extreme(value: &Expr) -> Option<Extreme<'_>> {
    match value.kind() {
        ExprKind::Binary(op, a, b) if value.is_extreme() => {
            Some(Extreme { op: *op, operands: [a, b], is_strict: true })
        }
        ExprKind::Select(condition, then, otherwise) => picked(condition, then, otherwise),
        _ => None,
    }
}

/// The same for `condition ? then : otherwise`.
pub fn picked<'a>(condition: &Expr, then: &'a Expr, otherwise: &'a Expr) -> Option<Extreme<'a>> {
    let (test, low, high) = match condition.kind() {
        ExprKind::Unary(UnaryOp::Not, inverse) => return picked(inverse, otherwise, then),
        ExprKind::Binary(test @ (BinaryOp::Lt | BinaryOp::Le), low, high) => (test, low, high),
        _ => return None,
    };
    let [low, high, a, b] = [low, high, then, otherwise].map(unextended);
    let op = if (a, b) == (low, high) {
        BinaryOp::Min
    } else {
        ((a, b) == (high, low)).then_some(BinaryOp::Max)?
    };
    Some(Extreme { op, operands: [then, otherwise], is_strict: *test == BinaryOp::Lt })
}

impl Extreme<'_> {
    /// As a `Min` or `Max`, where that has the same result for NaN and for zeros.
    pub fn to_expr(&self) -> Option<Expr> {
        let [a, b] = self.operands;
        (a.scalar().is_integer() || (a.scalar().is_float() && self.is_strict))
            .then(|| Expr::binary(self.op, a.clone(), b.clone()))
    }
}

/// An integer without the conversions that cannot change its value.
pub fn unextended(expr: &Expr) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if inner.scalar().is_integer()
                && expr.scalar().is_integer()
                && expr.scalar().holds(inner.scalar().range()) =>
        {
            unextended(inner)
        }
        _ => expr,
    }
}

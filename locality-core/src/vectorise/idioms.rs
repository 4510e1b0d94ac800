//! Choices that have an instruction of their own, however they are spelt: clamps and absolute values.
//!
//! ```text
//! block { if (unsigned)v > 255 { r = v < 0 ? 0 : 255; exit }  r = v }   =>   r = min(max(v, 0), 255)
//! ```

use crate::analysis::effects::escapes;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Label, Scalar, Stmt, StmtKind, UnaryOp, VarId, assigned_vars,
    rewrite_exprs, rewrite_stmts,
};

const MOST_NODES: usize = 60;

type Range = (i128, i128);

pub fn simplify_choices(body: Block) -> Block {
    let mut body = rewrite_stmts(body, &mut |stmt, out| out.push(as_assignment(&stmt).unwrap_or(stmt)));
    rewrite_exprs(&mut body, &mut |part| {
        absolute(part).or_else(|| float_clamp(part)).or_else(|| clamp(part))
    });
    body
}

/// A block that only chooses the value of one variable, as a helper with several returns does.
fn as_assignment(stmt: &Stmt) -> Option<Stmt> {
    let StmtKind::Labelled(label, body) = &stmt.kind else { return None };
    let assigned = assigned_vars(body);
    let var = *assigned.first().filter(|_| assigned.len() == 1 && !escapes(stmt))?;
    Some(Stmt::assign(var, chosen(&body.iter().collect::<Vec<_>>(), var, None, *label, &mut 16)?, stmt.loc))
}

/// What `var` holds after `rest`, given what it holds before. Each branch takes one of `paths`.
fn chosen(rest: &[&Stmt], var: VarId, value: Option<&Expr>, label: Label, paths: &mut u32) -> Option<Expr> {
    let Some((first, rest)) = rest.split_first().filter(|(first, _)| first.kind != StmtKind::Exit(label))
    else {
        return value.cloned();
    };
    match &first.kind {
        StmtKind::Assign(_, new) if !new.uses(var) => chosen(rest, var, Some(new), label, paths),
        StmtKind::If { condition, then, otherwise, .. } if !condition.uses(var) && first.is_choice() => {
            *paths = paths.checked_sub(1)?;
            let mut arm = |arm: &Block| {
                chosen(&arm.iter().chain(rest.iter().copied()).collect::<Vec<_>>(), var, value, label, paths)
            };
            Some(Expr::select(condition.clone(), arm(then)?, arm(otherwise)?))
                .filter(|all| !all.is_larger_than(MOST_NODES))
        }
        _ => None,
    }
}

fn absolute(expr: &Expr) -> Option<Expr> {
    let ExprKind::Select(test, then, otherwise) = expr.kind() else { return None };
    let ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, low, high) = test.kind() else { return None };
    let (value, kept, negated) =
        if high.as_int() == Some(0) { (low, otherwise, then) } else { (high, then, otherwise) };
    let has_zero = expr.scalar().is_signed()
        && expr.scalar() != Scalar::Index
        && (low.as_int() == Some(0) || high.as_int() == Some(0));
    (has_zero && kept == value && *negated == Expr::unary(UnaryOp::Neg, value.clone()))
        .then(|| Expr::unary(UnaryOp::Abs, value.clone()))
}

/// `x < low ? low : min(high, x)` and its mirror image, which keep a NaN as the extremes do.
fn float_clamp(expr: &Expr) -> Option<Expr> {
    let ExprKind::Select(test, limit, rest) = expr.kind() else { return None };
    let (ExprKind::Binary(BinaryOp::Lt, a, b), ExprKind::Binary(op, other, value)) =
        (test.kind(), rest.kind())
    else {
        return None;
    };
    let (own, other) = (limit.as_float()?, other.as_float()?);
    match op {
        BinaryOp::Min if (a, b) == (value, limit) && own < other => Some(limit.clone().greater(rest.clone())),
        BinaryOp::Max if (a, b) == (limit, value) && other < own => Some(limit.clone().lesser(rest.clone())),
        _ => None,
    }
}

/// A choice that follows from one integer, and is constant below and above a range in which it is that integer.
fn clamp(expr: &Expr) -> Option<Expr> {
    let mut select = expr;
    if let ExprKind::Cast(inner) = expr.kind() {
        select = inner;
    }
    let ExprKind::Select(test, ..) = select.kind() else { return None };
    if !expr.scalar().is_integer() || expr.is_larger_than(4 * MOST_NODES) {
        return None;
    }
    let mut values = Vec::new();
    test.walk(&mut |part| {
        values.extend((part.scalar() == Scalar::I32 && part.as_int().is_none()).then_some(part))
    });
    values.into_iter().take(4).find_map(|value| {
        let (least, greatest) = Scalar::I32.range();
        let constant =
            |range| Some(outcome(expr, value, range)?).filter(|(it, _)| it.0 == it.1).map(|(it, _)| it.0);
        let (low, high) = (constant((least, least))?, constant((greatest, greatest))?);
        let is_inside = least < low && low + 1 < high && high < greatest;
        let limits = [(least, low - 1), (low, low), (high, high), (high + 1, greatest)];
        let is_clamp = is_inside
            && limits.map(constant) == [low, low, high, high].map(Some)
            && outcome(expr, value, (low + 1, high - 1))?.1;
        let [low, high] = [low, high].map(|limit| Expr::int(Scalar::I32, limit));
        is_clamp.then(|| value.clone().greater(low).lesser(high).cast(expr.scalar()))
    })
}

/// The range of `expr` while `value` lies in `range`, and whether it is then `value` itself.
fn outcome(expr: &Expr, value: &Expr, range: Range) -> Option<(Range, bool)> {
    let of = |operand: &Expr| outcome(operand, value, range);
    let truth = |holds: bool, fails: bool| (holds || fails).then_some(((holds.into(), holds.into()), false));
    let scalar = expr.scalar();
    let (own, is_same) = match expr.kind() {
        _ if expr == value => (range, true),
        _ if scalar.is_float() || expr.ty().is_vector() => return None,
        ExprKind::Int(constant) => ((*constant, *constant), false),
        ExprKind::Select(test, then, otherwise) => of(if of(test)?.0.0 != 0 { then } else { otherwise })?,
        ExprKind::Cast(inner) if scalar == Scalar::Bool => {
            let (low, high) = of(inner)?.0;
            truth(low > 0 || high < 0, (low, high) == (0, 0))?
        }
        ExprKind::Cast(inner) => {
            let ((low, high), is_same) = of(inner)?;
            let wrapped = (scalar.wrap(low), scalar.wrap(high));
            (wrapped.1 - wrapped.0 == high - low).then_some((wrapped, is_same && wrapped.0 == low))?
        }
        ExprKind::Unary(UnaryOp::Not, inner) => {
            let ((low, high), all) = (of(inner)?.0, if scalar.is_signed() { -1 } else { scalar.range().1 });
            ((all - high, all - low), false)
        }
        ExprKind::Binary(op, a, b) => {
            let ((a, a_is_same), (b, b_is_same)) = (of(a)?, of(b)?);
            let (is_apart, is_equal) = (a.1 < b.0 || b.1 < a.0, a == b && a.0 == a.1);
            match op {
                BinaryOp::Lt => truth(a.1 < b.0, b.1 <= a.0)?,
                BinaryOp::Le => truth(a.1 <= b.0, b.1 < a.0)?,
                BinaryOp::Eq => truth(is_equal, is_apart)?,
                BinaryOp::Ne => truth(is_apart, is_equal)?,
                BinaryOp::Min | BinaryOp::Max if a.1 <= b.0 || b.1 <= a.0 => {
                    if (a.1 <= b.0) == (*op == BinaryOp::Min) { (a, a_is_same) } else { (b, b_is_same) }
                }
                // A shift, and a mask of the high bits, keep the order of their operands.
                _ if b.0 == b.1
                    && (a.0 == a.1
                        || *op == BinaryOp::Shr
                        || (*op == BinaryOp::And && is_high_mask(b.0, scalar))) =>
                {
                    ((op.on_integers(scalar, a.0, b.0)?, op.on_integers(scalar, a.1, b.0)?), false)
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    scalar.holds(own).then_some((own, is_same))
}

fn is_high_mask(mask: i128, scalar: Scalar) -> bool {
    let low = scalar.wrap(!mask);
    low >= 0 && (low + 1).count_ones() == 1
}

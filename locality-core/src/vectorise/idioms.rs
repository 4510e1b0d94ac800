//! Choices that have an instruction of their own, however they are spelt: clamps and absolute values.
//!
//! ```text
//! block { if (unsigned)v > 255 { r = v < 0 ? 0 : 255; exit }  r = v }   =>   r = min(max(v, 0), 255)
//! ```

use crate::analysis::effects::escapes;
use crate::analysis::facts::Facts;
use crate::analysis::facts::Range;
use crate::analysis::facts::ranges_in;
use crate::analysis::reduction::unextended;
use crate::analysis::reduction::{as_extreme, picked};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Label, Scalar, Stmt, StmtKind, UnaryOp, VarId, assigned_vars,
    rewrite_exprs, rewrite_stmts,
};
use crate::vectorise::single::in_single_precision;
use std::collections::BTreeSet;

const MOST_NODES: usize = 60;
/// Two such values can be added or subtracted in 32 bits.
const MODEST: Range = (-(1 << 29), 1 << 29);

pub fn simplify_choices(body: Block) -> Block {
    let mut body = rewrite_stmts(body, &mut |stmt, out| out.push(as_assignment(&stmt).unwrap_or(stmt)));
    let ranges = ranges_in(&body);
    rewrite_exprs(&mut body, &mut |part| {
        let extreme = || as_extreme(part).filter(|_| !part.is_extreme())?.to_expr();
        let absolute = absolute(part).or_else(|| absolute_difference(part, &ranges));
        absolute
            .or_else(|| truth(part))
            .or_else(|| float_clamp(part))
            .or_else(|| clamp(part, &ranges))
            .or_else(|| in_single_precision(part))
            .or_else(extreme)
            .or_else(|| narrowed_extreme(part))
    });
    body
}

/// `a < b ? (short)a : (short)b`, as a clamp to a limit that is known only at run time has it.
fn narrowed_extreme(expr: &Expr) -> Option<Expr> {
    let ExprKind::Select(test, then, otherwise) = expr.kind() else { return None };
    let (ExprKind::Cast(a), ExprKind::Cast(b)) = (then.kind(), otherwise.kind()) else { return None };
    let extreme = picked(test, a, b).filter(|_| a.ty() == b.ty() && a.scalar().is_integer())?;
    Some(extreme.to_expr()?.cast(expr.scalar()))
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

/// A condition that was made an integer, and is then compared with 0 or 1.
fn truth(expr: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), number, constant) = expr.kind() else {
        return None;
    };
    let (condition, constant @ (0 | 1)) = (unextended(number), constant.as_int()?) else { return None };
    let condition = match condition.kind() {
        ExprKind::Cast(inner) if condition.scalar() != Scalar::Bool => inner,
        _ => condition,
    };
    let is_kept = (*op == BinaryOp::Eq) == (constant == 1);
    (condition.ty() == Scalar::Bool.into())
        .then(|| if is_kept { condition.clone() } else { !condition.clone() })
}

fn absolute(expr: &Expr) -> Option<Expr> {
    let ExprKind::Select(test, then, otherwise) = expr.kind() else { return None };
    let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), low, high) = test.kind() else { return None };
    let (value, kept, negated) =
        if *high == Expr::zero(high.ty()) { (low, otherwise, then) } else { (high, then, otherwise) };
    let is_zero = |side: &Expr| *side == Expr::zero(side.ty());
    if !(is_zero(low) || is_zero(high))
        || kept != value
        || *negated != Expr::unary(UnaryOp::Neg, value.clone())
    {
        return None;
    }
    match expr.scalar() {
        // These keep the sign of a zero and of a NaN, as the choice does.
        Scalar::F32 | Scalar::F64 if *op == BinaryOp::Lt && is_zero(high) => {
            Some(negated.clone().greater(kept.clone()))
        }
        Scalar::F32 | Scalar::F64 if *op == BinaryOp::Lt => Some(kept.clone().greater(negated.clone())),
        scalar => {
            (scalar.is_signed() && scalar != Scalar::Index).then(|| Expr::unary(UnaryOp::Abs, value.clone()))
        }
    }
}

/// `a` and `b` of `a - b`.
pub fn difference(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match expr.kind() {
        ExprKind::Binary(BinaryOp::Sub, a, b) => Some((a, b)),
        ExprKind::Unary(UnaryOp::Neg, inner) => difference(inner).map(|(a, b)| (b, a)),
        _ => None,
    }
}

/// `a > b ? a - b : b - a` and the like, of integers that are far from overflow.
fn absolute_difference(expr: &Expr, ranges: &Facts) -> Option<Expr> {
    let (first, second, greater_first) = match expr.kind() {
        _ if !expr.scalar().is_integer() || expr.scalar() == Scalar::Index => return None,
        ExprKind::Binary(BinaryOp::Max, first, second) if expr.scalar().is_signed() => {
            (first, second, difference(first)?)
        }
        ExprKind::Select(test, first, second) => {
            if let (ExprKind::Cast(a), ExprKind::Cast(b)) = (first.kind(), second.kind())
                && a.ty() == b.ty()
            {
                let inside = Expr::select(test.clone(), a.clone(), b.clone());
                return Some(absolute_difference(&inside, ranges)?.cast(expr.scalar()));
            }
            let ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, low, high) = test.kind() else { return None };
            let greater_first = match (low.as_int(), high.as_int()) {
                (Some(0), _) if low.scalar().is_signed() => difference(high)?,
                (_, Some(0)) if low.scalar().is_signed() => difference(low).map(|(a, b)| (b, a))?,
                _ => (high, low),
            };
            (first, second, greater_first)
        }
        _ => return None,
    };
    let (a, b) = greater_first;
    let is_small = expr.ty().bytes() >= 4 && [a, b].iter().all(|side| is_modest(ranges.range(side)));
    (is_small && difference(first) == Some((a, b)) && difference(second) == Some((b, a))).then(|| {
        Expr::unary(UnaryOp::Abs, a.clone().cast(Scalar::I32) - b.clone().cast(Scalar::I32))
            .cast(expr.scalar())
    })
}

fn is_modest((least, greatest): Range) -> bool {
    MODEST.0 <= least && greatest <= MODEST.1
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
fn clamp(expr: &Expr, ranges: &Facts) -> Option<Expr> {
    let choice = if let ExprKind::Cast(inner) = expr.kind() { inner } else { expr };
    let chooses =
        matches!(choice.kind(), ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..));
    if !chooses
        || !expr.scalar().is_integer()
        || expr.scalar() == Scalar::Index
        || expr.is_larger_than(4 * MOST_NODES)
    {
        return None;
    }
    // The integer is tested and then taken, so it stands twice.
    let (mut seen, mut values) = (BTreeSet::new(), Vec::new());
    expr.walk(&mut |part| {
        let is_integer =
            [Scalar::I32.into(), Scalar::I64.into()].contains(&part.ty()) && part.as_int().is_none();
        values.extend((is_integer && !seen.insert(part)).then_some(part));
    });
    values.into_iter().take(4).find_map(|value| {
        let (least, greatest) = if is_modest(ranges.range(value)) { MODEST } else { value.scalar().range() };
        let constant =
            |range| Some(outcome(expr, value, range)?).filter(|(it, _)| it.0 == it.1).map(|(it, _)| it.0);
        let (low, high) = (constant((least, least))?, constant((greatest, greatest))?);
        let is_inside = least < low && low + 1 < high && high < greatest;
        let limits = [(least, low - 1), (low, low), (high, high), (high + 1, greatest)];
        let is_clamp = is_inside
            && limits.map(constant) == [low, low, high, high].map(Some)
            && outcome(expr, value, (low + 1, high - 1))?.1;
        is_clamp.then(|| value.clone().clamped((low, high)).cast(expr.scalar()))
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
        ExprKind::Unary(UnaryOp::Neg, inner) => of(inner).map(|((low, high), _)| ((-high, -low), false))?,
        ExprKind::Binary(op, a, b) => {
            let ((a, a_is_same), (b, b_is_same)) = (of(a)?, of(b)?);
            let (is_apart, is_equal) = (a.1 < b.0 || b.1 < a.0, a == b && a.0 == a.1);
            // The operand that leaves the other as it is, and the one that decides alone.
            let all = if scalar.is_signed() { -1 } else { scalar.range().1 };
            let [neutral, decisive] =
                if *op == BinaryOp::And { [all, 0] } else { [0, all] }.map(|it| (it, it));
            match op {
                BinaryOp::And | BinaryOp::Or if a == decisive || b == neutral => (a, a_is_same),
                BinaryOp::And | BinaryOp::Or if b == decisive || a == neutral => (b, b_is_same),
                BinaryOp::Sub => ((a.0 - b.1, a.1 - b.0), false),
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

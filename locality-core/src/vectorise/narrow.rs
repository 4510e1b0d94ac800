//! Subscripts that come from data fit in 32 bits, where a register holds twice as many as of `Index`.
//!
//! ```text
//! j = i64(p[i]); f(x[j])   =>   j = p[i]; f(x[i64(j)])
//! ```

use crate::ir::UnaryOp;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use crate::analysis::facts::Facts;
use crate::analysis::liveness::exposed;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Scalar, StmtKind, VarId, Vars, rewrite_exprs, rewrite_stmts,
    walk_stmts,
};

/// Replaces each variable that only ever holds a widened integer by one of the narrow type.
pub fn narrow_variables(program: &mut Program, body: &mut Block, after: &Vars) {
    let mut narrow: BTreeMap<VarId, Option<Scalar>> = BTreeMap::new();
    walk_stmts(body, &mut |stmt| {
        if let StmtKind::Assign(var, value) = &stmt.kind {
            let own = value.unwidened().map(Expr::scalar).filter(|_| !after.contains(var));
            narrow.entry(*var).and_modify(|known| *known = known.filter(|_| *known == own)).or_insert(own);
        }
    });
    let carried = exposed(body);
    let narrow = narrow.into_iter().filter(|(var, _)| !carried.contains(var));
    let narrow: BTreeMap<VarId, VarId> = narrow
        .filter_map(|(var, scalar)| Some((var, program.new_var(program[var].name.clone(), scalar?))))
        .collect();
    *body = rewrite_stmts(std::mem::take(body), &mut |mut stmt, out| {
        if let StmtKind::Assign(var, value) = &mut stmt.kind
            && let (Some(own), Some(narrow)) = (narrow.get(var), value.unwidened().cloned())
        {
            (*var, *value) = (*own, narrow);
        }
        out.push(stmt);
    });
    rewrite_exprs(body, &mut |part| Some(program.read(*narrow.get(&part.as_var()?)?).cast(part.scalar())));
}

/// An `Index` expression in `I32` arithmetic, if the types of its parts show that each fits.
pub fn in_32_bits(expr: &Expr) -> Option<Expr> {
    whole_in(expr, Scalar::I32)
}

/// Two such expressions in one type of 32 bits.
pub fn both_in_32_bits(a: &Expr, b: &Expr) -> Option<(Expr, Expr)> {
    [Scalar::I32, Scalar::U32].into_iter().find_map(|lane| Some((whole_in(a, lane)?, whole_in(b, lane)?)))
}

/// The low 32 bits of an integer of 64, with as little done in 64 as can be.
pub fn low_half(expr: &Expr) -> Expr {
    use BinaryOp::{Add, And, Mul, Or, Shr, Sub, Xor};
    let low = Scalar::U32;
    if let Some(whole) = whole_in(expr, Scalar::I32).or_else(|| whole_in(expr, low)) {
        return whole.cast(low);
    }
    match expr.kind() {
        ExprKind::Cast(narrow) if narrow.scalar().is_integer() => {
            if narrow.ty().bytes() == 8 {
                low_half(narrow)
            } else {
                narrow.clone().cast(low)
            }
        }
        ExprKind::Binary(op @ (Add | Sub | Mul | And | Or | Xor), a, b) => {
            Expr::binary(*op, low_half(a), low_half(b))
        }
        // The sign does not reach the low half, and few CPUs shift it into lanes of 64 bits.
        ExprKind::Binary(Shr, a, by) if by.as_int().is_some_and(|by| (0..=32).contains(&by)) => {
            Expr::binary(Shr, a.clone().cast(Scalar::U64), by.clone().cast(Scalar::U64)).cast(low)
        }
        ExprKind::Binary(Shr, a, by) if by.as_int().is_some_and(|by| (33..64).contains(&by)) => {
            let high = low_half(&a.clone().shifted(Shr, 32)).cast(Scalar::integer(4, a.scalar().is_signed()));
            Expr::binary(Shr, high.clone(), by.clone().cast(high.scalar()) - Expr::int(high.scalar(), 32))
                .cast(low)
        }
        ExprKind::Select(test, then, otherwise) => {
            Expr::select(test.clone(), low_half(then), low_half(otherwise))
        }
        _ => expr.clone().cast(low),
    }
}

/// A test for floats that do not round to 32 bits, and `expr` with `lrintf` and `lroundf` for all others.
pub fn without_long_roundings(expr: &Expr) -> Option<(Expr, Expr)> {
    let mut tests = BTreeSet::new();
    let short = expr.rewrite(&mut |part| {
        let ExprKind::Call(name, operands) = part.kind() else { return None };
        let value =
            operands.first().filter(|value| !value.may_fail() || expr.sure_parts().contains(&part))?;
        let rounded = match name.trim_start_matches("__builtin_") {
            "lrintf" | "llrintf" => Expr::unary(UnaryOp::RoundEven, value.clone()),
            "lroundf" | "llroundf" => Expr::call("roundf", operands.clone(), Scalar::F32, part.loc()),
            _ => return None,
        };
        tests.insert(!Expr::unary(UnaryOp::Abs, value.clone()).less(Expr::whole(Scalar::F32, 1u32 << 31)));
        Some(rounded.cast(Scalar::I32).cast(part.scalar()))
    });
    (!tests.is_empty()).then(|| (Expr::any(tests), short))
}

fn whole_in(expr: &Expr, lane: Scalar) -> Option<Expr> {
    use BinaryOp::{Add, And, FloorDiv, FloorMod, Max, Min, Mul, Shr, Sub};
    if !matches!(expr.scalar(), Scalar::Index | Scalar::I64) || !lane.holds(Facts::default().range(expr)) {
        return None;
    }
    let in_32_bits = |operand| whole_in(operand, lane);
    let int = |value: i128| Expr::int(lane, value);
    match expr.kind() {
        ExprKind::Int(value) => Some(int(*value)),
        ExprKind::Cast(narrow)
            if narrow.scalar().is_integer()
                && (narrow.ty().bytes() < 8 || expr.scalar() == Scalar::Index) =>
        {
            Some(narrow.clone().cast(lane))
        }
        ExprKind::Binary(op @ (Add | Sub | Mul | Min | Max), a, b) => {
            Some(Expr::binary(*op, in_32_bits(a)?, in_32_bits(b)?))
        }
        ExprKind::Unary(UnaryOp::Neg, a) => Some(int(0) - in_32_bits(a)?),
        ExprKind::Select(test, a, b) => Some(Expr::select(test.clone(), in_32_bits(a)?, in_32_bits(b)?)),
        ExprKind::Binary(And, a, b) => Some((low_half(a) & low_half(b)).cast(lane)),
        ExprKind::Binary(Shr, a, by) if by.as_int().is_some_and(|by| (0..32).contains(&by)) => {
            let (a, by) = both_in_32_bits(a, by)?;
            Some(Expr::binary(Shr, a, by).cast(lane))
        }
        ExprKind::Binary(op @ (FloorDiv | FloorMod), a, by) => {
            let by = by.as_int().filter(|by| by.count_ones() == 1 && *by <= i32::MAX.into())?;
            let (op, operand) = if *op == FloorDiv { (Shr, by.ilog2().into()) } else { (And, by - 1) };
            Some(Expr::binary(op, in_32_bits(a)?, int(operand)))
        }
        _ => None,
    }
}

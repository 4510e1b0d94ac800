//! Joins scalars that are worked out alike into one vector expression.

use std::mem::discriminant;

use crate::analysis::poly::Poly;
use crate::ir::{Expr, ExprKind};

/// One vector with these scalars as its lanes.
pub fn pack(lanes: &[Expr]) -> Expr {
    let (first, count) = (&lanes[0], lanes.len() as u32);
    if lanes.iter().all(|lane| lane == first) {
        return first.clone().splat(count);
    }
    packed(lanes).unwrap_or_else(|| Expr::vector(lanes.to_vec()))
}

pub fn are_consecutive(offsets: &[Expr]) -> bool {
    let first = Poly::of(&offsets[0]);
    (0..).zip(offsets).all(|(lane, offset)| Poly::of(offset) == first.clone() + lane)
}

fn packed(lanes: &[Expr]) -> Option<Expr> {
    let (first, count) = (&lanes[0], lanes.len() as u32);
    if !lanes.iter().all(|lane| same_operation(lane, first)) {
        return None;
    }
    let operand = |position: usize| -> Vec<Expr> {
        let pick = |lane: &Expr| {
            let mut operands = Vec::new();
            lane.for_each_operand(&mut |operand| operands.push(operand));
            operands[position].clone()
        };
        lanes.iter().map(pick).collect()
    };
    match first.kind() {
        ExprKind::Load(buffer, offset) if are_consecutive(&operand(0)) => {
            Some(Expr::load(*buffer, offset.clone(), first.scalar().lanes(count), first.loc()))
        }
        ExprKind::Lane(whole, _) if whole.ty().lanes == count => {
            (0..).zip(lanes).all(|(lane, found)| *found == whole.clone().lane(lane)).then(|| whole.clone())
        }
        ExprKind::Unary(op, _) => Some(Expr::unary(*op, pack(&operand(0)))),
        ExprKind::Binary(op, ..) => Some(Expr::binary(*op, pack(&operand(0)), pack(&operand(1)))),
        ExprKind::Cast(_) => Some(pack(&operand(0)).cast(first.scalar())),
        _ => None,
    }
}

/// Whether both are one arithmetic operation or load, on numbers of the same types.
fn same_operation(a: &Expr, b: &Expr) -> bool {
    let is_number = |expr: &Expr| expr.scalar().is_float() || expr.scalar().is_integer();
    is_number(a)
        && match (a.kind(), b.kind()) {
            (ExprKind::Load(a, _), ExprKind::Load(b, _)) => a == b,
            (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) => a == b,
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
            (ExprKind::Cast(a), ExprKind::Cast(b)) => a.ty() == b.ty() && is_number(a),
            (a, b) => discriminant(a) == discriminant(b),
        }
}

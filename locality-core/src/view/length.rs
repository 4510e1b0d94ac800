//! The length that each slice needs, in words, for the documentation of a variant.

use std::collections::BTreeMap;

use super::{Step, Views};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Program, StmtKind};

/// `needs` bounds the kernel's own offsets. A slice that is left out is checked as it is used.
pub fn lengths(program: &Program, views: &Views, needs: &[(BufferId, Expr)]) -> Vec<(String, String)> {
    let mut lengths: BTreeMap<BufferId, Vec<String>> = BTreeMap::new();
    let mut note = |buffer: BufferId, length: String| {
        let known = lengths.entry(buffer).or_default();
        if !known.contains(&length) {
            known.push(length);
        }
    };
    let show = |length: &Poly| program.show(&in_parameters(&length.to_expr(), views));
    for (buffer, need) in needs {
        let group = Poly::constant(program[*buffer].group);
        let count = match Poly::of(need).divide(&group) {
            (count, rest) if rest.is_zero() => count,
            _ => Poly::of(&(need.clone() - Expr::index(1)).floor_div(group.to_expr())) + 1,
        };
        let Some(viewed) = views.of(*buffer) else {
            note(*buffer, show(&count));
            continue;
        };
        let mut counts = vec![count];
        for view in viewed.stack.iter().take_while(|view| !view.checked) {
            let mut inner = Vec::new();
            for (reach, count) in
                view.reaches().flat_map(|reach| counts.iter().map(move |count| (reach, count)))
            {
                let mut count = count.clone();
                for step in &reach.path.steps {
                    if let Step::Permute { table, group } = step {
                        note(*table, show(&(divided(&(count.clone() - 1), &Poly::constant(*group)).0 + 1)));
                    }
                    count = after(step, count);
                }
                match reach.buffer {
                    Some(buffer) if buffer == view.memory && !view.is_last => inner.push(count),
                    Some(buffer) => note(buffer, show(&count)),
                    None => {}
                }
            }
            inner.sort();
            inner.dedup();
            counts = inner;
        }
    }
    let describe = |(buffer, lengths): (BufferId, Vec<String>)| {
        let length =
            if lengths.len() == 1 { lengths.concat() } else { format!("max({})", lengths.join(", ")) };
        (program[buffer].name.clone(), length)
    };
    lengths.into_iter().map(describe).collect()
}

/// One past the image of the last of `count` indices.
fn after(step: &Step, count: Poly) -> Poly {
    let last = count - 1;
    match step {
        Step::Stride(stride) => last * Poly::of(&stride.value) + 1,
        Step::Offset(offset) => last + Poly::of(&offset.value) + 1,
        Step::Permute { table, group } => Poly::of(&Expr::end(*table)) * i128::from(*group),
        Step::Grid(grid) => {
            let (row, column) = divided(&last, &Poly::of(&grid.width.symbolic));
            row * Poly::of(&grid.pitch.value) + column * Poly::of(&grid.stride.value) + 1
        }
    }
}

/// A quotient and remainder that read well. After a few nested divisions the dividend is elided.
fn divided(dividend: &Poly, divisor: &Poly) -> (Poly, Poly) {
    const MOST_NODES: usize = 60;
    let (quotient, rest) = dividend.divide(divisor);
    if rest.is_zero() {
        return (quotient, rest);
    }
    if rest.as_constant() == Some(-1) {
        return (quotient - 1, divisor.clone() - 1);
    }
    let (mut dividend, divisor, mut nodes) = (dividend.to_expr(), divisor.to_expr(), 0);
    dividend.walk(&mut |_| nodes += 1);
    if nodes > MOST_NODES {
        dividend = Expr::new(ExprKind::Call("last_index".into(), Vec::new()), dividend.ty(), dividend.loc());
    }
    (Poly::of(&dividend.clone().floor_div(divisor.clone())), Poly::of(&dividend.floor_mod(divisor)))
}

/// `expr` with the variables of the setup replaced by what they mean, less its saturation.
fn in_parameters(expr: &Expr, views: &Views) -> Expr {
    let is_limit =
        |operand: &Expr| operand.as_int().is_some_and(|value| value.abs() >= super::code::LIMIT.into());
    expr.rewrite(&mut |part| match part.kind() {
        ExprKind::Var(var) => views.setup.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Assign(defined, value) if defined == var => {
                Some(in_parameters(&unsaturated(value, &is_limit), views))
            }
            _ => None,
        }),
        _ => None,
    })
}

fn unsaturated(expr: &Expr, is_limit: &dyn Fn(&Expr) -> bool) -> Expr {
    expr.rewrite(&mut |part| match part.kind() {
        ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, value, limit) if is_limit(limit) => {
            Some(value.clone())
        }
        ExprKind::Select(test, _, exact)
            if matches!(test.kind(), ExprKind::Binary(BinaryOp::MulOverflows, ..)) =>
        {
            Some(exact.clone())
        }
        _ => None,
    })
}

//! Puts a loop into a form that lanes can take. A form may need code around it, or hold only under
//! a condition, and is thrown away unless the loop is then vectorised.

use std::collections::BTreeSet;

use super::variables::Vars;
use super::{apart, has_checks, prepare, promote, reroll};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, exposed,
    rewrite_exprs, walk_exprs, walk_stmts,
};

const LONGEST_PERIOD: i128 = 4;

/// `if condition { before; the loop; after } else { otherwise }`.
pub struct Frame {
    pub condition: Expr,
    pub before: Block,
    pub after: Block,
    pub otherwise: Block,
}

impl Frame {
    pub fn always() -> Frame {
        Frame {
            condition: Expr::bool(true),
            before: Block::new(),
            after: Block::new(),
            otherwise: Block::new(),
        }
    }

    pub fn around(self, inside: Block, loc: Loc) -> Block {
        let then = [self.before, inside, self.after].concat();
        if self.condition == Expr::bool(true) {
            then
        } else {
            vec![Stmt::branch(self.condition, then, self.otherwise, loc)]
        }
    }
}

/// A rewrite of a loop with a step of 1, given the variables that are read after it.
type Form = fn(&mut Program, &For, &Vars, Loc) -> Option<(For, Frame)>;

/// The loop with a step of 1 and in every form that applies, its frames from the outermost, and
/// the variables that are then read after it.
pub fn recast(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> (For, Vec<Frame>, Vars) {
    const FORMS: [Form; 5] =
        [reroll::reroll, promote::promote, separate_extremes, unroll_period, apart::test_distances];
    let is_unchecked = !has_checks(&counted.body);
    let (mut counted, mut frames, mut after) =
        (prepare::with_unit_step(program, counted), Vec::new(), after.clone());
    // A form may read ahead of an access, which only its check allows.
    for form in FORMS.into_iter().filter(|_| is_unchecked) {
        if let Some((new, frame)) = form(program, &counted, &after, loc) {
            after.extend(exposed(&frame.after));
            counted = new;
            frames.push(frame);
        }
    }
    (counted, frames, after)
}

/// `if (x < low) low = x; else high = max(x, high)` is two reductions, once `low <= high`.
fn separate_extremes(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Frame)> {
    let (at, (first, second, op, item)) =
        counted.body.iter().enumerate().find_map(|(at, stmt)| Some((at, as_extremes(stmt)?)))?;
    let mut assignments = 0;
    walk_stmts(&counted.body, &mut |stmt| {
        assignments += stmt.defined_vars().iter().filter(|var| [first, second].contains(var)).count()
    });
    let mut body = counted.body.clone();
    let own = Stmt::assign(first, Expr::binary(op, item.clone(), program.read(first)), body[at].loc);
    let other = body[at].blocks()[1][0].clone();
    body.splice(at..=at, [own, other]);
    let (low, high) = if op == BinaryOp::Min { (first, second) } else { (second, first) };
    let frame = Frame {
        condition: program.read(low).at_most(program.read(high)),
        otherwise: vec![counted.clone().at(loc)],
        ..Frame::always()
    };
    (assignments == 2 && !item.uses_any(&Vars::from([first, second])))
        .then(|| (For { body, ..counted.clone() }, frame))
}

/// The variable of each branch, whether the first keeps the `Min` or the `Max`, and the item.
fn as_extremes(stmt: &Stmt) -> Option<(VarId, VarId, BinaryOp, &Expr)> {
    let StmtKind::If { condition, then, otherwise, .. } = &stmt.kind else { return None };
    let ([then], [otherwise], ExprKind::Binary(BinaryOp::Lt, low, high)) =
        (&then[..], &otherwise[..], condition.kind())
    else {
        return None;
    };
    let (StmtKind::Assign(first, item), StmtKind::Assign(second, update)) = (&then.kind, &otherwise.kind)
    else {
        return None;
    };
    let (op, opposite) = match (low.as_var() == Some(*first), high.as_var() == Some(*first)) {
        (_, true) if low == item => (BinaryOp::Min, BinaryOp::Max),
        (true, _) if high == item => (BinaryOp::Max, BinaryOp::Min),
        _ => return None,
    };
    let is_opposite = matches!(update.kind(), ExprKind::Binary(found, a, b) if *found == opposite && a == item && b.as_var() == Some(*second));
    (is_opposite && first != second).then_some((*first, *second, op, item))
}

/// Unrolls a loop with subscripts such as `i / 2` or `i % 3` by their period, which makes them linear.
fn unroll_period(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Frame)> {
    let mut unrolled = counted.clone();
    prepare::forward_offsets(program, &mut unrolled.body);
    let mut periods = BTreeSet::new();
    walk_exprs(&unrolled.body, &mut |part| {
        periods.extend(as_periodic(part).filter(|_| part.uses(counted.var)).map(|(_, by)| by))
    });
    let period =
        *periods.last().filter(|period| **period <= LONGEST_PERIOD && counted.start.as_int().is_some())?;

    let var = program.new_var(program[counted.var].name.clone(), Scalar::Index);
    let length = Expr::int(Scalar::Index, period);
    let mut body = prepare::copies(
        &unrolled,
        &(counted.start.clone() + length.clone() * program.read(var)),
        period as i64,
    );
    let mut is_linear = true;
    rewrite_exprs(&mut body, &mut |part| {
        let (numerator, by) = as_periodic(part).filter(|_| part.uses(var))?;
        let (quotient, rest) = numerator.divide(&Poly::constant(by));
        is_linear &= rest.as_constant().is_some();
        let is_quotient = matches!(part.kind(), ExprKind::Binary(BinaryOp::FloorDiv, ..));
        let rest = rest.as_constant()?;
        Some(
            if is_quotient { quotient + rest.div_euclid(by) } else { Poly::constant(rest.rem_euclid(by)) }
                .to_expr(),
        )
    });
    let end = canonical(
        &(counted.end.clone() - counted.start.clone()).greater(Expr::index(0)).floor_div(length.clone()),
    );
    let rest = For {
        start: canonical(&(counted.start.clone() + length * end.clone())),
        mode: LoopMode::Few,
        ..counted.clone()
    };
    is_linear.then(|| {
        (
            For { var, start: Expr::index(0), end, body, ..*counted },
            Frame { after: vec![rest.at(loc)], ..Frame::always() },
        )
    })
}

/// The numerator and the constant divisor of a floored quotient or remainder.
fn as_periodic(expr: &Expr) -> Option<(Poly, i128)> {
    let ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, a, by) = expr.kind() else { return None };
    let by = by.as_int().filter(|by| *by > 1 && !a.reads_memory())?;
    Some((Poly::of(a), by))
}

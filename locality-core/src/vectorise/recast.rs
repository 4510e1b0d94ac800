//! Puts a loop into a form that lanes can take. A form may need code around it, or hold only under
//! a condition, and is thrown away unless the loop is then vectorised.

use super::divisions;
use super::search;
use crate::analysis::effects::Effects;
use crate::analysis::liveness::carried_vars;
use crate::analysis::stride::Stride;
use crate::ir::Access;
use crate::ir::assigned_vars;
use crate::ir::distinct_accesses;
use crate::rewrite::fold;
use crate::rewrite::iteration;
use crate::vectorise::order;
use crate::vectorise::recompute;
use crate::vectorise::reduction::integer_sums;
use crate::vectorise::trim;
use std::collections::BTreeSet;

use super::{promote, reroll};

use crate::analysis::liveness::exposed;
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::reduction::{Extreme, as_extreme, picked};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, Vars,
    rewrite_exprs, walk_exprs, walk_stmts,
};
use crate::rewrite::{copies, forward_offsets, versions, with_unit_step};

const LONGEST_PERIOD: i128 = 4;

/// `if condition { before; the loop; after } else { otherwise }`.
pub struct Surround {
    pub condition: Expr,
    pub before: Block,
    pub after: Block,
    pub otherwise: Block,
    /// What the condition says.
    pub purpose: &'static str,
}

impl Surround {
    pub fn always() -> Surround {
        Surround {
            condition: Expr::bool(true),
            before: Block::new(),
            after: Block::new(),
            otherwise: Block::new(),
            purpose: "",
        }
    }

    /// For a form that holds only under a condition, with the loop as it was otherwise.
    pub fn version(purpose: &'static str, condition: Expr, counted: &For, loc: Loc) -> Surround {
        Surround { condition, purpose, otherwise: vec![counted.clone().at(loc)], ..Surround::always() }
    }

    pub fn around(self, inside: Block, loc: Loc) -> Block {
        let then = [self.before, inside, self.after].concat();
        if self.otherwise.is_empty() && self.condition != Expr::bool(true) {
            return vec![Stmt::when(self.condition, then, loc)];
        }
        versions(self.purpose, vec![(self.condition, then)], self.otherwise, loc)
    }
}

/// A rewrite of a loop with a step of 1, given the variables that are read after it.
type Form = fn(&mut Program, &For, &Vars, Loc) -> Option<(For, Surround)>;

/// The loop with a step of 1 and in every form that applies, the code around it from the outermost, and
/// the variables that are then read after it.
pub fn recast(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> (For, Vec<Surround>, Vars) {
    const FORMS: [Form; 10] = [
        reroll::reroll,
        promote::promote,
        forwards,
        separate_extremes,
        search::find_latest,
        recompute::recompute,
        trim::trim,
        unroll_period,
        divisions::multiply_by_inverses,
        order::reorder,
    ];
    let Effects { checks, escapes, .. } = Effects::of(&counted.body);
    let (mut counted, mut surrounds, mut after) =
        (with_unit_step(program, counted), Vec::new(), after.clone());
    if !escapes {
        counted.body = super::links::join_links(program, counted.body, &after);
    }
    // A form may read ahead of an access, which only its check allows, and needs the loop to reach its end.
    for form in FORMS.into_iter().filter(|_| !checks && !escapes) {
        if let Some((new, surround)) = form(program, &counted, &after, loc) {
            after.extend(exposed(&surround.after));
            counted = new;
            surrounds.push(surround);
        }
    }
    (counted, surrounds, after)
}

/// Turns round a loop that mostly walks backwards, if its order does not matter.
fn forwards(program: &mut Program, counted: &For, after: &Vars, _: Loc) -> Option<(For, Surround)> {
    let direction = |access: &Access| match access.stride(counted.var) {
        Stride::Near(step) => step.signum() * (1 + i32::from(access.is_store)),
        _ => 0,
    };
    let all = distinct_accesses(&counted.body);
    // A loop around this one may update the same elements again, and would wait for their shuffles.
    let updates_forwards = |store: &Access| {
        store.is_store && direction(store) > 0 && all.iter().any(|load| !load.is_store && load.is_at(store))
    };
    let sums = integer_sums(program, &counted.body);
    let kept = &carried_vars(&counted.body) | &(after & &assigned_vars(&counted.body));
    if !counted.independent
        || !kept.is_subset(&sums)
        || all.iter().any(updates_forwards)
        || all.iter().map(direction).sum::<i32>() >= 0
    {
        return None;
    }
    let mirrored = counted.start.clone() + counted.end.clone() - Expr::index(1) - program.read(counted.var);
    Some((For { body: fold(iteration(counted, &mirrored)), ..counted.clone() }, Surround::always()))
}

/// `if (x < low) low = x; else high = max(x, high)` is two reductions, once `low <= high`.
fn separate_extremes(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Surround)> {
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
    let surround = Surround::version(
        "the least is no greater than the greatest",
        program.read(low).at_most(program.read(high)),
        counted,
        loc,
    );
    (assignments == 2 && !item.uses_any(&Vars::from([first, second])))
        .then(|| (For { body, ..counted.clone() }, surround))
}

/// The variable of each branch, whether the first keeps the `Min` or the `Max`, and the item.
fn as_extremes(stmt: &Stmt) -> Option<(VarId, VarId, BinaryOp, &Expr)> {
    let StmtKind::If { condition, then, otherwise, .. } = &stmt.kind else { return None };
    let ([then], [otherwise]) = (&then[..], &otherwise[..]) else { return None };
    let (StmtKind::Assign(first, item), StmtKind::Assign(second, update)) = (&then.kind, &otherwise.kind)
    else {
        return None;
    };
    let old = Expr::new(ExprKind::Var(*first), item.ty(), stmt.loc);
    let (own, other) = (picked(condition, item, &old)?, as_extreme(update)?);
    let is_plain = |it: &Extreme, var: &VarId| {
        it.is_strict && it.operands[0] == item && it.operands[1].as_var() == Some(*var)
    };
    (own.op != other.op && first != second && is_plain(&own, first) && is_plain(&other, second))
        .then_some((*first, *second, own.op, item))
}

/// Unrolls a loop with subscripts such as `i / 2` or `i % 3` by their period, which makes them linear.
fn unroll_period(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let mut unrolled = counted.clone();
    forward_offsets(program, &mut unrolled.body);
    let mut periods = BTreeSet::new();
    walk_exprs(&unrolled.body, &mut |part| {
        periods.extend(as_periodic(part).filter(|_| part.uses(counted.var)).map(|(_, by)| by))
    });
    let period =
        *periods.last().filter(|period| **period <= LONGEST_PERIOD && counted.start.as_int().is_some())?;

    let var = program.new_var(program[counted.var].name.clone(), Scalar::Index);
    let length = Expr::int(Scalar::Index, period);
    let mut body =
        copies(&unrolled, &(counted.start.clone() + length.clone() * program.read(var)), period as i64)
            .concat();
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
            Surround { after: vec![rest.at(loc)], ..Surround::always() },
        )
    })
}

/// The numerator and the constant divisor of a floored quotient or remainder.
fn as_periodic(expr: &Expr) -> Option<(Poly, i128)> {
    let (a, by) = expr.as_division()?;
    let by = by.as_int().filter(|by| *by > 1 && !a.reads_memory())?;
    Some((Poly::of(a), by))
}

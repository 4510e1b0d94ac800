//! Sweeps in which each point needs the one to its left and the row above, as in Gauss-Seidel or an
//! edit distance. One row is a chain of dependent operations, so several run together, each
//! trailing the one above.

use crate::analysis::dependence::{Dependence, Place};
use crate::ir::{Expr, ExprKind, LoopName, Site, Stmt, StmtKind, any_expr, any_stmt};
use crate::request::steps::{Affine, Distribute, Parallel, Peel, Skew, StripMine, UnrollAndJam};
use crate::request::{Formula, Named, Part};
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::{Inner, Loop};
use crate::schedule::{Outcome, Refusal};

/// Enough chains to keep the adders busy despite their latency.
const ROWS: i64 = 8;
const STEEPEST: i64 = 4;
/// The rows that one thread takes of one step of time.
const BLOCK: i64 = 8 * ROWS;

pub fn plan(plan: &mut Planner, name: &LoopName) {
    let Some(inner) = plan.inner(name) else { return };
    let [.., rows, own] = &inner.loops[..] else { return };
    let sums_in_memory = inner.sums() > inner.carried.len();
    if inner.pivot().is_some()
        || !inner.may_recur()
        || sums_in_memory
        || own.depends_on(rows)
        || own.is_shorter_than(4 * ROWS)
    {
        return;
    }
    let Some(by) = trail(plan, &rows.site, &own.site) else { return };
    if inner.widest.is_float() && !inner.carried.is_empty() {
        plan.attempt("a sweep apart from its sum", |plan| apart_from_sums(plan, rows, own));
        return;
    }
    let body = own.site.counted(&plan.session.program).body.clone();
    peel_borders(plan, &inner, &body);
    // A short chain gains less from company than its branches lose in being harder to predict.
    if !inner.widest.is_float() && branches_on_data(&body) {
        plan.settled.insert(own.name.clone());
        return;
    }
    let time = inner.loops.iter().rev().nth(2).filter(|time| time.is_perfect && plan.session.variant.threads);
    plan.attempt(&format!("a staggered sweep of `{}`", rows.name), |plan| {
        let outermost = time.iter().map(|time| (time.name.clone(), 1));
        let least = outermost.chain([(rows.name.clone(), ROWS), (own.name.clone(), 2 * ROWS * by)]);
        plan.keep_small_apart(least.collect())?;

        if let Some(time) = time {
            plan.attempt("steps of time side by side", |plan| overlap_steps(plan, &time.name, &rows.name));
        }
        plan.apply(Skew { target: own.name.clone(), along: rows.name.clone(), by })?;
        let made = plan.apply(UnrollAndJam { target: rows.name.clone(), by: ROWS })?;
        plan.settled.extend(made.into_iter().chain([own.name.clone()]));
        Ok(())
    });
}

/// A sum over the grid, such as a residual, must keep its order. It follows the sweep a strip of
/// rows behind.
fn apart_from_sums(outer: &mut Planner, rows: &Loop, own: &Loop) -> Outcome {
    let small = outer.keep_small_apart(vec![(rows.name.clone(), 2 * ROWS), (own.name.clone(), 4 * ROWS)])?;
    outer.settled.extend(small);
    let strips = outer.apply(StripMine { target: rows.name.clone(), by: 2 * ROWS })?.remove(0);
    outer.apply(Distribute(own.name.clone()))?;
    outer.apply(Distribute(rows.name.clone()))?;
    let parts = outer.inners(&outer.session.find(&strips)?);
    let sweep = parts.iter().find(|part| part.may_recur() && part.sums() == 0);
    plan(outer, &sweep.ok_or_else(|| Refusal::because("the sum feeds the sweep"))?.last().name);
    Ok(())
}

/// Whether data chooses what the body loads or stores.
fn branches_on_data(body: &[Stmt]) -> bool {
    let mut chooses_loads = |part: &Expr| match part.kind() {
        ExprKind::Select(test, then, otherwise) => {
            test.reads_memory() && (then.reads_memory() || otherwise.reads_memory())
        }
        _ => false,
    };
    let mut is_branch =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::If { condition, .. } if condition.reads_memory());
    any_stmt(body, &mut is_branch) || any_expr(body, &mut chooses_loads)
}

/// Peels off the first row or column where the body tests for it.
fn peel_borders(plan: &mut Planner, inner: &Inner, body: &[Stmt]) {
    for own in &inner.loops[inner.loops.len() - 2..] {
        let is_first = plan.session.program.read(own.var).equals(own.start.clone());
        if any_expr(body, &mut |part| *part == is_first) {
            let made = plan.apply(Peel { target: own.name.clone(), first: 1, last: 0 });
            plan.settled.extend(made.unwrap_or_default());
        }
    }
}

/// How far a row must trail the one above, if both loops carry dependences.
fn trail(plan: &Planner, rows: &Site, columns: &Site) -> Option<i64> {
    let mut trial = plan.session.clone();
    trial.carried(columns).ok()??;
    let is_inside = |found: &&Dependence| {
        matches!(found.source.place, Place::Buffer(_))
            && columns.holds(&found.source.site)
            && columns.holds(&found.sink.site)
    };
    let dependences = trial.dependences(rows).ok()?;
    let trails = dependences.iter().filter(is_inside).filter(|found| found.level() == Some(0)).map(|found| {
        let (down, across) = (found.distances[0].1.least?, found.distances[1].1.least?);
        Some((down - across).div_euclid(down).max(1))
    });
    trails.collect::<Option<Vec<i64>>>()?.into_iter().max().filter(|by| *by <= STEEPEST)
}

/// Each step of time follows two blocks behind the one before, on a thread of its own.
fn overlap_steps(plan: &mut Planner, time: &LoopName, rows: &LoopName) -> Outcome {
    let block = Formula::name(rows) / plan.session.scaled(BLOCK).max(ROWS);
    let keys = vec![Formula::from(2) * Formula::name(time) + block, Formula::name(time)];
    plan.apply(Affine(Named(vec![(Part::body(rows), keys)])))?;
    // These statements are scalar, so fewer of them are worth a thread.
    plan.apply(Parallel { target: time.clone(), grain: plan.grain() / ROWS }).map(drop)
}

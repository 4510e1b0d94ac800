//! Places each statement of a factorisation on the axis of the summed index.

use crate::analysis::effects::is_invariant;
use crate::analysis::liveness::private_vars;
use crate::analysis::poly::Poly;
use crate::analysis::polyhedron::Polyhedron;
use crate::analysis::reduction;
use crate::ir::{Expr, ExprKind, Program, Site, Stmt, VarId};
use crate::schedule::{Outcome, Refusal};

/// One statement that is not a loop, or the whole body of a product's innermost loop.
pub struct Unit {
    pub site: Site,
    /// The value of the summed index at which it runs.
    pub term: Poly,
    /// Whether it gives a sum its first value.
    pub is_start: bool,
    /// For a product, the bounds that tie the summed index to other loops; outermost first.
    pub ties: Vec<Poly>,
}

impl Unit {
    /// The conditions under which the ties hold for all `count` terms from `first`.
    pub fn clear(&self, first: &Poly, count: i64) -> Vec<Poly> {
        let worst = |tie: &Poly| {
            let (slope, rest) = tie.divide(&self.term);
            let last = if slope.constant_term() > 0 { 0 } else { count - 1 };
            // The diagonal itself belongs to the strip, even where the loop reaches it.
            let margin = (rest.constant_term() + 1).max(0);
            rest - margin + slope * (first.clone() + i128::from(last))
        };
        self.ties.iter().map(worst).collect()
    }
}

/// A statement that updates one element or variable again and again.
struct Update {
    site: Site,
    /// The loop that it does so in.
    sum: Site,
}

/// All the statements of a nest.
pub fn units(nest: &Site, program: &Program) -> Outcome<Vec<Unit>> {
    let loops = nest.loops(program);
    let is_odd = |site: &Site| {
        let counted = site.counted(program);
        counted.step != 1
            || site.ancestors().any(|(outer, _)| nest.holds(&outer) && outer.as_loop(program).is_none())
    };
    if let Some(odd) = loops.iter().find(|site| is_odd(site)) {
        let name = odd.name(program);
        return Err(Refusal::because(format!("`{name}` is inside a branch, or does not count by 1")));
    }
    let leaves = nest.search(program, &|stmt| stmt.blocks().is_empty());
    let updates: Vec<Update> = leaves.into_iter().filter_map(|site| update(nest, site, program)).collect();
    let mut units = Vec::new();
    for body in loops.iter().map(|site| site.body(program)) {
        let own = updates.iter().find(|update| body.holds(&update.site) && body.loops(program).is_empty());
        if let Some(unit) = own.and_then(|update| product(nest, &body, update, program)) {
            units.push(unit);
            continue;
        }
        for site in body.each().filter(|site| site.as_loop(program).is_none()) {
            let term = term_of(nest, &site, &updates, program).ok_or_else(|| {
                Refusal::because("a statement lies outside every sum; try `distribute` first")
            })?;
            let is_outside = updates.iter().all(|update| !update.sum.holds(&site));
            let is_start = is_outside && starts_a_sum(&site, &updates, program).is_some();
            units.push(Unit { site, term: Poly::of(&term), is_start, ties: Vec::new() });
        }
    }
    Ok(units)
}

/// The body of an innermost loop as a product, if none is deeper and it has a diagonal.
fn product(nest: &Site, body: &Site, update: &Update, program: &Program) -> Option<Unit> {
    let sites = nest.loops_around(body, program);
    let loops: Vec<_> = sites.iter().map(|site| site.counted(program)).collect();
    let term = update.sum.counted(program).var;
    let is_tie = |bound: &&Poly| {
        bound.uses(term) && loops.iter().any(|other| other.var != term && bound.uses(other.var))
    };
    let mut ties: Vec<Poly> =
        Polyhedron::of(loops.iter().copied()).bounds().filter(is_tie).cloned().collect();
    let depth = |tie: &Poly| loops.iter().rposition(|other| other.var != term && tie.uses(other.var));
    ties.sort_by_key(depth);
    let is_simple = |tie: &Poly| tie.linear_in(term).is_some_and(|(slope, _)| slope.as_constant().is_some());
    // Two ties on the innermost loop would leave two runs of it, on both sides of the product.
    let on_innermost = ties.iter().filter(|tie| depth(tie) == Some(loops.len() - 1)).count();
    let is_deeper = |inner: &Site| nest.loops_around(inner, program).len() >= loops.len();
    let is_deepest = !nest.loops(program).iter().any(is_deeper);
    (is_deepest && !ties.is_empty() && on_innermost <= 1 && ties.iter().all(is_simple)).then(|| Unit {
        site: body.clone(),
        term: Poly::var(term),
        is_start: false,
        ties,
    })
}

fn precedes(first: &Site, second: &Site) -> bool {
    first != second && first.span(second).each().next().is_some_and(|head| head.holds(first))
}

/// What a statement writes, as an expression that reads it.
fn target(stmt: &Stmt, program: &Program) -> Option<Expr> {
    Some(reduction::update(stmt, program)?.0)
}

fn update(nest: &Site, site: Site, program: &Program) -> Option<Update> {
    let stmt = site.stmt(program);
    let own = target(stmt, program)?;
    let sum =
        nest.loops_around(&site, program).into_iter().rfind(|outer| !own.uses(outer.counted(program).var))?;
    if own.as_var().is_some_and(|var| private_vars(program, &sum).contains(&var)) {
        return None;
    }
    let is_restarted = |other: &Stmt| other != stmt && target(other, program).as_ref() == Some(&own);
    let reads_own = |other: &Stmt| other.exprs().iter().any(|expr| expr.contains(&mut |part| *part == own));
    let builds_up =
        !sum.search(program, &reads_own).is_empty() && sum.search(program, &is_restarted).is_empty();
    builds_up.then_some(Update { site, sum })
}

/// The update whose first value the statement at `site` gives.
fn starts_a_sum<'a>(site: &Site, updates: &'a [Update], program: &Program) -> Option<&'a Update> {
    let own = target(site.stmt(program), program);
    // What is computed from a neighbour's result cannot run ahead of it.
    let is_neighbour = |part: &Expr| match (part.kind(), own.as_ref().map(Expr::kind)) {
        (ExprKind::Load(from, at), Some(ExprKind::Load(to, offset))) => from == to && at != offset,
        _ => false,
    };
    if site.stmt(program).exprs().iter().any(|expr| expr.contains(&mut |part| is_neighbour(part))) {
        return None;
    }
    updates
        .iter()
        .find(|update| precedes(site, &update.site) && target(update.site.stmt(program), program) == own)
}

/// The value of the summed index at which a statement runs: its own inside a sum, and otherwise
/// the start of the sum that it prepares or the end of the one that it follows.
fn term_of(nest: &Site, site: &Site, updates: &[Update], program: &Program) -> Option<Expr> {
    if let Some(around) = updates.iter().find(|update| update.sum.holds(site)) {
        return Some(program.read(around.sum.counted(program).var));
    }
    let in_scope: Vec<VarId> =
        nest.loops_around(site, program).iter().map(|s| s.counted(program).var).collect();
    let usable = |bound: &Expr| {
        let bare = in_scope.iter().fold(bound.clone(), |bare, &var| bare.substitute(var, &Expr::index(0)));
        is_invariant(&bare, nest.stmts(program)).then(|| bound.clone())
    };
    let start = |update: &Update| usable(&update.sum.counted(program).start);
    let end = |update: &Update| usable(&update.sum.counted(program).end);
    (starts_a_sum(site, updates, program).and_then(start))
        .or_else(|| updates.iter().rev().filter(|update| precedes(&update.site, site)).find_map(end))
        .or_else(|| updates.iter().filter(|update| precedes(site, &update.site)).find_map(end))
}

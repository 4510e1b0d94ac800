//! Takes the remainders out of a loop that goes round a ring, which moves no iteration.
//!
//! ```text
//!                                        at = p % m; first = 0
//! for i in 0..n  f((p + i) % m)   =>     while first < n
//!                                            past = min(n, first + m - at)
//!                                            for i in first..past  f(at + i - first)
//!                                            at = 0; first = past
//! ```

use super::{copy, versions};
use crate::analysis::facts::Facts;
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{BinaryOp, Block, Expr, ExprKind, For, Loc, Program, Scalar, Stmt, StmtKind, VarId};
use crate::ir::{any_stmt, assigned_vars, rewrite_exprs, walk_exprs};
use std::collections::BTreeMap;

/// A shorter ring, such as the channels of a pixel, keeps its place in a variable instead.
const SHORTEST_RING: i64 = 24;
/// With more places than this the runs get short.
const MOST_PLACES: usize = 8;

/// A remainder that moves by one with each iteration.
struct Place {
    remainder: Expr,
    is_rising: bool,
    length: Expr,
    /// Its value at the start of the next run or iteration.
    next: VarId,
}

impl Place {
    /// Reads the value from which a run starts.
    fn start(&self, program: &mut Program, loc: Loc, out: &mut Block) -> Expr {
        program.define("place", program.read(self.next).cast(Scalar::Index), loc, out)
    }

    fn moved(&self, from: &Expr, by: Expr) -> Expr {
        canonical(&if self.is_rising { from.clone() + by } else { from.clone() - by })
    }

    /// How many iterations there are from here to the edge.
    fn room(&self, from: &Expr) -> Expr {
        if self.is_rising { self.length.clone() - from.clone() } else { from.clone() + Expr::index(1) }
    }

    /// Sets the next start, which is at most one past the edge.
    fn advance(&self, from: &Expr, by: Expr, loc: Loc) -> Stmt {
        let to = self.moved(from, by);
        let wrapped = match self.is_rising {
            true => Expr::select(to.clone().less(self.length.clone()), to, Expr::index(0)),
            false => Expr::select(to.clone().less(Expr::index(0)), self.length.clone() - Expr::index(1), to),
        };
        Stmt::assign(self.next, wrapped.cast(Scalar::I64), loc)
    }
}

/// The loop with no division for the remainders and quotients that follow its variable, if it has any that are
/// worth it. `facts` hold before it.
pub fn round_rings(program: &mut Program, counted: &For, facts: &Facts, loc: Loc) -> Option<Block> {
    let mut counted = Some(counted).filter(|counted| counted.step == 1)?.clone();
    rewrite_exprs(&mut counted.body, &mut flattened);

    // A chain of floats is no shorter in runs, whose ends are hard to predict.
    let is_chain = carried_vars(&counted.body).iter().any(|var| program[*var].ty.scalar.is_float());
    let has_runs = !is_chain && !any_stmt(&counted.body, &mut Stmt::is_loop);
    let places = places(program, &counted, facts, has_runs);
    if places.is_empty() {
        return None;
    }
    let at_start = |place: &Place| facts.simplify(&place.remainder.substitute(counted.var, &counted.start));
    let mut out: Block =
        places.iter().map(|it| Stmt::assign(it.next, at_start(it).cast(Scalar::I64), loc)).collect();
    let are_long = places.iter().map(|place| Expr::index(SHORTEST_RING).at_most(place.length.clone()));
    let runs = has_runs.then(|| (Expr::all(are_long), in_runs(program, &counted, &places, loc)));
    let stepwise = stepwise(program, &counted, &places, loc);
    out.extend(versions("the rings are long", runs.into_iter().collect(), stepwise, loc));
    Some(out)
}

fn as_remainder(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Binary(BinaryOp::FloorMod, dividend, divisor) = expr.kind() else { return None };
    Some((dividend, divisor))
}

/// `(a % m + b) % m` is `(a + b) % m`.
fn flattened(expr: &Expr) -> Option<Expr> {
    let (dividend, divisor) = as_remainder(expr).filter(|_| !expr.ty().is_vector())?;
    let dividend = Poly::of(dividend);
    let (inner, its_dividend) = dividend.atoms().find_map(|atom| {
        let (own, _) = as_remainder(atom).filter(|(_, by)| *by == divisor)?;
        (dividend.divide(&Poly::of(atom)).0.as_constant() == Some(1)).then_some((atom, own))
    })?;
    Some(dividend.replace_atom(inner, &Poly::of(its_dividend)).to_expr().floor_mod(divisor.clone()))
}

fn places(program: &mut Program, counted: &For, facts: &Facts, has_runs: bool) -> Vec<Place> {
    let (mut places, changing) = (Vec::<Place>::new(), assigned_vars(&counted.body));
    walk_exprs(&counted.body, &mut |part| {
        // A quotient stays the same throughout a run.
        let is_wanted = !part.ty().is_vector() && (has_runs || as_remainder(part).is_some());
        let Some((dividend, length)) = part.as_division().filter(|_| is_wanted) else { return };
        let part = &dividend.clone().floor_mod(length.clone());
        let slope = Poly::of(dividend).linear_in(counted.var).and_then(|(slope, _)| slope.as_constant());
        let Some(slope @ (1 | -1)) = slope else { return };
        let is_fixed = part.is_predictable(&changing) && !length.uses(counted.var);
        // A remainder by a constant takes no division.
        let is_worth_it = length.as_int().is_none_or(|length| has_runs && length >= SHORTEST_RING.into());
        if is_fixed
            && is_worth_it
            && places.len() < MOST_PLACES
            && places.iter().all(|it| it.remainder != *part)
        {
            let length = facts.simplify(&length.clone().greater(Expr::index(1)));
            let next = program.new_var("next_place", Scalar::I64);
            places.push(Place { remainder: part.clone(), is_rising: slope > 0, length, next });
        }
    });
    places
}

/// The body with a value for each place.
fn body_at(counted: &For, places: &[Place], values: &[Expr]) -> Block {
    let mut body = counted.body.clone();
    rewrite_exprs(&mut body, &mut |part| {
        Some(values[places.iter().position(|it| it.remainder == *part)?].clone())
    });
    super::fold(body)
}

fn stepwise(program: &mut Program, counted: &For, places: &[Place], loc: Loc) -> Block {
    let mut body = Block::new();
    let starts: Vec<Expr> = places.iter().map(|place| place.start(program, loc, &mut body)).collect();
    body.extend(places.iter().zip(&starts).map(|(place, start)| place.advance(start, Expr::index(1), loc)));
    body.extend(body_at(counted, places, &starts));
    vec![For { body, ..counted.clone() }.at(loc)]
}

fn in_runs(program: &mut Program, counted: &For, places: &[Place], loc: Loc) -> Block {
    let (done, name) = (program.new_label(), program[counted.var].name.clone());
    let (next, mut run) = (program.new_var(format!("{name}_next"), Scalar::I64), Block::new());
    let first =
        program.define(format!("{name}_first"), program.read(next).cast(Scalar::Index), loc, &mut run);
    run.push(Stmt::when(counted.end.clone().at_most(first.clone()), vec![Stmt::exit(done, loc)], loc));
    let starts: Vec<Expr> = places.iter().map(|place| place.start(program, loc, &mut run)).collect();
    let each = || places.iter().zip(&starts);
    let rooms = each().map(|(place, start)| place.room(start));
    let count = rooms.fold(counted.end.clone() - first.clone(), Expr::lesser);
    let count = program.define(format!("{name}_run"), canonical(&count), loc, &mut run);

    let so_far = program.read(counted.var) - first.clone();
    let values: Vec<Expr> = each().map(|(place, start)| place.moved(start, so_far.clone())).collect();
    let (mut body, past) = (body_at(counted, places, &values), first.clone() + count.clone());
    let mut quotients = BTreeMap::new();
    rewrite_exprs(&mut body, &mut |part| {
        let (dividend, divisor) = part.as_division()?;
        places.iter().find(|it| it.remainder.as_division() == Some((dividend, divisor)))?;
        let define =
            || program.define("round", canonical(&part.substitute(counted.var, &first)), loc, &mut run);
        Some(quotients.entry(part.clone()).or_insert_with(define).clone())
    });
    let body = super::fold(body);
    run.extend(copy(program, &[For { start: first, end: past.clone(), body, ..counted.clone() }.at(loc)]));
    run.extend(each().map(|(place, start)| place.advance(start, count.clone(), loc)));
    run.push(Stmt::assign(next, past.cast(Scalar::I64), loc));
    let runs = StmtKind::Labelled(done, vec![StmtKind::Loop(run).at(loc)]).at(loc);
    vec![Stmt::assign(next, counted.start.clone().cast(Scalar::I64), loc), runs]
}

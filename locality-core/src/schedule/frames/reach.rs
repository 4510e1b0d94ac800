//! How far from its own row, or column, an iteration of a stage reaches.
//!
//! The subscript as it is in the interior suggests the answer. That is then widened until it can be
//! proved at the borders too, whether they are clamped, mirrored or skipped.

use super::{Cell, Prover, Stages};
use crate::analysis::bounds::{greatest, least};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, For, VarId};

/// The largest factor by which a stage may shrink or enlarge its frame.
const MOST_SCALE: i128 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Rows,
    Columns,
}

/// `times * variable + low <= over * subscript <= times * variable + high`.
#[derive(Clone, PartialEq)]
pub struct Reach {
    pub times: i128,
    pub over: i128,
    pub low: Poly,
    pub high: Poly,
}

impl Reach {
    /// In terms of the stage's outermost loop for rows, and of the next for columns.
    pub fn of(stages: &Stages, cell: &Cell, axis: Axis, prover: &mut Prover) -> Option<Reach> {
        let subscript = if axis == Axis::Rows { &cell.row } else { &cell.column };
        let (own, inner) = cell.touch.loops.get(axis as usize..)?.split_first()?;
        let counters: Vec<VarId> = cell.touch.loops.iter().map(|counted| counted.var).collect();
        let (usual, inner): (_, Vec<&For>) = (interior(subscript, &counters), inner.iter().collect());
        // A stage of one row, such as a border, has no need to use its variable.
        let is_pinned = own.constant_trips() == Some(1) && !usual.uses(own.var);
        let usual = if is_pinned { usual + Poly::var(own.var) - Poly::of(&own.start) } else { usual };
        let edge = |edge: Option<Poly>, is_high| line(&interior(&edge?, &counters), own.var, is_high);
        let (times, over, low) = edge(least(&usual, &inner, &cell.touch.facts), false)?;
        let (slope, _, high) =
            edge(greatest(&usual, &inner, &cell.touch.facts), true).filter(|it| it.1 == over)?;
        if slope != times || !low.atoms().chain(high.atoms()).all(|atom| stages.is_fixed(atom)) {
            return None;
        }
        let distance = subscript.clone() * over - Poly::var(own.var) * times;
        // A plane's place in its block is the same on both sides, and is not mirrored.
        let centre = shared_terms(&low, &high);
        let (low, high, distance) = (low - centre.clone(), high - centre.clone(), distance - centre.clone());
        if !prover.assumes(&(high.clone() - low.clone())) {
            return None;
        }
        let mut bound = |usual: Poly, mirrored: Poly, distance: Poly| {
            let starts = [
                usual.clone(),
                prover.greatest([usual.clone(), Poly::default()])?,
                prover.greatest([usual, mirrored])?,
            ];
            let mut tries: Vec<Poly> =
                (0..=2 * over).flat_map(|more| starts.clone().map(|it| it + more)).collect();
            tries.sort_by_cached_key(|bound| (prover.usual_value(&bound.to_expr()), bound.clone()));
            tries.dedup();
            let slack = |bound: &Poly| bound.clone() - distance.clone();
            let proved = tries.iter().find(|bound| prover.proves(cell.touch, &slack(bound)));
            proved.or_else(|| tries.iter().find(|bound| prover.ensures(cell.touch, &slack(bound)))).cloned()
        };
        let (above, below) =
            (bound(-low.clone(), high.clone(), -distance.clone())?, bound(high, -low, distance)?);
        Some(Reach { times, over, low: centre.clone() - above, high: centre + below })
    }
}

/// The terms that both have, if they are more than the reach of a filter.
fn shared_terms(low: &Poly, high: &Poly) -> Poly {
    let is_shared = |term: &(&[Expr], i128)| match term {
        ([], constant) => constant.abs() > 4 * MOST_SCALE,
        _ => high.terms().any(|other| other == *term),
    };
    low.terms()
        .filter(is_shared)
        .fold(Poly::default(), |sum, (atoms, by)| sum + Poly::term(atoms.to_vec(), by))
}

/// `poly` with each choice decided for the side that rises with the loops.
fn interior(poly: &Poly, counters: &[VarId]) -> Poly {
    let moves = |atom: &Expr| counters.iter().any(|var| atom.uses(*var));
    let rises = |side: &Poly| side.terms().any(|(atoms, factor)| factor > 0 && atoms.iter().any(moves));
    let of = |operand: &Expr| interior(&Poly::of(operand), counters);
    poly.map_atoms(&mut |atom| match atom.kind() {
        _ if !moves(atom) => None,
        ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | ExprKind::Select(_, a, b) => {
            [of(a), of(b)].into_iter().find(rises)
        }
        ExprKind::Binary(BinaryOp::FloorDiv, a, by) => Some(Poly::of(&of(a).to_expr().floor_div(by.clone()))),
        _ => None,
    })
}

/// `(times, over, rest)` such that `(times * var + rest) / over` bounds `poly` from one side.
fn line(poly: &Poly, var: VarId, is_high: bool) -> Option<(i128, i128, Poly)> {
    let (mut over, mut scaled) = (1, poly.clone());
    if let Some(quotient) = poly.atoms().find(|atom| atom.uses(var) && atom.as_var().is_none()) {
        let ExprKind::Binary(BinaryOp::FloorDiv, dividend, divisor) = quotient.kind() else { return None };
        over = divisor.as_int().filter(|divisor| (1..=MOST_SCALE).contains(divisor))?;
        let (factor, rest) = poly.divide(&Poly::of(quotient));
        scaled = factor * (Poly::of(dividend) - if is_high { 0 } else { over - 1 }) + rest * over;
    }
    let (slope, rest) = scaled.linear_in(var)?;
    Some((slope.as_constant().filter(|times| (1..=MOST_SCALE).contains(times))?, over, rest))
}

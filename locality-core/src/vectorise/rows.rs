//! A row of a block that is written out element by element becomes a loop, and so one vector.
//!
//! ```text
//! for r  { d[8 * r] = f(x[r * ld]); ...; d[8 * r + 7] = f(x[r * ld + 7]) }   =>   for r, for c in 0..8  d[8 * r + c] = f(x[r * ld + c])
//! ```

use super::reroll::{copies, map_offsets};
use crate::analysis::dependence::are_apart;
use crate::analysis::poly::Poly;
use crate::analysis::stride::Stride;
use crate::ir::{Block, Expr, For, Loc, Program, Scalar, Vars, accesses, assigned_vars};

const FEWEST_COLUMNS: usize = 8;

/// The loop with its body as an inner loop. `after` is what is read after an iteration.
pub fn with_row(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> Option<For> {
    // Rows that lie end to end make one plain loop.
    let has_rows = |length: usize| {
        accesses(&counted.body).iter().any(|access| matches!(access.stride(counted.var), Stride::Far(step) if step.as_constant() != Some(length as i128)))
    };
    let live = &assigned_vars(&counted.body) & after;
    let mut cuts = copies(&counted.body, &live)
        .take_while(|bodies| bodies.len() >= FEWEST_COLUMNS && has_rows(bodies.len()));
    let row = cuts.find_map(|bodies| as_row(program, &bodies))?;
    Some(For { body: vec![row.at(loc)], ..counted.clone() })
}

/// The loop whose iterations are `bodies`, if each access stays put or moves to its neighbour.
fn as_row(program: &mut Program, bodies: &[Block]) -> Option<For> {
    let mut second = Vec::new();
    map_offsets(&bodies[1], &mut |offset| {
        second.push(offset.clone());
        Some(offset)
    });
    let (var, mut second) = (program.new_var("column", Scalar::Index), second.into_iter());
    let body = map_offsets(&bodies[0], &mut |offset| {
        let step = second.next()?.exceeds(&offset).filter(|step| step.abs() <= 1)?;
        Some(offset + Poly::var(var) * step)
    })?;
    let is_alike = (0..).zip(bodies).all(|(column, own): (i128, _)| {
        map_offsets(&body, &mut |offset| Some(offset.substitute(var, &Poly::constant(column)))).as_ref()
            == Some(own)
    });
    let mut row = For::new(var, Expr::index(0), Expr::index(bodies.len() as i64), body);
    row.independent = is_alike && are_apart(program, &row);
    row.independent.then_some(row)
}

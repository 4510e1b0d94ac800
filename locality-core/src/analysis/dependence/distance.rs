//! The test for accesses that all move by one step: they meet only if that divides their distance.
//! A distance that is not a constant, as between the halves of an FFT's stage, is left for run time.

use std::collections::BTreeSet;

use crate::analysis::effects::{changed_buffers, sure_accesses};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Expr, For, Program, UnaryOp, accesses, assigned_vars};

const MOST_TESTS: usize = 12;

/// Whether no iteration touches an element that another writes.
pub fn are_apart(program: &Program, counted: &For) -> bool {
    distances(program, counted).is_some_and(|distances| distances.is_empty())
}

/// A condition under which no so many consecutive iterations do.
pub fn are_apart_within(program: &Program, counted: &For, iterations: i64) -> Option<Expr> {
    let most = canonical(&counted.trips()).lesser(Expr::index(iterations));
    let test = |(distance, step): (Poly, u32)| {
        canonical(&(Expr::index(step.into()) * most.clone()))
            .at_most(Expr::unary(UnaryOp::Abs, distance.to_expr()))
    };
    Some(Expr::all(distances(program, counted)?.into_iter().map(test)))
}

/// How far each store is from each other access to its buffer, with the step that both move by.
/// `None` unless testing those tells whether two iterations meet.
fn distances(program: &Program, For { body, var, .. }: &For) -> Option<BTreeSet<(Poly, u32)>> {
    let (changed, sure, assigned) =
        (changed_buffers(program, body), sure_accesses(body), assigned_vars(body));
    let mut sweeps = BTreeSet::new();
    for access in accesses(body).into_iter().filter(|access| changed.contains(&access.buffer)) {
        let is_plain =
            !access.ty.is_vector() && !access.offset.reads_memory() && !access.offset.uses_any(&assigned);
        let step =
            i32::try_from(access.slope(*var)?.as_constant()?).ok().filter(|step| is_plain && *step != 0)?;
        let is_sure = sure.contains(&(access.buffer, access.offset.clone()));
        sweeps.insert((access.buffer, Poly::of(&access.offset), step, access.is_store, is_sure));
    }
    let mut found = BTreeSet::new();
    for (stored, at, step, _, is_sure) in sweeps.iter().filter(|sweep| sweep.3) {
        for (buffer, other, own_step, _, too) in
            sweeps.iter().filter(|sweep| program.may_alias(*stored, sweep.0))
        {
            let distance = other.clone() - at.clone();
            match distance.as_constant() {
                _ if buffer != stored || own_step != step || found.len() > MOST_TESTS => return None,
                Some(fields) if fields == 0 || fields % i128::from(*step) != 0 => {}
                // An offset that is not used may have overflowed.
                None if *is_sure && *too => {
                    _ = found.insert((distance.clone().min(-distance), step.unsigned_abs()))
                }
                _ => return None,
            }
        }
    }
    Some(found)
}

//! Tests at run time that accesses to one buffer lie far enough apart for lanes, where their
//! distance is not known before: the halves of an FFT's stage, or the delay of an echo.

use std::collections::BTreeSet;

use super::has_loop;
use super::memory::{changed_buffers, sure_accesses};
use super::prepare::forward_offsets;
use super::recast::Frame;
use super::variables::Vars;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Access, Expr, For, Loc, LoopMode, Program, Stmt, UnaryOp, VarId, accesses, assigned_vars};

/// No stage of a loop that did not ask for lanes takes more iterations at once.
const WIDEST_STAGE: i64 = 64;
const MOST_TESTS: usize = 12;

pub fn test_distances(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Frame)> {
    if counted.independent || counted.mode != LoopMode::Plain || has_loop(&counted.body) {
        return None;
    }
    let mut body = counted.body.clone();
    forward_offsets(program, &mut body);
    let trips = canonical(&(counted.end.clone() - counted.start.clone()));
    let tests = distances(program, &body, counted.var)?.into_iter().map(|(distance, step)| {
        let reach = canonical(&(Expr::index(step.into()) * trips.clone().lesser(Expr::index(WIDEST_STAGE))));
        reach.at_most(Expr::unary(UnaryOp::Abs, distance.to_expr()))
    });
    let frame =
        Frame { condition: Expr::all(tests), otherwise: vec![counted.clone().at(loc)], ..Frame::always() };
    Some((For { body, independent: true, ..counted.clone() }, frame))
}

/// Whether no two iterations meet, with no need of a test.
pub fn are_always_apart(program: &Program, counted: &For) -> bool {
    distances(program, &counted.body, counted.var).is_some_and(|distances| distances.is_empty())
}

/// How far each store is from each other access to its buffer, with the step that both move by.
/// `None` unless testing those tells whether two iterations meet.
fn distances(program: &Program, body: &[Stmt], var: VarId) -> Option<BTreeSet<(Poly, u32)>> {
    let (changed, sure, assigned) =
        (changed_buffers(program, body), sure_accesses(body), assigned_vars(body));
    let mut sweeps = BTreeSet::new();
    for Access { buffer, offset, ty, is_store } in accesses(body) {
        if changed.contains(&buffer) {
            // An offset that is not used may have overflowed.
            let is_plain = !ty.is_vector() && !offset.reads_memory() && !offset.uses_any(&assigned);
            let is_plain = is_plain && sure.contains(&(buffer, offset.clone()));
            let offset = Some(Poly::of(offset)).filter(|_| is_plain)?;
            let step =
                i32::try_from(offset.linear_in(var)?.0.as_constant()?).ok().filter(|step| *step != 0)?;
            sweeps.insert((buffer, offset, step, is_store));
        }
    }
    let mut found = BTreeSet::new();
    for (stored, at, step, _) in sweeps.iter().filter(|(.., is_store)| *is_store) {
        for (buffer, other, own_step, _) in
            sweeps.iter().filter(|(other, ..)| program.may_alias(*stored, *other))
        {
            let distance = other.clone() - at.clone();
            match distance.as_constant() {
                _ if buffer != stored || own_step != step || found.len() > MOST_TESTS => return None,
                Some(fields) if fields == 0 || fields % i128::from(*step) != 0 => {}
                Some(_) => return None,
                None => _ = found.insert((distance.clone().min(-distance), step.unsigned_abs())),
            }
        }
    }
    Some(found)
}

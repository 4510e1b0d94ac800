//! Turns memory that every iteration uses alike into variables: a small local array, or a result
//! that is accumulated through a pointer.
//!
//! ```text
//! for i  out[0] += x[i]   =>   s = out[0];  for i  s += x[i];  out[0] = s
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::recast::Surround;
use crate::analysis::dependence::are_apart;
use crate::analysis::effects::{changed_buffers, sure_accesses};
use crate::analysis::liveness::exposed;
use crate::analysis::stride::split_field;
use crate::ir::{
    BufferId, BufferKind, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, VarId, Vars, accesses,
    assigned_vars, rewrite_stmts, walk_exprs, walk_stmts,
};
use crate::rewrite::{forward_offsets, keep_in_variables, unroll_short_loops};

const MOST_ELEMENTS: usize = 32;

pub fn promote(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let mut allocated = BTreeSet::new();
    walk_stmts(&counted.body, &mut |stmt| {
        if let StmtKind::Allocate { buffer, .. } = stmt.kind {
            allocated.insert(buffer);
        }
    });
    if counted.independent && allocated.is_empty() {
        return None;
    }
    let mut body = unroll_short_loops(counted.body.clone());
    forward_offsets(program, &mut body);
    let places = fixed_places(program, &body, counted.var, &allocated);
    let elements = places
        .into_iter()
        .flat_map(|(buffer, offsets)| offsets.into_iter().map(move |offset| (buffer, offset)));
    let vars: BTreeMap<(BufferId, Expr), VarId> = elements
        .map(|(buffer, offset)| {
            (
                (buffer, offset),
                program.new_var(format!("{}_item", program[buffer].name), program[buffer].element),
            )
        })
        .collect();
    if vars.is_empty() {
        return None;
    }

    let mut surround = Surround::always();
    let body = rewrite_stmts(keep_in_variables(program, body, &vars), &mut |stmt, out| match &stmt.kind {
        StmtKind::Allocate { buffer, .. } if vars.keys().any(|(promoted, _)| promoted == buffer) => {
            // A pointer that outlives the array may still be read through.
            surround.before.extend(stmt.exprs()[0].as_int().map(|_| stmt.clone()));
            let own = vars.iter().filter(|((promoted, _), _)| promoted == buffer);
            out.extend(own.map(|(_, var)| Stmt::assign(*var, Expr::zero(program[*var].ty), stmt.loc)));
        }
        _ => out.push(stmt),
    });

    let read_first = exposed(&body);
    for ((buffer, offset), var) in vars.iter().filter(|((buffer, _), _)| !allocated.contains(buffer)) {
        let first = if read_first.contains(var) {
            Expr::load(*buffer, offset.clone(), program[*var].ty, loc)
        } else {
            Expr::zero(program[*var].ty)
        };
        surround.before.push(Stmt::assign(*var, first, loc));
        surround.after.push(Stmt::store(*buffer, offset.clone(), program.read(*var), loc));
        surround.condition = counted.start.clone().less(counted.end.clone());
    }
    let mut own = For { body, ..counted.clone() };
    own.independent |= are_apart(program, &own);
    Some((own, surround))
}

/// The offsets of each stored buffer whose accesses all stay put and can be told apart.
fn fixed_places(
    program: &Program,
    body: &[Stmt],
    var: VarId,
    allocated: &BTreeSet<BufferId>,
) -> BTreeMap<BufferId, BTreeSet<Expr>> {
    let (stored, sure, mut changing) =
        (changed_buffers(program, body), sure_accesses(body), assigned_vars(body));
    changing.insert(var);
    let mut places = BTreeMap::<BufferId, BTreeSet<Expr>>::new();
    for access in accesses(body) {
        places.entry(access.buffer).or_default().insert(access.offset.clone());
    }
    places.retain(|buffer, offsets| {
        let is_local = allocated.contains(buffer) && program[*buffer].kind == BufferKind::Local;
        let is_alone = !program.is_aliased(*buffer);
        let is_fixed = |offset: &Expr| match is_local {
            true => offset.as_int().is_some(),
            false => {
                !offset.uses_any(&changing)
                    && !offset.reads_memory()
                    && sure.contains(&(*buffer, offset.clone()))
            }
        };
        let records: BTreeSet<_> = offsets.iter().map(|offset| split_field(*buffer, offset).0).collect();
        let is_ours = is_local || (stored.contains(buffer) && !allocated.contains(buffer));
        is_ours
            && is_alone
            && records.len() == 1
            && offsets.len() <= MOST_ELEMENTS
            && offsets.iter().all(is_fixed)
    });
    // A buffer whose length is asked for, or that is taken in pieces of another type, stays in memory.
    walk_exprs(body, &mut |part| match part.kind() {
        ExprKind::End(buffer) => _ = places.remove(buffer),
        ExprKind::Load(buffer, _) if part.ty() != program[*buffer].element.into() => {
            _ = places.remove(buffer)
        }
        _ => {}
    });
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Store { buffer, value, mask, .. }
            if mask.is_some() || value.ty() != program[*buffer].element.into() =>
        {
            places.remove(buffer);
        }
        _ => {}
    });
    places
}

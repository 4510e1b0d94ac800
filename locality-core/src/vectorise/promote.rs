//! Turns memory that every iteration uses alike into variables: a small local array, or a result
//! that is accumulated through a pointer.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::{Stride, changed_buffers, split_field, stride, sure_accesses};
use super::prepare::{forward_offsets, unroll_short_loops};
use super::recast::Frame;
use super::variables::Vars;
use crate::ir::{
    Access, BufferId, BufferKind, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, VarId, accesses,
    assigned_vars, exposed, rewrite_exprs, rewrite_stmts, walk_exprs, walk_stmts,
};

const MOST_ELEMENTS: usize = 32;

pub fn promote(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Frame)> {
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

    let var_of = |buffer: &BufferId, offset: &Expr| vars.get(&(*buffer, offset.clone())).copied();
    let mut frame = Frame::always();
    let mut body = rewrite_stmts(body, &mut |stmt, out| match &stmt.kind {
        StmtKind::Store { buffer, offset, value, .. } => {
            out.push(
                var_of(buffer, offset).map_or(stmt.clone(), |var| Stmt::assign(var, value.clone(), stmt.loc)),
            );
        }
        StmtKind::Allocate { buffer, .. } if vars.keys().any(|(promoted, _)| promoted == buffer) => {
            // A pointer that outlives the array may still be read through.
            frame.before.extend(stmt.exprs()[0].as_int().map(|_| stmt.clone()));
            let own = vars.iter().filter(|((promoted, _), _)| promoted == buffer);
            out.extend(own.map(|(_, var)| Stmt::assign(*var, Expr::zero(program[*var].ty), stmt.loc)));
        }
        _ => out.push(stmt),
    });
    rewrite_exprs(&mut body, &mut |part| match part.kind() {
        ExprKind::Load(buffer, offset) => var_of(buffer, offset).map(|var| program.read(var)),
        _ => None,
    });

    let read_first = exposed(&body);
    for ((buffer, offset), var) in vars.iter().filter(|((buffer, _), _)| !allocated.contains(buffer)) {
        let first = if read_first.contains(var) {
            Expr::load(*buffer, offset.clone(), program[*var].ty, loc)
        } else {
            Expr::zero(program[*var].ty)
        };
        frame.before.push(Stmt::assign(*var, first, loc));
        frame.after.push(Stmt::store(*buffer, offset.clone(), program.read(*var), loc));
        frame.condition = counted.start.clone().less(counted.end.clone());
    }
    let independent = counted.independent || keeps_to_own_records(program, &body, counted.var);
    Some((For { body, independent, ..counted.clone() }, frame))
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

/// Whether each stored buffer is accessed only within one record of each iteration's own.
fn keeps_to_own_records(program: &Program, body: &[Stmt], var: VarId) -> bool {
    let (stored, changing) = (changed_buffers(program, body), assigned_vars(body));
    let (mut seen, mut is_own) = (BTreeMap::<BufferId, Vec<_>>::new(), true);
    for Access { buffer, offset, .. } in accesses(body) {
        if stored.contains(&buffer) {
            let (record, field) = split_field(buffer, offset);
            let width = match stride(offset, var, &Vars::from([var])) {
                Stride::Near(step) if !offset.uses_any(&changing) && !offset.reads_memory() => {
                    i128::from(step.abs())
                }
                _ => 0,
            };
            let others = seen.entry(buffer).or_default();
            others.push((record.clone(), field));
            is_own &= others.iter().all(|(other, at)| *other == record && (field - at).abs() < width);
            is_own &= stored.iter().all(|other| *other == buffer || !program.may_alias(*other, buffer));
        }
    }
    is_own
}

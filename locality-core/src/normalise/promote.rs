//! Turns local buffers that are only accessed at constant offsets into variables.
//!
//! ```text
//! t[0] = a; t[1] = b; y = t[0] * t[1]   =>   t_0 = a; t_1 = b; y = t_0 * t_1
//! ```

use std::collections::BTreeMap;

use super::bits::{repeat_byte, retype};
use super::locals::{Local, plain_locals};
use super::propagate::constant_address;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, rewrite_stmts,
};

/// Returns whether it promoted any.
pub fn promote_locals(program: &mut Program) -> bool {
    if !program.buffers.iter().any(|buffer| buffer.kind == BufferKind::Local) {
        return false;
    }
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| out.push(as_typed_copy(program, &stmt).unwrap_or(stmt)))
    });
    let promotable = plain_locals(program).into_iter().filter(|(_, local)| local.is_scalars());
    let slots: Slots = promotable.map(|(buffer, local)| (buffer, new_vars(program, buffer, local))).collect();
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| replace(program, &slots, stmt, out))
    });
    !slots.is_empty()
}

/// `memcpy(&x, p, sizeof x)` and its reverse as a load and a store.
fn as_typed_copy(program: &Program, stmt: &Stmt) -> Option<Stmt> {
    let StmtKind::CopyBytes { to, from, bytes } = &stmt.kind else { return None };
    let scalar = [to, from]
        .into_iter()
        .filter_map(|pointer| Some(&program[constant_address(pointer)?.0]))
        .find(|buffer| {
            buffer.kind == BufferKind::Local && bytes.as_int() == Some(buffer.element.bytes().into())
        })?
        .element;
    // Unlike a typed access, a copy may be at any alignment.
    let is_plain = scalar == Scalar::Pointer || scalar.bytes() == 1;
    let ty = if is_plain { scalar.into() } else { Scalar::U8.lanes(scalar.bytes()) };
    let side = |pointer: &Expr| if constant_address(pointer).is_some() { scalar.into() } else { ty };
    let value = Expr::new(ExprKind::Deref(from.clone()), side(from), stmt.loc).bitcast(side(to));
    Some(StmtKind::StoreThrough { pointer: to.clone(), value }.at(stmt.loc))
}

fn new_vars(program: &mut Program, buffer: BufferId, local: Local) -> BTreeMap<i128, VarId> {
    let name = program[buffer].name.clone();
    let is_whole = local.accesses.len() == 1;
    let vars = local.accesses.into_iter().enumerate().map(|(position, (start, ty))| {
        (start, program.new_var(if is_whole { name.clone() } else { format!("{name}_{position}") }, ty))
    });
    vars.collect()
}

/// For each promoted buffer, the variable at each offset.
type Slots = BTreeMap<BufferId, BTreeMap<i128, VarId>>;

fn replace(program: &Program, slots: &Slots, mut stmt: Stmt, out: &mut Block) {
    let locate =
        |pointer: &Expr| constant_address(pointer).and_then(|(buffer, at)| Some((slots.get(&buffer)?, at)));
    let slot = |pointer: &Expr| locate(pointer).map(|(vars, at)| vars[&at]);
    for expr in stmt.exprs_mut() {
        *expr = expr.rewrite(&mut |part| match part.kind() {
            ExprKind::Deref(pointer) => Some(retype(program.read(slot(pointer)?).at(part.loc()), part.ty())),
            _ => None,
        });
    }
    let fill = |var: &VarId, byte: &Expr| {
        let ty = program[*var].ty;
        let value = match ty.scalar {
            Scalar::Pointer => Expr::zero(ty),
            scalar => repeat_byte(byte.clone(), scalar).splat(ty.lanes),
        };
        Stmt::assign(*var, value, stmt.loc)
    };
    match &stmt.kind {
        StmtKind::Allocate { buffer, .. } if slots.contains_key(buffer) => {
            out.extend(slots[buffer].values().map(|var| fill(var, &Expr::zero(Scalar::U8))));
        }
        StmtKind::StoreThrough { pointer, value } => match slot(pointer) {
            Some(var) => out.push(Stmt::assign(var, retype(value.clone(), program[var].ty), stmt.loc)),
            None => out.push(stmt),
        },
        StmtKind::FillBytes { to, value, bytes } => match locate(to).zip(bytes.as_int()) {
            Some(((vars, at), bytes)) => {
                out.extend(vars.range(at..at + bytes).map(|(_, var)| fill(var, value)))
            }
            None => out.push(stmt),
        },
        _ => out.push(stmt),
    }
}

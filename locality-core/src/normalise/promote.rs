//! Turns local buffers that are only accessed at constant offsets into variables.

use std::collections::BTreeMap;

use super::bits::{repeat_byte, retype};
use super::propagate::constant_address;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, Type, VarId, rewrite_stmts,
    walk_stmts,
};

/// Returns whether it promoted any.
pub fn promote_locals(program: &mut Program) -> bool {
    if !program.buffers.iter().any(|buffer| buffer.kind == BufferKind::Local) {
        return false;
    }
    let mut uses = Uses::default();
    program.edit_bodies(|program, body| {
        let body =
            rewrite_stmts(body, &mut |stmt, out| out.push(as_typed_copy(program, &stmt).unwrap_or(stmt)));
        // Functions share no variables, so what a second one uses must stay.
        let mut own = Uses::default();
        walk_stmts(&body, &mut |stmt| own.stmt(program, stmt));
        for (buffer, local) in own.0 {
            uses.0.entry(buffer).and_modify(|shared| shared.must_stay = true).or_insert(local);
        }
        body
    });
    let promotable = uses.0.into_iter().filter(|(_, local)| local.is_promotable());
    let slots: Slots = promotable.map(|(buffer, local)| (buffer, local.into_vars(program, buffer))).collect();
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

/// How one buffer is used. Offsets count bytes.
#[derive(Default)]
struct Local {
    /// `None` unless it is a local buffer of constant size.
    bytes: Option<i128>,
    accesses: BTreeMap<i128, Type>,
    /// The start and end of each `memset`.
    fills: Vec<(i128, i128)>,
    must_stay: bool,
}

impl Local {
    fn is_promotable(&self) -> bool {
        let Some(bytes) = self.bytes.filter(|bytes| *bytes >= 0 && !self.must_stay) else { return false };
        let mut free_from = 0;
        for (&start, ty) in &self.accesses {
            let end = start + i128::from(ty.bytes());
            let is_cut = |edge: i128| start < edge && edge < end;
            if start < free_from || self.fills.iter().any(|(from, to)| is_cut(*from) || is_cut(*to)) {
                return false;
            }
            free_from = end;
        }
        free_from <= bytes && self.fills.iter().all(|(from, to)| 0 <= *from && *to <= bytes)
    }

    fn into_vars(self, program: &mut Program, buffer: BufferId) -> BTreeMap<i128, VarId> {
        let name = program[buffer].name.clone();
        let is_whole = self.accesses.len() == 1;
        let vars = self.accesses.into_iter().enumerate().map(|(position, (start, ty))| {
            (start, program.new_var(if is_whole { name.clone() } else { format!("{name}_{position}") }, ty))
        });
        vars.collect()
    }
}

#[derive(Default)]
struct Uses(BTreeMap<BufferId, Local>);

impl Uses {
    fn stmt(&mut self, program: &Program, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Allocate { buffer, length, .. } if program[*buffer].kind == BufferKind::Local => {
                let local = self.0.entry(*buffer).or_default();
                local.must_stay |= length.as_int().is_none();
                local.bytes = length.as_int();
                self.expr(length);
            }
            StmtKind::StoreThrough { pointer, value } => {
                self.access(pointer, value.ty());
                self.expr(value);
            }
            StmtKind::FillBytes { to, value, bytes } if value.as_int().is_some() => {
                match constant_address(to).zip(bytes.as_int()) {
                    Some(((buffer, start), bytes)) => {
                        self.0.entry(buffer).or_default().fills.push((start, start + bytes));
                    }
                    None => [to, bytes].into_iter().for_each(|expr| self.expr(expr)),
                }
            }
            _ => stmt.exprs().into_iter().for_each(|expr| self.expr(expr)),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Deref(pointer) => self.access(pointer, expr.ty()),
            ExprKind::Address(buffer) => self.0.entry(*buffer).or_default().must_stay = true,
            _ => expr.for_each_operand(&mut |operand| self.expr(operand)),
        }
    }

    fn access(&mut self, pointer: &Expr, ty: Type) {
        let Some((buffer, start)) = constant_address(pointer) else { return self.expr(pointer) };
        let local = self.0.entry(buffer).or_default();
        let first = *local.accesses.entry(start).or_insert(ty);
        let has_plain_bits = |ty: Type| !matches!(ty.scalar, Scalar::Pointer | Scalar::Bool);
        local.must_stay |=
            first != ty && !(first.bytes() == ty.bytes() && has_plain_bits(first) && has_plain_bits(ty));
    }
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

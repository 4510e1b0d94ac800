//! Passes the fields of the state as scalars. One that is assigned is a variable, and goes back
//! when the call returns.
//!
//! ```text
//! s->sum += x   =>   sum = self.sum; sum += x; self.sum'[0] = sum
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::super::pointers::{Effect, Pointee, PointsTo, Stored, Touch, WORD, touches};
use super::super::propagate::address_at;
use super::supply::Supplier;
use crate::ir::{
    Block, BufferId, BufferKind, Cell, Expr, ExprKind, Loc, Program, Scalar, Statics, Stmt, StmtKind, Supply,
    Type, VarId, falls_through, rewrite_exprs, rewrite_stmts,
};

/// Any more stay in memory.
const MOST_FIELDS: usize = 128;

type Root = Option<(BufferId, i64)>;

/// The name of the field or global at an offset of a block.
pub fn name_at(program: &Program, statics: &Statics, root: Root, block: BufferId, offset: i64) -> String {
    let (start, name) = match root.filter(|(root, _)| *root == block) {
        Some((_, base)) => {
            let fields = statics.fields.iter().map(|(at, name)| (base + *at as i64, name.as_str()));
            fields.take_while(|(at, _)| *at <= offset).last().unwrap_or((offset, "self"))
        }
        None => (0, program[block].name.as_str()),
    };
    match name {
        // The state is `void`, or no struct.
        "" => format!("byte_{}", offset - start),
        _ if offset <= start => name.to_owned(),
        _ => format!("{name}_{}", offset - start),
    }
}

/// The one place that a pointer leads to.
fn sure_place(at: &Pointee) -> Option<(BufferId, i64)> {
    let block = at.buffers.first().filter(|_| at.buffers.len() == 1 && !at.may_be_null)?;
    Some((*block, at.reach.constant()?))
}

struct Field {
    at: Pointee,
    ty: Type,
    is_written: bool,
}

/// The places that every access which meets them reads or writes whole, and as one type.
fn find_fields(
    program: &Program,
    points_to: &PointsTo,
    statics: &Statics,
    root: Root,
) -> BTreeMap<(BufferId, i64), Field> {
    let in_function = |(id, function): (usize, &crate::ir::Function)| {
        touches(&function.body, points_to).into_iter().map(move |touch| (id, touch))
    };
    let all: Vec<(usize, Touch)> = program.functions.iter().enumerate().flat_map(in_function).collect();
    // A field past the end of its struct need not exist.
    let is_in_struct = |(block, offset): &(BufferId, i64)| match root {
        Some((root, base)) if root == *block => (base..base + statics.bytes as i64).contains(offset),
        _ => statics.buffers.contains(block) && *offset >= 0,
    };
    let mut fields = BTreeMap::new();
    for (_, touch) in &all {
        if let (Some(place), Some(ty)) = (sure_place(&touch.at).filter(is_in_struct), touch.ty)
            && !ty.is_vector()
            && fields.len() < MOST_FIELDS
        {
            let field = fields.entry(place).or_insert(Field { at: touch.at.clone(), ty, is_written: false });
            field.is_written |= touch.effect == Effect::Write;
        }
    }
    fields.retain(|place, field| {
        all.iter().all(|(function, touch)| match touch.effect {
            Effect::Free => !touch.at.buffers.contains(&place.0),
            _ if !touch.at.meets(touch.bytes, &field.at, field.ty.bytes().into()) => true,
            _ => {
                sure_place(&touch.at) == Some(*place)
                    && touch.ty == Some(field.ty)
                    && (*function == 0 || !field.is_written)
            }
        })
    });
    fields
}

pub fn pass_fields(
    program: &mut Program,
    supplier: &mut Supplier,
    statics: &Statics,
    root: Root,
    stored: &Stored,
) {
    let points_to = PointsTo::of_program(program, stored);
    let all = program.functions.iter().flat_map(|function| touches(&function.body, &points_to));
    let mut unfit: BTreeSet<BufferId> =
        all.filter(|it| it.effect == Effect::Free).flat_map(|it| it.at.buffers).collect();
    unfit.extend(statics.buffers.iter().copied().chain(root.map(|(root, _)| root)));
    let (mut values, mut vars) = (BTreeMap::new(), BTreeMap::<_, VarId>::new());
    let (mut opening, mut closing) = (Block::new(), Block::new());
    for ((block, offset), field) in find_fields(program, &points_to, statics, root) {
        let (name, cell) = (
            name_at(program, statics, root, block, offset),
            Cell { block: block.number(), offset: offset as u64 },
        );
        let is_pointer = field.ty.scalar == Scalar::Pointer;
        let held = if is_pointer { Scalar::U64 } else { field.ty.scalar };
        let address = address_at(block, offset.into()).expect("an offset fits 64 bits");
        let recalled =
            |word| Expr::new(ExprKind::Recalled(address.clone(), word), Scalar::Pointer, Loc::NONE);
        let target = is_pointer.then(|| points_to.of(&recalled(Expr::zero(held))));
        let sole = target
            .as_ref()
            .filter(|_| !field.is_written)
            .and_then(|it| sole_block(program, it, &field.at, stored));
        let sole = sole.filter(|it| !unfit.contains(it));
        let is_simple = |it: &Pointee| {
            it.buffers.len() == 1 && it.buffers.iter().all(|it| program[*it].kind == BufferKind::Kept)
        };
        let step = target.filter(is_simple).map(|it| it.alignment);
        let value = match (sole, step) {
            (None, Some(step)) => {
                recalled(supplier.scalar(program, &name, Scalar::I64, Supply::Offset(cell, step)))
            }
            (Some(target), _) => {
                supplier.behind.insert(target, cell);
                Expr::new(ExprKind::Address(target), Scalar::Pointer, Loc::NONE)
            }
            (None, None) => {
                let given = supplier.scalar(program, &name, held, Supply::Field(cell));
                if is_pointer { recalled(given) } else { given }
            }
        };
        values.insert((block, offset), value.clone());
        if field.is_written || (is_pointer && sole.is_none()) {
            let var = program.new_var(&name, field.ty);
            opening.push(Stmt::assign(var, value, Loc::NONE));
            vars.insert((block, offset), var);
            if field.is_written {
                let next = supplier.slice(program, &format!("{name}'"), held, Supply::NextField(cell));
                let pointer = Expr::new(ExprKind::Address(next), Scalar::Pointer, Loc::NONE);
                closing.push(StmtKind::StoreThrough { pointer, value: program.read(var) }.at(Loc::NONE));
            }
        }
    }
    let mut is_entry = true;
    program.edit_bodies(|program, mut body| {
        let place = |pointer: &Expr| sure_place(&points_to.of(pointer));
        let var = |pointer: &Expr| vars.get(&place(pointer)?).filter(|_| is_entry).copied();
        rewrite_exprs(&mut body, &mut |part| match part.kind() {
            ExprKind::Deref(pointer) => {
                var(pointer).map(|var| program.read(var)).or(values.get(&place(pointer)?).cloned())
            }
            _ => None,
        });
        if is_entry {
            body.extend(falls_through(&body).then(|| StmtKind::Return(Vec::new()).at(Loc::NONE)));
            body = rewrite_stmts(body, &mut |stmt, out| match &stmt.kind {
                StmtKind::StoreThrough { pointer, value } => {
                    out.push(
                        var(pointer).map_or(stmt.clone(), |var| Stmt::assign(var, value.clone(), stmt.loc)),
                    );
                }
                StmtKind::Return(_) => out.extend(closing.iter().cloned().chain([stmt])),
                _ => out.push(stmt),
            });
            body.splice(0..0, opening.clone());
        }
        is_entry = false;
        body
    });
    super::super::simplify(program);
}

/// The block whose start `held` is, if only the field `at` ever points into it.
fn sole_block(program: &Program, held: &Pointee, at: &Pointee, stored: &Stored) -> Option<BufferId> {
    let block = *held.buffers.first().filter(|_| held.buffers.len() == 1 && !held.may_be_moved)?;
    let is_elsewhere = |(holder, cells): (&BufferId, &BTreeMap<_, Pointee>)| {
        let is_other = |cell: &super::super::pointers::Reach| {
            !at.buffers.contains(holder) || cell.span(WORD) != at.reach.span(WORD)
        };
        program[*holder].kind.is_in_table()
            && cells.iter().any(|(cell, held)| held.buffers.contains(&block) && is_other(cell))
    };
    (program[block].kind == BufferKind::Kept && !stored.iter().any(is_elsewhere)).then_some(block)
}

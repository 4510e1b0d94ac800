//! Makes a kernel of one function of a handle. What all its functions may leave in memory decides
//! which memory is state. Each block of that becomes a parameter, and so does each field that is
//! only ever named.
//!
//! ```text
//! f(filter *s, float *y) { for i in 0..s->n  y[i] = s->taps[i] }
//!     =>   f(float *y, int self.n, float *self.taps) { for i in 0..self.n  y[i] = self.taps[i] }
//! ```

mod classes;
mod fields;
mod supply;

use std::collections::BTreeSet;

use super::pointers::{PointsTo, Stored, remove_pointers};
use super::propagate::{address_at, constant_address};
use crate::diagnostic::Result;
use crate::ir::{BufferId, BufferKind, ExprKind, Program, Statics, rewrite_exprs};
use crate::request::{Duty, Handle};
use crate::target::layout::DataLayout;
use classes::Classes;
use supply::Supplier;

/// `programs` are the handle's functions from `lower`, and `own` is the position of the one that is wanted.
pub fn normalise_method(
    mut programs: Vec<Program>,
    statics: &Statics,
    handle: &Handle,
    own: usize,
    layout: &DataLayout,
) -> Result<Program> {
    let duties: Vec<Duty> = handle.functions.iter().map(|function| function.duty).collect();
    let names: Vec<String> = statics.buffers.iter().map(|it| programs[0][*it].name.clone()).collect();
    in_turn(&mut programs, |_, program| super::open_up(program));
    let classes = Classes::of(&programs, &duties, statics)?;
    in_turn(&mut programs, |position, program| classes.apply(position, program));
    let stored = stored_by_all(&programs);
    let written = classes.written(&programs, &stored);

    let mut program = programs.swap_remove(own);
    let root = root(&program, statics, &stored);
    statics.buffers.iter().zip(names).for_each(|(buffer, name)| program[*buffer].name = name);
    name_blocks(&mut program, statics, root, &stored, &classes);
    let mut supplier = Supplier::new(&mut program, &classes, own, &written)?;
    if duties[own] != Duty::New {
        name_the_root(&mut program, statics, root);
        fields::pass_fields(&mut program, &mut supplier, statics, root, &stored);
    }
    let inherited = supplier.pass_blocks(&mut program, stored, &written)?;
    remove_pointers(&mut program, layout, &inherited)?;
    super::finish(&mut program);
    super::mark_written_slices(&mut program);
    supplier.close(&mut program, &written)?;
    Ok(program)
}

/// Edits each program while they share their tables, so that a buffer is the same in all.
fn in_turn(programs: &mut [Program], mut edit: impl FnMut(usize, &mut Program)) {
    let tables = |program: &Program| (program.vars.clone(), program.buffers.clone(), program.label_count);
    let mut latest = tables(&programs[0]);
    for (position, program) in programs.iter_mut().enumerate() {
        (program.vars, program.buffers, program.label_count) = latest;
        edit(position, program);
        latest = tables(program);
    }
    for program in programs {
        (program.vars, program.buffers, program.label_count) = latest.clone();
    }
}

/// The pointers that any sequence of calls may leave in memory.
fn stored_by_all(programs: &[Program]) -> Stored {
    let (mut stored, mut unchanged) = (Stored::new(), 0);
    for program in programs.iter().cycle() {
        let found = PointsTo::of_program(program, &stored).stored;
        unchanged = if found == stored { unchanged + 1 } else { 1 };
        stored = found;
        if unchanged >= programs.len() {
            break;
        }
    }
    stored
}

/// The block and offset that the state's pointer has, if those are always the same.
fn root(program: &Program, statics: &Statics, stored: &Stored) -> Option<(BufferId, i64)> {
    let held = stored.get(&statics.pointer?)?.values().next()?;
    let [root] = Vec::from_iter(held.buffers.iter().copied())[..] else { return None };
    (program[root].kind == BufferKind::Kept).then_some((root, held.reach.constant()?))
}

fn name_the_root(program: &mut Program, statics: &Statics, root: Option<(BufferId, i64)>) {
    let (Some(pointer), Some((root, offset))) = (statics.pointer, root) else { return };
    rewrite_exprs(program.body_mut(), &mut |part| match part.kind() {
        ExprKind::Deref(from) if constant_address(from) == Some((pointer, 0)) => {
            address_at(root, offset.into())
        }
        _ => None,
    });
    super::simplify(program);
}

/// Names each block after the field or global that points at it, for messages and generated C.
fn name_blocks(
    program: &mut Program,
    statics: &Statics,
    root: Option<(BufferId, i64)>,
    stored: &Stored,
    classes: &Classes,
) {
    // A slice of the caller's keeps the name of its parameter.
    let borrowed = classes.all.iter().filter(|(_, class)| !class.borrowed.is_empty()).map(|(id, _)| id);
    let mut named: BTreeSet<BufferId> = borrowed.chain(&statics.buffers).copied().collect();
    named.extend(root.map(|(root, _)| root).inspect(|root| program[*root].name = "self".to_owned()));
    let holders = root.map(|(root, _)| root).into_iter().chain(statics.buffers.iter().copied());
    let cells =
        holders.flat_map(|holder| stored.get(&holder).into_iter().flatten().map(move |cell| (holder, cell)));
    let mut cells: Vec<_> = cells.collect();
    cells.sort_by_key(|(_, (_, held))| held.may_be_moved);
    for (holder, (reach, held)) in cells {
        let name = fields::name_at(program, statics, root, holder, reach.span(1).0);
        for block in held.buffers.iter().filter(|it| classes.all.contains_key(it) && named.insert(**it)) {
            program[*block].name = name.clone();
        }
    }
}

//! Brings every kernel to one form: helpers inlined, and pointers as buffers and offsets.

mod best_so_far;
mod bits;
mod contexts;
mod first_pass;
mod fix;
mod inline;
mod locals;
mod members;
mod mirrors;
mod partial_sums;
mod pointers;
mod promote;
mod propagate;
mod recurrence;

mod select;
mod state;
mod structure;
mod unions;
mod unroll;

use crate::target::layout::DataLayout;
pub use fix::fix;
pub use mirrors::study_mirrors;
pub use state::normalise_method;

use crate::diagnostic::Result;
use crate::ir::ParamKind;
use crate::ir::{Binding, BufferKind, ExprKind, Program, StmtKind, walk_stmts};
use crate::rewrite::split_variables;

/// Turns what `lower` gives into a program without pointers, whose only calls are recursive.
pub fn normalise(mut program: Program, layout: &DataLayout) -> Result<Program> {
    open_up(&mut program);
    if unions::join_parts(&mut program, layout) && promote::promote_locals(&mut program) {
        simplify(&mut program);
    }
    pointers::remove_pointers(&mut program, layout, &Default::default())?;
    finish(&mut program);
    mark_written_slices(&mut program);
    Ok(program)
}

/// Inlines helpers, and makes variables of all the local memory that can be.
fn open_up(program: &mut Program) {
    name_heap_buffers(program);
    inline::inline_helpers(program);
    simplify(program);
    if program.buffers.iter().any(|buffer| buffer.kind == BufferKind::Heap) {
        // What a helper allocates is known only once its own test for `NULL` has gone.
        simplify(program);
    }
    // A promoted variable may hold the address of another local, which is then promoted in turn.
    let passes = [
        promote::promote_locals,
        contexts::localise_context,
        members::split_structs,
        members::unmark_arrays,
        unroll::unroll_over_pointer_arrays,
    ];
    while passes.iter().any(|pass| pass(program)) {
        simplify(program);
    }
    // The second time is for what was two passes behind.
    for _ in 0..2 {
        if first_pass::peel_first_passes(program) {
            simplify(program);
        }
    }
}

fn simplify(program: &mut Program) {
    propagate::propagate(program);
    structure::tidy_control_flow(program);
    split_variables(program);
}

/// The passes that need a program without pointers.
fn finish(program: &mut Program) {
    simplify(program);
    select::form_selects(program);
    recurrence::update_directly(program);
    best_so_far::keep_best_items(program);
    partial_sums::join_partial_sums(program);
    simplify(program);
    inline::drop_unused_functions(program);
}

/// Names each `malloc` after the pointer that takes its result, for messages and generated C.
fn name_heap_buffers(program: &mut Program) {
    let Program { functions, buffers, vars, .. } = program;
    for function in functions {
        walk_stmts(&function.body, &mut |stmt| {
            if let StmtKind::Assign(var, value) = &stmt.kind
                && let ExprKind::Address(buffer) = *value.kind()
                && buffers[buffer.0 as usize].kind == BufferKind::Heap
            {
                buffers[buffer.0 as usize].name = vars[var.0 as usize].name.clone();
            }
        });
    }
}

/// Where the body is unknown, `const` alone has decided.
fn mark_written_slices(program: &mut Program) {
    if program.body().iter().any(|stmt| stmt.kind == StmtKind::CallOriginal) {
        return;
    }
    for position in 0..program.params.len() {
        let Binding::Buffer(buffer) = program.params[position].1 else { continue };
        let is_written = program.is_written(buffer);
        if let ParamKind::Slice { written, .. } | ParamKind::Rows { written, .. } =
            &mut program.params[position].0.kind
        {
            *written = is_written;
        }
    }
}

//! Views: how a buffer as the kernel sees it lies in the caller's memory.
//!
//! `attach` turns a variant's transforms into `Views` and leaves the kernel in its own indices,
//! where it stays while it is scheduled and placed. [`view`] then defines each buffer's valid
//! range and writes its view into every access.

mod access;

mod attach;
mod chain;

mod fault;
mod formula;
mod forward;
mod guard;

mod length;
mod map;

mod prefetch;
mod probe;
mod range;
mod scan;
mod shape;
mod split;
mod tables;
mod terms;
mod valid;
mod version;
mod width;

use crate::ir::assigned_vars;
use crate::ir::read_vars;
pub(crate) use attach::attach;

pub(crate) use formula::Scope;
pub(crate) use length::lengths;
pub(crate) use shape::confine;
pub(crate) use tables::view_tables;
pub(crate) use width::row_lengths;

use std::collections::BTreeMap;

use crate::context::Context;
use crate::ir::FaultKind;
use crate::ir::{Block, BufferId, Expr, ExprKind, Program, Stmt, StmtKind, rewrite_exprs, rewrite_stmts};
use crate::mapping::Views;
use crate::rewrite::dispatch;
use range::Range;

/// The valid offsets of each view.
pub struct Ranges(BTreeMap<BufferId, Range>);

/// Writes the views into the program, which from then on accesses the caller's memory. Its checks
/// are still about the kernel's offsets, until `explain_faults`. `needs` bound those, where known.
pub fn view(
    program: &mut Program,
    views: &Views,
    needs: &[(BufferId, Expr)],
    context: &mut Context,
) -> Ranges {
    let is_fast = context.isa.is_some();
    for viewed in &views.viewed {
        dispatch(program, viewed.buffer);
    }
    if is_fast {
        // Divisions can then leave the loops that they are in.
        views
            .widths()
            .into_iter()
            .for_each(|width| program.require(Expr::index(0).less(width), "rows are not empty"));
    }
    let (mut setup, mut ranges) = (views.setup.clone(), BTreeMap::new());
    for viewed in &views.viewed {
        let need = needs.iter().find(|(buffer, _)| *buffer == viewed.buffer).map(|(_, need)| need);
        ranges.extend(valid::ranges(viewed, need, program, context, &mut setup));
    }
    insert_setup(program, views, setup);
    for view in views.viewed.iter().flat_map(|viewed| &viewed.stack) {
        access::fuse(program, view, is_fast);
    }
    define_ranges(program, views, &ranges);
    program.params = views.params.clone();
    if is_fast {
        version::version_strides(program, views, context);
        split::split_at_block_edges(program, &views.widths());
        prefetch::prefetch(program, views, &context.target.machine);
    }
    Ranges(ranges)
}

/// Makes each failed check of a view an error about the caller's arguments. That takes jumps, which
/// `vectorise` could not tell from the kernel's own.
pub(crate) fn explain_faults(program: &mut Program, views: &Views, ranges: &Ranges) {
    views.viewed.iter().flat_map(|viewed| &viewed.stack).for_each(|view| fault::translate(program, view));
    define_ranges(program, views, &ranges.0);
}

/// Writes each view's formula into every access and nothing more, as the thesis does. All checks
/// go, so the result is safe only for slices that are long enough.
pub fn paste(program: &mut Program, views: &Views) {
    insert_setup(program, views, views.setup.clone());
    let mut ranges = BTreeMap::new();
    for viewed in &views.viewed {
        dispatch(program, viewed.buffer);
        for view in &viewed.stack {
            access::fuse(program, view, true);
            ranges.insert(view.logical, Range::everything());
        }
    }
    let unchecked = |block: Block| {
        rewrite_stmts(block, &mut |stmt, out| match &stmt.kind {
            StmtKind::Check(_, fault) if !matches!(fault.kind, FaultKind::Assertion | FaultKind::Abort) => {}
            StmtKind::Require(..) => {}
            _ => out.push(stmt),
        })
    };
    program.prologue = unchecked(std::mem::take(&mut program.prologue));
    program.edit_bodies(|_, body| unchecked(body));
    define_ranges(program, views, &ranges);
    program.params = views.params.clone();
}

/// Puts `setup` in the prologue: after the sizes that it may read, and before any use of a range.
fn insert_setup(program: &mut Program, views: &Views, setup: Block) {
    let mut is_range = |part: &Expr| match part.kind() {
        ExprKind::Begin(buffer) | ExprKind::End(buffer) => views.of(*buffer).is_some(),
        _ => false,
    };
    let is_size =
        |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.contains(&mut is_range));
    // The views of tables have put their part there already.
    let read = read_vars(&setup);
    let is_read = |stmt: &Stmt| !assigned_vars(std::slice::from_ref(stmt)).is_disjoint(&read);
    let after_read = program.prologue.iter().rposition(is_read).map_or(0, |last| last + 1);
    let position = program.prologue.iter().take_while(is_size).count().max(after_read);
    program.prologue.splice(position..position, setup);
}

fn define_ranges(program: &mut Program, views: &Views, ranges: &BTreeMap<BufferId, Range>) {
    if ranges.is_empty() {
        return;
    }
    let mut replace = |expr: &Expr| match expr.kind() {
        ExprKind::Present(buffer) => views
            .of(*buffer)
            .map(|viewed| Expr::new(ExprKind::Present(viewed.memory()), expr.ty(), expr.loc())),
        _ => with_ranges(expr, ranges),
    };
    rewrite_exprs(&mut program.prologue, &mut replace);
    program.functions.iter_mut().for_each(|function| rewrite_exprs(&mut function.body, &mut replace));
}

/// The value of a `Begin` or `End` that has one in `ranges`.
fn with_ranges(expr: &Expr, ranges: &BTreeMap<BufferId, Range>) -> Option<Expr> {
    match expr.kind() {
        ExprKind::Begin(buffer) => ranges.get(buffer).map(|range| range.begin.clone()),
        ExprKind::End(buffer) => ranges.get(buffer).map(|range| range.end.clone()),
        _ => None,
    }
}

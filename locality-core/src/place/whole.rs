//! Stages all that the kernel touches of a buffer, once, around the whole call.
//!
//! ```text
//! kernel(x)   =>   copy x to t; kernel(t); copy t to x
//! ```

use std::collections::BTreeSet;

use super::copy::{Scratch, each_scalar, each_unit, valid_part};
use super::replay::replay;
use crate::analysis::bounds::Interval;
use crate::analysis::facts::Facts;
use crate::analysis::uses::uses_in;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, ExprKind, Function, FunctionId, Loc, Program, Scalar, Stmt, StmtKind,
    rewrite_exprs, rewrite_stmts,
};
use crate::mapping::Viewed;
use crate::rewrite::dispatch;

/// `kernel` is the fast version before it was scheduled, whose loops are the simplest to replay.
pub fn stage(program: &mut Program, viewed: &Viewed, region: Interval, kernel: Option<&Program>, loc: Loc) {
    dispatch(program, viewed.buffer);
    let (name, group) = (program[viewed.buffer].name.clone(), program[viewed.buffer].group);
    let is_from_start = [Expr::index(0), Expr::begin(viewed.buffer)].contains(&region.begin);
    let valid = valid_part(region, viewed.buffer, program);
    let mut top = Block::new();
    let begin = match kernel {
        Some(_) if is_from_start && viewed.starts_at_zero() => Expr::index(0),
        _ => program.define(format!("{name}_first"), valid.begin, Loc::NONE, &mut top),
    };
    let region =
        Interval { end: program.define(format!("{name}_past"), valid.end, Loc::NONE, &mut top), begin };
    let length = region.end.clone() - region.begin.clone();
    let scratch = Scratch::new(program, viewed.buffer, region.begin.clone(), loc);
    top.push(scratch.allocate(length.clone()));

    // An access through a checked view may fail, so none is made ahead of the kernel's own.
    let is_lazy = viewed.is_checked() && viewed.is_read();
    let by_element = viewed.stores_whole_elements();
    let mut after = match kernel {
        _ if !viewed.is_written() => Some(Block::new()),
        Some(kernel) if !is_lazy && !by_element && !viewed.accumulates() => {
            replay_kernel(kernel, &scratch, program)
        }
        _ => None,
    };
    // One sweep over all that was gathered costs less than several over parts of it.
    let sweeps = |block: &Block| {
        uses_in(program, block, viewed.buffer, &Facts::default())
            .iter()
            .filter_map(|site| Some(site.innermost()?.var))
            .collect::<BTreeSet<_>>()
            .len()
    };
    if after.as_ref().is_none_or(|block| sweeps(block) > 1)
        && viewed.is_read()
        && viewed.stack.iter().all(|view| view.keeps_bits)
    {
        after = Some(vec![each_scalar(&region, group, loc, program, &mut |at| scratch.scatter(at, 1))]);
    }
    let marks =
        after.is_none().then(|| program.new_buffer(format!("{name}_written"), Scalar::U8, BufferKind::Local));
    top.extend(marks.map(|buffer| StmtKind::Allocate { buffer, length, zeroed: true }.at(loc)));
    program.prologue.extend(top);

    program.edit_bodies(|program, body| {
        let body = scratch.redirect(body);
        let Some(marks) = marks else { return body };
        let mut body = mark_stores(program, body, scratch.buffer, marks);
        if is_lazy {
            load_lazily(&mut body, &scratch, marks);
        }
        body
    });
    if (viewed.is_read() && !is_lazy) || by_element {
        let gather = if viewed.is_read() {
            scratch.gather(&region, group, program)
        } else {
            clear(&scratch, &region, program)
        };
        program.body_mut().insert(0, gather);
    }
    let marked = marks.map(|marks| vec![scatter_marked(&scratch, &region, marks, by_element, program)]);
    before_returning(program, after.or(marked).unwrap_or_default());
}

fn replay_kernel(kernel: &Program, scratch: &Scratch, program: &mut Program) -> Option<Block> {
    let facts = Facts::at_entry(kernel);
    let stores = |function: &Function| {
        uses_in(kernel, &function.body, scratch.viewed, &facts).iter().any(|site| site.is_store)
    };
    if kernel.functions[1..].iter().any(stores) {
        return None;
    }
    let names: Vec<BufferId> =
        kernel.buffer_ids().filter(|&buffer| kernel.may_alias(buffer, scratch.viewed)).collect();
    replay(kernel.body(), &names, &facts, scratch, program)
}

fn clear(scratch: &Scratch, region: &Interval, program: &mut Program) -> Stmt {
    let zero = Expr::zero(program[scratch.buffer].element);
    each_scalar(region, 1, scratch.loc, program, &mut |at| {
        Stmt::store(scratch.buffer, scratch.offset(&at), zero.clone(), scratch.loc)
    })
}

fn mark_stores(program: &mut Program, body: Block, scratch: BufferId, marks: BufferId) -> Block {
    rewrite_stmts(body, &mut |mut stmt, out| {
        let mut mark = None;
        if let StmtKind::Store { buffer, offset, value, mask } = &mut stmt.kind
            && *buffer == scratch
        {
            // The store may change what its own offset and mask read.
            for operand in mask.iter_mut().chain([&mut *offset]).filter(|operand| operand.reads_memory()) {
                *operand = program.define("operand".to_owned(), operand.clone(), Loc::NONE, out);
            }
            let lanes = value.ty().lanes;
            let mask = mask.clone().map(|mask| if lanes > 1 { mask.cast(Scalar::I8) } else { mask });
            let value = Expr::int(Scalar::U8, 1).splat(lanes);
            mark = Some(StmtKind::Store { buffer: marks, offset: offset.clone(), value, mask }.at(stmt.loc));
        }
        out.push(stmt);
        out.extend(mark);
    })
}

fn is_marked(marks: BufferId, at: Expr) -> Expr {
    Expr::load(marks, at, Scalar::U8, Loc::NONE).cast(Scalar::Bool)
}

/// Makes each load take an element that was not yet stored from the view.
fn load_lazily(body: &mut Block, scratch: &Scratch, marks: BufferId) {
    rewrite_exprs(body, &mut |expr| {
        let ExprKind::Load(buffer, offset) = expr.kind() else { return None };
        let lane = |lane: u32| {
            let at = match offset.ty().is_vector() {
                true => offset.clone().lane(lane).cast(Scalar::Index),
                false => offset.clone() + Expr::index(lane.into()),
            };
            let load = |buffer: BufferId, at: Expr| Expr::load(buffer, at, expr.scalar(), expr.loc());
            let viewed = load(scratch.viewed, at.clone() + scratch.origin.clone());
            Expr::select(is_marked(marks, at.clone()), load(scratch.buffer, at), viewed)
        };
        (*buffer == scratch.buffer).then(|| match expr.ty().lanes {
            1 => lane(0),
            lanes => Expr::new(ExprKind::Vector((0..lanes).map(lane).collect()), expr.ty(), expr.loc()),
        })
    });
}

fn scatter_marked(
    scratch: &Scratch,
    region: &Interval,
    marks: BufferId,
    by_element: bool,
    program: &mut Program,
) -> Stmt {
    let group = program[scratch.viewed].group;
    each_unit(region, group, scratch.loc, program, &mut |first, _| {
        let at = |field: u32| first.clone() + Expr::index(field.into());
        let was_stored = |field: u32| is_marked(marks, scratch.offset(&at(field)));
        let copy = |condition: Expr, field: u32, lanes: u32| {
            Stmt::branch(condition, vec![scratch.scatter(at(field), lanes)], Vec::new(), scratch.loc)
        };
        match by_element {
            true => vec![copy(Expr::any((0..group).map(was_stored)), 0, group)],
            false => (0..group).map(|field| copy(was_stored(field), field, 1)).collect(),
        }
    })
}

/// Runs `after` wherever the entry returns, once its results are computed.
fn before_returning(program: &mut Program, after: Block) {
    if after.is_empty() {
        return;
    }
    let types = program[FunctionId::ENTRY].results.clone();
    let results: Vec<_> = types.into_iter().map(|ty| program.new_var("result", ty)).collect();
    let end = program.new_label();
    let mut body = rewrite_stmts(std::mem::take(program.body_mut()), &mut |stmt, out| match stmt.kind {
        StmtKind::Return(values) => {
            out.extend(
                results.iter().zip(values).map(|(result, value)| Stmt::assign(*result, value, stmt.loc)),
            );
            out.push(Stmt::exit(end, stmt.loc));
        }
        _ => out.push(stmt),
    });
    body.pop_if(|last| last.kind == StmtKind::Exit(end));
    let mut whole: Block = results
        .iter()
        .map(|&result| Stmt::assign(result, Expr::zero(program[result].ty), Loc::NONE))
        .collect();
    whole.push(StmtKind::Labelled(end, body).at(Loc::NONE));
    whole.extend(after);
    whole.push(
        StmtKind::Return(results.into_iter().map(|result| program.read(result)).collect()).at(Loc::NONE),
    );
    *program.body_mut() = whole;
}

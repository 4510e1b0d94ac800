//! Turns a failed check of a logical offset into an error about the caller's arguments.

use super::probe::probe;
use crate::ir::FaultKind;
use crate::ir::{
    Argument, Binding, Block, Expr, Fault, For, Function, FunctionId, Loc, LoopMode, Program, Scalar, Stmt,
    StmtKind, rewrite_stmts,
};
use crate::mapping::View;
use crate::mapping::code::{LIMIT, clamp};

/// A body may have thousands of checks, so they share one diagnosis.
pub fn translate(program: &mut Program, view: &View) {
    let prologue = std::mem::take(&mut program.prologue);
    program.prologue = translate_in_place(prologue, view, program);
    // No jump may leave a parallel loop, so each has a diagnosis of its own.
    let body = rewrite_stmts(std::mem::take(program.body_mut()), &mut |mut stmt, out| {
        if let StmtKind::For(For { mode: LoopMode::Parallel, body, .. }) = &mut stmt.kind {
            *body = with_diagnosis_at_end(std::mem::take(body), view, program);
        }
        out.push(stmt);
    });
    *program.body_mut() = with_diagnosis_at_end(body, view, program);

    // A recursive function stays small, so that the C compiler can inline it into itself.
    let (function, mut first) = (FunctionId(program.functions.len() as u32), None);
    for recursive in &mut program.functions[1..] {
        recursive.body = on_failure(std::mem::take(&mut recursive.body), view, &mut |offset, loc| {
            first = first.or(Some(loc));
            let arguments = vec![Argument::Value(offset.cast(Scalar::I64))];
            let call = StmtKind::Call { function, arguments, results: Vec::new() };
            vec![call.at(loc), Stmt::check(Expr::bool(false), FaultKind::Overflow, loc)]
        });
    }
    if let Some(loc) = first {
        let at = program.new_var("outside", Scalar::I64);
        let body = diagnose(view, program.read(at).cast(Scalar::Index), loc, program);
        let name = format!("outside_{}", program[view.logical].name);
        program.functions.push(Function { name, params: vec![Binding::Var(at)], results: Vec::new(), body });
    }
}

/// Gives each check of `block` a diagnosis of its own.
pub fn translate_in_place(block: Block, view: &View, program: &mut Program) -> Block {
    on_failure(block, view, &mut |offset, loc| diagnose(view, offset, loc, program))
}

fn with_diagnosis_at_end(body: Block, view: &View, program: &mut Program) -> Block {
    let (at, failed, done) =
        (program.new_var("outside", Scalar::I64), program.new_label(), program.new_label());
    let mut first = None;
    let mut body = on_failure(body, view, &mut |offset, loc| {
        first = first.or(Some(loc));
        vec![Stmt::assign(at, offset.cast(Scalar::I64), loc), Stmt::exit(failed, loc)]
    });
    let Some(loc) = first else { return body };
    body.push(Stmt::exit(done, Loc::NONE));
    let mut block = vec![
        Stmt::assign(at, Expr::zero(Scalar::I64), Loc::NONE),
        StmtKind::Labelled(failed, body).at(Loc::NONE),
    ];
    block.extend(diagnose(view, program.read(at).cast(Scalar::Index), loc, program));
    vec![StmtKind::Labelled(done, block).at(Loc::NONE)]
}

/// Replaces each bounds check of the view by a branch to what `handle` makes of its offset. A view
/// that reaches only the same element of memory needs none.
fn on_failure(block: Block, view: &View, handle: &mut dyn FnMut(Expr, Loc) -> Block) -> Block {
    let is_direct =
        view.reaches().all(|reach| reach.buffer == Some(view.memory) && reach.path.steps.is_empty());
    rewrite_stmts(block, &mut |mut stmt, out| {
        if let StmtKind::Check(condition, fault) = &mut stmt.kind
            && fault.buffer == Some(view.logical)
        {
            fault.buffer = Some(view.memory);
            if let (FaultKind::OutOfBounds, Some(offset), false) = (fault.kind, &fault.offset, is_direct) {
                stmt =
                    Stmt::branch(!condition.clone(), handle(offset.clone(), stmt.loc), Vec::new(), stmt.loc);
            }
        }
        out.push(stmt);
    })
}

/// Code that fails with what is wrong with `offset` or, if that is itself in bounds, with the first
/// invalid element on the way to it. If that is in bounds too, it overlaps an earlier one.
fn diagnose(view: &View, offset: Expr, loc: Loc, program: &mut Program) -> Block {
    let (begin, end) = (Expr::begin(view.logical), Expr::end(view.logical));
    let edge = Expr::select(offset.clone().less(begin.clone()), begin - Expr::index(1), end);
    let mut block = Block::new();
    for scalar in [offset, edge] {
        let element = program.new_var("element", Scalar::Index);
        let group = Expr::index(program[view.logical].group.into());
        block.push(Stmt::assign(element, clamp(scalar.floor_div(group), 2 * LIMIT), loc));
        let check = |condition: Expr, fault: Fault| Stmt::check(condition, fault, loc);
        block.extend(probe(view, &program.read(element), &check, program).0);
    }
    let kind = if view.write.is_some() { FaultKind::Overlap } else { FaultKind::Overflow };
    block.push(Stmt::check(Expr::bool(false), Fault { kind, buffer: Some(view.memory), offset: None }, loc));
    block
}

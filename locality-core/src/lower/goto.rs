//! Turns jumps to marks into structured control.
//!
//! While a function is lowered, a C label is a [`mark`] and a `goto` is an `Exit` to its label. A
//! jump backward becomes a loop, and a jump forward an exit from a block that ends at the mark. A
//! jump into a nested block sets a flag, lands before that block, and is steered inward by the flag.
//!
//! Jumps that cross one another nest those loops and blocks as deep as there are marks, which later
//! stages pay for many times over. A block with such jumps is left to [`dispatch`].

use std::collections::BTreeMap;

use super::convert::negate;
use super::dispatch::{dispatch, is_tangled};
use crate::ir::{
    Block, Expr, Label, Loc, Program, Scalar, Stmt, StmtKind, VarId, any_stmt, exits_to, rewrite_stmts,
    walk_stmts,
};

/// Each mark that is entered from outside its block costs a flag, and a pass over the function.
const MOST_ENTERED: usize = 8;

/// Where jumps to `label` land: a labelled block with nothing in it.
pub fn mark(label: Label, loc: Loc) -> Stmt {
    StmtKind::Labelled(label, Block::new()).at(loc)
}

pub fn marked(stmt: &Stmt) -> Option<Label> {
    match &stmt.kind {
        StmtKind::Labelled(label, block) if block.is_empty() => Some(*label),
        _ => None,
    }
}

pub fn exit_counts(block: &[Stmt]) -> BTreeMap<Label, usize> {
    let mut counts = BTreeMap::new();
    walk_stmts(block, &mut |stmt| {
        if let StmtKind::Exit(label) = stmt.kind {
            *counts.entry(label).or_default() += 1;
        }
    });
    counts
}

fn retarget(block: Block, from: Label, to: Label) -> Block {
    rewrite_stmts(block, &mut |stmt, out| {
        out.push(if stmt.kind == StmtKind::Exit(from) { Stmt::exit(to, stmt.loc) } else { stmt });
    })
}

/// A function's body without marks.
pub fn structure(program: &mut Program, mut body: Block) -> Block {
    if entered_marks(&mut body).len() > MOST_ENTERED {
        let mut flat = Block::new();
        flatten(program, body, &mut flat);
        body = flat;
    }
    body = lift_marks(program, body);
    each_marked_block(&mut body, &mut |block| {
        if is_tangled(block) { dispatch(program, block) } else { close_loops(program, block) }
    });
    // A jump forward may now lead into one of the new loops.
    body = lift_marks(program, body);
    each_marked_block(&mut body, &mut close_blocks);
    body
}

/// Edits each block that has a mark of its own, inner blocks first.
fn each_marked_block(block: &mut Block, edit: &mut dyn FnMut(&mut Block)) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| each_marked_block(inner, edit));
    if block.iter().any(|stmt| marked(stmt).is_some()) {
        edit(block);
    }
}

/// The marks that a jump from outside their block leads to.
fn entered_marks(body: &mut Block) -> Vec<Label> {
    let (totals, mut entered) = (exit_counts(body), Vec::new());
    each_marked_block(body, &mut |block| {
        let own = exit_counts(block);
        entered.extend(block.iter().filter_map(marked).filter(|label| own.get(label) != totals.get(label)));
    });
    entered
}

/// Turns each statement that holds a mark into jumps, so that every mark stands in `out` itself.
fn flatten(program: &mut Program, block: Block, out: &mut Block) {
    for stmt in block {
        let loc = stmt.loc;
        if !stmt.blocks().into_iter().any(|inner| any_stmt(inner, &mut |stmt| marked(stmt).is_some())) {
            out.push(stmt);
            continue;
        }
        match stmt.kind {
            StmtKind::If { condition, then, otherwise, .. } => {
                let (second, end) = (program.new_label(), program.new_label());
                out.push(Stmt::branch(negate(condition), vec![Stmt::exit(second, loc)], Block::new(), loc));
                flatten(program, then, out);
                out.extend((!otherwise.is_empty()).then(|| Stmt::exit(end, loc)));
                out.push(mark(second, loc));
                flatten(program, otherwise, out);
                out.push(mark(end, loc));
            }
            StmtKind::Loop(body) => {
                let start = program.new_label();
                out.push(mark(start, loc));
                flatten(program, body, out);
                out.push(Stmt::exit(start, loc));
            }
            StmtKind::Labelled(end, body) => {
                flatten(program, body, out);
                out.push(mark(end, loc));
            }
            _ => unreachable!("`lower` makes no other statement with a block"),
        }
    }
}

/// Moves marks outward until every jump stands inside the block of its mark.
fn lift_marks(program: &mut Program, mut body: Block) -> Block {
    let totals = exit_counts(&body);
    for label in entered_marks(&mut body) {
        let flag = program.new_var("jumping", Scalar::Bool);
        let set = |value, loc| Stmt::assign(flag, Expr::bool(value), loc);
        body = rewrite_stmts(body, &mut |stmt, out| {
            let (loc, is_mark) = (stmt.loc, marked(&stmt) == Some(label));
            out.extend((stmt.kind == StmtKind::Exit(label)).then(|| set(true, loc)));
            out.push(stmt);
            out.extend(is_mark.then(|| set(false, loc)));
        });
        Lift { label, flag, outside: totals[&label] }.out_of(program, &mut body);
        body.insert(0, set(false, body[0].loc));
    }
    body
}

/// The move of one mark.
struct Lift {
    label: Label,
    flag: VarId,
    /// The jumps to it from outside the blocks that it has left so far.
    outside: usize,
}

impl Lift {
    /// Tells whether the mark has left `block`, and must now stand before the statement that holds it.
    fn out_of(&mut self, program: &mut Program, block: &mut Block) -> bool {
        let Some(at) = block.iter_mut().position(|stmt| self.reaches(program, stmt)) else { return false };
        let loc = block[at].loc;
        if marked(&block[at]) != Some(self.label) {
            block.insert(at, mark(self.label, loc));
        }
        self.outside -= exit_counts(block).get(&self.label).unwrap_or(&0);
        if self.outside == 0 {
            return false;
        }
        let inner = program.new_label();
        block[at] = mark(inner, loc);
        *block = retarget(std::mem::take(block), self.label, inner);
        block.insert(
            0,
            Stmt::branch(program.read(self.flag), vec![Stmt::exit(inner, loc)], Block::new(), loc),
        );
        true
    }

    /// Whether `stmt` is the mark, or the mark has just left it.
    fn reaches(&mut self, program: &mut Program, stmt: &mut Stmt) -> bool {
        if marked(stmt) == Some(self.label) {
            return true;
        }
        let Some(arm) = stmt.blocks_mut().into_iter().position(|inner| self.out_of(program, inner)) else {
            return false;
        };
        if let StmtKind::If { condition, .. } = &mut stmt.kind {
            let flag = program.read(self.flag);
            *condition = if arm == 0 { flag | condition.clone() } else { !flag & condition.clone() };
        }
        true
    }
}

/// Makes a loop from each mark to the last statement that jumps back to it.
fn close_loops(program: &mut Program, block: &mut Block) {
    // The statements after the one at hand, last first, and the last that jumps to each label.
    let mut rest = Block::new();
    let mut last_jump = BTreeMap::new();
    while let Some(stmt) = block.pop() {
        if let Some(label) = marked(&stmt)
            && let Some(&end) = last_jump.get(&label)
        {
            let body = rest.drain(end..).rev().collect();
            rest.push(repeat(program, body, label, stmt.loc));
            last_jump.values_mut().for_each(|at: &mut usize| *at = end.min(*at));
        }
        for label in exit_counts(std::slice::from_ref(&stmt)).into_keys() {
            last_jump.entry(label).or_insert(rest.len());
        }
        rest.push(stmt);
    }
    block.extend(rest.into_iter().rev());
}

fn repeat(program: &mut Program, mut body: Block, label: Label, loc: Loc) -> Stmt {
    let out = program.new_label();
    let leave = Stmt::exit(out, loc);
    let is_jump = |block: &[Stmt]| matches!(block, [only] if only.kind == StmtKind::Exit(label));
    match body.last_mut().map(|last| &mut last.kind) {
        Some(StmtKind::Exit(target)) if *target == label => drop(body.pop()),
        Some(StmtKind::If { condition, then, otherwise, .. }) if is_jump(then) && otherwise.is_empty() => {
            (*condition, *then) = (negate(condition.clone()), vec![leave]);
        }
        _ => body.push(leave),
    }
    if exits_to(&body, label) {
        let again = program.new_label();
        body = vec![StmtKind::Labelled(again, retarget(body, label, again)).at(loc)];
    }
    StmtKind::Labelled(out, vec![StmtKind::Loop(body).at(loc)]).at(loc)
}

/// Makes a labelled block from the first statement that jumps to each mark, up to the mark.
fn close_blocks(block: &mut Block) {
    let mut first_jump = BTreeMap::new();
    for stmt in std::mem::take(block) {
        let Some(label) = marked(&stmt) else {
            for label in exit_counts(std::slice::from_ref(&stmt)).into_keys() {
                first_jump.entry(label).or_insert(block.len());
            }
            block.push(stmt);
            continue;
        };
        if let Some(start) = first_jump.remove(&label) {
            let skipped = block.split_off(start);
            block.push(StmtKind::Labelled(label, skipped).at(stmt.loc));
            first_jump.values_mut().for_each(|at| *at = start.min(*at));
        }
    }
}

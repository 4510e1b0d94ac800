//! Loops that may stop early. A probe first asks of a whole vector whether any of its iterations
//! would leave. If none would, the vector runs with no such test; else the scalar loop takes over.
//!
//! ```text
//! for i                          for i by 8
//!     if x[i] == 0  break   =>       if any(x[i..] == 0)  go on from i one by one
//!     s += x[i]                      s += x[i..]
//! ```

use std::collections::BTreeSet;

use super::Obstacle;
use super::stages::Builder;
use crate::analysis::effects::{Effects, changed_buffers, escapes};
use crate::analysis::liveness::exposed;
use crate::analysis::reduction::picked;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Label, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId, Vars,
    any_expr, any_stmt, assigned_scalars, falls_through, loaded_buffers, rewrite_stmts, stored_buffers,
    walk_stmts,
};
use crate::rewrite::{Renaming, remove_dead_code};

/// Takes the ways out of `body` away, and gives the probe, which jumps to `leave` where one would be taken.
pub fn split_off_probe(
    program: &mut Program,
    body: &mut Block,
    leave: Label,
    is_independent: bool,
) -> Result<Block, Obstacle> {
    let Effects { exits, .. } = Effects::of(body);
    let Some(last) = body.iter().rposition(escapes) else { return Ok(Block::new()) };
    let probe = rewrite_stmts(body[..=last].to_vec(), &mut |stmt, out| match stmt.kind {
        _ if is_way_out(&stmt, &exits) => out.push(Stmt::exit(leave, stmt.loc)),
        StmtKind::Store { .. } | StmtKind::Check(..) | StmtKind::Prefetch { .. } => {}
        _ => out.push(stmt),
    });
    let probe = remove_dead_code(probe, &Vars::new());
    if !exposed(&probe).is_disjoint(&assigned_scalars(body)) {
        return Err(Obstacle::Other("whether it stops depends on a value from earlier iterations"));
    }
    if any_stmt(&probe, &mut Stmt::is_loop) || any_expr(&probe, &mut Expr::may_trap) {
        return Err(Obstacle::Other("it takes a loop or a division to tell whether it stops"));
    }
    let (read, kept) = (loaded_buffers(&probe), without_ways_out(body, &exits));
    let stored_first = stored_buffers(&without_ways_out(&body[..=last], &exits));
    let is_stale = |buffer| stored_first.iter().any(|stored| program.may_alias(*stored, buffer));
    let changes = !is_independent && !read.is_disjoint(&changed_buffers(program, body));
    if changes || read.into_iter().any(is_stale) {
        return Err(Obstacle::Other("whether it stops depends on what it stores"));
    }
    *body = kept;
    Ok(Renaming::of(program, &probe).with_vars(program, assigned_scalars(&probe)).copy(&probe))
}

fn is_way_out(stmt: &Stmt, exits: &BTreeSet<Label>) -> bool {
    matches!(stmt.kind, StmtKind::Return(_))
        || matches!(stmt.kind, StmtKind::Exit(label) if exits.contains(&label))
}

/// What `block` does in an iteration that does not leave.
fn without_ways_out(block: &[Stmt], exits: &BTreeSet<Label>) -> Block {
    let stays_inside = |block: &[Stmt]| !Effects::of(block).exits.is_subset(exits);
    let leaves = |block: &[Stmt]| !falls_through(block) && !stays_inside(block);
    let mut out = Block::new();
    for stmt in block {
        match &stmt.kind {
            _ if leaves(std::slice::from_ref(stmt)) => {
                let last_jump = out.iter().rposition(escapes);
                out.truncate(last_jump.map_or(0, |at| at + 1));
                break;
            }
            StmtKind::If { then, otherwise, .. } if leaves(then) || leaves(otherwise) => {
                out.extend(without_ways_out(if leaves(then) { otherwise } else { then }, exits));
            }
            _ => {
                let mut own = stmt.clone();
                own.blocks_mut().into_iter().for_each(|inner| *inner = without_ways_out(inner, exits));
                out.push(own);
            }
        }
    }
    out
}

/// `if (!(item <= best)) best = item` is a plain search as long as neither is NaN, so the loop leaves at
/// the first item that is. Gives what must hold before it.
pub fn leave_at_nan(body: &mut Block, leave: Label) -> Expr {
    let mut conditions = Vec::new();
    for at in (0..body.len()).rev() {
        let Some((plain, item, best)) = negated_search(&body[at]) else { continue };
        let mut assignments = 0;
        walk_stmts(body, &mut |stmt| {
            assignments += stmt.defined_vars().iter().filter(|var| best.uses(**var)).count()
        });
        if assignments == 1 {
            let loc = body[at].loc;
            *body[at].exprs_mut()[0] = plain;
            body.insert(at, Stmt::when(item.clone().differs(item), vec![Stmt::exit(leave, loc)], loc));
            conditions.push(best.clone().equals(best));
        }
    }
    Expr::all(conditions)
}

/// The condition without its negation, the item and the best so far.
fn negated_search(stmt: &Stmt) -> Option<(Expr, Expr, Expr)> {
    let StmtKind::If { condition, then, .. } = &stmt.kind else { return None };
    let ExprKind::Unary(UnaryOp::Not, inverse) = condition.kind() else { return None };
    let plain = match inverse.kind() {
        ExprKind::Binary(BinaryOp::Le, a, b) if a.scalar().is_float() => b.clone().less(a.clone()),
        ExprKind::Binary(BinaryOp::Lt, a, b) if a.scalar().is_float() => b.clone().at_most(a.clone()),
        _ => return None,
    };

    let is_straight = then.iter().all(|stmt| matches!(&stmt.kind, StmtKind::Assign(..)));
    then.iter().filter(|_| is_straight).enumerate().find_map(|(at, stmt)| {
        let StmtKind::Assign(var, item) = &stmt.kind else { return None };
        let best = Expr::new(ExprKind::Var(*var), item.ty(), stmt.loc);
        let is_same_item = !item.uses_any(&assigned_scalars(&then[..=at]));
        (is_same_item && picked(&plain, item, &best).is_some()).then(|| (plain.clone(), item.clone(), best))
    })
}

impl Builder<'_> {
    /// Whole vectors up to the first in which an iteration would leave. `resume` holds the first
    /// iteration that is not done.
    pub fn probing_loops(&mut self, lanes: u32, registers: u32, resume: VarId) -> Result<Block, Obstacle> {
        let (mut out, loc) = (Block::new(), self.plan.loc);
        for registers in BTreeSet::from([1, registers]).into_iter().rev() {
            let mut stage = self.stage(lanes, registers, None)?;
            let next = self.program.read(self.plan.var) + Expr::index(stage.iterations.into());
            stage.body.push(Stmt::assign(resume, next.cast(Scalar::I64), loc));
            let start = self.define("from", self.program.read(resume).cast(Scalar::Index), &mut out);
            let StmtKind::For(whole) = self.stage_loop(stage, None).kind else { unreachable!("a loop") };
            let own = [StmtKind::Labelled(self.plan.leave, vec![For { start, ..whole }.at(loc)]).at(loc)];
            out.extend(Renaming::of(self.program, &own).copy(&own));
        }
        Ok(out)
    }
}

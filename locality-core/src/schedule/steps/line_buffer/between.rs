//! Moves what stands between the stages before the first or after the last.

use crate::analysis::effects::has_checks;
use std::collections::BTreeSet;

use crate::ir::{
    Block, BufferId, ExprKind, Program, Stmt, StmtKind, Vars, assigned_vars, loaded_buffers, read_vars,
    stored_buffers, walk_exprs, walk_stmts,
};
use crate::schedule::frames::{Stages, is_movable};
use crate::schedule::{Outcome, Session};

/// The statements that go before the stages, and those that go after them.
pub fn moved_aside(session: &Session, stages: &Stages) -> Outcome<(Block, Block)> {
    let program = &session.program;
    let (mut before, mut after, mut passed) = (Block::new(), Block::new(), Block::new());
    for site in stages.span.each() {
        let (stmt, own) = (site.stmt(program), site.stmts(program));
        let is_stage = stages.list.iter().any(|stage| stage.site == site);
        let obstacle = match is_stage {
            true => after.iter().find(|waiting| !commute(program, std::slice::from_ref(waiting), own)),
            false => Some(stmt).filter(|_| !is_movable(own)),
        };
        if let Some(obstacle) = obstacle {
            let reason = "a statement between the stages can run neither before nor after them";
            return Err(session.refuse(reason, obstacle.loc, "this one"));
        }
        if !is_stage && commute(program, &passed, own) {
            before.push(stmt.clone());
        } else {
            passed.push(stmt.clone());
            after.extend((!is_stage).then(|| stmt.clone()));
        }
    }
    Ok((before, after))
}

/// Whether the order of two pieces of code makes no difference.
fn commute(program: &Program, first: &[Stmt], second: &[Stmt]) -> bool {
    let (a, b) = (Footprint::of(first), Footprint::of(second));
    let disturbs = |writer: &Footprint, other: &Footprint| {
        let meets = |changed: &BufferId| other.used.iter().any(|used| program.may_alias(*changed, *used));
        writer.changed.iter().any(meets) || !writer.assigned.is_disjoint(&other.mentioned)
    };
    // What a check protects must stay behind it.
    let is_protected = has_checks(first) && needs_protection(second);
    !is_protected && !disturbs(&a, &b) && !disturbs(&b, &a)
}

fn needs_protection(block: &[Stmt]) -> bool {
    !block.iter().all(|stmt| matches!(stmt.kind, StmtKind::Allocate { .. }) && !stmt.exprs()[0].may_fail())
}

struct Footprint {
    assigned: Vars,
    mentioned: Vars,
    changed: BTreeSet<BufferId>,
    used: BTreeSet<BufferId>,
}

impl Footprint {
    fn of(block: &[Stmt]) -> Footprint {
        let (assigned, mut changed) = (assigned_vars(block), stored_buffers(block));
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) = stmt.kind {
                changed.insert(buffer);
            }
        });
        let mut used = &changed | &loaded_buffers(block);
        walk_exprs(block, &mut |part| {
            if let ExprKind::Begin(buffer) | ExprKind::End(buffer) | ExprKind::Present(buffer) = *part.kind()
            {
                used.insert(buffer);
            }
        });
        Footprint { mentioned: &assigned | &read_vars(block), assigned, changed, used }
    }
}

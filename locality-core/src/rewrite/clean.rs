//! Clears away what other rewrites have made dead or certain.

use std::collections::BTreeMap;

use crate::analysis::liveness::Liveness;
use crate::analysis::poly::canonical;
use crate::ir::{Block, Expr, Stmt, StmtKind, VarId, Vars, exits_to, rewrite_stmts, walk_stmts};

/// Puts `Index` arithmetic back in canonical form, and takes the branches that have become certain.
pub fn fold(block: Block) -> Block {
    rewrite_stmts(block, &mut |mut stmt, out| {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = canonical(expr));
        match stmt.kind {
            StmtKind::If { condition, then, otherwise, .. } if condition.as_int().is_some() => {
                out.extend(if condition == Expr::bool(true) { then } else { otherwise })
            }
            _ => out.push(stmt),
        }
    })
}

/// Drops assignments that nothing reads, and the branches, counted loops and labels left idle.
/// `after` holds what is read after the block, or after an exit from it.
pub fn remove_dead_code(mut block: Block, after: &Vars) -> Block {
    // An empty branch may have been the last reader of a variable.
    for _ in 0..2 {
        let useful = useful_vars(&block, after);
        block = rewrite_stmts(block, &mut |stmt, out| {
            if !matches!(stmt.kind, StmtKind::Assign(var, _) if !useful.contains(&var)) {
                out.push(stmt);
            }
        });
        block = sweep(block, &mut after.clone(), &mut Liveness::leaving_to(after));
    }
    block
}

/// The variables that reach anything but assignments, which leaves out counters that feed only
/// themselves.
fn useful_vars(block: &[Stmt], after: &Vars) -> Vars {
    let (mut useful, mut sources) = (after.clone(), BTreeMap::<VarId, Vars>::new());
    walk_stmts(block, &mut |stmt| {
        let reads = if let StmtKind::Assign(var, _) = stmt.kind {
            sources.entry(var).or_default()
        } else {
            &mut useful
        };
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| reads.extend(part.as_var())));
    });
    let mut work: Vec<VarId> = useful.iter().copied().collect();
    while let Some(var) = work.pop() {
        work.extend(sources.remove(&var).into_iter().flatten().filter(|source| useful.insert(*source)));
    }
    useful
}

/// Goes backward: `live` holds after the block on the way in, and before it on the way out.
fn sweep(block: Block, live: &mut Vars, liveness: &mut Liveness) -> Block {
    let mut out = Block::new();
    for mut stmt in block.into_iter().rev() {
        if !stmt.blocks().is_empty() {
            let inside = liveness.enter(&stmt, live);
            for inner in stmt.blocks_mut() {
                *inner = sweep(std::mem::take(inner), &mut inside.clone(), liveness);
            }
        }
        let is_idle = stmt.blocks().iter().all(|inner| inner.is_empty());
        match &mut stmt.kind {
            StmtKind::Assign(var, _) if !live.contains(var) => continue,
            StmtKind::If { .. } | StmtKind::For(_) if is_idle => continue,
            StmtKind::Labelled(label, body) => {
                body.pop_if(|last| last.kind == StmtKind::Exit(*label));
                if !exits_to(body, *label) {
                    *live = liveness.before(body, std::mem::take(live));
                    out.extend(body.drain(..).rev());
                    continue;
                }
            }
            _ => {}
        }
        liveness.step_back(&stmt, live);
        out.push(stmt);
    }
    out.reverse();
    out
}

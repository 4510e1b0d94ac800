//! Shares among threads the loops that no other plan has.

use super::Planner;
use crate::ir::{LoopMode, LoopName, StmtKind};
use crate::request::steps::Parallel;

/// Makes the outermost loops that can be parallel so.
pub fn share(plan: &mut Planner, name: &LoopName) {
    let Ok(site) = plan.session.find(name) else { return };
    let program = &plan.session.program;
    let is_parallel =
        |kind: &StmtKind| matches!(kind, StmtKind::For(inner) if inner.mode == LoopMode::Parallel);
    let has_threads = !site.search(program, &|stmt| is_parallel(&stmt.kind)).is_empty();
    let is_vector = site.counted(program).mode != LoopMode::Plain;
    let inside = plan.session.outermost_in(&site.body(program));
    // Threads that start for each run of an innermost loop cost more than they earn.
    let is_nested_leaf = inside.is_empty() && !site.outer_loops(program).is_empty();
    let is_shared = site.counted(program).mode == LoopMode::Parallel;
    if plan.small.contains(name) || plan.settled.contains(name) || is_shared || is_nested_leaf {
        return;
    }
    let step = Parallel { target: name.clone(), grain: plan.grain() };
    if (has_threads || plan.apply(step).is_err()) && !is_vector {
        inside.iter().for_each(|inner| share(plan, inner));
    }
}

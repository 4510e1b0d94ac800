//! Nests whose points depend on their neighbours.

mod grid;
mod lines;
mod recurrence;
mod time_tiles;

use super::Planner;
use crate::ir::LoopName;

/// Restructures the stencils in one loop.
pub fn plan(plan: &mut Planner, name: &LoopName) {
    let Ok(site) = plan.session.find(name) else { return };
    for name in plan.names(&site) {
        if !plan.settled.contains(&name) && !plan.small.contains(&name) {
            time_tiles::plan(plan, &name);
            recurrence::plan(plan, &name);
            lines::plan(plan, &name);
        }
    }
}

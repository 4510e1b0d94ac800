//! Lays bare how a nest walks memory, where flags and increments hide that from the other plans.

use super::planner::Planner;
use crate::analysis::facts::Facts;
use crate::request::steps::{UnitIncrements, Unswitch};
use crate::rewrite::{Budget, flags, increments};

/// What the other plans make of a nest is several times its size.
const GROWTH: usize = 4;

pub fn make_versions(plan: &mut Planner) {
    let (facts, mut budget) = (Facts::at_entry(&plan.session.program), Budget::FOR_A_VARIANT);
    for name in plan.session.outermost() {
        let Ok(site) = plan.session.find(&name) else { continue };
        let nest = site.stmts(&plan.session.program);
        let cost = GROWTH * ((1 << flags(&facts, nest).len()) - 1);
        if cost > 0 && budget.take(cost, nest) == cost {
            let _ = plan.apply(Unswitch(name));
        }
    }
    for name in plan.session.outermost() {
        let (Ok(site), program) = (plan.session.find(&name), &plan.session.program) else { continue };
        let nest = site.stmts(program);
        // A single loop gets its versions with those for the strides of views.
        if !site.is_innermost(program)
            && !increments(&facts, nest).is_empty()
            && budget.take(GROWTH, nest) == GROWTH
        {
            let _ = plan.apply(UnitIncrements(name));
        }
    }
}

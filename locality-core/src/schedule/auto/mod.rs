//! `loops: auto`. It only chooses steps: the accesses suggest them, and their own checks judge them.
//!
//! Products and time-stepped stencils reuse data enough to be rebuilt around the caches. Every
//! other nest is a sweep, which gains from its order, its vector loop and running rows together.

mod inner;
mod pipelines;
mod planner;
mod product;
mod row_buffers;
mod spelling;
mod stencil;
mod sweep;
mod threads;
mod triangles;
mod usual;

use super::Session;
use crate::analysis::effects::Effects;
use crate::ir::{LoopName, Site, count_stmts};
use crate::request::steps::Tabulate;
use planner::Planner;

/// A nest with more statements than this is generated code, which is left as it is.
const MOST_STATEMENTS: usize = 200;
/// Each step looks at the whole program, so only this many nests are restructured.
const MOST_NESTS: usize = 24;

pub fn choose(session: &mut Session) {
    let mut plan =
        Planner { session: session.clone(), settled: Default::default(), small: Default::default() };
    usual::make_versions(&mut plan);
    each_nest(&mut plan, |plan, _, nest| {
        spelling::unflatten_indices(plan, nest);
        if product::is_in(plan, nest) {
            spelling::remove_tiles(plan, nest);
        }
    });
    pipelines::plan_outermost(&mut plan);
    each_nest(&mut plan, |plan, name, _| {
        triangles::keep_tiny_apart(plan, name);
        stencil::plan(plan, name);
        if !row_buffers::plan(plan, name) {
            product::plan(plan, name);
        }
    });
    pipelines::plan_repeated(&mut plan);
    plan.session.loop_names().into_iter().for_each(|name| tabulate(&mut plan, name));
    remark_on_hidden_loops(&mut plan);
    sweep::plan(&mut plan);
    plan.session.loop_names().into_iter().for_each(|name| triangles::keep_short_sum_scalar(&mut plan, name));
    if session.variant.threads {
        plan.session.outermost().iter().for_each(|name| threads::share(&mut plan, name));
    }
    *session = plan.session;
}

/// Visits the outermost loops, and settles those that are past the limits.
fn each_nest(plan: &mut Planner, visit: impl Fn(&mut Planner, &LoopName, &Site)) {
    for (position, name) in plan.session.outermost().into_iter().enumerate() {
        let Ok(site) = plan.session.find(&name) else { continue };
        let is_long = count_stmts(site.stmts(&plan.session.program)) > MOST_STATEMENTS;
        if !is_long && position < MOST_NESTS {
            visit(plan, &name, &site);
        } else if !plan.settled.contains(&name) {
            let reason = match is_long {
                true => format!("it has over {MOST_STATEMENTS} statements"),
                false => format!("it comes after the first {MOST_NESTS} nests"),
            };
            plan.pass_over(&site, &reason);
            plan.settle(&site);
        }
    }
}

/// Says why no plan sees a nest whose innermost loop does more than compute.
fn remark_on_hidden_loops(plan: &mut Planner) {
    for site in plan.session.loops() {
        let program = &plan.session.program;
        let is_open = site.is_innermost(program) && !plan.settled.contains(&plan.name(&site));
        let effects = Effects::of(&site.counted(program).body);
        if is_open && !site.outer_loops(program).is_empty() && (effects.checks || effects.escapes) {
            let what = if effects.checks { "keeps a run-time check" } else { "may end early" };
            plan.pass_over(&site, &format!("it {what}, so the loops around it keep their order"));
        }
    }
}

/// Takes the costly values that its iterations share out of a loop that is still open.
fn tabulate(plan: &mut Planner, name: LoopName) {
    let (Ok(site), program) = (plan.session.find(&name), &plan.session.program) else { return };
    let is_open = plan.session.may_allocate()
        && !site.is_innermost(program)
        && plan.names(&site).iter().all(|own| !plan.settled.contains(own));
    if is_open && Tabulate::applies(program, &site) {
        let made = plan.apply(Tabulate(name));
        plan.settled.extend(made.unwrap_or_default());
    }
}

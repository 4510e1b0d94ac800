//! `loops: auto`. It only chooses steps: the accesses suggest them, and their own checks judge them.
//!
//! Products and time-stepped stencils reuse data enough to be rebuilt around the caches. Every
//! other nest is a sweep, which gains from its order, its vector loop and running rows together.

mod inner;
mod product;
mod rivals;
mod row_buffers;
mod spelling;
mod stencil;
mod sweep;
mod transpose;

use std::collections::BTreeSet;

use super::steps::{KeepScalar, Parallel, Tabulate, Version};
use super::{Named, Outcome, Refusal, Session, Step};
use crate::analysis::dependence::Site;
use crate::context::Topic;
use crate::ir::{Loc, LoopMode, StmtKind, count_stmts};
use crate::request::Math;
use inner::Inner;

/// A nest with more statements than this is generated code, which is left as it is.
const MOST_STATEMENTS: usize = 200;
/// Each step looks at the whole program, so only this many nests are restructured.
const MOST_NESTS: usize = 24;
/// A triangular recurrence with a shorter side is fastest as it is written.
const LEAST_TRIANGLE: i64 = 12;

pub fn choose(session: &mut Session) {
    let mut plan = Plan { session: session.clone(), settled: BTreeSet::new(), small: BTreeSet::new() };
    for name in plan.session.outermost().into_iter().take(MOST_NESTS) {
        let Ok(site) = plan.session.find(&name) else { continue };
        if count_stmts(site.stmts(&plan.session.program)) <= MOST_STATEMENTS {
            spelling::unflatten_indices(&mut plan, &site);
            if product::is_in(&plan, &site) {
                spelling::remove_tiles(&mut plan, &site);
            }
        }
    }
    for (position, name) in plan.session.outermost().into_iter().enumerate() {
        let Ok(site) = plan.session.find(&name) else { continue };
        if count_stmts(site.stmts(&plan.session.program)) > MOST_STATEMENTS || position >= MOST_NESTS {
            plan.settle(&site);
        } else {
            plan.keep_tiny_triangles_apart(&name);
            stencil::plan(&mut plan, &name);
            if !row_buffers::plan(&mut plan, &name) {
                product::plan(&mut plan, &name);
            }
        }
    }
    plan.session.loop_names().into_iter().for_each(|name| plan.tabulate(name));
    sweep::plan(&mut plan);
    plan.session.loop_names().into_iter().for_each(|name| plan.keep_short_sum_scalar(name));
    if session.variant.threads {
        plan.session.outermost().iter().for_each(|name| plan.share_among_threads(name));
    }
    *session = plan.session;
}

/// A session, with what has been decided about its loops.
#[derive(Clone)]
struct Plan<'a> {
    session: Session<'a>,
    /// Loops that need nothing more.
    settled: BTreeSet<String>,
    /// Loops of a version for small sizes, which is not worth much code.
    small: BTreeSet<String>,
}

impl Plan<'_> {
    /// Applies a step, and returns the loops that it made.
    fn apply(&mut self, step: impl Into<Step>) -> Outcome<Vec<String>> {
        let step = step.into();
        self.session.apply(step.clone()).inspect_err(|refusal| self.reject(&step.to_string(), refusal))
    }

    fn reject(&mut self, what: &str, refusal: &Refusal) {
        let text = format!("{what}: {}", refusal.describe(&self.session.program));
        self.session.remark(Topic::Rejected, Loc::NONE, text);
    }

    /// Keeps the steps of `attempt` only if all of them succeed.
    fn attempt<T>(&mut self, what: &str, attempt: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        let mut trial = self.clone();
        let outcome = attempt(&mut trial);
        match &outcome {
            Ok(_) => *self = trial,
            Err(refusal) => self.reject(what, &trial.portable(refusal)),
        }
        outcome.ok()
    }

    /// A refusal that names no variable of this plan, and so can be shown with another.
    fn portable(&self, refusal: &Refusal) -> Refusal {
        refusal.to_diagnostic(&self.session.program).into()
    }

    fn name(&self, site: &Site) -> String {
        site.name(&self.session.program).to_owned()
    }

    fn names(&self, site: &Site) -> Vec<String> {
        site.loop_names(&self.session.program)
    }

    fn settle(&mut self, site: &Site) {
        self.settled.extend(self.names(site));
    }

    /// The loop with this name, if it is innermost and still open.
    fn inner(&self, name: &str) -> Option<Inner> {
        let site = self.session.find(name).ok().filter(|_| !self.settled.contains(name))?;
        Inner::new(&site, &self.session.program)
    }

    /// Leaves calls with a loop shorter than these to a copy of the nest, and returns its loops.
    fn keep_small_apart(&mut self, least: Vec<(String, i64)>) -> Outcome<Vec<String>> {
        let copy = self.apply(Version(Named(least)))?;
        self.small.extend(copy.clone());
        Ok(copy)
    }

    /// The same with one length for all, and a copy that stays scalar and needs nothing more.
    fn keep_short_apart(&mut self, names: &[&str], least: i64) -> Outcome<Vec<String>> {
        let copy = self.keep_small_apart(names.iter().map(|name| (name.to_string(), least)).collect())?;
        self.settled.extend(copy.clone());
        copy.first().map(|outermost| self.apply(KeepScalar(outermost.clone()))).transpose()?;
        Ok(copy)
    }

    /// The open innermost loops at `site`.
    fn inners(&self, site: &Site) -> Vec<Inner> {
        self.names(site).iter().filter_map(|name| self.inner(name)).collect()
    }

    /// Where the outermost loop bounds all the others and results feed each other, a tiny call is
    /// one chain of dependent operations, which no step shortens.
    fn keep_tiny_triangles_apart(&mut self, name: &str) {
        let Ok(site) = self.session.find(name) else { return };
        let inners = self.inners(&site);
        let is_bounded = |inner: &Inner| (1..inner.loops.len()).all(|level| inner.is_triangular(level));
        let recurs = |inner: &Inner| inner.loops.len() > 2 && inner.may_recur();
        if !inners.iter().all(is_bounded) || !inners.iter().any(recurs) {
            return;
        }
        let _ = self.keep_short_apart(&[name], LEAST_TRIANGLE);
    }

    /// Takes the costly values that its iterations share out of a loop that is still open.
    fn tabulate(&mut self, name: String) {
        let (Ok(site), program) = (self.session.find(&name), &self.session.program) else { return };
        let is_open = self.session.may_allocate()
            && !site.is_innermost(program)
            && self.names(&site).iter().all(|own| !self.settled.contains(own));
        if is_open && Tabulate::applies(program, &site) {
            let made = self.apply(Tabulate(name));
            self.settled.extend(made.unwrap_or_default());
        }
    }

    /// A sum that must keep its order, over the few terms of a small triangle, only loses by the vectors
    /// that the C compiler would give it.
    fn keep_short_sum_scalar(&mut self, name: String) {
        let program = &self.session.program;
        let Some(inner) = self.session.find(&name).ok().and_then(|site| Inner::new(&site, program)) else {
            return;
        };
        let [.., parent, own] = &inner.loops[..] else { return };
        let is_ordered =
            inner.sums() > 0 && inner.widest.is_float() && self.session.variant.math == Math::Exact;
        let is_short = own.depends_on(parent) && (self.small.contains(&name) || inner.is_in_strip());
        let has_lanes =
            inner.loops.iter().any(|it| matches!(it.site.counted(program).mode, LoopMode::Vector { .. }));
        if is_ordered && is_short && !has_lanes {
            let _ = self.apply(KeepScalar(name));
        }
    }

    /// Makes the outermost loops that can be parallel so.
    fn share_among_threads(&mut self, name: &str) {
        let Ok(site) = self.session.find(name) else { return };
        let program = &self.session.program;
        let is_parallel =
            |kind: &StmtKind| matches!(kind, StmtKind::For(inner) if inner.mode == LoopMode::Parallel);
        let has_threads = !site.search(program, &|stmt| is_parallel(&stmt.kind)).is_empty();
        let is_vector = site.counted(program).mode != LoopMode::Plain;
        let inside = self.session.outermost_in(&site.body(program));
        // Threads that start for each run of an innermost loop cost more than they earn.
        let is_nested_leaf = inside.is_empty() && !site.outer_loops(program).is_empty();
        let is_shared = site.counted(program).mode == LoopMode::Parallel;
        if self.small.contains(name) || self.settled.contains(name) || is_shared || is_nested_leaf {
            return;
        }
        let step = Parallel { target: name.to_owned(), grain: Parallel::GRAIN };
        if (has_threads || self.apply(step).is_err()) && !is_vector {
            inside.iter().for_each(|inner| self.share_among_threads(inner));
        }
    }
}

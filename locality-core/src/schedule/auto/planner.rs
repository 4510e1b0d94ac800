//! The state that the plans of `auto` share.

use std::collections::BTreeSet;

use super::inner::Inner;
use crate::context::Topic;
use crate::ir::{Loc, LoopName, Site};
use crate::request::steps::{KeepScalar, Parallel, Version};
use crate::request::{Named, Step};
use crate::schedule::{Outcome, Refusal, Session};

/// A session, with what has been decided about its loops.
#[derive(Clone)]
pub struct Planner<'a> {
    pub session: Session<'a>,
    /// Loops that need nothing more.
    pub settled: BTreeSet<LoopName>,
    /// Loops of a version for small sizes, which is not worth much code.
    pub small: BTreeSet<LoopName>,
}

impl Planner<'_> {
    /// Applies a step, and returns the loops that it made.
    pub fn apply(&mut self, step: impl Into<Step>) -> Outcome<Vec<LoopName>> {
        let step = step.into();
        self.session.apply(step.clone()).inspect_err(|refusal| self.reject(&step.to_string(), refusal))
    }

    pub fn reject(&mut self, what: &str, refusal: &Refusal) {
        let text = format!("{what}: {}", refusal.describe());
        self.session.remark(Topic::Rejected, Loc::NONE, text);
    }

    /// Leaves a remark on a loop for which no step is even tried.
    pub fn pass_over(&mut self, site: &Site, reason: &str) {
        let (text, loc) =
            (format!("any step on `{}`: {reason}", self.name(site)), site.stmt(&self.session.program).loc);
        self.session.remark(Topic::Rejected, loc, text);
    }

    /// Keeps the steps of `attempt` only if all of them succeed.
    pub fn attempt<T>(&mut self, what: &str, attempt: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        let mut trial = self.clone();
        let outcome = attempt(&mut trial);
        match &outcome {
            Ok(_) => *self = trial,
            Err(refusal) => self.reject(what, refusal),
        }
        outcome.ok()
    }

    /// The statements in a task. Tiny caches stand for tiny work in every dimension.
    pub fn grain(&self) -> i64 {
        (0..3).fold(Parallel::GRAIN, |grain, _| self.session.scaled(grain))
    }

    pub fn name(&self, site: &Site) -> LoopName {
        site.name(&self.session.program)
    }

    pub fn names(&self, site: &Site) -> Vec<LoopName> {
        site.loop_names(&self.session.program)
    }

    pub fn settle(&mut self, site: &Site) {
        self.settled.extend(self.names(site));
    }

    /// The loop with this name, if it is innermost and still open.
    pub fn inner(&self, name: &LoopName) -> Option<Inner> {
        let site = self.session.find(name).ok().filter(|_| !self.settled.contains(name))?;
        Inner::new(&site, &self.session.program)
    }

    /// Leaves calls with a loop shorter than these to a copy of the nest, and returns its loops.
    pub fn keep_small_apart(&mut self, least: Vec<(LoopName, i64)>) -> Outcome<Vec<LoopName>> {
        let copy = self.apply(Version(Named(least)))?;
        self.small.extend(copy.clone());
        Ok(copy)
    }

    /// The same with one length for all, and a copy that stays scalar and needs nothing more.
    pub fn keep_short_apart(&mut self, names: &[&LoopName], least: i64) -> Outcome<Vec<LoopName>> {
        let copy = self.keep_small_apart(names.iter().map(|name| ((*name).clone(), least)).collect())?;
        self.settled.extend(copy.clone());
        copy.first().map(|outermost| self.apply(KeepScalar(outermost.clone()))).transpose()?;
        Ok(copy)
    }

    /// The open innermost loops at `site`.
    pub fn inners(&self, site: &Site) -> Vec<Inner> {
        self.names(site).iter().filter_map(|name| self.inner(name)).collect()
    }
}

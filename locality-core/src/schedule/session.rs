//! A program on its way through a list of steps.

use super::{Outcome, Step};
use crate::analysis::dependence::Site;
use crate::context::Topic;
use crate::diagnostic::{Diagnostic, Location};
use crate::ir::{Loc, Program};
use crate::machine::Isa;
use crate::request::{Target, Variant};

/// A program with the steps that made it. To try something out, work on a clone.
#[derive(Clone)]
pub struct Session<'a> {
    pub program: Program,
    pub target: &'a Target,
    pub variant: &'a Variant,
    pub isa: Isa,
    pub(super) remarks: Vec<(Topic, Loc, String)>,
}

impl<'a> Session<'a> {
    pub fn new(program: Program, target: &'a Target, variant: &'a Variant, isa: Isa) -> Self {
        Session { program, target, variant, isa, remarks: Vec::new() }
    }

    /// Applies a step and returns the names that are new, in program order. A refusal leaves the
    /// program as it was.
    pub fn apply(&mut self, step: impl Into<Step>) -> Outcome<Vec<String>> {
        let (step, before) = (step.into(), self.loop_names());
        let mut trial = self.clone();
        step.rewrite(&mut trial)?;
        *self = trial;
        self.remark(Topic::Step, Loc::NONE, step.to_string());
        Ok(self.loop_names().into_iter().filter(|name| !before.contains(name)).collect())
    }

    pub fn remark(&mut self, topic: Topic, loc: Loc, text: impl Into<String>) {
        self.remarks.push((topic, loc, text.into()));
    }

    /// Every counted loop, in program order.
    pub fn loops(&self) -> Vec<Site> {
        Site::everything(&self.program).loops(&self.program)
    }

    pub fn loop_names(&self) -> Vec<String> {
        self.loops().iter().map(|site| site.name(&self.program).to_owned()).collect()
    }

    /// The loop with this name.
    pub fn find(&self, name: &str) -> Outcome<Site> {
        self.loops().into_iter().find(|site| site.name(&self.program) == name).ok_or_else(|| {
            let unknown = Diagnostic::error(&Location::default(), format!("there is no loop `{name}`"));
            unknown.suggest(name, self.loop_names()).into()
        })
    }
}

//! A program on its way through a list of steps.

use std::cell::Cell;
use std::rc::Rc;

use super::steps::Rewrite;
use super::{Outcome, Refusal, names, tidy};
use crate::analysis::dependence::Dependence;
use crate::analysis::isl::BUDGET;
use crate::context::Topic;
use crate::ir::{Loc, LoopName, Program, Site, Stmt, Vars};
use crate::request::{Step, Strategy, Target, Variant, mistake};
use crate::rewrite::split_variables;
use crate::target::Isa;

/// Each loop whose bounds move with the one around it makes an operation of isl several times slower.
const DEEPEST_TRIANGLE: usize = 5;

/// The most loops inside one another whose bounds use a variable of a loop `around` them.
fn triangle_depth(block: &[Stmt], around: &Vars) -> usize {
    let depth = |stmt: &Stmt| {
        let inside = around.iter().copied().chain(stmt.as_loop().map(|counted| counted.var)).collect();
        let is_bounded = stmt.is_loop() && stmt.exprs().iter().any(|bound| bound.uses_any(around));
        usize::from(is_bounded)
            + stmt.blocks().iter().map(|inner| triangle_depth(inner, &inside)).max().unwrap_or(0)
    };
    block.iter().filter(|stmt| !stmt.blocks().is_empty()).map(depth).max().unwrap_or(0)
}

/// A program with the steps that made it. To try something out, work on a clone.
#[derive(Clone)]
pub struct Session<'a> {
    pub program: Program,
    pub target: &'a Target,
    pub variant: &'a Variant,
    isa: Isa,
    /// The operations that isl may spend on one question.
    pub budget: u32,
    pub(super) remarks: Vec<(Topic, Loc, String)>,
    /// Whether this session or a clone of it has asked for isl in vain.
    pub(super) missed_isl: Rc<Cell<bool>>,
    /// Whether one of them has asked which ISA the code is for.
    pub(super) used_isa: Rc<Cell<bool>>,
}

impl<'a> Session<'a> {
    /// Gives each loop a name of its own, and each use of a variable that stands alone a variable.
    pub fn new(mut program: Program, target: &'a Target, variant: &'a Variant, isa: Isa) -> Self {
        names::name_loops(&mut program, &|_, _| ());
        split_variables(&mut program);
        let budget = if triangle_depth(program.body(), &Vars::new()) > DEEPEST_TRIANGLE {
            BUDGET / 200
        } else {
            BUDGET
        };
        let (remarks, missed_isl, used_isa) = Default::default();
        Session { program, target, variant, isa, budget, remarks, missed_isl, used_isa }
    }

    /// The ISA that the code is for.
    pub fn isa(&self) -> Isa {
        self.used_isa.set(true);
        self.isa
    }

    /// Applies a step and returns the names that are new, in program order. A refusal leaves the
    /// program as it was.
    pub fn apply(&mut self, step: impl Into<Step>) -> Outcome<Vec<LoopName>> {
        let (step, before) = (step.into(), self.loop_names());
        let mut trial = self.clone();
        step.rewrite(&mut trial)?;
        let loc = tidy::after_step(&mut trial.program, self.program.body());
        *self = trial;
        self.remark(Topic::Step, loc, step.to_string());
        Ok(self.loop_names().into_iter().filter(|name| !before.contains(name)).collect())
    }

    /// The refusal of a step that would break this dependence.
    pub fn breaks(&self, dependence: Dependence) -> Refusal {
        Refusal::breaks(dependence, &self.program)
    }

    pub fn remark(&mut self, topic: Topic, loc: Loc, text: impl Into<String>) {
        self.remarks.push((topic, loc, text.into()));
    }

    /// See [`crate::target::Machine::scaled`].
    pub fn scaled(&self, length: i64) -> i64 {
        self.target.machine.scaled(length)
    }

    /// Whether a step may add scratch memory.
    pub fn may_allocate(&self) -> bool {
        self.variant.strategy.value != Strategy::Fuse
    }

    /// Refuses a step that packs, where scratch memory is forbidden.
    pub(super) fn require_scratch(&self) -> Outcome {
        let refusal = || Refusal::because("packing needs scratch memory, which `strategy: fuse` forbids");
        self.may_allocate().then_some(()).ok_or_else(refusal)
    }

    pub(super) fn require_threads(&self) -> Outcome {
        let refusal = || Refusal::because("`parallel` needs `threads: true` on the variant");
        self.variant.threads.then_some(()).ok_or_else(refusal)
    }

    /// Every counted loop, in program order.
    pub fn loops(&self) -> Vec<Site> {
        Site::everything(&self.program).loops(&self.program)
    }

    pub fn loop_names(&self) -> Vec<LoopName> {
        Site::everything(&self.program).loop_names(&self.program)
    }

    /// The names of the loops that are inside no other.
    pub(super) fn outermost(&self) -> Vec<LoopName> {
        self.outermost_in(&Site::everything(&self.program))
    }

    /// The same among the loops in `region`.
    pub(super) fn outermost_in(&self, region: &Site) -> Vec<LoopName> {
        let mut sites = region.loops(&self.program);
        sites.dedup_by(|inner, outer| outer.holds(inner));
        sites.iter().map(|site| site.name(&self.program)).collect()
    }

    /// The loop with this name.
    pub fn find(&self, name: &LoopName) -> Outcome<Site> {
        self.loops().into_iter().find(|site| site.name(&self.program) == *name).ok_or_else(|| {
            let message = format!("there is no counted loop `{name}`");
            mistake(message).suggest(name, self.loop_names()).into()
        })
    }

    /// A refusal that points at a source line.
    pub fn refuse(&self, reason: impl Into<String>, loc: Loc, label: &str) -> Refusal {
        mistake(reason).related(&self.program.location(loc), label).into()
    }
}

//! Restructures loops, by steps that one legality check has passed.

mod auto;
mod band;
mod expand;
mod formula;
mod frames;
mod generate;
mod graph;
mod legal;
mod listed;

mod names;
mod perfect;

mod refusal;
mod session;
pub mod sica;
mod speculate;
pub mod steer;
mod steps;
mod tidy;

pub(crate) use refusal::Outcome;
pub use refusal::Refusal;
pub use session::Session;

use crate::analysis::dependence::mark_independent;
use crate::context::{Context, Topic};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::ir::{Loc, Program};
use crate::request::{IslUse, Loops};

/// Schedules one program for each ISA in turn. Where no choice depended on the ISA, as for most
/// stencils, the work is done once.
#[derive(Default)]
pub struct Scheduler {
    for_any_isa: Option<Scheduled>,
}

#[derive(Clone)]
struct Scheduled {
    program: Program,
    remarks: Vec<(Topic, Loc, String)>,
}

impl Scheduler {
    /// Applies the steps that the variant lists or chooses, and marks the independent loops. `program`
    /// is the fast version that `bound` made, and the same in each call.
    pub fn schedule(&mut self, program: &mut Program, context: &mut Context) -> Result<()> {
        let scheduled = self.for_any_isa.clone().map_or_else(|| self.afresh(program, context), Ok)?;
        *program = scheduled.program;
        for (topic, loc, text) in scheduled.remarks {
            context.remark(topic, program.location(loc), text);
        }
        Ok(())
    }

    fn afresh(&mut self, program: &Program, context: &mut Context) -> Result<Scheduled> {
        let mut session = Session::new(program.clone(), context.target, context.variant, context.isa());
        apply(&mut session, &context.variant.loops)?;
        if session.missed_isl.get() {
            context.warnings.push(without_isl(context.target.isl)?);
        }
        mark_independent(&mut session.program, context.target.isl, session.budget);
        let scheduled = Scheduled { program: session.program, remarks: session.remarks };
        self.for_any_isa = (!session.used_isa.get()).then(|| scheduled.clone());
        Ok(scheduled)
    }
}

fn apply(session: &mut Session, loops: &Loops) -> Result<()> {
    match loops {
        Loops::Auto => auto::choose(session),
        Loops::None => {}
        Loops::Sica => sica::choose(session),
        Loops::Steer => steer::choose(session),
        Loops::Steps(steps) => listed::apply_all(session, steps)?,
        Loops::ForEachIsa(_) => apply(session, loops.for_isa(session.isa()))?,
    }
    Ok(())
}

/// The warning for a machine without isl. It has no location, so that a build shows it once.
fn without_isl(usage: IslUse) -> Result<Diagnostic> {
    let (nowhere, install) = (
        Location::default(),
        "install it with `apt install libisl23`, `dnf install isl` or `brew install isl`",
    );
    if usage == IslUse::Required {
        return Err(Diagnostic::error(&nowhere, "loop steps need isl 0.23 or later, which was not found")
            .help(install)
            .into());
    }
    let message =
        "isl was not found, so the loop steps that need it were skipped; results are the same, but slower";
    Ok(Diagnostic::warning(&nowhere, message).help(install))
}

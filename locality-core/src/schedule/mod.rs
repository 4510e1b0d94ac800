//! Restructures loops, by steps that one legality check has passed.

mod auto;
mod band;
mod expand;
mod formula;
mod generate;
mod graph;
mod legal;
mod listed;
mod measure;
mod names;
mod perfect;
mod polyhedron;
mod refusal;
mod session;
pub mod sica;
mod speculate;
pub mod steer;
pub mod steps;
mod syntax;
mod tidy;

pub use refusal::{Outcome, Refusal};
pub use session::Session;
pub use steps::Step;
pub use syntax::{Named, Parsed, Syntax, Value};

use crate::analysis::dependence::mark_independent;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Located, Location, Result};
use crate::ir::Program;
use crate::machine::Isa;
use crate::request::IslUse;

/// The value of `loops:`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loops {
    #[default]
    Auto,
    None,
    Sica,
    Steer,
    Steps(Vec<Located<Step>>),
    /// A choice for each ISA. `None` stands for those that are not listed, which default to `Auto`.
    ForEachIsa(Vec<(Option<Isa>, Loops)>),
}

impl Loops {
    /// The choice that holds for `isa`.
    pub fn for_isa(&self, isa: Isa) -> &Loops {
        let Loops::ForEachIsa(choices) = self else { return self };
        let listed = |key: Option<Isa>| choices.iter().find(|(listed, _)| *listed == key);
        listed(Some(isa)).or(listed(None)).map_or(&Loops::Auto, |(_, loops)| loops.for_isa(isa))
    }
}

/// Applies the steps that the variant lists or chooses, and marks the independent loops.
pub fn schedule(program: &mut Program, context: &mut Context) -> Result<()> {
    let mut session = Session::new(program.clone(), context.target, context.variant, context.isa());
    match context.variant.loops.for_isa(session.isa) {
        Loops::Steps(steps) => listed::apply_all(&mut session, steps)?,
        Loops::Sica => sica::choose(&mut session),
        Loops::Steer => steer::choose(&mut session),
        Loops::Auto => auto::choose(&mut session),
        Loops::None | Loops::ForEachIsa(_) => {}
    }
    if session.missed_isl.get() {
        context.warnings.push(without_isl(context.target.isl)?);
    }
    for (topic, loc, text) in session.remarks {
        context.remark(topic, program.location(loc), text);
    }
    *program = session.program;
    mark_independent(program, context.target.isl);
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

//! Why a step was not applied.

use crate::analysis::dependence::{Dependence, Reference};
use crate::diagnostic::Diagnostic;
use crate::ir::Program;
use crate::request::mistake;

/// The result of trying a step.
pub type Outcome<T = ()> = Result<T, Refusal>;

#[derive(Clone, Debug)]
pub enum Refusal {
    /// The step would run the sink of this dependence before its source. It is put in words at once,
    /// since it names variables of a trial that is then thrown away.
    Breaks(Box<Dependence>, Box<Diagnostic>),
    /// The step needs isl, and this machine has none.
    NoIsl,
    /// Anything else. The location is that of the step, which is filled in later.
    Other(Box<Diagnostic>),
}

impl Refusal {
    pub fn because(reason: impl Into<String>) -> Refusal {
        mistake(reason).into()
    }

    pub fn breaks(dependence: Dependence, program: &Program) -> Refusal {
        let bare = mistake(format!("it would break the {}", dependence.show(program)));
        let diagnostic = with_accesses(bare, &dependence, program);
        Refusal::Breaks(Box::new(dependence), Box::new(diagnostic))
    }

    /// The reason with the source lines that show it, but without a location of its own.
    pub fn to_diagnostic(&self) -> Diagnostic {
        match self {
            Refusal::NoIsl => mistake("isl is not installed"),
            Refusal::Breaks(_, diagnostic) | Refusal::Other(diagnostic) => (**diagnostic).clone(),
        }
    }

    /// The reason, in one line.
    pub fn describe(&self) -> String {
        self.to_diagnostic().message
    }
}

/// Points at both ends of a dependence.
pub(super) fn with_accesses(
    diagnostic: Diagnostic,
    dependence: &Dependence,
    program: &Program,
) -> Diagnostic {
    let label = |access: &Reference, when: &str| {
        let verb = if access.is_write { "written" } else { "read" };
        format!("`{}` is {verb} here {when}", access.show(program))
    };
    let Dependence { source, sink, .. } = dependence;
    diagnostic
        .related(&program.location(source.loc), label(source, "first"))
        .related(&program.location(sink.loc), label(sink, "later"))
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal::Other(Box::new(diagnostic))
    }
}

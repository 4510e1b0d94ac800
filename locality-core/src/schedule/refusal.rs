//! Why a step was not applied.

use crate::analysis::dependence::Dependence;
use crate::diagnostic::{Diagnostic, Location};

/// The result of trying a step.
pub type Outcome<T = ()> = Result<T, Refusal>;

#[derive(Clone, Debug)]
pub enum Refusal {
    /// The step would run the sink of this dependence before its source.
    Breaks(Box<Dependence>),
    /// The step needs isl, and this machine has none.
    NoIsl,
    /// Anything else. The location is that of the step, which is filled in later.
    Other(Box<Diagnostic>),
}

impl Refusal {
    pub fn because(reason: impl Into<String>) -> Refusal {
        Diagnostic::error(&Location::default(), reason).into()
    }
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal::Other(Box::new(diagnostic))
    }
}

//! What every stage may consult, and where it leaves remarks.

use crate::diagnostic::{Diagnostic, Location};
use crate::request::{Target, Variant};
use crate::target::Isa;

/// What a remark is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A check that is left at run time, and why.
    Check,
    /// A buffer is fused or staged, and why.
    Placement,
    Dependence,
    /// One step that was applied, as a line of YAML that `loops:` takes.
    Step,
    /// A step that was considered and not applied, and why.
    Rejected,
    Vector,
    Version,
}

/// A decision, for `locality explain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub topic: Topic,
    /// `None` where it holds for every ISA.
    pub isa: Option<Isa>,
    pub location: Location,
    pub text: String,
}

/// The surroundings of one stage's work on one variant.
pub struct Context<'a> {
    pub target: &'a Target,
    pub variant: &'a Variant,
    /// `None` before the pipeline forks, and for the general version.
    pub isa: Option<Isa>,
    pub remarks: Vec<Remark>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Context<'a> {
    pub fn new(target: &'a Target, variant: &'a Variant) -> Self {
        Context { target, variant, isa: None, remarks: Vec::new(), warnings: Vec::new() }
    }

    /// The ISA to generate code for.
    pub fn isa(&self) -> Isa {
        self.isa.or(self.target.isas.first().copied()).unwrap_or(Isa::Portable)
    }

    pub fn remark(&mut self, topic: Topic, location: Location, text: impl Into<String>) {
        self.remarks.push(Remark { topic, isa: self.isa, location, text: text.into() });
    }
}

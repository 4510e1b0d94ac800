//! Restructures loops, by steps that one legality check has passed.

mod refusal;
mod session;
pub mod steps;
mod syntax;

pub use refusal::{Outcome, Refusal};
pub use session::Session;
pub use steps::Step;
pub use syntax::{Named, Parsed, Syntax, Value};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Located, Result};
use crate::ir::Program;
use crate::machine::Isa;

/// The value of `loops:`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loops {
    #[default]
    Auto,
    None,
    Sica,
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

pub fn schedule(program: &mut Program, context: &mut Context) -> Result<()> {
    let mut session = Session::new(program.clone(), context.target, context.variant, context.isa());
    if let Loops::Steps(steps) = context.variant.loops.for_isa(session.isa) {
        for step in steps {
            let refused = |_| Diagnostic::error(&step.location, "this step cannot be applied");
            session.apply(step.value.clone()).map_err(refused)?;
        }
    }
    for (topic, loc, text) in session.remarks {
        context.remark(topic, program.location(loc), text);
    }
    *program = session.program;
    Ok(())
}

//! Each build checks its own work: the interpreter runs every version beside the kernel as it was
//! lowered. One that differs, or whose stage panics, gives way to the general version.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::analysis::interpret::Comparer;
use crate::analysis::verify::verify;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::Program;

const REPORT_IT: &str =
    "this is a fault in locality: please report it, with the kernel and its manifest entry";

/// Whether a message is about a fault of the rewriter, and not of its input.
pub fn is_defect(diagnostic: &Diagnostic) -> bool {
    diagnostic.help.iter().any(|help| help == REPORT_IT)
}

/// What a stage did wrong.
pub struct Defect {
    stage: &'static str,
    what: String,
}

/// A program on its way through the stages, and what each has made of it.
pub struct Stages {
    pub program: Program,
    history: Vec<(&'static str, Program)>,
}

impl Stages {
    pub fn after(stage: &'static str, program: Program) -> Stages {
        Stages { history: vec![(stage, program.clone())], program }
    }

    pub fn run<T>(
        &mut self,
        stage: &'static str,
        work: impl FnOnce(&mut Program) -> T,
    ) -> std::result::Result<T, Defect> {
        let result = caught(stage, || work(&mut self.program))?;
        verified(stage, &self.program)?;
        self.history.push((stage, self.program.clone()));
        Ok(result)
    }

    /// The program of a variant with no views, unless it differs from the kernel.
    pub fn checked_against(self, kernel: &mut Comparer) -> std::result::Result<Program, Defect> {
        match caught("the check", || kernel.difference(&self.program))? {
            None => Ok(self.program),
            Some(what) => Err(Defect { stage: self.history[0].0, what }),
        }
    }

    /// The program, unless it differs from `finished`. Until `view` has run, a program is in the
    /// kernel's own indices, and `kernel` is what it must equal.
    pub fn checked(
        self,
        finished: &mut Comparer,
        kernel: &mut Comparer,
    ) -> std::result::Result<Program, Defect> {
        let Some(what) = caught("the check", || finished.difference(&self.program))? else {
            return Ok(self.program);
        };
        let viewed = self.history.iter().position(|(stage, _)| *stage == "view").unwrap_or(0);
        let mut earlier = self.history.iter().enumerate();
        let first = earlier.find(|(at, (_, program))| {
            let difference =
                || if *at < viewed { kernel.difference(program) } else { finished.difference(program) };
            !matches!(caught("the check", difference), Ok(None))
        });
        Err(Defect { stage: first.map_or("a stage", |(_, (stage, _))| stage), what })
    }
}

pub fn caught<T>(stage: &'static str, work: impl FnOnce() -> T) -> std::result::Result<T, Defect> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Defect { stage, what: format!("it panicked: {message}") }
    })
}

/// With the `verify` feature, whether the invariants of the IR hold.
pub fn verified(stage: &'static str, program: &Program) -> std::result::Result<(), Defect> {
    let faults = if cfg!(feature = "verify") { verify(program) } else { Vec::new() };
    if faults.is_empty() { Ok(()) } else { Err(Defect { stage, what: faults.join("; ") }) }
}

impl Defect {
    /// Warns that a version is left out. In the project's tests that is an error.
    pub fn report(self, context: &mut Context) -> Result<()> {
        let (Defect { stage, what }, name) = (self, &context.variant.name);
        let version = context.isa.map_or(String::new(), |isa| format!(" for {}", isa.name()));
        let message = format!("`{stage}` went wrong on `{}`{version}: {what}", name.value);
        if cfg!(feature = "verify") {
            return Err(Diagnostic::error(&name.location, message).help(REPORT_IT).into());
        }
        context.remarks.retain(|remark| remark.isa != context.isa);

        let warning = Diagnostic::warning(&name.location, message)
            .help("the plain checked loops run in its place, which is right but slower")
            .help(REPORT_IT);
        context.warnings.push(warning);
        Ok(())
    }
}

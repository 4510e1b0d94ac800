//! From parsed C to one normalised program.

use crate::diagnostic::Result;
use crate::ir::{Handling, Program};
use crate::lower::{lower, without_unsafe};
use crate::normalise::{normalise, normalise_method, study_mirrors};
use crate::parse::Parsed;
use crate::request::{Kernel, Target};

pub fn normalised(parsed: &Parsed, kernel: &Kernel, target: &Target) -> Result<Program> {
    let program = lower_until_settled(parsed, kernel, target);
    if kernel.handle.is_some() { program.map_err(without_unsafe) } else { program }
}

/// What the C does with a struct decides the parameters that stand for it, so it is then lowered again.
fn lower_until_settled(parsed: &Parsed, kernel: &Kernel, target: &Target) -> Result<Program> {
    let mut handling =
        vec![Handling::default(); kernel.handle.as_ref().map_or(1, |handle| handle.functions.len())];
    loop {
        let ((mut programs, statics), assumed) =
            (lower(parsed, kernel, target, &handling)?, handling.clone());
        programs
            .iter()
            .zip(&mut handling)
            .try_for_each(|(program, handling)| study_mirrors(program, handling))?;
        if handling == assumed {
            return match &kernel.handle {
                Some(handle) => normalise_method(
                    programs,
                    &statics,
                    handle,
                    handle.position(&kernel.name),
                    &target.layout,
                ),
                None => normalise(programs.swap_remove(0), &target.layout),
            };
        }
    }
}

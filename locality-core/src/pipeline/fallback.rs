//! Where a call goes that fails a guard of the fast version.
//!
//! ```text
//! a variant with no views -> the safe original -> a guard for each loop -> every check
//! a variant with views    ----------------------------------------------> every check
//! ```

use super::Bounded;
use super::check::{Defect, Stages, caught};
use super::finish;
use crate::analysis::interpret::Comparer;
use crate::bound::ByLoops;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::emit::Symbols;
use crate::interface::{CFile, Entry};
use crate::ir::Program;
use crate::libm;
use crate::lift::lift;

/// A version by loops has up to three copies of each, and is built with full optimisation.
const MOST_STATEMENTS: usize = 2500;

/// The files that define `symbols.general`. `checked` is the version with every check.
pub fn files(
    bounded: &Bounded,
    checked: &Program,
    safe_original: Option<&Entry>,
    symbols: &Symbols,
    comparer: &mut Comparer,
    context: &mut Context,
) -> Result<Vec<CFile>> {
    let variant = context.variant;
    let is_plain = variant.transforms.is_empty();
    // The safe original calls the system's math functions.
    let same = safe_original
        .filter(|_| !libm::is_called(checked))
        .filter(|entry| is_plain && variant.fixed.is_empty() && entry.signature == checked.signature());
    if let Some((_, general)) = same.and_then(|entry| entry.symbols.first()) {
        return Ok(vec![finish(&checked.handing_over(), &Symbols { general, ..*symbols }, context)]);
    }
    let Some(by_loops) =
        bounded.by_loops.as_ref().filter(|_| is_plain && bounded.fast.size() <= MOST_STATEMENTS)
    else {
        return Ok(vec![finish(checked, symbols, context)]);
    };
    // What it decides is of no interest to a reader of the remarks.
    let mut quiet = Context { isa: Some(context.isa()), ..Context::new(context.target, variant) };
    match version(by_loops, comparer, &mut quiet) {
        Ok(program) => {
            let last = format!("{}_checked", symbols.own);
            Ok(vec![
                finish(&program, &Symbols { general: &last, ..*symbols }, &quiet),
                finish(checked, &Symbols { own: &last, ..*symbols }, context),
            ])
        }
        Err(defect) => {
            defect.report(&mut quiet)?;
            context.warnings.append(&mut quiet.warnings);
            Ok(vec![finish(checked, symbols, context)])
        }
    }
}

fn version(
    by_loops: &ByLoops,
    comparer: &mut Comparer,
    context: &mut Context,
) -> std::result::Result<Program, Defect> {
    let mut stages = Stages::after("bound", caught("bound", || by_loops.version())?);
    stages.run("lift", |program| lift(program, context))?;
    stages.checked_against(comparer)
}

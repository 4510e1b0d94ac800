//! The whole rewriter, as one list of stages.

use crate::bound::{Versions, bound};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::emit::{Symbols, emit};
use crate::interface::{Entry, Linkage, Rewritten};
use crate::ir::Program;
use crate::lower::lower;
use crate::normalise::normalise;
use crate::parse::parse;
use crate::request::{Kernel, Target, Variant};
use crate::schedule::{Loops, schedule};
use crate::vectorise::vectorise;

/// The parser and the stages recurse over trees whose depth `parse` limits.
const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a stack that is deep enough for any stage.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let finished = thread.expect("a thread can be started").join();
        finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The symbol of the untouched original in its words form, which `locality-build` compiles.
pub fn original_symbol(kernel: &Kernel, target: &Target) -> String {
    format!("{}{}_words", target.symbol_prefix, kernel.name.value)
}

/// The stages that all variants of a kernel share.
pub fn front_end(kernel: &Kernel, target: &Target) -> Result<(Program, Linkage)> {
    let parsed = parse(kernel)?;
    let (program, linkage) = lower(&parsed, kernel, target)?;
    Ok((normalise(program)?, linkage))
}

/// Generates the safe original and every variant of one kernel.
pub fn rewrite(kernel: &Kernel, target: &Target) -> Result<Rewritten> {
    on_deep_stack(|| {
        let (program, linkage) = front_end(kernel, target)?;
        let as_written = Variant { name: kernel.name.clone(), loops: Loops::None, ..Variant::default() };
        let mut warnings = Vec::new();
        let mut errors = Vec::new();
        let mut entries = Vec::new();
        for (position, variant) in [&as_written].into_iter().chain(&kernel.variants).enumerate() {
            let mut context = Context::new(target, variant);
            match entry(program.clone(), kernel, position == 0, &mut context) {
                Ok(entry) => entries.push(entry),
                Err(found) => errors.extend(found),
            }
            warnings.extend(context.warnings);
        }
        if !errors.is_empty() {
            return Err(sorted(errors));
        }
        let original = entries.remove(0);
        Ok(Rewritten {
            original,
            variants: entries,
            features: program.features,
            linkage,
            warnings: sorted(warnings),
        })
    })
}

fn entry(program: Program, kernel: &Kernel, as_written: bool, context: &mut Context) -> Result<Entry> {
    let (target, variant) = (context.target, context.variant);
    let symbol = |version: &str| format!("{}{}_{version}", target.symbol_prefix, variant.name.value);
    let (general_symbol, original) = (symbol("general"), original_symbol(kernel, target));
    let finish = |program: &Program, own: &str, context: &Context| {
        emit(program, &Symbols { own, general: &general_symbol, original: &original }, context)
    };

    let Versions { fast, general, needs } = bound(program, context);
    let lengths = needs.iter().map(|(buffer, need)| (fast[*buffer].name.clone(), fast.show(need))).collect();
    let mut files = vec![finish(&general, &general_symbol, context)];
    let mut symbols = Vec::new();
    for &isa in target.isas.iter().take(if as_written { 1 } else { usize::MAX }) {
        context.isa = Some(isa);
        let mut program = fast.clone();
        if !as_written {
            schedule(&mut program, context)?;
            vectorise(&mut program, context);
        }
        let own = symbol(isa.name());
        files.push(finish(&program, &own, context));
        symbols.push((isa, own));
    }
    Ok(Entry {
        name: variant.name.value.clone(),
        signature: general.signature(),
        symbols,
        files,
        math: variant.math,
        lengths,
        remarks: std::mem::take(&mut context.remarks),
    })
}

fn sorted(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort();
    diagnostics.dedup();
    diagnostics
}

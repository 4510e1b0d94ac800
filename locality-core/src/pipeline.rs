//! The whole rewriter, as one list of stages.

use std::collections::BTreeMap;

use crate::analysis::verify::verify;
use crate::bound::{Versions, bound};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::emit::{Symbols, emit};
use crate::interface::{Entry, Linkage, Rewritten};
use crate::ir::{BufferId, Expr, Program};
use crate::lower::{lower, lower_signature};
use crate::normalise::{fix, normalise};
use crate::parse::parse;
use crate::place::{Plan, place, place_general, plan};
use crate::request::{Kernel, Target, Variant};
use crate::schedule::{Scheduler, Session};
use crate::vectorise::{vectorise, vectorise_original};
use crate::view::{Scope, Views, attach, confine, explain_faults, lengths, row_lengths, view};

/// The parser and the stages recurse over trees whose depth `parse` limits. Unoptimised, they take
/// up to half of this.
const STACK_BYTES: usize = 128 << 20;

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
    let program = match lower(&parsed, kernel, target).and_then(normalise) {
        Err(_) if kernel.is_unsafe => normalise(lower_signature(&parsed, kernel, target)?),
        program => program,
    };
    Ok((program?, parsed.linkage(kernel)?))
}

/// Generates the safe original and every variant of one kernel.
pub fn rewrite(kernel: &Kernel, target: &Target) -> Result<Rewritten> {
    on_deep_stack(|| {
        let (program, linkage) = front_end(kernel, target)?;
        let as_written = Variant::as_written(kernel.name.clone());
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

/// A variant up to the point where the pipeline forks for each instruction set.
pub struct Bounded {
    pub fast: Program,
    pub fast_views: Views,
    pub general: Program,
    pub general_views: Views,
    /// One past the greatest offset of each buffer whose accesses are all proved.
    pub needs: Vec<(BufferId, Expr)>,
    pub row_lengths: BTreeMap<BufferId, Expr>,
}

/// Fixes a variant's parameters, makes it safe and attaches its views. `program` is from [`front_end`].
pub fn bounded(mut program: Program, context: &mut Context) -> Result<Bounded> {
    let (target, variant) = (context.target, context.variant);
    let scope = Scope::new(&program, variant, target);
    fix(&mut program, variant, target)?;
    let Versions { mut fast, mut general, needs } = bound(program, context);
    verified(&fast, "bound");
    let row_lengths = row_lengths(&fast, &general, &variant.transforms);
    let mut attached = |program: &mut Program| -> Result<Views> {
        let mut views = attach(program, &variant.transforms, &scope, &row_lengths, &mut context.warnings)?;
        if variant.shares_gaps {
            confine(program, &mut views, target);
        }
        Ok(views)
    };
    let (fast_views, general_views) = (attached(&mut fast)?, attached(&mut general)?);
    Ok(Bounded { fast, fast_views, general, general_views, needs, row_lengths })
}

/// A variant as loop steps first see it, on the lowest instruction set.
pub fn counted_loops<'a>(kernel: &Kernel, target: &'a Target, variant: &'a Variant) -> Result<Session<'a>> {
    let mut context = Context::new(target, variant);
    let fast = bounded(front_end(kernel, target)?.0, &mut context)?.fast;
    Ok(Session::new(fast, target, variant, context.isa()))
}

/// The fast version for the context's instruction set, ready for `emit`. Views stay attributes of
/// their buffers until the loops are settled, since a viewed subscript is seldom affine.
fn optimised(
    scheduler: &mut Scheduler,
    Bounded { fast_views: views, needs, .. }: &Bounded,
    plan: &Plan,
    context: &mut Context,
) -> Result<Program> {
    let mut program = scheduler.schedule(context)?;
    verified(&program, "schedule");
    place(&mut program, plan, context);
    let ranges = view(&mut program, views, needs, context);
    verified(&program, "view");
    vectorise(&mut program, context);
    explain_faults(&mut program, views, &ranges);
    verified(&program, "vectorise");
    Ok(program)
}

fn entry(program: Program, kernel: &Kernel, as_written: bool, context: &mut Context) -> Result<Entry> {
    let (target, variant) = (context.target, context.variant);
    let symbol = |version: &str| format!("{}{}_{version}", target.symbol_prefix, variant.name.value);
    let (general_symbol, original) = (symbol("general"), original_symbol(kernel, target));
    let finish = |program: &Program, own: &str, context: &Context| {
        emit(program, &Symbols { own, general: &general_symbol, original: &original }, context)
    };

    let bounded = bounded(program, context)?;
    let Bounded { fast, fast_views, needs, .. } = &bounded;
    let plan = plan(fast, fast_views, needs, context)?;
    let mut general = bounded.general.clone();
    place_general(&mut general, &bounded.general_views, &plan, context);
    let ranges = view(&mut general, &bounded.general_views, &[], context);
    explain_faults(&mut general, &bounded.general_views, &ranges);
    verified(&general, "view");

    let mut files = vec![finish(&general, &general_symbol, context)];
    let (mut symbols, mut scheduler) = (Vec::new(), Scheduler::new(fast));
    let versions = if as_written || is_huge(fast) { 1 } else { target.isas.len() };
    for &isa in target.isas.iter().take(versions) {
        context.isa = Some(isa);
        let own = symbol(isa.name());
        files.push(match as_written {
            true => {
                let mut program = fast.clone();
                vectorise_original(&mut program, context);
                finish(&program, &own, context)
            }
            false => finish(&optimised(&mut scheduler, &bounded, &plan, context)?, &own, context),
        });
        symbols.push((isa, own));
    }
    let shown = |(buffer, length): (&BufferId, &Expr)| (fast[*buffer].name.clone(), fast.show(length));
    Ok(Entry {
        name: variant.name.value.clone(),
        signature: general.signature(),
        symbols,
        files,
        math: variant.math,
        lengths: lengths(fast, fast_views, needs),
        row_lengths: bounded.row_lengths.iter().map(shown).collect(),
        remarks: std::mem::take(&mut context.remarks),
    })
}

/// Whether a kernel takes the C compiler so long that it is built for one instruction set only.
fn is_huge(program: &Program) -> bool {
    const MOST_STATEMENTS: usize = 1500;
    program.size() > MOST_STATEMENTS
}

/// With the `verify` feature, stops at the first stage that breaks an invariant of the IR.
fn verified(program: &Program, stage: &str) {
    if cfg!(feature = "verify") {
        let faults = verify(program);
        assert!(faults.is_empty(), "`{stage}` broke the IR:\n{}", faults.join("\n"));
    }
}

fn sorted(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort();
    diagnostics.dedup();
    diagnostics
}

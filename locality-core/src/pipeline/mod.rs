//! The whole rewriter, as one list of stages.

mod check;
mod fallback;
mod front;
pub mod standalone;
mod temporary;

use crate::bound::ByLoops;
use crate::context::Topic;
use crate::ir::has_loop;
use crate::rewrite::version_increments;
pub use check::is_defect;

use std::collections::BTreeMap;

use crate::analysis::interpret::{Comparer, Effort};
use crate::bound::{Versions, bound, unproved};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::emit::{Symbols, emit};
use crate::interface::{CFile, Entry, Linkage, Rewritten};
use crate::ir::{BufferId, Expr, Program};
use crate::libm;
use crate::lift::lift;
use crate::lower::lower_signature;
use crate::mapping::Views;
use crate::normalise::{fix, normalise};
use crate::parse::parse;
use crate::place::{Placement, place, place_general, plan};
use crate::request::Duty;
use crate::request::{Kernel, Math, Target, Variant};
use crate::schedule::{Scheduler, Session};
use crate::vectorise::{vectorise, vectorise_original};
use crate::view::{Scope, attach, confine, explain_faults, lengths, row_lengths, view, view_tables};
use check::{Defect, Stages, caught, verified};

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
    let normalise = |program| normalise(program, &target.layout);
    let program = match front::normalised(&parsed, kernel, target) {
        Err(_) if kernel.is_unsafe => normalise(lower_signature(&parsed, kernel, target)?),
        program => program,
    };
    Ok((program?, parsed.linkage(kernel)?))
}

/// Generates the safe original and every variant of one kernel.
pub fn rewrite(kernel: &Kernel, target: &Target) -> Result<Rewritten> {
    rewrite_checking(kernel, target, Effort::BUILD)
}

/// [`rewrite`], with this much effort spent on checking each version.
pub fn rewrite_checking(kernel: &Kernel, target: &Target, effort: Effort) -> Result<Rewritten> {
    on_deep_stack(|| {
        let (program, linkage) = front_end(kernel, target)?;
        let as_written = kernel.first_variant();
        let mut warnings = Vec::new();
        let mut errors = Vec::new();
        let mut entries = Vec::new();
        for (position, variant) in [&as_written].into_iter().chain(&kernel.variants).enumerate() {
            let mut context = Context::new(target, variant);
            let is_original = position == 0 && kernel.duty() != Some(Duty::Method);
            match entry(program.clone(), kernel, is_original, entries.first(), effort, &mut context) {
                Ok(entry) => entries.push(entry),
                Err(found) => errors.extend(found),
            }
            warnings.extend(context.warnings);
        }
        if !errors.is_empty() {
            return Err(sorted(errors));
        }
        if let Some(state) = &program.outline.state {
            entries.iter_mut().for_each(|entry| entry.lengths.retain(|(slice, _)| !state.holds(slice)));
        }
        let original = entries.remove(0);
        Ok(Rewritten {
            original,
            variants: entries,
            features: program.features,
            outline: program.outline,
            linkage,
            warnings: sorted(warnings),
        })
    })
}

/// A variant up to the point where the pipeline forks for each instruction set.
pub struct Bounded {
    /// The kernel before it has checks, with its fixed parameters.
    pub lowered: Program,
    pub fast: Program,
    pub fast_views: Views,
    pub general: Program,
    pub general_views: Views,
    pub by_loops: Option<ByLoops>,
    /// One past the greatest offset of each buffer whose accesses are all proved.
    pub needs: Vec<(BufferId, Expr)>,
    pub row_lengths: BTreeMap<BufferId, Expr>,
}

/// Fixes a variant's parameters, makes it safe and attaches its views. `program` is from [`front_end`].
pub fn bounded(mut program: Program, context: &mut Context) -> Result<Bounded> {
    let (target, variant) = (context.target, context.variant);
    let temporaries = temporary::take_out(&mut program, variant)?;
    let scope = Scope::new(&program, variant, &target.layout, target);
    fix(&mut program, variant, target)?;
    temporary::allocate(&mut program, &temporaries, context)?;
    libm::adopt(&mut program, variant);
    let proved = caught("bound", || bound(program.clone(), context));
    let Versions { mut fast, mut general, by_loops, needs } =
        match proved.and_then(|it| verified("bound", &it.fast).map(|()| it)) {
            Ok(versions) => versions,
            Err(defect) => defect.report(context).map(|()| unproved(program.clone()))?,
        };
    let row_lengths = row_lengths(&fast, &general, &variant.transforms);
    let mut attached = |program: &mut Program| -> Result<Views> {
        let mut views = attach(program, &variant.transforms, &scope, &row_lengths, &mut context.warnings)?;
        view_tables(program, &mut views, context)?;
        if variant.shares_gaps {
            confine(program, &mut views, target);
        }
        Ok(views)
    };
    let (fast_views, general_views) = (attached(&mut fast)?, attached(&mut general)?);
    Ok(Bounded { lowered: program, fast, fast_views, general, general_views, by_loops, needs, row_lengths })
}

/// A variant as loop steps first see it, on the lowest instruction set.
pub fn counted_loops<'a>(kernel: &Kernel, target: &'a Target, variant: &'a Variant) -> Result<Session<'a>> {
    let mut context = Context::new(target, variant);
    let fast = bounded(front_end(kernel, target)?.0, &mut context)?.fast;
    Ok(Session::new(fast, target, variant, context.isa()))
}

/// The fast version for the context's instruction set. Views stay attributes of their buffers until
/// the loops are settled, since a viewed subscript is seldom affine. The inner error is the user's.
fn optimised(
    scheduler: &mut Scheduler,
    Bounded { fast, fast_views: views, needs, .. }: &Bounded,
    plan: &Placement,
    context: &mut Context,
) -> std::result::Result<Result<Stages>, Defect> {
    let mut stages = Stages::after("bound", fast.clone());
    if let Err(refusal) = stages.run("schedule", |program| scheduler.schedule(program, context))? {
        return Ok(Err(refusal));
    }
    stages.run("place", |program| place(program, plan, context))?;
    let ranges = stages.run("view", |program| {
        let ranges = view(program, views, needs, context);
        libm::adopt(program, context.variant);
        ranges
    })?;
    stages.run("vectorise", |program| {
        vectorise(program, context);
        explain_faults(program, views, &ranges);
    })?;
    stages.run("lift", |program| lift(program, context))?;
    Ok(Ok(stages))
}

/// The fast version of a safe original, whose loops stay as they were written.
fn as_written(fast: &Program, context: &mut Context) -> std::result::Result<Result<Stages>, Defect> {
    let mut stages = Stages::after("bound", fast.clone());
    stages.run("version", version_increments)?;
    stages.run("vectorise", |program| vectorise_original(program, context))?;
    stages.run("lift", |program| lift(program, context))?;
    Ok(Ok(stages))
}

/// The version for any arguments, with every check.
fn general(bounded: &Bounded, plan: &Placement, context: &mut Context) -> Program {
    let (mut program, views) = (bounded.general.clone(), &bounded.general_views);
    place_general(&mut program, views, plan, context);
    let ranges = view(&mut program, views, &[], context);
    libm::adopt(&mut program, context.variant);
    explain_faults(&mut program, views, &ranges);
    lift(&mut program, context);
    program
}

fn entry(
    program: Program,
    kernel: &Kernel,
    is_original: bool,
    safe_original: Option<&Entry>,
    effort: Effort,
    context: &mut Context,
) -> Result<Entry> {
    let (target, variant) = (context.target, context.variant);
    let symbol = |version: &str| format!("{}{}_{version}", target.symbol_prefix, variant.name.value);
    let (general_symbol, original) = (symbol("general"), original_symbol(kernel, target));
    let linked = |own| Symbols { own, general: &general_symbol, original: &original };

    let bounded = bounded(program, context)?;
    let Bounded { lowered, fast, fast_views, needs, .. } = &bounded;
    let plan = plan(fast, fast_views, needs, context)?;
    let general = general(&bounded, &plan, context);
    verified("view", &general).or_else(|defect| defect.report(context))?;
    if !is_original {
        libm::suggest(&general, context);
    }

    let comparer = |reference| Comparer::new(reference, variant.math == Math::Fast, effort);
    let mut finished = comparer(if variant.transforms.is_empty() { lowered } else { &general });
    let mut unviewed = comparer(lowered);
    let mut files =
        fallback::files(&bounded, &general, safe_original, &linked(&general_symbol), &mut finished, context)?;
    let (mut symbols, mut programs, mut scheduler) = (Vec::new(), Vec::new(), Scheduler::default());
    let versions = if is_original { 1 } else { affordable_versions(fast, context) };
    for &isa in target.isas.iter().take(versions) {
        context.isa = Some(isa);
        let stages = if is_original {
            as_written(fast, context)
        } else {
            optimised(&mut scheduler, &bounded, &plan, context)
        };
        let checked = match stages {
            Ok(stages) => stages?.checked(&mut finished, &mut unviewed),
            Err(defect) => Err(defect),
        };
        let program = checked.or_else(|defect| defect.report(context).map(|()| general.handing_over()))?;
        let own = symbol(isa.name());
        files.push(finish(&program, &Symbols { own: &own, ..linked(&general_symbol) }, context));
        symbols.push((isa, own));
        programs.push(program);
    }

    let shown = |(buffer, length): (&BufferId, &Expr)| (fast[*buffer].name.clone(), fast.show(length));
    Ok(Entry {
        name: variant.name.value.clone(),
        signature: general.signature(),
        symbols,
        programs,
        files,
        math: variant.math,
        lengths: lengths(fast, fast_views, needs),
        row_lengths: bounded.row_lengths.iter().map(shown).collect(),
        remarks: std::mem::take(&mut context.remarks),
    })
}

/// A version as C, with the math functions that it calls.
pub fn finish(program: &Program, symbols: &Symbols, context: &Context) -> CFile {
    let mut program = program.clone();
    libm::link(&mut program, context, &|kernel| Ok(front_end(kernel, &Target::default())?.0));
    emit(&program, symbols, context)
}

/// For how many instruction sets, from the lowest, a variant is built. A huge one takes the C compiler
/// long, and gains from wider vectors only in its loops.
fn affordable_versions(program: &Program, context: &mut Context) -> usize {
    const MOST_STATEMENTS: usize = 1500;
    let (size, isas) = (program.size(), &context.target.isas);
    let has_loops = program.blocks().any(|block| has_loop(block));
    let count = if size <= MOST_STATEMENTS { isas.len() } else { 1 + usize::from(has_loops) };
    if count < isas.len() {
        let text =
            format!("it has {size} statements, so it is built for no more than {}", isas[count - 1].name());
        context.remark(Topic::Version, context.variant.name.location.clone(), text);
    }
    count
}

fn sorted(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort();
    diagnostics.dedup();
    diagnostics
}

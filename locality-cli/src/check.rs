//! `locality check`.

use locality_build::tool::Options;
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::request::IslUse;
use serde_json::json;

use crate::console::{self, BAD, DOUBTFUL, GOOD};
use crate::harness::{Purpose, Status, Survey, Verdict, cpu_isas};
use crate::scalars::HOW_TO_GIVE;
use crate::selection::Selection;

/// Compare every variant with gather, call and scatter, on seeded inputs and on each ISA
///
/// Buffers lie against guard pages, and each call runs in a child process, so a crash is reported
/// like a wrong result. The safe originals are compared with the untouched C as well.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Choose other inputs
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let options = Options { isas: Some(cpu_isas()), isl: IslUse::Required, ..Options::default() };
    let (_, library) = args.selection.load(options, Purpose::Checking)?;
    let survey =
        Survey { seed: args.seed.into(), values: args.selection.scalars.set.clone(), ..Survey::default() };
    let mut verdicts = Vec::new();
    let mut record = |verdict: Verdict| {
        if !args.selection.json {
            print(&verdict);
        }
        verdicts.push(verdict);
    };
    for (done, function) in library.functions.iter().enumerate() {
        console::progress(format!("[{}/{}] checking {}", done + 1, library.functions.len(), function.name()));
        let mut verdict = survey.run(function);
        if verdict.status == Status::Unchecked && library.has_variants(function) {
            verdict.status = Status::Skipped;
        }
        record(verdict);
    }
    library.sequences.iter().flat_map(|it| it.check(survey.seed, &survey.values)).for_each(&mut record);
    for (kernel, reason) in &library.skipped {
        record(Verdict::skipped(kernel, reason));
    }
    let result = conclude(&verdicts);
    if args.selection.json {
        console::print_json(&json!({"passed": result.is_ok(), "functions": verdicts}));
    }
    result
}

fn print(Verdict { name, status, calls, isas, detail, .. }: &Verdict) {
    let (style, word) = match status {
        Status::Passed => (GOOD, "ok"),
        Status::Failed => (BAD, "FAILED"),
        Status::Unchecked => (BAD, "unchecked"),
        Status::Skipped => (DOUBTFUL, "skipped"),
    };
    let detail = detail.clone().unwrap_or_else(|| format!("{calls} inputs on {}", isas.join(", ")));
    console::print(format!("{style}{word:>9}{style:#} {name}: {detail}"));
}

fn conclude(verdicts: &[Verdict]) -> Result<()> {
    let count = |status| verdicts.iter().filter(|verdict| verdict.status == status).count();
    let (failed, unchecked, all) = (count(Status::Failed), count(Status::Unchecked), verdicts.len());
    let mut errors = Vec::new();
    if failed > 0 {
        errors.push(Diagnostic::unlocated(format!("{failed} of {all} functions failed the check")));
    }
    if unchecked > 0 {
        errors.push(
            Diagnostic::unlocated(format!("no input was found for {unchecked} of {all} functions"))
                .help(HOW_TO_GIVE),
        );
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

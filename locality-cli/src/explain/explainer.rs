//! Gathers a report from the remarks of the rewriter, and from the loops before and after their steps.

use std::collections::BTreeSet;

use locality_build::tool::{Generated, KernelEntry, Project, rust_signature};
use locality_core::analysis::cache::{Cache, TYPICAL_SIZE, estimate};
use locality_core::context::{Context, Topic};
use locality_core::diagnostic::{Location, Result};
use locality_core::interface::Entry;
use locality_core::ir::Param;
use locality_core::ir::{Loc, Program, Site, StmtKind, walk_stmts};
use locality_core::pipeline::{bounded, front_end};
use locality_core::request::Variant;
use locality_core::schedule::{Scheduler, Session};
use locality_core::target::Isa;

use super::picture::pictures;
use super::report::{Estimate, Length, Note, Report};
use super::sizes::Sizes;

/// Straight-line code has thousands, which would hide everything else.
const MOST_DEPENDENCES: usize = 24;

pub struct Explainer<'a> {
    pub project: &'a Project,
    /// A function that has no version for it is explained by the best one below.
    pub isa: Isa,
    pub set: &'a [(String, f64)],
    pub with_c: bool,
    pub with_pictures: bool,
}

impl Explainer<'_> {
    /// The safe original, then each variant.
    pub fn kernel(&self, entry: &KernelEntry, generated: &Generated) -> Result<Vec<Report>> {
        let (program, _) = front_end(&generated.kernel, &self.project.target)?;
        let report = |(variant, function): (Variant, &Entry)| {
            let given = [&entry.sizes[&function.name], self.set].concat();
            self.function(generated, &program, &variant, function, &given)
        };
        generated.functions().map(report).collect()
    }

    fn function(
        &self,
        generated @ Generated { kernel, .. }: &Generated,
        program: &Program,
        variant: &Variant,
        entry: &Entry,
        given: &[(String, f64)],
    ) -> Result<Report> {
        let target = &self.project.target;
        let (isa, symbol) =
            entry.symbols.iter().rfind(|(isa, _)| *isa <= self.isa).unwrap_or(&entry.symbols[0]);
        let mut context = Context::new(target, variant);
        let before = bounded(program.clone(), &mut context)?.fast;

        context.isa = Some(*isa);
        let mut after = before.clone();
        Scheduler::default().schedule(&mut after, &mut context)?;

        let cache = Cache::first_level(&target.machine);
        // Parameters that transforms add play no part in the kernel's own indices.
        let is_own = |param: &&Param| program.params.iter().any(|(own, _)| own.name == param.name);
        let sizes = |otherwise| Sizes::of(entry.signature.params.iter().filter(is_own), given, otherwise);
        let is_original = entry.name == kernel.name.value;
        let notes = |topic| notes(entry, topic, *isa);
        let file = entry.files.iter().find(|file| file.name == format!("{symbol}.c"));
        let length =
            |(slice, needs): &(String, String)| Length { slice: slice.clone(), needs: needs.clone() };
        let mut checks = notes(Topic::Check);
        if program.body().iter().any(|stmt| stmt.kind == StmtKind::CallOriginal) {
            checks.push(Note::new(&Location::default(), "none: the C is called as it is".to_owned()));
        }
        Ok(Report {
            name: entry.name.clone(),
            kernel: kernel.name.value.clone(),
            is_original,
            isa: isa.name(),
            signature: rust_signature(generated, entry),
            lengths: entry.lengths.iter().map(length).collect(),
            checks,
            placement: notes(Topic::Placement),
            dependences: match is_original {
                true => Vec::new(),
                false => dependences(Session::new(before.clone(), target, variant, *isa)),
            },
            loops: loops(entry),
            rejected: notes(Topic::Rejected),
            vectors: notes(Topic::Vector),
            versions: notes(Topic::Version),
            estimate: estimated([&before, &after], sizes(TYPICAL_SIZE), cache),
            c: file.filter(|_| self.with_c).map(|file| file.text.clone()),
            source: extent(program),
            pictures: (self.with_pictures && !is_original)
                .then(|| pictures([&before, &after], sizes, cache))
                .flatten(),
        })
    }
}

fn notes(entry: &Entry, topic: Topic, isa: Isa) -> Vec<Note> {
    let mut seen = BTreeSet::new();
    let remarks =
        entry.remarks.iter().filter(|it| it.topic == topic && it.isa.is_none_or(|only| only == isa));
    let remarks = remarks.filter(|it| seen.insert((&it.location, &it.text)));
    remarks.map(|it| Note::new(&it.location, it.text.clone())).collect()
}

/// The steps of every version, so that pasting them back gives the same code on each.
fn loops(entry: &Entry) -> String {
    let list = |isa: Isa, indent: &str| {
        let steps = entry.remarks.iter().filter(|it| it.topic == Topic::Step && it.isa == Some(isa));
        let lines: String = steps.map(|step| format!("\n{indent}- {}", step.text)).collect();
        if lines.is_empty() { " none".to_owned() } else { lines }
    };
    let isas = || entry.symbols.iter().map(|(isa, _)| *isa);
    match Vec::from_iter(isas().map(|isa| list(isa, "  ")).collect::<BTreeSet<_>>()).as_slice() {
        [same] => format!("loops:{same}"),
        _ => isas()
            .fold("loops:".to_owned(), |text, isa| format!("{text}\n  {}:{}", isa.name(), list(isa, "    "))),
    }
}

fn dependences(mut session: Session) -> Vec<Note> {
    let everything = Site::everything(&session.program);
    let found = session.dependences(&everything);
    let program = &session.program;
    let found = match found {
        Ok(found) => found,
        Err(refusal) => {
            return vec![Note::new(&Location::default(), format!("not known: {}", refusal.describe()))];
        }
    };
    let carried =
        found.iter().filter(|it| it.distances.iter().any(|(_, distance)| distance.as_constant() != Some(0)));
    let mut notes: Vec<Note> = Vec::new();
    for note in carried.map(|it| Note::new(&program.location(it.sink.loc), it.show(program))) {
        if notes.len() == MOST_DEPENDENCES {
            notes.push(Note::new(&Location::default(), "and more".to_owned()));
            break;
        }
        notes.extend(Some(note).filter(|note| !notes.contains(note)));
    }
    notes
}

fn estimated(programs: [&Program; 2], sizes: Sizes, cache: Cache) -> Estimate {
    let [before, after] = programs.map(|program| estimate(program, &sizes.arguments(program), cache));
    Estimate {
        sizes,
        misses_before: before.misses.round(),
        misses_after: after.misses.round(),
        joules_before: before.energy(),
        joules_after: after.energy(),
    }
}

/// Runs of source lines that hold the program's statements: where each starts, and its last line.
fn extent(program: &Program) -> Vec<(Location, u32)> {
    const LONGEST_GAP: u32 = 12;
    let mut locs = BTreeSet::new();
    program
        .functions
        .iter()
        .for_each(|function| walk_stmts(&function.body, &mut |stmt| _ = locs.insert(stmt.loc)));
    let locs: Vec<Loc> = locs.into_iter().filter(|loc| loc.line > 0).collect();
    let runs = locs.chunk_by(|a, b| a.file == b.file && b.line - a.line <= LONGEST_GAP);
    runs.map(|run| (program.location(run[0]), run[run.len() - 1].line)).collect()
}

//! Gathers a report from the remarks of the rewriter, and from the loops before and after their steps.

use std::collections::BTreeSet;

use locality_build::tool::{Generated, KernelEntry, Project, rust_signature};
use locality_core::analysis::cache::{Cache, TYPICAL_SIZE, estimate};
use locality_core::analysis::dependence::Dependence;
use locality_core::context::{Context, Topic};
use locality_core::diagnostic::{Location, Result};
use locality_core::interface::Entry;
use locality_core::ir::{Loc, Program, Site, StmtKind, walk_stmts};
use locality_core::ir::{Param, Stmt};
use locality_core::pipeline::{bounded, front_end};
use locality_core::request::Variant;
use locality_core::schedule::{Scheduler, Session};
use locality_core::target::Isa;

use super::call::{self, Call};
use super::picture::pictures;
use super::report::{Estimate, Length, Note, Report};
use super::sizes::Sizes;
use crate::harness::is_sequenced;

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
        let is_given = !self.set.is_empty() || entry.sizes.values().any(|sizes| !sizes.is_empty());
        let library = (is_given && !is_sequenced(generated))
            .then(|| call::library(self.project, generated, self.isa))
            .transpose()?;
        let report = |(variant, function): (Variant, &Entry)| {
            let given = [&entry.sizes[&function.name], self.set].concat();
            let loaded = library.iter().flat_map(|it| &it.functions).find(|it| it.name() == function.name);
            let call = loaded.map(|it| Call::make(self.project, it, self.set)).transpose()?;
            let call_notes = call.iter().flat_map(Call::notes).collect();
            Ok(Report { call, call_notes, ..self.function(generated, &program, &variant, function, &given)? })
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
        let is_original =
            entry.name == kernel.name.value && kernel.duty() != Some(locality_core::request::Duty::Method);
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
            call: None,
            call_notes: Vec::new(),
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

/// Each outermost loop, with the block that its `break` leaves.
fn nests(program: &Program) -> Vec<Site> {
    let is_nest = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Labelled(_, body) => body.last().is_some_and(Stmt::is_loop),
        _ => stmt.is_loop(),
    };
    let mut all = Site::everything(program).search(program, &is_nest).into_iter();
    let mut outermost = Vec::new();
    while let Some(nest) = all.next() {
        all.by_ref().take(nest.search(program, &is_nest).len() - 1).for_each(drop);
        outermost.push(nest);
    }
    outermost
}

/// Those that the loops of one nest carry.
fn carried(session: &mut Session, nest: &Site) -> Vec<Note> {
    let found = session.dependences(nest);
    let program = &session.program;
    let is_carried = |it: &&Dependence| it.level().is_some();
    match found {
        Ok(found) => found
            .iter()
            .filter(is_carried)
            .map(|it| Note::new(&program.location(it.sink.loc), it.show(program)))
            .collect(),
        Err(refusal) => {
            let first = nest.search(program, &Stmt::is_loop).remove(0).stmts(program)[0].loc;
            vec![Note::new(&program.location(first), format!("not known: {}", refusal.describe()))]
        }
    }
}

fn dependences(mut session: Session) -> Vec<Note> {
    let mut notes: Vec<Note> = Vec::new();
    for note in nests(&session.program).iter().flat_map(|nest| carried(&mut session, nest)) {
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

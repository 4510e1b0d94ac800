//! What there is to say about one generated function.

use std::collections::BTreeSet;

use locality_build::tool::{Generated, KernelEntry, Project, rust_signature};
use locality_core::analysis::cache::{Cache, TYPICAL_SIZE, estimate};
use locality_core::analysis::dependence::Site;
use locality_core::analysis::interpret::Arguments;
use locality_core::context::{Context, Topic};
use locality_core::diagnostic::{Location, Result};
use locality_core::interface::Entry;
use locality_core::ir::{Binding, Loc, Program, walk_stmts};
use locality_core::machine::Isa;
use locality_core::pipeline::{bounded, front_end};
use locality_core::request::Variant;
use locality_core::schedule::{Loops, Session, schedule};
use serde::Serialize;

use super::picture::{Pictures, pictures};

/// Straight-line code has thousands, which would hide everything else.
const MOST_DEPENDENCES: usize = 24;

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    /// The name of the safe original.
    pub kernel: String,
    pub is_original: bool,
    pub isa: &'static str,
    pub signature: String,
    pub lengths: Vec<Length>,
    pub checks: Vec<Note>,
    pub placement: Vec<Note>,
    pub dependences: Vec<Note>,
    /// YAML, with its `loops:` key.
    pub loops: String,
    pub rejected: Vec<Note>,
    pub vectors: Vec<Note>,
    pub versions: Vec<Note>,
    pub estimate: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub c: Option<String>,
    /// The first and last line of the kernel in each file.
    #[serde(skip)]
    pub source: Vec<(Location, u32)>,
    #[serde(skip)]
    pub pictures: Option<Pictures>,
}

#[derive(Serialize)]
pub struct Length {
    pub slice: String,
    pub needs: String,
}

#[derive(Serialize, PartialEq)]
pub struct Note {
    pub text: String,
    /// Empty, and the line 0, where it is about no place.
    pub file: String,
    pub line: u32,
}

/// One call on the first level of cache, in the kernel's own indices.
#[derive(Serialize)]
pub struct Estimate {
    pub sizes: Sizes,
    pub misses_before: f64,
    pub misses_after: f64,
    pub joules_before: f64,
    pub joules_after: f64,
}

/// The integer parameters of a call.
#[derive(Clone)]
pub struct Sizes(pub Vec<(String, i64)>);

impl Report {
    /// The lists of notes, each with its heading and what to say when it is empty.
    pub fn notes(&self) -> [(&'static str, &[Note], Option<&'static str>); 6] {
        [
            ("checks at run time", &self.checks, Some("none once the lengths are checked")),
            ("views", &self.placement, None),
            ("dependences", &self.dependences, (!self.is_original).then_some("none that a loop carries")),
            ("steps rejected", &self.rejected, None),
            ("vectors", &self.vectors, None),
            ("versions", &self.versions, None),
        ]
    }
}

impl Note {
    fn new(location: &Location, text: String) -> Note {
        let file = if location.line == 0 { String::new() } else { location.file.to_string() };
        Note { text, file, line: location.line }
    }

    /// `file.c:12`, or nothing.
    pub fn place(&self) -> String {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        if self.line == 0 { String::new() } else { format!("{name}:{}", self.line) }
    }
}

impl Estimate {
    /// Rows of a label and the figures before and after.
    pub fn rows(&self) -> [[String; 3]; 2] {
        let row = |label: &str, figures: [f64; 2], unit| {
            let [before, after] = figures.map(|figure| with_prefix(figure, unit));
            [label.to_owned(), before, after]
        };
        [
            row("L1 misses", [self.misses_before, self.misses_after], ""),
            row("energy", [self.joules_before, self.joules_after], "J"),
        ]
    }
}

/// Three significant digits and a metric prefix.
pub fn with_prefix(value: f64, unit: &str) -> String {
    let power = if value > 0.0 { (value.log10() / 3.0).floor().clamp(-3.0, 5.0) } else { 0.0 };
    let power = if unit.is_empty() { power.max(0.0) } else { power };
    let scaled = value / 1000f64.powf(power);
    let decimals =
        if scaled >= 100.0 || unit.is_empty() && power == 0.0 { 0 } else { 1 + usize::from(scaled < 10.0) };
    let prefix = ["n", "µ", "m", "", "k", "M", "G", "T", "P"][(power + 3.0) as usize];
    format!("{scaled:.decimals$} {prefix}{unit}").trim_end().to_owned()
}

impl Sizes {
    /// Each integer parameter that `program` has, from `given` or else `otherwise`.
    pub fn of(program: &Program, given: &[(String, f64)], otherwise: i64) -> Sizes {
        let integers = program.params.iter().filter(
            |(_, binding)| matches!(binding, Binding::Var(var) if program[*var].ty.scalar.is_integer()),
        );
        let value =
            |name: &str| given.iter().rfind(|(it, _)| it == name).map_or(otherwise, |(_, it)| *it as i64);
        Sizes(integers.map(|(param, _)| (param.name.clone(), value(&param.name))).collect())
    }

    pub fn arguments(&self, program: &Program) -> Arguments {
        Arguments::by_name(program, |name| {
            Some(self.0.iter().find(|(it, _)| it == name).map_or(1, |it| it.1))
        })
    }

    /// ` with n = 10, m = 20`, or nothing.
    pub fn phrase(&self) -> String {
        let each: Vec<String> = self.0.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if each.is_empty() { String::new() } else { format!(" with {}", each.join(", ")) }
    }
}

impl Serialize for Sizes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().cloned())
    }
}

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
        let Generated { kernel, rewritten } = generated;
        let (program, _) = front_end(kernel, &self.project.target)?;
        let as_written = Variant { loops: Loops::None, ..Variant::default() };
        let functions = [(&as_written, &rewritten.original)].into_iter();
        let functions = functions.chain(kernel.variants.iter().zip(&rewritten.variants));
        let report = |(variant, function): (&Variant, &Entry)| {
            let stated = entry.sizes[&function.name].iter();
            let mut given: Vec<_> = stated
                .filter_map(|(name, size)| Some((name.value.clone(), size.value.parse().ok()?)))
                .collect();
            given.extend_from_slice(self.set);
            self.function(generated, &program, variant, function, &given)
        };
        functions.map(report).collect()
    }

    fn function(
        &self,
        Generated { kernel, .. }: &Generated,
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
        let mut after = before.clone();
        context.isa = Some(*isa);
        schedule(&mut after, &mut context)?;

        let cache = Cache::first_level(&target.machine);
        // Parameters that transforms add play no part in the kernel's own indices.
        let own = |(name, _): &(String, i64)| program.params.iter().any(|(param, _)| param.name == *name);
        let sizes =
            |otherwise| Sizes(Sizes::of(&before, given, otherwise).0.into_iter().filter(own).collect());
        let is_original = entry.name == kernel.name.value;
        let notes = |topic| notes(entry, topic, *isa);
        let file = entry.files.iter().find(|file| file.name == format!("{symbol}.c"));
        let length =
            |(slice, needs): &(String, String)| Length { slice: slice.clone(), needs: needs.clone() };
        Ok(Report {
            name: entry.name.clone(),
            kernel: kernel.name.value.clone(),
            is_original,
            isa: isa.name(),
            signature: rust_signature(kernel, entry),
            lengths: entry.lengths.iter().map(length).collect(),
            checks: notes(Topic::Check),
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
            return vec![Note::new(
                &Location::default(),
                format!("not known: {}", refusal.describe(program)),
            )];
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

//! What there is to say about one generated function.

use std::fmt;

use locality_core::diagnostic::Location;
use serde::Serialize;

use super::call::Call;
use super::picture::Pictures;
use super::sizes::Sizes;
use crate::harness::Guard;
use crate::units::with_prefix;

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
    pub call: Option<Call>,
    /// What `call` says.
    #[serde(skip)]
    pub call_notes: Vec<Note>,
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

impl Report {
    /// What to say of it after its name.
    pub fn kind(&self) -> String {
        match self.is_original {
            true => format!("as written, {}", self.isa),
            false => format!("a variant of {}, {}", self.kernel, self.isa),
        }
    }

    /// The lists of notes, each with its heading and what to say when it is empty.
    pub fn notes(&self) -> [(&'static str, &[Note], Option<&'static str>); 7] {
        [
            ("checks at run time", &self.checks, Some("none once the lengths are checked")),
            ("views", &self.placement, None),
            ("dependences", &self.dependences, (!self.is_original).then_some("none that a loop carries")),
            ("steps rejected", &self.rejected, None),
            ("vectors", &self.vectors, None),
            ("versions", &self.versions, None),
            ("this call", &self.call_notes, None),
        ]
    }
}

impl Note {
    pub fn new(location: &Location, text: String) -> Note {
        let file = if location.line == 0 { String::new() } else { location.file.to_string() };
        Note { text, file, line: location.line }
    }

    /// `file.c:12`, or nothing.
    pub fn place(&self) -> String {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        if self.line == 0 { String::new() } else { format!("{name}:{}", self.line) }
    }
}

impl From<&Guard> for Note {
    fn from(guard: &Guard) -> Note {
        let condition = if guard.failed > 0 { format!(": `{}`", guard.condition) } else { String::new() };
        Note { text: guard.outcome() + &condition, file: guard.file.clone(), line: guard.line }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.line == 0 {
            out.write_str(&self.text)
        } else {
            write!(out, "{}: {}", self.place(), self.text)
        }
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

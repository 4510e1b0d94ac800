//! Checks one function on inputs of growing size, in a child process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::call::with_threads;
use super::case::Case;
use super::function::Function;
use super::isolate::{Child, Death, isolate, processor_time};
use super::recipe::{Data, Recipe};

const SIZES: [usize; 11] = [0, 1, 2, 7, 16, 37, 100, 300, 1000, 5003, 70_001];
/// Below this size a stencil may do nothing, so passing proves nothing.
const LEAST_TELLING_SIZE: usize = 7;
/// Up to this size, one that is refused is tried again as a power of two.
const MOST_ROUNDED: usize = 1000;
/// At size 0, a loop that counts down from its length may run off the end of any slice.
const MOST_BYTES_WHEN_TINY: usize = 256 << 10;
const MOST_BYTES: usize = 1 << 30;
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// An original that needs more on a tiny input never ends on such data, as when it waits to converge.
const TIME_LIMIT_WHEN_TINY: Duration = Duration::from_secs(3);
/// Sizes also stop growing once one takes this much processor time, as where the data make a call long.
const TOO_LONG: Duration = Duration::from_secs(3);
/// More than one, and odd, so that work does not divide evenly.
const THREADS: usize = 3;

/// Which inputs to try.
#[derive(Clone, Debug)]
pub struct Survey {
    pub seed: u64,
    /// Scalars that are not to be guessed.
    pub values: Vec<(String, f64)>,
    /// Each size is tried with each of these.
    pub data: Vec<Data>,
    /// Sizes stop growing once the slices hold this many bytes, or the original runs this many statements.
    pub enough: (usize, u64),
}

impl Default for Survey {
    fn default() -> Self {
        let data = vec![Data::Signed, Data::Small, Data::Signed];
        Survey { seed: 1, values: Vec::new(), data, enough: (1 << 20, 1_500_000) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    /// The original refused every input that was guessed.
    Unchecked,
    /// It cannot be called here.
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub name: String,
    pub kernel: String,
    pub status: Status,
    /// The inputs on which every ISA gave the right result.
    pub calls: usize,
    pub isas: Vec<&'static str>,
    /// Why it did not pass.
    pub detail: Option<String>,
}

impl Verdict {
    pub fn skipped(kernel: &str, reason: &str) -> Verdict {
        let (name, kernel, detail) = (kernel.to_owned(), kernel.to_owned(), Some(reason.to_owned()));
        Verdict { name, kernel, status: Status::Skipped, calls: 0, isas: Vec::new(), detail }
    }
}

#[derive(Serialize, Deserialize)]
enum Event {
    /// The original is to run on this entry of the survey's data.
    Preparing {
        size: usize,
        turn: usize,
    },
    Running(String),
    Passed {
        size: usize,
    },
    Refused(String),
    Wrong(String),
}

impl Survey {
    /// Stops at the first failure, which is then a small one.
    pub fn run(&self, function: &Function) -> Verdict {
        let (mut running, mut refusal, mut wrong) = (String::new(), None, None);
        let (mut calls, mut is_telling) = (0, false);
        let mut preparing = None;
        let ended = isolate(
            |child| with_threads(THREADS, || _ = self.try_sizes(function, child)),
            |event| match event {
                Event::Preparing { size, turn } => {
                    running = format!("the original of {} at size {size}", function.name());
                    preparing = Some(turn).filter(|_| size <= LEAST_TELLING_SIZE);
                }
                Event::Running(what) => (running, preparing) = (what, None),
                Event::Passed { size } => (calls, is_telling) = (calls + 1, size >= LEAST_TELLING_SIZE),
                Event::Refused(why) => _ = refusal.get_or_insert(why),
                Event::Wrong(what) => wrong = Some(what),
            },
        );
        if let (Err(Death::TimedOut), Some(turn)) = (ended, preparing) {
            let mut other_data = self.clone();
            other_data.data.retain(|data| *data != self.data[turn]);
            if !other_data.data.is_empty() {
                return other_data.run(function);
            }
        }
        let (status, detail) = match ended.err().map(|death| format!("{running}: {death}")).or(wrong) {
            Some(what) => (Status::Failed, Some(what)),
            None if is_telling => (Status::Passed, None),
            None => (Status::Unchecked, refusal),
        };
        let isas = function.isas().iter().map(|isa| isa.name()).collect();
        Verdict {
            name: function.name().to_owned(),
            kernel: function.kernel.clone(),
            status,
            calls,
            isas,
            detail,
        }
    }

    fn try_sizes(&self, function: &Function, child: &Child<Event>) -> Option<()> {
        for size in SIZES {
            let (start, mut largest) = (processor_time(), None);
            for (turn, &data) in self.data.iter().enumerate() {
                let seed = (self.seed << 32) + (size * self.data.len() + turn) as u64;
                child.allow(if size <= LEAST_TELLING_SIZE { TIME_LIMIT_WHEN_TINY } else { TIME_LIMIT });
                child.send(&Event::Preparing { size, turn });
                let most_bytes = if size < LEAST_TELLING_SIZE { MOST_BYTES_WHEN_TINY } else { MOST_BYTES };
                let recipe =
                    Recipe { size, seed, data, values: self.values.clone(), most_bytes, least_length: 0 };
                largest = try_recipe(function, &recipe, child).ok()?.or(largest);
            }
            let is_enough =
                |case: Case| case.bytes() >= self.enough.0 || case.runs_longer_than(self.enough.1);
            if size >= LEAST_TELLING_SIZE
                && (largest.is_some_and(is_enough) || processor_time() - start >= TOO_LONG)
            {
                break;
            }
        }
        Some(())
    }
}

/// The case, if the recipe gave one. It fails where the result was wrong.
fn try_recipe<'a>(
    function: &'a Function,
    recipe: &Recipe,
    child: &Child<Event>,
) -> Result<Option<Case<'a>>, ()> {
    let size = recipe.size;
    let rounded =
        || Some(recipe.with_a_power_of_two()).filter(|_| (LEAST_TELLING_SIZE..=MOST_ROUNDED).contains(&size));
    let case =
        function.case(recipe).or_else(|why| rounded().and_then(|it| function.case(&it).ok()).ok_or(why));
    child.allow(TIME_LIMIT);
    let case = match case {
        Ok(case) => case,
        Err(refusal) => {
            if size >= LEAST_TELLING_SIZE {
                child.send(&Event::Refused(format!("with sizes near {size}, {refusal}")));
            }
            return Ok(None);
        }
    };
    for isa in function.isas() {
        child.send(&Event::Running(format!("{}{} on {}", function.name(), case.arguments, isa.name())));
        if let Err(wrong) = case.verify(isa) {
            child.send(&Event::Wrong(wrong));
            return Err(());
        }
    }
    child.send(&Event::Passed { size });
    Ok(Some(case))
}

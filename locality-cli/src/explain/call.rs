//! Makes the call that `sizes:` and `--set` describe, to see which way it goes.

use std::time::Duration;

use locality_build::tool::{Generated, Project};
use locality_core::diagnostic::Result;
use locality_core::target::Isa;
use serde::{Deserialize, Serialize};

use super::report::Note;
use crate::harness::{Counter, Data, Function, Library, Purpose, Recipe, Route, isolate};

/// For the integers that are not given.
const SIZE: usize = 64;
const MOST_BYTES: usize = 256 << 20;
const MOST_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Call {
    Made {
        arguments: String,
        #[serde(flatten)]
        route: Route,
    },
    NotMade {
        obstacle: String,
    },
}

/// The functions of a kernel, compiled with little effort, and without their versions above `isa`.
pub fn library(project: &Project, generated: &Generated, isa: Isa) -> Result<Library> {
    let mut generated = generated.clone();
    let rewritten = &mut generated.rewritten;
    for entry in [&mut rewritten.original].into_iter().chain(&mut rewritten.variants) {
        let at = entry.symbols.iter().rposition(|(own, _)| *own <= isa).unwrap_or(0);
        let kept = (entry.symbols.remove(at), entry.programs.remove(at));
        entry.files.retain(|file| entry.symbols.iter().all(|(_, other)| file.name != format!("{other}.c")));
        entry.files.iter_mut().for_each(|file| file.flags.push("-O1".to_owned()));
        (entry.symbols, entry.programs) = (vec![kept.0], vec![kept.1]);
    }
    Library::load(project, &[generated], Purpose::Checking)
}

impl Call {
    /// With the shortest slices that the kernel accepts.
    pub fn make(project: &Project, function: &Function, set: &[(String, f64)]) -> Result<Call> {
        let Some(&isa) = function.isas().last() else {
            return Ok(Call::NotMade { obstacle: "this CPU cannot run that version".to_owned() });
        };
        let counter = Counter::build(project, function, isa)?;
        let recipe = Recipe { size: SIZE, values: set.to_vec(), most_bytes: MOST_BYTES, ..Recipe::default() };
        let mut call = Call::NotMade { obstacle: String::new() };
        let ended = isolate(
            |child| {
                child.allow(MOST_TIME);
                let small = |why| function.seeded(&recipe.clone().data(Data::Small)).or(Err(why));
                child.send(&match function.seeded(&recipe).or_else(small) {
                    Ok(arguments) => {
                        Call::Made { arguments: arguments.to_string(), route: counter.route(&arguments) }
                    }
                    Err(refusal) => Call::NotMade { obstacle: refusal.to_string() },
                });
            },
            |made| call = made,
        );
        Ok(ended.map_or_else(|death| Call::NotMade { obstacle: format!("it {death}") }, |()| call))
    }

    pub fn notes(&self) -> Vec<Note> {
        let unplaced = |text| Note { text, file: String::new(), line: 0 };
        match self {
            Call::NotMade { obstacle } => vec![unplaced(format!("was not made: {obstacle}"))],
            Call::Made { arguments, route } => {
                let first = unplaced(format!("{arguments} takes the {} version", route.version));
                [first].into_iter().chain(route.guards.iter().map(Note::from)).collect()
            }
        }
    }
}

//! Calls compiled kernels without generating any Rust: for `check`, `bench`, the tests and the benchmarks.
//!
//! ```no_run
//! use std::time::Duration;
//! use locality_build::tool::{Manifest, Options, Project};
//! use locality_cli::harness::{Library, Purpose, Recipe, race};
//!
//! let manifest = Manifest::load("kernels.yaml").unwrap();
//! let project = Project::new(manifest, &Options::default(), "target/kernels".as_ref()).unwrap();
//! let library = Library::build(&project, Purpose::Timing).unwrap();
//! let function = library.function("blur_window");
//! let case = function.case(&Recipe::new(512, 0).set("src_dst_pitch", 600)).unwrap();
//! let isa = function.best_isa();
//! case.verify(isa).unwrap();
//! let seconds = race(&mut [&mut case.version(isa), &mut case.copy_then_call()], Duration::from_millis(100));
//! ```

mod arguments;
mod buffer;
mod call;
mod case;
mod compare;
mod contenders;
mod element;
mod function;
mod isolate;
mod library;
mod peers;
mod probe;
mod random;
mod recipe;
mod reference;
mod route;
mod sequences;
mod sizing;
mod survey;
mod timing;

pub use arguments::{Argument, Arguments};
pub use buffer::{Buffer, Placement};
pub use call::{Compiled, Fault, with_threads};
pub use case::Case;
pub use compare::compare;
pub use element::show as show_scalar;
pub use function::{Function, chosen_isa, cpu_isas};
pub use isolate::{Child, Death, isolate};
pub use library::{Library, Purpose};
pub use peers::Peer;
pub use probe::Refusal;
pub use random::Random;
pub use recipe::{Data, Recipe};
pub use route::{Counter, Guard, Route};
pub use sequences::{Sequences, is_sequenced};
pub use sizing::large_case;
pub use survey::{Status, Survey, Verdict};
pub use timing::{Timed, geometric_mean, memory_bandwidth, race};

pub use crate::units::show_seconds;

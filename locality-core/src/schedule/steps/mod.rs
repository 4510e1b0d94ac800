//! The catalogue. A step is declared by `step!`, implements `Rewrite`, and is listed under its key below.

mod affine;
mod align;
mod alternate;
mod block;
mod distribute;
mod expand;
mod fuse;
mod inline;
mod interchange;
mod keep_scalar;
mod node_split;
mod pack;
mod pair_terms;
mod parallel;
mod parts;
mod pipeline;
mod prefetch;
mod privatize;
mod register_tile;
mod reverse;
mod scalar_replace;
mod skew;
mod split;
mod tabulate;
mod tile;
mod unflatten;
mod unimodular;
mod unroll;
mod unroll_and_jam;
mod untile;
mod vectorize;
mod version;
mod wavefront;

use std::fmt;

pub use affine::Affine;
pub use align::Align;
pub use alternate::Alternate;
pub use block::Block;
pub use distribute::Distribute;
pub use expand::Expand;
pub use fuse::Fuse;
pub use inline::Inline;
pub use interchange::Interchange;
pub use keep_scalar::KeepScalar;
pub use node_split::NodeSplit;
pub use pack::Pack;
pub use pair_terms::PairTerms;
pub use parallel::Parallel;
pub(super) use parts::{is_scalar_arithmetic, require_plain};
use parts::{iteration, last_iteration, name_loads, references_to, require_positive};
pub use pipeline::Pipeline;
pub use prefetch::Prefetch;
pub use privatize::Privatize;
pub(super) use register_tile::Product;
pub use register_tile::RegisterTile;
pub use reverse::Reverse;
pub use scalar_replace::ScalarReplace;
pub use skew::{Shift, Skew};
pub use split::{Peel, Split};
pub use tabulate::Tabulate;
pub use tile::{StripMine, Tile};
pub use unflatten::Unflatten;
pub use unimodular::Unimodular;
pub use unroll::Unroll;
pub use unroll_and_jam::UnrollAndJam;
pub use untile::Untile;
pub use vectorize::Vectorize;
pub use version::Version;
pub use wavefront::Wavefront;

use super::{Outcome, Parsed, Session, Syntax, Value};
use crate::schedule::refusal::mistake;

/// What a step does.
trait Rewrite {
    /// Changes `session.program`. [`Session::apply`] undoes the change on a refusal, and otherwise
    /// tidies up: copies of a loop get variables and names of their own, and so do their scalars.
    fn rewrite(&self, session: &mut Session) -> Outcome;
}

macro_rules! catalogue {
    ($($key:literal $step:ident,)*) => {
        /// One entry of `loops:`.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Step {
            $($step($step),)*
        }

        $(impl From<$step> for Step {
            fn from(step: $step) -> Step {
                Step::$step(step)
            }
        })*

        impl Step {
            /// The key of every kind of step.
            pub const KEYS: &[&str] = &[$($key),*];

            /// The step that `key: value` stands for.
            pub fn read(key: &str, value: &Value) -> Parsed<Step> {
                match key {
                    $($key => $step::read(value).map(Step::$step),)*
                    _ => Err(mistake(format!("unknown step `{key}`")).suggest(key, Step::KEYS).into()),
                }
            }

            pub(super) fn rewrite(&self, session: &mut Session) -> Outcome {
                match self {
                    $(Step::$step(step) => step.rewrite(session),)*
                }
            }
        }

        impl fmt::Display for Step {
            /// One line of YAML, which [`Step::read`] takes back.
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    $(Step::$step(step) => write!(out, "{}: {}", $key, step.write()),)*
                }
            }
        }
    };
}

catalogue! {
    "interchange" Interchange,
    "reverse" Reverse,
    "skew" Skew,
    "shift" Shift,
    "unimodular" Unimodular,
    "affine" Affine,
    "wavefront" Wavefront,
    "strip_mine" StripMine,
    "tile" Tile,
    "untile" Untile,
    "unflatten" Unflatten,
    "distribute" Distribute,
    "fuse" Fuse,
    "align" Align,
    "peel" Peel,
    "split" Split,
    "node_split" NodeSplit,
    "expand" Expand,
    "privatize" Privatize,
    "pipeline" Pipeline,
    "alternate" Alternate,
    "keep_scalar" KeepScalar,
    "unroll" Unroll,
    "unroll_and_jam" UnrollAndJam,
    "scalar_replace" ScalarReplace,
    "inline" Inline,
    "pack" Pack,
    "tabulate" Tabulate,
    "prefetch" Prefetch,
    "vectorize" Vectorize,
    "parallel" Parallel,
    "version" Version,
    "block" Block,
    "pair_terms" PairTerms,
    "register_tile" RegisterTile,
}

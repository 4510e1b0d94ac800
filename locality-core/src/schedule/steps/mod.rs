//! What each step of `request::steps` does.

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
mod line_buffer;
mod node_split;
mod pack;
mod pair_terms;
mod parallel;
mod parts;
mod pipeline;
mod prefetch;
mod privatize;
mod recompute;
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
mod usual;
mod vectorize;
mod version;
mod wavefront;

use crate::request::steps::{Step, each_step};

pub(super) use parts::require_plain;
use parts::{name_loads, references_to, require_positive};
pub(super) use recompute::Producer;
pub(super) use register_tile::Product;

use super::{Outcome, Session};

/// What a step does.
pub(super) trait Rewrite {
    /// Changes `session.program`. [`Session::apply`] undoes the change on a refusal, and otherwise
    /// tidies up: copies of a loop get variables and names of their own, and so do their scalars.
    fn rewrite(&self, session: &mut Session) -> Outcome;
}

macro_rules! dispatch {
    ($($key:literal $step:ident,)*) => {
        impl Rewrite for Step {
            fn rewrite(&self, session: &mut Session) -> Outcome {
                match self {
                    $(Step::$step(step) => step.rewrite(session),)*
                }
            }
        }
    };
}

each_step!(dispatch);

//! The catalogue. A step is a struct with a [`Syntax`] and a [`Rewrite`], and one line below.

mod reverse;

use std::fmt;

pub use reverse::Reverse;

use super::syntax::mistake;
use super::{Outcome, Parsed, Session, Syntax, Value};

/// What a step does.
pub trait Rewrite {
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
    "reverse" Reverse,
}

//! `reverse: j`

use super::Rewrite;
use crate::schedule::syntax::syntax;
use crate::schedule::{Outcome, Refusal, Session};

/// Runs a loop backwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Reverse(pub String);

syntax!(Reverse);

impl Rewrite for Reverse {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        session.find(&self.0)?;
        Err(Refusal::because("the dependences are not known"))
    }
}

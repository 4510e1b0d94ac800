//! `keep_scalar: i`

use super::{Rewrite, require_plain};
use crate::ir::LoopMode;
use crate::schedule::syntax::syntax;
use crate::schedule::{Outcome, Session};

/// Keeps a loop that has only a few iterations, and the loops inside it, out of vector lanes.
#[derive(Clone, Debug, PartialEq)]
pub struct KeepScalar(pub String);

syntax!(KeepScalar);

impl Rewrite for KeepScalar {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        site.counted_mut(&mut session.program).mode = LoopMode::Few;
        Ok(())
    }
}

//! `keep_scalar: i`

use super::{Rewrite, require_plain};
use crate::ir::LoopMode;
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Session};

step! {
    /// Keeps a loop that has only a few iterations, and the loops inside it, out of vector lanes.
    KeepScalar(String)
}

impl Rewrite for KeepScalar {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        site.counted_mut(&mut session.program).mode = LoopMode::Few;
        Ok(())
    }
}

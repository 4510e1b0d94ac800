//! `keep_scalar: i`

use super::{Rewrite, require_plain};
use crate::ir::LoopMode;
use crate::request::steps::KeepScalar;
use crate::schedule::{Outcome, Session};

impl Rewrite for KeepScalar {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        site.counted_mut(&mut session.program).mode = LoopMode::Few;
        Ok(())
    }
}

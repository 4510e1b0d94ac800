//! `skew: {loop: j, along: i, by: 1}` and `shift: {loop: j, by: 1}`. They renumber iterations and
//! move none, so they are always legal.
//!
//! ```text
//! for i, for j in 0..n  f(i, j)   =>   for i, for j in i..n + i  f(i, j - i)
//! ```

use super::Rewrite;
use crate::ir::{Expr, Program, Site};
use crate::request::steps::{Shift, Skew};
use crate::rewrite;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Skew {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (site, outer) = (session.find(&self.target)?, session.find(&self.along)?);
        if !outer.body(&session.program).holds(&site) {
            return Err(Refusal::because(format!("`{}` is not inside `{}`", self.target, self.along)));
        }
        super::require_plain(session, &outer)?;
        let amount = Expr::index(self.by) * session.program.read(outer.counted(&session.program).var);
        renumber(&mut session.program, &site, amount);
        Ok(())
    }
}

impl Rewrite for Shift {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        renumber(&mut session.program, &site, Expr::index(self.by));
        Ok(())
    }
}

fn renumber(program: &mut Program, site: &Site, amount: Expr) {
    let mut counted = site.counted(program).clone();
    rewrite::renumber(program, &mut counted, &amount);
    *site.counted_mut(program) = counted;
}

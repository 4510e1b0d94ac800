//! `skew: {loop: j, along: i, by: 1}` and `shift: {loop: j, by: 1}`. They renumber iterations and
//! move none, so they are always legal.

use super::Rewrite;
use crate::analysis::dependence::Site;
use crate::ir::{Expr, Program, substitute};
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Refusal, Session};

step! {
    /// Adds a multiple of an outer loop's variable to that of a loop.
    Skew {
        target as "loop": String,
        along: String,
        by: i64 = 1,
    }
}

step! {
    /// Adds a constant to the variable of a loop.
    Shift {
        target as "loop": String,
        by: i64,
    }
}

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

pub(super) fn renumber(program: &mut Program, site: &Site, amount: Expr) {
    let old = program.read(site.counted(program).var) - amount.clone();
    let counted = site.counted_mut(program);
    counted.start = counted.start.clone() + amount.clone();
    counted.end = counted.end.clone() + amount;
    substitute(&mut counted.body, counted.var, &old);
}

//! `version: {i: 16, j: 16}`

use super::Rewrite;
use crate::ir::{Expr, Stmt};
use crate::schedule::measure::{at_middle, is_invariant, trips};

use crate::schedule::syntax::step;
use crate::schedule::{Named, Outcome, Refusal, Session};

step! {
    /// Makes two copies of a nest. The first keeps the names, and runs when each of these loops has,
    /// on average, at least so many iterations.
    Version(Named<i64>)
}

impl Rewrite for Version {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let sites = self.0.0.iter().map(|(name, _)| session.find(name)).collect::<Outcome<Vec<_>>>()?;
        let nest = sites.iter().cloned().reduce(|a, b| a.span(&b));
        let nest = nest.ok_or_else(|| Refusal::because("name at least one loop"))?;
        let program = &session.program;
        let stmts = nest.stmts(program);
        let mut is_large = Expr::bool(true);
        for (site, (name, least)) in sites.iter().zip(&self.0.0) {
            let counted = site.counted(program);
            let outer = nest.loops_around(site, program);
            let count = trips(&counted.start, &counted.end, counted.step);
            let count =
                outer.iter().rev().fold(count, |count, outer| at_middle(&count, outer.counted(program)));
            if !is_invariant(&count, stmts) || count.may_fail() {
                return Err(Refusal::because(format!("the length of `{name}` is not known before the nest")));
            }
            is_large = is_large & Expr::index(*least).at_most(count);
        }
        let versions = Stmt::branch(is_large, stmts.to_vec(), stmts.to_vec(), stmts[0].loc);
        nest.replace(&mut session.program, vec![versions]);
        Ok(())
    }
}

//! `version: {i: 16, j: 16}`
//!
//! ```text
//! nest   =>   if i and j each run 16 times  nest
//!             else                          a copy of it
//! ```

use super::Rewrite;
use crate::analysis::effects::is_invariant;
use crate::ir::Expr;
use crate::request::steps::Version;
use crate::rewrite::versions;
use crate::schedule::{Outcome, Refusal, Session};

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
            let count = counted.trips();
            let count =
                outer.iter().rev().fold(count, |count, outer| outer.counted(program).at_middle(&count));
            if !is_invariant(&count, stmts) || count.may_fail() {
                return Err(Refusal::because(format!("the length of `{name}` is not known before the nest")));
            }
            is_large = is_large & Expr::index(*least).at_most(count);
        }
        let both =
            versions("the loops are long", vec![(is_large, stmts.to_vec())], stmts.to_vec(), stmts[0].loc);
        nest.replace(&mut session.program, both);
        Ok(())
    }
}

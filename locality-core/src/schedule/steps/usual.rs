//! `unswitch: i` and `unit_increments: i`
//!
//! ```text
//! for i  if flag  f(i) else g(i)   =>   if flag  for i  f(i)       else  for i  g(i)
//! for i  f(i * inc)                =>   if inc == 1  for i  f(i)   else  for i  f(i * inc)
//! ```

use super::Rewrite;
use crate::analysis::facts::Facts;
use crate::request::steps::{UnitIncrements, Unswitch};
use crate::rewrite::{flags, increments, unswitched, with_unit_increments};
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Unswitch {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (site, program) = (session.find(&self.0)?, &mut session.program);
        let nest = site.stmts(program).to_vec();
        let flags = flags(&Facts::at_entry(program), &nest);
        if flags.is_empty() {
            return Err(Refusal::because(format!(
                "no test of the arguments decides what `{}` accesses",
                self.0
            )));
        }
        let copies = unswitched(program, &nest, &flags);
        site.replace(program, copies);
        Ok(())
    }
}

impl Rewrite for UnitIncrements {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (site, program) = (session.find(&self.0)?, &mut session.program);
        let nest = site.stmts(program).to_vec();
        let increments = increments(&Facts::at_entry(program), &nest);
        if increments.is_empty() {
            return Err(Refusal::because(format!(
                "no argument is the increment of an access in `{}`",
                self.0
            )));
        }
        let both = with_unit_increments(program, &nest, increments);
        site.replace(program, both);
        Ok(())
    }
}

//! `unroll: {loop: k, by: 4}`
//!
//! ```text
//! for k  f(k)   =>   for k by 4  { f(k); f(k + 1); f(k + 2); f(k + 3) }
//! ```

use super::Rewrite;
use crate::ir::{Block, For, LoopMode, Program, count_stmts};
use crate::request::steps::Unroll;
use crate::rewrite::{copies, in_groups};
use crate::schedule::{Outcome, Refusal, Session};

const MOST_COPIES: i64 = 64;
/// Repeated unrolling multiplies code; this stops it before the C compiler does.
const MOST_STATEMENTS: usize = 1 << 14;

impl Rewrite for Unroll {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        let (counted, loc) = (site.counted(&session.program), site.stmt(&session.program).loc);
        let body = bodies(counted, self.by, &session.program)?.concat();
        let loops = in_groups(counted, self.by, body, LoopMode::Plain, loc);
        site.replace(&mut session.program, loops);
        Ok(())
    }
}

/// The body for each of `by` consecutive iterations.
pub(super) fn bodies(counted: &For, by: i64, program: &Program) -> Outcome<Vec<Block>> {
    if !(2..=MOST_COPIES).contains(&by) {
        return Err(Refusal::because(format!("`by` must be from 2 to {MOST_COPIES}")));
    }
    if count_stmts(&counted.body) * by as usize > MOST_STATEMENTS {
        return Err(Refusal::because(format!("the loop would have over {MOST_STATEMENTS} statements")));
    }
    Ok(copies(counted, &program.read(counted.var), by))
}

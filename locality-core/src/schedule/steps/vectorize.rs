//! `vectorize: {loop: j, registers: 4}`
//!
//! ```text
//! for j, for k  f(j, k)   =>   for j by 4 vectors, for k  f(j.., k)
//! ```

use super::Rewrite;
use crate::ir::{For, LoopMode};
use crate::request::steps::Vectorize;
use crate::schedule::{Outcome, Refusal, Session};

const MOST_REGISTERS: i64 = 16;

impl Rewrite for Vectorize {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        if !(1..=MOST_REGISTERS).contains(&self.registers) {
            return Err(Refusal::because(format!("`registers` must be from 1 to {MOST_REGISTERS}")));
        }
        session.require_independent(&site)?;
        let program = &mut session.program;
        let (counted, loc) = (site.counted(program), site.stmt(program).loc);
        let moves = |inner: &For| inner.start.uses(counted.var) || inner.end.uses(counted.var);
        if let Some(inner) =
            site.body(program).loops(program).iter().find(|inner| moves(inner.counted(program)))
        {
            let name = inner.name(program);
            return Err(Refusal::because(format!("the bounds of `{name}` differ from lane to lane")));
        }
        let mode = LoopMode::Vector { registers: self.registers as u32 };
        let marked = For { mode, independent: true, ..counted.clone() }.at(loc);
        site.replace(program, vec![marked]);
        Ok(())
    }
}

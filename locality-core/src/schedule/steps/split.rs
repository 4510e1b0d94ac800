//! `split: {loop: i, at: n / 2}` and `peel: {loop: i, first: 1, last: 1}`. They move no iteration,
//! so they are always legal.
//!
//! ```text
//! for i in 0..n  f(i)   =>   for i in 0..n / 2  f(i);  for i in n / 2..n  f(i)
//! ```

use super::Rewrite;
use crate::ir::{Block, Expr, For, Stmt};
use crate::request::steps::{Peel, Split};
use crate::rewrite::{iteration, split};
use crate::schedule::formula::resolve;
use crate::schedule::{Outcome, Refusal, Session};

const MOST_PEELED: i64 = 16;

impl Rewrite for Split {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        let program = &mut session.program;
        let (counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let at = resolve(program, &site, &self.at)?;
        site.replace(program, split(&counted, &at).map(|part| part.at(loc)).into());
        Ok(())
    }
}

impl Rewrite for Peel {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        if self.first + self.last == 0
            || [self.first, self.last].iter().any(|count| !(0..=MOST_PEELED).contains(count))
        {
            return Err(Refusal::because(format!("give `first`, `last` or both, from 1 to {MOST_PEELED}")));
        }
        let site = session.find(&self.target)?;
        let (counted, loc) = (site.counted(&session.program).clone(), site.stmt(&session.program).loc);
        let steps = |count: i64| Expr::index(count * counted.step);
        let (start, end) =
            (counted.start.clone() + steps(self.first), counted.end.clone() - steps(self.last));
        let guarded =
            |exists: Expr, value: Expr| Stmt::branch(exists, iteration(&counted, &value), Vec::new(), loc);
        let mut block = Block::new();
        for value in (0..self.first).map(|at| counted.start.clone() + steps(at)) {
            block.push(guarded(value.clone().less(counted.end.clone()), value));
        }
        block.push(For { start: start.clone(), end, ..counted.clone() }.at(loc));
        for value in (0..self.last).rev().map(|back| counted.last() - steps(back)) {
            block.push(guarded(start.clone().at_most(value.clone()), value));
        }
        site.replace(&mut session.program, block);
        Ok(())
    }
}

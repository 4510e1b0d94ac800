//! `parallel: i`
//!
//! ```text
//! for i in 0..n  f(i)   =>   on threads, for task in 0..n / length
//!                                for i in that task  f(i)
//! ```

use super::Rewrite;
use crate::analysis::cost::{statements_run, trips};
use crate::ir::{Expr, For, LoopMode, Scalar, Stmt, assigned_scalars};
use crate::request::steps::Parallel;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Parallel {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        session.require_threads()?;
        if self.grain < 1 {
            return Err(Refusal::because("`grain` must be positive"));
        }
        session.require_independent(&site)?;
        session.require_private(&site)?;
        let (counted, loc) = (site.counted(&session.program).clone(), site.stmt(&session.program).loc);
        let unit = match counted.mode {
            LoopMode::Vector { registers } => i64::from(registers * session.isa().lanes(Scalar::F32)),
            _ => 1,
        };
        let units = match self.grain {
            1 => Expr::index(1),
            grain => {
                let each = counted
                    .at_middle(&statements_run(&counted.body, &assigned_scalars(&counted.body), grain))
                    .greater(Expr::index(1));
                Expr::index(grain).floor_div(each * Expr::index(unit)).greater(Expr::index(1))
            }
        };

        let program = &mut session.program;
        let [length, task, first] = ["length", "task", "first"]
            .map(|part| program.new_var(format!("{}.{part}", self.target), Scalar::Index));
        let last = trips(&counted.start, &counted.end, 1) - Expr::index(1);
        let tasks = last.floor_div(program.read(length)) + Expr::index(1);
        let start = counted.start.clone() + program.read(task) * program.read(length);
        let own = For {
            start: program.read(first).greater(counted.start.clone()),
            end: (program.read(first) + program.read(length)).lesser(counted.end.clone()),
            independent: true,
            ..counted
        };
        let length = Stmt::assign(length, units * Expr::index(unit * own.step), loc);
        let tasks = For::new(task, Expr::index(0), tasks, vec![Stmt::assign(first, start, loc), own.at(loc)]);
        site.replace(
            program,
            vec![length, For { mode: LoopMode::Parallel, independent: true, ..tasks }.at(loc)],
        );
        Ok(())
    }
}

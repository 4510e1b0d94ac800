//! `unroll: {loop: k, by: 4}`

use super::{Rewrite, iteration};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Loc, LoopMode, Program, count_stmts, substitute};
use crate::schedule::measure::trips;
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Refusal, Session};

step! {
    /// Repeats a loop's body, and leaves the iterations that are left over to a second loop.
    Unroll {
        target as "loop": String,
        by: i64,
    }
}

const MOST_COPIES: i64 = 64;
/// Repeated unrolling multiplies code; this stops it before the C compiler does.
const MOST_STATEMENTS: usize = 1 << 14;

impl Rewrite for Unroll {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        let (counted, loc) = (site.counted(&session.program), site.stmt(&session.program).loc);
        let body = copies(counted, self.by, &session.program)?.concat();
        let loops = in_groups(counted, self.by, body, loc);
        site.replace(&mut session.program, loops);
        Ok(())
    }
}

/// The body for each of `by` consecutive iterations.
pub(super) fn copies(counted: &For, by: i64, program: &Program) -> Outcome<Vec<Block>> {
    if !(2..=MOST_COPIES).contains(&by) {
        return Err(Refusal::because(format!("`by` must be from 2 to {MOST_COPIES}")));
    }
    if count_stmts(&counted.body) * by as usize > MOST_STATEMENTS {
        return Err(Refusal::because(format!("the loop would have over {MOST_STATEMENTS} statements")));
    }
    let copy =
        |number: i64| iteration(counted, &(program.read(counted.var) + Expr::index(number * counted.step)));
    Ok((0..by).map(copy).collect())
}

/// A loop that runs `body` for each whole group of `by` iterations, then one for the rest.
pub(super) fn in_groups(counted: &For, by: i64, mut body: Block, loc: Loc) -> Block {
    let step = counted.step * by;
    let last_start = counted.end.clone() - Expr::index(step - counted.step);
    let groups = trips(&counted.start, &last_start, step).greater(Expr::index(0));
    let covered = (Poly::of(&counted.start) + Poly::of(&groups) * i128::from(step)).to_expr();
    let has_rest = (Poly::of(&counted.end) - Poly::of(&covered)).as_constant().is_none_or(|left| left > 0);
    let mut loops = match groups.as_int() {
        Some(0) => Vec::new(),
        Some(1) => {
            substitute(&mut body, counted.var, &counted.start);
            body
        }
        _ => {
            let mode = if counted.mode == LoopMode::Parallel { counted.mode } else { LoopMode::Plain };
            vec![For { step, mode, ..For::new(counted.var, counted.start.clone(), last_start, body) }.at(loc)]
        }
    };
    if has_rest {
        loops.push(For { start: covered, mode: LoopMode::Plain, ..counted.clone() }.at(loc));
    }
    loops
}

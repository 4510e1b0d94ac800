//! Proves a loop from the values at its own start, where the arguments do not tell enough: a stage
//! of an FFT, or a leaf of a recursion. Its guard stands right before it, and the loop as written,
//! with every check, stands behind that.
//!
//! ```text
//! for i in a..b                         =>   if 0 <= a && b <= x.len()  for i in a..b  f(x[i])
//!     check 0 <= i < x.len(); f(x[i])        else                       the loop with its check
//! ```

use super::Walker;
use crate::analysis::cost::USUAL_TRIPS;
use crate::analysis::effects::Effects;
use crate::analysis::liveness::exposed;
use crate::bound::guards::Guards;
use crate::ir::FaultKind;
use crate::ir::walk_stmts;
use crate::ir::{Block, BufferId, Expr, Loc, Role, Stmt, StmtKind, accesses, any_stmt};
use crate::rewrite::relabelled;

/// A larger guard would cost a short loop more than its checks do.
const LARGEST_GUARD: usize = 600;

/// A guard must leave at most this share of the checks that run.
const WORTHWHILE: f64 = 0.7;

/// A guard costs about as much as this many checks.
const MOST_CHECKS_BEFORE: usize = 16;

/// Which loops may get a guard of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Loops {
    None,
    Innermost,
    Outermost,
}

/// About how many checks run inside the loops of `block`, which itself runs `times` times.
fn checks_in_loops(block: &[Stmt], times: f64) -> f64 {
    let of = |stmt: &Stmt| match stmt.kind {
        // No guard can stand for this one, and trying would spend the budget of the proofs.
        StmtKind::Check(ref holds, ref fault)
            if fault.kind == FaultKind::Division && holds.contains(&mut Expr::is_extreme) =>
        {
            0.0
        }
        StmtKind::Check(..) if times > 1.0 => times,
        _ => {
            let times = if stmt.is_loop() { times * USUAL_TRIPS } else { times };
            stmt.blocks().into_iter().map(|inner| checks_in_loops(inner, times)).sum()
        }
    };
    block.iter().map(of).sum()
}

fn count_checks(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk_stmts(block, &mut |stmt| count += usize::from(matches!(stmt.kind, StmtKind::Check(..))));
    count
}

impl Walker<'_> {
    /// Emits a loop, behind a guard of its own if that spares it many checks.
    pub(super) fn repeat_or_guard(&mut self, body: &[Stmt], effects: &Effects, loc: Loc) {
        let is_nest = any_stmt(body, &mut Stmt::is_loop);
        if self.is_trial || self.guarded == Loops::None || (self.guarded == Loops::Innermost && is_nest) {
            return self.repeat(body, effects, loc);
        }
        let before = (self.scope.clone(), self.guards.clone());
        let plain = self.proved(body, effects, Loops::None, loc);
        // In a recursion the checks that were moved before a short loop cost as much as the loop.
        let is_crowded = self.program.functions.len() > 1
            && checks_in_loops(&plain, 1.0) == 0.0
            && count_checks(&plain) > MOST_CHECKS_BEFORE;
        let times = if is_crowded { USUAL_TRIPS } else { 1.0 };
        let checks = checks_in_loops(&plain, times);
        if checks == 0.0 {
            return self.out.extend(plain);
        }
        (self.scope, self.guards) = before;
        let (mut guarded, _) = self.apart(|walker| walker.guarded(body, effects, Loops::None, loc));
        let left = checks_in_loops(&guarded.body, times);
        if left > WORTHWHILE * checks || guarded.guard.is_larger_than(LARGEST_GUARD) {
            return self.repeat(body, effects, loc);
        }
        if left > 0.0 && is_nest {
            (guarded, _) = self.apart(|walker| walker.guarded(body, effects, Loops::Outermost, loc));
        }
        let copy = relabelled(self.program, body);
        // This guard may well fail where the entry's have, or where it rests on the range of a value that was read.
        let is_rough =
            guarded.guard.contains(&mut |part| part.as_var().is_some_and(|var| self.read.contains(&var)));
        let fallback = match is_nest && (self.guards.is_closed || is_rough) {
            true => {
                let outer = std::mem::replace(&mut self.guards, Guards::closed());
                let (block, _) =
                    self.apart(|walker| walker.proved(&copy, &Effects::of(&copy), Loops::Innermost, loc));
                self.guards = outer;
                block
            }
            false => vec![StmtKind::Loop(copy).at(loc)],
        };
        self.out.extend(guarded.limits);
        self.out.push(Stmt::branch_as(Role::Guard, guarded.guard, guarded.body, fallback, loc));
        self.scope.is_reachable = false;
    }

    fn proved(&mut self, body: &[Stmt], effects: &Effects, inner: Loops, loc: Loc) -> Block {
        let outer = std::mem::replace(&mut self.guarded, inner);
        let block = self.collect(|walker| walker.repeat(body, effects, loc));
        self.guarded = outer;
        block
    }

    /// Walks the loop as if it were a kernel, whose arguments are all that is in scope.
    fn guarded(&mut self, body: &[Stmt], effects: &Effects, inner: Loops, loc: Loc) -> Guarded {
        let mut buffers: Vec<BufferId> = accesses(body).iter().map(|access| access.buffer).collect();
        buffers.retain(|buffer| !effects.resize(self.program, *buffer));
        let limits = self.collect(|walker| {
            for var in &exposed(body) & &effects.assigned {
                walker.take_snapshots(&walker.program.read(var), &|_| true);
            }
            buffers.into_iter().for_each(|buffer| _ = (walker.begin(buffer), walker.end(buffer)))
        });
        self.scope.facts.restart();
        (self.scope.premises, self.scope.path) = (Vec::new(), None);
        let facts = self.scope.facts.clone();
        let outer = std::mem::replace(&mut self.guards, Guards::local());
        let body = self.proved(body, effects, inner, loc);
        let guard = Expr::all(std::mem::replace(&mut self.guards, outer).tests(&facts));
        Guarded { limits, guard, body }
    }
}

struct Guarded {
    /// Reads the first values of the variables, and the limits of the buffers that are not slices.
    limits: Block,
    guard: Expr,
    body: Block,
}

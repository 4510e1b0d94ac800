//! Runs the checked program on symbols. Integers that address memory become polynomials in the
//! arguments and loop counters; loops become counted; checks that follow from a guard go.
//!
//! A polynomial equals its C value modulo the width of the C type. Wherever C would look at the
//! value itself (to widen, compare or divide it) it must first be shown to fit that type.

mod cycles;
mod discharge;
mod exits;
mod integers;
mod kept;
mod local;
mod loops;
mod ramps;
mod scope;
mod statements;
mod values;

pub use scope::nonzero_in;

use crate::ir::Vars;
use crate::rewrite::remove_dead_code;
use std::collections::BTreeSet;

use super::addressing::Addressing;
use super::guards::Guards;
use crate::analysis::facts::Facts;
use crate::ir::{Block, BufferId, Program, VarId};
use scope::Scope;

/// The nodes that all proofs about one kernel may look at. Past that, its checks stay.
const PROOF_BUDGET: usize = 1_000_000;

struct Walker<'a> {
    program: &'a mut Program,
    addressing: &'a Addressing,
    viewed: &'a BTreeSet<BufferId>,
    guards: Guards,
    scope: Scope,
    /// The statements of the block being built.
    out: Block,
    /// The checks of accesses among them.
    kept: Vec<kept::Kept>,
    /// `Index` variables that hold a value which is no polynomial, and may be large.
    loose: BTreeSet<VarId>,
    /// Those that hold a value from memory.
    read: BTreeSet<VarId>,
    /// Guessing how a loop's variables move: all arithmetic counts as exact, and nothing is kept.
    is_trial: bool,
    /// Inside an operand that may not be evaluated, so that it cannot be computed beforehand.
    is_lazy: bool,
    /// In the test that counts a loop's iterations.
    is_loop_test: bool,
    guarded: local::Loops,
}

/// Rewrites the program into one that is equal to it wherever the returned guards hold.
pub fn prove(
    program: &mut Program,
    addressing: &Addressing,
    viewed: &BTreeSet<BufferId>,
    guards: Guards,
) -> Guards {
    let facts = Facts::at_entry(program).within_budget(if guards.is_closed {
        PROOF_BUDGET / 3
    } else {
        PROOF_BUDGET
    });
    let mut walker = Walker {
        program,
        addressing,
        viewed,
        guards,
        scope: Scope::new(facts.clone(), true),
        out: Block::new(),
        kept: Vec::new(),
        loose: BTreeSet::new(),
        read: BTreeSet::new(),
        is_trial: false,
        is_lazy: false,
        is_loop_test: false,
        guarded: local::Loops::Outermost,
    };
    for function in 0..walker.program.functions.len() {
        let body = std::mem::take(&mut walker.program.functions[function].body);
        walker.scope = Scope::new(facts.clone(), function == 0);
        walker.program.functions[function].body = walker.collect(|walker| walker.statements(&body));
    }
    walker.program.edit_bodies(|_, body| remove_dead_code(body, &Vars::new()));

    walker.guards.is_cut_short = facts.is_spent();
    walker.guards
}

impl Walker<'_> {
    /// The statements that `work` emits.
    fn collect(&mut self, work: impl FnOnce(&mut Self)) -> Block {
        let (outer, kept) = (std::mem::take(&mut self.out), std::mem::take(&mut self.kept));
        work(self);
        self.kept = kept;
        std::mem::replace(&mut self.out, outer)
    }

    /// Runs `work` in a copy of the scope, and returns its result and that copy.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Scope) {
        let outer = self.scope.clone();
        let result = work(self);
        (result, std::mem::replace(&mut self.scope, outer))
    }
}

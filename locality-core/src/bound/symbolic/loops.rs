//! Turns a general loop into a counted one. A trial run of the body guesses how its variables
//! move and when its test fails; the real run then proves the guess, or the loop stays general.
//!
//! ```text
//! loop { if !(p < n) exit; x[p] = 0; p += 2 }   =>   for k in 0..(n - p + 1) / 2  x[p + 2 * k] = 0
//! ```

use crate::bound::symbolic::cycles::Cycle;
use crate::ir::ExprKind;
use crate::ir::rewrite_stmts;
use crate::rewrite::round_rings;
use std::collections::BTreeMap;

use super::Walker;
use super::scope::Turn;
use super::statements::is_older;
use crate::analysis::effects::Effects;
use crate::analysis::facts::floor_div;
use crate::analysis::liveness::exposed;
use crate::analysis::poly::{Poly, slack};
use crate::bound::addressing::{exit_test, is_whole};
use crate::bound::hoist::hoist_checks;
use crate::ir::{BinaryOp, Block, Expr, For, Loc, Scalar, Stmt, StmtKind, VarId, any_stmt, walk_stmts};

/// The statements before a test run once more after the loop, so they are copied.
const LONGEST_HEAD: usize = 32;

/// A loop's body, cut at the test that counts its iterations.
struct Shape<'a> {
    head: &'a [Stmt],
    test: &'a Stmt,
    exit: &'a Expr,
    tail: &'a [Stmt],
}

/// One part of the test: the loop goes on while `gap` is at least zero or, without `ordered`,
/// while it is not zero.
struct Limit {
    gap: Poly,
    ordered: bool,
}

/// What the trial found, in terms of a count of iterations.
struct Guess {
    count: VarId,
    /// The first value and the step of each induction variable.
    inductions: BTreeMap<VarId, (Poly, Poly)>,
    /// The first value and the cycle of each variable that goes round a ring.
    cycles: BTreeMap<VarId, (Poly, Cycle)>,
    /// By their position among the test's parts.
    limits: BTreeMap<usize, Limit>,
    /// How often the test passes, or less than zero where it fails at once.
    passes: Poly,
    /// The induction variable that the test looks at.
    counter: VarId,
}

impl Walker<'_> {
    pub(super) fn general_loop(&mut self, body: &[Stmt], loc: Loc) {
        let effects = Effects::of(body);
        walk_stmts(body, &mut |stmt| {
            stmt.exprs()
                .into_iter()
                .for_each(|expr| self.take_snapshots(expr, &|var| !effects.assigned.contains(&var)));
        });
        if let Some(shape) = shape(body) {
            self.load_bound(&shape);
        }
        self.repeat_or_guard(body, &effects, loc);
    }

    pub(super) fn repeat(&mut self, body: &[Stmt], effects: &Effects, loc: Loc) {
        if let Some(shape) = shape(body) {
            let before = (self.scope.clone(), self.guards.clone(), self.out.len());
            for with_cycles in [true, false] {
                let guess = self.guess(&shape, effects, with_cycles);
                if guess.as_ref().is_some_and(|guess| self.count(&shape, effects, guess, loc)) {
                    return;
                }
                (self.scope, self.guards) = (before.0.clone(), before.1.clone());
                self.out.truncate(before.2);
                if guess.is_none_or(|guess| guess.cycles.is_empty()) {
                    break;
                }
            }
        }
        self.scope.forget(self.program, effects);
        self.scope.path = None;
        let (body, _) = self.apart(|walker| walker.collect(|walker| walker.statements(body)));
        self.out.push(StmtKind::Loop(body).at(loc));
        self.scope.is_reachable = false;
    }

    /// Runs the first test of `k < row[i + 1]` ahead, so that the loop finds its bound in a variable.
    fn load_bound(&mut self, shape: &Shape) {
        let (first, _) = shape.exit.literals(false)[0];
        let only_checks = !any_stmt(shape.head, &mut |stmt| {
            !matches!(stmt.kind, StmtKind::Check(..) | StmtKind::If { .. })
        });
        if first.reads_memory() && only_checks {
            self.statements(shape.head);
            self.take_snapshots(first, &|_| true);
            self.comparison(first);
        }
    }

    /// The parts of the test that compare addressing values.
    fn limits(&mut self, exit: &Expr) -> BTreeMap<usize, Limit> {
        self.take_snapshots(exit, &|_| true);
        let mut limits = BTreeMap::new();
        let was_lazy = self.is_lazy;
        for (position, (test, holds)) in exit.literals(false).into_iter().enumerate() {
            self.is_lazy = position > 0;
            self.is_loop_test = matches!(test.kind(), ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, ..));
            let compared = self.comparison(test);
            self.is_loop_test = false;
            let Some((op, left, right)) = compared else { continue };
            let gap = right - left;
            let limit = match (slack(op, holds, gap.clone()), op, holds) {
                (Some(gap), ..) => Limit { gap, ordered: true },
                (_, BinaryOp::Ne, true) | (_, BinaryOp::Eq, false) => Limit { gap, ordered: false },
                _ => continue,
            };
            limits.insert(position, limit);
        }
        self.is_lazy = was_lazy;
        limits
    }

    /// Runs the body once with a symbol for each variable that it assigns. Returns the symbols,
    /// the steps of the variables that move evenly, and the limits.
    fn trial(&mut self, shape: &Shape, effects: &Effects) -> (Symbols, BTreeMap<usize, Limit>) {
        let first_inner = VarId(self.program.vars.len() as u32);
        let was_trial = std::mem::replace(&mut self.is_trial, true);
        let (mut symbols, mut limits) = (Vec::new(), BTreeMap::new());
        let (_, after) = self.apart(|walker| {
            walker.scope.forget(walker.program, effects);
            for var in effects.assigned.iter().filter(|var| walker.addressing.vars.contains(var)) {
                if is_whole(&walker.program.read(*var)) {
                    let symbol = walker.program.new_var("trial", Scalar::Index);
                    walker.scope.facts.declare(symbol, None);
                    walker.scope.set(*var, Poly::var(symbol));
                    symbols.push((*var, symbol));
                }
            }
            walker.collect(|walker| {
                walker.statements(shape.head);
                limits = walker.limits(shape.exit);
                walker.statements(shape.tail);
            })
        });
        self.is_trial = was_trial;
        let cycle = |&(var, symbol): &(VarId, VarId)| {
            Some((var, Cycle::guess(&after.facts, symbol, &after.value(var)?, first_inner)?))
        };
        let cycles = symbols.iter().filter(|_| after.is_reachable).filter_map(cycle).collect();
        let is_reset = |(var, symbol): &(VarId, VarId)| {
            Some((*var, after.value(*var).filter(|next| after.is_reachable && !next.uses(*symbol))?))
        };
        let reset = symbols.iter().filter_map(is_reset).collect();
        let moving = symbols.into_iter().filter_map(|(var, symbol)| {
            let step = after.value(var)? - Poly::var(symbol);
            (after.is_reachable && is_older(&step, first_inner)).then_some((var, symbol, step))
        });
        (Symbols { first_inner, moving: moving.collect(), reset, cycles }, limits)
    }

    fn guess(&mut self, shape: &Shape, effects: &Effects, with_cycles: bool) -> Option<Guess> {
        let (symbols, mut limits) = self.trial(shape, effects);
        let read_first = &exposed(shape.head) | &exposed(shape.tail);
        let at_count = |gap: &Poly, value: &dyn Fn(VarId, &Poly) -> Poly| {
            symbols
                .moving
                .iter()
                .fold(gap.clone(), |gap, (var, symbol, step)| gap.substitute(*symbol, &value(*var, step)))
        };
        limits
            .retain(|_, limit| is_older(&at_count(&limit.gap, &|_, _| Poly::default()), symbols.first_inner));
        let tested = |symbol: VarId| limits.values().any(|limit| limit.gap.uses(symbol));
        let (counter, ..) =
            *symbols.moving.iter().find(|(_, symbol, step)| tested(*symbol) && !step.is_zero())?;

        let mut inductions = BTreeMap::new();
        for (var, _, step) in &symbols.moving {
            let first = self.value(&self.program.read(*var));
            inductions.insert(*var, (first, step.clone()));
        }
        let count = self.program.new_var(self.program[counter].name.clone(), Scalar::Index);
        let mut passes: Option<Poly> = None;
        limits.retain(|_, limit| {
            limit.gap = at_count(&limit.gap, &|var, step| {
                inductions[&var].0.clone() + step.clone() * Poly::var(count)
            });
            let Some(own) = self.passes(limit, count) else { return false };
            passes = Some(
                passes.take().map_or_else(|| own.clone(), |other| self.atom(BinaryOp::Min, &other, &own)),
            );
            true
        });
        // `p = base + i + 1` at the end of the body moves evenly too, if `p` starts in step.
        for (var, next) in symbols.reset.iter().filter(|(var, _)| read_first.contains(var)) {
            let next =
                at_count(next, &|var, step| inductions[&var].0.clone() + step.clone() * Poly::var(count));
            if let Some((step, second)) = next.linear_in(count)
                && [&step, &second].iter().all(|part| is_older(part, symbols.first_inner))
                && let Some(first) = self.scope.value(*var)
                && self.are_equal(first.clone() + step.clone(), second)
            {
                inductions.insert(*var, (first, step));
            }
        }
        let (passes, mut cycles) = (passes?, BTreeMap::new());
        for (var, cycle) in symbols.cycles {
            let first = self.value(&self.program.read(var));
            if with_cycles && self.starts_on(&cycle, &first) {
                cycles.insert(var, (first, cycle));
            }
        }
        Some(Guess { count, inductions, cycles, limits, passes, counter })
    }

    /// For how many counts from 0 a limit holds.
    fn passes(&mut self, limit: &Limit, count: VarId) -> Option<Poly> {
        let (slope, first) = limit.gap.linear_in(count).filter(|(slope, _)| !slope.is_zero())?;
        let facts = &self.scope.facts;
        if !first.atoms().chain(slope.atoms()).all(|atom| facts.is_stable(atom)) {
            return None;
        }
        let turns = !limit.ordered && slope.terms().all(|(_, coefficient)| coefficient > 0);
        let (fall, first) = if turns { (slope, -first) } else { (-slope, first) };
        let mut goals = vec![fall.clone() - 1];
        let passes = if limit.ordered {
            floor_div(&first, &fall) + 1
        } else {
            let (whole, rest) = first.divide(&fall);
            goals.push(whole.clone());
            rest.is_zero().then_some(whole)?
        };
        if fall.as_constant().is_some_and(|fall| fall < 1)
            || !self.fits(&fall, Scalar::I64)
            || !self.ensure_all(&goals)
        {
            return None;
        }
        goals.into_iter().for_each(|goal| self.scope.facts.assume_at_least_zero(goal));
        Some(passes)
    }

    /// `passes`, or 0 if that is more. A plain size is asked to be no less, which keeps what
    /// follows the loop a polynomial.
    fn trips(&mut self, guess: &Guess) -> Poly {
        let passes = &guess.passes;
        let facts = &self.scope.facts;
        let is_size = passes.atoms().all(|atom| facts.is_known_at_entry(atom))
            && passes.terms().all(|(product, coefficient)| coefficient > 0 || product.is_empty())
            && passes.constant_term() >= -2
            && passes.as_constant().is_none();
        let carries_on =
            guess.inductions.len() > 1 || guess.inductions[&guess.counter].1.as_constant() != Some(1);
        if is_size && carries_on && self.ensure_all(std::slice::from_ref(passes)) {
            self.scope.facts.assume_at_least_zero(passes.clone());
            return passes.clone();
        }
        self.atom(BinaryOp::Max, passes, &Poly::default())
    }

    /// Emits the counted loop, and tells whether the guess was proved.
    fn count(&mut self, shape: &Shape, effects: &Effects, guess: &Guess, loc: Loc) -> bool {
        let tests_last = shape.tail.is_empty() && !shape.head.is_empty();
        let trips = self.trips(guess) + i128::from(tests_last);
        self.scope.forget(self.program, effects);
        let leaves_early = Effects::of(shape.head).escapes
            || Effects::of(shape.tail).escapes
            || shape.exit.literals(false).len() > guess.limits.len();
        if leaves_early {
            self.scope.path = None;
        }
        // The loop's variable is the user's own where that counts up by one.
        let (first, step) = &guess.inductions[&guess.counter];
        let keeps_counter = step.as_constant() == Some(1) && self.fits(first, Scalar::I64);
        let start = if keeps_counter { first.clone() } else { Poly::default() };
        let end = start.clone() + if tests_last { trips.clone() } else { guess.passes.clone() };
        let mut counted = For::new(guess.count, start.to_expr(), end.to_expr(), Block::new());
        if self.is_trial {
            counted.body = [shape.head, shape.tail].concat();
        } else {
            let (body, _) = self.apart(|walker| walker.iteration(shape, guess, &counted, loc));
            let Some(body) = body else { return false };
            counted.body = body;
        }
        let block = if self.is_trial {
            vec![counted.at(loc)]
        } else {
            hoist_checks(self.program, &self.scope.facts, counted, loc)
        };
        let block = rewrite_stmts(block, &mut |stmt, out| {
            // The kernel has no division for its cycles, so none may be left.
            let own = stmt
                .as_loop()
                .filter(|own| own.var == guess.count && !guess.cycles.is_empty() && !self.is_trial);
            let runs = own.and_then(|own| round_rings(self.program, own, &self.scope.facts, loc));
            out.extend(runs.unwrap_or_else(|| vec![stmt]));
        });
        self.out.extend(block);

        self.set_inductions(guess, &trips, loc);
        if !tests_last {
            self.statements(shape.head);
            if !self.is_trial && !self.confirms(shape, guess, &trips) {
                return false;
            }
        }
        self.statements(shape.test.blocks()[0]);
        true
    }

    /// The body of the counted loop, if it bears the guess out.
    fn iteration(&mut self, shape: &Shape, guess: &Guess, counted: &For, loc: Loc) -> Option<Block> {
        let (first, last) = (Poly::of(&counted.start), Poly::of(&counted.end) - 1);
        let count = Poly::var(counted.var) - first.clone();
        self.scope.facts.enter(counted);
        self.scope.loops.push((counted.var, first.clone(), last.clone()));
        if let Some(path) = &mut self.scope.path {
            path.push(Turn::Loop { var: counted.var, first, last });
        }
        let mut is_proved = false;
        let body = self.collect(|walker| {
            walker.set_inductions(guess, &count, loc);
            walker.statements(shape.head);
            is_proved = walker.confirms(shape, guess, &count);
            if is_proved {
                let parts = (!shape.exit.clone()).conjuncts().into_iter().enumerate();
                let others = parts.filter(|(at, _)| !guess.limits.contains_key(at));
                let leaves = Expr::any(others.map(|(_, goes_on)| !goes_on));
                // A later part of the test runs only where the counting parts have passed.
                is_proved = !shape.tail.is_empty() || shape.head.is_empty() || leaves.as_int().is_some();
                let leaves = walker.expr(&leaves);
                walker.branch(shape.test, leaves, shape.test.blocks()[0], &[]);
                walker.statements(shape.tail);
            }
        });
        let goes_round = |(var, (first, cycle)): (&VarId, &(Poly, Cycle))| {
            let at = self.place_on(cycle, first, &count);
            self.scope.value(*var).is_some_and(|next| cycle.leads(&self.scope.facts, &at, &next))
        };
        is_proved &= !self.scope.is_reachable || guess.cycles.iter().all(goes_round);
        let next = count + 1;
        let moves = |(var, (first, step)): (&VarId, &(Poly, Poly))| {
            self.scope
                .value(*var)
                .is_some_and(|value| self.are_equal(value, first.clone() + step.clone() * next.clone()))
        };
        (is_proved && (!self.scope.is_reachable || guess.inductions.iter().all(moves))).then_some(body)
    }

    fn set_inductions(&mut self, guess: &Guess, count: &Poly, loc: Loc) {
        for (var, (first, step)) in &guess.inductions {
            self.set(*var, first.clone() + step.clone() * count.clone(), loc);
        }
        for (var, (first, cycle)) in &guess.cycles {
            self.set(*var, self.place_on(cycle, first, count), loc);
        }
    }

    /// Whether the test, in exact arithmetic, is here what the guess has it at this count.
    fn confirms(&mut self, shape: &Shape, guess: &Guess, count: &Poly) -> bool {
        let real = self.limits(shape.exit);
        guess.limits.iter().all(|(position, limit)| {
            real.get(position).is_some_and(|real| {
                self.are_equal(real.gap.clone(), limit.gap.substitute(guess.count, count))
            })
        })
    }

    fn are_equal(&self, a: Poly, b: Poly) -> bool {
        let gap = a - b;
        gap.is_zero() || (self.scope.facts.proves(&gap) && self.scope.facts.proves(&-gap))
    }
}

/// The variables of a trial.
struct Symbols {
    /// The trial made this variable and all later ones.
    first_inner: VarId,
    /// Each variable that moves evenly, with its symbol and its step.
    moving: Vec<(VarId, VarId, Poly)>,
    /// Each variable that is set from others, with its value for the next iteration.
    reset: Vec<(VarId, Poly)>,
    cycles: Vec<(VarId, Cycle)>,
}

fn shape(body: &[Stmt]) -> Option<Shape<'_>> {
    let (position, exit) =
        body.iter().enumerate().find_map(|(position, stmt)| Some((position, exit_test(stmt)?)))?;
    let (head, test, tail) = (&body[..position], &body[position], &body[position + 1..]);
    let is_copied = |block: &[Stmt]| {
        let mut size = 0;
        walk_stmts(block, &mut |stmt| size += if stmt.blocks().len() == 1 { LONGEST_HEAD } else { 1 });
        size < LONGEST_HEAD
    };
    (is_copied(test.blocks()[0]) && (tail.is_empty() || is_copied(head))).then_some(Shape {
        head,
        test,
        exit,
        tail,
    })
}

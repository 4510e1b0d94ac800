//! Stages what a loop uses a strip at a time, in scratch that stays in cache. What the next strip
//! shares with the last moves to the front, so each element goes through its view once.
//!
//! ```text
//! for i in 0..n                     for s in 0..n by 512
//!     y[i] = x[i] + x[i + 1]   =>       copy what the strip reads of x to t
//!                                       for i in s..s + 512  y[i] = t[i - s] + t[i - s + 1]
//! ```

use super::copy::{Scratch, each_scalar, valid_part};
use super::replay::replay;
use super::window::{Window, reach};
use crate::analysis::bounds::Interval;
use crate::analysis::facts::Facts;
use crate::ir::{Block, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId};
use crate::rewrite::copy;
use crate::target::Machine;

/// The loop over the strips, as it is built.
struct Strips {
    /// Its body finds the bounds of one strip, and of each window in it.
    bounds: For,
    /// Runs once, before the first strip.
    before: Block,
    /// Runs for each strip, after `bounds`.
    body: Block,
    loc: Loc,
}

/// The loop, cut into strips that each begin by filling the windows and end by writing back.
pub fn stage(
    program: &mut Program,
    counted: &For,
    loc: Loc,
    windows: &[Window],
    facts: &Facts,
    machine: &Machine,
) -> Option<Stmt> {
    let name = program[counted.var].name.clone();
    let (mut before, mut bounds) = (Block::new(), Block::new());
    let height = height(program, counted, windows, facts, machine);
    let height = program.define(format!("{name}_strip"), height, Loc::NONE, &mut before);
    let strip = program.new_var("strip", Scalar::Index);
    let start = counted.start.clone() + program.read(strip) * height.clone();
    let start = program.define(format!("{name}_from"), start, Loc::NONE, &mut bounds);
    // The loop's own end stays in sight, for `vectorise` to tell which border a test belongs to.
    let end = (start.clone() + height.clone()).lesser(counted.end.clone());
    let mut inside = facts.clone();
    inside.assume(&counted.start.clone().at_most(start.clone()));

    let is_parallel = counted.mode == LoopMode::Parallel;
    let (outer, inner) =
        if is_parallel { (LoopMode::Parallel, LoopMode::Plain) } else { (LoopMode::Plain, counted.mode) };
    let count =
        (counted.end.clone() - counted.start.clone() - Expr::index(1)).floor_div(height) + Expr::index(1);
    let bounds = For::new(strip, Expr::index(0), count, bounds);
    let mut strips = Strips { bounds, before, body: Block::new(), loc };
    let piece = [For { start, end, mode: inner, ..counted.clone() }.at(loc)];
    let (mut redirected, mut write_back) = (piece.to_vec(), Block::new());
    for window in windows {
        let region = reach(program, &piece[0], window.buffer, &inside)?;
        let scratch = strips.fill(program, window, region, is_parallel);
        if program.is_written(window.buffer) {
            write_back.extend(replay(&piece, &[window.buffer], &inside, &scratch, program)?);
        }
        redirected = scratch.redirect(redirected);
    }
    let Strips { bounds, mut before, body, .. } = strips;
    let body = [bounds.body.clone(), body, redirected, write_back].concat();
    before.push(For { mode: outer, independent: is_parallel, body, ..bounds }.at(loc));
    Some(Stmt::branch(counted.start.clone().less(counted.end.clone()), before, Vec::new(), loc))
}

/// How far the loop variable moves in one strip: until the windows fill a part of the first-level
/// cache, and at least as far as one iteration reaches, which bounds the share that is moved.
fn height(program: &Program, counted: &For, windows: &[Window], facts: &Facts, machine: &Machine) -> Expr {
    const MOST_LANES: i64 = 16;
    let once = For { end: counted.start.clone() + Expr::index(1), ..counted.clone() }.at(Loc::NONE);
    let heights = windows.iter().map(|window| {
        let budget =
            machine.l1 / 4 / windows.len() as u64 / u64::from(program[window.buffer].element.bytes());
        let span = reach(program, &once, window.buffer, facts)
            .map_or(Expr::index(0), |reach| reach.end - reach.begin);
        let distance = span.lesser(Expr::index(1 << 40)).greater(Expr::index(budget as i64));
        distance.floor_div(Expr::unary(UnaryOp::Abs, window.slope.to_expr()).greater(Expr::index(1)))
    });
    let step = match counted.mode {
        LoopMode::Vector { registers } => counted.step * MOST_LANES * i64::from(registers.max(1)),
        _ if windows.iter().any(|window| window.is_in_lanes) => counted.step * 2 * MOST_LANES,
        _ => counted.step,
    };
    let unit = Expr::index(step);
    let height = heights.reduce(Expr::greater).unwrap_or(Expr::index(0));
    (height + unit.clone() - Expr::index(1)).floor_div(unit.clone()).greater(Expr::index(1)) * unit
}

impl Strips {
    /// Adds the code that brings `region` into new scratch. Parallel strips each have their own.
    fn fill(
        &mut self,
        program: &mut Program,
        window: &Window,
        region: Interval,
        is_parallel: bool,
    ) -> Scratch {
        let (name, group) = (program[window.buffer].name.clone(), program[window.buffer].group);
        let valid = valid_part(region, window.buffer, program);
        let begin = program.define(format!("{name}_first"), valid.begin, Loc::NONE, &mut self.bounds.body);
        let end = program.define(format!("{name}_past"), valid.end, Loc::NONE, &mut self.bounds.body);
        let scratch = Scratch::new(program, window.buffer, begin.clone(), self.loc);
        let mut missing = Interval { begin, end };
        let length = missing.end.clone() - missing.begin.clone();
        if is_parallel {
            self.body.push(scratch.allocate(length));
        } else {
            self.allocate_for_all(program, &scratch, length);
            missing.begin = missing.begin.clone() + self.slide(program, &scratch, &missing);
        }
        self.body.push(scratch.gather(&missing, group, program));
        scratch
    }

    /// A variable that lasts from one strip to the next, and starts as 0.
    fn carried(&mut self, program: &mut Program, scratch: &Scratch, role: &str) -> (VarId, Expr) {
        let var = program.new_var(format!("{}_{role}", program[scratch.viewed].name), Scalar::I64);
        self.before.push(self.set(var, Expr::index(0)));
        (var, program.read(var).cast(Scalar::Index))
    }

    fn set(&self, var: VarId, value: Expr) -> Stmt {
        Stmt::assign(var, value.cast(Scalar::I64), self.loc)
    }

    fn allocate_for_all(&mut self, program: &mut Program, scratch: &Scratch, length: Expr) {
        let (var, longest) = self.carried(program, scratch, "longest");
        let mut measure = self.bounds.clone();
        measure.body.push(self.set(var, longest.clone().greater(length)));
        self.before.extend(copy(program, &[measure.at(self.loc)]));
        self.before.push(scratch.allocate(longest));
    }

    /// Moves what the last strip held of `region` to the front, and returns how much that is.
    fn slide(&mut self, program: &mut Program, scratch: &Scratch, region: &Interval) -> Expr {
        let (name, loc, zero) = (program[scratch.viewed].name.clone(), self.loc, Expr::index(0));
        let (from_var, held_from) = self.carried(program, scratch, "held_from");
        let (to_var, held_to) = self.carried(program, scratch, "held_to");
        let shift = program.define(
            format!("{name}_shift"),
            region.begin.clone() - held_from,
            Loc::NONE,
            &mut self.body,
        );
        let shared = held_to.lesser(region.end.clone()) - region.begin.clone();
        let kept = Expr::select(shift.clone().less(zero.clone()), zero.clone(), shared.greater(zero.clone()));
        let kept = program.define(format!("{name}_kept"), kept, Loc::NONE, &mut self.body);
        let [apart, overlapping] = [true, false].map(|independent| {
            let mut copy = each_scalar(
                &Interval { begin: zero.clone(), end: kept.clone() },
                1,
                loc,
                program,
                &mut |at| {
                    let value = Expr::load(scratch.buffer, at.clone() + shift.clone(), scratch.element, loc);
                    Stmt::store(scratch.buffer, at, value, loc)
                },
            );
            if let StmtKind::For(counted) = &mut copy.kind {
                counted.independent = independent;
            }
            vec![copy]
        });
        self.body.push(Stmt::branch(kept.clone().at_most(shift), apart, overlapping, loc));
        self.body.extend([self.set(from_var, region.begin.clone()), self.set(to_var, region.end.clone())]);
        kept
    }
}

//! Chooses which loop of each nest takes the lanes.

use super::large::{self, Setting};
use super::plan::Plan;
use super::queued_sums::sums_scattered_rows;
use super::{Gain, Obstacle, has_loop, hinders_compiler, recast, rows, small_blocks, sums};
use crate::analysis::cost::instructions;
use crate::analysis::effects::Effects;
use crate::analysis::effects::is_invariant;
use crate::analysis::liveness::Liveness;
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::canonical;
use crate::analysis::stride::Stride;
use crate::context::{Context, Topic};
use crate::ir::VarId;
use crate::ir::assigned_vars;
use crate::ir::walk_stmts;
use crate::ir::{
    Access, Block, Expr, For, Loc, LoopMode, Program, Stmt, StmtKind, Vars, accesses, stored_buffers,
};
use crate::ir::{BinaryOp, ExprKind, any_stmt};
use crate::request::Math;
use crate::rewrite::copies;
use crate::rewrite::in_groups;
use crate::rewrite::unroll_short_loops;
use crate::rewrite::versions;
use crate::target::Isa;
use crate::vectorise::any_expr;
use crate::vectorise::cost::WORTHWHILE;
use crate::vectorise::cost::cost_with_stalls;
use crate::vectorise::packing::find_packing;
use crate::vectorise::reduction::integer_sums;
use crate::vectorise::stages::Vectorised;
use crate::vectorise::totals::FEWEST_ITERATIONS;
use crate::vectorise::totals::with_open_sums;
use crate::vectorise::trim::trim;
use crate::vectorise::widths::vector_loop;

const FEWEST_WINDOWS: i64 = 16;

pub struct Chooser<'a, 'c> {
    pub program: &'a mut Program,
    pub context: &'a mut Context<'c>,
    pub setting: Setting,
    pub is_original: bool,
    pub liveness: Liveness,
    /// The vectors that inner loops add to in place of the sums of [`Setting::sums`].
    pub open_sums: Vec<(VarId, VarId)>,
}

/// What the lanes of the inner loops achieve.
#[derive(Clone, Copy)]
enum Rival {
    Gain(Gain),
    /// The instructions of an iteration, where all those loops have known lengths.
    Cost(f64),
}

impl Rival {
    fn loses_to(self, outer: &Vectorised) -> bool {
        match self {
            Rival::Gain(gain) => outer.gain > gain,
            Rival::Cost(cost) => outer.cost <= WORTHWHILE * cost,
        }
    }
}

/// A sum of 16-bit products with this many terms is quicker in lanes of its own.
const FEWEST_NARROW_TERMS: i64 = 32;
/// A scalar loop of no more instructions spends much of its time in counting.
const MOST_UNROLLED: f64 = 12.0;

/// An inner loop that only reads, from a window that moves by one element with this loop.
fn sliding_window(counted: &For) -> Option<&For> {
    let mut found = None;
    walk_stmts(&counted.body, &mut |stmt| {
        let StmtKind::For(inner) = &stmt.kind else { return };
        let slides = |access: &Access| {
            let first = access.offset.substitute(inner.var, &inner.start);
            let stride = Stride::of(&first, counted.var, &Vars::from([counted.var]));
            access.offset.uses(inner.var) && matches!(stride, Stride::Near(1 | -1))
        };
        if stored_buffers(&inner.body).is_empty() && accesses(&inner.body).iter().any(slides) {
            found = Some(inner);
        }
    });
    found
}

/// When the windows, and not the terms of each, are to take the lanes.
fn windows_win(counted: &For, window: &For) -> Expr {
    let are_many = Expr::index(FEWEST_WINDOWS).at_most(counted.trips());
    let is_narrow =
        accesses(&window.body).iter().all(|access| access.ty.scalar.is_integer() && access.ty.bytes() <= 2)
            && !any_expr(&window.body, &mut |part| part.scalar().is_float());
    let terms = window.trips();
    match is_narrow && is_invariant(&terms, &counted.body) && !terms.uses(counted.var) && !terms.may_fail() {
        true => are_many & terms.less(Expr::index(FEWEST_NARROW_TERMS)),
        false => are_many,
    }
}

/// Whether it only shifts words by its counter, and so is too short to fill lanes of its own.
fn goes_over_bits(counted: &For) -> bool {
    let mut shifts = |part: &Expr| matches!(part.kind(), ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, _, by) if by.uses(counted.var));
    accesses(&counted.body).is_empty() && any_expr(&counted.body, &mut shifts)
}

/// Whether it is an innermost loop with a subscript that moves irregularly.
pub fn gathers(counted: &For) -> bool {
    let varying = &assigned_vars(&counted.body) | &Vars::from([counted.var]);
    !has_loop(&counted.body)
        && accesses(&counted.body)
            .iter()
            .any(|access| Stride::of(&access.offset, counted.var, &varying).is_irregular())
}

/// Whether a chain of floats takes only some of the elements. Given mask registers, gcc would put
/// those in vectors only to take them out again, which is several times slower than its scalar loop.
fn sums_floats_by_choice(program: &Program, counted: &For) -> bool {
    !has_loop(&counted.body)
        && carried_vars(&counted.body).iter().any(|var| program[*var].ty.scalar.is_float())
        && any_expr(&counted.body, &mut |part| part.is_lazy() && part.reads_memory())
}

/// A small loop over a table or a scatter, which no compiler vectorises, four iterations at a time.
fn unrolled(program: &Program, counted: &For, isa: Isa, loc: Loc) -> Option<Block> {
    const TIMES: i64 = 4;
    let body = &counted.body;
    let is_straight = body.iter().all(|stmt| stmt.blocks().is_empty()) && !Effects::of(body).escapes;

    let is_long = counted.constant_trips().is_none() && program.is_known_at_entry(&counted.trips());
    (is_straight && gathers(counted) && is_long && instructions(body, isa) <= MOST_UNROLLED).then(|| {
        in_groups(
            counted,
            TIMES,
            copies(counted, &program.read(counted.var), TIMES).concat(),
            LoopMode::Few,
            loc,
        )
    })
}

impl Chooser<'_, '_> {
    /// Goes backward, so as to know which variables are read later. Those in `live` are after the block.
    pub fn block(&mut self, block: Block, mut live: Vars) -> (Block, Gain) {
        if !has_loop(&block) {
            return (block, Gain::None);
        }
        let (mut reversed, mut gain) = (Block::new(), Gain::None);
        for stmt in block.into_iter().rev() {
            let (replacement, own) = self.stmt(&stmt, &live);
            reversed.extend(replacement.into_iter().rev());
            gain = gain.max(own);
            self.liveness.step_back(&stmt, &mut live);
        }
        reversed.reverse();
        (reversed, gain)
    }

    fn stmt(&mut self, stmt: &Stmt, after: &Vars) -> (Block, Gain) {
        match stmt.as_loop() {
            _ if stmt.blocks().is_empty() => return (vec![stmt.clone()], Gain::None),
            Some(counted) if counted.mode == LoopMode::Few => return (vec![stmt.clone()], Gain::None),
            Some(counted) => {
                let inside = self.liveness.enter(stmt, after);
                let may_roll = counted.mode == LoopMode::Plain && !self.is_original;
                if may_roll
                    && sliding_window(counted).is_none()
                    && let Some((mut block, left)) = self.short_sums(counted, stmt.loc, after)
                {
                    let text = format!(
                        "loop `{}` combines the lanes of 8 sums at a time",
                        self.program[counted.var].name
                    );
                    self.context.remark(Topic::Vector, self.program.location(stmt.loc), text);
                    block.extend(
                        left.into_iter()
                            .flat_map(|left| self.counted_loop(&left, stmt.loc, after, inside.clone()).0),
                    );
                    return (block, Gain::Full);
                }
                let rolled =
                    may_roll.then(|| rows::with_row(self.program, counted, &inside, stmt.loc)).flatten();
                let (block, gain) =
                    self.counted_loop(rolled.as_ref().unwrap_or(counted), stmt.loc, after, inside);
                return (self.with_small_blocks(counted, stmt.loc, after, block), gain);
            }
            None => {}
        }
        let (inside, mut stmt) = (self.liveness.enter(stmt, after), stmt.clone());
        let (mut gain, was_in_stages) = (Gain::None, self.setting.is_in_stages);
        self.setting.is_in_stages |= stmt.is_loop();
        for inner in stmt.blocks_mut() {
            let (block, own) = self.block(std::mem::take(inner), inside.clone());
            (*inner, gain) = (block, gain.max(own));
        }
        self.setting.is_in_stages = was_in_stages;
        (vec![stmt], gain)
    }

    fn with_small_blocks(&mut self, counted: &For, loc: Loc, after: &Vars, usual: Block) -> Block {
        if self.is_original || !matches!(counted.mode, LoopMode::Plain | LoopMode::Vector { .. }) {
            return usual;
        }
        let (mut cases, remarks) =
            (small_blocks::cases(self.program, counted, loc, &self.setting), self.context.remarks.len());
        for (_, block) in &mut cases {
            let lanes = block[0]
                .as_loop()
                .and_then(|unrolled| self.attempt(unrolled, loc, after, Rival::Gain(Gain::None)));
            lanes.into_iter().for_each(|(lanes, _)| *block = lanes);
        }
        if counted.mode == LoopMode::Plain {
            let is_outermost = self.setting.loops.is_empty();
            for (holds, block) in small_blocks::block_widths(self.program, counted, loc, is_outermost) {
                cases.push((holds, self.block(block, after.clone()).0));
            }
        }
        self.context.remarks.truncate(remarks);
        if !cases.is_empty() {
            let text = format!("{} versions for a short inner loop, and one for any", cases.len());
            self.context.remark(Topic::Version, self.program.location(loc), text);
        }
        versions("the inner loop is short", cases, usual, loc)
    }

    /// A loop that asks for lanes gets them if it can. Otherwise inner loops come first.
    fn counted_loop(&mut self, counted: &For, loc: Loc, after: &Vars, inside: Vars) -> (Block, Gain) {
        // What a way out reads must be right after every iteration.
        let leaves = Effects::of(&counted.body).escapes;
        let after = &if leaves { inside.clone() } else { after.clone() };
        let is_asked = matches!(counted.mode, LoopMode::Vector { .. });
        if is_asked && let Some((block, _)) = self.attempt(counted, loc, after, Rival::Gain(Gain::None)) {
            return (block, Gain::Full);
        }
        if self.context.variant.math == Math::Exact
            && !self.is_original
            && let Some(block) = sums::side_by_side(self.program, counted, after, self.context.isa(), loc)
        {
            let text = format!("loop `{}` has one of its sums in each lane", self.program[counted.var].name);
            self.context.remark(Topic::Vector, self.program.location(loc), text);
            return (block, Gain::Partial);
        }
        let first_remark = self.context.remarks.len();

        let trips = (counted.end.clone() - counted.start.clone()).floor_div(Expr::index(counted.step));
        let outside = self.setting.loops.clone();
        if large::slants_back(counted) {
            self.setting.loops.clear();
        } else {
            self.setting.loops.push((counted.var, counted.step, trips.clone()));
        }
        let around = self.setting.sums.clone();
        if counted.mode == LoopMode::Plain && !leaves && has_loop(&counted.body) {
            self.setting.sums.extend(integer_sums(self.program, &counted.body));
        }
        let (body, gain) = self.block(counted.body.clone(), inside);
        let own: Vec<_> = self
            .open_sums
            .extract_if(.., |(sum, _)| !around.contains(sum) && self.setting.sums.contains(sum))
            .collect();
        (self.setting.loops, self.setting.sums) = (outside, around);
        let is_fixed = has_loop(&counted.body) && !has_loop(&unroll_short_loops(counted.body.clone()));
        let has_bit_loop =
            !is_fixed && any_stmt(&counted.body, &mut |stmt| stmt.as_loop().is_some_and(goes_over_bits));
        let rival = if has_bit_loop {
            Rival::Gain(Gain::None)
        } else if is_fixed && gain == Gain::Full {
            Rival::Cost(cost_with_stalls(self.program, &body, self.context.isa()))
        } else {
            Rival::Gain(gain)
        };
        let inner = with_open_sums(self.program, For { body, ..counted.clone() }.at(loc), &own);
        let inner_remarks = first_remark..self.context.remarks.len();
        if gain == Gain::Full
            && counted.mode == LoopMode::Plain
            && let Some(wins) = sliding_window(counted)
                .map(|window| canonical(&windows_win(counted, window)))
                .filter(|wins| wins.as_int() != Some(0))
            && let Some((outer, _)) = self.attempt(counted, loc, after, Rival::Gain(Gain::None))
        {
            // Each window is short or long, but the lanes are full wherever there are many.
            return (versions("there are many windows", vec![(wins, outer)], inner, loc), gain);
        }
        if counted.mode == LoopMode::Plain
            && (gain < Gain::Full || is_fixed || has_bit_loop)
            && (is_fixed || !sums_scattered_rows(self.program, counted, self.context.isa()))
            && (!self.is_original || (hinders_compiler(&counted.body) && !has_loop(&counted.body)))
            && let Some(vectorised) = self.attempt(counted, loc, after, rival)
        {
            self.context.remarks.drain(inner_remarks);
            return (vectorised.0, vectorised.1.max(gain));
        }
        if self.is_original
            && counted.mode == LoopMode::Plain
            && gathers(counted)
            && !stored_buffers(&counted.body).is_empty()
        {
            // Knowing that slices do not overlap, gcc would gather into vectors, which is slower than its scalar loop.
            return (vec![For { mode: LoopMode::Few, ..counted.clone() }.at(loc)], gain);
        }
        let may_change = counted.mode == LoopMode::Plain && !self.is_original;
        (may_change.then(|| self.scalar_loop(counted, loc, after)).flatten().unwrap_or(inner), gain)
    }

    /// A quicker form of a loop that gets no lanes.
    fn scalar_loop(&mut self, counted: &For, loc: Loc, after: &Vars) -> Option<Block> {
        let Effects { checks, escapes, .. } = Effects::of(&counted.body);
        let may_trim = counted.step == 1 && !checks && !escapes;
        match may_trim.then(|| trim(self.program, counted, after, loc)).flatten() {
            Some((trimmed, surround)) => Some(surround.around(vec![trimmed.at(loc)], loc)),
            None if sums_floats_by_choice(self.program, counted) => {
                Some(vec![For { mode: LoopMode::Few, ..counted.clone() }.at(loc)])
            }
            None => unrolled(self.program, counted, self.context.isa(), loc),
        }
    }

    fn recast(&mut self, counted: &For, loc: Loc, after: &Vars) -> Result<Vectorised, Obstacle> {
        let (recast, surrounds, after) = recast::recast(self.program, counted, after, loc);
        let plan = Plan::new(self.program, self.context, &recast, loc, &after, &self.setting.written, None)?;
        let done = vector_loop(self.program, &recast, plan, &self.setting)?;
        let block = surrounds.into_iter().rfold(done.block, |inside, surround| surround.around(inside, loc));
        Ok(Vectorised { block, ..done })
    }

    /// `None` unless the loop packs items.
    fn packed(&mut self, counted: &For, loc: Loc, after: &Vars) -> Option<Result<Vectorised, Obstacle>> {
        let known_buffers = self.program.buffers.len();
        let done = find_packing(self.program, counted, after, loc).map(|packing| {
            let (strip, after) = (&packing.strip, after | &carried_vars(&counted.body));
            let plan = Plan::new(
                self.program,
                self.context,
                strip,
                loc,
                &after,
                &self.setting.written,
                Some(packing.count),
            )?;
            let done = vector_loop(self.program, strip, plan, &self.setting)?;
            let is_long = Expr::index(FEWEST_ITERATIONS.into()).at_most(counted.trips());
            let case = (is_long & packing.holds.clone(), packing.around(done.block, loc));
            Ok(Vectorised {
                block: versions(
                    "there are many items to pack",
                    vec![case],
                    vec![counted.clone().at(loc)],
                    loc,
                ),
                ..done
            })
        });
        if !matches!(done, Some(Ok(_))) {
            self.program.buffers.truncate(known_buffers);
        }
        done
    }

    /// Vector code for the loop, if that does better than `rival`.
    fn attempt(&mut self, counted: &For, loc: Loc, after: &Vars, rival: Rival) -> Option<(Block, Gain)> {
        let (known_vars, name) = (self.program.vars.len(), self.program[counted.var].name.clone());
        let location = self.program.location(loc);
        match self.packed(counted, loc, after).unwrap_or_else(|| self.recast(counted, loc, after)) {
            Ok(done) if rival.loses_to(&done) => {
                self.context.remark(Topic::Vector, location, format!("loop `{name}` runs {}", done.shape));
                self.open_sums.extend(done.open_sums);
                return Some((done.block, done.gain));
            }
            Err(obstacle)
                if counted.mode != LoopMode::Plain
                    || !has_loop(&counted.body)
                    || obstacle == Obstacle::CompilerDoesBetter =>
            {
                let text = format!("loop `{name}` is left to the C compiler, since {}", obstacle.reason());
                self.context.remark(Topic::Vector, location, text);

                if obstacle == Obstacle::CompilerDoesBetter {
                    self.program.vars.truncate(known_vars);
                    return Some((vec![counted.clone().at(loc)], Gain::Full));
                }
            }
            _ => {}
        }
        self.program.vars.truncate(known_vars);
        None
    }
}

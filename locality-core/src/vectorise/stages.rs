//! One loop as a series of stages, each of which takes what the ones before it left: a head that
//! aligns the stores, several registers at a time, one register, and then a masked vector, or
//! narrower ones and scalars.

use super::cost::{check_isa, check_worth};
use super::large::Setting;
use super::neighbours::share_loads;
use super::plan::Plan;
use super::totals::FEWEST_ITERATIONS;
use super::widen::{Traits, Vectors, Widener};
use super::{Gain, Obstacle, has_loop};
use crate::analysis::cost::instructions;
use crate::analysis::effects::has_open_loop;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::VarId;
use crate::ir::any_stmt;
use crate::ir::stored_buffers;
use crate::ir::{Block, Expr, For, LoopMode, Program, Stmt, count_nodes, substitute};
use crate::rewrite::carry_recurrences;
use crate::rewrite::{remove_dead_code, versions};
use crate::vectorise::cost::cost_of_iteration;
use crate::vectorise::lane_order::LaneOrder;
use crate::vectorise::pairs::in_pairs;
use crate::vectorise::predictors::with_short_distances;

/// Enough independent chains of additions to hide their latency.
const CHAINS: u32 = 4;
/// Fewer iterations take less time than it does to find their stage.
const FEWEST_TRIPS: i64 = 4;
/// Enough rows side by side to hide it too.
const ROWS: u32 = 8;
/// With no more instructions than this in a body, the loop's own count for much.
const MOST_DOUBLED: f64 = 16.0;
/// A body with more nodes than this has enough work in flight in one register.
const MOST_CHAINED_NODES: usize = 150;

/// Past this many in all registers, straight-line code only spills and slows the C compiler.
const MOST_NODES: usize = 400;

pub struct Vectorised {
    pub block: Block,
    pub gain: Gain,
    /// The instructions of each iteration.
    pub cost: f64,
    /// How it runs, in words.
    pub shape: String,
    /// Sums of an enclosing loop, each with a vector that this one adds to in its place.
    pub open_sums: Vec<(VarId, VarId)>,
}

/// The body at one width.
pub struct Stage {
    pub body: Block,
    pub iterations: u32,
    pub traits: Traits,
}

pub struct Builder<'a> {
    pub program: &'a mut Program,
    pub plan: &'a Plan,
    /// The scalar loop, less any head.
    pub counted: For,
    pub accumulators: Vectors,
    /// Whether whole vectors stop short of the last iteration, so that they may read up to it.
    pub spares_last: bool,
    /// That of whole registers.
    lane_order: LaneOrder,
    /// The iterations that whole vectors may take, which is not negative.
    pub count: Expr,
    pub open_sums: Vec<(VarId, VarId)>,
}

/// The loop with lanes of the size that `plan` has.
pub fn build(
    program: &mut Program,
    counted: &For,
    plan: &Plan,
    setting: &Setting,
) -> Result<Vectorised, Obstacle> {
    let (counted, accumulators, count) = (counted.clone(), Vectors::new(), Expr::index(0));

    let mut builder = Builder {
        program,
        plan,
        counted,
        accumulators,
        spares_last: false,
        lane_order: LaneOrder::of(plan),
        count,
        open_sums: Vec::new(),
    };
    let done = builder.build(setting)?;
    Ok(Vectorised { block: builder.in_registers(done.block)?, ..done })
}

impl Builder<'_> {
    pub fn is_asked(&self) -> bool {
        self.counted.mode != LoopMode::Plain
    }

    /// Whether the lanes of a whole register hold their iterations in order.
    pub fn has_plain_lanes(&self) -> bool {
        self.lane_order == LaneOrder::Plain
    }

    /// `value` in an `Index` variable that is named after the loop's.
    pub fn define(&mut self, suffix: &str, value: Expr, out: &mut Block) -> Expr {
        let value = canonical(&value);
        if value.as_int().is_some() {
            return value;
        }
        self.named(self.plan.var, suffix, value, out)
    }

    fn in_registers(&mut self, block: Block) -> Result<Block, Obstacle> {
        if self.plan.has_pairs {
            in_pairs(self.program, &block, self.plan.isa).ok_or(Obstacle::TooWide)
        } else {
            Ok(block)
        }
    }

    /// The body in one register, which shows how the whole loop is best built.
    fn trial(&mut self, lanes: u32, is_pointwise: bool) -> Result<Stage, Obstacle> {
        let mut trial = self.stage(lanes, 1, None);
        if trial.is_err() && std::mem::take(&mut self.lane_order) != LaneOrder::Plain {
            trial = self.stage(lanes, 1, None);
        }
        let trial = trial?;
        self.spares_last = trial.traits.reaches_next
            && is_pointwise
            && (trial.traits.is_partial || self.may_leave(lanes, 1));
        if self.spares_last { self.stage(lanes, 1, None) } else { Ok(trial) }
    }

    fn lanes(&self, setting: &Setting) -> Result<u32, Obstacle> {
        let lanes = (self.plan.isa.vector_bytes() / self.plan.widest)
            .min(self.plan.order.as_ref().map_or(u32::MAX, |order| order.most_lanes));
        if lanes * self.plan.widest < 16 {
            return Err(Obstacle::Other("an iteration touches memory that one shortly before it writes"));
        }
        let Some(count) = self.counted.constant_trips() else { return Ok(lanes) };
        let is_combined = self.is_combined(setting) || !self.plan.probe.is_empty();
        let is_awkward = !self.is_asked()
            && if is_combined {
                count
                    < if self.plan.widest < 4 && self.plan.probe.is_empty() {
                        8
                    } else {
                        FEWEST_ITERATIONS.into()
                    }
            } else {
                count < 8 && count.count_ones() > 1
            };
        if is_awkward || count < self.fewest_lanes().into() {
            return Err(Obstacle::Other("it has too few iterations"));
        }
        Ok(lanes.min(1 << count.ilog2().min(8)))
    }

    /// Whether lanes are combined after each run of the loop.
    pub fn is_combined(&self, setting: &Setting) -> bool {
        self.plan.carried.starts(self.program).iter().any(|(var, _)| !setting.sums.contains(var))
    }

    /// Narrow sums also take half a register.
    pub fn fewest_lanes(&self) -> u32 {
        if self.plan.widest < 4 && !self.plan.kept.is_empty() { 8 } else { 16 / self.plan.widest }
    }

    /// How many registers the widest stage takes at a time.
    fn registers(&self, lanes: u32, Stage { traits, body, .. }: &Stage, setting: &Setting) -> u32 {
        let is_tiny = self.plan.kept.is_empty()
            && setting.loops.is_empty()
            && instructions(body, self.plan.isa) <= MOST_DOUBLED;
        let chains = self.plan.carried.starts(self.program).len() as u32;
        let nodes = count_nodes(&self.plan.body);
        let waits =
            chains > 0 || !self.plan.probe.is_empty() || any_stmt(&self.plan.body, &mut Stmt::is_loop);
        let is_latency_bound = waits && nodes <= MOST_CHAINED_NODES;
        let registers = match self.counted.mode {
            _ if self.plan.order.is_some() || self.plan.packed.is_some() => 1,
            LoopMode::Vector { registers } if has_loop(&self.plan.body) => registers.max(1),
            LoopMode::Vector { registers } => registers.min((MOST_NODES / nodes.max(1)) as u32).max(1),
            _ if traits.packed_registers > 1 && !waits && !traits.is_partial => {
                traits.packed_registers.min(1 << (MOST_NODES / nodes.max(1)).max(1).ilog2())
            }
            _ if is_tiny && !waits && !traits.is_partial => 2,
            _ if !is_latency_bound || traits.is_partial => 1,
            _ if traits.is_transposed => (ROWS / lanes).max(1),
            _ if self.plan.widest < 4 || chains * CHAINS > self.plan.isa.table().registers * 3 / 4 => {
                CHAINS / 2
            }
            _ => CHAINS,
        };
        let registers = if self.plan.has_pairs && waits { registers.div_ceil(2) } else { registers };
        let registers = if traits.pairs_products { registers.max(2) } else { registers };
        self.counted
            .constant_trips()
            .map_or(registers, |count| (count / i128::from(lanes)).min(registers.into()) as u32)
    }

    /// With `remaining`, only so many lanes are in use.
    pub fn stage(&mut self, lanes: u32, registers: u32, remaining: Option<Expr>) -> Result<Stage, Obstacle> {
        let mut widener = Widener::new(self.program, self.plan, lanes, registers, &self.accumulators);
        (widener.remaining, widener.has_next) = (remaining, self.spares_last);
        if widener.remaining.is_none() && lanes * self.plan.widest == self.plan.isa.vector_bytes() {
            widener.lane_order = self.lane_order;
        }
        let body = remove_dead_code(
            widener.body()?,
            &self.accumulators.values().chain(&self.plan.kept).copied().collect(),
        );
        Ok(Stage { body, iterations: lanes * registers, traits: widener.traits })
    }

    fn build(&mut self, setting: &Setting) -> Result<Vectorised, Obstacle> {
        let (lanes, whole) = (self.lanes(setting)?, self.scalar_loop(self.counted.start.clone()));
        let trips = canonical(&(self.counted.end.clone() - self.counted.start.clone()));
        self.start_lanes(lanes, 1)?;
        let is_pointwise = self.plan.kept.is_empty()
            && self.plan.probe.is_empty()
            && !self.plan.has_checks
            && !any_stmt(&self.plan.body, &mut Stmt::is_loop);
        let trial = self.trial(lanes, is_pointwise)?;
        check_isa(self.program, self.plan)?;
        let cost = cost_of_iteration(self.plan, &self.in_registers(trial.body.clone())?, lanes);
        if !self.is_asked() {
            check_worth(self.plan, &self.counted.body, &trial, cost)?;
        }
        let (traits, registers) = (trial.traits, self.registers(lanes, &trial, setting));
        // The registers that one store or sum takes.
        let together =
            (1 << registers.ilog2()).min(traits.packed_registers.max(1 + u32::from(traits.pairs_products)));
        let general = match self.plan.order {
            Some(_) => with_short_distances(self.program, &self.counted, self.plan.loc),
            None => vec![self.counted.clone().at(self.plan.loc)],
        };
        let tests = self.plan.order.iter().flat_map(|order| order.tests(&self.counted, lanes));
        let requires = self.plan.requires.clone() & Expr::all(tests);

        let (mut out, mut loops) = (Block::new(), self.start_lanes(lanes, registers)?);
        let large = if is_pointwise && self.plan.order.is_none() {
            let unit = if together > 1 { self.stage(lanes, together, None)? } else { trial };
            self.align(setting, &unit, lanes, &mut out)
        } else {
            None
        };
        self.count = self.define(
            "count",
            (self.vector_end() - self.counted.start.clone()).greater(Expr::index(0)),
            &mut out,
        );
        let resumes = !self.accumulators.is_empty() || !self.plan.probe.is_empty();
        if resumes {
            out.extend(self.with_totals(loops, lanes, registers, requires, setting)?);
        } else {
            loops.extend(self.whole_vectors(lanes, registers, is_pointwise)?);
            if let Some(large) = large {
                loops = self.with_large_version(loops, large, lanes, together)?;
            }
            out.extend(loops);
            out.extend(self.last_iterations(lanes, traits, is_pointwise, setting));
            out = versions(
                "lanes stay inside their buffers and apart",
                vec![(requires, out)],
                general,
                self.plan.loc,
            );
        }
        if !resumes && setting.may_be_tiny(self.program, &trips) {
            let tiny = (trips.less(Expr::index(FEWEST_TRIPS)), vec![whole]);
            out = versions("the loop is too short for lanes", vec![tiny], out, self.plan.loc);
        }
        let vectors = if registers > 1 { format!("{registers} vectors of ") } else { String::new() };
        let is_short_sum = self.is_combined(setting)
            && self.plan.widest >= 4
            && self.count.as_int().is_some_and(|count| count <= (CHAINS * lanes).into());
        let gain = if traits.is_partial || is_short_sum || !self.plan.probe.is_empty() {
            Gain::Partial
        } else {
            Gain::Full
        };
        let manner = match () {
            _ if !self.plan.probe.is_empty() => ", up to the vector in which it would stop",
            _ if has_open_loop(&self.plan.body) => ", with inner loops under a mask",
            _ if self.plan.packed.is_some() => ", and packs its items in strips",
            _ => "",
        };
        Ok(Vectorised {
            block: out,
            gain,
            cost,
            shape: format!("in {vectors}{lanes} lanes{manner}"),
            open_sums: std::mem::take(&mut self.open_sums),
        })
    }

    pub fn whole_vectors(
        &mut self,
        lanes: u32,
        registers: u32,
        is_pointwise: bool,
    ) -> Result<Block, Obstacle> {
        if is_pointwise && self.plan.isa.table().fills_a_line() {
            let single = self.stage(lanes, 1, None)?;
            let single = self.stage_loop(single, None);
            if let Some(shared) = share_loads(self.program, &single) {
                return Ok(vec![shared]);
            }
        }
        let widest = self.stage(lanes, registers, None)?;
        let mut out = vec![self.stage_loop(widest, None)];
        for buffer in stored_buffers(&out).into_iter().filter(|_| self.plan.order.is_some()) {
            out = carry_recurrences(self.program, out, buffer);
        }
        Ok(out.into_iter().chain(self.single_vectors(lanes, registers)?).collect())
    }

    /// The whole vectors that a loop over so many at a time leaves.
    pub fn single_vectors(&mut self, lanes: u32, registers: u32) -> Result<Option<Stmt>, Obstacle> {
        let are_left = registers > 1 && self.may_leave(lanes * registers, lanes);
        let single = are_left.then(|| self.stage(lanes, 1, None)).transpose()?;
        Ok(single.map(|single| self.stage_loop(single, Some(lanes * registers))))
    }

    fn vector_end(&self) -> Expr {
        self.counted.end.clone() - Expr::index(self.spares_last.into())
    }

    /// How many iterations of `count` stages of `width` leave.
    pub fn left_by(&self, width: u32) -> Expr {
        self.count.clone().floor_mod(Expr::index(width.into()))
    }

    /// The first iteration that stages of `width` leave.
    pub fn first_left_by(&self, width: u32) -> Expr {
        canonical(&(self.counted.start.clone() + self.count.clone() - self.left_by(width)))
    }

    /// Whether stages of `width` may leave `at_least` so many iterations.
    pub fn may_leave(&self, width: u32, at_least: u32) -> bool {
        let span = Poly::of(&self.counted.end) - Poly::of(&self.counted.start);
        let is_fixed =
            span.terms().all(|(atoms, factor)| atoms.is_empty() || factor % i128::from(width) == 0);
        self.spares_last || !is_fixed || span.constant_term().rem_euclid(width.into()) >= at_least.into()
    }

    /// `stage` as often as it fits into what stages of the `wider` width leave.
    pub fn stage_loop(&self, stage: Stage, wider: Option<u32>) -> Stmt {
        let start = wider.map_or(self.counted.start.clone(), |wider| self.first_left_by(wider));
        let end = canonical(&(self.vector_end() - Expr::index(i64::from(stage.iterations) - 1)));
        let mode = if wider.is_some() { LoopMode::Few } else { LoopMode::Plain };
        For { step: stage.iterations.into(), mode, ..For::new(self.plan.var, start, end, stage.body) }
            .at(self.plan.loc)
    }

    /// `stage`, run from iteration `first`.
    pub fn at(&mut self, first: Expr, mut stage: Stage) -> Block {
        let mut body = Block::new();
        let first = self.define("at", first, &mut body);
        substitute(&mut stage.body, self.plan.var, &first);
        [body, stage.body].concat()
    }

    /// The same, if `condition` holds.
    pub fn once(&mut self, condition: Expr, first: Expr, stage: Stage) -> Stmt {
        Stmt::when(condition, self.at(first, stage), self.plan.loc)
    }

    pub fn scalar_loop(&self, start: Expr) -> Stmt {
        For { start, mode: LoopMode::Few, ..self.counted.clone() }.at(self.plan.loc)
    }
}

//! One loop as a series of stages, each of which takes what the wider ones before it left: several
//! registers at a time, one register, and then a masked vector, or narrower ones and scalars.

use super::cost::cost;
use super::groups::row_piece_bytes;
use super::memory::{Stride, each_access, stored_buffers, stride};
use super::reduction::{self, Carried};

use super::streaming::Traffic;
use super::values::TOO_WIDE;
use super::variables::{Vars, always_assigned, prune, varying};
use super::widen::{Plan, Vectors, Widener};
use super::{Gain, Obstacle, has_loop, prepare};
use crate::analysis::poly::{Poly, canonical};
use crate::context::Context;
use crate::ir::{
    Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, assigned_vars, walk_exprs,
};
use crate::machine::Isa;
use crate::request::Math;

/// Enough independent chains of additions to hide their latency.
const CHAINS: u32 = 4;
/// Enough rows side by side to hide it too.
const ROWS: u32 = 8;
/// A body with more nodes than this has enough work in flight in one register.
const MOST_CHAINED_NODES: usize = 150;
/// The cost, as `cost` counts, of waiting for one step of a recurrence.
const RECURRENCE_COST: f64 = 9.0;
/// Vector code must promise at most this share of the scalar time.
const WORTHWHILE: f64 = 0.8;

pub struct Vectorised {
    pub block: Block,
    pub gain: Gain,
    /// How it runs, in words.
    pub shape: String,
}

/// The body at one width.
struct Stage {
    body: Block,
    iterations: u32,
    narrowest: u32,
    is_partial: bool,
    is_transposed: bool,
}

pub struct Builder<'a> {
    pub program: &'a mut Program,
    pub counted: For,
    pub plan: Plan,
    pub carried: Carried,
    pub accumulators: Vectors,
    /// The variables that matter outside the vector body.
    kept: Vars,
    reads_own_stores: bool,
    /// The number of iterations, which is not negative.
    pub count: Expr,
}

/// The loop's step must be 1. `after` holds the variables that are read after the loop.
pub fn vector_loop(
    program: &mut Program,
    context: &Context,
    counted: For,
    loc: Loc,
    after: &Vars,
    traffic: &Traffic,
) -> Result<Vectorised, Obstacle> {
    if !counted.independent {
        return Err("an iteration may touch memory that another writes");
    }
    prepare::check_shape(&counted.body)?;

    let mut builder = Builder::new(program, context, counted, loc, after)?;
    match builder.build(traffic) {
        Err(TOO_WIDE) => {
            builder.plan.widest = 8;
            builder.build(traffic)
        }
        outcome => outcome,
    }
}

impl<'a> Builder<'a> {
    fn new(
        program: &'a mut Program,
        context: &Context,
        counted: For,
        loc: Loc,
        after: &Vars,
    ) -> Result<Self, Obstacle> {
        let mut body =
            prepare::unroll_short_loops(prepare::anchor_windows(program, counted.body.clone(), counted.var));
        prepare::forward_offsets(program, &mut body);
        let mut body = prepare::merge_branch_stores(program, body);
        prune(&mut body, after);

        let (stored, mut reads_own_stores) = (stored_buffers(program, &body), false);
        walk_exprs(&body, &mut |part| {
            reads_own_stores |= matches!(part.kind(), ExprKind::Load(from, _) if stored.contains(from))
        });
        let iteration = canonical(&(program.read(counted.var) - counted.start.clone()));
        let carried = reduction::find(
            program,
            &mut body,
            &iteration,
            context.variant.math == Math::Fast,
            !reads_own_stores,
        )?;
        let kept: Vars = carried
            .starts(program)
            .into_iter()
            .map(|(var, _)| var)
            .chain(carried.in_order.iter().copied())
            .collect();
        let outliving = &(after & &assigned_vars(&body)) - &kept;
        if !outliving.is_subset(&always_assigned(&body)) {
            return Err("only some iterations assign a variable that is read after it");
        }
        let varying = varying(&body, kept.iter().copied().chain([counted.var]).collect());
        let mut body =
            prepare::unroll_along_rows(program, body, counted.var, &varying, row_piece_bytes(context.isa()));
        prepare::forward_offsets(program, &mut body);

        let kept = &kept | &outliving;
        let plan = Plan {
            isa: context.isa(),
            var: counted.var,
            body,
            loc,
            varying,
            in_order: carried.in_order.clone(),
            outliving,
            widest: 4,
        };
        let count = canonical(&(counted.end.clone() - counted.start.clone()).greater(Expr::index(0)));
        Ok(Builder {
            program,
            counted,
            plan,
            carried,
            accumulators: Vectors::new(),
            kept,
            reads_own_stores,
            count,
        })
    }

    pub fn is_asked(&self) -> bool {
        self.counted.mode != LoopMode::Plain
    }

    /// The lanes and registers of the widest stage.
    fn shape(&self) -> Result<(u32, u32), Obstacle> {
        let chains = self.carried.starts(self.program).len();
        let is_latency_bound = chains > 0 || has_loop(&self.plan.body);
        let registers = match self.counted.mode {
            LoopMode::Vector { registers } => registers.max(1),
            _ if is_latency_bound
                && self.carried.in_order.is_empty()
                && prepare::nodes(&self.plan.body) <= MOST_CHAINED_NODES =>
            {
                if chains as u32 * CHAINS > self.plan.isa.vector_registers() * 3 / 4 {
                    CHAINS / 2
                } else {
                    CHAINS
                }
            }
            _ => 1,
        };
        let lanes = self.plan.isa.vector_bytes() / self.plan.widest;
        match prepare::trips(&self.counted) {
            Some(count)
                if count < (16 / self.plan.widest).into()
                    || (count < 8 && !self.is_asked() && count.count_ones() > 1) =>
            {
                Err("it has too few iterations")
            }
            Some(count) => {
                let lanes = lanes.min(1 << count.ilog2().min(8));
                Ok((lanes, (count / i128::from(lanes)).min(registers.into()) as u32))
            }
            None => Ok((lanes, registers)),
        }
    }

    fn stage(&mut self, lanes: u32, registers: u32, remaining: Option<Expr>) -> Result<Stage, Obstacle> {
        let mut widener = Widener::new(self.program, &self.plan, lanes, registers, &self.accumulators);
        widener.remaining = remaining;
        let mut body = widener.body()?;
        prune(&mut body, &self.accumulators.values().chain(&self.kept).copied().collect());
        Ok(Stage {
            body,
            iterations: lanes * registers,
            narrowest: widener.narrowest,
            is_partial: widener.is_partial,
            is_transposed: widener.is_transposed,
        })
    }

    fn build(&mut self, traffic: &Traffic) -> Result<Vectorised, Obstacle> {
        let (lanes, mut registers) = self.shape()?;
        let mut start = self.start_lanes(lanes, registers)?;
        let mut single = self.stage(lanes, 1, None)?;
        if !self.is_asked() {
            self.check_worth(&single)?;
            let most = if single.is_transposed {
                (ROWS / lanes).max(1)
            } else if single.is_partial {
                1
            } else {
                registers
            };
            if registers > most {
                registers = most;
                start = self.start_lanes(lanes, registers)?;
                single = self.stage(lanes, 1, None)?;
            }
        }
        let (narrowest, is_partial) = (single.narrowest, single.is_partial);
        let mut out = Block::new();
        if self.count.as_int().is_none() {
            let count =
                self.program.new_var(format!("{}_count", self.program[self.counted.var].name), Scalar::Index);
            out.push(Stmt::assign(
                count,
                std::mem::replace(&mut self.count, self.program.read(count)),
                self.plan.loc,
            ));
        }
        let may_stream = self.kept.is_empty() && !has_loop(&self.plan.body);
        let streaming = may_stream.then(|| self.streaming(traffic, single.body.clone(), lanes)).flatten();
        let mut loops = Block::new();
        let mut wider = None;
        if registers > 1 {
            let stage = self.stage(lanes, registers, None)?;
            loops.push(self.stage_loop(stage, None));
            wider = Some(lanes * registers);
        }
        if wider.is_none_or(|wider| self.may_leave(wider, lanes)) {
            loops.push(self.stage_loop(single, wider));
        }
        if self.accumulators.is_empty() {
            loops.extend(self.tail(lanes, narrowest, is_partial));
            match streaming {
                Some((is_large, streamed)) => {
                    out.push(Stmt::branch(is_large, streamed, loops, self.plan.loc))
                }
                None => out.extend(loops),
            }
        } else {
            out.extend(self.with_totals([start, loops].concat(), lanes));
        }
        let shape = if registers > 1 {
            format!("in {registers} vectors of {lanes} lanes")
        } else {
            format!("in {lanes} lanes")
        };
        Ok(Vectorised { block: out, gain: if is_partial { Gain::Partial } else { Gain::Full }, shape })
    }

    fn check_worth(&self, single: &Stage) -> Result<(), Obstacle> {
        let (mut has_floats, mut has_narrow, mut is_contiguous) = (false, false, !has_loop(&self.plan.body));
        walk_exprs(&self.plan.body, &mut |part| has_floats |= part.scalar().is_float());
        each_access(&self.plan.body, &mut |buffer, offset| {
            has_narrow |= self.program[buffer].element.bytes() < 4;
            is_contiguous &=
                matches!(stride(offset, self.plan.var, &self.plan.varying), Stride::Same | Stride::Near(1));
        });
        if (has_narrow && !has_floats && is_contiguous) || single.narrowest * single.iterations < 16 {
            return Err("it packs such narrow values more tightly");
        }
        let floor = if self.carried.in_order.is_empty() { 0.0 } else { RECURRENCE_COST };
        let scalar = (1.0 + cost(&self.counted.body, self.plan.isa)).max(floor);
        let vector = ((1.0 + cost(&single.body, self.plan.isa)) / f64::from(single.iterations)).max(floor);
        if vector <= WORTHWHILE * scalar { Ok(()) } else { Err("lanes would gain too little") }
    }

    /// How many iterations stages of `width` leave.
    fn left_by(&self, width: u32) -> Expr {
        self.count.clone().floor_mod(Expr::index(width.into()))
    }

    /// The first iteration that stages of `width` leave.
    pub fn first_left_by(&self, width: u32) -> Expr {
        canonical(&(self.counted.end.clone() - self.left_by(width)))
    }

    /// Whether stages of `width` may leave `at_least` so many iterations.
    fn may_leave(&self, width: u32, at_least: u32) -> bool {
        let span = Poly::of(&self.counted.end) - Poly::of(&self.counted.start);
        let is_fixed =
            span.terms().all(|(atoms, factor)| atoms.is_empty() || factor % i128::from(width) == 0);
        !is_fixed || span.constant_term().rem_euclid(width.into()) >= at_least.into()
    }

    fn stage_loop(&self, stage: Stage, wider: Option<u32>) -> Stmt {
        let start = wider.map_or(self.counted.start.clone(), |wider| self.first_left_by(wider));
        let end = canonical(&(self.counted.end.clone() - Expr::index(i64::from(stage.iterations) - 1)));
        let mode = if wider.is_some() { LoopMode::Few } else { LoopMode::Plain };
        For { step: stage.iterations.into(), mode, ..For::new(self.counted.var, start, end, stage.body) }
            .at(self.plan.loc)
    }

    /// `stage`, run once under `condition` on the first iterations that stages of `width` leave.
    fn once(&self, condition: Expr, width: u32, stage: Stage) -> Stmt {
        let first = Stmt::assign(self.counted.var, self.first_left_by(width), self.plan.loc);
        Stmt::branch(condition, [vec![first], stage.body].concat(), Block::new(), self.plan.loc)
    }

    pub fn scalar_loop(&self, start: Expr) -> Stmt {
        For { start, mode: LoopMode::Few, ..self.counted.clone() }.at(self.plan.loc)
    }

    /// The iterations that whole vectors leave.
    fn tail(&mut self, lanes: u32, narrowest: u32, is_partial: bool) -> Block {
        let is_heavy = has_loop(&self.plan.body);
        // A load cannot take its value from a masked store that is still on its way to the cache.
        let may_mask =
            self.plan.isa == Isa::Avx512 && self.kept.is_empty() && (is_heavy || !self.reads_own_stores);
        let left = self.left_by(lanes);
        if may_mask
            && self.may_leave(lanes, 1)
            && let Ok(stage) = self.stage(lanes, 1, Some(left.clone()))
        {
            return vec![self.once(Expr::index(0).less(left), lanes, stage)];
        }
        let (mut out, mut width) = (Block::new(), lanes);
        while width / 2 * narrowest >= 16 && (is_heavy || !is_partial) {
            if self.may_leave(width, width / 2) {
                let Ok(stage) = self.stage(width / 2, 1, None) else { break };
                out.push(self.once(
                    Expr::index((width / 2).into()).at_most(self.left_by(width)),
                    width,
                    stage,
                ));
            }
            width /= 2;
        }
        out.extend(self.may_leave(width, 1).then(|| self.scalar_loop(self.first_left_by(width))));
        out
    }
}

//! What pays only in long loops: aligned stores, and a version for data that is too large for the
//! caches. That prefetches what it reads, and its stores bypass the caches, which saves reading each
//! line only to overwrite it.
//!
//! ```text
//! for i by 16  y[i..] = f(x[i..])   =>   up to an aligned y[i], one by one
//!                                        for i by 16  { prefetch x[i + 2048]; stream y[i..] = f(x[i..]) }
//! ```

use crate::analysis::effects::is_invariant;
use crate::vectorise::Vars;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::neighbours::share_loads;
use super::stages::{Builder, Stage};
use crate::analysis::effects::changed_buffers;
use crate::analysis::facts::Facts;
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::{Record, Stride, split_field};
use crate::ir::{
    Access, BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, For, LoopMode, Program, Scalar, Stmt,
    StmtKind, VarId, accesses, any_stmt, assigned_vars, stored_buffers, walk_exprs, walk_stmts,
};
use crate::rewrite::versions;
use crate::target::{LINE_BYTES, Machine};

/// A shorter run is mostly its ends, which go through the caches.
const FEWEST_ITERATIONS: i64 = 256;
const FEWEST_ALIGNED_VECTORS: i64 = 8;
/// How far ahead a long run is prefetched.
const AHEAD_BYTES: i64 = 8 << 10;

/// What decides whether a loop's data is large.
#[derive(Clone)]
pub struct Setting {
    /// The slices that the program never reads.
    outputs: BTreeSet<BufferId>,
    pub written: BTreeSet<BufferId>,
    /// The bytes of all slices that the program goes through, unless it recurses.
    footprint: Option<Expr>,
    /// The enclosing loops' variables, steps and numbers of iterations, outermost first.
    pub loops: Vec<(VarId, i64, Expr)>,
    /// Whether a loop that is not counted is among them.
    pub is_in_stages: bool,
    /// The integers to which the enclosing loops only add.
    pub sums: Vars,
    machine: Machine,
}

impl Setting {
    pub fn new(program: &Program, machine: Machine) -> Setting {
        // A function that recurses has no place for the fence that streamed stores need.
        let is_output = |buffer: &BufferId| {
            program.functions.len() == 1
                && program[*buffer].kind == BufferKind::Slice
                && !program.is_read(*buffer)
        };
        let outputs = program.buffer_ids().filter(is_output).collect();
        let written = program.blocks().flat_map(|block| stored_buffers(block)).collect();
        let mut slices: BTreeSet<BufferId> = accesses(program.body()).iter().map(|it| it.buffer).collect();
        slices.retain(|buffer| program.functions.len() == 1 && program[*buffer].kind == BufferKind::Slice);
        let bytes = |slice| Expr::end(slice).cast(Scalar::I64) * Expr::long(program[slice].element.bytes());
        let footprint = slices.into_iter().map(bytes).reduce(|sum, next| sum + next);
        Setting {
            outputs,
            written,
            footprint,
            loops: Vec::new(),
            is_in_stages: false,
            sums: Vars::new(),
            machine,
        }
    }

    /// Whether a count of iterations changes from stage to stage, as it does from 1 upward in an FFT.
    pub fn may_be_tiny(&self, program: &Program, trips: &Expr) -> bool {
        self.is_in_stages && !self.loops.is_empty() && !program.is_known_at_entry(trips)
    }
}

/// Whether each iteration starts its loops further back, as the steps of time in a tile do. It then
/// goes over data that is still in the cache.
pub fn slants_back(counted: &For) -> bool {
    let mut falls = |part: &Expr| {
        let slope =
            (part.ty() == Scalar::Index.into()).then(|| Poly::of(part).linear_in(counted.var)).flatten();
        slope.and_then(|(slope, _)| slope.as_constant()).is_some_and(|slope| slope < 0)
    };
    any_stmt(
        &counted.body,
        &mut |stmt| matches!(&stmt.kind, StmtKind::For(inner) if inner.start.contains(&mut falls)),
    )
}

/// How the large version differs from the usual one.
pub struct Large {
    /// When it is taken.
    holds: Expr,
    /// What stands before its loop, and at the top of its body.
    setup: Block,
    hints: Block,
    streams: bool,
    /// How many of the loop's stores it makes at a time.
    stores: u32,
}

/// The accesses that sweep through one slice.
struct Stream {
    /// The offset that is furthest ahead.
    offset: Poly,
    step: i64,
}

/// What an offset most likely is where its row is not clamped or mirrored. It only guides hints.
fn away_from_borders(offset: &Poly) -> Poly {
    offset.map_atoms(&mut |atom| match atom.kind() {
        ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | ExprKind::Select(_, a, b) => {
            // Counters are declared after the sizes that bound them.
            let latest = |side: &Poly| {
                side.terms().filter(|term| term.1 > 0).flat_map(|term| term.0).filter_map(Expr::as_var).max()
            };
            [a, b].into_iter().map(|side| away_from_borders(&Poly::of(side))).max_by_key(latest)
        }
        _ => None,
    })
}

impl Builder<'_> {
    fn sweeps(&self) -> BTreeMap<BufferId, Stream> {
        let (assigned, mut sweeps) = (assigned_vars(&self.plan.body), BTreeMap::<BufferId, Stream>::new());
        for Access { buffer, offset, .. } in accesses(&self.plan.body) {
            let is_plain = !offset.reads_memory()
                && !offset.uses_any(&assigned)
                && self.program[buffer].kind == BufferKind::Slice;
            if let (Stride::Near(step @ 1..), true) =
                (Stride::of(&offset, self.plan.var, &self.plan.varying), is_plain)
            {
                let offset = Poly::of(&offset);
                let is_ahead = |known: &Stream| {
                    (away_from_borders(&offset) - away_from_borders(&known.offset))
                        .terms()
                        .last()
                        .is_some_and(|(_, factor)| factor > 0)
                };
                if sweeps.get(&buffer).is_none_or(is_ahead) {
                    sweeps.insert(buffer, Stream { offset, step: step.into() });
                }
            }
        }
        sweeps
    }

    /// Whether the loop around this one repeats it on a local array, or on a slice that the program reads, too.
    pub fn is_read_soon(&self, setting: &Setting) -> bool {
        let Some((var, ..)) = setting.loops.last() else { return false };
        let stored = changed_buffers(self.program, &self.plan.body);
        let is_repeated = |(buffer, sweep): (&BufferId, &Stream)| {
            stored.contains(buffer) && !setting.outputs.contains(buffer) && !sweep.offset.uses(*var)
        };
        stored.iter().any(|buffer| self.program[*buffer].kind == BufferKind::Local)
            || (!self.counted.start.uses(*var) && self.sweeps().iter().any(is_repeated))
    }

    /// Whether it works on local rows that the loop around it uses again, as a stage of a pipeline does.
    pub fn is_stage(&self, setting: &Setting) -> bool {
        let Some((rows, ..)) = setting.loops.last() else { return false };
        accesses(&self.plan.body).iter().any(|access| {
            self.program[access.buffer].kind == BufferKind::Local
                && access.offset.uses(self.plan.var)
                && access.slope(*rows).is_none_or(|slope| slope.is_zero())
        })
    }

    fn size(&self, buffer: BufferId) -> i64 {
        self.program[buffer].element.bytes().into()
    }

    /// Whether the loops that move `sweep` take it through about as much as `cache` holds.
    fn is_large(&self, setting: &Setting, buffer: BufferId, sweep: &Stream, cache: u64) -> Expr {
        let most = Expr::index(cache as i64 * 3 / 4 / self.size(buffer));
        // As `Index` values, the counts of a tiled nest would be multiplied out into a huge polynomial.
        let counts = setting.loops.iter().map(|(.., trips)| trips).chain([&self.count]);
        let touched = counts.fold(Expr::long(sweep.step), |all, trips| all * trips.clone().cast(Scalar::I64));
        Expr::all([
            most.clone().at_most(Expr::end(buffer)),
            Expr::index(FEWEST_ITERATIONS).at_most(self.count.clone()),
            most.cast(Scalar::I64).at_most(touched),
        ])
    }

    /// Hints for the lines that one vector will need later: further along a long run, or else in the
    /// next row, since what follows a short one may not be wanted at all.
    fn prefetch(
        &mut self,
        setting: &Setting,
        buffer: BufferId,
        sweep: &Stream,
        lanes: u32,
        before: &mut Block,
    ) -> Block {
        let (size, loc) = (self.size(buffer), self.plan.loc);
        let mut ahead = Expr::index(AHEAD_BYTES / size);
        if let Some((var, step, _)) = setting.loops.iter().rfind(|(var, ..)| sweep.offset.uses(*var))
            && let Some((slope, _)) = away_from_borders(&sweep.offset).linear_in(*var)
        {
            let is_short = self.count.clone().less(Expr::index(4 * AHEAD_BYTES / size / sweep.step));
            let distance =
                self.program.new_var(format!("{}_ahead", self.program[buffer].name), Scalar::Index);
            before.push(Stmt::assign(
                distance,
                Expr::select(is_short, (slope * i128::from(*step)).to_expr(), ahead),
                loc,
            ));
            ahead = self.program.read(distance);
        }
        let lines = (0..sweep.step * i64::from(lanes)).step_by((i64::from(LINE_BYTES) / size) as usize);
        let hint = |line: i64| {
            let offset = (sweep.offset.clone() + Poly::of(&ahead) + i128::from(line)).to_expr();
            StmtKind::Prefetch { buffer, offset, for_write: false }.at(loc)
        };
        lines.map(hint).collect()
    }

    /// The first slice that the stage fills with whole vectors, their size, and whether that is its
    /// only store but for local arrays.
    fn output(&self, stage: &Stage, sweeps: &BTreeMap<BufferId, Stream>) -> Option<(BufferId, i64, bool)> {
        let stores = accesses(&stage.body)
            .iter()
            .filter(|access| access.is_store && self.program[access.buffer].kind != BufferKind::Local)
            .count();

        stage.body.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Store { buffer, value, mask: None, .. } if value.ty().lanes == stage.iterations => {
                let is_whole = sweeps.get(buffer)?.step == 1 && value.ty().bytes() >= 16;
                is_whole.then(|| (*buffer, value.ty().bytes().into(), stores == 1))
            }
            _ => None,
        })
    }

    /// Splits off a head that aligns the stores of a long run, and plans the large version. `trial` makes
    /// each store once, and `register` is the lanes of one vector.
    pub fn align(
        &mut self,
        setting: &Setting,
        trial: &Stage,
        register: u32,
        out: &mut Block,
    ) -> Option<Large> {
        let (lanes, start) = (trial.iterations, &self.counted.start);
        self.count = canonical(&(self.counted.end.clone() - start.clone()));
        if !self.plan.isa.table().streams
            || Facts::default()
                .shallow()
                .proves(&(-Poly::of(&self.count) + i128::from(FEWEST_ITERATIONS - 1)))
        {
            return None;
        }
        let mut sweeps = self.sweeps();
        let widest = sweeps.iter().max_by_key(|(buffer, sweep)| sweep.step * self.size(**buffer));
        // The hardware does not prefetch for masked stores, so those need hints much sooner.
        let is_masked =
            trial.body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Store { mask: Some(_), .. }));
        // Nor does it run far ahead of a stage, which stops after each row.
        let footprint = setting.footprint.clone().filter(|_| self.is_stage(setting));
        let cache = if is_masked || footprint.is_some() { setting.machine.l2 } else { setting.machine.l3 };
        let mut large = Large {
            holds: widest
                .map_or(Expr::bool(false), |(buffer, sweep)| self.is_large(setting, *buffer, sweep, cache)),
            hints: Block::new(),
            setup: Block::new(),
            streams: false,
            stores: 1,
        };
        let overlaps = self.is_stage(setting) && self.can_run_twice() && !trial.traits.is_partial;
        let (mut head, is_long) = (
            Expr::index(0),
            Expr::index(FEWEST_ALIGNED_VECTORS * i64::from(lanes)).at_most(self.count.clone()),
        );
        let past_a_vector = |this: &Self, buffer, offset: &Poly, bytes| {
            this.short_of(buffer, &(offset.clone() + i128::from(lanes)), bytes) + Expr::index(lanes.into())
        };
        if let Some((buffer, offset, bytes)) = self.main_store(trial).filter(|_| overlaps) {
            head = Expr::select(is_long.clone(), past_a_vector(self, buffer, &offset, bytes), head);
        }
        if let Some((buffer, bytes, is_sole)) = self.output(trial, &sweeps) {
            large.streams = is_sole && setting.outputs.contains(&buffer);
            if let Some(footprint) = footprint.filter(|_| large.streams) {
                // The slices of the other stages go through the cache too.
                large.holds = large.holds & Expr::long(setting.machine.l3 * 3 / 4).at_most(footprint);
            }
            let (size, offset) = (self.size(buffer), &sweeps[&buffer].offset);
            if large.streams && size > 1 {
                large.holds = large.holds & self.gap(buffer, offset, size).equals(Expr::zero(Scalar::U64));
            }
            if overlaps && large.streams {
                // A line that is stored partly through the caches and partly past them is slow.
                large.stores = if bytes == i64::from(LINE_BYTES / 2) { 2 } else { 1 };
                let own = past_a_vector(self, buffer, offset, bytes * i64::from(large.stores));
                head = Expr::select(large.holds.clone(), own, head);
            }
            // A store that straddles two lines costs as much as two.
            let pays = match bytes as u32 {
                _ if overlaps => None,
                // A streamed store must be aligned, and a run of bytes streams before it counts as long.
                LINE_BYTES if lanes == register && large.streams && size == 1 => {
                    Some(is_long | large.holds.clone())
                }
                LINE_BYTES if lanes == register => Some(is_long),
                _ => large.streams.then(|| large.holds.clone()),
            };
            if let Some(pays) = pays {
                let head = Expr::select(pays, self.short_of(buffer, offset, bytes), Expr::index(0));
                self.split_head(head, (lanes == register).then_some(lanes), out);
            }
            sweeps.retain(|other, _| *other != buffer || !large.streams);
        }
        if head.as_int().is_none() {
            self.overlap_head(head, register, lanes / register, out)?;
        }
        walk_stmts(&trial.body, &mut |stmt| {
            if let StmtKind::Prefetch { buffer, .. } = &stmt.kind {
                sweeps.remove(buffer);
            }
        });
        for (buffer, sweep) in &sweeps {
            large.hints.extend(self.prefetch(
                setting,
                *buffer,
                sweep,
                lanes * large.stores,
                &mut large.setup,
            ));
        }
        (large.streams || !large.hints.is_empty()).then_some(large)
    }

    /// The store of a stage that is best aligned, and its size: to a ring before a slice, and then the one with most lanes.
    fn main_store(&self, stage: &Stage) -> Option<(BufferId, Poly, i64)> {
        let is_whole = |it: &Access| {
            it.is_store
                && it.ty.is_vector()
                && it.ty.bytes() >= 16
                && it.slope(self.plan.var) == Some(Poly::constant(1))
                && is_invariant(&it.offset, &stage.body)
                && !it.offset.may_fail()
        };
        let stores = stage.body.iter().flat_map(Stmt::accesses).filter(is_whole);
        let rank = |it: &Access| (self.program[it.buffer].kind != BufferKind::Local, Reverse(it.ty.lanes));
        stores.min_by_key(rank).map(|it| (it.buffer, Poly::of(&it.offset), it.ty.bytes().into()))
    }

    /// The bytes from the first iteration's element up to a multiple of `bytes`.
    fn gap(&self, buffer: BufferId, offset: &Poly, bytes: i64) -> Expr {
        let first = offset.substitute(self.plan.var, &Poly::of(&self.counted.start)).to_expr();
        let address = Expr::new(ExprKind::ElementAddress(buffer, first), Scalar::U64, self.plan.loc);
        (Expr::zero(Scalar::U64) - address) & Expr::int(Scalar::U64, bytes - 1)
    }

    /// The same in iterations.
    fn short_of(&self, buffer: BufferId, offset: &Poly, bytes: i64) -> Expr {
        let size = Expr::int(Scalar::U64, self.size(buffer));
        Expr::binary(BinaryOp::Div, self.gap(buffer, offset, bytes), size).cast(Scalar::Index)
    }

    /// Takes a head that is empty or at least a vector long in whole vectors, of which the last overlaps.
    fn overlap_head(&mut self, count: Expr, lanes: u32, registers: u32, out: &mut Block) -> Option<()> {
        let (stage, width) = (self.stage(lanes, registers, None).ok()?, i64::from(lanes * registers));
        let start = self.counted.start.clone();
        let rest = canonical(&(start.clone() + self.define("head", count, out)));
        let var = self.program.new_var(format!("{}_early", self.program[self.plan.var].name), Scalar::Index);
        let first = self.program.read(var).lesser(rest.clone() - Expr::index(width));
        let body = self.at(first, stage);
        out.push(
            For { step: width, mode: LoopMode::Few, ..For::new(var, start, rest.clone(), body) }
                .at(self.plan.loc),
        );
        self.counted.start = rest;
        Some(())
    }

    /// `lanes` are those of one vector that can take the whole head.
    fn split_head(&mut self, count: Expr, lanes: Option<u32>, out: &mut Block) {
        let (start, count) = (self.counted.start.clone(), self.define("head", count, out));
        let rest = canonical(&(start.clone() + count.clone()));
        let masked = lanes
            .filter(|_| self.plan.isa.table().has_mask_registers)
            .map(|lanes| self.stage(lanes, 1, Some(count.clone())).ok());
        out.push(match masked.flatten() {
            Some(stage) => self.once(Expr::index(0).less(count), start, stage),
            None => For { end: rest.clone(), mode: LoopMode::Few, ..self.counted.clone() }.at(self.plan.loc),
        });
        self.counted.start = rest;
    }

    /// Chooses between the `usual` loops over whole vectors and their large version.
    pub fn with_large_version(
        &mut self,
        usual: Block,
        mut large: Large,
        lanes: u32,
        registers: u32,
    ) -> Result<Block, Obstacle> {
        let registers = registers * large.stores;
        let mut whole = self.large_loop(&large, lanes, registers)?;
        // Overlapping 64-byte loads of a line that is not yet in L1 take three times as long as halves.
        if self.plan.isa.table().fills_a_line() && has_neighbours(&whole) {
            whole = share_loads(self.program, &whole)
                .map_or_else(|| self.large_loop(&large, lanes / 2, 2 * registers), Ok)?;
        }
        large.setup.push(whole);
        large.setup.extend(self.single_vectors(lanes, registers)?);
        Ok(versions(
            "the data is too large for the caches",
            vec![(large.holds, large.setup)],
            usual,
            self.plan.loc,
        ))
    }

    fn large_loop(&mut self, large: &Large, lanes: u32, registers: u32) -> Result<Stmt, Obstacle> {
        let mut stage = self.stage(lanes, registers, None)?;

        stage.body.splice(..0, large.hints.clone());
        let mut whole = self.stage_loop(stage, None);
        if let (StmtKind::For(counted), true) = (&mut whole.kind, large.streams) {
            counted.mode = LoopMode::Streaming;
        }
        Ok(whole)
    }
}

/// Whether a loop loads whole lines at offsets that overlap.
fn has_neighbours(vector_loop: &Stmt) -> bool {
    let (mut seen, mut found) = (BTreeMap::<Record, i128>::new(), false);
    walk_exprs(std::slice::from_ref(vector_loop), &mut |part| {
        if let (ExprKind::Load(buffer, offset), LINE_BYTES) = (part.kind(), part.ty().bytes()) {
            let (record, field) = split_field(*buffer, offset);
            let distance = (*seen.entry(record).or_insert(field) - field).abs();
            found |= (1..part.ty().lanes.into()).contains(&distance);
        }
    });
    found
}

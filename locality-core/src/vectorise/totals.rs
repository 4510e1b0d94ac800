//! The code around a loop with reductions: it starts the lanes, and combines them at the end.

use crate::ir::Loc;
use crate::vectorise::Program;
use crate::vectorise::Setting;
use crate::vectorise::recurrence::PREVIOUS;
use std::collections::BTreeMap;

use super::Obstacle;
use super::search::Search;
use super::shuffle::{piece, shuffle};
use super::stages::Builder;
use super::values::held;
use crate::analysis::liveness::exposed;
use crate::ir::{BinaryOp, Block, Expr, Scalar, Stmt, VarId};

/// Combining the lanes takes about as long as this many scalar iterations.
pub const FEWEST_ITERATIONS: u32 = 16;

impl Builder<'_> {
    /// Makes the accumulators, and returns what gives them their first values.
    pub fn start_lanes(&mut self, lanes: u32, registers: u32) -> Result<Block, Obstacle> {
        let loc = self.plan.loc;
        let probes = self.plan.carried.probes.iter().flat_map(|probes| probes.start(self.program));
        let mut out: Block = probes.map(|(var, value)| Stmt::assign(var, value, loc)).collect();
        self.accumulators.clear();
        for (var, start) in self.plan.carried.starts(self.program) {
            let (lane, is_narrow) = (held(start.scalar()), self.plan.widest < 4);
            let start = match self.plan.narrow_extremes.get(&var) {
                Some(lane) => {
                    let keeps_least =
                        self.plan.carried.reductions.iter().any(|it| it.var == var && it.op == BinaryOp::Min);
                    Expr::whole(lane.lanes(lanes), if keeps_least { lane.range().1 } else { lane.range().0 })
                }
                None if is_narrow => {
                    start.cast(lane).splat((lanes * self.plan.widest).max(16) / lane.bytes())
                }
                None => start.cast(lane).splat(lanes),
            };
            if lane.bytes() > self.plan.largest() && !is_narrow {
                return Err(Obstacle::TooWide);
            }
            for register in 0..registers {
                let vector =
                    self.program.new_var(format!("{}_v{register}", self.program[var].name), start.ty());
                self.accumulators.insert((var, register), vector);
                out.push(Stmt::assign(vector, start.clone(), loc));
            }
        }
        for (&next, &var) in &self.plan.carried.delays {
            let before = self.program.read(var).cast(held(self.program[var].ty.scalar)).splat(lanes);
            let previous = self.named(var, "previous", before, &mut out).as_var();
            self.accumulators.extend(previous.map(|vector| ((next, PREVIOUS), vector)));
        }
        Ok(out)
    }

    /// `value` in a variable that is named after `like`.
    pub fn named(&mut self, like: VarId, suffix: &str, value: Expr, out: &mut Block) -> Expr {
        self.program.define(format!("{}_{suffix}", self.program[like].name), value, self.plan.loc, out)
    }

    fn vectors(&self, var: VarId) -> Vec<Expr> {
        self.accumulators
            .range((var, 0)..=(var, u32::MAX))
            .map(|(_, vector)| self.program.read(*vector))
            .collect()
    }

    /// All lanes of `vectors` combined by `op`, in a variable named after `var`.
    fn combine(&mut self, var: VarId, vectors: Vec<Expr>, op: BinaryOp, out: &mut Block) -> Expr {
        let value =
            vectors.into_iter().reduce(|a, b| Expr::binary(op, a, b)).unwrap_or(self.program.read(var));
        combined(self.program, var, value, op, self.plan.loc, out)
    }

    /// Gives a search's variables the values of the lane that won, if any found something.
    fn settle_search(&mut self, search: &Search, out: &mut Block) {
        let (values, positions) = (self.vectors(search.best), self.vectors(search.position));
        let ty = positions[0].ty();
        let best = self.combine(search.best, values.clone(), search.op, out).splat(ty.lanes);
        let (op, loser) = if search.keeps_first { (BinaryOp::Min, i32::MAX) } else { (BinaryOp::Max, -1) };
        let ties = values.into_iter().zip(&positions).map(|(value, position)| {
            Expr::select(value.equals(best.clone()).cast(ty.scalar), position.clone(), Expr::whole(ty, loser))
        });
        let winner = self.combine(search.position, ties.collect(), op, out);
        let mut update = Block::new();
        for &var in search.notes.iter().chain([&search.best]) {
            let vectors = self.vectors(var);
            let (lane, bits) = (vectors[0].scalar(), vectors[0].ty().mask());
            let won =
                |position: &Expr| position.clone().equals(winner.clone().splat(ty.lanes)).cast(bits.scalar);
            let kept = vectors
                .into_iter()
                .zip(&positions)
                .map(|(vector, position)| vector.bitcast(bits) & won(position));
            let value = self.combine(var, kept.collect(), BinaryOp::Or, &mut update).bitcast(lane);
            update.push(Stmt::assign(var, value.cast(self.program[var].ty.scalar), self.plan.loc));
        }
        let is_found =
            Expr::zero(ty.scalar).at_most(winner.clone()) & winner.less(Expr::int(ty.scalar, i32::MAX));
        out.push(Stmt::branch(is_found, update, Block::new(), self.plan.loc));
    }

    /// Runs the vector loops after `starts` if there is work for them and `requires` holds, and then the
    /// scalar loop: on what they leave, or from the start if a probe says that the order mattered.
    pub fn with_totals(
        &mut self,
        starts: Block,
        lanes: u32,
        registers: u32,
        requires: Expr,
        setting: &Setting,
    ) -> Result<Block, Obstacle> {
        let (loc, carried) = (self.plan.loc, &self.plan.carried);
        let resume =
            self.program.new_var(format!("{}_rest", self.program[self.counted.var].name), Scalar::I64);
        let [mut vector, mut accept, mut restore] = [const { Block::new() }; 3];
        for (&next, &var) in &carried.delays {
            let last = self.program.read(self.accumulators[&(next, PREVIOUS)]).lane(lanes - 1);
            accept.push(Stmt::assign(var, last.cast(self.program[var].ty.scalar), loc));
        }
        for &var in &carried.in_order {
            restore.push(Stmt::assign(
                var,
                self.named(var, "before", self.program.read(var), &mut vector),
                loc,
            ));
        }
        vector.extend(starts);
        let from_start = Stmt::assign(resume, self.counted.start.clone().cast(Scalar::I64), loc);
        let mut width = lanes;
        if self.plan.probe.is_empty() {
            vector.extend(self.whole_vectors(lanes, registers, false)?);
            let last = self.overlapping_vector(lanes);
            let rest = if last.is_some() { self.counted.end.clone() } else { self.first_left_by(lanes) };
            let takes_halves = last.is_none() && self.plan.widest < 4;
            vector.extend(last);
            while takes_halves && width > self.fewest_lanes() {
                if self.may_leave(width, width / 2) {
                    let Some(half) = self.half_vector(width) else { break };
                    vector.push(half);
                }
                width /= 2;
            }
            let rest = if takes_halves { self.first_left_by(width) } else { rest };
            accept.push(Stmt::assign(resume, rest.cast(Scalar::I64), loc));
        } else {
            vector.extend(self.probing_loops(lanes, registers, resume)?);
            restore.push(from_start.clone());
        }
        let (own, mut totals) = (exposed(&self.counted.body), BTreeMap::new());
        for reduction in &carried.reductions {
            if setting.sums.contains(&reduction.var) {
                let mut vectors = self.vectors(reduction.var);
                if vectors[0].ty().bytes() > self.plan.isa.vector_bytes() {
                    vectors = vectors
                        .iter()
                        .flat_map(|pair| [0, lanes / 2].map(|first| piece(pair, first, lanes / 2)))
                        .collect();
                }
                let open = self
                    .program
                    .new_var(format!("{}_lanes", self.program[reduction.var].name), vectors[0].ty());
                accept.push(Stmt::assign(
                    open,
                    vectors.into_iter().fold(self.program.read(open), |a, b| a + b),
                    loc,
                ));
                self.open_sums.push((reduction.var, open));
                continue;
            }
            let before = self.program.read(reduction.var);
            let lanes = self.combine(reduction.var, self.vectors(reduction.var), reduction.op, &mut vector);
            let total = Expr::binary(reduction.op, lanes.cast(before.scalar()), before);
            accept.extend(
                own.contains(&reduction.var).then(|| Stmt::assign(reduction.var, total.clone(), loc)),
            );
            totals.insert(reduction.var, total);
        }
        carried.searches.iter().for_each(|search| self.settle_search(search, &mut accept));

        if carried.probes.is_empty() {
            vector.extend(accept);
        } else {
            let is_clear = carried.probes.iter().map(|probes| probes.is_clear(|var| totals[&var].clone()));
            vector.push(Stmt::branch(Expr::all(is_clear), accept, restore, loc));
        }

        let is_cheap =
            self.is_asked() || self.count.as_int().is_some() || !self.is_combined(setting) || width < lanes;
        let enough = if is_cheap { width } else { width.max(FEWEST_ITERATIONS) };
        let mut pays = Expr::index(enough.into()).at_most(self.count.clone()) & requires;
        if !carried.searches.is_empty() {
            pays = pays & self.count.clone().less(Expr::index(i32::MAX.into()));
        }
        Ok(vec![
            from_start,
            Stmt::when(pays, vector, loc),
            self.scalar_loop(self.program.read(resume).cast(Scalar::Index)),
        ])
    }
}

/// All lanes of `value` combined by `op`, in a variable named after `var`.
fn combined(
    program: &mut Program,
    var: VarId,
    mut value: Expr,
    op: BinaryOp,
    loc: Loc,
    out: &mut Block,
) -> Expr {
    let name = program[var].name.clone();
    for half in (0..value.ty().lanes.ilog2()).rev().map(|power| 1 << power) {
        let whole = program.define(format!("{name}_part"), value, loc, out);
        value = match whole.ty().bytes() {
            ..=16 => Expr::binary(
                op,
                whole.clone(),
                shuffle(&whole, &whole, (0..whole.ty().lanes).map(|lane| lane ^ half)),
            ),
            _ => Expr::binary(op, piece(&whole, 0, half), piece(&whole, half, half)),
        };
    }
    program.define(format!("{name}_total"), value.lane(0), loc, out)
}

/// A loop whose inner loops add to vectors, between code that starts those and adds them to their sums.
pub fn with_open_sums(program: &mut Program, outer: Stmt, sums: &[(VarId, VarId)]) -> Block {
    let loc = outer.loc;
    let mut out: Block =
        sums.iter().map(|(_, open)| Stmt::assign(*open, Expr::zero(program[*open].ty), loc)).collect();
    out.push(outer);
    for &(sum, open) in sums {
        let total = combined(program, sum, program.read(open), BinaryOp::Add, loc, &mut out);
        out.push(Stmt::assign(sum, program.read(sum) + total.cast(program[sum].ty.scalar), loc));
    }
    out
}

//! Writes the loop over ticks, and those over bands and strips around it.

use crate::rewrite::iteration;
use crate::schedule::steps::line_buffer::BufferId;
use std::collections::BTreeMap;

use super::Design;
use super::join::{Turn, together};
use super::ring::Storage;
use super::timing::{Pace, Timing};
use crate::analysis::cost::statements_run;
use crate::analysis::facts::floor_div;
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Loc, LoopMode, Program, Stmt, StmtKind};
use crate::request::steps::{LineBuffer, Parallel};
use crate::rewrite::move_accesses;
use crate::schedule::Session;
use crate::schedule::frames::Prover;
use crate::schedule::names::new_counter;

/// A band has this many times the ticks that it shares with the one before.
const BAND_OVER_OVERLAP: i64 = 16;

/// A run of ticks.
struct Ticks {
    first: Poly,
    end: Poly,
}

pub fn fused(step: &LineBuffer, design: &Design, session: &mut Session) -> Block {
    let grain = (0..3).fold(Parallel::GRAIN, |grain, _| session.scaled(grain));
    let band = session.scaled(BAND_OVER_OVERLAP);
    let (name, loc) = (&*step.loops[0], design.stages.list[0].loc);
    let mut writer = Writer { program: &mut session.program, design, name, loc, setup: Block::new() };
    let storages = writer.storages();
    let mut stages: Vec<For> = (0..design.stages.list.len()).map(|at| writer.folded(at, &storages)).collect();
    let all = ticks(&design.rows, stages.iter(), &design.prover);
    let strips = design.columns.as_ref().map(|columns| writer.strips(columns, &mut stages, step.strip));
    let bands = step.parallel.then(|| writer.bands(&all, &stages, grain, band));
    let own = bands.as_ref().map(|(_, own)| own);
    let mut block: Block = storages.iter().flatten().map(|storage| storage.allocation(loc)).collect();
    block.push(writer.lines(stages, &storages, &all, own));
    for around in strips.into_iter().chain(bands.map(|(bands, _)| bands)) {
        block = vec![For { body: [around.body, block].concat(), ..around }.at(loc)];
    }
    [writer.setup, block].concat()
}

/// The ticks in which any of these loops has an iteration.
fn ticks<'a>(timing: &Timing, loops: impl Iterator<Item = &'a For> + Clone, prover: &Prover) -> Ticks {
    let tick = |pace: &Pace, iteration: Poly| {
        floor_div(&(iteration - pace.lead.clone()), &Poly::constant(pace.rate))
    };
    let both = || timing.paces.iter().zip(loops.clone());
    let first = prover.least(both().map(|(pace, own)| tick(pace, Poly::of(&own.start))));
    let last = prover.greatest(both().map(|(pace, own)| tick(pace, Poly::of(&own.end) - 1)));
    Ticks { first: first.unwrap_or_default(), end: last.unwrap_or_default() + 1 }
}

/// Leaves a loop only the iterations of these ticks.
fn confine(counted: &mut For, pace: &Pace, ticks: &Ticks) {
    let iteration = |tick: &Poly| (tick.clone() * pace.rate + pace.lead.clone()).to_expr();
    counted.start = counted.start.clone().greater(iteration(&ticks.first));
    counted.end = counted.end.clone().lesser(iteration(&ticks.end));
}

/// The iterations of a stage in one tick. A single one needs no loop.
fn in_tick(mut rows: For, pace: &Pace, now: &Ticks, loc: Loc) -> Turn {
    if pace.rate > 1 {
        confine(&mut rows, pace, now);
        return Turn { condition: Expr::bool(true), body: vec![rows.at(loc)], loc };
    }
    let row = (now.first.clone() + pace.lead.clone()).to_expr();
    let condition = rows.start.clone().at_most(row.clone()) & row.clone().less(rows.end.clone());
    Turn { condition, body: iteration(&rows, &row), loc }
}

struct Writer<'a> {
    program: &'a mut Program,
    design: &'a Design<'a>,
    name: &'a str,
    loc: Loc,
    /// What stands before all loops.
    setup: Block,
}

impl Writer<'_> {
    fn storages(&mut self) -> Vec<Option<Storage>> {
        let rings = self.design.rings.iter().zip(&self.design.planes);
        rings
            .map(|(ring, plane)| Some(ring.as_ref()?.storage(self.program, plane, self.loc, &mut self.setup)))
            .collect()
    }

    /// A stage with its accesses sent to the rings.
    fn folded(&self, stage: usize, storages: &[Option<Storage>]) -> For {
        let mut places = BTreeMap::new();
        for (plane, storage) in
            self.design.planes.iter().zip(storages).filter_map(|(it, own)| Some((it, own.as_ref()?)))
        {
            for cell in plane.cells.iter().filter(|cell| cell.touch.stage == stage) {
                let offset = storage.offset(&cell.row.to_expr(), &cell.column.to_expr());
                places.insert((plane.buffer, cell.touch.access.offset.clone()), (storage.buffer, offset));
            }
        }
        let rows = &self.design.stages.list[stage].rows;
        For { body: move_accesses(rows.body.clone(), &places), ..rows.clone() }
    }

    /// A loop without a body that deals `all` out in runs of about `length`, and the run of one iteration.
    fn runs(&mut self, kind: &str, all: &Ticks, length: Expr) -> (For, Ticks) {
        let var = new_counter(self.program, &format!("{}.{kind}", self.name));
        let mut named = |part: &str, value: Expr, out: &mut Block| {
            self.program.define(format!("{}_{kind}_{part}", self.name), value, self.loc, out)
        };
        let total = (all.end.clone() - all.first.clone()).to_expr();
        let count = (total.clone() + length.clone().floor_div(Expr::index(2)))
            .floor_div(length)
            .greater(Expr::index(1));
        let count = named("count", count, &mut self.setup);
        let length = named(
            "length",
            (total + count.clone() - Expr::index(1)).floor_div(count.clone()),
            &mut self.setup,
        );
        let mut body = Block::new();
        let first =
            named("first", all.first.to_expr() + Poly::var(var).to_expr() * length.clone(), &mut body);
        let end = named("end", (first.clone() + length).lesser(all.end.to_expr()), &mut body);
        (For::new(var, Expr::index(0), count, body), Ticks { first: Poly::of(&first), end: Poly::of(&end) })
    }

    fn bands(&mut self, all: &Ticks, stages: &[For], grain: i64, times: i64) -> (For, Ticks) {
        let each = |(own, pace): (&For, &Pace)| {
            let statements = statements_run(&own.body, &self.design.stages.changing, grain);
            own.at_middle(&statements) * Expr::index(pace.rate as i64)
        };
        let work =
            stages.iter().zip(&self.design.rows.paces).map(each).fold(Expr::index(1), |sum, next| sum + next);
        let least = (self.longest_overlap() + 1) * i128::from(times);
        let (bands, own) =
            self.runs("band", all, Expr::index(grain).floor_div(work).greater(least.to_expr()));
        (For { mode: LoopMode::Parallel, independent: true, ..bands }, own)
    }

    fn longest_overlap(&self) -> Poly {
        self.design
            .prover
            .greatest(self.design.rows.paces.iter().map(|pace| pace.overlap.clone()))
            .unwrap_or_default()
    }

    /// Confines the columns of each stage to a strip, and returns the loop over the strips.
    fn strips(&mut self, timing: &Timing, stages: &mut [For], width: i64) -> For {
        let columns = stages.iter().filter_map(|stage| stage.body.last()?.as_loop());
        let (strips, own) =
            self.runs("strip", &ticks(timing, columns, &self.design.prover), Expr::index(width));
        for (stage, pace) in stages.iter_mut().zip(&timing.paces) {
            if let Some(StmtKind::For(columns)) = stage.body.last_mut().map(|stmt| &mut stmt.kind) {
                confine(
                    columns,
                    pace,
                    &Ticks { first: own.first.clone() - pace.overlap.clone(), end: own.end.clone() },
                );
            }
        }
        strips
    }

    /// The loop over all ticks, or over those of a band.
    fn lines(
        &mut self,
        stages: Vec<For>,
        storages: &[Option<Storage>],
        all: &Ticks,
        band: Option<&Ticks>,
    ) -> Stmt {
        let (design, loc) = (self.design, self.loc);
        let var = new_counter(self.program, &format!("{}.line", self.name));
        let (now, mut body) = (Ticks { first: Poly::var(var), end: Poly::var(var) + 1 }, Block::new());
        for (at, (ring, storage)) in design.rings.iter().zip(storages).enumerate() {
            let (Some(ring), Some(storage), window) = (ring, storage, &design.rows.windows[at]) else {
                continue;
            };
            let last = Poly::var(var) * window.rate + window.high.clone();
            let (plane, program) = (&design.planes[at], &mut *self.program);
            if window.rate == 1 {
                body.extend(ring.clearing(program, storage, plane, &last.to_expr(), loc));
                continue;
            }
            let row = new_counter(program, &format!("{}.row", program[storage.buffer].name));
            let clearing = ring.clearing(program, storage, plane, &Poly::var(row).to_expr(), loc);
            let entering =
                For::new(row, (last.clone() + 1 - window.rate).to_expr(), (last + 1).to_expr(), clearing);
            body.push(For { mode: LoopMode::Few, ..entering }.at(loc));
        }
        let mut turns = Vec::new();
        for ((rows, pace), stage) in stages.into_iter().zip(&design.rows.paces).zip(&design.stages.list) {
            let own = in_tick(rows, pace, &now, stage.loc);
            let has_begun = band.map(|band| {
                (band.first.clone() - pace.overlap.clone()).to_expr().at_most(now.first.to_expr())
            });
            turns.push(Turn { condition: Expr::all(has_begun) & own.condition, ..own });
        }
        let rings: Vec<BufferId> = storages.iter().flatten().map(|storage| storage.buffer).collect();
        for group in &design.groups {
            body.extend(together(self.program, &turns[group.clone()], var, &rings, &design.prover));
        }
        let (first, end) = match band {
            Some(band) => (band.first.clone() - self.longest_overlap(), &band.end),
            None => (all.first.clone(), &all.end),
        };
        For::new(var, first.to_expr(), end.to_expr(), body).at(loc)
    }
}

//! Misses estimated from subscripts and trip counts, in time that does not depend on the sizes.
//!
//! Working outward, a loop misses as often as its iterations would alone, less the lines that an
//! iteration shares with earlier ones, weighted by the chance that a line outlives one iteration.

use super::footprint::{Footprint, Section};
use super::linear::{Linear, Point};
use super::{Cache, Traffic};
use crate::analysis::interpret::Arguments;
use crate::ir::{Access, For, Program, Stmt, StmtKind};

/// The value taken for an integer parameter that is not given.
pub const TYPICAL_SIZE: i64 = 1000;

/// Two-point Gaussian quadrature, which is exact for trip counts up to a cubic.
const SAMPLES: [f64; 2] = [0.211_325, 0.788_675];
/// Deeper loops are sampled once, which bounds the work.
const MOST_SAMPLED_DEPTH: usize = 5;

/// The traffic of one call of a program that `bound` has made. A loop that is not counted is
/// taken to run once, and a recursive call to touch nothing.
pub fn estimate(program: &Program, arguments: &Arguments, cache: Cache) -> Traffic {
    let mut point = Point::default();
    for var in program.params.iter().filter_map(|(_, binding)| binding.var()) {
        let value = arguments.scalars.get(&var).map_or(TYPICAL_SIZE as f64, |given| given.as_float());
        point.0.insert(var, Linear::constant(value));
    }
    let mut estimator = Estimator { program, cache, point, shapes_inner_loops: Vec::new() };
    estimator.block(&program.prologue);
    estimator.block(program.body()).traffic
}

/// One run of some statements on an empty cache.
#[derive(Default)]
struct Summary {
    traffic: Traffic,
    sections: Vec<Section>,
    footprint: Footprint,
}

struct Estimator<'a> {
    program: &'a Program,
    cache: Cache,
    point: Point,
    /// For each enclosing loop, whether the trip count of a loop inside it changes with it.
    shapes_inner_loops: Vec<bool>,
}

impl Estimator<'_> {
    fn block(&mut self, block: &[Stmt]) -> Summary {
        let mut parts = Vec::new();
        for stmt in block {
            parts.extend(stmt.accesses().into_iter().map(|access| (self.access(access), 1.0)));
            match &stmt.kind {
                StmtKind::Assign(var, value) => drop(self.point.0.insert(*var, self.point.at(value))),
                StmtKind::For(counted) => parts.push((self.counted(counted), 1.0)),
                StmtKind::If { condition, then, otherwise, .. } => {
                    let chance = self.point.chance(condition);
                    let taken =
                        [(then, chance), (otherwise, 1.0 - chance)].into_iter().filter(|it| it.1 > 0.0);
                    parts.extend(taken.map(|(branch, chance)| (self.block(branch), chance)));
                }
                _ => parts.extend(stmt.blocks().into_iter().map(|inner| (self.block(inner), 1.0))),
            }
        }
        let mut whole = self.sequence(parts);
        whole.traffic.statements += block.len() as f64;
        whole
    }

    fn access(&self, Access { buffer, offset, ty, .. }: Access) -> Summary {
        let lanes = f64::from(ty.lanes);
        let size = f64::from(self.program[buffer].element.bytes());
        let run = (lanes - 1.0) * size;
        let centre = self.point.at(&offset).mix(size, &Linear::constant(run), 0.5);
        let mut sections = vec![Section { buffer, centre, run, repeats: Vec::new() }];
        let footprint = self.footprint(&mut sections);
        let traffic = Traffic { statements: 0.0, accesses: lanes, misses: footprint.lines() };
        Summary { traffic, sections, footprint }
    }

    fn footprint(&self, sections: &mut Vec<Section>) -> Footprint {
        Footprint::of(sections, self.cache.line as f64)
    }

    /// Parts that run in turn, each with its chance of running. A line that two of them share must
    /// outlive about the largest.
    fn sequence(&self, parts: Vec<(Summary, f64)>) -> Summary {
        let mut whole = Summary::default();
        let (mut apart, mut largest) = (Footprint::default(), Footprint::default());
        for (part, chance) in parts {
            whole.traffic.add(part.traffic, chance);
            whole.sections.extend(part.sections);
            for (buffer, cover) in &part.footprint.0 {
                apart.0.entry(*buffer).or_default().lines += cover.lines * chance;
            }
            if part.footprint.lines() > largest.lines() {
                largest = part.footprint;
            }
        }
        whole.footprint = self.footprint(&mut whole.sections);
        whole.traffic.misses -= self.hits(&apart, 1.0, &whole.footprint, &largest);
        whole
    }

    /// Of the lines that `times` runs over `each` touch again, those that survive `between`.
    fn hits(&self, each: &Footprint, times: f64, all: &Footprint, between: &Footprint) -> f64 {
        let hits = each.0.iter().map(|(buffer, cover)| {
            (cover.lines * times - all.lines_of(*buffer)).max(0.0) * between.survival(*buffer, self.cache)
        });
        hits.sum()
    }

    fn counted(&mut self, counted: &For) -> Summary {
        let (start, end) = (self.point.at(&counted.start), self.point.at(&counted.end));
        let extent = end.mix(1.0, &start, -1.0);
        if extent.value <= 0.0 {
            return Summary::default();
        }
        for (depth, shapes) in self.shapes_inner_loops.iter_mut().enumerate() {
            *shapes |= extent.slope(depth) != 0.0;
        }
        self.shapes_inner_loops.push(false);
        let mut summary = self.sample(counted, &start, &extent, 0.5);
        if self.shapes_inner_loops.last() == Some(&true)
            && self.shapes_inner_loops.len() <= MOST_SAMPLED_DEPTH
        {
            summary.traffic = Traffic::default();
            for place in SAMPLES {
                summary.traffic.add(self.sample(counted, &start, &extent, place).traffic, 0.5);
            }
        }
        self.shapes_inner_loops.pop();
        summary
    }

    /// The loop as if every iteration were like the one at this share of its way.
    fn sample(&mut self, counted: &For, start: &Linear, extent: &Linear, place: f64) -> Summary {
        let (depth, step) = (self.shapes_inner_loops.len() - 1, counted.step as f64);
        let trips = (extent.value / step).max(1.0);
        let mut value = start.mix(1.0, extent, place);
        value.value = start.value + place * (trips - 1.0) * step;
        value.slopes.resize(depth, 0.0);
        value.slopes.push(step);
        self.point.0.insert(counted.var, value);

        let Summary { traffic: once, mut sections, footprint: each } = self.block(&counted.body);
        sections.iter_mut().for_each(|section| section.sweep(depth, trips, self.cache.line as f64));
        let footprint = self.footprint(&mut sections);
        let mut traffic = Traffic::default();
        traffic.add(once, trips);
        traffic.misses = (traffic.misses - self.hits(&each, trips, &footprint, &each)).max(0.0);
        Summary { traffic, sections, footprint }
    }
}

//! Runs many steps of time on one part of the grid while that is in the cache. The tiles slant, so
//! that each needs only those before it.

use super::grid::{Grid, Slant};
use crate::analysis::cost::trips;
use crate::ir::{For, LoopName, Program, Site};
use crate::request::steps::{Affine, Alternate, Parallel, UnrollAndJam};
use crate::request::{Formula, Named, Part};
use crate::schedule::auto::stencil::grid::Sweep;
use crate::schedule::auto::{Planner, spelling};
use crate::schedule::formula::formula_of;
use crate::schedule::{Outcome, Refusal};
use crate::target::Machine;

const ROWS: i64 = 4;
const PLANES: i64 = 2;
/// The row length that the tiles of a solid grid are sized for.
const USUAL_ROW: i64 = 256;
/// More would take isl seconds.
const MOST_SWEEPS: usize = 12;
const MOST_SWEEPS_WITH_THREADS: usize = 8;

/// The shape of a tile.
struct Tiles {
    /// The steps of time in one.
    steps: i64,
    /// A dimension and the width of a tile in it, in the order of the loops over tiles.
    widths: Vec<(usize, i64)>,
    /// The rows or planes that advance together, and share their loads.
    jammed: i64,
    /// The least length of the loop over each dimension for which tiles pay.
    least: Vec<i64>,
    /// The width, in the first dimension, of what one thread takes.
    block: i64,
}

impl Tiles {
    /// A line is tiled for L1. A plane or a solid is cut into strips, and a band of rows or planes
    /// that fits L2 moves down each strip. Rows stay long, for the prefetcher and the vector loop.
    fn choose(grid: &Grid, slope: i64, machine: &Machine) -> Tiles {
        let (l1, l2) = (machine.l1 as i64 / grid.bytes, machine.l2 as i64 / grid.bytes);
        let (steps_over, unit) = (|reach: i64| (machine.scaled(reach) / slope).max(2), machine.scaled(64));
        let scaled = |lengths: &[i64]| lengths.iter().map(|length| machine.scaled(*length)).collect();
        match grid.rank {
            1 => {
                let width = machine.scaled(l1 * 2 / 3 / unit).max(4) * unit;
                Tiles {
                    steps: steps_over(width / 16),
                    widths: vec![(0, width)],
                    jammed: 1,
                    least: vec![2 * width],
                    block: 8 * width,
                }
            }
            2 => {
                let steps = steps_over(32);
                let width = (l2 * 5 / 8 / (slope * steps + 2 * ROWS) / unit).max(2) * unit;
                Tiles {
                    steps,
                    widths: vec![(1, width), (0, ROWS)],
                    jammed: ROWS,
                    least: scaled(&[48, 128]),
                    block: 4 * slope * steps,
                }
            }
            _ => {
                let steps = steps_over(8);
                let width = (l2 / (slope * steps + PLANES) / USUAL_ROW).max(machine.scaled(16));
                Tiles {
                    steps,
                    widths: vec![(1, width), (0, PLANES)],
                    jammed: PLANES,
                    least: scaled(&[12, 16, 32]),
                    block: 4 * slope * steps,
                }
            }
        }
    }
}

pub fn plan(plan: &mut Planner, name: &LoopName) {
    let Ok(time) = plan.session.find(name) else { return };
    let program = &plan.session.program;
    let For { start, end, step, .. } = time.counted(program);
    let is_brief = trips(start, end, *step).as_int().is_some_and(|count| count <= 2);
    if *step != 1 || is_brief || time.is_innermost(program) {
        return;
    }
    let mut trial = plan.clone();
    spelling::unflatten_passes(&mut trial, &time);

    if Alternate::applies(program, &time) && trial.apply(Alternate(name.clone())).is_err() {
        return;
    }
    spelling::part_borders(&mut trial, name);
    let Some((grid, slants, tiles, strays)) = survey(&trial, name) else { return };
    plan.attempt(&format!("tiles in time along `{name}`"), |plan| {
        if let Some(stray) = strays.first() {
            return Err(Refusal::because(format!(
                "`{}` writes an array with fewer dimensions than the grid",
                stray.part
            )));
        }
        *plan = trial;
        tile(plan, name, &grid, &slants, &tiles)
    });
}

/// A grid, its slant in each dimension that has one, the tiles for it, and the sweeps that are not over it.
type Survey = (Grid, Vec<Option<Slant>>, Tiles, Vec<Sweep>);

/// `None` unless the loop is over time.
fn survey(plan: &Planner, name: &LoopName) -> Option<Survey> {
    let (program, time) = (&plan.session.program, plan.session.find(name).ok()?);
    let most_sweeps = if plan.session.variant.threads { MOST_SWEEPS_WITH_THREADS } else { MOST_SWEEPS };
    let mut grid = Grid::of(&plan.session, &time).filter(|grid| grid.sweeps.len() <= most_sweeps)?;
    let strays = grid.take_strays();
    let slant = |dimension| grid.slant(program, dimension, 1).filter(|_| grid.is_placed(program, dimension));
    let slants: Vec<Option<Slant>> = (0..grid.rank).map(slant).collect();
    let slope = slants[0].as_ref().map(|slant| slant.slope as i64).filter(|slope| *slope > 0)?;
    let tiles = Tiles::choose(&grid, slope, &plan.session.target.machine);
    runs_in_lanes(plan, &time).then_some((grid, slants, tiles, strays))
}

/// Whether time carries a dependence and no innermost loop does. With a recurrence there, the nest
/// waits for arithmetic and not for memory.
fn runs_in_lanes(plan: &Planner, time: &Site) -> bool {
    let (program, mut trial) = (&plan.session.program, plan.session.clone());
    let mut innermost = time.loops(program).into_iter().filter(|site| site.is_innermost(program));
    innermost.all(|site| matches!(trial.carried(&site), Ok(None)))
        && matches!(trial.carried(time), Ok(Some(_)))
}

fn tile(
    plan: &mut Planner,
    time: &LoopName,
    grid: &Grid,
    slants: &[Option<Slant>],
    tiles: &Tiles,
) -> Outcome {
    let program = plan.session.program.clone();
    let deepest =
        grid.sweeps.iter().map(|sweep| &sweep.loops).max_by_key(|loops| loops.len()).into_iter().flatten();
    let least = deepest.map(|site| site.name(&program)).zip(tiles.least.iter().copied());
    plan.keep_small_apart([(time.clone(), 2)].into_iter().chain(least).collect())?;

    let against = grid.slant(&program, 0, -1).filter(|_| plan.session.variant.threads);
    let schedule = Schedule { program: &program, time, grid, slants, tiles, against: against.as_ref() };
    let made = plan.apply(Affine(schedule.parts()?))?;
    let nest = plan.session.find(made.first().ok_or_else(|| Refusal::because("it has only one tile"))?)?;
    if against.is_some() {
        // The loop over blocks lies inside those over time and the two phases. One is worth a task.
        let blocks = plan.names(&nest).into_iter().nth(2).unwrap_or_default();
        plan.apply(Parallel { target: blocks, grain: 1 })?;
    }
    let rows = grid.sweeps.iter().filter(|sweep| tiles.jammed > 1 && sweep.loops.len() == grid.rank);
    for target in rows.map(|sweep| sweep.loops[0].name(&program)) {
        // Single rows are merely slower.
        let _ = plan.apply(UnrollAndJam { target, by: tiles.jammed });
    }
    let nest = plan.session.find(&made[0])?;
    plan.settle(&nest);
    Ok(())
}

/// Writes the keys of an `affine` step. Within a tile, the order stays as it was.
struct Schedule<'a> {
    program: &'a Program,
    time: &'a LoopName,
    grid: &'a Grid,
    slants: &'a [Option<Slant>],
    tiles: &'a Tiles,
    /// For threads, the slant of the first dimension in the other direction.
    against: Option<&'a Slant>,
}

impl Schedule<'_> {
    fn parts(&self) -> Outcome<Named<Part, Vec<Formula>>> {
        let time = Formula::name(self.time);
        let span = time.clone() / self.tiles.steps;
        let mut parts: Vec<_> = self
            .grid
            .others
            .iter()
            .map(|part| (part.clone(), vec![span.clone(), Formula::from(-1)]))
            .collect();
        for (at, sweep) in self.grid.sweeps.iter().enumerate() {
            let mut keys = [vec![span.clone()], self.blocks(at)?].concat();
            for &(dimension, width) in &self.tiles.widths {
                if let Some(slant) = &self.slants[dimension] {
                    keys.push(self.position(at, dimension, slant, &time, 1)? / width);
                }
            }
            parts.push((sweep.part.clone(), keys));
        }
        Ok(Named(parts))
    }

    /// Blocks that narrow with time need nothing of each other, and then neither do the widening
    /// ones that fill the gaps. Returns the phase and the block.
    fn blocks(&self, sweep: usize) -> Outcome<Vec<Formula>> {
        let Some((along, against)) = self.slants[0].as_ref().zip(self.against) else { return Ok(Vec::new()) };
        let elapsed = Formula::name(self.time) % self.tiles.steps;
        let upper = self.position(sweep, 0, along, &elapsed, 1)? / self.tiles.block;
        let lower = self.position(sweep, 0, against, &elapsed, -1)? / self.tiles.block;
        Ok(vec![upper.clone() - lower, upper])
    }

    /// Where a sweep's point lies in the slanted grid.
    fn position(
        &self,
        sweep: usize,
        dimension: usize,
        slant: &Slant,
        time: &Formula,
        sign: i128,
    ) -> Outcome<Formula> {
        let point = self.grid.sweeps[sweep].point[dimension].clone() + sign * slant.shifts[sweep];
        let point = formula_of(self.program, &point.to_expr())?;
        let drift = Formula::from(slant.slope as i64) * time.clone();
        Ok(match (slant.slope, sign) {
            (0, _) => point,
            (_, 1) => point + drift,
            _ => point - drift,
        })
    }
}

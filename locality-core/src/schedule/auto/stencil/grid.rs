//! The body of a loop over time, seen as sweeps over one grid.

use std::collections::BTreeSet;

use crate::analysis::dependence::{Place, Reference, Region, Subscripts};
use crate::analysis::poly::Poly;
use crate::ir::{BufferId, Program, Site, VarId, distinct_accesses};
use crate::request::Part;
use crate::schedule::Session;

/// A wider stencil leaves too few steps in a tile.
const STEEPEST: i128 = 16;

/// One statement of the loop over time that stores.
pub struct Sweep {
    /// The part that moves as one, as `affine` names it.
    pub part: Part,
    /// The loops around that part.
    pub loops: Vec<Site>,
    /// The point that it writes, outermost dimension first.
    pub point: Vec<Poly>,
    touches: Vec<Neighbour>,
}

/// An access to a buffer that changes with time.
struct Neighbour {
    buffer: BufferId,
    is_store: bool,
    /// From the sweep's point, where that is a constant.
    offset: Vec<Option<i128>>,
}

/// Point `x` of sweep `s` at time `t` needs nothing beyond `x + slope * t + shifts[s]`.
pub struct Slant {
    pub slope: i128,
    pub shifts: Vec<i128>,
}

pub struct Grid {
    pub sweeps: Vec<Sweep>,
    /// The statements that only set variables.
    pub others: Vec<Part>,
    pub rank: usize,
    /// The bytes of all arrays at one point.
    pub bytes: i64,
}

impl Grid {
    pub fn of(session: &Session, time: &Site) -> Option<Grid> {
        let program = &session.program;
        let region = Region::of(program, time);
        if !region.obstacles.is_empty() {
            return None;
        }
        let subscripts = Subscripts::of(&region, true, session.isl().as_ref()).of_access;
        let var = time.counted(program).var;
        let (mut sweeps, mut others) = (Vec::new(), Vec::new());
        for (at, statement) in time.body(program).each().enumerate() {
            let accesses = region.accesses.iter().zip(&subscripts).filter(|(access, _)| {
                matches!(access.place, Place::Buffer(_)) && statement.holds(&access.site)
            });
            let accesses: Vec<_> = accesses.map(|(access, at)| (access, in_space(at, var))).collect();
            let own_name = Part { of: time.name(program), statement: Some(at + 1) };
            let stores = accesses.iter().filter(|(access, _)| access.is_write);
            let Some((_, point)) = stores.min_by_key(|(access, _)| std::cmp::Reverse(access.loops.len()))
            else {
                others.push(own_name);
                continue;
            };
            let loops = statement.as_loop(program).map_or(Vec::new(), |_| statement.perfect_nest(program));
            let touch = |(access, at): &(&Reference, Vec<Poly>)| {
                let offset =
                    at.iter().zip(point).map(|(own, origin)| (own.clone() - origin.clone()).as_constant());
                let Place::Buffer(buffer) = access.place else { return None };
                (at.len() == point.len()).then(|| Neighbour {
                    buffer,
                    is_store: access.is_write,
                    offset: offset.collect(),
                })
            };
            let part = loops.last().map_or(own_name, |innermost| Part::body(&innermost.name(program)));
            let touches = accesses.iter().map(touch).collect::<Option<_>>()?;
            sweeps.push(Sweep { part, loops, point: point.clone(), touches });
        }
        let rank = sweeps.iter().map(|sweep| sweep.point.len()).max().filter(|rank| *rank > 0)?;
        Some(Grid { sweeps, others, rank, bytes: bytes_of_a_point(program, time) })
    }

    /// Takes out the sweeps over arrays of fewer dimensions, which have no place in a tile.
    pub fn take_strays(&mut self) -> Vec<Sweep> {
        self.sweeps.extract_if(.., |sweep| sweep.point.len() != self.rank).collect()
    }

    /// Whether each sweep knows its position in a dimension from its own loops and `program`'s arguments.
    pub fn is_placed(&self, program: &Program, dimension: usize) -> bool {
        self.sweeps.iter().all(|sweep| {
            let is_own = |var: VarId| sweep.loops.iter().any(|site| site.counted(program).var == var);
            let position = &sweep.point[dimension];
            position.degree() <= 1
                && position.atoms().all(|atom| atom.as_var().map_or(program.is_known_at_entry(atom), is_own))
        })
    }

    /// The least slant in one dimension, counted upward for `sign` 1 and downward for -1.
    pub fn slant(&self, program: &Program, dimension: usize, sign: i128) -> Option<Slant> {
        let mut lags = Vec::new();
        for (from, early) in self.sweeps.iter().enumerate() {
            for (to, late) in self.sweeps.iter().enumerate() {
                for (a, b) in early.touches.iter().flat_map(|a| late.touches.iter().map(move |b| (a, b))) {
                    if program.may_alias(a.buffer, b.buffer) && (a.is_store || b.is_store) {
                        lags.push((from, to, sign * (b.offset[dimension]? - a.offset[dimension]?)));
                    }
                }
            }
        }
        (0..=STEEPEST)
            .find_map(|slope| Some(Slant { slope, shifts: shifts(self.sweeps.len(), &lags, slope)? }))
    }
}

/// The least shifts by which each sweep trails another by its lag; `None` if the slope is too low.
fn shifts(count: usize, lags: &[(usize, usize, i128)], slope: i128) -> Option<Vec<i128>> {
    let mut shifts = vec![0; count];
    for _ in 0..=count {
        let before = shifts.clone();
        for &(from, to, lag) in lags {
            let gained = if from < to { 0 } else { slope };
            shifts[to] = shifts[to].max(shifts[from] + lag - gained);
        }
        if shifts == before {
            return Some(shifts);
        }
    }
    None
}

/// The subscripts without those that pick a plane of time, such as `t % 2`.
fn in_space(subscripts: &[Poly], time: VarId) -> Vec<Poly> {
    subscripts.iter().filter(|subscript| !subscript.uses(time)).cloned().collect()
}

fn bytes_of_a_point(program: &Program, time: &Site) -> i64 {
    let mut buffers: BTreeSet<BufferId> = BTreeSet::new();
    for site in time.loops(program).iter().filter(|site| site.is_innermost(program)) {
        let counted = site.counted(program);
        let streams =
            distinct_accesses(&counted.body).into_iter().filter(|own| own.is_store || own.moves(counted.var));
        buffers.extend(streams.map(|own| own.buffer));
    }
    let sizes = buffers.iter().map(|buffer| i64::from(program[*buffer].element.bytes()));
    // One array holds two planes of time at least.
    sizes.sum::<i64>().max(1) * if buffers.len() == 1 { 2 } else { 1 }
}

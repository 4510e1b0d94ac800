//! Misses counted on a run of the interpreter.

use super::{Cache, Traffic};
use crate::analysis::interpret::{Arguments, Iteration, Observer, Stop, Touch, run};
use crate::ir::{Program, Stmt};

/// Lines in the order of their last use.
#[derive(Clone, Debug, Default)]
pub struct Recency(Vec<u64>);

impl Recency {
    /// Uses `line`, and gives its reuse distance: how many other lines were used since it last
    /// was. `None` if it is not among the `most` latest.
    pub fn touch(&mut self, line: u64, most: usize) -> Option<usize> {
        let mut displaced = line;
        for (distance, held) in self.0.iter_mut().enumerate() {
            displaced = std::mem::replace(held, displaced);
            if displaced == line {
                return Some(distance);
            }
        }
        if self.0.len() < most {
            self.0.push(displaced);
        }
        None
    }
}

/// Runs a call of at most `budget` statements on a cache that starts empty.
pub fn simulate(
    program: &Program,
    arguments: &Arguments,
    cache: Cache,
    budget: u64,
) -> Result<Traffic, Stop> {
    replay(program, arguments, cache, budget, &mut |_, _| {})
}

/// [`simulate`], which also tells `watch` of each access and whether it missed.
pub fn replay(
    program: &Program,
    arguments: &Arguments,
    cache: Cache,
    budget: u64,
    watch: &mut dyn FnMut(Touch, bool),
) -> Result<Traffic, Stop> {
    let sets = vec![Recency::default(); (cache.lines() / cache.ways).max(1) as usize];
    let mut simulator = Simulator { program, cache, sets, traffic: Traffic::default(), watch };
    run(program, &mut arguments.clone(), budget, &mut simulator)?;
    Ok(simulator.traffic)
}

struct Simulator<'a> {
    program: &'a Program,
    cache: Cache,
    sets: Vec<Recency>,
    traffic: Traffic,
    watch: &'a mut dyn FnMut(Touch, bool),
}

impl Observer<'_> for Simulator<'_> {
    fn statement(&mut self, _stmt: &Stmt, _loops: &[Iteration]) {
        self.traffic.statements += 1.0;
    }

    fn access(&mut self, access: Touch) {
        // Buffers start on a line, in sets that the golden ratio spreads evenly.
        let (number, sets) = (u64::from(access.buffer.0), self.sets.len() as u64);
        let first_line = (sets << 32) * number + ((number as f64 * 0.618_034).fract() * sets as f64) as u64;
        let bytes = access.offset as u64 * u64::from(self.program[access.buffer].element.bytes());
        let line = first_line + bytes / self.cache.line;
        let distance = self.sets[(line % sets) as usize].touch(line, self.cache.ways as usize);
        self.traffic.accesses += 1.0;
        self.traffic.misses += f64::from(distance.is_none());
        (self.watch)(access, distance.is_none());
    }
}

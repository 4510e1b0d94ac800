//! Where in each array a call is at each moment, and where it misses the cache.

use std::collections::BTreeMap;

use locality_core::analysis::cache::{Cache, estimate, replay};
use locality_core::ir::{BufferId, Program};

use super::sizes::Sizes;

/// Cells along the time of the call, and along an array.
pub const COLUMNS: usize = 240;
pub const ROWS: usize = 48;

/// Tried in turn for each size that is not given. None is a power of two, whose rows share cache sets.
const SIZES: [i64; 9] = [100_000, 10_000, 600, 300, 120, 80, 50, 20, 6];
/// Enough for a product of matrices that overflow the first level of cache.
const MOST_STATEMENTS: u64 = 7_000_000;
const MOST_ARRAYS: usize = 8;

/// One call before the loop steps, and the same call after them.
pub struct Pictures {
    pub sizes: Sizes,
    pub runs: [Run; 2],
}

pub struct Run {
    pub misses: f64,
    pub arrays: Vec<Plot>,
}

pub struct Plot {
    pub name: String,
    /// The accesses and the misses in each cell, row by row.
    pub cells: Vec<[u32; 2]>,
}

/// For the largest of `sizes(n)` that runs in time; `None` if there is none.
pub fn pictures(programs: [&Program; 2], sizes: impl Fn(i64) -> Sizes, cache: Cache) -> Option<Pictures> {
    let is_quick = |sizes: &Sizes| {
        let statements = |program| estimate(program, &sizes.arguments(program), cache).statements;
        programs.into_iter().all(|program| statements(program) <= MOST_STATEMENTS as f64)
    };
    SIZES.into_iter().map(sizes).filter(is_quick).find_map(|sizes| {
        let before = run(programs[0], &sizes, cache)?;
        Some(Pictures { runs: [before, run(programs[1], &sizes, cache)?], sizes })
    })
}

fn run(program: &Program, sizes: &Sizes, cache: Cache) -> Option<Run> {
    let mut accesses: BTreeMap<BufferId, Vec<(u32, u32, bool)>> = BTreeMap::new();
    let mut time = 0;
    let traffic =
        replay(program, &sizes.arguments(program), cache, 2 * MOST_STATEMENTS, &mut |access, missed| {
            accesses.entry(access.buffer).or_default().push((time, access.offset as u32, missed));
            time += 1;
        });
    let misses = traffic.ok().filter(|traffic| traffic.accesses > 0.0)?.misses;
    let plot = |(buffer, accesses): (BufferId, Vec<(u32, u32, bool)>)| {
        let length = accesses.iter().map(|&(_, offset, _)| offset as usize + 1).max().unwrap_or(1);
        let mut cells = vec![[0; 2]; COLUMNS * ROWS];
        for (moment, offset, missed) in accesses {
            let cell = &mut cells
                [offset as usize * ROWS / length * COLUMNS + moment as usize * COLUMNS / time as usize];
            *cell = [cell[0] + 1, cell[1] + u32::from(missed)];
        }
        Plot { name: program[buffer].name.clone(), cells }
    };
    Some(Run { misses, arrays: accesses.into_iter().take(MOST_ARRAYS).map(plot).collect() })
}

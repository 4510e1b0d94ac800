//! Cache misses, simulated and estimated, and the energy that follows from them.

mod estimate;
mod footprint;
mod linear;
mod simulate;

pub use estimate::{TYPICAL_SIZE, estimate};
pub use simulate::{Recency, replay, simulate};

use crate::target::Machine;

/// One level of cache that allocates on writes and evicts the least recently used line of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub bytes: u64,
    pub line: u64,
    /// Lines in a set: 1 is direct-mapped.
    pub ways: u64,
}

impl Cache {
    /// The first level of `machine`.
    pub fn first_level(machine: &Machine) -> Cache {
        Cache { bytes: machine.l1, line: machine.line, ways: 8 }
    }

    fn lines(self) -> u64 {
        self.bytes / self.line
    }
}

/// What one call does. An estimate has fractions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub statements: f64,
    /// Scalars loaded or stored.
    pub accesses: f64,
    pub misses: f64,
}

impl Traffic {
    /// Joules, by the figures that Stanca et al. give for a 0.5 µm process. Only the ratio of two
    /// results says anything about a modern CPU.
    pub fn energy(self) -> f64 {
        const INSTRUCTION: f64 = 1e-15;
        const BUS_TRANSACTION: f64 = 1e-14;
        const CACHE_ACCESS: f64 = 5e-9;
        const MEMORY_ACCESS: f64 = 8e-7;
        self.statements * INSTRUCTION
            + self.accesses * CACHE_ACCESS
            + self.misses * (BUS_TRANSACTION + MEMORY_ACCESS)
    }

    fn add(&mut self, other: Traffic, times: f64) {
        self.statements += other.statements * times;
        self.accesses += other.accesses * times;
        self.misses += other.misses * times;
    }
}

//! Timings that can be compared on a machine that is doing other things.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Something to time. Any closure is one.
pub trait Timed {
    fn run(&mut self);

    /// Undoes `run`, off the clock, so that a sort does not meet sorted data.
    fn reset(&mut self) {}
}

impl<F: FnMut()> Timed for F {
    fn run(&mut self) {
        self();
    }
}

/// Long enough for the clock's own cost not to show.
const SAMPLE: Duration = Duration::from_micros(10);
/// Long enough for a contender to bring its data back into the cache.
const TURN: Duration = Duration::from_micros(500);
const LEAST_ROUNDS: usize = 3;

/// The seconds that one run of each contender takes. They take turns for about `budget` in all,
/// so that a slow spell hits each alike, and the fastest sample of each counts.
pub fn race(contenders: &mut [&mut dyn Timed], budget: Duration) -> Vec<f64> {
    let start = Instant::now();
    let mut best = vec![f64::INFINITY; contenders.len()];
    let mut rounds = 0;
    while rounds < LEAST_ROUNDS || start.elapsed() < budget {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            let turn = Instant::now();
            while turn.elapsed() < TURN || best.is_infinite() {
                let runs = (SAMPLE.as_secs_f64() / best.max(1e-9)) as u32 + 1;
                *best = best.min(sample(*contender, runs));
            }
        }
        rounds += 1;
    }
    best
}

fn sample(contender: &mut dyn Timed, runs: u32) -> f64 {
    contender.reset();
    let start = Instant::now();
    for _ in 0..runs {
        contender.run();
    }
    start.elapsed().as_secs_f64() / f64::from(runs)
}

/// The bytes a second that one thread moves through memory: the better of copying (which counts
/// each byte read and each byte written) and reading alone.
pub fn memory_bandwidth() -> f64 {
    const BYTES: usize = 256 << 20;
    let (source, mut target) = (vec![1u8; BYTES], vec![2u8; BYTES]);
    let mut copy = || black_box(&mut target).copy_from_slice(&source);
    // SAFETY: `source` has `BYTES` bytes. The C library's search is vectorised in every Cargo profile.
    let mut read = || _ = black_box(unsafe { libc::memchr(black_box(source.as_ptr()).cast(), 0, BYTES) });
    let seconds = race(&mut [&mut copy, &mut read], Duration::from_millis(200));
    (2.0 * BYTES as f64 / seconds[0]).max(BYTES as f64 / seconds[1])
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}

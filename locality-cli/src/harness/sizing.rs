//! Chooses a size that is worth timing.

use std::time::{Duration, Instant};

use super::case::Case;
use super::function::Function;
use super::probe::Refusal;
use super::recipe::{Data, Recipe};
use super::timing::Timed;

const FIRST_SIZE: usize = 16;
/// A kernel that refuses every size up to this one will refuse the rest.
const LAST_CHANCE: usize = 1000;
/// Lengths that are found by doubling stay the same for one step now and then.
const MOST_STANDSTILLS: usize = 2;
/// The size grows by at least and at most this much in one step.
const GROWTH: (f64, f64) = (1.25, 4.0);
/// A case that reaches this share of a goal is not worth making again.
const NEAR_ENOUGH: f64 = 0.75;

/// Grows the scalars that `values` does not give until the slices hold about `bytes`, copy-then-call
/// takes about `time`, or the slices stop growing.
pub fn large_case<'a>(
    function: &'a Function,
    values: &[(String, f64)],
    bytes: usize,
    time: Duration,
) -> Result<Case<'a>, Refusal> {
    let (mut size, mut last, mut standstills) = (FIRST_SIZE, None::<(Case, Sample)>, 0);
    loop {
        let signed = Recipe { size, values: values.to_vec(), ..Recipe::default() };
        let recipes = [signed.clone(), signed.clone().data(Data::Small), signed.with_a_power_of_two()];
        let mut growth = 1.5;
        match first_accepted(function, &recipes) {
            Ok((case, accepted)) => {
                size = accepted;
                let shares = [
                    case.bytes() as f64 / bytes as f64,
                    time_once(case.copy_then_call()).div_duration_f64(time),
                ];
                let sample = Sample { size, shares };
                if let Some((_, earlier)) = &last {
                    standstills = if earlier.shares[0] < shares[0] { 0 } else { standstills + 1 };
                    growth = sample.growth_to_a_goal(earlier);
                }
                if standstills == MOST_STANDSTILLS || shares.iter().any(|share| *share >= NEAR_ENOUGH) {
                    return Ok(case);
                }
                last = Some((case, sample));
            }
            Err(refusal) if last.is_some() || size > LAST_CHANCE => {
                return last.map(|it| it.0).ok_or(refusal);
            }
            Err(_) => {}
        }
        // An odd multiple of 8 suits kernels that want whole vectors, and its rows share no cache sets.
        size = (((size as f64 * growth) as usize).div_ceil(8) | 1) * 8;
    }
}

/// The case of the first of `recipes` that gives one, and its size.
fn first_accepted<'a>(function: &'a Function, recipes: &[Recipe]) -> Result<(Case<'a>, usize), Refusal> {
    let case = |recipe: &Recipe| function.case(recipe).map(|case| (case, recipe.size));
    case(&recipes[0]).or_else(|refusal| recipes[1..].iter().find_map(|other| case(other).ok()).ok_or(refusal))
}

struct Sample {
    size: usize,
    /// Of the goals for bytes and for time.
    shares: [f64; 2],
}

impl Sample {
    /// Large cases are slow to make, so this takes each share for a power of the size, and aims.
    fn growth_to_a_goal(&self, earlier: &Sample) -> f64 {
        let growth = |goal: usize| {
            let power =
                (self.shares[goal] / earlier.shares[goal]).log(self.size as f64 / earlier.size as f64);
            self.shares[goal].powf(-1.0 / power.max(1.0))
        };
        growth(0).min(growth(1)).clamp(GROWTH.0, GROWTH.1)
    }
}

/// The second of two runs, since the first touches new pages.
fn time_once(mut timed: impl Timed) -> Duration {
    timed.run();
    timed.reset();
    let start = Instant::now();
    timed.run();
    start.elapsed()
}

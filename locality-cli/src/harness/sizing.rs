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

/// Grows the scalars that `values` does not give until the slices hold `bytes`, copy-then-call takes
/// `time`, or the slices stop growing.
pub fn large_case<'a>(
    function: &'a Function,
    values: &[(String, f64)],
    bytes: usize,
    time: Duration,
) -> Result<Case<'a>, Refusal> {
    let (mut size, mut largest, mut standstills) = (FIRST_SIZE, None::<Case>, 0);
    loop {
        let case = |data| function.case(&Recipe { size, data, values: values.to_vec(), ..Recipe::default() });
        match case(Data::Signed).or_else(|_| case(Data::Small)) {
            Ok(case) => {
                let has_grown = largest.is_none_or(|last| last.bytes() < case.bytes());
                standstills = if has_grown { 0 } else { standstills + 1 };
                if standstills == MOST_STANDSTILLS
                    || case.bytes() >= bytes
                    || time_once(case.copy_then_call()) >= time
                {
                    return Ok(case);
                }
                largest = Some(case);
            }
            Err(refusal) if largest.is_some() || size > LAST_CHANCE => return largest.ok_or(refusal),
            Err(_) => {}
        }
        size += size / 2;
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

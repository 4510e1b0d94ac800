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

/// Grows the scalars that `values` does not give until the slices hold `bytes`, copy-then-call takes
/// `time`, or the slices stop growing.
pub fn large_case<'a>(
    function: &'a Function,
    values: &[(String, f64)],
    bytes: usize,
    time: Duration,
) -> Result<Case<'a>, Refusal> {
    let (mut size, mut largest) = (FIRST_SIZE, None::<Case>);
    loop {
        let case = |data| function.case(&Recipe { size, data, values: values.to_vec(), ..Recipe::default() });
        largest = match (case(Data::Signed).or_else(|_| case(Data::Small)), largest) {
            (Ok(case), Some(last)) if case.bytes() == last.bytes() => return Ok(case),
            (Ok(case), _) if case.bytes() >= bytes || time_once(case.copy_then_call()) >= time => {
                return Ok(case);
            }
            (Ok(case), _) => Some(case),
            (Err(_), Some(last)) => return Ok(last),
            (Err(refusal), None) if size > LAST_CHANCE => return Err(refusal),
            (Err(_), None) => None,
        };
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

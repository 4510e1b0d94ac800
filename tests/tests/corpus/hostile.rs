//! Arguments that no careful caller would pass.

use std::time::Duration;

use locality_core::ir::Scalar;
use locality_core::ir::{FaultKind, ParamKind};
use locality_tests::harness::{Argument, Arguments, Data, Death, Function, Placement, Random, Recipe};
use locality_tests::harness::{isolate, with_threads};
use locality_tests::setting;

use crate::subject::{Built, seed};

/// A kernel may rightly loop for ever, or over 2^31 empty rows. Such a call is given up after this much processor time.
const PATIENCE: Duration = Duration::from_millis(12);
/// Of a function's trials, the share that may be given up, and the share that may be rightly refused.
const MOST_GIVEN_UP: f64 = 0.5;
const MOST_EXCUSED: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
enum Trial {
    Passed,
    /// The function was right to refuse it, so it showed nothing.
    Excused,
}

/// The infinities are `MIN` and `MAX` for an integer. The squares of the others overflow 32 or 64 bits.
const SCALARS: [f64; 14] = [
    0.0,
    1.0,
    -1.0,
    2.0,
    -7.0,
    46_341.0,
    65_536.0,
    1_073_741_824.0,
    2_147_483_646.0,
    4_294_967_296.0,
    9.223_372_036_854_776e18,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
];

/// Runs every one of the numbered trials in a child process. A trial says what it is about to call, and may give an error.
fn run_trials(
    count: u64,
    patience: Duration,
    trial: impl Fn(u64, &dyn Fn(String)) -> Result<Trial, String> + Sync,
) -> Result<(), String> {
    let (mut next, mut given_up, mut excused) = (0, 0, 0);
    let most = |share: f64| 1 + (share * count as f64) as u64;
    while next < count {
        let (first, mut last) = (next, Ok(String::new()));
        let ended = isolate(
            |child| {
                let run = |number| {
                    child.send(&(number, false, Ok(String::new())));
                    child.allow(patience);
                    let result = trial(number, &|call| child.send(&(number, false, Ok(call))));
                    child.allow(Duration::ZERO);
                    child.send(&(
                        number,
                        result == Ok(Trial::Excused),
                        result.clone().map(|_| String::new()),
                    ));
                    result.map(drop)
                };
                _ = with_threads(2, || (first..count).try_for_each(run));
            },
            |(number, is_excused, message): (u64, bool, Result<String, String>)| {
                (next, excused, last) = (number + 1, excused + u64::from(is_excused), message)
            },
        );
        match (ended, last?) {
            (Ok(()), _) => {}
            (Err(Death::TimedOut), _) if given_up < most(MOST_GIVEN_UP) => given_up += 1,
            (Err(Death::TimedOut), call) => {
                return Err(format!("{call} ran out of time, as had {given_up} of {next} calls"));
            }
            (Err(death), call) => return Err(format!("{call} {death}")),
        }
    }
    if excused > most(MOST_EXCUSED) {
        Err(format!("{excused} of {count} calls were refused"))
    } else {
        Ok(())
    }
}

/// Spoils a good call in seeded ways. It may fail, but may not touch a guard page or trip a sanitizer.
pub fn survives(function: &Function) -> Result<(), String> {
    let recipes = [(3, Data::Small), (9, Data::Signed), (20, Data::Small)];
    let seeded = |(size, data)| function.seeded(&Recipe::new(size, seed()).data(data)).ok();
    let good: Vec<Arguments> = recipes.into_iter().filter_map(seeded).collect();
    run_trials(setting("LOCALITY_HOSTILE", 150), PATIENCE, |number, announce| {
        let mut random = Random::named(seed() << 32 | number, &function.kernel);
        let mut arguments = good[random.below(good.len())].placed(Placement::End);
        (0..1 + random.below(3)).for_each(|_| spoil(&mut arguments, &mut random));
        for isa in function.isas() {
            announce(format!("hostile call {number}, {arguments} on {},", isa.name()));
            _ = function.call(isa, &mut arguments.placed(random.pick(&[Placement::Start, Placement::End])));
        }
        Ok(Trial::Passed)
    })
}

fn spoil(arguments: &mut Arguments, random: &mut Random) {
    let position = random.below(arguments.values.len());
    let (param, argument) = &mut arguments.values[position];
    let name = param.name.clone();
    match (&param.kind, argument) {
        (_, Argument::Scalar(..)) => _ = arguments.set(&name, random.pick(&SCALARS)),
        (ParamKind::Permutation, Argument::Slice(table)) => {
            let len = random.pick(&[0, 1, table.len() / 2, table.len() + 5]) as u32;
            arguments.set_slice(&name, &(0..len).rev().collect::<Vec<_>>());
        }
        (ParamKind::Slice { optional: true, .. }, argument) if random.below(3) == 0 => {
            *argument = Argument::Absent
        }
        (_, Argument::Slice(buffer)) if random.below(3) > 0 => {
            let len = random.pick(&[0, 1, buffer.len() / 2, buffer.len().saturating_sub(1)]);
            arguments.resize(&name, len);
        }
        (_, Argument::Slice(buffer) | Argument::Aggregate(buffer)) => {
            let (mut old, odds) = (buffer.values().into_iter(), random.pick(&[1, 4, 30]));
            buffer.fill(usize::MAX, |_| {
                old.next().filter(|_| random.below(odds) > 0).unwrap_or_else(|| random.pick(&SCALARS))
            });
        }
        (_, Argument::Absent) => {}
    }
}

/// Zero and negative counts, increments and pitches. Whatever the original accepts, the function
/// must get right, unless a written view has a pitch below its block, or what a `map` skips leaves a slice.
pub fn odd_scalars_agree(built: &Built) -> Result<(), String> {
    let function = &built.function;
    let is_excuse = |kind| kind == FaultKind::Overlap || (built.has_map() && kind == FaultKind::OutOfBounds);
    let is_integer =
        |argument: &Argument| matches!(argument, Argument::Scalar(it, _) if Scalar::is_integer(*it));
    let arguments = function.arguments();
    let integers: Vec<&str> = arguments
        .values
        .iter()
        .filter(|(_, it)| is_integer(it))
        .map(|(param, _)| param.name.as_str())
        .collect();
    run_trials(6 * integers.len().min(5) as u64, 8 * PATIENCE, |number, announce| {
        let mut random = Random::named(seed() << 32 | number, &function.kernel);
        let mut recipe = Recipe::new(random.pick(&[5, 18]), random.bits()).data(Data::Extreme);
        for _ in 0..1 + random.below(2) {
            recipe = recipe.set(random.pick(&integers), random.pick(&[0, 1, 2, 3, -1, -2]));
        }
        recipe.most_bytes = 1 << 20;
        announce(format!("the original, with {:?},", recipe.values));
        let Ok(case) = function.case(&recipe) else { return Ok(Trial::Passed) };
        for isa in function.isas() {
            announce(format!("{} on {}", case.arguments, isa.name()));
            let called = function.call(isa, &mut case.arguments.placed(Placement::End));
            if called.is_err_and(|fault| is_excuse(fault.kind)) {
                return Ok(Trial::Excused);
            }
            case.verify(isa)?;
        }
        Ok(Trial::Passed)
    })
}

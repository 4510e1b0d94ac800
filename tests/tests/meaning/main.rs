//! The front end gives the meaning that the compiler gives, or refuses at the line.
//!
//! Each test compares small functions, called probes, as rewritten and as the compiler builds them.
//! With the `tools` feature it does so under clang and on other targets too.
//!
//! | variable | effect |
//! |---|---|
//! | `LOCALITY_PROBES=N` | this many random probes of each kind |
//! | `LOCALITY_SEED=N` | other ones |
//! | `PLATFORM=NAME` | only this platform, which may be one that is too slow for every run |

mod initialisers;
mod jumps;
mod layouts;
mod order;
mod platform;

use locality_tests::harness::Random;
use locality_tests::setting;
use platform::Platform;

/// Compares random probes. At most one in `odds` may be refused.
fn compare_random(
    platforms: Vec<Platform>,
    prelude: &str,
    probe: fn(&mut Random, usize) -> String,
    odds: usize,
) {
    const BATCH: usize = 120;
    let count = setting("LOCALITY_PROBES", BATCH as u64) as usize;
    for platform in platforms {
        let (mut random, mut refused) = (Random::named(setting("LOCALITY_SEED", 1), platform.name), 0);
        for first in (0..count).step_by(BATCH) {
            let probes = (first..count.min(first + BATCH)).map(|number| probe(&mut random, number) + "\n");
            refused += platform.compare(&format!("{prelude}{}", probes.collect::<String>())).len();
        }
        println!("{}: {refused} of {count} were refused", platform.name);
        assert!(refused * odds <= count);
    }
}

/// Compares probes that are written by hand. Exactly those whose line ends in `// refused` must be,
/// or in `// refused: NAME ...` on those platforms.
fn compare_written(platforms: Vec<Platform>, source: &str) {
    for platform in platforms {
        let is_refused =
            |line: &&str| match line.split_once("// refused").map(|(_, rest)| rest.strip_prefix(':')) {
                Some(Some(names)) => names.split(' ').any(|name| platform.is(name)),
                marked => marked.is_some(),
            };
        let expected: Vec<&str> = source.lines().filter(is_refused).collect();
        assert_eq!(platform.compare(source), expected, "on {}", platform.name);
    }
}

#[test]
fn types_are_those_of_c() {
    compare_written(Platform::all(), include_str!("types.c"));
}

#[test]
fn memory_is_laid_out_as_on_the_target() {
    compare_written(Platform::all(), include_str!("memory.c"));
}

#[test]
fn extensions_are_honoured_or_refused() {
    compare_written(Platform::native(), include_str!("extensions.c"));
}

#[test]
fn ordinary_code_with_side_effects_is_taken() {
    compare_written(Platform::all(), include_str!("effects.c"));
}

#[test]
fn random_records() {
    compare_random(Platform::all(), layouts::PRELUDE, layouts::probe, 10);
}

#[test]
fn random_initialisers() {
    compare_random(Platform::native(), initialisers::PRELUDE, initialisers::probe, 8);
}

#[test]
fn random_side_effects() {
    compare_random(Platform::native(), order::PRELUDE, order::probe, 2);
}

#[test]
fn random_jumps() {
    compare_random(Platform::native()[..1].to_vec(), jumps::PRELUDE, jumps::probe, 1 << 20);
}

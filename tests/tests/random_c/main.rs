//! Random C, rewritten and compared bit for bit with the compiler's build of the original.
//!
//! `LOCALITY_PROGRAMS=20000` makes the long run, and `LOCALITY_SEED` gives other programs.

mod expression;
mod statement;

use locality_tests::harness::{Data, Library, Purpose, Random, Recipe, cpu_isas, isolate};
use locality_tests::{Snippet, assert_none, setting};

/// Programs in one kernel, which chooses among them by a parameter.
const BATCH: u64 = 10;

const PRELUDE: &str = "\
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define PARAMETERS int n, int *ints, uint8_t *bytes, short *shorts, uint64_t *longs, float *floats, double *doubles
typedef struct { short s; float f; int pair[2]; } mixed;
static const signed char table[16] = {3, -1, 4, [8] = -128, 127, 'a'};
static int whole(double x) { return x > -1e4 && x < 1e4 ? x : 7; }
static int bump(int *p, int by) { return *p += by; }
static mixed turned(mixed m) { return (mixed){.pair = {m.pair[1], m.s}, .f = m.f * 2, .s = m.pair[0]}; }
";

/// Writes one program. Its behaviour is defined, given that signed arithmetic wraps.
struct Generator {
    random: Random,
    /// Subscripts that lie in `0..12` here.
    counters: Vec<String>,
    /// What the current full expression may still change, and does not otherwise read.
    changeable: Vec<&'static str>,
    /// How many labels and loops have been named.
    names: usize,
    /// Labels that a `goto` has named and that are yet to be placed.
    awaited: Vec<String>,
    placed: Vec<String>,
    declarations: String,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        let random = Random::named(seed, "program");
        let (counters, changeable, awaited, placed) = Default::default();
        Generator { random, counters, changeable, names: 0, awaited, placed, declarations: String::new() }
    }

    fn pick<'t>(&mut self, choices: &'t str) -> &'t str {
        self.random.pick(&choices.split(' ').collect::<Vec<_>>())
    }
}

fn source(seeds: &[u64]) -> String {
    let mut text = PRELUDE.to_owned();
    let mut cases = String::new();
    for (which, seed) in seeds.iter().enumerate() {
        text += &format!("\nstatic void program_{seed}(PARAMETERS) {{\n{}}}\n", Generator::new(*seed).body());
        cases += &format!(
            "case {which}: program_{seed}(n, ints, bytes, shorts, longs, floats, doubles); break;\n"
        );
    }
    text + &format!("\nvoid run(int which, PARAMETERS) {{\nswitch (which) {{\n{cases}}}\n}}\n")
}

/// What is wrong with the programs of one batch. Batches take turns with the ISAs.
fn failures(seeds: &[u64]) -> Vec<String> {
    let isas = cpu_isas();
    let isa = isas[(seeds[0] / BATCH) as usize % isas.len()];
    let snippet = Snippet::kernel(&source(seeds), "run", "{fast: {}}").isas(&[isa]);
    let place = snippet.folder.join("kernel.c");
    let library = std::panic::catch_unwind(|| Library::build(&snippet.project()?, Purpose::Checking));
    let library = match library {
        Ok(Ok(library)) => library,
        Ok(Err(errors)) => return vec![format!("{}: {}", place.display(), snippet.render(&errors))],
        Err(_) => return vec![format!("{}: the rewriter panicked", place.display())],
    };
    let check = |which: usize, n: u64, data| {
        let recipe = Recipe { data, ..Recipe::new(16, seeds[which] + n) };
        let recipe = recipe.set("which", which as u32).set("n", n as u32);
        library.functions.iter().try_for_each(|function| {
            function.case(&recipe).map_err(|refusal| refusal.to_string())?.verify(isa)
        })
    };
    let mut found = Vec::new();
    let ended = isolate(
        |child| {
            for (which, seed) in seeds.iter().enumerate() {
                child.allow(std::time::Duration::from_secs(60));
                let inputs = [(12, Data::Signed), (seed % 12, Data::Small), (9, Data::Signed)];
                if let Err(wrong) = inputs.into_iter().try_for_each(|(n, data)| check(which, n, data)) {
                    child.send(&format!("program_{seed} of {}: {wrong}", place.display()));
                }
            }
        },
        |wrong: String| found.push(wrong),
    );
    found.extend(ended.err().map(|death| format!("{}: {death}", place.display())));
    found
}

#[test]
fn random_programs_keep_their_bits() {
    let first = setting("LOCALITY_SEED", 1) * 1_000_000;
    let seeds: Vec<u64> = (first..first + setting("LOCALITY_PROGRAMS", 60)).collect();
    let found = seeds.chunks(BATCH as usize).flat_map(failures).inspect(|failure| eprintln!("{failure}"));
    assert_none(&found.collect::<Vec<_>>());
}

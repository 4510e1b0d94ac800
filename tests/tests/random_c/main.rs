//! Random C, rewritten and compared bit for bit with the compiler's build of the original.
//!
//! `LOCALITY_PROGRAMS=20000` makes the long run, and `LOCALITY_SEED` gives other programs.

mod elementwise;
mod expression;
mod statement;

use locality_core::diagnostic::Result;
use locality_core::interface::{Entry, Rewritten};
use locality_core::ir::FaultKind;
use locality_tests::harness::{Data, Library, Purpose, Random, Recipe, Refusal, cpu_isas, isolate};
use locality_tests::{Snippet, assert_none, setting};

/// Programs in one kernel, which chooses among them by a parameter.
const BATCH: u64 = 10;
/// The C compiler takes most of the time, so it optimises only one batch in this many.
const OPTIMISED_EVERY: u64 = 2;

const PRELUDE: &str = "\
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef struct { short s; float f; int pair[2], few : 5; unsigned some : 11; } mixed;
static const signed char table[16] = {3, -1, 4, [8] = -128, 127, 'a'};
static int whole(double x) { return x > -1e4 && x < 1e4 ? x : 7; }
static int bump(int *p, int by) { return *p += by; }
static mixed turned(mixed m) { return (mixed){.pair = {m.pair[1], m.s}, .f = m.f * 2, .s = m.pair[0], .few = m.some}; }
static int halved(double x) { return whole(x / 2); }
void run(int which, int n, int many, int *ints, uint8_t *bytes, short *shorts, uint64_t *longs, float *floats, double *doubles) {
int i = ints[0], held = 1, fuel = 5, local[16] = {1, n, [9] = 3}, *p = ints, *q = local;
unsigned u = ints[1], up = 0;
signed char c = bytes[2], down = -126;
unsigned short w = shorts[3];
long l = longs[4];
_Bool b = bytes[5] & 1;
float f = floats[6];
double d = doubles[7];
mixed m = {w, f, {i}, c, w};
int (*rounds)(double) = whole;
if (n == 9) for (int k = 0; k < 72; k += 4) floats[k] = doubles[k + 1] = NAN, floats[k + 1] = doubles[k + 2] = k & 4 ? 0.0 : -0.0;
";

/// Makes every local show in the result, and every slice long enough for the fast version.
const RESULTS: &str = "\
longs[15] ^= (((((l * 31 + i) * 31 + u) * 31 + c) * 31 + w) * 31 + b) * 31 + held + up * 7 + down;
ints[15] ^= m.s + m.pair[0] * 3 + m.pair[1] * 5 + m.few * 7 + m.some + *q + local[n] + local[u & 15];
floats[15] = f, floats[14] = m.f, doubles[15] = d;
ints[79] += bytes[79] + shorts[79] + longs[79] + (floats[79] < doubles[79]);
";

/// Writes one program. Its behaviour is defined, given that signed arithmetic wraps.
struct Generator {
    random: Random,
    /// Subscripts that lie in `0..12` here.
    counters: Vec<String>,
    /// What the current full expression may still change, and does not otherwise read.
    changeable: Vec<&'static str>,
    /// The number in the last name of a label or counter.
    names: usize,
    /// Labels that a `goto` has named and that are yet to be placed.
    awaited: Vec<String>,
    placed: Vec<String>,
    declarations: String,
}

impl Generator {
    fn new(seed: u64, which: usize) -> Generator {
        let random = Random::named(seed, "program");
        let (counters, changeable, awaited, placed) = Default::default();
        Generator {
            random,
            counters,
            changeable,
            names: which * 100,
            awaited,
            placed,
            declarations: String::new(),
        }
    }

    fn pick<'t>(&mut self, choices: &'t str) -> &'t str {
        self.random.pick(&choices.split(' ').collect::<Vec<_>>())
    }
}

fn source(seeds: &[u64]) -> String {
    let case = |(which, seed): (usize, &u64)| {
        format!("case {which}: {{\n{}}} break;\n\n", Generator::new(*seed, which).body())
    };
    let cases: String = seeds.iter().enumerate().map(case).collect();
    format!(
        "#pragma GCC optimize \"O0\"\n#pragma clang optimize off\n{PRELUDE}switch (which) {{\n{cases}}}\n{RESULTS}}}\n"
    )
}

fn build(snippet: &Snippet, is_optimised: bool) -> Result<Library> {
    let project = snippet.project()?;
    let mut generated = project.generate()?;
    let Rewritten { original, variants, .. } = &mut generated[0].rewritten;
    // The variant stands in for the safe original, which gets only the calls that it hands over.
    let mut variant = variants.remove(0);
    let unoptimised = variant.files.iter_mut().filter(|_| !is_optimised).chain(&mut original.files);
    unoptimised.for_each(|file| file.flags.push("-O0".to_owned()));
    variant.files.append(&mut original.files);
    *original = Entry { name: original.name.clone(), ..variant };
    Library::load(&project, &generated, Purpose::Checking)
}

/// What is wrong with the programs of one batch. Batches take turns with the ISAs. `None` is a program
/// that is discarded because a signed overflow reaches a subscript, which is rightly an error.
fn failures(seeds: &[u64]) -> Vec<Option<String>> {
    let (isas, batch) = (cpu_isas(), seeds[0] / BATCH);
    let isa = isas[batch as usize % isas.len()];
    let is_optimised = batch.is_multiple_of(OPTIMISED_EVERY);
    let snippet = Snippet::kernel(&source(seeds), "run", "{fast: {}}").isas(&[isa]);

    let place = snippet.folder.join("kernel.c");
    let library = std::panic::catch_unwind(|| build(&snippet, is_optimised));
    let library = match library {
        Ok(Ok(library)) => library,
        Ok(Err(errors)) => return vec![Some(format!("{}: {}", place.display(), snippet.render(&errors)))],
        Err(_) => return vec![Some(format!("{}: the rewriter panicked", place.display()))],
    };
    let check = |which: usize, n: u64, data| {
        let recipe = Recipe { data, ..Recipe::new(16, seeds[which] + n) };
        let recipe = recipe.set("which", which as u32).set("n", n as u32).set("many", (n * 6 + 3) as u32);
        library.functions.iter().try_for_each(|function| match function.case(&recipe) {
            Ok(case) => case.verify(isa).map_err(Some),
            Err(Refusal::Fault(fault)) if fault.kind == FaultKind::Overflow => Err(None),
            Err(refusal) => Err(Some(refusal.to_string())),
        })
    };
    let mut found = Vec::new();
    let ended = isolate(
        |child| {
            for (which, seed) in seeds.iter().enumerate() {
                child.allow(std::time::Duration::from_secs(60));
                let inputs = [(12, Data::Signed), (seed % 12, Data::Small), (9, Data::Signed)];
                if let Err(wrong) = inputs.into_iter().try_for_each(|(n, data)| check(which, n, data)) {
                    child.send(&wrong.map(|wrong| format!("case {which} of {}: {wrong}", place.display())));
                }
            }
        },
        |wrong: Option<String>| found.push(wrong),
    );
    found.extend(ended.err().map(|death| Some(format!("{}: {death}", place.display()))));
    found
}

#[test]
fn random_programs_keep_their_bits() {
    let first = setting("LOCALITY_SEED", 1) * 1_000_000;
    let seeds: Vec<u64> = (first..first + setting("LOCALITY_PROGRAMS", 100)).collect();
    let found: Vec<_> = seeds.chunks(BATCH as usize).flat_map(failures).collect();
    let discarded = found.iter().filter(|failure| failure.is_none()).count();
    println!("{} programs, {discarded} discarded", seeds.len());
    assert_none(&found.into_iter().flatten().collect::<Vec<_>>());
    assert!(discarded * 20 <= seeds.len(), "too many programs were discarded");
}

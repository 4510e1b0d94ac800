//! Vector code gives the bits of the scalar loop, at every tail length and on every ISA.

mod limits;
mod narrow;
mod random;

use locality_core::context::Topic;
use locality_core::target::Isa;
use locality_tests::harness::{Data, Function, Recipe};
use locality_tests::{Snippet, assert_none, built, expect_file, setting};

const SOURCE: &str = include_str!("../../cases/vectorise/lanes.c");
/// So that the longest runs take the version for data that is too large for the caches.
const SMALL_CACHES: &str = "machine: {l1: 1024, l2: 1024, l3: 1024}";

/// Every function of the source, or those whose name contains `$CASE`, with its loops as written.
fn snippet() -> Snippet {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let heads = SOURCE.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let names = heads.filter_map(|head| head.split(['(', ' ']).nth(1)).filter(|name| name.contains(&wanted));
    let entry =
        |name| format!("  {name}: {{source: kernel.c, variants: {{{name}_lanes: {{loops: none}}}}}}\n");
    Snippet::new(SOURCE, &format!("{SMALL_CACHES}\nkernels:\n{}", names.map(entry).collect::<String>()))
}

fn every_tail() -> Vec<usize> {
    (0..=35).chain([63, 64, 65, 87, 131, 277]).collect()
}

fn first_failure(function: &Function, sizes: &[usize]) -> Option<String> {
    sizes.iter().flat_map(|&n| [(n, Data::Signed), (n, Data::Extreme)]).find_map(|(n, data)| {
        let recipe = Recipe::new(n, n as u64).set("n", n as f64).data(data);
        let outcome = function.case(&recipe).map_err(|refusal| format!("{refusal:?}"));
        let outcome =
            outcome.and_then(|case| function.isas().into_iter().try_for_each(|isa| case.verify(isa)));
        outcome.err().map(|why| format!("{} at n = {n} on {data:?} data: {why}", function.name()))
    })
}

fn assert_same_bits(snippet: Snippet, sizes: &[usize]) {
    let library = snippet.library();
    let variants = library.functions.iter().filter(|function| !function.is_original());
    assert_none(&variants.filter_map(|function| first_failure(function, sizes)).collect::<Vec<_>>());
}

#[test]
fn every_tail_length_has_the_same_bits() {
    assert_same_bits(snippet(), &every_tail());
}

#[test]
fn portable_vectors_have_the_same_bits() {
    assert_same_bits(snippet().isas(&[Isa::Portable]), &[3, 16, 23, 87]);
}

fn assert_seeded_kernels_agree(kernel: fn(u64) -> String) {
    let first = setting("LOCALITY_SEED", 1);
    for seed in first..first + setting("VECTOR_KERNELS", 2) {
        let loops = if seed % 2 == 0 { "auto" } else { "none" };
        let manifest = format!(
            "{SMALL_CACHES}\nkernels: {{f: {{source: kernel.c, variants: {{seed_{seed}: {{loops: {loops}}}}}}}}}"
        );
        assert_same_bits(Snippet::new(&kernel(seed), &manifest), &[1, 7, 17, 30, 77, 277]);
    }
}

#[test]
fn random_loops_have_the_same_bits() {
    assert_seeded_kernels_agree(random::kernel);
}

#[test]
fn random_narrow_loops_have_the_same_bits() {
    assert_seeded_kernels_agree(narrow::kernel);
}

/// Shows that the loops above do run in lanes.
#[test]
fn remarks_say_which_loops_run_in_lanes() {
    let mut text = String::new();
    for generated in built(snippet().isas(&Isa::X86).generate()) {
        let variant = &generated.rewritten.variants[0];
        let mut remarks: Vec<_> =
            variant.remarks.iter().filter(|remark| remark.topic == Topic::Vector).collect();
        remarks.sort_by_key(|remark| (remark.location.line, remark.isa));
        text += &format!("{}\n", variant.name);
        for remark in remarks {
            text += &format!(
                "  {:>3} {:<6} {}\n",
                remark.location.line,
                remark.isa.map_or("", Isa::name),
                remark.text
            );
        }
    }
    expect_file("cases/vectorise/lanes.remarks", &text);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn cases() {
    locality_tests::run_cases("vectorise");
}

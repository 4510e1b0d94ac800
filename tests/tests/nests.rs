//! `loops: auto` keeps every bit, and the steps that it is made of do what they say.

use locality_build::tool::{Manifest, Options};
use locality_core::context::Topic;
use locality_core::target::Isa;
use locality_tests::harness::{Function, Library, Placement, Purpose, compare, cpu_isas, with_threads};
use locality_tests::{assert_none, built, project, run_cases, setting};

/// Empty, single, below and above the limit of the small version, and over two strips and blocks.
const SIZES: [usize; 7] = [0, 1, 5, 13, 37, 101, 150];

#[test]
fn steps() {
    run_cases("code_steps");
}

#[test]
fn choices() {
    run_cases("auto");
}

/// Each kernel is built for one ISA, in turn. `LOCALITY_SEED` moves them on.
#[test]
fn textbook_nests_keep_every_bit() {
    let (isas, seed) = (cpu_isas(), setting("LOCALITY_SEED", 1));
    let mut failures = Vec::new();
    for (turn, &isa) in isas.iter().enumerate() {
        let mut manifest = built(Manifest::load(locality_kernels::manifest("nests")));
        let mut position = seed as usize..;
        manifest.kernels.retain(|_| position.next().is_some_and(|at| at % isas.len() == turn));
        for (position, kernel) in manifest.kernels.iter_mut().enumerate() {
            kernel.request.variants[0].threads = (position + seed as usize / isas.len()) % 2 == 1;
        }
        let mut project = project(manifest, &Options { isas: Some(vec![isa]), ..Options::default() });
        // Small caches make small blocks, so that these sizes cross their edges.
        (project.target.machine.l2, project.target.machine.l3) = (64 << 10, 128 << 10);
        let library = built(Library::build(&project, Purpose::Checking));
        for variant in library.functions.iter().filter(|function| !function.is_original()) {
            let original = library.function(&variant.kernel);
            let compared =
                SIZES.map(|size| with_threads(3, || same_bits(original, variant, isa, size, seed)));
            failures.extend(compared.into_iter().filter_map(Result::err));
        }
    }
    assert_none(&failures);
}

fn same_bits(
    original: &Function,
    variant: &Function,
    isa: Isa,
    size: usize,
    seed: u64,
) -> Result<(), String> {
    let recipe = locality_tests::nest_recipe(&variant.kernel, size, seed);
    let mut start = variant.seeded(&recipe).map_err(|refusal| format!("{}: {refusal}", variant.name()))?;
    if variant.kernel == "cholesky" {
        // Anything but a large diagonal gives NaN, which any order would match.
        let mut values = start.slice("a").values();
        let side = values.len().isqrt();
        values.iter_mut().step_by(side + 1).for_each(|diagonal| *diagonal += side as f64);
        start.set_slice("a", &values);
    }
    let (mut expected, mut found) = (start.placed(Placement::End), start.placed(Placement::End));
    let called = original.call(isa, &mut expected).and_then(|()| variant.call(isa, &mut found));
    let compared = called
        .map_err(|fault| fault.to_string())
        .and_then(|()| compare(&found, &expected, variant.entry.math));
    compared.map_err(|wrong| format!("{}{start} on {}: {wrong}", variant.name(), isa.name()))
}

#[test]
fn listing_the_chosen_steps_gives_the_same_code() {
    let path = locality_kernels::manifest("nests");
    let options = Options { isas: Some(vec![Isa::Avx2]), ..Options::default() };
    let chosen = built(project(built(Manifest::load(&path)), &options).generate());
    let mut listed = std::fs::read_to_string(&path).unwrap();
    for variant in chosen.iter().map(|kernel| &kernel.rewritten.variants[0]) {
        let steps = variant.remarks.iter().filter(|remark| remark.topic == Topic::Step);
        let steps: Vec<&str> = steps.map(|remark| remark.text.as_str()).collect();
        let name = &variant.name;
        listed = listed
            .replace(&format!("{{{name}: {{}}}}"), &format!("{{{name}: {{loops: [{}]}}}}", steps.join(", ")));
    }
    assert!(!listed.contains("{}"));
    let listed = built(project(built(Manifest::parse(&listed, &path)), &options).generate());
    let pairs = chosen.iter().zip(&listed).map(|(a, b)| (&a.rewritten.variants[0], &b.rewritten.variants[0]));
    assert_none(&pairs.filter(|(a, b)| a.files != b.files).map(|(a, _)| a.name.clone()).collect::<Vec<_>>());
}

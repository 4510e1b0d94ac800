//! `libm: builtin`: its error, and that its bits are the same in every lane and on every ISA.

use locality_build::tool::{Manifest, Options};
use locality_core::interface::CFile;
use locality_kernels::accuracy::{Inputs, Measure, SOURCE, Version, measured};
use locality_tests::harness::{Library, Peer, Purpose, cpu_isas};
use locality_tests::{assert_none, built, cache, project, run_cases, setting};

#[test]
fn cases() {
    run_cases("libm");
}

/// Only x86 has a `long double` that is sure to be more precise than `double`.
#[test]
#[cfg(target_arch = "x86_64")]
fn every_function_is_within_its_bound() {
    let manifest = built(Manifest::load(locality_kernels::path("math/functions.yaml")));
    let options = Options { isas: Some(cpu_isas()), ..Options::default() };
    let library = built(Library::build(&project(manifest, &options), Purpose::Timing));
    let file = CFile { name: "accuracy.c".to_owned(), text: SOURCE.to_owned(), flags: Vec::new() };
    let measure: Measure = built(Peer::first_of("gcc", "-O2", &cache()).unwrap().load(&[file], "measure"));

    let (mut failures, mut functions) = (Vec::new(), 0);
    for kernel in ["floats", "doubles", "floats_in_turn", "doubles_in_turn"] {
        let maths = &["exact", "fast"][usize::from(kernel.ends_with("in_turn"))..];
        let isas = || cpu_isas().into_iter().take(1).chain(cpu_isas());
        let kinds: Vec<_> = maths.iter().flat_map(|math| isas().map(move |isa| (*math, isa))).collect();
        let version =
            |(math, isa): &(&str, _)| library.function(&format!("{kernel}_{math}")).version(*isa) as Version;
        let versions: Vec<Version> = kinds.iter().map(version).collect();
        let seeded = setting("LOCALITY_INPUTS", 100_000) as i64;
        let inputs = Inputs { is_single: kernel.starts_with("floats"), seeded, judge: None };
        // SAFETY: the versions are those of this kernel, and `library` outlives the calls.
        for (name, findings) in
            (0..).map_while(|which| unsafe { measured(measure, which, inputs, &versions) })
        {
            functions += 1;
            for (found, (math, isa)) in findings.iter().zip(&kinds) {
                let is_good =
                    if *math == "exact" { found.ulp <= 2.0 && found.unlike == 0 } else { found.ulp <= 3.5 };
                failures.extend(
                    (!is_good).then(|| format!("{name} of {kernel}, {math}, {}: {found:?}", isa.name())),
                );
            }
        }
    }
    assert_none(&failures);
    assert!(functions >= 88);
}

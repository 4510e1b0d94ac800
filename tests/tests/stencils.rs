//! What `loops: auto` does with stencils, on grids large enough for its tiles.

use locality_build::tool::{Manifest, Options};
use locality_core::context::Topic;
use locality_core::machine::Isa;
use locality_tests::harness::{Data, Library, Purpose, Recipe, cpu_isas, with_threads};
use locality_tests::{built, expect_file, project};

fn manifest() -> Manifest {
    built(Manifest::load(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/stencils/kernels.yaml")))
}

#[test]
fn steps_are_as_expected() {
    let options = Options { isas: Some(vec![Isa::Avx2]), ..Options::default() };
    let mut text = String::new();
    for generated in built(project(manifest(), &options).generate()) {
        for variant in &generated.rewritten.variants {
            let steps = variant.remarks.iter().filter(|remark| remark.topic == Topic::Step);
            text +=
                &steps.fold(format!("{}:\n", variant.name), |text, step| text + "  - " + &step.text + "\n");
        }
    }
    expect_file("cases/stencils/steps.yaml", &text);
}

#[test]
fn tiles_keep_every_bit() {
    let isa = *cpu_isas().last().unwrap();
    let options = Options { isas: Some(vec![isa]), ..Options::default() };
    let library = built(Library::build(&project(manifest(), &options), Purpose::Checking));
    for function in &library.functions {
        let name = &function.entry.name;
        let sizes = match name.split('_').next() {
            Some("line" | "ring") => [3, 700, 5003],
            Some("solid") => [3, 35, 44],
            _ => [3, 131, 290],
        };
        for (size, steps) in sizes.into_iter().zip([5.0, 2.0, 41.0]) {
            let case = function.case(&Recipe::new(size, 1).data(Data::Small).set("steps", steps)).unwrap();
            assert_eq!(with_threads(3, || case.verify(isa)), Ok(()), "{name} at size {size}");
        }
    }
}

//! What `loops: auto` does with stencils, on grids large enough for its tiles.

use locality_build::tool::{Manifest, Options};
use locality_core::context::Topic;
use locality_core::interface::Entry;
use locality_core::target::Isa;
use locality_tests::harness::{Data, Library, Purpose, Recipe, cpu_isas, with_threads};
use locality_tests::{Snippet, built, expect_file, project};

fn manifest() -> Manifest {
    built(Manifest::load(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/stencils/kernels.yaml")))
}

/// The steps of an entry, as lines of YAML.
fn steps(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.remarks.iter().filter(|remark| remark.topic == Topic::Step).map(|remark| remark.text.as_str())
}

#[test]
fn steps_pasted_back_give_the_same_code() {
    let entry = |loops: &str| {
        let variants = format!("{{g: {{loops: {loops}}}}}");
        let snippet = Snippet::kernel(include_str!("../cases/stencils/stencils.c"), "driven", &variants);
        built(snippet.isas(&[Isa::Sse2]).generate()).remove(0).rewritten.variants.remove(0)
    };
    let chosen = entry("auto");
    let listed = entry(&format!(
        "[{}]",
        steps(&chosen).map(|step| format!("{{{step}}}")).collect::<Vec<_>>().join(", ")
    ));
    assert!(
        steps(&listed).count() > 2 && listed.files.last().unwrap().text == chosen.files.last().unwrap().text
    );
}

#[test]
fn tiles_keep_every_bit() {
    let isa = *cpu_isas().last().unwrap();
    let options = Options { isas: Some(vec![isa]), ..Options::default() };
    let library = built(Library::build(&project(manifest(), &options), Purpose::Checking));
    let mut kinds = String::new();
    for function in &library.functions {
        let name = &function.entry.name;
        let keys: Vec<&str> = steps(&function.entry).filter_map(|step| step.split(':').next()).collect();
        if !keys.is_empty() {
            kinds += &format!("{name}: {}\n", keys.join(", "));
        }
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
    expect_file("cases/stencils/steps.txt", &kinds);
}

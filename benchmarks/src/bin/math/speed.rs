//! Each kernel's variants against `gcc -Ofast`, which calls glibc's vector library, on data that fits the cache.

use std::time::Duration;

use benchmarks::harness::{Data, Peer, Recipe, chosen_isa, geometric_mean, race};
use benchmarks::{built, cache, library, processor};
use locality_build::tool::{Manifest, Options};

const ELEMENTS: usize = 1024;
const BUDGET: Duration = Duration::from_millis(250);

pub fn run(wanted: &[String]) {
    let (mut manifest, isa) = (built(Manifest::load(locality_kernels::manifest("math"))), chosen_isa());
    manifest.retain(|name| wanted.is_empty() || wanted.iter().any(|wanted| name.starts_with(wanted)));
    let library = library(manifest.clone(), &Options { isas: Some(vec![isa]), ..Options::default() });
    // `-ffast-math` undoes a flag that every compiler is given. Left to itself, gcc keeps to 256 bits on AVX-512.
    let flags = format!("-Ofast -ffast-math -march=native -mprefer-vector-width={}", 8 * isa.vector_bytes());
    let peer = Peer::first_of("gcc", &flags, &cache()).expect("gcc is installed");

    println!("{}, {}, ns for each element\n", processor(), isa.name());
    println!("| kernel | as written | `gcc -Ofast` | `math: fast` | speed-up | `libm: builtin`, exact |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut ratios = Vec::new();
    for entry in &manifest.kernels {
        let name = &entry.request.name.value;
        let [safe, fast, exact] =
            ["", "_fast", "_exact"].map(|kind| library.function(&format!("{name}{kind}")));
        let case = fast
            .case(&Recipe::new(ELEMENTS, 0).data(Data::Small))
            .unwrap_or_else(|why| panic!("{name}: {why}"));
        case.verify(isa).unwrap_or_else(|wrong| panic!("{wrong}"));
        // SAFETY: it is the kernel that the case was made for, and stays loaded.
        let mut rival = unsafe { case.timed(built(peer.original(entry, safe)), false) };
        let (mut written, mut ours, mut same) =
            (case.copy_then_call(), case.version(isa), case.version_of(exact, isa));
        let times = race(&mut [&mut written, &mut rival, &mut ours, &mut same], BUDGET);
        let [written, rival, fast, exact] = [0, 1, 2, 3].map(|at| times[at] * 1e9 / ELEMENTS as f64);
        println!("| {name} | {written:.2} | {rival:.2} | {fast:.2} | {:.2} | {exact:.2} |", rival / fast);
        ratios.push([rival / fast, written / fast, written / exact]);
    }
    let [rival, written, exact] = [0, 1, 2].map(|at| geometric_mean(ratios.iter().map(|row| row[at])));
    println!(
        "\ngeometric means: fast is {rival:.2}x `gcc -Ofast` and {written:.2}x the C as written; exact is {exact:.2}x"
    );
}

//! The worst error of each function, in the versions that this CPU would run.

use benchmarks::harness::{Peer, chosen_isa};
use benchmarks::{built, cache, library};
use locality_build::tool::{Manifest, Options};
use locality_core::interface::CFile;
use locality_kernels::accuracy::{Inputs, Measure, SOURCE, Version, measured};

#[derive(clap::Args)]
pub struct Args {
    /// Those that end in `in_turn` are recurrences, which have the scalar functions of `math: fast`
    #[arg(value_parser = ["floats", "doubles", "floats_in_turn", "doubles_in_turn"])]
    kernel: String,
    /// Only these functions
    names: Vec<String>,
    /// How many seeded inputs to try, where not every one is
    #[arg(long, default_value_t = 100_000_000)]
    inputs: i64,
    /// Take seeded inputs for functions of one `float` too
    #[arg(long)]
    sample: bool,
}

pub fn run(Args { kernel, names, inputs, sample }: &Args) {
    let (manifest, isa) =
        (built(Manifest::load(locality_kernels::path("math/functions.yaml"))), chosen_isa());
    let library = library(manifest, &Options { isas: Some(vec![isa]), ..Options::default() });
    let peer =
        Peer::first_of("gcc", "-O3 -march=native -fno-trapping-math", &cache()).expect("gcc is installed");
    let file = CFile { name: "accuracy.c".to_owned(), text: SOURCE.to_owned(), flags: Vec::new() };
    let measure: Measure = built(peer.load(&[file], "measure"));

    let version = |name: &str| library.function(name).version(isa) as Version;
    let kinds = &["exact", "fast"][usize::from(kernel.ends_with("in_turn"))..];
    let versions: Vec<Version> = kinds.iter().map(|math| version(&format!("{kernel}_{math}"))).collect();
    let is_single = kernel.starts_with("floats");
    let judge = (is_single && !sample).then(|| version("doubles_fast"));
    let inputs = Inputs { is_single, seeded: *inputs, judge };
    // SAFETY: the versions are those of this kernel, and `library` outlives the calls.
    let measured = |which, inputs| unsafe { measured(measure, which, inputs, &versions) };

    let heads: String = kinds.iter().map(|math| format!(" {math} | at |")).collect();
    println!("| {kernel}, {} |{heads}\n|---|{}", isa.name(), "--:|---|".repeat(kinds.len()));
    let all = (0..)
        .map_while(|which| Some((which, measured(which, Inputs { seeded: 0, judge: None, ..inputs })?.0)));
    for (which, name) in all.filter(|(_, name)| names.is_empty() || names.contains(name)) {
        let findings = measured(which, inputs).into_iter().flat_map(|(_, findings)| findings);
        // Rounded up, so that each figure is a bound.
        let cells =
            findings.map(|it| format!(" {:.2} | {:e}, {:e} |", (it.ulp * 100.0).ceil() / 100.0, it.x, it.y));
        println!("| `{name}` |{}", cells.collect::<String>());
    }
}

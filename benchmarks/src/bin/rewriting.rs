//! How long each kernel takes to rewrite, and how much of that goes to checking the result. Run it
//! without `--release`, since that is how Cargo builds what a build script calls.

use benchmarks::{built, processor, project};
use clap::Parser;
use locality_build::tool::{Manifest, Options};
use locality_core::analysis::interpret::Effort;
use locality_core::pipeline::rewrite_checking;
use locality_core::request::{Loops, Variant};

const NO_CHECK: Effort = Effort { work: 0, work_per_node: 0, tries: 0 };
const SLOWEST_SHOWN: usize = 10;

#[derive(Parser)]
struct Arguments {
    /// Folders of `kernels/` or kernels, in place of all.
    names: Vec<String>,
}

struct Row {
    name: String,
    seconds: f64,
    unchecked_seconds: f64,
}

/// The time that this process has run, which other work on the machine hardly changes.
fn cpu_seconds() -> f64 {
    let status = std::fs::read_to_string("/proc/self/stat").expect("this is Linux");
    let ticks = status.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().expect("a number"));
    ticks.sum::<f64>() / 100.0
}

fn main() {
    let Arguments { names } = Arguments::parse();
    let folders = locality_kernels::path("").read_dir().expect("the kernels are in the checkout").flatten();
    let mut rows = Vec::new();
    for folder in folders.map(|folder| folder.file_name().to_string_lossy().into_owned()) {
        let manifest = locality_kernels::manifest(&folder);
        if !manifest.exists() {
            continue;
        }
        let project = project(built(Manifest::load(manifest)), &Options::default());
        for entry in &project.manifest.kernels {
            let name = &entry.request.name.value;
            if !(names.is_empty() || names.contains(&folder) || names.contains(name)) {
                continue;
            }
            let mut kernel = built(project.preprocess(entry));
            if kernel.variants.is_empty() && !kernel.is_unsafe {
                let mut variant = Variant { loops: Loops::Auto, ..kernel.first_variant() };
                variant.name.value += "_fast";
                kernel.variants.push(variant);
            }
            let [seconds, unchecked_seconds] = [Effort::BUILD, NO_CHECK].map(|effort| {
                let start = cpu_seconds();
                built(rewrite_checking(&kernel, &project.target, effort));
                cpu_seconds() - start
            });
            rows.push(Row { name: format!("{folder}/{name}"), seconds, unchecked_seconds });
        }
    }
    rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));

    let show = |name: &str, seconds: f64, unchecked_seconds: f64| {
        println!("| {name} | {seconds:.2} s | {:.0}% |", 100.0 * (1.0 - unchecked_seconds / seconds));
    };
    println!("{}\n\n| kernel | time | in the check |\n|---|--:|--:|", processor());
    rows.iter().take(SLOWEST_SHOWN).for_each(|row| show(&row.name, row.seconds, row.unchecked_seconds));
    let mean = |part: fn(&Row) -> f64| rows.iter().map(part).sum::<f64>() / rows.len() as f64;
    show(&format!("the mean of {}", rows.len()), mean(|row| row.seconds), mean(|row| row.unchecked_seconds));
}

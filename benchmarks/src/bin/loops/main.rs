//! `loops: auto` against the best that compilers make of the same textbook nests.

mod cases;
mod peers;

use std::time::Duration;

use benchmarks::harness::{
    Case, Compiled, Library, Peer, Timed, cpu_isas, geometric_mean, race, show_seconds, with_threads,
};
use cases::{NESTS, Nest, PRODUCT, SLIDES, THREADED};
use clap::{Parser, ValueEnum};
use locality_build::tool::{Manifest, Options};
use locality_core::request::Math;
use locality_core::target::Isa;
use peers::POLLY;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    /// Every kernel against gcc, clang and Polly.
    Compilers,
    /// Every kernel against its original, at sizes 8 and 64.
    Small,
    /// The matrix product against OpenBLAS and the CPU's peak.
    Product,
    /// The product of the slides on SICA against its original.
    Slides,
    /// Two threads against one.
    Threads,
}

/// Times `loops: auto` on the kernels of `kernels/nests`, and prints tables in Markdown.
#[derive(Parser)]
struct Arguments {
    /// The kernels to time [default: all]
    kernels: Vec<String>,
    /// The tables to print [default: all]
    #[arg(long, value_delimiter = ',')]
    table: Vec<Table>,
    /// The version to time [default: the best that the CPU runs]
    #[arg(long, value_parser = ["sse2", "avx2", "avx512"])]
    isa: Option<String>,
    /// Compile everything and time nothing
    #[arg(long)]
    build_only: bool,
}

const BUDGET: Duration = Duration::from_millis(60);

struct Bench {
    arguments: Arguments,
    isa: Isa,
    manifest: Manifest,
    peers: Vec<(&'static str, Peer)>,
}

fn main() {
    let arguments = Arguments::parse();
    let is_chosen = |isa: &Isa| arguments.isa.as_deref().is_none_or(|name| name == isa.name());
    let isa = cpu_isas().into_iter().rfind(is_chosen).expect("the CPU runs that version");
    let (peers, missing) = peers::compilers();
    println!("{}, {} version", benchmarks::processor(), isa.name());
    missing.iter().for_each(|name| println!("not found: {name}"));
    let manifest = benchmarks::built(Manifest::load(locality_kernels::manifest("nests")));
    let bench = Bench { arguments, isa, manifest, peers };
    type Print = fn(&Bench);
    let tables: [(Table, Print); 5] = [
        (Table::Compilers, Bench::compilers),
        (Table::Small, Bench::small),
        (Table::Product, Bench::product),
        (Table::Slides, Bench::slides),
        (Table::Threads, Bench::threads),
    ];
    for (table, print) in tables {
        if bench.arguments.table.is_empty() || bench.arguments.table.contains(&table) {
            print(&bench);
        }
    }
}

fn header(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

fn summary(what: &str, ratios: &[(&str, f64)]) {
    if let Some((name, least)) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
        let mean = geometric_mean(ratios.iter().map(|(_, ratio)| *ratio));
        println!("\n{what}: geometric mean {mean:.2}x, least {least:.2}x ({name})");
    }
}

impl Bench {
    fn chosen<'a>(&self, nests: &'a [Nest]) -> Vec<&'a Nest> {
        let names = &self.arguments.kernels;
        nests.iter().filter(|nest| names.is_empty() || names.iter().any(|name| name == nest.name)).collect()
    }

    /// The kernels with their variant `NAME_auto`, and with `NAME_fast` and `NAME_threads` if `more`.
    fn library(&self, nests: &[&Nest], more: &[&str]) -> Library {
        let mut manifest = self.manifest.clone();
        manifest.kernels.retain(|kernel| nests.iter().any(|nest| nest.name == kernel.request.name.value));
        for kernel in manifest.kernels.iter_mut().map(|kernel| &mut kernel.request) {
            for &kind in more {
                let mut variant = kernel.variants[0].clone();
                variant.name.value = format!("{}_{kind}", kernel.name.value);
                variant.threads = kind == "threads";
                variant.math = if kind == "fast" { Math::Fast } else { Math::Exact };
                kernel.variants.push(variant);
            }
        }
        benchmarks::library(manifest, &Options { isas: Some(vec![self.isa]), ..Options::default() })
    }

    fn compiled_by_peers(&self, nest: &Nest, library: &Library) -> Vec<Compiled> {
        let entry = self.manifest.kernels.iter().find(|kernel| kernel.request.name.value == nest.name);
        let (entry, function) = (entry.expect("the kernel is in the manifest"), library.function(nest.name));
        self.peers.iter().map(|(_, peer)| benchmarks::built(peer.original(entry, function))).collect()
    }

    /// The seconds of our version, then of each of `others`.
    fn against(&self, case: &Case, others: &[Compiled]) -> Vec<f64> {
        let mut ours = case.version(self.isa);
        // SAFETY: each is the same kernel, on arguments that the safe version has accepted.
        let mut others: Vec<_> = others.iter().map(|&other| unsafe { case.timed(other, false) }).collect();
        let mut contenders: Vec<&mut dyn Timed> = vec![&mut ours];
        contenders.extend(others.iter_mut().map(|other| other as &mut dyn Timed));
        race(&mut contenders, BUDGET)
    }

    fn compilers(&self) {
        let nests = self.chosen(NESTS);
        let library = self.library(&nests, &[]);
        let compiled: Vec<_> = nests.iter().map(|nest| self.compiled_by_peers(nest, &library)).collect();
        if self.arguments.build_only {
            return;
        }
        let names: Vec<&str> = self.peers.iter().map(|(name, _)| *name).collect();
        header(&[&["kernel", "size", "auto"], &names[..], &["over the best"]].concat());
        let (mut over_best, mut over_polly) = (Vec::new(), Vec::new());
        for (nest, compiled) in nests.iter().zip(compiled) {
            let case = nest.case(library.function(&format!("{}_auto", nest.name)), usize::MAX);
            let seconds = self.against(&case, &compiled);
            let ratios: Vec<f64> = seconds[1..].iter().map(|theirs| theirs / seconds[0]).collect();
            let best = ratios.iter().copied().fold(f64::INFINITY, f64::min);
            let cells: String = ratios.iter().map(|ratio| format!(" {ratio:.1}x |")).collect();
            let set: String = nest.set.iter().map(|(name, value)| format!(", {name} {value}")).collect();
            println!(
                "| {} | {}{set} | {} |{cells} **{best:.2}x** |",
                nest.name,
                nest.size,
                show_seconds(seconds[0])
            );
            over_best.push((nest.name, best));
            over_polly.extend(names.iter().position(|name| *name == POLLY).map(|at| (nest.name, ratios[at])));
        }
        summary("Over the best compiler for each kernel", &over_best);
        summary("Over Polly", &over_polly);
    }

    fn small(&self) {
        let nests = self.chosen(NESTS);
        let library = self.library(&nests, &[]);
        if self.arguments.build_only {
            return;
        }
        header(&["kernel", "n = 8", "over its original", "n = 64", "over its original"]);
        let mut ratios = [Vec::new(), Vec::new()];
        for nest in nests {
            print!("| {} |", nest.name);
            for (size, ratios) in [8, 64].into_iter().zip(&mut ratios) {
                let case = nest.case(library.function(&format!("{}_auto", nest.name)), size);
                let mut original = case.version_of(library.function(nest.name), self.isa);
                let seconds = race(&mut [&mut case.version(self.isa), &mut original], BUDGET / 4);
                print!(" {} | {:.2}x |", show_seconds(seconds[0]), seconds[1] / seconds[0]);
                ratios.push((nest.name, seconds[1] / seconds[0]));
            }
            println!();
        }
        summary("At n = 8", &ratios[0]);
        summary("At n = 64", &ratios[1]);
    }

    fn product(&self) {
        let library = self.library(&[&PRODUCT], &["fast"]);
        let [exact, fast] = ["matmul_auto", "matmul_fast"].map(|name| library.function(name));
        let openblas = peers::openblas(self.isa);
        let peak = peers::peak(self.isa.vector_bytes());
        if self.arguments.build_only {
            return;
        }
        let case = PRODUCT.case(exact, usize::MAX);
        let others: Vec<Compiled> = [fast.version(self.isa)].into_iter().chain(openblas).collect();
        let speeds =
            self.against(&case, &others).into_iter().map(|time| 2.0 * (PRODUCT.size as f64).powi(3) / time);
        let speeds: Vec<f64> = speeds.collect();
        let share = |speed: f64, of: Option<f64>| {
            of.map_or("not found".to_owned(), |of| format!("{:.0}%", 100.0 * speed / of))
        };
        header(&[
            &format!("matmul, n = {}", PRODUCT.size),
            "GFLOP/s",
            "of OpenBLAS",
            "of the peak without FMA",
        ]);
        for (name, speed) in ["`math: exact`", "`math: fast`", "OpenBLAS"].iter().zip(&speeds) {
            let (of_openblas, of_peak) = (share(*speed, speeds.get(2).copied()), share(*speed, peak));
            println!("| {name} | {:.0} | {of_openblas} | {of_peak} |", speed / 1e9);
        }
    }

    /// The original takes so long that it runs once.
    fn slides(&self) {
        let library = self.library(&[&SLIDES], &[]);
        if self.arguments.build_only {
            return;
        }
        let [original, exact] = ["matmul", "matmul_auto"].map(|name| library.function(name));
        let mut arguments = exact.seeded(&SLIDES.recipe(usize::MAX)).expect("the sizes are accepted");
        let ours =
            race(&mut [&mut || exact.call(self.isa, &mut arguments).expect("it is accepted")], BUDGET)[0];
        let start = std::time::Instant::now();
        original.call(self.isa, &mut arguments).expect("it is accepted");
        let ratio = start.elapsed().as_secs_f64() / ours;
        println!("\nThe slides' case takes {}, {ratio:.0}x as fast as the original", show_seconds(ours));
    }

    fn threads(&self) {
        let nests = self.chosen(THREADED);
        let library = self.library(&nests, &["threads"]);
        if self.arguments.build_only {
            return;
        }
        header(&["kernel", "size", "one thread", "two threads", "gain"]);
        let mut gains = Vec::new();
        for nest in nests {
            let seconds = with_threads(2, || {
                let case = nest.case(library.function(&format!("{}_auto", nest.name)), usize::MAX);
                let mut shared =
                    case.version_of(library.function(&format!("{}_threads", nest.name)), self.isa);
                race(&mut [&mut case.version(self.isa), &mut shared], 4 * BUDGET)
            });
            let (one, two, gain) =
                (show_seconds(seconds[0]), show_seconds(seconds[1]), seconds[0] / seconds[1]);
            println!("| {} | {} | {one} | {two} | {gain:.2}x |", nest.name, nest.size);
            gains.push((nest.name, gain));
        }
        summary("Two threads over one", &gains);
    }
}

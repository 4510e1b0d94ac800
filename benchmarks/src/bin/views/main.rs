//! Times each kernel under each view against copy-then-call, the thesis's method and `ndarray`.

mod arrays;
mod cases;
mod chart;
mod thesis;

use std::path::PathBuf;
use std::time::Duration;

use benchmarks::harness::{
    Library, Purpose, Timed, cpu_isas, geometric_mean, memory_bandwidth, race, show_seconds,
};
use benchmarks::{built, processor, project};
use cases::{Kernel, Size, View};
use clap::Parser;
use locality_build::tool::{Manifest, Options};
use locality_core::target::Isa;

#[derive(Parser)]
#[command(about = "Times kernel x view x size against copy-then-call")]
struct Args {
    /// Only these kernels.
    #[arg(long, value_delimiter = ',')]
    kernel: Vec<String>,
    /// Only these views.
    #[arg(long, value_delimiter = ',')]
    view: Vec<View>,
    /// Only this size.
    #[arg(long)]
    size: Option<Size>,
    /// The instruction set, if not the best that the CPU has.
    #[arg(long)]
    isa: Option<String>,
    /// Five kernels in other styles, in place of the classic ones.
    #[arg(long)]
    fresh: bool,
    /// Compile into the cache, and time nothing.
    #[arg(long)]
    build_only: bool,
    /// Write the chart to this file.
    #[arg(long)]
    chart: Option<PathBuf>,
}

/// Our speed over each rival's in one case.
struct Row {
    view: View,
    over_copying: f64,
    /// `None` where the thesis forbids the view.
    over_thesis: Option<f64>,
}

struct Libraries {
    ours: Library,
    thesis: Library,
    isa: Isa,
}

fn main() {
    let args = Args::parse();
    let is_wanted =
        |kernel: &&Kernel| args.kernel.is_empty() || args.kernel.iter().any(|name| name == kernel.name);
    let kernels: Vec<&Kernel> =
        if args.fresh { cases::FRESH } else { cases::CLASSIC }.iter().filter(is_wanted).collect();
    let views = if args.view.is_empty() { View::ALL.to_vec() } else { args.view.clone() };
    let isa = cpu_isas().into_iter().rfind(|isa| args.isa.as_ref().is_none_or(|name| name == isa.name()));
    let (Some(isa), false) = (isa, kernels.is_empty()) else {
        eprintln!("error: no such kernel, or an instruction set that this CPU lacks");
        std::process::exit(2);
    };
    let libraries = build(&kernels, &views, isa);
    if args.build_only {
        return;
    }
    let sizes = args.size.map_or(vec![Size::Small, Size::Large], |size| vec![size]);
    let bandwidth = sizes.contains(&Size::Large).then(memory_bandwidth);
    let machine = format!("{}, one thread, {}", processor(), isa.name());
    println!(
        "{machine}{}\n",
        bandwidth.map_or(String::new(), |bytes| format!(", memory {:.1} GB/s", bytes / 1e9))
    );
    println!(
        "{:<15}{:<13}{:<6}{:>9}{:>9}{:>10}{:>11}{:>11}",
        "kernel", "view", "size", "time", "vs copy", "vs thesis", "bandwidth", "vs ndarray"
    );
    let mut rows = Vec::new();
    for kernel in kernels {
        for &view in &views {
            rows.extend(sizes.iter().map(|&size| measure(&libraries, kernel, view, size, bandwidth)));
        }
    }
    summarise(&rows, &views, &machine, args.chart);
}

fn build(kernels: &[&Kernel], views: &[View], isa: Isa) -> Libraries {
    let entries: String = kernels.iter().map(|kernel| kernel.manifest(views)).collect();
    let manifest =
        built(Manifest::parse(&format!("kernels:\n{entries}"), locality_kernels::path("views.yaml")));
    let project = project(manifest, &Options { isas: Some(vec![isa]), ..Options::default() });
    let generated = built(project.generate());
    let pasted: Vec<_> = generated.iter().map(|kernel| thesis::pasted(&project, kernel)).collect();
    let [ours, thesis] =
        [generated, pasted].map(|kernels| built(Library::load(&project, &kernels, Purpose::Timing)));
    Libraries { ours, thesis, isa }
}

/// Times one case, and prints its line.
fn measure(libraries: &Libraries, kernel: &Kernel, view: View, size: Size, bandwidth: Option<f64>) -> Row {
    const BUDGET: Duration = Duration::from_millis(40);
    let (name, isa) = (kernel.variant(view), libraries.isa);
    let case = libraries
        .ours
        .function(&name)
        .case(&kernel.recipe(size))
        .unwrap_or_else(|why| panic!("{name}: {why}"));
    if size == Size::Small {
        case.verify(isa).unwrap_or_else(|wrong| panic!("{wrong}"));
    }
    let is_scaled = matches!(view, View::Scale | View::VectorScale | View::ByteWindow);
    let mut thesis =
        (!(is_scaled && kernel.rereads())).then(|| case.version_of(libraries.thesis.function(&name), isa));
    let mut peer = arrays::peer(kernel, view, size);
    let (mut ours, mut copying) = (case.version(isa), case.copy_then_call());
    let mut contenders: Vec<&mut dyn Timed> = vec![&mut ours, &mut copying];
    contenders.extend(thesis.as_mut().map(|thesis| thesis as &mut dyn Timed));
    contenders.extend(peer.as_mut().map(|peer| peer as &mut dyn Timed));
    let seconds = race(&mut contenders, BUDGET);

    let over = |position: usize| seconds[position] / seconds[0];
    let times = |ratio: Option<f64>| ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.2}x"));
    let share = bandwidth.filter(|_| size == Size::Large).map(|most| case.bytes() as f64 / seconds[0] / most);
    let row = Row { view, over_copying: over(1), over_thesis: thesis.is_some().then(|| over(2)) };
    println!(
        "{:<15}{:<13}{:<6}{:>9}{:>9}{:>10}{:>11}{:>11}",
        kernel.name,
        view.name(),
        size.name(),
        show_seconds(seconds[0]),
        times(Some(row.over_copying)),
        times(row.over_thesis),
        share.map_or("-".to_owned(), |share| format!("{:.0}%", 100.0 * share)),
        times(peer.is_some().then(|| over(seconds.len() - 1))),
    );
    row
}

fn summarise(rows: &[Row], views: &[View], machine: &str, chart: Option<PathBuf>) {
    let mean = |view: Option<View>, ratio: &dyn Fn(&Row) -> Option<f64>| {
        geometric_mean(rows.iter().filter(|row| view.is_none_or(|view| view == row.view)).filter_map(ratio))
    };
    println!("\n{:<15}{:>9}{:>10}", "geometric mean", "vs copy", "vs thesis");
    let mut bars = Vec::new();
    for view in views.iter().copied().map(Some).chain([None]) {
        let (name, over_copying) =
            (view.map_or("all", View::name), mean(view, &|row| Some(row.over_copying)));
        println!("{name:<15}{over_copying:>8.2}x{:>9.2}x", mean(view, &|row| row.over_thesis));
        bars.push((name, [over_copying, mean(view, &|row| Some(row.over_copying / row.over_thesis?))]));
    }
    let slow = rows.iter().filter(|row| row.over_copying < 0.95).count();
    let least = rows.iter().map(|row| row.over_copying).fold(f64::INFINITY, f64::min);
    println!("\n{slow} of {} cases are under 0.95x of copy-then-call; the least is {least:.2}x", rows.len());
    if let Some(path) = chart {
        let caption =
            format!("Geometric mean over {} cases of each view. {machine}.", rows.len() / views.len());
        std::fs::write(&path, chart::svg(&bars, &caption))
            .unwrap_or_else(|why| panic!("{}: {why}", path.display()));
    }
}

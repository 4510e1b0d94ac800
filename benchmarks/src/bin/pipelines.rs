//! `loops: auto` on the image pipelines of `kernels/pipelines`, against compilers and Halide.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use benchmarks::built;
use benchmarks::harness::{
    Case, Compiled, Data, Peer, Placement, Recipe, Timed, chosen_isa, geometric_mean, race, show_seconds,
    with_threads,
};
use clap::Parser;
use locality_build::tool::{Manifest, Options, Project};
use locality_core::interface::CFile;
use locality_core::ir::{CType, ParamKind};
use locality_core::target::Isa;

/// Times each pipeline, and prints a table in Markdown. `LOCALITY_ISA` chooses the version.
#[derive(Parser)]
struct Arguments {
    /// The pipelines to time [default: all]
    kernels: Vec<String>,
    /// A Python that has the package `halide`. Without one, Halide's columns are left out
    #[arg(long, default_value = "python3")]
    python: String,
    /// Also time `threads: true` on two threads
    #[arg(long)]
    threads: bool,
}

const WIDTH: usize = 2560;
const HEIGHT: usize = 1536;
const BUDGET: Duration = Duration::from_millis(700);

/// Halide's pipelines have other borders, so results are compared this far inside them.
const BORDER: usize = 16;

/// Calls Halide's `PIPELINE` for `f(in, out, w, h, ...)`, in the convention of generated code.
const CALLER: &str = "
#include <stdint.h>
typedef union { void *p; int64_t i; float f; } word;
typedef struct { int32_t min, extent, stride; uint32_t flags; } dimension;
typedef struct {
    uint64_t device; void *interface, *host; uint64_t flags;
    uint8_t code, bits; uint16_t lanes; int32_t dimensions; dimension *dim; void *padding;
} buffer;
int PIPELINE(buffer *in, buffer *out, float scalar), halide_set_num_threads(int);
int call(void *context, const word *words) {
    int w = words[4].i, h = words[5].i, row = (words[1].i < w * h ? 1 : words[1].i / (w * h)) * w;
    dimension from[2] = {{0, row, 1}, {0, h, row}}, to[2] = {{0, w, 1}, {0, h, w}};
    buffer in = {.host = words[0].p, .lanes = 1, .dimensions = 2, .dim = from};
    buffer out = {.host = words[2].p, .lanes = 1, .dimensions = 2, .dim = to};
    halide_set_num_threads(1);
    return PIPELINE(&in, &out, words[6].f);
}";

fn main() {
    let arguments = Arguments::parse();
    let mut manifest = built(Manifest::load(locality_kernels::manifest("pipelines")));
    manifest
        .kernels
        .retain(|it| arguments.kernels.is_empty() || arguments.kernels.contains(&it.request.name.value));
    for kernel in manifest.kernels.iter_mut().map(|kernel| &mut kernel.request).filter(|_| arguments.threads)
    {
        let mut variant = kernel.variants[0].clone();
        (variant.name.value, variant.threads) = (format!("{}_threads", kernel.name.value), true);
        kernel.variants.push(variant);
    }
    let isa = chosen_isa();
    let options = Options { isas: Some(vec![isa]), ..Options::default() };
    let (project, library) =
        (benchmarks::project(manifest.clone(), &options), benchmarks::library(manifest.clone(), &options));
    let compiler = Peer::installed(&benchmarks::cache()).remove(0);
    println!("{}, {} version, {WIDTH} x {HEIGHT}\n", benchmarks::processor(), isa.name());
    let columns = [
        &format!("{} {}", compiler.compiler, compiler.flags),
        "Halide by hand",
        "Halide's autoscheduler",
        "two threads",
    ];
    println!("| pipeline | `auto` | {} |\n|---|--:|--:|--:|--:|--:|", columns.join(" | "));
    let mut all: [Vec<f64>; 4] = Default::default();
    for entry in &manifest.kernels {
        let name = &entry.request.name.value;
        let recipe = Recipe::new(WIDTH, 0).data(Data::Small).set("w", WIDTH as f64).set("h", HEIGHT as f64);
        let mut case =
            library.function(&format!("{name}_auto")).case(&recipe).expect("the sizes are accepted");
        case.verify(isa).unwrap_or_else(|wrong| panic!("{wrong}"));
        // Halide writes the borders too.
        case.arguments.resize("out", WIDTH * HEIGHT);
        let length = case.arguments.slice("in").len().max(WIDTH * HEIGHT);
        case.arguments.resize("in", length);
        let mut peers = vec![built(compiler.original(entry, library.function(name)))];
        peers.extend(halide(&arguments.python, &project, name, isa).into_iter().flatten());
        peers[1..].iter().for_each(|peer| assert!(agrees(&case, *peer), "Halide's `{name}` does other work"));
        let mut ours = case.version(isa);
        // SAFETY: each does the same work, on slices that hold whole frames.
        let mut others: Vec<_> = peers.iter().map(|peer| unsafe { case.timed(*peer, false) }).collect();
        let original = race(&mut [&mut others[0]], Duration::ZERO)[0];
        let mut contenders: Vec<&mut dyn Timed> = vec![&mut ours];
        contenders.extend(others[1..].iter_mut().map(|other| other as &mut dyn Timed));
        let seconds = race(&mut contenders, BUDGET);
        let shared = arguments.threads.then(|| {
            with_threads(2, || {
                race(
                    &mut [&mut case.version_of(library.function(&format!("{name}_threads")), isa)],
                    BUDGET / 2,
                )[0]
            })
        });
        let ratio = |theirs: Option<&f64>| theirs.map(|theirs| theirs / seconds[0]);
        let ratios = [
            ratio(Some(&original)),
            ratio(seconds.get(1)),
            ratio(seconds.get(2)),
            shared.map(|it| seconds[0] / it),
        ];
        all.iter_mut().zip(ratios).for_each(|(column, ratio)| column.extend(ratio));
        println!("| `{name}` | {} | {}", show_seconds(seconds[0]), cells(ratios));
    }
    println!("| geometric mean | | {}", cells(all.map(|it| (!it.is_empty()).then(|| geometric_mean(it)))));
}

fn cells(ratios: [Option<f64>; 4]) -> String {
    ratios.map(|ratio| ratio.map_or("|".to_owned(), |ratio| format!("{ratio:.2}x |"))).join(" ")
}

/// Halide's pipeline with the schedule by hand and with the autoscheduler's, if it is installed.
fn halide(python: &str, project: &Project, name: &str, isa: Isa) -> Option<[Compiled; 2]> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("halide/pipelines.py");
    // Linked libraries are kept by the paths of their objects, so each text of the script has its own.
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(std::fs::read(&script).ok()?);
    let folder = benchmarks::cache().join(format!("halide-{}-{digest:x}", isa.name()));
    std::fs::create_dir_all(&folder).ok()?;
    if !folder.join(format!("{name}_auto.o")).exists() {
        let made = Command::new(python).arg(&script).arg(&folder).args([isa.name(), name]).output().ok()?;
        let complaint = String::from_utf8_lossy(&made.stderr);
        made.status.success().then_some(()).or_else(|| {
            eprintln!("no Halide: {}", complaint.lines().last().unwrap_or_default());
            None
        })?;
    }
    Some(["hand", "auto"].map(|schedule| {
        let symbol = format!("{name}_{schedule}");
        let caller = CFile {
            name: "caller.c".to_owned(),
            text: CALLER.replace("PIPELINE", &symbol),
            flags: Vec::new(),
        };
        let objects =
            [built(project.toolchain.compile(&caller)), folder.join(symbol + ".o"), folder.join("runtime.o")];
        let path = built(project.toolchain.link_shared(&objects));
        // SAFETY: `CALLER` defines `call` with this type. The library stays loaded for good.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path).expect("Halide's code loads")));
            *library.get::<Compiled>(b"call").expect("it has its caller")
        }
    }))
}

/// Whether a peer gives the expected image inside the borders, up to rounding.
fn agrees(case: &Case, peer: Compiled) -> bool {
    let arguments = case.arguments.placed(Placement::Start);
    let words = [arguments.words(), vec![0]].concat();
    // SAFETY: the words point at whole frames, and the peer does not use its context.
    unsafe { peer(std::ptr::null_mut(), words.as_ptr()) };
    let (found, expected) = (arguments.slice("out").values(), case.expected.slice("out").values());
    let is_float = matches!(&case.function.entry.signature.params[1].kind, ParamKind::Slice { element: CType::Scalar(it), .. } if it.is_float());
    let tolerance =
        if is_float { 1e-3 * expected.iter().fold(0.0, |most, it| it.abs().max(most)) } else { 0.0 };
    let mut inside =
        (BORDER..HEIGHT - BORDER).flat_map(|y| (BORDER..WIDTH - BORDER).map(move |x| y * WIDTH + x));
    inside.all(|at| (found[at] - expected[at]).abs() <= tolerance)
}

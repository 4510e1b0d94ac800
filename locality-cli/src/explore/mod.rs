//! `locality explore`: searches small instances of a kernel for orders with fewer cache misses, by
//! the method of Claudia Leopold's "Regularity Considerations in Instance-Based Locality
//! Optimization".

mod affine;
mod generalise;
mod instance;
mod listing;
mod locality;
mod moves;
mod operation;
mod regularity;
mod report;
mod search;

use std::path::PathBuf;

use locality_build::tool::{KernelEntry, Manifest, Options, Sources};
use locality_core::analysis::interpret::Arguments;
use locality_core::diagnostic::{Located, Result};
use locality_core::ir::{Binding, Program};
use locality_core::pipeline::{counted_loops, on_deep_stack};
use locality_core::request::{Kernel, Math, Target, Variant};
use locality_core::schedule::Session;

use self::generalise::generalise;
use self::instance::Instance;
use self::listing::listing;
use self::locality::Model;
use self::regularity::Structure;
pub use self::report::{Choice, Report};
use self::search::{Found, Search, Weights};
use crate::console;
use crate::selection::{Scalars, Workspace, error};

/// Search a small instance of a kernel for orders of its statements with fewer cache misses
#[derive(clap::Args)]
pub struct Args {
    /// The C source
    file: PathBuf,
    /// The function in it
    #[arg(short, long)]
    function: String,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    scalars: Scalars,
    /// The elements that the cache holds
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    capacity: u32,
    /// The elements in a cache line
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    line: u32,
    #[command(flatten)]
    weights: Weights,
    /// With `fast`, floating-point sums may be reordered
    #[arg(long, default_value = "exact", value_parser = ["exact", "fast"])]
    math: String,
    /// Another seed gives another search
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let report = explore(args)?;
    if args.json {
        console::print_json(&report)
    } else {
        console::print(&report)
    }
    Ok(())
}

pub fn explore(args: &Args) -> Result<Report> {
    if !args.capacity.is_multiple_of(args.line) {
        return Err(error(format!(
            "--capacity {} is not a whole number of lines of {}",
            args.capacity, args.line
        ))
        .into());
    }
    let (kernel, target) = preprocessed(args)?;
    let variant =
        Variant { math: if args.math == "fast" { Math::Fast } else { Math::Exact }, ..Variant::default() };
    on_deep_stack(|| {
        let session = counted_loops(&kernel, &target, &variant)?;
        search(args, &session)
    })
}

fn preprocessed(args: &Args) -> Result<(Kernel, Target)> {
    let name = Located::nowhere(args.function.clone());
    let entry = KernelEntry {
        request: Kernel { name: name.clone(), function: name, ..Kernel::default() },
        sources: Sources {
            files: vec![Located::nowhere(args.file.clone())],
            include_dirs: args.include.iter().cloned().map(Located::nowhere).collect(),
            ..Sources::default()
        },
        ..KernelEntry::default()
    };
    let workspace = Workspace::new(Manifest::default(), &Options::default())?;
    Ok((workspace.project.preprocess(&entry)?, workspace.project.target))
}

fn search(args: &Args, session: &Session) -> Result<Report> {
    let arguments = arguments(&session.program, &args.scalars)?;
    let instance = Instance::unroll(&session.program, &arguments, session.variant.math == Math::Fast)?;
    let model = Model::new(&instance, args.capacity, args.line);
    console::progress(format!("searching the orders of {} statements", instance.statements.len()));
    let (front, chosen) = Search::new(&instance, &model, args.weights, args.seed).run();
    let fewest = f64::from(front[0].locality.misses.max(1));
    let choice = |Found { order, locality, regularity }: &Found| Choice {
        misses: locality.misses,
        regularity: *regularity,
        p2: (100.0 * f64::from(locality.misses.max(1)) / fewest - 1e-9).ceil() / 100.0,
        loops: listing(&instance, order, &Structure::of(&instance, order, args.weights.p0).nodes),
        needs_fast_math: !instance.exact_dependences.allow(order),
        steps: generalise(session, &instance, &arguments, order).into(),
    };
    Ok(Report::new(
        instance.statements.len(),
        model.locality(&instance.source_order()).misses,
        front.iter().map(choice).collect(),
        chosen,
    ))
}

/// Every integer parameter needs a value.
fn arguments(program: &Program, scalars: &Scalars) -> Result<Arguments> {
    let vars = program.params.iter().filter_map(|(param, binding)| match binding {
        Binding::Var(var) => Some((param.name.as_str(), program[*var].ty.scalar)),
        Binding::Buffer(_) => None,
    });
    let known: Vec<&str> = vars.clone().map(|(name, _)| name).collect();
    let given = |name: &str| scalars.set.iter().rfind(|(set, _)| set == name).map(|(_, value)| *value);
    let mut errors = Vec::new();
    for (name, _) in scalars.set.iter().filter(|(name, _)| !known.contains(&name.as_str())) {
        errors.push(error(format!("the function has no scalar parameter `{name}`")).suggest(name, &known));
    }
    for (name, scalar) in vars.filter(|(_, scalar)| !scalar.is_float()) {
        if given(name).is_none_or(|value| scalar.wrap(value as i128) as f64 != value) {
            let message = format!("`{name}` needs a value of type {}", scalar.name());
            errors.push(error(message).help(format!("give a small one, such as --set {name}=4")));
        }
    }
    if errors.is_empty() {
        Ok(Arguments::by_name(program, |name| given(name).map(|value| value as i64)))
    } else {
        Err(errors)
    }
}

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

use locality_core::analysis::interpret::Arguments;
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::ir::Program;
use locality_core::pipeline::{counted_loops, on_deep_stack};
use locality_core::request::{Math, Variant};
use locality_core::schedule::Session;

use self::generalise::generalise;
use self::instance::Instance;
use self::listing::listing;
use self::locality::Model;
use self::regularity::Structure;
pub use self::report::{Choice, Report};
use self::search::{Found, Search, Weights};
use crate::console;
use crate::scalars::{Scalars, given};
use crate::source::Source;

/// Search a small instance of a kernel for orders of its statements with fewer cache misses
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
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
    /// Print JSON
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
    let Args { capacity, line, .. } = args;
    if !capacity.is_multiple_of(*line) {
        let message = format!("--capacity {capacity} is not a whole number of lines of {line}");
        return Err(Diagnostic::unlocated(message).into());
    }
    let (workspace, kernel) = args.source.preprocess()?;
    let variant =
        Variant { math: if args.math == "fast" { Math::Fast } else { Math::Exact }, ..Variant::default() };
    on_deep_stack(|| {
        let session = counted_loops(&kernel, &workspace.project.target, &variant)?;
        search(args, &session)
    })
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
    let params = program.params.iter().filter_map(|(param, _)| Some((param.name.as_str(), param.scalar()?)));
    scalars.check_names(&params.clone().map(|(name, _)| name).collect())?;
    let mut errors = Vec::new();
    for (name, scalar) in params.filter(|(_, scalar)| !scalar.is_float()) {
        if given(&scalars.set, name).is_none_or(|value| scalar.wrap(value as i128) as f64 != value) {
            let error = Diagnostic::unlocated(format!("`{name}` needs a value of type {}", scalar.name()));
            errors.push(error.help(format!("give a small one, such as --set {name}=4")));
        }
    }
    let value = |name: &str| given(&scalars.set, name).map(|value| value as i64);
    if errors.is_empty() { Ok(Arguments::by_name(program, value)) } else { Err(errors) }
}

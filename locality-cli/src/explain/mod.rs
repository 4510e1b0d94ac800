//! `locality explain`.

mod call;
mod explainer;
mod html;
mod picture;
mod report;
mod sizes;
mod text;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use locality_build::tool::{Options, write_atomically};
use locality_core::diagnostic::Result;
use locality_core::pipeline::on_deep_stack;
use locality_core::target::Isa;
use serde_json::json;

use self::explainer::Explainer;
pub use self::report::Note;
use crate::console;
use crate::harness::chosen_isa;
use crate::selection::Selection;

/// Show what was done to each function, and why
///
/// It gives the Rust signature and the lengths needed, the checks left at run time, what is fused
/// or staged, the dependences, the loop steps (as YAML to paste into `loops:`) and those rejected,
/// and the estimated cache misses and energy before and after. Where scalars are given, it also makes
/// that call and says which version and guards it takes.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The version to explain [default: the one that a program would run here]
    #[arg(long, value_parser = isa_parser())]
    isa: Option<Isa>,
    /// Also print the generated C
    #[arg(long, visible_alias = "code")]
    c: bool,
    /// Write one page, with the source beside the result and pictures of the accesses
    #[arg(long, value_name = "FILE.html", value_parser = page_path, conflicts_with = "json")]
    html: Option<PathBuf>,
}

fn isa_parser() -> impl TypedValueParser<Value = Isa> {
    let names = PossibleValuesParser::new(Isa::X86.map(Isa::name));
    names.try_map(|name| Isa::X86.into_iter().find(|isa| isa.name() == name).ok_or("no such ISA"))
}

/// `--html kernels.yaml` must not overwrite the manifest.
fn page_path(path: &str) -> std::result::Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    if is_page { Ok(path.into()) } else { Err("give the page to write, with a name that ends in .html") }
}

pub fn run(args: &Args) -> Result<()> {
    let (workspace, generated) = args.selection.generate(Options::default())?;
    let explainer = Explainer {
        project: &workspace.project,
        isa: args.isa.unwrap_or_else(chosen_isa),
        set: &args.selection.scalars.set,
        with_c: args.c || args.html.is_some(),
        with_pictures: args.html.is_some(),
    };
    let mut reports = Vec::new();
    for (entry, generated) in workspace.project.manifest.kernels.iter().zip(&generated) {
        console::progress(format!("explaining {}", generated.kernel.name.value));
        reports.extend(on_deep_stack(|| explainer.kernel(entry, generated))?);
    }
    // A variant that was asked for by name is shown without its original.
    if let Some(name) = args.selection.name().filter(|name| reports.iter().all(|it| it.kernel != *name)) {
        reports.retain(|report| report.name == name);
    }

    if let Some(path) = &args.html {
        write_atomically(path, html::page(&workspace.project.manifest.path, &reports))?;
        console::print(format!("wrote {}", path.display()));
    } else if args.selection.json {
        console::print_json(&json!({"functions": reports}));
    } else {
        console::print(reports.iter().map(text::show).collect::<Vec<_>>().join("\n").trim_end());
    }
    Ok(())
}

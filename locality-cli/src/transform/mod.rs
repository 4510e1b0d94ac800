//! `locality transform`.

mod request;

use std::path::{Path, PathBuf};

use locality_build::tool::write_atomically;
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::pipeline::standalone::{Standalone, standalone};

use self::request::{Groups, Transformation};
use crate::console;
use crate::source::{Source, identifier};
use crate::workspace::Workspace;

/// Add a transformed copy of a function to a C file
///
/// OUT.c gets all of IN.c, then the new function, with the transformation written into each
/// access. It is ordinary C with no checks, and can be fed back in to combine transformations.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  locality transform -t stride -f blur -o 'src,dst' blur.c strided.c")]
pub struct Args {
    /// What to do to the parameters
    #[arg(short, long)]
    transformation: Transformation,
    #[command(flatten)]
    source: Source,
    /// The name of the new function [default: FUNCTION_prime]
    #[arg(short = 'p', long = "function_prime", alias = "function-prime", value_name = "NEW_NAME", value_parser = identifier)]
    new_name: Option<String>,
    /// The pointer parameters, as in 'x,y;z': each group between semicolons shares what is added
    #[arg(short = 'o', long = "options", value_name = "GROUPS")]
    groups: Groups,
    /// Overwrite OUT.c if it exists
    #[arg(short = 'y')]
    overwrite: bool,
    /// The C to write
    #[arg(value_name = "OUT.c")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let Args { source, transformation, groups, output, .. } = args;
    if !args.overwrite && output.symlink_metadata().is_ok() {
        return Err(Diagnostic::unlocated(format!("`{}` exists", output.display()))
            .help("`-y` overwrites it")
            .into());
    }
    let (workspace, kernel) = source.preprocess()?;
    let (function, target) = (&source.function, &workspace.project.target);
    let name = args.new_name.clone().unwrap_or_else(|| format!("{function}_prime"));
    let (variant, declared) = request::variant(&kernel, &name, *transformation, groups, target)?;
    let Standalone { text, features } = standalone(&kernel, &variant, &declared, target)?;

    let unreadable = |why| Diagnostic::unlocated(format!("cannot read `{}`: {why}", source.file.display()));
    let mut c = std::fs::read(&source.file).map_err(unreadable)?;
    c.extend(format!("\n\n/* {function} with {transformation} on {groups}. */\n{text}").bytes());
    check_it_compiles(&workspace, source, &c, &features)?;
    // Through a link, the file that it names is replaced.
    write_atomically(&output.canonicalize().unwrap_or(output.clone()), &c)?;
    console::print(format!("wrote `{name}` to {}", output.display()));
    Ok(())
}

/// The new name may be taken, or one of the file's macros may spoil the new code.
fn check_it_compiles(workspace: &Workspace, source: &Source, c: &[u8], features: &[String]) -> Result<()> {
    let (toolchain, trial) = (&workspace.project.toolchain, workspace.folder.path().join("trial.c"));
    write_atomically(&trial, c)?;
    let mut command = toolchain.source_command();
    command.arg("-iquote").arg(Path::new(".").join(&source.file).with_file_name(""));
    for folder in &source.include_dirs {
        command.arg("-I").arg(folder);
    }
    command.args(features.iter().map(|feature| format!("-m{feature}"))).arg("-fsyntax-only").arg(trial);
    toolchain.run(&mut command).map(drop).map_err(|errors| {
        let refusal = Diagnostic::unlocated(format!("the result would not compile: {}", errors[0].message));
        refusal.help("if the new function's name is taken, give another with `-p`").into()
    })
}

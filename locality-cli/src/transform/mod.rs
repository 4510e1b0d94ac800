//! `locality transform`.

mod request;

use std::path::{Path, PathBuf};

use locality_build::tool::{KernelEntry, Manifest, Options, Project, Sources, write_atomically};
use locality_core::diagnostic::{Located, Result};
use locality_core::request::Kernel;
use locality_core::standalone::{Standalone, standalone};

use crate::console;
use crate::selection::{error, temporary_folder};
use request::{Groups, Transformation, identifier};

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
    /// The function to transform
    #[arg(short, long, value_parser = identifier)]
    function: String,
    /// The name of the new function [default: FUNCTION_prime]
    #[arg(short = 'p', long = "function_prime", alias = "function-prime", value_name = "NEW_NAME", value_parser = identifier)]
    new_name: Option<String>,
    /// The pointer parameters, as in 'x,y;z': each group between semicolons shares what is added
    #[arg(short = 'o', long = "options", value_name = "GROUPS")]
    groups: Groups,
    /// A folder of headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Overwrite OUT.c if it exists
    #[arg(short = 'y')]
    overwrite: bool,
    /// The C that defines the function
    #[arg(value_name = "IN.c")]
    input: PathBuf,
    /// The C to write
    #[arg(value_name = "OUT.c")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    if !args.overwrite && args.output.symlink_metadata().is_ok() {
        return Err(error(format!("`{}` exists", args.output.display())).help("`-y` overwrites it").into());
    }
    let folder = temporary_folder()?;
    let project = Project::new(Manifest::default(), &Options::default(), folder.path())?;
    let kernel = project.preprocess(&entry(args))?;
    let name = args.new_name.clone().unwrap_or_else(|| format!("{}_prime", args.function));
    let (variant, declared) =
        request::variant(&kernel, &name, args.transformation, &args.groups, &project.target)?;
    let Standalone { text, features } = standalone(&kernel, &variant, &declared, &project.target)?;

    let read = std::fs::read(&args.input);
    let mut c = read.map_err(|why| error(format!("cannot read `{}`: {why}", args.input.display())))?;
    let (function, transformation, groups) = (&args.function, args.transformation, &args.groups);
    c.extend(format!("\n\n/* {function} with {transformation} on {groups}. */\n{text}").bytes());
    let trial = folder.path().join("trial.c");
    write_atomically(&trial, &c)?;
    check_it_compiles(&project, args, &trial, &features)?;
    // Through a link, the file that it names is replaced.
    write_atomically(&args.output.canonicalize().unwrap_or(args.output.clone()), &c)?;
    console::print(format!("wrote `{name}` to {}", args.output.display()));
    Ok(())
}

fn entry(args: &Args) -> KernelEntry {
    let function = Located::nowhere(args.function.clone());
    let sources = Sources {
        files: vec![Located::nowhere(args.input.clone())],
        include_dirs: args.include_dirs.iter().cloned().map(Located::nowhere).collect(),
        ..Sources::default()
    };
    KernelEntry {
        request: Kernel { name: function.clone(), function, ..Kernel::default() },
        sources,
        ..Default::default()
    }
}

/// The new name may be taken, or one of the file's macros may spoil the new code.
fn check_it_compiles(project: &Project, args: &Args, trial: &Path, features: &[String]) -> Result<()> {
    let mut command = project.toolchain.command();
    command.arg("-iquote").arg(Path::new(".").join(&args.input).with_file_name(""));
    args.include_dirs.iter().for_each(|folder| _ = command.arg("-I").arg(folder));
    command.args(features.iter().map(|feature| format!("-m{feature}"))).arg("-fsyntax-only").arg(trial);
    project.toolchain.run(&mut command).map(drop).map_err(|errors| {
        let refusal = error(format!("the result would not compile: {}", errors[0].message));
        refusal.help("if the new function's name is taken, give another with `-p`").into()
    })
}

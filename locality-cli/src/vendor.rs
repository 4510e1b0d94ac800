//! `locality vendor`.

use std::path::PathBuf;

use clap::{Args as _, FromArgMatches};
use locality_build::tool::{Manifest, Options, vendor};
use locality_core::diagnostic::Result;
use locality_core::request::IslUse;

use crate::workspace::Workspace;
use crate::{check, console};

/// Run `check`, then write the generated C and Rust for every target beside the manifest
///
/// Commit and publish the folder, NAME.generated. A build then only compiles it, and
/// `locality-build` can do without its default features.
#[derive(clap::Args)]
pub struct Args {
    /// The manifest
    #[arg(default_value = "kernels.yaml")]
    manifest: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let manifest = Manifest::salvage(&args.manifest)?;
    let words = ["check".as_ref(), "--".as_ref(), args.manifest.as_os_str()];
    let matches = check::Args::augment_args(clap::Command::new("check")).get_matches_from(words);
    check::run(&check::Args::from_arg_matches(&matches).expect("they were matched for these arguments"))?;

    let options = Options { isl: IslUse::Required, progress: console::progress, ..Options::default() };
    let workspace = Workspace::new(manifest, &options)?;
    let (folder, warnings) = vendor(&workspace.project)?;
    console::report(&warnings);
    console::print(format!("wrote {}", folder.display()));
    Ok(())
}

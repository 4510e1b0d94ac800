//! The arguments of `transform` and `explore`, which name a C function with no manifest.

use std::path::PathBuf;

use locality_build::tool::{KernelEntry, Manifest, Options, Sources};
use locality_core::diagnostic::{self, Located};
use locality_core::request::Kernel;

use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Source {
    /// The C that defines the function
    #[arg(value_name = "IN.c")]
    pub file: PathBuf,
    /// The function
    #[arg(short, long, value_parser = identifier)]
    pub function: String,
    /// A folder of headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
}

impl Source {
    pub fn preprocess(&self) -> diagnostic::Result<(Workspace, Kernel)> {
        let name = Located::nowhere(self.function.clone());
        let entry = KernelEntry {
            request: Kernel { name: name.clone(), function: name, ..Kernel::default() },
            sources: Sources {
                files: vec![Located::nowhere(self.file.clone())],
                include_dirs: self.include_dirs.iter().cloned().map(Located::nowhere).collect(),
                ..Sources::default()
            },
            ..KernelEntry::default()
        };
        let workspace = Workspace::new(Manifest::default(), &Options::default())?;
        let kernel = workspace.project.preprocess(&entry)?;
        Ok((workspace, kernel))
    }
}

pub fn identifier(text: &str) -> Result<String, String> {
    let name = text.trim();
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_word && name.starts_with(|c: char| !c.is_ascii_digit()) {
        true => Ok(name.to_owned()),
        false => Err(format!("`{name}` is not a C identifier")),
    }
}

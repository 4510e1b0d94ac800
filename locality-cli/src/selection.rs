//! The arguments that say which manifest, functions and scalars a command is about.

use std::path::{Path, PathBuf};

use locality_build::tool::{Generated, Manifest, Options, Project};
use locality_core::diagnostic::{Diagnostic, Location, Result};
use locality_core::interface::ParamKind;
use tempfile::TempDir;

use crate::console;
use crate::harness::{Library, Purpose};

const DEFAULT_MANIFEST: &str = "kernels.yaml";

#[derive(clap::Args)]
pub struct Selection {
    /// The manifest [default: kernels.yaml]
    pub manifest: Option<PathBuf>,
    /// Only this variant, or this kernel and its variants
    #[arg(value_name = "VARIANT")]
    pub name: Option<String>,
}

/// A project that builds in a temporary folder.
pub struct Workspace {
    pub project: Project,
    _folder: TempDir,
}

pub fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(&Location::default(), message)
}

/// For the compiler's files. It is removed when it is dropped.
pub fn temporary_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("locality-").tempdir();
    folder.map_err(|why| error(format!("cannot make a temporary folder: {why}")).into())
}

impl Selection {
    /// A lone argument that is a bare name, and no file, names a variant of the default manifest.
    fn resolved(&self) -> (&Path, Option<&str>) {
        let is_bare = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || c == '_');
        let first = self.manifest.as_deref().unwrap_or(Path::new(DEFAULT_MANIFEST));
        match (first.to_str().filter(is_bare), &self.name) {
            (Some(name), None) if !first.is_file() => (Path::new(DEFAULT_MANIFEST), Some(name)),
            (_, name) => (first, name.as_deref()),
        }
    }

    /// The kernel or variant that was asked for.
    pub fn name(&self) -> Option<&str> {
        self.resolved().1
    }

    /// Reads the manifest and keeps what was selected.
    pub fn open(&self, options: &Options) -> Result<Workspace> {
        let (path, name) = self.resolved();
        let mut manifest = Manifest::load(path)?;
        if let Some(name) = name {
            let known: Vec<String> = manifest.names().map(|name| name.value.clone()).collect();
            if !known.iter().any(|known| known == name) {
                let message = format!("{} has no kernel or variant `{name}`", path.display());
                return Err(error(message).suggest(name, known).into());
            }
            manifest.retain(|other| other == name);
        }
        Workspace::new(manifest, options)
    }
}

impl Workspace {
    pub fn new(manifest: Manifest, options: &Options) -> Result<Workspace> {
        let folder = temporary_folder()?;
        Ok(Workspace { project: Project::new(manifest, options, folder.path())?, _folder: folder })
    }

    /// Rewrites the kernels and prints their warnings.
    pub fn generate(&self) -> Result<Vec<Generated>> {
        console::progress("rewriting");
        let generated = self.project.generate()?;
        console::report(&generated.iter().flat_map(|it| it.rewritten.warnings.clone()).collect::<Vec<_>>());
        Ok(generated)
    }

    /// Builds the kernels to be called with `scalars`, each of which must name a parameter.
    pub fn library(&self, scalars: &Scalars, purpose: Purpose) -> Result<Library> {
        let generated = self.generate()?;
        scalars.check_names(&generated)?;
        console::progress("compiling");
        Library::load(&self.project, &generated, purpose)
    }
}

#[derive(clap::Args)]
pub struct Scalars {
    /// Give a scalar argument, in place of a guess or of `sizes:` in the manifest
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment)]
    pub set: Vec<(String, f64)>,
}

fn assignment(text: &str) -> std::result::Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as n=1000")?;
    let value = value.trim().parse().map_err(|_| format!("`{value}` is not a number"))?;
    Ok((name.trim().to_owned(), value))
}

impl Scalars {
    pub fn check_names(&self, generated: &[Generated]) -> Result<()> {
        let entries =
            generated.iter().flat_map(|it| it.rewritten.variants.iter().chain([&it.rewritten.original]));
        let scalars = entries.flat_map(|entry| &entry.signature.params);
        let scalars = scalars.filter(|param| matches!(param.kind, ParamKind::Value(_)));
        let known: std::collections::BTreeSet<&str> = scalars.map(|param| param.name.as_str()).collect();
        match self.set.iter().find(|(name, _)| !known.contains(name.as_str())) {
            Some((name, _)) => {
                Err(error(format!("no function has a scalar parameter `{name}`")).suggest(name, known).into())
            }
            None => Ok(()),
        }
    }
}

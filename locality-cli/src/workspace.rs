//! Where a command builds.

use locality_build::tool::{Manifest, Options, Project};
use locality_core::diagnostic::{Diagnostic, Result};
use tempfile::TempDir;

/// A project in a temporary folder, which goes when this is dropped.
pub struct Workspace {
    pub project: Project,
    pub folder: TempDir,
}

impl Workspace {
    pub fn new(manifest: Manifest, options: &Options) -> Result<Workspace> {
        let folder = tempfile::Builder::new().prefix("locality-").tempdir();
        let folder =
            folder.map_err(|why| Diagnostic::unlocated(format!("cannot make a temporary folder: {why}")))?;
        Ok(Workspace { project: Project::new(manifest, options, folder.path())?, folder })
    }
}

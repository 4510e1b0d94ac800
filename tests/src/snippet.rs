//! C and a manifest that a test holds as text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use locality_build::tool::{Generated, Manifest, Options, Project, render, write_atomically};
use locality_cli::harness::{Library, Purpose, cpu_isas};
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::target::Isa;

use crate::{built, cache};

pub struct Snippet {
    /// Holds the files, and is named after their contents.
    pub folder: PathBuf,
    /// At first, every ISA of this CPU.
    pub options: Options,
}

impl Snippet {
    /// The manifest names the C as `kernel.c`.
    pub fn new(c: &str, manifest: &str) -> Snippet {
        Snippet::of_files(&[("kernel.c", c), ("kernels.yaml", manifest)])
    }

    /// One function, and its variants as a YAML map in flow style: `{fast: {}}`.
    pub fn kernel(c: &str, function: &str, variants: &str) -> Snippet {
        Snippet::new(c, &format!("kernels:\n  {function}:\n    source: kernel.c\n    variants: {variants}\n"))
    }

    /// Names and contents, among them `kernels.yaml`.
    pub fn of_files(files: &[(&str, &str)]) -> Snippet {
        let mut hasher = DefaultHasher::new();
        files.hash(&mut hasher);
        let folder = cache().join(format!("snippet-{:016x}", hasher.finish()));
        std::fs::create_dir_all(&folder).unwrap();
        files.iter().for_each(|(name, text)| built(write_atomically(&folder.join(name), text)));
        Snippet { folder, options: Options { isas: Some(cpu_isas()), ..Options::default() } }
    }

    pub fn isas(mut self, isas: &[Isa]) -> Snippet {
        self.options.isas = Some(isas.to_vec());
        self
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.folder.join("kernels.yaml")
    }

    /// Cache sizes that the manifest does not state are the defaults, so that snapshots hold on any machine.
    pub fn project(&self) -> Result<Project> {
        let manifest = Manifest::load(self.manifest_path())?;
        let mut project = Project::new(manifest, &self.options, &cache())?;
        project.target.machine = project.manifest.machine.completed(false);
        Ok(project)
    }

    /// Rewrites it, and compiles nothing.
    pub fn generate(&self) -> Result<Vec<Generated>> {
        self.project()?.generate()
    }

    #[track_caller]
    pub fn library(&self) -> Library {
        built(Library::build(&built(self.project()), Purpose::Checking))
    }

    /// The messages as a user sees them, with paths relative to the snippet.
    pub fn render(&self, diagnostics: &[Diagnostic]) -> String {
        self.relative(&render(diagnostics, false))
    }

    pub fn relative(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.folder.display()), "")
    }
}

//! What a build script calls, and what it then tells Cargo.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fmt};

use crate::base::{self, Diagnostic, render};
use crate::files::{digest, write_atomically};
use crate::options::Options;
use crate::toolchain::{Toolchain, watch_environment};
use crate::vendored::{self, Vendored};

/// Builds one manifest, with options.
///
/// ```no_run
/// locality_build::Builder::new("kernels.yaml").define("TAPS", "5").require_isl().build();
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `build` or `try_build`"]
pub struct Builder {
    manifest: PathBuf,
    name: Option<String>,
    include_dirs: Vec<PathBuf>,
    defines: BTreeMap<String, String>,
    options: Options,
}

/// Why a build failed. It displays as every diagnostic, each on its line of the user's source.
pub struct Error {
    text: String,
}

/// What a build hands to Cargo.
#[derive(Default)]
struct Outcome {
    rust: String,
    /// The objects and their compiler, unless nothing is compiled.
    compiled: Option<(Vec<PathBuf>, Toolchain)>,
    /// The files and folders that it read.
    inputs: Vec<PathBuf>,
    warnings: Vec<Diagnostic>,
}

impl Builder {
    /// The path is relative to the crate's `Cargo.toml`.
    pub fn new(manifest: impl AsRef<Path>) -> Builder {
        Builder {
            manifest: manifest.as_ref().to_owned(),
            name: None,
            include_dirs: Vec::new(),
            defines: BTreeMap::new(),
            options: Options::default(),
        }
    }

    /// Writes `OUT_DIR/NAME.rs`, in place of a file that is named after the manifest.
    pub fn name(mut self, name: impl Into<String>) -> Builder {
        self.name = Some(name.into());
        self
    }

    /// Adds a folder of headers for every kernel, after those of the manifest.
    pub fn include_dir(mut self, folder: impl AsRef<Path>) -> Builder {
        self.include_dirs.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro for every kernel. It wins over the manifest's `defines`.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Builder {
        self.defines.insert(name.into(), value.into());
        self
    }

    /// Uses this gcc or clang, whatever `CC` says.
    pub fn compiler(mut self, program: impl AsRef<Path>) -> Builder {
        self.options.compiler = Some(program.as_ref().to_owned());
        self
    }

    /// Fails on a machine without the isl library, where loop steps that need it would otherwise
    /// be skipped with a warning. A vendored build never needs isl.
    #[cfg_attr(not(feature = "rewriter"), allow(unused_mut))]
    pub fn require_isl(mut self) -> Builder {
        #[cfg(feature = "rewriter")]
        {
            self.options.isl = locality_core::request::IslUse::Required;
        }
        self
    }

    /// Builds. On failure it prints every diagnostic and exits with status 1.
    pub fn build(self) {
        if let Err(error) = self.try_build() {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    /// Writes the Rust module, compiles the C, and tells Cargo what to link and what to watch.
    ///
    /// # Errors
    ///
    /// A mistake in the manifest or the C, a missing compiler, or a file that cannot be written.
    pub fn try_build(self) -> Result<(), Error> {
        self.run().map_err(|diagnostics| Error { text: render(&diagnostics, false).trim_end().to_owned() })
    }

    fn run(&self) -> base::Result<()> {
        let Some(out_dir) = env::var_os("OUT_DIR").map(PathBuf::from) else {
            return Err(Diagnostic::unlocated("`OUT_DIR` is not set")
                .help("call this from `build.rs`")
                .into());
        };
        println!("cargo::rerun-if-changed={}", self.manifest.display());

        let name = self.claim_name()?;
        let unique = digest((crate_identity(&out_dir), &name));
        let options = Options {
            target: env::var("TARGET").ok(),
            host: env::var("HOST").ok(),
            symbol_prefix: format!("lc{}_", &unique[..10]),
            ..self.options.clone()
        };
        let folder = out_dir.join(format!("{name}.locality"));
        let built = match self.compile_vendored(&options, &folder)? {
            Ok(built) => built,
            Err(why) => self.rewrite(&options, &folder, &why)?,
        };
        write_atomically(&out_dir.join(format!("{name}.rs")), &built.rust)?;

        // Only now, since Cargo prints a failed script's output above its errors.
        println!("cargo::rerun-if-env-changed=DOCS_RS");
        if built.compiled.is_some() {
            watch_environment(&options, &folder);
        }
        // A file that the script itself writes is always newer than the script's start.
        let vendored = Some(vendored::folder_of(&self.manifest)).filter(|folder| folder.is_dir());
        for input in built.inputs.iter().chain(&vendored).filter(|input| !input.starts_with(&out_dir)) {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        for line in render(&built.warnings, false).trim_end().lines() {
            println!("cargo::warning={}", line.trim_start_matches("warning: "));
        }
        if let Some((objects, toolchain)) = built.compiled.filter(|(objects, _)| !objects.is_empty()) {
            let library = format!("{}kernels", options.symbol_prefix);
            toolchain.archive(&library, &objects)?;
            println!("cargo::rustc-link-search=native={}", folder.display());
            println!("cargo::rustc-link-lib=static={library}");
        }
        Ok(())
    }

    /// The inner error says why the vendored folder cannot be used.
    fn compile_vendored(&self, options: &Options, folder: &Path) -> base::Result<Result<Outcome, String>> {
        let vendored = match Vendored::open(&self.manifest, &options.symbol_prefix) {
            Ok(vendored) if self.defines.is_empty() && self.include_dirs.is_empty() => vendored,
            Ok(_) => {
                return Ok(Err(
                    "lacks the macros and folders of `build.rs`: move them to the manifest".to_owned()
                ));
            }
            Err(why) => return Ok(Err(why)),
        };
        let inputs = vendored.inputs().collect();
        if is_for_docs() {
            return Ok(vendored.module_for_docs().map(|rust| Outcome { rust, inputs, ..Outcome::default() }));
        }
        let toolchain = Toolchain::find_any(options, folder)?;
        match vendored
            .module(toolchain.kind())
            .and_then(|rust| Ok((rust, vendored.files(&toolchain, has_feature)?)))
        {
            Ok((rust, files)) => {
                let compiled = Some((vendored::compile(&toolchain, files)?, toolchain));
                Ok(Ok(Outcome { rust, compiled, inputs, warnings: Vec::new() }))
            }
            Err(why) => Ok(Err(why)),
        }
    }

    #[cfg(not(feature = "rewriter"))]
    fn rewrite(&self, _: &Options, _: &Path, unusable: &str) -> base::Result<Outcome> {
        let error = vendored::stale(&self.manifest, unusable);
        Err(error.help("with its default features, `locality-build` needs no such folder").into())
    }

    /// `unusable` says why not to take the vendored folder.
    #[cfg(feature = "rewriter")]
    fn rewrite(&self, options: &Options, folder: &Path, unusable: &str) -> base::Result<Outcome> {
        let project = crate::project::Project::new(self.load()?, options, folder)?;
        let mut built = if is_for_docs() {
            let generated = project.generate()?;
            let sources = generated.iter().flat_map(|it| &it.kernel.sources);
            let inputs = sources.flat_map(|source| crate::preprocess::files_read(source)).collect();
            Outcome { rust: project.module(&generated)?, inputs, ..Outcome::default() }
        } else {
            let built = crate::incremental::build(&project, folder)?;
            let (compiled, inputs) = (Some((built.objects, project.toolchain)), Vec::from_iter(built.inputs));
            Outcome { rust: built.rust, compiled, inputs, warnings: built.warnings }
        };
        if vendored::folder_of(&self.manifest).is_dir() {
            let severity = locality_core::diagnostic::Severity::Warning;
            built.warnings.push(Diagnostic { severity, ..vendored::stale(&self.manifest, unusable) });
        }
        Ok(built)
    }

    #[cfg(feature = "rewriter")]
    fn load(&self) -> base::Result<crate::manifest::Manifest> {
        use crate::manifest::{Manifest, Switch};
        use locality_core::diagnostic::Located;

        let mut manifest = Manifest::salvage(&self.manifest)?;
        for kernel in &mut manifest.kernels {
            kernel.sources.include_dirs.extend(self.include_dirs.iter().cloned().map(Located::nowhere));
            kernel.sources.defines.extend(self.defines.clone());
        }
        if manifest.ndarray == Switch::On
            || matches!(&manifest.ndarray, Switch::Feature(name) if has_feature(name))
        {
            crate::companion::add_companions(&mut manifest);
        }
        Ok(manifest)
    }

    /// The name of the output, which no other manifest of this build script may have.
    fn claim_name(&self) -> base::Result<String> {
        static CLAIMED: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
        let stem = self.manifest.file_stem().unwrap_or_default().to_string_lossy();
        let name = self.name.clone().unwrap_or_else(|| stem.into_owned());
        let mut claimed = CLAIMED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let owner = claimed.entry(name.clone()).or_insert_with(|| self.manifest.clone());
        if *owner == self.manifest {
            return Ok(name);
        }
        let message =
            format!("`{}` and `{}` would both write `{name}.rs`", owner.display(), self.manifest.display());
        Err(Diagnostic::unlocated(message).help("give one another with `Builder::name`").into())
    }
}

/// What tells this crate from the others of a program, wherever its build lies on the disk.
///
/// Cargo names the folder above `OUT_DIR` uniquely. Other build systems name `OUT_DIR` itself after
/// the crate, or neither, and set only Cargo's variables.
fn crate_identity(out_dir: &Path) -> impl Hash {
    let describes_it = |name: &str| {
        matches!(name, "CARGO_PKG_NAME" | "CARGO_PKG_VERSION") || name.starts_with("CARGO_FEATURE_")
    };
    let variables = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_it));
    (Vec::from_iter(out_dir.iter().rev().take(2)), BTreeMap::from_iter(variables))
}

/// Cargo keeps a separate `OUT_DIR` for each set of features.
fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase().replace('-', "_"))).is_some()
}

/// Whether this is a build of docs.rs, which links nothing.
fn is_for_docs() -> bool {
    env::var_os("DOCS_RS").is_some()
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// The same as `Display`, since `unwrap` and a `main` that returns an error print this.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\n{self}")
    }
}

impl std::error::Error for Error {}

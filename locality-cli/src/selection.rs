//! The arguments of `check`, `bench` and `explain`, which say what part of a manifest they are about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locality_build::tool::{Contents, Generated, Manifest, Options};
use locality_core::diagnostic::{Diagnostic, Result, Severity};
use locality_core::ir::ParamKind;
use locality_core::pipeline::is_defect;
use locality_core::request::Text;

use crate::console;
use crate::harness::{Library, Purpose};
use crate::scalars::Scalars;
use crate::workspace::Workspace;

const DEFAULT_MANIFEST: &str = "kernels.yaml";

#[derive(clap::Args)]
pub struct Selection {
    /// The manifest [default: kernels.yaml]
    manifest: Option<PathBuf>,
    /// Only this variant, or this kernel and its variants
    #[arg(value_name = "VARIANT")]
    name: Option<String>,
    #[command(flatten)]
    pub scalars: Scalars,
    /// Give what is in an array, as in plan=4,64,4,16 or plan=FILE
    #[arg(long, value_name = "NAME=NUMBERS", value_parser = contents)]
    data: Vec<(Text, Contents)>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

fn contents(text: &str) -> std::result::Result<(Text, Contents), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("expected NAME=NUMBERS or NAME=FILE, such as plan=4,64")?;
    let [name, value] = [name, value].map(|text| Text::nowhere(text.trim().to_owned()));
    Ok((name, Contents::new(&value, Path::new(""))))
}

/// Fails if `data` names a parameter that none of these kernels has, or one that holds no array.
fn check_arrays<'a>(
    data: &[(Text, Contents)],
    kernels: impl IntoIterator<Item = &'a Generated>,
) -> Result<()> {
    let params =
        kernels.into_iter().flat_map(|it| it.rewritten.entries()).flat_map(|it| &it.signature.params);
    let arrays = params.filter(|it| it.scalar().is_none() && it.kind != ParamKind::Permutation);
    let arrays: BTreeSet<&str> = arrays.map(|it| it.name.as_str()).collect();
    let Some((name, _)) = data.iter().find(|(name, _)| !arrays.contains(name.value.as_str())) else {
        return Ok(());
    };
    let message = format!("there is no array or struct parameter `{}`", name.value);
    Err(Diagnostic::error(&name.location, message).suggest(&name.value, &arrays).into())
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

    /// Rewrites what was selected, and prints its warnings.
    pub fn generate(&self, options: Options) -> Result<(Workspace, Vec<Generated>)> {
        let mut workspace =
            Workspace::new(self.manifest()?, &Options { progress: console::progress, ..options })?;
        let generated = workspace.project.generate()?;
        let warnings = generated.iter().flat_map(|it| it.rewritten.warnings.clone());
        let (defects, warnings): (Vec<_>, Vec<_>) = warnings.partition(is_defect);
        console::report(&warnings);
        if !defects.is_empty() {
            return Err(defects
                .into_iter()
                .map(|defect| Diagnostic { severity: Severity::Error, ..defect })
                .collect());
        }
        let entries = generated.iter().flat_map(|it| it.rewritten.entries());
        let params = entries.flat_map(|entry| &entry.signature.params);
        let scalars = params.filter(|param| matches!(param.kind, ParamKind::Value(_)));
        self.scalars.check_names(&scalars.map(|param| param.name.as_str()).collect::<BTreeSet<_>>())?;
        check_arrays(&self.data, &generated)?;
        for (entry, generated) in workspace.project.manifest.kernels.iter_mut().zip(&generated) {
            // With one variant selected, the parameters that the others add are not known.
            if self.name().is_none_or(|name| name == entry.request.name.value) {
                check_arrays(&entry.data, [generated])?;
            }
            entry.data.extend(self.data.iter().cloned());
        }
        Ok((workspace, generated))
    }

    /// The same, compiled and loaded.
    pub fn load(&self, options: Options, purpose: Purpose) -> Result<(Workspace, Library)> {
        let (workspace, generated) = self.generate(options)?;
        let library = Library::load(&workspace.project, &generated, purpose)?;
        Ok((workspace, library))
    }

    fn manifest(&self) -> Result<Manifest> {
        let (path, name) = self.resolved();
        let mut manifest = Manifest::salvage(path)?;
        let Some(name) = name else { return Ok(manifest) };
        // A name is also missing where its entry has a mistake, which is then the thing to report.
        let handles = manifest.kernels.iter().filter_map(|entry| Some(&entry.request.handle.as_ref()?.name));
        if manifest.mistakes.is_empty() && manifest.names().chain(handles).all(|known| known.value != name) {
            let error =
                Diagnostic::unlocated(format!("{} has no kernel or variant `{name}`", path.display()));
            return Err(error.suggest(name, manifest.names().map(|known| &known.value)).into());
        }
        manifest.retain(|other| other == name);
        Ok(manifest)
    }
}

//! Builds a project into Rust and objects, redoing only the kernels that changed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::CFile;
use locality_core::pipeline::rewrite;
use locality_core::request::Kernel;

use crate::files::{digest, write_atomically};
use crate::jobs::in_parallel;
use crate::manifest::KernelEntry;
use crate::preprocess::files_read;
use crate::project::{Generated, Project};
use crate::rust::{self, Items};

/// Separates the parts of a record. Neither Rust text nor a file name holds one.
const SEPARATOR: &str = "\0";

/// Everything that a build script hands to Cargo.
pub struct Built {
    pub rust: String,
    pub objects: Vec<PathBuf>,
    /// Sources and headers.
    pub inputs: BTreeSet<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

/// One kernel, from the last build or just rewritten.
struct Part {
    items: Items,
    objects: Vec<PathBuf>,
    /// What is still to be compiled.
    files: Vec<CFile>,
    /// Where the next build looks for it, if it may be used again.
    record: Option<PathBuf>,
    inputs: BTreeSet<PathBuf>,
    warnings: Vec<Diagnostic>,
}

/// `folder` is the project's, and this build is its only user.
pub fn build(project: &Project, folder: &Path) -> Result<Built> {
    let parts = in_parallel(&project.manifest.kernels, |entry| part(project, entry, folder))?;
    let rust = rust::module(project, &parts.iter().map(|part| &part.items).collect::<Vec<_>>())?;
    project.compile(&parts.iter().flat_map(|part| part.files.iter().cloned()).collect::<Vec<_>>())?;

    let mut built = Built { rust, objects: Vec::new(), inputs: BTreeSet::new(), warnings: Vec::new() };
    let mut in_use = BTreeSet::new();
    for part in parts {
        if let Some(record) = part.record {
            write_record(&record, &part.items, &part.objects)?;
            in_use.insert(record);
        }
        in_use.extend(part.objects.iter().flat_map(|object| [object.clone(), object.with_extension("c")]));
        built.objects.extend(part.objects);
        built.inputs.extend(part.inputs);
        built.warnings.extend(part.warnings);
    }
    for stale in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !in_use.contains(&stale.path()) {
            fs::remove_file(stale.path()).ok();
        }
    }
    Ok(built)
}

fn part(project: &Project, entry: &KernelEntry, folder: &Path) -> Result<Part> {
    let kernel = project.preprocess(entry)?;
    let inputs = kernel.sources.iter().flat_map(|source| files_read(source)).collect();
    let record = folder.join(format!("{}.kernel", key(project, entry, &kernel)));
    if let Some((items, objects)) = read_record(&record, folder) {
        return Ok(Part {
            items,
            objects,
            files: Vec::new(),
            record: Some(record),
            inputs,
            warnings: Vec::new(),
        });
    }
    let generated = Generated { rewritten: rewrite(&kernel, &project.target)?, kernel };
    let files = project.c_files(&generated);
    let items = Items::new(project, entry, &generated)?;
    // The key leaves out lines of the manifest, so what mentions one is not kept.
    let manifest = format!("{}:", project.manifest.path.file_name().unwrap_or_default().to_string_lossy());
    let warnings = generated.rewritten.warnings;
    let is_reusable = warnings.is_empty() && !files.iter().any(|file| file.text.contains(&manifest));
    let objects = files.iter().map(|file| project.toolchain.object_path(file)).collect();
    Ok(Part { items, objects, files, record: is_reusable.then_some(record), inputs, warnings })
}

/// Changes with anything that a kernel's output depends on, the rewriter itself included.
fn key(project: &Project, entry: &KernelEntry, kernel: &Kernel) -> String {
    let rewriter = std::env::current_exe().and_then(fs::metadata).and_then(|file| file.modified()).ok();
    let settings = (format!("{:?}", project.target), project.toolchain.identity(), &project.manifest.ndarray);
    digest((rewriter, settings, &entry.digest, &kernel.sources))
}

fn write_record(path: &Path, items: &Items, objects: &[PathBuf]) -> Result<()> {
    let Items { functions, sys, arrays, types } = items;
    let objects = objects.iter().filter_map(|object| object.file_name()?.to_str());
    let parts: Vec<&str> =
        [functions, sys, arrays, types].map(String::as_str).into_iter().chain(objects).collect();
    write_atomically(path, parts.join(SEPARATOR))
}

fn read_record(path: &Path, folder: &Path) -> Option<(Items, Vec<PathBuf>)> {
    let text = fs::read_to_string(path).ok()?;
    let mut parts = text.split(SEPARATOR).map(String::from);
    let items =
        Items { functions: parts.next()?, sys: parts.next()?, arrays: parts.next()?, types: parts.next()? };
    let objects: Vec<PathBuf> = parts.map(|name| folder.join(name)).collect();
    objects.iter().all(|object| object.exists()).then_some((items, objects))
}

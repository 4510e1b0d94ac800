//! Builds a project into Rust and objects, redoing only the kernels that changed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::{CFile, Linkage};
use locality_core::pipeline::{front_end, on_deep_stack, rewrite};
use locality_core::request::Kernel;

use crate::comment::comment_above;
use crate::files::{digest, write_atomically};
use crate::jobs::in_parallel;
use crate::manifest::KernelEntry;
use crate::original::edited;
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

/// What a build keeps of one kernel for the next.
struct Record {
    /// A digest of the preprocessed sources.
    sources: String,
    /// A digest of the part of them that the kernel reaches.
    reached: String,
    items: Items,
    objects: Vec<PathBuf>,
}

/// One kernel, from the last build or just rewritten.
struct Part {
    record: Record,
    /// Where the next build looks for the record, if it may be used again.
    path: Option<PathBuf>,
    /// What is still to be compiled.
    files: Vec<CFile>,
    inputs: BTreeSet<PathBuf>,
    warnings: Vec<Diagnostic>,
}

/// `folder` is the project's, and this build is its only user.
pub fn build(project: &Project, folder: &Path) -> Result<Built> {
    let parts = in_parallel(&project.manifest.kernels, |entry| part(project, entry, folder))?;
    let rust = rust::module(project, &parts.iter().map(|part| &part.record.items).collect::<Vec<_>>())?;
    project.compile(&parts.iter().flat_map(|part| part.files.iter().cloned()).collect::<Vec<_>>())?;

    let mut built = Built { rust, objects: Vec::new(), inputs: BTreeSet::new(), warnings: Vec::new() };
    let mut in_use = BTreeSet::new();
    for Part { record, path, inputs, warnings, .. } in parts {
        if let Some(path) = path {
            record.write(&path)?;
            in_use.insert(path);
        }
        in_use.extend(record.objects.iter().flat_map(|object| [object.clone(), object.with_extension("c")]));
        built.objects.extend(record.objects);
        built.inputs.extend(inputs);
        built.warnings.extend(warnings);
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
    let inputs: BTreeSet<PathBuf> = kernel.sources.iter().flat_map(|source| files_read(source)).collect();
    // Preprocessing drops comments, and one of them is in the rustdoc.
    let sources = digest((&kernel.sources, Vec::from_iter(inputs.iter().map(|file| fs::read(file).ok()))));
    let path = folder.join(format!("{}.kernel", key(project, entry)));
    // Kernels often share a file, and an edit to one leaves the others as they were.
    let reaches_the_same = |old: &Record| {
        let linkage = on_deep_stack(|| front_end(&kernel, &project.target).map(|(_, linkage)| linkage));
        linkage.is_ok_and(|linkage| reached_digest(&kernel, &linkage) == old.reached)
    };
    if let Some(old) =
        Record::read(&path, folder).filter(|old| old.sources == sources || reaches_the_same(old))
    {
        let record = Record { sources, ..old };
        return Ok(Part { record, path: Some(path), files: Vec::new(), inputs, warnings: Vec::new() });
    }
    let generated = Generated { rewritten: rewrite(&kernel, &project.target)?, kernel };
    let files = project.c_files(&generated);
    let record = Record {
        sources,
        reached: reached_digest(&generated.kernel, &generated.rewritten.linkage),
        items: Items::new(project, entry, &generated),
        objects: files.iter().map(|file| project.toolchain.object_path(file)).collect(),
    };
    // The key leaves out lines of the manifest, so what mentions one is not kept.
    let manifest = format!("{}:", project.manifest.path.file_name().unwrap_or_default().to_string_lossy());
    let warnings = generated.rewritten.warnings;
    let is_reusable = warnings.is_empty() && !files.iter().any(|file| file.text.contains(&manifest));
    Ok(Part { record, path: is_reusable.then_some(path), files, inputs, warnings })
}

/// Changes with anything but the C that a kernel's output depends on, the rewriter itself included.
fn key(project: &Project, entry: &KernelEntry) -> String {
    let rewriter = std::env::current_exe().and_then(fs::metadata).and_then(|file| file.modified()).ok();
    let settings = (format!("{:?}", project.target), project.toolchain.identity(), &project.manifest.ndarray);
    digest((rewriter, settings, &entry.digest))
}

fn reached_digest(kernel: &Kernel, linkage: &Linkage) -> String {
    let sources = kernel.sources.iter().enumerate();
    let reached = Vec::from_iter(sources.map(|(position, source)| edited(source, position, linkage)));
    digest((reached, comment_above(&linkage.location)))
}

impl Record {
    fn write(&self, path: &Path) -> Result<()> {
        let Record { sources, reached, items: Items { functions, sys, arrays, types, allocates }, objects } =
            self;
        let allocates = &allocates.to_string();
        let texts = [sources, reached, functions, sys, arrays, types, allocates].map(String::as_str);
        let objects = objects.iter().filter_map(|object| object.file_name()?.to_str());
        write_atomically(path, Vec::from_iter(texts.into_iter().chain(objects)).join(SEPARATOR))
    }

    /// `None` unless it is whole and its objects are still there.
    fn read(path: &Path, folder: &Path) -> Option<Record> {
        let text = fs::read_to_string(path).ok()?;
        let mut parts = text.split(SEPARATOR).map(String::from);
        let (sources, reached) = (parts.next()?, parts.next()?);
        let items = Items {
            functions: parts.next()?,
            sys: parts.next()?,
            arrays: parts.next()?,
            types: parts.next()?,
            allocates: parts.next()?.parse().ok()?,
        };
        let objects: Vec<PathBuf> = parts.map(|name| folder.join(name)).collect();
        objects.iter().all(|object| object.exists()).then_some(Record { sources, reached, items, objects })
    }
}

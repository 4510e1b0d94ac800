//! A manifest with a compiler: the steps from sources to objects.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use locality_core::diagnostic::Result;
use locality_core::interface::{CFile, Entry, Linkage, Rewritten};
use locality_core::pipeline::{front_end, on_deep_stack, rewrite};
use locality_core::request::{Kernel, Target, Variant};
use locality_core::target::Isa;

use crate::jobs::in_parallel;
use crate::manifest::{KernelEntry, Manifest};
use crate::options::Options;
use crate::original::{exporting_files, original_files};
use crate::preprocess::preprocess;
use crate::rust;
use crate::toolchain::Toolchain;

/// What the rewriter made of one kernel.
#[derive(Clone, Debug)]
pub struct Generated {
    /// The request, with its preprocessed sources.
    pub kernel: Kernel,
    /// The safe original and the variants.
    pub rewritten: Rewritten,
}

impl Generated {
    /// What was asked for and what came of it: the safe original, then each variant.
    pub fn functions(&self) -> impl Iterator<Item = (Variant, &Entry)> {
        [self.kernel.first_variant()]
            .into_iter()
            .chain(self.kernel.variants.clone())
            .zip(self.rewritten.entries())
    }
}

/// A manifest that is ready to be built.
#[derive(Clone)]
pub struct Project {
    /// What to build.
    pub manifest: Manifest,
    /// What the rewriter is told about the compiler and the machine.
    pub target: Target,
    /// The compiler, and the folder that serves as its cache.
    pub toolchain: Toolchain,
    /// As in [`Options`].
    pub progress: fn(String),
}

impl Project {
    /// Finds the compiler. Everything is written under `folder`, which processes may share.
    ///
    /// A manifest that has mistakes fails with those and with the mistakes of its other kernels.
    pub fn new(manifest: Manifest, options: &Options, folder: &Path) -> Result<Project> {
        let toolchain = Toolchain::find(options, folder)?;
        let layout = toolchain.data_layout()?;
        let is_clang = toolchain.predefined("__clang_major__").is_some();
        let is_x86_64 = toolchain.predefined("__x86_64__").is_some();
        let row = Isa::FOR_TARGETS.into_iter().find(|(kind, _)| *kind == toolchain.kind());
        let all_isas = row.map_or(vec![Isa::Portable], |(_, isas)| isas.to_vec());
        let target = Target {
            isas: options.isas.clone().unwrap_or(all_isas),
            machine: manifest.machine.completed(options.is_native()),

            layout,
            is_clang,
            is_vendored: false,
            is_x86: is_x86_64 || toolchain.predefined("__i386__").is_some(),
            symbol_prefix: options.symbol_prefix.clone(),
            isl: options.isl,
        };
        let project = Project { manifest, target, toolchain, progress: options.progress };
        match project.manifest.mistakes.as_slice() {
            [] => Ok(project),
            mistakes => Err([mistakes, &project.generate().err().unwrap_or_default()].concat()),
        }
    }

    /// The request for one kernel, with its sources filled in.
    pub fn preprocess(&self, entry: &KernelEntry) -> Result<Kernel> {
        Ok(Kernel { sources: preprocess(&entry.sources, &self.toolchain)?, ..entry.request.clone() })
    }

    /// Preprocesses and rewrites every kernel, in the manifest's order.
    pub fn generate(&self) -> Result<Vec<Generated>> {
        self.for_each("rewriting", &self.manifest.kernels, |entry| {
            let kernel = self.preprocess(entry)?;
            Ok(Generated { rewritten: rewrite(&kernel, &self.target)?, kernel })
        })
    }

    /// The Rust module for what [`Project::generate`] gave.
    pub fn module(&self, generated: &[Generated]) -> Result<String> {
        let kernels = self.manifest.kernels.iter().zip(generated);
        let items =
            Vec::from_iter(kernels.map(|(entry, generated)| rust::Items::new(self, entry, generated)));
        rust::module(self, &Vec::from_iter(&items))
    }

    /// All the C of one kernel: the untouched sources, the safe original and the variants.
    pub fn c_files(&self, Generated { kernel, rewritten }: &Generated) -> Vec<CFile> {
        let mut files = original_files(kernel, rewritten, &self.target);
        // Otherwise `#pragma clang loop vectorize(enable)` lets clang reorder a sum.
        if self.toolchain.predefined("__clang_major__").and_then(|major| major.parse::<u32>().ok())
            >= Some(14)
        {
            for file in &mut files {
                file.flags.extend(["-mllvm", "-hints-allow-reordering=false"].map(String::from));
            }
        }
        files.extend(rewritten.entries().flat_map(|entry| entry.files.iter().cloned()));
        files
    }

    /// The untouched sources of a kernel that another project has rewritten, as this compiler reads them,
    /// and with no flag that holds it to our results.
    pub fn plain_c_files(&self, entry: &KernelEntry, rewritten: &Rewritten) -> Result<Vec<CFile>> {
        let kernel = self.preprocess(entry)?;
        // Other macros may choose C that the front end refuses. Then nothing is left out.
        let whole = Linkage { source: rewritten.linkage.source, ..Linkage::default() };
        let linkage =
            on_deep_stack(|| front_end(&kernel, &self.target)).map_or(whole, |(_, linkage)| linkage);
        Ok(exporting_files(&kernel, &Rewritten { linkage, ..rewritten.clone() }, &self.target, Vec::new()))
    }

    /// Adds a words form of each untouched function of a handle, of which no parameter is fixed, to the
    /// handle's sources. Those come first in `files`.
    pub fn export_methods<'a>(
        &self,
        files: &mut [CFile],
        functions: impl IntoIterator<Item = &'a Generated>,
    ) {
        for Generated { kernel, rewritten } in functions {
            if let Some(state) =
                rewritten.outline.state.as_ref().filter(|_| kernel.first_variant().fixed.is_empty())
            {
                let given = state.given(&rewritten.original.signature);
                files[rewritten.linkage.source].text +=
                    &crate::original::exports(kernel, &given, &rewritten.outline, &self.target);
            }
        }
    }

    /// The object of each file, in order.
    pub fn compile(&self, files: &[CFile]) -> Result<Vec<PathBuf>> {
        let mut longest_first: Vec<_> = files.iter().enumerate().collect();
        longest_first.sort_by_key(|(_, file)| Reverse(file.text.len()));
        let mut objects = self.for_each("compiling", &longest_first, |&(position, file)| {
            Ok((position, self.toolchain.compile(file)?))
        })?;
        objects.sort();
        Ok(objects.into_iter().map(|(_, object)| object).collect())
    }

    /// Works in parallel, and tells how far it is.
    fn for_each<T: Sync, R: Send + Sync>(
        &self,
        doing: &str,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let started = AtomicUsize::new(1);
        in_parallel(items, |item| {
            (self.progress)(format!("[{}/{}] {doing}", started.fetch_add(1, Ordering::Relaxed), items.len()));
            work(item)
        })
    }
}

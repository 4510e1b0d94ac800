//! Compiles what the rewriter generated, with a reference for each function, and loads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use locality_build::tool::{Generated, Project};
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::emit::exact_flags;
use locality_core::interface::{CFile, Entry, Rewritten};
use locality_core::ir::Scalar;
use locality_core::libm::as_c_library;
use locality_core::pipeline::original_symbol;
use locality_core::request::{Libm, Math, Variant};

use super::function::{Function, Original, cpu_has};
use super::reference::tracer::{self, Tracer};
use super::reference::{Plan, Reference, source};

/// The judge stays scalar, since gcc 12's vectoriser has faults of its own.
const CHECKING_FLAGS: [&str; 4] = [
    "-fwrapv",
    "-fsanitize=float-cast-overflow,shift-exponent",
    "-fno-tree-vectorize",
    "-fno-tree-slp-vectorize",
];

/// What a library is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The gather and scatter loops compile at once. In the untouched original signed arithmetic wraps,
    /// and a cast or shift out of range is noted.
    Checking,
    /// Both are as fast as a user would have them, and results are compared with the safe original's.
    Timing,
}

/// The functions of a manifest, ready to call.
pub struct Library {
    /// Each safe original, followed by its variants.
    pub functions: Vec<Function>,
    /// The kernels that cannot be called here, each with the reason.
    pub skipped: Vec<(String, String)>,
    /// The handles, and the kernels that take rows.
    pub sequences: Vec<super::Sequences>,
}

impl Library {
    pub fn build(project: &Project, purpose: Purpose) -> Result<Library> {
        Library::load(project, &project.generate()?, purpose)
    }

    /// Compiles `generated`, which the caller may have edited, for kernels of the project's manifest.
    pub fn load(project: &Project, generated: &[Generated], purpose: Purpose) -> Result<Library> {
        let (mut kernels, mut skipped) = (Vec::new(), Vec::new());
        let mut sequenced = Vec::new();
        for kernel in generated {
            match obstacle(kernel) {
                None if super::sequences::is_sequenced(kernel) => sequenced.push(kernel),
                Some(reason) => skipped.push((kernel.kernel.name.value.clone(), reason)),
                None => kernels.push(Planned::new(kernel)?),
            }
        }
        let mut files: Vec<CFile> = kernels.iter().flat_map(|it| it.plain_files(project, purpose)).collect();
        files.extend(kernels.iter().map(|kernel| kernel.reference_file(purpose)));
        files.push(c_file(
            "undefined",
            include_str!("reference/undefined.c").to_owned(),
            &["-fno-sanitize=all"],
        ));
        let plain_files = files.len();
        files.extend(kernels.iter().flat_map(|kernel| kernel.traced_files(project)));
        files.push(c_file("tracer", tracer::SOURCE.to_owned(), &["-O2", "-fno-sanitize=all"]));

        let objects = project.compile(&files)?;
        let (plain, traced) = objects.split_at(plain_files);
        let linked = |libm: &[PathBuf]| -> Result<_> {
            let link = |objects| open(&project.toolchain.link_shared(&[objects, libm].concat())?);
            Ok(Arc::new([link(plain)?, link(traced)?]))
        };
        let (system, mut builtin) = (linked(&[])?, None);
        let mut functions = Vec::new();
        for kernel in kernels {
            let mut own = kernel.functions(project, &system, purpose)?;
            for position in kernel.with_other_bits() {
                if purpose == Purpose::Timing {
                    // What it is timed against calls the system's functions.
                    own[position].entry.math = Math::Fast;
                    continue;
                }
                let objects = match &builtin {
                    Some(objects) => objects,
                    None => builtin.insert(linked(&project.compile(&builtin_libm())?)?),
                };
                // As in timing, the safe original is the judge: in the untouched C the compiler works out constant powers.
                own[position] = kernel.functions(project, objects, Purpose::Timing)?.swap_remove(position);
            }
            functions.extend(own);
        }
        let groups =
            sequenced.chunk_by(|a, b| a.kernel.handle.is_some() && a.kernel.handle == b.kernel.handle);
        let sequences = groups
            .map(|group| super::Sequences::load(project, group, purpose, &mut skipped))
            .collect::<Result<_>>()?;
        Ok(Library { functions, sequences, skipped })
    }

    /// Whether `function` is an original with variants. One that indexes before its slices can be
    /// called only through a variant's `offset`, so finding no input for it is no failure.
    pub fn has_variants(&self, function: &Function) -> bool {
        self.functions.iter().any(|other| other.kernel == function.name() && !other.is_original())
    }

    /// Panics if there is none of that name.
    pub fn function(&self, name: &str) -> &Function {
        let found = self.functions.iter().find(|function| function.name() == name);
        found.unwrap_or_else(|| panic!("no function `{name}` was loaded"))
    }
}

fn obstacle(Generated { kernel, rewritten }: &Generated) -> Option<String> {
    let missing = rewritten.features.iter().find(|feature| !cpu_has(feature));
    let is_unsafe = kernel.is_unsafe.then(|| "it is `unsafe`, so its arguments cannot be guessed".to_owned());
    is_unsafe.or(missing.map(|feature| format!("this CPU lacks {feature}")))
}

/// One kernel, with the plan of each of its functions.
struct Planned<'a> {
    generated: &'a Generated,
    /// The flag says whether the function has `threads:`.
    plans: Vec<(&'a Entry, Plan, bool)>,
}

impl<'a> Planned<'a> {
    fn new(generated: &'a Generated) -> Result<Self> {
        let plan = |(variant, entry): (Variant, &'a Entry)| {
            let plan = Plan::new(&generated.rewritten.original.signature, &variant, entry);
            Ok((entry, plan.map_err(|why| Diagnostic::error(&variant.name.location, why))?, variant.threads))
        };
        Ok(Planned { generated, plans: generated.functions().map(plan).collect::<Result<_>>()? })
    }

    fn plain_files(&self, project: &Project, purpose: Purpose) -> Vec<CFile> {
        let mut files = project.c_files(self.generated);
        if purpose == Purpose::Checking {
            let untouched = &mut files[..self.generated.kernel.sources.len()];
            untouched.iter_mut().for_each(|file| file.flags.extend(CHECKING_FLAGS.map(String::from)));
        }
        files
    }

    fn reference_file(&self, purpose: Purpose) -> CFile {
        let plans = self.plans.iter().map(|(entry, plan, _)| (*entry, plan));
        reference_file(&self.generated.kernel.name.value, plans, purpose)
    }

    /// Without a view, nothing depends on which elements the original touches.
    fn is_traced(&self) -> bool {
        self.plans.iter().any(|(_, plan, _)| plan.views.iter().any(|view| view.copied))
    }

    fn traced_files(&self, project: &Project) -> Vec<CFile> {
        let mut files = self.plain_files(project, Purpose::Checking);
        files.truncate(if self.is_traced() { self.generated.kernel.sources.len() } else { 0 });
        files.iter_mut().for_each(|file| file.flags.extend(tracer::COMPILE_FLAGS.map(String::from)));
        files
    }

    /// The positions of the functions that are exact but for `libm: builtin`.
    fn with_other_bits(&self) -> impl Iterator<Item = usize> {
        let is_so =
            |(variant, _): (Variant, _)| variant.math == Math::Exact && variant.libm() == Libm::Builtin;
        self.generated
            .functions()
            .map(is_so)
            .enumerate()
            .filter_map(|(position, is_so)| is_so.then_some(position))
    }

    fn functions(
        &self,
        project: &Project,
        objects: &Arc<[libloading::Library; 2]>,
        purpose: Purpose,
    ) -> Result<Vec<Function>> {
        let (Generated { kernel, rewritten }, [plain, traced]) = (self.generated, &**objects);
        let untouched = original_symbol(kernel, &project.target);
        let tracer = || -> Result<Tracer> {
            Ok(Tracer { original: symbol(traced, &untouched)?, watch: symbol(traced, "lc_watch")? })
        };
        let original = Arc::new(Original {
            safe: symbol(plain, &rewritten.original.symbols[0].1)?,
            untouched: symbol(plain, &untouched)?,
            tracer: self.is_traced().then(tracer).transpose()?,
            was_undefined: (purpose == Purpose::Checking)
                .then(|| symbol(plain, "lc_was_undefined"))
                .transpose()?,
            rewritten: Rewritten { variants: Vec::new(), ..rewritten.clone() },
            _objects: objects.clone(),
        });
        let entries = project.manifest.kernels.iter().filter(|it| it.request.name.value == kernel.name.value);
        let contents =
            entries.flat_map(|it| &it.data).map(|(name, it)| Ok((name.value.clone(), it.numbers()?)));
        let contents: BTreeMap<_, _> = contents.collect::<Result<_>>()?;
        let function = |(entry, plan, is_threaded): (&Entry, Plan, bool)| {
            let runs_here =
                entry.symbols.iter().filter(|(isa, _)| isa.features().iter().all(|it| cpu_has(it)));
            let versions = runs_here.map(|(isa, name)| Ok((*isa, symbol(plain, name)?)));
            let stated = project.manifest.kernels.iter().find_map(|kernel| kernel.sizes.get(&entry.name));

            Ok(Function {
                kernel: kernel.name.value.clone(),
                entry: entry.clone(),
                sizes: stated.cloned().unwrap_or_default(),
                contents: contents.clone(),
                is_threaded,
                versions: versions.collect::<Result<_>>()?,
                reference: load_reference(plain, entry, plan)?,
                original: original.clone(),
            })
        };
        self.plans.iter().cloned().map(function).collect()
    }
}

/// The C of the references of some functions.
pub(super) fn reference_file<'a>(
    name: &str,
    plans: impl Iterator<Item = (&'a Entry, &'a Plan)>,
    purpose: Purpose,
) -> CFile {
    let functions = plans.map(|(entry, plan)| source::source(plan, &reference_prefix(entry)));
    let text = source::PRELUDE.to_owned() + &functions.collect::<String>();
    let speed = if purpose == Purpose::Timing { &source::TIMING_FLAGS[..] } else { &["-O0"] };
    c_file(&format!("reference_{name}"), text, &[&source::FLAGS[..], speed].concat())
}

pub(super) fn load_reference(library: &libloading::Library, entry: &Entry, plan: Plan) -> Result<Reference> {
    let name = |part| format!("{}_{part}", reference_prefix(entry));
    Ok(Reference {
        plan,
        fixed: symbol(library, &name("fixed"))?,
        gather: symbol(library, &name("gather"))?,
        scatter: symbol(library, &name("scatter"))?,
        measure: symbol(library, &name("measure"))?,
    })
}

fn reference_prefix(entry: &Entry) -> String {
    format!("reference{}_{}", entry.name.len(), entry.name)
}

fn c_file(name: &str, text: String, flags: &[&str]) -> CFile {
    let flags = exact_flags().into_iter().chain(flags.iter().map(|flag| flag.to_string())).collect();
    CFile { name: format!("{name}.c"), text, flags }
}

/// The built-in math functions as the C compiler makes them, for references to call in place of the system's.
fn builtin_libm() -> [CFile; 2] {
    let flags = ["-O1", "-fno-builtin", "-fno-sanitize=all"];
    [Scalar::F32, Scalar::F64]
        .map(|scalar| c_file(&format!("libm_{}", scalar.name()), as_c_library(scalar), &flags))
}

fn cannot_load(error: libloading::Error) -> Vec<Diagnostic> {
    let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    Diagnostic::unlocated(format!("cannot load the compiled kernels: {cause}")).into()
}

pub(super) fn open(path: &Path) -> Result<libloading::Library> {
    // SAFETY: the library holds kernels and generated code, and none of it runs on loading.
    unsafe { libloading::Library::new(path) }.map_err(cannot_load)
}

pub(super) fn symbol<F: Copy>(library: &libloading::Library, name: &str) -> Result<F> {
    // SAFETY: each caller names the type that the symbol was generated with, and keeps `library` loaded.
    unsafe { library.get::<F>(name.as_bytes()) }.map(|function| *function).map_err(cannot_load)
}

//! `kernels.yaml`, read into requests for the rewriter.

mod contents;
mod handle;
mod hints;
mod kernel;
mod machine;
mod reader;
#[cfg(test)]
mod schema;
mod steps;
#[cfg(test)]
mod tests;
mod transform;
mod yaml;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Located, Location, Result};
use locality_core::request::{Kernel, Text};

use self::kernel::Inherited;
use self::machine::Caches;
use self::reader::Reader;
use self::yaml::{Node, Value};
use crate::files::cannot;
use crate::rust::is_free_for_a_function;

pub use contents::Contents;

const KEYS: [&str; 8] =
    ["kernels", "handles", "include_dirs", "defines", "sizes", "machine", "ndarray", "std"];
const MOST_BYTES: u64 = 4 << 20;

/// A whole manifest. Its paths are joined to the folder of the manifest's own.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// As it was given.
    pub path: PathBuf,
    /// In the file's order, and then each function of each handle.
    pub kernels: Vec<KernelEntry>,
    /// The cache sizes that it states.
    pub machine: Caches,
    /// Whether variants also take `ndarray` views.
    pub(crate) ndarray: Switch,
    /// Whether it says `std: false`.
    pub(crate) is_no_std: bool,
    /// Those of the kernels and variants that [`Manifest::salvage`] left out.
    pub mistakes: Vec<Diagnostic>,
}

/// One entry of `kernels:`.
#[derive(Clone, Debug, Default)]
pub struct KernelEntry {
    /// What to ask of the rewriter. Its sources are empty until they are preprocessed.
    pub request: Kernel,
    /// What to ask of the preprocessor.
    pub sources: Sources,
    /// Numbers for `locality check` and `bench` to pass as scalar arguments, by the name of the
    /// kernel or a variant. Each list includes those of the levels above it.
    pub sizes: BTreeMap<String, Vec<(String, f64)>>,
    /// What those commands put in arrays, by the name of the parameter. The last for a name counts.
    pub data: Vec<(Text, Contents)>,
    /// The value of `doc:`, by the name of the kernel or a variant that has one.
    pub docs: BTreeMap<String, String>,
    /// The value of `threads:`, by the name of the variant.
    pub threads: BTreeMap<String, Switch>,
    /// Changes with what the entry says, and not with where it stands in the file.
    pub digest: String,
}

/// The C of one kernel.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The `.c` or `.h` files.
    pub files: Vec<Located<PathBuf>>,
    /// The manifest's, then the kernel's own.
    pub include_dirs: Vec<Located<PathBuf>>,
    /// Macros and their values.
    pub defines: BTreeMap<String, String>,
}

/// Something that is off, on, or on with a Cargo feature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Switch {
    /// `false`
    #[default]
    Off,
    /// `true`
    On,
    /// `{feature: NAME}`
    Feature(String),
}

impl Manifest {
    /// Reads the file. A failure has every mistake in it.
    pub fn load(path: impl AsRef<Path>) -> Result<Manifest> {
        Manifest::salvage(path.as_ref())?.whole()
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Manifest> {
        Manifest::sound_part(text, path.as_ref()).whole()
    }

    fn whole(self) -> Result<Manifest> {
        if self.mistakes.is_empty() { Ok(self) } else { Err(self.mistakes) }
    }

    /// Reads the kernels and variants that have no mistake, so that those of their C can be found in
    /// the same run.
    pub fn salvage(path: &Path) -> Result<Manifest> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        let whole_file = Location { file: path.to_string_lossy().into(), ..Location::default() };
        if read.map_err(cannot("read", path))? as u64 > MOST_BYTES {
            let message = format!("the manifest is larger than {} MiB", MOST_BYTES >> 20);
            return Err(Diagnostic::error(&whole_file, message).into());
        }
        if bytes.contains(&0) {
            let error = Diagnostic::error(&whole_file, "the manifest is not UTF-8 text");
            return Err(error.help("if it is UTF-16, save it as UTF-8").into());
        }
        Ok(Manifest::sound_part(&String::from_utf8_lossy(&bytes), path))
    }

    fn sound_part(text: &str, path: &Path) -> Manifest {
        let mut reader = Reader::default();
        let root = yaml::parse(text, path.to_string_lossy().into(), &mut reader.errors);
        let mut manifest = root.map(|root| Manifest::read(&mut reader, &root, path)).unwrap_or_default();
        manifest.kernels.retain_mut(|KernelEntry { request, .. }| {
            request.variants.retain(|variant| !reader.faulty.contains(&variant.name.location));
            !reader.faulty.contains(&request.name.location)
        });
        Manifest { mistakes: reader.errors, ..manifest }
    }

    /// Keeps the variants whose name, or whose kernel's name, is wanted, and the kernels that are
    /// wanted or still have a variant. A handle stays whole or not at all.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let handles = self.kernels.iter().filter_map(|KernelEntry { request, .. }| {
            let handle = &request.handle.as_ref()?.name;
            let mut names =
                request.variants.iter().map(|variant| &variant.name).chain([&request.name, handle]);
            names.any(|name| is_wanted(&name.value)).then(|| handle.clone())
        });
        let handles = Vec::from_iter(handles);
        self.kernels.retain_mut(|KernelEntry { request, .. }| {
            request.handle.as_ref().is_some_and(|handle| handles.contains(&handle.name))
                || is_wanted(&request.name.value)
                || {
                    request.variants.retain(|variant| is_wanted(&variant.name.value));
                    !request.variants.is_empty()
                }
        });
    }

    /// The name of every generated function.
    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.kernels.iter().flat_map(|KernelEntry { request, .. }| {
            [&request.name].into_iter().chain(request.variants.iter().map(|variant| &variant.name))
        })
    }

    fn read(reader: &mut Reader, root: &Node, path: &Path) -> Manifest {
        let before = reader.errors.len();
        let fields = reader.fields(root, &KEYS);
        let folder = path.parent().unwrap_or(Path::new(""));
        let inherited = Inherited::new(folder).extended(reader, &fields);
        if fields.get("handles").is_none() {
            reader.required(&fields, "kernels");
        }
        let (entries, handles) =
            (reader.entries_of(&fields, "kernels"), reader.entries_of(&fields, "handles"));
        let is_faulty = reader.errors.len() > before;
        // A misspelt `defines` would cause errors in every kernel's C.
        if is_faulty {
            reader.faulty.extend(entries.iter().map(|(name, _)| name.location.clone()));
        }
        let mut manifest = Manifest {
            path: path.to_owned(),
            kernels: entries
                .iter()
                .map(|(name, node)| kernel::kernel(reader, name, node, &inherited))
                .collect(),
            machine: fields.get("machine").map(|node| Caches::read(reader, node)).unwrap_or_default(),
            ndarray: fields.get("ndarray").and_then(|node| Switch::read(reader, node)).unwrap_or_default(),
            is_no_std: fields.get("std").and_then(|node| reader.flag(node)) == Some(false),
            mistakes: Vec::new(),
        };
        for (name, node) in handles {
            let functions = handle::handle(reader, name, node, &inherited);
            manifest.kernels.extend(functions.into_iter().filter(|_| !is_faulty));
        }
        manifest.check_names(reader);
        manifest
    }

    /// Kernels and variants all become functions of one module.
    fn check_names(&self, reader: &mut Reader) {
        let mut seen = BTreeMap::new();
        for name in self.names() {
            let before = reader.errors.len();
            reader.identifier(name.clone());
            let taken =
                |by| Diagnostic::error(&name.location, format!("`{}` is the name of {by}", name.value));
            if !is_free_for_a_function(&name.value) {
                let help = "choose another; for a kernel, `function:` then gives its name in C";
                reader.error(taken("something else in the generated module").help(help));
            } else if let Some(first) = seen.insert(&name.value, &name.location) {
                let help = "kernels and variants share one Rust module, so rename one";
                reader.error(taken("two functions").related(first, "also used here").help(help));
            }
            reader.blame(name, before);
        }
    }
}

impl Switch {
    fn read(reader: &mut Reader, node: &Node) -> Option<Switch> {
        if !matches!(node.value, Value::Map(_)) {
            return reader.flag(node).map(|on| if on { Switch::On } else { Switch::Off });
        }
        let fields = reader.fields(node, &["feature"]);
        let node = reader.required(&fields, "feature")?;
        let name = reader.text(node)?.value;
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c)) {
            return reader.expected("the name of a Cargo feature", node);
        }
        Some(Switch::Feature(name))
    }
}

//! One entry of `kernels:`, and its variants.

use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Located};
use locality_core::request::{Kernel, Libm, Math, Strategy, Text, Variant};

use super::reader::{Fields, Reader};
use super::transform::transform;
use super::yaml::{Node, Value};
use super::{Contents, KernelEntry, Sources, Switch, steps};
use crate::files::digest;

pub const KERNEL_KEYS: [&str; 10] = [
    "source",
    "function",
    "variants",
    "optional",
    "unsafe",
    "include_dirs",
    "defines",
    "sizes",
    "data",
    "doc",
];
pub const VARIANT_KEYS: [&str; 11] = [
    "transforms",
    "fixed",
    "temporary",
    "loops",
    "math",
    "libm",
    "strategy",
    "threads",
    "scratch",
    "sizes",
    "doc",
];
pub const MATH_MODES: [(&str, Math); 2] = [("exact", Math::Exact), ("fast", Math::Fast)];
pub const MATH_LIBRARIES: [(&str, Libm); 2] = [("system", Libm::System), ("builtin", Libm::Builtin)];
pub const STRATEGIES: [(&str, Strategy); 3] =
    [("auto", Strategy::Auto), ("fuse", Strategy::Fuse), ("stage", Strategy::Stage)];

/// What the top of the manifest gives to its kernels, and a kernel to its variants.
#[derive(Clone)]
pub struct Inherited<'a> {
    folder: &'a Path,
    sources: Sources,
    sizes: Vec<(String, f64)>,
}

impl<'a> Inherited<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Inherited { folder, sources: Sources::default(), sizes: Vec::new() }
    }

    pub fn extended(&self, reader: &mut Reader, fields: &Fields) -> Self {
        let mut all = self.clone();
        if let Some(node) = fields.get("include_dirs") {
            all.sources.include_dirs.extend(self.paths(reader, node));
        }
        for (name, node) in reader.entries_of(fields, "defines") {
            if let (Some(name), Some(value)) = (reader.identifier(name.clone()), macro_value(reader, node)) {
                all.sources.defines.insert(name.value, value);
            }
        }
        all.sizes = self.sizes_with(reader, fields);
        all
    }

    fn sizes_with(&self, reader: &mut Reader, fields: &Fields) -> Vec<(String, f64)> {
        let mut sizes = self.sizes.clone();
        for (name, node) in reader.entries_of(fields, "sizes") {
            let number = reader.number(node);
            sizes.retain(|(inherited, _)| *inherited != name.value);
            sizes.extend(number.map(|number| (name.value.clone(), number)));
        }
        sizes
    }

    fn paths(&self, reader: &mut Reader, node: &Node) -> Vec<Located<PathBuf>> {
        let joined = |path: Text| Located { value: self.folder.join(path.value), location: path.location };
        reader.texts(node).into_iter().map(joined).collect()
    }
}

/// As with `-DNAME`, no value means 1. So does `true`, which `#if` would take for 0.
fn macro_value(reader: &mut Reader, node: &Node) -> Option<String> {
    if matches!(node.value, Value::Empty) {
        return Some("1".to_owned());
    }
    Some(match reader.text(node)?.value.as_str() {
        "true" => "1".to_owned(),
        "false" => "0".to_owned(),
        text => text.replace(['\n', '\r'], " "),
    })
}

pub fn kernel(reader: &mut Reader, name: &Text, node: &Node, inherited: &Inherited) -> KernelEntry {
    let before = reader.errors.len();
    let fields = reader.fields(node, &KERNEL_KEYS);
    let inherited = inherited.extended(reader, &fields);
    let function = reader.identifier_of(&fields, "function");
    let mut entry = KernelEntry {
        request: Kernel {
            name: name.clone(),
            function: function.unwrap_or_else(|| name.clone()),
            optional: fields.get("optional").map(|node| reader.texts(node)).unwrap_or_default(),
            is_unsafe: fields.get("unsafe").and_then(|node| reader.flag(node)).unwrap_or_default(),
            ..Kernel::default()
        },
        sources: inherited.sources.clone(),
        sizes: [(name.value.clone(), inherited.sizes.clone())].into(),
        digest: digest((&name.value, node)),
        ..KernelEntry::default()
    };
    if let Some(node) = reader.required(&fields, "source") {
        let before = reader.errors.len();
        entry.sources.files = inherited.paths(reader, node);
        if entry.sources.files.is_empty() && reader.errors.len() == before {
            reader.error(Diagnostic::error(&node.location, "`source` names no file"));
        }
    }
    for (array, node) in reader.entries_of(&fields, "data") {
        entry.data.extend(Contents::read(reader, node, inherited.folder).map(|it| (array.clone(), it)));
    }
    entry.docs.extend(doc(reader, name, &fields));
    reader.blame(name, before);
    for (name, node) in reader.entries_of(&fields, "variants") {
        let before = reader.errors.len();
        let fields = reader.fields(node, &VARIANT_KEYS);
        let threads = fields.get("threads").and_then(|node| Switch::read(reader, node)).unwrap_or_default();
        let variant = Variant { threads: threads != Switch::Off, ..variant(reader, name, &fields) };
        entry.request.variants.push(variant);
        entry.docs.extend(doc(reader, name, &fields));
        entry.threads.insert(name.value.clone(), threads);
        entry.sizes.insert(name.value.clone(), inherited.sizes_with(reader, &fields));
        reader.blame(name, before);
    }
    entry
}

fn doc(reader: &mut Reader, name: &Text, fields: &Fields) -> Option<(String, String)> {
    Some((name.value.clone(), reader.text(fields.get("doc")?)?.value))
}

fn variant(reader: &mut Reader, name: &Text, fields: &Fields) -> Variant {
    let mut variant = Variant { name: name.clone(), ..Variant::default() };
    for node in fields.get("transforms").map(|node| reader.list(node)).unwrap_or_default() {
        variant.transforms.extend(transform(reader, node));
    }
    for (parameter, node) in reader.entries_of(fields, "fixed") {
        variant.fixed.extend(reader.text(node).map(|value| (parameter.clone(), value)));
    }
    variant.keeps_scratch = fields.get("scratch").and_then(|node| reader.flag(node)).unwrap_or_default();
    variant.temporary = fields.get("temporary").map(|node| reader.texts(node)).unwrap_or_default();
    if let Some(node) = fields.get("loops") {
        variant.loops = steps::loops(reader, node).unwrap_or_default();
    }
    if let Some(node) = fields.get("math") {
        variant.math = reader.choice("math mode", node, &MATH_MODES).unwrap_or_default();
    }
    variant.libm = fields.get("libm").and_then(|node| reader.choice("math library", node, &MATH_LIBRARIES));
    if let Some(node) = fields.get("strategy") {
        let value = reader.choice("strategy", node, &STRATEGIES).unwrap_or_default();
        variant.strategy = Located { value, location: node.location.clone() };
    }
    variant
}

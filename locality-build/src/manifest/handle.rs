//! One entry of `handles:`. Each of its functions becomes a kernel that names the whole handle.

use locality_core::diagnostic::Diagnostic;
use locality_core::request::{Duty, Handle, HandleFunction, Text};

use super::KernelEntry;
use super::kernel::{Inherited, kernel};
use super::reader::Reader;
use super::yaml::{Node, Value};
use crate::files::digest;
use crate::rust::is_free_for_a_function;

pub const HANDLE_KEYS: [&str; 8] =
    ["source", "new", "drop", "methods", "doc", "include_dirs", "defines", "sizes"];
pub const METHOD_KEYS: [&str; 7] = ["function", "variants", "optional", "fixed", "doc", "sizes", "data"];
pub const CONSTRUCTOR_KEYS: [&str; 6] = ["function", "optional", "fixed", "doc", "sizes", "data"];

/// The types that the generated module has already.
const TAKEN: [&str; 7] = ["Error", "ErrorKind", "Permutation", "Scratch", "sys", "types", "arrays"];

pub fn handle(reader: &mut Reader, name: &Text, node: &Node, inherited: &Inherited) -> Vec<KernelEntry> {
    let before = reader.errors.len();
    let fields = reader.fields(node, &HANDLE_KEYS);
    let inherited = inherited.extended(reader, &fields);
    if reader.identifier(name.clone()).is_some() && TAKEN.contains(&name.value.as_str()) {
        let message = format!("`{}` is the name of something else in the generated module", name.value);
        reader.error(Diagnostic::error(&name.location, message).help("choose another"));
    }
    let (Some(source), Some(new)) = (reader.required(&fields, "source"), reader.required(&fields, "new"))
    else {
        return Vec::new();
    };
    let named = |name: &str, node: &Node| {
        (Text { value: name.to_owned(), location: node.location.clone() }, node.clone())
    };
    let constructors = match &new.value {
        Value::Map(all)
            if !all.is_empty()
                && all.iter().all(|(key, _)| !CONSTRUCTOR_KEYS.contains(&key.value.as_str())) =>
        {
            all.clone()
        }
        _ => vec![named("new", new)],
    };
    let methods = reader.entries_of(&fields, "methods").iter().map(|method| (method.clone(), Duty::Method));
    let drop = fields.get("drop").map(|node| (named("drop", node), Duty::Drop));
    let doc = fields.get("doc").and_then(|node| reader.text(node)).map(|text| text.value);
    let mut handle = Handle { name: name.clone(), doc, functions: Vec::new() };
    let mut entries = Vec::new();
    for ((own, keys), duty) in constructors.into_iter().map(|it| (it, Duty::New)).chain(methods).chain(drop) {
        let (function, entry) = function(reader, &handle, (&own, &keys, duty), source, &inherited);
        handle.functions.push(function);
        entries.push(KernelEntry { digest: digest((&name.value, &own.value, node)), ..entry });
    }
    for entry in &mut entries {
        entry.request.handle = Some(handle.clone());
        // One function cannot be built without the others.
        reader.blame(&entry.request.name, before);
    }
    entries
}

/// `node` is the name in C, or a mapping.
fn function(
    reader: &mut Reader,
    handle: &Handle,
    (name, node, duty): (&Text, &Node, Duty),
    source: &Node,
    inherited: &Inherited,
) -> (HandleFunction, KernelEntry) {
    let key = |key: &str| Text { value: key.to_owned(), location: node.location.clone() };
    let known: &[&str] = if duty == Duty::Method { &METHOD_KEYS } else { &CONSTRUCTOR_KEYS };
    let node = match node.value {
        Value::Text(_) => Node { value: Value::Map(vec![(key("function"), node.clone())]), ..node.clone() },
        _ => node.clone(),
    };
    let fields = reader.fields(&node, known);
    let (mut null, mut fixed) = (Vec::new(), Vec::new());
    for (parameter, value) in reader.entries_of(&fields, "fixed") {
        match &value.value {
            Value::Text(text) if text != "NULL" => {
                fixed.extend(reader.text(value).map(|text| (parameter.clone(), text)))
            }
            Value::Text(_) | Value::Empty => null.push(parameter.clone()),
            _ => _ = reader.text(value),
        }
    }
    let keys = known
        .iter()
        .filter(|own| **own != "fixed")
        .filter_map(|own| Some((key(own), fields.get(own)?.clone())));
    let keys = Value::Map(keys.chain([(key("source"), source.clone())]).collect());
    let mut entry = kernel(reader, name, &Node { value: keys, location: node.location.clone() }, inherited);
    let request = &mut entry.request;
    for name in request.variants.iter_mut().map(|variant| &mut variant.name).chain([&mut request.name]) {
        if reader.identifier(name.clone()).is_some()
            && (!is_free_for_a_function(&name.value) || name.value == "new_status")
        {
            reader.error(Diagnostic::error(
                &name.location,
                format!("no method can be called `{}`", name.value),
            ));
        }
        *name = handle.qualified(name);
    }
    request.variants.iter_mut().for_each(|variant| variant.fixed.splice(0..0, fixed.clone()).for_each(drop));
    let qualified = |name: String| handle.qualified(&Text::nowhere(name)).value;
    entry.sizes = entry.sizes.into_iter().map(|(name, sizes)| (qualified(name), sizes)).collect();
    entry.threads = entry.threads.into_iter().map(|(name, threads)| (qualified(name), threads)).collect();
    entry.docs = entry.docs.into_iter().map(|(name, text)| (qualified(name), text)).collect();
    let request = &entry.request;
    let (name, function, optional) =
        (request.name.clone(), request.function.clone(), request.optional.clone());
    (HandleFunction { name, function, duty, optional, null, fixed }, entry)
}

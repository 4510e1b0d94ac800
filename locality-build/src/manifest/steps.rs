//! The value of `loops:`. Each step's own syntax is beside the step, in `locality-core`.

use locality_core::diagnostic::{Diagnostic, Located};
use locality_core::request;
use locality_core::request::Loops;
use locality_core::request::Step;
use locality_core::target::Isa;

use super::reader::Reader;
use super::yaml::{Node, Value};

pub const MODES: [(&str, Loops); 4] =
    [("auto", Loops::Auto), ("none", Loops::None), ("sica", Loops::Sica), ("steer", Loops::Steer)];

/// The keys of a `loops:` that differs by ISA.
pub fn isas() -> Vec<(&'static str, Option<Isa>)> {
    let isas = Isa::X86
        .into_iter()
        .chain([Isa::Neon, Isa::Simd128, Isa::Portable])
        .map(|isa| (isa.name(), Some(isa)));
    isas.chain([("default", None)]).collect()
}

pub fn loops(reader: &mut Reader, node: &Node) -> Option<Loops> {
    let Value::Map(entries) = &node.value else { return for_one_isa(reader, node) };
    let mut choices = Vec::new();
    for (key, node) in entries {
        if Step::KEYS.contains(&key.value.as_str()) {
            let error = Diagnostic::error(&key.location, "steps go in a list");
            reader.error(error.help("put `- ` before each step"));
        } else if let Some(isa) = reader.named("ISA", key, &isas()) {
            choices.extend(for_one_isa(reader, node).map(|loops| (isa, loops)));
        }
    }
    Some(Loops::ForEachIsa(choices))
}

fn for_one_isa(reader: &mut Reader, node: &Node) -> Option<Loops> {
    match &node.value {
        Value::List(steps) => {
            Some(Loops::Steps(steps.iter().filter_map(|node| step(reader, node)).collect()))
        }
        Value::Text(_) => reader.choice("loop mode", node, &MODES),
        _ => reader.expected("`auto`, `none`, `sica`, `steer` or a list of steps", node),
    }
}

fn step(reader: &mut Reader, node: &Node) -> Option<Located<Step>> {
    let (key, body) = reader.single("step", node)?;
    match Step::read(&key.value, &plain(body)) {
        Ok(value) => Some(Located { value, location: key.location.clone() }),
        Err(error) => {
            let place = error.token.as_ref().and_then(|token| body.find(token)).unwrap_or(&key.location);
            reader.error(Diagnostic { location: place.clone(), ..*error });
            None
        }
    }
}

fn plain(node: &Node) -> request::Value {
    match &node.value {
        Value::Empty => request::Value::Text(String::new()),
        Value::Text(text) => request::Value::Text(text.clone()),
        Value::List(items) => request::Value::List(items.iter().map(plain).collect()),
        Value::Map(entries) => request::Value::Map(
            entries.iter().map(|(key, value)| (key.value.clone(), plain(value))).collect(),
        ),
    }
}

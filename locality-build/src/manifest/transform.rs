//! One entry of `transforms:`.

use locality_core::diagnostic::{Diagnostic, Located};
use locality_core::ir::Scalar;
use locality_core::request::{Direction, Text, Transform, TransformKind};

use super::reader::{Fields, Reader};
use super::yaml::{Node, Value};

/// Each transform, with the keys that it takes.
pub const TRANSFORMS: [(&str, &[&str]); 12] = [
    ("prescale", &["buffers", "name", "value"]),
    ("postscale", &["buffers", "name", "value"]),
    ("prescale_vector", &["buffers", "name"]),
    ("postscale_vector", &["buffers", "name"]),
    ("stride", &["buffers", "name", "only", "value"]),
    ("offset", &["buffers", "name", "only", "value"]),
    ("permute", &["buffers", "name", "only", "group"]),
    ("blockstride", &["buffers", "name", "only", "block", "pitch"]),
    ("blockstride_2d", &["buffers", "name", "only", "pitch", "width"]),
    ("convert", &["buffers", "to"]),
    ("map", &["buffers", "read", "write", "params"]),
    ("in_place", &["buffers", "name"]),
];

pub const DIRECTIONS: [(&str, Direction); 2] = [("read", Direction::Read), ("write", Direction::Write)];

pub const STORED_TYPES: [Scalar; 8] =
    [Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16, Scalar::U32, Scalar::I32, Scalar::F32, Scalar::F64];

pub const MOST_GROUP: i64 = 1 << 16;

pub fn transform(reader: &mut Reader, node: &Node) -> Option<Located<Transform>> {
    let (name, body) = reader.single("transform", node)?;
    // The nearest name to this one of `locality transform` means something else.
    if name.value.eq_ignore_ascii_case("2Dblockstride") {
        return reader.unknown("transform", name, &["blockstride_2d"]);
    }
    let Some((_, keys)) = TRANSFORMS.iter().find(|(known, _)| *known == name.value) else {
        return reader.unknown("transform", name, &TRANSFORMS.map(|(known, _)| known));
    };
    let long_form;
    let body = match body.value {
        Value::Map(_) => body,
        _ => {
            let key = Text { value: "buffers".to_owned(), location: name.location.clone() };
            long_form =
                Node { value: Value::Map(vec![(key, body.clone())]), location: name.location.clone() };
            &long_form
        }
    };
    let fields = reader.fields(body, keys);
    let buffers = reader.required(&fields, "buffers").map(|node| buffers(reader, node));
    let parameter = reader.identifier_of(&fields, "name");
    let only = fields.get("only").and_then(|node| reader.choice("direction", node, &DIRECTIONS));
    let kind = kind(reader, name, &fields)?;
    let value = Transform { kind, buffers: buffers?, name: parameter, only };
    Some(Located { value, location: name.location.clone() })
}

fn buffers(reader: &mut Reader, node: &Node) -> Vec<Text> {
    if matches!(&node.value, Value::Empty) || matches!(&node.value, Value::List(items) if items.is_empty()) {
        reader.error(Diagnostic::error(&node.location, "this transform names no buffer"));
    }
    let names = reader.texts(node);
    for name in names.iter().filter(|name| name.value.contains(',')) {
        let error = Diagnostic::error(&name.location, "several buffers need brackets").token(&name.value);
        reader.error(error.help(format!("write `[{}]`", name.value)));
    }
    names
}

fn kind(reader: &mut Reader, name: &Text, fields: &Fields) -> Option<TransformKind> {
    let mut text = |key| fields.get(key).and_then(|node| reader.text(node));
    Some(match name.value.as_str() {
        "prescale" => TransformKind::Prescale { value: text("value") },
        "postscale" => TransformKind::Postscale { value: text("value") },
        "prescale_vector" => TransformKind::PrescaleVector,
        "postscale_vector" => TransformKind::PostscaleVector,
        "stride" => TransformKind::Stride { value: text("value") },
        "offset" => TransformKind::Offset { value: text("value") },
        "blockstride" => TransformKind::Blockstride { block: text("block"), pitch: text("pitch") },
        "blockstride_2d" => TransformKind::Blockstride2d { pitch: text("pitch"), width: text("width") },
        "permute" => {
            let group = fields.get("group").map_or(Some(1), |node| reader.integer(node, 1..=MOST_GROUP))?;
            TransformKind::Permute { group: group as u32 }
        }
        "convert" => {
            let node = reader.required(fields, "to")?;
            TransformKind::Convert {
                to: reader.choice("type", node, &STORED_TYPES.map(|to| (to.name(), to)))?,
            }
        }
        "map" => {
            let (read, write) = (text("read"), text("write"));
            if fields.get("write").is_none() {
                reader.required(fields, "read")?;
            }
            let params = fields.get("params").map(|node| reader.texts(node)).unwrap_or_default();
            TransformKind::Map { read, write, params }
        }
        _ => TransformKind::InPlace,
    })
}

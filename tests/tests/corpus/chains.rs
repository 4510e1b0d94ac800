//! Variants of a kernel, as YAML: one for each transform, and seeded chains of them.

use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind, Signature};
use locality_tests::harness::Random;

const KINDS: [&str; 12] = [
    "prescale",
    "postscale",
    "prescale_vector",
    "postscale_vector",
    "stride",
    "offset",
    "permute",
    "blockstride",
    "blockstride_2d",
    "convert",
    "map",
    "in_place",
];

pub struct Chains {
    pub signature: Signature,
    /// The kernel's `sizes:`.
    pub sizes: Vec<(String, f64)>,
    /// Whether `blockstride_2d` may go without a `width`.
    pub infers_rows: bool,
    pub random: Random,
}

/// A buffer, and what the chain so far has done to it.
#[derive(Clone)]
struct Buffer {
    name: String,
    element: CType,
    written: bool,
    optional: bool,
    applied: Vec<&'static str>,
}

impl Buffer {
    fn has(&self, kinds: &[&str]) -> bool {
        self.applied.iter().any(|kind| kinds.contains(kind))
    }

    fn takes(&self, kind: &str) -> bool {
        let is_number = matches!(self.element, CType::Scalar(scalar) if scalar != Scalar::Bool);
        let is_float = matches!(self.element, CType::Scalar(it) | CType::Complex(it) if it.is_float());
        match kind {
            "prescale" | "prescale_vector" => is_float,
            "postscale" | "postscale_vector" => is_float && self.written,
            "blockstride_2d" => !self.has(&["permute", "blockstride", "blockstride_2d", "map"]),
            "convert" => is_number && !self.has(&["convert", "in_place"]),
            "in_place" => !self.optional && !self.has(&["convert", "in_place"]),
            "map" => is_number && !self.has(&["map"]),
            // What a `map` skips must still lie inside the slices, which the reference does not model.
            "permute" if self.has(&["map"]) => false,
            // More would make the slices huge.
            _ => self.applied.iter().filter(|other| **other == kind).count() < 2,
        }
    }
}

impl Chains {
    fn buffers(&self) -> Vec<Buffer> {
        let buffer = |param: &Param| match param.kind.clone() {
            ParamKind::Slice { element, written, optional } => {
                Some(Buffer { name: param.name.clone(), element, written, optional, applied: Vec::new() })
            }
            _ => None,
        };
        self.signature.params.iter().filter_map(buffer).collect()
    }

    fn integers(&self) -> Vec<String> {
        self.signature
            .params
            .iter()
            .filter(|it| it.scalar().is_some_and(Scalar::is_integer))
            .map(|it| it.name.clone())
            .collect()
    }

    /// No transform, then each one that some buffer takes, on every buffer that can share it.
    pub fn each_transform(&mut self) -> Vec<String> {
        let entries: Vec<String> =
            KINDS.iter().filter_map(|kind| self.entry(kind, &mut self.buffers(), 1)).collect();
        ["{}".to_owned()]
            .into_iter()
            .chain(entries.iter().map(|it| format!("{{transforms: [{it}]}}")))
            .collect()
    }

    pub fn random_variant(&mut self) -> String {
        let (mut buffers, mut entries) = (self.buffers(), Vec::new());
        for _ in 0..1 + self.random.below(5) {
            let kind = self.random.pick(&KINDS);
            entries.extend(self.entry(kind, &mut buffers, 2));
        }
        let mut keys = vec![format!("transforms: [{}]", entries.join(", "))];
        let extras = ["strategy: stage", "strategy: fuse", "threads: true", "loops: none"];
        keys.extend(extras.get(self.random.below(10)).map(|key| key.to_string()));
        let integers = self.integers();
        if !integers.is_empty() && self.random.below(5) == 0 {
            let name = self.random.pick(&integers);
            let given = self.sizes.iter().find(|(other, _)| *other == name);
            keys.push(format!("fixed: {{{name}: {}}}", given.map_or(12.0, |(_, value)| *value)));
        }
        format!("{{{}}}", keys.join(", "))
    }

    /// One entry of `transforms:`. Each buffer that can join the first does so one time in `odds`.
    fn entry(&mut self, kind: &'static str, buffers: &mut [Buffer], odds: usize) -> Option<String> {
        let able: Vec<usize> = (0..buffers.len()).filter(|&k| buffers[k].takes(kind)).collect();
        let first = (!able.is_empty()).then(|| self.random.pick(&able))?;
        let is_alike = |k: &usize| buffers[*k].element == buffers[first].element;
        let others = able.iter().copied().filter(|k| *k != first);
        let mut chosen = vec![first];
        match kind {
            "map" => {}
            "in_place" => {
                chosen.push(others.filter(is_alike).find(|&k| buffers[k].written != buffers[first].written)?)
            }
            _ => chosen.extend(
                others.filter(|k| (is_alike(k) || !kind.contains("scale")) && self.random.below(odds) == 0),
            ),
        }
        chosen.sort_by_key(|&k| buffers[k].written);
        chosen.iter().for_each(|&k| buffers[k].applied.push(kind));
        let names: Vec<&str> = chosen.iter().map(|&k| buffers[k].name.as_str()).collect();
        let keys = self.keys(kind, &buffers[first]);
        let is_index = ["stride", "offset", "permute", "blockstride"].contains(&kind);
        let only = match is_index && odds > 1 && chosen.iter().all(|&k| buffers[k].written) {
            true => self.random.pick(&["", "", "", ", only: read", ", only: write"]),
            false => "",
        };
        Some(format!("{kind}: {{buffers: [{}]{keys}{only}}}", names.join(", ")))
    }

    fn keys(&mut self, kind: &str, buffer: &Buffer) -> String {
        let (name, integers) = (&buffer.name, self.integers());
        let choices: &[&str] = match kind {
            "prescale" | "postscale" => &["", "", ", value: 1/3", ", value: 40"],
            "stride" => &["", "", ", value: 2", ", value: 3"],
            "offset" => &["", ", value: 3"],
            "permute" => &["", "", ", group: 2"],
            "blockstride" => &["", "", ", block: 8", ", block: 5, pitch: 7"],
            "blockstride_2d" if self.infers_rows && self.random.below(3) > 0 => &[""],
            "blockstride_2d" if integers.is_empty() => &[", width: 16"],
            "blockstride_2d" => return format!(", width: {}", self.random.pick(&integers)),
            "convert" => {
                return format!(
                    ", to: {}",
                    self.random.pick(&["u8", "i8", "u16", "i16", "u32", "i32", "f32", "f64"])
                );
            }
            "map" if buffer.written => {
                return format!(", read: '{name}[2 * i + 1]', write: '{name}[2 * i + 1] = value / 2'");
            }
            "map" if self.random.below(2) == 0 => {
                return format!(
                    ", read: '{name}[i + {name}_lag] - {name}[i]', params: ['unsigned char {name}_lag']"
                );
            }
            "map" => return format!(", read: '({name}[2 * i] + {name}[2 * i + 3]) / 2'"),
            _ => &[""],
        };
        self.random.pick(choices).to_owned()
    }
}

/// For a kernel with buffers `src` and `dst`.
pub fn forty() -> String {
    let round = [
        "prescale: src",
        "offset: [src, dst]",
        "postscale_vector: dst",
        "stride: {buffers: [src, dst], value: 1}",
        "blockstride: {buffers: src, block: 6, pitch: 7}",
        "postscale: {buffers: dst, value: 0.9}",
        "permute: dst",
        "prescale_vector: src",
    ];
    let mut entries = vec!["blockstride_2d: [src, dst]", "stride: src", "convert: {buffers: src, to: i16}"];
    entries.extend(round.iter().cycle().take(40 - entries.len()));
    format!("{{transforms: [{}]}}", entries.join(", "))
}

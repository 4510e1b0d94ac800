//! The keys of a variant, drawn to suit its kernel.

use locality_core::ir::{Param, ParamKind};
use locality_core::ir::{Site, accesses, assigned_vars};
use locality_core::request::Step;
use locality_core::schedule::Session;

use crate::choices::Choices;

/// `threads`, `fixed`, `math`, `strategy` and `transforms`, each with a comma after it.
pub fn keys(choices: &mut Choices, params: &[Param]) -> String {
    let integers = params.iter().filter(|param| param.scalar().is_some_and(|scalar| scalar.is_integer()));
    let integers: Vec<&str> = integers.map(|param| param.name.as_str()).collect();
    let mut keys = String::new();
    if choices.once_in(3) {
        keys += "threads: true, ";
    }
    keys += choices.pick(&["", "", "", "", "libm: builtin, ", "math: fast, "]);
    let fixed = (choices.once_in(5) && !integers.is_empty()).then(|| choices.pick(&integers));
    if let Some(name) = fixed {
        keys += &format!("fixed: {{{name}: {}}}, ", choices.pick(&[1, 2, 3, 8, 16, 21]));
    }
    let slices: Vec<&Param> =
        params.iter().filter(|param| matches!(param.kind, ParamKind::Slice { .. })).collect();
    if choices.once_in(3) && !slices.is_empty() {
        let width = integers.iter().find(|name| Some(**name) != fixed).unwrap_or(&"8");
        let mut transforms: Vec<String> =
            (0..=choices.below(3)).map(|_| transform(choices, &slices, width)).collect();
        transforms.dedup();
        let strategy = choices.pick(&["auto", "auto", "auto", "stage", "fuse"]);
        keys += &format!("strategy: {strategy}, transforms: [{}], ", transforms.join(", "));
    }
    keys
}

fn transform(choices: &mut Choices, slices: &[&Param], width: &str) -> String {
    let (slice, other) = (choices.pick(slices), choices.pick(slices));
    let name = &slice.name;
    let is_float = matches!(&slice.kind, ParamKind::Slice { element, .. } if element.scalar().is_some_and(|it| it.is_float()));
    let scale = if slice.is_written() && choices.once_in(2) { "postscale" } else { "prescale" };
    let only = if slice.is_written() { choices.pick(&["", "", ", only: read", ", only: write"]) } else { "" };
    match choices.below(16) {
        0 => format!("stride: {{buffers: {name}, value: {}{only}}}", 2 + choices.below(4)),
        1 | 2 => format!("stride: {name}"),
        3 => format!("offset: {{buffers: {name}{}{only}}}", choices.pick(&["", ", value: 3", ", value: -1"])),
        4 => format!("permute: {{buffers: {name}, group: {}{only}}}", 1 + choices.below(2)),
        5 => format!(
            "blockstride: {{buffers: {name}{}}}",
            choices.pick(&["", ", block: 4, pitch: 6", ", block: 16"])
        ),
        6 | 7 => format!("blockstride_2d: {{buffers: {name}, width: {width}}}"),
        8 => format!("blockstride_2d: {name}"),
        9 if is_float => format!("{scale}: {{buffers: {name}{}}}", choices.pick(&["", ", value: 0.5"])),
        10 if is_float => format!("{scale}_vector: {name}"),
        11 if slice.is_written() => {
            let write = choices.pick(&["[i] = value", "[2 * i + 1] = value * 2", "[i] += value"]);
            format!("map: {{buffers: {name}, write: '{name}{write}'}}")
        }
        11 | 12 => {
            let read = choices.pick(&["[i + 1]", "[i / 2] * 2", "[i * i % 7]", "[3 * i] + i"]);
            format!("map: {{buffers: {name}, read: '{name}{read}'}}")
        }
        13 | 14 if other.kind != slice.kind && other.is_written() => {
            format!("in_place: [{name}, {}]", other.name)
        }
        _ => {
            format!("convert: {{buffers: {name}, to: {}}}", choices.pick(&["u8", "i16", "f64", "i32", "f32"]))
        }
    }
}

/// One step in YAML, about loops, buffers and variables that the session has.
pub fn step(choices: &mut Choices, key: &str, session: &Session) -> Option<String> {
    let (program, loops) = (&session.program, session.loops());
    let name = |site: &Site| site.name(program).to_owned();
    let site = loops.get(choices.below(loops.len()))?;
    let (own, by) = (name(site), 2 + choices.below(3));
    let inner = site.body(program).loops(program).first().map(name);
    let next = site.and_rest(program).each().skip(1).find(|other| other.as_loop(program).is_some());
    let mut any = |names: Vec<&String>| names.get(choices.below(names.len())).map(|name| name.to_string());
    let buffer =
        any(accesses(site.stmts(program)).iter().map(|access| &program[access.buffer].name).collect());
    let var = any(assigned_vars(&site.counted(program).body).iter().map(|var| &program[*var].name).collect());
    let value = match key {
        "interchange" => format!("[{}, {own}]", inner?),
        "skew" => format!("{{loop: {}, along: {own}, by: {}}}", inner?, by as i64 - 3),
        "shift" | "strip_mine" | "unroll" | "unroll_and_jam" => format!("{{loop: {own}, by: {by}}}"),
        "block" => format!("{{loop: {own}, by: {by}, early: {}}}", choices.once_in(3)),
        "unimodular" => format!("{{loops: [{own}, {}], matrix: [[{}, 1], [1, 0]]}}", inner?, by - 2),
        "affine" => format!("{{{own}: ['{own} {} {by}']}}", choices.pick(&["/", "%"])),
        "wavefront" => format!("[{own}, {}]", inner?),
        "tile" => format!("{{{own}: {by}, {}: 8}}", inner?),
        "version" => format!("{{{own}: {}}}", 4 * by),
        "unflatten" => format!("{{loop: {own}, width: n}}"),
        "fuse" => format!("[{own}, {}]", name(&next?)),
        "peel" => format!("{{loop: {own}, first: {}, last: {}}}", by - 2, 4 - by),
        "split" => format!("{{loop: {own}, at: {}}}", choices.pick(&["5", "n / 2", "'min(n - 1, 9)'"])),
        "expand" | "inline" => var?,
        "privatize" | "pack" => format!("{{buffer: {}, loop: {own}}}", buffer?),
        "prefetch" => format!("{{buffer: {}, loop: {own}, distance: {by}}}", buffer?),
        "vectorize" => format!("{{loop: {own}, registers: {}}}", by - 1),
        "parallel" => format!("{{loop: {own}, grain: {}}}", choices.pick(&[1, 40])),
        "line_buffer" => {
            let nests = site.and_rest(program);
            let nests = nests.each().filter(|it| it.as_loop(program).is_some()).take(by + 1);
            let loops = nests.map(|it| name(&it).to_string()).collect::<Vec<_>>().join(", ");
            let (strip, parallel) = (choices.pick(&[0, 0, 3, 8]), session.variant.threads);
            format!(
                "{{loops: [{loops}], rows: {}, strip: {strip}, join: true, parallel: {parallel}}}",
                1 + choices.below(3)
            )
        }
        "register_tile" => {
            let parallel = session.variant.threads;
            format!(
                "{{rows: {own}, columns: {}, tile: [{by}, 1], block: [6, 16, 5], parallel: {parallel}}}",
                inner?
            )
        }
        _ => own.to_string(),
    };
    Some(format!("{key}: {value}"))
}

/// Each kind of step, from a random one on.
pub fn step_keys(choices: &mut Choices) -> impl Iterator<Item = &'static str> + use<> {
    Step::KEYS.iter().copied().cycle().skip(choices.below(Step::KEYS.len())).take(Step::KEYS.len())
}

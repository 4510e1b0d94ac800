//! Derives `kernels.schema.json` from the reader's own tables of keys and values.

use locality_core::request::Step;
use serde_json::{Map, Value, json};

use super::kernel::{KERNEL_KEYS, MATH_LIBRARIES, MATH_MODES, STRATEGIES, VARIANT_KEYS};
use super::transform::{DIRECTIONS, MOST_GROUP, STORED_TYPES, TRANSFORMS};
use super::{KEYS, machine, steps};

/// What a key takes, and what an editor says about it. A key means the same wherever it stands.
fn key(name: &str) -> Value {
    let (mut schema, description) = match name {
        "kernels" => (named(reference("kernel")), "The C functions, by their names in Rust."),
        "handles" => {
            (named(reference("handle")), "C that keeps state between calls, by the names of its Rust types.")
        }
        "new" => (
            json!({"anyOf": [reference("constructor"), named(reference("constructor"))]}),
            "The function that makes the state, or several by their names in Rust.",
        ),
        "drop" => {
            (json!({"type": "string"}), "The function that ends the state. Its memory is freed anyway.")
        }
        "methods" => {
            (named(reference("method")), "The functions that use the state, by their names in Rust.")
        }
        "include_dirs" => (reference("texts"), "Folders of headers, relative to this file."),
        "defines" => {
            (named(json!({"type": ["string", "number", "boolean", "null"]})), "Macros for the preprocessor.")
        }
        "sizes" => (named(json!({"type": "number"})), "Scalar arguments for the `locality` command."),
        "data" => (
            named(json!({"type": ["array", "string", "number"], "items": {"type": "number"}})),
            "What is in an array, for the `locality` command: numbers, or a file of them.",
        ),
        "doc" => {
            (json!({"type": "string"}), "The start of its rustdoc, in place of the C function's comment.")
        }
        "machine" => (object(&machine::KEYS, &[]), "Cache sizes, in place of the build machine's."),
        "ndarray" => (reference("switch"), "Also generate functions that take ndarray views."),
        "std" => (json!({"type": "boolean"}), "`false` gives a module that needs only core and alloc."),
        "scratch" => {
            (json!({"type": "boolean"}), "Take a `Scratch` that keeps working memory between calls.")
        }
        "l1" | "l2" | "l3" => (reference("text"), "The size of this data cache, such as 32K."),
        "line" => (reference("text"), "The bytes in a cache line."),
        "feature" => (json!({"type": "string"}), "The Cargo feature that turns it on."),
        "source" => (reference("texts"), "A .c or .h file, or several, relative to this file."),
        "function" => (json!({"type": "string"}), "The name in C, where it differs from the key."),
        "variants" => (named(reference("variant")), "The functions to generate, by name."),
        "optional" => (reference("texts"), "Pointers that may be NULL. They become Option."),
        "unsafe" => (json!({"type": "boolean"}), "Generate an unsafe fn for C that cannot be made safe."),
        "transforms" => (
            json!({"type": ["array", "null"], "items": reference("transform")}),
            "From the kernel outward to memory.",
        ),
        "fixed" => (named(reference("text")), "Scalar parameters to work out, as in 2 or len(x) / 2."),
        "temporary" => (reference("texts"), "Work arrays that leave the signature and start as zeros."),
        "loops" => (loops(), "How to restructure the loops."),
        "math" => (one_of(&MATH_MODES), "`fast` allows reassociation and fused multiply-add."),
        "libm" => (one_of(&MATH_LIBRARIES), "Whose `expf`, `sinf` and so on. `math: fast` takes `builtin`."),
        "strategy" => (one_of(&STRATEGIES), "`fuse` allocates nothing; `stage` copies through scratch."),
        "threads" => (reference("switch"), "Run on rayon's current pool."),
        "buffers" => (reference("texts"), "The pointer parameters. They share what the transform adds."),
        "name" => (json!({"type": "string"}), "The name of the added parameter."),
        "only" => (one_of(&DIRECTIONS), "Apply it to the gather or the scatter alone."),
        "value" | "block" | "pitch" => (reference("text"), "A C expression, in place of a parameter."),
        "width" => (reference("text"), "The kernel's row length, where it cannot be inferred."),
        "group" => {
            (json!({"type": "integer", "minimum": 1, "maximum": MOST_GROUP}), "Elements that move together.")
        }
        "to" => (json!({"enum": STORED_TYPES.map(|to| to.name())}), "The type in memory."),
        "read" => (reference("text"), "A C expression for element `i`."),
        "write" => (reference("text"), "A C assignment that stores `value` as element `i`."),
        "params" => (reference("texts"), "C declarations of the parameters to add."),
        other => panic!("the schema does not describe the key `{other}`"),
    };
    schema["description"] = description.into();
    schema
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn one_of<T>(choices: &[(&str, T)]) -> Value {
    json!({"enum": choices.iter().map(|(name, _)| name).collect::<Vec<_>>()})
}

fn closed<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// A mapping of fixed keys. With none required, it may be left empty.
fn object(keys: &[&str], required: &[&str]) -> Value {
    let mut schema = closed(keys.iter().map(|name| (*name, key(name))));
    match required {
        [] => schema["type"] = json!(["object", "null"]),
        _ => schema["required"] = required.into(),
    }
    schema
}

/// A mapping whose keys the user chooses.
fn named(value: Value) -> Value {
    json!({"type": ["object", "null"], "additionalProperties": value})
}

/// An entry of a list, which has exactly one of these keys.
fn single<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut schema = closed(properties);
    (schema["minProperties"], schema["maxProperties"]) = (1.into(), 1.into());
    schema
}

fn loops() -> Value {
    let by_isa = closed(steps::isas().into_iter().map(|(isa, _)| (isa, reference("loops"))));
    json!({"anyOf": [reference("loops"), by_isa]})
}

fn transform(name: &str, keys: &[&str]) -> Value {
    match name {
        "convert" => object(keys, &["buffers", "to"]),
        "map" => object(keys, &["buffers"]),
        _ => json!({"anyOf": [reference("texts"), object(keys, &["buffers"])]}),
    }
}

fn schema() -> Value {
    let step = single(Step::KEYS.iter().map(|name| (*name, json!(true))));
    let mut schema = object(&KEYS, &[]);
    schema["anyOf"] = json!([{"required": ["kernels"]}, {"required": ["handles"]}]);
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "A manifest for locality-build".into();
    schema["$defs"] = json!({
        "text": {"type": ["string", "number"]},
        "texts": {"type": ["string", "array"], "items": {"type": "string"}},
        "switch": {"anyOf": [{"type": "boolean"}, object(&["feature"], &["feature"])]},
        "kernel": object(&KERNEL_KEYS, &["source"]),
        "handle": object(&super::handle::HANDLE_KEYS, &["source", "new"]),
        "constructor": {"anyOf": [{"type": "string"}, object(&super::handle::CONSTRUCTOR_KEYS, &[])]},
        "method": {"anyOf": [{"type": "string"}, object(&super::handle::METHOD_KEYS, &[])]},
        "variant": object(&VARIANT_KEYS, &[]),
        "transform": single(TRANSFORMS.map(|(name, keys)| (name, transform(name, keys)))),
        "loops": {"anyOf": [one_of(&steps::MODES), {"type": "array", "items": step}]},
    });
    schema
}

#[test]
fn the_published_schema_has_the_keys_that_the_reader_takes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels.schema.json");
    let text = serde_json::to_string_pretty(&schema()).unwrap() + "\n";
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "{path} is stale: run with UPDATE_EXPECT=1");
}

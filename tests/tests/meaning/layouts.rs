//! Random structs and unions. A probe digests one's size, and the bytes that each member is stored in.

use locality_tests::harness::Random;

pub const PRELUDE: &str = "\
#include <string.h>
typedef int loose __attribute__((aligned(1)));
typedef short wide __attribute__((aligned(8)));
typedef __attribute__((aligned(2))) long long halved;
typedef int byte __attribute__((mode(QI)));
typedef float floats __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(32)));
enum __attribute__((packed)) small { SMALL = 200 };
static unsigned long long digest(const unsigned char *bytes, int count, unsigned long long all) {
    while (count--) all = all * 31 + bytes[count];
    return all;
}
";

const TYPES: [&str; 14] = [
    "char",
    "char",
    "short",
    "int",
    "long",
    "long long",
    "float",
    "double",
    "loose",
    "wide",
    "halved",
    "byte",
    "enum small",
    "_Bool",
];

const UNITS: [(&str, usize); 8] = [
    ("unsigned char", 8),
    ("signed char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long long", 32),
    ("_Bool", 1),
];

/// A definition. It adds the path to each scalar in it to `paths`.
fn record(random: &mut Random, prefix: &str, depth: usize, paths: &mut Vec<String>) -> String {
    let mut members = String::new();
    for _ in 0..1 + random.below(5) {
        let name = format!("m{}_{depth}", paths.len());
        let path = format!("{prefix}{name}");
        let attribute = random.pick(&[
            "",
            "",
            "",
            "",
            "",
            "",
            "",
            "__attribute__((packed))",
            "__attribute__((aligned(4)))",
            "__attribute__((aligned))",
        ]);
        let (ty, (unit, bits)) = (random.pick(&TYPES), random.pick(&UNITS));
        members += &match random.below(16) {
            0..5 => {
                paths.push(path);
                format!("{unit} {name} : {}; ", 1 + random.below(bits))
            }
            5 if !members.is_empty() => format!("{unit} : {}; ", random.pick(&[0, 1, 1, bits])),
            6 if depth < 2 => {
                format!("{} {name} {attribute}; ", record(random, &format!("{path}."), depth + 1, paths))
            }
            7 if depth < 2 => format!("{}; ", record(random, prefix, depth + 1, paths)),
            8 if ty != "wide" => {
                paths.push(path + "[1]");
                format!("{ty} {name}[3] {attribute}; ")
            }
            9 => {
                paths.push(path + "[1]");
                format!("{} {name}; ", random.pick(&["floats", "shorts"]))
            }
            _ => {
                paths.push(path);
                format!("{attribute} {ty} {name}; ")
            }
        };
    }
    let attribute = random.pick(&[
        "",
        "",
        "",
        "",
        "",
        "__attribute__((packed))",
        "__attribute__((aligned(16)))",
        "__attribute__((ms_struct))",
    ]);
    match (random.pick(&["struct", "struct", "struct", "union"]), random.below(2)) {
        ("union", _) if attribute.contains("ms_struct") => format!("union {{ {members}}}"),
        (keyword, 0) => format!("{keyword} {attribute} {{ {members}}}"),
        (keyword, _) => format!("{keyword} {{ {members}}} {attribute}"),
    }
}

pub fn probe(random: &mut Random, number: usize) -> String {
    let mut paths = Vec::new();
    let definition = format!("typedef {} t{number};", record(random, "v.", 0, &mut paths));
    let definition = match random.below(6) {
        0 => format!(
            "_Pragma(\"pack(push, {})\") {definition} _Pragma(\"pack(pop)\")",
            random.pick(&[1, 2, 4])
        ),
        _ => definition,
    };
    let step = |path: &String| {
        format!(
            "{path} = 91 - n; all = digest((void *)&v, sizeof v, all) + (int){path}; memset(&v, 0, sizeof v);"
        )
    };
    let steps: String = paths.iter().map(step).collect();
    format!(
        "{definition} PROBE({number}) {{ t{number} v; unsigned long long all = sizeof v + 64 * __alignof__(v); memset(&v, 0, sizeof v); {steps} return all; }}"
    )
}

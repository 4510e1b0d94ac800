//! Kernels to try: written from the grammar of idioms, or taken from `kernels/` and mutated.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use locality_build::tool::Manifest;
use locality_tests::built;

use crate::choices::Choices;

pub struct Source {
    pub c: String,
    pub function: String,
    /// More keys for the kernel's entry in the manifest.
    pub keys: String,
    /// Whether its behaviour is defined and it ends, so that it can be run natively.
    pub is_sound: bool,
}

static RULES: LazyLock<BTreeMap<&str, Vec<String>>> = LazyLock::new(|| {
    let rule = |text: &'static str| {
        let (name, choices) = text.split_once('\n').unwrap();
        (
            name,
            choices.replace("\n ", " ").lines().filter(|line| !line.is_empty()).map(str::to_owned).collect(),
        )
    };
    include_str!("idioms.txt").split("\n== ").skip(1).map(rule).collect()
});

/// Past this depth each rule takes its first choice, which ends.
const DEEPEST: usize = 6;

fn expand(rule: &str, depth: usize, choices: &mut Choices, drawn: &mut BTreeMap<String, String>) -> String {
    let all = &RULES[rule];
    let line = &all[if depth < DEEPEST { choices.below(all.len()) } else { 0 }];
    let mut text = String::new();
    for (at, part) in line.split(['«', '»']).enumerate() {
        text += &match (at % 2, part.strip_suffix('!')) {
            (0, _) => part.to_owned(),
            (_, None) => expand(part, depth + 1, choices, drawn),
            (_, Some(once)) => {
                let value =
                    drawn.get(once).cloned().unwrap_or_else(|| expand(once, depth + 1, choices, drawn));
                drawn.entry(once.to_owned()).or_insert(value).clone()
            }
        };
    }
    text
}

pub fn idioms(choices: &mut Choices) -> Source {
    let ty = choices.pick(&["float", "float", "float", "double", "int", "unsigned", "short"]);
    let piece = |label: usize| {
        let mut drawn = BTreeMap::from([("label".to_owned(), label.to_string())]);
        expand("piece", 0, choices, &mut drawn)
    };
    let pieces: Vec<String> = (0..2).map(piece).collect();
    let body = pieces[..1 + usize::from(choices.once_in(4))].join("\n    ");
    let params = "int n, int m, int ld, int inc, const T *x, const T *w, const int *p, const unsigned char *bytes, \
                  const short *shorts, T *y, T *z, unsigned char *pixels, short *samples";
    let is_used = |param: &&str| {
        let name = param.rsplit([' ', '*']).next().unwrap();
        body.split(|c: char| !c.is_alphanumeric()).any(|word| word == name) || name == "n"
    };
    let params = params.split(", ").filter(is_used).collect::<Vec<_>>().join(", ");
    let c = format!(
        "typedef {ty} T;\n{}T f({params}) {{\n    T s = 1, best = 3;\n    int count = 0;\n    {body}\n    \
         return s + best * 2 + (T)count;\n}}\n",
        include_str!("helpers.c")
    );
    Source { c, function: "f".to_owned(), keys: String::new(), is_sound: true }
}

/// Slips of the hand, each of which leaves a kernel that still compiles.
const MUTATIONS: [(&str, &str); 12] = [
    (" < ", " <= "),
    (" = 0;", " = 1;"),
    (" + ", " - "),
    (" += ", " = "),
    (" += ", " -= "),
    (" = ", " += "),
    ("++)", " += 2)"),
    (" - 1", " - 2"),
    (" + 1", " + 3"),
    ("]", " + 1]"),
    (" > ", " >= "),
    (" * ", " + "),
];

static CORPUS: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let mut sources = Vec::new();
    for folder in ["nests", "steering", "classic"].iter().chain(&locality_kernels::IDIOMS) {
        for entry in built(Manifest::load(locality_kernels::manifest(folder))).kernels {
            let is_plain = entry.request.optional.is_empty() && entry.sources.defines.is_empty();
            if let ([path], true) = (&entry.sources.files[..], is_plain) {
                let (c, function) =
                    (std::fs::read_to_string(&path.value).unwrap(), entry.request.function.value);
                let keys = format!("include_dirs: ['{}'], ", locality_kernels::path(folder).display());
                sources.push(Source { c, function, keys, is_sound: false });
            }
        }
    }
    sources.retain(|source| !source.c.contains("intrin.h"));
    sources
});

pub fn mutant(choices: &mut Choices) -> Source {
    let Source { c, function, keys, .. } = &CORPUS[choices.below(CORPUS.len())];
    let mut c = c.clone();
    for _ in 0..choices.below(3) {
        let start =
            c.find(&format!(" {function}(")).and_then(|head| Some(head + c[head..].find('{')?)).unwrap_or(0);
        let end = c[start..].find("\n}").map_or(start, |length| start + length);
        let (from, to) = choices.pick(&MUTATIONS);
        let is_use = |at: &usize| to != " += " || c[..*at].ends_with(']');
        let places: Vec<usize> =
            c[start..end].match_indices(from).map(|(at, _)| start + at).filter(is_use).collect();
        if !places.is_empty() {
            let at = choices.pick(&places);
            c.replace_range(at..at + from.len(), to);
        }
    }
    Source { c, function: function.clone(), keys: keys.clone(), is_sound: false }
}

//! Spellings that must all mean the same, the limits, and fuzzing. The messages for mistakes are
//! snapshots in `tests/cases/manifest`.

use locality_core::target::Machine;

use super::*;
use crate::report::render;

const CLEAN: &str = "\
defines: {TAPS: 3}
kernels:
  f:
    source: f.c
    optional: y
    variants:
      a:
        transforms:
          - stride: [n, y]
          - prescale: {buffers: on, value: 1/255}
        fixed: {n: 2}
        math: fast
      b:
        transforms:
          - stride: [n, y]
          - prescale: {buffers: on, value: 1/255}
        fixed: {n: 2}
        math: exact
        loops: [{reverse: i}]
        threads: {feature: parallel}
";

/// What the manifest asks for, without the places where it does.
fn meaning(text: &str) -> String {
    let manifest = Manifest::parse(text, "kernels.yaml").unwrap_or_else(|errors| panic!("{errors:#?}"));
    let asked: Vec<_> = manifest.kernels.iter().map(|it| (&it.request, &it.sources, &it.threads)).collect();
    let lines = format!("{asked:#?}");
    lines.lines().filter(|line| !line.contains(" line: ") && !line.contains(" column: ")).collect()
}

fn refusal(text: &str) -> String {
    Manifest::parse(text, "kernels.yaml").unwrap_err().remove(0).message
}

#[test]
fn other_spellings_mean_the_same() {
    let anchored = "\
defines:
  'TAPS': \"3\"
kernels:
  f:
    source: [\"f.c\"]
    optional:
    - y
    variants:
      a: &common
        transforms:
        - stride:
            buffers: ['n', \"y\"]
        - prescale:
            buffers: [on]
            value: >
              1/255
        fixed:
          n: 2
        math: fast
      b: {<<: *common, math: exact, loops: [reverse: i], threads: {feature: parallel}}
";
    let spellings = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \t# é\n\t\n"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace(": ", ":\u{a0}"),
        CLEAN.replace("  ", "    ").replace("- ", "-   "),
        CLEAN.trim_end().to_owned(),
        format!("%YAML 1.2\n---\n{CLEAN}...\n"),
        CLEAN.replace(
            ":\n          - stride: [n, y]\n          - prescale: {buffers: on, value: 1/255}",
            ": [stride: [n, y], prescale: {buffers: [on], value: 1/255}]",
        ),
        anchored.to_owned(),
    ];
    for spelling in spellings {
        assert_eq!(meaning(&spelling), meaning(CLEAN), "{spelling:?}");
    }
    assert!(meaning(CLEAN).contains(r#"value: "on""#));
}

#[test]
fn a_kernel_keeps_its_digest_when_it_moves() {
    let digest = |text: &str| Manifest::parse(text, "k.yaml").unwrap().kernels.pop().unwrap().digest;
    assert_eq!(digest(&CLEAN.replace("kernels:\n", "kernels:\n  g: {source: g.c}\n")), digest(CLEAN));
    assert_ne!(digest(&CLEAN.replace("fast", "exact")), digest(CLEAN));
}

#[test]
fn inner_levels_extend_outer_ones() {
    let text = "{include_dirs: a, defines: {A: 1, B: true}, sizes: {n: 1, m: 2}, kernels: {f: \
                {source: f.c, include_dirs: b, defines: {A: 2, C: }, variants: {g: {sizes: {n: 3}}}}}}";
    let kernel = Manifest::parse(text, "in/k.yaml").unwrap().kernels.remove(0);
    let flags: Vec<_> = crate::preprocess::flags(&kernel.sources).collect();
    assert_eq!(flags, ["-Iin/a", "-Iin/b", "-DA=2", "-DB=1", "-DC=1"]);
    assert_eq!(kernel.sizes["g"], [("m".to_owned(), 2.0), ("n".to_owned(), 3.0)]);
}

#[test]
fn stated_cache_sizes_win_and_a_cross_build_takes_the_defaults() {
    let manifest = Manifest::parse("{machine: {l1: 48 KiB, l2: 1.25M}, kernels: {}}", "k.yaml").unwrap();
    let stated = Machine { l1: 48 << 10, l2: 1280 << 10, ..Machine::default() };
    assert_eq!(manifest.machine.completed(false), stated);
    assert_eq!(manifest.machine.completed(true).l2, stated.l2);
}

#[test]
fn past_a_limit_it_is_refused() {
    let doubled = |level: u32| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    let laughs = format!("a0: &a0 x\n{}", (1..30).map(doubled).collect::<String>());
    assert!(refusal(&laughs).contains("once aliases are expanded"));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(1000));
    assert!(refusal(&long).contains("once aliases are expanded"));
    let wrapped = |level: u32| format!("a{level}: &a{level} [*a{}]\n", level - 1);
    assert!(refusal(&format!("a0: &a0 x\n{}", (1..99).map(wrapped).collect::<String>())).contains("32 deep"));
    assert!(refusal(&"- ".repeat(100_000)).contains("32 deep"));
    assert!(refusal(&"[".repeat(100_000)).contains("limit"));
    assert!(refusal("a: &a [*a]").contains("inside the value"));
}

#[test]
fn a_generated_manifest_of_thousands_of_kernels_is_within_the_limits() {
    let kernel =
        |k| format!("  f{k}: {{source: f.c, variants: {{g{k}: {{transforms: [stride: [x, y]]}}}}}}\n");
    let text = format!("kernels:\n{}", (0..3000).map(kernel).collect::<String>());
    assert_eq!(Manifest::parse(&text, "k.yaml").unwrap().names().count(), 6000);
}

/// `LOCALITY_FUZZ` sets the number of manifests.
#[test]
fn no_damaged_manifest_makes_the_reader_or_its_messages_panic() {
    let pieces =
        "[·]·{·}·: ·,·- ·\n·\r·\t·  ·&a ·*a·<<: ·? ·'·\"·|·#·!!x ·é漢·\u{feff}·---\n·99999999999999999999";
    let pieces: Vec<&str> = pieces.split('·').collect();
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernels.yaml");
    let (rounds, mut refused) = (std::env::var("LOCALITY_FUZZ").map_or(1500, |n| n.parse().unwrap()), 0);
    for _ in 0..rounds {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for _ in 0..=below(4) {
            let (at, from) = (below(bytes.len() - 9), below(CLEAN.len() - 20));
            let piece = [pieces[below(pieces.len())], &CLEAN[from..from + below(20)], ""][below(3)];
            bytes.splice(at..at + below(3) * below(5), piece.bytes());
        }
        std::fs::write(&path, &bytes).unwrap();
        if let Err(errors) = Manifest::load(&path) {
            assert!(render(&errors, false).contains("kernels.yaml"), "{errors:?}");
            refused += 1;
        }
    }
    assert!(refused > rounds / 2 && refused < rounds);
}

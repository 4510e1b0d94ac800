//! The messages for mistakes in a manifest, and sources as other systems save them.

use locality_build::tool::Manifest;
use locality_tests::{Snippet, built, run_cases};

#[test]
fn mistakes() {
    run_cases("manifest");
}

#[test]
fn the_encoding_of_a_source_does_not_matter() {
    let clean = "// A sum.\n#define STEP \\\n 2\nint f(const int *x, int n)\n{\n  /* e */\n  return x[n * STEP];\n}\n";
    let generated = |c: &[u8]| {
        let snippet = Snippet::kernel(&format!("{c:?}"), "f", "{}");
        std::fs::write(snippet.folder.join("kernel.c"), c).unwrap();
        built(snippet.generate()).remove(0).rewritten.original.files
    };
    let latin_1: Vec<u8> = clean.replace("e */", "\u{e9} */").chars().map(|c| c as u8).collect();
    let others = [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean.replace("  ", "\t")];
    for other in others.iter().map(String::as_bytes).chain([&latin_1[..], clean.trim_end().as_bytes()]) {
        assert_eq!(generated(other), generated(clean.as_bytes()), "{:?}", String::from_utf8_lossy(other));
    }
}

#[test]
fn the_manifests_of_the_manual_are_valid() {
    let page = include_str!("../../docs/manifest.md");
    let blocks: Vec<_> =
        page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), 3);
    blocks.into_iter().for_each(|block| _ = built(Manifest::parse(block, "kernels.yaml")));
}

#[test]
fn macros_that_expand_to_gigabytes_are_cut_short() {
    let doubled = |level: u32| format!("#define A{level} A{0} A{0}\n", level - 1);
    let c = format!("#define A0 {}\n{}A30\n", "x".repeat(4096), (1..=30).map(doubled).collect::<String>());
    let errors = Snippet::kernel(&c, "f", "{}").generate().unwrap_err();
    assert!(errors[0].message.contains("64 MiB after preprocessing"), "{errors:?}");
}

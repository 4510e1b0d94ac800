//! The modules of `locality-core` stand in layers, and each imports only from those below it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. Modules that share a layer do not import one another, so there is no cycle.
const LAYERS: [&[&str]; 10] = [
    &["diagnostic"],
    &["ir"],
    &["target"],
    &["request"],
    &["context"],
    &["interface"],
    &["analysis"],
    &["rewrite", "mapping", "parse"],
    &["lower", "normalise", "bound", "schedule", "place", "view", "vectorise", "lift", "libm", "emit"],
    &["pipeline"],
];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("`{module}` has no layer"))
}

#[test]
fn imports_point_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../locality-core/src");
    let mut imports = 0;
    for file in files(source.clone()).into_iter().filter(|file| file.extension().is_some_and(|it| it == "rs"))
    {
        let first = file.strip_prefix(&source).unwrap().iter().next().unwrap();
        let own = first.to_str().unwrap().trim_end_matches(".rs");
        let text = fs::read_to_string(&file).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for path in line.split("crate::").skip(1) {
                let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(used == own || layer(used) < layer(own), "{} imports `{used}`", file.display());
                assert!(
                    used != "parse" || ["parse", "lower", "pipeline"].contains(&own),
                    "{}",
                    file.display()
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 500);
}

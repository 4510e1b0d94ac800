//! Finds and generates the C kernels that the tests and benchmarks share.

pub mod accuracy;
pub mod straight_line;

use std::path::{Path, PathBuf};

/// The folders of kernels that are written the way published code is.
pub const IDIOMS: [&str; 6] = ["blas", "codec", "dsp", "image", "neural", "pitfalls"];

/// A file or folder under `kernels/`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Writes the straight-line kernels and their manifest into `folder`, and gives the manifest's path.
pub fn generate(folder: &Path) -> std::io::Result<PathBuf> {
    type Generator = fn(&str, usize) -> String;
    let kinds: [(&str, Generator, usize); 4] = [
        ("fft", straight_line::fft, 128),
        ("fft", straight_line::fft, 512),
        ("sse_fft", straight_line::sse_fft, 128),
        ("dct", straight_line::dct, 40),
    ];
    std::fs::create_dir_all(folder)?;
    let mut manifest = "kernels:\n".to_owned();
    for (kind, generator, n) in kinds {
        let name = format!("{kind}{n}");
        std::fs::write(folder.join(format!("{name}.c")), generator(&name, n))?;
        manifest += &format!("  {name}:\n    source: {name}.c\n");
    }
    let path = folder.join("kernels.yaml");
    std::fs::write(&path, manifest).map(|()| path)
}

/// The manifest of one folder of kernels.
pub fn manifest(folder: &str) -> PathBuf {
    path(folder).join("kernels.yaml")
}

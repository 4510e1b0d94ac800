//! A user's crate outside the checkout, built by a real Cargo.

pub mod shipped;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cache;

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// All of these crates share it, so that `locality-build` is compiled once.
pub fn target_dir() -> PathBuf {
    cache().join("crates")
}

pub fn host() -> String {
    succeeded(Command::new("rustc").args(["--print", "host-tuple"])).trim().to_owned()
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn succeeded(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Every file under `folder`, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

pub struct UserCrate {
    pub name: String,
    /// Its path has spaces and accents, and the crate is in `crate` under it.
    pub parent: tempfile::TempDir,
}

impl UserCrate {
    /// It has a `build.rs` for `kernels.yaml`. `name` is unique to the test, since Cargo tells the
    /// crates of one target folder apart by it.
    pub fn new(name: &str) -> UserCrate {
        let parent = tempfile::Builder::new().prefix("déjà vu ").tempdir().unwrap();
        let new = UserCrate { name: name.to_owned(), parent };
        new.configure("2024", "", &new.path_dependency(""));
        new.write("build.rs", "fn main() {\n    locality_build::build(\"kernels.yaml\");\n}\n");
        new.write("Cargo.lock", fs::read(checkout().join("Cargo.lock")).unwrap());
        new
    }

    /// A new crate with the files of `folder`, which is relative to the checkout, and with a module `counting`.
    pub fn copy_of(folder: &str, name: &str) -> UserCrate {
        let (new, folder) = (UserCrate::new(name), checkout().join(folder));
        for file in files_under(&folder).iter().filter(|file| !file.ends_with("Cargo.toml")) {
            new.write(file.strip_prefix(&folder).unwrap(), fs::read(file).unwrap());
        }
        new.write("src/counting.rs", fs::read(checkout().join("tests/crates/counting.rs")).unwrap());
        new
    }

    /// The value of `locality-build =` for this checkout, with `more` keys.
    pub fn path_dependency(&self, more: &str) -> String {
        format!("{{ path = {:?}{more} }}", checkout().join("locality-build"))
    }

    pub fn configure(&self, edition: &str, sections: &str, locality_build: &str) {
        let name = &self.name;
        let toml = format!(
            "[package]\nname = \"{name}\"\nedition = \"{edition}\"\n\n[build-dependencies]\n\
             locality-build = {locality_build}\n\n[profile.dev]\ndebug = false\nincremental = false\n\n{sections}"
        );
        self.write("Cargo.toml", toml);
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.parent.path().join("crate").join(file)
    }

    pub fn write(&self, file: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A `main` with these statements, beside the module `kernels`.
    pub fn write_main(&self, body: &str) {
        let module = "mod kernels {\n    include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));\n}";
        self.write("src/main.rs", format!("{module}\n\nfn main() {{\n{body}\n}}\n"));
    }

    /// With the target named, `RUSTFLAGS` do not rebuild `locality-build`.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command.arg(subcommand).args(["--target", &host()]).current_dir(self.path(""));
        command
            .env("CARGO_TARGET_DIR", target_dir())
            .env("CARGO_TERM_COLOR", "never")
            .env_remove("LOCALITY_ISA");
        command
    }

    /// What the program prints.
    #[track_caller]
    pub fn run(&self) -> String {
        succeeded(&mut self.cargo("run"))
    }

    /// The program that was built last.
    pub fn program(&self) -> PathBuf {
        target_dir().join(host()).join("debug").join(&self.name)
    }
}

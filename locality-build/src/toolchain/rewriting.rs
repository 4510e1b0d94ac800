//! What only the rewriter and the `locality` command ask of a compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Toolchain, no_compiler, triples};
use crate::base::Result;
use crate::files::{digest, make_atomically};
use crate::options::Options;

impl Options {
    /// Whether the code is for the machine that builds it.
    pub(crate) fn is_native(&self) -> bool {
        let (host, target) = triples(self);
        host == target
    }
}

impl Toolchain {
    /// Finds gcc or clang as the `cc` crate does, so `CC` and `CFLAGS` count.
    pub fn find(options: &Options, folder: &Path) -> Result<Toolchain> {
        let toolchain = Toolchain::find_any(options, folder)?;
        if toolchain.has_gnu_c() {
            return Ok(toolchain);
        }
        let name = toolchain.program.display();
        let error = no_compiler(&format!("`{name}` is not gcc 10, clang 12 or a later version"));
        Err(error.help("any C11 compiler can build what `locality vendor` writes").into())
    }

    /// [`Toolchain::command`] for reading the user's own C, with the macros of `CFLAGS`.
    pub fn source_command(&self) -> Command {
        let mut command = self.command();
        // With `-g3`, gcc would leave the definitions of macros in its output, to be expanded again.
        command.args(&self.flags.for_sources).args(["-g0", "-x", "c"]);
        command
    }

    /// A shared library of objects from [`Toolchain::compile`], to load with `dlopen`.
    pub fn link_shared(&self, objects: &[PathBuf]) -> Result<PathBuf> {
        let library = self.folder.join(format!("{}.{}", digest(objects), std::env::consts::DLL_EXTENSION));
        let is_apple = self.predefined("__APPLE__").is_some();
        let drop_unreached = if is_apple { "-Wl,-dead_strip" } else { "-Wl,--gc-sections,-Bsymbolic" };
        if !library.exists() {
            make_atomically(&library, |temporary| {
                let mut command = self.command();
                command.args(["-shared", drop_unreached]).args(objects).arg("-lm").arg("-o").arg(temporary);
                self.run(&mut command).map(drop)
            })?;
        }
        Ok(library)
    }
}

//! `locality bench --peers`: what other compilers make of each kernel.

use locality_build::tool::KernelEntry;
use locality_core::diagnostic::{Diagnostic, Result};
use serde::Serialize;

use crate::console;
use crate::harness::{Compiled, Peer, show_seconds};
use crate::workspace::Workspace;

/// One kernel or handle, as one peer built it.
pub struct Build<'a, T = Compiled> {
    peer: &'a Peer,
    pub original: T,
}

#[derive(Serialize)]
pub struct Timing {
    compiler: String,
    flags: String,
    seconds: f64,
    /// Of the function over this peer.
    pub speedup: f64,
}

/// A peer that cannot build the kernel is left out, with a warning.
pub fn build<'a, T>(
    peers: &'a [Peer],
    workspace: &Workspace,
    kernel: &str,
    compile: impl Fn(&Peer, &KernelEntry) -> Result<T>,
) -> Vec<Build<'a, T>> {
    let mut entries = workspace.project.manifest.kernels.iter();
    let entry = entries.find(|it| it.request.name.value == kernel).expect("it came from the manifest");
    let name = &entry.request.name;
    let build = |peer: &'a Peer| {
        console::progress(format!("compiling {} with {}", name.value, peer.compiler));
        let built = compile(peer, entry).map_err(|errors| {
            let message = format!("`{} {}` cannot build `{}`", peer.compiler, peer.flags, name.value);
            console::report(&[Diagnostic::warning(&name.location, message).help(&errors[0].message)]);
        });
        Some(Build { peer, original: built.ok()? })
    };
    peers.iter().filter_map(build).collect()
}

impl<T> Build<'_, T> {
    pub fn timing(&self, seconds: f64, ours: f64) -> Timing {
        let Peer { compiler, flags, .. } = self.peer;
        Timing { compiler: compiler.clone(), flags: flags.clone(), seconds, speedup: seconds / ours }
    }
}

impl Timing {
    /// A line whose figures stand under `copy-then-call` and `speedup`, where the first of those ends at `column`.
    pub fn show(&self, column: usize) -> String {
        let Timing { compiler, flags, seconds, speedup } = self;
        format!("{:>column$}  {}  {compiler} {flags}", show_seconds(*seconds), super::show_speedup(*speedup))
    }
}

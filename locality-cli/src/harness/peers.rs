//! The untouched C, as a user would build it with each compiler that is installed.

use std::collections::BTreeSet;
use std::path::Path;

use libloading::Library;
use locality_build::tool::{Generated, KernelEntry, Manifest, Options, Project};
use locality_core::diagnostic::Result;
use locality_core::interface::CFile;
use locality_core::pipeline::original_symbol;
use locality_core::target::Isa;

use super::call::Compiled;
use super::function::{Function, named_isa};
use super::library::{open, symbol};

/// A compiler with its flags.
pub struct Peer {
    pub compiler: String,
    pub flags: String,
    project: Project,
}

impl Peer {
    /// Every gcc and clang on the `PATH` for this CPU, or for the ISA of `LOCALITY_ISA`, then plain `gcc -O3`.
    pub fn installed(folder: &Path) -> Vec<Peer> {
        let tuned = format!("-O3 -march={}", named_isa().map_or("native", architecture));
        let mut versions = BTreeSet::new();
        let found = ["gcc", "clang"].into_iter().flat_map(programs);
        let mut peers: Vec<Peer> = found
            .filter_map(|program| Peer::find(&program, &tuned, folder))
            .filter(|peer| {
                versions.insert(peer.project.toolchain.predefined("__VERSION__").map(String::from))
            })
            .collect();
        peers.extend(Peer::first_of("gcc", "-O3", folder));
        peers
    }

    /// The first program of a family, such as `clang` or else `clang-22`, that takes these flags.
    pub fn first_of(family: &str, flags: &str, folder: &Path) -> Option<Peer> {
        programs(family).iter().find_map(|program| Peer::find(program, flags, folder))
    }

    fn find(compiler: &str, flags: &str, folder: &Path) -> Option<Peer> {
        // Left to itself, each fuses multiplications and additions in this way.
        let fusing = if compiler.starts_with("clang") { "-ffp-contract=on" } else { "-ffp-contract=fast" };
        let all_flags = [fusing].into_iter().chain(flags.split(' ')).map(String::from).collect();
        let options = Options { compiler: Some(compiler.into()), flags: all_flags, ..Options::default() };
        let project = Project::new(Manifest::default(), &options, folder).ok()?;
        Some(Peer { compiler: compiler.to_owned(), flags: flags.to_owned(), project })
    }

    /// The kernel of `entry`, whose safe original is `safe`, in the convention of generated code.
    pub fn original(&self, entry: &KernelEntry, safe: &Function) -> Result<Compiled> {
        let files = self.project.plain_c_files(entry, &safe.original.rewritten)?;
        self.load(&files, &original_symbol(&entry.request, &self.project.target))
    }

    /// The same for all the `functions` of a handle, of which `entry` is the first.
    pub fn library(&self, entry: &KernelEntry, functions: &[Generated]) -> Result<&'static Library> {
        let mut files = self.project.plain_c_files(entry, &functions[0].rewritten)?;
        self.project.export_methods(&mut files, functions);
        self.link(&files)
    }

    /// A function of type `F` that these files define.
    pub fn load<F: Copy>(&self, files: &[CFile], name: &str) -> Result<F> {
        symbol(self.link(files)?, name)
    }

    /// The library stays loaded for good.
    fn link(&self, files: &[CFile]) -> Result<&'static Library> {
        Ok(Box::leak(Box::new(open(&self.project.toolchain.link_shared(&self.project.compile(files)?)?)?)))
    }
}

fn architecture(isa: Isa) -> &'static str {
    match isa {
        Isa::Sse2 => "x86-64",
        Isa::Avx2 => "x86-64-v3",
        Isa::Avx512 => "x86-64-v4",
        _ => "native",
    }
}

/// The programs on the `PATH` that are called `family`, alone or with a version. The plain name comes first.
fn programs(family: &str) -> BTreeSet<String> {
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_member = |name: &String| {
        name.strip_prefix(family)
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_version))
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let entries =
        std::env::split_paths(&path).flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_member).collect()
}

//! The C compiler: finding it, and running it with a cache.

mod dialect;
mod flags;
#[cfg(feature = "rewriter")]
mod layout;
mod libc;
#[cfg(feature = "rewriter")]
mod messages;
#[cfg(feature = "rewriter")]
mod rewriting;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::{Diagnostic, Result};

use self::dialect::Dialect;
use self::flags::Flags;
use crate::base::CFile;
use crate::files::{cannot, digest, make_atomically, write_atomically};
use crate::options::Options;

/// Far above what generators emit: 50,000 statements take about 2 MiB.
pub const MOST_SOURCE_BYTES: u64 = 64 << 20;

const INSTALL: &str = "install gcc or clang (`apt install gcc`, `dnf install gcc`, `xcode-select --install`), \
                       or name one in the `CC` environment variable";

/// A C compiler for one target, and the folder that its outputs go to.
#[derive(Clone)]
pub struct Toolchain {
    build: cc::Build,
    program: OsString,
    dialect: Dialect,
    /// The folder of [`libc`]'s headers.
    headers: PathBuf,
    flags: Flags,
    environment: Vec<(OsString, OsString)>,
    /// The compiler's predefined macros, which identify its version and target.
    macros: String,
    folder: PathBuf,
}

impl Toolchain {
    /// Finds any compiler of C11 as the `cc` crate does, so `CC` and `CFLAGS` count.
    pub(crate) fn find_any(options: &Options, folder: &Path) -> Result<Toolchain> {
        std::fs::create_dir_all(folder).map_err(cannot("create", folder))?;
        let (_, target) = triples(options);
        let mut build = configured(options, folder);
        let found = |build: &cc::Build| {
            build.try_get_compiler().map_err(|error| vec![no_compiler(&error.to_string())])
        };
        let mut tool = found(&build)?;
        if options.compiler.is_none() && dialect::prefers_clang_cl(&tool) {
            tool = found(build.compiler("clang-cl"))?;
        }
        let command = tool.to_command();
        let (program, given) = match tool.is_like_msvc() {
            true => (tool.path().as_os_str(), tool.args().to_vec()),
            false => (command.get_program(), command.get_args().map(OsString::from).collect()),
        };
        let (dialect, mut flags) = match (tool.is_like_msvc(), tool.is_like_clang_cl()) {
            (false, _) => (Dialect::Gnu, Flags::new(given.into_iter(), &target)),
            (true, true) => (Dialect::Gnu, Flags::new(dialect::as_gnu(&given, &target).into_iter(), &target)),
            (true, false) if target.ends_with("msvc") => {
                (Dialect::Microsoft, dialect::microsoft_flags(&given))
            }
            // `cc` takes any compiler that answers `-?` for Microsoft's, and so tcc.
            (true, false) => (
                Dialect::Gnu,
                Flags::new(dialect::respelt(&given).into_iter().chain(["-fPIC".into()]), &target),
            ),
        };
        flags.common.extend(options.flags.iter().map(OsString::from));
        let environment = command.get_envs().filter_map(|(key, value)| Some((key.into(), value?.into())));
        // Nothing may be written outside the folder. But a wrapper such as sccache may start a server that outlives it.
        let is_wrapped = program != tool.path();
        let environment = environment.chain((!is_wrapped).then(|| ("TMPDIR".into(), folder.into())));
        let mut toolchain = Toolchain {
            program: program.into(),
            dialect,
            headers: libc::write(folder)?,
            flags,
            environment: environment.collect(),
            macros: String::new(),
            folder: folder.to_owned(),
            build,
        };
        if dialect == Dialect::Gnu {
            toolchain.macros = toolchain.predefined_macros(&tool.path().to_string_lossy())?;
            if !matches!(
                (toolchain.version("__clang_major__"), toolchain.version("__GNUC__")),
                (Some(12..), _) | (None, Some(10..))
            ) {
                (toolchain.dialect, toolchain.flags) = (Dialect::Iso, dialect::iso_flags(&toolchain.flags));
            }
        }
        Ok(toolchain)
    }

    fn predefined_macros(&self, name: &str) -> Result<String> {
        let output = self.command().args(["-E", "-dM", "-x", "c", "-"]).output();
        let output = output.map_err(|error| no_compiler(&format!("`{name}` cannot be started: {error}")))?;
        if !output.status.success() {
            let message = format!("`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
            return Err(no_compiler(&message)
                .help("if it is one of those, look in `CFLAGS` for a flag that it lacks")
                .into());
        }
        let mut macros: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect();
        macros.sort();
        Ok(macros.join("\n"))
    }

    fn version(&self, name: &str) -> Option<u32> {
        self.predefined(name)?.parse().ok()
    }

    pub(crate) fn has_gnu_c(&self) -> bool {
        self.dialect == Dialect::Gnu
    }

    /// The kind of target, which decides the versions that a build holds.
    pub(crate) fn kind(&self) -> &'static str {
        let has = |name| self.predefined(name).is_some();
        match () {
            () if !self.has_gnu_c() => "iso",
            () if has("__x86_64__") => "x86_64",
            () if has("__AARCH64EL__") && has("__ARM_NEON") => "aarch64",
            () if has("__wasm_simd128__") && self.version("__clang_major__") >= Some(14) => "simd128",
            () => "portable",
        }
    }

    /// The bytes of a pointer and of a `long`, such as `8,8`.
    pub(crate) fn data_model(&self) -> String {
        ["__SIZEOF_POINTER__", "__SIZEOF_LONG__"]
            .map(|name| self.predefined(name).unwrap_or_default())
            .join(",")
    }

    /// The folder of our headers. As the last `-I`, it comes before the C library's even where a
    /// wrapper such as musl-gcc names that first.
    pub(crate) fn headers(&self) -> &Path {
        &self.headers
    }

    /// The compiler with the flags that every run of it has.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags.common).envs(self.environment.iter().cloned()).stdin(Stdio::null());
        // Messages are parsed.
        command.env("LC_ALL", "C");
        command
    }

    /// The value of one of the compiler's predefined macros.
    pub fn predefined(&self, name: &str) -> Option<&str> {
        value_of(&self.macros, name)
    }

    /// Changes whenever the compiler or its flags do.
    pub(crate) fn identity(&self) -> String {
        // The old part of a remapped path is what must leave no trace, and this names the objects.
        let lasting = |flag: &OsString| match flag.to_str().and_then(|flag| flag.split_once("-prefix-map=")) {
            Some((start, map)) => format!("{start}={}", map.rsplit('=').next().unwrap_or(map)).into(),
            None => flag.clone(),
        };
        digest((&self.program, Vec::from_iter(self.flags.common.iter().map(lasting)), &self.macros))
    }

    /// Runs a command from [`Toolchain::command`], and gives its output or its located errors. One
    /// that writes more than a source may hold is cut short, just past that limit.
    pub fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        let failed = || cannot("run", Path::new(&self.program));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed())?;
        let mut stdout = child.stdout.take().expect("it is piped").take(MOST_SOURCE_BYTES + 1);
        let (text, ended) = std::thread::scope(|scope| {
            let ending = scope.spawn(|| child.wait_with_output());
            let mut text = Vec::new();
            let read = stdout.read_to_end(&mut text);
            // A compiler that is still writing now meets a closed pipe.
            drop(stdout);
            (text, read.and(ending.join().expect("waiting does not panic")))
        });
        let ended = ended.map_err(failed())?;
        match ended.status.success() || text.len() as u64 > MOST_SOURCE_BYTES {
            true => Ok(text),
            // Microsoft's compiler prints its errors where others print their output.
            false if self.dialect == Dialect::Microsoft => Err(failure(&text, ended.status)),
            false => Err(failure(&ended.stderr, ended.status)),
        }
    }

    /// Where the object of `file` goes. Its C lies beside it.
    pub(crate) fn object_path(&self, file: &CFile) -> PathBuf {
        let key = digest((self.identity(), &file.text, &file.flags));
        self.folder.join(format!("{}-{key}.o", file.name.trim_end_matches(".c")))
    }

    /// The object of `file`, which is compiled only if the folder lacks it.
    pub fn compile(&self, file: &CFile) -> Result<PathBuf> {
        let object = self.object_path(file);
        if !object.exists() {
            let source = object.with_extension("c");
            write_atomically(&source, &file.text)?;
            make_atomically(&object, |temporary| {
                let mut command = self.command();
                match self.dialect {
                    Dialect::Gnu => command
                        .args(self.flags_of(file))
                        .args(["-x", "c", "-c"])
                        .arg(&source)
                        .arg("-o")
                        .arg(temporary),
                    Dialect::Iso => command.arg("-c").arg(&source).arg("-o").arg(temporary),
                    Dialect::Microsoft => command
                        .arg("/c")
                        .arg(&source)
                        .arg(OsString::from_iter(["/Fo".as_ref(), temporary.as_os_str()])),
                };
                self.run(&mut command).map(drop)
            })?;
        }
        Ok(object)
    }

    /// The file's own flags, as this gcc or clang needs them.
    fn flags_of<'a>(&self, file: &'a CFile) -> impl Iterator<Item = &'a str> {
        let [is_clang, is_windows] = ["__clang__", "_WIN32"].map(|name| self.predefined(name).is_some());
        let is_taken = move |flag: &&str| match *flag {
            // Windows probes its stack anyway, and gcc 12 crashes there if it is asked to.
            "-fstack-clash-protection" => !is_windows,
            flag => !is_clang || !flags::FOR_GCC_ALONE.contains(&flag),
        };
        // Windows aligns the stack to 16 bytes, and gcc spills wider vectors as if it were more.
        let spills_unaligned =
            is_windows && !is_clang && file.flags.iter().any(|flag| flag.starts_with("-mavx"));
        file.flags
            .iter()
            .map(String::as_str)
            .filter(is_taken)
            .chain(spills_unaligned.then_some("-Wa,-muse-unaligned-vector-move"))
    }

    /// A static library of `objects`, as `libNAME.a` in the folder.
    pub(crate) fn archive(&self, name: &str, objects: &[PathBuf]) -> Result<()> {
        let archived = self.build.try_create_archive(name, objects).map(drop);
        archived.map_err(|error| Diagnostic::unlocated(error.to_string()).into())
    }
}

/// The compiler's errors on the user's lines, or else all that it said.
fn failure(output: &[u8], status: std::process::ExitStatus) -> Vec<Diagnostic> {
    let output = String::from_utf8_lossy(output);
    #[cfg(feature = "rewriter")]
    if let errors @ [_, ..] = &messages::compiler_errors(&output)[..] {
        return errors.to_vec();
    }
    Diagnostic::unlocated(format!("the C compiler failed ({status})")).help(output.trim()).into()
}

/// The host and the target.
fn triples(options: &Options) -> (String, String) {
    let host = options.host.clone().unwrap_or_else(own_triple);
    (host.clone(), options.target.clone().unwrap_or(host))
}

fn configured(options: &Options, folder: &Path) -> cc::Build {
    let (host, target) = triples(options);
    let mut build = cc::Build::new();
    build.host(&host).target(&target).out_dir(folder).opt_level(3).debug(false).warnings(false);
    build.inherit_rustflags(false).cargo_warnings(false).cargo_metadata(false);
    if target.starts_with("wasm") {
        let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
        build.flags(features.split(',').filter(|name| *name == "simd128").map(|name| format!("-m{name}")));
        // Some builds of clang would look among the headers of the machine that builds.
        build.flags(target.ends_with("-unknown-unknown").then_some("-nostdlibinc"));
    }
    if let Some(compiler) = &options.compiler {
        build.compiler(compiler);
    }
    build
}

/// Tells Cargo of each environment variable that choosing the compiler and its flags reads.
pub fn watch_environment(options: &Options, folder: &Path) {
    configured(options, folder).cargo_metadata(true).try_get_compiler().ok();
}

fn value_of<'a>(macros: &'a str, name: &str) -> Option<&'a str> {
    macros.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
}

fn no_compiler(why: &str) -> Diagnostic {
    Diagnostic::unlocated(format!("no usable C compiler: {why}")).help(INSTALL)
}

/// The target that this code runs on, which Cargo tells only to build scripts.
fn own_triple() -> String {
    let system = match std::env::consts::OS {
        "linux" if cfg!(target_env = "musl") => "unknown-linux-musl".to_owned(),
        "linux" => "unknown-linux-gnu".to_owned(),
        "macos" => "apple-darwin".to_owned(),
        "windows" => "pc-windows-gnu".to_owned(),
        other => format!("unknown-{other}"),
    };
    format!("{}-{system}", std::env::consts::ARCH)
}

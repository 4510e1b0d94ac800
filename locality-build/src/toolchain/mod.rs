//! The C compiler: finding it, and running it with a cache.

mod flags;
mod layout;
mod messages;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::CFile;

use self::flags::Flags;
use self::messages::compiler_errors;
use crate::files::{cannot, digest, make_atomically, write_atomically};
use crate::project::Options;

/// Far above what generators emit: 50,000 statements take about 2 MiB.
pub const MOST_SOURCE_BYTES: u64 = 64 << 20;

const INSTALL: &str = "install gcc or clang (`apt install gcc`, `dnf install gcc`, `xcode-select --install`), \
                       or name one in the `CC` environment variable";

/// A gcc or clang for one target, and the folder that its outputs go to.
#[derive(Clone)]
pub struct Toolchain {
    build: cc::Build,
    program: OsString,
    flags: Flags,
    environment: Vec<(OsString, OsString)>,
    /// The compiler's predefined macros, which identify its version and target.
    macros: String,
    folder: PathBuf,
    is_native: bool,
}

impl Toolchain {
    /// Finds the compiler as the `cc` crate does, so `CC` and `CFLAGS` count.
    pub fn find(options: &Options, folder: &Path) -> Result<Toolchain> {
        std::fs::create_dir_all(folder).map_err(cannot("create", folder))?;
        let (host, target) = triples(options);
        let build = configured(options, folder);
        let tool = build.try_get_compiler().map_err(|error| no_compiler(&error.to_string()))?;
        let name = tool.path().display();
        if tool.is_like_msvc() {
            return Err(no_compiler(&format!("`{name}` lacks GNU C's vector extensions")).into());
        }
        let command = tool.to_command();
        let mut flags = Flags::new(command.get_args().map(OsString::from), &target);
        flags.common.extend(options.flags.iter().map(OsString::from));
        let environment = command.get_envs().filter_map(|(key, value)| Some((key.into(), value?.into())));
        let mut toolchain = Toolchain {
            program: command.get_program().into(),
            flags,
            environment: environment.collect(),
            macros: String::new(),
            folder: folder.to_owned(),
            is_native: target == host,
            build,
        };
        toolchain.macros = toolchain.predefined_macros(&name.to_string())?;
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
        let macros = macros.join("\n");
        let version = |name| value_of(&macros, name).and_then(|value| value.parse::<u32>().ok());
        match (version("__clang_major__"), version("__GNUC__")) {
            (Some(12..), _) | (None, Some(10..)) => Ok(macros),
            _ => Err(no_compiler(&format!("`{name}` is not gcc 10, clang 12 or a later version")).into()),
        }
    }

    /// The compiler with the flags that every run of it has.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags.common).envs(self.environment.iter().cloned()).stdin(Stdio::null());
        // Messages are parsed, and nothing may be written outside the folder.
        command.env("LC_ALL", "C").env("TMPDIR", &self.folder);
        command
    }

    /// The same for reading the user's own C, with the macros of `CFLAGS`.
    pub fn source_command(&self) -> Command {
        let mut command = self.command();
        // With `-g3`, gcc would leave the definitions of macros in its output, to be expanded again.
        command.args(&self.flags.for_sources).args(["-g0", "-x", "c"]);
        command
    }

    /// The value of one of the compiler's predefined macros.
    pub fn predefined(&self, name: &str) -> Option<&str> {
        value_of(&self.macros, name)
    }

    /// Whether the code is for the machine that builds it.
    pub(crate) fn is_native(&self) -> bool {
        self.is_native
    }

    /// Changes whenever the compiler or its flags do.
    pub(crate) fn identity(&self) -> String {
        digest((&self.program, &self.flags.common, &self.macros))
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
            false => Err(compiler_errors(&String::from_utf8_lossy(&ended.stderr), ended.status)),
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
            // Windows probes its stack anyway, and gcc 12 crashes there if it is asked to.
            let is_needless =
                |flag: &str| flag == "-fstack-clash-protection" && self.predefined("_WIN32").is_some();
            make_atomically(&object, |temporary| {
                self.run(
                    self.command()
                        .args(file.flags.iter().filter(|flag| !is_needless(flag)))
                        .args(["-x", "c", "-c"])
                        .arg(&source)
                        .arg("-o")
                        .arg(temporary),
                )
                .map(drop)
            })?;
        }
        Ok(object)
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

    /// A static library of `objects`, as `libNAME.a` in the folder.
    pub(crate) fn archive(&self, name: &str, objects: &[PathBuf]) -> Result<()> {
        let archived = self.build.try_create_archive(name, objects).map(drop);
        archived.map_err(|error| Diagnostic::unlocated(error.to_string()).into())
    }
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

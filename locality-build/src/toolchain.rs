//! The C compiler: finding it, choosing its flags, and running it with a cache.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use locality_core::diagnostic::{Diagnostic, Location, Result};
use locality_core::interface::CFile;

use crate::files::{cannot, digest, make_atomically, write_atomically};
use crate::project::Options;
use crate::report::compiler_errors;

/// Far above what generators emit: 50,000 statements take about 2 MiB.
pub const MOST_SOURCE_BYTES: u64 = 64 << 20;

/// The same for preprocessing and compiling, in every Cargo profile.
const FLAGS: [&str; 7] =
    ["-std=gnu17", "-O3", "-ffp-contract=off", "-fno-fast-math", "-U_FORTIFY_SOURCE", "-w", "-pipe"];

/// The `-f` flags of the environment that are passed on. None of them can change a result.
const HARMLESS_F_FLAGS: [&str; 19] = [
    "PIC",
    "PIE",
    "pic",
    "pie",
    "plt",
    "function-sections",
    "data-sections",
    "omit-frame-pointer",
    "sanitize",
    "stack-",
    "cf-protection",
    "asynchronous-unwind-tables",
    "unwind-tables",
    "file-prefix-map",
    "debug-prefix-map",
    "macro-prefix-map",
    "profile-",
    "coverage-",
    "embed-bitcode",
];

/// The `-m` flags that are passed on for x86. They choose an ABI, and no instructions.
const X86_ABI_FLAGS: [&str; 6] = ["-m16", "-m32", "-m64", "-mx32", "-mcmodel", "-mno-red-zone"];

const INSTALL: &str = "install gcc or clang (`apt install gcc`, `dnf install gcc`, `xcode-select --install`), \
                       or name one in the `CC` environment variable";

/// A gcc or clang for one target, and the folder that its outputs go to.
pub struct Toolchain {
    build: cc::Build,
    program: OsString,
    arguments: Vec<OsString>,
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
            return Err(no_compiler(&format!("`{name}` lacks GNU C's vector extensions")));
        }
        let command = tool.to_command();
        let mut arguments = guarded(command.get_args().map(OsString::from), &target);
        arguments.extend(options.flags.iter().map(OsString::from));
        let environment = command.get_envs().filter_map(|(key, value)| Some((key.into(), value?.into())));
        let mut toolchain = Toolchain {
            program: command.get_program().into(),
            arguments,
            environment: environment.collect(),
            macros: String::new(),
            folder: folder.to_owned(),
            is_native: target == host,
            build,
        };
        toolchain.macros =
            toolchain.predefined_macros().map_err(|why| no_compiler(&format!("`{name}` {why}")))?;
        Ok(toolchain)
    }

    fn predefined_macros(&self) -> std::result::Result<String, String> {
        let output = self.command().args(["-E", "-dM", "-x", "c", "-"]).output();
        let output = output.map_err(|error| format!("cannot be started: {error}"))?;
        if !output.status.success() {
            return Err(format!("failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
        }
        let mut macros: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect();
        macros.sort();
        let macros = macros.join("\n");
        let version = |name| value_of(&macros, name).and_then(|value| value.parse::<u32>().ok());
        match (version("__clang_major__"), version("__GNUC__")) {
            (Some(12..), _) | (None, Some(10..)) => Ok(macros),
            _ => Err("is not gcc 10, clang 12 or a later version".to_owned()),
        }
    }

    /// The compiler with the flags that every run of it has.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.environment.iter().cloned()).stdin(Stdio::null());
        // Messages are parsed, and nothing may be written outside the folder.
        command.env("LC_ALL", "C").env("TMPDIR", &self.folder);
        command
    }

    /// The value of one of the compiler's predefined macros.
    pub fn predefined(&self, name: &str) -> Option<&str> {
        value_of(&self.macros, name)
    }

    /// Whether the code is for the machine that builds it.
    pub fn is_native(&self) -> bool {
        self.is_native
    }

    /// Changes whenever the compiler or its flags do.
    pub fn identity(&self) -> String {
        digest((&self.program, &self.arguments, &self.macros))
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
    pub fn object_path(&self, file: &CFile) -> PathBuf {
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
                self.run(self.command().args(&file.flags).arg("-c").arg(&source).arg("-o").arg(temporary))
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
    pub fn archive(&self, name: &str, objects: &[PathBuf]) -> Result<PathBuf> {
        let archived = self.build.try_create_archive(name, objects);
        archived.map_err(|error| Diagnostic::error(&Location::default(), error.to_string()).into())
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

fn no_compiler(why: &str) -> Vec<Diagnostic> {
    Diagnostic::error(&Location::default(), format!("no usable C compiler: {why}")).help(INSTALL).into()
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

/// The environment's flags without those that could change a result or the CPU that is needed,
/// followed by ours. They are dropped and not overridden, since they also define macros.
fn guarded(mut given: impl Iterator<Item = OsString>, target: &str) -> Vec<OsString> {
    let baseline: &[&str] = match target.split('-').next() {
        Some("x86_64") => &["-march=x86-64"],
        Some("i686") => &["-msse2", "-mfpmath=sse"],
        _ => &[],
    };
    let mut kept = Vec::new();
    while let Some(argument) = given.next() {
        let flag = argument.to_string_lossy();
        let keep = if flag == "-mllvm" || flag == "-Xclang" {
            given.next();
            false
        } else if let Some(name) = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f")) {
            HARMLESS_F_FLAGS.iter().any(|harmless| name.starts_with(harmless))
        } else if flag.starts_with("-m") && !baseline.is_empty() {
            X86_ABI_FLAGS.iter().any(|abi| flag.starts_with(abi)) || flag.contains("-version-min=")
        } else {
            !["-O", "-std=", "-ansi", "-pedantic", "-Werror"].iter().any(|ours| flag.starts_with(ours))
        };
        if keep {
            kept.push(argument);
        }
    }
    kept.extend(baseline.iter().chain(&FLAGS).map(OsString::from));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed_on(flags: &str, target: &str) -> String {
        let mut kept = guarded(flags.split(' ').map(OsString::from), target);
        kept.truncate(kept.len() - FLAGS.len());
        kept.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn flags_that_could_change_a_result_are_dropped() {
        let flags =
            "-Ofast -fPIC -march=native -mfma -m64 -fsingle-precision-constant -mllvm -polly -DN=3 -g";
        assert_eq!(passed_on(flags, "x86_64-unknown-linux-gnu"), "-fPIC -m64 -DN=3 -g -march=x86-64");
    }

    #[test]
    fn other_targets_keep_their_abi_and_get_no_x86_flag() {
        let flags = "-ffast-math -mfloat-abi=hard -fno-omit-frame-pointer";
        assert_eq!(
            passed_on(flags, "armv7-unknown-linux-gnueabihf"),
            "-mfloat-abi=hard -fno-omit-frame-pointer"
        );
    }
}

//! Which of the environment's compiler flags are passed on.

use std::ffi::OsString;

/// The same for preprocessing and compiling, in every Cargo profile.
const FLAGS: [&str; 8] = [
    "-std=gnu17",
    "-O3",
    "-ffp-contract=off",
    "-fno-fast-math",
    "-U_FORTIFY_SOURCE",
    "-D_FORTIFY_SOURCE=0",
    "-w",
    "-pipe",
];

/// Flags of generated files that clang lacks. Vendored code has them.
pub const FOR_GCC_ALONE: [&str; 7] = [
    "-fno-schedule-insns",
    "-fno-tree-loop-distribution",
    "-fno-predictive-commoning",
    "-fno-tree-reassoc",
    "-fschedule-insns",
    "-fsched-pressure",
    "-mno-stv",
];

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

/// Flags whose operand may be the next argument.
const TAKE_AN_OPERAND: [&str; 15] = [
    "-D",
    "-U",
    "-I",
    "-include",
    "-imacros",
    "-isystem",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-mllvm",
    "-Xclang",
    "-Xpreprocessor",
    "-Xassembler",
    "-Xlinker",
];

/// The starts of flags that we choose ourselves, that hide other flags, or that write files elsewhere.
const DROPPED: [&str; 12] = [
    "-O",
    "-std=",
    "-ansi",
    "-pedantic",
    "-Werror",
    "-x",
    "-mllvm",
    "-Xclang",
    "-Xpreprocessor",
    "-M",
    "-save-temps",
    "-Wp,-M",
];

/// The environment's flags without those that could change a result or the CPU that is needed.
/// They are dropped and not overridden, since they also define macros.
#[derive(Clone, Default)]
pub struct Flags {
    /// For every run of the compiler. Ours come last.
    pub common: Vec<OsString>,
    /// The user's macros and forced headers, which would spoil C that is generated or already expanded.
    pub for_sources: Vec<OsString>,
}

impl Flags {
    pub fn new(mut given: impl Iterator<Item = OsString>, target: &str) -> Flags {
        let baseline: &[&str] = match target.split('-').next() {
            Some("x86_64") => &["-march=x86-64"],
            Some("i686") => &["-msse2", "-mfpmath=sse"],
            _ => &[],
        };
        let mut flags = Flags::default();
        while let Some(first) = given.next() {
            let operand = TAKE_AN_OPERAND.iter().any(|flag| first == *flag).then(|| given.next()).flatten();
            let arguments: Vec<OsString> = [first].into_iter().chain(operand).collect();
            let flag: String = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
            if is_for_sources(&flag) {
                flags.for_sources.extend(arguments);
            } else if is_harmless(&flag, !baseline.is_empty()) {
                flags.common.extend(arguments);
            }
        }
        flags.common.extend(baseline.iter().chain(&FLAGS).map(OsString::from));
        flags
    }
}

/// A macro whose name starts with `_` is meant for the system's headers, which generated C includes too.
fn is_for_sources(flag: &str) -> bool {
    starts_with_any(flag, &["-D", "-U", "-include", "-imacros"]) && !starts_with_any(flag, &["-D_", "-U_"])
}

fn is_harmless(flag: &str, is_x86: bool) -> bool {
    if let Some(name) = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f")) {
        starts_with_any(name, &HARMLESS_F_FLAGS)
    } else if flag.starts_with("-m") && is_x86 {
        starts_with_any(flag, &X86_ABI_FLAGS) || flag.contains("-version-min=")
    } else {
        !starts_with_any(flag, &DROPPED)
    }
}

fn starts_with_any(flag: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| flag.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Those for every run, without ours, and those for the sources alone.
    fn passed_on(given: &str, target: &str) -> [String; 2] {
        let Flags { mut common, for_sources } = Flags::new(given.split(' ').map(OsString::from), target);
        common.truncate(common.len() - FLAGS.len());
        [common, for_sources].map(|flags| flags.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn flags_that_could_change_a_result_are_dropped() {
        let given = "-Ofast -fPIC -march=native -mfma -m64 -fsingle-precision-constant -mllvm -polly -g";
        assert_eq!(passed_on(given, "x86_64-unknown-linux-gnu"), ["-fPIC -m64 -g -march=x86-64", ""]);
    }

    #[test]
    fn other_targets_keep_their_abi_and_get_no_x86_flag() {
        let given = "-ffast-math -mfloat-abi=hard -fno-omit-frame-pointer";
        assert_eq!(
            passed_on(given, "armv7-unknown-linux-gnueabihf")[0],
            "-mfloat-abi=hard -fno-omit-frame-pointer"
        );
    }

    #[test]
    fn an_operand_goes_where_its_flag_goes() {
        let given = "-D N=3 -D_GNU_SOURCE -include fast.h -MD -MF deps.d -Xlinker -O1 -I -folder";
        assert_eq!(
            passed_on(given, "aarch64-unknown-linux-gnu"),
            ["-D_GNU_SOURCE -Xlinker -O1 -I -folder", "-D N=3 -include fast.h"]
        );
    }
}

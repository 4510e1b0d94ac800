//! Which of the environment's compiler flags are passed on.

use std::ffi::OsString;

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

/// The environment's flags without those that could change a result or the CPU that is needed,
/// followed by ours. They are dropped and not overridden, since they also define macros.
pub fn guarded(mut given: impl Iterator<Item = OsString>, target: &str) -> Vec<OsString> {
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

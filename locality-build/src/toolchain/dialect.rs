//! The kinds of C compiler, and the flags that every run of each has.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use super::flags::Flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// gcc or clang, also under the name clang-cl.
    Gnu,
    /// Any other that takes the usual flags. It compiles only the ISO C that is vendored.
    Iso,
    /// The same with the flags of Microsoft's `cl`.
    Microsoft,
}

const ISO_FLAGS: [&str; 7] =
    ["-std=c11", "-O2", "-ffp-contract=off", "-fno-fast-math", "-fwrapv", "-fno-strict-aliasing", "-w"];
const MICROSOFT_FLAGS: [&str; 5] = ["/std:c11", "/O2", "/fp:precise", "/utf-8", "/w"];

/// For [`Dialect::Iso`], from those for [`Dialect::Gnu`].
pub fn iso_flags(gnu: &Flags) -> Flags {
    let is_kept =
        |flag: &&OsString| !["-pipe", "-march=x86-64", "-std=gnu17", "-O3"].iter().any(|own| flag == own);
    let common = gnu.common.iter().filter(is_kept).cloned().chain(ISO_FLAGS.map(OsString::from));
    Flags { common: common.collect(), for_sources: Vec::new() }
}

/// For [`Dialect::Microsoft`], without what could change a result or the CPU that is needed.
pub fn microsoft_flags(given: &[OsString]) -> Flags {
    let is_kept = |flag: &&OsString| {
        let flag = flag.to_string_lossy();
        let name = flag.strip_prefix(['-', '/']).unwrap_or_default();
        !["fp:", "arch:", "O", "std:", "GL", "W"].iter().any(|start| name.starts_with(start))
    };
    let common = given.iter().filter(is_kept).cloned().chain(MICROSOFT_FLAGS.map(OsString::from));
    Flags { common: common.collect(), for_sources: Vec::new() }
}

/// The arguments that make clang-cl take gcc's flags.
pub fn as_gnu(given: &[OsString], target: &str) -> Vec<OsString> {
    ["--driver-mode=gcc".into(), format!("--target={target}").into()]
        .into_iter()
        .chain(respelt(given))
        .collect()
}

/// Those of `cl`'s flags that find headers or define macros, as gcc spells them.
pub fn respelt(given: &[OsString]) -> Vec<OsString> {
    const SPELLINGS: [(&str, &str); 7] = [
        ("imsvc", "-isystem"),
        ("external:I", "-isystem"),
        ("winsysroot", "-Xmicrosoft-windows-sys-root"),
        ("FI", "-include"),
        ("I", "-I"),
        ("D", "-D"),
        ("U", "-U"),
    ];
    let mut arguments = Vec::new();
    let mut given = given.iter().map(|flag| flag.to_string_lossy());
    while let Some(flag) = given.next() {
        let name = flag.strip_prefix(['-', '/']).unwrap_or_default();
        if let Some((operand, gnu)) =
            SPELLINGS.iter().find_map(|(own, gnu)| Some((name.strip_prefix(own)?, *gnu)))
        {
            let operand = if operand.is_empty() { given.next().unwrap_or_default() } else { operand.into() };
            arguments.extend([gnu.to_owned(), operand.into_owned()]);
        }
    }
    arguments.into_iter().map(OsString::from).collect()
}

/// Whether clang-cl should take the place of `tool`, which is `cl` though nobody asked for that.
pub fn prefers_clang_cl(tool: &cc::Tool) -> bool {
    let names_one = |name: &str| {
        ["CC", "TARGET_CC", "HOST_CC"].contains(&name) || name.starts_with("CC_") && name.contains("msvc")
    };
    let runs = || {
        Command::new("clang-cl").arg("--version").stdout(Stdio::null()).status().is_ok_and(|it| it.success())
    };
    tool.is_like_msvc()
        && !std::env::vars_os().any(|(name, _)| name.to_str().is_some_and(names_one))
        && runs()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(text: &str) -> Vec<OsString> {
        text.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn clang_cl_keeps_its_folders_and_macros() {
        let given = flags("-nologo -MD -O2 /fp:fast /imsvc/sdk /I inc -DN=3");
        assert_eq!(as_gnu(&given, "t"), flags("--driver-mode=gcc --target=t -isystem /sdk -I inc -D N=3"));
    }

    #[test]
    fn cl_loses_the_flags_that_change_results() {
        let kept = microsoft_flags(&flags("-nologo -MD -O1 /fp:fast /arch:AVX2 /I inc")).common;
        assert_eq!(kept, flags("-nologo -MD /I inc /std:c11 /O2 /fp:precise /utf-8 /w"));
    }
}

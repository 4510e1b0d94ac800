//! A compiler and a target, and the comparison of probes there.

use std::collections::BTreeSet;
use std::process::Command;

use locality_build::tool::Options;
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::{CFile, UNCONFIRMED};
use locality_tests::{Snippet, built};

/// A probe is a line that holds `PROBE(NAME) {`. It takes `int n` and returns a `long long`.
const PROBE: &str = "PROBE(";

/// Calls each probe both ways, and prints where the result or the output differs.
const DRIVER: &str = r#"
#include <stdio.h>
#include <stdlib.h>
static void *allocate(size_t bytes) { return calloc(1, bytes); }
static void *allocator[] = {allocate, free};
typedef union { void *p; long long i; } word;
int SAFE(void *, const word *), UNTOUCHED(void *, const word *);
int main(void) {
    static const int values[] = {0, 1, 5, -3, 77};
    for (int probe = 0; probe < COUNT; probe++)
        for (int at = 0; at < 5; at++)
            for (int is_safe = 0; is_safe < 2; is_safe++) {
                void *context[16] = {0, 0, allocator};
                long long result = 0;
                word words[] = {{.i = probe}, {.i = values[at]}, {.p = &result}};
                int status = (is_safe ? SAFE : UNTOUCHED)(context, words);
                printf("%lld for n = %d, with status %d%c", result, values[at], status, is_safe ? '\2' : '\1');
            }
}
"#;

#[derive(Clone, Copy)]
pub struct Platform {
    pub name: &'static str,
    compiler: &'static str,
    /// Rust's name of the target, and what runs its programs.
    cross: Option<(&'static str, &'static str)>,
    flags: &'static [&'static str],
}

const fn native(name: &'static str, compiler: &'static str, flags: &'static [&'static str]) -> Platform {
    Platform { name, compiler, cross: None, flags }
}

const fn cross(
    name: &'static str,
    compiler: &'static str,
    target: &'static str,
    runner: &'static str,
) -> Platform {
    Platform { name, compiler, cross: Some((target, runner)), flags: &[] }
}

const GCC: Platform = native("gcc", "gcc", &[]);
const CLANG: Platform = native("clang", "clang-22", &[]);
const CROSS: [Platform; 2] = [
    cross("gcc-i686", "i686-linux-gnu-gcc", "i686-unknown-linux-gnu", "qemu-i386"),
    cross("gcc-s390x", "s390x-linux-gnu-gcc", "s390x-unknown-linux-gnu", "qemu-s390x"),
];
const ON_REQUEST: [Platform; 8] = [
    // `locality check` builds the original so, which changes how gcc simplifies it.
    native("gcc-wrapv", "gcc", &["-fwrapv"]),
    cross("gcc-aarch64", "aarch64-linux-gnu-gcc", "aarch64-unknown-linux-gnu", "qemu-aarch64"),
    cross("gcc-arm", "arm-linux-gnueabihf-gcc", "armv7-unknown-linux-gnueabihf", "qemu-arm"),
    cross("gcc-windows", "x86_64-w64-mingw32-gcc", "x86_64-pc-windows-gnu", "wine"),
    cross("clang-i686", "clang-22", "i686-unknown-linux-gnu", "qemu-i386"),
    cross("clang-s390x", "clang-22", "s390x-unknown-linux-gnu", "qemu-s390x"),
    cross("clang-aarch64", "clang-22", "aarch64-unknown-linux-gnu", "qemu-aarch64"),
    cross("clang-arm", "clang-22", "armv7-unknown-linux-gnueabihf", "qemu-arm"),
];

impl Platform {
    pub fn native() -> Vec<Platform> {
        Platform::unless_requested(&[CLANG])
    }

    pub fn all() -> Vec<Platform> {
        Platform::unless_requested(&[&[CLANG][..], &CROSS].concat())
    }

    fn unless_requested(with_tools: &[Platform]) -> Vec<Platform> {
        let Ok(name) = std::env::var("PLATFORM") else {
            return [&[GCC][..], if cfg!(feature = "tools") { with_tools } else { &[] }].concat();
        };
        let mut known = [GCC, CLANG].into_iter().chain(CROSS).chain(ON_REQUEST);
        vec![known.find(|platform| platform.name == name).expect("PLATFORM names a platform")]
    }

    /// Whether `part` is its compiler or its target.
    pub fn is(&self, part: &str) -> bool {
        self.name.split('-').any(|own| own == part)
    }

    /// Asserts that each probe that is taken gives the compiler's results, and gives the lines that are refused.
    pub fn compare<'s>(&self, source: &'s str) -> Vec<&'s str> {
        let (lines, mut refused): (Vec<&str>, _) = (source.lines().collect(), BTreeSet::new());
        loop {
            let kept: Vec<&str> =
                (0..lines.len()).map(|at| if refused.contains(&at) { "" } else { lines[at] }).collect();
            let snippet = self.snippet(&kept);
            let Err(errors) = self.run(&snippet, &kept) else {
                return refused.into_iter().map(|at| lines[at]).collect();
            };
            for error in &errors {
                let at = (error.location.line as usize).wrapping_sub(1);
                let is_probe = kept.get(at).is_some_and(|line| line.contains(PROBE));
                assert!(is_probe && is_refusal(error), "on {}:\n{}", self.name, snippet.render(&errors));
                refused.insert(at);
            }
        }
    }

    /// The kernel `probe` calls the probe with a given number.
    fn snippet(&self, lines: &[&str]) -> Snippet {
        let names = lines.iter().filter_map(|line| Some(line.split_once(PROBE)?.1.split_once(')')?.0));
        let cases: String =
            names.enumerate().map(|(at, name)| format!("case {at}: return probe_{name}(n);\n")).collect();
        let c = format!(
            "{}\nlong long probe(int which, int n) {{ switch (which) {{\n{cases}}} return 0; }}\n",
            lines.join("\n")
        );
        let manifest = "kernels: {probe: {source: head.h}}";
        let head = "#define PROBE(name) static __attribute__((noinline)) long long probe_##name(int n)\n#include \"probes.c\"\n";
        let mut snippet =
            Snippet::of_files(&[("head.h", head), ("probes.c", &c), ("kernels.yaml", manifest)]);
        snippet.options = Options {
            compiler: Some(self.compiler.into()),
            target: self.cross.map(|(target, _)| target.to_owned()),
            flags: self.flags.iter().map(|flag| flag.to_string()).collect(),
            ..Options::default()
        };
        snippet
    }

    fn run(&self, snippet: &Snippet, lines: &[&str]) -> Result<()> {
        let probes: Vec<&str> = lines.iter().copied().filter(|line| line.contains(PROBE)).collect();
        let project = built(snippet.project());
        let generated = project.generate()?.remove(0);
        let safe = &generated.rewritten.original.symbols[0].1;
        let macros = [
            format!("-DSAFE={safe}"),
            "-DUNTOUCHED=lc_probe_words".to_owned(),
            format!("-DCOUNT={}", probes.len()),
        ];
        let mut files = project.c_files(&generated);
        // It is the rewriter that is on trial, so its output need not be optimised.
        files[1..].iter_mut().for_each(|file| file.flags.push("-O0".to_owned()));
        files.push(CFile { name: "driver.c".to_owned(), text: DRIVER.to_owned(), flags: macros.into() });
        let objects = project.compile(&files)?;

        let folder = tempfile::tempdir().unwrap();
        let (program, mut link) = (folder.path().join("driver.exe"), project.toolchain.command());
        built(project.toolchain.run(link.args(objects).args(["-static", "-lm", "-o"]).arg(&program)));
        let output =
            Command::new("env").args(self.cross.map(|(_, runner)| runner)).arg(program).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let calls: Vec<(&str, &str)> =
            printed.split('\u{2}').filter_map(|call| call.split_once('\u{1}')).collect();
        assert_eq!(
            calls.len(),
            5 * probes.len(),
            "on {}, {} after {:?}",
            self.name,
            output.status,
            probes.get(calls.len() / 5)
        );
        let differences = probes.iter().zip(calls.chunks(5)).filter_map(|(line, calls)| {
            let (expected, got) = calls.iter().find(|(expected, got)| expected != got)?;
            Some(format!("{line}\n    on {} gives {got:?}, not {expected:?}", self.name))
        });
        locality_tests::assert_none(&differences.collect::<Vec<_>>());
        Ok(())
    }
}

/// Whether it is about valid C that is not taken. The compiler's other errors are not.
fn is_refusal(error: &Diagnostic) -> bool {
    error.message.starts_with(UNCONFIRMED)
        || error.help.iter().any(|help| help.contains("`unsafe: true`") || help.contains("`math: fast`"))
}

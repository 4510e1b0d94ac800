//! Tests that are text files, with their expectations inline.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use locality_build::tool::{Generated, Manifest, Project};
use locality_cli::harness::{Library, Purpose, cpu_isas};
use locality_core::diagnostic::Result;
use locality_core::emit::OWN_CODE;
use locality_core::interface::Entry;
use locality_core::ir::ParamKind;
use locality_core::target::Isa;

use crate::{Snippet, assert_none, built, calls, mismatch, project, verify};

/// Runs each `*.txt` in `cases/FOLDER`, or those whose name contains `$CASE`.
///
/// Text before the first section is a comment. A line `--- HEADER` starts a section:
///
/// | header | the section holds |
/// |---|---|
/// | `kernel.c`, `kernels.yaml` or another file name | that file |
/// | `kernels FOLDER` | nothing: the manifest is that of `kernels/FOLDER` |
/// | `isas avx2 ...` | nothing: only these versions are generated |
/// | `errors` | the build's errors, or else its warnings |
/// | `signatures` | each function's parameters, and the lengths that it needs |
/// | `remarks FUNCTION [TOPIC]` | its remarks for AVX2 or the one ISA, such as `remarks f Step` |
/// | `c FUNCTION VERSION` | the C of `general`, `sse2`, `avx2` or `avx512`, from its first function on |
/// | `body FUNCTION VERSION` | only the kernel's own statements in that C |
/// | `calls` | lines of `f(n=2, x=[1 2], y[2]) => Ok y=[2 4]` |
/// | `verify` | nothing: every function must match gather, call and scatter on every ISA |
///
/// Only `calls` and `verify` compile anything. `UPDATE_EXPECT=1` fills in what must come out.
pub fn run_cases(folder: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    assert!(!paths.is_empty(), "{} has no cases", folder.display());
    let wanted = std::env::var("CASE").unwrap_or_default();
    paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().contains(&wanted)));
    paths.sort();
    let failure = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        match catch_unwind(AssertUnwindSafe(|| refreshed(&text))) {
            Ok(actual) => mismatch(path, &actual),
            Err(_) => Some(format!("{} failed, as shown above", path.display())),
        }
    };
    assert_none(&paths.iter().filter_map(|path| failure(path)).collect::<Vec<_>>());
}

struct Section<'a> {
    header: &'a str,
    body: String,
}

fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = vec![Section { header: "", body: String::new() }];
    for line in text.lines() {
        match (line.strip_prefix("--- "), sections.last_mut()) {
            (None, Some(section)) => section.body += &format!("{line}\n"),
            (header, _) => sections.push(Section { header: header.unwrap_or_default(), body: String::new() }),
        }
    }
    sections
}

/// The case with what really comes out in each section of expectations.
fn refreshed(text: &str) -> String {
    let sections = sections(text);
    let is_file = |section: &&Section| section.header.contains('.') && !section.header.contains(' ');
    let files: Vec<_> = sections.iter().filter(is_file).map(|it| (it.header, it.body.as_str())).collect();
    let snippet = Snippet::of_files(&files).isas(&isas(&sections));
    let project = match argument(&sections, "kernels ") {
        Some(folder) => {
            Manifest::load(locality_kernels::manifest(folder)).map(|it| project(it, &snippet.options))
        }
        None => snippet.project(),
    };
    let outcome: Result<(Project, Vec<Generated>)> =
        project.and_then(|project| project.generate().map(|generated| (project, generated)));
    let succeeded = || built(outcome.as_ref().map_err(Clone::clone));
    let library = LazyCell::new(|| built(Library::load(&succeeded().0, &succeeded().1, Purpose::Checking)));

    let mut text = String::new();
    for section in &sections {
        let words: Vec<&str> = section.header.split_whitespace().collect();
        let actual = match words[..] {
            ["errors"] => Some(snippet.render(&match &outcome {
                Ok((_, generated)) => generated.iter().flat_map(|it| it.rewritten.warnings.clone()).collect(),
                Err(errors) => errors.clone(),
            })),
            ["signatures"] => Some(entries(&succeeded().1).map(signature).collect()),
            ["remarks", name, ref topics @ ..] => Some(remarks(entry(&succeeded().1, name), topics)),
            ["c", name, version] => Some(code(entry(&succeeded().1, name), version)),
            ["body", name, version] => Some(body(&code(entry(&succeeded().1, name), version))),
            ["calls"] => Some(section.body.lines().map(|line| call(&library, line) + "\n").collect()),
            ["verify"] => {
                verify(&library);
                None
            }
            [] | ["isas" | "kernels", ..] => None,
            _ if is_file(&section) => None,
            _ => panic!("`--- {}` is no kind of section", section.header),
        };
        if !section.header.is_empty() {
            text += &format!("--- {}\n", section.header);
        }
        text += &actual.map_or(section.body.clone(), |actual| tidy(&snippet.relative(&actual)));
    }
    text
}

fn tidy(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn argument<'a>(sections: &[Section<'a>], keyword: &str) -> Option<&'a str> {
    sections.iter().find_map(|section| section.header.strip_prefix(keyword))
}

/// SSE2 is left out only on request. Then nothing can be called on a CPU that has no more.
fn isas(sections: &[Section]) -> Vec<Isa> {
    let all = [Isa::Portable].into_iter().chain(Isa::X86);
    match argument(sections, "isas ") {
        Some(names) => all.filter(|isa| names.split(' ').any(|name| name == isa.name())).collect(),
        None if !cpu_isas().contains(&Isa::Sse2) => cpu_isas(),
        None => Isa::X86.to_vec(),
    }
}

fn entries(generated: &[Generated]) -> impl Iterator<Item = &Entry> {
    generated.iter().flat_map(|it| it.rewritten.entries())
}

fn entry<'a>(generated: &'a [Generated], name: &str) -> &'a Entry {
    entries(generated).find(|entry| entry.name == name).unwrap_or_else(|| panic!("no function `{name}`"))
}

fn signature(entry: &Entry) -> String {
    let params = entry.signature.params.iter().map(|param| match param.kind {
        ParamKind::Slice { written: true, .. } => format!("&mut {}", param.name),
        ParamKind::Slice { .. } | ParamKind::Permutation => format!("&{}", param.name),
        ParamKind::Value(_) | ParamKind::Raw { .. } | ParamKind::Rows { .. } => param.name.clone(),
    });
    let lengths: String =
        entry.lengths.iter().map(|(name, length)| format!("    {name}: {length}\n")).collect();
    format!("{}({})\n{lengths}", entry.name, params.collect::<Vec<_>>().join(", "))
}

fn remarks(entry: &Entry, topics: &[&str]) -> String {
    let shown = entry.symbols.iter().map(|(isa, _)| *isa).min_by_key(|isa| *isa != Isa::Avx2);
    let remarks = entry.remarks.iter().filter(|remark| remark.isa.is_none() || remark.isa == shown);
    let lines = remarks.map(|remark| (format!("{:?}", remark.topic), remark));
    let lines = lines.filter(|(topic, _)| topics.is_empty() || topics.contains(&topic.as_str()));
    lines
        .map(|(topic, remark)| format!("{topic}, line {}: {}\n", remark.location.line, remark.text))
        .collect()
}

fn code(entry: &Entry, version: &str) -> String {
    let file = entry.files.iter().find(|file| file.name.ends_with(&format!("_{version}.c")));
    let file = file.unwrap_or_else(|| panic!("`{}` has no version `{version}`", entry.name));
    file.text.split_once(OWN_CODE).expect("generated C marks its own code").1.trim_start().to_owned()
}

fn body(code: &str) -> String {
    let kernel = code.split_once(" lc_kernel(").and_then(|(_, rest)| rest.split_once(") {\n"));
    let lines = kernel.expect("generated C has the kernel as a function").1.lines();
    lines
        .take_while(|line| *line != "}")
        .map(|line| format!("{}\n", line.strip_prefix("    ").unwrap_or(line)))
        .collect()
}

fn call(library: &Library, line: &str) -> String {
    if line.is_empty() || line.starts_with('#') {
        return line.to_owned();
    }
    let call = line.split("=>").next().unwrap_or(line).trim_end();
    format!("{call} => {}", calls::outcome(library, call))
}

//! Diagnostics as text, on the user's source, the way rustc shows its own.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use locality_core::diagnostic::{Diagnostic, Location, Severity};

/// More than this many hide the first, which is the one to fix.
const MOST_SHOWN: usize = 100;

/// All of `diagnostics`, sorted by place and without repeats. It reads the files that they name.
pub fn render(diagnostics: &[Diagnostic], colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let mut sorted: Vec<&Diagnostic> = diagnostics.iter().collect();
    sorted.sort();
    sorted.dedup();
    let shown = sorted.iter().take(MOST_SHOWN);
    let mut text: String = shown.map(|diagnostic| renderer.render(&[group(diagnostic)]) + "\n\n").collect();
    if sorted.len() > MOST_SHOWN {
        text += &format!("{} more are not shown\n", sorted.len() - MOST_SHOWN);
    }
    text
}

fn group(diagnostic: &Diagnostic) -> Group<'_> {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    let primary = (&diagnostic.location, diagnostic.token.as_deref(), None);
    let related = diagnostic.related.iter().map(|(location, label)| (location, None, Some(label.as_str())));
    let places: Vec<_> = [primary].into_iter().chain(related).collect();
    for in_file in places.chunk_by(|a, b| a.0.file == b.0.file) {
        let file = &*in_file[0].0.file;
        let source = source_text(file);
        let mut annotations = Vec::new();
        for &(location, token, label) in in_file {
            let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
            match span(&source, location, token) {
                Some(span) => annotations.push(kind.span(span).label(label)),
                None => group = without_source(group, location, label),
            }
        }
        if !annotations.is_empty() {
            group = group.element(Snippet::source(source).path(file).annotations(annotations));
        }
    }
    group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)))
}

fn without_source<'a>(group: Group<'a>, location: &'a Location, label: Option<&'a str>) -> Group<'a> {
    let origin = Origin::path(&*location.file);
    let group = match (location.file.is_empty(), location.line) {
        (true, _) => group,
        (false, 0) => group.element(origin),
        (false, line) => group.element(origin.line(line as usize)),
    };
    group.elements(label.map(|label| Level::NOTE.message(label)))
}

/// The text of a file that a [`Location`] names, or none. `#line` can name anything, so only
/// ordinary files are opened.
pub fn source_text(file: &str) -> String {
    let bytes = std::path::Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}

/// The token if the line has it; else the word at the column; else the whole line.
fn span(source: &str, location: &Location, token: Option<&str>) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let line_start: usize = lines.by_ref().take(location.line.checked_sub(1)? as usize).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let from = match location.column.checked_sub(1) {
        Some(column) => line.char_indices().nth(column as usize).map_or(line.len(), |(at, _)| at),
        None => line.len() - line.trim_start().len(),
    };
    let rest = &line[from..];
    let within = match token.and_then(|token| find_word(rest, token)) {
        Some(found) => found,
        None if location.column == 0 => 0..rest.len(),
        None => {
            let word = rest.find(|c: char| c.is_whitespace() || ",:[]{}".contains(c)).unwrap_or(rest.len());
            0..word.max(rest.chars().next().map_or(0, char::len_utf8))
        }
    };
    Some(line_start + from + within.start..line_start + from + within.end)
}

fn find_word(text: &str, word: &str) -> Option<Range<usize>> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |found: &Range<usize>| {
        let joins_left = word.starts_with(in_name) && text[..found.start].ends_with(in_name);
        let joins_right = word.ends_with(in_name) && text[found.end..].starts_with(in_name);
        !(joins_left || joins_right || found.is_empty())
    };
    text.match_indices(word).map(|(at, _)| at..at + word.len()).find(stands_alone)
}

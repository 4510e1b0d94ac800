//! Reports as one page that needs no other file and runs no script.

use std::path::Path;

use locality_build::tool::source_text;

use super::picture::{COLUMNS, Pictures, Plot, ROWS, Run};
use super::report::{Note, Report};
use crate::units::with_prefix;

/// Lines that are shown around a kernel's statements, to take in its head and its closing braces.
const CONTEXT: u32 = 3;
const MOST_LINES: usize = 2000;

/// The greatest share of misses for each colour of a cell, and what the legend calls it.
const SHADES: [(f64, &str); 4] =
    [(0.02, "under 2%"), (0.1, "2 to 10%"), (0.4, "10 to 40%"), (1.0, "over 40%")];

pub fn page(manifest: &Path, reports: &[Report]) -> String {
    let title = escaped(&manifest.display().to_string());
    let link = |report: &Report| {
        let class = if report.is_original { "original" } else { "variant" };
        format!("<a class=\"{class}\" href=\"#{0}\">{0}</a>\n", escaped(&report.name))
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>locality: {title}</title>\n<style>\n{}</style>\n\
         <nav><h1>{title}</h1>\n{}</nav>\n<main>\n{}</main>\n</html>\n",
        include_str!("page.css"),
        reports.iter().map(link).collect::<String>(),
        reports.iter().map(section).collect::<String>(),
    )
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Escaped, with what stands in backticks as code.
fn prose(text: &str) -> String {
    let part = |(position, part): (usize, &str)| match position % 2 {
        0 => escaped(part),
        _ => format!("<code>{}</code>", escaped(part)),
    };
    text.split('`').enumerate().map(part).collect()
}

fn section(report: &Report) -> String {
    let name = escaped(&report.name);
    format!(
        "<section id=\"{name}\">\n<h2>{name} <small>{}</small></h2>\n<p class=\"signature\"><code>{}</code></p>\n\
         <dl>\n{}</dl>\n{}<div class=\"pair\">\n<div><h3>Source</h3>{}</div>\n<div><h3>Result</h3>{}</div>\n</div>\n</section>\n",
        escaped(&report.kind()),
        escaped(&report.signature),
        facts(report),
        report.pictures.as_ref().map(pictures).unwrap_or_default(),
        source(report),
        result(report.c.as_deref().unwrap_or_default()),
    )
}

fn facts(report: &Report) -> String {
    let mut html = String::new();
    let mut fact = |heading: &str, items: Vec<String>| {
        if !items.is_empty() {
            html += &format!("<dt>{heading}</dt><dd><div>{}</div></dd>\n", items.join("</div><div>"));
        }
    };
    let lengths = report
        .lengths
        .iter()
        .map(|it| format!("<code>{}: {}</code>", escaped(&it.slice), escaped(&it.needs)));
    fact("lengths needed", lengths.collect());
    for (heading, notes, otherwise) in report.notes() {
        let note = |note: &Note| {
            format!("{} <span class=\"place\">{}</span>", prose(&note.text), escaped(&note.place()))
        };
        fact(
            heading,
            notes.iter().map(note).chain(otherwise.filter(|_| notes.is_empty()).map(prose)).collect(),
        );
    }
    if !report.is_original {
        fact("steps", vec![format!("<pre>{}</pre>", escaped(&report.loops))]);
        let rows = report
            .estimate
            .rows()
            .map(|[label, before, after]| format!("{label}: {before} → <b>{after}</b>"));
        let call =
            format!("<span class=\"place\">for one call{}</span>", escaped(&report.estimate.sizes.phrase()));
        fact("estimate", rows.into_iter().chain([call]).collect());
    }
    html
}

/// The kernel's lines, with those marked that a note is about.
fn source(report: &Report) -> String {
    let notes: Vec<&Note> = report.notes().into_iter().flat_map(|(_, notes, _)| notes).collect();
    let mut html = String::new();
    for (start, last) in &report.source {
        let text = source_text(&start.file);
        let is_near = |(number, _): &(u32, &str)| number + CONTEXT >= start.line && *number <= last + CONTEXT;
        html += &format!("<span class=\"place\">{}</span>\n", escaped(&start.file));
        for (number, line) in (1..).zip(text.lines()).filter(is_near).take(MOST_LINES) {
            let about = notes.iter().filter(|note| note.line == number && note.file == *start.file);
            let about: Vec<String> = about.map(|note| escaped(&note.text)).collect();
            let line = match about.is_empty() {
                true => escaped(line),
                false => format!("<mark title=\"{}\">{}</mark>", about.join("&#10;"), escaped(line)),
            };
            html += &format!("<span class=\"place\">{number:>4}</span>  {line}\n");
        }
    }
    format!("<pre>{html}</pre>")
}

/// The C, with the support code before its first function folded away.
fn result(c: &str) -> String {
    let kernel = c.find(" lc_kernel(").and_then(|at| c[..at].rfind('\n')).map_or(0, |at| at + 1);
    let (support, functions) = c.split_at(kernel);
    let mut shown: String = functions.split_inclusive('\n').take(MOST_LINES).collect();
    if shown.len() < functions.len() {
        shown += "/* `locality explain --c` prints the rest. */\n";
    }
    format!(
        "<pre><details><summary>support code</summary>{}</details>{}</pre>",
        escaped(support),
        escaped(&shown)
    )
}

fn pictures(Pictures { sizes, runs }: &Pictures) -> String {
    let column = |heading: &str, run: &Run| {
        let plots: String = run.arrays.iter().map(plot).collect();
        format!(
            "<div><h3>{heading} <small>{} simulated L1 misses</small></h3>\n{plots}</div>\n",
            with_prefix(run.misses, "")
        )
    };
    let legend = SHADES
        .iter()
        .enumerate()
        .map(|(shade, (_, label))| format!(" <span><i class=\"s{shade}\"></i>{label}</span>"));
    format!(
        "<div class=\"pair\">\n{}{}</div>\n<p class=\"legend\">One call{}, in the kernel's own indices. Time runs to \
         the right, and each array from top to bottom. Accesses that miss:{}</p>\n",
        column("Before the steps", &runs[0]),
        column("After the steps", &runs[1]),
        escaped(&sizes.phrase()),
        legend.collect::<String>(),
    )
}

fn plot(Plot { name, cells }: &Plot) -> String {
    let shade = |&[accesses, misses]: &[u32; 2]| {
        SHADES.iter().position(|(most, _)| accesses > 0 && f64::from(misses) <= most * f64::from(accesses))
    };
    let mut paths = SHADES.map(|_| String::new());
    for (y, row) in cells.chunks(COLUMNS).enumerate() {
        let mut x = 0;
        for run in row.chunk_by(|a, b| shade(a) == shade(b)) {
            if let Some(shade) = shade(&run[0]) {
                paths[shade] += &format!("M{x} {y}.5h{}", run.len());
            }
            x += run.len();
        }
    }
    let paths: String =
        paths.iter().enumerate().map(|(shade, d)| format!("<path class=\"s{shade}\" d=\"{d}\"/>")).collect();
    let name = escaped(name);
    format!(
        "<figure><figcaption><code>{name}</code></figcaption><svg viewBox=\"0 0 {COLUMNS} {ROWS}\" \
         preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Accesses to {name} over time\">{paths}</svg></figure>\n"
    )
}

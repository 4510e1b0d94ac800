//! A report for the terminal.

use super::report::{Note, Report};
use crate::console::{GOOD, HEADING};

pub fn show(report: &Report) -> String {
    let mut text = format!("{GOOD}{}{GOOD:#} ({})\n  {}\n", report.name, report.kind(), report.signature);
    let mut section = |heading: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            text += &format!("\n  {HEADING}{heading}{HEADING:#}\n");
            text.extend(lines.iter().flat_map(|lines| lines.lines()).map(|line| format!("    {line}\n")));
        }
    };
    section(
        "lengths needed",
        report.lengths.iter().map(|it| format!("{}: {}", it.slice, it.needs)).collect(),
    );
    for (heading, notes, otherwise) in report.notes() {
        let otherwise = otherwise.filter(|_| notes.is_empty()).map(String::from);
        section(heading, notes.iter().map(Note::to_string).chain(otherwise).collect());
    }
    if !report.is_original {
        section("steps", vec![report.loops.clone()]);
        let rows =
            report.estimate.rows().map(|[label, before, after]| format!("{label:<10} {before} -> {after}"));
        section(&format!("estimate{}", report.estimate.sizes.phrase()), rows.into());
    }
    text + &report.c.as_ref().map(|c| format!("\n{c}")).unwrap_or_default()
}

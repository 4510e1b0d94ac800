//! What `explore` prints.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::console::{DOUBTFUL, GOOD, HEADING};

#[derive(Debug, Serialize)]
pub struct Report {
    pub statements: usize,
    pub misses_before: u32,
    pub misses_after: u32,
    /// The most regular order that `--p2` allows.
    #[serde(flatten)]
    pub chosen: Choice,
    /// Every order than which none found is both more local and more regular, fewest misses first.
    pub trade_offs: Vec<Choice>,
}

/// One order of the statements.
#[derive(Clone, Debug, Serialize)]
pub struct Choice {
    pub misses: u32,
    /// Leopold's `OFR`.
    pub regularity: f64,
    /// The least `--p2` that allows it.
    pub p2: f64,
    /// The order as lines of text.
    pub loops: Vec<String>,
    /// It reorders a floating-point sum.
    pub needs_fast_math: bool,
    #[serde(flatten)]
    pub steps: Steps,
}

/// The order for all sizes.
#[derive(Clone, Debug, Serialize)]
pub struct Steps {
    /// The entries of `loops:`.
    pub steps: Option<Vec<String>>,
    pub why_no_steps: Option<String>,
}

impl From<Result<Vec<String>, String>> for Steps {
    fn from(result: Result<Vec<String>, String>) -> Steps {
        Steps { why_no_steps: result.clone().err(), steps: result.ok() }
    }
}

impl Report {
    pub(super) fn new(
        statements: usize,
        misses_before: u32,
        trade_offs: Vec<Choice>,
        chosen: usize,
    ) -> Report {
        let chosen = trade_offs[chosen].clone();
        Report { statements, misses_before, misses_after: chosen.misses, chosen, trade_offs }
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Report { statements, misses_before, misses_after, chosen, trade_offs } = self;
        writeln!(
            out,
            "{statements} statements: {misses_before} misses as written, {GOOD}{misses_after}{GOOD:#} in this order\n"
        )?;
        chosen.loops.iter().try_for_each(|line| writeln!(out, "    {line}"))?;
        if chosen.needs_fast_math {
            writeln!(
                out,
                "\n{DOUBTFUL}It reorders a floating-point sum{DOUBTFUL:#}, so it needs --math fast (`math: fast`)."
            )?;
        }
        match (chosen.steps.steps.as_deref(), &chosen.steps.why_no_steps) {
            (None, why) => {
                writeln!(out, "\nNo steps give it for all sizes: {}", why.as_deref().unwrap_or_default())?
            }
            (Some([]), _) => writeln!(out, "\nThis is the order as written.")?,
            (Some(steps), _) => {
                writeln!(out, "\nThese steps give it, and are legal for all sizes:\n\n    loops:")?;
                steps.iter().try_for_each(|step| writeln!(out, "      - {step}"))?;
            }
        }
        write!(out, "\n{HEADING}misses  regularity  lines  --p2  math   all sizes{HEADING:#}")?;
        trade_offs.iter().try_for_each(|Choice { misses, regularity, p2, loops, needs_fast_math, steps }| {
            let math = if *needs_fast_math { "fast" } else { "exact" };
            let general = if steps.steps.is_some() { "yes" } else { "no" };
            write!(out, "\n{misses:6}  {regularity:10.1}  {:5}  {p2:4.2}  {math:5}  {general}", loops.len())
        })
    }
}

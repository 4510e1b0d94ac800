//! Sweeps that solve each line of a grid by itself, as ADI does. A line is a chain of dependent
//! operations, so the lines run in lanes.

use crate::ir::{LoopMode, LoopName};
use crate::request::steps::Vectorize;
use crate::schedule::auto::Planner;

/// Enough lines to hide the latency of a chain. With fewer, part-filled vectors lose to scalar code.
const LINES: i64 = 8;
/// Columns lie side by side, so more of them cost no shuffles.
const COLUMN_REGISTERS: i64 = 4;

pub fn plan(plan: &mut Planner, name: &LoopName) {
    let Some(inner) = plan.inner(name) else { return };
    let [.., lines, own] = &inner.loops[..] else { return };
    let is_plain = lines.site.counted(&plan.session.program).mode == LoopMode::Plain;
    if !is_plain
        || !inner.may_recur()
        || inner.sums() > 0
        || own.depends_on(lines)
        || lines.is_shorter_than(LINES)
    {
        return;
    }
    let mut trial = plan.session.clone();
    if !matches!(trial.carried(&own.site), Ok(Some(_))) || !matches!(trial.carried(&lines.site), Ok(None)) {
        return;
    }
    let lanes = i64::from(plan.session.isa().lanes(inner.widest));
    let registers =
        if inner.streams(inner.loops.len() - 2) { COLUMN_REGISTERS } else { (LINES / lanes).max(1) };
    plan.attempt(&format!("the lines of `{}` in lanes", lines.name), |plan| {
        plan.keep_short_apart(&[&lines.name], LINES)?;
        plan.apply(Vectorize { target: lines.name.clone(), registers })?;
        plan.settle(&plan.session.find(&lines.name)?);

        Ok(())
    });
}

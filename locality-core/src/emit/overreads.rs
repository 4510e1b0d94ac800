//! Finds the loops whose rows gcc's vectoriser would read past. Where rows lie a run-time pitch apart,
//! gcc 12 fills its last vector from the rows that follow, even after the last of them.
//!
//! ```text
//! for r  y[8 * r..][0..8] = x[r * pitch..][0, 1, 2, 3, 4, 5, 6, 6]     also loads x[(r + 1) * pitch]
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::poly::Poly;
use crate::analysis::stride::{Record, split_field};
use crate::ir::{For, Stmt, StmtKind};

/// gcc writes out an inner loop of up to so many iterations before it vectorises.
const MOST_UNROLLED: i128 = 17;
/// The rows of a filter's window. `LC_UNROLLED` must allow as many.
const MOST_WRITTEN_OUT: i128 = 9;

/// What one iteration does, once its inner loops are written out.
#[derive(Default)]
struct Iteration {
    /// The first and the last field of each record, and whether they are stored.
    fields: BTreeMap<(Record, bool), (i128, i128)>,
    /// The records whose fields an inner loop picks unevenly, so that their span is not known.
    uneven: BTreeSet<Record>,
    /// How often it updates a variable from itself.
    updates: i128,
}

/// Whether the loop is scalar, and holds only loops that gcc writes out.
pub fn is_for_vectoriser(counted: &For) -> bool {
    Iteration::default().add(&counted.body, &mut Vec::new()).is_some()
}

/// Whether a row has fewer elements than the vectors that the loop's results would fill.
pub fn may_overread(counted: &For) -> bool {
    let mut iteration = Iteration::default();
    if iteration.add(&counted.body, &mut Vec::new()).is_none() {
        return false;
    }
    let spans = || iteration.fields.iter().map(|(key, (first, last))| (key, last - first + 1));
    let results = spans().filter(|((_, is_store), _)| *is_store).map(|(_, span)| span);
    let lanes = 1 << results.fold(iteration.updates.max(1), i128::max).ilog2();
    spans().any(|((record, is_store), span)| {
        let has_pitch =
            record.1.linear_in(counted.var).is_some_and(|(slope, _)| slope.as_constant().is_none());
        !is_store && has_pitch && ((span > 1 && span % lanes != 0) || iteration.uneven.contains(record))
    })
}

/// Such a loop is better written out than kept scalar, which would keep the loops around it scalar too.
pub fn is_short(counted: &For) -> bool {
    counted.constant_trips().is_some_and(|trips| trips <= MOST_WRITTEN_OUT)
}

impl Iteration {
    /// `None` if `block` is no code for that vectoriser. `loops` are around it, each with its count.
    fn add<'a>(&mut self, block: &'a [Stmt], loops: &mut Vec<(&'a For, i128)>) -> Option<()> {
        for stmt in block {
            for access in stmt.accesses() {
                let mut offset = Poly::of(Some(&access.offset).filter(|_| !access.ty.is_vector())?);
                let (mut before, mut after, mut is_even) = (0, 0, true);
                for (inner, count) in loops.iter() {
                    let slope = offset.linear_in(inner.var).map(|(slope, _)| slope.as_constant());
                    is_even &= slope.is_some();
                    let reach = slope.flatten().unwrap_or(0) * i128::from(inner.step) * (count - 1);
                    (before, after) = (before + reach.min(0), after + reach.max(0));
                    offset = offset.substitute(inner.var, &Poly::of(&inner.start));
                }
                let (record, field) = split_field(access.buffer, &offset.to_expr());
                self.uneven.extend((!is_even).then(|| record.clone()));
                let (first, last) = self.fields.entry((record, access.is_store)).or_insert((field, field));
                (*first, *last) = ((field + before).min(*first), (field + after).max(*last));
            }
            match &stmt.kind {
                StmtKind::Assign(var, value) if value.uses(*var) => {
                    self.updates += loops.iter().map(|(_, count)| count).product::<i128>()
                }
                StmtKind::For(inner) if loops.len() < 4 => {
                    loops.push((
                        inner,
                        inner.constant_trips().filter(|count| (1..=MOST_UNROLLED).contains(count))?,
                    ));
                    self.add(&inner.body, loops)?;
                    loops.pop();
                }
                _ if stmt.is_loop() => return None,
                _ => stmt.blocks().into_iter().try_for_each(|inner| self.add(inner, loops))?,
            }
        }
        Some(())
    }
}

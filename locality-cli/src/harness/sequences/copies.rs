//! The C's side of a call of a variant: gather all that each view can reach, call, and scatter.
//!
//! A call that changes state cannot be run a second time to trace what it writes. So an element that
//! the C leaves as it was gathered may be stored or not.

use std::ops::Range;

use super::super::reference::tracer::Traffic;
use super::super::reference::{Reference, Staging, all_of};
use super::super::{Argument, Arguments, Buffer, Placement};

/// The valid indices of each view. `None` where they have no end, or two that are written meet.
fn extents(reference: &Reference, arguments: &Arguments) -> Option<Vec<Range<i64>>> {
    let length = |position: usize| match &arguments.values[position].1 {
        Argument::Slice(slice) => slice.len(),
        _ => usize::MAX,
    };
    let views = &reference.plan.views;
    let extent = |view: usize| {
        let whole = length(views[view].slice) as i64;
        if !views[view].copied {
            return Some(0..whole);
        }
        let is_valid = |indices: Range<i64>| {
            let mut traffic = vec![Traffic::default(); views.len()];
            traffic[view] = all_of(&indices);
            let needs = reference.needs(arguments, &traffic).into_iter().flatten();
            let fitting = needs.enumerate().filter(|(position, need)| *need <= length(*position));
            fitting.count() == arguments.values.len()
        };
        let before = longest(whole + 1, |count| is_valid(-count..0))?;
        Some(-before..longest(whole + 1, |count| is_valid(0..count))?)
    };
    let extents: Vec<Range<i64>> = (0..views.len()).map(extent).collect::<Option<_>>()?;
    (!reference.overlaps(arguments, &Vec::from_iter(extents.iter().map(all_of)))).then_some(extents)
}

/// The greatest count that `holds`, if that is less than `limit`.
fn longest(limit: i64, holds: impl Fn(i64) -> bool) -> Option<i64> {
    let (mut good, mut bad) = (0, 1);
    while holds(bad) {
        (good, bad) = (Some(bad).filter(|bad| *bad < limit)?, 2 * bad);
    }
    while good + 1 < bad {
        let middle = good.midpoint(bad);
        *if holds(middle) { &mut good } else { &mut bad } = middle;
    }
    Some(good)
}

/// The arguments as they should be after the call, which `call` makes on the words of the original.
/// `ours` are the variant's own after it.
pub fn expected(
    reference: &Reference,
    given: &Arguments,
    ours: &Arguments,
    call: impl FnOnce(&[u64]),
) -> Option<Arguments> {
    let extents = extents(reference, given)?;
    let [before, mut staging] = [(); 2].map(|()| Staging::gathered(reference, given, &extents));
    call(&staging.original_words);
    let called = staging.arguments.placed(Placement::Start);
    staging.scatter(&staging.changed_since(&before));
    let mut least = staging.arguments.placed(Placement::Start);
    staging.arguments.restore(&called);
    staging.scatter(&Vec::from_iter(extents.iter().map(all_of)));
    for (((_, least), (_, most)), (_, ours)) in
        least.values.iter_mut().zip(&staging.arguments.values).zip(&ours.values)
    {
        if let (Argument::Slice(least), Argument::Slice(most), Argument::Slice(ours)) = (least, most, ours) {
            take_where_alike(least, most, ours);
        }
    }
    least.result = staging.arguments.result.take();
    Some(least)
}

fn take_where_alike(into: &mut Buffer, one: &Buffer, other: &Buffer) {
    let size = into.element().bytes();
    let pairs = one.bytes().chunks(size).zip(other.bytes().chunks(size));
    for (element, (one, _)) in into.bytes_mut().chunks_mut(size).zip(pairs).filter(|(_, (a, b))| a == b) {
        element.copy_from_slice(one);
    }
}

//! The memory that accesses cover, and how many lines that is.

use std::collections::BTreeMap;

use super::Cache;
use super::linear::Linear;
use crate::ir::BufferId;

/// How many of its neighbours a section is compared with, which keeps long blocks near linear.
const NEIGHBOURS: usize = 12;

/// Equal runs of bytes, repeated along further dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub buffer: BufferId,
    /// Its middle, in bytes.
    pub centre: Linear,
    /// From the first scalar of a run to its last.
    pub run: f64,
    /// Each stride in bytes with its count, least stride first.
    pub repeats: Vec<(f64, f64)>,
}

impl Section {
    /// Extends it over the iterations of the innermost loop that is left, at `depth`.
    pub fn sweep(&mut self, depth: usize, trips: f64, line: f64) {
        let mut pending = std::mem::take(&mut self.repeats);
        pending.push((self.centre.slope(depth).abs(), trips));
        pending.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.centre.slopes.truncate(depth);
        for (stride, count) in pending.into_iter().filter(|(stride, count)| *stride > 0.0 && *count > 1.0) {
            match self.repeats.last_mut() {
                None if stride <= self.run + line => self.run += stride * (count - 1.0),
                Some((inner, held)) if stride <= *inner * *held => *held += stride / *inner * (count - 1.0),
                _ => self.repeats.push((stride, count)),
            }
        }
    }

    fn lines(&self, line: f64) -> f64 {
        self.repeats.iter().fold(1.0 + self.run / line, |lines, (_, count)| lines * count)
    }

    fn span(&self, line: f64) -> f64 {
        self.repeats.iter().fold(self.run + line, |span, (stride, count)| span + stride * (count - 1.0))
    }

    /// The lines that both cover in every iteration of the loops around them.
    fn shared(&self, other: &Section, line: f64) -> f64 {
        let apart = self.centre.mix(1.0, &other.centre, -1.0);
        let common = |apart: f64, a: f64, b: f64| ((a + b) / 2.0 - apart.abs()).clamp(0.0, a.min(b));
        if !apart.is_constant() {
            return 0.0;
        }
        if !self.repeats.iter().map(|it| it.0).eq(other.repeats.iter().map(|it| it.0)) {
            let density = |section: &Section| section.lines(line) / section.span(line);
            return common(apart.value, self.span(line), other.span(line))
                * density(self)
                * density(other)
                * line;
        }
        let (mut apart, mut runs) = (apart.value, 1.0);
        for ((stride, own), (_, others)) in self.repeats.iter().zip(&other.repeats).rev() {
            // Regions whose counts differ by one have their middles half a stride apart.
            let uneven = (own - others) / 2.0;
            let steps = (apart / stride - uneven).round() + uneven;
            apart -= steps * stride;
            runs *= common(steps, *own, *others);
        }
        runs * common(apart, self.run + line, other.run + line) / line
    }
}

/// The lines that some sections cover in one buffer.
#[derive(Clone, Copy, Default)]
pub struct Cover {
    pub lines: f64,
    /// They do not lie side by side, so they fall into sets as if at random.
    is_scattered: bool,
}

#[derive(Clone, Default)]
pub struct Footprint(pub BTreeMap<BufferId, Cover>);

impl Footprint {
    /// Also drops the sections that repeat another.
    pub fn of(sections: &mut Vec<Section>, line: f64) -> Footprint {
        sections.sort_by(|a, b| a.buffer.cmp(&b.buffer).then(a.centre.value.total_cmp(&b.centre.value)));
        sections.dedup();
        let mut footprint = Footprint::default();
        for (position, section) in sections.iter().enumerate() {
            let earlier =
                sections[..position].iter().rev().take(NEIGHBOURS).filter(|it| it.buffer == section.buffer);
            let shared = earlier.map(|other| section.shared(other, line)).fold(0.0, f64::max);
            let cover = footprint.0.entry(section.buffer).or_default();
            cover.lines += (section.lines(line) - shared).max(0.0);
            cover.is_scattered |= !section.repeats.is_empty();
        }
        footprint
    }

    pub fn lines(&self) -> f64 {
        self.0.values().map(|cover| cover.lines).sum()
    }

    pub fn lines_of(&self, buffer: BufferId) -> f64 {
        self.0.get(&buffer).map_or(0.0, |cover| cover.lines)
    }

    /// The chance that a line of `buffer` is still in the cache after all this has been touched.
    pub fn survival(&self, buffer: BufferId, cache: Cache) -> f64 {
        let share = |lines: f64| lines / cache.lines() as f64;
        if cache.ways > 1 {
            // Sets fill unevenly, the more so the fewer ways they have.
            return (0.5 + (1.0 - share(self.lines())) * (cache.ways as f64).sqrt() / 2.0).clamp(0.0, 1.0);
        }
        let spares = |(owner, cover): (&BufferId, &Cover)| match share(cover.lines) {
            share if cover.is_scattered => (-share).exp(),
            share if *owner == buffer => (2.0 / share - 1.0).clamp(0.0, 1.0),
            share => (1.0 - share).max(0.0),
        };
        self.0.iter().map(spares).product()
    }
}

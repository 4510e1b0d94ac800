//! What a variant means: gather each viewed buffer, call the untouched original, and scatter the
//! elements that it wrote.
//!
//! It follows from the list of transforms alone and shares no code with the rewriter's views, so it
//! is both the judge of a variant's results and the copy-then-call that a variant is timed against.

mod plan;
pub(super) mod source;
mod text;
pub(super) mod tracer;

use std::ffi::c_int;
use std::ops::Range;

use super::arguments::{Argument, Arguments, first_word};
use super::buffer::{Buffer, Placement};
use super::call::{Compiled, Fault, call};
pub(super) use plan::{Link, Measured, Plan, Role, Source};
use tracer::{Runs, Tracer, Traffic};

#[repr(C)]
pub struct Stage {
    data: *mut u8,
    runs: *const [i64; 2],
    count: usize,
}

impl Stage {
    fn new(data: *mut u8, runs: &Runs) -> Stage {
        Stage { data, runs: runs.as_ptr(), count: runs.len() }
    }
}

/// A plan, and the functions that [`source::source`] made of it.
pub(super) struct Reference {
    pub plan: Plan,
    pub fixed: unsafe extern "C" fn(*const u64, *mut u64),
    pub gather: unsafe extern "C" fn(*const u64, *const Stage),
    pub scatter: unsafe extern "C" fn(*const u64, *const Stage),
    pub measure: unsafe extern "C" fn(*const u64, *const Stage, *const Stage, *mut i64, *mut u8) -> c_int,
}

/// Every element of a range, both ways.
pub(super) fn all_of(extent: &Range<i64>) -> Traffic {
    let runs: Runs = if extent.is_empty() { vec![] } else { vec![[extent.start, extent.end]] };
    Traffic { reads: runs.clone(), writes: runs }
}

/// Every element from 0, or from the first that is touched, to the last that is.
pub(super) fn hull(Traffic { reads, writes }: &Traffic) -> Traffic {
    all_of(&reads.iter().chain(writes).fold(0..0, |hull, run| hull.start.min(run[0])..hull.end.max(run[1])))
}

impl Reference {
    /// For each parameter, the length that the views need of it to carry `traffic`, or for a pitch,
    /// its block. A table that is too short reads as zeros, so measure again after growing one.
    /// `None` where a view reaches before its slice or has empty blocks.
    pub fn needs(&self, arguments: &Arguments, traffic: &[Traffic]) -> Option<Vec<usize>> {
        self.measure(arguments, traffic, None)
    }

    /// Whether two of the indices that `traffic` writes reach one element through some view.
    pub fn overlaps(&self, arguments: &Arguments, traffic: &[Traffic]) -> bool {
        let mut scattered =
            self.plan.views.iter().enumerate().filter(|(_, view)| view.copied && view.written);
        scattered.any(|(position, view)| {
            let Argument::Slice(slice) = &arguments.values[view.slice].1 else { return false };
            let mut alone = vec![Traffic::default(); traffic.len()];
            alone[position].writes = traffic[position].writes.clone();
            self.measure(arguments, &alone, Some(&mut vec![0; slice.len()])).is_none()
        })
    }

    /// `stored` has a flag for each element of the one slice that `traffic` writes.
    fn measure(
        &self,
        arguments: &Arguments,
        traffic: &[Traffic],
        stored: Option<&mut [u8]>,
    ) -> Option<Vec<usize>> {
        let stored = stored.map_or(std::ptr::null_mut(), |flags| flags.as_mut_ptr());
        let stage = |runs| Stage::new(std::ptr::null_mut(), runs);
        let (reads, writes): (Vec<Stage>, Vec<Stage>) =
            traffic.iter().map(|traffic| (stage(&traffic.reads), stage(&traffic.writes))).unzip();
        let mut needs = vec![0; self.plan.params.len()];
        // SAFETY: measuring checks each index against its slice and stores only to `needs` and `stored`.
        let undefined = unsafe {
            (self.measure)(
                arguments.words().as_ptr(),
                reads.as_ptr(),
                writes.as_ptr(),
                needs.as_mut_ptr(),
                stored,
            )
        };
        (undefined == 0).then(|| needs.into_iter().map(|need| need as usize).collect())
    }
}

/// A variant's arguments, with the scratch and the arguments for the original.
pub(super) struct Staging<'a> {
    reference: &'a Reference,
    pub arguments: Arguments,
    /// For each view that is copied, its scratch and the index of the first element there.
    scratch: Vec<Option<(Buffer, i64)>>,
    temporaries: Vec<Buffer>,
    words: Vec<u64>,
    pub original_words: Vec<u64>,
}

impl<'a> Staging<'a> {
    /// `arguments` must be what [`Reference::needs`] asks for to carry all of `extents`.
    pub fn new(reference: &'a Reference, arguments: Arguments, extents: &[Range<i64>]) -> Self {
        /// Keeps element 0 aligned for the original's intrinsics.
        const ALIGNMENT: i64 = 64;
        /// Room for any work array. Pages that the original does not touch cost nothing.
        const TEMPORARY_BYTES: usize = 512 << 20;
        let plan = &reference.plan;
        let scratch = plan.views.iter().zip(extents).enumerate().map(|(position, (view, extent))| {
            let is_present = matches!(arguments.values[view.slice].1, Argument::Slice(_));
            let first = extent.start.div_euclid(ALIGNMENT) * ALIGNMENT;
            let (len, placement) = ((extent.end - first) as usize, Placement::Inset(576 * (position + 3)));
            (view.copied && is_present).then(|| (Buffer::zeroed(&view.element, len, placement), first))
        });
        let (scratch, words) = (scratch.collect(), arguments.words());
        let temporary = |source: &Source| match source {
            Source::Temporary(it) => Some(Buffer::zeroed(it, TEMPORARY_BYTES / it.bytes(), Placement::Start)),
            _ => None,
        };
        let temporaries = plan.sources.iter().filter_map(temporary).collect();
        let mut staging =
            Staging { reference, arguments, scratch, temporaries, words, original_words: Vec::new() };
        staging.original_words = staging.original_words(extents);
        staging
    }

    /// On a copy of `arguments`, with all of `extents` gathered.
    pub fn gathered(reference: &'a Reference, arguments: &Arguments, extents: &[Range<i64>]) -> Self {
        let mut staging = Staging::new(reference, arguments.placed(Placement::Start), extents);
        staging.gather(&extents.iter().map(all_of).collect::<Vec<_>>());
        staging
    }

    fn original_words(&self, extents: &[Range<i64>]) -> Vec<u64> {
        let plan = &self.reference.plan;
        let (mut words, mut temporaries) = (Vec::new(), self.temporaries.iter());
        for source in &plan.sources {
            match *source {
                Source::Param(position) => words.push(self.words[first_word(&plan.params, position)]),
                Source::Fixed(_) => words.push(0),
                Source::Temporary(_) => words.extend(
                    temporaries.next().into_iter().flat_map(|it| [it.address() as u64, it.len() as u64]),
                ),
                Source::View(view) => words.extend([self.origin(view) as u64, extents[view].end as u64]),
            }
        }
        words.extend(self.words.last());
        // SAFETY: both lists of words follow the signatures that the function was generated for.
        unsafe { (self.reference.fixed)(self.words.as_ptr(), words.as_mut_ptr()) };
        words
    }

    /// What the original is given for a view, and the index of the first element there.
    fn storage(&self, view: usize) -> Option<(&Buffer, i64)> {
        match (&self.scratch[view], &self.arguments.values[self.reference.plan.views[view].slice].1) {
            (Some((buffer, first)), _) => Some((buffer, *first)),
            (None, Argument::Slice(buffer)) => Some((buffer, 0)),
            (None, _) => None,
        }
    }

    /// The address of element 0.
    fn origin(&self, view: usize) -> *mut u8 {
        self.storage(view).map_or(std::ptr::null_mut(), |(buffer, first)| {
            buffer.address().wrapping_add(-first as usize * buffer.element().bytes())
        })
    }

    fn stages<'r>(&self, runs: impl Iterator<Item = &'r Runs>) -> Vec<Stage> {
        runs.enumerate().map(|(view, runs)| Stage::new(self.origin(view), runs)).collect()
    }

    /// Copies in what `traffic` reads, which must lie within the extents.
    pub fn gather(&mut self, traffic: &[Traffic]) {
        let stages = self.stages(traffic.iter().map(|traffic| &traffic.reads));
        // SAFETY: the slices and the scratch hold the extents.
        unsafe { (self.reference.gather)(self.words.as_ptr(), stages.as_ptr()) };
    }

    /// Copies out what `traffic` writes, which must lie within the extents.
    pub fn scatter(&mut self, traffic: &[Traffic]) {
        let stages = self.stages(traffic.iter().map(|traffic| &traffic.writes));
        // SAFETY: as for `gather`.
        unsafe { (self.reference.scatter)(self.words.as_ptr(), stages.as_ptr()) };
    }

    /// The elements of each copy that differ from those of an `earlier` one of the same extents.
    pub fn changed_since(&self, earlier: &Staging) -> Vec<Traffic> {
        let changed = |view: usize| {
            let (Some((now, first)), Some((then, _))) = (&self.scratch[view], &earlier.scratch[view]) else {
                return Traffic::default();
            };
            let size = now.element().bytes();
            let elements = (*first..).zip(now.bytes().chunks(size).zip(then.bytes().chunks(size)));
            let writes =
                elements.filter(|(_, (now, then))| now != then).map(|(at, _)| [at, at + 1]).collect();
            Traffic { reads: Runs::new(), writes }
        };
        (0..self.scratch.len()).map(changed).collect()
    }

    /// Calls a form of the original on the gathered buffers.
    ///
    /// # Safety
    /// Unless it is the safe one, it must stay within the extents.
    pub unsafe fn call(&mut self, original: Compiled) -> Result<(), Fault> {
        // SAFETY: the words point into `self`; the rest is the caller's promise.
        unsafe { call(original, &self.original_words, false) }
    }

    /// Calls the original on the gathered buffers, and says what it did to each view.
    ///
    /// # Safety
    /// It must stay within the extents.
    pub unsafe fn trace(&mut self, tracer: &Tracer) -> Vec<Traffic> {
        let storage: Vec<_> = (0..self.scratch.len()).map(|view| self.storage(view)).collect();
        let present: Vec<_> = storage.iter().flatten().copied().collect();
        // SAFETY: as for `call`.
        let mut traffic = unsafe { tracer.trace(&self.original_words, &present) }.into_iter();
        storage.iter().map(|storage| storage.and_then(|_| traffic.next()).unwrap_or_default()).collect()
    }
}

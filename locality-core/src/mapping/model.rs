//! What a view is: a load and a store written in IR, with the paths that they take.

use super::path::{Path, Step};
use crate::diagnostic::Location;
use crate::ir::ExprKind;
use crate::ir::Param;
use crate::ir::{Binding, Block, BufferId, Expr, VarId};

/// Every view of one variant.
#[derive(Clone, Debug, Default)]
pub struct Views {
    pub viewed: Vec<Viewed>,
    /// Defines the strides, pitches and scales that the views use.
    pub setup: Block,
    /// The variant's parameters, bound to memory in place of the kernel's buffers.
    pub params: Vec<(Param, Binding)>,
}

/// One of the kernel's slices that has transforms.
#[derive(Clone, Debug)]
pub struct Viewed {
    pub buffer: BufferId,
    /// Where the manifest first names it.
    pub location: Location,
    /// From the kernel outward; each looks into the next. A `map` is a view of its own, and each
    /// run of other transforms is one.
    pub stack: Vec<View>,
    /// The other name of an `in_place` pair.
    pub partner: Option<BufferId>,
    /// If it is set, only offsets in `0..end` can be valid, whatever the slice holds.
    pub end: Option<Expr>,
}

/// A load and a store of `logical`, written in IR over `memory`.
#[derive(Clone, Debug)]
pub struct View {
    pub logical: BufferId,
    pub memory: BufferId,
    /// Whether `memory` is the caller's slice, and not the next view.
    pub is_last: bool,
    /// `None` if `logical` is never read.
    pub read: Option<Side>,
    /// Its first reach is the element that is stored.
    pub write: Option<Side>,
    pub holes: Holes,
    /// Whether reading an element gives what was last written to it.
    pub round_trips: bool,
    /// Whether writing back what was read leaves memory as it was.
    pub keeps_bits: bool,
    /// Whether `read` and `write` can fail inside the valid range, so that each use is checked.
    pub checked: bool,
}

/// The variables that stand, in a [`Side`], for what each access supplies.
#[derive(Clone, Copy, Debug)]
pub struct Holes {
    /// Which scalar of the element.
    pub field: VarId,
    pub stored: VarId,
    /// The other part of the complex number that is stored.
    pub other_part: VarId,
}

/// The value that is read, or that goes to memory.
#[derive(Clone, Debug)]
pub struct Side {
    pub value: Expr,
    pub reaches: Vec<Reach>,
}

/// An element that each access goes to.
#[derive(Clone, Debug)]
pub struct Reach {
    /// `None` where only the index is used.
    pub buffer: Option<BufferId>,
    pub path: Path,
    /// Stands for the end of the path in the side's value.
    pub position: VarId,
}

impl View {
    pub fn reaches(&self) -> impl Iterator<Item = &Reach> {
        self.read.iter().chain(&self.write).flat_map(|side| &side.reaches)
    }

    /// Each reach, and whether it is the one that is stored to.
    pub fn reaches_by_role(&self) -> impl Iterator<Item = (&Reach, bool)> {
        let target = self.write.as_ref().map(|side| side.reaches[0].position);
        self.reaches().map(move |reach| (reach, Some(reach.position) == target))
    }

    /// Whether a store reads the element that it replaces.
    pub fn accumulates(&self) -> bool {
        let mut is_load =
            |part: &Expr| matches!(part.kind(), ExprKind::Load(buffer, _) if *buffer == self.memory);
        self.write.as_ref().is_some_and(|side| side.value.contains(&mut is_load))
    }

    /// Whether a load may go to another element than a store at the same index does.
    pub fn reads_elsewhere(&self) -> bool {
        let target = self.write.as_ref().map(|side| &side.reaches[0].path);
        let mut loads =
            self.read.iter().flat_map(|side| &side.reaches).filter(|reach| reach.buffer == Some(self.memory));
        self.checked || loads.any(|reach| target != Some(&reach.path))
    }

    /// Whether a store needs both parts of a complex number at once.
    fn stores_whole_elements(&self) -> bool {
        self.write.as_ref().is_some_and(|side| side.value.uses(self.holes.other_part))
    }
}

impl Viewed {
    pub fn is_read(&self) -> bool {
        self.stack[0].read.is_some()
    }

    pub fn is_written(&self) -> bool {
        self.stack[0].write.is_some()
    }

    pub fn stores_whole_elements(&self) -> bool {
        self.stack.iter().any(View::stores_whole_elements)
    }

    pub fn accumulates(&self) -> bool {
        self.stack.iter().any(View::accumulates)
    }

    pub fn round_trips(&self) -> bool {
        self.stack.iter().all(|view| view.round_trips)
    }

    /// Whether only a stride or pitch that is 0, or less than a block, can make an index below 0
    /// valid. The fast version leaves such calls to the general one, and takes `Begin` to be 0.
    pub fn starts_at_zero(&self) -> bool {
        let is_forward = |step: &Step| match step {
            Step::Stride(stride) => stride.natural,
            Step::Grid(grid) => grid.pitch.natural && grid.stride.natural,
            Step::Permute { .. } => true,
            Step::Offset(_) => false,
        };
        let [view] = self.stack.as_slice() else { return false };
        view.reaches().flat_map(|reach| &reach.path.steps).all(is_forward)
    }

    pub fn is_checked(&self) -> bool {
        self.stack.iter().any(|view| view.checked)
    }

    /// The same transforms between two other buffers.
    pub fn between(&self, logical: BufferId, memory: BufferId) -> Viewed {
        let (mut stack, old) = (self.stack.clone(), self.memory());
        stack[0].logical = logical;
        let last = &mut stack[self.stack.len() - 1];
        last.memory = memory;
        for side in last.read.iter_mut().chain(&mut last.write) {
            side.value = side.value.rewrite(&mut |part| match part.kind() {
                ExprKind::Load(buffer, at) if *buffer == old => {
                    Some(Expr::load(memory, at.clone(), part.ty(), part.loc()))
                }
                _ => None,
            });
            side.reaches
                .iter_mut()
                .filter(|reach| reach.buffer == Some(old))
                .for_each(|reach| reach.buffer = Some(memory));
        }
        Viewed { buffer: logical, stack, ..self.clone() }
    }

    /// The caller's slice.
    pub fn memory(&self) -> BufferId {
        self.stack[self.stack.len() - 1].memory
    }
}

impl Views {
    pub fn of(&self, buffer: BufferId) -> Option<&Viewed> {
        self.viewed.iter().find(|viewed| viewed.buffer == buffer)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.viewed.iter().flat_map(|viewed| &viewed.stack).flat_map(View::reaches).map(|reach| &reach.path)
    }

    /// The row lengths that subscripts are divided by.
    pub fn widths(&self) -> Vec<Expr> {
        self.paths().flat_map(Path::grids).map(|grid| grid.width.symbolic.clone()).collect()
    }
}

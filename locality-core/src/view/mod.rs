//! Views: how a buffer as the kernel sees it lies in the caller's memory.
//!
//! [`attach`] turns a variant's transforms into [`Views`] and leaves the kernel in its own indices,
//! where it stays while it is scheduled and placed. [`view`] then defines each buffer's valid
//! range and writes its view into every access.

mod access;
mod alias;
mod attach;
mod chain;
mod code;
mod divide;
mod fault;
mod formula;
mod hoist;
mod length;
mod map;
mod pack;
mod path;
mod prefetch;
mod probe;
mod range;
mod shape;
mod split;
mod valid;
mod version;
mod width;

use std::collections::BTreeMap;

pub use access::divides;
pub use alias::dispatch;
pub use attach::attach;
pub use formula::Scope;
pub use length::lengths;
pub use path::{Path, Step};
pub use shape::confine;
pub use version::copy;
pub use width::row_lengths;

use crate::context::Context;
use crate::diagnostic::Location;
use crate::interface::{FaultKind, Param};
use crate::ir::{
    Binding, Block, BufferId, Expr, ExprKind, Program, Stmt, StmtKind, VarId, rewrite_exprs, rewrite_stmts,
};
use range::Range;

/// Every view of one variant.
#[derive(Clone, Debug, Default)]
pub struct Views {
    pub viewed: Vec<Viewed>,
    /// Defines the strides, pitches and scales that the views use.
    setup: Block,
    /// The variant's parameters, bound to memory in place of the kernel's buffers.
    params: Vec<(Param, Binding)>,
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
    end: Option<Expr>,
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
    fn reaches_by_role(&self) -> impl Iterator<Item = (&Reach, bool)> {
        let target = self.write.as_ref().map(|side| side.reaches[0].position);
        self.reaches().map(move |reach| (reach, Some(reach.position) == target))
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

    /// The caller's slice.
    pub fn memory(&self) -> BufferId {
        self.stack[self.stack.len() - 1].memory
    }
}

impl Views {
    pub fn of(&self, buffer: BufferId) -> Option<&Viewed> {
        self.viewed.iter().find(|viewed| viewed.buffer == buffer)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.viewed.iter().flat_map(|viewed| &viewed.stack).flat_map(View::reaches).map(|reach| &reach.path)
    }

    /// The row lengths that subscripts are divided by.
    fn widths(&self) -> Vec<Expr> {
        self.paths().flat_map(Path::grids).map(|grid| grid.width.symbolic.clone()).collect()
    }
}

/// Writes the views into the program, which from then on accesses the caller's memory.
pub fn view(program: &mut Program, views: &Views, context: &mut Context) {
    if views.viewed.is_empty() {
        return;
    }
    let is_fast = context.isa.is_some();
    for viewed in &views.viewed {
        dispatch(program, viewed.buffer);
    }
    if is_fast {
        // Divisions can then leave the loops that they are in.
        views.widths().into_iter().for_each(|width| program.require(Expr::index(0).less(width)));
    }
    let (mut setup, mut ranges) = (views.setup.clone(), BTreeMap::new());
    for viewed in &views.viewed {
        ranges.extend(valid::ranges(viewed, program, context, &mut setup));
    }
    insert_setup(program, views, setup);
    for view in views.viewed.iter().flat_map(|viewed| &viewed.stack) {
        access::fuse(program, view, is_fast);
        fault::translate(program, view);
    }
    define_ranges(program, views, &ranges);
    program.params = views.params.clone();
    if is_fast {
        version::version_strides(program, views, context);
        split::split_at_block_edges(program, &views.widths());
        prefetch::prefetch(program, views, &context.target.machine);
    }
}

/// Writes each view's formula into every access and nothing more, as the thesis does. All checks
/// go, so the result is safe only for slices that are long enough.
pub fn paste(program: &mut Program, views: &Views) {
    insert_setup(program, views, views.setup.clone());
    let mut ranges = BTreeMap::new();
    for viewed in &views.viewed {
        dispatch(program, viewed.buffer);
        for view in &viewed.stack {
            access::fuse(program, view, true);
            ranges.insert(view.logical, Range::everything());
        }
    }
    let unchecked = |block: Block| {
        rewrite_stmts(block, &mut |stmt, out| match &stmt.kind {
            StmtKind::Check(_, fault) if !matches!(fault.kind, FaultKind::Assertion | FaultKind::Abort) => {}
            StmtKind::Require(_) => {}
            _ => out.push(stmt),
        })
    };
    program.prologue = unchecked(std::mem::take(&mut program.prologue));
    program.edit_bodies(|_, body| unchecked(body));
    define_ranges(program, views, &ranges);
    program.params = views.params.clone();
}

/// Puts `setup` in the prologue: after the sizes that it may read, and before any use of a range.
fn insert_setup(program: &mut Program, views: &Views, setup: Block) {
    let mut is_range = |part: &Expr| matches!(part.kind(), ExprKind::Begin(buffer) | ExprKind::End(buffer) if views.of(*buffer).is_some());
    let is_size =
        |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.contains(&mut is_range));
    let position = program.prologue.iter().take_while(is_size).count();
    program.prologue.splice(position..position, setup);
}

fn define_ranges(program: &mut Program, views: &Views, ranges: &BTreeMap<BufferId, Range>) {
    let mut replace = |expr: &Expr| match expr.kind() {
        ExprKind::Begin(buffer) => ranges.get(buffer).map(|range| range.begin.clone()),
        ExprKind::End(buffer) => ranges.get(buffer).map(|range| range.end.clone()),
        ExprKind::Present(buffer) => views
            .of(*buffer)
            .map(|viewed| Expr::new(ExprKind::Present(viewed.memory()), expr.ty(), expr.loc())),
        _ => None,
    };
    rewrite_exprs(&mut program.prologue, &mut replace);
    program.functions.iter_mut().for_each(|function| rewrite_exprs(&mut function.body, &mut replace));
}

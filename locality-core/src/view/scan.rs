//! Finds the whole valid range of a view at run time, where no closed form gives it.

use super::probe::{elements, probe};
use super::range::Range;
use crate::ir::{Block, BufferId, BufferKind, Expr, Label, Loc, Program, Scalar, Stmt, StmtKind, VarId};
use crate::mapping::View;
use crate::mapping::code::{Amount, Code, LIMIT, saturating_product};
use crate::mapping::path::Step;
use crate::request::Strategy;

/// Extends a range of valid elements one at a time, for as long as the next is valid too.
pub fn extend(view: &View, known: Range, strategy: Strategy, code: &mut Code) -> Range {
    let may_overlap =
        view.write.as_ref().is_some_and(|side| !side.reaches[0].path.steps.iter().all(is_one_to_one));
    let program = &mut *code.program;
    let [begin, end] = ["first", "past"].map(|name| program.new_var(name, Scalar::I64));
    let marks = (may_overlap && strategy != Strategy::Fuse)
        .then(|| program.new_buffer("reached", Scalar::U8, BufferKind::Heap));
    let mut scan = Scan { view, program, begin, end, marks, apart: Expr::bool(true) };
    if may_overlap && marks.is_none() {
        scan.apart =
            Expr::all(view.write.iter().flat_map(|side| &side.reaches[0].path.steps).map(keeps_apart));
    }
    let block = scan.run(known);
    code.block.extend(block);
    let [begin, end] = [begin, end].map(|edge| code.program.read(edge).cast(Scalar::Index));
    Range { begin, end }.defined("scanned", code)
}

fn is_one_to_one(step: &Step) -> bool {
    keeps_apart(step) == Expr::bool(true)
}

/// A condition under which a step maps no two indices to one.
fn keeps_apart(step: &Step) -> Expr {
    let moves = |stride: &Amount| !stride.value.clone().equals(Expr::index(0));
    match step {
        Step::Offset(_) | Step::Permute { .. } => Expr::bool(true),
        Step::Stride(stride) => moves(stride),
        Step::Grid(grid) => {
            let last_column = grid.width.amount.value.clone().greater(Expr::index(1)) - Expr::index(1);
            moves(&grid.stride)
                & saturating_product(last_column, grid.stride.magnitude(), true).less(grid.pitch.magnitude())
        }
    }
}

struct Scan<'a> {
    view: &'a View,
    program: &'a mut Program,
    begin: VarId,
    end: VarId,
    /// One byte for each element of memory: whether an index of the range stores to it.
    marks: Option<BufferId>,
    /// Without marks, what lets the range hold more than one element.
    apart: Expr,
}

fn exit_unless(condition: Expr, label: Label) -> Stmt {
    Stmt::branch(!condition, vec![Stmt::exit(label, Loc::NONE)], Vec::new(), Loc::NONE)
}

impl Scan<'_> {
    /// Where a stride or pitch is 0, the valid range may have no end. The scan gives up after this
    /// many steps for each element that the view can reach.
    const STEPS_PER_ELEMENT: i64 = 64;
    const FEWEST_ELEMENTS: i64 = 1024;

    fn run(&mut self, known: Range) -> Block {
        let assign = |var: VarId, value: Expr| Stmt::assign(var, value.cast(Scalar::I64), Loc::NONE);
        let mut block = vec![assign(self.begin, known.begin.clone()), assign(self.end, known.end.clone())];
        // The kernel's indices are around 0, so a range that lacks 0 gives way to one that has it.
        let restart = vec![assign(self.begin, Expr::long(0)), assign(self.end, Expr::long(0))];
        let is_empty = known.end.clone().at_most(known.begin.clone());
        block.push(Stmt::branch(is_empty, restart.clone(), Vec::new(), Loc::NONE));
        let if_valid = self.if_valid(Expr::index(0), restart);
        block.push(Stmt::branch(!known.holds(&Expr::index(0)), vec![if_valid], Vec::new(), Loc::NONE));

        let mut grow = Block::new();
        if let Some(marks) = self.marks {
            grow.extend(self.mark_known(marks));
        }
        grow.extend([self.grow(self.end, 1), self.grow(self.begin, -1)].into_iter().flatten());
        grow.extend(self.marks.map(|marks| StmtKind::Free(marks).at(Loc::NONE)));
        if self.marks.is_none() {
            block.extend(grow);
            return block;
        }
        // Marks cost as much as the whole range, so they wait for a neighbour that is in bounds.
        let can_grow = self.program.new_var("can_grow", Scalar::Bool);
        block.push(Stmt::assign(can_grow, Expr::bool(false), Loc::NONE));
        for next in [self.program.read(self.end), self.program.read(self.begin) - Expr::long(1)] {
            block.push(self.if_valid(next, vec![Stmt::assign(can_grow, Expr::bool(true), Loc::NONE)]));
        }
        block.push(Stmt::branch(self.program.read(can_grow), grow, Vec::new(), Loc::NONE));
        block
    }

    /// Code that leaves by `label` unless `element` is in bounds, and the offset of its mark.
    fn probing(&mut self, element: Expr, label: Label) -> (Block, Option<Expr>) {
        let at = self.program.new_var("element", Scalar::Index);
        let mut block = vec![Stmt::assign(at, element.cast(Scalar::Index), Loc::NONE)];
        let (tests, stored) = probe(
            self.view,
            &self.program.read(at),
            &|condition, _| exit_unless(condition, label),
            self.program,
        );
        block.extend(tests);
        let memory = elements(self.program, self.view.memory, self.view);
        (block, stored.map(|stored| stored - memory.begin))
    }

    fn if_valid(&mut self, element: Expr, then: Block) -> Stmt {
        let invalid = self.program.new_label();
        let (mut block, _) = self.probing(element, invalid);
        block.extend(then);
        StmtKind::Labelled(invalid, block).at(Loc::NONE)
    }

    fn mark_known(&mut self, marks: BufferId) -> Block {
        let memory = elements(self.program, self.view.memory, self.view);
        let allocate = StmtKind::Allocate { buffer: marks, length: memory.end - memory.begin, zeroed: true };
        let (next, done) = (self.program.new_var("next", Scalar::I64), self.program.new_label());
        let mut body = vec![exit_unless(self.program.read(next).less(self.program.read(self.end)), done)];
        let (tests, stored) = self.probing(self.program.read(next), done);
        body.extend(tests);
        body.extend(stored.map(|stored| Stmt::store(marks, stored, Expr::int(Scalar::U8, 1), Loc::NONE)));
        body.push(Stmt::assign(next, self.program.read(next) + Expr::long(1), Loc::NONE));
        vec![
            allocate.at(Loc::NONE),
            Stmt::assign(next, self.program.read(self.begin), Loc::NONE),
            repeat(body, done),
        ]
    }

    fn grow(&mut self, edge: VarId, direction: i64) -> Block {
        let tables = self.view.reaches().flat_map(|reach| reach.path.tables());
        let most = |most: Expr, buffer: BufferId| {
            most.greater(Expr::end(buffer).lesser(Expr::index(u32::MAX.into())))
        };
        let patience = tables.chain([self.view.memory]).fold(Expr::index(Self::FEWEST_ELEMENTS), most)
            * Expr::index(Self::STEPS_PER_ELEMENT);
        let (left, done) = (self.program.new_var("steps_left", Scalar::I64), self.program.new_label());
        let next = self.program.read(edge) + Expr::long(direction.min(0));
        let is_empty = self.program.read(self.begin).equals(self.program.read(self.end));
        let goes_on = Expr::long(0).less(self.program.read(left))
            & Expr::long(-LIMIT).at_most(next.clone())
            & next.clone().less(Expr::long(LIMIT))
            & (self.apart.clone() | is_empty);
        let mut body = vec![exit_unless(goes_on, done)];
        let (tests, stored) = self.probing(next, done);
        body.extend(tests);
        if let (Some(marks), Some(stored)) = (self.marks, stored) {
            let mark = Expr::load(marks, stored.clone(), Scalar::U8, Loc::NONE);
            body.push(exit_unless(mark.equals(Expr::zero(Scalar::U8)), done));
            body.push(Stmt::store(marks, stored, Expr::int(Scalar::U8, 1), Loc::NONE));
        }
        body.push(Stmt::assign(edge, self.program.read(edge) + Expr::long(direction), Loc::NONE));
        body.push(Stmt::assign(left, self.program.read(left) - Expr::long(1), Loc::NONE));
        vec![Stmt::assign(left, patience.cast(Scalar::I64), Loc::NONE), repeat(body, done)]
    }
}

fn repeat(body: Block, done: Label) -> Stmt {
    StmtKind::Labelled(done, vec![StmtKind::Loop(body).at(Loc::NONE)]).at(Loc::NONE)
}

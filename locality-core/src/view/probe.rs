//! Follows one index through a view at run time, in arithmetic that cannot overflow.

use super::View;
use super::code::{Amount, Code, HUGE, LIMIT, clamp, saturating_product};
use super::path::{Path, Step, table_entry};
use super::range::Range;
use crate::interface::FaultKind;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, Fault, Label, Loc, Program, Scalar, Stmt, StmtKind, VarId,
};
use crate::request::Strategy;

/// The valid elements of a buffer that `view` reaches.
pub fn elements(program: &Program, buffer: BufferId, view: &View) -> Range {
    let is_view = buffer == view.memory && !view.is_last;
    let scalars =
        Range { begin: if is_view { Expr::begin(buffer) } else { Expr::index(0) }, end: Expr::end(buffer) };
    scalars.map(|edge| edge.floor_div(Expr::index(program[buffer].group.into())))
}

/// Makes the statement that leaves unless a condition holds.
pub type Test<'a> = &'a dyn Fn(Expr, Fault) -> Stmt;

/// Code that tests everything that an access to `element` needs, and the element that it stores to.
pub fn probe(view: &View, element: &Expr, test: Test, program: &mut Program) -> (Block, Option<Expr>) {
    let mut walk = Walk { code: Code::new(program), test, passed: Vec::new(), tested: Vec::new() };
    let mut stored = None;
    for (reach, is_target) in view.reaches_by_role() {
        let position = walk.follow(&reach.path, element.clone());
        if let Some(buffer) = reach.buffer {
            let group = Expr::index(walk.code.program[buffer].group.into());
            let fault = Fault::out_of_bounds(buffer, saturating_product(position.clone(), group, false));
            walk.require(elements(walk.code.program, buffer, view).holds(&position), fault);
        }
        stored = stored.or(is_target.then_some(position));
    }
    let exact = Expr::all(walk.passed.iter().map(|value| Range::everything().holds(value)));
    walk.require(exact, FaultKind::Overflow.into());
    (walk.code.block, stored)
}

struct Walk<'a> {
    code: Code<'a>,
    test: Test<'a>,
    /// The values on the way. The result is exact if none of them saturated.
    passed: Vec<Expr>,
    tested: Vec<Expr>,
}

impl Walk<'_> {
    fn require(&mut self, condition: Expr, fault: Fault) {
        if condition != Expr::bool(true) && !self.tested.contains(&condition) {
            self.tested.push(condition.clone());
            self.code.block.push((self.test)(condition, fault));
        }
    }

    fn pass(&mut self, value: Expr) -> Expr {
        let value = self.code.define("at", value);
        if !self.passed.contains(&value) {
            self.passed.push(value.clone());
        }
        value
    }

    fn times(&mut self, value: Expr, amount: &Amount) -> Expr {
        self.pass(saturating_product(value, amount.value.clone(), false))
    }

    fn follow(&mut self, path: &Path, element: Expr) -> Expr {
        path.steps.iter().fold(element, |at, step| match step {
            Step::Stride(stride) => self.times(at, stride),
            Step::Offset(offset) => self.pass(clamp(at + offset.value.clone(), HUGE)),
            Step::Grid(grid) => {
                let width = grid.width.amount.value.clone();
                self.require(Expr::index(0).less(width.clone()), FaultKind::Division.into());
                let row = self.code.define("row", at.clone().floor_div(width.clone()));
                let column = self.code.define("column", at.floor_mod(width));
                let sum = self.times(row, &grid.pitch) + self.times(column, &grid.stride);
                self.pass(clamp(sum, HUGE))
            }
            Step::Permute { table, group } => {
                let group = Expr::index((*group).into());
                let entry = self.code.define("entry", at.clone().floor_div(group.clone()));
                self.require(
                    Range::up_to(Expr::end(*table)).holds(&entry),
                    Fault::out_of_bounds(*table, entry.clone()),
                );
                let start = saturating_product(table_entry(*table, entry), group.clone(), true);
                let member = if group == Expr::index(1) { Expr::index(0) } else { at.floor_mod(group) };
                self.pass((start + member).lesser(Expr::index(HUGE)))
            }
        })
    }
}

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

fn wide(value: i64) -> Expr {
    Expr::int(Scalar::I64, value)
}

fn exit_unless(condition: Expr, label: Label) -> Stmt {
    Stmt::branch(!condition, vec![StmtKind::Exit(label).at(Loc::NONE)], Vec::new(), Loc::NONE)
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
        let restart = vec![assign(self.begin, wide(0)), assign(self.end, wide(0))];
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
        for next in [self.program.read(self.end), self.program.read(self.begin) - wide(1)] {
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
        body.push(Stmt::assign(next, self.program.read(next) + wide(1), Loc::NONE));
        vec![
            allocate.at(Loc::NONE),
            Stmt::assign(next, self.program.read(self.begin), Loc::NONE),
            repeat(body, done),
        ]
    }

    fn grow(&mut self, edge: VarId, direction: i64) -> Block {
        let tables = self.view.reaches().flat_map(|reach| &reach.path.steps).filter_map(|step| match step {
            Step::Permute { table, .. } => Some(*table),
            _ => None,
        });
        let most = |most: Expr, buffer: BufferId| {
            most.greater(Expr::end(buffer).lesser(Expr::index(u32::MAX.into())))
        };
        let patience = tables.chain([self.view.memory]).fold(Expr::index(Self::FEWEST_ELEMENTS), most)
            * Expr::index(Self::STEPS_PER_ELEMENT);
        let (left, done) = (self.program.new_var("steps_left", Scalar::I64), self.program.new_label());
        let next = self.program.read(edge) + wide(direction.min(0));
        let is_empty = self.program.read(self.begin).equals(self.program.read(self.end));
        let goes_on = wide(0).less(self.program.read(left))
            & wide(-LIMIT).at_most(next.clone())
            & next.clone().less(wide(LIMIT))
            & (self.apart.clone() | is_empty);
        let mut body = vec![exit_unless(goes_on, done)];
        let (tests, stored) = self.probing(next, done);
        body.extend(tests);
        if let (Some(marks), Some(stored)) = (self.marks, stored) {
            let mark = Expr::load(marks, stored.clone(), Scalar::U8, Loc::NONE);
            body.push(exit_unless(mark.equals(Expr::zero(Scalar::U8)), done));
            body.push(Stmt::store(marks, stored, Expr::int(Scalar::U8, 1), Loc::NONE));
        }
        body.push(Stmt::assign(edge, self.program.read(edge) + wide(direction), Loc::NONE));
        body.push(Stmt::assign(left, self.program.read(left) - wide(1), Loc::NONE));
        vec![Stmt::assign(left, patience.cast(Scalar::I64), Loc::NONE), repeat(body, done)]
    }
}

fn repeat(body: Block, done: Label) -> Stmt {
    StmtKind::Labelled(done, vec![StmtKind::Loop(body).at(Loc::NONE)]).at(Loc::NONE)
}

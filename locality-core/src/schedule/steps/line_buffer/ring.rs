//! A plane folded to the rows that are live. Row `r` lies at `r % rows`, and is zeroed when it comes
//! into the window, wherever no stage is sure to write it first.

use super::cover::Cover;
use super::timing::Window;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, For, Loc, LoopMode, Program, Scalar, Site, Stmt, StmtKind,
    accesses,
};
use crate::schedule::frames::{Plane, Prover, Stages, is_temporary};
use crate::schedule::names::new_counter;
use crate::target::LINE_BYTES;

/// The taps of a taller window stay a loop, in which a mask is quicker than a remainder.
const MOST_EXACT_ROWS: i128 = 9;

/// Keeps the size of a ring far from overflow.
const WIDEST: i128 = 1 << 36;

pub struct Ring {
    pub rows: Poly,
    cover: Option<Cover>,
    /// Whether nothing is ever stored outside the cover.
    is_only_covered: bool,
}

impl Ring {
    /// A ring for each plane of one buffer, if nothing but the stages sees what it holds.
    pub fn for_each(
        program: &Program,
        stages: &Stages,
        planes: &[Plane],
        windows: &[Window],
        prover: &mut Prover,
    ) -> Option<Vec<Ring>> {
        let buffer = planes[0].buffer;
        let everywhere = accesses(program.body()).iter().filter(|access| access.buffer == buffer).count();
        let allocates =
            |stmt: &Stmt| matches!(stmt.kind, StmtKind::Allocate { buffer: it, .. } if it == buffer);
        let [allocation] = &Site::everything(program).search(program, &allocates)[..] else { return None };
        if !is_temporary(program, buffer) || everywhere != stages.of(buffer).count() {
            return None;
        }
        // A loop around the stages finds what they left before, unless they fill the same part each time.
        let is_reused =
            stages.span.ancestors().any(|(it, _)| it.stmt(program).is_loop() && !it.holds(allocation));
        let (length, mut trial) = (Poly::of(allocation.stmt(program).exprs()[0]), prover.clone());
        let facts = Facts::at_entry(program);
        let ring = |(plane, window): (&Plane, &Window)| {
            let cover = Cover::of(stages, plane);
            let stores = plane.cells.iter().filter(|cell| cell.touch.access.is_store).count();
            let is_only_covered = cover.as_ref().is_some_and(|cover| cover.stores == stores);
            let shape: Vec<Expr> =
                cover.iter().flat_map(Cover::exprs).chain([plane.base.to_expr()]).collect();
            let is_fresh =
                !is_reused || (is_only_covered && shape.iter().all(|it| facts.is_known_at_entry(it)));
            // A frame without rows may have any width, which a ring could not.
            let mut fits = |most: Poly| trial.assumes(&(most - plane.width.clone()));
            let ring = Ring { rows: window.length(), cover, is_only_covered };
            (is_fresh && fits(length.clone()) && fits(Poly::constant(WIDEST))).then_some(ring)
        };
        let rings = planes.iter().zip(windows).map(ring).collect::<Option<_>>()?;
        *prover = trial;
        Some(rings)
    }

    /// Appends to `out` what works out its size.
    pub fn storage(&self, program: &mut Program, plane: &Plane, loc: Loc, out: &mut Block) -> Storage {
        let (name, element) = (program[plane.buffer].name.clone(), program[plane.buffer].element);
        let line = Expr::index((LINE_BYTES / element.bytes()).into());
        let lines = (plane.width.to_expr() + line.clone() - Expr::index(1)).floor_div(line.clone());
        // Rows an odd number of lines apart do not crowd into a few sets of the cache.
        let pitch = (lines.floor_div(Expr::index(2)) * Expr::index(2) + Expr::index(1)) * line;
        let mut named = |part: &str, value: Expr| match value.as_int() {
            Some(_) => value,
            None => program.define(format!("{name}_{part}"), value, loc, out),
        };
        let last_row = match self.rows.as_constant() {
            Some(rows @ ..=MOST_EXACT_ROWS) => Expr::int(Scalar::Index, rows - 1),
            _ => [1, 2, 4, 8].into_iter().fold((self.rows.clone() - 1).to_expr(), |ones, shift| {
                let ones = named("rows", ones).cast(Scalar::I64);
                (ones.clone() | Expr::binary(BinaryOp::Shr, ones, Expr::long(shift))).cast(Scalar::Index)
            }),
        };
        let (last_row, pitch) = (named("last_row", last_row), named("pitch", pitch));
        Storage { buffer: program.new_buffer(name, element, BufferKind::Local), last_row, pitch }
    }

    /// Zeroes what the stages may read in `row` before they write it.
    pub fn clearing(
        &self,
        program: &mut Program,
        storage: &Storage,
        plane: &Plane,
        row: &Expr,
        loc: Loc,
    ) -> Block {
        let mut zeros = |start: &Poly, end: &Poly| {
            let column = new_counter(program, &format!("{}.zero", program[storage.buffer].name));
            let zero = Expr::zero(program[storage.buffer].element);
            let store = Stmt::store(storage.buffer, storage.offset(row, &program.read(column)), zero, loc);
            let each =
                For { mode: LoopMode::Few, ..For::new(column, start.to_expr(), end.to_expr(), vec![store]) };
            Block::from_iter((start != end).then(|| each.at(loc)))
        };
        let whole = zeros(&Poly::default(), &plane.width);
        let Some(Cover { top, bottom, left, right, conditions, .. }) = &self.cover else { return whole };
        let edges = match self.is_only_covered {
            true => Block::new(),
            false => [zeros(&Poly::default(), left), zeros(right, &plane.width)].concat(),
        };
        let is_filled = top.to_expr().at_most(row.clone()) & row.clone().less(bottom.to_expr());
        vec![Stmt::branch(!(is_filled & Expr::all(conditions.clone())), whole, edges, loc)]
    }
}

pub struct Storage {
    pub buffer: BufferId,
    /// Unless it is a constant, all its bits are ones.
    last_row: Expr,
    pitch: Expr,
}

impl Storage {
    pub fn allocation(&self, loc: Loc) -> Stmt {
        let length = (self.last_row.clone() + Expr::index(1)) * self.pitch.clone();
        StmtKind::Allocate { buffer: self.buffer, length, zeroed: true }.at(loc)
    }

    pub fn offset(&self, row: &Expr, column: &Expr) -> Expr {
        let slot = match self.last_row.as_int() {
            Some(0) => Expr::index(0),
            Some(_) => row.clone().floor_mod(self.last_row.clone() + Expr::index(1)),
            None => {
                (row.clone().cast(Scalar::I64) & self.last_row.clone().cast(Scalar::I64)).cast(Scalar::Index)
            }
        };
        slot * self.pitch.clone() + column.clone()
    }
}

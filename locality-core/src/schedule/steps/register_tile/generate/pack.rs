//! Copies the operands of a chunk into scratch, in the order in which tiles read them.

use super::{Axis, Generator, count};
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{Block, Expr, For, LoopMode, Stmt, VarId};

/// Whether every load in `operand` that moves with `var` moves to the next element.
fn is_contiguous(operand: &Expr, var: VarId) -> bool {
    operand.loads().iter().all(|load| !load.moves(var) || load.is_along(var))
}

impl Generator<'_> {
    /// The number of the current term in its chunk.
    fn term_number(&self) -> Expr {
        let outermost = self.read(self.terms.var) - self.read(self.terms.tile);
        let inner = self.product.terms[1..].iter();
        inner.fold(outermost, |number, term| number * count(term) + self.read(term.var) - term.start.clone())
    }

    fn term_loops(&self, region: &mut Polyhedron, body: Block) -> Option<Block> {
        let wrap = |body, term: &For| vec![For { body, independent: true, ..term.clone() }.at(self.loc)];
        let inner = self.product.terms[1..].iter().rev().fold(body, wrap);
        Some(vec![region.take_loop(self.terms.var, inner)?.at(self.loc)])
    }

    /// A row operand is packed in the order of its source, so that packing is a plain copy.
    fn is_packed_by_row(&self, operand: &Expr) -> bool {
        !operand.uses(self.rows.var) || !is_contiguous(operand, self.rows.var)
    }

    pub(super) fn row_operand_at(&self, operand: &Expr, row: Expr, term: Expr) -> Expr {
        if self.is_packed_by_row(operand) {
            row * self.chunk.clone() * self.inner_terms.clone() + term
        } else {
            term * Expr::index(self.sizes.tile_rows) + row
        }
    }

    pub(super) fn pack_rows(&self, panel: &Polyhedron, (var, operand): &(VarId, Expr)) -> Option<Block> {
        let mut region = self.in_chunk(panel).without(self.columns.var)?;
        let row = self.read(self.rows.var) - self.read(self.rows.tile);
        let at = self.row_operand_at(operand, row, self.term_number());
        let copy = vec![Stmt::store(self.scratch[var], at, operand.clone(), self.loc)];
        if self.is_packed_by_row(operand) {
            let terms = self.term_loops(&mut region, copy)?;
            let rows = region.take_loop(self.rows.var, terms)?.at(self.loc);
            return Some(region.guard(vec![rows], self.loc));
        }
        let rows = vec![region.take_loop(self.rows.var, copy)?.at(self.loc)];
        let terms = self.term_loops(&mut region, rows)?;
        Some(region.guard(terms, self.loc))
    }

    /// The offset of a packed column operand, for a column counted from the left of the tile.
    pub(super) fn column_operand_at(&self, column: Expr, term: Expr) -> Expr {
        let tiles = self.read(self.columns.tile) - self.read(self.columns.block);
        tiles * self.read(self.depth) + term * Expr::index(self.sizes.tile_columns()) + column
    }

    pub(super) fn pack_columns(&self, block: &Polyhedron, (var, operand): &(VarId, Expr)) -> Option<Block> {
        let Axis { var: column, tile, .. } = self.columns;
        let region = self.in_chunk(block).without(self.rows.var)?;
        let mut in_tile = self.columns.part(&region, tile, self.sizes.tile_columns());
        let at = self.column_operand_at(self.read(column) - self.read(tile), self.term_number());
        let copy = vec![Stmt::store(self.scratch[var], at, operand.clone(), self.loc)];
        let each_tile = |body| Some(vec![self.tile_loop(block, body)?]);
        let loops = if is_contiguous(operand, column) {
            let columns = in_tile.take_loop(column, copy)?.at(self.loc);
            self.term_loops(&mut in_tile, each_tile(vec![columns])?)?
        } else {
            let terms = self.term_loops(&mut in_tile, copy)?;
            let mode = LoopMode::Vector { registers: 1 };
            let is_rectangle = terms[0].exprs().iter().all(|bound| !bound.uses(column));
            let columns = in_tile.take_loop(column, terms)?;
            each_tile(vec![if is_rectangle { For { mode, ..columns } } else { columns }.at(self.loc)])?
        };
        Some(in_tile.guard(loops, self.loc))
    }
}

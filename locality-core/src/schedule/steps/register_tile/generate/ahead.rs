//! Asks for the next panel's data a piece at a time, so that it arrives while tiles are folded.

use super::Generator;
use crate::ir::{Access, Block, Expr, For, Stmt, StmtKind, VarId, assigned_vars, distinct_accesses};
use crate::schedule::names::new_counter;

impl Generator<'_> {
    /// The prefetches that go with one tile.
    pub(super) fn ahead(&mut self) -> Block {
        let product = self.product;
        let kept_at =
            self.kept_at(self.read(self.rows.var) - self.read(self.rows.tile), self.read(self.columns.var));
        let kept = product.running().flat_map(|var| self.load(var, kept_at.clone()).loads()).collect();
        let under = [
            (self.between_chunks(Expr::bool(true), Expr::bool(false)), kept),
            (self.is_first_chunk(), self.foreseeable(distinct_accesses(&product.before))),
            (self.is_last_chunk(), self.foreseeable(distinct_accesses(&product.after))),
        ];
        let mut block = Block::new();
        for (condition, elements) in under {
            let hints = elements.iter().flat_map(|element| self.below_tile(element)).collect();
            block.push(Stmt::branch(condition, hints, Vec::new(), self.loc));
        }
        for (_, operand) in &product.row_operands {
            for element in self.foreseeable(operand.loads()) {
                block.extend(self.next_terms(&element));
            }
        }
        block
    }

    /// The elements whose subscripts follow from the row, the column and the first term.
    fn foreseeable(&self, mut found: Vec<Access>) -> Vec<Access> {
        let mut unknown = assigned_vars(self.product.nest.stmts(self.program));
        unknown.retain(|var| ![self.rows.var, self.columns.var, self.terms.var].contains(var));
        found.retain(|own| own.moves(self.rows.var) && own.offset.is_predictable(&unknown));
        found.sort();
        found.dedup_by(|a, b| a.is_at(b));
        found
    }

    /// The elements in a cache line.
    fn line(&self, element: &Access) -> i64 {
        (self.sizes.line_bytes / i64::from(element.ty.bytes())).max(1)
    }

    /// One hint for each row of the next panel from `first`, and each `step` of `count` values of `var`.
    fn hints(
        &mut self,
        Access { buffer, offset, .. }: &Access,
        first: i64,
        var: VarId,
        from: Expr,
        count: i64,
        step: i64,
    ) -> Stmt {
        let ([row, passed], loc) = (["ahead", "line"].map(|name| new_counter(self.program, name)), self.loc);
        let below = self.read(self.rows.tile) + Expr::index(self.sizes.tile_rows) + self.read(row);
        let offset = offset.substitute(self.rows.var, &below).substitute(var, &(from + self.read(passed)));
        let hint = StmtKind::Prefetch { buffer: *buffer, offset, for_write: false }.at(loc);
        let along = For { step, ..For::new(passed, Expr::index(0), Expr::index(count), vec![hint]) };
        For::new(row, Expr::index(first), Expr::index(self.sizes.tile_rows), vec![along.at(loc)]).at(loc)
    }

    fn below_tile(&mut self, element: &Access) -> Option<Stmt> {
        let (var, left) = (self.columns.var, self.read(self.columns.tile));
        let (count, step) = (self.sizes.tile_columns(), self.line(element));
        element.is_along(var).then(|| self.hints(element, 0, var, left, count, step))
    }

    /// This tile's share of the terms of a row operand.
    fn next_terms(&mut self, element: &Access) -> Option<Stmt> {
        let (sizes, var) = (self.sizes, self.terms.var);
        let (first, step) = match () {
            _ if self.product.terms.len() > 1 || !element.moves(var) => return None,
            _ if element.is_along(var) => (0, self.line(element)),
            _ if element.is_along(self.rows.var) => (sizes.tile_rows - 1, 1),
            _ => return None,
        };
        let share = (sizes.block_terms * sizes.tile_columns() / sizes.block_columns).max(step);
        let left = self.read(self.columns.tile) - self.read(self.columns.block);
        let from = self.read(self.terms.tile)
            + left.floor_div(Expr::index(sizes.tile_columns())) * Expr::index(share);
        let is_term = from.clone().less(self.terms.end.clone());
        Some(Stmt::branch(
            is_term,
            vec![self.hints(element, first, var, from, share, step)],
            Vec::new(),
            self.loc,
        ))
    }
}

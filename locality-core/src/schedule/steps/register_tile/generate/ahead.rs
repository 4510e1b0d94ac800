//! Asks for the next panel's data a piece at a time, so that it arrives while tiles are folded.

use super::{Generator, is_contiguous};
use crate::ir::{
    Block, BufferId, Expr, ExprKind, For, Stmt, StmtKind, VarId, assigned_vars, walk_exprs, walk_stmts,
};
use crate::schedule::new_counter;

const LINE_BYTES: i64 = 64;

type Element = (BufferId, Expr);

impl Generator<'_> {
    /// The prefetches that go with one tile.
    pub(super) fn ahead(&mut self) -> Block {
        let product = self.product;
        let kept_at =
            self.kept_at(self.read(self.rows.var) - self.read(self.rows.tile), self.read(self.columns.var));
        let kept = product.running().map(|var| (self.scratch[&var], kept_at.clone())).collect();
        let under = [
            (self.between_chunks(Expr::bool(true), Expr::bool(false)), kept),
            (self.is_first_chunk(), self.elements(&product.before)),
            (self.is_last_chunk(), self.elements(&product.after)),
        ];
        let mut block = Block::new();
        for (condition, elements) in under {
            let hints = elements.iter().flat_map(|element| self.below_tile(element)).collect();
            block.push(Stmt::branch(condition, hints, Vec::new(), self.loc));
        }
        for (var, operand) in &product.row_operands {
            for element in self.elements(&[Stmt::assign(*var, operand.clone(), self.loc)]) {
                block.extend(self.next_terms(&element));
            }
        }
        block
    }

    /// What `block` touches at subscripts that follow from the row, the column and the first term.
    fn elements(&self, block: &[Stmt]) -> Vec<Element> {
        let mut found = Vec::new();
        walk_exprs(block, &mut |part| {
            if let ExprKind::Load(buffer, offset) = part.kind() {
                found.push((*buffer, offset.clone()));
            }
        });
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Store { buffer, offset, .. } = &stmt.kind {
                found.push((*buffer, offset.clone()));
            }
        });
        let mut unknown = assigned_vars(self.product.nest.stmts(self.program));
        unknown.retain(|var| ![self.rows.var, self.columns.var, self.terms.var].contains(var));
        found.retain(|(_, offset)| {
            offset.uses(self.rows.var)
                && !super::may_fail(offset)
                && !unknown.iter().any(|&var| offset.uses(var))
        });
        found.sort();
        found.dedup();
        found
    }

    fn is_along(&self, (buffer, offset): &Element, var: VarId) -> bool {
        let load = Expr::load(*buffer, offset.clone(), self.program[*buffer].element, self.loc);
        offset.uses(var) && is_contiguous(&load, var)
    }

    fn line(&self, buffer: BufferId) -> i64 {
        LINE_BYTES / i64::from(self.program[buffer].element.bytes())
    }

    /// One hint for each row of the next panel from `first`, and each `step` of `count` values of `var`.
    fn hints(
        &mut self,
        (buffer, offset): &Element,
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

    fn below_tile(&mut self, element: &Element) -> Option<Stmt> {
        let (var, left) = (self.columns.var, self.read(self.columns.tile));
        let (count, step) = (self.sizes.tile_columns(), self.line(element.0));
        self.is_along(element, var).then(|| self.hints(element, 0, var, left, count, step))
    }

    /// This tile's share of the terms of a row operand.
    fn next_terms(&mut self, element: &Element) -> Option<Stmt> {
        let (sizes, var) = (self.sizes, self.terms.var);
        let (first, step) = match () {
            _ if self.product.terms.len() > 1 || !element.1.uses(var) => return None,
            _ if self.is_along(element, var) => (0, self.line(element.0)),
            _ if self.is_along(element, self.rows.var) => (sizes.tile_rows - 1, 1),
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

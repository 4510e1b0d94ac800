//! Folds the terms of a chunk into the tiles of a panel, in registers.

use std::collections::BTreeMap;

use super::Generator;
use crate::analysis::cost::trips;
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{Block, Expr, For, LoopMode, Stmt, VarId};
use crate::schedule::names::new_counter;

impl Generator<'_> {
    pub(super) fn tiles(&mut self, panel: &Polyhedron) -> Option<Stmt> {
        let (i, loc) = (self.rows.var, self.loc);
        let (_, right) = panel.range(self.columns.var, &[i])?;
        let vectors = trips(&self.read(self.columns.tile), &right, self.sizes.lanes);
        let width = Expr::index(self.sizes.lanes) * vectors.lesser(Expr::index(self.sizes.vectors));

        // The terms that all rows of the panel have: bounds are convex, so the outer rows decide.
        let (top, bottom) = panel.range(i, &[self.columns.var])?;
        let (start, end) = self.in_chunk(&Polyhedron::default()).range(self.terms.var, &[])?;
        let outer_rows = |bound: &Expr, pick: fn(Expr, Expr) -> Expr| match bound.uses(i) {
            true => pick(bound.substitute(i, &top), bound.substitute(i, &(bottom.clone() - Expr::index(1)))),
            false => bound.clone(),
        };
        let (shared_start, shared_end) = (outer_rows(&start, Expr::greater), outer_rows(&end, Expr::lesser));

        let own_row = [self.read(i) - self.read(self.rows.tile)];
        let row_by_row = |this: &mut Self, from: Expr, to: Expr| {
            For::new(i, top.clone(), bottom.clone(), vec![this.fold(&own_row, &width, from, to)]).at(loc)
        };
        let mut body = self.ahead();
        if start.uses(i) {
            body.push(row_by_row(self, start.clone(), shared_start.clone().lesser(end.clone())));
        }
        let all_rows: Vec<Expr> = (0..self.sizes.tile_rows).map(Expr::index).collect();
        body.push(self.fold(&all_rows, &width, shared_start.clone(), shared_end.clone()));
        if end.uses(i) {
            body.push(row_by_row(self, shared_start.greater(shared_end), end));
        }
        self.tile_loop(panel, body)
    }

    /// Folds the terms `from..to` into some rows of the current tile.
    fn fold(&mut self, rows: &[Expr], width: &Expr, from: Expr, to: Expr) -> Stmt {
        let (product, loc) = (self.product, self.loc);
        let [lane, term] = ["lane", "term"].map(|name| new_counter(self.program, name));
        let (mut loads, mut updates, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for &(var, _) in &product.column_operands {
            updates.push(Stmt::assign(
                var,
                self.load(var, self.column_operand_at(self.read(lane), self.read(term))),
                loc,
            ));
        }
        for row in rows {
            let at = self.kept_at(row.clone(), self.read(self.columns.tile) + self.read(lane));
            let mut values = BTreeMap::new();
            for var in product.running() {
                let own = self.program.new_var_like(var);
                loads.push(Stmt::assign(own, self.load(var, at.clone()), loc));
                stores.push(Stmt::store(self.scratch[&var], at.clone(), self.read(own), loc));
                values.insert(var, self.read(own));
            }
            for (var, operand) in &product.row_operands {
                let (own, at) = (
                    self.program.new_var_like(*var),
                    self.row_operand_at(operand, row.clone(), self.read(term)),
                );
                updates.push(Stmt::assign(own, self.load(*var, at), loc));
                values.insert(*var, self.read(own));
            }
            updates.extend(self.update(&values));
        }
        let number = |k: &Expr| (k.clone() - self.read(self.terms.tile)) * self.inner_terms.clone();
        loads.push(For::new(term, number(&from), number(&to), updates).at(loc));
        loads.extend(stores);
        let mode = LoopMode::Vector { registers: self.sizes.vectors as u32 };
        let lanes = For { mode, independent: true, ..For::new(lane, Expr::index(0), width.clone(), loads) };
        Stmt::branch(from.less(to), vec![lanes.at(loc)], Vec::new(), loc)
    }

    /// One term for one row. Every update reads the values from before the term.
    fn update(&mut self, values: &BTreeMap<VarId, Expr>) -> Block {
        let (mut computed, mut committed) = (Vec::new(), Vec::new());
        for (position, (var, update)) in self.product.updates.iter().enumerate() {
            let value = update.rewrite(&mut |part| values.get(&part.as_var()?).cloned());
            let own = values[var].as_var().expect("a running value is in a variable");
            if self.product.updates[position + 1..].iter().any(|(_, later)| later.uses(*var)) {
                let next = self.program.new_var_like(*var);
                computed.push(Stmt::assign(next, value, self.loc));
                committed.push(Stmt::assign(own, self.read(next), self.loc));
            } else {
                computed.push(Stmt::assign(own, value, self.loc));
            }
        }
        [computed, committed].concat()
    }
}

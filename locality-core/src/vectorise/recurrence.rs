//! Variables whose value in each iteration follows from that in the one before.
//!
//! ```text
//! s += x[i]; y[i] = s   =>   v = x[i..]; v += v moved up by 1; v += v moved up by 2; y[i..] = s + v; s += v[3]
//! ```

use super::Obstacle;
use super::shuffle::{placed, shuffle};
use super::values::{StandIns, constants, try_map_operands, wrapped};
use super::widen::Widener;
use crate::ir::{Expr, StmtKind, VarId};

/// In place of a register's number, for the lanes that a delayed variable had in the vector before.
pub const PREVIOUS: u32 = u32::MAX;

impl Widener<'_> {
    /// Assigns `next`, and gives the variable that carries it the same lanes, moved up by one.
    pub fn delay(&mut self, next: VarId, value: &Expr) -> Result<(), Obstacle> {
        self.assign(next, value)?;
        let (new, delayed) = (self.vector_of(next), self.vector_of(self.plan.carried.delays[&next]));
        let (new, previous) = (self.program.read(new), self.vectors[&(next, PREVIOUS)]);
        let moved = shuffle(&self.program.read(previous), &new, self.lanes - 1..2 * self.lanes - 1);
        self.push(StmtKind::Assign(delayed, moved));
        self.push(StmtKind::Assign(previous, new));
        Ok(())
    }

    /// A sum of integers whose every value is read.
    pub fn running_sum(&mut self, var: VarId, value: &Expr) -> Result<(), Obstacle> {
        let terms = self.value(&value.substitute(var, &Expr::zero(value.ty())))?;
        let (ty, size) = (terms.ty(), terms.scalar().bytes());
        let mut sums = self.named("sums", terms);
        for by in (0..self.lanes.ilog2()).map(|power| 1 << power) {
            let earlier = match placed(&sums, |at| (at % 16).checked_sub(by * size)) {
                Some(moved) if ty.bytes() >= 16 && self.plan.isa.table().shuffles_bytes => moved.bitcast(ty),
                Some(_) => shuffle(&Expr::zero(ty), &sums, self.lanes - by..2 * self.lanes - by),
                // Each 16 bytes have their own sums by now, and every other group takes the total before it.
                None => {
                    let totals =
                        shuffle(&sums, &sums, (0..self.lanes).map(|lane| lane / by / 2 * 2 * by + by - 1));
                    totals & constants(ty, |lane| -i128::from(lane / by % 2))
                }
            };
            sums = self.named("sums", sums.clone() + earlier);
        }
        let (before, vector) = (self.spread_ready(self.program.read(var)), self.vector_of(var));
        self.push(StmtKind::Assign(
            vector,
            wrapped(before.clone().splat(self.lanes) + sums.clone(), value.scalar()),
        ));
        self.push(StmtKind::Assign(var, (before + sums.lane(self.lanes - 1)).cast(value.scalar())));
        Ok(())
    }

    /// Works out the operands in vectors, and then applies them to `var` one lane after another.
    pub fn recurrence(&mut self, var: VarId, value: &Expr) -> Result<(), Obstacle> {
        self.traits.is_partial = true;
        let mut operands = Vec::new();
        let update = self.split_operands(var, value, false, &mut operands)?;
        let mut results = Vec::new();
        for lane in 0..self.lanes {
            let scalar = self.with_lane(&update, &operands, lane);
            self.push(StmtKind::Assign(var, scalar));
            let result = self.spread_ready(self.program.read(var));
            results.push(self.named(&self.program[var].name.clone(), result));
        }
        let vector = self.vector_of(var);
        self.push(StmtKind::Assign(vector, Expr::vector(results)));
        Ok(())
    }

    /// `expr` with a stand-in for each largest varying part that does not use `var`.
    fn split_operands(
        &mut self,
        var: VarId,
        expr: &Expr,
        is_lazy: bool,
        operands: &mut StandIns,
    ) -> Result<Expr, Obstacle> {
        if !self.is_varying(expr) {
            return self.uniform(expr).map(|()| expr.clone());
        }
        if !expr.uses(var) {
            if is_lazy && !self.may_speculate(expr) {
                return Err(Obstacle::Other("a recurrence decides what is read"));
            }
            return self.stand_in(expr, operands);
        }
        let is_lazy = is_lazy || expr.is_lazy();
        try_map_operands(expr, |operand| self.split_operands(var, operand, is_lazy, operands))
    }
}

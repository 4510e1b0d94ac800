//! The statements of a loop body, for many iterations at once.

use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::groups::Groups;
use super::memory::Known;
use super::plan::Plan;
use super::shuffle::shuffle;
use super::values::{StandIns, blend, held, try_map_operands};
use crate::analysis::effects::changed_buffers;
use crate::analysis::stride::Stride;
use crate::ir::{
    Block, BufferId, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, Type, VarId, Vars, walk_stmts,
};
use crate::target::LINE_BYTES;

/// What writing a body showed about it.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// The size of the narrowest lane.
    pub narrowest: u32,
    /// Something went lane by lane.
    pub is_partial: bool,
    pub is_transposed: bool,
    /// A load had to overlap another, so as not to pass the last element.
    pub overlaps_loads: bool,
}

/// The vector that stands for each variable in each register.
pub type Vectors = BTreeMap<(VarId, u32), VarId>;

/// Writes the body for one width: `registers` vectors of `lanes` iterations each.
pub struct Widener<'a> {
    pub program: &'a mut Program,
    pub plan: &'a Plan,
    pub lanes: u32,
    registers: u32,
    /// The register being written.
    pub register: u32,
    /// How many lanes are in use, in a last, partial vector.
    pub remaining: Option<Expr>,
    /// Whether the loop has an iteration after the last lane.
    pub has_next: bool,
    /// For each register, the lanes for which the enclosing conditions hold.
    pub guards: Vec<Option<Expr>>,
    vectors: Vectors,
    /// The variables that may hold a value at this point of an iteration.
    filled: Vars,
    /// The variables and buffers that the body changes, loop variables aside.
    pub assigned: Vars,
    pub stored: BTreeSet<BufferId>,
    /// The accesses that each enclosing block makes in every lane.
    pub known: Vec<Known>,
    pub groups: Groups,
    pub out: Block,
    pub loc: Loc,
    pub traits: Traits,
}

impl<'a> Widener<'a> {
    /// `accumulators` are the vectors that live on across iterations.
    pub fn new(
        program: &'a mut Program,
        plan: &'a Plan,
        lanes: u32,
        registers: u32,
        accumulators: &Vectors,
    ) -> Self {
        let mut assigned = Vars::new();
        walk_stmts(&plan.body, &mut |stmt| {
            if let StmtKind::Assign(var, _) = stmt.kind {
                assigned.insert(var);
            }
        });
        Widener {
            stored: changed_buffers(program, &plan.body),
            program,
            plan,
            lanes,
            registers,
            register: 0,
            remaining: None,
            has_next: false,
            guards: vec![None; registers as usize],
            vectors: accumulators.clone(),
            filled: accumulators.keys().map(|(var, _)| *var).collect(),
            assigned,
            known: Vec::new(),
            groups: Groups::default(),
            out: Block::new(),
            loc: plan.loc,
            traits: Traits { narrowest: plan.widest, ..Traits::default() },
        }
    }

    pub fn body(&mut self) -> Result<Block, Obstacle> {
        let plan = self.plan;
        self.nested(|this| {
            this.block(&plan.body)?;
            this.register = this.registers - 1;
            for &var in plan.outliving.intersection(&plan.varying) {
                let last = this.in_lane(&this.program.read(var), this.lanes - 1);
                this.push(StmtKind::Assign(var, last));
            }
            Ok(())
        })
    }

    pub fn push(&mut self, kind: StmtKind) {
        self.out.push(kind.at(self.loc));
    }

    /// `value` in a variable, so that it can be used more than once.
    pub fn named(&mut self, name: &str, value: Expr) -> Expr {
        self.program.define(name, value, self.loc, &mut self.out)
    }

    pub fn is_varying(&self, expr: &Expr) -> bool {
        expr.uses_any(&self.plan.varying)
    }

    /// The vector type that holds a scalar in this loop.
    pub fn holder(&self, scalar: Scalar) -> Type {
        let widest = self.plan.widest;
        let lane = match scalar {
            Scalar::Bool => Scalar::integer(widest, true),
            _ if widest >= 4 => held(scalar),
            _ if scalar.bytes() < widest => Scalar::I16,
            _ => scalar,
        };
        lane.lanes(self.lanes)
    }

    /// The vector of a varying variable in the current register.
    pub fn vector_of(&mut self, var: VarId) -> VarId {
        let ty = self.holder(self.program[var].ty.scalar);
        let name = format!("{}_v{}", self.program[var].name, self.register);
        *self.vectors.entry((var, self.register)).or_insert_with(|| self.program.new_var(name, ty))
    }

    pub fn guard(&self) -> Option<Expr> {
        self.guards[self.register as usize].clone()
    }

    /// What `write` adds, as a block of its own that shares no loaded or waiting value with others.
    pub fn nested(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), Obstacle>,
    ) -> Result<Block, Obstacle> {
        self.settle()?;
        let outer = std::mem::take(&mut self.out);
        write(self)?;
        self.settle()?;
        Ok(std::mem::replace(&mut self.out, outer))
    }

    fn each_register(
        &mut self,
        mut write: impl FnMut(&mut Self) -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        (0..self.registers).try_for_each(|register| {
            self.register = register;
            write(self)
        })
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), Obstacle> {
        let known = if self.guard().is_none() && !self.plan.has_checks {
            self.accesses_of(block)
        } else {
            Known::new()
        };
        self.known.push(known);
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.known.pop();
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), Obstacle> {
        self.loc = stmt.loc;
        match &stmt.kind {
            StmtKind::Assign(var, value) if self.plan.carried.in_order.contains(var) => {
                self.each_register(|this| this.recurrence(*var, value))?;
            }
            StmtKind::Assign(var, value) if self.plan.carried.delays.contains_key(var) => {
                self.each_register(|this| this.delay(*var, value))?;
            }
            StmtKind::Assign(var, value) if self.plan.varying.contains(var) => {
                self.each_register(|this| this.assign(*var, value))?;
                self.filled.insert(*var);
            }
            StmtKind::Store { buffer, offset, value, .. } => {
                self.each_register(|this| this.store(*buffer, offset, value))?;
            }
            StmtKind::If { condition, then, otherwise, .. } if self.is_varying(condition) => {
                self.masked_branches(condition, then, otherwise)?;
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                self.uniform(condition)?;
                let [then, otherwise] =
                    [self.nested(|this| this.block(then))?, self.nested(|this| this.block(otherwise))?];
                self.out.push(Stmt::branch(condition.clone(), then, otherwise, stmt.loc));
            }
            StmtKind::For(inner) => {
                if self.is_varying(&inner.start) || self.is_varying(&inner.end) {
                    return Err(Obstacle::Other("the bounds of an inner loop differ between its iterations"));
                }
                self.uniform(&inner.start).and(self.uniform(&inner.end))?;
                let was_partial = self.traits.is_partial;
                let body = self.nested(|this| this.block(&inner.body))?;
                self.traits.is_partial =
                    if inner.mode == LoopMode::Few { was_partial } else { self.traits.is_partial };
                self.out.push(For { body, independent: false, ..inner.clone() }.at(stmt.loc));
            }
            StmtKind::Check(condition, _) if self.is_varying(condition) || self.guard().is_some() => {
                self.each_register(|this| this.check(stmt, condition))?;
            }
            StmtKind::Prefetch { buffer, offset, for_write } => self.prefetch(*buffer, offset, *for_write),
            _ => {
                stmt.exprs().into_iter().try_for_each(|expr| self.uniform(expr))?;
                self.out.push(stmt.clone());
            }
        }
        Ok(())
    }

    fn assign(&mut self, var: VarId, value: &Expr) -> Result<(), Obstacle> {
        let vector = self.vector_of(var);
        let mut value = self.value(value)?.cast(self.program[vector].ty.scalar);
        if let (Some(guard), true) = (self.guard(), self.filled.contains(&var)) {
            value = blend(guard, value, self.program.read(vector));
        }
        self.push(StmtKind::Assign(vector, value));
        Ok(())
    }

    /// Assigns `next`, and gives the variable that carries it the same lanes, moved up by one. The last
    /// waits in that variable's scalar.
    fn delay(&mut self, next: VarId, value: &Expr) -> Result<(), Obstacle> {
        self.assign(next, value)?;
        let (var, lanes) = (self.plan.carried.delays[&next], self.lanes);
        let (new, vector) = (self.vector_of(next), self.vector_of(var));
        let (new, old) = (self.program.read(new), self.spread_ready(self.program.read(var)).splat(lanes));
        self.push(StmtKind::Assign(vector, shuffle(&old, &new, lanes - 1..2 * lanes - 1)));
        self.push(StmtKind::Assign(var, new.lane(lanes - 1).cast(self.program[var].ty.scalar)));
        Ok(())
    }

    fn masked_branches(&mut self, condition: &Expr, then: &Block, otherwise: &Block) -> Result<(), Obstacle> {
        let (outer, mut masks) = (self.guards.clone(), Vec::new());
        self.each_register(|this| {
            let mask = this.value(condition)?.cast(this.holder(Scalar::Bool).scalar);
            masks.push(this.named("holds", mask));
            Ok(())
        })?;
        for (block, is_then) in [(then, true), (otherwise, false)] {
            let masks = masks.iter().map(|mask| if is_then { mask.clone() } else { !mask.clone() });
            self.guards = masks
                .zip(&outer)
                .map(|(mask, outer)| outer.clone().into_iter().chain([mask]).reduce(|a, b| a & b))
                .collect();
            self.block(block)?;
        }
        self.guards = outer;
        Ok(())
    }

    /// Works out the operands in vectors, and then applies them to `var` one lane after another.
    fn recurrence(&mut self, var: VarId, value: &Expr) -> Result<(), Obstacle> {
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

    /// One hint for each cache line that the lanes would touch.
    fn prefetch(&mut self, buffer: BufferId, offset: &Expr, for_write: bool) {
        // An offset that is read from memory may be so only under a condition.
        if offset.reads_memory() && (self.guard().is_some() || self.remaining.is_some()) {
            return;
        }
        let iterations = self.lanes * self.registers;
        let every = match self.stride(offset) {
            Stride::Zero => iterations,
            Stride::Near(step) => {
                (LINE_BYTES / self.program[buffer].element.bytes() / step.unsigned_abs()).max(1)
            }
            _ => 1,
        };
        for iteration in (0..iterations).step_by(every as usize) {
            self.register = iteration / self.lanes;
            let offset = self.in_lane(offset, iteration % self.lanes);
            self.push(StmtKind::Prefetch { buffer, offset, for_write });
        }
    }
}

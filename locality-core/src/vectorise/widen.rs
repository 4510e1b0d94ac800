//! The statements of a loop body, for many iterations at once.

use crate::ir::BinaryOp;
use crate::ir::Label;
use crate::ir::assigned_scalars;
use crate::vectorise::ExprKind;
use crate::vectorise::Liveness;
use crate::vectorise::control::OpenBlock;
use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::groups::Groups;
use super::lane_order::LaneOrder;
use super::memory::Known;
use super::plan::Plan;
use super::values::{blend, held};
use crate::analysis::effects::changed_buffers;
use crate::analysis::stride::Stride;
use crate::ir::{Block, BufferId, Expr, Loc, Program, Scalar, Stmt, StmtKind, Type, VarId, Vars};
use crate::target::LINE_BYTES;

/// What writing a body showed about it.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// The size of the narrowest lane.
    pub narrowest: u32,
    /// Something went lane by lane.
    pub is_partial: bool,
    pub is_transposed: bool,
    /// An access would be quicker if it could reach up to the next iteration's.
    pub reaches_next: bool,
    /// How many registers a store would pack into one.
    pub packed_registers: u32,
    /// A sum of products would be quicker in two registers at a time.
    pub pairs_products: bool,
}

/// The vector that stands for each variable in each register.
pub type Vectors = BTreeMap<(VarId, u32), VarId>;

/// Writes the body for one width: `registers` vectors of `lanes` iterations each.
pub struct Widener<'a> {
    pub program: &'a mut Program,
    pub plan: &'a Plan,
    pub lanes: u32,
    pub registers: u32,
    /// The register being written.
    pub register: u32,
    /// How many lanes are in use, in a last, partial vector.
    pub remaining: Option<Expr>,
    /// Whether the loop has an iteration after the last lane.
    pub has_next: bool,
    pub lane_order: LaneOrder,
    /// For each register, the lanes for which the enclosing conditions hold.
    pub guards: Vec<Option<Expr>>,
    pub open: Vec<OpenBlock>,
    /// For each enclosing arm, what the lanes that do not take it will read.
    pub awaited: Vec<Vars>,
    /// Whether some lane is known to reach this point.
    pub is_reached: bool,
    pub liveness: Liveness,
    pub vectors: Vectors,
    /// The variables that may hold a value at this point of an iteration.
    pub filled: Vars,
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
        Widener {
            stored: changed_buffers(program, &plan.body),
            program,
            plan,
            lanes,
            registers,
            register: 0,
            remaining: None,
            has_next: false,
            lane_order: LaneOrder::Plain,
            guards: vec![None; registers as usize],
            open: Vec::new(),
            awaited: Vec::new(),
            is_reached: true,
            liveness: Liveness::default(),
            vectors: accumulators.clone(),
            filled: accumulators.keys().map(|(var, _)| *var).collect(),
            assigned: &assigned_scalars(&plan.body) | &assigned_scalars(&plan.probe),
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
            this.block(&plan.probe, &Vars::new())?;
            this.is_reached = true;
            this.block(&plan.body, &plan.kept)?;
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

    pub fn each_register(
        &mut self,
        mut write: impl FnMut(&mut Self) -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        (0..self.registers).try_for_each(|register| {
            self.register = register;
            write(self)
        })
    }

    /// `after` is what is read after the block.
    pub fn block(&mut self, block: &[Stmt], after: &Vars) -> Result<(), Obstacle> {
        self.statements(block, after, None)
    }

    /// The same, for the body of a loop too, which ends at `done`.
    pub fn statements(&mut self, block: &[Stmt], after: &Vars, done: Option<Label>) -> Result<(), Obstacle> {
        let known = if self.guard().is_none() && !self.plan.has_checks {
            self.accesses_of(block)
        } else {
            Known::new()
        };
        self.known.push(known);
        let (mut live, mut afters) = (after.clone(), Vec::new());
        let first_compound = block.iter().position(|stmt| !stmt.blocks().is_empty()).unwrap_or(block.len());
        for stmt in block[first_compound..].iter().rev() {
            afters.extend((!stmt.blocks().is_empty()).then(|| live.clone()));
            self.liveness.step_back(stmt, &mut live);
        }
        for stmt in block {
            let after = afters.pop_if(|_| !stmt.blocks().is_empty()).unwrap_or_default();
            self.stmt(stmt, &after)?;
            if let Some(done) = done.filter(|_| !self.is_reached) {
                self.end_if_empty(done)?;
            }
        }
        self.known.pop();
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt, after: &Vars) -> Result<(), Obstacle> {
        self.loc = stmt.loc;
        match &stmt.kind {
            StmtKind::Assign(var, value) if self.plan.carried.in_order.contains(var) => {
                let is_sum = self.plan.carried.running_sums.contains(var);
                self.each_register(|this| {
                    if is_sum { this.running_sum(*var, value) } else { this.recurrence(*var, value) }
                })?;
            }
            StmtKind::Assign(var, value) if self.plan.carried.delays.contains_key(var) => {
                self.each_register(|this| this.delay(*var, value))?;
            }
            StmtKind::Assign(var, _) if self.plan.packed == Some(*var) => self.count_packed(*var),
            StmtKind::Store { buffer, offset, value, .. }
                if self.plan.packed.is_some_and(|count| offset.uses(count)) =>
            {
                self.store_packed(*buffer, offset, value)?;
            }
            StmtKind::Assign(var, value) if self.plan.widest < 4 && self.plan.carried.is_sum(*var) => {
                self.each_register(|this| this.add_narrow(*var, value))?;
            }
            StmtKind::Assign(var, value) if self.plan.narrow_extremes.contains_key(var) => {
                self.each_register(|this| this.keep_narrow(*var, value, this.plan.narrow_extremes[var]))?;
            }
            StmtKind::Assign(var, value) if self.plan.varying.contains(var) => {
                self.each_register(|this| this.assign(*var, value))?;
                self.filled.insert(*var);
            }
            StmtKind::Store { buffer, offset, value, .. } => {
                if !self.store_by_packs(*buffer, offset, value)? {
                    self.each_register(|this| this.store(*buffer, offset, value))?;
                }
            }
            StmtKind::If { .. } => self.branch(stmt, after)?,
            StmtKind::For(_) | StmtKind::Loop(_) => self.inner_loop(stmt, after)?,
            StmtKind::Labelled(label, body) => self.labelled(stmt, *label, body, after)?,
            StmtKind::Exit(label) => self.exit(*label)?,
            StmtKind::Check(condition, _) if self.is_varying(condition) || !self.is_reached => {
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

    pub fn assign(&mut self, var: VarId, value: &Expr) -> Result<(), Obstacle> {
        let vector = self.vector_of(var);
        let (old, lane) = (self.program.read(vector), self.program[vector].ty.scalar);
        let is_own = |expr: &Expr| expr.as_var() == Some(var) && expr.scalar() == lane && lane.is_integer();
        let value =
            match (self.guard().filter(|_| self.filled.contains(&var) && self.is_awaited(var)), value.kind())
            {
                (None, _) => self.value(value)?.cast(lane),
                (Some(guard), ExprKind::Binary(BinaryOp::Add, own, one))
                    if is_own(own) && one.as_int() == Some(1) && lane.bytes() <= self.plan.widest =>
                {
                    old - guard.cast(lane)
                }
                (Some(guard), _) => blend(guard, self.value(value)?.cast(lane), old),
            };
        self.push(StmtKind::Assign(vector, value));
        Ok(())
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

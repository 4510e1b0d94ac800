//! Branches, jumps and inner loops whose lanes go different ways. Each statement runs under a mask
//! of the lanes that reach it, and a loop goes on until no lane is left in it.
//!
//! ```text
//! for i                                 for i by 8
//!     k = 0; v = x[i]                       k = 0; v = x[i..]; staying = all
//!     while v < 4  { v *= v; k++ }   =>     loop  { staying &= v < 4; if none(staying) break; v *= v; k -= staying }
//!     y[i] = k                              y[i..] = k
//! ```

use super::Obstacle;
use super::widen::Widener;
use crate::analysis::cost::instructions;
use crate::analysis::effects::{Effects, escapes};
use crate::ir::any_stmt;
use crate::ir::falls_through;
use crate::ir::{
    Block, Expr, For, Label, LoopMode, Role, Scalar, Stmt, StmtKind, VarId, Vars, assigned_scalars,
};

/// An arm with fewer instructions than this costs less than a branch around it that may be mispredicted.
const FEWEST_SKIPPED: f64 = 40.0;

/// A labelled block that the statement being written is inside.
pub struct OpenBlock {
    label: Label,
    /// For each register, the mask of the lanes that have not jumped to its end.
    staying: Vec<VarId>,
    /// Whether any may have.
    is_left: bool,
    /// What is read after it.
    live: Vars,
}

impl Widener<'_> {
    /// The lanes of the current register that reach this point; `None` for all.
    pub fn guard(&self) -> Option<Expr> {
        let register = self.register as usize;
        let left = self.open.iter().filter(|block| block.is_left);
        let staying = left.map(|block| self.program.read(block.staying[register]));
        staying.chain(self.guards[register].clone()).reduce(|a, b| a & b)
    }

    /// Whether lanes that wait elsewhere will read what `var` holds now.
    pub fn is_awaited(&self, var: VarId) -> bool {
        let left = self.open.iter().filter(|block| block.is_left);
        left.map(|block| &block.live).chain(&self.awaited).any(|live| live.contains(&var))
    }

    /// Whether any lane of any register reaches this point.
    fn any_reaches(&mut self) -> Expr {
        let masks = (0..self.registers).map(|register| {
            self.register = register;
            self.mask(self.guard(), self.holder(Scalar::Bool))
        });
        let masks = masks.collect::<Option<Vec<Expr>>>();
        masks.into_iter().flatten().reduce(|a, b| a | b).map_or(Expr::bool(true), Expr::any_lane)
    }

    pub fn branch(&mut self, stmt: &Stmt, after: &Vars) -> Result<(), Obstacle> {
        let StmtKind::If { condition, then, otherwise, role } = &stmt.kind else { unreachable!("a branch") };
        let was_reached = self.is_reached;
        if self.is_varying(condition) {
            let (outer, mut masks) = (self.guards.clone(), Vec::new());
            self.each_register(|this| {
                let mask = this.value(condition)?.cast(this.holder(Scalar::Bool).scalar);
                masks.push(this.named("holds", mask));
                Ok(())
            })?;
            let under = |mask: Expr, outer: &Option<Expr>| {
                outer.clone().into_iter().chain([mask]).reduce(|a, b| a & b)
            };
            self.guards = masks.iter().zip(&outer).map(|(mask, outer)| under(mask.clone(), outer)).collect();
            let read_otherwise = self.liveness.before(otherwise, after.clone());
            self.arm(then, after, read_otherwise, *role == Role::Rare)?;
            self.guards = masks.into_iter().zip(&outer).map(|(mask, outer)| under(!mask, outer)).collect();
            self.arm(otherwise, after, if falls_through(then) { after.clone() } else { Vars::new() }, false)?;
            self.guards = outer;
        } else {
            self.uniform(condition)?;
            let then = self.nested(|this| this.block(then, after))?;
            self.is_reached = was_reached;
            let otherwise = self.nested(|this| this.block(otherwise, after))?;
            self.out.push(Stmt::branch(condition.clone(), then, otherwise, stmt.loc));
        }
        self.is_reached = was_reached && !escapes(stmt);
        Ok(())
    }

    /// `awaited` is what the lanes that do not take this arm will read.
    fn arm(&mut self, block: &[Stmt], after: &Vars, awaited: Vars, is_rare: bool) -> Result<(), Obstacle> {
        self.awaited.push(awaited);
        self.is_reached = is_rare
            || instructions(block, self.plan.isa) >= FEWEST_SKIPPED
            || any_stmt(block, &mut Stmt::is_loop);
        if self.is_reached {
            // The arm may be skipped, and what it would have assigned still be blended with other lanes.
            let unfilled = &(&assigned_scalars(block) & &self.plan.varying) - &self.filled;
            let read_later: Vars =
                unfilled.into_iter().filter(|var| after.contains(var) || self.is_awaited(*var)).collect();
            read_later.into_iter().try_for_each(|var| self.zero(var))?;
            let (is_taken, was_partial) = (self.any_reaches(), self.traits.is_partial);
            let body = self.nested(|this| this.block(block, after))?;
            self.traits.is_partial = if is_rare { was_partial } else { self.traits.is_partial };
            let role = if is_rare { Role::Rare } else { Role::Choice };
            self.out.push(Stmt::branch_as(role, is_taken, body, Block::new(), self.loc));
        } else {
            self.block(block, after)?;
        }
        self.awaited.pop();
        Ok(())
    }

    pub fn labelled(
        &mut self,
        stmt: &Stmt,
        label: Label,
        body: &[Stmt],
        after: &Vars,
    ) -> Result<(), Obstacle> {
        let (all, was_reached) = (Expr::whole(self.holder(Scalar::Bool), -1), self.is_reached);
        let staying =
            (0..self.registers).filter_map(|_| self.named("staying", all.clone()).as_var()).collect();
        let live = self.liveness.enter(stmt, after);
        self.open.push(OpenBlock { label, staying, is_left: false, live });
        self.block(body, after)?;
        self.open.pop();
        self.is_reached = was_reached && !escapes(stmt);
        Ok(())
    }

    /// A jump to a label outside the body ends the vector loop if any lane makes it.
    pub fn exit(&mut self, label: Label) -> Result<(), Obstacle> {
        let Some(at) = self.open.iter().rposition(|block| block.label == label) else {
            let leaves = self.any_reaches();
            self.out.push(Stmt::when(leaves, vec![Stmt::exit(label, self.loc)], self.loc));
            return Ok(());
        };
        self.each_register(|this| {
            let staying = this.open[at].staying[this.register as usize];
            let before = this.program.read(staying);
            let value = this.guards_without(at).map_or(Expr::zero(before.ty()), |leaving| before & !leaving);
            this.push(StmtKind::Assign(staying, value));
            Ok(())
        })?;
        (self.open[at].is_left, self.is_reached) = (true, false);
        Ok(())
    }

    /// The guard, but for the lanes that have left one block.
    fn guards_without(&mut self, block: usize) -> Option<Expr> {
        let was_left = std::mem::take(&mut self.open[block].is_left);
        let guard = self.guard();
        self.open[block].is_left = was_left;
        guard
    }

    pub fn inner_loop(&mut self, stmt: &Stmt, after: &Vars) -> Result<(), Obstacle> {
        let (counted, body) = (stmt.as_loop(), stmt.blocks()[0]);
        if stmt.exprs().into_iter().any(|bound| self.is_varying(bound)) {
            return Err(Obstacle::Other("the bounds of an inner loop differ between its iterations"));
        }
        let (exits, was_reached) = (Effects::of(body).exits, self.is_reached);
        let is_entered = if was_reached { Expr::bool(true) } else { self.any_reaches() };
        self.open.iter_mut().for_each(|block| block.is_left |= exits.contains(&block.label));
        self.fill_awaited(body)?;
        let (inside, done) = (self.liveness.enter(stmt, after), self.program.new_label());
        let was_partial = self.traits.is_partial;
        self.is_reached = true;
        stmt.exprs().into_iter().try_for_each(|bound| self.uniform(bound))?;
        let body = self.nested(|this| this.statements(body, &inside, Some(done)))?;
        if counted.is_some_and(|counted| counted.mode == LoopMode::Few) {
            self.traits.is_partial = was_partial;
        }
        let mut own = match counted {
            Some(counted) => For { body, independent: false, ..counted.clone() }.at(stmt.loc),
            None => StmtKind::Loop(body).at(stmt.loc),
        };
        if !exits.is_empty() {
            own = StmtKind::Labelled(done, vec![own]).at(stmt.loc);
        }
        self.out.push(if was_reached { own } else { Stmt::when(is_entered, vec![own], stmt.loc) });
        self.is_reached = was_reached && exits.is_empty();
        Ok(())
    }

    /// Gives a first value to each variable whose lanes a loop must keep from one round to the next.
    fn fill_awaited(&mut self, body: &[Stmt]) -> Result<(), Obstacle> {
        for var in &(&assigned_scalars(body) & &self.plan.varying) - &self.filled {
            if self.is_awaited(var) {
                self.filled.insert(var);
                self.zero(var)?;
            }
        }
        Ok(())
    }

    fn zero(&mut self, var: VarId) -> Result<(), Obstacle> {
        self.each_register(|this| {
            let vector = this.vector_of(var);
            this.push(StmtKind::Assign(vector, Expr::zero(this.program[vector].ty)));
            Ok(())
        })
    }

    /// Leaves the loop that ends at `done` if no lane is left in it.
    pub fn end_if_empty(&mut self, done: Label) -> Result<(), Obstacle> {
        self.settle()?;
        let is_empty = !self.any_reaches();
        self.out.push(Stmt::when(is_empty, vec![Stmt::exit(done, self.loc)], self.loc));
        self.is_reached = true;
        Ok(())
    }
}

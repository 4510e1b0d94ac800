//! Which buffers each pointer may point into, and how its offset is aligned.
//!
//! The analysis ignores the order of statements. Variables were split into webs before it, so a
//! pointer that is reused for another buffer is already two variables.

use std::collections::{BTreeMap, BTreeSet};

use super::reach::{ENDLESS, Reach};
use crate::ir::{
    Argument, BinaryOp, Binding, BufferId, BufferKind, Expr, ExprKind, FunctionId, Program, Scalar, Stmt,
    StmtKind, UnaryOp, VarId, walk_stmts,
};

/// No element is wider, so greater alignments are all alike.
const MOST_ALIGNMENT: u32 = 8;

/// What is known of a pointer.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointee {
    pub buffers: BTreeSet<BufferId>,
    pub may_be_null: bool,
    /// It may point elsewhere than at the start of its buffer.
    pub may_be_moved: bool,
    /// It may point into other storage than its buffer holds now: an earlier allocation, or a caller's.
    pub may_be_stale: bool,
    /// A power of two that divides its offset in bytes.
    pub alignment: u32,
    pub reach: Reach,
}

impl Default for Pointee {
    fn default() -> Self {
        Pointee {
            buffers: BTreeSet::new(),
            may_be_null: false,
            may_be_moved: false,
            may_be_stale: false,
            alignment: MOST_ALIGNMENT,
            reach: Reach::default(),
        }
    }
}

impl Pointee {
    pub fn or(mut self, other: &Pointee) -> Pointee {
        if !other.buffers.is_empty() {
            self.reach = if self.buffers.is_empty() { other.reach } else { self.reach.or(other.reach) };
        }
        self.buffers.extend(&other.buffers);
        self.may_be_null |= other.may_be_null;
        self.may_be_moved |= other.may_be_moved;
        self.may_be_stale |= other.may_be_stale;
        self.alignment = self.alignment.min(other.alignment);
        self
    }

    /// Whether its buffer is known only at run time.
    pub fn needs_alias(&self) -> bool {
        self.buffers.len() > 1 || (self.may_be_stale && !self.buffers.is_empty())
    }

    /// Whether accesses of these sizes through the two may share a byte.
    pub fn meets(&self, bytes: i64, other: &Pointee, other_bytes: i64) -> bool {
        !self.buffers.is_disjoint(&other.buffers) && self.reach.meets(bytes, other.reach, other_bytes)
    }

    /// Whether every function can name its buffers.
    pub fn is_global(&self, program: &Program) -> bool {
        self.buffers.iter().all(|buffer| is_global(program, *buffer))
    }
}

pub fn is_global(program: &Program, buffer: BufferId) -> bool {
    let kind = &program[buffer].kind;
    matches!(kind, BufferKind::Slice | BufferKind::Table(_)) || kind.is_in_table()
}

/// The size of a pointer in memory.
pub const WORD: i64 = 8;

/// The pointers that lie in each buffer, by where they lie.
pub type Stored = BTreeMap<BufferId, BTreeMap<Reach, Pointee>>;

/// A count of bytes, which is [`ENDLESS`] unless it is a constant.
pub fn extent(bytes: &Expr) -> i64 {
    bytes.as_int().map_or(ENDLESS, |bytes| bytes.clamp(0, ENDLESS.into()) as i64)
}

/// Something that holds pointers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Var(VarId),

    Result(FunctionId, usize),
}

#[derive(Default)]
pub struct PointsTo {
    holders: BTreeMap<Holder, Pointee>,
    pub stored: Stored,
    /// For each assigned integer variable, a power of two that divides its values.
    factors: BTreeMap<VarId, u32>,
    /// The heap buffers whose allocations are all kept, by pointers in memory.
    pub pooled: BTreeSet<BufferId>,
    changed: bool,
}

impl PointsTo {
    /// Analyses all functions. `stored` is what earlier calls may have left in memory.
    pub fn of_program(program: &Program, stored: &Stored) -> PointsTo {
        PointsTo::solve(program, &Vec::from_iter((0..program.functions.len() as u32).map(FunctionId)), stored)
    }

    /// Analyses `functions`, ignoring calls of any other.
    pub fn solve(program: &Program, functions: &[FunctionId], stored: &Stored) -> PointsTo {
        let mut this = PointsTo { stored: stored.clone(), ..PointsTo::default() };
        let mut stmts = Vec::new();
        for &function in functions {
            walk_stmts(&program[function].body, &mut |stmt| stmts.push((function, stmt)));
        }
        for (_, stmt) in &stmts {
            if let StmtKind::Assign(var, _) = stmt.kind {
                this.factors.insert(var, MOST_ALIGNMENT);
            }
        }

        this.propagate(program, functions, &stmts);
        let renewals: Vec<Renewal> =
            stmts.iter().filter_map(|(function, stmt)| Renewal::of(program, *function, stmt)).collect();
        renewals.iter().for_each(|renewal| this.find_pools(renewal));
        renewals.iter().for_each(|renewal| this.mark_stale(renewal, &stmts));
        if !renewals.is_empty() {
            this.propagate(program, functions, &stmts);
        }
        this
    }

    fn propagate(&mut self, program: &Program, functions: &[FunctionId], stmts: &[(FunctionId, &Stmt)]) {
        self.changed = true;
        while std::mem::take(&mut self.changed) {
            stmts.iter().for_each(|(function, stmt)| self.stmt(program, functions, *function, stmt));
        }
    }

    pub fn held_by(&self, holder: Holder) -> Pointee {
        self.holders.get(&holder).cloned().unwrap_or_default()
    }

    pub fn of(&self, pointer: &Expr) -> Pointee {
        match pointer.kind() {
            ExprKind::Var(var) => self.held_by(Holder::Var(*var)),
            ExprKind::Address(buffer) => Pointee {
                buffers: [*buffer].into(),
                may_be_moved: self.pooled.contains(buffer),
                ..Pointee::default()
            },
            ExprKind::Select(_, then, otherwise) => self.of(then).or(&self.of(otherwise)),
            ExprKind::Deref(address) | ExprKind::Peek(address) | ExprKind::Recalled(address, _) => {
                self.stored_at(address)
            }
            ExprKind::Member(family, _) => Pointee { may_be_stale: true, ..self.of(family) },
            ExprKind::MemberArray(address, bytes) => {
                let whole = self.of(address);
                Pointee { reach: whole.reach.entering(extent(bytes)), ..whole }
            }
            ExprKind::Advance(base, count, size) => {
                let base = self.of(base);
                let alignment = base.alignment.min(power_of_two((*size).into()) * self.factor(count));
                let reach = match count.as_int() {
                    Some(count) => base.reach.moved(count * i128::from(*size)),
                    None => base.reach.stepping((*size).into()),
                };
                Pointee { may_be_moved: true, alignment, reach, ..base }
            }
            _ => Pointee { may_be_null: true, ..Pointee::default() },
        }
    }

    /// A power of two that divides the value of an integer expression.
    pub fn factor(&self, expr: &Expr) -> u32 {
        use BinaryOp::*;
        let factor = match expr.kind() {
            ExprKind::Int(value) => power_of_two(*value),
            ExprKind::Var(var) => self.factors.get(var).copied().unwrap_or(1),
            ExprKind::Cast(operand) | ExprKind::Unary(UnaryOp::Neg, operand)
                if operand.scalar().is_integer() =>
            {
                self.factor(operand)
            }
            ExprKind::Binary(Add | Sub | Min | Max | Or, a, b) | ExprKind::Select(_, a, b) => {
                self.factor(a).min(self.factor(b))
            }
            ExprKind::Binary(Mul, a, b) => self.factor(a) * self.factor(b),
            ExprKind::Binary(And, a, b) => self.factor(a).max(self.factor(b)),
            ExprKind::Binary(Shl, a, count) => {
                let count = count.as_int().map_or(0, |count| count & i128::from(a.scalar().bits() - 1));
                self.factor(a) * power_of_two(1 << count)
            }
            _ => 1,
        };
        if expr.scalar().is_integer() { factor.min(MOST_ALIGNMENT) } else { 1 }
    }

    /// Memory starts as zeros, so what is read from it may be NULL.
    fn stored_at(&self, address: &Expr) -> Pointee {
        let null = Pointee { may_be_null: true, ..Pointee::default() };
        self.cells(&self.of(address), WORD).fold(null, |all, (_, held)| all.or(held))
    }

    /// The pointers that an access of this size may meet.
    fn cells(&self, at: &Pointee, bytes: i64) -> impl Iterator<Item = (&Reach, &Pointee)> {
        let cells = at.buffers.iter().filter_map(|buffer| self.stored.get(buffer)).flatten();
        cells.filter(move |(cell, _)| cell.meets(WORD, at.reach, bytes))
    }

    fn add(&mut self, holder: Holder, pointee: &Pointee) {
        let old = self.held_by(holder);
        let new = old.clone().or(pointee);
        self.changed |= new != old;
        self.holders.insert(holder, new);
    }

    fn add_to_memory(&mut self, buffers: &BTreeSet<BufferId>, at: Reach, pointee: &Pointee) {
        for buffer in buffers {
            let held = self.stored.entry(*buffer).or_default().entry(at).or_default();
            let new = held.clone().or(pointee);
            self.changed |= new != *held;
            *held = new;
        }
    }

    fn copy(&mut self, to: &Pointee, from: &Pointee, bytes: i64) {
        let moved =
            |(cell, held): (&Reach, &Pointee)| (cell.copied(from.reach, to.reach, bytes), held.clone());
        for (cell, held) in self.cells(from, bytes).map(moved).collect::<Vec<_>>() {
            self.add_to_memory(&to.buffers, cell, &held);
        }
    }

    fn lower_factor(&mut self, var: VarId, factor: u32) {
        if let Some(known) = self.factors.get_mut(&var).filter(|known| factor < **known) {
            *known = factor;
            self.changed = true;
        }
    }

    fn stmt(&mut self, program: &Program, analysed: &[FunctionId], within: FunctionId, stmt: &Stmt) {
        let is_pointer = |value: &Expr| value.scalar() == Scalar::Pointer;
        match &stmt.kind {
            StmtKind::Assign(var, value) if is_pointer(value) => self.add(Holder::Var(*var), &self.of(value)),
            StmtKind::Assign(var, value) => self.lower_factor(*var, self.factor(value)),
            StmtKind::StoreThrough { pointer, value } if is_pointer(value) => {
                let at = self.of(pointer);
                self.add_to_memory(&at.buffers, at.reach, &self.of(value));
            }
            StmtKind::CopyBytes { to, from, bytes } => self.copy(&self.of(to), &self.of(from), extent(bytes)),
            StmtKind::Return(values) => {
                for (position, value) in values.iter().enumerate().filter(|(_, value)| is_pointer(value)) {
                    self.add(Holder::Result(within, position), &self.of(value));
                }
            }
            StmtKind::Call { function, arguments, results } if analysed.contains(function) => {
                for pair in program[*function].params.iter().zip(arguments) {
                    let (Binding::Var(param), Argument::Value(value)) = pair else { continue };
                    if is_pointer(value) {
                        let mut pointee = self.of(value);
                        pointee.may_be_stale |= !pointee.is_global(program);
                        self.add(Holder::Var(*param), &pointee);
                    }
                }
                for (position, var) in results.iter().enumerate() {
                    self.lower_factor(*var, 1);
                    self.add(Holder::Var(*var), &self.held_by(Holder::Result(*function, position)));
                }
            }
            _ => {}
        }
    }

    fn find_pools(&mut self, renewal: &Renewal) {
        for (buffer, cells) in self.stored.iter().filter(|_| renewal.is_in_entry) {
            for pointee in cells.values().filter(|_| !renewal.allocated.contains(buffer)) {
                self.pooled.extend(pointee.buffers.intersection(&renewal.heap));
            }
        }
    }

    /// Marks what carries a pointer to heap storage into the iteration that allocates it anew.
    fn mark_stale(&mut self, renewal: &Renewal, stmts: &[(FunctionId, &Stmt)]) {
        let mut carriers = Vec::new();
        let mut assignments = renewal.assignments.clone();
        for (_, stmt) in stmts {
            for var in stmt.defined_vars() {
                match assignments.get_mut(var) {
                    Some(0) => carriers.push(Holder::Var(*var)),
                    Some(left) => *left -= 1,
                    None => {}
                }
            }
        }
        let heap = &renewal.heap - &self.pooled;
        for holder in carriers {
            if !self.held_by(holder).buffers.is_disjoint(&heap) {
                self.add(holder, &Pointee { may_be_stale: true, ..Pointee::default() });
            }
        }
    }
}

/// A loop that allocates heap storage. A variable that carries a value between its iterations is
/// assigned both inside and outside it.
#[derive(Default)]
struct Renewal {
    is_in_entry: bool,
    heap: BTreeSet<BufferId>,
    allocated: BTreeSet<BufferId>,
    /// How often the loop's text assigns each variable.
    assignments: BTreeMap<VarId, usize>,
}

impl Renewal {
    fn of(program: &Program, function: FunctionId, stmt: &Stmt) -> Option<Renewal> {
        let StmtKind::Loop(body) = &stmt.kind else { return None };
        let mut renewal = Renewal { is_in_entry: function == FunctionId::ENTRY, ..Renewal::default() };
        walk_stmts(body, &mut |stmt| {
            stmt.defined_vars().iter().for_each(|var| *renewal.assignments.entry(*var).or_default() += 1);
            if let StmtKind::Allocate { buffer, .. } = stmt.kind {
                renewal.allocated.insert(buffer);
                renewal.heap.extend((program[buffer].kind == BufferKind::Heap).then_some(buffer));
            }
        });
        (!renewal.heap.is_empty()).then_some(renewal)
    }
}

/// The greatest power of two, up to the most that matters, that divides `value`.
pub fn power_of_two(value: i128) -> u32 {
    1 << value.trailing_zeros().min(MOST_ALIGNMENT.ilog2())
}

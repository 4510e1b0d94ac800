//! Replaces each pointer by a buffer and an offset.
//!
//! A pointer that has one possible buffer leaves only its offset. Any other also has an alias, and
//! a number that identifies its storage for comparisons. Dead-code removal drops what is not used.

mod access;
mod aliases;
mod bulk;
mod dispatch;
mod elements;
mod offset;
mod points_to;
mod pool;
mod specialise;
mod value;
mod variable;

use std::collections::BTreeMap;
use std::mem::take;

use self::bulk::Source;
use self::elements::in_memory;
use self::offset::{Bytes, long};
use self::points_to::{Holder, Pointee, PointsTo};
use self::pool::Pool;
use self::value::{MOST_BUFFERS, Place, Pointer};
use self::variable::Parts;
use crate::diagnostic::{Diagnostic, Result};
use crate::interface::FaultKind;
use crate::ir::{
    Argument, BinaryOp, Binding, Block, BufferId, BufferKind, Expr, ExprKind, FunctionId, Loc, Program,
    Scalar, Stmt, StmtKind, Type, VarId,
};

pub fn remove_pointers(program: &mut Program) -> Result<()> {
    specialise::specialise(program);
    let functions: Vec<FunctionId> = (0..program.functions.len() as u32).map(FunctionId).collect();
    let points_to = PointsTo::solve(program, &functions);
    elements::choose_elements(program, &points_to)?;
    let mut lowering = Lowering {
        params: program.functions.iter().map(|function| function.params.clone()).collect(),
        generation: program.new_var("allocations", Scalar::I64),
        program,
        points_to: &points_to,
        function: FunctionId::ENTRY,
        parts: BTreeMap::new(),
        identities: BTreeMap::new(),
        pools: BTreeMap::new(),
        checks: None,
        error: None,
    };
    lowering.open_pools();
    lowering.tables();
    functions.into_iter().for_each(|function| lowering.function(function));
    lowering.fill_pools();
    let choices = lowering.choices();
    if let Some(error) = lowering.error {
        return Err(error.into());
    }
    if program.buffers.iter().any(|buffer| matches!(buffer.kind, BufferKind::Alias(_))) {
        aliases::forward_aliases(program);
        dispatch::dispatch(program, &choices);
        aliases::forward_aliases(program);
    }
    Ok(())
}

struct Lowering<'a> {
    program: &'a mut Program,
    points_to: &'a PointsTo,
    /// Each function's parameters, while they were still pointers.
    params: Vec<Vec<Binding>>,
    function: FunctionId,
    parts: BTreeMap<VarId, Parts>,
    identities: BTreeMap<BufferId, VarId>,
    pools: BTreeMap<BufferId, Pool>,
    /// Counts the allocations of the current function.
    generation: VarId,
    /// What must stand before the current statement, while an expression that it always evaluates is lowered.
    checks: Option<Block>,
    error: Option<Diagnostic>,
}

impl Lowering<'_> {
    fn tables(&mut self) {
        for position in 0..self.program.buffers.len() {
            if let BufferKind::Table(values) = &mut self.program.buffers[position].kind {
                let values = take(values).iter().map(|value| self.stored_value(value, Loc::NONE)).collect();
                self.program.buffers[position].kind = BufferKind::Table(values);
            }
        }
    }

    fn function(&mut self, function: FunctionId) {
        self.function = function;
        self.generation = self.program.new_var("allocations", Scalar::I64);
        let (mut params, mut pointers) = (Vec::new(), Vec::new());
        for binding in take(&mut self.program[function].params) {
            match binding {
                Binding::Var(var) if self.program[var].ty.scalar == Scalar::Pointer => {
                    pointers.extend(self.parts_of(var));
                    params.extend(self.parts_of(var).into_iter().flat_map(Parts::bindings));
                }
                _ => params.push(binding),
            }
        }
        let mut body = vec![self.first_generation(&pointers)];
        let old = take(&mut self.program[function].body);
        body.extend(self.block(old));
        let function = &mut self.program[function];
        function.results.iter_mut().for_each(|ty| ty.scalar = in_memory(ty.scalar));
        (function.params, function.body) = (params, body);
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::with_capacity(block.len());
        for stmt in block {
            let start = out.len();
            self.checks =
                matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::StoreThrough { .. }).then(Block::new);
            self.stmt(stmt, &mut out);
            out.splice(start..start, self.checks.take().unwrap_or_default());
        }
        out
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block) {
        let loc = stmt.loc;
        match stmt.kind {
            StmtKind::Assign(var, value) if value.scalar() == Scalar::Pointer => {
                let (parts, pointer) = (self.parts_of(var), self.pointer(&value));
                out.extend(self.assign_pointer(parts, &pointer, loc));
            }
            StmtKind::StoreThrough { pointer, value } => {
                let value = self.stored_value(&value, loc);
                out.extend(self.through(&pointer, None, loc, &mut |this, to| match this.checked(
                    to,
                    value.ty(),
                    loc,
                ) {
                    Some((check, to)) => [check, this.store(&to, value.clone(), loc)].concat(),
                    None => this.store(to, value.clone(), loc),
                }));
            }
            StmtKind::CopyBytes { to, from, bytes } => {
                let bytes = self.expr(&bytes);
                out.extend(self.through(&to, Some(&bytes), loc, &mut |this, to| {
                    this.through(&from, Some(&bytes), loc, &mut |this, from| {
                        this.write_bytes(to, &Source::Memory(from.clone()), &bytes, loc)
                    })
                }));
            }
            StmtKind::FillBytes { to, value, bytes } => {
                let (source, bytes) = (Source::Byte(self.expr(&value)), self.expr(&bytes));
                out.extend(self.through(&to, Some(&bytes), loc, &mut |this, to| {
                    this.write_bytes(to, &source, &bytes, loc)
                }));
            }
            StmtKind::FreePointer(pointer) => {
                let pointer = self.pointer(&pointer);
                out.extend(self.branch(&pointer, loc, &mut |this, place| {
                    Block::from_iter(place.map(|it| this.free(it, loc)))
                }));
            }
            StmtKind::Allocate { buffer, length, zeroed } => {
                let length = self.scalars_in(&length, buffer);
                out.push(StmtKind::Allocate { buffer, length, zeroed }.at(loc));
                out.extend(self.next_generation(buffer, loc));
            }
            StmtKind::Call { function, arguments, results } => {
                self.call(function, arguments, results, loc, out)
            }
            StmtKind::Return(values) => {
                out.push(
                    StmtKind::Return(values.iter().map(|value| self.stored_value(value, loc)).collect())
                        .at(loc),
                );
            }
            _ => {
                stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.expr(expr));
                stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(take(inner)));
                out.push(stmt);
            }
        }
    }

    fn call(
        &mut self,
        function: FunctionId,
        given: Vec<Argument>,
        mut results: Vec<VarId>,
        loc: Loc,
        out: &mut Block,
    ) {
        let mut arguments = Vec::new();
        for pair in self.params[function.0 as usize].clone().into_iter().zip(given) {
            let (Binding::Var(param), Argument::Value(value)) = pair else { continue };
            if value.scalar() == Scalar::Pointer {
                let pointer = self.pointer(&value);
                arguments.extend(self.pass_pointer(param, &pointer, loc, out));
            } else {
                arguments.push(Argument::Value(self.expr(&value)));
            }
        }
        let mut after = Block::new();
        for (position, var) in results.iter_mut().enumerate() {
            if self.program[*var].ty.scalar == Scalar::Pointer {
                let parts = self.parts_of(*var);
                *var = self.program.new_var("returned", Scalar::U64);
                let pointee = self.points_to.held_by(Holder::Result(function, position));
                let pointer = self.unpack(&self.program.read(*var), &pointee);
                after.extend(self.assign_pointer(parts, &pointer, loc));
            }
        }
        out.push(StmtKind::Call { function, arguments, results }.at(loc));
        out.extend(after);
    }

    fn free(&self, place: &Place, loc: Loc) -> Stmt {
        let is_start = self.offset_in(place, self.common_unit(place, place)).equals(long(0));
        let free = match self.pools.get(&place.buffer) {
            Some(pool) => pool.free(&self.offset_in(place, self.program[place.buffer].element.bytes()), loc),
            None => vec![
                Stmt::check(is_start, FaultKind::InvalidPointer, loc),
                StmtKind::Free(place.buffer).at(loc),
            ],
        };
        Stmt::branch(!self.is_null(Some(place)), free, Block::new(), loc)
    }

    /// How many elements of `buffer` hold this many bytes.
    fn scalars_in(&mut self, bytes: &Expr, buffer: BufferId) -> Expr {
        let size = self.program[buffer].element.bytes();
        let bytes = Bytes::of(self.expr(bytes).cast(Scalar::I64), 1);
        let floor = bytes.in_units(size, self.points_to);
        if bytes.alignment(size, self.points_to) == size {
            return floor;
        }
        // Rounding up must not turn a length of -1 into 0.
        let has_rest = !(bytes.split(size, self.points_to).1 & long(size - 1)).equals(long(0));
        floor.clone() + (has_rest & long(0).at_most(floor)).cast(Scalar::I64)
    }

    /// Branches to what `leaf` gives for each place that `pointer` may be, or for NULL.
    fn branch(
        &mut self,
        pointer: &Pointer,
        loc: Loc,
        leaf: &mut dyn FnMut(&mut Self, Option<&Place>) -> Block,
    ) -> Block {
        match pointer {
            Pointer::Null => leaf(self, None),
            Pointer::At(place) => leaf(self, Some(place)),
            Pointer::Choice(condition, then, otherwise) => {
                let (then, otherwise) = (self.branch(then, loc, leaf), self.branch(otherwise, loc, leaf));
                vec![Stmt::branch(condition.clone(), then, otherwise, loc)]
            }
        }
    }

    /// An access through `pointer`, which fails for NULL unless its count of `bytes` is 0.
    fn through(
        &mut self,
        pointer: &Expr,
        bytes: Option<&Expr>,
        loc: Loc,
        access: &mut dyn FnMut(&mut Self, &Place) -> Block,
    ) -> Block {
        let pointer = self.pointer(pointer);
        self.branch(&pointer, loc, &mut |this, place| match place {
            Some(place) => access(this, place),
            None => {
                let is_empty = Expr::any(bytes.map(|bytes| bytes.clone().equals(Expr::zero(bytes.ty()))));
                vec![Stmt::check(is_empty, FaultKind::InvalidPointer, loc)]
            }
        })
    }

    fn expr(&mut self, expr: &Expr) -> Expr {
        match expr.kind() {
            ExprKind::Deref(pointer) => self.deref(pointer, expr.ty(), expr.loc()),
            ExprKind::Binary(op, a, b) if a.scalar() == Scalar::Pointer => {
                let (a, b) = (self.pointer(a), self.pointer(b));
                a.select(&mut |a| b.select(&mut |b| self.compare(*op, a, b)))
            }
            ExprKind::Cast(pointer) if pointer.scalar() == Scalar::Pointer => self
                .pointer(pointer)
                .select(&mut |it| self.compare(BinaryOp::Ne, it, None))
                .cast(expr.scalar()),
            ExprKind::Distance(a, b, size) => {
                let (a, b) = (self.pointer(a), self.pointer(b));
                a.select(&mut |a| b.select(&mut |b| self.distance(a, b, *size)))
            }
            ExprKind::AddressBits(pointer) => {
                self.pointer(pointer).select(&mut |place| self.address_bits(place))
            }
            ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                self.lazily(|this| expr.map_operands(&mut |operand| this.expr(operand)))
            }
            _ => expr.map_operands(&mut |operand| self.expr(operand)),
        }
    }

    /// Lowers what may not be evaluated, and so can have no check before its statement.
    fn lazily<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let checks = self.checks.take();
        let lowered = lower(self);
        self.checks = checks;
        lowered
    }

    fn deref(&mut self, pointer: &Expr, ty: Type, loc: Loc) -> Expr {
        let pointer = self.pointer(pointer);
        if let Pointer::At(place) = &pointer
            && let Some((check, place)) = self.checked(place, ty, loc)
            && let Some(checks) = &mut self.checks
        {
            checks.extend(check);
            return self.load(&place, ty, loc);
        }
        pointer.select(&mut |place| match place {
            Some(place) => self.load(place, ty, loc),
            None => {
                let nothing = self.program.new_buffer("NULL", ty.scalar, BufferKind::Table(Vec::new()));
                Expr::load(nothing, long(0), ty, loc)
            }
        })
    }

    fn pointer(&mut self, expr: &Expr) -> Pointer {
        match expr.kind() {
            ExprKind::Var(var) => self.read_pointer(*var),
            ExprKind::Address(buffer) => Pointer::At(self.start_of(*buffer)),
            ExprKind::Advance(base, count, size) => self.pointer(base).advance(&self.expr(count), *size),
            ExprKind::Select(condition, then, otherwise) => self.lazily(|this| {
                Pointer::choice(this.expr(condition), this.pointer(then), this.pointer(otherwise))
            }),
            ExprKind::Deref(address) => {
                let pointee = self.points_to.of(expr);
                self.check_storable(&pointee, expr.loc());
                let word = self.deref(address, Scalar::U64.into(), expr.loc());
                self.unpack(&word, &pointee)
            }
            _ => Pointer::Null,
        }
    }

    /// A value as it is stored or returned.
    fn stored_value(&mut self, value: &Expr, loc: Loc) -> Expr {
        if value.scalar() != Scalar::Pointer {
            return self.expr(value);
        }
        self.check_storable(&self.points_to.of(value), loc);
        let pointer = self.pointer(value);
        self.pack(&pointer)
    }

    /// In memory a pointer names its buffer, which must say which storage is meant.
    fn check_storable(&mut self, pointee: &Pointee, loc: Loc) {
        let is_scratch = !pointee.is_global(self.program);
        let (message, help) = if is_scratch && self.function != FunctionId::ENTRY {
            (
                "a recursive function returns a pointer to scratch memory, or keeps one in an array or struct",
                "pass the pointer as a parameter, and return an index",
            )
        } else if pointee.may_be_stale {
            (
                "a pointer to memory that a loop allocates is kept in an array or struct",
                "allocate one block before the loop, and point into it",
            )
        } else if pointee.buffers.last().is_some_and(|buffer| buffer.0 as usize >= MOST_BUFFERS) {
            ("the kernel has too many arrays to keep pointers to them in memory", "split the kernel")
        } else {
            return;
        };
        self.refuse(loc, message, help);
    }

    /// Only the first refusal is kept, since one cause gives many.
    fn refuse(&mut self, loc: Loc, message: &str, help: &str) {
        self.error.get_or_insert_with(|| Diagnostic::error(&self.program.location(loc), message).help(help));
    }

    /// `value`, computed once.
    fn temporary(&mut self, name: &str, value: Expr, loc: Loc, out: &mut Block) -> Expr {
        if value.as_int().is_some() || value.as_var().is_some() {
            return value;
        }
        let var = self.program.new_var(name, value.ty());
        out.push(Stmt::assign(var, value, loc));
        self.program.read(var)
    }
}

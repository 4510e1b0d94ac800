//! Functions and statements, without their pointers.

use std::mem::take;

use super::Lowering;
use super::bulk::Source;
use super::elements::in_memory;
use super::offset::Bytes;
use super::points_to::Holder;
use super::value::{Place, Pointer};
use super::variable::Parts;
use crate::ir::FaultKind;
use crate::ir::{Argument, Binding, Block, BufferId, Expr, FunctionId, Loc, Scalar, Stmt, StmtKind, VarId};

impl Lowering<'_> {
    pub fn function(&mut self, function: FunctionId) {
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
                out.extend(self.through(&pointer, None, loc, &mut |this, to| {
                    let (check, to) = this.checked(to, value.ty(), loc).unwrap_or((Block::new(), to.clone()));
                    [check, this.store(&to, value.clone(), loc)].concat()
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
                let values = values.iter().map(|value| self.stored_value(value, loc)).collect();
                out.push(StmtKind::Return(values).at(loc));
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
        let is_start = self.offset_in(place, self.common_unit(place, place)).equals(Expr::long(0));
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
        let has_rest = !(bytes.split(size, self.points_to).1 & Expr::long(size - 1)).equals(Expr::long(0));
        floor.clone() + (has_rest & Expr::long(0).at_most(floor)).cast(Scalar::I64)
    }

    /// Branches to what `leaf` gives for each place that `pointer` may be, or for NULL.
    pub fn branch(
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
}

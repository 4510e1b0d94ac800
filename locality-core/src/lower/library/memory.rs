//! Allocation, and the functions that copy and fill memory.

use crate::ir::ExprKind;
use lang_c::ast::Expression;

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, BufferKind, Expr, Scalar, StmtKind};

use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::types::{Kind, Ty};
use crate::lower::value::{Value, address};

impl<'a> Lowerer<'a> {
    pub(super) fn memory_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        let pointer = match name {
            // A buffer of `alloca` must outlive an iteration of a loop, so it is on the heap too.
            "malloc" | "alloca" => {
                let [bytes] = self.exactly(name, arguments)?;
                self.allocation(bytes)?
            }
            "aligned_alloc" | "memalign" => {
                let [_, bytes] = self.exactly(name, arguments)?;
                self.allocation(bytes)?
            }
            "_mm_malloc" | "_aligned_malloc" => {
                let [bytes, _] = self.exactly(name, arguments)?;
                self.allocation(bytes)?
            }
            "calloc" => {
                let [items, each] = self.exactly(name, arguments)?;
                let (items, each) = (self.byte_count(items)?, self.byte_count(each)?);
                let overflows = Expr::binary(BinaryOp::MulOverflows, items.clone(), each.clone());
                self.check(!overflows, FaultKind::Allocation);
                self.allocation(Value::number(items * each))?
            }
            "posix_memalign" => return self.allocate_through(arguments).map(Some),
            "free" | "_mm_free" | "_aligned_free" => {
                let [pointer] = self.exactly(name, arguments)?;
                self.emit(StmtKind::FreePointer(self.pointer(pointer)?.0));
                return Ok(Some(Value::Void));
            }
            "memcpy" | "memmove" => {
                let [to, from, bytes] = self.exactly(name, arguments)?;
                let (to, bytes) = (self.destination(to)?, self.byte_count(bytes)?);
                self.emit(StmtKind::CopyBytes { to: to.clone(), from: self.pointer(from)?.0, bytes });
                to
            }
            "memset" => {
                let [to, value, bytes] = self.exactly(name, arguments)?;
                self.fill_bytes(to, value, bytes)?
            }
            "bzero" => {
                let [to, bytes] = self.exactly(name, arguments)?;
                self.fill_bytes(to, Value::int(0), bytes)?
            }
            "realloc" => {
                let [old, bytes] = self.exactly(name, arguments)?;
                self.reallocation(old, bytes)?
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Pointer(pointer, Ty::void())))
    }

    /// A `size_t` argument, as a `U64`.
    fn byte_count(&mut self, value: Value<'a>) -> Result<Expr> {
        Ok(self.number_as(value, self.size_scalar(false))?.cast(Scalar::U64))
    }

    /// A pointer that is also the result, so the writes must not change it.
    fn destination(&mut self, value: Value<'a>) -> Result<Expr> {
        let value = self.save_where(value, Expr::reads_memory);
        Ok(self.pointer(value)?.0)
    }

    fn fill_bytes(&mut self, to: Value<'a>, value: Value<'a>, bytes: Value<'a>) -> Result<Expr> {
        let (to, bytes) = (self.destination(to)?, self.byte_count(bytes)?);
        let value = self.number_as(value, Scalar::I32)?.cast(Scalar::U8);
        self.emit(StmtKind::FillBytes { to: to.clone(), value, bytes });
        Ok(to)
    }

    fn allocation(&mut self, bytes: Value<'a>) -> Result<Expr> {
        let length = self.byte_count(bytes)?.cast(Scalar::I64);
        let buffer = self.program.new_buffer("scratch", Scalar::U8, BufferKind::Heap);
        self.untyped.insert(buffer);
        self.allocate(buffer, length);
        Ok(address(buffer))
    }

    fn reallocation(&mut self, old: Value<'a>, bytes: Value<'a>) -> Result<Expr> {
        let (old, bytes) = (self.destination(old)?, self.byte_count(bytes)?);
        let bytes = self.share(bytes);
        let new = self.allocation(Value::number(bytes.clone()))?;
        let bytes = bytes.lesser(Expr::new(ExprKind::BytesHeld(old.clone()), Scalar::U64, self.frame.loc));
        self.emit(StmtKind::CopyBytes { to: new.clone(), from: old.clone(), bytes });
        self.emit(StmtKind::FreePointer(old));
        Ok(new)
    }

    /// `posix_memalign((void **)&p, alignment, bytes)`.
    fn allocate_through(&mut self, arguments: &'a [Ast]) -> Result<Value<'a>> {
        let [slot, _, bytes] = self.exactly("posix_memalign", arguments)?;
        let pointer = self.allocation(bytes)?;
        if let Expression::Cast(cast) = &arguments[0].node
            && let Kind::Pointer(slot) = self.type_of(&cast.node.expression)?.kind
            && let Kind::Pointer(pointee) = &slot.kind
        {
            self.note_pointee(&pointer, pointee);
        }
        self.store_through(self.pointer(slot)?.0, pointer);
        Ok(Value::int(0))
    }
}

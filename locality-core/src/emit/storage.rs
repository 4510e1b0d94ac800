//! The storage behind buffers.
//!
//! A buffer is a pointer and a length, and where it may be on the heap, the number of its block.
//! Whatever ends a piece of storage also zeroes the length of every buffer that holds it, so the
//! checks stop any stale access.

use std::collections::BTreeMap;

use super::Emitter;
use super::function::Field;
use super::names::Named;
use super::prelude::scalar_name;
use super::uses::{Uses, is_outlined};
use crate::ir::FaultKind;
use crate::ir::{Binding, BufferId, BufferKind, Expr, Loc, Stmt, StmtKind};

/// How many bytes of a function's local arrays go on its stack.
struct StackLimits {
    /// One array whose length is a constant.
    constant: u64,
    /// One array whose length is known at run time; a longer one moves to the heap.
    variable: u64,
    total: u64,
}

const ENTRY_STACK: StackLimits = StackLimits { constant: 32 << 10, variable: 8 << 10, total: 32 << 10 };
const RECURSIVE_STACK: StackLimits = StackLimits { constant: 1 << 10, variable: 0, total: 2 << 10 };

/// For each buffer that this C function allocates, its greatest length, if all are constants.
fn allocations(block: &[Stmt], found: &mut BTreeMap<BufferId, Option<u64>>) {
    for stmt in block {
        match &stmt.kind {
            StmtKind::Allocate { buffer, length, .. } => {
                let length = length.as_int().and_then(|length| u64::try_from(length).ok());
                let greatest = found.entry(*buffer).or_insert(length);
                *greatest = greatest.zip(length).map(|(a, b)| a.max(b));
            }
            StmtKind::For(counted) if is_outlined(counted) => {}
            _ => stmt.blocks().into_iter().for_each(|inner| allocations(inner, found)),
        }
    }
}

impl Emitter<'_> {
    pub fn part(&mut self, buffer: BufferId, suffix: &'static str) -> String {
        self.names.get(self.program, Named::Buffer(buffer, suffix))
    }

    /// The pointer to a buffer's first element.
    pub fn pointer(&mut self, buffer: BufferId) -> String {
        let BufferKind::Table(values) = &self.program[buffer].kind else {
            return self.part(buffer, "");
        };
        let name = self.part(buffer, "table");
        if !self.prelude.has(&name) {
            let values: Vec<String> = values.iter().map(|value| self.loose(value)).collect();
            let rows: String = values.chunks(8).map(|row| format!("    {},\n", row.join(", "))).collect();
            let element = scalar_name(self.program[buffer].element);
            self.prelude.declare(&name, &format!("static const {element} {name}[] = {{\n{rows}}};"));
        }
        name
    }

    pub fn end(&mut self, buffer: BufferId) -> String {
        match &self.program[buffer].kind {
            BufferKind::Table(values) => format!("INT64_C({})", values.len()),
            _ => self.part(buffer, "len"),
        }
    }

    fn may_be_freed(&self, buffer: BufferId) -> bool {
        self.program.targets(buffer).iter().any(|target| self.program[*target].kind == BufferKind::Heap)
    }

    pub fn pointer_type(&self, buffer: BufferId) -> String {
        let is_read_only = self.program[buffer].kind == BufferKind::Slice && !self.written.contains(&buffer);
        format!("{}{} *", if is_read_only { "const " } else { "" }, scalar_name(self.program[buffer].element))
    }

    pub fn buffer_fields(&mut self, buffer: BufferId) -> Vec<Field> {
        let mut fields =
            vec![(self.pointer_type(buffer), self.pointer(buffer)), ("int64_t".to_owned(), self.end(buffer))];
        if self.may_be_freed(buffer) {
            fields.push(("uint64_t".to_owned(), self.part(buffer, "block")));
        }
        fields.extend(self.table_fields(buffer));
        fields
    }

    /// The values of an alias's fields when it stands for `target`.
    pub fn bound_fields(&mut self, alias: BufferId, target: Option<BufferId>) -> Vec<String> {
        let mut values = vec!["NULL".to_owned(), "0".to_owned(), "0".to_owned()];
        if let Some(target) = target {
            let (wanted, pointer) = (self.pointer_type(alias), self.pointer(target));
            let is_same = wanted == self.pointer_type(target)
                && !matches!(self.program[target].kind, BufferKind::Table(_));
            values[0] = if is_same { pointer } else { format!("({wanted}){pointer}") };
            values[1] = self.end(target);
            let (from, to) = (self.program[target].element.bytes(), self.program[alias].element.bytes());
            if from != to {
                values[1] += &format!(" * {from} / {to}");
            }
            if self.may_be_freed(target) {
                values[2] = self.part(target, "block");
            }
        }
        values.truncate(if self.may_be_freed(alias) { 3 } else { 2 });
        values.extend(self.bound_table_fields(alias, target));
        values
    }

    /// Declares the buffers that a function uses and is not given.
    pub fn declare_buffers(&mut self, body: &[Stmt], params: &[Binding]) {
        let mut buffers = Uses::of(self.program, body).buffers;
        if !self.frame.is_recursive() {
            buffers.extend(&self.shared.buffers);
        }
        buffers.retain(|buffer| !matches!(self.program[*buffer].kind, BufferKind::Table(_)));
        let mut lengths = BTreeMap::new();
        allocations(body, &mut lengths);
        for &buffer in buffers.iter().filter(|buffer| !params.contains(&Binding::Buffer(**buffer))) {
            for (ty, name) in self.buffer_fields(buffer) {
                let line = if ty.ends_with('*') {
                    format!("{ty}{name} = NULL;")
                } else {
                    format!("{ty} {name} = 0;")
                };
                self.frame.top.push(line);
            }
            if let (BufferKind::Local, Some(length)) = (&self.program[buffer].kind, lengths.get(&buffer)) {
                self.declare_local(buffer, *length);
            }
        }
        self.frame.buffers = buffers;
    }

    fn declare_local(&mut self, buffer: BufferId, length: Option<u64>) {
        let limits = if self.frame.is_recursive() { RECURSIVE_STACK } else { ENTRY_STACK };
        let element = self.program[buffer].element;
        let (size, room) = (u64::from(element.bytes()), limits.total.saturating_sub(self.frame.stack_bytes));
        let on_stack = match length {
            Some(length) if length.saturating_mul(size) <= limits.constant.min(room) => length,
            Some(_) => 0,
            None => limits.variable.min(room) / size,
        };
        if length != Some(on_stack) {
            let block = self.part(buffer, "block");
            self.frame.top.push(format!("uint64_t {block} = 0;"));
            self.frame.growing.insert(buffer);
        }
        // Aligning the stack costs more than it gains for an array smaller than one vector.
        let alignment = if on_stack * size >= 64 { "_Alignas(64) " } else { "" };
        let name = self.part(buffer, "stack");
        self.frame.top.push(format!("{alignment}{} {name}[{}];", scalar_name(element), on_stack.max(1)));
        self.frame.stack_bytes += on_stack * size;
    }

    /// The other buffers of this function that may hold the storage that `buffer` holds.
    pub fn holders(&self, buffer: BufferId) -> Vec<BufferId> {
        let others = self.frame.buffers.iter().copied();
        others.filter(|other| *other != buffer && self.program.may_alias(*other, buffer)).collect()
    }

    pub fn allocate(&mut self, buffer: BufferId, length: &Expr, zeroed: bool, loc: Loc) {
        let (pointer, end, length) = (self.pointer(buffer), self.end(buffer), self.loose(length));
        self.line(format!("{end} = {length};"));
        if self.program[buffer].kind.is_in_table() {
            return self.keep(buffer, loc);
        }
        if self.program[buffer].kind == BufferKind::Heap {
            return self.acquire(buffer, zeroed, loc);
        }
        for alias in self.holders(buffer) {
            let (alias, alias_end) = (self.pointer(alias), self.end(alias));
            self.line(format!("if ((void *){alias} == {pointer}) {alias_end} = 0;"));
        }
        let (stack, may_grow) = (self.part(buffer, "stack"), self.frame.growing.contains(&buffer));
        if may_grow {
            self.release(buffer);
            self.open(&format!("if ((uint64_t){end} > sizeof {stack} / sizeof *{stack})"));
            self.acquire(buffer, zeroed, loc);
            self.otherwise("else");
        }
        self.line(format!("{pointer} = {stack};"));
        if zeroed {
            self.line(format!("__builtin_memset({pointer}, 0, (size_t){end} * sizeof *{pointer});"));
        }
        if may_grow {
            self.close();
        }
    }

    fn acquire(&mut self, buffer: BufferId, zeroed: bool, loc: Loc) {
        let (pointer, end, block, heap) =
            (self.pointer(buffer), self.end(buffer), self.part(buffer, "block"), self.heap());
        self.line(format!("{pointer} = lc_acquire({heap}, {end}, sizeof *{pointer}, {zeroed});"));
        self.fail_if(&format!("!{pointer}"), FaultKind::Allocation, &self.program[buffer].name, loc);
        self.line(format!("{block} = {heap}->last_id;"));
    }

    fn release(&mut self, buffer: BufferId) {
        let (block, heap) = (self.part(buffer, "block"), self.heap());
        self.line(format!("lc_release({heap}, {block});"));
    }

    pub fn release_locals(&mut self) {
        self.frame.growing.clone().into_iter().for_each(|buffer| self.release(buffer));
    }

    pub fn free(&mut self, buffer: BufferId, loc: Loc) {
        if !self.may_be_in_table(buffer) {
            return self.free_scratch(buffer, loc);
        }
        let blocks = self.part(buffer, "blocks");
        self.open(&format!("if ({blocks})"));
        self.free_block(buffer, loc);
        self.otherwise("else");
        self.free_scratch(buffer, loc);
        self.close();
    }

    fn free_scratch(&mut self, buffer: BufferId, loc: Loc) {
        let (pointer, end, name) = (self.pointer(buffer), self.end(buffer), &self.program[buffer].name);
        if !self.may_be_freed(buffer) {
            return self.fail_if(&format!("{pointer} != NULL"), FaultKind::InvalidPointer, name, loc);
        }
        let (block, heap) = (self.part(buffer, "block"), self.heap());
        self.fail_if(
            &format!("{pointer} && !lc_release({heap}, {block})"),
            FaultKind::InvalidPointer,
            name,
            loc,
        );
        self.line(format!("{end} = 0;"));
        for other in self.holders(buffer) {
            if self.may_be_freed(other) {
                let (other_block, other_end) = (self.part(other, "block"), self.end(other));
                self.line(format!("if ({block} && {other_block} == {block}) {other_end} = 0;"));
            }
        }
    }

    /// The test of whether a buffer is absent or freed, if it can be.
    pub fn dangles(&mut self, buffer: BufferId) -> Option<String> {
        let pointer = self.pointer(buffer);
        if self.may_be_freed(buffer) {
            let (block, heap) = (self.part(buffer, "block"), self.heap());
            return Some(format!("!{pointer} || ({block} && !lc_find({heap}, {block}))"));
        }
        let is_alias = matches!(self.program[buffer].kind, BufferKind::Alias(_));
        (is_alias || self.may_be_in_table(buffer) || self.program.is_optional(buffer))
            .then(|| format!("!{pointer}"))
    }

    /// Catches up with what other functions have freed.
    pub fn forget_freed(&mut self) {
        for buffer in self.frame.buffers.clone() {
            if self.callees_free && self.may_be_freed(buffer) {
                let (block, end, heap) = (self.part(buffer, "block"), self.end(buffer), self.heap());
                self.line(format!("if ({block} && !lc_find({heap}, {block})) {end} = 0;"));
            }
        }
    }

    pub fn bind(&mut self, alias: BufferId, target: Option<BufferId>) {
        for ((_, name), value) in self.buffer_fields(alias).into_iter().zip(self.bound_fields(alias, target))
        {
            self.line(format!("{name} = {value};"));
        }
    }
}

//! Heap storage that a loop allocates and keeps in memory, as in `rows[i] = malloc(...)`.
//!
//! A pointer in memory names only its buffer, so all these allocations share one buffer that
//! grows. Pointers count as if each allocation had a wide segment to itself, and an access looks
//! up where its segment really lies and how long it is.

use std::mem::take;

use super::Lowering;
use super::bulk::Source;
use super::offset::Bytes;
use super::value::{NULL_OFFSET, Place};
use crate::ir::FaultKind;
use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, Loc, Scalar, Stmt, StmtKind, Type, VarId,
    rewrite_stmts,
};

const SEGMENT_BYTES: u32 = 1 << 26;
/// As many as fit the offset of a pointer in memory.
const MOST_SEGMENTS: i64 = -NULL_OFFSET / SEGMENT_BYTES as i64;

#[derive(Clone, Copy)]
pub struct Pool {
    /// The buffer that pointers name, and the one that has the storage.
    buffer: BufferId,
    storage: BufferId,
    /// The end and the length of each allocation: with its length in the subscript, `bound` can
    /// reason about the check. The length is -1 once it is freed.
    spans: BufferId,
    /// How many allocations there have been, and how many scalars they took.
    count: VarId,
    used: VarId,
    /// The lengths of `storage` and of `spans`.
    room: [VarId; 2],
    segment_scalars: u32,
}

/// Where an offset lies.
struct Position {
    end: Expr,
    length_at: Expr,
    length: Expr,
    within: Expr,
}

impl Position {
    /// Whether an access `index` further on stays in the allocation, and its offset in the storage.
    fn access(self, index: Expr, lanes: u32) -> (Expr, Expr) {
        let at = self.within.clone() + index.clone();
        let is_inside =
            Expr::long(0).at_most(at.clone()) & at.at_most(self.length.clone() - Expr::long(lanes));
        (is_inside, self.end - self.length + self.within + index)
    }
}

impl Pool {
    /// Allocations start in the middle of their segments, so that a pointer may stray either way.
    fn position(self, offset: &Expr, loc: Loc) -> Position {
        let half = Expr::long(self.segment_scalars / 2);
        let from_edge = offset.clone() + half.clone();
        let end_at = Expr::binary(BinaryOp::Shr, from_edge.clone(), Expr::long(self.segment_scalars.ilog2()))
            * Expr::long(2);
        let length_at = end_at.clone() + Expr::long(1);
        let [end, length] =
            [end_at, length_at.clone()].map(|at| Expr::load(self.spans, at, Scalar::I64, loc));
        // Neither changes, but with their ranges known, sums of them cannot overflow.
        let (end, length) = (end & Expr::long(-NULL_OFFSET - 1), length.cast(Scalar::I32).cast(Scalar::I64));
        Position { end, length_at, length, within: (from_edge & Expr::long(self.segment_scalars - 1)) - half }
    }

    /// The offset of an access in the storage, or -1 if it leaves its allocation.
    fn translate(self, offset: &Expr, lanes: u32, loc: Loc) -> Expr {
        let (is_inside, offset) = self.position(offset, loc).access(Expr::long(0), lanes);
        Expr::select(is_inside, offset, Expr::long(-1))
    }

    pub fn free(self, offset: &Expr, loc: Loc) -> Block {
        let Position { length_at, length, within, .. } = self.position(offset, loc);
        let is_live = within.equals(Expr::long(0)) & Expr::long(0).at_most(length);
        vec![
            Stmt::check(is_live, FaultKind::InvalidPointer, loc),
            Stmt::store(self.spans, length_at, Expr::long(-1), loc),
        ]
    }
}

impl Lowering<'_> {
    pub fn open_pools(&mut self) {
        for &buffer in &self.points_to.pooled {
            let name = self.program[buffer].name.clone();
            let [count, used, room, spans_room] = ["count", "used", "room", "spans_room"]
                .map(|what| self.program.new_var(format!("{name}_{what}"), Scalar::I64));
            let storage = self.program.new_buffer(&name, self.program[buffer].element, BufferKind::Heap);
            let spans = self.program.new_buffer(name, Scalar::I64, BufferKind::Heap);
            let segment_scalars = SEGMENT_BYTES / self.program[buffer].element.bytes();
            self.pools.insert(
                buffer,
                Pool { buffer, storage, spans, count, used, room: [room, spans_room], segment_scalars },
            );
        }
    }

    /// Where the latest allocation of `buffer` starts.
    pub fn latest_segment(&self, buffer: BufferId) -> Bytes {
        let latest = |pool: &Pool| Bytes::of(self.program.read(pool.count) - Expr::long(1), SEGMENT_BYTES);
        self.pools.get(&buffer).map(latest).unwrap_or_default()
    }

    /// For an access of whole elements in a pool: its check, and its place in the storage. Both look
    /// up only the pointer that it starts from, so that they can leave a loop along a row.
    pub fn in_pool(&mut self, place: &Place, ty: Type, loc: Loc) -> Option<(Block, Place)> {
        let pool = *self.pools.get(&place.buffer)?;
        let size = self.program[pool.storage].element.bytes();
        (place.offset.alignment(size.min(ty.bytes()), self.points_to) == size).then_some(())?;
        let [base, index] = place.offset.base_and_index().map(|part| part.in_units(size, self.points_to));
        let mut out = Block::new();
        let mut position = pool.position(&self.temporary("row", base, loc, &mut out), loc);
        for (name, part) in
            [("end", &mut position.end), ("length", &mut position.length), ("within", &mut position.within)]
        {
            *part = self.temporary(name, part.clone(), loc, &mut out);
        }
        let (is_inside, offset) = position.access(index, ty.bytes() / size);
        out.push(Stmt::check(is_inside, FaultKind::InvalidPointer, loc));
        Some((out, Place { buffer: pool.storage, offset: Bytes::of(offset, size), ..place.clone() }))
    }

    /// Rewrites the allocations and the remaining accesses of each pool. Its counters start as 0.
    pub fn fill_pools(&mut self) {
        for pool in take(&mut self.pools).into_values() {
            let body = take(self.program.body_mut());
            *self.program.body_mut() = rewrite_stmts(body, &mut |stmt, out| self.pool_stmt(pool, stmt, out));
        }
    }

    fn pool_stmt(&mut self, pool: Pool, mut stmt: Stmt, out: &mut Block) {
        for expr in stmt.exprs_mut() {
            *expr = expr.rewrite(&mut |part| match part.kind() {
                ExprKind::Load(buffer, offset) if *buffer == pool.buffer => Some(Expr::load(
                    pool.storage,
                    pool.translate(offset, part.ty().lanes, part.loc()),
                    part.ty(),
                    part.loc(),
                )),
                _ => None,
            });
        }
        match &mut stmt.kind {
            StmtKind::Allocate { buffer, length, .. } if *buffer == pool.buffer => {
                return self.allocate_in(pool, length.clone(), stmt.loc, out);
            }
            StmtKind::Store { buffer, offset, value, .. } if *buffer == pool.buffer => {
                (*buffer, *offset) = (pool.storage, pool.translate(offset, value.ty().lanes, stmt.loc));
            }
            StmtKind::Bind { target: Some(buffer), .. } if *buffer == pool.buffer => self.refuse(
                stmt.loc,
                "this pointer mixes memory that a loop allocates and keeps in an array with other memory",
                "allocate one block before the loop, and point into it",
            ),
            _ => {}
        }
        out.push(stmt);
    }

    fn allocate_in(&mut self, pool: Pool, length: Expr, loc: Loc, out: &mut Block) {
        let length = self.temporary("length", length, loc, out);
        let (count, used) = (self.program.read(pool.count), self.program.read(pool.used));
        let fits = [
            Expr::long(0).at_most(length.clone()),
            length.clone().less(Expr::long(pool.segment_scalars / 2)),
            count.clone().less(Expr::long(MOST_SEGMENTS)),
        ];
        out.push(Stmt::check(Expr::all(fits), FaultKind::Allocation, loc));
        let span = count.clone() * Expr::long(2);
        out.push(self.grow(pool.storage, pool.room[0], used.clone(), length.clone(), loc));
        out.push(self.grow(pool.spans, pool.room[1], span.clone(), Expr::long(2), loc));
        out.push(Stmt::store(pool.spans, span.clone(), used.clone() + length.clone(), loc));
        out.push(Stmt::store(pool.spans, span + Expr::long(1), length.clone(), loc));
        out.push(Stmt::assign(pool.used, used + length, loc));
        out.push(Stmt::assign(pool.count, count + Expr::long(1), loc));
    }

    /// Makes room for `more` scalars after the `used` ones, which it keeps.
    fn grow(&mut self, buffer: BufferId, room: VarId, used: Expr, more: Expr, loc: Loc) -> Stmt {
        let (name, element) = (self.program[buffer].name.clone(), self.program[buffer].element);
        let old = self.program.new_buffer(name, element, BufferKind::Alias(vec![buffer]));
        let start = |buffer| Place {
            buffer,
            offset: Bytes::default(),
            is_null: Expr::bool(false),
            identity: Expr::long(0),
            member: None,
        };
        let bytes = used.clone() * Expr::long(element.bytes());
        let (needed, length) = (used + more, self.program.read(room));
        let mut copy = self.write_bytes(&start(buffer), &Source::Memory(start(old)), &bytes, loc);
        copy.push(StmtKind::Free(old).at(loc));
        let grown = vec![
            Stmt::bind(old, Some(buffer), loc),
            StmtKind::Allocate { buffer, length: needed.clone() * Expr::long(2), zeroed: true }.at(loc),
            Stmt::branch(Expr::long(0).less(length.clone()), copy, Block::new(), loc),
            Stmt::assign(room, needed.clone() * Expr::long(2), loc),
        ];
        Stmt::branch(length.less(needed), grown, Block::new(), loc)
    }
}

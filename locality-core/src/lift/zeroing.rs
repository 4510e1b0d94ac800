//! Zeroes only what was written, where a loop declares a large array.
//!
//! A local starts as zeros. In `float window[MAX]` inside a loop, most of it still is.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::slice::from_ref;

use crate::analysis::bounds::{greatest, keep_greatest};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, accesses,
    any_stmt, assigned_vars, stored_buffers,
};
use crate::target::LINE_BYTES;

/// An array of this size takes a few stores to zero whole.
const SMALL_BYTES: i128 = 256;

/// A loop's stores are followed one by one if it takes more terms to say how far they reach.
const MOST_TERMS: usize = 8;

pub fn zero_lazily(program: &mut Program, vector_bytes: u32) {
    let mut lengths = BTreeMap::new();
    find_arrays(program.body(), false, &mut lengths);
    for (buffer, length) in lengths {
        let Some(length) = length.filter(|length| is_worthwhile(program, buffer, *length)) else { continue };

        let (dirty, length) = (program.new_var("written", Scalar::Index), Expr::int(Scalar::Index, length));
        let mut body = vec![
            StmtKind::Allocate { buffer, length: length.clone(), zeroed: false }.at(Loc::NONE),
            Stmt::assign(dirty, length.clone(), Loc::NONE),
        ];
        let old = take(program.body_mut());
        body.extend(Array { program, buffer, length, dirty, vector_bytes }.block(old));
        *program.body_mut() = body;
    }
}

/// The length of each buffer that only serial loops allocate, always zeroed and with one constant length.
fn find_arrays(block: &[Stmt], is_repeated: bool, lengths: &mut BTreeMap<BufferId, Option<i128>>) {
    for stmt in block {
        match &stmt.kind {
            StmtKind::Allocate { buffer, length, zeroed } => {
                let length = length.as_int().filter(|_| is_repeated && *zeroed);
                lengths.entry(*buffer).or_insert(length).take_if(|known| Some(*known) != length);
            }
            StmtKind::For(counted) if counted.mode == LoopMode::Parallel => {
                lengths.extend(accesses(&counted.body).iter().map(|access| (access.buffer, None)));
            }
            _ => {
                let is_repeated = is_repeated || stmt.is_loop();
                stmt.blocks().into_iter().for_each(|inner| find_arrays(inner, is_repeated, lengths));
            }
        }
    }
}

/// Whether it is large, and every store to it is one of the entry's that names it.
fn is_worthwhile(program: &Program, buffer: BufferId, length: i128) -> bool {
    program[buffer].kind == BufferKind::Local
        && length * i128::from(program[buffer].element.bytes()) > SMALL_BYTES
        && !program.is_aliased(buffer)
        && program.functions[1..].iter().all(|callee| !stored_buffers(&callee.body).contains(&buffer))
}

struct Array<'a> {
    program: &'a mut Program,
    buffer: BufferId,
    length: Expr,
    /// Every element from this one on is zero.
    dirty: VarId,
    vector_bytes: u32,
}

impl Array<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::with_capacity(block.len());
        for mut stmt in block {
            let (dirty, loc) = (self.program.read(self.dirty), stmt.loc);
            if self.is_allocation(&stmt) {
                out.push(self.zeroing(dirty, loc));
                out.push(Stmt::assign(self.dirty, Expr::index(0), loc));
                continue;
            }
            match self.reach(&stmt) {
                Some(ends) if ends.is_empty() => {}
                Some(ends) => {
                    let end = ends.iter().map(Poly::to_expr).fold(dirty, Expr::greater);
                    out.push(Stmt::assign(self.dirty, end, loc));
                }
                None => stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(take(inner))),
            }
            out.push(stmt);
        }
        out
    }

    /// In whole cache lines, since a call of `memset` would cost more than the few that are usual.
    fn zeroing(&mut self, dirty: Expr, loc: Loc) -> Stmt {
        let (at, element) =
            (self.program.new_var("zeroed", Scalar::Index), self.program[self.buffer].element);
        let (step, lanes) = (LINE_BYTES / element.bytes(), self.vector_bytes / element.bytes());
        let line = self.program.read(at).lesser(self.length.clone() - Expr::index(step.into()));
        let store = |first: u32| {
            let offset = line.clone() + Expr::index(first.into());
            Stmt::store(self.buffer, offset, Expr::zero(element.lanes(lanes)), loc)
        };
        let body = (0..step).step_by(lanes as usize).map(store).collect();
        let whole = For::new(at, Expr::index(0), dirty.lesser(self.length.clone()), body);
        For { step: step.into(), mode: LoopMode::Few, ..whole }.at(loc)
    }

    fn is_allocation(&self, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Allocate { buffer, .. } if buffer == self.buffer)
    }

    /// Values that can be computed before `stmt`, the greatest of which lies past all that it stores.
    fn reach(&self, stmt: &Stmt) -> Option<Vec<Poly>> {
        if let StmtKind::Store { buffer, offset, value, .. } = &stmt.kind {
            let lanes = value.ty().bytes() / self.program[*buffer].element.bytes();
            let end = match offset.ty() == Scalar::Index.into() {
                true => Poly::of(offset) + i128::from(lanes),
                false => Poly::of(&self.length),
            };
            return Some(Vec::from_iter((*buffer == self.buffer).then_some(end)));
        }
        if any_stmt(from_ref(stmt), &mut |inner| self.is_allocation(inner)) {
            return None;
        }
        let mut ends = Vec::new();
        for inner in stmt.blocks().into_iter().flatten() {
            for end in self.reach(inner)? {
                let end = stmt
                    .as_loop()
                    .map_or(Some(end.clone()), |counted| greatest(&end, &[counted], &Facts::default()))?;
                keep_greatest(&mut ends, end);
            }
        }
        let changed: BTreeSet<VarId> = assigned_vars(from_ref(stmt));
        let is_known = |end: &Poly| end.atoms().all(|atom| atom.is_predictable(&changed));
        (ends.len() <= MOST_TERMS && ends.iter().all(is_known)).then_some(ends)
    }
}

//! Gives each array in a local struct a buffer of its own, so that the other members can become
//! variables, and sizes and pointers that are kept there are known to later stages.
//!
//! ```text
//! struct { int n; float a[8]; } s; s.a[i] = s.n   =>   struct { int n; } s; float s_a[8]; s_a[i] = s.n
//! ```

use std::collections::BTreeMap;

use super::locals::{member_array, plain_locals};
use super::propagate::{address_at, constant_address};
use crate::ir::{
    Block, BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, rewrite_exprs,
    rewrite_stmts,
};

/// An array's bytes in its struct, and its new buffer.
struct Member {
    start: i128,
    end: i128,
    buffer: BufferId,
}

struct Members(BTreeMap<BufferId, Vec<Member>>);

/// Returns whether it split any.
pub fn split_structs(program: &mut Program) -> bool {
    let mut members = Members(BTreeMap::new());
    for (whole, local) in plain_locals(program).into_iter().filter(|(_, local)| local.has_separate_arrays()) {
        for (start, end) in local.arrays {
            let buffer = program.new_buffer(program[whole].name.clone(), Scalar::U8, BufferKind::Local);
            members.0.entry(whole).or_default().push(Member { start, end, buffer });
        }
    }
    if !members.0.is_empty() {
        program.edit_bodies(|_, body| rewrite_stmts(body, &mut |stmt, out| members.stmt(stmt, out)));
    }
    !members.0.is_empty()
}

/// Drops the marks of the arrays that stay in their structs, but for those that may be in the state
/// of a handle. Returns whether there were any.
pub fn unmark_arrays(program: &mut Program) -> bool {
    let mut changed = false;
    let (has_state, buffers) = (program.outline.state.is_some(), &program.buffers);
    let is_local = |(buffer, _): (BufferId, _)| buffers[buffer.0 as usize].kind == BufferKind::Local;
    for function in &mut program.functions {
        rewrite_exprs(&mut function.body, &mut |expr| match expr.kind() {
            ExprKind::MemberArray(address, _)
                if !has_state || constant_address(address).is_some_and(is_local) =>
            {
                changed = true;
                Some(address.clone())
            }
            _ => None,
        });
    }
    changed
}

impl Members {
    fn of(&self, whole: BufferId) -> &[Member] {
        self.0.get(&whole).map_or(&[], Vec::as_slice)
    }

    /// The new address of a byte that lies in an array.
    fn moved(&self, whole: BufferId, at: i128) -> Option<Expr> {
        let member = self.of(whole).iter().find(|member| (member.start..member.end).contains(&at))?;
        address_at(member.buffer, at - member.start)
    }

    fn moved_pointer(&self, pointer: &Expr) -> Option<Expr> {
        constant_address(pointer).and_then(|(whole, at)| self.moved(whole, at))
    }

    fn stmt(&self, mut stmt: Stmt, out: &mut Block) {
        for expr in stmt.exprs_mut() {
            *expr = expr.rewrite(&mut |part| match part.kind() {
                ExprKind::Deref(pointer) => {
                    Some(Expr::new(ExprKind::Deref(self.moved_pointer(pointer)?), part.ty(), part.loc()))
                }
                _ => member_array(part).and_then(|(whole, start, _)| self.moved(whole, start)),
            });
        }
        let loc = stmt.loc;
        match &mut stmt.kind {
            StmtKind::StoreThrough { pointer, .. } => {
                *pointer = self.moved_pointer(pointer).unwrap_or(pointer.clone())
            }
            StmtKind::Allocate { buffer, .. } => out.extend(self.of(*buffer).iter().map(|member| {
                let length = Expr::long(member.end - member.start);
                StmtKind::Allocate { buffer: member.buffer, length, zeroed: true }.at(loc)
            })),
            StmtKind::FillBytes { to, value, bytes } => {
                let Some(((whole, from), bytes)) = constant_address(to).zip(bytes.as_int()) else {
                    return out.push(stmt);
                };
                for member in self.of(whole) {
                    let (start, end) = (from.max(member.start), (from + bytes).min(member.end));
                    if let Some(to) = self.moved(whole, start).filter(|_| start < end) {
                        let (value, bytes) = (value.clone(), Expr::int(Scalar::U64, end - start));
                        out.push(StmtKind::FillBytes { to, value, bytes }.at(loc));
                    }
                }
            }
            _ => {}
        }
        out.push(stmt);
    }
}

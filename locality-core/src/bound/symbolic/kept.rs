//! Checks of accesses that stay in the code, made as few as they can be.

use super::Walker;
use super::integers::LARGEST_VALUE;
use crate::analysis::poly::Poly;
use crate::bound::checks::{as_within, bounds_check};
use crate::bound::guards::Purpose;
use crate::ir::ExprKind;
use crate::ir::Fault;
use crate::ir::FaultKind;
use crate::ir::Scalar;
use crate::ir::{BinaryOp, BufferId, Expr, Loc, Stmt, StmtKind};

/// Neighbours further apart than this get a check each.
const WIDEST: i128 = 1 << 16;
/// How many statements back a neighbour is looked for.
const FURTHEST: usize = 64;

/// A check that `lanes` scalars from `offset` lie in `begin..end`.
pub struct Kept {
    pub buffer: BufferId,
    pub begin: Poly,
    pub offset: Poly,
    pub lanes: i64,
    pub end: Poly,
    /// Where it stands in the block being built.
    pub position: usize,
}

impl Kept {
    fn to_stmt(&self, loc: Loc) -> Stmt {
        bounds_check(self.buffer, [&self.begin, &self.offset, &self.end].map(Poly::to_expr), self.lanes, loc)
    }
}

impl Walker<'_> {
    pub(super) fn keep_check(&mut self, mut new: Kept, loc: Loc) {
        self.absorb_overflow_check(&mut new);
        self.note_that_it_is_small(&new.offset);
        let out = &self.out;
        let is_straight = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. } | StmtKind::Check(..))
        };
        let neighbour = self
            .kept
            .iter_mut()
            .rev()
            .take_while(|old| old.position + FURTHEST > out.len())
            .find_map(|old| {
                let distance = new.offset.exceeds(&old.offset).filter(|distance| distance.abs() < WIDEST)?;
                let is_alike = (old.buffer, &old.begin, &old.end) == (new.buffer, &new.begin, &new.end);
                let is_there = out.get(old.position).is_some_and(|stmt| stmt.kind == old.to_stmt(loc).kind);
                (is_alike && is_there && out[old.position..].iter().all(is_straight))
                    .then_some((old, distance as i64))
            });
        match neighbour.filter(|_| new.offset.atoms().all(|atom| self.scope.facts.is_stable(atom))) {
            Some((old, distance)) => {
                old.lanes = old.lanes.max(distance + new.lanes) - distance.min(0);
                old.offset = old.offset.clone() + i128::from(distance.min(0));
                self.out[old.position] = old.to_stmt(self.out[old.position].loc);
            }
            None => {
                new.position = self.out.len();
                self.out.push(new.to_stmt(loc));
                self.kept.push(new);
            }
        }
    }

    /// Lets one test do for both "the subscript fits its type" and "it lies in the buffer".
    fn absorb_overflow_check(&mut self, new: &mut Kept) {
        // What is assigned in between may wrap, since nothing reads it before this test.
        let is_harmless = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.may_fail());
        while let Some(at) = self.out.iter().rposition(|stmt| !is_harmless(stmt))
            && let StmtKind::Check(condition, Fault { kind: FaultKind::Overflow, .. }) = &self.out[at].kind
            && let Some([least, value, greatest]) =
                as_within(condition).filter(|[least, ..]| least.scalar() == Scalar::Index)
            && let Some(lead) = Poly::of(value).exceeds(&new.offset).filter(|lead| lead.abs() < WIDEST)
            && new.begin.is_zero()
            && least.as_int().is_some_and(|least| least <= lead)
        {
            let limit = Poly::of(greatest) - lead + i128::from(new.lanes);
            new.end = self.capped(&new.end, limit);
            self.out.remove(at);
        }
    }

    /// The lesser of the two, with one cap where `end` has one already.
    fn capped(&self, end: &Poly, limit: Poly) -> Poly {
        let whole = end.to_expr();
        match (whole.kind(), limit.as_constant()) {
            (ExprKind::Binary(BinaryOp::Min, length, cap), Some(limit)) if cap.as_int().is_some() => {
                Poly::of(&length.clone().lesser(cap.clone().lesser(Expr::int(Scalar::Index, limit))))
            }
            _ => self.atom(BinaryOp::Min, end, &limit),
        }
    }

    /// No buffer is longer than half the largest exact value, so stepping on from an element
    /// cannot overflow.
    fn note_that_it_is_small(&mut self, offset: &Poly) {
        let variable = offset.atoms().next().and_then(Expr::as_var).map(Poly::var);
        if variable.and_then(|variable| offset.exceeds(&variable)).is_some_and(|by| by.abs() < WIDEST) {
            self.scope.add_proof(Purpose::Arithmetic, offset.clone() + LARGEST_VALUE / 2);
            self.scope.add_proof(Purpose::Arithmetic, -offset.clone() + LARGEST_VALUE / 2);
        }
    }
}

//! Reads a pointer from memory once, before the loops that go through it, and gives a variable to
//! each pointer to a member of a family, since only an alias can reach that.
//!
//! ```text
//! for j in 0..n  t[l].q[j] = 0   =>   q = peek(&t[l].q)
//!                                     for j in 0..n  q[j] = 0
//! ```

use std::collections::BTreeMap;
use std::mem::take;

use super::points_to::{PointsTo, Stored, WORD};
use super::touch::{Effect, Touch, touches};
use crate::ir::{
    BinaryOp, Block, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, Vars, any_expr, any_stmt,
    assigned_vars, rewrite_stmts,
};

/// `a[i][j][k]` takes two rounds.
const MOST_LEVELS: usize = 3;

pub fn name_loaded_pointers(program: &mut Program, stored: &Stored) {
    let is_loaded = &mut |part: &Expr| part.scalar() == Scalar::Pointer && part.reads_memory();
    let has_families = program.buffers.iter().any(|buffer| buffer.kind == BufferKind::Family);
    for _ in 0..MOST_LEVELS {
        if !program.functions.iter().any(|function| any_expr(&function.body, is_loaded)) {
            break;
        }
        let (points_to, vars) = (PointsTo::of_program(program, stored), program.vars.len());
        program.edit_bodies(|program, body| hoist_from_loops(program, &points_to, body));
        if program.vars.len() == vars {
            break;
        }
    }
    if has_families {
        let points_to = PointsTo::of_program(program, stored);
        program.edit_bodies(|program, body| {
            rewrite_stmts(body, &mut |stmt, out| name_members(program, &points_to, stmt, out))
        });
    }
}

fn hoist_from_loops(program: &mut Program, points_to: &PointsTo, block: Block) -> Block {
    let mut out = Block::new();
    for mut stmt in block {
        let is_loop = match &stmt.kind {
            StmtKind::Labelled(_, inner) => matches!(&inner[..], [only] if only.is_loop()),
            _ => stmt.is_loop(),
        };
        let whole = std::slice::from_mut(&mut stmt);
        if is_loop && !any_stmt(whole, &mut |inner| matches!(inner.kind, StmtKind::Call { .. })) {
            let mut changes = touches(whole, points_to);
            changes.retain(|touch| touch.effect != Effect::Read);
            let (assigned, named) = (assigned_vars(whole), BTreeMap::new());
            Hoister { program, points_to, assigned, changes, named, out: &mut out }.block(whole);
        }
        for inner in stmt.blocks_mut() {
            *inner = hoist_from_loops(program, points_to, take(inner));
        }
        out.push(stmt);
    }
    out
}

/// Moves loads out of one loop.
struct Hoister<'a> {
    program: &'a mut Program,
    points_to: &'a PointsTo,
    assigned: Vars,
    changes: Vec<Touch>,
    named: BTreeMap<Expr, Expr>,
    out: &'a mut Block,
}

impl Hoister<'_> {
    fn block(&mut self, block: &mut [Stmt]) {
        for stmt in block {
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| match part.kind() {
                    ExprKind::Deref(pointer) => {
                        Some(Expr::new(ExprKind::Deref(self.base(pointer)?), part.ty(), part.loc()))
                    }
                    _ => None,
                });
            }
            if let StmtKind::StoreThrough { pointer, .. } = &mut stmt.kind {
                *pointer = self.base(pointer).unwrap_or(pointer.clone());
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
        }
    }

    /// The pointer of an access, starting from a variable. Where the load would have failed, that is
    /// NULL, so the access does.
    fn base(&mut self, pointer: &Expr) -> Option<Expr> {
        let kind = match pointer.kind() {
            ExprKind::Advance(base, count, size) => ExprKind::Advance(self.base(base)?, count.clone(), *size),
            ExprKind::MemberArray(base, bytes) => ExprKind::MemberArray(self.base(base)?, bytes.clone()),
            ExprKind::Deref(address) if self.is_invariant(address, pointer) => {
                let peek = Expr::new(ExprKind::Peek(address.clone()), Scalar::Pointer, pointer.loc());
                let name = name_for(self.program, self.points_to, pointer);
                let define = || self.program.define(name, peek, pointer.loc(), self.out);
                return Some(self.named.entry(address.clone()).or_insert_with(define).clone());
            }
            _ => return None,
        };
        Some(Expr::new(kind, Scalar::Pointer, pointer.loc()))
    }

    fn is_invariant(&self, address: &Expr, pointer: &Expr) -> bool {
        let (at, target) = (self.points_to.of(address), self.points_to.of(pointer));
        let disturbs = |change: &Touch| match change.effect {
            Effect::Free => !change.at.buffers.is_disjoint(&(&at.buffers | &target.buffers)),
            _ => change.at.meets(change.bytes, &at, WORD),
        };
        !address.may_fail()
            && !address.uses_any(&self.assigned)
            && !at.buffers.is_empty()
            && at.buffers.is_disjoint(&self.points_to.pooled)
            && !self.changes.iter().any(disturbs)
    }
}

fn name_for(program: &Program, points_to: &PointsTo, pointer: &Expr) -> String {
    points_to.of(pointer).buffers.first().map_or("pointer".to_owned(), |buffer| program[*buffer].name.clone())
}

fn name_members(program: &mut Program, points_to: &PointsTo, mut stmt: Stmt, out: &mut Block) {
    let (loc, mut namer) = (stmt.loc, Namer { program, points_to });
    match &mut stmt.kind {
        StmtKind::Assign(var, value) if !value.uses(*var) && !value.is_lazy() => {
            *value = value.map_operands(&mut |operand| namer.expr(operand, &Expr::bool(true), loc, out));
        }
        _ => stmt
            .exprs_mut()
            .into_iter()
            .for_each(|expr| *expr = namer.expr(expr, &Expr::bool(true), loc, out)),
    }
    out.push(stmt);
}

struct Namer<'a> {
    program: &'a mut Program,
    points_to: &'a PointsTo,
}

impl Namer<'_> {
    /// `expr`, which is evaluated only if `is_reached`.
    fn expr(&mut self, expr: &Expr, is_reached: &Expr, loc: crate::ir::Loc, out: &mut Block) -> Expr {
        let mut earlier: Vec<Expr> = Vec::new();
        let named = expr.map_operands(&mut |operand| {
            let condition = match (expr.kind(), &earlier[..]) {
                (_, []) => Expr::bool(true),
                _ if !expr.is_lazy() || earlier[0].ty().is_vector() => Expr::bool(true),
                (ExprKind::Binary(BinaryOp::Or, ..), [test]) | (_, [test, _]) => !test.clone(),
                (_, [test, ..]) => test.clone(),
            };
            earlier.push(self.expr(operand, &(is_reached.clone() & condition), loc, out));
            earlier[earlier.len() - 1].clone()
        });
        let is_loaded =
            matches!(expr.kind(), ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Recalled(..));
        let is_family = |buffer: &crate::ir::BufferId| self.program[*buffer].kind == BufferKind::Family;
        if !(is_loaded
            && expr.scalar() == Scalar::Pointer
            && self.points_to.of(expr).buffers.iter().any(is_family))
        {
            return named;
        }
        let var = self.program.new_var(name_for(self.program, self.points_to, expr), Scalar::Pointer);
        let assignment = Stmt::assign(var, named, loc);
        out.push(match is_reached.as_int() {
            Some(1) => assignment,
            _ => {
                let null = Stmt::assign(var, Expr::zero(Scalar::Pointer), loc);
                Stmt::branch(is_reached.clone(), vec![assignment], vec![null], loc)
            }
        });
        self.program.read(var)
    }
}

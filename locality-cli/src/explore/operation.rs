//! The statements of a kernel that are reordered as units.

use std::collections::{BTreeMap, BTreeSet};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::ir::{
    BinaryOp, Block, BufferId, Expr, ExprKind, Loc, Program, Stmt, StmtKind, VarId, rewrite_exprs,
    walk_exprs, walk_stmts,
};

/// Statements without loops, up to and with a store.
pub struct Operation<'a> {
    /// Its first statement in the program.
    pub start: &'a Stmt,
    /// Its statements, with subscripts in terms of loop variables and parameters.
    pub stmts: Block,
    /// The loops around it, outermost first.
    pub loops: Vec<VarId>,
}

/// A variable, or an element at an offset.
#[derive(Clone, PartialEq)]
pub enum Reference {
    Var(VarId),
    Element(BufferId, Expr),
}

impl Reference {
    fn read_by(expr: &Expr) -> Option<Reference> {
        match expr.kind() {
            ExprKind::Var(var) => Some(Reference::Var(*var)),
            ExprKind::Load(buffer, offset) => Some(Reference::Element(*buffer, offset.clone())),
            _ => None,
        }
    }

    fn written_by(stmt: &Stmt) -> Option<(Reference, &Expr)> {
        match &stmt.kind {
            StmtKind::Assign(var, value) => Some((Reference::Var(*var), value)),
            StmtKind::Store { buffer, offset, value, .. } => {
                Some((Reference::Element(*buffer, offset.clone()), value))
            }
            _ => None,
        }
    }
}

impl Operation<'_> {
    pub fn reads(&self) -> Vec<Reference> {
        let mut reads = Vec::new();
        walk_exprs(&self.stmts, &mut |expr| reads.extend(Reference::read_by(expr)));
        reads
    }

    pub fn writes(&self) -> Vec<Reference> {
        let mut writes = Vec::new();
        walk_stmts(&self.stmts, &mut |stmt| {
            writes.extend(Reference::written_by(stmt).map(|(target, _)| target))
        });
        writes
    }

    /// For `x = x + e` and the like, `x` and the operator. Floats count only if `may_reassociate`.
    pub fn accumulation(&self, may_reassociate: bool) -> Option<(Reference, BinaryOp)> {
        use BinaryOp::*;
        let (target, value) = Reference::written_by(self.stmts.last()?)?;
        let ExprKind::Binary(op, left, right) = value.kind() else { return None };
        let is_target = |operand: &Expr| Reference::read_by(operand).as_ref() == Some(&target);
        let is_integer = value.scalar().is_integer();
        let op = match op {
            Sub if is_target(left) => Add,
            Add | Mul if is_target(left) || is_target(right) => *op,
            Min | Max | And | Or | Xor if is_integer && (is_target(left) || is_target(right)) => *op,
            _ => return None,
        };
        (is_integer || may_reassociate).then_some((target, op))
    }
}

/// The operations of a kernel whose control flow does not depend on its data.
pub fn operations(program: &Program) -> Result<Vec<Operation<'_>>> {
    let (mut assigned, mut reassigned) = (BTreeSet::new(), BTreeSet::new());
    walk_stmts(program.body(), &mut |stmt| {
        reassigned.extend(stmt.defined_vars().iter().copied().filter(|var| !assigned.insert(*var)));
    });
    let mut finder =
        Finder { program, reassigned, definitions: BTreeMap::new(), loops: Vec::new(), found: Vec::new() };
    finder.block(&program.prologue)?;
    finder.block(program.body())?;
    Ok(finder.found)
}

struct Finder<'a> {
    program: &'a Program,
    reassigned: BTreeSet<VarId>,
    /// Integers that follow from the parameters and the loops.
    definitions: BTreeMap<VarId, Expr>,
    loops: Vec<VarId>,
    found: Vec<Operation<'a>>,
}

impl<'a> Finder<'a> {
    fn block(&mut self, block: &'a [Stmt]) -> Result<()> {
        let mut is_open = false;
        for stmt in block {
            let is_static = stmt.exprs().into_iter().all(|expr| self.is_static(expr));
            match &stmt.kind {
                StmtKind::Assign(var, value)
                    if is_static && value.scalar().is_integer() && !self.reassigned.contains(var) =>
                {
                    self.definitions.insert(*var, value.rewrite(&mut |part| self.definition(part)));
                }
                StmtKind::For(counted) if is_static => {
                    self.loops.push(counted.var);
                    self.block(&counted.body)?;
                    self.loops.pop();
                    is_open = false;
                }
                StmtKind::If { .. } | StmtKind::Labelled(..) if is_static => {
                    stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
                    is_open = false;
                }
                StmtKind::Assign(..) | StmtKind::Store { .. } | StmtKind::If { .. } if is_straight(stmt) => {
                    self.add(stmt, is_open);
                    is_open = matches!(stmt.kind, StmtKind::Assign(..));
                }
                StmtKind::Check(..)
                | StmtKind::Require(..)
                | StmtKind::Return(_)
                | StmtKind::Exit(_)
                | StmtKind::Free(_) => {}
                StmtKind::Allocate { .. } if self.loops.is_empty() => {}
                _ => return Err(self.refusal(stmt.loc)),
            }
        }
        Ok(())
    }

    fn add(&mut self, stmt: &'a Stmt, is_open: bool) {
        let mut copy = vec![stmt.clone()];
        rewrite_exprs(&mut copy, &mut |part| self.definition(part));
        match self.found.last_mut().filter(|_| is_open) {
            Some(operation) => operation.stmts.extend(copy),
            None => self.found.push(Operation { start: stmt, stmts: copy, loops: self.loops.clone() }),
        }
    }

    fn definition(&self, expr: &Expr) -> Option<Expr> {
        self.definitions.get(&expr.as_var()?).cloned()
    }

    fn is_static(&self, expr: &Expr) -> bool {
        let is_known = |var: VarId| {
            self.program.is_param(var) || self.loops.contains(&var) || self.definitions.contains_key(&var)
        };
        !expr.reads_memory() && !expr.contains(&mut |part| part.as_var().is_some_and(|var| !is_known(var)))
    }

    fn refusal(&self, loc: Loc) -> Vec<Diagnostic> {
        Diagnostic::error(&self.program.location(loc), "`explore` cannot unroll this statement")
            .help("it takes counted loops whose bounds follow from the arguments, with no swap of pointers, allocation or recursion in them")
            .into()
    }
}

fn is_straight(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Assign(..) | StmtKind::Store { .. } | StmtKind::If { .. } | StmtKind::Check(..)
    ) && stmt.blocks().into_iter().flatten().all(is_straight)
}

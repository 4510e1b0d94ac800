//! Questions about expressions and blocks that several stages ask.

use std::collections::BTreeSet;

use super::{BinaryOp, BufferId, Expr, ExprKind, Stmt, StmtKind, UnaryOp, VarId, walk_exprs, walk_stmts};

impl Expr {
    pub fn uses(&self, var: VarId) -> bool {
        self.contains(&mut |part| part.as_var() == Some(var))
    }

    pub fn reads_memory(&self) -> bool {
        self.contains(&mut |part| matches!(part.kind(), ExprKind::Load(..) | ExprKind::Deref(_)))
    }

    /// Whether this very node is an integer division that some operands make trap.
    pub fn may_trap(&self) -> bool {
        matches!(self.kind(), ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
            if !self.scalar().is_float() && matches!(divisor.as_int(), None | Some(0 | -1)))
    }

    /// Whether it reads memory or may trap, so that it cannot move out from behind its check.
    pub fn may_fail(&self) -> bool {
        self.reads_memory() || self.contains(&mut Expr::may_trap)
    }

    /// The simple conditions that together say what this `Bool` says, in order of evaluation.
    pub fn conjuncts(&self) -> Vec<Expr> {
        match self.kind() {
            ExprKind::Binary(BinaryOp::And, a, b) => [a.conjuncts(), b.conjuncts()].concat(),
            ExprKind::Unary(UnaryOp::Not, inner) => match inner.kind() {
                ExprKind::Binary(BinaryOp::Or, a, b) => {
                    [(!a.clone()).conjuncts(), (!b.clone()).conjuncts()].concat()
                }
                _ => vec![self.clone()],
            },
            _ => vec![self.clone()],
        }
    }
}

/// Whether any statement, at any depth, passes `test`.
pub fn any_stmt<'a>(block: &'a [Stmt], test: &mut dyn FnMut(&'a Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| any_stmt(inner, test)))
}

/// Whether any node of any expression passes `test`.
pub fn any_expr(block: &[Stmt], test: &mut dyn FnMut(&Expr) -> bool) -> bool {
    any_stmt(block, &mut |stmt| stmt.exprs().into_iter().any(|expr| expr.contains(test)))
}

/// The number of statements at any depth.
pub fn count_stmts(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk_stmts(block, &mut |_| count += 1);
    count
}

/// Whether the end of the block may be reached.
pub fn falls_through(block: &[Stmt]) -> bool {
    match block.last().map(|stmt| &stmt.kind) {
        Some(StmtKind::Exit(_) | StmtKind::Return(_) | StmtKind::Loop(_)) => false,
        Some(StmtKind::Check(condition, _)) => condition.as_int() != Some(0),
        Some(StmtKind::If { then, otherwise, .. }) => falls_through(then) || falls_through(otherwise),
        _ => true,
    }
}

/// Every variable that the block assigns, loop variables too.
pub fn assigned_vars(block: &[Stmt]) -> BTreeSet<VarId> {
    let mut vars = BTreeSet::new();
    walk_stmts(block, &mut |stmt| vars.extend(stmt.defined_vars()));
    vars
}

/// Every buffer that the block loads from, by the name that it uses.
pub fn loaded_buffers(block: &[Stmt]) -> BTreeSet<BufferId> {
    let mut buffers = BTreeSet::new();
    walk_exprs(block, &mut |part| {
        if let ExprKind::Load(buffer, _) = part.kind() {
            buffers.insert(*buffer);
        }
    });
    buffers
}

/// Every buffer that the block stores to, by the name that it uses.
pub fn stored_buffers(block: &[Stmt]) -> BTreeSet<BufferId> {
    let mut buffers = BTreeSet::new();
    walk_stmts(block, &mut |stmt| {
        if let StmtKind::Store { buffer, .. } = stmt.kind {
            buffers.insert(buffer);
        }
    });
    buffers
}

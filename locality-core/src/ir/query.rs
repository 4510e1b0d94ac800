//! Questions about expressions and blocks that several stages ask.

use std::collections::BTreeSet;

use super::{
    BinaryOp, BufferId, Expr, ExprKind, Label, Scalar, Stmt, StmtKind, Type, UnaryOp, VarId, walk_exprs,
    walk_stmts,
};

impl Expr {
    pub fn uses(&self, var: VarId) -> bool {
        self.contains(&mut |part| part.as_var() == Some(var))
    }

    pub fn uses_any(&self, vars: &BTreeSet<VarId>) -> bool {
        self.contains(&mut |part| part.as_var().is_some_and(|var| vars.contains(&var)))
    }

    /// Whether this very node is a minimum or a maximum.
    pub fn is_extreme(&self) -> bool {
        matches!(self.kind(), ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..))
    }

    /// The narrower integer that this very node converts to an `Index` or `I64`.
    pub fn unwidened(&self) -> Option<&Expr> {
        let ExprKind::Cast(narrow) = self.kind() else { return None };
        let is_long = [Scalar::Index.into(), Scalar::I64.into()].contains(&self.ty());
        (is_long && narrow.scalar().is_integer() && narrow.ty().bytes() < 8).then_some(narrow)
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        let mut nodes = 0;
        self.walk(&mut |_| nodes += 1);
        nodes
    }

    /// Whether it has more than so many nodes, without counting them all.
    pub fn is_larger_than(&self, most: usize) -> bool {
        let mut nodes = 0;
        self.contains(&mut |_| {
            nodes += 1;
            nodes > most
        })
    }

    /// Whether this very node evaluates its later operands only under a condition.
    pub fn is_lazy(&self) -> bool {
        match self.kind() {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => self.scalar() == Scalar::Bool,
            kind => matches!(kind, ExprKind::Select(..) | ExprKind::Masked(..)),
        }
    }

    /// The loads that every evaluation makes.
    pub fn sure_loads(&self) -> BTreeSet<&Expr> {
        match self.kind() {
            ExprKind::Select(condition, then, otherwise) => {
                &condition.sure_loads() | &(&then.sure_loads() & &otherwise.sure_loads())
            }
            ExprKind::Binary(_, first, _) if self.is_lazy() => first.sure_loads(),
            ExprKind::Masked(mask, _) => mask.sure_loads(),
            kind => {
                let mut loads = BTreeSet::from_iter(matches!(kind, ExprKind::Load(..)).then_some(self));
                self.for_each_operand(&mut |operand| loads.extend(operand.sure_loads()));
                loads
            }
        }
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
        let literal = |(test, holds): (&Expr, bool)| if holds { test.clone() } else { !test.clone() };
        self.literals(true).into_iter().map(literal).collect()
    }

    /// The simple tests, each with the value that it must have for this `Bool` to be `holds`.
    pub fn literals(&self, holds: bool) -> Vec<(&Expr, bool)> {
        match (self.kind(), holds) {
            (ExprKind::Unary(UnaryOp::Not, inner), _) => inner.literals(!holds),
            (ExprKind::Binary(BinaryOp::And, a, b), true) | (ExprKind::Binary(BinaryOp::Or, a, b), false) => {
                [a.literals(holds), b.literals(holds)].concat()
            }
            _ => vec![(self, holds)],
        }
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub buffer: BufferId,
    pub offset: &'a Expr,
    pub ty: Type,
    pub is_store: bool,
}

impl Stmt {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::Loop(_))
    }

    /// The accesses of this statement itself, not of its blocks: its loads, and then its store.
    pub fn accesses(&self) -> Vec<Access<'_>> {
        let mut found = Vec::new();
        for expr in self.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Load(buffer, offset) = part.kind() {
                    found.push(Access { buffer: *buffer, offset, ty: part.ty(), is_store: false });
                }
            });
        }
        if let StmtKind::Store { buffer, offset, value, .. } = &self.kind {
            found.push(Access { buffer: *buffer, offset, ty: value.ty(), is_store: true });
        }
        found
    }
}

/// Every access of the block, in program order.
pub fn accesses(block: &[Stmt]) -> Vec<Access<'_>> {
    let mut found = Vec::new();
    walk_stmts(block, &mut |stmt| found.extend(stmt.accesses()));
    found
}

/// Whether any statement, at any depth, passes `test`.
pub fn any_stmt<'a>(block: &'a [Stmt], test: &mut dyn FnMut(&'a Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| any_stmt(inner, test)))
}

/// Whether there is a counted loop at any depth.
pub fn has_loop(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::For(_)))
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

/// The number of nodes in all expressions.
pub fn count_nodes(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk_exprs(block, &mut |_| count += 1);
    count
}

pub fn exits_to(block: &[Stmt], label: Label) -> bool {
    any_stmt(block, &mut |stmt| stmt.kind == StmtKind::Exit(label))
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
    accesses(block).iter().filter(|access| !access.is_store).map(|access| access.buffer).collect()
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

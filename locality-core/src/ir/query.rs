//! Questions about expressions and blocks that several stages ask.

use crate::ir::Role;
use std::collections::BTreeSet;

use super::{
    Access, BinaryOp, Expr, ExprKind, For, Label, Scalar, Stmt, StmtKind, UnaryOp, VarId, walk_exprs,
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

    /// The nodes that every evaluation works out, parents first.
    pub fn sure_parts(&self) -> Vec<&Expr> {
        let mut parts = vec![self];
        match self.kind() {
            ExprKind::Select(condition, then, otherwise) => {
                let others: BTreeSet<&Expr> = otherwise.sure_parts().into_iter().collect();
                parts.extend(condition.sure_parts());
                parts.extend(then.sure_parts().into_iter().filter(|part| others.contains(part)));
            }
            ExprKind::Binary(_, first, _) | ExprKind::Masked(first, _) if self.is_lazy() => {
                parts.extend(first.sure_parts())
            }
            _ => self.for_each_operand(&mut |operand| parts.extend(operand.sure_parts())),
        }
        parts
    }

    /// The loads among those.
    pub fn sure_loads(&self) -> Vec<Access> {
        let loads = self.sure_parts().into_iter().filter(|part| matches!(part.kind(), ExprKind::Load(..)));
        loads.map(|load| load.loads().swap_remove(0)).collect()
    }

    /// The dividend and divisor of a floor division or its remainder.
    pub fn as_division(&self) -> Option<(&Expr, &Expr)> {
        match self.kind() {
            ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, dividend, divisor) => {
                Some((dividend, divisor))
            }
            _ => None,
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

    /// Whether it can be worked out ahead of code that assigns these variables, even code that may not run.
    pub fn is_predictable(&self, assigned: &Vars) -> bool {
        !self.may_fail() && !self.uses_any(assigned)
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

pub type Vars = BTreeSet<VarId>;

impl Stmt {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::Loop(_))
    }

    /// Whether it is a branch with no special role.
    pub fn is_choice(&self) -> bool {
        matches!(self.kind, StmtKind::If { role: Role::Choice, .. })
    }

    pub fn as_loop(&self) -> Option<&For> {
        if let StmtKind::For(counted) = &self.kind { Some(counted) } else { None }
    }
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

/// The variables that the block assigns, other than loop variables.
pub fn assigned_scalars(block: &[Stmt]) -> Vars {
    let mut vars = Vars::new();
    walk_stmts(block, &mut |stmt| vars.extend(stmt.defined_vars().iter().filter(|_| !stmt.is_loop())));
    vars
}

/// Every variable that an expression of the block reads.
pub fn read_vars(block: &[Stmt]) -> Vars {
    let mut vars = Vars::new();
    walk_exprs(block, &mut |part| vars.extend(part.as_var()));
    vars
}

//! Replaces variables by the constants, addresses and other variables that they hold.

use super::may_fail;
use crate::ir::{
    BinaryOp, BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars,
};

/// The most nodes in a count of bytes that is moved to where it is used.
const MOST_BYTE_COUNT_NODES: usize = 16;

pub fn propagate(program: &mut Program) {
    program.edit_bodies(|program, mut body| {
        let vars = program.vars.len();
        Known { program, values: vec![None; vars], changed_at: vec![0; vars], time: 0 }.block(&mut body);
        body
    });
}

/// A pointer as a buffer and a count of bytes, where both are constant.
pub fn constant_address(pointer: &Expr) -> Option<(BufferId, i128)> {
    match pointer.kind() {
        ExprKind::Address(buffer) => Some((*buffer, 0)),
        ExprKind::Advance(base, count, size) => {
            let bytes = count.as_int()? * i128::from(*size);
            constant_address(base).map(|(buffer, start)| (buffer, start + bytes))
        }
        _ => None,
    }
}

struct Known<'a> {
    program: &'a Program,
    /// A value holds until a variable in it changes.
    values: Vec<Option<Expr>>,
    changed_at: Vec<u64>,
    time: u64,
}

impl Known<'_> {
    fn block(&mut self, block: &mut [Stmt]) {
        for stmt in block {
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| self.fold(part));
            }
            stmt.defined_vars().iter().for_each(|var| self.forget(*var));
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if is_worth_copying(value) && !value.uses(*var) => {
                    self.values[var.0 as usize] = Some(value.clone());
                }
                StmtKind::If { condition, then, otherwise } => match condition.as_int() {
                    Some(0) => self.block(otherwise),
                    Some(_) => self.block(then),
                    None => [then, otherwise].into_iter().for_each(|branch| self.region(branch, false)),
                },
                StmtKind::Loop(body) => self.region(body, true),
                StmtKind::Labelled(label, body) => {
                    // An inlined helper with one return leaves only from its end.
                    let exit = StmtKind::Exit(*label);
                    let is_straight = body.iter().all(|stmt| stmt.blocks().is_empty())
                        && body.iter().rev().skip(1).all(|stmt| stmt.kind != exit);
                    if is_straight { self.block(body) } else { self.region(body, false) }
                }
                _ => {}
            }
        }
    }

    /// A block that may not run to its end, or may run again.
    fn region(&mut self, block: &mut [Stmt], repeats: bool) {
        let assigned = assigned_vars(block);
        if repeats {
            assigned.iter().for_each(|var| self.forget(*var));
        }
        self.block(block);
        assigned.iter().for_each(|var| self.forget(*var));
    }

    fn forget(&mut self, var: VarId) {
        self.time += 1;
        self.changed_at[var.0 as usize] = self.time;
        self.values[var.0 as usize] = None;
    }

    fn fold(&self, expr: &Expr) -> Option<Expr> {
        match expr.kind() {
            ExprKind::Var(var) => {
                let (value, since) = (self.values[var.0 as usize].as_ref()?, self.changed_at[var.0 as usize]);
                let is_newer = |other: VarId| self.changed_at[other.0 as usize] > since;
                (!value.contains(&mut |part| part.as_var().is_some_and(is_newer))).then(|| value.clone())
            }
            ExprKind::Load(buffer, offset) => {
                let BufferKind::Table(values) = &self.program[*buffer].kind else { return None };
                let value = values.get(usize::try_from(offset.as_int()?).ok()?)?;
                (value.ty() == expr.ty()).then(|| value.clone())
            }
            ExprKind::Advance(base, count, _) if count.as_int() == Some(0) => Some(base.clone()),
            ExprKind::Advance(base, ..) if matches!(base.kind(), ExprKind::Advance(..)) => {
                // One step from the start, so that a run of `p++` does not build a chain.
                let (buffer, bytes) = constant_address(expr)?;
                let start = Expr::new(ExprKind::Address(buffer), Scalar::Pointer, base.loc());
                let count = Expr::int(Scalar::I64, i64::try_from(bytes).ok()?);
                Some(Expr::new(ExprKind::Advance(start, count, 1), Scalar::Pointer, expr.loc()))
            }
            _ => None,
        }
    }
}

fn is_worth_copying(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Var(_) | ExprKind::Null => true,
        ExprKind::Binary(BinaryOp::Mul, ..) => is_byte_count(value),
        _ => constant_address(value).is_some(),
    }
}

/// Whether `value` looks like `n * sizeof(T)`, whose factor cancels where it is used.
fn is_byte_count(value: &Expr) -> bool {
    fn has_even_factor(product: &Expr) -> bool {
        match product.kind() {
            ExprKind::Binary(BinaryOp::Mul, left, right) => has_even_factor(left) || has_even_factor(right),
            _ => product.as_int().is_some_and(|factor| factor % 2 == 0),
        }
    }
    if value.ty() != Scalar::U64.into() || !has_even_factor(value) || may_fail(value) {
        return false;
    }
    let mut nodes = 0;
    value.walk(&mut |_| nodes += 1);
    nodes <= MOST_BYTE_COUNT_NODES
}

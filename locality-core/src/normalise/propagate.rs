//! Replaces variables by the constants, addresses and other variables that they hold, and tests
//! by their results where an enclosing test has decided them.
//!
//! ```text
//! n = 4; m = n; for i in 0..m  ...   =>   for i in 0..4  ...
//! ```

use std::collections::BTreeSet;

use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind, UnaryOp,
    VarId, assigned_vars,
};

/// The most nodes in an expression that is moved to where it is used.
const MOST_NODES: usize = 24;
/// How many of the enclosing tests a test is compared with.
const MOST_TESTS: usize = 8;

pub fn propagate(program: &mut Program) {
    program.edit_bodies(|program, mut body| {
        let vars = program.vars.len();
        let (values, changed_at) = (vec![None; vars], vec![0; vars]);
        Known { program, values, changed_at, time: 0, tests: Vec::new() }.block(&mut body);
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

/// The reverse of [`constant_address`].
pub fn address_at(buffer: BufferId, bytes: i128) -> Option<Expr> {
    let start = Expr::new(ExprKind::Address(buffer), Scalar::Pointer, Loc::NONE);
    let count = Expr::long(i64::try_from(bytes).ok()?);
    Some(Expr::new(ExprKind::Advance(start, count, 1), Scalar::Pointer, Loc::NONE))
}

/// An expression that keeps its value until a variable in it changes.
#[derive(Clone)]
struct Dated {
    expr: Expr,
    since: u64,
}

struct Known<'a> {
    program: &'a Program,
    /// After a branch, a value is a select on its condition.
    values: Vec<Option<Dated>>,
    changed_at: Vec<u64>,
    time: u64,
    /// The conditions of the branches that lead here, with their results.
    tests: Vec<(Dated, bool)>,
}

impl Known<'_> {
    fn block(&mut self, block: &mut [Stmt]) {
        for stmt in block {
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.expr(expr));
            stmt.defined_vars().iter().for_each(|var| self.set(*var, None));
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if self.is_movable(value) && !value.uses(*var) => {
                    self.set(*var, Some(value.clone()));
                }
                StmtKind::If { condition, then, otherwise, .. } => match condition.as_int() {
                    Some(0) => self.block(otherwise),
                    Some(_) => self.block(then),
                    None => self.branch(condition, then, otherwise),
                },
                StmtKind::Loop(body) => {
                    assigned_vars(body).into_iter().for_each(|var| self.set(var, None));
                    self.region(body);
                }
                StmtKind::Labelled(label, body) => {
                    // An inlined helper with one return leaves only from its end.
                    let exit = StmtKind::Exit(*label);
                    let is_straight = body.iter().all(|stmt| stmt.blocks().is_empty())
                        && body.iter().rev().skip(1).all(|stmt| stmt.kind != exit);
                    if is_straight { self.block(body) } else { self.region(body) }
                }
                _ => {}
            }
        }
    }

    /// A block that may be left anywhere.
    fn region(&mut self, block: &mut [Stmt]) {
        self.block(block);
        assigned_vars(block).into_iter().for_each(|var| self.set(var, None));
    }

    fn branch(&mut self, condition: &Expr, then: &mut Block, otherwise: &mut Block) {
        let assigned: BTreeSet<VarId> = &assigned_vars(then) | &assigned_vars(otherwise);
        let values = |this: &Self| -> Vec<Option<Expr>> {
            assigned.iter().map(|var| this.value(*var).cloned()).collect()
        };
        let before = values(self);
        let [if_true, if_false] = [(then, true), (otherwise, false)].map(|(block, holds)| {
            self.set_all(&assigned, before.clone());
            self.assuming(condition, holds, |this| this.block(block));
            values(self)
        });
        // What only one branch assigns must not be read after it, which would widen its scope.
        let is_kept = |value: &Expr| !value.uses_any(&assigned);
        let merged = if_true.into_iter().zip(if_false).map(|(a, b)| {
            let value = Expr::select(condition.clone(), a?, b?);
            let is_whole = value.scalar().is_integer() || value.scalar() == Scalar::Bool;
            (is_whole && self.is_movable(&value) && is_kept(&value)).then_some(value)
        });
        self.set_all(&assigned, merged.collect());
    }

    fn set(&mut self, var: VarId, value: Option<Expr>) {
        self.time += 1;
        self.changed_at[var.0 as usize] = self.time;
        self.values[var.0 as usize] = value.map(|expr| Dated { expr, since: self.time });
    }

    /// Changes several variables at one time, since their values may name each other.
    fn set_all(&mut self, vars: &BTreeSet<VarId>, values: Vec<Option<Expr>>) {
        self.time += 1;
        for (var, value) in vars.iter().zip(values) {
            self.changed_at[var.0 as usize] = self.time;
            self.values[var.0 as usize] = value.map(|expr| Dated { expr, since: self.time });
        }
    }

    /// Whether `value` is short, and can be computed anywhere.
    fn is_movable(&self, value: &Expr) -> bool {
        // Storage can be replaced while no variable changes.
        let asks_of_scratch = &mut |part: &Expr| match *part.kind() {
            ExprKind::Present(buffer) | ExprKind::End(buffer) => {
                self.program[buffer].kind != BufferKind::Slice
            }
            _ => false,
        };
        !value.is_larger_than(MOST_NODES) && !value.contains(asks_of_scratch) && !value.may_fail()
    }

    fn is_current(&self, dated: &Dated) -> bool {
        let is_newer = |var: VarId| self.changed_at[var.0 as usize] > dated.since;
        !dated.expr.contains(&mut |part| part.as_var().is_some_and(is_newer))
    }

    fn value(&self, var: VarId) -> Option<&Expr> {
        self.values[var.0 as usize].as_ref().filter(|value| self.is_current(value)).map(|value| &value.expr)
    }

    fn assuming<T>(&mut self, condition: &Expr, holds: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.tests.len();
        for (test, holds) in condition.literals(holds) {
            if self.is_movable(test) {
                self.tests.push((Dated { expr: test.clone(), since: self.time }, holds));
            }
        }
        let result = work(self);
        self.tests.truncate(outer);
        result
    }

    fn decide(&self, condition: &Expr) -> Option<bool> {
        if let ExprKind::Unary(UnaryOp::Not, inverse) = condition.kind() {
            return self.decide(inverse).map(|holds| !holds);
        }
        let mut tests = self.tests.iter().rev().take(MOST_TESTS);
        tests.find(|(test, _)| test.expr == *condition && self.is_current(test)).map(|(_, holds)| *holds)
    }

    fn expr(&mut self, expr: &Expr) -> Expr {
        let node = match expr.kind() {
            ExprKind::Select(condition, then, otherwise) if !condition.ty().is_vector() => {
                let condition = self.expr(condition);
                let then = self.assuming(&condition, true, |this| this.expr(then));
                let otherwise = self.assuming(&condition, false, |this| this.expr(otherwise));
                return Expr::select(condition, then, otherwise);
            }
            _ => expr.map_operands(&mut |operand| self.expr(operand)),
        };
        let folded = self.fold(&node).unwrap_or(node);
        let result = (folded.ty() == Scalar::Bool.into()).then(|| self.decide(&folded)).flatten();
        result.map_or(folded, Expr::bool)
    }

    /// What to put in place of a variable that holds `value`.
    fn replacement(&self, value: &Expr) -> Option<Expr> {
        let ExprKind::Select(condition, then, otherwise) = value.kind() else {
            return is_worth_copying(value).then(|| value.clone());
        };
        match (self.decide(condition), value.scalar(), then.as_int(), otherwise.as_int()) {
            (Some(holds), ..) => {
                let chosen = if holds { then } else { otherwise };
                Some(self.replacement(chosen).unwrap_or(chosen.clone()))
            }
            (_, Scalar::Bool, Some(1), Some(0)) => Some(condition.clone()),
            (_, Scalar::Bool, Some(0), Some(1)) => Some(!condition.clone()),
            _ => (then == otherwise).then(|| self.replacement(then)).flatten(),
        }
    }

    fn fold(&self, expr: &Expr) -> Option<Expr> {
        match expr.kind() {
            ExprKind::Var(var) => self.replacement(self.value(*var)?),
            ExprKind::Load(buffer, offset) => {
                let BufferKind::Table(values) = &self.program[*buffer].kind else { return None };
                let value = values.get(usize::try_from(offset.as_int()?).ok()?)?;
                (value.ty() == expr.ty()).then(|| value.clone())
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) if a == b => Some(a.clone()),
            // A helper's `assert(state != NULL)` must not keep its caller's struct in memory. An
            // allocation that fails ends the call, so it gives no `NULL` either.
            ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), pointer, null)
                if *null.kind() == ExprKind::Null =>
            {
                let (buffer, _) = constant_address(pointer)?;
                matches!(self.program[buffer].kind, BufferKind::Local | BufferKind::Heap)
                    .then(|| Expr::bool(*op == BinaryOp::Ne))
            }
            ExprKind::Advance(base, count, _) if count.as_int() == Some(0) => Some(base.clone()),
            ExprKind::Advance(base, ..) if matches!(base.kind(), ExprKind::Advance(..)) => {
                // One step from the start, so that a run of `p++` does not build a chain.
                let (buffer, bytes) = constant_address(expr)?;
                address_at(buffer, bytes)
            }
            _ => None,
        }
    }
}

fn is_worth_copying(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Var(_) | ExprKind::Null => true,
        // In `n * sizeof(T)`, the size cancels where the count is used.
        ExprKind::Binary(BinaryOp::Mul, ..) => value.ty() == Scalar::U64.into() && has_even_factor(value),
        _ => constant_address(value).is_some(),
    }
}

fn has_even_factor(product: &Expr) -> bool {
    match product.kind() {
        ExprKind::Binary(BinaryOp::Mul, left, right) => has_even_factor(left) || has_even_factor(right),
        _ => product.as_int().is_some_and(|factor| factor % 2 == 0),
    }
}

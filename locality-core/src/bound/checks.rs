//! Puts a check before everything that can fail: the one place that safety rests on.
//!
//! ```text
//! y[i] = a / b        check b != 0
//!                =>   check 0 <= i < y.len()
//!                     y[i] = a / b
//! ```

use std::collections::BTreeMap;

use super::addressing::{Addressing, arithmetic_operands, bounds_of, exit_test, is_whole};
use crate::analysis::facts::Facts;
use crate::ir::FaultKind;
use crate::ir::{
    Argument, BinaryOp, Binding, Block, BufferId, Expr, ExprKind, Fault, Loc, Program, Scalar, Stmt,
    StmtKind, rewrite_exprs, rewrite_stmts,
};

/// `low <= value && value <= high`.
pub fn within(low: Expr, value: Expr, high: Expr) -> Expr {
    let at_most = |a: Expr, b: Expr| Expr::new(ExprKind::Binary(BinaryOp::Le, a, b), Scalar::Bool, Loc::NONE);
    let both = ExprKind::Binary(BinaryOp::And, at_most(low, value.clone()), at_most(value, high));
    Expr::new(both, Scalar::Bool, Loc::NONE)
}

/// The operands of [`within`].
pub fn as_within(condition: &Expr) -> Option<[&Expr; 3]> {
    let ExprKind::Binary(BinaryOp::And, above, below) = condition.kind() else { return None };
    match (above.kind(), below.kind()) {
        (ExprKind::Binary(BinaryOp::Le, low, value), ExprKind::Binary(BinaryOp::Le, same, high))
            if value == same =>
        {
            Some([low, value, high])
        }
        _ => None,
    }
}

/// Checks that `lanes` scalars from `offset` lie in `begin..end`.
pub fn bounds_check(buffer: BufferId, [begin, offset, end]: [Expr; 3], lanes: i64, loc: Loc) -> Stmt {
    let last = offset.clone() + Expr::index(lanes - 1);
    let furthest = if lanes == 1 {
        last
    } else {
        Expr::select(offset.clone().less(begin.clone()), offset.clone(), last)
    };
    Stmt::check(within(begin, offset, end - Expr::index(lanes)), Fault::out_of_bounds(buffer, furthest), loc)
}

/// The buffer, offset and lanes of a [`bounds_check`] against the buffer's own limits.
pub fn as_access(stmt: &Stmt) -> Option<(BufferId, &Expr, i64)> {
    let StmtKind::Check(condition, Fault { buffer: Some(buffer), .. }) = &stmt.kind else { return None };
    let [begin, offset, high] = as_within(condition)?;
    let ExprKind::Binary(BinaryOp::Sub, end, lanes) = high.kind() else { return None };
    let is_own = *begin == Expr::begin(*buffer) && *end == Expr::end(*buffer);
    is_own.then_some((*buffer, offset, i64::try_from(lanes.as_int()?).ok()?))
}

fn access_check(buffer: BufferId, offset: Expr, lanes: i64, loc: Loc) -> Stmt {
    bounds_check(buffer, [Expr::begin(buffer), offset, Expr::end(buffer)], lanes, loc)
}

/// Gives every offset the type `Index`.
pub fn index_offsets(program: &mut Program) {
    program.edit_bodies(|_, mut body| {
        rewrite_exprs(&mut body, &mut |expr| {
            let ExprKind::Load(buffer, offset) = expr.kind() else { return None };
            Some(Expr::load(*buffer, offset.clone().cast(Scalar::Index), expr.ty(), expr.loc()))
        });
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Store { offset, .. } | StmtKind::Prefetch { offset, .. } = &mut stmt.kind {
                *offset = offset.clone().cast(Scalar::Index);
            }
            out.push(stmt);
        })
    });
}

pub fn insert_checks(program: &mut Program, addressing: &Addressing) {
    let strict_params: Vec<Vec<bool>> = (program.functions.iter())
        .map(|function| {
            let is_strict =
                |param: &Binding| matches!(param, Binding::Var(var) if addressing.strict.contains(var));
            function.params.iter().map(is_strict).collect()
        })
        .collect();
    let inserter = Inserter { addressing, strict_params };
    program.edit_bodies(|_, body| inserter.block(body, false));
}

/// Where signed overflow is a fault and does not wrap.
#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    Wraps,
    /// In arithmetic that carries over into the value.
    InArithmetic,
    /// In any integer part, as between the brackets of a subscript.
    Anywhere,
}

struct Inserter<'a> {
    addressing: &'a Addressing,
    strict_params: Vec<Vec<bool>>,
}

impl Inserter<'_> {
    fn block(&self, block: Block, is_loop: bool) -> Block {
        let mut out = Block::with_capacity(block.len());
        let mut run = ConstantRun::default();
        let test = block.iter().position(|stmt| is_loop && exit_test(stmt).is_some());
        for (position, mut stmt) in block.into_iter().enumerate() {
            for check in self.checks(&stmt, Some(position) == test) {
                run.push(check, &mut out);
            }
            if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. }) {
                run = ConstantRun::default();
            }
            let is_loop = matches!(stmt.kind, StmtKind::Loop(_));
            for inner in stmt.blocks_mut() {
                *inner = self.block(std::mem::take(inner), is_loop);
            }
            out.push(stmt);
        }
        out
    }

    fn checks(&self, stmt: &Stmt, is_loop_test: bool) -> Block {
        let mut found = Found { checks: Block::new(), loc: stmt.loc, bounds: Vec::new() };
        let strict_if = |is_strict: bool| if is_strict { Overflow::InArithmetic } else { Overflow::Wraps };
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                found.expr(value, strict_if(self.addressing.strict.contains(var)))
            }
            StmtKind::Allocate { length, .. } => found.expr(length, Overflow::InArithmetic),
            StmtKind::Store { buffer, offset, value, mask } => {
                [value].into_iter().chain(mask).for_each(|operand| found.expr(operand, Overflow::Wraps));
                found.access(*buffer, offset, value.ty().lanes, mask.as_ref(), stmt.loc);
            }
            StmtKind::If { condition, .. } if is_loop_test => {
                found.bounds = bounds_of(condition);
                found.expr(condition, Overflow::Wraps);
            }
            StmtKind::Call { function, arguments, .. } => {
                for (argument, is_strict) in arguments.iter().zip(&self.strict_params[function.0 as usize]) {
                    if let Argument::Value(value) = argument {
                        found.expr(value, strict_if(*is_strict));
                    }
                }
            }
            _ => stmt.exprs().into_iter().for_each(|expr| found.expr(expr, Overflow::Wraps)),
        }
        found.checks
    }
}

/// The checks of one statement, operands first.
struct Found<'a> {
    checks: Block,
    loc: Loc,
    /// The comparisons that bound the loop which this statement ends.
    bounds: Vec<&'a Expr>,
}

impl Found<'_> {
    fn expr(&mut self, expr: &Expr, overflow: Overflow) {
        let is_bound = self.bounds.iter().any(|bound| bound.is_same(expr));
        let overflow = if is_bound { Overflow::InArithmetic } else { overflow };
        let of = |operand: &Expr| match overflow {
            Overflow::Anywhere if operand.scalar().is_integer() => overflow,
            Overflow::InArithmetic if arithmetic_operands(expr).iter().any(|part| part.is_same(operand)) => {
                overflow
            }
            _ => Overflow::Wraps,
        };
        match expr.kind() {
            ExprKind::Load(buffer, offset) => self.access(*buffer, offset, expr.ty().lanes, None, expr.loc()),
            ExprKind::Select(test, then, otherwise) if !test.ty().is_vector() => {
                self.expr(test, Overflow::Wraps);
                self.only_if(test.clone(), |found| found.expr(then, of(then)));
                self.only_if(!test.clone(), |found| found.expr(otherwise, of(otherwise)));
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)
                if expr.ty() == Scalar::Bool.into() =>
            {
                self.expr(left, Overflow::Wraps);
                let goes_on = if *op == BinaryOp::And { left.clone() } else { !left.clone() };
                self.only_if(goes_on, |found| found.expr(right, Overflow::Wraps));
            }
            _ => {
                expr.for_each_operand(&mut |operand| self.expr(operand, of(operand)));
                self.operator(expr, overflow);
            }
        }
    }

    fn operator(&mut self, expr: &Expr, overflow: Overflow) {
        if let ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, left, right) = expr.kind()
            && expr.scalar().is_integer()
        {
            for lane in 0..expr.ty().lanes {
                for condition in left.clone().lane(lane).can_be_divided_by(&right.clone().lane(lane)) {
                    self.require(condition, FaultKind::Division, expr.loc());
                }
            }
        } else if let Some(is_exact) = expr.is_exact().filter(|_| overflow != Overflow::Wraps) {
            self.require(is_exact, FaultKind::Overflow, expr.loc());
        }
    }

    fn access(&mut self, buffer: BufferId, offset: &Expr, lanes: u32, mask: Option<&Expr>, loc: Loc) {
        self.offset(offset);
        let loc = loc.or(self.loc);
        if !offset.ty().is_vector() && mask.is_none() {
            return self.push(access_check(buffer, offset.clone(), lanes.into(), loc));
        }
        for lane in 0..lanes {
            let step = if offset.ty().is_vector() { 0 } else { lane.into() };
            let check = access_check(buffer, offset.clone().lane(lane) + Expr::index(step), 1, loc);
            let is_on = mask.map_or(Expr::bool(true), |mask| mask.clone().lane(lane).cast(Scalar::Bool));
            self.only_if(is_on, |found| found.push(check));
        }
    }

    /// A 64-bit sum that a small term makes overflow lies outside every buffer, so the check of
    /// the access covers it.
    fn offset(&mut self, offset: &Expr) {
        let is_small = |term: &Expr| {
            let (least, greatest) = Facts::default().range(term);
            greatest.max(-least) < 1 << 48
        };
        match offset.kind() {
            ExprKind::Cast(sum) if is_whole(sum) && sum.scalar().bytes() == 8 => self.offset(sum),
            ExprKind::Binary(BinaryOp::Add, a, b)
                if offset.scalar() == Scalar::I64 && (is_small(a) || is_small(b)) =>
            {
                let (small, other) = if is_small(a) { (a, b) } else { (b, a) };
                self.expr(small, Overflow::Anywhere);
                self.offset(other);
            }
            _ => self.expr(offset, Overflow::Anywhere),
        }
    }

    fn only_if(&mut self, condition: Expr, find: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.checks);
        find(self);
        let inner = std::mem::replace(&mut self.checks, outer);
        if !inner.is_empty() {
            self.push(Stmt::branch(condition, inner, Block::new(), self.loc));
        }
    }

    fn require(&mut self, condition: Expr, kind: FaultKind, loc: Loc) {
        if condition != Expr::bool(true) {
            self.push(Stmt::check(condition, kind, loc.or(self.loc)));
        }
    }

    fn push(&mut self, check: Stmt) {
        const REMEMBERED: usize = 64;
        if !self.checks.iter().rev().take(REMEMBERED).any(|earlier| earlier.kind == check.kind) {
            self.checks.push(check);
        }
    }
}

/// Gives straight-line code one check for all its constant offsets into a buffer.
#[derive(Default)]
struct ConstantRun {
    /// The position of each buffer's check, and the range that it covers.
    covered: BTreeMap<BufferId, (usize, i64, i64)>,
}

impl ConstantRun {
    fn push(&mut self, check: Stmt, out: &mut Block) {
        let constant = as_access(&check).and_then(|(buffer, offset, lanes)| {
            let first = i64::from(i32::try_from(offset.as_int()?).ok()?);
            Some((buffer, first, first + lanes))
        });
        let Some((buffer, first, end)) = constant else { return out.push(check) };
        let (position, least, greatest) = self.covered.entry(buffer).or_insert_with(|| {
            out.push(check);
            (out.len() - 1, first, end)
        });
        if first < *least || end > *greatest {
            (*least, *greatest) = (first.min(*least), end.max(*greatest));
            out[*position] =
                access_check(buffer, Expr::index(*least), *greatest - *least, out[*position].loc);
        }
    }
}

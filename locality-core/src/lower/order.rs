//! The order in which operands are evaluated, where C leaves it open.
//!
//! It is the order of the compiler that builds the original. clang's follows from the syntax. So
//! does gcc's, but that it first simplifies each expression, which may move operands. Where it might,
//! the two operands are noted as unordered, and refused if the order could change the result.

use lang_c::ast::{BinaryOperator, BinaryOperatorExpression, Constant, Expression, UnaryOperator};

use super::expr::Ast;
use super::operator::{assignment_operator, plain_operator};
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Place, Storage, Value};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Scalar, StmtKind};

/// An operand whose side effects have not been added to the function yet.
pub struct Evaluated<'a> {
    value: Value<'a>,
    effects: Block,
}

/// What gcc may do to an expression because of the one around it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Surroundings {
    Plain,
    /// It may negate a difference by swapping its operands.
    Negated,
    /// In the target of `+=` or the like, it evaluates twice each operand that has no side effect.
    Repeated,
}

impl<'a> Lowerer<'a> {
    pub fn evaluated(&mut self, work: impl FnOnce(&mut Self) -> Result<Value<'a>>) -> Result<Evaluated<'a>> {
        self.nested(work).map(|(value, effects)| Evaluated { value, effects })
    }

    pub fn surrounded<T>(&mut self, surroundings: Surroundings, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.surroundings, surroundings);
        let result = work(self);
        self.frame.surroundings = outer;
        result
    }

    /// Runs `work`, inside a negation as well if `is_negated`.
    pub fn negated<T>(&mut self, is_negated: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = if is_negated { Surroundings::Negated } else { Surroundings::Plain };
        self.surrounded(own.max(self.frame.surroundings), work)
    }

    /// Runs `work` on an expression that gcc simplifies apart from the one around it.
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.surrounded(Surroundings::Plain, work)
    }

    /// The arguments of a call. gcc goes from the last to the first on x86.
    pub fn arguments(&mut self, nodes: &'a [Ast]) -> Result<Vec<Value<'a>>> {
        let is_backward = !self.target.is_clang && self.target.is_x86;
        let mut values = Vec::new();
        for position in 0..nodes.len() {
            let node = &nodes[if is_backward { nodes.len() - 1 - position } else { position }];
            let next = self.evaluated(|this| this.apart(|this| this.value(node)))?;
            self.run_after(values.iter_mut(), next.effects);
            values.push(next.value);
        }
        if is_backward {
            values.reverse();
        }
        Ok(values)
    }

    /// The operands of an operator that evaluates both.
    pub fn operands(&mut self, node: &'a BinaryOperatorExpression) -> Result<(Value<'a>, Value<'a>)> {
        let is_difference = node.operator.node == BinaryOperator::Minus;
        let left =
            self.evaluated(|this| this.negated(is_negation(&node.rhs), |this| this.value(&node.lhs)))?;
        let is_negated = is_difference || is_negation(&node.lhs);
        let right = self.evaluated(|this| this.negated(is_negated, |this| this.value(&node.rhs)))?;
        Ok(self.operands_in_order(node, left, right))
    }

    pub fn operands_in_order(
        &mut self,
        node: &'a BinaryOperatorExpression,
        mut left: Evaluated<'a>,
        mut right: Evaluated<'a>,
    ) -> (Value<'a>, Value<'a>) {
        if self.target.is_clang || (left.effects.is_empty() && right.effects.is_empty()) {
            return self.one_then_other(left, right);
        }
        let op = plain_operator(&node.operator.node).map_or(BinaryOp::Add, |(op, _)| op);
        let variable = late_variable(op, &node.lhs, &left.value, &right.value);
        let is_repeated = self.frame.surroundings == Surroundings::Repeated
            && (left.effects.is_empty() || right.effects.is_empty());
        let is_open =
            is_repeated || self.may_gcc_move(op, node, &left.value, &right.value, variable.is_some());
        if is_open || variable.is_some() {
            self.note_open(&mut left, &mut right, variable.clone().filter(|_| !is_open));
        }
        let is_offset = matches!((&left.value, &right.value), (Value::Number(..), Value::Pointer(..)));
        if variable.is_some() || is_offset {
            let (right, left) = self.one_then_other(right, left);
            return (left, right);
        }
        self.one_then_other(left, right)
    }

    fn one_then_other(&mut self, mut first: Evaluated<'a>, second: Evaluated<'a>) -> (Value<'a>, Value<'a>) {
        self.frame.out.extend(first.effects);
        self.run_after(std::iter::once(&mut first.value), second.effects);
        (first.value, second.value)
    }

    /// Whether one of gcc's simplifications may evaluate the right operand, or part of it, before
    /// part of the left.
    fn may_gcc_move(
        &self,
        op: BinaryOp,
        node: &BinaryOperatorExpression,
        left: &Value,
        right: &Value,
        is_late: bool,
    ) -> bool {
        let (left, right, has_pointer) = match (left, right) {
            (Value::Number(left, _), Value::Number(right, _)) => (left, right, false),
            (
                Value::Number(left, _) | Value::Pointer(left, _),
                Value::Number(right, _) | Value::Pointer(right, _),
            ) => (left, right, true),
            _ => return true,
        };
        let is_simple =
            matches!((&node.lhs.node, &node.rhs.node), (Expression::Identifier(_), Expression::Call(_)));
        let is_early = is_simple
            && matches!(op, BinaryOp::Sub | BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr);
        let has_variable =
            !is_late && !is_early && any_term(&node.lhs, &|term| self.is_variable_in_memory(term));
        let is_float = left.scalar().is_float() || right.scalar().is_float();
        let has = |side, test: fn(&Ast) -> bool| any_term(side, &test);
        let either = |test: fn(&Ast) -> bool| has(&node.lhs, test) || has(&node.rhs, test);
        let is_rewritten = match op {
            // `-a + b` becomes `b - a`.
            BinaryOp::Add | BinaryOp::Sub if is_float => has(&node.lhs, is_negation),
            _ if is_float => has(&node.lhs, is_negation) && has(&node.rhs, is_negation),
            // `*p + a - *p` becomes `a`.
            _ if !has_pointer && has(&node.lhs, is_load) && has(&node.rhs, is_load) => true,
            // `a < b + 2` becomes `b + 1 >= a`.
            _ if op.is_test() && has(&node.rhs, is_sum) => true,
            // `-(a - b)` becomes `b - a`.
            BinaryOp::Sub if self.frame.surroundings != Surroundings::Plain => true,
            // `a * (b * 2)` becomes `b * a * 2`.
            BinaryOp::Mul if has(&node.rhs, is_product) => true,
            BinaryOp::Add | BinaryOp::Sub if !has_pointer => {
                either(is_negation) || has(&node.lhs, is_difference)
            }
            _ => either(is_negation),
        };
        is_rewritten
            || has_variable
            || has(&node.rhs, is_sequence)
            || (has_pointer && has(&node.lhs, is_sequence))
    }

    fn is_variable_in_memory(&self, node: &Ast) -> bool {
        matches!(&node.node, Expression::Identifier(name) if self.frame.usage.addressed.contains(&*name.node.name))
    }

    /// gcc reads a variable last only while it has the operation's type, so a conversion of the
    /// result that narrows the operation leaves the order open.
    pub fn note_conversion(&mut self, from: &Expr, to: Scalar) {
        if to.bytes() < from.scalar().bytes() {
            self.reopen_order_in(from);
        }
    }

    /// The place and the value of an assignment. `op` is that of a compound one.
    pub fn sides_of_assignment(
        &mut self,
        op: Option<BinaryOp>,
        node: &'a BinaryOperatorExpression,
    ) -> Result<(Place<'a>, Value<'a>)> {
        let surroundings = if op.is_some() { Surroundings::Repeated } else { self.frame.surroundings };
        let (mut place, effects) =
            self.nested(|this| this.surrounded(surroundings, |this| this.place(&node.lhs)))?;
        let waiting = self.frame.deferred.len();
        let mut right =
            self.evaluated(|this| this.negated(op == Some(BinaryOp::Sub), |this| this.value(&node.rhs)))?;
        let (Storage::Memory(address) | Storage::Bits(address, _)) = &mut place.storage else {
            self.frame.out.extend(effects.into_iter().chain(right.effects));
            return Ok((place, right.value));
        };
        let mut left = Evaluated { value: Value::Pointer(address.clone(), Ty::void()), effects };
        let has_effects = !right.effects.is_empty() || self.frame.deferred.len() > waiting;
        let (target, value) = match (self.target.is_clang, op) {
            _ if left.effects.is_empty() && right.effects.is_empty() => (left.value, right.value),
            (true, _) if matches!(right.value, Value::Record(..)) => self.one_then_other(left, right),
            (false, Some(_)) if !has_effects => {
                if any_term(&node.rhs, &|term| {
                    is_negation(term) || is_product(term) || is_sum(term) || is_sequence(term)
                }) {
                    self.note_open(&mut left, &mut right, None);
                }
                self.one_then_other(left, right)
            }
            (false, None) => {
                let is_direct = matches!(place.storage, Storage::Memory(_))
                    && right.value.ty().single() == place.ty.single();
                if may_become_bare(&node.rhs, &right.value, is_direct) {
                    self.note_open(&mut left, &mut right, None);
                }
                self.assigned_by_gcc(left, right, is_direct)
            }
            _ => {
                let (value, target) = self.one_then_other(right, left);
                (target, value)
            }
        };
        if let (Storage::Memory(address) | Storage::Bits(address, _), Value::Pointer(target, _)) =
            (&mut place.storage, target)
        {
            *address = target;
        }
        Ok((place, value))
    }

    /// gcc evaluates the right side first. But where that is a call or a load whose value needs no
    /// conversion, the left side comes between its operands and the call or load itself.
    fn assigned_by_gcc(
        &mut self,
        mut left: Evaluated<'a>,
        mut right: Evaluated<'a>,
        is_direct: bool,
    ) -> (Value<'a>, Value<'a>) {
        let call = position_of_call(&mut right).filter(|_| is_direct);
        let mut rest = right.effects.split_off(call.unwrap_or(right.effects.len()));
        self.frame.out.extend(right.effects);
        let mut value = right.value;

        if let Some(call) = rest.first_mut() {
            self.run_after_exprs(call.exprs_mut(), left.effects);
        } else if let [only] = &mut value.exprs_mut()[..]
            && is_direct
            && let ExprKind::Deref(address) = only.kind()
        {
            let mut address = address.clone();
            self.run_after_exprs(vec![&mut address], left.effects);
            **only = Expr::new(ExprKind::Deref(address), only.ty(), only.loc());
        } else {
            self.run_after(std::iter::once(&mut value), left.effects);
        }
        self.run_after(std::iter::once(&mut left.value), rest);
        (left.value, value)
    }

    fn note_open(
        &mut self,
        left: &mut Evaluated<'a>,
        right: &mut Evaluated<'a>,
        unless_narrowed: Option<Expr>,
    ) {
        let footprints = [left, right].map(|operand| self.footprint(&operand.effects, &mut operand.value));
        self.note_unordered(footprints, unless_narrowed);
    }
}

/// Where among its effects an operand makes the call whose very result it is.
fn position_of_call(operand: &mut Evaluated) -> Option<usize> {
    let position = operand.effects.iter().rposition(|stmt| matches!(stmt.kind, StmtKind::Call { .. }))?;
    let StmtKind::Call { results, .. } = &operand.effects[position].kind else { return None };
    let is_result = |expr: &Expr| expr.as_var().is_some_and(|var| results.contains(&var));
    let is_whole = match &operand.value {
        // The results are stored in a new object.
        Value::Record(address, _) => operand.effects[position..].iter().any(|stmt| {
            matches!(stmt.kind, StmtKind::Allocate { buffer, .. } if *address.kind() == ExprKind::Address(buffer))
        }),
        _ => operand.value.exprs_mut().iter().all(|expr| is_result(expr)),
    };
    is_whole.then_some(position)
}

/// The load of a left operand that gcc moves to the right: a variable, under an operator whose
/// operands it may swap, that needs no conversion.
fn late_variable(op: BinaryOp, node: &Ast, left: &Value, right: &Value) -> Option<Expr> {
    use BinaryOp::*;
    let (Value::Number(left, _), Value::Number(right, _)) = (left, right) else { return None };
    let operation = super::convert::common(left.scalar(), right.scalar());
    let keeps_type =
        (operation.bytes(), operation.is_float()) == (left.scalar().bytes(), left.scalar().is_float());
    let is_load = matches!((&node.node, left.kind()), (Expression::Identifier(_), ExprKind::Deref(_)));
    (is_load && keeps_type && (op.is_test() || matches!(op, Add | Mul | And | Or | Xor)))
        .then(|| left.clone())
}

/// Whether gcc may simplify a value that is no call or load to one that is, or the reverse.
fn may_become_bare(node: &Ast, value: &Value, is_direct: bool) -> bool {
    match (&node.node, value) {
        (_, Value::Complex(..)) | (Expression::Statement(_) | Expression::Comma(_), _) => true,
        (Expression::Call(call), _) => !matches!(call.node.callee.node, Expression::Identifier(_)),
        (Expression::Cast(cast), _) => !is_direct || matches!(cast.node.expression.node, Expression::Cast(_)),
        _ => false,
    }
}

/// Whether `test` holds of an expression or of any operand of its arithmetic, at any depth that
/// matters. Calls, subscripts and members are not entered.
fn any_term(node: &Ast, test: &dyn Fn(&Ast) -> bool) -> bool {
    const MOST_TERMS: usize = 200;
    let (mut waiting, mut seen) = (vec![node], 0);
    while let Some(node) = waiting.pop() {
        seen += 1;
        if test(node) || seen > MOST_TERMS {
            return true;
        }
        match &node.node {
            Expression::Cast(cast) => waiting.push(&cast.node.expression),
            Expression::Comma(list) => waiting.extend(list.last()),
            Expression::Conditional(choice) => {
                waiting.extend([&*choice.node.then_expression, &*choice.node.else_expression])
            }
            Expression::UnaryOperator(unary)
                if !matches!(
                    unary.node.operator.node,
                    UnaryOperator::Indirection | UnaryOperator::Address
                ) =>
            {
                waiting.push(&unary.node.operand);
            }
            Expression::BinaryOperator(binary) if plain_operator(&binary.node.operator.node).is_some() => {
                waiting.extend([&*binary.node.lhs, &*binary.node.rhs]);
            }
            _ => {}
        }
    }
    false
}

fn has_operator(node: &Ast, operators: &[BinaryOperator]) -> bool {
    matches!(&node.node, Expression::BinaryOperator(binary) if operators.contains(&binary.node.operator.node))
}

fn is_negation(node: &Ast) -> bool {
    matches!(&node.node, Expression::UnaryOperator(unary)
        if matches!(unary.node.operator.node, UnaryOperator::Minus | UnaryOperator::Complement))
}

fn is_load(node: &Ast) -> bool {
    match &node.node {
        Expression::UnaryOperator(unary) => unary.node.operator.node == UnaryOperator::Indirection,
        other => matches!(other, Expression::Member(_)) || has_operator(node, &[BinaryOperator::Index]),
    }
}

fn is_sum(node: &Ast) -> bool {
    has_operator(node, &[BinaryOperator::Plus, BinaryOperator::Minus])
}

fn is_difference(node: &Ast) -> bool {
    has_operator(node, &[BinaryOperator::Minus])
}

fn is_product(node: &Ast) -> bool {
    has_operator(node, &[BinaryOperator::Multiply, BinaryOperator::ShiftLeft])
}

/// gcc moves all but the last step of these before the whole operation. It makes `(f(), 0)` of `f() * 0`.
fn is_sequence(node: &Ast) -> bool {
    let is_zero = |node: &Ast| matches!(&node.node, Expression::Constant(it) if matches!(&it.node, Constant::Integer(it) if &*it.number == "0"));
    match &node.node {
        Expression::BinaryOperator(binary) => {
            let BinaryOperatorExpression { operator, lhs, rhs } = &binary.node;
            let absorbs = has_operator(node, &[BinaryOperator::Multiply, BinaryOperator::BitwiseAnd]);
            is_zero(lhs)
                || (absorbs && is_zero(rhs))
                || assignment_operator(&operator.node).is_some_and(|op| op.is_some())
        }
        other => matches!(other, Expression::Comma(_) | Expression::Statement(_)),
    }
}

//! How a function uses its names, found before it is lowered. Names that are spelt alike count as one.

use std::collections::HashSet;

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, Expression, Statement, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::expr::complex_part;
use super::operator::assignment_operator;

#[derive(Default)]
pub struct Usage<'a> {
    pub addressed: HashSet<&'a str>,
    pub assigned: HashSet<&'a str>,
    pub subscripted: HashSet<&'a str>,
    /// Whether a `goto` or a `switch` may land inside.
    pub has_labels: bool,
    pub returns_value: bool,
}

impl<'a> Usage<'a> {
    pub fn of(statement: &'a Node<Statement>) -> Self {
        let mut usage = Usage::default();
        usage.visit_statement(&statement.node, &statement.span);
        usage
    }

    pub fn may_change(&self, name: &str) -> bool {
        self.assigned.contains(name) || self.addressed.contains(name)
    }
}

fn variable(expression: &Expression) -> Option<&str> {
    match expression {
        Expression::Identifier(identifier) => Some(&identifier.node.name),
        _ => variable(&complex_part(expression)?.1.node),
    }
}

impl<'a> Visit<'a> for Usage<'a> {
    fn visit_unary_operator_expression(&mut self, unary: &'a UnaryOperatorExpression, span: &'a Span) {
        use UnaryOperator::*;
        match unary.operator.node {
            Address => self.addressed.extend(variable(&unary.operand.node)),
            PostIncrement | PostDecrement | PreIncrement | PreDecrement => {
                self.assigned.extend(variable(&unary.operand.node));
            }
            _ => {}
        }
        visit::visit_unary_operator_expression(self, unary, span);
    }

    fn visit_binary_operator_expression(&mut self, binary: &'a BinaryOperatorExpression, span: &'a Span) {
        if binary.operator.node == BinaryOperator::Index {
            self.subscripted.extend(variable(&binary.lhs.node));
        } else if assignment_operator(&binary.operator.node).is_some() {
            self.assigned.extend(variable(&binary.lhs.node));
        }
        visit::visit_binary_operator_expression(self, binary, span);
    }

    fn visit_statement(&mut self, statement: &'a Statement, span: &'a Span) {
        self.has_labels |= matches!(statement, Statement::Labeled(_));
        self.returns_value |= matches!(statement, Statement::Return(Some(_)));
        visit::visit_statement(self, statement, span);
    }
}

//! Moves parts of an expression into statements, where other statements can go before them.

use crate::ir::{BinaryOp, Block, Expr, ExprKind, Loc, Program, Scalar, Stmt};

/// What to move, and what takes its place.
pub trait Hoist {
    fn wants(&self, expr: &Expr) -> bool;
    /// Appends what must run before `expr`, whose operands are done, and returns its replacement.
    fn replace(&mut self, expr: Expr, program: &mut Program, out: &mut Block) -> Expr;
}

/// `expr` with each wanted node replaced. A lazy operator that holds one becomes a branch, so
/// that the statements run only when the node would have been evaluated.
pub fn hoist(expr: &Expr, rule: &mut dyn Hoist, program: &mut Program, out: &mut Block) -> Expr {
    let is_bool = expr.ty() == Scalar::Bool.into();
    let arms = match expr.kind() {
        ExprKind::Select(condition, then, otherwise) if !condition.ty().is_vector() => {
            Some((condition, [then.clone(), otherwise.clone()]))
        }
        ExprKind::Binary(BinaryOp::And, a, b) if is_bool => Some((a, [b.clone(), Expr::bool(false)])),
        ExprKind::Binary(BinaryOp::Or, a, b) if is_bool => Some((a, [Expr::bool(true), b.clone()])),
        _ => None,
    };
    let arms = arms.filter(|(_, arms)| arms.iter().any(|arm| arm.contains(&mut |part| rule.wants(part))));
    let Some((condition, arms)) = arms else {
        let node = expr.map_operands(&mut |operand| hoist(operand, rule, program, out));
        return if rule.wants(&node) { rule.replace(node, program, out) } else { node };
    };
    let condition = hoist(condition, rule, program, out);
    let chosen = program.new_var("chosen", expr.ty());
    let [then, otherwise] = arms.map(|arm| {
        let mut block = Block::new();
        let value = hoist(&arm, rule, program, &mut block);
        block.push(Stmt::assign(chosen, value, Loc::NONE));
        block
    });
    out.push(Stmt::branch(condition, then, otherwise, expr.loc()));
    program.read(chosen)
}

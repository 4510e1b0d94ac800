//! What several steps do to a loop.

use crate::analysis::dependence::Site;
use crate::ir::{
    BinaryOp, Block, BufferId, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, substitute,
};
use crate::schedule::syntax::LARGEST_NUMBER;
use crate::schedule::{Outcome, Refusal, Session};

/// The value of the variable in the last iteration, and less than `start` if there is none.
pub fn last_iteration(counted: &For) -> Expr {
    let step = Expr::index(counted.step);
    (counted.end.clone() - Expr::index(1) - counted.start.clone()).floor_div(step.clone()) * step
        + counted.start.clone()
}

/// The body for one value of the variable.
pub fn iteration(counted: &For, value: &Expr) -> Block {
    let mut body = counted.body.clone();
    substitute(&mut body, counted.var, value);
    body
}

/// Refuses a loop that an earlier step made vector, scalar or parallel.
pub fn require_plain(session: &Session, site: &Site) -> Outcome {
    let name = site.name(&session.program);
    match site.counted(&session.program).mode {
        LoopMode::Plain => Ok(()),
        _ => Err(Refusal::because(format!("put it before the step that chose how `{name}` runs"))),
    }
}

pub fn require_positive(size: i64) -> Outcome<i64> {
    let refusal = || Refusal::because(format!("a size must be from 1 to {LARGEST_NUMBER}"));
    Some(size).filter(|size| (1..=LARGEST_NUMBER).contains(size)).ok_or_else(refusal)
}

/// Puts each `wanted` load that a statement of the loop itself always does into a variable just
/// before that statement, and returns the positions of these assignments.
pub fn name_loads(program: &mut Program, site: &Site, wanted: &dyn Fn(usize, &Expr) -> bool) -> Vec<usize> {
    let (mut body, mut positions) = (Block::new(), Vec::new());
    for (at, mut stmt) in site.counted(program).body.clone().into_iter().enumerate() {
        let mut loads = Vec::new();
        if matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. }) {
            stmt.exprs().into_iter().for_each(|expr| certain_loads(expr, &mut loads));
        }
        for (name, load) in loads.into_iter().filter(|(_, load)| wanted(at, load)) {
            let var = program.new_var(format!("{}_value", program[name].name), load.ty());
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| (*part == load).then(|| program.read(var)));
            }
            positions.push(body.len());
            body.push(Stmt::assign(var, load, stmt.loc));
        }
        body.push(stmt);
    }
    site.counted_mut(program).body = body;
    positions
}

fn certain_loads(expr: &Expr, loads: &mut Vec<(BufferId, Expr)>) {
    match expr.kind() {
        ExprKind::Select(first, ..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _) => {
            certain_loads(first, loads)
        }
        ExprKind::Load(buffer, offset) if !offset.reads_memory() => {
            if !loads.iter().any(|(_, load)| load == expr) {
                loads.push((*buffer, expr.clone()));
            }
        }
        _ => expr.for_each_operand(&mut |operand| certain_loads(operand, loads)),
    }
}

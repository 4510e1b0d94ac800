//! Takes the first pass out of a loop that hands each later one a pointer or a subscript which follows
//! from its counters: the stages of a cascade work in place after the first, and the corner before
//! the first of a polygon is its last.
//!
//! ```text
//! from = x; loop { f(from); from = y }      =>   from = x; f(from); loop { from = y; f(from) }
//! j = n - 1; loop { f(x[j]); j = i; i++ }   =>   j = n - 1; f(x[j]); i++; loop { j = i - 1; f(x[j]); i++ }
//! ```

use std::collections::BTreeMap;

use crate::analysis::liveness::carried_vars;
use crate::analysis::values::last_values;
use crate::ir::{
    BinaryOp, Block, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, Vars, any_stmt,
    assigned_vars, count_stmts, rewrite_stmts, walk_exprs,
};
use crate::rewrite::Renaming;

const MOST_STATEMENTS: usize = 120;
const MOST_NODES: usize = 8;

/// Returns whether it took any out.
pub fn peel_first_passes(program: &mut Program) -> bool {
    let mut changed = false;
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Loop(body) = &mut stmt.kind
                && count_stmts(body) <= MOST_STATEMENTS
                && let resets = resets(program, body)
                && !resets.is_empty()
            {
                out.extend(Renaming::of(program, body).with_buffers(program, body).copy(body));
                body.splice(0..0, resets);
                changed = true;
            }
            out.push(stmt);
        })
    });
    changed
}

/// Assignments that give the pointers and subscripts what the pass before has left in them.
fn resets(program: &Program, body: &[Stmt]) -> Block {
    let (changing, last) = (assigned_vars(body), last_values(program, body, MOST_NODES));
    let earlier: BTreeMap<VarId, Expr> =
        last.iter().filter_map(|(var, next)| Some((*var, step_back(*var, next)?))).collect();
    let is_known = |part: &Expr| match part.kind() {
        ExprKind::Var(var) => !changing.contains(var) || earlier.contains_key(var),
        ExprKind::Address(buffer) => program[*buffer].kind == BufferKind::Slice,
        ExprKind::Binary(op, ..) => matches!(op, BinaryOp::Add | BinaryOp::Sub),
        kind => matches!(kind, ExprKind::Int(_) | ExprKind::Cast(_) | ExprKind::Advance(..)),
    };
    let (addressing, is_nest) = (addressing_vars(body), any_stmt(body, &mut Stmt::is_loop));
    let reset = |var: VarId| {
        let value = last
            .get(&var)
            .filter(|value| !value.uses(var) && !value.contains(&mut |part| !is_known(part)))?;
        let matters = if value.scalar() == Scalar::Pointer {
            is_nest || value.uses_any(&changing)
        } else {
            addressing.contains(&var)
        };
        matters.then(|| {
            Stmt::assign(var, value.rewrite(&mut |part| earlier.get(&part.as_var()?).cloned()), body[0].loc)
        })
    };
    carried_vars(body).into_iter().filter_map(reset).collect()
}

/// What a counter held a pass earlier, if `next` moves it by a constant.
fn step_back(var: VarId, next: &Expr) -> Option<Expr> {
    match next.kind() {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), own, step) if own.as_var() == Some(var) => {
            let inverse = if *op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
            step.as_int().map(|_| Expr::binary(inverse, own.clone(), step.clone()))
        }
        ExprKind::Advance(own, step, bytes) if own.as_var() == Some(var) => Some(Expr::new(
            ExprKind::Advance(own.clone(), Expr::long(-step.as_int()?), *bytes),
            next.ty(),
            next.loc(),
        )),
        _ => None,
    }
}

/// The variables that stand in a subscript.
fn addressing_vars(body: &[Stmt]) -> Vars {
    let mut vars = Vars::new();
    walk_exprs(body, &mut |part| {
        if let ExprKind::Advance(_, count, _) = part.kind() {
            count.walk(&mut |part| vars.extend(part.as_var()));
        }
    });
    vars
}

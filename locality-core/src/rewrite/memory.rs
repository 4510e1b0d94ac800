//! Sends accesses somewhere else: to another buffer, or to variables.

use std::collections::BTreeMap;

use crate::ir::{
    Block, BufferId, Expr, ExprKind, Program, Stmt, StmtKind, VarId, rewrite_exprs, rewrite_stmts,
};

/// Makes each access to `from` one to `to`, at the offset that `moved` gives. Checks stay as they are.
pub fn redirect(mut block: Block, from: BufferId, to: BufferId, moved: &dyn Fn(&Expr) -> Expr) -> Block {
    rewrite_exprs(&mut block, &mut |part| match part.kind() {
        ExprKind::Load(own, offset) if *own == from => {
            Some(Expr::load(to, moved(offset), part.ty(), part.loc()))
        }
        _ => None,
    });
    rewrite_stmts(block, &mut |mut stmt, out| {
        if let StmtKind::Store { buffer, offset, .. } | StmtKind::Prefetch { buffer, offset, .. } =
            &mut stmt.kind
            && *buffer == from
        {
            (*buffer, *offset) = (to, moved(offset));
        }
        out.push(stmt);
    })
}

/// Makes each load and store of these elements a use of its variable.
pub fn keep_in_variables(program: &Program, block: Block, vars: &BTreeMap<(BufferId, Expr), VarId>) -> Block {
    let var_of = |buffer: &BufferId, offset: &Expr| vars.get(&(*buffer, offset.clone())).copied();
    let mut block = rewrite_stmts(block, &mut |stmt, out| {
        let assigned = match &stmt.kind {
            StmtKind::Store { buffer, offset, value, .. } => var_of(buffer, offset).zip(Some(value.clone())),
            _ => None,
        };
        let loc = stmt.loc;
        out.push(assigned.map_or(stmt, |(var, value)| Stmt::assign(var, value, loc)));
    });
    rewrite_exprs(&mut block, &mut |part| match part.kind() {
        ExprKind::Load(buffer, offset) => var_of(buffer, offset).map(|var| program.read(var)),
        _ => None,
    });
    block
}

/// Sends each access to one of these elements to the buffer and offset that stand for it.
pub fn move_accesses(block: Block, places: &BTreeMap<(BufferId, Expr), (BufferId, Expr)>) -> Block {
    // Parents come first, since an offset is known by the loads that it had.
    fn moved(expr: &Expr, places: &BTreeMap<(BufferId, Expr), (BufferId, Expr)>) -> Expr {
        let place = match expr.kind() {
            ExprKind::Load(buffer, offset) => places.get(&(*buffer, offset.clone())),
            _ => None,
        };
        let load = place.map(|(buffer, offset)| Expr::load(*buffer, offset.clone(), expr.ty(), expr.loc()));
        load.as_ref().unwrap_or(expr).map_operands(&mut |operand| moved(operand, places))
    }
    rewrite_stmts(block, &mut |mut stmt, out| {
        if let StmtKind::Store { buffer, offset, .. } | StmtKind::Prefetch { buffer, offset, .. } =
            &mut stmt.kind
            && let Some(place) = places.get(&(*buffer, offset.clone()))
        {
            (*buffer, *offset) = place.clone();
        }
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = moved(expr, places));
        out.push(stmt);
    })
}

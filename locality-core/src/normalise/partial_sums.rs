//! Makes one sum of several that a loop was unrolled into, where they are integers and only their
//! total is ever read. The copies of the loop's body are then alike.
//!
//! ```text
//! a = 0; b = 0; loop { a += x[i]; b += x[i + 1] }; f(a + b)   =>   a = 0; b = 0; loop { a += x[i]; a += x[i + 1] }; f(a + b)
//! ```

use std::collections::BTreeMap;

use crate::analysis::reduction::operator;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Stmt, StmtKind, VarId, Vars, any_stmt, rewrite_stmts,
    walk_stmts,
};

pub fn join_partial_sums(program: &mut Program) {
    program.edit_bodies(|program, body| {
        let (mut reads, mut totals) = (BTreeMap::<VarId, u32>::new(), Vec::new());
        walk_stmts(&body, &mut |stmt| {
            let own = updated(program, stmt);
            for expr in stmt.exprs() {
                expr.walk(&mut |part| {
                    part.as_var()
                        .filter(|var| Some(*var) != own)
                        .into_iter()
                        .for_each(|var| *reads.entry(var).or_default() += 1)
                });
                find_totals(expr, own, &mut totals);
            }
        });
        totals.iter_mut().for_each(|parts| parts.retain(|var| reads[var] == 1));
        totals.retain(|parts| {
            parts.len() > 1 && is_looped(program, &body, parts) && are_set_together(program, &body, parts)
        });
        let firsts: BTreeMap<VarId, VarId> = totals
            .iter()
            .flat_map(|parts| parts.iter().filter_map(|var| Some((*var, *parts.first()?))))
            .collect();
        rewrite_stmts(body, &mut |stmt, out| match updated(program, &stmt)
            .and_then(|var| Some((var, *firsts.get(&var)?)))
        {
            Some((var, first)) => {
                out.push(Stmt::assign(first, stmt.exprs()[0].substitute(var, &program.read(first)), stmt.loc))
            }
            None => out.push(stmt),
        })
    });
}

/// The integer that a statement adds to.
fn updated(program: &Program, stmt: &Stmt) -> Option<VarId> {
    let StmtKind::Assign(var, value) = &stmt.kind else { return None };
    let is_integer = value.scalar().is_integer() && !value.ty().is_vector();
    (is_integer && operator(value, &program.read(*var)) == Some(BinaryOp::Add)).then_some(*var)
}

/// The variables, but for `own`, that are terms of each largest sum in `expr`.
fn find_totals(expr: &Expr, own: Option<VarId>, totals: &mut Vec<Vars>) {
    let (mut parts, mut open) = (Vars::new(), vec![expr]);
    while let Some(term) = open.pop() {
        match term.kind() {
            ExprKind::Binary(BinaryOp::Add, a, b) if term.scalar().is_integer() => open.extend([a, b]),
            ExprKind::Var(var) => parts.extend(Some(*var).filter(|var| Some(*var) != own)),
            _ => term.for_each_operand(&mut |operand| find_totals(operand, own, totals)),
        }
    }
    totals.extend((parts.len() > 1).then_some(parts));
}

/// Whether one loop's body adds to all of them, from memory.
fn is_looped(program: &Program, body: &Block, parts: &Vars) -> bool {
    let adds_data = |stmt: &&Stmt| stmt.exprs().iter().any(|value| value.reads_memory() || value.size() > 3);
    any_stmt(
        body,
        &mut |stmt| matches!(&stmt.kind, StmtKind::Loop(inner) if parts.is_subset(&inner.iter().filter(adds_data).filter_map(|it| updated(program, it)).collect())),
    )
}

/// Whether every other assignment to one of them stands in a run of assignments that sets them all.
fn are_set_together(program: &Program, block: &Block, parts: &Vars) -> bool {
    let is_plain = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.uses_any(parts));
    block.split(|stmt| !is_plain(stmt)).all(|run| {
        let set: Vars =
            run.iter().flat_map(Stmt::defined_vars).copied().filter(|var| parts.contains(var)).collect();
        set.is_empty() || set == *parts
    }) && block.iter().filter(|stmt| !is_plain(stmt)).all(|stmt| {
        let sets_one =
            stmt.defined_vars().iter().any(|var| parts.contains(var)) && updated(program, stmt).is_none();
        !sets_one && stmt.blocks().into_iter().all(|inner| are_set_together(program, inner, parts))
    })
}

//! Gives each kind of leaf of a recursion a copy in which its sizes are constants. Most calls are
//! leaves, and their loops are then too short to need more than a few tests.
//!
//! ```text
//! if m == 1  copy(p)  else  recurse             if m == 1 && p == 2  copy(2); two(1); return
//! if p == 2  two(m)  else if p == 3  ...   =>   if m == 1 && p == 3  copy(3); three(1); return
//!                                               as before
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, FunctionId, Program, Stmt, StmtKind, VarId, any_stmt, assigned_vars,
    count_stmts, falls_through, rewrite_exprs, walk_stmts,
};
use crate::rewrite::{fold, relabelled};

/// What one function may gain.
const MOST_STATEMENTS: usize = 400;

pub fn copy_leaf_cases(program: &mut Program) {
    for id in (1..program.functions.len() as u32).map(FunctionId) {
        let body = program[id].body.clone();
        let Some((start, cases)) = cases(&body, id).filter(|_| program[id].results.is_empty()) else {
            continue;
        };
        let (mut copies, mut room, loc) = (Block::new(), MOST_STATEMENTS, body[start].loc);
        for constants in cases {
            let mut copy = relabelled(program, &body[start..]);
            rewrite_exprs(&mut copy, &mut |part| constants.get(&part.as_var()?).cloned());
            let mut copy = fold(copy);
            let is_plain = !any_stmt(&copy, &mut |stmt| {
                matches!(stmt.kind, StmtKind::Call { .. } | StmtKind::Allocate { .. })
            });
            let Some(left) = room.checked_sub(count_stmts(&copy)).filter(|_| is_plain) else { continue };
            room = left;
            copy.extend(falls_through(&copy).then(|| StmtKind::Return(Vec::new()).at(loc)));
            let tests = constants.into_iter().map(|(var, value)| program.read(var).equals(value));
            copies.push(Stmt::when(Expr::all(tests), copy, loc));
        }
        program[id].body.splice(start..start, copies);
    }
}

/// The variable and the constant of `if var == constant`.
fn tested(stmt: &Stmt) -> Option<(VarId, Expr)> {
    let StmtKind::If { condition, .. } = &stmt.kind else { return None };
    let ExprKind::Binary(BinaryOp::Eq, var, value) = condition.kind() else { return None };
    value.as_int().and(Some((var.as_var()?, value.clone())))
}

/// The values of each kind of leaf, and the position from which they stay as they are.
fn cases(body: &[Stmt], id: FunctionId) -> Option<(usize, Vec<BTreeMap<VarId, Expr>>)> {
    let recurses = |block: &[Stmt]| {
        any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::Call { function, .. } if function == id))
    };
    let fork = body.iter().position(|stmt| recurses(std::slice::from_ref(stmt)))?;
    let (size, least) = tested(&body[fork]).filter(|_| !recurses(body[fork].blocks()[0]))?;
    let changing = assigned_vars(&body[fork..]);
    let mut choices = BTreeMap::<VarId, BTreeSet<Expr>>::new();
    walk_stmts(&body[fork + 1..], &mut |stmt| {
        if let Some((var, value)) = tested(stmt).filter(|(var, _)| *var != size && !changing.contains(var)) {
            choices.entry(var).or_default().insert(value);
        }
    });
    let (kind, values) =
        choices.into_iter().max_by_key(|(_, values)| values.len()).filter(|_| !changing.contains(&size))?;
    let sets_either =
        |stmt: &Stmt| assigned_vars(std::slice::from_ref(stmt)).iter().any(|var| [size, kind].contains(var));
    let start = body.iter().rposition(sets_either).map_or(0, |last| last + 1);
    Some((
        start,
        values.into_iter().map(|value| BTreeMap::from([(size, least.clone()), (kind, value)])).collect(),
    ))
}

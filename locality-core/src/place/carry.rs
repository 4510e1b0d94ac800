//! Keeps the last few stores of a recurrence in variables. A C compiler does that for `x[i - 1]`,
//! but not once a view hides that it is the element which the last iteration stored.

use super::sites::sites_in;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{
    BinaryOp, Block, BufferId, Expr, ExprKind, For, Program, Stmt, StmtKind, assigned_vars, rewrite_exprs,
    rewrite_stmts, walk_stmts,
};

/// How many iterations back a value may be from.
const FURTHEST: i128 = 4;

/// Reading an element of `buffer` must give what was last written to it.
pub fn carry_recurrences(program: &mut Program, buffer: BufferId) {
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| match &stmt.kind {
            StmtKind::For(counted) => out.push(carried(counted, buffer, program).unwrap_or(stmt)),
            _ => out.push(stmt),
        })
    });
}

/// Visits the loads that every evaluation of `expr` makes.
fn each_sure_load(expr: &Expr, visit: &mut dyn FnMut(BufferId, &Expr)) {
    match expr.kind() {
        ExprKind::Select(first, ..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _) => {
            each_sure_load(first, visit)
        }
        ExprKind::Load(buffer, offset) if !expr.ty().is_vector() => visit(*buffer, offset),
        _ => expr.for_each_operand(&mut |operand| each_sure_load(operand, visit)),
    }
}

/// The position in the body of its only store to `buffer`, and that store's offset, if every
/// iteration makes it and runs to its end.
fn only_store(counted: &For, buffer: BufferId, program: &Program) -> Option<(usize, Poly)> {
    let mut is_plain = true;
    walk_stmts(&counted.body, &mut |stmt| {
        is_plain &= matches!(
            stmt.kind,
            StmtKind::Assign(..) | StmtKind::Store { mask: None, .. } | StmtKind::If { .. }
        );
    });
    let sites =
        if is_plain { sites_in(program, &counted.body, buffer, &Facts::default()) } else { Vec::new() };
    let mut stores = sites.iter().filter(|site| site.is_store);
    let store = stores.next().filter(|store| store.lanes == 1 && stores.next().is_none())?;
    let (offset, assigned) = (store.offset.clone()?, assigned_vars(&counted.body));
    let is_steady = !offset.atoms().any(Expr::reads_memory) && !assigned.iter().any(|var| offset.uses(*var));
    Some((counted.body.iter().position(|stmt| is_steady && std::ptr::eq(stmt, store.stmt))?, offset))
}

fn carried(counted: &For, buffer: BufferId, program: &mut Program) -> Option<Stmt> {
    let (position, stored) = only_store(counted, buffer, program)?;
    let step = stored.linear_in(counted.var)?.0.as_constant().filter(|slope| *slope != 0)?
        * i128::from(counted.step);
    let age = |loaded: BufferId, offset: &Expr| {
        let distance =
            (stored.clone() - Poly::of(Some(offset).filter(|_| loaded == buffer)?)).as_constant()?;
        Some(distance / step).filter(|age| distance % step == 0 && (1..=FURTHEST).contains(age))
    };
    let mut oldest = None;
    for expr in counted.body.iter().flat_map(Stmt::exprs) {
        each_sure_load(expr, &mut |loaded, offset| oldest = oldest.max(age(loaded, offset)));
    }
    let (element, loc) = (program[buffer].element, counted.body[position].loc);
    let name = program[buffer].name.clone();
    let vars: Vec<_> =
        (0..=oldest?).map(|age| program.new_var(format!("{name}_back{age}"), element)).collect();

    let mut body = counted.body.clone();
    rewrite_exprs(&mut body, &mut |expr| match expr.kind() {
        ExprKind::Load(loaded, offset) if !expr.ty().is_vector() => {
            Some(program.read(*vars.get(age(*loaded, offset)? as usize)?))
        }
        _ => None,
    });
    if let StmtKind::Store { value, .. } = &mut body[position].kind {
        let newest = Stmt::assign(vars[0], std::mem::replace(value, program.read(vars[0])), loc);
        body.insert(position, newest);
    }
    body.extend(vars.windows(2).rev().map(|pair| Stmt::assign(pair[1], program.read(pair[0]), loc)));
    let first = stored.substitute(counted.var, &Poly::of(&counted.start));
    let preload = |(age, var): (i128, _)| {
        Stmt::assign(var, Expr::load(buffer, (first.clone() - age * step).to_expr(), element, loc), loc)
    };
    let mut whole: Block = (1..).zip(vars[1..].iter().copied()).map(preload).collect();
    whole.push(For { body, ..counted.clone() }.at(loc));
    Some(Stmt::branch(counted.start.clone().less(counted.end.clone()), whole, Vec::new(), loc))
}

//! Keeps the last few stores of a recurrence in variables. A C compiler does that for `x[i - 1]`,
//! but not for vectors, nor once a view hides which element that is or a store to scratch might have changed it.
//!
//! ```text
//! for i in 1..n            =>   last = x[0]
//!     x[i] = f(x[i - 1])        for i in 1..n  { last = f(last); x[i] = last }
//! ```

use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::analysis::uses::uses_in;
use crate::ir::ExprKind;
use crate::ir::any_expr;
use crate::ir::{
    Access, Block, BufferId, Expr, For, Program, Stmt, StmtKind, accesses, any_stmt, assigned_vars,
    rewrite_stmts,
};
use crate::rewrite::keep_in_variables;

/// How many iterations back a value may be from.
const FURTHEST: i128 = 4;

/// Reading an element of `buffer` must give what was last written to it.
pub fn carry_recurrences(program: &mut Program, block: Block, buffer: BufferId) -> Block {
    rewrite_stmts(block, &mut |stmt, out| match &stmt.kind {
        StmtKind::For(counted) => out.push(carried(counted, buffer, program).unwrap_or(stmt)),
        _ => out.push(stmt),
    })
}

/// The position in the body of its only store to `buffer`, and that store's offset, if every
/// iteration makes it and runs to its end.
fn only_store(counted: &For, buffer: BufferId, program: &Program) -> Option<(usize, Poly)> {
    let is_plain = !any_stmt(&counted.body, &mut |stmt| {
        !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { mask: None, .. } | StmtKind::If { .. })
    });
    let sites =
        if is_plain { uses_in(program, &counted.body, buffer, &Facts::default()) } else { Vec::new() };
    let mut stores = sites.iter().filter(|site| site.is_store);
    let store = stores.next().filter(|_| stores.next().is_none())?;
    let (offset, assigned) = (store.offset.clone()?, assigned_vars(&counted.body));
    let is_fixed =
        !offset.atoms().any(Expr::reads_memory) && !offset.atoms().any(|atom| atom.uses_any(&assigned));
    Some((counted.body.iter().position(|stmt| is_fixed && std::ptr::eq(stmt, store.stmt))?, offset))
}

fn carried(counted: &For, buffer: BufferId, program: &mut Program) -> Option<Stmt> {
    let (position, stored) = only_store(counted, buffer, program)?;
    let step = stored.linear_in(counted.var)?.0.as_constant().filter(|slope| *slope != 0)?
        * i128::from(counted.step);
    let element = counted.body[position].accesses().pop()?.ty;
    (element.scalar == program[buffer].element && i128::from(element.lanes) <= step.abs()).then_some(())?;
    let age = |load: &Access| {
        let distance = (load.buffer == buffer && load.ty == element && !load.offset.ty().is_vector())
            .then(|| stored.exceeds(&Poly::of(&load.offset)))??;
        Some(distance / step).filter(|age| distance % step == 0 && (1..=FURTHEST).contains(age))
    };
    let ages: Vec<i128> = counted
        .body
        .iter()
        .flat_map(Stmt::exprs)
        .flat_map(Expr::sure_loads)
        .filter_map(|load| age(&load))
        .collect();
    // A recurrence that reaches back a whole vector runs in lanes.
    let is_near = |age: &i128| step != 1 || age * i128::from(program[buffer].element.bytes()) < 16;
    let oldest = ages.iter().copied().max().filter(|_| ages.iter().any(is_near));
    let loc = counted.body[position].loc;
    let name = program[buffer].name.clone();
    let vars: Vec<_> =
        (0..=oldest?).map(|age| program.new_var(format!("{name}_back{age}"), element)).collect();

    let held = |load: Access| Some(((buffer, load.offset.clone()), *vars.get(age(&load)? as usize)?));
    let is_other_type = |load: &Access| load.buffer == buffer && load.ty != element;
    (!accesses(&counted.body).iter().any(is_other_type)
        && !any_expr(&counted.body, &mut |part| matches!(part.kind(), ExprKind::Masked(..))))
    .then_some(())?;
    let mut body = keep_in_variables(
        program,
        counted.body.clone(),
        &accesses(&counted.body).into_iter().filter_map(held).collect(),
    );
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

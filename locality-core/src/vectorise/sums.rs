//! A sum that was unrolled by hand into several variables keeps its order with one in each lane.
//!
//! ```text
//! for i by 2  { a += x[i]; b += x[i + 1] }   =>   for i by 2  (a, b) += x[i..]
//! ```

use crate::analysis::pack::pack;
use crate::ir::{
    Block, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, VarId, Vars, any_expr, assigned_vars,
};
use crate::target::Isa;

/// The loop with its variables in one vector, if it does nothing but update each from its own field.
pub fn side_by_side(program: &mut Program, counted: &For, isa: Isa, loc: Loc) -> Option<Block> {
    let updates = counted.body.iter().map(|stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if value.scalar().is_float() && value.uses(*var) => Some((*var, value)),
        _ => None,
    });
    let updates: Vec<(VarId, &Expr)> = updates.collect::<Option<_>>()?;
    let (sums, count) = (assigned_vars(&counted.body), updates.len() as u32);
    let scalar = updates.first()?.1.ty();
    let is_alone = |(var, value): &(VarId, &Expr)| {
        value.ty() == scalar && !value.uses_any(&(&sums - &Vars::from([*var])))
    };
    let fits = count.is_power_of_two() && (16..=isa.vector_bytes()).contains(&(count * scalar.bytes()));
    let is_plain =
        !scalar.is_vector() && !any_expr(&counted.body, &mut |part| part.is_lazy() || part.may_trap());
    if !fits || !is_plain || sums.len() != updates.len() || !updates.iter().all(is_alone) {
        return None;
    }
    let var = program.new_var("sums", scalar.scalar.lanes(count));
    let lanes =
        || (0..).zip(&updates).map(|(lane, (own, value))| (program.read(var).lane(lane), *own, *value));
    let next = pack(&lanes().map(|(lane, own, value)| value.substitute(own, &lane)).collect::<Vec<_>>());
    if next.contains(&mut |part| matches!(part.kind(), ExprKind::Vector(_))) {
        return None;
    }
    let first = Expr::vector(lanes().map(|(_, own, _)| program.read(own)).collect());
    let body = vec![Stmt::assign(var, next, loc)];
    let mut out = vec![Stmt::assign(var, first, loc), For { body, ..counted.clone() }.at(loc)];
    out.extend(lanes().map(|(lane, own, _)| Stmt::assign(own, lane, loc)));
    Some(out)
}

//! Several float sums keep their order with one in each lane.
//!
//! ```text
//! for i by 2  { a += x[i]; b += x[i + 1] }   =>   for i by 2  (a, b) += x[i..]
//! ```

use super::shuffle::transpose;
use crate::analysis::liveness::carried_vars;
use crate::analysis::pack::pack;
use crate::analysis::poly::canonical;
use crate::analysis::values::last_values;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Stmt, StmtKind, VarId, Vars, any_expr,
    assigned_vars,
};
use crate::rewrite::copy;
use crate::target::Isa;

const MOST_NODES_OF_A_TERM: usize = 400;

/// Each carried variable with its next value, in the order of the body, if that only works out such floats.
fn updates(program: &Program, body: &[Stmt]) -> Option<Vec<(VarId, Expr)>> {
    let assigned = body.iter().map(|stmt| match stmt.kind {
        StmtKind::Assign(var, _) => Some(var),
        _ => None,
    });
    let assigned: Vec<VarId> = assigned.collect::<Option<_>>()?;
    if any_expr(body, &mut |part| part.is_lazy() || part.may_trap() || part.ty().is_vector()) {
        return None;
    }
    let (mut sums, mut values) = (carried_vars(body), last_values(program, body, MOST_NODES_OF_A_TERM));
    let update = |var: VarId| Some((var, values.remove(&var).filter(|value| value.scalar().is_float())?));
    assigned.into_iter().filter(|var| sums.remove(var)).map(update).collect()
}

/// One vector of these lanes, if it takes no scalar steps.
fn whole(lanes: &[Expr], isa: Isa) -> Option<Expr> {
    let bytes = lanes.len() as u32 * lanes.first()?.ty().bytes();
    let fits = lanes.len().is_power_of_two() && (16..=isa.vector_bytes()).contains(&bytes);
    let vector = (fits && lanes.iter().all(|lane| lane.ty() == lanes[0].ty())).then(|| pack(lanes))?;
    (!vector.contains(&mut |part| matches!(part.kind(), ExprKind::Vector(_)))).then_some(vector)
}

/// `run` with the variables in the lanes of `vector`.
fn in_lanes_of(program: &Program, vector: VarId, vars: &[VarId], run: Stmt) -> Block {
    let (first, loc) = (Expr::vector(vars.iter().map(|var| program.read(*var)).collect()), run.loc);
    let mut out = vec![Stmt::assign(vector, first, loc), run];
    out.extend((0..).zip(vars).map(|(lane, var)| Stmt::assign(*var, program.read(vector).lane(lane), loc)));
    out
}

/// The loop with its sums in one vector, if it updates each from its own field. `live` is read after it.
pub fn side_by_side(program: &mut Program, counted: &For, live: &Vars, isa: Isa, loc: Loc) -> Option<Block> {
    let updates = updates(program, &counted.body)?;
    let vars = Vec::from_iter(updates.iter().map(|(var, _)| *var));
    let sums = Vars::from_iter(vars.iter().copied());
    let is_alone =
        |(var, value): &(VarId, Expr)| value.uses(*var) && !value.uses_any(&(&sums - &Vars::from([*var])));
    let count = Some(vars.len() as u32).filter(|count| *count > 1 && count.is_power_of_two())?;
    let ty = program[vars[0]].ty;
    if !updates.iter().all(|update| is_alone(update) && update.1.ty() == ty)
        || !(&assigned_vars(&counted.body) - &sums).is_disjoint(live)
    {
        return None;
    }
    let vector = program.new_var("sums", ty.scalar.lanes(count));
    let lanes = (0..)
        .zip(&updates)
        .map(|(lane, (own, value))| value.substitute(*own, &program.read(vector).lane(lane)));
    let body = vec![Stmt::assign(vector, whole(&Vec::from_iter(lanes), isa)?, loc)];
    Some(in_lanes_of(program, vector, &vars, For { body, ..counted.clone() }.at(loc)))
}

/// The loop once for each of `bodies`, which share nothing that they assign, all in step.
pub fn in_lockstep(program: &mut Program, counted: &For, bodies: &[Block], isa: Isa, loc: Loc) -> Block {
    let jammed = For { body: bodies.concat(), mode: LoopMode::Few, ..counted.clone() };
    transposed(program, &jammed, isa, loc).unwrap_or_else(|| vec![jammed.at(loc)])
}

/// Works out some neighbouring terms of each sum in a vector, and transposes those to add them in order.
fn transposed(program: &mut Program, jammed: &For, isa: Isa, loc: Loc) -> Option<Block> {
    let updates = updates(program, &jammed.body)?;
    let vars = Vec::from_iter(updates.iter().map(|(var, _)| *var));
    let (sums, count) = (Vars::from_iter(vars.iter().copied()), vars.len() as i64);
    let row = |(var, value): &(VarId, Expr)| {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), sum, term) = value.kind() else {
            return None;
        };
        let at = |ahead| term.substitute(jammed.var, &(program.read(jammed.var) + Expr::index(ahead)));
        let row = whole(&Vec::from_iter((0..count).map(at)), isa)?;
        let has_integers = row.contains(&mut |part| part.ty().is_vector() && !part.scalar().is_float());
        (sum.as_var() == Some(*var) && !term.uses_any(&sums) && !has_integers).then_some((*op, row))
    };
    let rows: Vec<(BinaryOp, Expr)> = updates.iter().map(row).collect::<Option<_>>()?;
    let (op, ty) = rows.first().map(|(op, row)| (*op, row.ty()))?;
    if rows.iter().any(|(own, row)| (*own, row.ty()) != (op, ty)) {
        return None;
    }
    let (vector, mut group) = (program.new_var("sums", ty), Block::new());
    let mut named = |value: Expr| program.define("terms".to_owned(), value, loc, &mut group);
    let rows = rows.into_iter().map(|(_, row)| named(row)).collect();
    let total = transpose(rows, &mut named)
        .into_iter()
        .fold(program.read(vector), |sum, terms| Expr::binary(op, sum, terms));
    group.push(Stmt::assign(vector, total, loc));
    // A last scalar iteration leaves the other variables as they should be.
    let kept = Expr::index(i64::from(assigned_vars(&jammed.body) != sums));
    let whole_groups = (jammed.trips() - kept).floor_div(Expr::index(count)).greater(Expr::index(0));
    let middle = canonical(&(jammed.start.clone() + whole_groups * Expr::index(count)));
    let groups = For { end: middle.clone(), step: count, body: group, ..jammed.clone() }.at(loc);
    let rest = copy(program, &[For { start: middle, ..jammed.clone() }.at(loc)]);
    Some([in_lanes_of(program, vector, &vars, groups), rest].concat())
}

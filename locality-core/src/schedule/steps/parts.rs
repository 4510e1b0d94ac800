//! What several steps do to a loop.

use std::collections::BTreeSet;

use crate::analysis::dependence::Site;
use crate::ir::{
    Block, BufferId, Expr, ExprKind, For, LoopMode, Program, Stmt, StmtKind, any_expr, any_stmt, substitute,
};
use crate::schedule::reference::Reference;
use crate::schedule::refusal::mistake;
use crate::schedule::speculate::certain_parts;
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

/// Whether the block holds only counted loops, branches, assignments and stores, all on scalars.
pub fn is_scalar_arithmetic(block: &[Stmt]) -> bool {
    use StmtKind::{Assign, For, If, Store};
    !any_stmt(block, &mut |stmt| !matches!(stmt.kind, Assign(..) | Store { .. } | If { .. } | For(_)))
        && !any_expr(block, &mut |part| part.ty().is_vector())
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
        for (name, load) in certain_loads(&stmt).into_iter().filter(|(_, load)| wanted(at, load)) {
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

/// The loads that a plain statement always does, at subscripts that need no other; without repeats.
fn certain_loads(stmt: &Stmt) -> Vec<(BufferId, Expr)> {
    let is_plain = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. });
    let mut loads = Vec::new();
    for part in stmt.exprs().into_iter().filter(|_| is_plain).flat_map(certain_parts) {
        if let ExprKind::Load(buffer, offset) = part.kind()
            && !offset.reads_memory()
            && loads.iter().all(|(_, load)| load != part)
        {
            loads.push((*buffer, part.clone()));
        }
    }
    loads
}

/// The loads and stores in `region` of the buffer with this name, each with its statement.
pub fn references_to(name: &str, region: &Site, program: &Program) -> Outcome<Vec<(Site, Reference)>> {
    let mut all = Vec::new();
    for site in region.search(program, &|_| true) {
        all.extend(Reference::of(site.stmt(program)).into_iter().map(|own| (site.clone(), own)));
    }
    let names: BTreeSet<&str> = all.iter().map(|(_, own)| &*program[own.buffer].name).collect();
    if !names.contains(name) {
        return Err(mistake(format!("the loop does not use `{name}`")).suggest(name, names).into());
    }
    all.retain(|(_, own)| program[own.buffer].name == name);
    Ok(all)
}

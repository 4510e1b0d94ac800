//! What several steps do to a loop.

use std::collections::BTreeSet;

use crate::ir::{Access, Block, Expr, LoopMode, Program, Site, Stmt, StmtKind};
use crate::request::{LARGEST_NUMBER, mistake};
use crate::schedule::{Outcome, Refusal, Session};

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
pub fn name_loads(program: &mut Program, site: &Site, wanted: &dyn Fn(usize, &Access) -> bool) -> Vec<usize> {
    let (mut body, mut positions) = (Block::new(), Vec::new());
    for (at, mut stmt) in site.counted(program).body.clone().into_iter().enumerate() {
        for access in plain_loads(&stmt).into_iter().filter(|load| wanted(at, load)) {
            let (var, load) = (
                program.new_var(format!("{}_value", program[access.buffer].name), access.ty),
                access.load(stmt.loc),
            );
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
fn plain_loads(stmt: &Stmt) -> BTreeSet<Access> {
    let is_plain = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. });
    let loads = stmt.exprs().into_iter().filter(|_| is_plain).flat_map(Expr::sure_loads);
    loads.filter(|load| !load.offset.reads_memory()).collect()
}

/// The loads and stores in `region` of the buffer with this name, each with its statement.
pub fn references_to(name: &str, region: &Site, program: &Program) -> Outcome<Vec<(Site, Access)>> {
    let mut all = Vec::new();
    for site in region.search(program, &|_| true) {
        all.extend(site.stmt(program).accesses().into_iter().map(|own| (site.clone(), own)));
    }
    let names: BTreeSet<&str> = all.iter().map(|(_, own)| &*program[own.buffer].name).collect();
    if !names.contains(name) {
        return Err(mistake(format!("the loop does not use `{name}`")).suggest(name, names).into());
    }
    all.retain(|(_, own)| program[own.buffer].name == name);
    Ok(all)
}

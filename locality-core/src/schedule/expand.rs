//! Gives each iteration a copy of a variable or a local array that it had to itself.

use super::{Outcome, Refusal, Session};
use crate::analysis::bounds::{least, longest_run};
use crate::analysis::dependence::{Place, Region, facts_at};
use crate::analysis::facts::{OverflowTests, floor_div};
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, For, Loc, Program, Scalar, Site, Stmt, StmtKind, VarId, rewrite_stmts,
    substitute, walk_stmts,
};
use crate::rewrite::redirect;

/// Rewrites the uses of `place` at `site`, where every statement keeps its position, and returns
/// the allocation that must come before them.
pub(super) fn expand(session: &mut Session, site: &Site, place: Place) -> Outcome<Stmt> {
    let name = place.name(&session.program).to_owned();
    let cannot = |why: &str| Refusal::because(format!("each iteration would need a copy of `{name}`, {why}"));
    if !session.may_allocate() {
        return Err(cannot("and `strategy: fuse` allows no scratch memory"));
    }
    let program = &mut session.program;
    let (length, zeroed) = one_copy(program, site, place).ok_or_else(|| cannot("whose size varies"))?;
    let (copy, total) =
        copies(program, site, place, &length).ok_or_else(|| cannot("and their number has no bound"))?;
    let mut block = site.stmts(program).to_vec();
    let buffer = match place {
        Place::Var(var) => expand_var(program, &mut block, var, copy),
        Place::Buffer(buffer) => expand_buffer(&mut block, buffer, copy * length),
    };
    site.replace(program, block);
    Ok(StmtKind::Allocate { buffer, length: total, zeroed }.at(site.stmt(program).loc))
}

/// The length of what one iteration has, and whether it starts as zero.
fn one_copy(program: &Program, site: &Site, place: Place) -> Option<(Expr, bool)> {
    let mut allocations = Vec::new();
    walk_stmts(site.stmts(program), &mut |stmt| match &stmt.kind {
        StmtKind::Allocate { buffer, length, zeroed } if place == Place::Buffer(*buffer) => {
            allocations.push((length.clone(), *zeroed));
        }
        _ => {}
    });
    match (place, &allocations[..]) {
        (Place::Var(var), _) => (!program[var].ty.is_vector()).then(|| (Expr::index(1), false)),
        (Place::Buffer(buffer), [only]) if program[buffer].kind == BufferKind::Local => {
            (only.0.scalar() == Scalar::Index && Region::of(program, site).is_fixed(&only.0))
                .then(|| only.clone())
        }
        _ => None,
    }
}

/// The number of an iteration's copy, and the length of all copies together.
fn copies(program: &mut Program, site: &Site, place: Place, length: &Expr) -> Option<(Expr, Expr)> {
    let region = Region::of(program, site);
    let access = region
        .accesses
        .iter()
        .filter(|access| access.place == place)
        .min_by_key(|access| access.private_depth)?;
    let private = &access.loops[..access.private_depth];
    let around = access.site.outer_loops(program);
    let around = around.iter().map(|outer| outer.counted(program));
    let loops: Vec<&For> = around.filter(|counted| private.contains(&counted.var)).collect();
    let facts = facts_at(program, site);
    let (mut copy, mut total) = (Poly::default(), length.clone());
    for counted in &loops {
        let fixed =
            |bound: Option<Poly>| bound.filter(|bound| bound.atoms().all(|atom| region.is_fixed(atom)));
        let longest = |from: &Poly| fixed(longest_run(&from.to_expr(), &counted.end, &loops));
        let (start, step) = (Poly::of(&counted.start), Poly::constant(counted.step));
        let is_short = longest(&start)?.as_constant().is_some();
        let origin = if is_short || counted.step > 1 { start } else { fixed(least(&start, &loops, &facts))? };
        let count = floor_div(&(longest(&origin)? - 1), &step) + 1;
        copy = copy * count.clone() + floor_div(&(Poly::var(counted.var) - origin), &step);
        total = total * facts.simplify(&count.to_expr().greater(Expr::index(0)));
    }
    let mut overflow = OverflowTests::default();
    overflow.cover(&total, &facts);
    let tests = Expr::all(overflow.take_tests());
    // A count that depends on an outer loop is the number of iterations of loops that do run.
    if facts.is_known_at_entry(&tests) {
        program.require(tests, "the length of scratch does not overflow");
    } else if Poly::of(&total).degree() > 2 {
        return None;
    }
    Some((copy.to_expr(), total))
}

fn expand_var(program: &mut Program, block: &mut Block, var: VarId, copy: Expr) -> BufferId {
    let scalar = program[var].ty.scalar;
    let element = match scalar {
        Scalar::Bool => Scalar::U8,
        Scalar::Index => Scalar::I64,
        _ => scalar,
    };
    let buffer = program.new_buffer(program[var].name.clone(), element, BufferKind::Local);
    let load = Expr::load(buffer, copy.clone(), element, Loc::NONE).cast(scalar);
    substitute(block, var, &load);
    *block = rewrite_stmts(std::mem::take(block), &mut |stmt, out| match stmt.kind {
        StmtKind::Assign(own, value) if own == var => {
            out.push(Stmt::store(buffer, copy.clone(), value.cast(element), stmt.loc))
        }
        _ => out.push(stmt),
    });
    buffer
}

fn expand_buffer(block: &mut Block, buffer: BufferId, base: Expr) -> BufferId {
    let moved = |offset: &Expr| base.clone().splat(offset.ty().lanes) + offset.clone();
    *block =
        rewrite_stmts(redirect(std::mem::take(block), buffer, buffer, &moved), &mut |stmt, out| match stmt
            .kind
        {
            // An empty branch holds the position until the step is over.
            StmtKind::Allocate { buffer: own, .. } if own == buffer => {
                out.push(Stmt::branch(Expr::bool(false), Vec::new(), Vec::new(), stmt.loc));
            }
            _ => out.push(stmt),
        });
    buffer
}

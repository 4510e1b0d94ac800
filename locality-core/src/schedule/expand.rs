//! Gives each iteration a copy of a variable or a local array that it had to itself.

use super::{Outcome, Refusal, Session};
use crate::analysis::dependence::{Place, Region, Site, facts_at};
use crate::analysis::facts::{Shield, floor_div};
use crate::analysis::poly::Poly;
use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, For, Loc, Program, Scalar, Stmt, StmtKind, VarId,
    rewrite_exprs, rewrite_stmts, substitute, walk_stmts,
};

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
        let greatest = |poly: Poly| greatest(&region, &loops, poly);
        let (start, end, step) =
            (Poly::of(&counted.start), Poly::of(&counted.end), Poly::constant(counted.step));
        let is_short = greatest(end.clone() - start.clone())?.as_constant().is_some();
        let origin = if is_short || counted.step > 1 { start } else { -greatest(-start)? };
        let count = floor_div(&(greatest(end - origin.clone())? - 1), &step) + 1;
        copy = copy * count.clone() + floor_div(&(Poly::var(counted.var) - origin), &step);
        total = total * facts.simplify(&count.to_expr().greater(Expr::index(0)));
    }
    let mut shield = Shield::default();
    shield.cover(&total, &facts);
    let tests = Expr::all(shield.take_tests());
    // A count that depends on an outer loop is the number of iterations of loops that do run.
    if facts.is_known_at_entry(&tests) {
        program.require(tests, "the length of scratch does not overflow");
    } else if Poly::of(&total).degree() > 2 {
        return None;
    }
    Some((copy.to_expr(), total))
}

/// An upper bound of `poly` over all iterations of `loops` that is fixed in the region.
fn greatest(region: &Region, loops: &[&For], poly: Poly) -> Option<Poly> {
    let varies = |(product, _): &(&[Expr], i128)| !product.iter().all(|atom| region.is_fixed(atom));
    let innermost = |(product, _): &(&[Expr], i128)| match product {
        [atom] if atom.as_var().is_some() => loops.iter().position(|counted| atom.uses(counted.var)),
        _ => Some(usize::MAX),
    };
    let Some(term) = poly.terms().filter(varies).max_by_key(innermost) else { return Some(poly) };
    let ([atom], coefficient) = term else { return None };
    let with = |value: Poly| greatest(region, loops, poly.clone() + (value - Poly::of(atom)) * coefficient);
    match atom.kind() {
        ExprKind::Var(var) => {
            let counted = loops.iter().find(|counted| counted.var == *var)?;
            with(if coefficient > 0 { Poly::of(&counted.end) - 1 } else { Poly::of(&counted.start) })
        }
        ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
            let both = [with(Poly::of(left)), with(Poly::of(right))];
            if (*op == BinaryOp::Min) == (coefficient > 0) {
                return both.into_iter().flatten().min_by_key(Poly::degree);
            }
            let [left, right] = both;
            Some(Poly::of(&left?.to_expr().greater(right?.to_expr())))
        }
        _ => None,
    }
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
    redirect(block, buffer, buffer, &base);
    *block = rewrite_stmts(std::mem::take(block), &mut |stmt, out| match stmt.kind {
        // An empty branch holds the position until the step is over.
        StmtKind::Allocate { buffer: own, .. } if own == buffer => {
            out.push(Stmt::branch(Expr::bool(false), Vec::new(), Vec::new(), stmt.loc));
        }
        _ => out.push(stmt),
    });
    buffer
}

/// Sends each access to `from` to the element of `to` that is `base` further on.
pub(super) fn redirect(block: &mut Block, from: BufferId, to: BufferId, base: &Expr) {
    let moved = |offset: &Expr| base.clone().splat(offset.ty().lanes) + offset.clone();
    rewrite_exprs(block, &mut |part| match part.kind() {
        ExprKind::Load(own, offset) if *own == from => {
            Some(Expr::load(to, moved(offset), part.ty(), part.loc()))
        }
        _ => None,
    });
    *block = rewrite_stmts(std::mem::take(block), &mut |mut stmt, out| {
        if let StmtKind::Store { buffer, offset, .. } = &mut stmt.kind
            && *buffer == from
        {
            (*buffer, *offset) = (to, moved(offset));
        }
        out.push(stmt);
    });
}

//! `pack: {buffer: b, loop: j.tile}`
//!
//! ```text
//! for j.tile                              for j.tile
//!     for i, k, j  f(b[k * n + j])   =>       for k, j     p[k, j] = b[k * n + j]
//!                                             for i, k, j  f(p[k, j])
//! ```

use super::{Rewrite, references_to};
use crate::analysis::bounds::longest_run;
use crate::analysis::cost::trips;
use crate::analysis::dependence::facts_at;
use crate::analysis::effects::is_invariant;
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, BufferKind, Expr, For, LoopMode, Site, Stmt, StmtKind};
use crate::request::steps::Pack;
use crate::schedule::{Outcome, Refusal, Session};

/// The lengths of a copy's dimensions together stay below this many bits.
const LENGTH_BITS: usize = 60;

impl Rewrite for Pack {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let body = session.find(&self.target)?.body(&session.program);
        session.require_scratch()?;
        let references = references_to(&self.buffer, &body, &session.program)?;
        let (program, packed) = (&session.program, references[0].1.buffer);
        let may_change = |stmt: &Stmt| match stmt.kind {
            StmtKind::Store { buffer, .. } => program.may_alias(buffer, packed),
            StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::For(_) | StmtKind::Prefetch { .. } => {
                false
            }
            StmtKind::Allocate { buffer, .. } => buffer == packed,
            _ => true,
        };
        if let Some(change) = body.search(program, &may_change).first() {
            let reason =
                format!("`{}` may change inside `{}`, or the loop may stop", self.buffer, self.target);
            return Err(session.refuse(reason, change.stmt(program).loc, "here"));
        }
        let mut copies = Vec::new();
        for (site, reference) in &references {
            // A statement that reads one element twice has had both loads redirected.
            if site.stmt(&session.program).accesses().contains(reference) {
                copies.extend(pack(site, reference, &body, session)?);
            }
        }
        body.with_range(0..0).replace(&mut session.program, copies);
        Ok(())
    }
}

/// Redirects one load to scratch, and returns the statements that fill it.
fn pack(site: &Site, access: &Access, body: &Site, session: &mut Session) -> Outcome<Block> {
    let (stmt, whole) = (site.stmt(&session.program).clone(), body.stmts(&session.program).to_vec());
    let load = &access.load(stmt.loc);
    let sites = body.loops_around(site, &session.program);
    let loops: Vec<For> = sites.iter().map(|site| site.counted(&session.program).clone()).collect();
    let is_affine = |expr: &Expr| {
        let bare = loops.iter().fold(expr.clone(), |bare, inner| bare.substitute(inner.var, &Expr::index(0)));
        is_invariant(&bare, &whole) && !expr.ty().is_vector()
    };
    let bounds = loops.iter().flat_map(|inner| [&inner.start, &inner.end]);
    let is_guarded = site.ancestors().filter(|(site, _)| body.holds(site)).count() > loops.len();
    let shown = session.program.show(load);
    let refusal = || Refusal::because(format!("what `{shown}` reads does not follow from the loop counters"));
    if load.ty().is_vector() || is_guarded || !bounds.chain([&access.offset]).all(is_affine) {
        return Err(refusal());
    }
    session.make_safe_in(site, load)?;

    // A loop is a dimension of the copy if the subscript, or a loop inside it, moves with it.
    let is_dimension = |at: usize| {
        let mut later = loops[at + 1..].iter().flat_map(|inner| [&inner.start, &inner.end]);
        access.offset.uses(loops[at].var) || later.any(|bound| bound.uses(loops[at].var))
    };
    let facts = facts_at(&session.program, body);
    let (program, loc) = (&mut session.program, stmt.loc);
    let dimensions: Vec<usize> = (0..loops.len()).filter(|&at| is_dimension(at)).collect();
    let (mut length, mut at) = (Expr::index(1), Expr::index(0));
    for &dimension in &dimensions {
        let (inner, count) = (&loops[dimension], most_trips(&loops[..=dimension]).ok_or_else(refusal)?);
        let ceiling = Poly::constant(1i64 << (LENGTH_BITS / dimensions.len()));
        program.require(
            facts.sufficient(&(ceiling - Poly::of(&count))).ok_or_else(refusal)?,
            "the length of scratch does not overflow",
        );
        let passed = program.read(inner.var) - inner.start.clone();
        at = at * count.clone() + passed.floor_div(Expr::index(inner.step));
        length = length * count;
    }
    let name = format!("{}_packed", program[access.buffer].name);
    let scratch = program.new_buffer(name, load.scalar(), BufferKind::Local);
    let mut copy = vec![Stmt::store(scratch, at.clone(), load.clone(), loc)];
    for (position, inner) in loops.iter().enumerate().rev() {
        copy = vec![match dimensions.contains(&position) {
            true => For { body: copy, mode: LoopMode::Plain, ..inner.clone() }.at(loc),
            false => Stmt::branch(inner.start.clone().less(inner.end.clone()), copy, Vec::new(), loc),
        }];
    }
    let (mut redirected, packed) = (stmt.clone(), Expr::load(scratch, at, load.ty(), loc));
    for expr in redirected.exprs_mut() {
        *expr = expr.rewrite(&mut |part| (part == load).then(|| packed.clone()));
    }
    site.replace(program, vec![redirected]);
    copy.insert(0, StmtKind::Allocate { buffer: scratch, length, zeroed: false }.at(loc));
    Ok(copy)
}

/// A bound on the iterations of the last of these nested loops that holds for all the others.
fn most_trips(loops: &[For]) -> Option<Expr> {
    let (inner, outer) = loops.split_last()?;
    let length = longest_run(&inner.start, &inner.end, &outer.iter().collect::<Vec<_>>())?;
    Some(trips(&Expr::index(0), &length.to_expr(), inner.step).greater(Expr::index(0)))
}

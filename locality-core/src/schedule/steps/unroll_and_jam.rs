//! `unroll_and_jam: {loop: i, by: 4}`
//!
//! ```text
//! for i, for j  f(i, j)   =>   for i by 4, for j  { f(i, j); ...; f(i + 3, j) }
//! ```
//!
//! Where a test skips whole iterations, the groups in which none is skipped are merged, and the
//! others run as they were.

use crate::analysis::effects::Effects;
use crate::rewrite::iteration;
use crate::rewrite::relabelled;
use crate::schedule::Loc;
use std::collections::BTreeSet;

use super::Rewrite;
use super::unroll::bodies;
use crate::analysis::dependence::Order;
use crate::analysis::liveness::private_vars;
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, LoopMode, Program, Site, Stmt, StmtKind, VarId, assigned_scalars};
use crate::request::steps::UnrollAndJam;
use crate::rewrite::{Renaming, in_groups};
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for UnrollAndJam {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        let (counted, loc) = (site.counted(&session.program).clone(), site.stmt(&session.program).loc);
        let mut bodies = bodies(&counted, self.by, &session.program)?;
        let jam = Jam { counted: &counted, by: self.by, scalars: assigned_scalars(&counted.body) };
        let test = skipping_test(&session.program, &site);
        let work = test.as_ref().map_or(site.body(&session.program), |test| test.block(&session.program, 0));
        let work = work.stmts(&session.program).to_vec();
        if !work.iter().any(|stmt| jam.merges(stmt).is_some()) {
            return Err(Refusal::because(format!("there is no loop inside `{}` to merge", self.target)));
        }
        let allocates = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Allocate { .. });
        if let Some(array) = site.search(&session.program, &allocates).first() {
            let reason = "the copies would share a local array; use `expand` first";
            return Err(session.refuse(reason, array.stmt(&session.program).loc, "this one"));
        }
        let is_independent = session.carried(&site)?.is_none();
        if !is_independent {
            // The order matters only for groups in which every test passes.
            let (mut unskipped, mut order) = (session.clone(), Order::new(site.clone()));
            test.iter().for_each(|test| test.replace(&mut unskipped.program, work.clone()));
            let program = &unskipped.program;
            jam.place(&site.body(program), &[jam.group(program)], &mut order, program);
            unskipped.check(&order)?;
            session.program.prologue = unskipped.program.prologue;
        }
        let private = private_vars(&session.program, &site);
        for body in &mut bodies[1..] {
            let program = &mut session.program;
            *body = Renaming::of(program, body).with_vars(program, private.clone()).copy(body);
        }

        let body = match test {
            Some(_) => jam.unless_skipped(&mut session.program, &work, bodies, is_independent, loc),
            None => jam.merge(&work, bodies, is_independent),
        };
        site.replace(&mut session.program, in_groups(&counted, self.by, body, LoopMode::Plain, loc));
        Ok(())
    }
}

/// The branch that holds all the work of an iteration, if no earlier iteration can change its test.
fn skipping_test(program: &Program, site: &Site) -> Option<Site> {
    let test = site.body(program).each().last()?;
    let (StmtKind::If { condition, then, otherwise, .. }, body) =
        (&test.stmt(program).kind, &site.counted(program).body)
    else {
        return None;
    };
    let (setup, work) = (&body[..body.len() - 1], Effects::of(then));
    let is_steady =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if !work.change(program, value));
    let is_private = assigned_scalars(setup).is_subset(&private_vars(program, site));
    (otherwise.is_empty() && is_private && setup.iter().all(is_steady) && !work.change(program, condition))
        .then_some(test)
}

struct Jam<'a> {
    counted: &'a For,
    by: i64,
    /// The variables that the body assigns, other than counters.
    scalars: BTreeSet<VarId>,
}

/// The copy whose start is the latest, and the copy whose end is the earliest. `None` where all
/// copies agree.
type Extremes = [Option<usize>; 2];

impl Jam<'_> {
    /// The loop in `stmt`, if its copies can be merged.
    fn merges<'s>(&self, stmt: &'s Stmt) -> Option<(&'s For, Extremes)> {
        let StmtKind::For(inner) = &stmt.kind else { return None };
        let slope = |bound: &Expr| {
            let is_fixed = !bound.reads_memory() && !bound.uses_any(&self.scalars);
            Poly::of(bound).linear_in(self.counted.var).filter(|_| is_fixed)?.0.as_constant()
        };
        let slopes = [slope(&inner.start)?, -slope(&inner.end)?];
        let is_innermost = inner.body.iter().all(|stmt| !matches!(stmt.kind, StmtKind::For(_)));
        let extreme = |slope: i128| (slope != 0).then_some(if slope > 0 { self.by as usize - 1 } else { 0 });
        (slopes == [0, 0] || (is_innermost && inner.step == 1)).then_some((inner, slopes.map(extreme)))
    }

    /// The number of the group that an iteration falls in.
    fn group(&self, program: &Program) -> Expr {
        let passed = program.read(self.counted.var) - self.counted.start.clone();
        passed.floor_div(Expr::index(self.by * self.counted.step))
    }

    /// Describes what [`Jam::merge`] does: even keys are runs of statements that stay whole.
    fn place(&self, body: &Site, outer: &[Expr], order: &mut Order, program: &Program) {
        let mut run = 0;
        for site in body.each() {
            let key = |last: &[Expr]| [outer, last].concat();
            let Some((inner, extremes)) = self.merges(site.stmt(program)) else {
                order.place(site, key(&[Expr::index(run)]));
                continue;
            };
            let var = program.read(inner.var);
            if extremes == [None, None] {
                self.place(&site.body(program), &key(&[Expr::index(run + 1), var]), order, program);
            } else {
                let in_copy = |bound: &Expr, copy: Option<usize>| {
                    let number =
                        Poly::of(&self.group(program)) * i128::from(self.by) + copy.unwrap_or(0) as i128;
                    let value = Poly::of(&self.counted.start) + number * i128::from(self.counted.step);
                    bound.substitute(self.counted.var, &value.to_expr())
                };
                let is_early = var.clone().less(in_copy(&inner.start, extremes[0]));
                let is_shared = var.clone().less(in_copy(&inner.end, extremes[1]));
                let by_part = |early: Expr, shared: Expr, late: Expr| {
                    Expr::select(is_early.clone(), early, Expr::select(is_shared.clone(), shared, late))
                };
                let part = by_part(Expr::index(run), Expr::index(run + 1), Expr::index(run + 2));
                order.place(site.body(program), key(&[part, by_part(Expr::index(0), var, Expr::index(0))]));
            }
            run += 2;
        }
    }

    /// Makes the tests of all `copies` first, and merges the `original` work if they all pass.
    fn unless_skipped(
        &self,
        program: &mut Program,
        original: &[Stmt],
        copies: Vec<Block>,
        keeps_modes: bool,
        loc: Loc,
    ) -> Block {
        let (mut out, mut all_run, mut works) = (Block::new(), Expr::bool(true), Vec::new());
        for stmt in copies.into_iter().flatten() {
            if let StmtKind::If { condition, then, .. } = stmt.kind {
                all_run = all_run & condition;
                works.push(then);
            } else {
                out.push(stmt);
            }
        }
        let (var, first) = (program.new_var_like(self.counted.var), program.read(self.counted.var));
        let (end, body) = (
            first.clone() + Expr::index(self.by * self.counted.step),
            iteration(self.counted, &program.read(var)),
        );
        let one_by_one =
            For { step: self.counted.step, ..For::new(var, first, end, relabelled(program, &body)) };
        out.push(Stmt::branch(
            all_run,
            self.merge(original, works, keeps_modes),
            vec![one_by_one.at(loc)],
            loc,
        ));
        out
    }

    /// One block from the `copies` of `original`.
    fn merge(&self, original: &[Stmt], copies: Vec<Block>, keeps_modes: bool) -> Block {
        let (mut merged, mut runs) = (Block::new(), vec![Block::new(); copies.len()]);
        let mut copies: Vec<_> = copies.into_iter().map(Block::into_iter).collect();
        for stmt in original {
            let stmts = copies.iter_mut().filter_map(Iterator::next);
            let Some((inner, [latest, earliest])) = self.merges(stmt) else {
                runs.iter_mut().zip(stmts).for_each(|(run, stmt)| run.push(stmt));
                continue;
            };
            let as_loop = |stmt: Stmt| if let StmtKind::For(copy) = stmt.kind { Some(copy) } else { None };
            let loops: Vec<For> = stmts.filter_map(as_loop).collect();
            let start = loops[latest.unwrap_or(0)].start.clone();
            let end = loops[earliest.unwrap_or(0)].end.clone();
            let part = |copy: &For, start: Expr, end: Expr| {
                For { start, end, mode: LoopMode::Plain, ..copy.clone() }.at(stmt.loc)
            };
            for (run, copy) in runs.iter_mut().zip(&loops) {
                if copy.start != start {
                    run.push(part(copy, copy.start.clone(), start.clone().lesser(copy.end.clone())));
                }
                merged.append(run);
            }
            for (run, copy) in runs.iter_mut().zip(&loops).filter(|(_, copy)| copy.end != end) {
                run.push(part(copy, start.clone().greater(end.clone()), copy.end.clone()));
            }
            let body =
                self.merge(&inner.body, loops.into_iter().map(|copy| copy.body).collect(), keeps_modes);
            let mode = if keeps_modes { inner.mode } else { LoopMode::Plain };
            let independent = inner.independent && keeps_modes;
            merged.push(
                For { var: inner.var, start, end, step: inner.step, body, mode, independent }.at(stmt.loc),
            );
        }
        merged.extend(runs.into_iter().flatten());
        merged
    }
}

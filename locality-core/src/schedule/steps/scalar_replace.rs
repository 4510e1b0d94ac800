//! `scalar_replace: k`
//!
//! ```text
//! for k  y[i] += x[k]   =>   s = y[i];  for k  s += x[k];  y[i] = s
//! ```

use super::Rewrite;
use crate::analysis::dependence::{Dependence, Reference, facts_at};
use crate::analysis::effects::{is_invariant, is_scalar_arithmetic};
use crate::ir::{
    BinaryOp, BufferId, Expr, ExprKind, Program, Site, Stmt, StmtKind, VarId, any_stmt, distinct_accesses,
};
use crate::request::steps::ScalarReplace;
use crate::rewrite::keep_in_variables;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for ScalarReplace {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let nest = site.stmts(&session.program).to_vec();
        let mut loops = site.perfect_nest(&session.program);
        let is_fixed =
            |inner: &Site| inner.stmt(&session.program).exprs().iter().all(|e| is_invariant(e, &nest));
        loops.truncate(1 + loops[1..].iter().take_while(|inner| is_fixed(inner)).count());
        let core = loops[loops.len() - 1].body(&session.program);
        let headers = loops.iter().map(|inner| inner.counted(&session.program));
        let runs = Expr::all(headers.map(|counted| counted.start.clone().less(counted.end.clone())));
        let runs = facts_at(&session.program, &site).simplify(&runs);

        let dependences = session.dependences(&site)?;
        let mut refusal = Refusal::because(format!("no element is used in every iteration of `{}`", self.0));
        let (mut before, mut body, mut after) = (Vec::new(), nest.clone(), Vec::new());
        for cell in cells(&nest) {
            match cell.check(session, &core, &dependences) {
                Ok(()) => cell.replace(&mut session.program, &runs, [&mut before, &mut body, &mut after]),
                Err(reason) => refusal = reason,
            }
        }
        if before.is_empty() {
            return Err(refusal);
        }
        site.replace(&mut session.program, [before, body, after].concat());
        Ok(())
    }
}

/// An element whose subscript does not change in the nest.
struct Cell {
    buffer: BufferId,
    offset: Expr,
    load: Expr,
    is_written: bool,
}

fn cells(nest: &[Stmt]) -> Vec<Cell> {
    let mut cells = Vec::<Cell>::new();
    let references = if is_scalar_arithmetic(nest) { distinct_accesses(nest) } else { Vec::new() };
    for own in references.into_iter().filter(|own| is_invariant(&own.offset, nest)) {
        let load = own.load(nest[0].loc);
        match cells.iter_mut().find(|cell| cell.load == load) {
            Some(cell) => cell.is_written |= own.is_store,
            None => {
                cells.push(Cell { buffer: own.buffer, offset: own.offset, load, is_written: own.is_store })
            }
        }
    }
    cells
}

impl Cell {
    fn is_stored_by(&self, stmt: &Stmt) -> bool {
        matches!(&stmt.kind, StmtKind::Store { buffer, offset, .. } if *buffer == self.buffer && *offset == self.offset)
    }

    fn check(&self, session: &mut Session, core: &Site, dependences: &[Dependence]) -> Outcome {
        let is_own = |access: &Reference| access.is_of(self.buffer, &self.offset);
        if let Some(shared) = dependences.iter().find(|pair| is_own(&pair.source) != is_own(&pair.sink)) {
            return Err(session.breaks(shared.clone()));
        }
        if core.stmts(&session.program).iter().any(|stmt| self.is_stored_by(stmt)) {
            return Ok(());
        }
        // A bound on the subscript's own counters is often there to keep the access inside its buffer.
        let (block, loops) = (core.stmts(&session.program), core.outer_loops(&session.program));
        let is_bound = |test: &Expr| {
            let counters = loops.iter().map(|site| site.counted(&session.program).var);
            let tested: Vec<VarId> = counters.filter(|var| test.uses(*var)).collect();
            matches!(test.kind(), ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, ..))
                && !test.reads_memory()
                && !tested.is_empty()
                && tested.iter().all(|var| self.offset.uses(*var))
        };
        let has_bound = |stmt: &Stmt| stmt.exprs().iter().any(|own| own.contains(&mut |test| is_bound(test)));
        let is_kept_inside = loops.iter().any(|site| has_bound(site.stmt(&session.program)))
            || any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::If { .. }) && has_bound(stmt));

        if self.is_written && !session.may_store_back(self.buffer) {
            let element = session.program.show(&self.load);
            return Err(Refusal::because(format!("`{element}` has a view, and is not always stored")));
        }
        if (!self.is_written || is_kept_inside) && !session.is_safe_in(core, &self.load) {
            return Err(Refusal::because(format!(
                "`{}` is not always read",
                session.program.show(&self.load)
            )));
        }
        session.make_safe_in(core, &self.load)
    }

    fn replace(&self, program: &mut Program, runs: &Expr, [before, body, after]: [&mut Vec<Stmt>; 3]) {
        let (ty, loc) = (self.load.ty(), body[0].loc);
        let var = program.new_var(format!("{}_value", program[self.buffer].name), ty);
        before.push(Stmt::assign(var, Expr::select(runs.clone(), self.load.clone(), Expr::zero(ty)), loc));
        *body = keep_in_variables(
            program,
            std::mem::take(body),
            &[((self.buffer, self.offset.clone()), var)].into(),
        );
        if self.is_written {
            let store = Stmt::store(self.buffer, self.offset.clone(), program.read(var), loc);
            after.push(match runs.as_int() {
                Some(1) => store,
                _ => Stmt::branch(runs.clone(), vec![store], Vec::new(), loc),
            });
        }
    }
}

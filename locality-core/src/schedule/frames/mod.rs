//! Loop nests as the stages of a pipeline, and the buffers between them as frames of rows.

mod plane;
mod prover;
mod reach;
mod scratch;

use crate::analysis::effects::is_scalar_arithmetic;
use crate::analysis::liveness::carried_vars;
use crate::ir::accesses;
use crate::ir::assigned_scalars;
pub use plane::{Cell, Plane};
pub use prover::Prover;
pub use reach::{Axis, Reach};
pub use scratch::{drop_needless_clears, is_temporary, needless_clears, release_unused};

use super::{Outcome, Refusal, Session};
use crate::analysis::cost::{CALL, slowest_operation};
use crate::analysis::dependence::facts_at;
use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::ir::{
    Access, BinaryOp, Block, BufferId, Expr, ExprKind, For, Loc, Program, Scalar, Site, Stmt, StmtKind, Vars,
    any_expr, any_stmt, assigned_vars, falls_through,
};

/// Each access takes a few proofs, so generated code with more is refused.
const MOST_ACCESSES: usize = 600;

/// A nest whose outermost loop goes over rows.
pub struct Stage {
    pub site: Site,
    pub rows: For,
    pub loc: Loc,
}

/// One access of a stage.
pub struct Touch {
    pub stage: usize,
    pub access: Access,
    /// The counted loops around it without their bodies, from the stage's own inward.
    pub loops: Vec<For>,
    /// What holds whenever it is made.
    pub facts: Facts,
    /// Whether its statement may run without making it.
    pub is_lazy: bool,
    pub loc: Loc,
}

/// Stages of one block, in program order.
pub struct Stages {
    pub list: Vec<Stage>,
    pub touches: Vec<Touch>,
    /// From the first to the last, with whatever stands between them.
    pub span: Site,
    /// The variables that have no one value throughout the stages.
    pub changing: Vars,
}

impl Stages {
    pub fn new(session: &Session, sites: &[Site]) -> Outcome<Stages> {
        let program = &session.program;
        let (Some(first), Some(last)) = (sites.first(), sites.last()) else {
            return Err(Refusal::because("name at least one loop"));
        };
        let follows = |pair: &[Site]| pair[0].with_range(pair[1].range()) == pair[1] && pair[0] < pair[1];
        if !sites.windows(2).all(follows) {
            return Err(Refusal::because("the loops must follow each other in one block"));
        }
        let (span, facts) = (first.span(last), facts_at(program, first));
        let changing = sites.iter().flat_map(|site| assigned_vars(site.stmts(program))).collect();
        let mut stages = Stages { list: Vec::new(), touches: Vec::new(), span, changing };
        for site in sites {
            let (stmts, loc) = (site.stmts(program), site.stmt(program).loc);
            if !is_movable(stmts) {
                let reason = "a stage may not jump out, print, recurse, swap pointers or hold vectors";
                return Err(session.refuse(reason, loc, "this one"));
            }
            stages.collect(stmts, &mut Vec::new(), facts.clone());
            stages.list.push(Stage { site: site.clone(), rows: site.counted(program).clone(), loc });
        }
        if stages.touches.len() > MOST_ACCESSES {
            return Err(Refusal::because(format!("the stages have over {MOST_ACCESSES} accesses")));
        }
        Ok(stages)
    }

    fn collect(&mut self, block: &[Stmt], loops: &mut Vec<For>, mut facts: Facts) {
        for stmt in block {
            let sure: Vec<Access> = stmt.exprs().into_iter().flat_map(Expr::sure_loads).collect();
            let mut note = |access: Access, facts: &Facts| {
                let is_lazy = !access.is_store && !sure.contains(&access);
                let (stage, loops, facts) = (self.list.len(), loops.clone(), facts.clone());
                self.touches.push(Touch { stage, access, loops, facts, is_lazy, loc: stmt.loc });
            };
            stmt.exprs().into_iter().for_each(|expr| each_load(expr, &facts, &mut note));
            stmt.accesses().into_iter().filter(|own| own.is_store).for_each(|store| note(store, &facts));
            let depth = loops.len();
            loops.extend(stmt.as_loop().map(header));
            for (position, inner) in stmt.blocks().into_iter().enumerate() {
                self.collect(inner, loops, facts.inside(stmt, position));
            }
            loops.truncate(depth);
            match &stmt.kind {
                StmtKind::Assign(var, value) if value.ty() == Scalar::Index.into() => {
                    facts.define(*var, value)
                }
                StmtKind::If { condition, then, .. } if !falls_through(then) => {
                    facts.assume(&!condition.clone())
                }
                StmtKind::Check(condition, _) => facts.assume(condition),
                _ => {}
            }
        }
    }

    pub fn of(&self, buffer: BufferId) -> impl Iterator<Item = &Touch> {
        self.touches.iter().filter(move |touch| touch.access.buffer == buffer)
    }

    /// Whether `expr` has one value throughout the stages.
    pub fn is_fixed(&self, expr: &Expr) -> bool {
        expr.is_predictable(&self.changing)
    }
}

impl Stage {
    pub fn stmts<'a>(&self, program: &'a Program) -> &'a [Stmt] {
        self.site.stmts(program)
    }

    /// The loop over its columns, before which it only works out values for the row.
    pub fn columns(&self) -> Option<&For> {
        let (last, setup) = self.rows.body.split_last()?;
        last.as_loop().filter(|_| setup.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..))))
    }
}

/// Whether the loop here steps from row to row.
pub fn has_rows(program: &Program, site: &Site) -> bool {
    let var = site.counted(program).var;
    accesses(site.stmts(program)).iter().any(|access| access.stride(var).is_far())
}

/// Whether a nest has nothing that would keep the work which joins it out of vector lanes.
pub fn suits_lanes(nest: &[Stmt]) -> bool {
    let changing = assigned_vars(nest);
    let is_gather =
        |access: &Access| access.offset.reads_memory() || access.offset.uses_any(&assigned_scalars(nest));
    let mut hinders = |stmt: &Stmt| stmt.exprs().into_iter().any(|expr| slowest_operation(expr) >= CALL);
    let rows = nest.iter().filter_map(Stmt::as_loop);
    let mut outer = rows.flat_map(|rows| rows.body.iter().filter_map(Stmt::as_loop).chain([rows]));
    !changing.is_empty()
        && is_scalar_arithmetic(nest)
        && !any_stmt(nest, &mut hinders)
        && !accesses(nest).iter().any(is_gather)
        && outer.all(|counted| carried_vars(&counted.body).is_empty())
}

fn header(counted: &For) -> For {
    For {
        step: counted.step,
        ..For::new(counted.var, counted.start.clone(), counted.end.clone(), Block::new())
    }
}

/// Whether all that the code does shows in its variables and its scalar accesses.
pub fn is_movable(block: &[Stmt]) -> bool {
    let mut is_hidden = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Print { .. } | StmtKind::Bind { .. });
    let effects = Effects::of(block);
    !effects.escapes
        && !effects.calls
        && !any_stmt(block, &mut is_hidden)
        && !any_expr(block, &mut |part| part.ty().is_vector())
}

/// Visits each load with what the lazy operators around it have tested.
fn each_load(expr: &Expr, facts: &Facts, visit: &mut dyn FnMut(Access, &Facts)) {
    let (test, arms) = match expr.kind() {
        ExprKind::Select(test, then, otherwise) => (test, vec![(then, true), (otherwise, false)]),
        ExprKind::Binary(op, test, rest) if expr.is_lazy() => (test, vec![(rest, *op == BinaryOp::And)]),
        kind => {
            if let ExprKind::Load(..) = kind {
                visit(expr.loads().swap_remove(0), facts);
            }
            return expr.for_each_operand(&mut |operand| each_load(operand, facts, visit));
        }
    };
    each_load(test, facts, visit);
    for (arm, holds) in arms.into_iter().filter(|(arm, _)| arm.reads_memory()) {
        let mut inside = facts.clone();
        inside.assume(&if holds { test.clone() } else { !test.clone() });
        each_load(arm, &inside, visit);
    }
}

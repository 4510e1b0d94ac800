//! `recompute: y`
//!
//! ```text
//! for y, x      t[y][x] = f(a[y][x])
//! for y.2, x.2  b[y.2][x.2] = g(t[y.2][x.2])   =>   for y.2, x.2  b[y.2][x.2] = g(f(a[y.2][x.2]))
//! ```

use crate::analysis::liveness::carried_vars;
use crate::ir::any_expr;
use crate::ir::count_nodes;
use std::collections::{BTreeMap, BTreeSet};

use super::Rewrite;
use crate::analysis::effects::{Effects, is_scalar_arithmetic, sure_accesses};
use crate::analysis::liveness::private_vars;
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, Expr, ExprKind, For, Program, Site, Stmt, StmtKind, VarId, accesses, assigned_scalars,
    assigned_vars, loaded_buffers, rewrite_exprs, stored_buffers,
};
use crate::request::steps::Recompute;
use crate::rewrite::{Renaming, keep_in_variables, remove_dead_code};
use crate::schedule::frames::{
    Cell, Plane, Prover, Stages, drop_needless_clears, is_temporary, release_unused,
};
use crate::schedule::{Outcome, Refusal, Session};

/// Repeated inlining multiplies code; this stops it before the C compiler does.
const MOST_NODES: usize = 1 << 15;

/// An iteration of the producer: a value for each of its loops.
pub type Point = Vec<Expr>;

/// A load of what the producer stores.
pub struct Reading {
    pub point: Point,
    /// The counted loops around it, without their bodies.
    pub loops: Vec<For>,
    /// The outermost of them.
    pub nest: Site,
    load: (BufferId, Expr),
    store: (BufferId, Expr),
}

/// A nest whose body gives the same values wherever they are read.
pub struct Producer {
    /// The innermost body.
    pub body: Block,
    pub readings: Vec<Reading>,
    counters: Vec<VarId>,
    /// From the nest to its last reader.
    span: Site,
    prover: Prover,
}

impl Rewrite for Recompute {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        drop_needless_clears(&mut session.program);
        let producer = Producer::new(session, &session.find(&self.0)?)?;
        let program = &mut session.program;
        let readers = producer.span.stmts(program)[1..].to_vec();
        // What the nest reads must now last as long as its results did.
        let (frees, readers): (Block, Block) =
            readers.into_iter().partition(|it| frees_for(it, &producer.body));
        let readers = producer.inlined(program, readers, BTreeMap::new());
        producer.span.replace(program, [readers, frees].concat());
        stored_buffers(&producer.body).into_iter().for_each(|buffer| release_unused(program, buffer));
        producer.prover.require(program);
        Ok(())
    }
}

impl Producer {
    pub fn new(session: &Session, site: &Site) -> Outcome<Producer> {
        let (program, loc) = (&session.program, site.stmt(&session.program).loc);
        let refuse = |reason: &str| session.refuse(reason, loc, "this nest");
        let nest: Vec<&For> =
            site.perfect_nest(program).iter().take(2).map(|it| it.counted(program)).collect();
        let (body, stored) = (&nest[nest.len() - 1].body, stored_buffers(site.stmts(program)));
        let is_pure =
            is_scalar_arithmetic(body) && assigned_scalars(body).is_subset(&private_vars(program, site));
        if !is_pure || !carried_vars(body).is_empty() || nest.iter().any(|it| it.step != 1) {
            return Err(refuse("each iteration must stand alone, with no check and no jump"));
        }
        if stored.is_empty() || !stored.iter().all(|buffer| is_temporary(program, *buffer)) {
            return Err(refuse("it must store to temporaries only"));
        }
        let uses = |block: &[Stmt]| accesses(block).iter().filter(|it| stored.contains(&it.buffer)).count();
        let block = site.with_range(0..0).and_rest(program);
        let users: Vec<Site> =
            block.each().filter(|it| it.as_loop(program).is_some() && uses(it.stmts(program)) > 0).collect();
        if users.iter().map(|user| uses(user.stmts(program))).sum::<usize>() != uses(program.body()) {
            return Err(refuse("what it stores must be used only by loops of the same block"));
        }
        let stages = Stages::new(session, &users)?;
        let own = users.iter().position(|user| user == site).unwrap_or_default();
        let (mut prover, mut readings) = (Prover::new(program, &stages), Vec::new());
        for buffer in &stored {
            let planes = match nest.len() {
                1 => vec![Plane::flat(&stages, *buffer)],
                _ => Plane::all(session, &stages, *buffer, &mut prover)?,
            };
            for plane in planes.iter().filter(|plane| plane.cells.iter().any(|cell| cell.touch.stage == own))
            {
                readings.extend(Reading::all(session, &stages, plane, own, &nest, &mut prover)?);
            }
        }
        let last = readings
            .iter()
            .map(|reading| &reading.nest)
            .max()
            .ok_or_else(|| refuse("nothing reads what it stores"))?;
        let span = site.span(last);
        if is_disturbed(program, site.stmts(program), &span.stmts(program)[1..], &stored) {
            return Err(refuse("what it reads changes before its results are used"));
        }
        if count_nodes(body) * readings.len() > MOST_NODES {
            return Err(refuse("its copies would be too long"));
        }
        let counters = nest.iter().map(|counted| counted.var).collect();
        Ok(Producer { body: body.clone(), readings, counters, span, prover })
    }

    /// `known` has the variables that hold the results of the points which have been worked out.
    fn inlined(&self, program: &mut Program, block: Block, mut known: BTreeMap<Point, Results>) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            let mut values = BTreeMap::new();
            for load in stmt.accesses().into_iter().filter(|access| !access.is_store) {
                let load = (load.buffer, load.offset);
                let Some(Reading { point, store, .. }) = self.readings.iter().find(|it| it.load == load)
                else {
                    continue;
                };
                let results = known.entry(point.clone()).or_insert_with(|| self.at(program, point, &mut out));
                values.insert(load, results[store]);
            }
            for inner in stmt.blocks_mut() {
                *inner = self.inlined(program, std::mem::take(inner), known.clone());
            }
            out.extend(keep_in_variables(program, vec![stmt], &values));
        }
        out
    }

    /// Appends the body for one iteration.
    fn at(&self, program: &mut Program, point: &Point, out: &mut Block) -> Results {
        let mut results = Results::new();
        for store in accesses(&self.body).into_iter().filter(|access| access.is_store) {
            let name = format!("{}_value", program[store.buffer].name);
            results.entry((store.buffer, store.offset)).or_insert_with(|| program.new_var(name, store.ty));
        }
        let body = keep_in_variables(program, self.body.clone(), &results);
        let mut body = Renaming::of(program, &body).with_vars(program, assigned_vars(&self.body)).copy(&body);
        let value =
            |var: VarId| Some(point[self.counters.iter().position(|counter| *counter == var)?].clone());
        rewrite_exprs(&mut body, &mut |part| value(part.as_var()?));
        out.extend(remove_dead_code(body, &results.values().copied().collect()));
        results
    }
}

/// The variable that stands for each element which an iteration stores.
type Results = BTreeMap<(BufferId, Expr), VarId>;

impl Reading {
    fn all(
        session: &Session,
        stages: &Stages,
        plane: &Plane,
        own: usize,
        nest: &[&For],
        prover: &mut Prover,
    ) -> Outcome<Vec<Reading>> {
        let (first, program) = (&plane.cells[0], &session.program);
        let store = (plane.buffer, first.touch.access.offset.clone());
        let refuse = |cell: &Cell, what: &str| -> Refusal {
            let (name, offset) = (&program[plane.buffer].name, program.show(&cell.touch.access.offset));
            session.refuse(format!("`{name}[{offset}]` {what}"), cell.touch.loc, "here")
        };
        let subscripts =
            |cell: &Cell| [cell.row.clone(), cell.column.clone()].into_iter().skip(2 - nest.len());
        let shifts: Vec<Poly> =
            subscripts(first).zip(nest).map(|(it, counted)| it - Poly::var(counted.var)).collect();
        let mut shape = shifts
            .iter()
            .map(Poly::to_expr)
            .chain(nest.iter().flat_map(|it| [it.start.clone(), it.end.clone()]));
        if !shape.all(|expr| stages.is_fixed(&expr))
            || !sure_accesses(&nest[nest.len() - 1].body).contains(&store)
        {
            return Err(refuse(first, "is not one new element in each iteration"));
        }
        let mut readings = Vec::new();
        for cell in &plane.cells {
            let (touch, load) = (cell.touch, (plane.buffer, cell.touch.access.offset.clone()));
            if touch.access.is_store && touch.stage == own && load == store {
                continue;
            }
            let point: Vec<Poly> =
                subscripts(cell).zip(&shifts).map(|(it, shift)| it - shift.clone()).collect();
            let mut is_stored = |(at, counted): (&Poly, &&For)| {
                touch.facts.is_stable(&at.to_expr())
                    && prover.ensures(touch, &(at.clone() - Poly::of(&counted.start)))
                    && prover.ensures(touch, &(Poly::of(&counted.end) - 1 - at.clone()))
            };
            if touch.access.is_store
                || touch.stage <= own
                || touch.is_lazy
                || !point.iter().zip(nest).all(&mut is_stored)
            {
                return Err(refuse(cell, "is not known to be a plain read of what the nest has stored"));
            }
            let (point, nest) =
                (point.iter().map(Poly::to_expr).collect(), stages.list[touch.stage].site.clone());
            readings.push(Reading { point, loops: touch.loops.clone(), nest, load, store: store.clone() });
        }
        Ok(readings)
    }
}

/// Whether `later` may change an operand of the nest, or renew a buffer that it stores to.
fn is_disturbed(program: &Program, nest: &[Stmt], later: &[Stmt], stored: &BTreeSet<BufferId>) -> bool {
    let later: Block = later.iter().filter(|stmt| !frees_for(stmt, nest)).cloned().collect();
    let effects = Effects::of(&later);
    let mut changes = |part: &Expr| {
        matches!(part.kind(), ExprKind::Var(_) | ExprKind::Load(..)) && effects.change(program, part)
    };
    !loaded_buffers(nest).is_disjoint(stored)
        || effects.escapes
        || any_expr(nest, &mut changes)
        || stored.iter().any(|buffer| effects.resize(program, *buffer))
}

/// Whether a statement frees a buffer that the nest uses.
fn frees_for(stmt: &Stmt, nest: &[Stmt]) -> bool {
    matches!(stmt.kind, StmtKind::Free(buffer) if accesses(nest).iter().any(|access| access.buffer == buffer))
}

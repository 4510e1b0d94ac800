//! `line_buffer: {loops: [y, y.2]}`
//!
//! ```text
//! for y    t[y][..] = f(a[y])                 for y.line
//! for y.2  b[y.2] = g(t[y.2 - 1],        =>       t[(y.line + 1) % 3][..] = f(a[y.line + 1])
//!                     t[y.2 + 1])                 b[y.line] = g(t[(y.line - 1) % 3], t[(y.line + 1) % 3])
//! ```
//!
//! Bands of rows and strips of columns each start with rings of their own, and run the earlier
//! stages again for the rows and columns that they share with their neighbours.

mod between;
mod cover;
mod generate;
mod handover;
mod join;
mod ring;
mod timing;

use crate::ir::Expr;
use crate::ir::For;
use crate::ir::LoopName;
use crate::schedule::frames::has_rows;
use crate::schedule::names::new_counter;
use std::collections::BTreeSet;
use std::ops::Range;

use super::parts::require_positive;
use super::{Rewrite, require_plain};
use crate::analysis::liveness::private_vars;
use crate::ir::{
    BufferId, BufferKind, Program, Site, Stmt, StmtKind, any_stmt, assigned_scalars, assigned_vars, read_vars,
};
use crate::request::steps::LineBuffer;
use crate::schedule::frames::{Axis, Plane, Prover, Stage, Stages, drop_needless_clears, release_unused};
use crate::schedule::{Outcome, Refusal, Session};
use ring::Ring;
use timing::Timing;

const MOST_STAGES: usize = 32;
const MOST_ROWS: i64 = 256;

/// All that is decided before any code is written.
struct Design<'a> {
    stages: &'a Stages,
    /// Those that order the stages, or are folded.
    planes: Vec<Plane<'a>>,
    /// For each plane, its ring if it is folded.
    rings: Vec<Option<Ring>>,
    rows: Timing,
    /// With strips.
    columns: Option<Timing>,
    /// The runs of stages that share a loop over the columns.
    groups: Vec<Range<usize>>,
    prover: Prover,
}

impl Rewrite for LineBuffer {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let stages = self.stages(session)?;
        let (before, after) = between::moved_aside(session, &stages)?;
        let design = self.design(session, &stages)?;
        let fused = generate::fused(self, &design, session);
        let program = &mut session.program;
        stages.span.replace(program, [before, fused, after].concat());
        for (plane, _) in design.planes.iter().zip(&design.rings).filter(|(_, ring)| ring.is_some()) {
            release_unused(program, plane.buffer);
        }
        design.prover.require(program);
        Ok(())
    }
}

impl LineBuffer {
    /// The bytes that the rings hold for each column of a strip in an ordinary call, or the step's refusal.
    pub fn bytes_per_column(&self, session: &Session) -> Outcome<i64> {
        let mut session = session.clone();

        let stages = self.stages(&mut session)?;
        between::moved_aside(&session, &stages)?;
        let Design { planes, rings, columns, prover, .. } = self.design(&session, &stages)?;
        let bytes = |(at, ring): (usize, &Option<Ring>)| {
            let rows = prover.usual_value(&ring.as_ref()?.rows.to_expr())?;
            let rate = columns.as_ref().map_or(1, |columns| columns.windows[at].rate);
            Some((rows * rate) as i64 * i64::from(session.program[planes[at].buffer].element.bytes()))
        };
        Ok(rings.iter().enumerate().filter_map(bytes).sum())
    }

    fn stages(&self, session: &mut Session) -> Outcome<Stages> {
        session.require_scratch()?;
        if !(2..=MOST_STAGES).contains(&self.loops.len()) {
            return Err(Refusal::because(format!("name from 2 to {MOST_STAGES} loops")));
        }
        if require_positive(self.rows)? > MOST_ROWS || self.strip < 0 {
            return Err(Refusal::because(format!(
                "`rows` must be at most {MOST_ROWS}, and `strip` not negative"
            )));
        }
        drop_needless_clears(&mut session.program);
        let sites = self.loops.iter().map(|name| row_loop(session, name)).collect::<Outcome<Vec<Site>>>()?;
        let stages = Stages::new(session, &sites)?;
        for stage in &stages.list {
            require_steady(session, &stages, &stage.site)?;
            require_own_variables(session, &stages, stage)?;
        }
        if self.parallel {
            session.require_threads()?;
        }
        for stage in stages.list.iter().filter(|_| self.parallel || self.strip > 0) {
            require_repeatable(session, &stage.site)?;
        }
        for stage in stages.list.iter().filter(|_| self.strip > 0) {
            let columns = column_loop(session, stage)?;
            require_steady(session, &stages, &columns)?;
            require_repeatable(session, &columns)?;
        }
        Ok(stages)
    }

    fn design<'a>(&self, session: &Session, stages: &'a Stages) -> Outcome<Design<'a>> {
        let (program, recomputes) = (&session.program, self.parallel || self.strip > 0);
        let (mut prover, mut planes, mut rings) = (Prover::new(program, stages), Vec::new(), Vec::new());
        for buffer in written(session, stages)? {
            let users: BTreeSet<usize> = stages.of(buffer).map(|touch| touch.stage).collect();
            if users.len() > 1 || recomputes {
                planes.extend(Plane::all(session, stages, buffer, &mut prover)?);
            }
        }
        let rows = Timing::new(session, stages, &planes, Axis::Rows, self.rows, &mut prover)?;
        for (own, windows) in planes
            .chunk_by(|a, b| a.buffer == b.buffer)
            .scan(&rows.windows[..], |rest, own| Some((own, rest.split_off(..own.len())?)))
        {
            match Ring::for_each(program, stages, own, windows, &mut prover) {
                Some(folded) => rings.extend(folded.into_iter().map(Some)),
                None => rings.extend(own.iter().map(|_| None)),
            }
        }
        let is_folded: Vec<bool> = rings.iter().map(Option::is_some).collect();
        let with_overlap =
            |timing: Timing, prover: &mut Prover| timing.with_overlap(session, &planes, &is_folded, prover);
        let rows = if recomputes { with_overlap(rows, &mut prover)? } else { rows };
        let columns = (self.strip > 0).then(|| {
            with_overlap(Timing::new(session, stages, &planes, Axis::Columns, 1, &mut prover)?, &mut prover)
        });
        let columns = columns.transpose()?;
        let design = Design { stages, columns, planes, rings, rows, prover, groups: Vec::new() };
        Ok(Design { groups: join::groups(program, &design, self.join), ..design })
    }
}

/// The loop over the rows of a stage. A loop along one row gets one around it.
fn row_loop(session: &mut Session, name: &LoopName) -> Outcome<Site> {
    let site = session.find(name)?;
    let program = &mut session.program;
    if !has_rows(program, &site) {
        let (stmt, once) = (site.stmt(program).clone(), new_counter(program, &format!("{name}.row")));
        site.replace(
            program,
            vec![For::new(once, Expr::index(0), Expr::index(1), vec![stmt.clone()]).at(stmt.loc)],
        );
    }
    require_plain(session, &site).map(|()| site)
}

/// The buffers that the stages write, apart from the local arrays of their iterations.
fn written(session: &Session, stages: &Stages) -> Outcome<BTreeSet<BufferId>> {
    let program = &session.program;
    let stores = stages.touches.iter().filter(|touch| touch.access.is_store);
    let mut written: BTreeSet<BufferId> = stores.map(|touch| touch.access.buffer).collect();
    let is_hidden =
        |buffer: BufferId| written.iter().any(|it| *it != buffer && program.may_alias(*it, buffer));
    if let Some(touch) = stages.touches.iter().find(|touch| is_hidden(touch.access.buffer)) {
        let reason = format!(
            "`{}` may be another name for a buffer that is written",
            program[touch.access.buffer].name
        );
        return Err(session.refuse(reason, touch.loc, "here"));
    }
    written.retain(|buffer| {
        !stages.of(*buffer).all(|it| allocates(stages.list[it.stage].stmts(program), *buffer))
    });
    Ok(written)
}

fn allocates(block: &[Stmt], buffer: BufferId) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::Allocate { buffer: it, .. } if it == buffer))
}

/// Refuses a loop whose iterations cannot be dealt out from bounds that are known before the stages.
fn require_steady(session: &Session, stages: &Stages, site: &Site) -> Outcome {
    let (program, counted) = (&session.program, site.counted(&session.program));
    if counted.step != 1 || !stages.is_fixed(&counted.start) || !stages.is_fixed(&counted.end) {
        let reason =
            format!("`{}` must count by one, between bounds that no stage changes", site.name(program));
        return Err(session.refuse(reason, site.stmt(program).loc, "this loop"));
    }
    Ok(())
}

/// Refuses a stage that sets a variable, or the storage of a buffer, which another stage uses.
fn require_own_variables(session: &Session, stages: &Stages, stage: &Stage) -> Outcome {
    let program = &session.program;
    let own = assigned_vars(stage.stmts(program));
    for other in stages.list.iter().filter(|other| other.site != stage.site).map(|other| other.stmts(program))
    {
        if let Some(var) = own.intersection(&(&read_vars(other) | &assigned_vars(other))).next() {
            let reason = format!("another stage uses `{}`", program[*var].name);
            return Err(session.refuse(reason, stage.loc, "this one sets it"));
        }
    }
    if any_stmt(stage.stmts(program), &mut |stmt| renews_the_heap(program, stmt)) {
        return Err(session.refuse("a stage may not call `malloc` or `free`", stage.loc, "this one does"));
    }
    Ok(())
}

fn renews_the_heap(program: &Program, stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Allocate { buffer, .. } => program[buffer].kind == BufferKind::Heap,
        _ => matches!(stmt.kind, StmtKind::Free(_)),
    }
}

/// Refuses a loop that hands a variable from one iteration to the next, or to the code after it.
fn require_repeatable(session: &Session, site: &Site) -> Outcome {
    let program = &session.program;
    let carried = &assigned_scalars(site.stmts(program)) - &private_vars(program, site);
    carried.first().map_or(Ok(()), |var| {
        let reason =
            format!("`{}` outlives an iteration, so the loop cannot run in parts", program[*var].name);
        Err(session.refuse(reason, site.stmt(program).loc, "this one"))
    })
}

fn column_loop(session: &Session, stage: &Stage) -> Outcome<Site> {
    let last = stage.site.body(&session.program).each().last();
    last.filter(|_| stage.columns().is_some())
        .ok_or_else(|| session.refuse("with `strip`, each row must be one loop", stage.loc, "in this stage"))
}

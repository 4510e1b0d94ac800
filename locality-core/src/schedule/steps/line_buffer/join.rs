//! Stages that meet only in the column that they are at share one loop over the columns. What one
//! stores is then still in the nearest cache for the next, and the waits of each hide the other's.
//!
//! ```text
//! for x in 1..w - 1  t[y + 1][x] = f(a[y + 1][x - 1])   =>   column 0 of b
//! for x in 0..w      b[y][x] = g(t[y][x], t[y + 1][x])       for x in 1..w - 1  t[y + 1][x] = ..;  b[y][x] = ..
//!                                                            column w - 1 of b
//! ```

use crate::ir::VarId;
use crate::ir::has_loop;
use crate::schedule::steps::line_buffer::BufferId;
use std::ops::Range;

use super::Design;
use super::handover::tidied;
use crate::analysis::cost::instructions;
use crate::analysis::facts::{Facts, ranges_in};
use crate::analysis::poly::Poly;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Stmt, StmtKind, accesses, any_stmt,
    assigned_vars, walk_exprs,
};
use crate::rewrite::iteration;
use crate::schedule::frames::{Prover, Stage, Touch, suits_lanes};
use crate::schedule::names::new_counter;
use crate::target::Isa;

/// A longer body runs out of registers, and has enough work in flight by itself.
const MOST_INSTRUCTIONS: f64 = 120.0;

/// The columns that only some of the stages have go one by one.
const WIDEST_MARGIN: i128 = 8;

/// The stages in runs, of which each shares a loop.
pub fn groups(program: &Program, design: &Design, may_join: bool) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for stage in 0..design.stages.list.len() {
        match groups.last_mut() {
            Some(last) if may_join && can_share(program, design, last.start..stage + 1) => last.end += 1,
            _ => groups.push(stage..stage + 1),
        }
    }
    groups
}

fn can_share(program: &Program, design: &Design, group: Range<usize>) -> bool {
    let columns = |at: usize| plain_columns(program, design, at);
    let Some(loops) = group.clone().map(columns).collect::<Option<Vec<&For>>>() else { return false };
    let is_near = |a: &Expr, b: &Expr| {
        Poly::of(a).exceeds(&Poly::of(b)).is_some_and(|margin| margin.abs() <= WIDEST_MARGIN)
    };
    let is_alike = |other: &&For| {
        is_near(&other.start, &loops[0].start)
            && is_near(&other.end, &loops[0].end)
            && widest(other) == widest(loops[0])
    };
    let work: f64 = loops.iter().map(|columns| instructions(&columns.body, Isa::Portable)).sum();
    loops.iter().all(is_alike) && work <= MOST_INSTRUCTIONS && stay_in_their_column(design, group, &loops)
}

/// The loop over the columns of a stage that runs one row in a tick, and suits lanes.
fn plain_columns<'a>(program: &Program, design: &Design<'a>, at: usize) -> Option<&'a For> {
    let stage: &Stage = &design.stages.list[at];
    let columns = stage.columns()?;
    let is_open = &mut |stmt: &Stmt| stmt.as_loop().is_some_and(|taps| taps.constant_trips().is_none());
    let is_plain = design.rows.paces[at].rate == 1
        && columns.step == 1
        && matches!(columns.mode, LoopMode::Plain | LoopMode::Vector { .. })
        && [&columns.start, &columns.end].iter().all(|bound| design.stages.is_fixed(bound))
        && !any_stmt(&columns.body, is_open)
        && suits_lanes(stage.stmts(program));
    is_plain.then_some(columns)
}

/// The size of the largest float, sum that is scaled down, or element along the row. Lanes cannot be narrower.
fn widest(columns: &For) -> u32 {
    let moving = accesses(&columns.body).into_iter().filter(|access| access.offset.uses(columns.var));
    let mut widest = moving.map(|access| access.ty.bytes()).max().unwrap_or(1);
    let ranges = ranges_in(&columns.body);
    walk_exprs(&columns.body, &mut |part| {
        if part.scalar().is_float() {
            widest = widest.max(part.ty().bytes());
        } else if let ExprKind::Binary(BinaryOp::Shr, sum, _) = part.kind()
            && let (least, greatest) = ranges.range(sum)
            && sum.reads_memory()
            && greatest - least > u16::MAX.into()
        {
            widest = widest.max(sum.ty().bytes());
        }
    });
    widest
}

/// Whether each element that the stages write is touched in only one iteration of a shared loop.
fn stay_in_their_column(design: &Design, group: Range<usize>, loops: &[&For]) -> bool {
    let is_own = |touch: &Touch| group.contains(&touch.stage);
    // What is left of a subscript without the column, if that stays the same along the row.
    let shift = |touch: &Touch, subscript: &Poly| {
        let columns = loops[touch.stage - group.start];
        let (shift, changing) = (subscript.clone() - Poly::var(columns.var), assigned_vars(&columns.body));
        let moves = |atom: &Expr| atom.uses(columns.var) || atom.uses_any(&changing) || atom.reads_memory();
        let is_steady = touch.loops.len() > 1 && !shift.atoms().any(moves);
        is_steady.then_some(shift)
    };
    let are_same = |shifts: Vec<Option<Poly>>| shifts.iter().all(|it| it.is_some() && *it == shifts[0]);
    let mut written = design
        .planes
        .iter()
        .filter(|plane| plane.cells.iter().any(|cell| is_own(cell.touch) && cell.touch.access.is_store));
    let planes_do = written.all(|plane| {
        let own = plane.cells.iter().filter(|cell| is_own(cell.touch));
        let is_fixed = |shift: &Poly| design.stages.is_fixed(&shift.to_expr());
        are_same(own.map(|cell| shift(cell.touch, &cell.column).filter(is_fixed)).collect())
    });
    // A buffer that is no plane belongs to one stage.
    let mut others = design.stages.touches.iter().filter(|touch| {
        is_own(touch)
            && touch.access.is_store
            && design.planes.iter().all(|it| it.buffer != touch.access.buffer)
    });
    planes_do
        && others.all(|store| {
            let all = design.stages.of(store.access.buffer);
            are_same(all.map(|touch| shift(touch, &Poly::of(&touch.access.offset))).collect())
        })
}

/// What one stage does in a tick, if `condition` holds.
pub struct Turn {
    pub condition: Expr,
    pub body: Block,
    pub loc: Loc,
}

impl Turn {
    pub fn alone(&self) -> Block {
        match self.condition.as_int() {
            Some(1) => self.body.clone(),
            _ => vec![Stmt::when(self.condition.clone(), self.body.clone(), self.loc)],
        }
    }
}

/// The turns of a group: in one loop, unless some stage has no row in this tick.
pub fn together(
    program: &mut Program,
    turns: &[Turn],
    tick: VarId,
    rings: &[BufferId],
    prover: &Prover,
) -> Block {
    let apart: Block = turns.iter().flat_map(Turn::alone).collect();
    let rows: Vec<(&For, &[Stmt])> = turns
        .iter()
        .filter_map(|turn| turn.body.split_last().and_then(|(last, setup)| Some((last.as_loop()?, setup))))
        .collect();
    let first = prover.greatest(rows.iter().map(|(columns, _)| Poly::of(&columns.start)));
    let past = prover.least(rows.iter().map(|(columns, _)| Poly::of(&columns.end)));
    let (Some(first), Some(past), 2..) = (first, past, rows.len()) else { return apart };
    let (first, past, loc) = (first.to_expr(), past.to_expr(), turns[0].loc);

    let margin = |columns: &For, start: &Expr, end: &Expr| {
        let few = For { start: start.clone(), end: end.clone(), mode: LoopMode::Few, ..columns.clone() };
        (Poly::of(start) != Poly::of(end)).then(|| StmtKind::For(few).at(loc))
    };
    let var = new_counter(program, &format!("{}.joined", program[rows[0].0.var].name));
    let body = rows.iter().flat_map(|(columns, _)| iteration(columns, &program.read(var))).collect();
    let all_run = Expr::all(turns.iter().map(|turn| turn.condition.clone()));
    let mut facts = Facts::at_entry(program);
    facts.declare(tick, None);
    facts.assume(&all_run);

    let mut joined: Block = rows.iter().flat_map(|(_, setup)| setup.to_vec()).collect();
    joined.extend(rows.iter().filter_map(|(columns, _)| margin(columns, &columns.start, &first)));
    let body = tidied(program, body, var, rings, &facts, &mut joined);
    let is_asked = has_loop(&body) && rows.iter().any(|(columns, _)| columns.mode != LoopMode::Plain);
    let mode = if is_asked { LoopMode::Vector { registers: 2 } } else { LoopMode::Plain };
    joined.push(For { mode, independent: true, ..For::new(var, first.clone(), past.clone(), body) }.at(loc));
    joined.extend(rows.iter().filter_map(|(columns, _)| margin(columns, &past, &columns.end)));
    vec![Stmt::branch(!(all_run & first.less(past)), apart, joined, loc)]
}

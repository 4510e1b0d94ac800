//! An exact float sum waits for each addition. Where the loop around it cannot be jammed, since it
//! carries a phase, checks its subscripts or ends early, that loop only notes what each sum needs,
//! and four of them then run together.
//!
//! ```text
//! loop                                   loop
//!     if p >= n exit                         if p >= n { the sums of the queue; exit }
//!     s = 0; for j in 0..m  ...     =>       queue (p, i)
//!     y[i] = s                               if it holds 4 { their sums in one loop; their stores }
//!     p = next(p)                            p = next(p)
//! ```

use std::collections::BTreeMap;

use super::sums::in_lockstep;
use crate::analysis::cost::instructions;
use crate::analysis::effects::{Effects, escapes, is_invariant};
use crate::analysis::liveness::{always_assigned, carried_vars, exposed};
use crate::analysis::poly::canonical;
use crate::analysis::stride::Stride;
use crate::context::{Context, Topic};

use crate::ir::{
    Access, Block, BufferId, BufferKind, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind,
    VarId, Vars, accesses, any_expr, any_stmt, assigned_scalars, assigned_vars, count_nodes, has_loop,
    read_vars, rewrite_stmts, walk_stmts,
};
use crate::rewrite::{Renaming, copy, versions};
use crate::target::Isa;

const TOGETHER: i64 = 4;
/// The CPU itself overlaps shorter sums. It takes twice as many to pay for a division that is done again.
const FEWEST_TERMS: i64 = 8;
/// A longer term hides the wait.
const MOST_INSTRUCTIONS: f64 = 10.0;
/// The deferred statements are copied for each sum and for each way out.
const MOST_DEFERRED_NODES: usize = 300;
const MOST_EXITS: usize = 2;

pub fn queue_sums(program: &mut Program, context: &mut Context, block: Block) -> Block {
    rewrite_stmts(block, &mut |stmt, out| {
        let Some((runs, outer)) = with_bare_inner_loop(&stmt) else { return out.push(stmt) };
        let Some(parts) = Parts::of(program, &outer, context.isa()) else { return out.push(stmt) };
        let divides = any_expr(&parts.inner.body, &mut |part| part.as_division().is_some());
        let fewest = Expr::index(if divides { 2 * FEWEST_TERMS } else { FEWEST_TERMS });
        let is_long = runs & canonical(&fewest.at_most(parts.inner.trips()));
        if is_long.as_int() == Some(0) {
            return out.push(stmt);
        }
        let text = format!("loop `{}` runs for {TOGETHER} sums at a time", program[parts.inner.var].name);
        context.remark(Topic::Vector, program.location(stmt.loc), text);
        let queued = Queue::new(program, &parts, context.isa(), stmt.loc).around(program, &outer);
        out.extend(versions("the sums are long", vec![(is_long, queued)], vec![stmt.clone()], stmt.loc));
    })
}

/// A loop with one inner loop, without the test that it runs, and that test if it is the same in each iteration.
fn with_bare_inner_loop(outer: &Stmt) -> Option<(Expr, Stmt)> {
    let body = outer.is_loop().then(|| outer.blocks()[0])?;
    let holders = body.iter().enumerate().filter(|(_, stmt)| has_loop(std::slice::from_ref(stmt)));
    let [(at, holder)] = Vec::from_iter(holders)[..] else { return None };
    match &holder.kind {
        StmtKind::For(inner) if !has_loop(&inner.body) => Some((Expr::bool(true), outer.clone())),
        StmtKind::If { condition, then, otherwise, .. }
            if otherwise.is_empty() && is_fixed_in(condition, outer) =>
        {
            let mut own = outer.clone();
            own.blocks_mut()[0].splice(at..=at, then.clone());
            Some((condition.clone(), own))
        }
        _ => None,
    }
}

/// Whether `expr` can be worked out before the loop.
fn is_fixed_in(expr: &Expr, outer: &Stmt) -> bool {
    let is_limit = &mut |part: &Expr| {
        matches!(part.kind(), ExprKind::Begin(_) | ExprKind::End(_) | ExprKind::Present(_))
    };
    is_invariant(expr, std::slice::from_ref(outer)) && !expr.may_fail() && !expr.contains(is_limit)
}

/// The body of a loop, sorted by whether its statements depend on its one inner loop.
struct Parts {
    /// What stays in place, before and after the place where an iteration joins the queue.
    control: [Block; 2],
    /// What is deferred: the first values of the sums, their loop, and what is done with them.
    start: Block,
    inner: For,
    finish: Block,
    /// The variables that those take from their iteration.
    noted: Vars,
}

impl Parts {
    fn of(program: &Program, outer: &Stmt, isa: Isa) -> Option<Parts> {
        let body = match &outer.kind {
            StmtKind::For(counted) if counted.mode == LoopMode::Plain && counted.step == 1 => counted
                .constant_trips()
                .is_none_or(|trips| trips >= TOGETHER.into())
                .then_some(&counted.body)?,
            StmtKind::Loop(body) => body,
            _ => return None,
        };
        let at = body.iter().position(Stmt::is_loop)?;
        let inner = body[at].as_loop().filter(|inner| waits_for_sums(program, inner, isa))?;
        let is_deferred = dependent_on(program, body, at);
        let (first, last) = (is_deferred.iter().position(|is| *is)?, is_deferred.iter().rposition(|is| *is)?);
        let pick = |range: std::ops::Range<usize>, deferred: bool| -> Block {
            range.filter(|at| is_deferred[*at] == deferred).map(|at| body[at].clone()).collect()
        };
        let (start, finish) = (pick(0..at, true), pick(at + 1..body.len(), true));
        let (control, deferred) =
            ([0..last, last..body.len()].map(|it| pick(it, false)), pick(0..body.len(), true));
        let (own, others) = (Effects::of(&deferred), Effects::of(&control.concat()));
        let sums = [&start[..], &body[at..=at]].concat();

        let counter = Vars::from_iter(outer.as_loop().map(|counted| counted.var));
        let noted = &exposed(&deferred) & &(&others.assigned | &counter);
        let is_set = &(&always_assigned(&control[0]) | &exposed(body)) | &counter;
        let can_be_noted = |var: &VarId| {
            let ty = program[*var].ty;
            is_set.contains(var) && !ty.is_vector() && ty.scalar != Scalar::Bool
        };
        // An iteration joins the queue after its last deferred statement, with the values that all of them saw.
        let may_be_passed = |at: usize| {
            let assigned = assigned_vars(&body[at..=at]);
            !escapes(&body[at]) && assigned.is_disjoint(&read_vars(&pick(0..at, true)))
        };
        let is_legal = are_assignments(&start)
            && !any_stmt(&finish, &mut |stmt| {
                !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. } | StmtKind::If { .. })
            })
            && !others.calls
            && !any_stmt(body, &mut |stmt| matches!(stmt.kind, StmtKind::Print { .. }))
            && [&inner.start, &inner.end].iter().all(|end| is_fixed_in(end, outer))
            && exposed(&sums).is_disjoint(&own.assigned)
            && !touches(program, &sums, &own)
            && !touches(program, &deferred, &others)
            && accesses(&deferred).iter().all(|access| !others.resize(program, access.buffer))
            && noted.iter().all(can_be_noted)
            && (first..last).filter(|at| !is_deferred[*at]).all(may_be_passed);
        let mut exits = 0;
        walk_stmts(body, &mut |stmt| exits += usize::from(leaves(stmt, &others)));
        let is_small = !has_loop(&control.concat())
            && exits <= MOST_EXITS
            && count_nodes(&deferred) <= MOST_DEFERRED_NODES;
        (is_legal && is_small).then(|| Parts { control, start, inner: inner.clone(), finish, noted })
    }
}

/// Whether the loop does little but add to one or two floats or vectors of them.
fn waits_for_sums(program: &Program, inner: &For, isa: Isa) -> bool {
    let carried = carried_vars(&inner.body);
    are_assignments(&inner.body)
        && (1..=2).contains(&carried.len())
        && carried.iter().all(|var| program[*var].ty.scalar.is_float())
        && inner.step == 1
        && instructions(&inner.body, isa) <= MOST_INSTRUCTIONS
}

/// Whether such a sum goes along a row that starts anywhere, which lanes of `outer` would have to
/// gather term by term.
pub fn sums_scattered_rows(program: &Program, outer: &For, isa: Isa) -> bool {
    let varying = &assigned_scalars(&outer.body) | &Vars::from([outer.var]);
    let is_scattered = |inner: &For| {
        let starts_anywhere = |access: &Access| {
            access.is_along(inner.var) && Stride::of(&access.offset, outer.var, &varying).is_irregular()
        };
        waits_for_sums(program, inner, isa) && accesses(&inner.body).iter().any(starts_anywhere)
    };
    any_stmt(&outer.body, &mut |stmt| stmt.as_loop().is_some_and(is_scattered))
}

fn are_assignments(block: &[Stmt]) -> bool {
    block.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..)))
}

/// Whether `block` accesses what code with these effects stores.
fn touches(program: &Program, block: &[Stmt], effects: &Effects) -> bool {
    accesses(block).iter().any(|it| effects.stored.iter().any(|stored| program.may_alias(*stored, it.buffer)))
}

fn leaves(stmt: &Stmt, body: &Effects) -> bool {
    match &stmt.kind {
        StmtKind::Exit(label) => body.exits.contains(label),
        kind => matches!(kind, StmtKind::Return(_)),
    }
}

/// For each statement, whether it must keep its order with the one at `root`, or with another that must.
fn dependent_on(program: &Program, body: &[Stmt], root: usize) -> Vec<bool> {
    let mut found: Vec<bool> = (0..body.len()).map(|at| at == root).collect();
    let mut waiting = vec![root];
    while let Some(at) = waiting.pop() {
        let effects = Effects::of(&body[at..=at]);
        for (other, stmt) in body.chunks(1).enumerate() {
            if !found[other]
                && (!effects.assigned.is_disjoint(&(&read_vars(stmt) | &assigned_vars(stmt)))
                    || touches(program, stmt, &effects))
            {
                found[other] = true;
                waiting.push(other);
            }
        }
    }
    found
}

struct Queue<'a> {
    parts: &'a Parts,
    /// A column for each variable that is noted.
    columns: Vec<(VarId, BufferId)>,
    length: VarId,
    isa: Isa,
    loc: Loc,
}

impl<'a> Queue<'a> {
    fn new(program: &mut Program, parts: &'a Parts, isa: Isa, loc: Loc) -> Queue<'a> {
        let mut column = |var: &VarId| {
            let (name, scalar) = (format!("{}_queue", program[*var].name), program[*var].ty.scalar);
            let element = if scalar == Scalar::Index { Scalar::I64 } else { scalar };
            (*var, program.new_buffer(name, element, BufferKind::Local))
        };
        let columns = parts.noted.iter().map(&mut column).collect();
        Queue { parts, columns, length: program.new_var("queued", Scalar::I32), isa, loc }
    }

    /// The loop with its sums deferred.
    fn around(&self, program: &mut Program, outer: &Stmt) -> Block {
        let (loc, length) = (self.loc, program.read(self.length));
        let clear = Stmt::assign(self.length, Expr::int(Scalar::I32, 0), loc);
        let mut join = Block::new();
        for (var, column) in &self.columns {
            let value = program.read(*var).cast(program[*column].element);
            join.push(Stmt::store(*column, length.clone().cast(Scalar::Index), value, loc));
        }
        join.push(Stmt::assign(self.length, length.clone() + Expr::int(Scalar::I32, 1), loc));
        let full = [self.together(program), vec![clear.clone()]].concat();
        join.push(Stmt::branch(length.equals(Expr::int(Scalar::I32, TOGETHER)), full, Block::new(), loc));

        let [before, after] = &self.parts.control;
        let body = [&before[..], &join, after].concat();
        let effects = Effects::of(&body);
        let mut own = outer.clone();
        if let StmtKind::For(counted) = &mut own.kind {
            counted.independent = false;
        }
        *own.blocks_mut()[0] = rewrite_stmts(body, &mut |stmt, out| {
            out.extend(leaves(&stmt, &effects).then(|| self.one_by_one(program)));
            out.push(stmt);
        });
        let allocate = |(_, buffer): &(VarId, BufferId)| {
            StmtKind::Allocate { buffer: *buffer, length: Expr::index(TOGETHER), zeroed: false }.at(loc)
        };
        let mut out: Block = self.columns.iter().map(allocate).chain([clear, own]).collect();
        out.extend(outer.as_loop().map(|_| self.one_by_one(program)));
        copy(program, &out)
    }

    /// Reads one entry into new variables, and gives the names that they have.
    fn fetch(&self, program: &mut Program, entry: &Expr, out: &mut Block) -> BTreeMap<VarId, VarId> {
        let mut fetch = |(var, column): &(VarId, BufferId)| {
            let own = program.new_var_like(*var);
            let value = Expr::load(*column, entry.clone(), program[*column].element, self.loc);
            out.push(Stmt::assign(own, value.cast(program[own].ty.scalar), self.loc));
            (*var, own)
        };
        self.columns.iter().map(&mut fetch).collect()
    }

    fn one_by_one(&self, program: &mut Program) -> Stmt {
        let (Parts { start, inner, finish, .. }, mut body) = (self.parts, Block::new());
        let entry = program.new_var("entry", Scalar::Index);
        let names = Renaming::of_vars(self.fetch(program, &program.read(entry), &mut body));
        let work = names.copy(&[&start[..], &[inner.clone().at(self.loc)], finish].concat());
        body.extend(copy(program, &work));
        let end = program.read(self.length).cast(Scalar::Index);
        For { mode: LoopMode::Few, ..For::new(entry, Expr::index(0), end, body) }.at(self.loc)
    }

    fn together(&self, program: &mut Program) -> Block {
        let Parts { start, inner, finish, .. } = self.parts;
        let private = &assigned_vars(start) | &assigned_vars(&inner.body);
        let (mut starts, mut terms, mut finishes) = (Block::new(), Vec::new(), Block::new());
        for entry in 0..TOGETHER {
            let mut names = self.fetch(program, &Expr::index(entry), &mut starts);
            let noted = Renaming::of_vars(names.clone());
            for var in &private {
                let own = program.new_var_like(*var);
                names.insert(*var, own);
                finishes.push(Stmt::assign(*var, program.read(own), self.loc));
            }
            finishes.extend(noted.copy(finish));
            let names = Renaming::of_vars(names);
            starts.extend(names.copy(start));
            terms.push(names.copy(&inner.body));
        }
        [starts, in_lockstep(program, inner, &terms, self.isa, self.loc), finishes].concat()
    }
}

//! Lanes for loops whose iterations touch one another's elements. A vector runs each statement for
//! all its iterations before the next, which is right where no dependence goes back up the body.
//! Statements are put in such an order, and distances that are not constants are tested at run time.
//!
//! ```text
//! for i                         for i
//!     p[i] = q[i]                   ahead = p[i + 1]
//!     r[i] = p[i + 1]      =>       p[i] = q[i]
//!                                   r[i] = ahead
//! ```

use std::collections::BTreeSet;

use super::Obstacle;
use super::recast::Surround;
use crate::analysis::dependence::{Gap, Meeting, gaps, gaps_in_order};
use crate::analysis::effects::changed_buffers;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    Access, Block, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, UnaryOp, Vars, accesses, any_stmt,
    assigned_vars, read_vars,
};
use crate::rewrite::forward_offsets;

/// No vector has more lanes.
const MOST_LANES: i128 = 64;
const MOST_TESTS: usize = 16;
const MOST_STATEMENTS: usize = 60;

/// What lanes must mind in a loop that is not independent. It runs one register at a time.
#[derive(Clone)]
pub struct Hazards {
    gaps: BTreeSet<Gap>,
    pub most_lanes: u32,
    /// Two fields of one record may be one element.
    pub fields_meet: bool,
    /// The test keeps different records apart altogether, so that their fields can move in groups.
    pub records_are_apart: bool,
}

impl Hazards {
    pub fn of(program: &Program, counted: &For) -> Result<Hazards, Obstacle> {
        let unknown = Obstacle::Other("an iteration may touch memory that another writes");
        let gaps = gaps_in_order(program, counted)
            .filter(|_| !any_stmt(&counted.body, &mut Stmt::is_loop))
            .ok_or(unknown)?;
        let ahead = || {
            gaps.iter().filter_map(|gap| match gap.meeting() {
                Meeting::Ahead(by) if by != 0 => Some(by),
                _ => None,
            })
        };
        let nearest = ahead().filter(|by| *by > 0).min().unwrap_or(MOST_LANES).min(MOST_LANES);
        let is_interleaved = |gap: &Gap| {
            gap.meeting() == Meeting::Unknown && gap.step.as_constant().is_some_and(|step| step.abs() > 1)
        };
        let fields_meet = ahead().next().is_some();
        let order = Hazards {
            most_lanes: 1 << nearest.ilog2(),
            fields_meet,
            records_are_apart: !fields_meet && gaps.iter().any(is_interleaved),
            gaps,
        };
        match order.most_lanes {
            1 => Err(Obstacle::Other("an iteration touches memory that the one before it writes")),
            _ if order.tests(counted, 2).len() > MOST_TESTS => Err(unknown),
            _ => Ok(order),
        }
    }

    /// What must hold for vectors of so many iterations.
    pub fn tests(&self, counted: &For, lanes: u32) -> BTreeSet<Expr> {
        let others = Poly::of(&canonical(&counted.trips()).lesser(Expr::index(lanes.into()))) - 1;
        let mut tests = BTreeSet::new();
        for gap @ Gap { distance, step } in &self.gaps {
            let (constant, zero) = (step.as_constant(), Expr::index(0));
            if gap.meeting() != Meeting::Unknown {
                tests.extend(constant.is_none().then(|| step.to_expr().differs(zero)));
                continue;
            }
            tests.extend(constant.is_none().then(|| zero.clone().less(step.to_expr())));
            let (distance, step) = if constant.is_some_and(|step| step < 0) {
                (-distance.clone(), -step.clone())
            } else {
                (distance.clone(), step.clone())
            };
            let distance =
                if self.records_are_apart { distance.clone().min(-distance) } else { distance }.to_expr();
            let reach = (step.clone() * others.clone()).to_expr();
            let mut harmless = match self.records_are_apart {
                true => vec![reach.less(Expr::unary(UnaryOp::Abs, distance.clone()))],
                false => vec![reach.less(distance.clone()), distance.clone().less(step.to_expr())],
            };
            harmless.extend(
                constant
                    .filter(|step| step.abs() > 1)
                    .map(|_| distance.floor_mod(step.to_expr()).differs(zero)),
            );
            tests.insert(Expr::any(harmless));
        }
        tests
    }
}

/// Puts the statements of a loop in an order in which every near dependence goes down the body.
pub fn reorder(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let mut own = counted.clone();
    if counted.independent || own.body.len() > MOST_STATEMENTS || any_stmt(&own.body, &mut Stmt::is_loop) {
        return None;
    }
    forward_offsets(program, &mut own.body);
    let is_near = |gap: &Gap| matches!(gap.meeting(), Meeting::Ahead(-1 | 1..MOST_LANES));
    gaps(program, &own)?.iter().find(|gap| is_near(gap))?;
    let body = loads_apart(program, std::mem::take(&mut own.body));
    let mut before: Vec<BTreeSet<usize>> = vec![BTreeSet::new(); body.len()];
    let parts: Vec<_> = body
        .iter()
        .map(std::slice::from_ref)
        .map(|it| (assigned_vars(it), read_vars(it), accesses(it)))
        .collect();
    for (second, (assigns, reads, touches)) in parts.iter().enumerate() {
        for (first, (assigned, read, touched)) in parts[..second].iter().enumerate() {
            let mut stays =
                !assigns.is_disjoint(assigned) || !assigns.is_disjoint(read) || !reads.is_disjoint(assigned);
            for (a, b) in touched.iter().flat_map(|a| touches.iter().map(move |b| (a, b))) {
                match Gap::between(a, b, own.var)
                    .filter(|_| a.is_store || b.is_store)
                    .map(|gap| (gap.meeting(), gap.step))
                {
                    None | Some((Meeting::Never, _)) => {}
                    Some((Meeting::Ahead(by @ 1..), step)) if step.as_constant().is_some() => {
                        before[first].extend((by < MOST_LANES).then_some(second))
                    }
                    Some(_) => stays = true,
                }
            }
            before[second].extend(stays.then_some(first));
        }
    }
    let mut done = BTreeSet::new();
    while done.len() < body.len() {
        let next = (0..body.len()).find(|at| !done.contains(at) && before[*at].is_subset(&done))?;
        done.insert(next);
        own.body.push(body[next].clone());
    }
    let surround = forward_stores(program, &mut own, loc);
    Some((own, surround))
}

/// Gives a statement of its own to each load of a buffer that the loop changes.
fn loads_apart(program: &mut Program, body: Block) -> Block {
    let (changed, mut out) = (changed_buffers(program, &body), Block::new());
    for mut stmt in body {
        let loc = stmt.loc;
        for expr in stmt.exprs_mut() {
            let loads: BTreeSet<Access> =
                expr.sure_loads().into_iter().filter(|load| changed.contains(&load.buffer)).collect();
            for load in loads {
                let (name, load) = (format!("{}_item", program[load.buffer].name), load.load(loc));
                let item = program.define(name, load.clone(), loc, &mut out);
                *expr = expr.rewrite(&mut |part| (*part == load).then(|| item.clone()));
            }
        }
        out.push(stmt);
    }
    out
}

/// Takes what the iteration before has stored from a variable, since a load that straddles two vector
/// stores waits until both have reached the cache.
fn forward_stores(program: &mut Program, counted: &mut For, loc: Loc) -> Surround {
    let mut surround = Surround::always();
    for at in (0..counted.body.len()).rev() {
        let StmtKind::Assign(item, value) = &counted.body[at].kind else { continue };
        let (item, ExprKind::Load(..)) = (*item, value.kind()) else { continue };
        let (load, all) = (value.loads().swap_remove(0), accesses(&counted.body));
        let stores: Vec<_> = all.iter().filter(|it| it.is_store && it.buffer == load.buffer).collect();
        let is_previous = |gap: Gap| gap.meeting() == Meeting::Ahead(-1) && gap.step.as_constant().is_some();
        let is_store =
            |stmt: &Stmt| matches!(stmt.kind, StmtKind::Store { buffer, .. } if buffer == load.buffer);
        let ([store], Some(stored_at)) = (&stores[..], counted.body[..at].iter().position(is_store)) else {
            continue;
        };
        if !Gap::between(store, &load, counted.var).is_some_and(is_previous) {
            continue;
        }
        let last = program.new_var_like(item);
        surround.before.push(Stmt::assign(last, load.load(loc).substitute(counted.var, &counted.start), loc));
        surround.condition = counted.start.clone().less(counted.end.clone());
        // The store leaves its value in memory, from where the compiler forwards it.
        let stored = program.new_var_like(item);
        counted.body.splice(
            at..=at,
            [Stmt::assign(item, program.read(last), loc), Stmt::assign(last, program.read(stored), loc)],
        );
        counted.body.insert(stored_at + 1, Stmt::assign(stored, store.load(loc), loc));
    }
    surround
}

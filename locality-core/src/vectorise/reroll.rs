//! Turns a loop that was unrolled or vectorised by hand back into a plain one, where every copy or
//! lane does the same thing, so that it can take whole vectors of any width.
//!
//! ```text
//! for i by 2  { y[i] = f(x[i]); y[i + 1] = f(x[i + 1]) }   =>   for i  y[i] = f(x[i])
//! ```

use super::order::Hazards;
use crate::ir::Access;
use crate::ir::read_vars;
use crate::rewrite::Renaming;
use std::collections::BTreeMap;

use super::recast::Surround;
use crate::analysis::dependence::are_apart;
use crate::analysis::liveness::exposed;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId, Vars,
    assigned_vars, walk_exprs,
};

const MOST_COPIES: usize = 32;
const MOST_STATEMENTS: usize = 400;

/// A condition under which each vector from outside the loop has one value in all its lanes. The
/// compiler works it out where they are plain broadcasts.
fn are_broadcasts(program: &Program, counted: &For) -> Expr {
    let vectors = exposed(&counted.body)
        .into_iter()
        .map(|var| program.read(var))
        .filter(|value| value.ty().is_vector());
    Expr::all(vectors.flat_map(|vector| {
        let lanes = 1..vector.ty().lanes;
        let bits = move |lane| vector.clone().lane(lane).bitcast(vector.ty().mask().scalar);
        lanes.map(move |lane| bits(lane).equals(bits(0)))
    }))
}

/// Whether a statement only prefetches along a stride, which the wider loop does for itself.
fn is_stride_hint(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Prefetch { offset, .. } => !offset.reads_memory(),
        StmtKind::If { then, otherwise, .. } => then.iter().chain(otherwise).all(is_stride_hint),
        _ => false,
    }
}

/// The loop with one iteration for each lane, or each copy of the body, of each of its own.
pub fn reroll(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let mut lanes = 1;
    walk_exprs(&counted.body, &mut |part| lanes = lanes.max(part.ty().lanes));
    let assigned = assigned_vars(&counted.body);
    let live = &assigned & &(after | &exposed(&counted.body));
    if lanes == 1 {
        let orders = [Some(counted.body.clone()), in_order_of_need(program, &counted.body, &live)];
        let rolled = orders
            .iter()
            .flatten()
            .flat_map(|body| copies(body, &live))
            .find_map(|bodies| roll(program, counted, &bodies, true))?;
        return Some((rolled, Surround::always()));
    }
    if !live.is_empty() {
        return None;
    }
    let scalars = assigned
        .iter()
        .map(|var| (*var, program.new_var(program[*var].name.clone(), program[*var].ty.scalar)))
        .collect();
    let mut views = Lanes { program, lanes, scalars, lane: 0 };
    let bodies = (0..lanes).map(|lane| views.body(&counted.body, lane)).collect::<Option<Vec<Block>>>()?;
    let surround = Surround::version(
        "each vector has one value in all its lanes",
        are_broadcasts(program, counted),
        counted,
        loc,
    );
    Some((roll(program, counted, &bodies, false)?, surround))
}

/// Each way to cut straight code into equal pieces, the shortest first. Those in `live` are read after it.
pub fn copies(body: &[Stmt], live: &Vars) -> impl Iterator<Item = Vec<Block>> {
    let is_straight = is_straight(body);
    let counts = (2..=MOST_COPIES.min(body.len())).rev();
    counts.filter(move |count| is_straight && body.len().is_multiple_of(*count)).filter_map(move |count| {
        let body = with_one_set_of_names(body, body.len() / count, live)?;
        let piece = |own: &[Stmt]| -> Option<Block> {
            let located = own.iter().zip(&body).map(|(stmt, first)| stmt.kind.clone().at(first.loc));
            map_offsets(&located.collect(), &mut Some)
        };
        body.chunks(body.len() / count).map(piece).collect()
    })
}

fn is_straight(body: &[Stmt]) -> bool {
    body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store { .. }))
}

/// Straight code with each temporary right before its first use, which parts copies that were
/// written line by line in turn.
fn in_order_of_need(program: &Program, body: &[Stmt], live: &Vars) -> Option<Block> {
    let mut temporaries = BTreeMap::new();
    for (at, stmt) in body.iter().enumerate() {
        if let StmtKind::Assign(var, value) = &stmt.kind
            && !live.contains(var)
            && !value.uses_any(live)
        {
            temporaries.insert(*var, at).is_none().then_some(())?;
        }
    }
    let is_single = |stmt: &Stmt| {
        stmt.defined_vars().iter().filter_map(|var| temporaries.get(var)).all(|at| body[*at] == *stmt)
    };
    let is_stable = |at: &usize| {
        read_vars(&body[*at..=*at])
            .is_disjoint(&(&assigned_vars(body) - &temporaries.keys().copied().collect()))
    };
    (is_straight(body)
        && body.len() <= MOST_STATEMENTS
        && body.iter().all(is_single)
        && temporaries.values().all(is_stable))
    .then_some(())?;

    fn place(at: usize, body: &[Stmt], waiting: &mut BTreeMap<VarId, usize>, order: &mut Vec<usize>) {
        walk_exprs(&body[at..=at], &mut |part| {
            if let Some(source) = part.as_var().and_then(|var| waiting.remove(&var)) {
                place(source, body, waiting, order);
            }
        });
        order.push(at);
    }
    let (mut waiting, mut order) = (temporaries.clone(), Vec::new());
    for at in (0..body.len()).filter(|at| !temporaries.values().any(|own| own == at)) {
        place(at, body, &mut waiting, &mut order);
    }

    // A load only moves down, and must miss each store that it passes.
    let misses = |load: &Access, store: &Access| {
        let is_beside = load.buffer == store.buffer
            && !load.offset.reads_memory()
            && Poly::of(&load.offset).exceeds(&Poly::of(&store.offset)).is_some_and(|gap| gap != 0);
        !store.is_store || !program.may_alias(load.buffer, store.buffer) || is_beside
    };
    let is_legal = order.iter().enumerate().all(|(place, at)| {
        let mut passed =
            order[..place].iter().filter(|other| *other > at).flat_map(|other| body[*other].accesses());
        let loads = body[*at].accesses();
        loads.is_empty() || passed.all(|store| loads.iter().all(|load| misses(load, &store)))
    });
    (is_legal && !order.is_sorted()).then(|| order.iter().map(|at| body[*at].clone()).collect())
}

/// Straight code in which every piece of this length has the variables of the last, if each read then
/// still finds the same value.
fn with_one_set_of_names(body: &[Stmt], length: usize, live: &Vars) -> Option<Block> {
    let mut names = BTreeMap::new();
    for (stmt, last) in body.iter().zip(body[body.len() - length..].iter().cycle()) {
        match (&stmt.kind, &last.kind) {
            (StmtKind::Assign(var, value), StmtKind::Assign(name, like)) if value.ty() == like.ty() => {
                _ = names.insert(*var, *name)
            }
            (StmtKind::Store { buffer, .. }, StmtKind::Store { buffer: same, .. }) if buffer == same => {}
            _ => return None,
        }
    }
    let renamed = Renaming::of_vars(names).copy(body);
    (sources(body, live) == sources(&renamed, live)).then_some(renamed)
}

/// For each read in straight code, and then for each of `live`, the position of the assignment that it
/// finds, or else its variable.
fn sources(body: &[Stmt], live: &Vars) -> Vec<Result<usize, VarId>> {
    let (mut assigned_at, mut found) = (BTreeMap::new(), Vec::new());
    for (at, stmt) in body.iter().enumerate() {
        walk_exprs(std::slice::from_ref(stmt), &mut |part| {
            found.extend(part.as_var().map(|var| assigned_at.get(&var).copied().ok_or(var)))
        });
        assigned_at.extend(stmt.defined_vars().iter().map(|var| (*var, at)));
    }
    found.extend(live.iter().map(|var| assigned_at.get(var).copied().ok_or(*var)));
    found
}

/// The loop whose consecutive iterations are `bodies`, if there is one that lanes can take.
/// `are_in_turn` tells whether each ends before the next begins.
fn roll(program: &mut Program, counted: &For, bodies: &[Block], are_in_turn: bool) -> Option<For> {
    let lanes = bodies.len() as u32;
    let var = program.new_var(program[counted.var].name.clone(), Scalar::Index);
    let body = map_offsets(&bodies[0], &mut |offset| {
        let (slope, rest) = offset.linear_in(counted.var)?;
        let (each, left) = slope.divide(&Poly::constant(lanes));
        left.is_zero().then(|| each * Poly::var(var) + rest)
    })?;
    let is_alike = (0..).zip(bodies).all(|(lane, own)| {
        let at = Poly::var(counted.var) * i128::from(lanes) + lane;
        map_offsets(&body, &mut |offset| Some(offset.substitute(var, &at))).as_ref() == Some(own)
    });

    let [start, end] =
        [&counted.start, &counted.end].map(|bound| canonical(&(Expr::index(lanes.into()) * bound.clone())));
    let mut rolled = For { var, start, end, body, ..*counted };
    let is_apart = are_apart(program, &rolled);
    rolled.independent &= is_apart;
    let keeps_order = is_apart || (are_in_turn && Hazards::of(program, &rolled).is_ok());
    (is_alike && keeps_order && !exposed(&rolled.body).contains(&counted.var)).then_some(rolled)
}

/// `body` with each outermost `Index` expression replaced.
pub fn map_offsets(body: &Block, replace: &mut dyn FnMut(Poly) -> Option<Poly>) -> Option<Block> {
    fn map(expr: &Expr, replace: &mut dyn FnMut(Poly) -> Option<Poly>, is_done: &mut bool) -> Expr {
        if expr.scalar() != Scalar::Index {
            return expr.map_operands(&mut |operand| map(operand, replace, is_done));
        }
        let poly = Poly::of(expr);
        let new = replace(poly.clone()).or_else(|| {
            // An offset that is itself read from memory moves inside its atoms.
            let mut is_inside = true;
            let inside = poly.map_atoms(&mut |atom| {
                is_inside &= atom.as_var().is_none();
                Some(Poly::of(&atom.map_operands(&mut |operand| map(operand, replace, is_done))))
            });
            Some(inside).filter(|_| is_inside || poly.atoms().any(Expr::reads_memory))
        });
        *is_done &= new.is_some();
        new.map_or(expr.clone(), |new| new.to_expr())
    }
    let (mut body, mut is_done) = (body.clone(), true);
    body.iter_mut().flat_map(Stmt::exprs_mut).for_each(|expr| *expr = map(expr, replace, &mut is_done));
    is_done.then_some(body)
}

/// Looks at vector code one lane at a time.
struct Lanes<'a> {
    program: &'a Program,
    lanes: u32,
    /// The scalar that stands for each variable of the body.
    scalars: BTreeMap<VarId, VarId>,

    lane: u32,
}

impl Lanes<'_> {
    fn body(&mut self, mut body: &[Stmt], lane: u32) -> Option<Block> {
        self.lane = lane;
        let mut out = Block::new();
        while let Some(first) = body.first() {
            // A vector that was stored in pieces is a scalar store for each lane.
            let is_piece = matches!(&first.kind, StmtKind::Store { value, .. } if !value.ty().is_vector());
            let (own, rest) = body.split_at_checked(if is_piece { self.lanes as usize } else { 1 })?;
            let stmt = if is_piece { &own[lane as usize] } else { first };
            let kind = match &stmt.kind {
                StmtKind::Assign(var, value) if !is_piece => {
                    StmtKind::Assign(self.scalars[var], self.of(value)?)
                }
                StmtKind::Store { buffer, offset, value, mask: None }
                    if value.ty().is_vector() != is_piece =>
                {
                    let offset = if is_piece { self.of(offset)? } else { self.offset(offset)? };
                    StmtKind::Store { buffer: *buffer, offset, value: self.of(value)?, mask: None }
                }
                _ if !is_piece && is_stride_hint(stmt) => {
                    body = rest;
                    continue;
                }
                _ => return None,
            };
            out.push(kind.at(first.loc));
            body = rest;
        }
        Some(out)
    }

    fn offset(&self, offset: &Expr) -> Option<Expr> {
        let own = self.of(offset)?.cast(Scalar::Index);
        Some(canonical(&if offset.ty().is_vector() { own } else { own + Expr::index(self.lane.into()) }))
    }

    fn of(&self, expr: &Expr) -> Option<Expr> {
        let (scalar, is_vector) = (expr.scalar(), expr.ty().is_vector());
        if is_vector && expr.ty().lanes != self.lanes {
            return None;
        }
        Some(match expr.kind() {
            ExprKind::Var(var) if self.scalars.contains_key(var) => self.program.read(self.scalars[var]),
            ExprKind::Var(_) if is_vector => expr.clone().lane(0),
            ExprKind::Lane(vector, lane) if *lane == self.lane => self.of(vector)?,
            ExprKind::Lane(..) | ExprKind::Shuffle(..) => return None,
            ExprKind::Bitcast(operand) if operand.ty().lanes != expr.ty().lanes => return None,
            _ if !is_vector => {
                let mut is_done = true;
                let mapped = expr.map_operands(&mut |operand| {
                    let own = self.of(operand).filter(|_| !operand.ty().is_vector());
                    is_done &= own.is_some();
                    own.unwrap_or(operand.clone())
                });
                is_done.then(|| canonical(&mapped))?
            }
            ExprKind::Load(buffer, offset) => Expr::load(*buffer, self.offset(offset)?, scalar, expr.loc()),
            ExprKind::Splat(value) => self.of(value)?,
            ExprKind::Vector(values) => self.of(&values[self.lane as usize])?,
            ExprKind::Unary(op, operand) => Expr::unary(*op, self.of(operand)?),
            ExprKind::Binary(op, a, b) => {
                let value = Expr::binary(*op, self.of(a)?, self.of(b)?);
                if op.is_test() { Expr::unary(UnaryOp::Neg, value.cast(scalar)) } else { value }
            }
            ExprKind::Cast(operand) => self.of(operand)?.cast(scalar),
            ExprKind::Bitcast(operand) => self.of(operand)?.bitcast(scalar),
            ExprKind::Select(mask, then, otherwise) if mask.ty().is_vector() => {
                let holds = Expr::binary(BinaryOp::Ne, self.of(mask)?, Expr::zero(mask.scalar()));
                Expr::select(holds, self.of(then)?, self.of(otherwise)?)
            }
            _ => return None,
        })
    }
}

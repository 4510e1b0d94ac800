//! Loops that pack what passes a test. A vector is stored whole, which would spoil what lies after the
//! last item, so each strip of the loop packs into a small array and then copies that.
//!
//! ```text
//!                                     for each strip
//! for i  if x[i] > 0  y[m++] = x[i]  =>   k = 0;  for i by 8  { t[k..] = compress(x[i..]); k += count }
//!                                         y[m..m + k] = t[..k];  m += k
//! ```

use super::Obstacle;
use super::values::held;
use super::widen::Widener;
use crate::analysis::dependence::are_apart;
use crate::analysis::effects::Effects;
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::Stride;
use crate::ir::read_vars;
use crate::ir::{
    BinaryOp, Block, BufferId, BufferKind, Expr, ExprKind, For, Loc, Program, Scalar, Stmt, StmtKind, VarId,
    Vars, accesses, any_stmt, assigned_vars, rewrite_stmts, walk_stmts,
};
use crate::rewrite::{forward_offsets, remove_dead_code};

const STRIP: i64 = 256;
/// Room for a whole vector after the last item.
const SPARE: i64 = 16;

/// A loop that packs, in strips.
pub struct Packing {
    /// The loop over one strip, which packs into the small arrays.
    pub strip: For,
    /// How many items those hold.
    pub count: VarId,
    /// When the strips do what the loop did.
    pub holds: Expr,
    arrays: Block,
    copies: Block,
    strips: For,
}

impl Packing {
    /// The whole loop, given the code for one strip.
    pub fn around(self, strip: Block, loc: Loc) -> Block {
        let body = [vec![Stmt::assign(self.count, Expr::long(0), loc)], strip, self.copies].concat();
        [self.arrays, vec![For { body, ..self.strips }.at(loc)]].concat()
    }
}

/// `expr` without conversions between integers.
fn bare(expr: &Expr) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if inner.scalar().is_integer() && expr.ty().bytes() >= 4 && inner.ty().bytes() >= 4 =>
        {
            bare(inner)
        }
        _ => expr,
    }
}

/// The arm that ends each item, which holds every use of `counter` and adds 1 to it once.
fn item_arm(body: &[Stmt], counter: VarId) -> Option<&Block> {
    let mentions = |stmt: &Stmt| {
        stmt.defined_vars().contains(&counter) || stmt.exprs().into_iter().any(|expr| expr.uses(counter))
    };
    let (mut all, mut arm) = (0, None);
    walk_stmts(body, &mut |stmt| {
        all += usize::from(mentions(stmt));
        let is_branch = matches!(stmt.kind, StmtKind::If { .. } | StmtKind::Labelled(..));
        arm = arm.or(stmt.blocks().into_iter().find(|block| is_branch && block.iter().any(mentions)));
    });
    let own: Vec<&Stmt> = arm?.iter().filter(|stmt| mentions(stmt)).collect();
    let (StmtKind::Assign(var, value), others) =
        own.split_last().map(|(last, others)| (&last.kind, others))?
    else {
        return None;
    };
    let ExprKind::Binary(BinaryOp::Add, old, one) = bare(value).kind() else { return None };
    let adds_one = *var == counter && bare(old).as_var() == Some(counter) && one.as_int() == Some(1);
    let is_plain = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Store { value, .. } => {
            !value.uses(counter) && !value.ty().is_vector() && value.scalar() != Scalar::Bool
        }
        kind => matches!(kind, StmtKind::Check(..)),
    };
    let first = arm?.iter().position(mentions)?;
    let is_straight = !Effects::of(&arm?[first..]).escapes;
    (own.len() == all && adds_one && is_straight && others.iter().all(is_plain)).then_some(arm?)
}

/// Moves each step of a counter in an arm past the checks and stores that do not read it, as after `y[++m]`.
fn count_last(body: Block) -> Block {
    let carried = carried_vars(&body);
    rewrite_stmts(body, &mut |mut stmt, out| {
        for arm in stmt.blocks_mut() {
            for at in 1..arm.len() {
                if let StmtKind::Assign(var, value) = &arm[at - 1].kind
                    && carried.contains(var)
                    && !value.may_fail()
                    && matches!(arm[at].kind, StmtKind::Check(..) | StmtKind::Store { .. })
                    && !read_vars(&arm[at..=at]).contains(var)
                {
                    arm.swap(at - 1, at);
                }
            }
        }
        out.push(stmt);
    })
}

pub fn find_packing(program: &mut Program, counted: &For, after: &Vars, loc: Loc) -> Option<Packing> {
    if counted.independent
        || counted.step != 1
        || Effects::of(&counted.body).escapes
        || any_stmt(&counted.body, &mut Stmt::is_loop)
    {
        return None;
    }
    let mut body = count_last(counted.body.clone());
    forward_offsets(program, &mut body);
    let live = after | &carried_vars(&body);
    let body = remove_dead_code(body, &live);
    let is_counter = |var: &VarId| {
        program[*var].ty.scalar.is_integer()
            && program[*var].ty.bytes() >= 4
            && item_arm(&body, *var).is_some()
    };
    let counter = carried_vars(&body).into_iter().find(is_counter)?;
    let place = program.read(counter).cast(Scalar::Index);
    let mut changing = assigned_vars(&body);
    changing.insert(counted.var);
    // How an `Index` moves with the counter, if it moves with nothing else.
    let slope = |value: &Expr| {
        let (slope, rest) = Poly::of(value).divide(&Poly::of(&place));
        slope.as_constant().filter(|_| !rest.to_expr().uses_any(&changing) && !value.may_fail())
    };
    let is_convex = |test: &Expr| matches!(test.kind(), ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, a, b) if a.scalar() == Scalar::Index && slope(a).and(slope(b)).is_some());
    let moved = |stmt: &Stmt, by: &Expr| {
        let mut own = stmt.clone();
        let shift = &mut |part: &Expr| (*part == place).then(|| place.clone() + by.clone());
        own.exprs_mut().into_iter().for_each(|expr| *expr = canonical(&expr.rewrite(shift)));
        own
    };

    let [count, item, first] = [("packed", Scalar::I64), ("item", Scalar::Index), ("strip", Scalar::Index)]
        .map(|(name, ty)| program.new_var(name, ty));
    let packed = program.read(count).cast(Scalar::Index);
    let (mut arrays, mut checks, mut copies, mut is_plain) = (Block::new(), Block::new(), Block::new(), true);
    let own = rewrite_stmts(body.clone(), &mut |stmt, out| match &stmt.kind {
        StmtKind::Check(condition, _) => {
            is_plain &= condition.uses(counter) && condition.conjuncts().iter().all(is_convex);
            checks.extend([moved(&stmt, &Expr::index(0)), moved(&stmt, &(packed.clone() - Expr::index(1)))]);
        }
        StmtKind::Store { buffer, offset, value, .. } if offset.uses(counter) => {
            is_plain &= slope(offset) == Some(1);
            let lane = held(value.scalar());
            let array =
                program.new_buffer(format!("{}_packed", program[*buffer].name), lane, BufferKind::Local);
            arrays.push(
                StmtKind::Allocate { buffer: array, length: Expr::index(STRIP + SPARE), zeroed: false }
                    .at(loc),
            );
            let staged = Expr::load(array, program.read(item), lane, loc).cast(value.scalar());
            copies.push(moved(&Stmt::store(*buffer, offset.clone(), staged, stmt.loc), &program.read(item)));
            out.push(Stmt::store(array, packed.clone(), value.clone().cast(lane), stmt.loc));
        }
        StmtKind::Assign(var, _) if *var == counter => {
            out.push(Stmt::assign(count, program.read(count) + Expr::long(1), stmt.loc))
        }
        _ => out.push(stmt),
    });
    let behind = stays_behind(program, &body, counted, counter).filter(|_| is_plain && !copies.is_empty())?;

    let end = (program.read(first) + Expr::index(STRIP)).lesser(counted.end.clone());
    let others = rewrite_stmts(own.clone(), &mut |stmt, out| {
        out.extend((!stmt.exprs().into_iter().any(|expr| expr.uses(count))).then_some(stmt))
    });
    are_apart(program, &For { body: others, ..counted.clone() }).then_some(())?;
    let scalar = program[counter].ty.scalar;
    let room =
        Expr::index(scalar.range().1.min(1 << 62) as i64) - (counted.end.clone() - counted.start.clone());
    let copy = For { independent: true, ..For::new(item, Expr::index(0), packed.clone(), copies) };
    checks.extend([
        copy.at(loc),
        Stmt::assign(counter, program.read(counter) + program.read(count).cast(scalar), loc),
    ]);
    Some(Packing {
        strip: For { start: program.read(first), end, body: own, ..counted.clone() },
        count,
        holds: behind & place.at_most(canonical(&room)),
        arrays,
        copies: vec![Stmt::when(Expr::index(0).less(packed), checks, loc)],
        strips: For {
            step: STRIP,
            ..For::new(first, counted.start.clone(), counted.end.clone(), Block::new())
        },
    })
}

/// When no item is stored where the loop has yet to read. `None` unless each buffer that takes items
/// has one store, after any loads, which go along it.
fn stays_behind(program: &Program, body: &[Stmt], counted: &For, counter: VarId) -> Option<Expr> {
    let (all, assigned, mut tests) = (accesses(body), assigned_vars(body), Vec::new());
    for (at, store) in all.iter().enumerate().filter(|(_, access)| access.offset.uses(counter)) {
        for (other_at, other) in all
            .iter()
            .enumerate()
            .filter(|(other_at, it)| *other_at != at && program.may_alias(it.buffer, store.buffer))
        {
            let is_ahead = other_at < at
                && !other.is_store
                && other.buffer == store.buffer
                && other.stride(counted.var) == Stride::Near(1);
            (other.is_predictable(&assigned) && is_ahead).then_some(())?;
            tests.push(
                store
                    .offset
                    .clone()
                    .at_most(canonical(&other.offset.substitute(counted.var, &counted.start))),
            );
        }
    }
    Some(Expr::all(tests))
}

impl Widener<'_> {
    fn chosen(&mut self, like: &Expr) -> Expr {
        let ty = like.ty().mask();
        let mask = self.guard().map_or(Expr::whole(ty, -1), |guard| guard.cast(ty.scalar));
        self.named("chosen", mask)
    }

    pub fn store_packed(&mut self, buffer: BufferId, offset: &Expr, value: &Expr) -> Result<(), Obstacle> {
        let value = self.value(value)?;
        let (mask, value) = (self.chosen(&value), self.named("items", value));
        if self.plan.isa.table().compresses && value.ty().bytes() >= 16 {
            let front = Expr::new(ExprKind::Compress(mask, value.clone()), value.ty(), self.loc);
            self.out.push(Stmt::store(buffer, offset.clone(), front, self.loc));
            return Ok(());
        }
        // Each lane is stored, and the next overwrites it unless it was chosen.
        let mut at = offset.clone();
        for lane in 0..self.lanes {
            self.out.push(Stmt::store(buffer, at.clone(), value.clone().lane(lane), self.loc));
            at = self
                .named("at", at.cast(Scalar::I64) - mask.clone().lane(lane).cast(Scalar::I64))
                .cast(Scalar::Index);
        }
        Ok(())
    }

    pub fn count_packed(&mut self, count: VarId) {
        let mask = self.chosen(&Expr::zero(self.holder(Scalar::Bool)));
        let added = match self.plan.isa.table().compresses && mask.ty().bytes() >= 16 {
            true => Expr::new(ExprKind::CountLanes(mask), Scalar::I64, self.loc),
            false => (0..self.lanes)
                .fold(Expr::long(0), |sum, lane| sum - mask.clone().lane(lane).cast(Scalar::I64)),
        };
        self.push(StmtKind::Assign(count, self.program.read(count) + added));
    }
}

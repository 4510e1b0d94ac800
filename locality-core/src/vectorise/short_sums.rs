//! A short integer sum spends most of its time in combining its lanes. Eight of them are combined at
//! once, by shuffles that each serve several.
//!
//! ```text
//! for k                               for k by 8
//!     s = 0; for j in 0..32  ...  =>      t[0..8] = totals(v0, ..., v7)    the sums of 8 iterations, in lanes
//!     f(s)                                for c in 0..8  f(t[c])
//! ```

use super::choose::Chooser;
use super::reduction::integer_sums;
use super::shuffle::{join, piece};
use crate::analysis::effects::{Effects, is_scalar_arithmetic};
use crate::analysis::liveness::{carried_vars, exposed};
use crate::ir::{
    Block, BufferId, BufferKind, Expr, For, Loc, LoopMode, Program, Stmt, StmtKind, VarId, Vars, accesses,
    assigned_vars, has_loop, substitute,
};
use crate::rewrite::{in_groups, iteration, relabelled};

const TOGETHER: i64 = 8;
/// Longer sums spend little on their totals, and shorter ones do not fill a vector.
const TERMS: std::ops::RangeInclusive<i128> = 16..=128;
const MOST_SUMS: usize = 4;

/// The body of a loop, cut at its one inner loop.
struct Parts<'a> {
    before: &'a [Stmt],
    inner: &'a Stmt,
    after: &'a [Stmt],
    sums: Vars,
}

impl<'a> Parts<'a> {
    /// `None` unless the inner loop only makes such sums, of what the rest of the body leaves alone.
    fn of(program: &Program, counted: &'a For, live: &Vars) -> Option<Parts<'a>> {
        let at = counted.body.iter().position(Stmt::is_loop)?;
        let (before, inner, after) = (&counted.body[..at], &counted.body[at], &counted.body[at + 1..]);
        let (own, others) = (inner.as_loop()?, [before, after].concat());
        own.constant_trips().filter(|count| TERMS.contains(count) && own.mode == LoopMode::Plain)?;
        if [&own.body, &others].iter().any(|part| has_loop(part) || !is_scalar_arithmetic(part)) {
            return None;
        }
        let (sums, effects) = (integer_sums(program, &own.body), Effects::of(&others));
        let read_later = &(live | &exposed(after)) | &exposed(&counted.body);
        let is_apart = (&assigned_vars(&own.body) & &(&read_later | &carried_vars(&own.body))) == sums
            && sums.is_disjoint(&exposed(&counted.body))
            && (&exposed(std::slice::from_ref(inner)) - &sums).is_disjoint(&effects.assigned)
            && accesses(&own.body).iter().all(|access| {
                !access.is_store
                    && !effects.stored.iter().any(|other| program.may_alias(*other, access.buffer))
            });
        let fits =
            (1..=MOST_SUMS).contains(&sums.len()) && sums.iter().all(|sum| program[*sum].ty.bytes() == 4);
        (is_apart && fits).then_some(Parts { before, inner, after, sums })
    }
}

impl Chooser<'_, '_> {
    /// The groups of eight iterations, and the loop over those that are left. `live` is read after the loop.
    pub fn short_sums(&mut self, counted: &For, loc: Loc, live: &Vars) -> Option<(Block, Option<For>)> {
        let is_long =
            counted.step == 1 && counted.constant_trips().is_none_or(|count| count >= TOGETHER.into());
        let parts = Parts::of(self.program, counted, live).filter(|_| is_long)?;
        let remarks = self.context.remarks.len();
        let Some((one, lanes)) = self.in_open_lanes(&parts, loc) else {
            self.context.remarks.truncate(remarks);
            return None;
        };
        let (first, own) = (self.program.read(counted.var), self.program.new_var_like(counted.var));
        let (mut out, mut group, mut fetches) = (Block::new(), Block::new(), Block::new());
        let mut partial = vec![(Vec::new(), Vec::new()); lanes.len()];
        for number in 0..TOGETHER {
            let mut copy = relabelled(self.program, &one);
            substitute(&mut copy, counted.var, &(first.clone() + Expr::index(number)));
            group.extend(copy);
            for ((sum, open), (vectors, scalars)) in lanes.iter().zip(&mut partial) {
                let mut keep = |var: VarId| {
                    self.program.define(
                        self.program[var].name.clone(),
                        self.program.read(var),
                        loc,
                        &mut group,
                    )
                };
                vectors.push(keep(*open));
                scalars.push(keep(*sum));
            }
        }
        for ((sum, _), (vectors, scalars)) in lanes.iter().zip(partial) {
            let (name, scalar) =
                (format!("{}_totals", self.program[*sum].name), self.program[*sum].ty.scalar);
            let buffer = self.program.new_buffer(name, scalar, BufferKind::Local);
            out.push(StmtKind::Allocate { buffer, length: Expr::index(TOGETHER), zeroed: false }.at(loc));
            self.store_totals(buffer, &vectors, &scalars, loc, &mut group);
            let total = Expr::load(buffer, self.program.read(own) - first.clone(), scalar, loc);
            fetches.push(Stmt::assign(*sum, self.program.read(*sum) + total, loc));
        }
        let [before, after] = [parts.before, parts.after]
            .map(|part| iteration(&For { body: part.to_vec(), ..counted.clone() }, &self.program.read(own)));
        let body = relabelled(self.program, &[before, fetches, after].concat());
        // The totals are in lanes already, and would take long to get out of them.
        let mode = LoopMode::Vector { registers: 1 };
        let rest = For {
            var: own,
            start: first.clone(),
            end: first + Expr::index(TOGETHER),
            body,
            mode,
            ..*counted
        };
        group.extend(self.block(vec![rest.at(loc)], live | &carried_vars(&counted.body)).0);
        self.context.remarks.truncate(remarks);
        out.extend(in_groups(counted, TOGETHER, group, counted.mode, loc));
        let left = out.pop_if(|last| last.as_loop().is_some_and(|left| left.body == counted.body));
        Some((out, left.and_then(|left| left.as_loop().cloned())))
    }

    /// The inner loop from sums of zero, and for each sum the vector that has what it did not add as scalars.
    fn in_open_lanes(&mut self, parts: &Parts, loc: Loc) -> Option<(Block, Vec<(VarId, VarId)>)> {
        let (sums, outer) = (
            std::mem::replace(&mut self.setting.sums, parts.sums.clone()),
            std::mem::take(&mut self.open_sums),
        );
        let (inner, _) = self.block(vec![parts.inner.clone()], parts.sums.clone());
        self.setting.sums = sums;
        let lanes = std::mem::replace(&mut self.open_sums, outer);
        let is_each_once = lanes.len() == parts.sums.len()
            && lanes.iter().map(|(sum, _)| *sum).collect::<Vars>() == parts.sums
            && lanes.iter().all(|(_, open)| self.program[*open].ty.lanes >= 4);
        let zeros = lanes.iter().flat_map(|(sum, open)| [*sum, *open]);
        let zeros = zeros.map(|var| Stmt::assign(var, Expr::zero(self.program[var].ty), loc));
        is_each_once.then(|| (zeros.chain(inner).collect(), lanes.clone()))
    }

    /// Stores the sum of each vector's lanes and of the scalar that goes with it.
    fn store_totals(
        &mut self,
        buffer: BufferId,
        vectors: &[Expr],
        scalars: &[Expr],
        loc: Loc,
        out: &mut Block,
    ) {
        let (element, is_wide) = (self.program[buffer].element, self.context.isa().vector_bytes() > 16);
        let mut named = |value: Expr| self.program.define("totals".to_owned(), value, loc, out);
        let mut quads = Vec::new();
        for (vectors, scalars) in vectors.chunks(4).zip(scalars.chunks(4)) {
            let [low, high] = [0, 2].map(|at| named(neighbours_added(&vectors[at], &vectors[at + 1])));
            let mut totals = named(neighbours_added(&low, &high));
            while let half @ 4.. = totals.ty().lanes / 2 {
                totals = named(piece(&totals, 0, half) + piece(&totals, half, half));
            }
            quads.push(totals.cast(element) + Expr::vector(scalars.to_vec()));
        }
        // A load cannot take its value from two stores that are still on their way to the cache.
        let stored = if is_wide { vec![join(quads)] } else { quads };
        out.extend((0..).zip(stored).map(|(at, value)| Stmt::store(buffer, Expr::index(4 * at), value, loc)));
    }
}

/// In each four lanes, the sums of two pairs of `a` and then of `b`.
fn neighbours_added(a: &Expr, b: &Expr) -> Expr {
    let count = a.ty().lanes;
    let from = |lane: u32, odd: u32| lane / 4 * 4 + lane % 2 * 2 + lane % 4 / 2 * count + odd;
    let [even, odd] =
        [0, 1].map(|odd| Expr::shuffle(a.clone(), b.clone(), (0..count).map(|lane| from(lane, odd))));
    even + odd
}

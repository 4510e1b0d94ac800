//! Pairs, such as complex numbers, in a register with two halves. If the middle quarters of the lanes
//! change places in every value, pairs part and join again without leaving their halves.
//!
//! ```text
//! z[2 * i], z[2 * i + 1]   =>   a = z[2 * i..]; b = the next vector; evens(a, b), odds(a, b) in each half
//! x[i]                     =>   x[i..] with its middle quarters swapped
//! ```

use std::collections::BTreeSet;

use super::Obstacle;
use super::groups::Fields;
use super::plan::Plan;
use super::widen::Widener;
use crate::analysis::stride::{Record, Stride, split_field};
use crate::ir::{Expr, Scalar, distinct_accesses};

/// Whether the pairs of a loop save more shuffles than its other accesses would gain.
pub fn gains_by_crossing(plan: &Plan) -> bool {
    let carried = &plan.carried;
    let is_unordered = plan.kept.len() == carried.reductions.len()
        && plan.probe.is_empty()
        && !plan.has_checks
        && !plan.has_pairs;
    if !is_unordered || !plan.isa.table().has_halves() || plan.widest < 4 {
        return false;
    }
    let (all, mut saved) = (distinct_accesses(&plan.body), 0);
    for access in &all {
        let (record, field) = split_field(access.buffer, &access.offset);
        let mut fields = all
            .iter()
            .filter(|it| it.is_store == access.is_store)
            .map(|it| split_field(it.buffer, &it.offset));
        saved += match Stride::of(&access.offset, plan.var, &plan.varying) {
            Stride::Zero => 0,
            _ if access.ty.is_vector() || access.ty.bytes() != plan.widest => return false,
            Stride::Near(2) if fields.any(|(other, its)| other == record && (its - field).abs() == 1) => 1,
            Stride::Near(2) => 0,
            Stride::Near(-1..=1) => -1,
            _ => return false,
        };
    }
    saved > 0
}

fn crossed(vector: Expr) -> Expr {
    let ty = vector.ty();
    let quarters = vector.bitcast(if ty.scalar.is_float() { Scalar::F64 } else { Scalar::I64 }.lanes(4));
    Expr::shuffle(quarters.clone(), quarters, [0, 2, 1, 3]).bitcast(ty)
}

impl Widener<'_> {
    /// Which of a register's iterations a lane has.
    pub fn iteration_in(&self, lane: u32) -> u32 {
        if !self.is_crossed {
            return lane;
        }
        let quarter = self.lanes / 4;
        [0, 2, 1, 3][(lane / quarter) as usize] * quarter + lane % quarter
    }

    /// Reads `field`, and those of its `fellows` that come with it for little more.
    pub fn read_fields(
        &mut self,
        record: &Record,
        field: i128,
        fellows: &BTreeSet<i128>,
        guard: Option<Expr>,
    ) -> Result<Fields, Obstacle> {
        if !self.is_crossed {
            return self.read_in_order(record, field, fellows, guard);
        }
        let mut first = field - (field - fellows.first().unwrap_or(&field)) % 2;
        let is_spread = guard.is_none() && self.stride(&record.1.to_expr()) == Stride::Near(2);
        let is_lone = fellows.range(first..first + 2).count() < 2;
        // A field without a fellow is read with the element after it, which lies before the next iteration's.
        let reaches_next = is_spread && is_lone && !self.plan.shared.contains(&record.0);
        self.traits.reaches_next |= reaches_next;
        first = if is_lone { field } else { first };
        if !is_spread || (is_lone && !(reaches_next && self.has_next && self.guard().is_none())) {
            let fields = self.read_in_order(record, field, fellows, guard.map(crossed))?;
            return Ok(fields.into_iter().map(|(field, value)| (field, crossed(value))).collect());
        }
        let mut fields = self.read_crossed(record, first);
        fields.retain(|own, _| !is_lone || *own == field);
        Ok(fields)
    }

    fn read_crossed(&mut self, record: &Record, first: i128) -> Fields {
        let (lanes, half) = (self.lanes, self.lanes / 2);
        let (ty, start) = (
            self.program[record.0].element.lanes(lanes),
            self.offset_in_lane(&(record.1.clone() + first), 0),
        );
        let [a, b] = [0, lanes].map(|at| {
            self.named(
                "pairs",
                Expr::load(record.0, (start.clone() + i128::from(at)).to_expr(), ty, self.loc),
            )
        });
        let part = |own: u32| {
            let from =
                |lane: u32| 2 * (lane % half) / half * lanes + lane / half * half + 2 * lane % half + own;
            Expr::shuffle(a.clone(), b.clone(), (0..lanes).map(from))
        };
        Fields::from([(first, part(0)), (first + 1, part(1))])
    }

    pub fn write_fields(
        &mut self,
        record: &Record,
        mut fields: Fields,
        guard: Option<Expr>,
    ) -> Result<(), Obstacle> {
        if !self.is_crossed {
            return self.write_in_order(record, fields, guard);
        }
        let mut first = fields.keys().next().copied().unwrap_or(0);
        let is_spread = guard.is_none() && self.stride(&record.1.to_expr()) == Stride::Near(2);
        if is_spread && fields.len() == 1 && self.refills_gaps(record.0, 2, 1) {
            first -= i128::from(self.is_inside(record, first - 1));
            self.read_crossed(record, first)
                .into_iter()
                .for_each(|(field, old)| _ = fields.entry(field).or_insert(old));
            fields.values_mut().for_each(|value| *value = self.named("stored", value.clone()));
        }
        let is_pair = is_spread && fields.len() == 2;
        let Some(second) = fields.get(&(first + 1)).filter(|_| is_pair) else {
            let fields = fields.into_iter().map(|(field, value)| (field, crossed(value))).collect();
            return self.write_in_order(record, fields, guard.map(crossed));
        };
        let (lanes, half) = (self.lanes, self.lanes / 2);
        let start = self.offset_in_lane(&(record.1.clone() + first), 0);
        (0..2).try_for_each(|vector: u32| {
            let from = |at: u32| at % 2 * lanes + at / half * half + (vector * half + at % half) / 2;
            let pairs = Expr::shuffle(fields[&first].clone(), second.clone(), (0..lanes).map(from));
            self.write(record.0, &(start.clone() + i128::from(vector * lanes)), pairs, None)
        })
    }
}

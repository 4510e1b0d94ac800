//! Lanes may hold their iterations in any order that all values share, and some orders save shuffles.
//! A loop that walks backwards needs none if its lanes do too. If the middle quarters of a register
//! with two halves change places, pairs such as complex numbers part and join without leaving their halves.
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
use crate::analysis::stride::{Record, Stride};
use crate::ir::{Expr, Scalar, distinct_accesses};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LaneOrder {
    #[default]
    Plain,
    Reversed,
    /// The middle quarters have changed places.
    Crossed,
}

impl LaneOrder {
    /// The order that saves the most shuffles in a loop.
    pub fn of(plan: &Plan) -> LaneOrder {
        let is_unordered = plan.kept.len() == plan.carried.reductions.len()
            && plan.probe.is_empty()
            && !plan.has_checks
            && !plan.has_pairs;
        if !is_unordered || plan.widest < 4 {
            return LaneOrder::Plain;
        }
        let (mut backwards, mut forwards, mut pairs) = (0, 0, 0);
        for access in distinct_accesses(&plan.body) {
            match plan.stride(&access.offset) {
                Stride::Zero => {}
                _ if access.ty.is_vector() || access.ty.bytes() != plan.widest => return LaneOrder::Plain,
                Stride::Near(-1) => backwards += 1,
                Stride::Near(1) => forwards += 1,
                Stride::Near(2) => pairs += 1,
                _ => return LaneOrder::Plain,
            }
        }
        if pairs > backwards + forwards && plan.isa.table().has_halves() {
            LaneOrder::Crossed
        } else if pairs == 0 && backwards > forwards {
            LaneOrder::Reversed
        } else {
            LaneOrder::Plain
        }
    }

    /// Takes a vector into this order, or back out of it.
    fn apply(self, vector: Expr) -> Expr {
        let ty = vector.ty();
        match self {
            LaneOrder::Plain => vector,
            LaneOrder::Reversed => Expr::shuffle(vector.clone(), vector, (0..ty.lanes).rev()),
            LaneOrder::Crossed => {
                let quarters =
                    vector.bitcast(if ty.scalar.is_float() { Scalar::F64 } else { Scalar::I64 }.lanes(4));
                Expr::shuffle(quarters.clone(), quarters, [0, 2, 1, 3]).bitcast(ty)
            }
        }
    }

    fn apply_to_all(self, fields: Fields) -> Fields {
        fields.into_iter().map(|(field, value)| (field, self.apply(value))).collect()
    }
}

impl Widener<'_> {
    /// Which of a register's iterations a lane has.
    pub fn iteration_in(&self, lane: u32) -> u32 {
        let quarter = self.lanes / 4;
        match self.lane_order {
            LaneOrder::Plain => lane,
            LaneOrder::Reversed => self.lanes - 1 - lane,
            LaneOrder::Crossed => [0, 2, 1, 3][(lane / quarter) as usize] * quarter + lane % quarter,
        }
    }

    /// Whether an access with no guard moves by `step`, and the lanes are in `order`.
    fn suits(&self, order: LaneOrder, step: i32, record: &Record, guard: &Option<Expr>) -> bool {
        self.lane_order == order && guard.is_none() && self.stride(&record.1.to_expr()) == Stride::Near(step)
    }

    /// Reads `field`, and those of its `fellows` that come with it for little more.
    pub fn read_fields(
        &mut self,
        record: &Record,
        field: i128,
        fellows: &BTreeSet<i128>,
        guard: Option<Expr>,
    ) -> Result<Fields, Obstacle> {
        if self.suits(LaneOrder::Reversed, -1, record, &guard) {
            let ty = self.program[record.0].element.lanes(self.lanes);
            let start = self.offset_in_lane(&(record.1.clone() + field), self.lanes - 1);
            return Ok(Fields::from([(field, Expr::load(record.0, start.to_expr(), ty, self.loc))]));
        }
        let order = self.lane_order;
        let mut first = field - (field - fellows.first().unwrap_or(&field)) % 2;
        let is_spread = self.suits(LaneOrder::Crossed, 2, record, &guard);
        let is_lone = fellows.range(first..first + 2).count() < 2;
        // A field without a fellow is read with the element after it, which lies before the next iteration's.
        let reaches_next = is_spread && is_lone && !self.plan.shared.contains(&record.0);
        self.traits.reaches_next |= reaches_next;
        first = if is_lone { field } else { first };
        if !is_spread || (is_lone && !(reaches_next && self.has_next && self.guard().is_none())) {
            let fields = self.read_in_order(record, field, fellows, guard.map(|it| order.apply(it)))?;
            return Ok(order.apply_to_all(fields));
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
        let (order, mut first) = (self.lane_order, fields.keys().next().copied().unwrap_or(0));
        if fields.len() == 1 && self.suits(LaneOrder::Reversed, -1, record, &guard) {
            let start = self.offset_in_lane(&(record.1.clone() + first), self.lanes - 1);
            return self.write(record.0, &start, fields[&first].clone(), None);
        }
        let is_spread = self.suits(LaneOrder::Crossed, 2, record, &guard);
        if is_spread && fields.len() == 1 && self.refills_gaps(record.0, 2, 1) {
            first -= i128::from(self.is_inside(record, first - 1));
            self.read_crossed(record, first)
                .into_iter()
                .for_each(|(field, old)| _ = fields.entry(field).or_insert(old));
            fields.values_mut().for_each(|value| *value = self.named("stored", value.clone()));
        }
        let is_pair = is_spread && fields.len() == 2;
        let Some(second) = fields.get(&(first + 1)).filter(|_| is_pair) else {
            return self.write_in_order(record, order.apply_to_all(fields), guard.map(|it| order.apply(it)));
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

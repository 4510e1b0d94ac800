//! Moves the fields of a record together: the parts of a complex number, the channels of a pixel,
//! or neighbours in a row when the lanes lie a row apart.
//!
//! A load fetches all the fields that it can and keeps them; a store waits for its fellows. Both
//! last until control flow, or an access that may touch the same element.
//!
//! ```text
//! f(z[2 * i], z[2 * i + 1])   =>   a = z[2 * i..]; b = the next vector; f(evens(a, b), odds(a, b))
//! ```

use crate::analysis::poly::gcd;
use crate::ir::BufferKind;
use crate::vectorise::narrow::in_32_bits;
use crate::vectorise::shuffle::shuffle;
use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::shuffle::{join, piece, transpose};
use super::values::{constants, held, wrapped};
use super::widen::Widener;
use crate::analysis::poly::Poly;
use crate::analysis::stride::{Record, Stride, split_field};
use crate::ir::{BufferId, Expr, ExprKind, Scalar, Stmt};
use crate::target::Isa;

/// The lanes of each field.
pub type Fields = BTreeMap<i128, Expr>;

/// By record and register.
#[derive(Default)]
pub struct Groups {
    loaded: BTreeMap<(Record, u32), Fields>,
    waiting: BTreeMap<(Record, u32), Fields>,
    /// Sums of products that an even register has worked out for the next one too.
    pub products: BTreeMap<(Expr, u32), [Expr; 2]>,
}

/// How much of each row is moved at once when lanes lie a row apart. Filling a register from two
/// rows takes a load, which saves a round of shuffles.
pub fn row_piece_bytes(isa: Isa) -> u32 {
    (isa.vector_bytes() / 2).max(16)
}

impl Widener<'_> {
    /// Writes the stores that wait for the records that `chosen` picks.
    fn flush(&mut self, chosen: impl Fn(&Self, &Record) -> bool) -> Result<(), Obstacle> {
        let current = self.register;
        let keys: Vec<(Record, u32)> =
            self.groups.waiting.keys().filter(|(record, _)| chosen(self, record)).cloned().collect();
        for key in keys {
            let fields = self.groups.waiting.remove(&key).unwrap_or_default();
            self.register = key.1;
            self.write_fields(&key.0, fields, None)?;
        }
        self.register = current;
        Ok(())
    }

    /// Writes every waiting store and forgets every loaded value.
    pub fn settle(&mut self) -> Result<(), Obstacle> {
        self.groups.loaded.clear();
        self.groups.products.clear();
        self.flush_all()
    }

    pub fn flush_all(&mut self) -> Result<(), Obstacle> {
        self.flush(|_, _| true)
    }

    /// Writes the waiting stores that the loads in a scalar expression may see.
    pub fn before_reading(&mut self, expr: &Expr) -> Result<(), Obstacle> {
        self.flush(|this, (stored, _)| {
            expr.contains(&mut |part| matches!(part.kind(), ExprKind::Load(from, _) if this.program.may_alias(*from, *stored)))
        })
    }

    /// Whether an access to `record` may meet a field of another record. With `is_tracked`, its own
    /// fields are told apart by their numbers.
    fn may_meet(&self, record: &Record, other: &Record, is_tracked: bool) -> bool {
        let are_apart = if record == other {
            is_tracked
        } else {
            self.plan.order.as_ref().is_some_and(|order| order.records_are_apart)
        };
        self.program.may_alias(record.0, other.0) && !are_apart
    }

    /// A number that divides the distance between two records of one buffer, in any two lanes. It keeps
    /// the real part of one complex number from the imaginary part of another.
    fn common_step(&self, one: &Record, other: &Record) -> i128 {
        match [one, other].map(|record| self.stride(&record.1.to_expr())) {
            [Stride::Near(step), Stride::Near(same)] if step == same && one.0 == other.0 => {
                gcd(step.into(), (one.1.clone() - other.1.clone()).content()).max(1)
            }
            _ => 1,
        }
    }

    /// Whether the number of an access's field tells it apart from the others of its record.
    fn is_tracked(&self, buffer: BufferId, offset: &Expr) -> bool {
        let fields_meet = self.plan.order.as_ref().is_some_and(|order| order.fields_meet);
        self.is_stable(offset) && !(fields_meet && self.stored.contains(&buffer))
    }

    pub fn load_field(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        guard: Option<Expr>,
    ) -> Result<Expr, Obstacle> {
        let (record, field) = split_field(buffer, offset);
        let (key, is_tracked) =
            ((record.clone(), self.register), guard.is_none() && self.is_tracked(buffer, offset));
        if let Some(value) = self.groups.loaded.get(&key).and_then(|fields| fields.get(&field)) {
            return Ok(value.clone());
        }
        self.flush(|this, other| this.may_meet(&record, other, is_tracked))?;
        let mut fellows = if is_tracked { self.known_fields(&record) } else { BTreeSet::new() };
        fellows.insert(field);
        let mut fields = self.read_fields(&record, field, &fellows, guard)?;
        if !is_tracked || matches!(fields[&field].kind(), ExprKind::Load(..)) {
            return Ok(fields[&field].clone());
        }
        let name = format!("{}_v", self.program[buffer].name);
        fields.values_mut().for_each(|value| *value = self.named(&name, value.clone()));
        let loaded = self.groups.loaded.entry(key).or_default();
        fields.into_iter().for_each(|(field, value)| _ = loaded.entry(field).or_insert(value));
        Ok(loaded[&field].clone())
    }

    /// Writes the waiting stores, and forgets the loaded values, that a store to `record` may meet.
    /// `field` is the only one that it stores, if there is such a one.
    pub fn before_writing(
        &mut self,
        record: &Record,
        field: Option<i128>,
        is_tracked: bool,
    ) -> Result<(), Obstacle> {
        self.flush(|this, other| this.may_meet(record, other, is_tracked))?;
        let mut loaded = std::mem::take(&mut self.groups.loaded);
        // Other registers hold other iterations, which touch other elements.
        for ((other, register), fields) in &mut loaded {
            if *register == self.register && self.may_meet(record, other, is_tracked) {
                let step = if is_tracked { self.common_step(record, other) } else { 1 };
                fields.retain(|own, _| field.is_some_and(|field| (field - own) % step != 0));
            }
        }
        self.groups.loaded = loaded;
        Ok(())
    }

    pub fn store_field(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        value: Expr,
        guard: Option<Expr>,
    ) -> Result<(), Obstacle> {
        let (record, field) = split_field(buffer, offset);
        let is_spread = matches!(self.stride(offset), Stride::Far(_) | Stride::Near(..=-2 | 2..));
        let waits = is_spread && guard.is_none() && self.is_tracked(buffer, offset);
        let name = format!("{}_v", self.program[buffer].name);
        let value = if waits { self.named(&name, value) } else { value };
        self.before_writing(&record, Some(field), waits)?;
        if !waits {
            return self.write_fields(&record, Fields::from([(field, value)]), guard);
        }
        let (key, as_loaded) =
            ((record, self.register), wrapped(value.clone(), self.program[buffer].element));
        self.groups.loaded.entry(key.clone()).or_default().insert(field, as_loaded);
        self.groups.waiting.entry(key).or_default().insert(field, value);
        Ok(())
    }

    /// In narrow lanes only consecutive elements are masked, and as they are.
    fn access_mask(&self, guard: Option<Expr>, element: Scalar) -> Option<Expr> {
        self.mask(guard, if self.plan.widest < 4 { element.lanes(self.lanes) } else { self.holder(element) })
    }

    /// Reads `field`, and those of its `fellows` that come with it for little more.
    pub fn read_in_order(
        &mut self,
        record: &Record,
        field: i128,
        fellows: &BTreeSet<i128>,
        guard: Option<Expr>,
    ) -> Result<Fields, Obstacle> {
        let element = self.program[record.0].element;
        let mask = self.access_mask(guard, element);
        match self.stride(&record.1.to_expr()) {
            Stride::Near(2)
                if mask.is_none()
                    && self.has_halves(element)
                    && element.bytes() == 4
                    && fellows.len() == 2
                    && fellows.last() == Some(&(fellows.first().unwrap_or(&field) + 1)) =>
            {
                return Ok(self.read_pairs(record, fellows.first().copied().unwrap_or(field)));
            }
            Stride::Near(step)
                if self.shuffles_loads(element, step)
                    && !(mask.is_none() && self.transposes(element, step, fellows.iter().copied())) =>
            {
                let (width, first) = (i128::from(step.abs()), fellows.first().copied().unwrap_or(field));
                let start = field - (field - first) % width;
                let fields: Vec<i128> = fellows.range(start..start + width).copied().collect();
                if fields.len() as i128 == width || !self.plan.shared.contains(&record.0) {
                    return self.read_near(record, step, &fields, mask);
                }
                let ty = self.holder(element).mask();
                if self.can_mask(element.lanes(self.lanes * 4 / element.bytes().min(4)))
                    && (element.bytes() >= 4 || (1..=4).contains(&(step * element.bytes() as i32)))
                {
                    let all = || constants(ty, i128::from).less(Expr::whole(ty, self.lanes));
                    return self.read_near(record, step, &fields, Some(mask.unwrap_or_else(all)));
                }
            }
            Stride::Near(_) | Stride::Far(_) if mask.is_none() => {
                let start =
                    (i128::MIN..=field).rev().take_while(|at| fellows.contains(at)).last().unwrap_or(field);
                for count in self.piece_lengths(record) {
                    let start = field - (field - start) % i128::from(count);
                    if fellows.range(start..start + i128::from(count)).count() == count as usize {
                        return Ok(self.read_rows(record, start, count));
                    }
                }
            }
            _ => {}
        }
        if let Some(mask) = mask.filter(|_| self.guard().is_some() && self.plan.constant.contains(&record.0))
        {
            let offset = (record.1.clone() + field).to_expr();
            return Ok(Fields::from([(field, self.read_chosen(record.0, &offset, mask)?)]));
        }
        let load = Expr::load(record.0, (record.1.clone() + field).to_expr(), element, self.loc);
        Ok(Fields::from([(field, self.each_lane(&load)?)]))
    }

    /// Reads from scattered offsets in the lanes of `mask`. The others read the first element, which
    /// no thread writes.
    fn read_chosen(&mut self, buffer: BufferId, offset: &Expr, mask: Expr) -> Result<Expr, Obstacle> {
        self.traits.is_partial = true;
        let (offsets, element) =
            (self.value(&in_32_bits(offset).unwrap_or(offset.clone()))?, self.program[buffer].element);
        let offsets = self.named("offsets", mask.cast(offsets.scalar()) & offsets);
        let load =
            |lane| Expr::load(buffer, offsets.clone().lane(lane).cast(Scalar::Index), element, self.loc);
        let values = Expr::vector((0..self.lanes).map(|lane| self.spread_ready(load(lane))).collect());
        let zeros = Expr::zero(values.ty());
        Ok(Expr::select(Expr::index(0).less(Expr::end(buffer)), values, zeros))
    }

    pub fn write_in_order(
        &mut self,
        record: &Record,
        mut fields: Fields,
        guard: Option<Expr>,
    ) -> Result<(), Obstacle> {
        let element = self.program[record.0].element;
        let mask = self.access_mask(guard, element);
        let stride = self.stride(&record.1.to_expr());
        let is_transposed = mask.is_none()
            && matches!(stride, Stride::Near(step) if self.transposes(element, step, fields.keys().copied()));
        while let Some(&first) = fields.keys().next() {
            let among = |count: i128| fields.range(first..first + count).count();
            let in_row = self.piece_lengths(record).find(|count| among((*count).into()) == *count as usize);
            let is_full_row = among(self.lanes.into()) == self.lanes as usize;
            let mut take = |count: i128| {
                let rest = fields.split_off(&(first + count));
                std::mem::replace(&mut fields, rest)
            };
            match (&stride, in_row) {
                (Stride::Near(step), _)
                    if self.shuffles_stores(element, *step) && !(is_transposed && *step > 2) =>
                {
                    let taken = take(step.abs().into());
                    let is_whole = taken.len() == step.unsigned_abs() as usize
                        || (mask.is_none() && self.refills_gaps(record.0, *step, taken.len()));
                    if is_whole || self.plan.isa.table().has_mask_registers {
                        self.write_near(record, *step, taken, mask.clone())?;
                    } else {
                        self.write_lanes(record, taken, &mask)?;
                    }
                }
                (Stride::Near(_) | Stride::Far(_), Some(count)) if mask.is_none() && element.bytes() >= 4 => {
                    // A whole vector of a local array is read again soon, and cannot be taken from two stores.
                    let is_whole = 2 * count == self.lanes
                        && self.program[record.0].kind == BufferKind::Local
                        && is_full_row;
                    let pieces = [Some(take(count.into())), is_whole.then(|| take(self.lanes.into()))];
                    self.write_rows(record, pieces.into_iter().flatten().collect())?;
                }
                _ => self.write_lanes(record, take(1), &mask)?,
            }
        }
        Ok(())
    }

    /// Whether the register has two halves, between which shuffles are slow.
    fn has_halves(&self, element: Scalar) -> bool {
        self.plan.isa.table().has_halves() && element.bytes() >= 4 && self.lanes * element.bytes() == 32
    }

    /// Whether these are all the fields of records that fill whole halves.
    fn transposes(&self, element: Scalar, step: i32, fields: impl Iterator<Item = i128>) -> bool {
        let fields: Vec<i128> = fields.collect();
        let is_whole = fields.len() as i32 == step && fields.windows(2).all(|pair| pair[1] == pair[0] + 1);
        is_whole && self.has_halves(element) && (step as u32 * element.bytes()).is_multiple_of(16)
    }

    /// Each half is loaded with the pairs that its own lanes need.
    fn read_pairs(&mut self, record: &Record, first: i128) -> Fields {
        let (ty, start) =
            (self.program[record.0].element.lanes(4), self.offset_in_lane(&(record.1.clone() + first), 0));
        let load = |at: i128| Expr::load(record.0, (start.clone() + at).to_expr(), ty, self.loc);
        let [a, b] =
            [0, 4].map(|at| join(vec![load(at), load(at + 8)])).map(|halves| self.named("pairs", halves));
        let field = |own: u32| {
            Expr::shuffle(a.clone(), b.clone(), [0, 2, 8, 10, 4, 6, 12, 14].map(|lane| lane + own))
        };
        Fields::from([(first, field(0)), (first + 1, field(1))])
    }

    /// The numbers of neighbours that can be moved from each row at once, best first.
    fn piece_lengths(&self, record: &Record) -> impl Iterator<Item = u32> + use<> {
        let (size, lanes) = (held(self.program[record.0].element).bytes(), self.lanes);
        let most = row_piece_bytes(self.plan.isa);
        [32, 16]
            .into_iter()
            .filter(move |bytes| *bytes <= most)
            .map(move |bytes| bytes / size)
            .filter(move |count| *count <= lanes)
    }

    fn read_rows(&mut self, record: &Record, first: i128, count: u32) -> Fields {
        self.traits.is_transposed = true;
        let element = self.program[record.0].element;
        let mut rows = Vec::new();
        for row in 0..count {
            let pieces = (row..self.lanes).step_by(count as usize).map(|lane| {
                let at = self.offset_in_lane(&(record.1.clone() + first), lane);
                Expr::load(record.0, at.to_expr(), element.lanes(count), self.loc).cast(held(element))
            });
            let joined = join(pieces.collect());
            rows.push(self.named("rows", joined));
        }
        (first..).zip(transpose(rows, &mut |value| self.named("zipped", value))).collect()
    }

    /// Stores to each row the `pieces`, which have one length and lie end to end.
    fn write_rows(&mut self, record: &Record, pieces: Vec<Fields>) -> Result<(), Obstacle> {
        self.traits.is_transposed = true;
        let (count, first) = (pieces[0].len() as u32, pieces[0].keys().next().copied().unwrap_or(0));
        let squares: Vec<_> = pieces
            .into_iter()
            .map(|fields| transpose(fields.into_values().collect(), &mut |value| self.named("zipped", value)))
            .collect();
        for lane in 0..self.lanes {
            let (row, start) = ((lane % count) as usize, lane / count * count);
            let value = match &squares[..] {
                [left, right] => shuffle(
                    &left[row],
                    &right[row],
                    (start..start + count).chain(self.lanes + start..self.lanes + start + count),
                ),
                _ => piece(&squares[0][row], start, count),
            };
            let at = self.offset_in_lane(&(record.1.clone() + first), lane);
            self.write(record.0, &at, value, None)?;
        }
        Ok(())
    }

    fn write_lanes(&mut self, record: &Record, fields: Fields, mask: &Option<Expr>) -> Result<(), Obstacle> {
        if self.remaining.is_some() {
            return Err(Obstacle::Other("a condition guards a scattered store"));
        }
        let mask = mask.clone().map(|mask| self.named("holds", mask));
        self.traits.is_partial = true;
        let element = self.program[record.0].element;
        let named: Vec<(Poly, Expr)> = fields
            .into_iter()
            .map(|(field, value)| (record.1.clone() + field, self.named("stored", value)))
            .collect();
        for lane in 0..self.lanes {
            for (offset, value) in &named {
                let at = self.in_lane(&offset.to_expr(), lane);
                let store = Stmt::store(record.0, at, value.clone().lane(lane).cast(element), self.loc);
                self.out.push(match &mask {
                    Some(mask) => {
                        Stmt::when(mask.clone().lane(lane).cast(Scalar::Bool), vec![store], self.loc)
                    }
                    None => store,
                });
            }
        }
        Ok(())
    }
}

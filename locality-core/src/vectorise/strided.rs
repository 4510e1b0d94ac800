//! Accesses whose lanes lie a few elements apart, as whole vectors and shuffles. Nothing before the
//! first element or after the last is touched.

use super::Obstacle;
use super::groups::Fields;
use super::shuffle::{join, pick, shuffle};
use super::values::{constants, wrapped};
use super::widen::Widener;
use crate::analysis::poly::Poly;
use crate::analysis::stride::{Record, split_field};
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Scalar, Type, accesses};
use crate::vectorise::shuffle::bytes_at;

/// The elements from the lowest that any lane touches to the highest.
pub struct Span {
    pub buffer: BufferId,
    pub element: Scalar,
    pub start: Poly,
    lanes: u32,
    pub step: i32,
    /// The fields in use, counted from the first.
    pub fields: Vec<u32>,
    /// Whether the other fields are stored too, with what they held.
    pub refills_gaps: bool,
}

impl Span {
    /// Where a lane's field lies.
    pub fn position(&self, lane: u32, field: u32) -> u32 {
        self.step.unsigned_abs() * if self.step < 0 { self.lanes - 1 - lane } else { lane } + field
    }

    /// The lane that uses a position, and which of `fields` it is.
    fn owner(&self, position: u32) -> Option<(usize, u32)> {
        let (record, field) = (position / self.step.unsigned_abs(), position % self.step.unsigned_abs());
        let field = self.fields.iter().position(|used| *used == field).filter(|_| record < self.lanes)?;
        Some((field, if self.step < 0 { self.lanes - 1 - record } else { record }))
    }

    pub fn length(&self) -> u32 {
        self.step.unsigned_abs() * (self.lanes - 1) + self.fields[self.fields.len() - 1] + 1
    }

    /// The elements that fill the register of one vector of lanes.
    fn chunk(&self) -> Type {
        self.element.lanes(self.lanes * self.element.bytes().max(4) / self.element.bytes())
    }

    /// The mask of the chunk at `first`: the elements in use, of the lanes in `mask`.
    fn chunk_mask(&self, first: u32, mask: Option<&Expr>) -> Option<Expr> {
        let ty = self.chunk().mask();
        let owners: Vec<Option<(usize, u32)>> = (first..first + ty.lanes).map(|at| self.owner(at)).collect();
        let in_use =
            owners.contains(&None).then(|| constants(ty, |at| -i128::from(owners[at as usize].is_some())));
        let spread = mask.map(|mask| match mask.kind() {
            // The first so many lanes are the first so many records.
            ExprKind::Binary(BinaryOp::Lt, steps, count)
                if self.step > 0 && *steps == constants(steps.ty(), i128::from) =>
            {
                let count = count.clone().lane(0);
                let [step, first] = [self.step, first as i32].map(|number| Expr::int(count.scalar(), number));
                Some(constants(ty, i128::from).less((step * count - first).cast(ty.scalar).splat(ty.lanes)))
            }
            _ if self.element.bytes() < 4 => self.fits_lanes().then(|| self.pack(mask.clone()).bitcast(ty)),
            _ => Some(pick(
                std::slice::from_ref(mask),
                &owners.iter().map(|owner| owner.map(|(_, lane)| (0, lane))).collect::<Vec<_>>(),
            )),
        });
        spread.flatten().into_iter().chain(in_use).reduce(|a, b| a & b)
    }

    /// Whether each record of narrow elements fits in a 32-bit lane, in rising order.
    fn fits_lanes(&self) -> bool {
        self.step > 0 && self.step.unsigned_abs() * self.element.bytes() <= 4
    }

    /// Closes the gaps between records that lie in 32-bit lanes: first within each 16 bytes, as far
    /// as a byte shuffle reaches, and then between them.
    fn pack(&self, records: Expr) -> Expr {
        let (size, words) = (self.step.unsigned_abs() * self.element.bytes(), records.ty());
        let bytes = records.bitcast(Scalar::U8.lanes(words.bytes()));
        let from = |at: u32| {
            if at % 16 < 4 * size { at / 16 * 16 + at % 16 / size * 4 + at % 16 % size } else { at }
        };
        let close = shuffle(&bytes, &bytes, (0..words.bytes()).map(from)).bitcast(words);
        shuffle(&close, &close, (0..words.lanes).map(|at| (at / size * 4 + at % size) % words.lanes))
    }
}

impl Widener<'_> {
    fn has_byte_shuffles(&self) -> bool {
        self.plan.isa.table().shuffles_bytes && self.lanes >= 4
    }

    /// Whether shuffles load at this stride faster than single elements would.
    pub fn shuffles_loads(&self, element: Scalar, step: i32) -> bool {
        match element.bytes() {
            _ if step == 1 => true,
            1 | 2 => self.has_byte_shuffles() && step.unsigned_abs() * element.bytes() <= 16,
            _ => step.unsigned_abs() <= (self.lanes / 2).max(if self.lanes < 4 { 2 } else { 4 }),
        }
    }

    pub fn shuffles_stores(&self, element: Scalar, step: i32) -> bool {
        self.shuffles_loads(element, step)
            && (element.bytes() >= 4 || (-1..=4 / element.bytes() as i32).contains(&step))
    }

    /// Whether so many fields of each record are best stored whole, with the gaps as they were. A slice
    /// that is written is borrowed mutably, so only the variant's own threads or an array view can share it.
    pub fn refills_gaps(&mut self, buffer: BufferId, step: i32, fields: usize) -> bool {
        let size = self.program[buffer].element.bytes();
        let pays = if size < 4 {
            // Four elements take no more stores on their own.
            self.has_byte_shuffles() && self.lanes as usize * fields > 4
        } else {
            self.lanes as usize * fields >= 2 * step.unsigned_abs() as usize
        };
        let is_wanted = step > 1
            && pays
            && !self.plan.isa.table().has_mask_registers
            && !self.plan.shared.contains(&buffer);
        // The last gap lies before the first field of the next iteration.
        self.traits.reaches_next |= is_wanted;
        is_wanted && self.has_next
    }

    /// Whether every iteration accesses this field, or an earlier one.
    pub fn is_inside(&self, record: &Record, field: i128) -> bool {
        let mut sure = self.known_fields(record);
        sure.extend(
            self.accesses_of(&self.plan.body)
                .remove(record)
                .into_iter()
                .flatten()
                .filter(|_| !self.plan.has_checks),
        );
        sure.first().is_some_and(|known| *known <= field)
    }

    /// The elements to store at a position of a span, given their fields in use.
    pub fn with_gaps(&mut self, span: &Span, position: u32, fields: Expr) -> Expr {
        if !span.refills_gaps {
            return fields;
        }
        let (ty, bits) = (fields.ty(), fields.ty().mask());
        let old =
            Expr::load(span.buffer, (span.start.clone() + i128::from(position)).to_expr(), ty, self.loc);
        let is_new = |at: u32| span.owner(position + at).is_some();
        let merged = if ty.scalar.bytes() >= 4 {
            Expr::shuffle(old, fields, (0..ty.lanes).map(|at| at + u32::from(is_new(at)) * ty.lanes))
        } else {
            let whole = if ty.bytes() < 16 { Scalar::integer(ty.bytes(), false).into() } else { bits };
            let [old, fields, new] =
                [old, fields, constants(bits, |at| -i128::from(is_new(at)))].map(|it| it.bitcast(whole));
            ((old & !new.clone()) | (fields & new)).bitcast(ty)
        };
        self.named("merged", merged)
    }

    /// The span from field `first`, which is no later than any of `fields`.
    fn span(&mut self, record: &Record, step: i32, first: i128, fields: &[i128]) -> Span {
        let lowest_lane = if step < 0 { self.lanes - 1 } else { 0 };
        Span {
            buffer: record.0,
            element: self.program[record.0].element,
            start: self.offset_in_lane(&(record.1.clone() + first), lowest_lane),
            lanes: self.lanes,
            step,
            refills_gaps: false,
            fields: fields.iter().map(|field| (field - first) as u32).collect(),
        }
    }

    pub fn read_near(
        &mut self,
        record: &Record,
        step: i32,
        fields: &[i128],
        mask: Option<Expr>,
    ) -> Result<Fields, Obstacle> {
        let span = self.span(record, step, fields[0], fields);
        let (element, holder) = (span.element, self.holder(span.element));
        if step == -1 && mask.is_none() && element.bytes() < 4 {
            let value =
                self.read(span.buffer, &span.start, element.lanes(self.lanes), None)?.cast(holder.scalar);
            return Ok(Fields::from([(fields[0], shuffle(&value, &value, (0..self.lanes).rev()))]));
        }
        if step == 1 && (mask.is_none() || element.bytes() >= 4 || self.plan.widest < 4) {
            let value = self.read(span.buffer, &span.start, element.lanes(self.lanes), mask)?;
            return Ok(Fields::from([(fields[0], value.cast(holder.scalar))]));
        }
        if self.plan.widest < 4 {
            let channels = self.read_channels(&span).filter(|_| mask.is_none()).ok_or(Obstacle::TooWide)?;
            return Ok(fields.iter().copied().zip(channels).collect());
        }
        if mask.is_some() && element.bytes() < 4 && !span.fits_lanes() {
            return Err(Obstacle::Other("this CPU has no masked load for it"));
        }
        let (chunks, positions) = self.read_chunks(&span, mask)?;
        let chunks: Vec<Expr> =
            chunks.into_iter().map(|chunk| self.named("chunk", chunk.bitcast(holder))).collect();
        let per_lane = span.chunk().lanes / self.lanes;
        let field_of = |field: &u32| {
            // Where the field of each lane is found among all the elements that were read.
            let found =
                |lane| positions.iter().position(|at| *at == span.position(lane, *field)).unwrap_or(0) as u32;
            let wanted: Vec<_> = (0..self.lanes)
                .map(|lane| found(lane) / per_lane)
                .map(|at| Some(((at / self.lanes) as usize, at % self.lanes)))
                .collect();
            let mut value = pick(&chunks, &wanted);
            if per_lane > 1 && (0..self.lanes).all(|lane| found(lane) % per_lane == per_lane - 1) {
                let top = value.cast(Scalar::integer(4, element.is_signed()));
                return top.shifted(BinaryOp::Shr, 32 - element.bits()).cast(holder.scalar);
            }
            if (0..self.lanes).any(|lane| found(lane) % per_lane != 0) {
                let counts = constants(holder, |lane| (found(lane) % per_lane * element.bits()).into());
                value = Expr::binary(BinaryOp::Shr, value, counts);
            }
            wrapped(value, element)
        };
        Ok(fields.iter().copied().zip(span.fields.iter().map(field_of)).collect())
    }

    /// Registers that cover the span, and the position in it of each of their elements.
    fn read_chunks(&mut self, span: &Span, mask: Option<Expr>) -> Result<(Vec<Expr>, Vec<u32>), Obstacle> {
        let (ty, length) = (span.chunk(), span.length());
        let load = |first: u32, ty, mask| {
            self.read(span.buffer, &(span.start.clone() + i128::from(first)), ty, mask)
        };
        let firsts = (0..length).step_by(ty.lanes as usize);
        if mask.is_some() {
            let chunks = firsts.map(|first| load(first, ty, span.chunk_mask(first, mask.as_ref())));
            return Ok((chunks.collect::<Result<_, _>>()?, (0..length).collect()));
        }
        // The next iteration's first element is as good an end as this one's last.
        let whole = span.step.unsigned_abs() * span.lanes;
        let could_be_whole = span.step > 0 && length < whole && whole.is_multiple_of(ty.lanes);
        let length = if could_be_whole && self.has_next { whole } else { length };
        // The last load ends with the span, and so overlaps the one before. A masked load would be
        // simpler, but does not train the hardware's prefetcher.
        let size = ty.lanes.min(1 << length.ilog2());
        let firsts: Vec<u32> =
            (0..length.max(ty.lanes)).step_by(size as usize).map(|first| first.min(length - size)).collect();
        let mut chunks = firsts
            .iter()
            .map(|first| load(*first, span.element.lanes(size), None))
            .collect::<Result<Vec<_>, _>>()?;
        let piece_bytes = size * span.element.bytes();
        if size < ty.lanes && piece_bytes < 16 {
            let word = Scalar::integer(piece_bytes, false);
            let words: Vec<Expr> = chunks.into_iter().map(|chunk| chunk.bitcast(word)).collect();
            chunks = vec![Expr::new(ExprKind::Vector(words), word.lanes(ty.lanes / size), self.loc)];
        } else if size < ty.lanes {
            chunks = vec![join(chunks)];
        }
        self.traits.reaches_next |= could_be_whole;
        Ok((chunks, firsts.iter().flat_map(|first| *first..first + size).collect()))
    }

    pub fn write_near(
        &mut self,
        record: &Record,
        step: i32,
        fields: Fields,
        mask: Option<Expr>,
    ) -> Result<(), Obstacle> {
        let numbers: Vec<i128> = fields.keys().copied().collect();
        // A load waits for a masked store that covers it, even with lanes that are off. So the store
        // starts with the fields that are read, and stops short of the next vector's.
        let earliest = numbers[numbers.len() - 1] + 1 - i128::from(step.max(1));
        let all =
            accesses(&self.plan.body).into_iter().map(|access| split_field(access.buffer, &access.offset));
        let lowest = all.filter(|(other, _)| other == record).map(|(_, field)| field).min();
        let is_wide = self.program[record.0].element.bytes() >= 4;
        let refills_gaps = mask.is_none()
            && numbers.len() < step.unsigned_abs() as usize
            && self.refills_gaps(record.0, step, numbers.len());
        let is_inside = |first: &i128| self.is_inside(record, *first);
        let first = lowest
            .map(|read| earliest.max(read))
            .filter(|first| if refills_gaps { is_inside(first) } else { is_wide });
        let mut span = Span {
            refills_gaps,
            ..self.span(record, step, first.unwrap_or(numbers[0]).min(numbers[0]), &numbers)
        };
        let (mut values, mut mask): (Vec<Expr>, _) = (fields.into_values().collect(), mask);
        if step == -1 && !is_wide {
            span.step = 1;
            values
                .iter_mut()
                .chain(&mut mask)
                .for_each(|lanes| *lanes = shuffle(lanes, lanes, (0..self.lanes).rev()));
        }
        let step = span.step;
        if step == 1 && mask.is_none() && self.packing_ratio(span.element).is_some() {
            let (lanes, as_type) = self.wrapped_for_packs(values.remove(0), span.element);
            let lanes = self.named("stored", lanes);
            let packed = self.packed(&[lanes], as_type).bitcast(span.element.lanes(self.lanes));
            return self.write(span.buffer, &span.start, packed, None);
        }
        if span.element.bytes() < 4 && self.plan.widest >= 4 && self.has_byte_shuffles() {
            return self.write_narrow(&span, values, mask);
        }
        if step == 1 {
            return self.write(span.buffer, &span.start, values.remove(0).cast(span.element), mask);
        }
        let values: Vec<Expr> = values.into_iter().map(|value| self.named("stored", value)).collect();
        if self.plan.widest < 4 {
            return if mask.is_none() { self.write_channels(&span, &values) } else { Err(Obstacle::TooWide) };
        }
        for first in (0..span.length()).step_by(self.lanes as usize) {
            let owners: Vec<_> = (first..first + self.lanes).map(|at| span.owner(at)).collect();
            let at = span.start.clone() + i128::from(first);
            let value = self.with_gaps(&span, first, pick(&values, &owners));
            self.write(
                span.buffer,
                &at,
                value,
                span.chunk_mask(first, mask.as_ref()).filter(|_| !refills_gaps),
            )?;
        }
        Ok(())
    }

    fn write_narrow(&mut self, span: &Span, values: Vec<Expr>, mask: Option<Expr>) -> Result<(), Obstacle> {
        let (element, is_alone) = (span.element, values.len() == 1);
        let placed = values.into_iter().zip(&span.fields).map(|(value, field)| {
            let value =
                if is_alone { value } else { wrapped(value, Scalar::integer(element.bytes(), false)) };
            let count = Expr::whole(value.ty(), field * element.bits());
            if *field == 0 { value } else { Expr::binary(BinaryOp::Shl, value, count) }
        });
        let records = placed.reduce(|a, b| a | b).ok_or(Obstacle::Other("nothing is stored"))?;
        let records = self.named("records", records);
        let packed = self.named("packed", span.pack(records));
        if mask.is_some()
            || (span.fields.len() < span.step as usize && !span.refills_gaps)
            || (span.step == 3 && self.plan.isa.table().has_mask_registers)
        {
            return self.write(
                span.buffer,
                &span.start,
                packed.bitcast(span.chunk()),
                span.chunk_mask(0, mask.as_ref()),
            );
        }
        let (length, mut done) = (span.step as u32 * span.lanes, 0);
        while done < length {
            let count = 1 << (length - done).ilog2();
            let part =
                self.with_gaps(span, done, bytes_at(&packed, done * element.bytes(), element.lanes(count)));
            self.write(span.buffer, &(span.start.clone() + i128::from(done)), part, None)?;
            done += count;
        }
        Ok(())
    }
}

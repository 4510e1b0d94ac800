//! The channels of interleaved pixels or samples, in lanes of 8 or 16 bits. A byte shuffle reaches
//! across 16 bytes, so each 16 bytes of a register are loaded and stored on their own.
//!
//! ```text
//! rgb[3 * i + 1]   =>   greens(rgb[3 * i..][..16]) | greens(rgb[3 * i + 8..][..16])   for each 8 lanes
//! ```

use super::Obstacle;
use super::shuffle::{join, piece};
use super::strided::Span;
use super::values::wrapped;
use super::widen::Widener;
use crate::ir::Expr;
use crate::vectorise::shuffle::placed;

impl Widener<'_> {
    /// The lanes of each field; `None` where the span is too short.
    pub fn read_channels(&mut self, span: &Span) -> Option<Vec<Expr>> {
        (span.step > 0).then_some(())?;
        let (size, holder) = (span.element.bytes(), self.holder(span.element));
        let (lane_bytes, per_load) = (holder.scalar.bytes(), 16 / size);
        let last_start = span.length().checked_sub(per_load).filter(|_| holder.bytes() >= 16)?;
        let per_block = 16 / lane_bytes * span.step as u32;
        let start = |block: u32, load: u32| (block * per_block + load * per_load).min(last_start);
        let mut sources = Vec::new();
        for load in 0..per_block.div_ceil(per_load) {
            let at = |block| (span.start.clone() + i128::from(start(block, load))).to_expr();
            let pieces = (0..holder.bytes() / 16)
                .map(|block| Expr::load(span.buffer, at(block), span.element.lanes(per_load), self.loc));
            let joined = join(pieces.collect());
            sources.push(self.named("chunk", joined));
        }
        let channel = |field: &u32| {
            // The first load that holds a byte of a lane, and where.
            let find = |at: u32| {
                let position =
                    Some(span.position(at / lane_bytes, *field)).filter(|_| at % lane_bytes < size)?;
                let load = (0..).find(|load| position < start(at / 16, *load) + per_load)?;
                Some((load, (position - start(at / 16, load)) * size + at % lane_bytes))
            };
            let parts = (0..).zip(&sources).filter_map(|(own, source)| {
                placed(source, |at| find(at).filter(|(load, _)| *load == own).map(|(_, byte)| byte))
            });
            let value = parts.reduce(|a, b| a | b)?.bitcast(holder);
            Some(if span.element.is_signed() { wrapped(value, span.element) } else { value })
        };
        span.fields.iter().map(channel).collect()
    }

    pub fn write_channels(&mut self, span: &Span, values: &[Expr]) -> Result<(), Obstacle> {
        let (size, ty, step) = (span.element.bytes(), values[0].ty(), span.step as u32);
        if (values.len() as u32 != step && !span.refills_gaps) || ty.bytes() < 16 {
            return Err(Obstacle::TooWide);
        }
        let block_bytes = 16 / ty.scalar.bytes() * step * size;
        let mut stores = Vec::new();
        for first in (0..block_bytes).step_by(16).map(|first| first.min(block_bytes - 16)) {
            let parts = span.fields.iter().zip(values).filter_map(|(&field, value)| {
                placed(value, |at| {
                    let (element, byte) = ((first + at % 16) / size, at % size);
                    (element % step == field).then(|| element / step * ty.scalar.bytes() + byte)
                })
            });
            let bytes = parts.reduce(|a, b| a | b).ok_or(Obstacle::TooWide)?;
            let bytes = self.named("packed", bytes);
            for block in 0..ty.bytes() / 16 {
                let position = (block * block_bytes + first) / size;
                let value = piece(&bytes, 16 * block, 16).bitcast(span.element.lanes(16 / size));
                stores.push((position, self.with_gaps(span, position, value)));
            }
        }
        stores.into_iter().try_for_each(|(position, value)| {
            self.write(span.buffer, &(span.start.clone() + i128::from(position)), value, None)
        })
    }
}

//! `memmove` and `memset` as loops over elements.
//!
//! ```text
//! memset(y, 0, 4 * n)   =>   for i in 0..n  y[i] = 0.0
//! ```

use super::Lowering;
use super::offset::Bytes;
use super::value::Place;
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, Block, Expr, Loc, Scalar, Stmt, StmtKind};
use crate::normalise::bits::repeat_byte;

/// What is written.
#[derive(Clone)]
pub enum Source {
    Memory(Place),
    Byte(Expr),
}

/// Consecutive items of one type.
struct Run {
    scalar: Scalar,
    /// From the start of the whole operation.
    start: Expr,
    count: Expr,
}

impl Lowering<'_> {
    pub fn write_bytes(&mut self, to: &Place, source: &Source, bytes: &Expr, loc: Loc) -> Block {
        let mut out = Block::new();
        let to = self.settled(to, loc, &mut out);
        let source = match source {
            Source::Memory(from) => Source::Memory(self.settled(from, loc, &mut out)),
            Source::Byte(byte) => Source::Byte(self.temporary("byte", byte.clone(), loc, &mut out)),
        };
        let runs = self.runs(&to, bytes, loc, &mut out);
        let forward = runs.iter().flat_map(|run| self.write_run(&to, &source, run, false, loc)).collect();
        match &source {
            Source::Memory(from) if self.program.may_alias(to.buffer, from.buffer) => {
                let backward =
                    runs.iter().rev().flat_map(|run| self.write_run(&to, &source, run, true, loc)).collect();
                let unit = self.common_unit(&to, from);
                let (to, from) = (self.offset_in(&to, unit), self.offset_in(from, unit));
                let size = Expr::long(runs[0].scalar.bytes() / unit);
                let past_source =
                    from.clone() + (runs[0].count.clone() + Expr::long(runs.len() as i64 - 1)) * size;
                let is_safe = to.clone().at_most(from) | past_source.at_most(to);
                out.push(Stmt::branch(is_safe, forward, backward, loc));
            }
            _ => out.extend(forward),
        }
        out
    }

    /// Whole elements of the destination, then any bytes that are left.
    fn runs(&mut self, to: &Place, bytes: &Expr, loc: Loc, out: &mut Block) -> Vec<Run> {
        let scalar = self.program[to.buffer].element;
        let size = scalar.bytes();
        let bytes = Bytes::of(bytes.clone().cast(Scalar::I64), 1);
        let count = self.temporary("count", bytes.in_units(size, self.points_to), loc, out);
        out.push(Stmt::check(Expr::long(0).at_most(count.clone()), FaultKind::Overflow, loc));
        let mut runs = vec![Run { scalar, start: Expr::long(0), count: count.clone() }];
        if bytes.alignment(size, self.points_to) < size {
            let left =
                self.temporary("left", bytes.split(size, self.points_to).1 & Expr::long(size - 1), loc, out);
            runs.push(Run { scalar: Scalar::U8, start: count * Expr::long(size), count: left });
        }
        runs
    }

    fn write_run(&mut self, to: &Place, source: &Source, run: &Run, backward: bool, loc: Loc) -> Block {
        let name = if matches!(source, Source::Memory(_)) { "copied" } else { "filled" };
        let counter = self.program.new_var(name, Scalar::I64);
        let done = self.program.read(counter);
        let item = if backward { run.count.clone() - Expr::long(1) - done.clone() } else { done.clone() };
        let mut checks = Block::new();
        let mut at = |this: &mut Self, place: &Place| {
            let offset =
                place.offset.clone().plus(run.start.clone(), 1).plus(item.clone(), run.scalar.bytes());
            let place = Place { offset, ..place.clone() };
            let (check, direct) = this.in_pool(&place, run.scalar.into(), loc).unzip();
            checks.extend(check.unwrap_or_default());
            direct.unwrap_or(place)
        };
        let value = match source {
            Source::Memory(from) => {
                let from = at(self, from);
                self.load(&from, run.scalar.into(), loc)
            }
            Source::Byte(byte) => repeat_byte(byte.clone(), run.scalar),
        };
        let to = at(self, to);
        let end = self.program.new_label();
        let is_finished = !Expr::binary(BinaryOp::Lt, done.clone(), run.count.clone());
        let mut body = vec![Stmt::branch(is_finished, vec![Stmt::exit(end, loc)], Block::new(), loc)];
        body.extend(checks);
        body.extend(self.store(&to, value, loc));
        body.push(Stmt::assign(counter, done + Expr::long(1), loc));
        vec![
            Stmt::assign(counter, Expr::long(0), loc),
            StmtKind::Labelled(end, vec![StmtKind::Loop(body).at(loc)]).at(loc),
        ]
    }
}

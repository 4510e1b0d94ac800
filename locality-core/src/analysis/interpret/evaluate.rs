//! Expressions. After a failure they give zeros, and the statement that holds them stops.

use super::arithmetic::{Bits, binary, cast, exact_function, float, mix, rounded, unary, wrap};
use super::execute::Interpreter;
use super::memory::{Cell, Fill};
use super::{Stop, Touch};
use crate::analysis::interpret::arithmetic::bit_count;
use crate::analysis::interpret::execute::POISON;
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, BufferId, BufferKind, Expr, ExprKind, Loc, Scalar, Type};

/// The most scalars in one buffer.
const MOST_SCALARS: u64 = 1 << 24;

fn constant(expr: &Expr) -> Bits {
    match *expr.kind() {
        ExprKind::Float(bits) => cast(bits, Scalar::F64, expr.scalar()),
        _ => expr.as_int().unwrap_or(0) as u64,
    }
}

impl Interpreter<'_, '_> {
    pub fn scalar(&mut self, expr: &Expr) -> Bits {
        self.work += 1;
        match expr.kind() {
            ExprKind::Int(value) => *value as u64,
            ExprKind::Float(_) => constant(expr),
            ExprKind::Var(var) => {
                if let Some(observer) = &mut self.observer {
                    observer.variable(*var, false);
                }
                self.vars[self.slots[var.0 as usize]]
            }
            ExprKind::Load(buffer, offset) => {
                let offset = self.scalar(offset);
                self.touch(*buffer, offset, None, expr.loc())
            }
            ExprKind::Binary(op, left, right) => {
                let (a, scalar) = (self.scalar(left), left.scalar());
                if let (BinaryOp::And, 0, Scalar::Bool) | (BinaryOp::Or, 1, Scalar::Bool) = (op, a, scalar) {
                    return a;
                }
                let b = self.scalar(right);
                self.binary(*op, scalar, a, b, expr)
            }
            ExprKind::Cast(operand) => cast(self.scalar(operand), operand.scalar(), expr.scalar()),
            ExprKind::Unary(op, operand) => unary(*op, expr.scalar(), self.scalar(operand)),
            ExprKind::Select(condition, then, otherwise) => {
                let chosen = if self.scalar(condition) != 0 { then } else { otherwise };
                self.scalar(chosen)
            }
            ExprKind::Begin(_) => 0,
            ExprKind::End(buffer) => self.memory.of(*buffer).map_or(0, |storage| storage.length),
            ExprKind::Present(buffer) => self.memory.of(*buffer).is_some().into(),
            ExprKind::ElementAddress(buffer, offset) => {
                let offset = self.scalar(offset);
                self.memory.of(*buffer).map_or(0, |storage| storage.address(offset))
            }
            ExprKind::Lane(vector, lane) => match vector.as_var() {
                Some(var) if self.observer.is_none() => {
                    self.vars[self.slots[var.0 as usize] + *lane as usize]
                }
                _ => self.lanes(vector)[*lane as usize],
            },
            ExprKind::AnyLane(mask) => self.lanes(mask).iter().any(|lane| *lane != 0).into(),
            ExprKind::CountLanes(mask) => self.lanes(mask).iter().filter(|lane| **lane != 0).count() as u64,
            _ => self.vector(expr)[0],
        }
    }

    /// The lanes of a vector, or a scalar as one lane.
    pub fn lanes(&mut self, expr: &Expr) -> Vec<Bits> {
        if expr.ty().is_vector() { self.vector(expr) } else { vec![self.scalar(expr)] }
    }

    fn vector(&mut self, expr: &Expr) -> Vec<Bits> {
        let (scalar, count) = (expr.scalar(), expr.ty().lanes as usize);
        self.work += 1 + count as u64 / 2;
        match expr.kind() {
            ExprKind::Var(var) => {
                self.observer.iter_mut().for_each(|observer| observer.variable(*var, false));
                self.vars[self.slots[var.0 as usize]..][..count].to_vec()
            }
            ExprKind::Load(..) => self.load(expr, None),
            ExprKind::Masked(mask, load) => {
                let mask = self.lanes(mask);
                self.load(load, Some(&mask))
            }
            ExprKind::Unary(op, operand) => each(self.lanes(operand), |_, lane| unary(*op, scalar, lane)),
            ExprKind::Binary(op, left, right) => {
                let (a, b, from, is_test) =
                    (self.lanes(left), self.lanes(right), left.scalar(), op.is_test());
                let b = b.as_slice();
                each(a, |at, lane| {
                    let value = self.binary(*op, from, lane, b[at], expr);
                    if is_test { value.wrapping_neg() } else { value }
                })
            }
            ExprKind::Cast(operand) => {
                let from = operand.scalar();
                each(self.lanes(operand), |_, lane| cast(lane, from, scalar))
            }
            ExprKind::Bitcast(operand) => bitcast(self.lanes(operand), operand.scalar(), expr.ty()),
            ExprKind::Select(condition, then, otherwise) if condition.ty().is_vector() => {
                let (mask, then, otherwise) =
                    (self.lanes(condition), self.lanes(then), self.lanes(otherwise));
                each(mask, |at, mask| if mask != 0 { then[at] } else { otherwise[at] })
            }
            ExprKind::Select(condition, then, otherwise) => {
                let chosen = if self.scalar(condition) != 0 { then } else { otherwise };
                self.lanes(chosen)
            }
            ExprKind::Call(name, operands) => self.call_library(name, operands, expr.ty()),
            ExprKind::Compress(mask, value) => {
                let (mut mask, mut lanes) = (self.lanes(mask).into_iter(), self.lanes(value));
                lanes.retain(|_| mask.next() != Some(0));
                lanes.resize(count, POISON);
                lanes
            }
            ExprKind::Lookup(table, numbers) => {
                let table = self.lanes(table);
                each(self.lanes(numbers), |_, number| table.get(number as usize).copied().unwrap_or(POISON))
            }
            ExprKind::Pack(first, second) => {
                let (both, half) =
                    ([self.lanes(first), self.lanes(second)], 16 / first.scalar().bytes() as usize);
                let (least, greatest) = scalar.range();
                each(vec![0; count], |at, _| {
                    let wide = both[at / half % 2][at / (2 * half) * half + at % half];
                    i128::from(wide as i64).clamp(least, greatest) as u64
                })
            }
            ExprKind::Splat(value) => vec![self.scalar(value); count],
            ExprKind::Vector(values) => values.iter().map(|value| self.scalar(value)).collect(),
            ExprKind::Shuffle(first, second, picks) => {
                let mut both = self.lanes(first);
                if first.is_same(second) {
                    both.extend_from_within(..)
                } else {
                    both.extend(self.lanes(second))
                }
                each(vec![0; count], |at, _| both[picks[at] as usize])
            }
            _ => vec![self.fail(Stop::Unknown(self.program.show(expr), expr.loc())); count],
        }
    }

    fn binary(&mut self, op: BinaryOp, scalar: Scalar, a: Bits, b: Bits, expr: &Expr) -> Bits {
        let Some(value) = binary(op, scalar, a, b) else {
            return self.fail(Stop::Fault(FaultKind::Division, expr.loc()));
        };
        if self.is_order_free && scalar.is_float() && !op.is_test() {
            let scaled = float(value, scalar) * 16.0;
            self.is_order_free = scaled.fract() == 0.0 && scaled.abs() < f64::from(1 << 20);
        }
        value
    }

    /// A function whose result C does not fix stands for any pure function of its operands, which
    /// is all that a stage may assume of it.
    fn call_library(&mut self, name: &str, operands: &[Expr], ty: Type) -> Vec<Bits> {
        let values: Vec<Vec<Bits>> = operands.iter().map(|operand| self.lanes(operand)).collect();
        let named = name.bytes().fold(0, |hash, byte| mix(hash, byte.into()));
        let is_lanewise = !name.starts_with("_mm") && operands.iter().all(|it| it.ty().lanes == ty.lanes);
        each(vec![0; ty.lanes as usize], |at, _| {
            if !is_lanewise {
                return Fill::Whole.at(
                    0,
                    values.concat().into_iter().fold(mix(named, at as u64), mix),
                    ty.scalar,
                );
            }
            if let Some(count) =
                operands.first().and_then(|operand| bit_count(name, values[0][at], operand.scalar()))
            {
                return count;
            }
            let own = values.iter().map(|lanes| lanes[at]);
            let floats: Vec<f64> =
                own.clone().zip(operands).map(|(lane, of)| float(lane, of.scalar())).collect();
            match exact_function(name, &floats) {
                Some(value) if ty.scalar.is_float() => rounded(value, ty.scalar),
                Some(value) => cast(value.to_bits(), Scalar::F64, ty.scalar),
                None => Fill::Small.at(0, own.fold(named, mix), ty.scalar),
            }
        })
    }

    /// The offset of each of so many lanes.
    pub fn offsets(&mut self, offset: &Expr, lanes: u32) -> Vec<Bits> {
        if offset.ty().is_vector() {
            return self.lanes(offset);
        }
        each(vec![self.scalar(offset); lanes as usize], |at, first| first.wrapping_add(at as u64))
    }

    fn load(&mut self, load: &Expr, mask: Option<&[Bits]>) -> Vec<Bits> {
        let (ExprKind::Load(buffer, offset), loc) = (load.kind(), load.loc()) else { unreachable!("a load") };
        each(self.offsets(offset, load.ty().lanes), |at, offset| match mask {
            Some(mask) if mask[at] == 0 => 0,
            _ => self.touch(*buffer, offset, None, loc),
        })
    }

    /// Reads an element, after writing `value` to it if there is one.
    pub fn touch(&mut self, buffer: BufferId, offset: Bits, value: Option<Bits>, loc: Loc) -> Bits {
        let storage = match self.memory.held[buffer.0 as usize] {
            Some(held) if offset < self.memory.storages[held].length => &mut self.memory.storages[held],
            _ => return self.fail(Stop::Outside(loc)),
        };
        let (at, is_write) = (offset as usize, value.is_some());
        if let Some(observer) = &mut self.observer {
            observer.access(Touch { buffer: storage.owner, offset: offset as i64, is_write });
        }
        if at >= storage.cells.len() {
            if let BufferKind::Table(values) = &self.program[storage.owner].kind {
                return constant(&values[at]);
            } else if self.sketch.is_some() {
                return storage.peek(at);
            }
            self.work += (offset - storage.cells.len() as u64) / 2;
            if offset >= MOST_SCALARS || self.work > self.most_work {
                return self.fail(Stop::TooLong);
            }
            storage.grow_to(at + 1);
        }
        let cell = &mut storage.cells[at];
        let Cell { read, written, .. } = *cell;
        match value {
            Some(bits) => (cell.bits, cell.written) = (bits, self.clock),
            None => cell.read = self.clock,
        }
        let bits = cell.bits;
        for &(first, current) in self.unordered.as_slice() {
            if (first <= written && written < current) || (is_write && first <= read && read < current) {
                return self.fail(Stop::Race(loc));
            }
        }
        bits
    }
}

/// A plain loop, since users run this unoptimised, where an adaptor costs more than the operation.
fn each(mut lanes: Vec<Bits>, mut map: impl FnMut(usize, Bits) -> Bits) -> Vec<Bits> {
    let (all, mut at) = (lanes.as_mut_slice(), 0);
    while at < all.len() {
        all[at] = map(at, all[at]);
        at += 1;
    }
    lanes
}

/// The same little-endian bytes as lanes of another type.
fn bitcast(lanes: Vec<Bits>, from: Scalar, to: Type) -> Vec<Bits> {
    let (old, new) = (from.bits() as usize, to.scalar.bits() as usize);
    each(vec![0; to.lanes as usize], |at, mut bits| {
        for piece in 0..new.div_ceil(old) {
            bits |= (lanes[at * new / old + piece] & (u64::MAX >> (64 - old))) << (piece * old);
        }
        wrap(bits >> (at * new % old), to.scalar)
    })
}

//! Holds each vector of 64-bit values in two registers, so that the rest of a loop keeps all its lanes.
//! Integers part into even and odd lanes, which moves nothing out of its place in the register.
//!
//! ```text
//! y = i32x8(i64x8(a) * i64x8(b) >> 32)   =>   even = mul_halves(a, b);  odd = mul_halves(a >> 32, b >> 32)
//!                                             y = blend(even >> 32, odd)
//! ```

use std::collections::BTreeMap;

use super::shuffle::{join, piece, shuffle};
use crate::analysis::facts::Facts;
use crate::analysis::poly::canonical;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind, VarId, accesses, any_expr,
};
use crate::target::Isa;

/// `block` with no vector that is larger than a register, if each has a form as two.
pub fn in_pairs(program: &mut Program, block: &[Stmt], isa: Isa) -> Option<Block> {
    let register = isa.vector_bytes();
    let keeps_order = any_expr(block, &mut |part| match part.kind() {
        ExprKind::Cast(from) => {
            part.ty().bytes().max(from.ty().bytes()) > register
                && (part.scalar().is_float() || from.scalar().is_float())
        }
        _ => false,
    });
    let alternates = isa.table().multiplies_halves
        && !keeps_order
        && accesses(block).iter().all(|access| access.ty.bytes() <= register);
    Splitter { program, register, alternates, vars: BTreeMap::new(), out: Block::new(), loc: Loc::NONE }
        .block(block)
}

type Pair = [Expr; 2];

struct Splitter<'a> {
    program: &'a mut Program,
    /// Its size in bytes.
    register: u32,
    /// Whether a pair has the even and the odd lanes, and not the first and the last.
    alternates: bool,
    vars: BTreeMap<VarId, [VarId; 2]>,
    out: Block,
    loc: Loc,
}

impl Splitter<'_> {
    fn is_wide(&self, expr: &Expr) -> bool {
        expr.ty().bytes() > self.register
    }

    /// The lanes in one register of a pair.
    fn lanes(&self) -> u32 {
        self.register / 8
    }

    /// Where a lane lies in a pair that is laid end to end.
    fn place(&self, lane: u32) -> u32 {
        if self.alternates { lane % 2 * self.lanes() + lane / 2 } else { lane }
    }

    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let outer = std::mem::take(&mut self.out);
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        Some(std::mem::replace(&mut self.out, outer))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        self.loc = stmt.loc;
        match &stmt.kind {
            StmtKind::Assign(var, value) if self.is_wide(value) => {
                let (values, vars) = (self.pair(value)?, self.vars_of(*var));
                self.out.extend(
                    vars.into_iter().zip(values).map(|(var, value)| Stmt::assign(var, value, stmt.loc)),
                );
            }
            StmtKind::Store { buffer, offset, value, mask: None } if self.is_wide(value) => {
                // Both are worked out before either is stored.
                let values = self.pair(value)?.map(|half| self.named(half));
                for (offset, value) in self.offsets(offset)?.into_iter().zip(values) {
                    self.out.push(Stmt::store(*buffer, offset, value, stmt.loc));
                }
            }
            _ => {
                let mut own = stmt.clone();
                own.exprs_mut().into_iter().try_for_each(|expr| self.single(expr).map(|new| *expr = new))?;
                own.blocks_mut()
                    .into_iter()
                    .try_for_each(|inner| self.block(inner).map(|new| *inner = new))?;
                self.out.push(own);
            }
        }
        Some(())
    }

    fn vars_of(&mut self, var: VarId) -> [VarId; 2] {
        let (name, ty) = (self.program[var].name.clone(), self.program[var].ty.scalar.lanes(self.lanes()));
        let parts = if self.alternates { ["even", "odd"] } else { ["low", "high"] };
        *self
            .vars
            .entry(var)
            .or_insert_with(|| parts.map(|part| self.program.new_var(format!("{name}_{part}"), ty)))
    }

    fn named(&mut self, value: Expr) -> Expr {
        if value.as_var().is_some() {
            value
        } else {
            self.program.define("lanes", value, self.loc, &mut self.out)
        }
    }

    fn offsets(&mut self, offset: &Expr) -> Option<Pair> {
        let first = self.single(offset).filter(|offset| !offset.ty().is_vector())?;
        Some([first.clone(), canonical(&(first + Expr::index(self.lanes().into())))])
    }

    /// An expression whose value fits one register.
    fn single(&mut self, expr: &Expr) -> Option<Expr> {
        if !expr.contains(&mut |part| self.is_wide(part)) {
            return Some(expr.clone());
        }
        match expr.kind() {
            _ if self.is_wide(expr) => None,
            // Operands are worked out in statements of their own, which know of no condition.
            ExprKind::Select(test, ..) | ExprKind::Binary(_, test, _)
                if expr.is_lazy() && !test.ty().is_vector() && expr.may_fail() =>
            {
                None
            }
            ExprKind::Cast(wide) if self.is_wide(wide) => self.narrowed(wide, expr.scalar()),
            ExprKind::Lane(wide, lane) if self.is_wide(wide) => {
                let place = self.place(*lane);
                Some(self.pair(wide)?[(place / self.lanes()) as usize].clone().lane(place % self.lanes()))
            }
            ExprKind::AnyLane(wide) if self.is_wide(wide) => self.pair(wide).map(|[a, b]| (a | b).any_lane()),
            ExprKind::Shuffle(wide, same, lanes) if self.is_wide(wide) && wide == same => {
                let [a, b] = self.pair(wide)?;
                Some(shuffle(&a, &b, lanes.iter().map(|lane| self.place(lane % wide.ty().lanes))))
            }
            _ => {
                let mut is_done = true;
                let new = expr.map_operands(&mut |operand| {
                    let own = self.single(operand);
                    is_done &= own.is_some();
                    own.unwrap_or(operand.clone())
                });
                is_done.then_some(new)
            }
        }
    }

    fn narrowed(&mut self, wide: &Expr, to: Scalar) -> Option<Expr> {
        let (words, count) = (to.lanes(2 * self.lanes()), 2 * self.lanes());
        if wide.scalar().is_float() || to.is_float() {
            return Some(join(self.pair(wide)?.map(|half| half.cast(to)).into()));
        }
        if !self.alternates {
            let [a, b] = self.pair(wide).filter(|_| to.bytes() == 4)?.map(|half| half.bitcast(words));
            return Some(Expr::shuffle(a, b, (0..count).map(|lane| 2 * lane)));
        }
        // The odd lanes move up, which a shift down before it need not do twice.
        let (value, by) = match wide.kind() {
            ExprKind::Binary(BinaryOp::Shr, value, by) if matches!(by.kind(), ExprKind::Splat(by) if matches!(by.as_int(), Some(0..=32))) => {
                (value, by.clone().lane(0).as_int()? as u32)
            }
            _ => (wide, 0),
        };
        let [even, odd] = self.pair(value).filter(|_| to.bytes() == 4)?.map(|half| half.cast(Scalar::U64));
        Some(self.interleaved(even.shifted(BinaryOp::Shr, by), odd.shifted(BinaryOp::Shl, 32 - by), to))
    }

    /// The low half of each lane of `low`, with the high half of that of `high`.
    fn interleaved(&self, low: Expr, high: Expr, word: Scalar) -> Expr {
        let count = 2 * self.lanes();
        let [low, high] = [low, high].map(|vector| vector.bitcast(word.lanes(count)));
        Expr::shuffle(low, high, (0..count).map(|lane| lane + lane % 2 * count))
    }

    fn pair(&mut self, expr: &Expr) -> Option<Pair> {
        let (ty, lanes) = (expr.scalar().lanes(self.lanes()), self.lanes());
        if expr.ty().lanes != 2 * lanes || ty.bytes() != self.register {
            return None;
        }
        match expr.kind() {
            ExprKind::Var(var) => Some(self.vars_of(*var).map(|var| self.program.read(var))),
            ExprKind::Splat(value) => {
                self.single(value).map(|value| [(); 2].map(|()| value.clone().splat(lanes)))
            }
            ExprKind::Vector(values) => {
                let mut placed = values.clone();
                for (lane, value) in (0..).zip(values) {
                    placed[self.place(lane) as usize] = self.single(value)?;
                }
                let second = placed.split_off(lanes as usize);
                Some([placed, second].map(Expr::vector))
            }
            ExprKind::Load(buffer, offset) => {
                Some(self.offsets(offset)?.map(|offset| Expr::load(*buffer, offset, ty, expr.loc())))
            }
            ExprKind::Cast(narrow) if !self.is_wide(narrow) => self.widened(narrow, expr.scalar()),
            ExprKind::Binary(BinaryOp::Mul, a, b) if self.sign_of_halves(a, b).is_some() => {
                let sign = self.sign_of_halves(a, b)?;
                let ([a0, a1], [b0, b1]) = (self.low_halves(a)?, self.low_halves(b)?);
                Some([(a0, b0), (a1, b1)].map(|(a, b)| {
                    Expr::binary(BinaryOp::MulHalves, a.cast(sign), b.cast(sign)).cast(ty.scalar)
                }))
            }
            ExprKind::Cast(_)
            | ExprKind::Bitcast(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Select(..)
            | ExprKind::Call(..) => {
                let mut operands = Vec::new();
                expr.for_each_operand(&mut |operand| operands.push(operand));
                let pairs: Vec<Pair> =
                    operands.into_iter().map(|operand| self.pair(operand)).collect::<Option<_>>()?;
                Some([0, 1].map(|half| expr.with_operands(ty, pairs.iter().map(|pair| pair[half].clone()))))
            }
            _ => None,
        }
    }

    fn widened(&mut self, narrow: &Expr, to: Scalar) -> Option<Pair> {
        let lanes = self.lanes();
        if !self.alternates {
            if let ExprKind::Load(buffer, offset) = narrow.kind() {
                return Some(self.offsets(offset)?.map(|offset| {
                    Expr::load(*buffer, offset, narrow.scalar().lanes(lanes), narrow.loc()).cast(to)
                }));
            }
            let value = self.single(narrow)?;
            let value = self.named(value);
            return Some([0, lanes].map(|first| piece(&value, first, lanes).cast(to)));
        }
        let [even, odd] = self.in_place(narrow)?;
        let long = |value: Expr| value.bitcast(Scalar::U64.lanes(lanes));
        let pair = if narrow.scalar().is_signed() {
            let signs = self.named(long(even.clone().bitcast(narrow.ty()).shifted(BinaryOp::Shr, 31)));
            [(even, signs.clone().shifted(BinaryOp::Shl, 32)), (odd, signs)]
                .map(|(low, high)| long(self.interleaved(low, high, Scalar::U32)))
        } else {
            [even & Expr::whole(odd.ty(), u32::MAX), odd]
        };
        Some(pair.map(|half| half.cast(to)))
    }

    /// Lanes of `U64` whose low halves are the even and the odd lanes of `narrow`.
    fn in_place(&mut self, narrow: &Expr) -> Option<Pair> {
        let value = self.single(narrow).filter(|value| value.ty().bytes() == self.register)?;
        let even = self.named(value.bitcast(Scalar::U64.lanes(self.lanes())));
        Some([even.clone(), even.shifted(BinaryOp::Shr, 32)])
    }

    fn low_halves(&mut self, factor: &Expr) -> Option<Pair> {
        match factor.kind() {
            ExprKind::Cast(narrow) if !self.is_wide(narrow) => self.in_place(narrow),
            _ => self.pair(factor),
        }
    }

    /// The type in which both factors are their low halves.
    fn sign_of_halves(&self, a: &Expr, b: &Expr) -> Option<Scalar> {
        let holds = |is_signed: &bool| {
            [a, b].iter().all(|it| Scalar::integer(4, *is_signed).holds(Facts::default().range(it)))
        };
        let is_signed =
            [true, false].into_iter().find(holds).filter(|_| self.alternates && a.scalar().is_integer())?;
        Some(Scalar::integer(8, is_signed))
    }
}

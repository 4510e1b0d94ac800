//! Expressions, for many iterations at once.

use super::Obstacle;
use super::lane_order::LaneOrder;
use super::narrow::in_32_bits;
use super::widen::Widener;
use crate::analysis::cost::{is_inline, is_nan_test};
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::Stride;
use crate::ir::{BinaryOp, Expr, ExprKind, Role, Scalar, Stmt, StmtKind, Type, UnaryOp, VarId};
use crate::vectorise::narrow::both_in_32_bits;
use crate::vectorise::narrow::low_half;
use crate::vectorise::narrow::without_long_roundings;

/// The type of the lane that holds a number.
pub fn held(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Index => Scalar::I64,
        _ if scalar.bytes() < 4 => Scalar::I32,
        _ => scalar,
    }
}

/// An integer vector with `value(lane)` in each lane.
pub fn constants(ty: Type, value: impl Fn(u32) -> i128) -> Expr {
    Expr::vector((0..ty.lanes).map(|lane| Expr::int(ty.scalar, value(lane))).collect())
}

/// Lanes brought back into the range of `scalar`, if that is narrower.
pub fn wrapped(value: Expr, scalar: Scalar) -> Expr {
    let ty = value.ty();
    match scalar {
        _ if scalar.bytes() >= ty.scalar.bytes() => value,
        Scalar::U8 | Scalar::U16 => value & Expr::whole(ty, scalar.range().1),
        Scalar::I8 | Scalar::I16 => {
            let spare = Expr::whole(ty, ty.scalar.bits() - scalar.bits());
            Expr::binary(BinaryOp::Shr, Expr::binary(BinaryOp::Shl, value, spare.clone()), spare)
        }
        _ => value,
    }
}

pub fn blend(mask: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::select(mask.cast(then.ty().mask().scalar), then, otherwise)
}

/// Scalar variables, each with the vector whose lanes it stands for.
pub type StandIns = Vec<(VarId, Expr)>;

pub fn try_map_operands(
    expr: &Expr,
    mut map: impl FnMut(&Expr) -> Result<Expr, Obstacle>,
) -> Result<Expr, Obstacle> {
    let mut outcome = Ok(());
    let mapped = expr.map_operands(&mut |operand| {
        map(operand).inspect_err(|obstacle| outcome = Err(*obstacle)).unwrap_or(operand.clone())
    });
    outcome.map(|()| mapped)
}

impl Widener<'_> {
    /// The lanes of `expr` in the current register. A `Bool` is a mask of any width.
    pub fn value(&mut self, expr: &Expr) -> Result<Expr, Obstacle> {
        let value = self.any_width(expr)?;
        self.traits.narrowest = self.traits.narrowest.min(value.scalar().bytes());
        if value.scalar().bytes() > self.plan.largest() { Err(Obstacle::TooWide) } else { Ok(value) }
    }

    fn any_width(&mut self, expr: &Expr) -> Result<Expr, Obstacle> {
        let (scalar, ty) = (expr.scalar(), self.holder(expr.scalar()));
        if !self.is_varying(expr) {
            self.before_reading(expr)?;
            let mut shared = expr.clone();
            if let Some(mask) = self
                .guard()
                .filter(|_| !self.is_reached && !self.may_speculate(expr))
                .and_then(|guard| self.mask(Some(guard), self.holder(Scalar::Bool)))
            {
                let value = Expr::select(mask.any_lane(), shared, Expr::zero(scalar));
                shared = self.named("shared", value);
            }
            return Ok(self.spread_ready(shared).splat(self.lanes));
        }
        if let Some(counted) = self.progression(expr, Scalar::I64) {
            return Ok(counted);
        }
        if let Some(moved) = self.move_bytes(expr)? {
            return Ok(moved);
        }
        match expr.kind() {
            ExprKind::Var(var) => {
                let vector = self.vector_of(*var);
                Ok(self.program.read(vector))
            }
            ExprKind::Load(buffer, offset) if scalar != Scalar::Bool => self.load(*buffer, offset, scalar),
            ExprKind::Unary(op, operand) => {
                let value = Expr::unary(*op, self.value(operand)?);
                Ok(wrapped(value, scalar))
            }
            ExprKind::Binary(BinaryOp::And, a, b) if expr.is_lazy() => self.both(a, b),
            ExprKind::Binary(BinaryOp::Or, a, b) if expr.is_lazy() => {
                Ok(!self.both(&!a.clone(), &!b.clone())?)
            }
            ExprKind::Binary(op, a, b) => self.binary(*op, a, b, expr),
            ExprKind::Cast(operand) => self.cast(operand, scalar),
            ExprKind::Bitcast(bytes) if bytes.ty().is_vector() => self.load_member(expr, bytes),
            ExprKind::Bitcast(operand) if scalar != Scalar::Bool => {
                Ok(wrapped(self.value(operand)?.bitcast(ty), scalar))
            }
            ExprKind::Select(condition, then, otherwise) => self.select(condition, then, otherwise),
            ExprKind::Call(name, operands) => {
                let operands =
                    operands.iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>, _>>()?;
                if is_inline(name) {
                    return Ok(Expr::new(ExprKind::Call(name.clone(), operands), ty, expr.loc()));
                }
                Ok(self.call_in_each_lane(expr, operands))
            }
            _ => Err(Obstacle::Other("it has an operation with no vector form")),
        }
    }

    /// A scalar as one lane of its vector.
    pub fn spread_ready(&self, value: Expr) -> Expr {
        let lane = value.clone().cast(self.holder(value.scalar()).scalar);
        if value.scalar() == Scalar::Bool { Expr::unary(UnaryOp::Neg, lane) } else { lane }
    }

    /// Makes sure that a value which all lanes share can be worked out here.
    pub fn uniform(&mut self, expr: &Expr) -> Result<(), Obstacle> {
        if !self.is_reached && !self.may_speculate(expr) {
            return Err(Obstacle::Other("a condition guards a read that all its iterations share"));
        }
        self.before_reading(expr)
    }

    /// Whether `expr` is harmless in lanes that would not evaluate it.
    pub fn may_speculate(&self, expr: &Expr) -> bool {
        !expr.contains(&mut |part| match part.kind() {
            ExprKind::Load(buffer, offset) => !self.is_always_accessed(*buffer, offset),
            _ => part.may_trap(),
        })
    }

    /// `expr` as a scalar, for one lane of the current register.
    pub fn in_lane(&mut self, expr: &Expr, lane: u32) -> Expr {
        let iteration = Expr::index((self.register * self.lanes + lane).into());
        canonical(&expr.rewrite(&mut |part| match part.as_var()? {
            var if var == self.plan.var => Some(part.clone() + iteration.clone()),
            var if self.plan.varying.contains(&var) => {
                let vector = self.vector_of(var);
                Some(self.program.read(vector).lane(lane).cast(part.scalar()))
            }
            _ => None,
        }))
    }

    /// An `Index` that moves by equal steps, in lanes of `scalar`, where it may wrap.
    fn progression(&mut self, expr: &Expr, scalar: Scalar) -> Option<Expr> {
        if expr.scalar() != Scalar::Index || expr.reads_memory() {
            return None;
        }
        let ty = scalar.lanes(self.lanes);
        // All registers share one broadcast.
        let iteration = |lane: u32| i128::from(self.register * self.lanes + self.iteration_in(lane));
        let steps = match self.stride(expr) {
            Stride::Near(step) => constants(ty, |lane| iteration(lane) * i128::from(step)),
            Stride::Far(step) => constants(ty, iteration) * step.to_expr().cast(scalar).splat(self.lanes),
            Stride::Zero | Stride::Irregular => return None,
        };
        Some(canonical(expr).cast(scalar).splat(self.lanes) + steps)
    }

    /// A comparison of `Index` values that drift apart by small steps, in lanes of any width.
    fn index_test(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<Expr> {
        const FAR: i64 = 1 << 30;
        let gap = (a.scalar() == Scalar::Index).then(|| (Poly::of(b) - Poly::of(a)).to_expr())?;
        let (Stride::Near(step), false) = (self.stride(&gap), gap.reads_memory()) else { return None };
        let ty = self.holder(Scalar::Bool);
        let first = self.in_lane(&gap, 0).greater(Expr::index(-FAR)).lesser(Expr::index(FAR));
        let steps = constants(ty, |lane| -i128::from(self.iteration_in(lane)) * i128::from(step));
        Some(Expr::binary(op, steps, first.cast(ty.scalar).splat(self.lanes)))
    }

    fn binary(&mut self, op: BinaryOp, a: &Expr, b: &Expr, whole: &Expr) -> Result<Expr, Obstacle> {
        use BinaryOp::*;
        let scalar = a.scalar();
        if let Some(quicker) = super::divisions::by_short_inverse(whole, &self.plan.ranges) {
            return self.value(&quicker);
        }
        if whole.may_trap() && scalar == Scalar::I32 {
            // A float with more digits than the dividend holds the quotient closely enough for its whole part to be right.
            let (least, greatest) = self.plan.ranges.range(a);
            let float = if greatest.max(-least) < 1 << 23 { Scalar::F32 } else { Scalar::F64 };
            let [a, b] = [self.value(a)?, self.value(b)?].map(|value| self.named("operands", value));
            let quotient = Expr::binary(Div, a.clone().cast(float), b.clone().cast(float)).cast(scalar);
            return if self.plan.largest() < float.bytes() {
                Err(Obstacle::TooWide)
            } else if op == Div {
                Ok(quotient)
            } else {
                Ok(a - quotient * b)
            };
        }
        if whole.may_trap() || matches!(op, FloorDiv | FloorMod | AddOverflows | SubOverflows | MulOverflows)
        {
            return self.each_lane(whole);
        }
        if matches!(op, Add | Sub)
            && let Some(sum) = self.paired_products(whole)?
        {
            return Ok(sum);
        }
        if let Some(mask) = op.is_test().then(|| self.index_test(op, a, b)).flatten() {
            return Ok(mask);
        }
        if op.is_test()
            && let Some((a, b)) = both_in_32_bits(a, b)
        {
            return self.binary(op, &a, &b, &Expr::binary(op, a.clone(), b.clone()));
        }
        if matches!(op, Shl | Shr) && scalar.bytes() < 4 && !self.is_varying(b) {
            let count = b.clone() & Expr::int(scalar, scalar.bits() - 1);
            return Ok(wrapped(Expr::binary(op, self.value(a)?, self.value(&count)?), scalar));
        }
        let (a, b) = (self.value(a)?, self.value(b)?);
        let b = b.cast(a.scalar());
        Ok(match op {
            _ if scalar == Scalar::Bool && !matches!(op, Xor | Eq | Ne) => {
                return Err(Obstacle::Other("it does arithmetic on truth values"));
            }
            Shl | Shr if scalar.bytes() < 4 => {
                let count = b & Expr::whole(a.ty(), scalar.bits() - 1);
                wrapped(Expr::binary(op, a, count), scalar)
            }
            Add | Sub | Mul => wrapped(Expr::binary(op, a, b), scalar),
            _ => Expr::binary(op, a, b),
        })
    }

    /// The scalar expression once for each lane.
    pub fn each_lane(&mut self, expr: &Expr) -> Result<Expr, Obstacle> {
        if self.remaining.is_some() || (self.guard().is_some() && !self.may_speculate(expr)) {
            return Err(Obstacle::Other("a condition guards a division or a scattered read"));
        }
        let lanes = self.scalars(expr)?.into_iter().map(|lane| self.spread_ready(lane)).collect();
        Ok(Expr::vector(lanes))
    }

    /// `expr` as a scalar for each lane of the current register.
    pub fn scalars(&mut self, expr: &Expr) -> Result<Vec<Expr>, Obstacle> {
        if self.lane_order != LaneOrder::Plain {
            return Err(Obstacle::Other("its lanes are out of order"));
        }
        self.before_reading(expr)?;
        self.traits.is_partial = true;
        let (lanes, mut worked_out) = (self.lanes, Vec::new());
        let expr = &self.take_from_lanes(expr, &mut worked_out)?;
        let scalar = |lane: u32| {
            let scalar = self.in_lane(expr, lane);
            self.with_lane(&scalar, &worked_out, lane)
        };
        Ok((0..lanes).map(scalar).collect())
    }

    /// `expr` with a stand-in for each integer that is clamped, hashed or from floats, which is worked
    /// out in lanes.
    fn take_from_lanes(&mut self, expr: &Expr, vectors: &mut StandIns) -> Result<Expr, Obstacle> {
        if let ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..) = expr.kind()
            && let Some(narrow) =
                in_32_bits(expr).filter(|_| self.is_varying(expr) && self.plan.isa.table().has_int_lanes)
        {
            return Ok(self.stand_in(&narrow, vectors)?.cast(Scalar::Index));
        }
        let is_worked_out = match expr.kind() {
            ExprKind::Cast(from) => from.scalar().is_float(),
            ExprKind::Binary(..) => expr.scalar().bytes() == 4 && !expr.may_fail(),
            _ => false,
        };
        let is_whole = expr.scalar().is_integer() && expr.scalar() != Scalar::Index;
        match is_worked_out && is_whole && self.is_varying(expr) {
            true => self.stand_in(expr, vectors),
            false if expr.is_lazy() && expr.may_fail() => Ok(expr.clone()),
            false => try_map_operands(expr, |operand| self.take_from_lanes(operand, vectors)),
        }
    }

    /// A scalar variable that stands for any one lane of `expr`.
    pub fn stand_in(&mut self, expr: &Expr, vectors: &mut StandIns) -> Result<Expr, Obstacle> {
        let (vector, var) = (self.value(expr)?, self.program.new_var("operand", expr.ty()));
        vectors.push((var, self.named("operands", vector)));
        Ok(self.program.read(var))
    }

    pub fn with_lane(&self, expr: &Expr, vectors: &StandIns, lane: u32) -> Expr {
        vectors.iter().fold(expr.clone(), |expr, (var, vector)| {
            expr.substitute(*var, &vector.clone().lane(lane).cast(self.program[*var].ty.scalar))
        })
    }

    fn call_in_each_lane(&mut self, call: &Expr, operands: Vec<Expr>) -> Expr {
        self.traits.is_partial = true;
        let operands: Vec<Expr> =
            operands.into_iter().map(|operand| self.named("operands", operand)).collect();
        let lanes = (0..self.lanes).map(|lane| {
            let mut vectors = operands.iter();
            self.spread_ready(call.map_operands(&mut |scalar| {
                vectors
                    .next()
                    .map_or(scalar.clone(), |vector| vector.clone().lane(lane).cast(scalar.scalar()))
            }))
        });
        Expr::new(ExprKind::Vector(lanes.collect()), self.holder(call.scalar()), call.loc())
    }

    fn cast(&mut self, operand: &Expr, to: Scalar) -> Result<Expr, Obstacle> {
        let (from, lane) = (operand.scalar(), self.holder(to).scalar);
        if to.is_integer()
            && let Some(counted) = self.progression(operand, lane)
        {
            return Ok(wrapped(counted, to));
        }
        if from.is_float() && to.is_integer() && to.bytes() < 4 {
            return self.saturate(operand, to);
        }
        if from.is_integer() && from.bytes() == 8 && to.is_integer() && to.bytes() <= 4 {
            if let Some((is_large, short)) = without_long_roundings(operand).filter(|_| {
                !self.plan.isa.table().converts_longs
                    && self.remaining.is_none()
                    && (self.may_speculate(operand) || self.guard().is_none())
            }) {
                let whole = operand.clone().cast(to);
                return self.select_rarely(
                    &is_large,
                    |this| {
                        this.scalars(&whole).map(|lanes| {
                            Expr::vector(lanes.into_iter().map(|lane| this.spread_ready(lane)).collect())
                        })
                    },
                    &low_half(&short).cast(to),
                );
            }
            let low = low_half(operand);
            if !matches!(low.kind(), ExprKind::Cast(wide) if wide == operand) {
                return Ok(wrapped(self.value(&low)?.cast(lane), to));
            }
        }
        let value = self.value(operand)?;
        Ok(match (from, to) {
            (_, Scalar::Bool) => Expr::binary(BinaryOp::Ne, value.clone(), Expr::zero(value.ty())),
            (Scalar::Bool, _) => {
                let one = Expr::int(Scalar::I32, 1).cast(lane).splat(self.lanes);
                let bits = one.ty().mask();
                (value.cast(bits.scalar) & one.clone().bitcast(bits)).bitcast(one.ty())
            }
            _ if from.is_float() || to.holds(self.plan.ranges.range(operand)) => value.cast(lane),
            _ => wrapped(value.cast(lane), to),
        })
    }

    /// A float as a narrow integer. Clamping comes before rounding, which then merges with the
    /// conversion.
    fn saturate(&mut self, operand: &Expr, to: Scalar) -> Result<Expr, Obstacle> {
        let (is_rounded, unrounded) = match operand.kind() {
            ExprKind::Unary(UnaryOp::RoundEven, inner) => (true, inner),
            _ => (false, operand),
        };
        let mut value = self.value(unrounded)?;
        if to.is_signed() {
            let named = self.named("number", value);
            let is_number = named.clone().equals(named.clone());
            value = (named.clone().bitcast(is_number.ty()) & is_number).bitcast(named.ty());
        }
        let [least, greatest] = [to.range().0, to.range().1]
            .map(|bound| Expr::float(operand.scalar(), bound as f64).splat(self.lanes));
        let clamped = value.greater(least).lesser(greatest);
        Ok(if is_rounded { Expr::unary(UnaryOp::RoundEven, clamped) } else { clamped }.cast(Scalar::I32))
    }

    /// `expr`, of which only the lanes in `mask` matter.
    fn value_where(&mut self, mask: &Expr, expr: &Expr) -> Result<Expr, Obstacle> {
        let (register, was_reached) = (self.register as usize, std::mem::take(&mut self.is_reached));
        let outer = self.guards[register].clone();
        let mask = mask.clone().cast(self.holder(Scalar::Bool).scalar);
        self.guards[register] = outer.clone().into_iter().chain([mask]).reduce(|a, b| a & b);
        let value = self.value(expr);
        (self.guards[register], self.is_reached) = (outer, was_reached);
        value
    }

    /// The mask of a condition, in a variable if it is to guard the reads of `guarded`.
    fn condition(&mut self, condition: &Expr, guarded: &[&Expr]) -> Result<Expr, Obstacle> {
        let mask = self.value(condition)?;
        Ok(if guarded.iter().all(|expr| self.may_speculate(expr)) { mask } else { self.named("holds", mask) })
    }

    fn both(&mut self, a: &Expr, b: &Expr) -> Result<Expr, Obstacle> {
        let a = self.condition(a, &[b])?;
        let b = self.value_where(&a, b)?.cast(a.scalar());
        Ok(a & b)
    }

    fn select(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Result<Expr, Obstacle> {
        if !self.is_varying(condition) {
            self.uniform(condition)?;
            let ty = self.holder(then.scalar());
            let chosen = self.program.new_var("chosen", ty);
            let mut arm = |expr| {
                self.nested(|this| {
                    this.value(expr).map(|value| this.push(StmtKind::Assign(chosen, value.cast(ty.scalar))))
                })
            };
            let branch = Stmt::branch(condition.clone(), arm(then)?, arm(otherwise)?, condition.loc());
            self.out.push(branch);
            return Ok(self.program.read(chosen));
        }
        if is_nan_test(condition) && self.may_speculate(then) && self.may_speculate(otherwise) {
            return self.select_rarely(condition, |this| this.value(then), otherwise);
        }
        let mask = self.condition(condition, &[then, otherwise])?;
        let (then, otherwise) =
            (self.value_where(&mask, then)?, self.value_where(&!mask.clone(), otherwise)?);
        let otherwise = otherwise.cast(then.scalar());
        // A blend takes more than one step on many CPUs.
        let is_zero = |arm: &Expr| *arm == Expr::zero(arm.ty()) && !self.plan.isa.table().has_mask_registers;
        let (ty, bits) = (then.ty(), then.ty().mask());
        Ok(match (is_zero(&then), is_zero(&otherwise)) {
            (_, true) => (mask.cast(bits.scalar) & then.bitcast(bits)).bitcast(ty),
            (true, _) => (!mask.cast(bits.scalar) & otherwise.bitcast(bits)).bitcast(ty),
            _ => blend(mask, then, otherwise),
        })
    }

    /// Works out `then` only when some lane needs it.
    fn select_rarely(
        &mut self,
        condition: &Expr,
        then: impl FnOnce(&mut Self) -> Result<Expr, Obstacle>,
        otherwise: &Expr,
    ) -> Result<Expr, Obstacle> {
        let (mask, usual, was_partial) =
            (self.value(condition)?, self.value(otherwise)?, self.traits.is_partial);
        let (mask, chosen) = (self.named("holds", mask), self.program.new_var("chosen", usual.ty()));
        self.push(StmtKind::Assign(chosen, usual));
        self.flush_all()?;
        // The branch only reads, so the groups around it carry on.
        let (outer, groups) = (std::mem::take(&mut self.out), std::mem::take(&mut self.groups));
        let value = then(self)?.cast(self.program[chosen].ty.scalar);
        let value = blend(mask.clone(), value, self.program.read(chosen));
        self.push(StmtKind::Assign(chosen, value));
        let rare = std::mem::replace(&mut self.out, outer);
        self.groups = groups;
        self.traits.is_partial = was_partial;

        self.out.push(Stmt::branch_as(Role::Rare, mask.any_lane(), rare, Vec::new(), self.loc));
        Ok(self.program.read(chosen))
    }
}

//! Addressing integers as polynomials.

use super::Walker;
use crate::analysis::facts::Range;
use crate::analysis::poly::Poly;
use crate::bound::addressing::is_whole;
use crate::ir::{BinaryOp, BufferId, BufferKind, Expr, ExprKind, Loc, Scalar, Stmt, UnaryOp, VarId};

/// 64-bit values count as exact up to here, which leaves room to add and subtract them.
pub const LARGEST_VALUE: i128 = 1 << 61;

const LARGEST_TABLE: i128 = 1 << 15;

/// The values of a type for which a polynomial may stand exactly.
pub fn exact_range(scalar: Scalar) -> Range {
    let (least, greatest) = scalar.range();
    (least.max(-LARGEST_VALUE), greatest.min(LARGEST_VALUE))
}

impl Walker<'_> {
    /// A polynomial that equals a scalar integer modulo its width.
    pub(super) fn value(&mut self, expr: &Expr) -> Poly {
        self.structured(expr).unwrap_or_else(|| self.opaque(expr))
    }

    /// A polynomial that equals a scalar integer.
    pub(super) fn exact(&mut self, expr: &Expr) -> Option<Poly> {
        let scalar = expr.scalar();
        let value = expr.as_int().map_or_else(|| self.value(expr), Poly::constant);
        if self.fits(&value, scalar) {
            return Some(value);
        }
        (scalar.bytes() < 8).then(|| self.opaque(expr))
    }

    fn structured(&mut self, expr: &Expr) -> Option<Poly> {
        let scalar = expr.scalar();
        Some(match expr.kind() {
            // `i + 0xffffffffu` counts down.
            ExprKind::Int(value) if scalar.bytes() >= 4 => {
                Poly::constant(Scalar::integer(scalar.bytes(), true).wrap(*value))
            }
            ExprKind::Int(value) => Poly::constant(*value),
            ExprKind::Var(var) => self.scope.value(*var)?,
            ExprKind::Begin(buffer) => self.begin(*buffer),
            ExprKind::End(buffer) => self.end(*buffer),
            ExprKind::Cast(test) if test.scalar() == Scalar::Bool => {
                self.choice(test, &Expr::int(scalar, 1), &Expr::int(scalar, 0))?
            }
            ExprKind::Cast(inner) if is_whole(inner) && inner.scalar().bytes() >= scalar.bytes() => {
                self.value(inner)
            }
            ExprKind::Cast(inner) if is_whole(inner) => self.exact(inner)?,
            ExprKind::Unary(UnaryOp::Neg, operand) => -self.value(operand),
            ExprKind::Unary(UnaryOp::Not, operand) => -self.value(operand) - 1,
            ExprKind::Unary(UnaryOp::Abs, operand) => {
                let value = self.exact(operand)?;
                self.atom(BinaryOp::Max, &value, &-value.clone())
            }
            ExprKind::Select(test, then, otherwise) => self.choice(test, then, otherwise)?,
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            _ => return None,
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Poly> {
        use BinaryOp::*;
        let scalar = left.scalar();
        let power =
            right.as_int().map(|count| Poly::constant(1i128 << (count & i128::from(scalar.bits() - 1))));
        Some(match op {
            Add => self.value(left) + self.value(right),
            Sub => {
                let difference = self.value(left) - self.value(right);
                self.as_remainder(&difference).unwrap_or(difference)
            }
            Mul => self.value(left) * self.value(right),
            Shl => power.map(|power| self.value(left) * power)?,
            Min | Max => {
                let (left, right) = (self.exact(left)?, self.exact(right)?);
                self.atom(op, &left, &right)
            }
            // The top bits of a phase or a hash, which is meant to wrap.
            Shr if scalar.is_unsigned()
                && self.scope.facts.range(&Expr::binary(op, left.clone(), right.clone())).1
                    < LARGEST_TABLE
                && right.as_int() >= Some(16) =>
            {
                return None;
            }
            Shr => {
                let (power, value) =
                    (power.filter(|power| power.constant_term() <= LARGEST_VALUE)?, self.exact(left)?);
                self.atom(FloorDiv, &value, &power)
            }
            Div | Rem => {
                let (dividend, divisor) = (self.exact(left)?, self.exact(right)?);
                if !self.ensure_all(&[divisor.clone() - 1, dividend.clone()]) {
                    return None;
                }
                self.assume_rising(&dividend);
                self.atom(if op == Div { FloorDiv } else { FloorMod }, &dividend, &divisor)
            }
            And => self.masked(left, right).or_else(|| self.masked(right, left))?,
            _ => return None,
        })
    }

    /// `i - i / w * w` is `i % w`, whose range does not follow from those of its terms.
    fn as_remainder(&mut self, value: &Poly) -> Option<Poly> {
        let (dividend, divisor) = value.atoms().find_map(|atom| {
            let ExprKind::Binary(BinaryOp::FloorDiv, dividend, divisor) = atom.kind() else { return None };
            let (dividend, divisor) = (Poly::of(dividend), Poly::of(divisor));
            let moves = divisor.as_constant().is_none() && !self.scope.facts.is_known_at_entry(atom);
            (moves && *value == dividend.clone() - divisor.clone() * Poly::of(atom))
                .then_some((dividend, divisor))
        })?;
        self.ensure_all(&[divisor.clone() - 1]).then(|| self.atom(BinaryOp::FloorMod, &dividend, &divisor))
    }

    /// Asks that `x * width`, which is not negative, rises with `x`. Its quotient then does too.
    fn assume_rising(&mut self, dividend: &Poly) {
        for (product, coefficient) in dividend.terms() {
            let (sizes, moving): (Vec<Expr>, Vec<Expr>) =
                product.iter().cloned().partition(|atom| self.scope.facts.is_known_at_entry(atom));
            let slope = Poly::term(sizes, 1);
            if coefficient > 0 && !moving.is_empty() && self.ensure_all(std::slice::from_ref(&slope)) {
                self.scope.facts.assume_at_least_zero(slope);
            }
        }
    }

    /// `value & 7` and `value & ~7`.
    fn masked(&mut self, value: &Expr, mask: &Expr) -> Option<Poly> {
        let mask = Scalar::integer(mask.scalar().bytes(), true).wrap(mask.as_int()?);
        let size = if mask < 0 { -mask } else { mask + 1 };
        if size.count_ones() != 1 || size > LARGEST_VALUE {
            return None;
        }
        let (whole, size) = (self.value(value), Poly::constant(size));
        // The low bits of a hash are as well left to C.
        let is_plain = whole.terms().all(|(_, coefficient)| coefficient.abs() < 1 << 12);
        if !is_plain || !self.fits(&whole, Scalar::I64) {
            return None;
        }
        Some(if mask < 0 {
            self.atom(BinaryOp::FloorDiv, &whole, &size) * size
        } else {
            self.atom(BinaryOp::FloorMod, &whole, &size)
        })
    }

    fn choice(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Option<Poly> {
        let test = self.expr(test);
        if let Some(holds) = test.as_int() {
            return Some(self.value(if holds != 0 { then } else { otherwise }));
        }
        let then = self.only_if(&test, |walker| walker.value(then));
        let otherwise = self.only_if(&!test.clone(), |walker| walker.value(otherwise));
        self.selected(&test, &then, &otherwise)
    }

    /// `test ? then : otherwise`, if that keeps its value.
    pub(super) fn selected(&self, test: &Expr, then: &Poly, otherwise: &Poly) -> Option<Poly> {
        let select = Expr::select(test.clone(), then.to_expr(), otherwise.to_expr());
        if !self.scope.facts.is_stable(&select) {
            return None;
        }
        if let Some(extreme) = self.as_extreme(test, then.clone() - otherwise.clone())
            && self.are_small([then, otherwise])
        {
            return Some(self.atom(extreme, then, otherwise));
        }
        Some(if then == otherwise { then.clone() } else { Poly::of(&select) })
    }

    /// Whether `test` picks the greater or the lesser of two values, of which the first is `rise`
    /// above the second. So it is in `x >= n ? n - 1 : x`, in a clamp and in a reflection.
    fn as_extreme(&self, test: &Expr, rise: Poly) -> Option<BinaryOp> {
        let ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, left, _) = test.kind() else { return None };
        let follows = |test: Expr, goal: Poly| {
            let mut facts = self.scope.facts.clone();
            facts.assume(&test);
            facts.proves(&goal)
        };
        let picks = |(_, sign): &(BinaryOp, i128)| {
            follows(test.clone(), rise.clone() * *sign) && follows(!test.clone(), rise.clone() * -*sign)
        };
        let mut extremes = [(BinaryOp::Max, 1), (BinaryOp::Min, -1)].into_iter();
        (left.scalar() == Scalar::Index).then(|| Some(extremes.find(picks)?.0))?
    }

    /// Whether the polynomials surely stay far from overflow, so that they can be compared.
    fn are_small(&self, polys: [&Poly; 2]) -> bool {
        let facts = &self.scope.facts;
        polys.into_iter().all(|poly| {
            facts.proves(&(poly.clone() + 2 * LARGEST_VALUE))
                && facts.proves(&(-poly.clone() + 2 * LARGEST_VALUE))
        })
    }

    pub(super) fn atom(&self, op: BinaryOp, left: &Poly, right: &Poly) -> Poly {
        let is_extreme = matches!(op, BinaryOp::Min | BinaryOp::Max);
        let (left, right) = if is_extreme && left < right { (right, left) } else { (left, right) };
        let atom = Expr::binary(op, left.to_expr(), right.to_expr());
        let is_kept = matches!(atom.kind(), ExprKind::Binary(kept, ..) if *kept == op);
        is_kept.then(|| self.scope.facts.simplify_atom(&atom)).flatten().unwrap_or_else(|| Poly::of(&atom))
    }

    /// The C value as one atom, exact but for the sign of a `U64`.
    fn opaque(&mut self, expr: &Expr) -> Poly {
        let held = match expr.kind() {
            ExprKind::Select(..) => self.expr(expr),
            _ if expr.as_var().is_some_and(|var| self.scope.values.contains_key(&var)) => self.expr(expr),
            _ => self.with_new_operands(expr),
        };
        let widened = held.clone().cast(Scalar::Index);
        let calls = held.contains(&mut |part| matches!(part.kind(), ExprKind::Call(..)));
        if let Some(var) = self.scope.snapshot_of(&held) {
            return Poly::var(var);
        }
        if self.is_lazy || (self.scope.facts.is_known_at_entry(&held) && !calls) {
            return Poly::of(&widened);
        }
        let var = self.snapshot(widened, expr.loc());
        self.scope.add_snapshot(held, var);
        self.bound_snapshot(var, expr);
        self.bound_by_ends(var, expr);
        Poly::var(var)
    }

    /// An `Index` variable that holds the present value of an expression.
    fn snapshot(&mut self, value: Expr, loc: Loc) -> VarId {
        let mut name = None;
        value.walk(&mut |part| match part.kind() {
            ExprKind::Var(var) if name.is_none() => name = Some(self.program[*var].name.clone()),
            ExprKind::Load(buffer, _) if name.is_none() => {
                name = Some(format!("{}_value", self.program[*buffer].name))
            }
            ExprKind::End(buffer) if name.is_none() => {
                name = Some(format!("{}_end", self.program[*buffer].name))
            }
            _ => {}
        });
        let var = self.program.new_var(name.unwrap_or_else(|| "index".to_owned()), Scalar::Index);
        let range = self.table_range(&value).unwrap_or_else(|| self.scope.facts.range(&value));
        self.scope.facts.declare(var, Some(range));
        if range.1 - range.0 > i128::from(u8::MAX) {
            self.loose.insert(var);
        }
        self.read.extend(value.reads_memory().then_some(var));
        self.out.push(Stmt::assign(var, value, loc));
        var
    }

    fn table_range(&self, value: &Expr) -> Option<Range> {
        let ExprKind::Cast(load) = value.kind() else { return None };
        let ExprKind::Load(buffer, _) = load.kind() else { return None };
        let BufferKind::Table(entries) = &self.program[*buffer].kind else { return None };
        let values = entries
            .iter()
            .map(|entry| Some(Scalar::Index.wrap(entry.as_int()?)))
            .collect::<Option<Vec<i128>>>()?;
        Some((*values.iter().min()?, *values.iter().max()?))
    }

    /// Adds the bounds that a remainder or a mask puts on a value that is no polynomial.
    fn bound_snapshot(&mut self, var: VarId, expr: &Expr) {
        let ExprKind::Binary(op @ (BinaryOp::Rem | BinaryOp::And), _, right) = expr.kind() else { return };
        let greatest = self.value(right) - i128::from(*op == BinaryOp::Rem);
        let is_size = greatest.atoms().all(|atom| self.scope.facts.is_known_at_entry(atom));
        let limit = greatest.clone() + i128::from(*op == BinaryOp::Rem);
        if is_size && self.fits(&limit, right.scalar()) && self.ensure_all(std::slice::from_ref(&greatest)) {
            let is_signed = *op == BinaryOp::Rem && right.scalar().is_signed();
            let below = if is_signed { greatest.clone() } else { Poly::default() };
            self.scope.facts.assume_at_least_zero(Poly::var(var) + below);
            self.scope.facts.assume_at_least_zero(greatest - Poly::var(var));
        }
    }

    pub(super) fn begin(&mut self, buffer: BufferId) -> Poly {
        if !self.program.targets(buffer).iter().any(|target| self.viewed.contains(target)) {
            return Poly::default();
        }
        self.opaque(&Expr::begin(buffer))
    }

    pub(super) fn end(&mut self, buffer: BufferId) -> Poly {
        match (&self.program[buffer].kind, self.scope.ends.get(&buffer)) {
            (BufferKind::Table(entries), _) => Poly::constant(entries.len() as i128),
            (_, Some(end)) => end.clone(),
            _ => self.opaque(&Expr::end(buffer)),
        }
    }
}

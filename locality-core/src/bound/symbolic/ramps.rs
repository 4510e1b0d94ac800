//! Bounds a subscript that comes from floats, as in resampling. Rounding keeps order, so a value that
//! only rises or only falls with a loop lies between those of its first and its last iteration.
//!
//! ```text
//! for i in 0..n  f(x[(int)(i * step)])   =>   require (int)((n - 1) * step) < x.len(), and so on
//! ```

use super::Walker;
use crate::analysis::facts::{Condition, OverflowTests};
use crate::analysis::poly::Poly;
use crate::bound::addressing::is_whole;
use crate::bound::guards::Purpose;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

/// The functions of the C library that never fall.
const ROUNDINGS: [&str; 6] = ["floor", "ceil", "trunc", "round", "rint", "nearbyint"];
/// Ends within this leave no room for an infinity or a NaN between them.
const LARGEST: i32 = 1 << 30;
const MOST_NODES: usize = 40;

/// The values of a float at the two ends of a loop, from the arguments. It moves one way between them.
pub type Ramp = [Expr; 2];

impl Walker<'_> {
    pub(super) fn ramp(&mut self, value: &Expr) -> Option<Ramp> {
        use BinaryOp::{Add, Div, Mul, Sub};
        if !self.addressing.has_exact_floats
            || self.is_trial
            || value.ty().is_vector()
            || !value.scalar().is_float()
        {
            return None;
        }
        let moving = match value.kind() {
            ExprKind::Var(var) => return self.scope.ramps.get(var).cloned(),
            ExprKind::Cast(whole) if is_whole(whole) => {
                return Some(self.ends_of(whole)?.map(|end| end.cast(value.scalar())));
            }
            ExprKind::Cast(inner) | ExprKind::Unary(UnaryOp::Neg | UnaryOp::RoundEven, inner) => inner,
            ExprKind::Call(name, operands) if ROUNDINGS.contains(&name.strip_suffix('f').unwrap_or(name)) => {
                &operands[0]
            }
            ExprKind::Binary(Add | Sub | Mul | Div, a, b) if self.fixed(b).is_some() => a,
            ExprKind::Binary(Add | Sub | Mul, a, b) if self.fixed(a).is_some() => b,
            _ => return None,
        };
        let ends = self.ramp(moving)?.map(|end| {
            value.map_operands(&mut |operand| match operand.is_same(moving) {
                true => end.clone(),
                false => self.fixed(operand).unwrap_or_else(|| operand.clone()),
            })
        });
        Some(ends).filter(|ends| {
            ends.iter().all(|end| !end.is_larger_than(MOST_NODES) && self.scope.facts.is_known_at_entry(end))
        })
    }

    /// `value` in terms of the arguments, if it follows from them.
    fn fixed(&self, value: &Expr) -> Option<Expr> {
        let known = |part: &Expr| Some(self.scope.value(part.as_var()?)?.to_expr().cast(part.scalar()));
        // Another function could give another value in the prologue, if the compiler works it out there.
        let calls = value.contains(&mut |part| matches!(part.kind(), ExprKind::Call(..)));
        Some(value.rewrite(&mut { known }))
            .filter(|value| !calls && self.scope.facts.is_known_at_entry(value))
    }

    /// The first and the last value of an integer that moves evenly with one loop.
    fn ends_of(&mut self, whole: &Expr) -> Option<[Expr; 2]> {
        if whole.may_fail() {
            return None;
        }
        let value = self.exact(whole)?;
        let (var, first, last) = self.scope.loops.iter().rev().find(|(var, ..)| value.uses(*var))?;
        value.linear_in(*var)?;
        let ends = [first, last].map(|end| value.substitute(*var, end).to_expr());
        // They stay wide: under a branch, an end need not fit the type that the values between them do.
        Some(ends).filter(|ends| ends.iter().all(|end| self.scope.facts.is_known_at_entry(end)))
    }

    /// Adds what the ends of a ramp say of `var`, which holds the conversion `cast`.
    pub(super) fn bound_by_ends(&mut self, var: VarId, cast: &Expr) {
        let ExprKind::Cast(float) = cast.kind() else { return };
        let Some(ends) = self.ramp(float).filter(|_| is_whole(cast)) else { return };
        let [least, greatest] = [-LARGEST, LARGEST].map(|limit| Expr::whole(float.ty(), limit));
        let is_modest =
            |end: &Expr| least.clone().at_most(end.clone()) & end.clone().at_most(greatest.clone());
        let are_modest = Condition::Holds(Expr::all(ends.iter().map(is_modest)));
        if self.guards.add(Purpose::Arithmetic, &self.scope.premises, &self.scope.facts, are_modest) {
            let [first, last] = ends.map(|end| end.cast(cast.scalar()).cast(Scalar::I32));
            let name = self.program[var].name.clone();
            let least = self.named(format!("{name}_least"), first.clone().lesser(last.clone()));
            let most = self.named(format!("{name}_most"), first.greater(last));
            let range = self.scope.facts.range(&Poly::var(var).to_expr());
            self.scope.facts.confine(var, (range.0.max((-LARGEST).into()), range.1.min(LARGEST.into())));
            self.scope.facts.assume_at_least_zero(Poly::var(var) - least);
            self.scope.facts.assume_at_least_zero(most - Poly::var(var));
            self.loose.remove(&var);
        }
    }

    /// A value that follows from the arguments, in a variable where the guards are those of the entry.
    fn named(&mut self, name: String, value: Expr) -> Poly {
        if self.guards.is_local {
            return Poly::of(&value.cast(Scalar::Index));
        }
        // It is worked out before the guards that rule out overflow.
        let mut overflow = OverflowTests::default();
        overflow.cover(&value, &self.scope.facts);
        let value = Expr::select(Expr::all(overflow.take_tests()), value, Expr::zero(Scalar::I32));
        let known = self.guards.definitions.iter().find(|(_, known)| **known == value).map(|(var, _)| *var);
        let var = known.unwrap_or_else(|| self.program.new_var(name, Scalar::I32));
        self.guards.definitions.insert(var, value);
        self.scope.facts.declare_at_entry(var);
        Poly::of(&self.program.read(var).cast(Scalar::Index))
    }
}

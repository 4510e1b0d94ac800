//! Run-time checks in lanes. One vector test stands for them all, and where that has any doubt,
//! each lane is checked as the scalar loop would check it.
//!
//! ```text
//! check p[i] < x.len()   =>   if any(p[i..] >= x.len())  for each lane  check p[lane] < x.len()
//! ```

use super::Obstacle;
use super::narrow::in_32_bits;
use super::widen::Widener;
use crate::analysis::poly::{Poly, slack};
use crate::ir::{Expr, ExprKind, Role, Scalar, Stmt};

impl Widener<'_> {
    pub fn check(&mut self, stmt: &Stmt, condition: &Expr) -> Result<(), Obstacle> {
        if self.remaining.is_some()
            || (self.guard().is_some() && stmt.exprs().into_iter().any(Expr::may_fail))
        {
            return Err(Obstacle::Other("a condition guards a run-time check"));
        }
        let (mut doubts, made) = (Vec::new(), condition.sure_loads());
        for part in condition.conjuncts() {
            if !doubts.is_empty()
                && (part.contains(&mut Expr::may_trap)
                    || !part.loads().iter().all(|load| made.contains(load)))
            {
                return Err(Obstacle::Other("a check guards a read"));
            }
            let doubt = match self.narrow_doubt(&part)? {
                Some(doubt) => doubt,
                None => !self.value(&part)?,
            };
            doubts.push(doubt.cast(self.holder(Scalar::Bool).scalar));
        }
        let (mask, was_partial) = (doubts.into_iter().reduce(|a, b| a | b), self.traits.is_partial);
        let mask = mask.into_iter().chain(self.guard()).reduce(|a, b| a & b);
        let doubt = mask.map_or(Expr::bool(true), |mask| self.named("doubts", mask).any_lane());
        let rare = self.nested(|this| this.check_each_lane(stmt))?;
        self.traits.is_partial = was_partial;
        self.out.push(Stmt::branch_as(Role::Rare, doubt, rare, Vec::new(), stmt.loc));
        Ok(())
    }

    /// The lanes that may fail a comparison of a 32-bit value with a limit that they share.
    fn narrow_doubt(&mut self, test: &Expr) -> Result<Option<Expr>, Obstacle> {
        let ExprKind::Binary(op, a, b) = test.kind() else { return Ok(None) };
        let is_plain = a.scalar() == Scalar::Index;
        let Some(slack) = is_plain.then(|| slack(*op, true, Poly::of(b) - Poly::of(a))).flatten() else {
            return Ok(None);
        };
        let shared = slack.map_atoms(&mut |atom| self.is_varying(atom).then(Poly::default));
        if shared.atoms().any(Expr::may_fail) {
            return Ok(None);
        }
        let own = slack - shared.clone();
        let sign = own.terms().next().map_or(1, |(_, coefficient)| coefficient.signum());
        let Some(value) = in_32_bits(&(own * sign).to_expr()) else { return Ok(None) };
        // The first value that fails, or the nearest to it that there is.
        let (least, greatest) = Scalar::I32.range();
        let limit = ((shared + 1) * -sign).to_expr();
        let limit = limit.lesser(Expr::int(Scalar::Index, greatest)).greater(Expr::int(Scalar::Index, least));
        let (value, limit) = (self.value(&value)?, limit.cast(Scalar::I32).splat(self.lanes));
        Ok(Some(if sign > 0 { value.at_most(limit) } else { limit.at_most(value) }))
    }

    fn check_each_lane(&mut self, stmt: &Stmt) -> Result<(), Obstacle> {
        let mut checks = vec![stmt.clone(); self.lanes as usize];
        for (position, expr) in stmt.exprs().into_iter().enumerate() {
            for (check, scalar) in checks.iter_mut().zip(self.scalars(expr)?) {
                *check.exprs_mut()[position] = scalar;
            }
        }
        for (lane, check) in (0..).zip(checks) {
            let is_made = self.guard().map(|guard| guard.lane(lane).cast(Scalar::Bool));
            self.out.push(
                is_made
                    .into_iter()
                    .fold(check, |check, is_made| Stmt::branch(is_made, vec![check], Vec::new(), stmt.loc)),
            );
        }
        Ok(())
    }
}

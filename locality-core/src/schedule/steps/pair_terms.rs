//! `pair_terms: k`
//!
//! ```text
//! for k  s += a[k] * b[k]   =>   for k by 2  s += dot_pairs(a[k], a[k + 1]; b[k], b[k + 1])
//! ```

use super::{Rewrite, require_plain};
use crate::analysis::cost::trips;
use crate::analysis::facts::Facts;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Program, Scalar, Site, Stmt, StmtKind, VarId};
use crate::request::steps::PairTerms;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for PairTerms {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        let program = &mut session.program;
        let (sum, factors) = short_products(program, &site).ok_or_else(|| {
            Refusal::because("the loop must only add products of 16-bit values to a 32-bit variable")
        })?;
        let (counted, loc) = (site.counted(program), site.stmt(program).loc);
        let count = trips(&counted.start, &counted.end, 1).greater(Expr::index(0));
        let first = counted.start.clone() + Expr::index(2) * program.read(counted.var);
        let paired = |factor: &Expr| {
            let [low, high] =
                [0, 1].map(|next| factor.substitute(counted.var, &(first.clone() + Expr::index(next))));
            (low & Expr::int(Scalar::I32, 0xffff))
                | Expr::binary(BinaryOp::Shl, high, Expr::int(Scalar::I32, 16))
        };
        let add = |term: Expr| vec![Stmt::assign(sum, program.read(sum) + term, loc)];
        let both = Expr::binary(BinaryOp::DotPairs, paired(&factors[0]), paired(&factors[1]));
        let pairs = For::new(counted.var, Expr::index(0), count.clone().floor_div(Expr::index(2)), add(both));
        let [a, b] =
            factors.map(|factor| factor.substitute(counted.var, &(counted.end.clone() - Expr::index(1))));
        let is_odd = count.floor_mod(Expr::index(2)).equals(Expr::index(1));
        let block = vec![pairs.at(loc), Stmt::branch(is_odd, add(a * b), Vec::new(), loc)];
        site.replace(program, block);
        Ok(())
    }
}

impl PairTerms {
    pub(in crate::schedule) fn applies(program: &Program, site: &Site) -> bool {
        short_products(program, site).is_some()
    }
}

/// The variable and the factors, if the whole body is `sum += a * b` with both within 16 bits.
fn short_products(program: &Program, site: &Site) -> Option<(VarId, [Expr; 2])> {
    let For { body, step: 1, .. } = site.counted(program) else { return None };
    let [Stmt { kind: StmtKind::Assign(sum, value), .. }] = &body[..] else { return None };
    let ExprKind::Binary(BinaryOp::Add, left, right) = value.kind() else { return None };
    let (_, term) = [(left, right), (right, left)].into_iter().find(|(own, _)| own.as_var() == Some(*sum))?;
    let ExprKind::Binary(BinaryOp::Mul, a, b) = term.kind() else { return None };
    let is_short = |factor: &Expr| Scalar::I16.holds(Facts::default().range(factor)) && !factor.uses(*sum);
    (value.ty() == Scalar::I32.into() && is_short(a) && is_short(b)).then(|| (*sum, [a.clone(), b.clone()]))
}

//! Sums of products of 16-bit values, as in a filter, two terms at a time. Two registers of iterations are
//! worked out together, since one register holds the operands of both.
//!
//! ```text
//! a * x[i] + b * z[i]   =>   low, high = interleave(x[i..], z[i..])
//!                            dot_pairs(low, (a, b)), dot_pairs(high, (a, b)), put back in order
//! ```

use super::Obstacle;
use super::shuffle::shuffle;
use super::widen::Widener;
use crate::analysis::poly::canonical;
use crate::analysis::reduction::unextended;
use crate::analysis::stride::Stride;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, LoopMode, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId, Vars,
};
use crate::rewrite::{copies, in_groups};

/// Adding, or subtracting, and what.
type Term<T> = (BinaryOp, T);
/// Two factors, of which only the second may be the same in all lanes.
type Product = [Expr; 2];

fn add_terms(expr: &Expr, sign: BinaryOp, terms: &mut Vec<Term<Expr>>) {
    let opposite = if sign == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
    match expr.kind() {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
            add_terms(a, sign, terms);
            add_terms(b, if *op == BinaryOp::Add { sign } else { opposite }, terms);
        }
        _ => terms.push((sign, expr.clone())),
    }
}

fn total(terms: Vec<Term<Expr>>) -> Option<Expr> {
    terms.into_iter().fold(None, |sum, (sign, term)| match sum {
        Some(sum) => Some(Expr::binary(sign, sum, term)),
        None if sign == BinaryOp::Add => Some(term),
        None => Some(Expr::unary(UnaryOp::Neg, term)),
    })
}

/// The sum and the term of `sum += a * b`, where the factors are 16-bit elements that lie in rows along `var`.
fn added_product(stmt: &Stmt, var: VarId) -> Option<(VarId, &Expr)> {
    let StmtKind::Assign(sum, value) = &stmt.kind else { return None };
    let ExprKind::Binary(BinaryOp::Add, own, term) = value.kind() else { return None };
    let ExprKind::Binary(BinaryOp::Mul, a, b) = term.kind() else { return None };
    let is_narrow = |factor: &Expr| match unextended(factor).kind() {
        ExprKind::Load(_, offset) => {
            unextended(factor).ty().bytes() <= 2
                && matches!(Stride::of(offset, var, &Vars::from([var])), Stride::Zero | Stride::Near(1))
        }
        _ => !factor.uses(var),
    };
    let is_sum = value.ty() == Scalar::I32.into() && own.as_var() == Some(*sum) && !term.uses(*sum);
    (is_sum && term.uses(var) && is_narrow(a) && is_narrow(b)).then_some((*sum, term))
}

/// Makes one statement of the products that are added in turn, four at a time in a loop over taps.
/// `carried` are sums over the loop of `var` itself, which have a better way.
pub fn gather_products(program: &Program, block: Block, var: VarId, carried: &Vars) -> Block {
    const TAPS: i64 = 4;
    let added = |stmt| added_product(stmt, var).filter(|(sum, _)| !carried.contains(sum));
    let mut out = Block::new();
    for stmt in &block {
        if let Some((sum, term)) = added(stmt)
            && let Some(Stmt { kind: StmtKind::Assign(earlier, value), .. }) = out.last_mut()
            && *earlier == sum
        {
            *value = value.clone() + term.clone();
        } else if let Some(taps) = stmt.as_loop()
            && matches!(&taps.body[..], [only] if added(only).is_some())
            && !taps.trips().uses(var)
        {
            let group = copies(taps, &program.read(taps.var), TAPS).concat();
            out.extend(in_groups(
                taps,
                TAPS,
                gather_products(program, group, var, carried),
                LoopMode::Few,
                stmt.loc,
            ));
        } else {
            let mut stmt = stmt.clone();
            for inner in stmt.blocks_mut() {
                *inner = gather_products(program, std::mem::take(inner), var, carried);
            }
            out.push(stmt);
        }
    }
    out
}

impl Widener<'_> {
    /// `None` unless `sum` has two such products, and the current register a fellow.
    pub fn paired_products(&mut self, sum: &Expr) -> Result<Option<Expr>, Obstacle> {
        let is_whole = self.is_reached && self.guards.iter().all(Option::is_none) && self.remaining.is_none();
        let is_plain = !self.plan.has_checks && self.plan.probe.is_empty() && self.plan.order.is_none();
        let suits = self.plan.isa.table().pairs_products && self.plan.widest == 4 && self.lanes >= 4;
        if sum.scalar() != Scalar::I32 || !(is_whole && is_plain && suits) {
            return Ok(None);
        }
        let (pairs, others) = self.pair_up(sum);
        self.traits.pairs_products |= !pairs.is_empty();
        if pairs.is_empty() || (self.register | 1) >= self.registers {
            return Ok(None);
        }
        let key = (sum.clone(), self.register & !1);
        let [low, high] = match self.groups.products.remove(&key) {
            Some(halves) if self.register != key.1 => halves,
            _ => self.dots(&pairs)?,
        };
        if self.register == key.1 {
            self.groups.products.insert(key, [low.clone(), high.clone()]);
        }
        let (lanes, first) = (self.lanes, self.register % 2 * self.lanes);
        let places = (first..first + lanes).map(|at| at % 8 / 4 * lanes + at / 8 * 4 + at % 4);
        let mut terms = vec![(BinaryOp::Add, shuffle(&low, &high, places))];
        for (sign, term) in others {
            terms.push((sign, self.value(&term)?));
        }
        Ok(total(terms))
    }

    /// The products of `sum` that pair up, and its other terms.
    fn pair_up(&self, sum: &Expr) -> (Vec<Term<[Product; 2]>>, Vec<Term<Expr>>) {
        let (mut terms, mut pairs, mut others) = (Vec::new(), Vec::new(), Vec::new());
        add_terms(sum, BinaryOp::Add, &mut terms);
        let mut waiting: Vec<(Term<Product>, Term<Expr>)> = Vec::new();
        for term in terms {
            let Some((sign, product)) = self.as_product(&term) else {
                others.push(term);
                continue;
            };
            let is_like = |(own, other): &Term<Product>| {
                *own == sign && self.is_varying(&other[1]) == self.is_varying(&product[1])
            };
            match waiting.iter().position(|(other, _)| is_like(other)) {
                Some(at) => pairs.push((sign, [waiting.remove(at).0.1, product])),
                None => waiting.push(((sign, product), term)),
            }
        }
        others.extend(waiting.into_iter().map(|(_, term)| term));
        (pairs, others)
    }

    fn as_product(&self, (sign, term): &Term<Expr>) -> Option<Term<Product>> {
        let ExprKind::Binary(BinaryOp::Mul, a, b) = term.kind() else { return None };
        let (a, b) = if self.is_varying(a) { (a, b) } else { (b, a) };
        let is_row = |factor: &Expr| match unextended(factor).kind() {
            ExprKind::Load(buffer, offset) => {
                Scalar::I16.holds(unextended(factor).scalar().range())
                    && self.program[*buffer].element == unextended(factor).scalar()
                    && self.stride(offset) == Stride::Near(1)
            }
            _ => false,
        };
        let is_shared = !self.is_varying(b) && Scalar::I16.holds(self.plan.ranges.range(b));
        let negated =
            b.as_int().filter(|value| *sign == BinaryOp::Sub && Scalar::I16.holds((-value, -value)));
        let (sign, factor) =
            negated.map_or((*sign, b.clone()), |it| (BinaryOp::Add, Expr::int(Scalar::I32, -it)));
        (is_row(a) && (is_shared || is_row(b))).then(|| (sign, [a.clone(), factor]))
    }

    /// The sums for the first and for the last four of each eight iterations of two registers.
    fn dots(&mut self, pairs: &[Term<[Product; 2]>]) -> Result<[Expr; 2], Obstacle> {
        let mut halves = [Vec::new(), Vec::new()];
        for (sign, [[a, b], [c, d]]) in pairs {
            let (left, right) = (self.interleaved(a, c)?, self.interleaved(b, d)?);
            for (half, (left, right)) in halves.iter_mut().zip(left.into_iter().zip(right)) {
                half.push((*sign, Expr::binary(BinaryOp::DotPairs, left, right)));
            }
        }
        Ok(halves.map(|terms| self.named("products", total(terms).expect("there is a pair"))))
    }

    fn interleaved(&mut self, first: &Expr, second: &Expr) -> Result<[Expr; 2], Obstacle> {
        let (ty, words) = (Scalar::I32.lanes(self.lanes), 2 * self.lanes);
        if !self.is_varying(first) {
            let high = Expr::binary(BinaryOp::Shl, second.clone(), Expr::int(Scalar::I32, 16));
            let both = self.value(&((first.clone() & Expr::int(Scalar::I32, 0xffff)) | high))?;
            let both = self.named("factors", both);
            return Ok([both.clone(), both]);
        }
        self.before_reading(first)?;
        self.before_reading(second)?;
        let [first, second] = [first, second].map(|factor| {
            let load = unextended(factor);
            let ExprKind::Load(buffer, offset) = load.kind() else { unreachable!("a factor is a row") };
            let back = Expr::index((self.register % 2 * self.lanes).into());
            let at = canonical(&(self.in_lane(offset, 0) - back));
            self.named("row", Expr::load(*buffer, at, load.scalar().lanes(words), self.loc).cast(Scalar::I16))
        });
        Ok([0, 4].map(|half: u32| {
            shuffle(&first, &second, (0..words).map(|at| at % 2 * words + at / 8 * 8 + half + at % 8 / 2))
                .bitcast(ty)
        }))
    }
}

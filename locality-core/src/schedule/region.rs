//! Sets of iterations, for steps that write their own loops over a part or a shadow of a nest.

use crate::analysis::dependence::Site;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, VarId, assigned_vars};

/// The points at which some polynomials are all non-negative.
#[derive(Clone, Debug, Default)]
pub struct Region(Vec<Poly>);

impl Region {
    /// The iterations of nested loops, as if each had a step of 1.
    pub fn of<'a>(loops: impl IntoIterator<Item = &'a For>) -> Region {
        let within = |region: Region, counted: &For| {
            region.within(counted.var, Poly::of(&counted.start), Poly::of(&counted.end))
        };
        loops.into_iter().fold(Region::default(), within)
    }

    /// The part with `start <= var < end`.
    pub fn within(&self, var: VarId, start: Poly, end: Poly) -> Region {
        let mut part = self.clone();
        part.add(Poly::var(var) - start);
        part.add(end - Poly::var(var) - 1);
        part
    }

    pub fn bounds(&self) -> impl Iterator<Item = &Poly> {
        self.0.iter()
    }

    /// Whether `bound >= 0` is plain from one of the region's own bounds.
    pub fn ensures(&self, bound: &Poly) -> bool {
        self.0.iter().chain([&Poly::default()]).any(|known| is_looser(bound, known))
    }

    fn add(&mut self, bound: Poly) {
        if let Some(parts) = conjuncts(&bound) {
            return parts.into_iter().for_each(|part| self.add(part));
        }
        if !self.ensures(&bound) {
            self.0.retain(|known| !is_looser(known, &bound));
            self.0.push(bound);
        }
    }

    /// Removes the bounds on `var`, and returns its starts and ends if each has a slope of 1.
    fn take_bounds(&mut self, var: VarId) -> Option<(Vec<Poly>, Vec<Poly>)> {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for bound in self.0.extract_if(.., |bound| bound.uses(var)).collect::<Vec<_>>() {
            let (slope, rest) = bound.linear_in(var)?;
            match slope.as_constant()? {
                1 => starts.push(-rest),
                -1 => ends.push(rest + 1),
                _ => return None,
            }
        }
        Some((starts, ends))
    }

    /// Exactly the points for which some value of `var` is in the region.
    pub fn without(&self, var: VarId) -> Option<Region> {
        let mut shadow = self.clone();
        let (starts, ends) = shadow.take_bounds(var)?;
        for start in &starts {
            ends.iter().for_each(|end| shadow.add(end.clone() - start.clone() - 1));
        }
        Some(shadow)
    }

    /// The start and end of `var`, whatever the values of `others`.
    pub fn range(&self, var: VarId, others: &[VarId]) -> Option<(Expr, Expr)> {
        let mut shadow = others.iter().try_fold(self.clone(), |region, &other| region.without(other))?;
        let (starts, ends) = shadow.take_bounds(var)?;
        let start = starts.iter().map(Poly::to_expr).reduce(Expr::greater)?;
        Some((start, ends.iter().map(Poly::to_expr).reduce(Expr::lesser)?))
    }

    /// The next loop of a scan, from the inside out. It takes over the bounds on `var`, and the
    /// caller vouches that its iterations are independent.
    pub fn take_loop(&mut self, var: VarId, body: Block) -> Option<For> {
        let (start, end) = self.range(var, &[])?;
        self.take_bounds(var)?;
        Some(For { independent: true, ..For::new(var, start, end, body) })
    }

    /// Runs `body` only inside the region.
    pub fn guard(&self, body: Block, loc: Loc) -> Block {
        if self.0.is_empty() {
            return body;
        }
        let inside = Expr::all(self.0.iter().map(|bound| Expr::index(0).at_most(bound.to_expr())));
        vec![Stmt::branch(inside, body, Vec::new(), loc)]
    }
}

impl FromIterator<Poly> for Region {
    fn from_iter<Bounds: IntoIterator<Item = Poly>>(bounds: Bounds) -> Region {
        let mut region = Region::default();
        bounds.into_iter().for_each(|bound| region.add(bound));
        region
    }
}

fn is_looser(bound: &Poly, other: &Poly) -> bool {
    (bound.clone() - other.clone()).as_constant().is_some_and(|gap| gap >= 0)
}

/// `min(a, b) + c >= 0` is `a + c >= 0` and `b + c >= 0`, and likewise `c - max(a, b) >= 0`.
fn conjuncts(bound: &Poly) -> Option<[Poly; 2]> {
    bound.terms().find_map(|(product, coefficient)| {
        let [atom] = product else { return None };
        let ExprKind::Binary(op, left, right) = atom.kind() else { return None };
        let rest = bound.clone() - Poly::term(product.to_vec(), coefficient);
        (*op == if coefficient > 0 { BinaryOp::Min } else { BinaryOp::Max })
            .then(|| [left, right].map(|side| rest.clone() + Poly::of(side) * coefficient))
    })
}

/// How many times a loop from `start` to `end` runs with this step; not positive if never.
pub fn trips(start: &Expr, end: &Expr, step: i64) -> Expr {
    (Poly::of(end) - Poly::of(start) + i128::from(step - 1)).to_expr().floor_div(Expr::index(step))
}

/// A bound on `end - start` in every iteration of the loops `around`, none of which is over `var`.
pub fn longest_run(around: &[&For], var: VarId, start: &Expr, end: &Expr) -> Option<Expr> {
    let outer: Vec<VarId> = around.iter().rev().map(|counted| counted.var).collect();
    let length = Poly::of(end) - Poly::of(start);
    if !outer.iter().any(|&own| length.uses(own)) {
        return Some(length.to_expr());
    }
    // Moved to start at 0, the counter's shadow is as long as its longest run.
    let passed = Region::of(around.iter().copied()).within(var, Poly::default(), length);
    Some(passed.range(var, &outer)?.1)
}

/// How far `offset` moves with each unit of `var`, if that is the same everywhere.
pub fn stride(offset: &Expr, var: VarId) -> Option<Poly> {
    if offset.ty().is_vector() { None } else { Some(Poly::of(offset).linear_in(var)?.0) }
}

/// The loop at `site`, and each loop that is the whole body of the one before.
pub fn perfect_nest(site: &Site, program: &Program) -> Vec<Site> {
    let only_loop = |outer: &Site| {
        let body = outer.body(program);
        (body.range().len() == 1 && body.as_loop(program).is_some()).then_some(body)
    };
    std::iter::successors(Some(site.clone()), only_loop).collect()
}

/// The loops inside `outer`, itself included, that are around `inner`; outermost first.
pub fn loops_between(outer: &Site, inner: &Site, program: &Program) -> Vec<Site> {
    let ancestors = inner.ancestors().map(|(site, _)| site);
    ancestors.filter(|site| outer.holds(site) && site.as_loop(program).is_some()).collect()
}

/// Whether `expr` has one value throughout `block`.
pub fn is_invariant(expr: &Expr, block: &[Stmt]) -> bool {
    !expr.reads_memory() && !assigned_vars(block).into_iter().any(|var| expr.uses(var))
}

/// `expr` halfway through a loop.
pub fn at_middle(expr: &Expr, counted: &For) -> Expr {
    expr.substitute(counted.var, &(counted.start.clone() + counted.end.clone()).floor_div(Expr::index(2)))
}

/// About how many statements `block` runs, up to `limit`. A loop whose length is not known before
/// `region` begins counts as one iteration.
pub fn work(block: &[Stmt], region: &[Stmt], limit: i64) -> Expr {
    let capped = |count: Expr| count.lesser(Expr::index(limit));
    let is_known = |bound: &Expr| {
        let mut known = !bound.reads_memory();
        crate::ir::walk_stmts(region, &mut |stmt| {
            known &=
                matches!(stmt.kind, StmtKind::For(_)) || !stmt.defined_vars().iter().any(|&v| bound.uses(v));
        });
        known && !super::speculate::may_fail(bound)
    };
    let each = block.iter().map(|stmt| match &stmt.kind {
        StmtKind::For(counted) if is_known(&counted.start) && is_known(&counted.end) => {
            let count = trips(&counted.start, &counted.end, counted.step).greater(Expr::index(0));
            capped(capped(count) * at_middle(&work(&counted.body, region, limit), counted))
        }
        StmtKind::For(counted) => work(&counted.body, region, limit).substitute(counted.var, &Expr::index(0)),
        StmtKind::If { then, otherwise, .. } => {
            work(then, region, limit).greater(work(otherwise, region, limit))
        }
        _ => Expr::index(1),
    });
    capped(each.fold(Poly::default(), |sum, next| sum + Poly::of(&next)).to_expr())
}

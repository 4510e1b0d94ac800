//! Sets of iterations, for steps that write their own loops over a part or a projection of a nest.

use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Loc, Stmt, VarId};

/// The points at which some polynomials are all non-negative.
#[derive(Clone, Debug, Default)]
pub struct Polyhedron(Vec<Poly>);

impl Polyhedron {
    /// The iterations of nested loops, as if each had a step of 1.
    pub fn of<'a>(loops: impl IntoIterator<Item = &'a For>) -> Polyhedron {
        let within = |region: Polyhedron, counted: &For| {
            region.within(counted.var, Poly::of(&counted.start), Poly::of(&counted.end))
        };
        loops.into_iter().fold(Polyhedron::default(), within)
    }

    /// The part with `start <= var < end`.
    pub fn within(&self, var: VarId, start: Poly, end: Poly) -> Polyhedron {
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
        if let Some(parts) = bound.sides() {
            return parts.into_iter().for_each(|part| self.add(part));
        }
        if !self.ensures(&bound) {
            self.0.retain(|known| !is_looser(known, &bound));
            self.0.push(bound);
        }
    }

    /// Removes the bounds on `var`, and returns its starts and ends if each has a slope of 1.
    pub fn take_bounds(&mut self, var: VarId) -> Option<(Vec<Poly>, Vec<Poly>)> {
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
    pub fn without(&self, var: VarId) -> Option<Polyhedron> {
        let mut projection = self.clone();
        let (starts, ends) = projection.take_bounds(var)?;
        for start in &starts {
            ends.iter().for_each(|end| projection.add(end.clone() - start.clone() - 1));
        }
        Some(projection)
    }

    /// The start and end of `var`, whatever the values of `others`.
    pub fn range(&self, var: VarId, others: &[VarId]) -> Option<(Expr, Expr)> {
        let mut projection = others.iter().try_fold(self.clone(), |region, &other| region.without(other))?;
        let (starts, ends) = projection.take_bounds(var)?;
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

impl FromIterator<Poly> for Polyhedron {
    fn from_iter<Bounds: IntoIterator<Item = Poly>>(bounds: Bounds) -> Polyhedron {
        let mut region = Polyhedron::default();
        bounds.into_iter().for_each(|bound| region.add(bound));
        region
    }
}

fn is_looser(bound: &Poly, other: &Poly) -> bool {
    (bound.clone() - other.clone()).as_constant().is_some_and(|gap| gap >= 0)
}

//! Recovers the rows and columns of flat offsets such as `i * ld + j`.
//!
//! If every column lies in `0..ld`, two offsets are equal exactly when their rows and their columns
//! are. That is proved where possible, and otherwise asked of the arguments.

use std::collections::BTreeSet;

use super::signs::Signs;
use super::{Guard, Place, Reference, Region};
use crate::analysis::isl::Isl;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, ExprKind, Program, Scalar, VarId};

/// A smaller constant factor interleaves channels sooner than it separates rows.
const LEAST_ROW: i128 = 8;
const MOST_UNROLLED: i128 = 16;
const MOST_STRIDES: usize = 4;
const MOST_DIMENSIONS: usize = 6;

/// For each access of a region, its position in each dimension, outermost first.
#[derive(Clone, Debug, Default)]
pub struct Subscripts {
    /// Empty where the offset is unknown. Accesses that may meet have equally many otherwise.
    pub of_access: Vec<Vec<Poly>>,
    /// What the arguments must meet for these to be right.
    pub assumptions: Vec<Expr>,
}

impl Subscripts {
    /// The offsets as they are.
    pub(super) fn flat(region: &Region) -> Subscripts {
        let known = |access: &Reference| {
            let offset = access.offset.as_ref().filter(|offset| offset.scalar() == Scalar::Index);
            offset
                .filter(|offset| region.is_function_of(offset, &access.loops))
                .map(Poly::of)
                .into_iter()
                .collect()
        };
        Subscripts { of_access: region.accesses.iter().map(known).collect(), assumptions: Vec::new() }
    }

    /// The offsets in as many dimensions as can be told apart.
    pub fn of(region: &Region, may_assume: bool, isl: Option<&Isl>) -> Subscripts {
        let signs = Signs::new(isl, region);
        let mut subscripts = Subscripts::flat(region);
        for members in classes(region, &subscripts) {
            let outer = region.outer.iter().filter_map(|guard| guard.counter());
            let inner = members.iter().flat_map(|at| region.accesses[*at].loops.iter().copied());
            let splitter = Splitter {
                program: region.program,
                counters: outer.chain(inner).collect(),
                accesses: members.iter().map(|at| &region.accesses[*at]).collect(),
                signs: &signs,
                declared: declared_row(region.program, region.accesses[members[0]].place),
            };
            let offsets: Vec<Poly> = members.iter().map(|at| subscripts.of_access[*at][0].clone()).collect();
            let shape = splitter.shape(offsets, may_assume, 1);
            for (position, at) in members.into_iter().enumerate() {
                subscripts.of_access[at] = shape.dimensions.iter().map(|all| all[position].clone()).collect();
            }
            subscripts.assumptions.extend(shape.assumptions);
        }
        subscripts
    }
}

/// The accesses with known offsets, in groups that share no storage.
fn classes(region: &Region, flat: &Subscripts) -> Vec<Vec<usize>> {
    let mut classes: Vec<(BTreeSet<Place>, Vec<usize>)> = Vec::new();
    for (at, access) in region.accesses.iter().enumerate().filter(|(at, _)| !flat.of_access[*at].is_empty()) {
        let mut own = (BTreeSet::from([access.place]), vec![at]);
        let meets = |class: &mut (BTreeSet<Place>, _)| {
            class.0.iter().any(|place| region.may_share(*place, access.place))
        };
        for (places, members) in classes.extract_if(.., meets) {
            own.0.extend(places);
            own.1.splice(0..0, members);
        }
        classes.push(own);
    }
    classes.into_iter().map(|(_, members)| members).collect()
}

fn declared_row(program: &Program, place: Place) -> Option<Poly> {
    let Place::Buffer(buffer) = place else { return None };
    let length = program[buffer].row_length.as_ref()?.as_int()? * i128::from(program[buffer].group);
    (length >= LEAST_ROW).then(|| Poly::constant(length))
}

struct Splitter<'a, 's> {
    program: &'a Program,
    /// The loop variables in and around the region, outermost first.
    counters: Vec<VarId>,
    accesses: Vec<&'a Reference>,
    signs: &'a Signs<'s>,
    /// The length of a row, where the parameter's type gives it as a constant.
    declared: Option<Poly>,
}

struct Shape {
    /// For each dimension, the subscript of each access.
    dimensions: Vec<Vec<Poly>>,
    assumptions: Vec<Expr>,
}

impl Shape {
    /// One shape that holds where either does, if they differ only in the order of their dimensions.
    fn or(self, other: Shape) -> Option<Shape> {
        let is_alike = self.dimensions.iter().collect::<BTreeSet<_>>() == other.dimensions.iter().collect();
        let either = Expr::all(self.assumptions) | Expr::all(other.assumptions);
        is_alike.then(|| Shape { dimensions: self.dimensions, assumptions: vec![either] })
    }
}

impl Splitter<'_, '_> {
    fn shape(&self, offsets: Vec<Poly>, may_assume: bool, depth: usize) -> Shape {
        let mut strides = if depth < MOST_DIMENSIONS { self.strides(&offsets) } else { Vec::new() };
        strides.splice(0..0, self.declared.clone().filter(|_| depth == 1));
        let by = |stride: &Poly, assumes: bool| {
            Some(self.refined(self.split(&offsets, stride, assumes)?, may_assume, depth))
        };
        // A skewed loop moves by a little less than a row, and no call has room in rows of that length.
        let whole_rows: Vec<&Poly> = strides.iter().filter(|stride| stride.constant_term() >= 0).collect();
        let assumed = || match whole_rows[..] {
            [likeliest, ..] if self.has_unit_step(&offsets) => by(likeliest, true),
            [one, other, ..] => by(one, true)?.or(by(other, true)?),
            _ => None,
        };
        let gap = strides.is_empty().then(|| self.gap(&offsets)).flatten();
        let proved = strides.iter().chain(&gap).find_map(|stride| by(stride, false));
        let shape = proved.or_else(|| may_assume.then(assumed).flatten());
        shape.unwrap_or(Shape { dimensions: vec![offsets], assumptions: Vec::new() })
    }

    /// Splits the rows and the columns again.
    fn refined(&self, Shape { dimensions, assumptions }: Shape, may_assume: bool, depth: usize) -> Shape {
        let mut whole = Shape { dimensions: Vec::new(), assumptions };
        for part in dimensions.into_iter().map(|part| self.shape(part, may_assume, depth + 1)) {
            whole.dimensions.extend(part.dimensions);
            whole.assumptions.extend(part.assumptions);
        }
        whole
    }

    fn moves(&self, atom: &Expr) -> bool {
        atom.contains(&mut |part| part.as_var().is_some_and(|var| self.counters.contains(&var)))
    }

    /// The factor of each atom that moves with a loop.
    fn slopes<'a>(&'a self, offset: &'a Poly) -> impl Iterator<Item = Poly> + 'a {
        let mut moving: Vec<&Expr> = offset.atoms().filter(|atom| self.moves(atom)).collect();
        moving.sort_by_key(|atom| (self.counters.iter().position(|var| atom.uses(*var)), *atom));
        moving.dedup();
        moving.into_iter().map(|atom| offset.divide(&Poly::of(atom)).0)
    }

    /// Whether the order of the dimensions is plain. In `i * rs + j * cs` either factor may be the larger.
    fn has_unit_step(&self, offsets: &[Poly]) -> bool {
        let slopes: BTreeSet<Poly> = offsets.iter().flat_map(|offset| self.slopes(offset)).collect();
        let divides_all = |least: &Poly| slopes.iter().all(|slope| slope.divide(least).1.is_zero());
        slopes.iter().any(|slope| slope.constant_term() != 0 || divides_all(slope))
    }

    /// Row lengths to try, likeliest first.
    fn strides(&self, offsets: &[Poly]) -> Vec<Poly> {
        let mut strides: Vec<Poly> = Vec::new();
        for slope in offsets.iter().flat_map(|offset| self.slopes(offset)) {
            let Some((product, coefficient)) = slope.terms().max_by_key(|(product, _)| product.len()) else {
                continue;
            };
            let leading = Poly::term(product.to_vec(), coefficient.abs());
            for stride in [slope.clone() * coefficient.signum(), leading, Poly::term(product.to_vec(), 1)] {
                let is_long = stride.as_constant().is_none_or(|length| length >= LEAST_ROW);
                if is_long && !stride.atoms().any(|atom| self.moves(atom)) && !strides.contains(&stride) {
                    strides.push(stride);
                }
            }
        }
        let terms = |poly: Poly| poly.terms().filter(|(product, _)| !product.is_empty()).count();
        strides.sort_by_cached_key(|stride| {
            let parts: Vec<(Poly, Poly)> =
                offsets.iter().map(|offset| rows_and_columns(offset, stride)).collect();
            let is_part_of_a_row =
                |column: &Poly| column.atoms().any(|atom| stride.atoms().any(|own| own == atom));
            let cuts_rows = parts.iter().any(|(_, column)| is_part_of_a_row(column));
            let untidiness: usize = parts.into_iter().map(|(row, column)| terms(row) + terms(column)).sum();
            (cuts_rows, untidiness, stride.as_constant().is_some(), stride.degree(), stride.terms().count())
        });
        strides.truncate(MOST_STRIDES);
        for (offset, access) in offsets.iter().zip(&self.accesses) {
            for stride in self.slopes(&unskewed(offset, access)) {
                if stride.degree() > 0
                    && !stride.atoms().any(|atom| self.moves(atom))
                    && !strides.contains(&stride)
                {
                    strides.push(stride);
                }
            }
        }
        strides
    }

    /// Where no loop moves from row to row, as along a border, a fixed distance may still be one.
    fn gap(&self, offsets: &[Poly]) -> Option<Poly> {
        let is_fixed = |gap: &Poly| gap.degree() == 1 && !gap.atoms().any(|atom| self.moves(atom));
        let gap = offsets.iter().map(|offset| offset.clone() - offsets[0].clone()).find(is_fixed)?;
        let sign = gap.terms().last()?.1.signum();
        Some(gap * sign)
    }

    /// Rows and columns for one row length.
    fn split(&self, offsets: &[Poly], stride: &Poly, may_assume: bool) -> Option<Shape> {
        let base = self.common_base(offsets, stride);
        let from = |base: &Poly| {
            let mut shape = Shape { dimensions: vec![Vec::new(), Vec::new()], assumptions: Vec::new() };
            for (offset, access) in offsets.iter().zip(&self.accesses) {
                let (row, column) = rows_and_columns(&(offset.clone() - base.clone()), stride);
                let shift =
                    self.shift(&column, stride, access, may_assume.then_some(&mut shape.assumptions))?;
                shape.dimensions[0].push(row - shift);
                shape.dimensions[1].push(column + stride.clone() * shift);
            }
            Some(shape)
        };
        let whole = || if base.is_zero() { None } else { from(&Poly::default()) };
        from(&base).or_else(whole)
    }

    /// The fixed terms that all offsets share and that are no whole rows.
    fn common_base(&self, offsets: &[Poly], stride: &Poly) -> Poly {
        let column = rows_and_columns(&offsets[0], stride).1;
        let shared = column.terms().filter(|term| {
            !term.0.is_empty()
                && !term.0.iter().any(|atom| self.moves(atom))
                && offsets.iter().all(|offset| offset.terms().any(|own| own == *term))
        });
        shared.fold(Poly::default(), |sum, (product, coefficient)| {
            sum + Poly::term(product.to_vec(), coefficient)
        })
    }

    /// How many rows to add to `column` to bring it into `0..stride`.
    fn shift(
        &self,
        column: &Poly,
        stride: &Poly,
        access: &Reference,
        assumptions: Option<&mut Vec<Expr>>,
    ) -> Option<i128> {
        let proves = |goal: &Poly| self.signs.proves(access, goal);
        let shift = match proves(column) {
            true if proves(&(stride.clone() - 1 - column.clone())) => return Some(0),
            true => -i128::from(proves(&(column.clone() - stride.clone()))),
            false => i128::from(proves(&(-column.clone() - 1))),
        };
        let column = column.clone() + stride.clone() * shift;
        let goals = [column.clone(), stride.clone() - 1 - column];
        // To assume that a size is below the step of a loop unrolled by hand would turn most calls away.
        let may_be_row = stride.as_constant().is_none_or(|length| length > MOST_UNROLLED)
            || self.declared.as_ref() == Some(stride);
        let Some(assumptions) = assumptions.filter(|_| may_be_row) else {
            return goals.iter().all(proves).then_some(shift);
        };
        for goal in &goals {
            let condition = self
                .signs
                .sufficient(access, goal)
                .filter(|condition| is_likely(self.program, condition, stride))?;
            if condition.as_int().is_none() && !assumptions.contains(&condition) {
                assumptions.push(condition);
            }
        }
        Some(shift)
    }
}

/// `offset` with each loop counted from its start. Skewing turns `i * (n + 1) + j` into `i * n + j`,
/// and this brings the row length back.
fn unskewed(offset: &Poly, access: &Reference) -> Poly {
    access.guards.iter().rev().fold(offset.clone(), |offset, guard| match guard {
        Guard::Loop(counted) => {
            offset.substitute(counted.var, &(Poly::var(counted.var) + Poly::of(&counted.start)))
        }
        Guard::When(_) => offset,
    })
}

/// `(row, column)`. A constant stride divides each coefficient to the nearest multiple.
pub fn rows_and_columns(offset: &Poly, stride: &Poly) -> (Poly, Poly) {
    let Some(length) = stride.as_constant() else { return offset.divide(stride) };
    let row = offset.terms().fold(Poly::default(), |row, (product, coefficient)| {
        row + Poly::term(product.to_vec(), (coefficient + length / 2).div_euclid(length))
    });
    (row.clone(), offset.clone() - row * length)
}

/// Whether `condition` holds for long rows and small sizes. One that fails even then would send
/// every call to the general version.
pub(super) fn is_likely(program: &Program, condition: &Expr, stride: &Poly) -> bool {
    const LONG: i64 = 1 << 12;
    const SMALL: i64 = 4;
    let sample = condition.rewrite(&mut |part| match part.kind() {
        ExprKind::Var(var) if program[*var].ty.scalar.is_integer() => {
            Some(Expr::int(part.scalar(), if stride.uses(*var) { LONG } else { SMALL }))
        }
        _ => None,
    });
    sample.as_int() == Some(1)
}

//! Finds the rows and columns of a buffer, and the frames that one block was cut into.

use std::collections::BTreeMap;

use super::{Prover, Stages, Touch};
use crate::analysis::dependence::rows_and_columns;
use crate::analysis::poly::Poly;
use crate::ir::BufferId;
use crate::schedule::{Outcome, Refusal, Session};

/// So many rows at the top of a frame may be left out by the stage that fills it.
const DEEPEST_BORDER: i128 = 8;

/// An access at `base + row * width + column`, with `0 <= column < width`.
pub struct Cell<'a> {
    pub touch: &'a Touch,
    pub row: Poly,
    pub column: Poly,
}

/// A part of a buffer that no access to its other planes reaches.
pub struct Plane<'a> {
    pub buffer: BufferId,
    pub base: Poly,
    pub width: Poly,
    /// In program order.
    pub cells: Vec<Cell<'a>>,
}

impl<'a> Plane<'a> {
    /// All accesses of the stages to `buffer`, by plane.
    pub fn all(
        session: &Session,
        stages: &'a Stages,
        buffer: BufferId,
        prover: &mut Prover,
    ) -> Outcome<Vec<Plane<'a>>> {
        let mut trial = prover.clone();
        if let Some(planes) = Plane::parts(stages, buffer, &mut trial) {
            *prover = trial;
            return Ok(planes);
        }
        let touches: Vec<&Touch> = stages.of(buffer).collect();
        Plane::whole(stages, &touches, prover).map(|plane| vec![plane]).map_err(|touch| -> Refusal {
            let program = &session.program;
            let (name, offset) = (&program[buffer].name, program.show(&touch.access.offset));
            session.refuse(
                format!("`{name}[{offset}]` is not known to stay inside one row"),
                touch.loc,
                "here",
            )
        })
    }

    /// The error is an access that fits no width.
    fn whole(stages: &Stages, touches: &[&'a Touch], prover: &mut Prover) -> Result<Plane<'a>, &'a Touch> {
        let mut widths: Vec<Poly> = touches.iter().flat_map(|touch| row_lengths(stages, touch)).collect();
        widths.sort_by_key(|width| (width.degree() == 0, width.content(), width.clone()));
        widths.dedup();
        let mut misfit = touches[0];
        for width in widths {
            for base in bases(stages, touches, &width) {
                let mut trial = prover.clone();
                if !trial.assumes(&(width.clone() - 1)) {
                    continue;
                }
                let cells = touches.iter().map(|touch| cell(touch, &base, &width, &mut trial).ok_or(*touch));
                match cells.collect::<Result<Vec<Cell>, _>>() {
                    Ok(cells) if !is_consistent(&cells) => {}
                    Ok(cells) => {
                        *prover = trial;
                        return Ok(Plane { buffer: misfit.access.buffer, base, width, cells });
                    }
                    Err(touch) => misfit = touch,
                }
            }
        }
        Err(misfit)
    }

    /// Two planes or more, if the accesses lie whole frames apart.
    fn parts(stages: &'a Stages, buffer: BufferId, prover: &mut Prover) -> Option<Vec<Plane<'a>>> {
        let widths = stages.of(buffer).flat_map(|touch| row_lengths(stages, touch));
        let width = widths.min_by_key(|width| (width.degree(), width.content()))?;
        let height = stages.list.iter().filter_map(|stage| stage.rows.end.as_int()).max();
        let mut groups: BTreeMap<(Option<i128>, Poly), Vec<&Touch>> = BTreeMap::new();
        for touch in stages.of(buffer) {
            let offset = Poly::of(&touch.access.offset);
            let start = match width.as_constant().zip(height).map(|(width, height)| width * height) {
                Some(area @ 1..) => Poly::constant((offset.constant_term() + area / 2).div_euclid(area)),
                _ => fixed_terms(stages, &offset, width.degree() + 1),
            };
            groups.entry((prover.usual_value(&start.to_expr()), start)).or_default().push(touch);
        }
        let mut planes: Vec<Plane> = Vec::new();
        for touches in groups.values().filter(|_| groups.len() > 1) {
            let plane = Plane::whole(stages, touches, prover).ok()?;
            if !planes.is_empty() {
                let last = plane.first_offset(stages, prover)? - 1;
                let mut earlier = planes.iter().flat_map(|earlier| &earlier.cells).map(|cell| cell.touch);
                earlier
                    .all(|it| prover.ensures(it, &(last.clone() - Poly::of(&it.access.offset))))
                    .then_some(())?;
            }
            planes.push(plane);
        }
        (!planes.is_empty()).then_some(planes)
    }

    /// The start of a row before which no access lies.
    fn first_offset(&self, stages: &Stages, prover: &Prover) -> Option<Poly> {
        let usual = fixed_terms(stages, &self.cells[0].row, 0);
        let is_top =
            |top: &Poly| self.cells.iter().all(|it| prover.proves(it.touch, &(it.row.clone() - top.clone())));
        let top = (-1..=DEEPEST_BORDER).map(|border| usual.clone() - border).find(is_top)?;
        Some(self.base.clone() + top * self.width.clone())
    }

    /// The whole buffer as one endless row.
    pub fn flat(stages: &'a Stages, buffer: BufferId) -> Plane<'a> {
        let cell =
            |touch: &'a Touch| Cell { touch, row: Poly::default(), column: Poly::of(&touch.access.offset) };
        let cells = stages.of(buffer).map(cell).collect();
        Plane { buffer, base: Poly::default(), width: Poly::default(), cells }
    }
}

/// What multiplies the stage's own variable in an offset, or a clamp or a quotient of it.
fn row_lengths(stages: &Stages, touch: &Touch) -> Vec<Poly> {
    let (offset, var) = (Poly::of(&touch.access.offset), stages.list[touch.stage].rows.var);
    let slopes = offset.atoms().filter(|atom| atom.uses(var)).map(|atom| offset.divide(&Poly::of(atom)).0);
    slopes.filter(|slope| slope.atoms().all(|atom| stages.is_fixed(atom))).collect()
}

/// The terms of at least this degree that no stage changes.
fn fixed_terms(stages: &Stages, poly: &Poly, degree: usize) -> Poly {
    let fixed =
        poly.terms().filter(|(atoms, _)| atoms.len() >= degree && atoms.iter().all(|it| stages.is_fixed(it)));
    fixed.fold(Poly::default(), |sum, (atoms, factor)| sum + Poly::term(atoms.to_vec(), factor))
}

/// Where rows may start: at multiples of the width, or after something else in the same block.
fn bases(stages: &Stages, touches: &[&Touch], width: &Poly) -> Vec<Poly> {
    let shift =
        |touch: &Touch| fixed_terms(stages, &rows_and_columns(&Poly::of(&touch.access.offset), width).1, 1);
    let first = shift(touches[0]);
    let is_shared = !first.is_zero() && touches.iter().all(|touch| shift(touch) == first);
    is_shared.then_some(first).into_iter().chain([Poly::default()]).collect()
}

fn cell<'a>(touch: &'a Touch, base: &Poly, width: &Poly, prover: &mut Prover) -> Option<Cell<'a>> {
    let (row, column) = rows_and_columns(&(Poly::of(&touch.access.offset) - base.clone()), width);
    // Dividing `y * w + w - 1` leaves a column of -1.
    let carry = match prover.proves(touch, &(-column.clone() - 1)) {
        true => -1,
        false => i128::from(prover.proves(touch, &(column.clone() - width.clone()))),
    };
    let (row, column) = (row + carry, column - width.clone() * carry);
    let is_inside =
        prover.ensures(touch, &column) && prover.ensures(touch, &(width.clone() - 1 - column.clone()));
    is_inside.then_some(Cell { touch, row, column })
}

/// Whether equal offsets are in equal rows, whatever conditions stand around them.
fn is_consistent(cells: &[Cell]) -> bool {
    let mut rows = BTreeMap::new();
    cells.iter().all(|cell| *rows.entry(&cell.touch.access.offset).or_insert(&cell.row) == &cell.row)
}

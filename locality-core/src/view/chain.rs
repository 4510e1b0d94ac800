//! A run of transforms as one view.

use crate::ir::{BufferId, Expr, Loc, Program, Scalar, UnaryOp};
use crate::mapping::code::{Amount, Code};
use crate::mapping::path::{Path, Step, Width};
use crate::mapping::{Holes, Reach, Side, View};
use crate::request::Direction;

/// One transform, with its parameters resolved.
#[derive(Clone, Debug)]
pub struct Link {
    pub effect: Effect,
    /// The one side that it applies to, if not both.
    pub only: Option<Direction>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Scale(Factor),
    Stride(Amount),
    Offset(Amount),
    Permute { table: BufferId, group: u32 },
    Blocks { width: Width, pitch: Amount },
    Rows { width: Width, pitch: Amount },
}

#[derive(Clone, Debug)]
pub enum Factor {
    Real(Expr),
    /// A complex number, which is passed as a slice of one element.
    Complex(BufferId),
    /// One for each element.
    Vector(BufferId),
}

/// What a view joins, and how it is used.
#[derive(Clone, Copy)]
pub struct Ends {
    pub logical: BufferId,
    pub memory: BufferId,
    pub is_last: bool,
    pub is_read: bool,
    pub is_written: bool,
}

impl Holes {
    pub(super) fn new(program: &mut Program, logical: BufferId) -> Holes {
        let element = program[logical].element;
        Holes {
            field: program.new_var("field", Scalar::Index),
            stored: program.new_var("value", element),
            other_part: program.new_var("other_part", element),
        }
    }
}

impl Reach {
    pub(super) fn new(buffer: Option<BufferId>, path: Path, program: &mut Program) -> Reach {
        Reach { buffer, path, position: program.new_var("i", Scalar::Index) }
    }
}

/// The scalar that is accessed, and for a complex number its other part.
type Parts = [Expr; 2];

/// `types` are what an element is converted to on its way to memory, in order.
pub fn chain(ends: Ends, links: &[Link], types: &[Scalar], code: &mut Code) -> View {
    let holes = Holes::new(code.program, ends.logical);
    let element = code.program[ends.logical].element;
    let read = ends.is_read.then(|| {
        let (reaches, factors) = follow(ends, links, Direction::Read, holes, code);
        let loaded = parts_at(code.program, ends.memory, &reaches[0], holes);
        let inward = types.iter().rev().skip(1).chain([&element]);
        let converted = inward.fold(loaded, |parts, &to| parts.map(|part| convert(part, to)));
        let [value, _] = factors.iter().rev().fold(converted, |parts, factor| factor.times(parts));
        Side { value, reaches }
    });
    let write = ends.is_written.then(|| {
        let (reaches, factors) = follow(ends, links, Direction::Write, holes, code);
        let stored = [holes.stored, holes.other_part].map(|hole| code.program.read(hole));
        let [scaled, _] = factors.iter().fold(stored, |parts, factor| factor.times(parts));
        Side { value: types.iter().fold(scaled, |value, &to| convert(value, to)), reaches }
    });
    let round_trips =
        links.iter().all(|link| link.only.is_none()) && types.iter().all(|&to| holds_all(to, element));
    let keeps_bits = round_trips && types.iter().all(|&to| to == element);
    let Ends { logical, memory, is_last, .. } = ends;
    View { logical, memory, is_last, read, write, holes, round_trips, keeps_bits, checked: false }
}

/// The reaches of one side, memory first, and its scales in the order of the list.
fn follow(
    ends: Ends,
    links: &[Link],
    side: Direction,
    holes: Holes,
    code: &mut Code,
) -> (Vec<Reach>, Vec<Scale>) {
    let (mut path, mut reaches, mut scales) = (Path::default(), Vec::new(), Vec::new());
    let is_complex = code.program[ends.logical].group == 2;
    for link in links.iter().filter(|link| link.only.is_none_or(|only| only == side)) {
        match &link.effect {
            Effect::Stride(by) => path.stride(by, code),
            Effect::Offset(by) => path.offset(by, code),
            Effect::Permute { table, group } => {
                path.steps.push(Step::Permute { table: *table, group: *group })
            }
            Effect::Blocks { width, pitch } => path.blocks(width.clone(), pitch.clone()),
            Effect::Rows { width, pitch } => path.rows(width.clone(), pitch.clone(), code),
            Effect::Scale(Factor::Real(value)) => scales.push(Scale::Real(value.clone())),
            Effect::Scale(Factor::Complex(number)) => {
                scales.push(Scale::complex(code.program, *number, Expr::index(0), holes));
            }
            Effect::Scale(Factor::Vector(table)) => {
                let reach = Reach::new(Some(*table), path.clone(), code.program);
                let position = code.program.read(reach.position);
                scales.push(match is_complex {
                    true => Scale::complex(code.program, *table, position, holes),
                    false => Scale::Real(load(code.program, *table, position)),
                });
                reaches.push(reach);
            }
        }
    }
    reaches.insert(0, Reach::new(Some(ends.memory), path, code.program));
    (reaches, scales)
}

#[derive(Clone)]
enum Scale {
    Real(Expr),
    /// The imaginary part has the sign with which it enters the part that is accessed.
    Complex {
        real: Expr,
        imaginary: Expr,
    },
}

impl Scale {
    fn complex(program: &Program, buffer: BufferId, element: Expr, holes: Holes) -> Scale {
        let part = |field: i64| load(program, buffer, element.clone() * Expr::index(2) + Expr::index(field));
        let is_real_part = program.read(holes.field).equals(Expr::index(0));
        let imaginary = Expr::select(is_real_part, Expr::unary(UnaryOp::Neg, part(1)), part(1));
        Scale::Complex { real: part(0), imaginary }
    }

    fn times(&self, [own, other]: Parts) -> Parts {
        match self.clone() {
            Scale::Real(real) => [real.clone() * own, real * other],
            Scale::Complex { real, imaginary } => [
                real.clone() * own.clone() + imaginary.clone() * other.clone(),
                real * other - imaginary * own,
            ],
        }
    }
}

fn load(program: &Program, buffer: BufferId, offset: Expr) -> Expr {
    Expr::load(buffer, offset, program[buffer].element, Loc::NONE)
}

fn parts_at(program: &Program, buffer: BufferId, reach: &Reach, holes: Holes) -> Parts {
    let start = program.read(reach.position) * Expr::index(program[buffer].group.into());
    let field = program.read(holes.field);
    [field.clone(), Expr::index(1) - field].map(|field| load(program, buffer, start.clone() + field))
}

/// To an integer, this rounds half to even and saturates.
fn convert(value: Expr, to: Scalar) -> Expr {
    let from = value.scalar();
    if to.is_float() && from.bytes() < 4 {
        // Vector code converts only from 32 bits.
        return value.cast(Scalar::I32).cast(to);
    }
    if to.is_float() || holds_all(to, from) {
        return value.cast(to);
    }
    if from.is_float() {
        return Expr::unary(UnaryOp::RoundEven, value).cast(to);
    }
    let ((least, greatest), (lowest, highest)) = (to.range(), from.range());
    let raised = if lowest < least { value.greater(Expr::int(from, least)) } else { value };
    let lowered = if highest > greatest { raised.lesser(Expr::int(from, greatest)) } else { raised };
    lowered.cast(to)
}

/// Whether every value of `narrow` is one of `wide`.
fn holds_all(wide: Scalar, narrow: Scalar) -> bool {
    match (wide.is_float(), narrow.is_float()) {
        (true, true) => wide.bytes() >= narrow.bytes(),
        (true, false) => wide.bytes() > narrow.bytes(),
        (false, true) => false,
        (false, false) => wide.range().0 <= narrow.range().0 && narrow.range().1 <= wide.range().1,
    }
}

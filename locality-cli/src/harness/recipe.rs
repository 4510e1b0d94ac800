//! Seeded guesses for arguments.

use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind};

use super::arguments::Argument;
use super::buffer::{Buffer, Placement};
use super::element;
use super::random::Random;
use super::reference::{Measured, Role};
use crate::scalars::given;

/// What slices are filled with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Data {
    /// Floats in -1..1, narrow integers over their whole range, and wide ones within 1000 of zero.
    #[default]
    Signed,
    /// Positive floats, and integers below 8, which can serve as subscripts.
    Small,
    /// `Signed`, with zeros of both signs, ties, infinities, NaN and the ends of each range mixed in.
    /// C leaves much undefined for these, so the reference calls the safe original.
    Extreme,
}

/// How to make the arguments of one call. Lengths are not guessed: they follow from the rest.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// About what an integer parameter is, unless it is set or its name suggests otherwise.
    pub size: usize,
    pub seed: u64,
    pub data: Data,
    /// Scalar parameters by name, the kernel's or added ones. The last entry for a name counts.
    pub values: Vec<(String, f64)>,
    /// A call that needs more than this in one slice is given up.
    pub most_bytes: usize,
    /// No buffer of the kernel's is shorter, unless its length is given.
    pub least_length: i64,
}

impl Default for Recipe {
    fn default() -> Self {
        Recipe {
            size: 0,
            seed: 0,
            data: Data::default(),
            values: Vec::new(),
            most_bytes: 4 << 30,
            least_length: 0,
        }
    }
}

/// A prime, so that no row length or stride brings the same values round again.
const PERIOD: usize = 16_381;

impl Recipe {
    pub fn new(size: usize, seed: u64) -> Recipe {
        Recipe { size, seed, ..Recipe::default() }
    }

    pub fn set(mut self, name: &str, value: impl Into<f64>) -> Recipe {
        self.values.push((name.to_owned(), value.into()));
        self
    }

    pub fn data(self, data: Data) -> Recipe {
        Recipe { data, ..self }
    }

    /// For a kernel that takes only powers of two. With seed 0, every side is the size itself.
    pub(super) fn with_a_power_of_two(&self) -> Recipe {
        Recipe { size: self.size.next_power_of_two(), seed: 0, ..self.clone() }
    }

    /// The length of a slice that the value of a parameter follows from.
    pub(super) fn length(&self, measured: &Measured) -> usize {
        let length = given(&self.values, &measured.gives).map_or(self.size, |value| value as usize);
        length.saturating_mul(if measured.has_rows { self.size } else { 1 })
    }

    /// The argument for `param`, where `least` is the length of a slice or the block of a pitch.
    pub(super) fn argument(&self, param: &Param, role: Role, least: usize) -> Argument {
        let mut random = Random::named(self.seed, &param.name);
        let filled = |ty, len, mut random: Random| {
            let mut buffer = Buffer::zeroed(ty, len, Placement::Start);
            buffer.fill(PERIOD, |scalar| self.data.value(scalar, &mut random));
            buffer
        };
        match &param.kind {
            ParamKind::Value(ty) => match ty.scalar() {
                Some(scalar) => {
                    let given = given(&self.values, &param.name);
                    let guess = self.guess(&param.name, scalar, role, least, &mut random);
                    Argument::Scalar(scalar, element::encode(scalar, given.unwrap_or(guess)))
                }
                None => Argument::Aggregate(filled(ty, 1, random)),
            },
            ParamKind::Slice { optional: true, .. } if self.seed > 0 && random.below(3) == 0 => {
                Argument::Absent
            }
            ParamKind::Slice { element, .. } => Argument::Slice(filled(element, least, random)),
            ParamKind::Permutation => Argument::Slice(permutation(least, random)),
            ParamKind::Raw { .. } | ParamKind::Rows { .. } => Argument::Absent,
        }
    }

    fn guess(&self, name: &str, scalar: Scalar, role: Role, least: usize, random: &mut Random) -> f64 {
        let name = name.to_lowercase();
        let is_row_step =
            name.starts_with("ld") || ["stride", "pitch"].iter().any(|word| name.contains(word));
        let count = match role {
            Role::Scale => return random.pick(&[0.37, 1.7, -2.3, 91.3]),
            _ if scalar.is_float() => return random.between(0.25, 2.0),
            _ if scalar == Scalar::Bool => random.below(2),
            Role::Stride if self.size < 20 => random.pick(&[1, 2, 3, 4, 5, 17]),
            Role::Stride => 1 + random.below(5),
            Role::Offset => random.pick(&[1, 5, 2 * self.size + 7]),
            Role::Block => random.pick(&[1, 3, 8, 21, 64]),
            Role::Pitch => least + random.pick(&[0, 1, 3, 16]),
            Role::Divisor => self.size.max(1),
            Role::Other if name.starts_with("inc") => 1 + random.below(3),
            Role::Other if is_row_step => self.size + 2 + random.below(4),
            // Sides that differ show a mix-up of rows and columns.
            Role::Other if self.size > 2 && self.seed > 0 => self.size + random.below(3),
            Role::Other => self.size,
        };
        count as f64
    }
}

impl Data {
    fn value(self, scalar: Scalar, random: &mut Random) -> f64 {
        const EXTREMES: [f64; 10] =
            [0.0, -0.0, 0.5, 2.5, -1.0, 1e-40, 3e38, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        match self {
            Data::Extreme if random.below(4) == 0 => random.pick(&EXTREMES),
            Data::Small if scalar.is_float() => random.between(0.05, 1.0),
            Data::Small => random.below(8) as f64,
            _ if scalar.is_float() => random.between(-1.0, 1.0),
            _ => {
                let (least, most) = scalar.range();
                let reach = if scalar.bytes() <= 2 { i128::MAX } else { 1000 };
                random.between(least.max(-reach) as f64, most.min(reach) as f64 + 1.0).floor()
            }
        }
    }
}

fn permutation(len: usize, mut random: Random) -> Buffer {
    let mut table: Vec<u32> = (0..len as u32).collect();
    for last in (1..len).rev() {
        table.swap(last, random.below(last + 1));
    }
    let mut buffer = Buffer::zeroed(&CType::Scalar(Scalar::U32), len, Placement::Start);
    for (bytes, index) in buffer.bytes_mut().chunks_mut(4).zip(table) {
        bytes.copy_from_slice(&index.to_ne_bytes());
    }
    buffer
}

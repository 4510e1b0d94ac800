//! The arguments of one call, and the place for its result.

use std::fmt;

use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind, Signature};

use super::buffer::{Buffer, Placement};
use super::element;

#[derive(Debug)]
pub enum Argument {
    /// Its bits, as the calling convention passes them.
    Scalar(Scalar, u64),
    /// A complex number, vector or struct that is passed by value.
    Aggregate(Buffer),
    /// A slice or a permutation.
    Slice(Buffer),
    /// `None` for an optional slice.
    Absent,
}

/// Methods that take a name panic if no such parameter exists.
#[derive(Debug)]
pub struct Arguments {
    pub values: Vec<(Param, Argument)>,
    /// One element, which the call fills in.
    pub result: Option<Buffer>,
}

impl Arguments {
    /// Zeros and empty slices.
    pub fn new(signature: &Signature) -> Arguments {
        let zeroed = |ty: &CType, len| Buffer::zeroed(ty, len, Placement::End);
        let zero = |param: &Param| match &param.kind {
            ParamKind::Value(ty) => match ty.scalar() {
                Some(scalar) => Argument::Scalar(scalar, 0),
                None => Argument::Aggregate(zeroed(ty, 1)),
            },
            ParamKind::Slice { element, .. } => Argument::Slice(zeroed(element, 0)),
            ParamKind::Permutation => Argument::Slice(zeroed(&CType::Scalar(Scalar::U32), 0)),
            ParamKind::Raw { .. } | ParamKind::Rows { .. } => Argument::Absent,
        };
        Arguments {
            values: signature.params.iter().map(|param| (param.clone(), zero(param))).collect(),
            result: signature.result.as_ref().map(|ty| zeroed(ty, 1)),
        }
    }

    /// A copy in new memory.
    pub fn placed(&self, placement: Placement) -> Arguments {
        let copy = |(position, (param, argument)): (usize, &(Param, Argument))| {
            let placement = match placement {
                Placement::Inset(bytes) => Placement::Inset(bytes * position),
                other => other,
            };
            let argument = match argument {
                Argument::Scalar(scalar, word) => Argument::Scalar(*scalar, *word),
                Argument::Aggregate(value) => Argument::Aggregate(value.resized(1, Placement::End)),
                Argument::Slice(buffer) => Argument::Slice(buffer.resized(buffer.len(), placement)),
                Argument::Absent => Argument::Absent,
            };
            (param.clone(), argument)
        };
        Arguments {
            values: self.values.iter().enumerate().map(copy).collect(),
            result: self.result.as_ref().map(|result| result.resized(1, Placement::End)),
        }
    }

    /// Gives the written slices the contents that they have in `earlier`.
    pub fn restore(&mut self, earlier: &Arguments) {
        for ((param, now), (_, then)) in self.values.iter_mut().zip(&earlier.values) {
            if let (true, Argument::Slice(now), Argument::Slice(then)) = (param.is_written(), now, then) {
                now.bytes_mut().copy_from_slice(then.bytes());
            }
        }
    }

    /// Every slice and permutation that is present.
    pub fn slices(&self) -> impl Iterator<Item = (&Param, &Buffer)> {
        self.values.iter().filter_map(|(param, argument)| match argument {
            Argument::Slice(buffer) => Some((param, buffer)),
            _ => None,
        })
    }

    pub fn slice(&self, name: &str) -> &Buffer {
        let found = self.slices().find(|(param, _)| param.name == name);
        found.unwrap_or_else(|| panic!("no slice `{name}` among {self}")).1
    }

    pub fn get_mut(&mut self, name: &str) -> &mut Argument {
        let found = self.values.iter_mut().find(|(param, _)| param.name == name);
        &mut found.unwrap_or_else(|| panic!("no parameter `{name}`")).1
    }

    /// Sets a scalar. An integer saturates, so the infinities stand for `MIN` and `MAX`.
    pub fn set(&mut self, name: &str, value: impl Into<f64>) -> &mut Self {
        let Argument::Scalar(scalar, word) = self.get_mut(name) else { panic!("`{name}` is not a scalar") };
        *word = element::encode(*scalar, value.into());
        self
    }

    /// Cuts a slice, or pads it with zeros, and puts it against the guard that follows it.
    pub fn resize(&mut self, name: &str, len: usize) -> &mut Self {
        *self.get_mut(name) = Argument::Slice(self.slice(name).resized(len, Placement::End));
        self
    }

    /// Makes a slice of these scalars.
    pub fn set_slice<T: Copy + Into<f64>>(&mut self, name: &str, scalars: &[T]) -> &mut Self {
        let ty = self.slice(name).element();
        let mut buffer = Buffer::zeroed(ty, scalars.len() / element::parts(ty).len(), Placement::End);
        let mut scalars = scalars.iter();
        buffer.fill(usize::MAX, |_| scalars.next().map_or(0.0, |&scalar| scalar.into()));
        *self.get_mut(name) = Argument::Slice(buffer);
        self
    }

    /// The first scalar of the result of the last call.
    pub fn returned(&self) -> Option<f64> {
        self.result.as_ref().map(|result| result.values()[0])
    }

    /// The arguments as the calling convention passes them. They point into `self`.
    pub fn words(&self) -> Vec<u64> {
        let arguments = self.values.iter().flat_map(|(param, argument)| match argument {
            Argument::Scalar(_, word) => vec![*word],
            Argument::Aggregate(value) => vec![value.address() as u64],
            Argument::Slice(buffer) => vec![buffer.address() as u64, buffer.len() as u64],
            Argument::Absent => vec![0; param.words()],
        });
        arguments.chain([self.result.as_ref().map_or(0, |result| result.address() as u64)]).collect()
    }
}

/// Where the words of the parameter at `position` start.
pub fn first_word(params: &[Param], position: usize) -> usize {
    params[..position].iter().map(Param::words).sum()
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |(Param { name, .. }, argument): &(Param, Argument)| match argument {
            Argument::Scalar(scalar, word) => format!("{name}={}", element::show(*scalar, *word)),
            Argument::Aggregate(value) => format!("{name}={:?}", value.values()),
            Argument::Slice(buffer) => format!("{name}[{}]", buffer.len()),
            Argument::Absent => format!("{name}=None"),
        };
        write!(f, "({})", self.values.iter().map(show).collect::<Vec<_>>().join(", "))
    }
}

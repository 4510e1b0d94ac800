//! The storage behind buffers.

use super::{Arguments, Number, Stop};
use crate::interface::FaultKind;
use crate::ir::{BufferId, BufferKind, ExprKind, Loc, Program, Scalar};

/// The most scalars in one buffer.
const MOST_SCALARS: usize = 1 << 24;
/// What a slice that grows says that its length is.
const ENDLESS: i64 = 1 << 40;

struct Storage {
    owner: BufferId,
    element: Scalar,
    values: Vec<Number>,
    grows: bool,
    is_freed: bool,
}

pub struct Memory {
    storages: Vec<Storage>,
    /// The storage that each buffer holds now.
    pub held: Vec<Option<usize>>,
}

impl Memory {
    /// Takes the slices out of `arguments`.
    pub fn new(program: &Program, arguments: &mut Arguments) -> Memory {
        let mut memory = Memory { storages: Vec::new(), held: vec![None; program.buffers.len()] };
        for (position, buffer) in program.buffers.iter().enumerate() {
            let id = BufferId(position as u32);
            match &buffer.kind {
                BufferKind::Slice => memory.add(id, buffer.element, arguments.slices.remove(&id)),
                BufferKind::Table(values) => {
                    let numbers = values.iter().map(|value| match *value.kind() {
                        ExprKind::Float(bits) => Number::Float(f64::from_bits(bits)),
                        _ => Number::Int(value.as_int().unwrap_or(0)),
                    });
                    memory.add(id, buffer.element, Some(numbers.collect()));
                }
                _ => {}
            }
        }
        memory
    }

    /// Puts the slices back.
    pub fn into_slices(self, program: &Program, arguments: &mut Arguments) {
        let slices = self.storages.into_iter().filter(|it| program[it.owner].kind == BufferKind::Slice);
        arguments.slices.extend(slices.map(|storage| (storage.owner, storage.values)));
    }

    fn add(&mut self, owner: BufferId, element: Scalar, values: Option<Vec<Number>>) {
        self.held[owner.0 as usize] = Some(self.storages.len());
        let grows = values.is_none();
        self.storages.push(Storage {
            owner,
            element,
            values: values.unwrap_or_default(),
            grows,
            is_freed: false,
        });
    }

    pub fn allocate(
        &mut self,
        program: &Program,
        buffer: BufferId,
        length: i128,
        loc: Loc,
    ) -> Result<(), Stop> {
        let length = usize::try_from(length).map_err(|_| Stop::Fault(FaultKind::Allocation, loc))?;
        if length > MOST_SCALARS {
            return Err(Stop::TooLong);
        }
        if program[buffer].kind == BufferKind::Local {
            self.free(buffer);
        }
        let element = program[buffer].element;
        self.add(buffer, element, Some(vec![Number::zero(element); length]));
        Ok(())
    }

    /// Returns whether there was anything to free.
    pub fn free(&mut self, buffer: BufferId) -> bool {
        self.held[buffer.0 as usize].is_some_and(|storage| {
            self.storages[storage].values = Vec::new();
            !std::mem::replace(&mut self.storages[storage].is_freed, true)
        })
    }

    pub fn end(&self, buffer: BufferId) -> i64 {
        let storage = self.held[buffer.0 as usize].map(|storage| &self.storages[storage]);
        storage.map_or(0, |storage| if storage.grows { ENDLESS } else { storage.values.len() as i64 })
    }

    /// An element, and the buffer that owns it.
    pub fn element(
        &mut self,
        buffer: BufferId,
        offset: i128,
        loc: Loc,
    ) -> Result<(BufferId, &mut Number), Stop> {
        let outside = || Stop::Fault(FaultKind::OutOfBounds, loc);
        let storage = &mut self.storages[self.held[buffer.0 as usize].ok_or_else(outside)?];
        let offset = usize::try_from(offset).map_err(|_| outside())?;
        if storage.grows && offset >= storage.values.len() {
            if offset >= MOST_SCALARS {
                return Err(Stop::TooLong);
            }
            let (owner, element) = (storage.owner, storage.element);
            storage.values.extend((storage.values.len()..=offset).map(|at| filler(owner, at, element)));
        }
        Ok((storage.owner, storage.values.get_mut(offset).ok_or_else(outside)?))
    }
}

/// Floats have all their digits in use, so that a sum in another order has other bits.
fn filler(buffer: BufferId, offset: usize, element: Scalar) -> Number {
    let mixed = (offset as u64 + (u64::from(buffer.0) << 32) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 11;
    Number::Float(1.0 + 7.0 * mixed as f64 / (1u64 << 53) as f64).cast(element)
}

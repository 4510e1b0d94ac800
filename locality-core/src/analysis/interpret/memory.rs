//! The storage behind buffers. An element gets its first value when it is first touched.

use super::arithmetic::{Bits, mix, rounded, wrap};
use crate::ir::{BufferId, BufferKind, Program, Scalar};

/// What a slice without a given length says that its length is.
pub const ENDLESS: u64 = 1 << 40;

/// What the elements hold that nothing has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fill {
    Zeros,
    /// Numbers from 1 to 8. Floats have all their digits in use, so that a sum in another order
    /// has other bits.
    Small,
    /// The same, and whole.
    Whole,
    /// Numbers of either sign, with integers of every size.
    Signed,
    /// Each pair of neighbouring offsets, swapped.
    Permutation,
}

impl Fill {
    /// The value for a position, which `seed` tells from the same position elsewhere.
    pub fn at(self, seed: u64, offset: u64, element: Scalar) -> Bits {
        let random = mix(seed << 32, offset);
        let fraction = (random >> 11) as f64 / (1u64 << 53) as f64;
        match (self, element) {
            (Fill::Zeros, _) => 0,
            (Fill::Permutation, _) => offset ^ 1,
            (_, Scalar::Bool) => random & 1,
            (Fill::Small, Scalar::F32 | Scalar::F64) => rounded(1.0 + 7.0 * fraction, element),
            (Fill::Whole, Scalar::F32 | Scalar::F64) => rounded((1 + random % 7) as f64, element),
            (_, Scalar::F32 | Scalar::F64) if random & 15 == 0 => 0,
            (_, Scalar::F32 | Scalar::F64) => rounded(8.0 * fraction - 4.0, element),
            (Fill::Signed, _) if random & 1 == 0 => wrap(random >> 1, element),
            (Fill::Signed, _) => wrap(((random >> 1) % 9).wrapping_sub(2), element),
            _ => 1 + random % 7,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub bits: Bits,
    /// When it was last read and written, on the interpreter's clock; 0 for never.
    pub read: u32,
    pub written: u32,
}

pub struct Storage {
    pub owner: BufferId,
    pub element: Scalar,
    pub length: u64,
    pub fill: Fill,
    /// What [`Fill::at`] takes, and the number of elements by which the start is off a cache line.
    pub seed: u64,
    /// The elements up to the furthest that was touched.
    pub cells: Vec<Cell>,
    pub is_freed: bool,
}

impl Storage {
    pub fn new(program: &Program, owner: BufferId, length: u64, fill: Fill) -> Storage {
        let (element, seed) = (program[owner].element, owner.0.into());
        Storage { owner, element, length, fill, seed, cells: Vec::new(), is_freed: false }
    }

    pub fn holding(program: &Program, owner: BufferId, values: impl Iterator<Item = Bits>) -> Storage {
        let cells: Vec<Cell> = values.map(|bits| Cell { bits, read: 0, written: 0 }).collect();
        Storage { length: cells.len() as u64, cells, ..Storage::new(program, owner, 0, Fill::Zeros) }
    }

    pub fn grow_to(&mut self, length: usize) {
        while self.cells.len() < length {
            let bits = self.fill.at(self.seed, self.cells.len() as u64, self.element);
            self.cells.push(Cell { bits, read: 0, written: 0 });
        }
    }

    /// What an element holds now.
    pub fn peek(&self, offset: usize) -> Bits {
        self.cells
            .get(offset)
            .map_or_else(|| self.fill.at(self.seed, offset as u64, self.element), |it| it.bits)
    }

    pub fn address(&self, offset: Bits) -> Bits {
        offset.wrapping_add(self.seed).wrapping_mul(self.element.bytes().into())
    }
}

pub struct Memory {
    pub storages: Vec<Storage>,
    /// The storage that each buffer holds now.
    pub held: Vec<Option<usize>>,
    /// The storage of each member of a family that has been asked for.
    members: std::collections::BTreeMap<(BufferId, Bits), usize>,
}

impl Memory {
    /// The program's tables, and these slices. Any other slice is absent.
    pub fn new(program: &Program, slices: impl IntoIterator<Item = Storage>) -> Memory {
        let mut memory = Memory {
            storages: Vec::new(),
            held: vec![None; program.buffers.len()],
            members: Default::default(),
        };
        slices.into_iter().for_each(|slice| memory.add(slice));
        for buffer in program.buffer_ids() {
            if let BufferKind::Table(values) = &program[buffer].kind {
                memory.add(Storage::new(program, buffer, values.len() as u64, Fill::Zeros));
            }
        }
        memory
    }

    pub fn add(&mut self, storage: Storage) {
        self.held[storage.owner.0 as usize] = Some(self.storages.len());
        self.storages.push(storage);
    }

    /// Each member is as long as the storage that its family was given, and is filled like that.
    pub fn member(&mut self, family: BufferId, number: Bits) -> Option<usize> {
        let model = self.of(family).filter(|_| (number as i64) >= 0)?;
        let new = Storage { seed: mix(model.seed, number), cells: Vec::new(), ..*model };
        Some(*self.members.entry((family, number)).or_insert_with(|| {
            self.storages.push(new);
            self.storages.len() - 1
        }))
    }

    pub fn of(&self, buffer: BufferId) -> Option<&Storage> {
        Some(&self.storages[self.held[buffer.0 as usize]?])
    }

    /// Returns whether that was allowed, as it is for a buffer that holds nothing.
    pub fn free(&mut self, buffer: BufferId) -> bool {
        self.held[buffer.0 as usize].is_none_or(|storage| {
            let storage = &mut self.storages[storage];
            (storage.cells, storage.length) = (Vec::new(), 0);
            !std::mem::replace(&mut storage.is_freed, true)
        })
    }
}

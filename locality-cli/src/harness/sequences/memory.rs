//! The blocks of a handle or the rows of a table, as `emit/blocks.h` describes them.

use std::ffi::c_void;

use super::super::{Buffer, Placement};
use locality_core::ir::{CType, Scalar};

/// Blocks with fixed numbers have lower ones.
const FIRST_MEMBER: u32 = 1 << 16;
/// A guess that asks for more is refused.
const MOST_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Block {
    pub start: *mut u8,
    pub bytes: usize,
    number: u32,
    family: u16,
    is_owned: bool,
}

#[repr(C)]
pub struct Blocks {
    members: *const Block,
    count: usize,
    acquire: unsafe extern "C" fn(*mut Blocks, u32, u32, usize) -> *mut c_void,
    release: unsafe extern "C" fn(*mut Blocks, u32) -> bool,
    list: Vec<Block>,
    owned: Vec<Buffer>,
    pub next: u32,
}

impl Blocks {
    pub fn new() -> Box<Blocks> {
        let (members, list, owned) = (std::ptr::null(), Vec::new(), Vec::new());
        Box::new(Blocks { members, count: 0, acquire, release, list, owned, next: FIRST_MEMBER })
    }

    pub fn rows(rows: &[Buffer]) -> Box<Blocks> {
        let mut table = Blocks::new();
        (0..).zip(rows).for_each(|(number, row)| table.add(row, number, 0));
        table
    }

    pub fn word(&mut self) -> u64 {
        std::ptr::from_mut(self) as u64
    }

    pub fn add(&mut self, slice: &Buffer, number: u32, family: u32) {
        self.insert(Block {
            start: slice.address(),
            bytes: slice.bytes().len(),
            number,
            family: family as u16,
            is_owned: false,
        });
    }

    pub fn take_number(&mut self) -> u32 {
        self.next += 1;
        self.next - 1
    }

    fn insert(&mut self, block: Block) {
        self.list.insert(self.list.partition_point(|other| other.number < block.number), block);
        (self.members, self.count) = (self.list.as_ptr(), self.list.len());
    }

    pub fn block(&self, number: u32) -> Option<Block> {
        self.list.iter().find(|block| block.number == number).copied()
    }

    /// The bytes from an offset of a block to its end.
    pub fn rest(&mut self, number: u32, offset: u64) -> Option<&mut [u8]> {
        let block = self.block(number)?;
        // SAFETY: a block's memory lives as long as the table, or the sequence that lent it.
        unsafe { std::slice::from_raw_parts_mut(block.start, block.bytes) }.get_mut(offset as usize..)
    }

    /// The same from where a pointer in C's memory leads.
    pub fn behind(&mut self, pointer: u64) -> Option<&mut [u8]> {
        match pointer >> 63 {
            0 => self.rest(pointer as u16 as u32, offset_of(pointer) as u64),
            _ => self.rest(pointer as u32 & 0xff_ffff, pointer << 5 >> 29),
        }
    }
}

pub fn offset_of(pointer: u64) -> i64 {
    (pointer >> 16) as i64 - (1 << 46)
}

unsafe extern "C" fn acquire(blocks: *mut Blocks, number: u32, family: u32, bytes: usize) -> *mut c_void {
    // SAFETY: the C passes the table that it was given.
    let blocks = unsafe { &mut *blocks };
    let number = if number == 0 { blocks.take_number() } else { number };
    if bytes > MOST_BYTES {
        return std::ptr::null_mut();
    }
    let memory = Buffer::zeroed(&CType::Scalar(Scalar::U64), bytes / 8 + 1, Placement::Start);
    let start = memory.address();
    blocks.insert(Block { start, bytes, number, family: family as u16, is_owned: true });
    blocks.owned.push(memory);
    start.cast()
}

unsafe extern "C" fn release(blocks: *mut Blocks, number: u32) -> bool {
    // SAFETY: as for `acquire`.
    let (blocks, before) = unsafe { (&mut *blocks, (*blocks).count) };
    blocks.list.retain(|block| block.number != number || !block.is_owned);
    blocks.count = blocks.list.len();
    blocks.count < before
}

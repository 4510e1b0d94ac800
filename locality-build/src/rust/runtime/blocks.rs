//! Numbered blocks of memory that the C code looks up: the rows of a table, or the state of a handle.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::{NonNull, null_mut};

use super::alloc::alloc::{alloc_zeroed, dealloc};
use super::alloc::boxed::Box;
use super::alloc::vec::Vec;
use super::call::Parts;
use super::error::{Error, ErrorKind};

/// The numbers of the members of families. Other blocks have lower ones.
const MEMBERS: core::ops::Range<u32> = 1 << 16..1 << 24;
const ALIGNMENT: usize = 64;
/// A table of up to this many rows allocates nothing.
const FEW_ROWS: usize = 16;

/// The offset in bytes of a pointer in C's memory that leads to no member of a family.
#[inline]
pub(super) fn offset_of(pointer: u64) -> i64 {
    (pointer >> 16) as i64 - (1 << 46)
}

/// C's `lc_member`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Block {
    start: *mut u8,
    bytes: usize,
    number: u32,
    family: u16,
    is_owned: bool,
}

impl Block {
    const GONE: Block =
        Block { start: NonNull::dangling().as_ptr(), bytes: 0, number: 0, family: 0, is_owned: false };

    fn of<T>(slice: Parts, number: u32, family: u16) -> Block {
        let (start, bytes) = (slice.address.cast::<u8>().cast_mut(), slice.length * size_of::<T>());
        Block { start, bytes, number, family, is_owned: false }
    }

    /// With room to align it, for the address of the allocation before it, and for a last element.
    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes.checked_add(2 * ALIGNMENT)?, align_of::<usize>()).ok()
    }

    fn allocate(bytes: usize, number: u32, family: u16) -> Option<Block> {
        // SAFETY: the layout is not empty, and has room for the offset.
        unsafe {
            let whole = NonNull::new(alloc_zeroed(Block::layout(bytes)?))?.as_ptr();
            let start = whole.add(ALIGNMENT - whole as usize % ALIGNMENT);
            start.cast::<*mut u8>().sub(1).write(whole);
            Some(Block { start, bytes, number, family, is_owned: true })
        }
    }

    /// # Safety
    ///
    /// Nothing may use it again.
    unsafe fn free(self) {
        if let Some(layout) = Block::layout(self.bytes).filter(|_| self.is_owned) {
            // SAFETY: `allocate` made it so.
            unsafe { dealloc(self.start.cast::<*mut u8>().sub(1).read(), layout) };
        }
    }

    /// As elements of this type. Memory that the handle allocated is padded to whole ones.
    #[inline]
    pub(super) fn parts<T>(self) -> Parts {
        Parts::new(self.start, self.bytes.div_ceil(size_of::<T>()))
    }

    /// The whole elements of another type that it holds: none, unless it is aligned for them.
    #[inline]
    pub(super) fn view<T>(self) -> Parts {
        match self.start.cast::<T>().is_aligned() {
            true => Parts::new(self.start, self.bytes / size_of::<T>()),
            false => Parts::of::<T>(&[]),
        }
    }

    /// # Safety
    ///
    /// The block must be live, and `T` valid for any bits.
    #[inline]
    pub(super) unsafe fn read<T>(self, offset: usize, function: &'static str) -> Result<T, Error> {
        if offset + size_of::<T>() > self.bytes {
            return Err(Error::new(ErrorKind::InvalidPointer, function, "self", ""));
        }
        // SAFETY: the bytes are in the block.
        Ok(unsafe { self.start.add(offset).cast::<T>().read_unaligned() })
    }

    /// # Safety
    ///
    /// The block must be live and not shared, and [`Block::read`] must have taken this offset.
    #[inline]
    pub(super) unsafe fn write<T>(self, offset: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.start.add(offset).cast::<T>().write_unaligned(value) };
    }
}

/// C's `lc_blocks`.
#[repr(C)]
pub(super) struct Table {
    members: *const Block,
    count: usize,
    acquire: unsafe extern "C" fn(*mut Table, u32, u32, usize) -> *mut c_void,
    release: unsafe extern "C" fn(*mut Table, u32) -> bool,
}

impl Table {
    /// One that the C code cannot change.
    fn fixed(members: &[Block]) -> Table {
        extern "C" fn acquire(_: *mut Table, _: u32, _: u32, _: usize) -> *mut c_void {
            null_mut()
        }
        extern "C" fn release(_: *mut Table, _: u32) -> bool {
            false
        }
        Table { members: members.as_ptr(), count: members.len(), acquire, release }
    }
}

/// One field of each entry of a table.
pub(super) type Column<T> = Vec<T>;

/// The rows of one argument.
pub(super) struct Rows {
    few: [Block; FEW_ROWS],
    many: Vec<Block>,
    count: usize,
}

impl Rows {
    #[inline]
    pub(super) fn with_capacity(count: usize) -> Rows {
        let many = Vec::with_capacity(if count > FEW_ROWS { count } else { 0 });
        Rows { few: [Block::GONE; FEW_ROWS], many, count: 0 }
    }

    #[inline]
    pub(super) fn push<T>(&mut self, row: Parts) {
        let row = Block::of::<T>(row, self.count as u32, 0);
        match self.many.capacity() {
            0 => self.few[self.count] = row,
            _ => self.many.push(row),
        }
        self.count += 1;
    }

    /// A pointer in C's memory has no room for a greater number.
    #[inline]
    pub(super) fn table(&self, function: &'static str, name: &'static str) -> Result<Table, Error> {
        if self.count > MEMBERS.end as usize {
            return Err(Error::new(ErrorKind::Allocation, function, name, ""));
        }
        Ok(Table::fixed(if self.many.is_empty() { &self.few[..self.count] } else { &self.many }))
    }
}

/// What a slice was taken from. Nothing touches it until it is dropped, so the slice stays valid.
struct Owner<'a>(*mut (dyn Send + 'a));

impl Drop for Owner<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from a box.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// All the memory of a handle.
#[repr(C)]
pub(super) struct State<'a> {
    /// It comes first, so that its address is the state's.
    table: Table,
    /// In the order of their numbers.
    blocks: Vec<Block>,
    /// What the running call has freed, and may still have pointers to.
    released: Vec<Block>,
    /// Numbers that no block has. Members take them in order, as the C code expects.
    unused: core::ops::Range<u32>,
    owners: Vec<Owner<'a>>,
}

// SAFETY: it owns its blocks or their owners, which are `Send`.
unsafe impl Send for State<'_> {}
// SAFETY: through `&self` the blocks are only read, and the owners never reached.
unsafe impl Sync for State<'_> {}

impl<'a> State<'a> {
    pub(super) fn new() -> Self {
        let table = Table { acquire: State::acquire, release: State::release, ..Table::fixed(&[]) };
        State { table, blocks: Vec::new(), released: Vec::new(), unused: MEMBERS, owners: Vec::new() }
    }

    #[inline]
    fn position(&self, number: u32) -> Result<usize, usize> {
        self.blocks.binary_search_by_key(&number, |block| block.number)
    }

    /// It is empty if it was freed or never made.
    #[inline]
    pub(super) fn block(&self, number: u32) -> Block {
        self.position(number).map_or(Block::GONE, |at| self.blocks[at])
    }

    fn insert(&mut self, block: Block) {
        let (Ok(at) | Err(at)) = self.position(block.number);
        self.blocks.insert(at, block);
        (self.table.members, self.table.count) = (self.blocks.as_ptr(), self.blocks.len());
    }

    unsafe extern "C" fn acquire(table: *mut Table, number: u32, family: u32, bytes: usize) -> *mut c_void {
        // SAFETY: only a call that has the state to itself allocates.
        let state = unsafe { &mut *table.cast::<State<'_>>() };
        let number = if number == 0 { state.unused.next() } else { Some(number) };
        let number = number.filter(|number| state.position(*number).is_err());
        let Some(block) = number.and_then(|number| Block::allocate(bytes, number, family as u16)) else {
            return null_mut();
        };
        state.insert(block);
        block.start.cast()
    }

    unsafe extern "C" fn release(table: *mut Table, number: u32) -> bool {
        // SAFETY: as for `acquire`.
        let state = unsafe { &mut *table.cast::<State<'_>>() };
        let Some(at) = state.position(number).ok().filter(|at| state.blocks[*at].is_owned) else {
            return false;
        };
        state.released.push(state.blocks.remove(at));
        (state.table.members, state.table.count) = (state.blocks.as_ptr(), state.blocks.len());
        true
    }

    /// For a call that changes nothing.
    #[inline]
    pub(super) fn table(&self) -> *mut Table {
        (&raw const self.table).cast_mut()
    }

    #[inline]
    pub(super) fn table_mut(&mut self) -> *mut Table {
        (&raw mut *self).cast()
    }

    /// The number that the next member will have. A number is used again only after millions of others.
    pub(super) fn next_number(&mut self) -> i64 {
        if self.unused.len() < MEMBERS.len() / 16 {
            let taken =
                || self.blocks.iter().map(|block| block.number).filter(|number| MEMBERS.contains(number));
            let starts = [MEMBERS.start].into_iter().chain(taken().map(|number| number + 1));
            let gaps = starts.zip(taken().chain([MEMBERS.end])).map(|(start, end)| start..end);
            self.unused = gaps.max_by_key(|gap| gap.len()).unwrap_or(MEMBERS);
        }
        self.unused.start.into()
    }

    /// Frees what the call that has just ended released.
    #[inline]
    pub(super) fn settle(&mut self) {
        while let Some(block) = self.released.pop() {
            // SAFETY: it is in no table, and no call is running.
            unsafe { block.free() };
        }
    }

    fn own<O: Send + 'a>(&mut self, owner: O) -> *mut O {
        let owner = Box::into_raw(Box::new(owner));
        self.owners.push(Owner(owner));
        owner
    }

    /// The slice of `owner`, which is asked for it once and then lives as long as the state.
    pub(super) fn borrow<T>(&mut self, owner: impl AsRef<[T]> + Send + 'a) -> Parts {
        // SAFETY: the box is live, and this is its only reference.
        Parts::of(unsafe { &*self.own(owner) }.as_ref())
    }

    pub(super) fn borrow_mut<T>(&mut self, owner: impl AsMut<[T]> + Send + 'a) -> Parts {
        // SAFETY: as for `borrow`.
        Parts::of_mut(unsafe { &mut *self.own(owner) }.as_mut())
    }

    /// Makes a block of a borrowed slice, unless that is absent.
    pub(super) fn add<T>(&mut self, slice: Parts, number: u32) {
        if !slice.address.is_null() {
            self.insert(Block::of::<T>(slice, number, number as u16));
        }
    }

    /// The same for a member of a family. Gives its number, or 0.
    pub(super) fn add_member<T>(&mut self, slice: Parts, family: u16) -> u32 {
        _ = self.next_number();
        let number = self.unused.next().filter(|_| !slice.address.is_null());
        number.inspect(|number| self.insert(Block::of::<T>(slice, *number, family))).unwrap_or(0)
    }

    /// From where a pointer of the C code leads to the end of its block.
    ///
    /// # Safety
    ///
    /// `T` must be valid for any bits.
    pub(super) unsafe fn slice<T>(&self, pointer: u64, function: &'static str) -> Result<&[T], Error> {
        let (number, offset) = match pointer >> 63 {
            0 => (pointer % u64::from(MEMBERS.start), offset_of(pointer) as u64),
            _ => (pointer % u64::from(MEMBERS.end), ((pointer << 5) as i64 >> 29) as u64),
        };
        let block = self.position(number as u32).ok().map(|at| self.blocks[at]);
        let block = block.filter(|block| offset <= block.bytes as u64);
        let rest = block.map(|block| {
            (block.start.wrapping_add(offset as usize).cast::<T>(), block.bytes - offset as usize)
        });
        let (start, bytes) = rest.filter(|(start, _)| start.is_aligned()).ok_or(Error::new(
            ErrorKind::InvalidPointer,
            function,
            "",
            "",
        ))?;
        // SAFETY: the elements are in a live block, which nothing changes while the state is borrowed.
        Ok(unsafe { core::slice::from_raw_parts(start, bytes / size_of::<T>().max(1)) })
    }
}

impl Drop for State<'_> {
    fn drop(&mut self) {
        self.released.append(&mut self.blocks);
        self.settle();
    }
}

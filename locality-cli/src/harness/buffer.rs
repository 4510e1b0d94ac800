//! Typed memory between guard pages, so that a stray access stops the process.

use std::ffi::c_void;

use locality_core::ir::CType;
use locality_core::ir::Scalar;

use super::element;

/// A multiple of every page size.
const GUARD: usize = 1 << 20;

/// Which guard a buffer touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It starts a page, so it is aligned and an access before it faults.
    Start,
    /// It ends a page, so it is misaligned at most lengths and an access after it faults.
    End,
    /// It starts this many bytes into a page. Timed buffers differ here, or they would share cache sets.
    Inset(usize),
}

/// The elements of one slice.
#[derive(Debug)]
pub struct Buffer {
    mapping: *mut c_void,
    mapped: usize,
    start: *mut u8,
    len: usize,
    element: CType,
}

// SAFETY: a buffer owns its mapping, and changes it only through `&mut self`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn zeroed(element: &CType, len: usize, placement: Placement) -> Buffer {
        let bytes = len * element.bytes();
        // SAFETY: `sysconf` has no precondition.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let inset = match placement {
            Placement::Start => 0,
            Placement::End => bytes.next_multiple_of(page) - bytes,
            Placement::Inset(inset) => inset,
        };
        let open = (inset + bytes).next_multiple_of(page);
        let mapped = GUARD + open + GUARD;
        // SAFETY: this makes a new private mapping and opens the middle of it.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(std::ptr::null_mut(), mapped, libc::PROT_NONE, flags, -1, 0);
            let middle = mapping.wrapping_byte_add(GUARD);
            let opened = mapping != libc::MAP_FAILED
                && libc::mprotect(middle, open, libc::PROT_READ | libc::PROT_WRITE) == 0;
            assert!(opened, "cannot map {bytes} bytes: {}", std::io::Error::last_os_error());
            Buffer { mapping, mapped, start: middle.byte_add(inset).cast(), len, element: element.clone() }
        }
    }

    /// A copy that is cut, or padded with zeros, to `len` elements.
    pub fn resized(&self, len: usize, placement: Placement) -> Buffer {
        let mut copy = Buffer::zeroed(&self.element, len, placement);
        let kept = self.bytes().len().min(copy.bytes().len());
        copy.bytes_mut()[..kept].copy_from_slice(&self.bytes()[..kept]);
        copy
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn element(&self) -> &CType {
        &self.element
    }

    pub fn address(&self) -> *mut u8 {
        self.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these bytes are mapped and initialised for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start, self.len * self.element.bytes()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len * self.element.bytes()) }
    }

    /// Every scalar in order: the element that it belongs to, its type and its bits.
    pub fn scalars(&self) -> impl Iterator<Item = (usize, Scalar, u64)> {
        let (size, parts) = (self.element.bytes(), element::parts(&self.element));
        (0..self.len * parts.len()).map(move |k| {
            let (index, (offset, scalar)) = (k / parts.len(), parts[k % parts.len()]);
            let (mut word, width) = ([0; 8], scalar.bytes() as usize);
            word[..width].copy_from_slice(&self.bytes()[index * size + offset..][..width]);
            (index, scalar, u64::from_le_bytes(word))
        })
    }

    /// The value of every scalar, in order.
    pub fn values(&self) -> Vec<f64> {
        self.scalars().map(|(_, scalar, word)| element::decode(scalar, word)).collect()
    }

    /// Sets each scalar in order. Past `period` elements the values repeat.
    pub fn fill(&mut self, period: usize, mut next: impl FnMut(Scalar) -> f64) {
        let (size, parts) = (self.element.bytes(), element::parts(&self.element));
        let head = period.min(self.len) * size;
        let (first, rest) = self.bytes_mut().split_at_mut(head);
        for bytes in first.chunks_mut(size) {
            for &(offset, scalar) in &parts {
                let (word, width) = (element::encode(scalar, next(scalar)), scalar.bytes() as usize);
                bytes[offset..offset + width].copy_from_slice(&word.to_le_bytes()[..width]);
            }
        }
        for bytes in rest.chunks_mut(head.max(1)) {
            bytes.copy_from_slice(&first[..bytes.len()]);
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is this buffer's own, and no borrow of it is left.
        unsafe { libc::munmap(self.mapping, self.mapped) };
    }
}

//! Keeps the structs that C has written valid for Rust.

use super::call::Parts;

/// Makes the `bool` fields of a slice of structs 0 or 1 again when it is dropped. C can store any
/// byte in one, through a neighbouring array.
pub(super) struct BoolFields {
    slice: Parts,
    size: usize,
    offsets: &'static [usize],
}

impl BoolFields {
    /// # Safety
    ///
    /// The slice must hold structs of `size` bytes, and be writable until this is dropped.
    pub(super) unsafe fn new(slice: Parts, size: usize, offsets: &'static [usize]) -> Self {
        BoolFields { slice, size, offsets }
    }
}

impl Drop for BoolFields {
    fn drop(&mut self) {
        // SAFETY: each field lies inside the slice.
        unsafe {
            let start = self.slice.address.cast::<u8>().cast_mut();
            for element in 0..self.slice.length {
                let fields = self.offsets.iter().map(|offset| start.add(element * self.size + offset));
                fields.filter(|field| field.read() > 1).for_each(|field| field.write(1));
            }
        }
    }
}

//! Reads addresses, strides and shapes from `ndarray` views.

use ::ndarray::{ArrayView, ArrayViewMut, Dimension}; // `ndarray:` in the manifest needs `cargo add ndarray`

use super::call::Parts;
use super::error::{Error, ErrorKind};

/// A view of one or two dimensions; one dimension is a single row.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    /// From its first element to its last. It is never made a slice: the gaps are someone else's.
    pub(super) parts: Parts,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) pitch: usize,
    pub(super) stride: usize,
}

impl Strided {
    pub(super) const NONE: Strided = Strided { parts: Parts::NULL, rows: 0, columns: 0, pitch: 1, stride: 1 };

    pub(super) fn of<T, D: Dimension>(view: ArrayView<'_, T, D>) -> Option<Self> {
        Strided::new(view.as_ptr(), view.shape(), view.strides())
    }

    pub(super) fn of_mut<T, D: Dimension>(mut view: ArrayViewMut<'_, T, D>) -> Option<Self> {
        let address = view.as_mut_ptr();
        Strided::new(address, view.shape(), view.strides())
    }

    /// `None` if it runs backwards.
    fn new<T>(address: *const T, shape: &[usize], strides: &[isize]) -> Option<Self> {
        let last = shape.len() - 1;
        let (rows, columns) = (if last == 0 { 1 } else { shape[0] }, shape[last]);
        if rows == 0 || columns == 0 {
            return Some(Strided { parts: Parts::new(address, 0), ..Strided::NONE });
        }
        // The stride of an axis of length 1 may be anything.
        let stride = if columns == 1 { 1 } else { usize::try_from(strides[last]).ok()? };
        let row = (columns - 1) * stride + 1;
        let pitch = if rows == 1 { row } else { usize::try_from(strides[0]).ok()? };
        Some(Strided { parts: Parts::new(address, (rows - 1) * pitch + row), rows, columns, pitch, stride })
    }
}

pub(super) fn backwards(kernel: &'static str, parameter: &'static str) -> Error {
    Error::new(ErrorKind::NegativeStride, kernel, parameter, "")
}

/// The C knows only slices, so it tells of a view that is too small in their terms.
pub(super) fn in_shapes(error: Error, views: &[(&'static str, Strided)]) -> Error {
    let is_about_size =
        matches!(error.kind(), ErrorKind::OutOfBounds | ErrorKind::Overlap | ErrorKind::Overflow);
    match views.iter().find(|(name, _)| is_about_size && error.parameter() == Some(name)) {
        Some((name, view)) => Error::new(ErrorKind::Shape, error.kernel(), name, "")
            .with_counts(view.rows as i64, view.columns as i64),
        None => error,
    }
}

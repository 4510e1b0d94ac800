//! Links every kernel, so that a build does all that a user's would.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn main() -> Result<(), kernels::Error> {
    kernels::blur_window(&[0; 9], &mut [0; 9], 3, 3, 3, 1.0)?;
    kernels::product_fast(&[1.0], &[1.0], &mut [0.0], 1)?;
    kernels::axpy_fast(2.0, &[1.0], &mut [0.0], 1)
}

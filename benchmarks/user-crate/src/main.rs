//! Times a call on 8 elements: raw, through the safe original, and through a variant.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use std::hint::black_box;
use std::time::Instant;

const CALLS: usize = 200_000;

/// Nanoseconds for one call. Each goes to another row, so that it does not wait for the last.
fn time(mut axpy: impl FnMut(f32, &[f32], &mut [f32], i32)) -> f64 {
    let (x, mut rows) = ([1.0; 8], [[0.0; 8]; 64]);
    let start = Instant::now();
    for call in 0..CALLS {
        axpy(black_box(0.5), black_box(&x), black_box(&mut rows[call % 64]), black_box(8));
    }
    start.elapsed().as_secs_f64() * 1e9 / CALLS as f64
}

fn main() {
    let mut best = [f64::MAX; 3];
    for _ in 0..100 {
        let times = [
            time(|a, x, y, n| unsafe { kernels::sys::axpy(a, x.as_ptr(), y.as_mut_ptr(), n) }),
            time(|a, x, y, n| kernels::axpy(a, x, y, n).unwrap()),
            time(|a, x, y, n| kernels::axpy_fast(a, x, y, n).unwrap()),
        ];
        best = std::array::from_fn(|at| best[at].min(times[at]));
    }
    let [raw, safe, variant] = best;
    println!("a call on 8 elements: raw {raw:.1} ns, safe {safe:.1} ns, variant {variant:.1} ns");
}

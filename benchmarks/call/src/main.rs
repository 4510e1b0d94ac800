//! What the safe wrapper adds to a call on 8 elements.
//!
//! `cargo run --release -p call-benchmark`

use std::hint::black_box;
use std::time::Duration;

use benchmarks::harness::{Timed, race};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// Calls in one timed run, so that the timer's own dispatch does not show.
const CALLS: u32 = 100;

fn repeated<R>(mut call: impl FnMut() -> R) -> impl Timed {
    move || (0..CALLS).for_each(|_| _ = black_box(call()))
}

fn report(name: &str, mut raw: impl Timed, mut safe: impl Timed, mut variant: impl Timed) {
    let times = race(&mut [&mut raw, &mut safe, &mut variant], Duration::from_millis(300));
    let [raw, safe, variant] = [0, 1, 2].map(|k| times[k] * 1e9 / f64::from(CALLS));
    println!("| {name} | {raw:.1} ns | {:+.1} ns | {:+.1} ns |", safe - raw, variant - raw);
}

fn main() {
    use kernels::sys;
    println!("{}, {}\n", benchmarks::processor(), kernels::isa());
    println!("| kernel | `sys` | safe original | variant |\n|---|--:|--:|--:|");
    // Every check is in the C, so the Rust compiler cannot lift one out of the loop.
    let (doubles, x, n, one) = black_box((&[0.5f64; 8][..], &[0.5f32; 8][..], 8, 1));
    let [mut a, mut b, mut c] = [[0f32; 8]; 3];

    report(
        "sum",
        // SAFETY: here and below, each array has the 8 elements that the kernel touches.
        repeated(|| unsafe { sys::sum(doubles.as_ptr(), n) }),
        repeated(|| kernels::sum(doubles, n).unwrap()),
        repeated(|| kernels::sum_fast(doubles, n).unwrap()),
    );
    report(
        "tone",
        // SAFETY: as above.
        repeated(|| unsafe { sys::tone(x.as_ptr(), a.as_mut_ptr(), n, one, 0.5) }),
        repeated(|| kernels::tone(x, &mut b, n, one, 0.5).unwrap()),
        repeated(|| kernels::tone_fast(x, &mut c, n, one, 0.5).unwrap()),
    );
    report(
        "dot",
        // SAFETY: as above.
        repeated(|| unsafe { sys::dot(n, x.as_ptr(), one, x.as_ptr(), one) }),
        repeated(|| kernels::dot(n, x, one, x, one).unwrap()),
        repeated(|| kernels::dot_fast(n, x, one, x, one).unwrap()),
    );
    report(
        "matvec",
        // SAFETY: as above.
        repeated(|| unsafe { sys::matvec(x.as_ptr(), x.as_ptr(), a.as_mut_ptr(), 2 * one, n / 2) }),
        repeated(|| kernels::matvec(x, x, &mut b, 2 * one, n / 2).unwrap()),
        repeated(|| kernels::matvec_fast(x, x, &mut c, 2 * one, n / 2).unwrap()),
    );
}

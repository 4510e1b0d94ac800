//! What the safe wrapper adds to a call on 8 elements.
//!
//! `cargo run --release -p call-benchmark`

use std::hint::black_box as hide;
use std::time::Duration;

use benchmarks::harness::{Timed, race};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// Calls in one timed run, so that the timer's own dispatch does not show.
const CALLS: u32 = 100;

fn repeated<R>(mut call: impl FnMut() -> R) -> impl Timed {
    move || (0..CALLS).for_each(|_| _ = hide(call()))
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
    let (doubles, floats) = ([0.5f64; 8], [0.5f32; 8]);
    let (doubles, floats) = (&doubles[..], &floats[..]);
    let [mut a, mut b, mut c] = [[0f32; 8]; 3];

    report(
        "sum",
        // SAFETY: here and below, each array has the 8 elements that the kernel touches.
        repeated(|| unsafe { sys::sum(hide(doubles).as_ptr(), hide(8)) }),
        repeated(|| kernels::sum(hide(doubles), hide(8)).unwrap()),
        repeated(|| kernels::sum_fast(hide(doubles), hide(8)).unwrap()),
    );
    report(
        "tone",
        // SAFETY: as above.
        repeated(|| unsafe {
            sys::tone(hide(floats).as_ptr(), hide(&mut a[..]).as_mut_ptr(), hide(8), hide(1), 0.5)
        }),
        repeated(|| kernels::tone(hide(floats), hide(&mut b[..]), hide(8), hide(1), 0.5).unwrap()),
        repeated(|| kernels::tone_fast(hide(floats), hide(&mut c[..]), hide(8), hide(1), 0.5).unwrap()),
    );
    report(
        "dot",
        // SAFETY: as above.
        repeated(|| unsafe {
            sys::dot(hide(8), hide(floats).as_ptr(), hide(1), hide(floats).as_ptr(), hide(1))
        }),
        repeated(|| kernels::dot(hide(8), hide(floats), hide(1), hide(floats), hide(1)).unwrap()),
        repeated(|| kernels::dot_fast(hide(8), hide(floats), hide(1), hide(floats), hide(1)).unwrap()),
    );
}

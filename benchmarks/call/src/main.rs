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

/// The first is the raw call, and the others are shown by what they add to it.
fn report(calls: &mut [(&str, &mut dyn Timed)]) {
    let mut contenders: Vec<&mut dyn Timed> = calls.iter_mut().map(|(_, call)| &mut **call as _).collect();
    let seconds = race(&mut contenders, Duration::from_millis(300));
    let nanoseconds: Vec<f64> = seconds.iter().map(|seconds| seconds * 1e9 / f64::from(CALLS)).collect();
    let raw = nanoseconds[0];
    let added =
        calls.iter().zip(&nanoseconds).skip(1).map(|((name, _), time)| format!("{name} {:+.1}", time - raw));
    println!("| `{}` | {raw:.1} | {} |", calls[0].0, added.collect::<Vec<_>>().join(", "));
}

fn main() {
    use kernels::sys;
    println!("{}, {}\n", benchmarks::processor(), kernels::isa());
    println!("| kernel | `sys`, ns | what a safe call adds, ns |\n|---|--:|---|");
    // Every check is in the C, so the Rust compiler cannot lift one out of the loop.
    let (doubles, x, bytes) = black_box((&[0.5f64; 8][..], &[0.5f32; 16][..], &[9u8; 16][..]));
    let (n, one, stride, pitch) = black_box((8, 1, 2, 16));
    let [mut a, mut b, mut c, mut d, mut e] = [[0f32; 16]; 5];
    let mut out = [0u8; 16];

    // SAFETY: in each raw call, the arrays have the 8 elements that the kernel touches.
    report(&mut [
        ("sum", &mut repeated(|| unsafe { sys::sum(doubles.as_ptr(), n) })),
        ("original", &mut repeated(|| kernels::sum(doubles, n).unwrap())),
        ("variant", &mut repeated(|| kernels::sum_fast(doubles, n).unwrap())),
    ]);
    report(&mut [
        ("tone", &mut repeated(|| unsafe { sys::tone(x.as_ptr(), a.as_mut_ptr(), n, one, 0.5) })),
        ("original", &mut repeated(|| kernels::tone(x, &mut b, n, one, 0.5).unwrap())),
        ("variant", &mut repeated(|| kernels::tone_fast(x, &mut c, n, one, 0.5).unwrap())),
        ("strided", &mut repeated(|| kernels::tone_strided(x, &mut d, n, one, 0.5, stride).unwrap())),
        ("window", &mut repeated(|| kernels::tone_window(x, &mut e, n, one, 0.5, pitch).unwrap())),
        (
            "8-bit window",
            &mut repeated(|| kernels::tone_bytes(bytes, &mut out, n, one, 0.5, pitch, 0.1, 9.0).unwrap()),
        ),
    ]);
    report(&mut [
        ("dot", &mut repeated(|| unsafe { sys::dot(n, x.as_ptr(), one, x.as_ptr(), one) })),
        ("original", &mut repeated(|| kernels::dot(n, x, one, x, one).unwrap())),
        ("variant", &mut repeated(|| kernels::dot_fast(n, x, one, x, one).unwrap())),
    ]);
    report(&mut [
        (
            "matvec",
            &mut repeated(|| unsafe { sys::matvec(x.as_ptr(), x.as_ptr(), a.as_mut_ptr(), 2 * one, n / 2) }),
        ),
        ("original", &mut repeated(|| kernels::matvec(x, x, &mut b, 2 * one, n / 2).unwrap())),
        ("variant", &mut repeated(|| kernels::matvec_fast(x, x, &mut c, 2 * one, n / 2).unwrap())),
    ]);
}

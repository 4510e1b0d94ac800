//! Calls every kernel, so that a build does all that a user's would, and prints the best time of each.

use std::time::Instant;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn time(name: &str, mut call: impl FnMut() -> Result<(), kernels::Error>) {
    let (mut best, first) = (f64::MAX, Instant::now());
    while first.elapsed().as_millis() < 200 {
        let start = Instant::now();
        call().unwrap();
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{name} {best}");
}

fn main() {
    const N: i32 = 1000;
    let length = (N * N) as usize;
    let (photo, mut blurred) = (vec![100; length], vec![0; length]);
    let (x, mut y) = (vec![0.5; length], vec![0.0; length]);
    time("blur", || kernels::blur_window(&photo, &mut blurred, N, N, N as _, 1.0 / 255.0));
    time("product", || kernels::product_fast(&x, &x, &mut y, N));
    time("axpy", || kernels::axpy_fast(2.0, &x, &mut y, N * N));
}

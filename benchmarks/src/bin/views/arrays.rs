//! Three of the pipelines again, as a Rust user would write them with `ndarray`.

use std::hint::black_box;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, ShapeBuilder, Zip, s};

use crate::cases::{GAP, Kernel, STRIDE, Size, View};

/// The same work as one case, on data of its own, if there is a version of it.
pub fn peer(kernel: &Kernel, view: View, size: Size) -> Option<Box<dyn FnMut()>> {
    let value = |position: usize| kernel.size(position, size) as usize;
    match (kernel.name, view) {
        ("sum", View::Stride) => {
            let x: Vec<f64> = (0..value(0) * STRIDE as usize).map(|i| (i % 251) as f64).collect();
            Some(Box::new(move || _ = black_box(strided_sum(black_box(&x)))))
        }
        ("tone", View::ByteWindow) => Some(on_windows(value(0), value(1), tone)),
        ("filter3x3", View::ByteWindow) => {
            let taps = Array2::from_elem((3, 3), 0.11);
            Some(on_windows(value(0), value(1), move |src, dst| filter3x3(src, dst, black_box(&taps))))
        }
        _ => None,
    }
}

fn on_windows(
    w: usize,
    h: usize,
    run: impl Fn(ArrayView2<u8>, ArrayViewMut2<u8>) + 'static,
) -> Box<dyn FnMut()> {
    let pitch = w + GAP as usize;
    let src: Vec<u8> = (0..pitch * h).map(|i| (i * 37 % 251) as u8).collect();
    let mut dst = src.clone();
    Box::new(move || {
        let shape = (h, w).strides((pitch, 1));
        let fits = "the window lies inside the image";
        run(
            ArrayView2::from_shape(shape, &src).expect(fits),
            ArrayViewMut2::from_shape(shape, black_box(&mut dst)).expect(fits),
        );
    })
}

/// In order, since `sum()` would reassociate.
fn strided_sum(x: &[f64]) -> f64 {
    ArrayView1::from(x).slice(s![..;STRIDE as usize]).fold(0.0, |total, value| total + value)
}

fn read(byte: u8) -> f32 {
    (1.0 / 255.0) * f32::from(byte)
}

fn written(value: f32) -> u8 {
    (255.0 * value).round_ties_even() as u8
}

fn tone(src: ArrayView2<u8>, dst: ArrayViewMut2<u8>) {
    let gain = black_box(0.9);
    Zip::from(dst).and(src).for_each(|out, &byte| {
        let v = read(byte) * gain;
        *out = written(v * v * (3.0 - 2.0 * v));
    });
}

fn filter3x3(src: ArrayView2<u8>, mut dst: ArrayViewMut2<u8>, taps: &Array2<f32>) {
    let (h, w) = dst.dim();
    Zip::from(dst.slice_mut(s![1..h - 1, 1..w - 1])).and(src.windows((3, 3))).for_each(|out, window| {
        let mut sum = 0.0;
        for j in 0..3 {
            for i in 0..3 {
                sum += read(window[(j, i)]) * taps[(j, i)];
            }
        }
        *out = written(sum);
    });
}

//! Calls each kernel, with nothing but `core` and `alloc`.

extern crate alloc;

pub mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use alloc::{vec, vec::Vec};

use kernels::{Error, ErrorKind, sample};

fn digest(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(1, |hash, word| (hash ^ word).wrapping_mul(16_777_619).rotate_left(5))
}

fn floats(values: &[f32]) -> u32 {
    digest(values.iter().map(|value| value.to_bits()))
}

/// One number for what each call gave.
pub fn all() -> Result<Vec<u32>, Error> {
    let x = Vec::from_iter((0..131 * 131).map(|i| (i * 37 % 101) as f32 / 7.0 - 3.0));
    let bytes = Vec::from_iter((0..3 * 100 * 20).map(|i| (i * i / 3) as u8));
    let mut digests = Vec::new();

    let mut c = vec![0.1; x.len()];
    kernels::product_fast(&x, &x, &mut c, 131)?;
    digests.push(floats(&c));

    let mut blurred = vec![7; bytes.len()];
    kernels::blur_channel(&bytes[1..], &mut blurred[1..], 90, 20, 300)?;
    digests.push(digest(blurred.into_iter().map(u32::from)));

    kernels::waves_everywhere(&x, &mut c, 1001)?;
    digests.push(floats(&c[..1001]));

    let samples = Vec::from_iter(x[..50].iter().map(|x| {
        let mut sample = sample::default();
        (sample.label, sample.weight) = (1, f64::from(*x));
        sample
    }));
    digests.push(kernels::heaviest(&samples, samples.len())? as u32);

    let (shorts, mut squares) = (Vec::from_iter(x.iter().map(|x| (x * 99.0) as i16)), vec![0; 999]);
    let sums = kernels::narrow_sums_fast(&bytes, &bytes[5..], &shorts, &mut squares, 999)?;
    digests.push(digest(squares.into_iter().chain([sums]).map(|it| it as u32)));

    let (mut narrow, mut rows) = (vec![0; 4 * 999], vec![0; 5 * 999]);
    kernels::narrow_bytes_fast(&bytes, &bytes[77..], &x, &mut narrow, 999)?;
    digests.push(digest(narrow.into_iter().map(u32::from)));
    let loud = Vec::from_iter((0..1000).map(|i| if i % 7 < 2 { i16::MIN } else { (i * i * 97) as i16 }));
    kernels::narrow_shorts_fast(&loud, &loud[1..], &x, &mut rows, 999)?;
    digests.push(digest(rows.into_iter().map(|it| it as u32)));

    kernels::edges_fast(&x, &mut c, 131, 131, &mut kernels::Scratch::new())?;
    digests.push(floats(&c));

    let mut echo = kernels::Echo::new(7)?;
    let places: [usize; 2] = [echo.process(&x, &mut c, 100)?, echo.process(&x, &mut c, 100)?];
    digests.extend([floats(&c[..100]), digest(places.map(|at| at as u32))]);

    // The numbers are `usize` on 64 bits, and `u64` on 32.
    digests.push(kernels::picked(&kernels::selection { count: 3, picks: [5, 1, 99] }, &x)?.to_bits());

    digests.push(kernels::mixed(&bytes, 100)? as u32);
    digests.push(u32::from(kernels::mixed(&bytes[..5], 6).is_err_and(|it| it.kind() == ErrorKind::OutOfBounds)));
    Ok(digests)
}

//! Prints a digest of the bits that the raw original, the safe one and the variant give.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

type Mix = fn(&[f32], &mut [f32], i32) -> Result<f32, kernels::Error>;

fn main() {
    let raw: Mix = |x, y, n| Ok(unsafe { kernels::sys::mix(x.as_ptr(), y.as_mut_ptr(), n) });
    for mix in [raw, kernels::mix, kernels::mix_fast] {
        let x: Vec<f32> = (0..1001).map(|i| (i * 37 % 101) as f32 / 7.0).collect();
        let mut y: Vec<f32> = x.iter().rev().copied().collect();
        let sum = mix(&x, &mut y, 1001).unwrap();
        println!("{:x}", y.iter().fold(sum.to_bits(), |digest, y| digest.rotate_left(5) ^ y.to_bits()));
    }
}

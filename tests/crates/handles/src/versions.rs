//! Handles whose state chooses among versions of their loops, beside models in Rust.

use crate::kernels::{Groups, Pairs, Radix};

fn radix_model(input: &[i32], hop: usize, radices: &[i32]) -> Vec<i32> {
    let [radix, rest @ ..] = radices else { return vec![input[0]] };
    let parts = (0..*radix as usize).flat_map(|k| radix_model(&input[k * hop..], hop * *radix as usize, rest));
    let mut out = Vec::from_iter(parts);
    let m = out.len() / *radix as usize;
    for i in 0..m {
        out[i] += match radix {
            2 => -out[i + m],
            3 => out[i + m] - 2 * out[i + 2 * m],
            _ => *radix,
        };
    }
    out
}

pub fn leaves() {
    for radices in [&[2][..], &[3], &[5], &[3, 2], &[2, 5, 3], &[2, 3, 4]] {
        let length = |from: usize| radices[from..].iter().product::<i32>();
        let stages = Vec::from_iter((0..radices.len()).flat_map(|at| [radices[at], length(at + 1)]));
        let (plan, input) = (Radix::new(stages).unwrap(), Vec::from_iter((0..length(0)).map(|i| i * i)));
        let mut out = vec![0; input.len()];
        plan.run(&mut out, &input).unwrap();
        assert_eq!(out, radix_model(&input, 1, radices));
        assert!(plan.run(&mut out, &input[1..]).is_err() && plan.run(&mut out[1..], &input).is_err());
    }
}

pub fn groups() {
    let weights = Vec::from_iter((0..3 * 192).map(|i: i32| (i * 77) as i8));
    let (x, scales) = (&weights[100..292], Vec::from_iter((0..99).map(|i| 1.0 / (3 + i) as f32)));
    for width in [16, 31, 32, 48, 64] {
        let mut y = [0.0; 3];
        Groups::new(width as i32).unwrap().apply(&mut y, &weights, &scales, x, 3, 192).unwrap();
        let dot = |at: usize| (at..at + width).map(|k| i32::from(weights[k]) * i32::from(x[k % 192])).sum::<i32>();
        let row = |r: usize| (0..192 / width).map(|j| r * 192 + j * width).map(|at| dot(at) as f32 * scales[at / width]).sum::<f32>();
        assert_eq!(y, [0, 1, 2].map(row));
    }
}

pub fn pairs() {
    for (half, n) in [(0, 33), (1, 33), (7, 33), (8, 32), (16, 16), (40, 33)] {
        let mut expected = Vec::from_iter((0..2 * (half + n)).map(|i| (i * i % 17) as f32));
        let mut got = expected.clone();
        Pairs::new(half as i32).unwrap().cross(&mut got, n as i32).unwrap();
        for (a, b) in (0..n).map(|i| (2 * i, 2 * (i + half))) {
            let (re, im) = (expected[b], expected[b + 1]);
            expected[b] = expected[a] - im;
            expected[b + 1] = expected[a + 1] - re;
            expected[a] += im;
            expected[a + 1] += re;
        }
        assert_eq!(got, expected);
    }
}

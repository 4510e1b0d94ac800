//! Transforms of the rows of a table, beside copying each row, calling the original and copying back.

use crate::hostile::Random;
use crate::kernels::{self, ErrorKind, Permutation};

type Rows = Vec<Vec<f32>>;

fn rows(count: usize, random: &mut Random) -> Rows {
    let mut row = |_| {
        let length = if random.below(16) == 0 { random.below(30) } else { 70 + random.below(9) };
        Vec::from_iter((0..length).map(|_| random.below(200) as f32 - 100.0))
    };
    (0..count).map(&mut row).collect()
}

/// Each row as far as `read` has an element, and no further than any call goes.
fn gathered(rows: &Rows, read: impl Fn(&[f32], usize) -> Option<f32>) -> Rows {
    rows.iter().map(|row| (0..40).map_while(|i| read(row, i)).collect()).collect()
}

/// `rows` with the first `lengths` of each of `copies` put back.
fn scattered(rows: &Rows, copies: &Rows, lengths: &[i32], write: impl Fn(&mut [f32], usize, f32)) -> Rows {
    let mut rows = rows.clone();
    for ((row, copy), length) in rows.iter_mut().zip(copies).zip(lengths) {
        (0..*length as usize).for_each(|i| write(row, i, copy[i]));
    }
    rows
}

/// Gives whether the call was good.
fn mix_planar(input: &Rows, out: &Rows, lengths: &[i32], stride: usize, offset: usize) -> bool {
    let samples = Vec::from_iter(input.iter().map(|row| Vec::from_iter(row.iter().map(|it| *it as i16))));
    let (count, mut got) = (lengths.len() as i32, out.clone());
    let result = kernels::mix_planar(&samples, &mut got, lengths, count, stride, offset);

    let input = gathered(input, |row, i| Some(row.get(stride * i)? * 0.5));
    let mut copies = gathered(out, |row, i| row.get(stride * i + offset).copied());
    let expected = kernels::mix(&input, &mut copies, lengths, count).ok();
    let expected = expected.map(|()| scattered(out, &copies, lengths, |row, i, it| row[stride * i + offset] = it));
    assert_eq!(result.ok().map(|()| got), expected);
    expected.is_some()
}

fn mix_mapped(input: &Rows, out: &Rows, lengths: &[i32], scales: &[f32]) -> bool {
    let (count, mut got) = (lengths.len() as i32, out.clone());
    let result = kernels::mix_mapped(input, &mut got, lengths, count, scales);

    let at = |i: usize| i / 3 * 5 + i % 3;
    let input = gathered(input, |row, i| Some(row.get(at(i))? - row.get(at(i + 1))?));
    let mut copies = gathered(out, |row, i| scales.get(i).and(row.get(i).copied()));
    let expected = kernels::mix(&input, &mut copies, lengths, count).ok();
    let expected = expected.map(|()| scattered(out, &copies, lengths, |row, i, it| row[i] = it * scales[i]));
    assert_eq!(result.ok().map(|()| got), expected);
    expected.is_some()
}

fn smooth_permuted(rows: &Rows, n: usize, stride: usize) -> bool {
    let order = Vec::from_iter((0..23).map(|i| i * 5 % 23));
    let (count, mut got, mut sums) = (rows.len(), rows.clone(), vec![0.0; rows.len() * stride]);
    let permutation = Permutation::new(order.clone()).unwrap();
    let result = kernels::smooth_permuted(&mut got, &mut sums, count as i32, n as i32, &permutation, stride);

    let mut copies = gathered(rows, |row, i| row.get(stride * *order.get(i)? as usize).copied());
    let mut dense = vec![0.0; count];
    let expected = kernels::smooth(&mut copies, &mut dense, count as i32, n as i32).ok().map(|()| {
        (scattered(rows, &copies, &vec![n as i32; count], |row, i, it| row[stride * order[i] as usize] = it), dense)
    });
    assert_eq!(result.ok().map(|()| (got, sums.into_iter().step_by(stride).collect())), expected);
    expected.is_some()
}

pub fn are_as_if_copied() {
    let (mut random, mut good) = (Random(11), [0; 3]);
    for _ in 0..600 {
        let (count, stride) = (random.below(5), 1 + random.below(3));
        let (input, out) = (rows(count, &mut random), rows(count, &mut random));
        let lengths = Vec::from_iter((0..count + random.below(10) / 9).map(|_| random.below(30) as i32));
        let scales = Vec::from_iter((0..25 + random.below(9)).map(|i| i as f32));
        good[0] += usize::from(mix_planar(&input, &out, &lengths, stride, random.below(4)));
        good[1] += usize::from(mix_mapped(&input, &out, &lengths, &scales));
        good[2] += usize::from(smooth_permuted(&input, 1 + random.below(25), stride));
    }
    assert!(good.iter().all(|good| (200..580).contains(good)), "{good:?}");

    let short = kernels::mix_planar(&[[1i16; 9]], &mut [[0.0; 4]], &[3], 1, 2, 0).unwrap_err();
    assert_eq!((short.kind(), short.needed(), short.given()), (ErrorKind::OutOfBounds, 5, 4));
    let overlap = kernels::mix_planar(&[[1i16; 9]], &mut [[0.0; 4]], &[3], 1, 0, 0).unwrap_err();
    assert_eq!(overlap.kind(), ErrorKind::Overlap);
    assert!(kernels::mix_planar(&[[1i16; 9]], &mut [[0.0; 4]], &[3], 1, 1 << 63, 0).is_err());
}

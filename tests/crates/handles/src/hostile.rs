//! Calls that C would not survive. Each is an `Err`, or gives what a model in Rust gives.

use std::cell::Cell;
use std::ops::Range;

use crate::kernels::{self, Cascade, Line, matrix};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

/// What a `Line` holds. `samples` is `None` once it is freed.
struct Model {
    samples: Option<Vec<f32>>,
    length: usize,
    at: usize,
    is_destroyed: bool,
}

impl Model {
    fn run(&mut self, input: &[f32], count: usize) -> Option<Vec<f32>> {
        let step = |i| {
            let held = self.samples.as_mut()?.get_mut(self.at)?;
            let old = std::mem::replace(held, *input.get(i)?);
            self.at = (self.at + 1).checked_rem(self.length)?;
            Some(old)
        };
        (0..count).map(step).collect()
    }
}

fn step(line: &mut Line, model: &mut Model, random: &mut Random) {
    let (size, is_live) = (random.below(9), model.samples.is_some());
    match random.below(16) {
        _ if model.is_destroyed => {
            assert!(line.run(&[1.0], &mut [0.0], 1).is_err() && line.length().is_err() && line.rest().is_err());
            assert!(line.destroy().is_err() && line.release().is_err() && line.resize(3).is_err());
        }
        0 => {
            assert_eq!(line.release().is_ok(), is_live);
            model.samples = None;
        }
        1 if size == 0 => {
            assert_eq!(line.destroy().is_ok(), is_live);
            model.is_destroyed = is_live;
        }
        1 | 2 => {
            line.lie(size as i32).unwrap();
            model.length = size;
        }
        3 => assert!(line.resize(-1).is_err()),
        4..8 => {
            assert_eq!(line.resize(size as i32).is_ok(), is_live);
            if is_live {
                *model = Model { samples: Some(vec![0.0; size]), length: size, at: 0, is_destroyed: false };
            }
        }
        _ => {
            let input = Vec::from_iter((0..size).map(|_| random.below(100) as f32));
            let (count, mut out) = (size + random.below(8) / 7, [0.0; 10]);
            let result = line.run(&input, &mut out, count as i32).map(|()| out[..count].to_vec());
            assert_eq!(result.as_ref().ok(), model.run(&input, count).as_ref());
            // After an `Err` the contents are anything, so both start again.
            if result.is_err() && line.resize(4).is_ok() {
                *model = Model { samples: Some(vec![0.0; 4]), length: 4, at: 0, is_destroyed: false };
            }
            let rest = model.samples.as_ref().and_then(|samples| samples.get(model.at..));
            assert_eq!(line.rest().ok(), rest);
        }
    }
}

/// Each sequence moves to another thread half way.
pub fn sequences(seeds: Range<u64>) {
    for seed in seeds {
        let (mut line, mut random) = (Line::new(3).unwrap(), Random(seed));
        let mut model = Model { samples: Some(vec![0.0; 3]), length: 3, at: 0, is_destroyed: false };
        (0..12).for_each(|_| step(&mut line, &mut model, &mut random));
        let rest = move || (0..12).for_each(|_| step(&mut line, &mut model, &mut random));
        std::thread::spawn(rest).join().unwrap();
    }
}

pub fn ragged_rows() {
    let mut random = Random(7);
    for _ in 0..2000 {
        let rows = random.below(20);
        let mut table = || Vec::from_iter((0..rows).map(|_| vec![1.0; 30 + random.below(12)]));
        let (mut input, mut out) = (table(), table());
        input.iter_mut().filter(|_| random.below(30) == 0).for_each(Vec::clear);
        let lengths = Vec::from_iter((0..rows + random.below(8) / 7).map(|_| random.below(33)));
        let fits = |(row, length): (usize, &usize)| {
            *length == 0 || (row < rows && input[row].len().min(out[row].len()) >= *length && !input[0].is_empty())
        };
        let is_valid = lengths.iter().enumerate().all(fits);
        let given = Vec::from_iter(lengths.iter().map(|length| *length as i32));
        assert_eq!(kernels::mix_fast(&input, &mut out, &given, given.len() as i32).is_ok(), is_valid);
        for (row, length) in out.iter().zip(lengths).filter(|_| is_valid) {
            assert!(row.iter().enumerate().all(|(at, value)| *value == if at < length { 3.0 } else { 1.0 }));
        }
    }
}

/// Gives all its elements the first time, and none after that.
struct Fickle<T>(Vec<T>, Cell<bool>);

impl<T> AsRef<[T]> for Fickle<T> {
    fn as_ref(&self) -> &[T] {
        if self.1.replace(true) { &[] } else { &self.0 }
    }
}

pub fn fickle_slices() {
    let square = matrix { rows: 2, cols: 2, data: Fickle(vec![1.0; 4], Cell::new(false)) };
    assert_eq!(kernels::trace(&square), Ok(2.0));
    assert!(kernels::trace(&square).is_err());

    let (rows, mut out) = ([Fickle(vec![1.0; 40], Cell::new(false))], [[0.0; 40]]);
    assert_eq!(kernels::mix_fast(&rows, &mut out, &[40], 1), Ok(()));
    assert!(kernels::mix_fast(&rows, &mut out, &[40], 1).is_err());

    let mut cascade = Cascade::new(Fickle(vec![8192, 0, 0, 0, 0], Cell::new(false)), 1).unwrap();
    let mut frames = [8, 16];
    (0..2).for_each(|_| cascade.run(&mut frames, 1).unwrap());
    assert_eq!(frames, [2, 4]);
}

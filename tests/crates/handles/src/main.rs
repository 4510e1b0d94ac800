//! Structs of slices, row tables and handles, used well and used badly.

#![deny(unsafe_code)]

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

mod counting;
mod hostile;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod stepping;
mod versions;
mod viewed_rows;

use kernels::{Cascade, Dice, Error, ErrorKind, Line, Scratch, Stack, layer, matrix, network, picture};

fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

fn structs() -> Result<(), Error> {
    let a = matrix { rows: 2, cols: 2, data: vec![1.0, 2.0, 3.0, 4.0] };
    let b = matrix { rows: 2, cols: 2, data: &[10.0; 4] };
    let mut sum = matrix { rows: 0, cols: 0, data: [0.0; 4] };
    kernels::add(&a, &b, &mut sum)?;
    assert_eq!(sum, matrix { rows: 2, cols: 2, data: [11.0, 12.0, 13.0, 14.0] });
    kernels::add_bytes(&matrix { rows: 1, cols: 2, data: [1u8, 99, 2] }, &b, &mut sum)?;
    assert_eq!((sum.rows, &sum.data[..2]), (1, &[11.0, 12.0][..]));
    assert_eq!(kernels::trace(&a)?, 5.0);

    let liar = kernels::add(&matrix { rows: 3, ..a.clone() }, &b, &mut sum).unwrap_err();
    assert_eq!((liar.parameter(), liar.needed(), liar.given()), (Some("a.data"), 6, 4));

    let planes = [[1u8, 2], [3, 4], [5, 6]];
    let mut photo = picture { width: 2, planes, gains: [1.0, 10.0, 100.0], weights: a, seen: 5 };
    assert_eq!(kernels::weigh(&mut photo)?, 5.0 + 110.0 + 1700.0);
    assert_eq!((photo.gains, photo.seen), ([1.0, 10.0, 0.0], 7));
    Ok(())
}

fn tables() -> Result<(), Error> {
    let (ragged, mut out) = ([&[1.0, 2.0][..], &[], &[3.0]], vec![vec![0.0; 2], vec![], vec![0.0]]);
    kernels::mix(&ragged, &mut out, &[2, 0, 1], 3)?;
    assert_eq!(out, [&[3.0, 5.0][..], &[], &[7.0]]);
    assert_eq!(kind(kernels::mix_fast(&ragged, &mut out, &[2, 0, 2], 3)), ErrorKind::OutOfBounds);
    assert!(kernels::mix_fast(&ragged, &mut out, &[2, 0, 1, 1], 4).is_err());

    let (mut a, mut b) = (vec![[1.0; 20]; 20], vec![[0.0; 20]; 20]);
    kernels::relax(&mut a, &mut b, 20, 2)?;
    assert_eq!((a[1][0], a[19][19], b[19][19]), (2.0, 4.0, 2.0));

    let mut layers = [layer { n: 2, w: vec![1.0, 2.0], total: 10.0 }, layer { n: 0, w: vec![], total: 1.0 }];
    kernels::total_each(&mut layers, 2)?;
    assert_eq!(layers.each_ref().map(|layer| layer.total), [13.0, 1.0]);
    assert_eq!(kernels::first_weights(&network { count: 2, layers: &layers })?, 101.0);
    assert!(kernels::first_weights(&network { count: 3, layers: &layers }).is_err());
    Ok(())
}

fn handles() -> Result<(), Error> {
    let (mut line, mut out) = (Line::new(2)?, [0.0; 3]);
    line.run(&[1.0, 2.0, 3.0], &mut out, 3)?;
    assert_eq!((out, line.rest()?, line.length()?), ([0.0, 0.0, 1.0], &[2.0][..], 2));
    line.run_left(&[4.0, 99.0, 5.0], &mut out, 2)?;
    assert_eq!(out, [2.0, 0.0, 3.0]);
    assert_eq!(kind(Line::new(0)), ErrorKind::InvalidPointer);
    Line::squaring()?.run(&[2.0, 3.0, 4.0], &mut out, 3)?;
    assert_eq!(out, [0.0, 4.0, 9.0]);

    // Each has its own globals and statics.
    let (mut one, mut other) = (Dice::new(1)?, Dice::new(1)?);
    assert_eq!([one.roll()?, one.roll()?, one.roll()?, other.roll()?], [3, 12, 48, 3]);

    let mut log = [0; 2];
    let mut stack = Stack::new(&mut log)?;
    assert_eq!(kind(stack.pop()), ErrorKind::InvalidPointer);
    (1..=3).try_for_each(|value| stack.push(value))?;
    assert_eq!((stack.sum()?, stack.pop()?, stack.sum()?), (6, 3, 3));
    drop(stack);
    assert_eq!(log, [2, 1]);
    Ok(())
}

fn a_cascade_allocates_and_locks_only_in_its_first_call() -> Result<(), Error> {
    let (halving, delaying) = ([8192, 0, 0, 0, 0, 8192, 0, 0, 0, 0], vec![0, 16384, 0, 0, 0, 0, 16384, 0, 0, 0]);
    let (mut cascade, mut scratch) = (Cascade::new(&halving, 2)?, Scratch::new());
    assert_eq!((cascade.new_status(), Cascade::new(&halving, 5)?.new_status()), (0, -1));
    let mut frames = vec![400; 2 * 5000];
    cascade.run_kept(&mut frames, 5000, &mut scratch)?;
    assert!(frames.iter().all(|sample| *sample == 100));
    cascade.tune(delaying)?;
    cascade.run_all(&mut frames[..6])?;
    assert_eq!(frames[..6], [200, 200, 400, 400, 100, 100]);

    let mut run = |counts: &[i32]| counts.iter().for_each(|count| cascade.run_kept(&mut frames, *count, &mut scratch).unwrap());
    assert_eq!(counting::allocations(|| run(&[5000, 1, 0, 2049, 4999])), 0);
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    {
        assert_eq!(stepping::waits(|| run(&[0, 1, 70])), 0);
        assert!(stepping::waits(|| drop(std::sync::Mutex::new(0).lock())) > 0);
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    // What the first thread and the first call set up stays.
    std::thread::spawn(kernels::isa).join().unwrap();
    hostile::sequences(0..1);
    let before = counting::live_bytes();
    structs()?;
    tables()?;
    handles()?;
    a_cascade_allocates_and_locks_only_in_its_first_call()?;
    hostile::sequences(1..300);
    hostile::ragged_rows();
    viewed_rows::are_as_if_copied();
    versions::leaves();
    versions::groups();
    versions::pairs();
    hostile::fickle_slices();
    assert_eq!(counting::live_bytes(), before, "memory was leaked");
    Ok(())
}

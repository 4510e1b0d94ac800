//! Calls the generated functions as a user would. `tests/crates.rs` builds and runs it.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
mod second {
    include!(concat!(env!("OUT_DIR"), "/second.rs"));
}

use kernels::{Error, ErrorKind, Permutation, sys};

fn names() -> Result<(), Error> {
    let mut out = [0.0; 2];
    kernels::read(&[1.0, 2.0], &mut out, 2, 10.0, 3, 4)?;
    assert_eq!(out, [17.0, 27.0]);
    kernels::r#match(&[1.0, 2.0], &mut out, 2, 10.0, 0, 0, &Permutation::new(vec![1, 0])?)?;
    assert_eq!(out, [20.0, 10.0]);
    assert_eq!([kernels::round(1.5)?, unsafe { sys::round(1.5) }], [1.75; 2]);
    assert_eq!(std::hint::black_box(1.5f64).round(), 2.0);
    assert_eq!([kernels::gained(3)?, unsafe { sys::gained(3) }], [7; 2]);
    assert_eq!([second::gained(3).unwrap(), unsafe { second::sys::gained(3) }], [302; 2]);
    Ok(())
}

fn types() -> Result<(), Error> {
    assert_eq!([kernels::norm(&[3.0, 4.0], 2)?, unsafe { sys::norm([3.0, 4.0].as_ptr(), 2) }], [5.0; 2]);
    assert_eq!(kernels::scalars(-1, 65535, -4, u64::MAX, true, -1, 5.5)?, -131100);
    assert_eq!(unsafe { sys::scalars(-1, 65535, -4, u64::MAX, true, -1, 5.5) }, -131100);
    assert_eq!(kernels::conjugate_times(&[[1.0, 2.0]], [3.0, 4.0])?, [11.0, -2.0]);
    assert_eq!(unsafe { sys::conjugate_times(&[1.0, 2.0], [3.0, 4.0]) }, [11.0, -2.0]);
    let mut out = [0.0];
    assert_eq!(kernels::biased(1.0, None, None)?, 1.0);
    assert_eq!([kernels::biased(1.0, Some(&[2.0]), Some(&mut out))?], out);
    assert_eq!(kernels::biased(1.0, Some(&[]), None).unwrap_err().parameter(), Some("bias"));
    Ok(())
}

fn unsafe_kernels() -> Result<(), Error> {
    assert_eq!(unsafe { [kernels::counted()?, kernels::counted()?] }, [1, 2]);
    let (mut a, mut b, mut sum) = ([1.0], [2.0], [0.0]);
    let mut rows = [a.as_mut_ptr(), b.as_mut_ptr()];
    assert_eq!(unsafe { kernels::first_of_rows(rows.as_mut_ptr(), 2, &mut sum)? }, rows[0].cast());
    assert_eq!(sum, [3.0]);
    Ok(())
}

fn errors() {
    let mut out = [0.0; 3];
    let error = kernels::read(&[1.0; 2], &mut out, 3, 1.0, 0, 0).unwrap_err();
    assert_eq!((error.kind(), out), (ErrorKind::OutOfBounds, [0.0; 3]));
    let boxed: Box<dyn std::error::Error + Send + Sync> = Box::new(error.clone());
    assert_eq!(boxed.to_string(), "read: `in` needs a length of at least 3, but has 2 (at names.c:7)");
}

/// Long enough to go to the pool, where the crate has one.
fn threads() -> Result<(), Error> {
    let mut x = vec![3.0; 1 << 21];
    kernels::squares_strided(&mut x, 1 << 20, 2)?;
    assert!(x.chunks(2).all(|pair| pair == [9.0, 3.0]));
    Ok(())
}

#[cfg(feature = "nd-array")]
fn arrays() -> Result<(), Error> {
    use kernels::arrays::{left_half_window, squares_strided};
    use ndarray::{Array2, array, s};

    let src = Array2::from_shape_fn((6, 8), |(y, x)| (10 * y + x) as f32);
    let mut dst = Array2::zeros((2, 4));
    left_half_window(src.slice(s![1..3, ..;2]), &mut dst, 4, 2, 2.0)?;
    assert_eq!(dst, array![[21.0, 25.0, 0.0, 0.0], [41.0, 45.0, 0.0, 0.0]]);

    let mut dst = Array2::zeros((4, 5));
    left_half_window(src.t(), dst.slice_mut(s![.., 1..3]).reversed_axes(), 4, 2, 1.0)?;
    assert_eq!(dst.slice(s![..2, ..]), array![[0.0, 1.0, 2.0, 0.0, 0.0], [0.0, 11.0, 12.0, 0.0, 0.0]]);

    // A third row, or a wider one, would lie between the view's first and last elements, but not in it.
    let before = dst.clone();
    let error = left_half_window(&src, dst.slice_mut(s![.., 1..3]).reversed_axes(), 4, 3, 1.0).unwrap_err();
    assert_eq!(error.to_string(), "left_half_window: `dst` has 2 x 4 elements, too few for these arguments");
    let error = left_half_window(&src, dst.slice_mut(s![.., ..1]), 4, 2, 1.0).unwrap_err();
    assert_eq!((error.kind(), &dst), (ErrorKind::Shape, &before));
    let error = left_half_window(src.slice(s![..;-1, ..]), &mut dst, 4, 2, 1.0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NegativeStride);

    // Strides of zero, and views with no element.
    let (row, mut dst) = (array![5.0, 6.0], Array2::zeros((2, 2)));
    left_half_window(row.broadcast((2, 2)).unwrap(), &mut dst, 2, 2, 1.0)?;
    left_half_window(array![1.0].broadcast((1 << 30, 1 << 30)).unwrap(), dst.slice_mut(s![.., 1..]), 1, 2, 1.0)?;
    assert_eq!(dst, array![[6.0, 0.0], [6.0, 0.0]]);
    for (w, h) in [(2, 3), (4, 1), (i32::MAX, i32::MAX)] {
        assert!(left_half_window(row.broadcast((2, 2)).unwrap(), &mut Array2::zeros((9, 9)), w, h, 1.0).is_err());
        assert!(left_half_window(&src, dst.slice_mut(s![..0, ..]), w, h, 1.0).is_err());
    }

    let mut x = array![[1.0, 2.0], [3.0, 4.0]];
    squares_strided(x.column_mut(1), 2)?;
    assert_eq!(x, array![[1.0, 4.0], [3.0, 16.0]]);
    assert_eq!(squares_strided(x.column_mut(0), 3).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

fn main() -> Result<(), Error> {
    names()?;
    types()?;
    unsafe_kernels()?;
    errors();
    let mut all = [1.0, 2.0, 3.0];
    kernels::documented(&mut all)?;
    assert_eq!(all, [2.0, 4.0, 6.0]);
    threads()?;
    #[cfg(feature = "nd-array")]
    arrays()?;
    println!("{}", kernels::isa());
    Ok(())
}

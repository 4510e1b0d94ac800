//! Prints what every target must give. `tests/vendor.rs` builds and runs it.

mod digests;

use digests::kernels;

fn main() {
    let (a, mut c) = ([1.0, 2.0, 3.0, 4.0], [0.0; 4]);
    if cfg!(feature = "sys") {
        unsafe { kernels::sys::product(a.as_ptr(), a.as_ptr(), c.as_mut_ptr(), 2) };
        assert_eq!(c, [7.0, 10.0, 15.0, 22.0]);
        assert_eq!(Ok(unsafe { kernels::sys::mixed(b"a, b".as_ptr(), 4) }), kernels::mixed(b"a, b", 4));
    }
    println!("{}", kernels::isa());
    digests::all().unwrap().iter().for_each(|digest| println!("{digest}"));
}

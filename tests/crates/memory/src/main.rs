//! Watches the heap and the stack of calls. `tests/memory.rs` builds and runs it.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

mod counting;

use counting::{allocations, live_bytes, with_limit};
use kernels::{ErrorKind, Scratch};

fn one_scratch_serves_every_variant() {
    let a = Vec::from_iter((0..200 * 200).map(|i| (i % 13) as f32 / 7.0));
    let (mut c, mut expected) = (vec![0.0; a.len()], vec![0.0; a.len()]);
    let (src, mut dst) = (vec![1000; 20_000], vec![0; 20_000]);
    let (before, mut scratch) = (live_bytes(), Scratch::new());
    let mut round = |share: i32| {
        allocations(|| {
            kernels::product_kept(&a, &a, &mut c, 2 * share, &mut scratch).unwrap();
            kernels::product(&a, &a, &mut expected, 2 * share).unwrap();
            kernels::cascade_left(&src, &mut dst, 2, 100 * share, &mut scratch).unwrap();
            assert_eq!(kernels::juggle_kept(100 * share, &mut scratch), Ok(1));
            assert!(c == expected && dst[..3] == [250, 0, 500]);
        })
    };
    assert!(round(100) > 0);
    assert_eq!([100, 99, 50, 3, 70, 100].map(round), [0; 6]);
    drop(scratch);
    assert_eq!(live_bytes(), before);
}

fn memory_comes_from_the_global_allocator() {
    let before = live_bytes();
    assert_eq!(allocations(|| assert_eq!(kernels::juggle(1000), Ok(1))), 3);
    let refused = with_limit(10_000, || kernels::juggle(1000));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Allocation);
    assert_eq!(live_bytes(), before);
}

fn threads_keep_their_scratch_too() {
    let (a, mut c, mut scratch) = (vec![1.0; 300 * 300], vec![0.0; 300 * 300], Scratch::new());
    rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
        kernels::product_parallel(&a, &a, &mut c, 300, &mut scratch).unwrap();
        // rayon's own allocations are small.
        let again = with_limit(4096, || kernels::product_parallel(&a, &a, &mut c, 300, &mut scratch));
        again.unwrap();
    });
    assert!(c.iter().all(|&sum| sum == 600.0));
}

fn no_call_overflows_its_thread() {
    for (kibibytes, reachable) in [(128, 300), (256, 2000), (2048, 5000)] {
        let calls = move || {
            assert_eq!(kernels::depth(reachable), Ok(unsafe { kernels::sys::depth(reachable) }));
            assert_eq!(kernels::depth(i32::MAX).unwrap_err().kind(), ErrorKind::Stack);
            assert_eq!(kernels::large_locals(5), Ok(15));
            assert_eq!(kernels::smaller_local_fast(&[1, 2], 3).unwrap_err().kind(), ErrorKind::OutOfBounds);
        };
        std::thread::Builder::new().stack_size(kibibytes << 10).spawn(calls).unwrap().join().unwrap();
    }
}

fn main() {
    kernels::isa();
    one_scratch_serves_every_variant();
    memory_comes_from_the_global_allocator();
    threads_keep_their_scratch_too();
    no_call_overflows_its_thread();
}

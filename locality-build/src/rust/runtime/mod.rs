//! The files that are copied into each generated module as text. Here they are compiled only to be
//! tested, against stand-ins for the C.

extern crate alloc;

mod bare;
#[allow(dead_code, reason = "the tests of handles run it with real C")]
mod blocks;
mod bools;
mod call;
mod cpu;
mod error;
mod heap;
#[path = "hosted.rs"]
mod machine;
mod permutation;
mod scratch;
mod strided;
mod threads;

mod isas {
    pub const ISAS: &[super::Feature] = &[("low", || true), ("middle", || true), ("high", || false)];
}

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use locality_core::ir::FaultKind;

use self::{bools::*, call::*, cpu::*, error::*, permutation::*};

/// Sums a slice, or fails with the status in its first word.
unsafe extern "C" fn sum(context: *mut Context, words: *const Word) -> c_int {
    unsafe {
        let status = *words.cast::<u64>() as c_int;
        let (x, length) = (*words.add(1).cast::<*const i32>(), *words.add(2).cast());
        if status != 0 {
            let fault = Fault { subject: c"x".as_ptr(), place: c"sum.c:3".as_ptr(), needed: 9, given: 8 };
            (*context).fault.write(fault);
        } else {
            let sum = if x.is_null() { -1 } else { std::slice::from_raw_parts(x, length).iter().sum() };
            **words.add(3).cast::<*mut i32>() = sum;
        }
        status
    }
}

fn words(status: u64, x: Parts) -> [Word; 4] {
    [Word::new(status), Word::address(x.address), Word::length(x.length), Word::RESULT]
}

fn call(function: &Function, status: u64, x: Parts) -> Result<i32, Error> {
    unsafe { function.call(Pool::SERIAL, words(status, x)) }
}

#[test]
fn a_float_starts_its_word() {
    let word = Word::float(1.5);
    assert_eq!(unsafe { (&raw const word).cast::<f32>().read() }, 1.5);
}

#[test]
fn a_call_gives_the_result() {
    let function = Function::new("sum", &[sum], &[]);
    assert_eq!(call(&function, 0, Parts::of(&[1, 2, 3])), Ok(6));
    assert_eq!(call(&function, 0, Parts::of_mut(&mut [4, 5])), Ok(9));
    assert_eq!(call(&function, 0, Parts::NULL), Ok(-1));
    let x = Parts::of(&[7, 8]);
    assert_eq!(unsafe { call_unchecked::<i32, 4>(sum, words(0, x)) }, 15);
}

#[test]
fn an_error_names_the_kernel_the_parameter_and_both_lengths() {
    let error = call(&Function::new("sum", &[sum], &[]), 1, Parts::NULL).unwrap_err();
    assert_eq!(error.to_string(), "sum: `x` needs a length of at least 9, but has 8 (at sum.c:3)");
    assert_eq!((error.kernel(), error.parameter(), error.needed(), error.given()), ("sum", Some("x"), 9, 8));
    let before = error.with_counts(-1, 8).to_string();
    assert_eq!(before, "sum: index -2 is before the start of `x`, of length 8 (at sum.c:3)");
}

#[test]
fn each_status_is_the_kind_of_the_same_name() {
    let function = Function::new("sum", &[sum], &[]);
    for fault in FaultKind::ALL {
        let kind = call(&function, fault as u64, Parts::NULL).unwrap_err().kind();
        assert_eq!(format!("{kind:?}"), format!("{fault:?}"));
    }
}

#[test]
fn a_missing_cpu_feature_is_an_error_on_every_call() {
    let function = Function::new("sum", &[sum], &[("avx", || true), ("avx9", || false)]);
    for _ in 0..2 {
        let error = call(&function, 0, Parts::NULL).unwrap_err();
        assert_eq!(error.to_string(), "sum: the kernel needs avx9, which this CPU lacks");
    }
}

#[test]
fn the_environment_lowers_the_isa_and_never_raises_it() {
    assert_eq!(["", "low", " LOW", "middle", "high", "other"].map(best_level), [1, 0, 0, 1, 1, 1]);
    assert_eq!(isa(), "middle");
}

#[test]
fn a_permutation_is_a_bijection() {
    assert_eq!(Permutation::new(vec![2, 0, 1]).unwrap().as_slice(), [2, 0, 1]);
    assert!(Permutation::new(Vec::new()).unwrap().is_empty());
    let refusal = |table| Permutation::new(table).unwrap_err().to_string();
    assert_eq!(refusal(vec![1, 1]), "Permutation::new: the table needs each of 0..2 once, but 1 is repeated");
    assert_eq!(
        refusal(vec![0, 2]),
        "Permutation::new: the table needs each of 0..2 once, but 2 is out of range"
    );
}

#[test]
fn parallel_for_runs_each_task_once_on_the_current_pool() {
    unsafe extern "C" fn task(data: *mut c_void, k: usize) {
        assert_eq!(rayon::current_num_threads(), 3);
        let runs = unsafe { &*data.cast::<[AtomicUsize; 50]>() };
        runs[k].fetch_add(1, Ordering::Relaxed);
    }
    let runs = [const { AtomicUsize::new(0) }; 50];
    rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| {
        let pool = threads::pool();
        assert_eq!(pool.threads, 3);
        unsafe { pool.parallel_for.unwrap()(runs.len(), task, (&raw const runs).cast_mut().cast()) };
    });
    assert_eq!(runs.map(AtomicUsize::into_inner), [1; 50]);
}

#[test]
fn a_view_spans_its_first_to_its_last_element() {
    use ndarray::{Array2, s};
    use strided::Strided;
    let layout = |it: Strided| [it.parts.length, it.rows, it.columns, it.pitch, it.stride];
    let mut array = Array2::<f32>::zeros((6, 10));
    assert_eq!(Strided::of(array.slice(s![1..4, 2..8;2])).map(layout), Some([25, 3, 3, 10, 2]));
    assert_eq!(Strided::of(array.slice(s![1..4, 2..7]).t()).map(layout), Some([25, 5, 3, 1, 10]));
    assert_eq!(Strided::of_mut(array.column_mut(3)).map(layout), Some([51, 1, 6, 51, 10]));
    assert_eq!(Strided::of(array.slice(s![2..2, ..])).map(layout), Some(layout(Strided::NONE)));
    assert_eq!(Strided::of(array.slice(s![..;-1, ..])).map(layout), None);
    assert_eq!(strided::backwards("f", "x").to_string(), "f: `x` has a negative stride");

    let short = call(&Function::new("sum", &[sum], &[]), 1, Parts::NULL).unwrap_err();
    let error = strided::in_shapes(short, &[("x", Strided::of(array.view()).unwrap())]);
    assert_eq!(error.to_string(), "sum: `x` has 6 x 10 elements, too few for these arguments");
}

#[test]
fn bool_fields_are_made_valid_and_no_other_byte_changes() {
    let mut structs = [[7u8, 7, 0], [7, 1, 200]];
    drop(unsafe { BoolFields::new(Parts::of_mut(&mut structs), 3, &[1, 2]) });
    assert_eq!(structs, [[7, 1, 0], [7, 1, 1]]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn features_are_found_without_std() {
    macro_rules! compare {
        ($($name:tt)*) => { $(assert_eq!(bare::has_x86_feature($name), is_x86_feature_detected!($name), $name);)* };
    }
    compare!("sse" "sse2" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "bmi1" "bmi2" "fma" "avx" "f16c" "avx2");
    compare!("avx512f" "avx512dq" "avx512bw" "avx512vl" "avx512vbmi");
    assert_eq!(best_level(bare::limit().as_ref()), 1);
}

#[test]
fn a_scratch_has_a_list_for_each_part_of_a_parallel_loop() {
    let mut scratch = scratch::Scratch::new();
    let part_count = |lists: *mut c_void| unsafe { lists.cast::<usize>().add(2).read() };
    assert_eq!([0, 2, 1].map(|threads| part_count(scratch.lists(threads))), [0, 16, 16]);
}

//! The hostile calls again, with the C under the address and undefined-behaviour sanitizers.

use std::process::Command;

use locality_core::interface::{CFile, Rewritten};

use locality_tests::harness::{Function, Library, Purpose, cpu_isas};
use locality_tests::{Snippet, TINY_MACHINE, assert_none, built, nest_recipe};

use crate::subject::{Subject, seed};
use crate::{failures, hostile};

const FLAGS: [&str; 2] = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];
/// Sanitized code is slow to compile, so a sample takes one kernel in so many.
const ODDS: usize = 8;

/// The address sanitizer must be loaded before the C library. Unless it was, this runs the test
/// again in a process that has it, and gives what that printed.
fn rerun_with_sanitizer(test: &str) -> Option<String> {
    if std::env::var_os("LOCALITY_SANITIZED").is_some() {
        // SAFETY: the one test of this process has started no thread.
        unsafe { std::env::remove_var("LD_PRELOAD") };
        return None;
    }
    let runtime = Command::new("gcc").arg("-print-file-name=libasan.so").output().unwrap().stdout;
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("sanitizers::{test}"), "--nocapture"])
        .env("LOCALITY_SANITIZED", "1")
        .env("CC", "gcc")
        .env("LD_PRELOAD", String::from_utf8(runtime).unwrap().trim())
        .env(
            "ASAN_OPTIONS",
            "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=256:symbolize=0",
        )
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    Some(printed)
}

fn sanitized(mut subject: Subject) -> Subject {
    subject.flags = FLAGS.map(String::from).to_vec();
    subject
}

#[test]
fn hostile_calls_trip_no_sanitizer() {
    if rerun_with_sanitizer("hostile_calls_trip_no_sanitizer").is_some() {
        return;
    }
    let folders = ["classic"].into_iter().chain(locality_kernels::IDIOMS);
    let subjects = folders.flat_map(|folder| Subject::all(&locality_kernels::manifest(folder)));
    let sampled = subjects.filter(|subject| subject.is_sampled(ODDS));
    assert_none(&failures(&sampled.map(sanitized).collect::<Vec<_>>(), |built| {
        hostile::survives(&built.function)
    }));
}

/// Takes all scratch from the heap, and makes every byte around it one that the sanitizer reports.
fn size_scratch_exactly(file: &mut CFile) -> bool {
    const HANDING_OUT: &str = "return zeroed ? ";
    const POISONING: &str =
        "void __asan_poison_memory_region(void *, size_t), __asan_unpoison_memory_region(void *, size_t);
        __asan_poison_memory_region(block + 1, block->allocated - sizeof *block);
        __asan_unpoison_memory_region(data, bytes);";
    let allocates = file.text.contains("= lc_acquire(");
    assert_eq!(allocates, allocates && file.text.contains(HANDING_OUT), "`lc_acquire` has changed");
    file.text = file.text.replace(HANDING_OUT, &format!("{POISONING}\n{HANDING_OUT}"));
    // As in `if ((uint64_t)t_len > sizeof t_stack / sizeof *t_stack)`.
    file.text = file.text.replace("> sizeof ", "+ 1 > 0 * sizeof ");
    allocates
}

/// On a tiny machine, sizes from 13 on reach their blocks, register tiles and tiles in time.
#[test]
fn restructured_nests_trip_no_sanitizer() {
    if rerun_with_sanitizer("restructured_nests_trip_no_sanitizer").is_some() {
        return;
    }
    let mut subjects = Subject::all(&locality_kernels::manifest("nests"));
    subjects.retain(|subject| subject.is_sampled(ODDS) || subject.name() == "matmul");
    for subject in subjects.into_iter().map(sanitized) {
        let mut project = subject.project(Some("{}"));
        project.target.machine = TINY_MACHINE;
        let mut generated = built(project.generate());
        let files = generated[0].rewritten.variants[0].files.iter_mut();
        let allocating = files.map(size_scratch_exactly).filter(|allocates| *allocates).count();
        assert!(allocating > 0 || subject.name() != "matmul", "the product packs nothing");
        let library = built(Library::load(&project, &generated, Purpose::Checking));
        let function = library.function("variant");
        for (size, isa) in
            [13, 37, 70].into_iter().flat_map(|size| function.isas().into_iter().map(move |isa| (size, isa)))
        {
            let case = function.case(&nest_recipe(subject.name(), size, seed())).unwrap();
            assert_eq!(case.verify(isa), Ok(()), "{}", subject.name());
        }
    }
}

/// Its one unproved access is to a local array, where no guard page can help.
const LOOKUP: &str = "
void lookup(const int *keys, int *out, int n) {
    int table[8];
    for (int i = 0; i < 8; i++) table[i] = n + i;
    for (int i = 0; i < n; i++) out[i] = table[keys[i] % 16];
}";

/// The function, without the checks of one array.
fn without_check(snippet: &Snippet, array: &str) -> Function {
    let project = built(snippet.project());
    let mut generated = built(project.generate());
    let Rewritten { variants, .. } = &mut generated[0].rewritten;
    let failure = format!("return lc_out_of_bounds(context, \"{array}\"");
    assert!(
        variants[0].files.iter().any(|file| file.text.contains(&failure)),
        "there is no check of `{array}`"
    );
    // The original keeps its check, since the inputs are found by calling it in this process.
    for file in &mut variants[0].files {
        file.text = file.text.replace(&failure, &failure["return ".len()..]);
    }
    built(Library::load(&project, &generated, Purpose::Checking)).functions.pop().unwrap()
}

#[test]
fn a_sanitizer_catches_a_check_that_was_removed() {
    if let Some(printed) = rerun_with_sanitizer("a_sanitizer_catches_a_check_that_was_removed") {
        return assert!(
            printed.contains("AddressSanitizer") || printed.contains("runtime error"),
            "{printed}"
        );
    }
    let mut snippet = Snippet::kernel(LOOKUP, "lookup", "{variant: {loops: none}}").isas(&cpu_isas()[..1]);
    snippet.options.flags = FLAGS.map(String::from).to_vec();
    assert_eq!(hostile::survives(snippet.library().function("variant")), Ok(()));
    assert!(hostile::survives(&without_check(&snippet, "table")).is_err());
}

#[test]
fn a_guard_page_catches_a_check_that_was_removed() {
    let c = "void pick(const int *table, int *keys, int n) { while (n-- > 0) keys[n] = table[keys[n]]; }";
    let snippet = Snippet::kernel(c, "pick", "{variant: {}}").isas(&cpu_isas()[..1]);
    assert_eq!(hostile::survives(snippet.library().function("variant")), Ok(()));
    let failure = hostile::survives(&without_check(&snippet, "table")).unwrap_err();
    assert!(failure.ends_with("crashed on an access outside its memory"), "{failure}");
}

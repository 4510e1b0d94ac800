//! What a call takes of the heap and the stack, as a user's crate sees it.

use locality_tests::user_crate::{UserCrate, succeeded};

#[test]
fn scratch_is_kept_and_no_stack_overflows() {
    let user = UserCrate::copy_of("tests/crates/memory", "memory");
    user.configure("2024", "[dependencies]\nrayon = \"1\"\n", &user.path_dependency(""));
    succeeded(user.cargo("run").env("RUSTFLAGS", "-Dwarnings"));
}

/// A static library without `std` builds only if it names an allocator or nothing needs one.
#[test]
fn without_std_a_program_needs_an_allocator_only_if_a_kernel_does() {
    let user = UserCrate::new("bare");
    let sections = "panic = \"abort\"\n\n[lib]\ncrate-type = [\"staticlib\"]\n";
    user.configure("2024", sections, &user.path_dependency(""));
    user.write(
        "src/lib.rs",
        "#![no_std]\n#![deny(warnings)]\ninclude!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));\n\
         #[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n",
    );
    user.write(
        "k.c",
        "typedef struct { float gain; } settings;\n\
         void scale(float *x, settings s, int n) { for (int i = 0; i < n; i++) x[i] *= s.gain; }\n\
         int last(int n) { int t[n]; for (int i = 0; i < n; i++) t[i] = i; return t[t[n - 1]]; }\n",
    );
    user.write("kernels.yaml", "std: false\nkernels: {scale: {source: k.c, variants: {fast: {}}}}");
    succeeded(&mut user.cargo("build"));
    user.write("kernels.yaml", "std: false\nkernels: {last: {source: k.c}}");
    let refusal = String::from_utf8(user.cargo("build").output().unwrap().stderr).unwrap();
    assert!(refusal.contains("no global memory allocator"), "{refusal}");
}

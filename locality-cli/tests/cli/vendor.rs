//! `locality vendor`.

use super::Folder;

const MANIFEST: &str = "kernels: {twice: {source: k.c}}";

#[test]
fn it_checks_and_then_replaces_only_its_own_folder() {
    let folder = Folder::new(&[("kernels.yaml", MANIFEST), ("k.c", "int twice(int x) { return 2 * x; }")]);
    std::fs::create_dir(folder.path("kernels.generated")).unwrap();
    folder.write("kernels.generated/mine.txt", "");
    folder.run("vendor").fails(1, "was not written by `locality vendor`");

    std::fs::remove_file(folder.path("kernels.generated/mine.txt")).unwrap();
    let printed = folder.run("vendor").ok();
    assert!(printed.contains("ok twice") && printed.ends_with("wrote kernels.generated\n"), "{printed}");

    folder.write("kernels.yaml", "kernels: {double_it: {source: k.c, function: twice}}");
    folder.run("vendor kernels.yaml").ok();
    let exists = |name: &str| folder.path(&format!("kernels.generated/iso/{name}_iso.c")).exists();
    assert!(exists("double_it") && !exists("twice"));
}

#[test]
fn it_writes_nothing_if_the_check_fails() {
    let folder = Folder::new(&[
        ("kernels.yaml", MANIFEST),
        ("k.c", "#include <stdlib.h>\nint twice(int x) { abort(); }"),
    ]);
    folder.run("vendor").fails(1, "no input was found");
    assert!(!folder.path("kernels.generated").exists());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn it_warns_of_a_kernel_that_builds_only_for_x86() {
    let c = "#include <xmmintrin.h>\nvoid twice(float *x) { _mm_storeu_ps(x, _mm_rcp_ps(_mm_loadu_ps(x))); }";
    Folder::new(&[("kernels.yaml", MANIFEST), ("k.c", c)]).run("vendor").fails(0, "builds only for x86");
}

//! What a crate author sees: the generated module, rebuilds, flags and failures, through Cargo.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use locality_tests::harness::cpu_isas;
use locality_tests::user_crate::{UserCrate, files_under, succeeded};

#[test]
fn the_generated_module_works_and_is_free_of_warnings() {
    let user = UserCrate::copy_of("tests/crates/api", "api");
    let sections = "[dependencies]\nndarray = { version = \"0.17\", optional = true }\n\
                    rayon = { version = \"1\", optional = true }\n\n\
                    [features]\nnd-array = [\"dep:ndarray\"]\nparallel = [\"dep:rayon\"]\n";
    user.configure("2024", sections, &user.path_dependency(""));
    let best = succeeded(user.cargo("run").arg("--all-features"));
    assert_eq!(best.trim(), cpu_isas().last().unwrap().name());
    for isa in cpu_isas() {
        assert_eq!(
            succeeded(Command::new(user.program()).env("LOCALITY_ISA", isa.name())).trim(),
            isa.name()
        );
    }

    let mut doc = user.cargo("doc");
    succeeded(
        doc.args(["--all-features", "--no-deps", "--document-private-items"])
            .env("RUSTDOCFLAGS", "-Dwarnings"),
    );

    // The module again, as the unused part of a program and as the API of a strict library.
    let module = out_dir(&user, &["--all-features"]).join("kernels.rs");
    let text = fs::read_to_string(&module).unwrap();
    assert!(text.contains("/// Doubles x\\[i\\] for i") && text.contains("/// Doubles all of `x`.\n"));
    user.write("doctests.rs", format!("include!({module:?});"));
    let mut doctests = Command::new("rustdoc");
    doctests.current_dir(user.path("")).args(["--test", "doctests.rs", "--edition", "2024"]);
    assert!(succeeded(&mut doctests).contains("running 0 tests"));
    let lints = "#![deny(missing_docs, unsafe_code, missing_debug_implementations, unused_results, clippy::pedantic)]";
    let roots = [
        ("bin", format!("mod kernels {{ include!({module:?}); }}\nfn main() {{}}")),
        ("lib", format!("//! A library.\n{lints}\ninclude!({module:?});")),
    ];
    let dependencies = user.program().with_file_name("deps");
    for (edition, (kind, text)) in
        ["2021", "2024"].iter().flat_map(|edition| roots.iter().map(move |root| (edition, root)))
    {
        user.write("root.rs", text);
        for features in [&[][..], &[("nd-array", "ndarray"), ("parallel", "rayon")]] {
            let mut clippy = Command::new("clippy-driver");
            clippy.current_dir(user.path("")).args(["root.rs", "--edition", edition, "--crate-type", kind]);
            clippy.args(["--emit=metadata", "-Dwarnings", "-L"]).arg(&dependencies);
            for (feature, name) in features {
                let is_it = |path: &PathBuf| path.to_string_lossy().contains(&format!("/lib{name}-"));
                let library = files_under(&dependencies).into_iter().rfind(is_it).unwrap();
                clippy
                    .arg(format!("--cfg=feature=\"{feature}\""))
                    .arg(format!("--extern={name}={}", library.display()));
            }
            succeeded(&mut clippy);
        }
    }
}

/// The flags that the C is preprocessed with decide the Rust types too.
#[test]
fn structs_cross_with_the_layout_of_the_c() {
    let user = UserCrate::copy_of("tests/crates/structs", "structs");
    user.configure("2024", "", &user.path_dependency(", features = [\"bindgen\"]"));
    let flags = "-include include/config.h -D COUNT=short -I include";
    succeeded(user.cargo("run").env("CFLAGS", flags).env("RUSTFLAGS", "-Dwarnings"));
}

/// Builds the crate, and finds where its build script wrote.
fn out_dir(user: &UserCrate, arguments: &[&str]) -> PathBuf {
    let messages = succeeded(user.cargo("build").args(arguments).arg("--message-format=json"));
    let ours = messages
        .lines()
        .rfind(|line| line.contains("\"build-script-executed\"") && line.contains("_kernels\""));
    ours.unwrap().split("\"out_dir\":\"").nth(1).unwrap().split('"').next().unwrap().into()
}

fn write_script(user: &UserCrate, name: &str, body: &str) -> PathBuf {
    let path = user.parent.path().join(name);
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Two kernels, of which `one` takes its value from a header.
fn two_kernels(name: &str) -> UserCrate {
    let user = UserCrate::new(name);
    user.write(
        "kernels.yaml",
        "include_dirs: en-têtes\nkernels:\n  one: {source: un é.c}\n  two: {source: two.c}\n",
    );
    user.write("en-têtes/value.h", "#define VALUE 1\n");
    user.write("un é.c", "#include <value.h>\nint one(void) { return VALUE; }\n");
    user.write("two.c", "#ifndef TWO\n#define TWO 2\n#endif\nint two(void) { return TWO; }\n");
    user.write_main("print!(\"{} {}\", kernels::one().unwrap(), kernels::two().unwrap());");
    user
}

#[test]
fn only_what_changed_is_built_again() {
    let user = two_kernels("rebuilds");
    let log = user.parent.path().join("log");
    let logging = format!("echo \"$@\" >> '{}'\nexec cc \"$@\"", log.display());
    let compilers = ["first-cc", "second-cc"].map(|name| write_script(&user, name, &logging));
    // What the program prints, and the kernels that were compiled; `None` if the script did not run.
    let build = |compiler: usize, flags: &str| {
        fs::write(&log, "").unwrap();
        let printed = succeeded(user.cargo("run").env("CC", &compilers[compiler]).env("CFLAGS", flags));
        let log = fs::read_to_string(&log).unwrap();
        let compiles = |kernel: &&str| {
            log.lines().any(|run| run.contains(" -c ") && run.contains(&format!("_{kernel}_")))
        };
        (
            printed,
            (!log.is_empty()).then(|| Vec::from_iter(["one", "two"].into_iter().filter(compiles)).join(" ")),
        )
    };
    let outcome = |printed: &str, compiled: Option<&str>| (printed.to_owned(), compiled.map(String::from));

    assert_eq!(build(0, ""), outcome("1 2", Some("one two")));
    user.write("notes.txt", "nothing that the build reads");
    user.write("en-têtes/unused.h", "");
    assert_eq!(build(0, ""), outcome("1 2", None));
    user.write("en-têtes/value.h", "#define VALUE 10\n");
    assert_eq!(build(0, ""), outcome("10 2", Some("one")));
    user.write("two.c", "#ifndef TWO\n#define TWO 20\n#endif\nint two(void) { return TWO; }\n");
    assert_eq!(build(0, ""), outcome("10 20", Some("two")));
    user.write(
        "two.c",
        "#ifndef TWO\n#define TWO 20\n#endif\nint two(void) { return TWO; } // Of no function.\n",
    );
    assert_eq!(build(0, ""), outcome("10 20", Some("")));
    let manifest = fs::read_to_string(user.path("kernels.yaml")).unwrap();
    user.write("kernels.yaml", format!("# A new first line.\n{manifest}"));
    assert_eq!(build(0, ""), outcome("10 20", Some("")));
    user.write("kernels.yaml", manifest.replace("un é.c}", "un é.c, variants: {one_fast: {}}}"));
    assert_eq!(build(0, ""), outcome("10 20", Some("one")));
    assert_eq!(build(0, "-DTWO=200"), outcome("10 200", Some("two")));
    assert_eq!(build(1, "-DTWO=200"), outcome("10 200", Some("one two")));
    assert_eq!(build(1, "-DTWO=200"), outcome("10 200", None));
}

#[test]
fn an_edit_to_a_shared_file_reaches_the_kernels_that_use_it() {
    let user = UserCrate::new("shared-file");
    user.write("kernels.yaml", "kernels: {one: {source: both.c}, two: {source: both.c}}");
    user.write_main("print!(\"{} {}\", kernels::one().unwrap(), kernels::two().unwrap());");
    let source = "static int helper(void) { return 1; }\nint one(void) { return helper(); }\nint two(void) { return 2; }";
    for (from, to, printed) in
        [("", "", "1 2"), ("1", "10", "10 2"), ("return 2", "return 5 + helper()", "1 6")]
    {
        user.write("both.c", source.replace(from, to));
        assert_eq!(user.run(), printed);
    }
    for comment in ["Before.", "After."] {
        user.write("both.c", source.replace("int two", &format!("/* {comment} */ \nint two")));
        assert!(fs::read_to_string(out_dir(&user, &[]).join("kernels.rs")).unwrap().contains(comment));
    }
}

#[test]
fn one_job_runs_one_compiler_at_a_time() {
    let user = two_kernels("one-job");
    let alone = format!(
        "mkdir '{0}' || exit 1\ncc \"$@\"; status=$?\nrmdir '{0}'; exit $status",
        user.parent.path().join("running").display()
    );
    succeeded(user.cargo("build").arg("--jobs=1").env("CC", write_script(&user, "lone-cc", &alone)));
}

#[test]
fn a_killed_build_is_followed_by_a_good_one() {
    let user = two_kernels("killed");
    let armed = user.parent.path().join("armed");
    let half_way = format!(
        "for last; do :; done\ncase \"$*\" in *_two_*' -o '*) if rm '{}'; then\n\
         echo 'half an object' > \"$last\"; kill -9 $PPID; exit 1; fi;; esac\nexec cc \"$@\"",
        armed.display()
    );
    let compiler = write_script(&user, "fatal-cc", &half_way);
    fs::write(&armed, "").unwrap();
    let killed = user.cargo("build").env("CC", &compiler).output().unwrap();
    assert!(String::from_utf8_lossy(&killed.stderr).contains("SIGKILL"));
    assert_eq!(succeeded(user.cargo("run").env("CC", &compiler)), "1 2");
}

#[test]
fn each_run_writes_the_same_bytes_and_only_in_its_folder() {
    let user = two_kernels("repeatable");
    let out = out_dir(&user, &[]);
    let written =
        || Vec::from_iter(files_under(&out).into_iter().map(|file| (fs::read(&file).unwrap(), file)));
    let (first, own_files) = (written(), files_under(user.parent.path()));

    fs::remove_dir_all(&out).and_then(|()| fs::create_dir(&out)).unwrap();
    user.write("two.c", fs::read(user.path("two.c")).unwrap());
    succeeded(user.cargo("build").env("TMPDIR", user.parent.path().join("absent")).arg("--jobs=1"));
    assert!(written() == first, "the second run wrote other bytes");
    assert_eq!(files_under(user.parent.path()), own_files);
}

#[test]
fn crates_with_the_same_names_each_call_their_own() {
    let library = two_kernels("namesake-library");
    library.write("en-têtes/value.h", "#define VALUE 7\n");
    library.write("src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));\n");
    let user = two_kernels("namesake");
    let dependency =
        format!("[dependencies]\nnamesake-library = {{ path = '{}' }}\n", library.path("").display());
    user.configure("2021", &dependency, &user.path_dependency(""));
    user.write_main(
        "print!(\"{:?}\", [kernels::one().unwrap(), namesake_library::one().unwrap()]);
         print!(\"{:?}\", unsafe { [kernels::sys::one(), namesake_library::sys::one()] });",
    );
    assert_eq!(user.run(), "[1, 7][1, 7]");
}

/// Nix runs each build script with `OUT_DIR=target/build/NAME.out`.
#[test]
fn symbols_differ_where_crates_share_the_folder_above_their_output() {
    let user = two_kernels("shared-parent");
    let messages = succeeded(user.cargo("build").arg("--message-format=json"));
    let is_script = |line: &&str| line.contains("build-script-build") && line.contains("/shared-parent-");
    let artifact = messages.lines().find(is_script).unwrap();
    let script = artifact.split("\"filenames\":[\"").nth(1).unwrap().split('"').next().unwrap();
    let library = |(folder, version): (&str, &str)| {
        let out_dir = user.parent.path().join("build").join(folder);
        let mut command = Command::new(script);
        command.current_dir(user.path("")).env("OUT_DIR", out_dir).env("CARGO_PKG_VERSION", version);
        succeeded(&mut command).lines().last().unwrap().to_owned()
    };
    let libraries = BTreeSet::from([("a.out", "1.0.0"), ("b.out", "1.0.0"), ("a.out", "2.0.0")].map(library));
    assert!(libraries.len() == 3 && libraries.iter().all(|line| line.contains("link-lib")), "{libraries:?}");
}

#[test]
fn the_flags_of_the_environment_change_no_result() {
    let user = UserCrate::copy_of("tests/crates/exact", "flags");
    let plain = user.run();
    assert_eq!(
        plain.lines().collect::<BTreeSet<_>>().len(),
        1,
        "the variant differs from the original:\n{plain}"
    );
    user.write("forced.h", "static const int forced = 1;\n");
    let files = files_under(user.parent.path());
    let flags = "-Ofast -ffast-math -march=native -ffp-contract=fast -fsingle-precision-constant \
                 -g3 -MMD -include forced.h -Dcontext=1";
    assert_eq!(
        succeeded(user.cargo("run").env("CFLAGS", flags).env("RUSTFLAGS", "-Ctarget-cpu=native")),
        plain
    );
    assert_eq!(files_under(user.parent.path()), files);
}

#[test]
fn a_failure_is_a_message_and_never_a_panic() {
    let user = two_kernels("failures");
    let failure = |command: &mut Command| {
        let text = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(text.contains("exit status: 1") && !text.contains("panicked"), "{text}");
        text
    };
    let missing = failure(user.cargo("build").env("CC", "no-such-compiler"));
    assert!(
        missing.contains("`no-such-compiler` cannot be started") && missing.contains("apt install gcc"),
        "{missing}"
    );
    let other = write_script(
        &user,
        "other-cc",
        "case \"$*\" in *-dM*) echo '#define __TINYC__ 927';; *) exit 1; esac",
    );
    let unsupported = failure(user.cargo("build").env("CC", other));
    assert!(
        unsupported.contains("is not gcc 10, clang 12") && unsupported.contains("apt install gcc"),
        "{unsupported}"
    );

    user.write(
        "kernels.yaml",
        "kernels:\n  one: {source: un é.c}\n  twoo: {source: two.c, variants: {v: {mth: fast}}}\n",
    );
    let all = failure(&mut user.cargo("build"));
    for part in ["1 | #include <value.h>", "did you mean `two`?", "did you mean `math`?"] {
        assert!(all.contains(part), "{all}");
    }

    let needs_crates = "ndarray: true\nkernels: {two: {source: two.c, variants: {one: {threads: true}}}}";
    user.write("kernels.yaml", needs_crates);
    let missing = String::from_utf8(user.cargo("build").output().unwrap().stderr).unwrap();
    assert!(missing.contains("cargo add rayon") && missing.contains("cargo add ndarray"), "{missing}");
}

//! `locality check` and `locality bench`.

use std::os::unix::fs::PermissionsExt;

use crate::Folder;

const SOURCE: &str = "
#include <assert.h>
#include <math.h>
void wave(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = sinf(x[i]); }
int picky(int key) { assert(key == 4242); return 1; }
";

const MANIFEST: &str = "
kernels:
  wave:
    source: wave.c
    variants:
      wave_strided:
        transforms:
          - stride: x
  picky:
    source: wave.c
";

fn folder() -> Folder {
    Folder::new(&[("wave.c", SOURCE), ("kernels.yaml", MANIFEST)])
}

/// With a compiler that makes the variant call `function` where it should call `sinf`.
fn broken(function: &str) -> Folder {
    let folder = folder();
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *_wave_strided_*) exec cc -Dsinf={function} \"$@\";; esac\nexec cc \"$@\"\n"
    );
    folder.write("faulty-cc", &script);
    std::fs::set_permissions(folder.path("faulty-cc"), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

#[test]
fn check_asks_for_a_scalar_that_it_cannot_guess() {
    let folder = folder();
    let run = folder.run("check");
    assert_eq!(run.code, 1);
    assert!(run.stdout.contains("ok wave_strided: "), "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains("unchecked picky: ") && run.stderr.contains("`sizes: "));
    assert!(!(run.stdout + &run.stderr).contains('\x1b'), "a pipe gets no colour");

    assert_eq!(folder.run("check picky --set key=4242").code, 0);
    folder.write("kernels.yaml", &format!("{MANIFEST}    sizes: {{key: 4242}}\n"));
    let json = folder.run("check kernels.yaml picky --json").json();
    assert_eq!((&json["passed"], &json["functions"][0]["status"]), (&true.into(), &"passed".into()));
}

#[test]
fn check_reports_a_variant_that_is_wrong() {
    let folder = broken("cosf");
    let run = folder.run("check wave");
    assert_eq!(run.code, 1);
    assert!(run.stdout.contains("ok wave: "), "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains("FAILED wave_strided: wave_strided(x[1], y[1], n=1, "), "{}", run.stdout);
    assert!(run.stdout.contains("y[0] is "), "{}", run.stdout);
    assert_eq!(folder.run("bench wave_strided --set n=100").code, 1, "a wrong variant is not timed");
}

#[test]
fn check_outlives_a_variant_that_crashes() {
    let folder = broken("abort");
    let run = folder.run("check wave --json");
    let variant = &run.json()["functions"][1];
    assert_eq!((run.code, &variant["status"]), (1, &"failed".into()));
    assert!(variant["detail"].as_str().unwrap().contains("crashed"));
}

#[test]
fn mistakes_are_named_and_have_their_own_status() {
    let folder = folder();
    for (arguments, code, message) in [
        ("check wave_stride", 1, "did you mean `wave_strided`?"),
        ("check picky --set kye=1", 1, "did you mean `key`?"),
        ("check missing.yaml", 1, "missing.yaml"),
        ("bench --set n", 2, "expected NAME=VALUE"),
        ("bench --set n=many", 2, "`many` is not a number"),
    ] {
        folder.run(arguments).fails(code, message);
    }
}

#[test]
fn mistakes_in_the_manifest_and_in_the_c_come_in_one_run() {
    let folder = folder();
    folder.write("kernels.yaml", &MANIFEST.replace("picky", "pikcy").replace("stride:", "strde:"));
    let run = folder.run("check");
    run.fails(1, "did you mean `stride`?");
    run.fails(1, "did you mean `picky`?");
    folder.run("check wave_strided").fails(1, "did you mean `stride`?");
}

#[test]
fn bench_times_the_given_sizes_and_other_strategies() {
    let json = folder().run("bench wave_strided --set n=1000,x_stride=2 --tune --json").json();
    let variant = &json["functions"][1];
    assert_eq!(variant["arguments"], "(x[1999], y[1000], n=1000, x_stride=2)");
    assert_eq!(variant["bytes"], 4 * 2999);
    for key in ["seconds", "copy_then_call_seconds", "speedup", "bandwidth_share"] {
        assert!(variant[key].as_f64().unwrap() > 0.0, "{key}");
    }
    let tried: Vec<&str> =
        variant["tuning"].as_array().unwrap().iter().filter_map(|it| it["lines"][0].as_str()).collect();
    assert!(tried.iter().any(|line| line.starts_with("strategy: ")), "{tried:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_environment_lowers_the_isa_that_is_timed() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_locality"));
    command.env("LOCALITY_ISA", "sse2");
    let json = folder().run_other(command, "bench wave_strided --set n=10 --json").json();
    assert_eq!(json["functions"][1]["isa"], "sse2");
}

#[test]
fn check_finds_inputs_for_a_transposed_output_and_for_negative_indices() {
    let folder = folder();
    let c = "void slope(const float *x, float *y, int w, int h) {
        for (int r = 0; r < h; r++)
            for (int c = 0; c < w; c++) y[r * w + c] = x[r * w + c] - x[r * w + c - 1];
    }";
    folder.write("slope.c", c);
    let transforms = "[offset: x, stride: y, blockstride_2d: {buffers: y, pitch: 1}]";
    let variants = format!("{{turned: {{transforms: {transforms}}}}}");
    folder.write("kernels.yaml", &format!("kernels: {{slope: {{source: slope.c, variants: {variants}}}}}"));
    let run = folder.run("check");
    assert!(run.stdout.contains("skipped slope: ") && run.stdout.contains("ok turned: "), "{}", run.stdout);
    assert_eq!(run.code, 0);
}

#[test]
fn guesses_that_do_not_suit_a_kernel_are_no_failure() {
    let c = "#include <assert.h>
    void bytes(const float *x, unsigned char *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] * 255; }
    int shifted(const int *x, int n) { return x[0] >> (n + 30); }
    float last(const float *x, unsigned n) { assert(n >= 64 && (n & (n - 1)) == 0); return x[n - 1]; }
    float grown(const float *x) { float v = x[0]; while (v < 1) v *= 2; return v; }";
    let kernels = ["bytes", "shifted", "last", "grown"].map(|name| format!("{name}: {{source: k.c}}"));
    let folder =
        Folder::new(&[("k.c", c), ("kernels.yaml", &format!("kernels: {{{}}}", kernels.join(", ")))]);
    assert_eq!(folder.run("check").ok().matches(" ok ").count(), 4);
    folder.run("bench bytes --set n=100").ok();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn peers_build_the_source_with_their_own_macros_for_the_isa_that_is_timed() {
    let c = "#ifdef __SSE3__\n#error too new\n#endif\n#include \"wave.c\"\n";
    let folder = folder();
    folder.write("old.c", c);
    folder.write("kernels.yaml", &MANIFEST.replace("wave.c", "old.c"));
    let bench = |isa: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_locality"));
        command.env("LOCALITY_ISA", isa);
        let run = folder.run_other(command, "bench wave_strided --set n=100 --peers --time 1 --json");
        (run.json()["functions"][1].clone(), run.stderr)
    };
    let (variant, _) = bench("sse2");
    let peers = variant["peers"].as_array().unwrap();
    assert_eq!((&peers[0]["compiler"], &peers[0]["flags"]), (&"gcc".into(), &"-O3 -march=x86-64".into()));
    let least = peers.iter().map(|peer| peer["seconds"].as_f64().unwrap()).fold(f64::INFINITY, f64::min);
    let expected = least / variant["seconds"].as_f64().unwrap();
    assert!((variant["speedup_over_peers"].as_f64().unwrap() / expected - 1.0).abs() < 1e-9);

    let (variant, warnings) = bench("");
    assert!(warnings.contains("`gcc -O3 -march=native` cannot build `wave`"), "{warnings}");
    assert_eq!(variant["peers"][0]["flags"], "-O3");
}

#[test]
fn an_array_that_cannot_be_guessed_is_given() {
    let c = "#include <assert.h>
    void staged(float *x, const int *plan) { assert(plan[0] * plan[1] == 391); for (int i = 0; i < plan[2]; i++) x[i]++; }";
    let manifest = |more: &str| format!("kernels: {{staged: {{source: k.c, {more}}}}}");
    let plan = "\u{feff}17, 23\r\n30 0\r\n";
    let folder =
        Folder::new(&[("k.c", c), ("kernels.yaml", &manifest("")), ("plan.txt", plan), ("bad.txt", "1 x")]);
    folder.run("check").fails(1, "--data plan=");
    folder.run("check --data plan=17,23,5").ok();
    folder.run("check --data pln=1").fails(1, "did you mean `plan`?");
    folder.run("check --data plan=bad.txt").fails(1, "`x` is not a number");
    for (data, arguments) in [("[23, 17]", "(x[23], plan[4])"), ("plan.txt", "(x[30], plan[4])")] {
        folder.write("kernels.yaml", &manifest(&format!("data: {{plan: {data}}}")));
        assert_eq!(folder.run("bench --json --time 1").json()["functions"][0]["arguments"], arguments);
    }
}

#[test]
fn a_compiler_behind_a_wrapper_gets_no_folder_that_goes_away() {
    let folder = folder();
    folder.write("sccache", "#!/bin/sh\necho \"$TMPDIR $*\" >> log\nexec \"$@\"\n");
    std::fs::set_permissions(folder.path("sccache"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_locality"));
    command.env("CC", format!("{} cc", folder.path("sccache").display())).env("TMPDIR", folder.0.path());
    folder.run_other(command, "check picky --set key=4242").ok();
    let (log, own) = (folder.read("log"), format!("{} ", folder.0.path().display()));
    assert!(log.lines().all(|line| line.starts_with(&own)) && !log.contains("-fcx-limited-range"), "{log}");
}

#[test]
fn every_command_takes_the_builtin_math_functions() {
    let folder = folder();
    folder.write("kernels.yaml", "kernels: {wave: {source: wave.c, variants: {ours: {libm: builtin}}}}");
    assert!(folder.run("check ours").ok().contains("ok ours: "));
    assert!(folder.run("bench ours --set n=100 --time 1").ok().contains("ours "));
    let explained = folder.run("explain ours --set n=100").ok();
    assert!(explained.contains(" takes the "), "{explained}");
}

#[test]
fn a_handle_with_sizes_is_explained_and_timed_beside_its_peers() {
    let c = "#include <assert.h>
    #include <stdlib.h>
    typedef struct { float *gains; } mixer;
    mixer *mixer_new(int n) { mixer *m = malloc(sizeof *m); m->gains = calloc(n, sizeof(float)); return m; }
    void mix(mixer *m, float *x, int *left) {
        assert(*left == 50);
        for (; *left > 0; --*left) x[*left - 1] += m->gains[*left - 1];
    }";
    let manifest =
        "handles: {Mixer: {source: k.c, new: mixer_new, sizes: {n: 50, left: 50}, methods: {mix: mix}}}";
    let folder = Folder::new(&[("k.c", c), ("kernels.yaml", manifest)]);
    assert!(folder.run("explain").ok().contains("Mixer_mix"));
    let json = folder.run("bench --peers --time 1 --json").json();
    let method = &json["sequences"][0];
    assert_eq!((&method["name"], &method["arguments"]), (&"Mixer_mix".into(), &"(n=50) then ()".into()));
    assert_eq!(method["peers"].as_array().unwrap().last().unwrap()["flags"], "-O3");
}

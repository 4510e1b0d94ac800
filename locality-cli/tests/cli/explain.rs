//! `locality explain`.

use serde_json::Value;

use crate::Folder;

const SOURCE: &str = "
void product(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j]; /* </pre><script> */
}
float lookup(const float *table, const int *at, int n) { float s = 0; for (int i = 0; i < n; i++) s += table[at[i]]; return s; }
";

/// A manifest in which the variant `fast` has these keys.
fn folder(keys: &str) -> Folder {
    let keys = keys.replace('\n', "\n        ");
    let manifest = format!(
        "machine: {{l1: 4K, l2: 256K, l3: 8M}}\nkernels:\n  lookup: {{source: k.c}}\n  product:\n    source: k.c\n    \
         variants:\n      fast:\n        transforms: [prescale: a]\n        {keys}\n"
    );
    Folder::new(&[("kernels.yaml", &manifest), ("k.c", SOURCE)])
}

fn fast(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("explain fast --json {arguments}")).json()["functions"][0].take()
}

#[test]
fn it_tells_the_signature_the_checks_and_the_decisions() {
    let text = folder("loops: [interchange: [i, k, j]]").run("explain").ok();
    for expected in [
        "k.c:7: an access to `table` is checked here",
        "fn fast(a: &[f32], b: &[f32], c: &mut [f32], n: i32, a_prescale: f32) -> Result<(), Error>",
        "    b: n * n\n",
        "`a` is ",
        "flow dependence from `c[i * n + j]`",
        "    loops:\n      - interchange: [i, k, j]\n",
        "estimate with n = 1000",
    ] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
}

#[test]
fn the_steps_pasted_back_give_the_same_code() {
    let automatic = folder("");
    let report = fast(&automatic, "");
    let estimate = |key: &str| report["estimate"][key].as_f64().unwrap();
    assert!(estimate("misses_after") < estimate("misses_before") / 2.0, "{report:#}");
    let pasted = folder(report["loops"].as_str().unwrap());
    for isa in ["sse2", "avx512"] {
        let [first, second] =
            [&automatic, &pasted].map(|it| fast(it, &format!("--c --isa {isa}"))["c"].take());
        assert!(first.is_string() && first == second, "the code for {isa} differs");
    }
}

#[test]
fn the_page_stands_alone_and_shows_the_source_as_text() {
    let folder = folder("loops: [interchange: [i, k, j]]");
    folder.run("explain fast --set n=20 --html page.html").ok();
    let page = folder.read("page.html");
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;") && !page.contains("<script") && !page.contains("http")
    );
    assert_eq!(page.matches("<svg").count(), 6, "three arrays, before and after");
    folder.run("explain --html kernels.yaml").fails(2, "ends in .html");
}

#[test]
fn it_claims_nothing_of_c_that_is_called_as_it_is() {
    let c = "int calls; void fill(float *out, int n) { calls++; while (n--) out[n] = 1; }";
    let manifest = "kernels: {fill: {source: k.c, unsafe: true}}";
    let text = Folder::new(&[("kernels.yaml", manifest), ("k.c", c)]).run("explain").ok();
    assert!(text.contains("none: the C is called as it is") && !text.contains("lengths"), "{text}");
}

#[test]
fn it_speaks_of_the_users_names_and_of_what_is_in_each_loop() {
    let c = "float twice(float *x, int n) {
        for (int i = 1; i < n; i++) x[i] += x[i - 1];
        if (n > 9) { for (int i = 2; i < n; i++) x[i] *= x[i - 2]; return 1; }
        return 0;
    }";
    let manifest = "kernels: {twice: {source: k.c, variants: {fast: {}}}}";
    let text = Folder::new(&[("kernels.yaml", manifest), ("k.c", c)]).run("explain fast").ok();
    assert!(text.contains("from `x[i]` to `x[i - 2]`") && !text.contains("`return`"), "{text}");
}

#[test]
fn it_and_bench_tell_the_way_that_a_call_takes() {
    let c = "void rows(float *x, int w, int h, int pitch) {
        for (int c = 0; c < w; c++) for (int r = 0; r < h; r++) x[r * pitch + c] += 1;
    }";
    let variant = "fast: {loops: [version: {c: 16}, interchange: [r, c]]}";
    let manifest = format!("kernels: {{rows: {{source: k.c, variants: {{{variant}}}}}}}");
    let folder = Folder::new(&[("kernels.yaml", &manifest), ("k.c", c)]);
    let call = |set: &str| fast(&folder, &format!("--isa sse2 --set h=5,{set}"))["call"].take();
    let outcome = |call: &Value, purpose: &str| {
        let guard =
            call["guards"].as_array()?.iter().find(|it| it["purpose"].to_string().contains(purpose))?;
        Some((guard["held"].as_u64()?, guard["failed"].as_u64()?))
    };
    assert_eq!(outcome(&call("w=20,pitch=20"), "long"), Some((1, 0)));
    let short = call("w=3,pitch=20");
    assert_eq!((&short["version"], outcome(&short, "long")), (&"sse2".into(), Some((0, 1))));
    let overlapping = call("w=20,pitch=7");
    assert_eq!(
        (&overlapping["version"], outcome(&overlapping, "overlap")),
        (&"general".into(), Some((0, 1)))
    );
    assert!(call("w=1e9,pitch=1")["obstacle"].as_str().unwrap().contains("too large"));

    let text = folder.run("bench fast --set h=5,w=20,pitch=7 --time 1").ok();
    assert!(text.contains(" general ") && text.contains("fails at the entry: `w <= pitch`"), "{text}");
}

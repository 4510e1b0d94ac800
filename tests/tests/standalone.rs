//! The plain C of `locality transform`, for the shared kernels: it must compile, be taken as a
//! kernel again, and give what the manifest's variant of the same transform gives.

use locality_build::tool::{KernelEntry, Manifest, Options, write_atomically};
use locality_core::diagnostic::Located;
use locality_core::ir::ParamKind;
use locality_core::pipeline::standalone::standalone;
use locality_core::pipeline::{front_end, on_deep_stack};
use locality_core::request::{Kernel, Target, Text, Transform, TransformKind, Variant};
use locality_tests::harness::{Library, Purpose, Recipe, cpu_isas};
use locality_tests::{assert_none, built, cache, project, setting};

fn text(text: &str) -> Text {
    Text::nowhere(text.to_owned())
}

/// `stride` on every slice of the kernel.
fn strided(slices: &[Text], name: &str, value: Option<Text>) -> Variant {
    let kind = TransformKind::Stride { value };
    let transform = Transform { kind, buffers: slices.to_vec(), name: None, only: None };
    Variant { name: text(name), transforms: vec![Located::nowhere(transform)], ..Variant::default() }
}

/// The number of calls that were compared.
fn check(manifest: &Manifest, entry: &KernelEntry) -> Result<usize, String> {
    let options = Options { isas: Some(cpu_isas()[..1].to_vec()), ..Options::default() };
    let mut project = project(manifest.clone(), &options);
    let kernel = built(project.preprocess(entry));
    let params = built(on_deep_stack(|| front_end(&kernel, &project.target))).0.signature().params;
    let slices = params.iter().filter(|param| matches!(param.kind, ParamKind::Slice { .. }));
    let slices: Vec<Text> = slices.map(|param| text(&param.name)).collect();

    let pasted = strided(&slices, "pasted", Some(text("by")));
    let plain = built(standalone(&kernel, &pasted, &[text("int by")], &project.target)).text;
    let path = cache().join(format!("pasted_{}.c", kernel.name.value));
    built(write_atomically(&path, format!("#include {:?}\n{plain}", entry.sources.files[0].value)));

    let (mut original, mut fed_back) = (entry.clone(), entry.clone());
    original.request.variants = vec![strided(&slices, "variant", None)];
    original.sizes.insert("variant".to_owned(), entry.sizes[&kernel.name.value].clone());
    let (name, optional) = (text("pasted"), kernel.optional);
    fed_back.request = Kernel { function: name.clone(), name, optional, ..Kernel::default() };
    fed_back.sources.files[0].value = path;
    project.manifest.kernels = vec![original, fed_back];

    let mut library =
        Library::build(&project, Purpose::Checking).map_err(|errors| errors[0].message.clone())?;
    if !library.skipped.is_empty() {
        return Ok(0);
    }
    // The stride is an `int` in one and a `usize` in the other, which make the same word.
    let signature = library.function("variant").entry.signature.clone();
    library.functions.last_mut().unwrap().entry.signature = signature;
    let (variant, pasted) = (library.function("variant"), library.function("pasted"));
    let cases = [1, 8, 13, 32].into_iter().filter_map(|size| variant.case(&Recipe::new(size, 1)).ok());
    let holds: Vec<bool> = cases.map(|case| case.holds_for(pasted, pasted.best_isa())).collect();
    if holds.contains(&false) { Err("the results differ".to_owned()) } else { Ok(holds.len()) }
}

#[test]
fn only_helpers_are_renamed_and_no_macro_is_left_undefined() {
    let c = "void calc_best(const float *calc_in, int *best, int n) { int at = 0;\n\
             for (int i = 0; i < n; i++) if (calc_in[i] > calc_in[at]) at = i;\n *best = calc_in[at]; }";
    let kernel = Kernel { function: text("calc_best"), sources: vec![c.to_owned()], ..Kernel::default() };
    let variant = strided(&[text("calc_in")], "calc_strided", Some(text("2")));
    let plain = built(standalone(&kernel, &variant, &[], &Target::default())).text;
    assert!(plain.contains("void calc_strided(const float *calc_in, int *best, int n)"), "{plain}");
    assert!(plain.contains("calc_strided_saturate") && !plain.contains("LC_"), "{plain}");
}

/// `LOCALITY_EVERY=1` takes every kernel, and `CASE` those whose names contain it.
#[test]
fn pasted_strides_match_the_variants() {
    let folders = ["classic"].into_iter().chain(locality_kernels::IDIOMS);
    let manifests: Vec<_> =
        folders.map(|folder| built(Manifest::load(locality_kernels::manifest(folder)))).collect();
    let kernels =
        manifests.iter().flat_map(|manifest| manifest.kernels.iter().map(move |entry| (manifest, entry)));
    let wanted = std::env::var("CASE").unwrap_or_default();
    let kernels = kernels.filter(|(_, entry)| entry.request.name.value.contains(&wanted));
    let (mut calls, mut failures) = (0, Vec::new());
    for (manifest, entry) in kernels.step_by(setting("LOCALITY_EVERY", 12) as usize) {
        match check(manifest, entry) {
            Ok(count) => calls += count,
            Err(why) => failures.push(format!("{}: {why}", entry.request.name.value)),
        }
    }
    assert_none(&failures);
    assert!(calls > 0);
}

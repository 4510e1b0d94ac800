//! One kernel of the corpus, and the variants to try on it.

use std::path::Path;

use locality_build::tool::{Generated, Manifest, Options, Project, render};

use locality_core::interface::{CFile, Rewritten};
use locality_core::ir::Signature;
use locality_core::pipeline::{front_end, is_defect, on_deep_stack};
use locality_core::request::{Strategy, TransformKind, Variant};
use locality_tests::harness::{Function, Library, Purpose, Random, cpu_isas};
use locality_tests::{built, project, setting};

use crate::chains::Chains;

/// Their size or running time makes them too slow for anything but the full run.
const HEAVY: [&str; 2] = ["fft512", "fft_1m"];
/// Kernels whose subscripts show how long a row of each buffer is.
const IMAGES: [&str; 7] =
    ["tone", "contrast", "sse_contrast", "sobel", "median3x3", "dilate", "resize_bilinear"];

pub struct Subject {
    /// Of this kernel alone.
    manifest: Manifest,
    /// For the compiler.
    pub flags: Vec<String>,
}

fn is_full_run() -> bool {
    setting("LOCALITY_FULL", 0) > 0
}

pub fn seed() -> u64 {
    setting("LOCALITY_SEED", 1)
}

impl Subject {
    pub fn named(manifest: &Path, name: &str) -> Subject {
        let mut manifest = built(Manifest::load(manifest));
        manifest.retain(|other| other == name);
        Subject { manifest, flags: Vec::new() }
    }

    pub fn all(manifest: &Path) -> Vec<Subject> {
        let is_wanted = |name: &str| match std::env::var("KERNEL") {
            Ok(wanted) => wanted.split(',').any(|wanted| wanted == name),
            Err(_) => is_full_run() || !HEAVY.contains(&name),
        };
        let names = built(Manifest::load(manifest)).kernels.into_iter().map(|it| it.request.name.value);
        names.filter(|name| is_wanted(name)).map(|name| Subject::named(manifest, &name)).collect()
    }

    pub fn name(&self) -> &str {
        &self.manifest.kernels[0].request.name.value
    }

    /// True of one kernel in `odds`, unless a longer or narrower run was asked for.
    pub fn is_sampled(&self, odds: usize) -> bool {
        let is_asked_for = ["KERNEL", "LOCALITY_CHAINS"].iter().any(|name| std::env::var_os(name).is_some());
        is_full_run() || is_asked_for || Random::named(seed(), self.name()).below(odds) == 0
    }

    /// Each as a YAML map in flow style.
    pub fn sampled_variants(&self) -> Vec<String> {
        let Some(signature) = self.signature() else { return Vec::new() };
        let sizes = self.manifest.kernels[0].sizes[self.name()].clone();
        let infers_rows = IMAGES.contains(&self.name());
        let mut chains = Chains { signature, sizes, infers_rows, random: Random::named(seed(), self.name()) };
        let mut variants = if is_full_run() { chains.each_transform() } else { Vec::new() };
        variants.extend((0..setting("LOCALITY_CHAINS", 1)).map(|_| chains.random_variant()));
        variants
    }

    fn signature(&self) -> Option<Signature> {
        let project = self.project(None);
        let kernel = project.preprocess(&self.manifest.kernels[0]).ok()?;
        on_deep_stack(|| front_end(&kernel, &project.target).ok().map(|(program, _)| program.signature()))
    }

    /// With the one variant, named `variant`. A sample builds it for one ISA, chosen by the seed.
    pub fn project(&self, variant: Option<&str>) -> Project {
        let mut manifest = self.manifest.clone();
        let kernel = &mut manifest.kernels[0];
        kernel.request.variants = variant.map(parse_variant).into_iter().collect();
        kernel.sizes.insert("variant".to_owned(), kernel.sizes[self.name()].clone());
        let mut isas = cpu_isas();
        if let Some(variant) = variant.filter(|_| !is_full_run()) {
            let chosen = Random::named(seed(), &format!("{}{variant}", self.name())).pick(&isas);
            isas.retain(|isa| *isa == chosen);
        }
        project(manifest, &Options { isas: Some(isas), flags: self.flags.clone(), ..Options::default() })
    }

    /// The variant, or else the original. There is none if this CPU cannot run it. Where
    /// `strategy: fuse` is refused, as it must be for some views, it is built without that.
    pub fn build(&self, variant: Option<&str>) -> Result<Option<Built>, String> {
        let mut project = self.project(variant);
        let mut generated = project.generate();
        let mut strategies =
            project.manifest.kernels[0].request.variants.iter_mut().map(|it| &mut it.strategy);
        let is_refused = generated.as_ref().is_err_and(|errors| !errors.iter().any(is_defect));
        let refused = strategies.find(|strategy| is_refused && strategy.value == Strategy::Fuse);
        let was_refused_fusion = refused.map(|strategy| strategy.value = Strategy::Auto).is_some();
        if was_refused_fusion {
            generated = project.generate();
        }
        let built = generated.and_then(|generated| {
            let function = Library::load(&project, &generated, Purpose::Checking)?.functions.pop();
            Ok(function.map(|function| Built { function, was_refused_fusion, project, generated }))
        });
        built.map_err(|errors| render(&errors, false))
    }
}

pub struct Built {
    pub function: Function,
    pub was_refused_fusion: bool,
    project: Project,
    generated: Vec<Generated>,
}

impl Built {
    pub fn has_map(&self) -> bool {
        let mut transforms = self.generated[0].kernel.variants.iter().flat_map(|variant| &variant.transforms);
        transforms.any(|transform| matches!(transform.value.kind, TransformKind::Map { .. }))
    }

    /// The same function with the C of its general version changed.
    pub fn with_general(&self, edit: impl Fn(&mut CFile)) -> Function {
        let mut generated = self.generated.clone();
        let Rewritten { original, variants, .. } = &mut generated[0].rewritten;
        let files = &mut variants.last_mut().unwrap_or(original).files;
        edit(files.iter_mut().find(|file| file.name.ends_with("_general.c")).unwrap());
        built(Library::load(&self.project, &generated, Purpose::Checking)).functions.pop().unwrap()
    }
}

fn parse_variant(yaml: &str) -> Variant {
    let text = format!("kernels: {{kernel: {{source: kernel.c, variants: {{variant: {yaml}}}}}}}");
    built(Manifest::parse(&text, "variant.yaml")).kernels.remove(0).request.variants.remove(0)
}

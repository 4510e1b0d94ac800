//! Every kernel of `kernels/`, as written and under seeded transforms: the bits of gather, call and
//! scatter, exact lengths, and no harm from hostile arguments.
//!
//! | variable | effect |
//! |---|---|
//! | `LOCALITY_FULL=1` | every kernel under every transform on every ISA, in place of a sample |
//! | `LOCALITY_CHAINS=N` | this many random chains for each kernel |
//! | `LOCALITY_SEED=N` | other chains and other arguments |
//! | `LOCALITY_HOSTILE=N` | this many hostile calls of each function |
//! | `KERNEL=NAME,...` | only these kernels |

mod chains;
mod hostile;
mod lengths;
mod sanitizers;
mod subject;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use locality_build::tool::{Manifest, Options};
use locality_tests::harness::{Data, Library, Purpose, Status, Survey, cpu_isas};
use locality_tests::{assert_none, built, cache, project, quick_survey, verify};
use subject::{Built, Subject};

/// The first thing that is wrong with a function.
fn examine(built: &Built) -> Result<(), String> {
    let function = &built.function;
    let mut survey = Survey { data: vec![Data::Signed, Data::Small, Data::Extreme], ..quick_survey() };
    if function.is_threaded {
        // Small calls stay on one thread.
        survey.enough = (4 << 20, 2_000_000);
    }
    let verdict = survey.run(function);
    if verdict.status != Status::Passed {
        return Err(format!("{:?}: {}", verdict.status, verdict.detail.unwrap_or_default()));
    }
    hostile::odd_scalars_agree(built)?;
    hostile::survives(function)?;
    lengths::are_exact(function)?;
    lengths::suffice_for_the_fast_version(built)
}

/// Builds each sampled variant of each kernel on its own, so that a failure names one.
fn failures(subjects: &[Subject], examine: fn(&Built) -> Result<(), String>) -> Vec<String> {
    let (mut failures, mut tried, unfused) = (Vec::new(), 0, Cell::new(0));
    for subject in subjects {
        for variant in [None].into_iter().chain(subject.sampled_variants().into_iter().map(Some)) {
            tried += usize::from(variant.is_some());
            let run = || {
                let Some(built) = subject.build(variant.as_deref())? else { return Ok(()) };
                unfused.set(unfused.get() + usize::from(built.was_refused_fusion));
                examine(&built)
            };
            if let Err(failure) = catch_unwind(AssertUnwindSafe(run)).unwrap_or(Err("panicked".to_owned())) {
                let shown = variant.as_deref().unwrap_or("as written");
                failures.push(format!("{} {shown}\n    {}", subject.name(), failure.trim_end()));
                eprintln!("{}", failures[failures.len() - 1]);
                if variant.is_none() {
                    break;
                }
            }
        }
    }
    if unfused.get() > 1 + tried / 5 {
        failures.push(format!("`strategy: fuse` was refused for {} of {tried} variants", unfused.get()));
    }
    failures
}

fn check(manifest: &Path) {
    assert_none(&failures(&Subject::all(manifest), examine));
}

macro_rules! folders {
    ($($folder:ident)*) => {$(
        #[test]
        fn $folder() {
            check(&locality_kernels::manifest(stringify!($folder)));
        }
    )*};
}

folders!(classic blas codec dsp image neural pitfalls);

/// Their row lengths are inferred, and every ISA is built.
#[test]
fn the_variants_of_the_classic_manifest() {
    let manifest = built(Manifest::load(locality_kernels::manifest("classic")));
    let options = Options { isas: Some(cpu_isas()), ..Options::default() };
    verify(&built(Library::build(&project(manifest, &options), Purpose::Checking)));
}

/// They take long to optimise, and have tests of their own without views.
#[test]
fn nests() {
    let mut subjects = Subject::all(&locality_kernels::manifest("nests"));
    subjects.retain(|subject| subject.is_sampled(5));
    assert_none(&failures(&subjects, examine));
}

#[test]
fn straight_line() {
    check(&locality_kernels::generate(&cache().join("straight-line")).unwrap());
}

#[test]
fn a_chain_of_forty_transforms() {
    let subject = Subject::named(&locality_kernels::manifest("classic"), "filter3x3");
    let variant = subject.build(Some(&chains::forty())).unwrap().unwrap();
    assert_eq!(examine(&variant), Ok(()));
}

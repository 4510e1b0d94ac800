//! Structs of slices, row tables and handles, as a user's crate sees them.

use locality_build::tool::{Manifest, Options};
use locality_core::request::{Text, TransformKind};
use locality_tests::harness::{Library, Purpose, Status, cpu_isas};
use locality_tests::user_crate::{UserCrate, checkout, succeeded};
use locality_tests::{built, project};

#[test]
fn every_call_is_right_or_an_error_and_nothing_leaks() {
    let user = UserCrate::copy_of("tests/crates/handles", "handles");
    succeeded(user.cargo("run").env("RUSTFLAGS", "-Dwarnings"));
}

#[test]
fn the_cases() {
    locality_tests::run_cases("handles");
}

#[test]
fn sequences_match_the_untouched_c_and_find_a_fault() {
    let mut manifest = built(Manifest::load(checkout().join("tests/crates/handles/kernels.yaml")));
    manifest.retain(|name| ["Line", "Stack", "Dice", "relax", "total_each"].contains(&name));
    let project = project(manifest, &Options { isas: Some(cpu_isas()[..1].to_vec()), ..Options::default() });
    let mut generated = built(project.generate());
    let dice = generated.iter_mut().find(|it| it.kernel.name.value == "Dice_new").unwrap();
    dice.kernel.sources[0] = dice.kernel.sources[0].replace("seed * 3", "seed * 5");

    let library = built(Library::load(&project, &generated, Purpose::Checking));
    let verdicts = library.sequences.iter().flat_map(|sequences| sequences.check(1, &[]));
    let others =
        Vec::from_iter(verdicts.filter(|it| it.status != Status::Passed).map(|it| (it.name, it.status)));
    assert_eq!((library.sequences.len(), others), (5, vec![("Dice_roll".to_owned(), Status::Failed)]));
    assert_eq!(library.skipped, []);

    // The reference now has another stride than the variant.
    generated.retain(|it| it.kernel.name.value.starts_with("Line"));
    let run = generated.iter_mut().find(|it| it.kernel.name.value == "Line_run").unwrap();
    run.kernel.variants[0].transforms[0].value.kind =
        TransformKind::Stride { value: Some(Text::nowhere("1".to_owned())) };
    let verdicts = built(Library::load(&project, &generated, Purpose::Checking)).sequences[0].check(1, &[]);
    let failed = verdicts.iter().filter(|it| it.status == Status::Failed).map(|it| it.name.as_str());
    assert_eq!(Vec::from_iter(failed), ["Line_run_left"]);
}

/// The sanitizers' own `malloc` also lies under Rust's allocator.
#[cfg(feature = "tools")]
#[test]
fn no_call_trips_a_sanitizer() {
    let user = UserCrate::copy_of("tests/crates/handles", "handles-sanitized");
    let mut command = user.cargo("run");
    command.env("CFLAGS", "-fsanitize=address,undefined -fno-sanitize-recover=all");
    command.env(
        "RUSTFLAGS",
        "-Clink-arg=-static-libasan -Clink-arg=-fsanitize=address,undefined -Cdefault-linker-libraries",
    );
    succeeded(&mut command);
}

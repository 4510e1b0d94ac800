//! A slice of exactly the needed length is accepted, and one element less is refused.

use locality_core::interface::{FaultKind, ParamKind};
use locality_tests::harness::{Case, Data, Function, Placement, Recipe, isolate, with_threads};

use crate::subject::{Built, seed};

/// Their loads are compiler builtins, which tracing does not see.
const UNTRACEABLE: [&str; 3] = ["sse_contrast", "split_stereo", "mixed_dot"];
/// Their data, or a float, decides what they touch, so they may write before they find a slice too short.
const DATA_DEPENDENT: [&str; 9] = [
    "dequantise",
    "embed",
    "expand_runs",
    "factorise",
    "levinson",
    "resample",
    "resize_bilinear",
    "rotate",
    "sparse_product",
];

pub fn are_exact(function: &Function) -> Result<(), String> {
    let mut result = Ok(());
    let cases = [(1, Data::Signed), (13, Data::Signed), (19, Data::Small)];
    let check = |(size, data)| match function.case(&Recipe::new(size, seed()).data(data)) {
        Ok(case) => are_exact_in(function, &case),
        Err(_) => Ok(()),
    };
    let ended = isolate(
        |child| child.send(&with_threads(2, || cases.into_iter().try_for_each(check))),
        |found| result = found,
    );
    ended.map_err(|death| format!("with short slices, it {death}")).and(result)
}

fn are_exact_in(function: &Function, case: &Case) -> Result<(), String> {
    let touched = case.touched_lengths().filter(|_| !UNTRACEABLE.contains(&function.kernel.as_str()));
    let is_proved = !DATA_DEPENDENT.contains(&function.kernel.as_str());
    for isa in function.isas() {
        for shortest in case.verify_lengths(isa)? {
            let wrong = |what: String| {
                Err(format!("{} on {}: `{}` {what}", case.arguments, isa.name(), shortest.name))
            };
            let touched = touched.iter().flatten().find(|(name, _)| *name == shortest.name);
            if let Some((_, touched)) = touched.filter(|(_, touched)| *touched < shortest.len) {
                return wrong(format!("must have {} elements, though {touched} are touched", shortest.len));
            }
            if is_proved && shortest.writes_first {
                return wrong(format!("is refused at {} elements only after a write", shortest.len - 1));
            }
        }
    }
    Ok(())
}

/// The general version is right but slow, so nothing else would show that ordinary calls end up there.
pub fn suffice_for_the_fast_version(built: &Built) -> Result<(), String> {
    let fast_alone = built.with_general(|file| {
        let (symbol, status) = (file.name.trim_end_matches(".c"), FaultKind::Abort as i32);
        file.text = format!("int {symbol}(void *context, const void *words) {{ return {status}; }}");
    });
    let isa = built.function.best_isa();
    let recipe = Recipe::new(32, 0).data(Data::Small);
    let Ok(case) = built.function.case(&recipe) else { return Ok(()) };
    let mut arguments = case.arguments.placed(Placement::End);
    let is_permuted = case.arguments.slices().any(|(param, _)| param.kind == ParamKind::Permutation);
    let longest = case.arguments.slices().map(|(_, buffer)| buffer.len()).max().unwrap_or(0);
    for shortest in case.verify_lengths(isa)? {
        // A caller permutes whole slices, even for a kernel that touches part of one.
        let roomy = if is_permuted { 64 * longest } else { 0 };
        arguments.resize(&shortest.name, shortest.len.max(roomy));
    }
    fast_alone.call(isa, &mut arguments).map_err(|_| format!("{arguments} is left to the general version"))
}

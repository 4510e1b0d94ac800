//! A slice of exactly the needed length is accepted, and one element less is refused.

use locality_core::ir::{FaultKind, ParamKind};
use locality_core::request::Math;
use locality_core::target::Isa;
use locality_tests::harness::{
    Arguments, Case, Data, Function, Placement, Recipe, compare, isolate, with_threads,
};

use crate::subject::{Built, seed};

/// Their loads are compiler builtins, which tracing does not see.
const UNTRACEABLE: [&str; 3] = ["sse_contrast", "split_stereo", "mixed_dot"];
/// Their data, a float or a loop over bits decides what they touch, so they may write before they find a slice too short.
const DATA_DEPENDENT: [&str; 11] = [
    "dequantise",
    "embed",
    "expand_runs",
    "factorise",
    "fft",
    "fft_1m",
    "levinson",
    "resample",
    "resize_bilinear",
    "rotate",
    "sparse_product",
];
/// At the strides that they are given here, their steps write over one another, which a fast version may rule out.
const OVERLAPPING: [&str; 2] = ["add_residuals", "grey_to_colour"];

pub fn are_exact(function: &Function) -> Result<(), String> {
    let mut result = Ok(());
    let cases = [(1, Data::Signed), (13, Data::Signed), (19, Data::Small)];
    let check = |(size, data)| match function.case(&Recipe::new(size, seed()).data(data)) {
        Ok(case) => are_exact_in(&case),
        Err(_) => Ok(()),
    };
    let ended = isolate(
        |child| child.send(&with_threads(2, || cases.into_iter().try_for_each(check))),
        |found| result = found,
    );
    ended.map_err(|death| format!("with short slices, it {death}")).and(result)
}

fn are_exact_in(case: &Case) -> Result<(), String> {
    let function = case.function;
    let touched = case.touched_lengths().filter(|_| !UNTRACEABLE.contains(&function.kernel.as_str()));
    let is_proved = !DATA_DEPENDENT.contains(&function.kernel.as_str());
    for isa in function.isas() {
        for shortest in shortest_lengths(case, isa)? {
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
    let tables =
        built.function.entry.signature.params.iter().filter(|it| it.kind == ParamKind::Permutation).count();
    // One permutation of another wants tables that are longer than the reference makes them.
    if tables > 1 || OVERLAPPING.contains(&built.function.kernel.as_str()) {
        return Ok(());
    }
    let fast_alone = built.with_general(|file| {
        let (symbol, status) = (file.name.trim_end_matches(".c"), FaultKind::Abort as i32);
        file.text = format!("int {symbol}(void *context, const void *words) {{ return {status}; }}");
    });
    let isa = built.function.best_isa();
    let recipe = Recipe::new(16, 0).data(Data::Small);
    let Ok(case) = built.function.case(&recipe) else { return Ok(()) };
    let mut arguments = case.arguments.placed(Placement::End);
    let longest = case.arguments.slices().map(|(_, buffer)| buffer.len()).max().unwrap_or(0);
    for shortest in shortest_lengths(&case, isa)? {
        // A caller permutes whole slices, even for a kernel that touches part of one.
        let roomy = if tables > 0 { 64 * longest } else { 0 };
        arguments.resize(&shortest.name, shortest.len.max(roomy));
    }
    fast_alone.call(isa, &mut arguments).map_err(|_| format!("{arguments} is left to the general version"))
}

/// The shortest that one slice may be.
struct Shortest {
    name: String,
    len: usize,
    /// Whether a call with one element less wrote something before it was refused.
    writes_first: bool,
}

/// A permutation that is cut short is no longer one.
fn cuttable<'a>(case: &'a Case) -> impl Iterator<Item = &'a str> {
    let slices = case.arguments.slices().filter(|(param, _)| param.kind != ParamKind::Permutation);
    slices.map(|(param, _)| param.name.as_str())
}

fn cut(case: &Case, name: &str, len: usize) -> Arguments {
    let mut arguments = case.arguments.placed(Placement::End);
    arguments.resize(name, len);
    arguments
}

/// Finds the least length of each slice that one version accepts. It must give the right
/// result there, and refuse one element less as out of bounds.
fn shortest_lengths(case: &Case, isa: Isa) -> Result<Vec<Shortest>, String> {
    let shortest = |name: &str| {
        let accepts = |len| case.function.call(isa, &mut cut(case, name, len)).is_ok();
        let (mut refused_below, mut len) = (0, case.arguments.slice(name).len());
        // Most slices are as short as they can be already.
        let mut tried = len.saturating_sub(1);
        while refused_below < len {
            if accepts(tried) {
                len = tried
            } else {
                refused_below = tried + 1
            }
            tried = refused_below.midpoint(len);
        }
        case.verify_on(isa, cut(case, name, len))?;
        let writes_first = len > 0 && refusal_writes(case, isa, name, len - 1)?;
        Ok(Shortest { name: name.to_owned(), len, writes_first })
    };
    cuttable(case).map(shortest).collect()
}

fn refusal_writes(case: &Case, isa: Isa, name: &str, len: usize) -> Result<bool, String> {
    let (before, mut after) = (cut(case, name, len), cut(case, name, len));
    match case.function.call(isa, &mut after) {
        Err(fault) if fault.kind == FaultKind::OutOfBounds => {
            after.result = None;
            Ok(compare(&after, &before, Math::Exact).is_err())
        }
        other => Err(case.function.describe(isa, &before, &format!("a short `{name}` gives {other:?}"))),
    }
}

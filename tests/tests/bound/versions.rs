//! The fast and general versions of random kernels against the kernels themselves, interpreted.

use locality_cli::harness::Random;
use locality_core::analysis::interpret::{Arguments, Iteration, Number, Observer, Stop, Touch, run};
use locality_core::bound::{Versions, bound};
use locality_core::context::Context;
use locality_core::ir::FaultKind;
use locality_core::ir::{BufferId, Loc, Program, Stmt, StmtKind};
use locality_core::pipeline::front_end;
use locality_core::request::{Kernel, Target, Text, Variant};
use locality_tests::setting;

use crate::generator::Generator;

const BUDGET: u64 = 3000;

#[derive(Default)]
struct Watch {
    is_checking: bool,
    /// One past the furthest access to `x` and to `y`.
    ends: [i64; 2],
}

impl Observer<'_> for Watch {
    fn statement(&mut self, stmt: &Stmt, _: &[Iteration]) {
        self.is_checking = matches!(stmt.kind, StmtKind::Check(..) | StmtKind::Allocate { .. });
    }

    fn access(&mut self, access: Touch) {
        if let Some(end) = self.ends.get_mut(access.buffer.0 as usize) {
            *end = (*end).max(access.offset + 1);
        }
    }
}

type Outcome = Result<(Vec<Number>, Arguments), Stop>;

fn outcome(program: &Program, arguments: &Arguments, budget: u64) -> (Outcome, Watch) {
    let (mut after, mut watch) = (arguments.clone(), Watch::default());
    (run(program, &mut after, budget, &mut watch).map(|results| (results, after)), watch)
}

fn arguments(program: &Program, random: &mut Random) -> Arguments {
    let extremes = [
        -1,
        -3,
        255,
        256,
        1 << 15,
        1 << 16,
        i32::MIN.into(),
        i32::MAX.into(),
        1 << 32,
        1 << 62,
        i64::MIN,
        i64::MAX,
    ];
    let value = |random: &mut Random| {
        if random.below(9) == 0 { random.pick(&extremes) } else { random.below(6) as i64 }
    };
    let mut arguments = Arguments::by_name(program, |_| Some(value(random)));
    for slice in [0, 1] {
        let length = random.pick(&[0, 1, 2, 3, 4, 5, 6, 9, 16, 60, 60, 60]);
        arguments.slices.insert(
            BufferId(slice),
            (0..length).map(|_| Number::Int(i128::from(value(random) as i32))).collect(),
        );
    }
    arguments
}

/// Whether the fast version ran to its end, or what is wrong.
fn compare(
    kernel: &Program,
    versions: &Versions,
    by_loops: &Program,
    arguments: &Arguments,
) -> Result<bool, String> {
    let (plain, _) = outcome(kernel, arguments, BUDGET);
    let [(general, general_watch), (fast, fast_watch), (by_loops, loops_watch)] =
        [&versions.general, &versions.fast, by_loops].map(|version| outcome(version, arguments, 4 * BUDGET));
    for (outcome, watch) in [(&general, &general_watch), (&fast, &fast_watch), (&by_loops, &loops_watch)] {
        let is_unchecked = matches!(outcome, Err(Stop::Fault(..))) && !watch.is_checking;
        if is_unchecked || matches!(outcome, Err(Stop::Outside(_))) {
            return Err(format!("{outcome:?} with no check before it"));
        }
    }
    let agrees = |a: &Outcome, b: &Outcome| match (a, b) {
        (Err(Stop::Fault(..) | Stop::Outside(_)), Err(Stop::Fault(..)))
        | (Err(Stop::TooLong), _)
        | (_, Err(Stop::TooLong | Stop::General)) => true,
        _ => a == b,
    };
    let overflows = matches!(general, Err(Stop::Fault(FaultKind::Overflow, _)));
    if !(overflows || agrees(&plain, &general)) || !agrees(&general, &fast) {
        return Err(format!("as written {plain:?}\ngeneral {general:?}\nfast {fast:?}"));
    }
    if !agrees(&general, &by_loops) || (general.is_ok() && by_loops == Err(Stop::General)) {
        return Err(format!("general {general:?}\nby loops {by_loops:?}"));
    }
    for (buffer, need) in versions.needs.iter().filter(|_| fast.is_ok()) {
        let mut asking = versions.fast.clone();
        *asking.body_mut() = vec![StmtKind::Return(vec![need.clone()]).at(Loc::NONE)];
        let (need, watch) = outcome(&asking, arguments, BUDGET);
        let (need, reached) = (need.unwrap().0[0].as_int(), fast_watch.ends[buffer.0 as usize]);
        if reached > watch.ends[buffer.0 as usize] && need < reached.into() {
            return Err(format!("{buffer:?} is said to need {need}, and {reached} are used"));
        }
    }
    Ok(fast.is_ok())
}

#[test]
fn both_versions_do_what_the_kernel_does_and_check_before_they_fail() {
    let (target, variant, first) = (Target::default(), Variant::default(), setting("SEED", 0));
    let (kernels, mut fast_calls) = (setting("KERNELS", 150), 0);
    for seed in first..first + kernels {
        let c = Generator::function(seed);
        let name = Text::nowhere("f".into());
        let request = Kernel { function: name.clone(), name, sources: vec![c.clone()], ..Kernel::default() };
        let kernel = front_end(&request, &target).unwrap_or_else(|errors| panic!("{errors:?}\n{c}")).0;
        let versions = bound(kernel.clone(), &mut Context::new(&target, &variant));
        let by_loops = versions.by_loops.as_ref().expect("there are no views").version();
        let mut random = Random::new(seed);
        for _ in 0..40 {
            let arguments = arguments(&kernel, &mut random);
            fast_calls +=
                u64::from(compare(&kernel, &versions, &by_loops, &arguments).unwrap_or_else(|fault| {
                    let fast = versions
                        .fast
                        .show_block(&[&versions.fast.prologue[..], versions.fast.body()].concat());
                    panic!("seed {seed}: {fault}\n{arguments:?}\n{c}\n{fast}")
                }));
        }
    }
    assert!(fast_calls > 5 * kernels, "only {fast_calls} calls took the fast version");
}

//! Random steps on random affine nests. What is accepted must compute the same, and what is refused
//! for a dependence must have it, as running the nest shows. `LOCALITY_NESTS` makes the run longer.

use std::collections::BTreeMap;

use locality_core::analysis::dependence::{Dependence, Place, Reference, mark_independent};
use locality_core::analysis::interpret::{Arguments, Datum, Instance, Number, Stop, run, trace};
use locality_core::analysis::verify::verify;
use locality_core::diagnostic::Located;
use locality_core::ir::{BufferId, Program, Site, VarId};
use locality_core::pipeline::{counted_loops, on_deep_stack};
use locality_core::request::steps::*;
use locality_core::request::{Formula, Named, Part};
use locality_core::request::{IslUse, Kernel, Target, Variant};
use locality_core::schedule::{Refusal, Session};
use locality_tests::harness::Random;
use locality_tests::setting;

const COUNTERS: [&str; 3] = ["i", "j", "k"];
const SIZES: [(i64, i64); 6] = [(0, 3), (1, 1), (3, 0), (2, 5), (7, 4), (6, 7)];
/// Longer than any row that the nests reach.
const ROW: i64 = 80;
const BUDGET: u64 = 1_000_000;

/// Writes a kernel with imperfect and triangular loops, branches, temporaries and sums.
struct Writer<'a> {
    random: &'a mut Random,
    has_temporary: bool,
}

impl Writer<'_> {
    fn kernel(&mut self) -> String {
        let nests: String = (0..1 + self.random.below(2)).map(|_| self.counted(0)).collect();
        format!("void f(int n, int m, int ld, unsigned *a, unsigned b[][{ROW}], unsigned *c) {{\n{nests}}}\n")
    }

    fn counted(&mut self, depth: usize) -> String {
        let (var, outer) = (COUNTERS[depth], COUNTERS[depth.saturating_sub(1)]);
        let choices = if depth == 0 { 3 } else { 4 };
        let start = ["0", "0", "1", outer][self.random.below(choices)];
        let end = ["n", "n", "m", outer][self.random.below(choices)];
        let step = self.random.pick(&[1, 1, 1, 1, 1, 2]);
        let had_temporary = self.has_temporary;
        let mut body = String::new();
        if self.random.below(4) == 0 {
            body += &format!("unsigned t{depth} = {};\n", self.element(depth));
            body += &format!("unsigned t = t{depth};\n");
            self.has_temporary = true;
        }
        for _ in 0..self.random.pick(&[1, 1, 2, 2, 3]).min(4 - depth) {
            let is_loop = self.random.below(depth * depth + 1) == 0 && depth < 2;
            body += &if is_loop { self.counted(depth + 1) } else { self.statement(depth) };
        }
        self.has_temporary = had_temporary;
        format!("for (int {var} = {start}; {var} < {end}; {var} += {step}) {{\n{body}}}\n")
    }

    fn statement(&mut self, depth: usize) -> String {
        let (target, value) = (self.element(depth), self.element(depth));
        match self.random.below(8) {
            0 => format!("{target} += {value};\n"),
            1 => format!("if ({} > 1)\n{target} = {value} * 5 + 1;\n", COUNTERS[depth]),
            2 | 3 if self.has_temporary => format!("t = t * 3 + {value};\n{target} = t;\n"),
            _ => format!("{target} = {value} * 3 + {};\n", COUNTERS[depth]),
        }
    }

    fn element(&mut self, depth: usize) -> String {
        let mut subscript = |likely: usize| {
            let other = COUNTERS[self.random.below(depth + 1)];
            let sum = match self.random.below(10) {
                0 => format!("{other} + {}", COUNTERS[likely]),
                1 => format!("2 * {other}"),
                2 | 3 => other.to_owned(),
                _ => COUNTERS[likely].to_owned(),
            };
            format!("{sum} + {}", self.random.pick(&[0, 1, 1, 1, 2]))
        };
        let (row, column) = (subscript(depth.saturating_sub(1)), subscript(depth));
        match self.random.below(5) {
            0 => format!("c[{column}]"),
            1 | 2 => format!("a[({row}) * ld + {column}]"),
            _ => format!("b[{row}][{column}]"),
        }
    }
}

fn random_step(random: &mut Random, session: &Session) -> Option<Step> {
    let (program, loops) = (&session.program, session.loops());
    let name = |site: &Site| site.name(program).to_owned();
    let site = loops.get(random.below(loops.len().max(1)))?;
    let (target, by) = (name(site), 1 + random.below(3) as i64);
    let inner = site.body(program).loops(program).first().map(name);
    let next = site.and_rest(program).each().skip(1).find(|other| other.as_loop(program).is_some());
    let pair = || inner.clone().map(|inner| vec![target.clone(), inner]);
    Some(match random.below(20) {
        0..=2 => Interchange(vec![inner?, target]).into(),
        3 => Reverse(target).into(),
        4 => Skew { target: inner?, along: target, by: by - 2 }.into(),
        5 => Unimodular { loops: pair()?, matrix: vec![vec![by - 2, 1], vec![random.pick(&[1, -1]), 0]] }
            .into(),
        6 => Wavefront(pair()?).into(),
        7 => StripMine { target, by }.into(),
        8 | 9 => Tile(Named(vec![(target, by + 1), (inner?, 3)])).into(),
        10 | 11 => Distribute(target).into(),
        12 | 13 => Fuse(vec![target, name(&next?)]).into(),
        14 => Align(target).into(),
        15 => Peel { target, first: by - 1, last: 3 - by }.into(),
        16 => Split { target, at: Formula::name("n") / 2 }.into(),
        17 => NodeSplit(target).into(),
        18 => Pipeline(target).into(),
        _ => Affine(Named(vec![(Part::body(&target), vec![Formula::name(&target) % (by + 1)])])).into(),
    })
}

fn arguments(program: &Program, (n, m): (i64, i64), ld: i64) -> Arguments {
    Arguments::by_name(program, |name| {
        Some(if name == "n" {
            n
        } else if name == "m" {
            m
        } else {
            ld
        })
    })
}

/// `None` where the call would go to the general version.
fn results(program: &Program, sizes: (i64, i64)) -> Option<BTreeMap<BufferId, Vec<Number>>> {
    let mut arguments = arguments(program, sizes, ROW);
    let filled =
        |seed: i128| (0..i128::from(ROW * 24)).map(|at| Number::Int((at * 7919 + seed) % 1009)).collect();
    arguments.slices = (0..3).map(|at| (BufferId(at), filled(at.into()))).collect();
    match run(program, &mut arguments, BUDGET, &mut ()) {
        Err(Stop::General) => None,
        Ok(_) => Some(arguments.slices),
        Err(stop) => panic!("{stop:?} at {sizes:?}"),
    }
}

fn value_of(instance: &Instance, var: VarId) -> Option<i64> {
    instance.loops.iter().find(|iteration| iteration.var == Some(var)).map(|iteration| iteration.value)
}

/// Whether some run has two instances with this dependence, at these distances.
fn is_real(program: &Program, dependence: &Dependence) -> bool {
    let data = |instance: &Instance, access: &Reference| {
        let all = if access.is_write { &instance.writes } else { &instance.reads };
        let is_own = |datum: &&Datum| match **datum {
            Datum::Var(var) => access.place == Place::Var(var),
            Datum::Element(buffer, _) => access.place == Place::Buffer(buffer),
        };
        // The step may have moved the statement before it asked, so only its line is known.
        let is_statement = instance.stmt.loc == access.loc;
        all.iter().filter(|_| is_statement).filter(is_own).copied().collect::<Vec<Datum>>()
    };
    let is_at_distance = |early: &Instance, late: &Instance| {
        dependence.distances.iter().all(|&(var, range)| {
            let (Some(late), Some(early)) = (value_of(late, var), value_of(early, var)) else { return false };
            let gap = late - early;
            range.least.is_none_or(|least| least <= gap) && range.most.is_none_or(|most| gap <= most)
        })
    };
    [(5, 5), (4, 9), (9, 4), (12, 12), (8, 18), (18, 8), (20, 20)].into_iter().any(|sizes| {
        // Unless the program rules it out, rows may overlap.
        let instances =
            [ROW, 2].map(|ld| trace(program, &mut arguments(program, sizes, ld), BUDGET).unwrap_or_default());
        instances.iter().any(|instances| {
            let mut sources: BTreeMap<Datum, Vec<&Instance>> = BTreeMap::new();
            instances.iter().any(|late| {
                let earlier =
                    data(late, &dependence.sink).into_iter().filter_map(|datum| sources.get(&datum));
                let is_found = earlier.flatten().any(|early| is_at_distance(early, late));
                data(late, &dependence.source)
                    .into_iter()
                    .for_each(|datum| sources.entry(datum).or_default().push(late));
                is_found
            })
        })
    })
}

/// Asserts that no loop that is marked independent has two iterations that share a written element.
fn check_marks(mut program: Program, usage: IslUse) {
    mark_independent(&mut program, usage, locality_core::analysis::isl::BUDGET);
    let loops = Site::everything(&program).loops(&program);
    let instances = trace(&program, &mut arguments(&program, (6, 7), ROW), BUDGET).unwrap();
    for counted in loops.iter().map(|site| site.counted(&program)).filter(|counted| counted.independent) {
        let mut touches: BTreeMap<_, Vec<(i64, bool)>> = BTreeMap::new();
        for instance in &instances {
            let Some(depth) = instance.loops.iter().position(|own| own.var == Some(counted.var)) else {
                continue;
            };
            let data = instance
                .reads
                .iter()
                .map(|datum| (datum, false))
                .chain(instance.writes.iter().map(|datum| (datum, true)));
            for (datum, is_write) in data.filter(|(datum, _)| matches!(datum, Datum::Element(..))) {
                touches
                    .entry((&instance.loops[..depth], datum))
                    .or_default()
                    .push((instance.loops[depth].value, is_write));
            }
        }
        for all in touches.values().filter(|all| all.iter().any(|(_, is_write)| *is_write)) {
            assert!(
                all.iter().all(|(value, _)| *value == all[0].0),
                "`{}` is not independent",
                program[counted.var].name
            );
        }
    }
}

/// Returns how many steps were accepted, refused for a dependence, and refused otherwise.
fn try_nest(seed: u64) -> [u32; 3] {
    let mut random = Random::new(seed);
    let c = Writer { random: &mut random, has_temporary: false }.kernel();
    let name = Located::nowhere("f".to_owned());
    let kernel = Kernel { name: name.clone(), function: name, sources: vec![c.clone()], ..Kernel::default() };
    let (target, variant) = (Target::default(), Variant::default());
    let mut session = counted_loops(&kernel, &target, &variant).unwrap();
    let expected = SIZES.map(|sizes| results(&session.program, sizes));
    if expected[SIZES.len() - 1].is_none() {
        return [0; 3];
    }
    check_marks(session.program.clone(), IslUse::Never);
    let mut counts = [0; 3];
    println!("seed {seed}\n{c}");
    while counts.iter().sum::<u32>() < 6 && counts[0] < 3 && !session.loops().is_empty() {
        let Some(step) = random_step(&mut random, &session) else { continue };
        println!("- {step}");
        match session.apply(step) {
            Ok(_) => {
                assert_eq!(verify(&session.program), Vec::<String>::new());
                let found = SIZES.map(|sizes| results(&session.program, sizes));
                let is_same =
                    found.iter().zip(&expected).all(|(found, expected)| found.is_none() || found == expected);
                assert!(
                    is_same,
                    "other results from\n{}",
                    session.program.show_block(session.program.body())
                );
                assert!(found[SIZES.len() - 1].is_some(), "a step assumes what ordinary sizes do not meet");
                counts[0] += 1;
            }
            Err(Refusal::Breaks(dependence, _)) => {
                assert!(is_real(&session.program, &dependence), "no {}", dependence.show(&session.program));
                counts[1] += 1;
            }
            Err(refusal) => {
                println!("  {}", refusal.describe());
                counts[2] += 1;
            }
        }
    }
    check_marks(session.program, IslUse::Required);
    counts
}

#[test]
fn accepted_steps_keep_results_and_refusals_have_a_cause() {
    let first = setting("LOCALITY_SEED", 1);
    let seeds = first..first + setting("LOCALITY_NESTS", 20);
    let counts: Vec<[u32; 3]> = on_deep_stack(|| seeds.map(try_nest).collect());
    let [accepted, broken, other] = [0, 1, 2].map(|kind| counts.iter().map(|own| own[kind]).sum::<u32>());
    let total = accepted + broken + other;
    println!(
        "{total} steps: {}% accepted, {}% refused for a dependence",
        100 * accepted / total,
        100 * broken / total
    );
    assert!(4 * accepted > total && 10 * broken > total, "too few steps of one outcome");
}

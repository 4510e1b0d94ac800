//! Random loop kernels under random variants. The interpreter compares each version with the kernel
//! as lowered, and some are also compiled and compared with the compiler's build of the source.
//!
//! `LOCALITY_KERNELS=20000` makes the long run, and `LOCALITY_SEED` is the number of the first kernel.

mod choices;
mod pipelines;
mod source;
mod variant;

use std::collections::BTreeMap;
use std::time::Duration;

use choices::Choices;
use locality_build::tool::{Generated, Manifest, Project};
use locality_core::analysis::interpret::Effort;
use locality_core::context::Topic;
use locality_core::diagnostic::Result;
use locality_core::pipeline::{self, counted_loops, front_end, is_defect, on_deep_stack};
use locality_core::request::{IslUse, Kernel, Math};
use locality_core::request::{Loops, Step};
use locality_core::target::{Isa, Machine};
use locality_tests::harness::{Data, Library, Purpose, Recipe, cpu_isas, isolate, with_threads};
use locality_tests::{Snippet, TINY_MACHINE, assert_none, built, setting};
use source::Source;

enum Outcome {
    /// The kinds of step that were applied, and whether the kernel was also compiled and run.
    Passed(Vec<String>, bool),
    /// The manifest asked for something that is rightly refused.
    Refused,
    Failed(String),
}

struct Runner {
    /// Where its kernels come from.
    draw: fn(&mut Choices) -> Source,
    /// The values of `loops:` to draw from. An empty one stands for a list of steps.
    loops: &'static [&'static str],
    project: Project,
    folder: tempfile::TempDir,
}

impl Runner {
    fn new(draw: fn(&mut Choices) -> Source, loops: &'static [&'static str]) -> Runner {
        let project = built(Snippet::kernel("void f(void) {}", "f", "{}").project());
        Runner { draw, loops, project, folder: tempfile::tempdir().unwrap() }
    }

    fn manifest(&self, source: &Source, keys: &str) -> Result<Manifest> {
        let (Source { function, keys: own, .. }, path) = (source, self.folder.path().join("kernels.yaml"));
        std::fs::write(
            &path,
            format!("kernels: {{{function}: {{source: kernel.c, {own}variants: {{v: {{{keys}}}}}}}}}\n"),
        )
        .unwrap();
        Manifest::load(path)
    }

    /// A few steps that the kernel accepts, of kinds that are drawn evenly.
    fn steps(&self, choices: &mut Choices, source: &Source, kernel: &Kernel) -> Result<String> {
        let mut session = counted_loops(kernel, &self.project.target, &kernel.variants[0])?;
        let mut accepted = Vec::new();
        for _ in 0..=choices.below(3) {
            for key in variant::step_keys(choices).take(8) {
                let Some(text) = variant::step(choices, key, &session) else { continue };
                let manifest = self.manifest(source, &format!("loops: [{text}]"))?;
                let Loops::Steps(steps) = &manifest.kernels[0].request.variants[0].loops else {
                    unreachable!()
                };
                if session.apply(steps[0].value.clone()).is_ok() {
                    accepted.push(text);
                    break;
                }
            }
        }
        Ok(format!("[{}]", accepted.join(", ")))
    }

    fn rewritten(&mut self, choices: &mut Choices, shown: &mut String) -> Result<(Source, Generated)> {
        let source = (self.draw)(choices);
        let target = &mut self.project.target;
        target.isas =
            vec![choices.pick(&[Isa::Avx512, Isa::Avx2, Isa::Avx512, Isa::Avx2, Isa::Sse2, Isa::Portable])];
        target.machine = choices.pick(&[TINY_MACHINE, TINY_MACHINE, Machine::default()]);
        target.isl = if choices.once_in(12) { IslUse::Never } else { IslUse::Required };
        std::fs::write(self.folder.path().join("kernel.c"), &source.c).unwrap();
        self.project.manifest = self.manifest(&source, "")?;
        let mut kernel = self.project.preprocess(&self.project.manifest.kernels[0])?;
        let lowered = front_end(&kernel, &self.project.target);
        assert!(lowered.is_ok() || !source.is_sound, "the generator wrote C that is refused:\n{}", source.c);
        let mut keys = variant::keys(choices, &lowered?.0.signature().params);
        let own = source.c.find(&format!(" {}(", source.function)).unwrap_or(0);
        let own = source.c[own..].split_inclusive("\n}").next().unwrap();
        *shown = format!("{}\n{own}\n{:?}\n{keys}", source.c.lines().next().unwrap(), self.project.target);
        kernel.variants = self.manifest(&source, &keys)?.kernels.remove(0).request.variants;
        let loops = match choices.pick(self.loops) {
            "" => self.steps(choices, &source, &kernel)?,
            chosen => chosen.to_owned(),
        };
        keys += &format!("loops: {loops}");
        *shown += &format!("loops: {loops}");
        kernel.variants = self.manifest(&source, &keys)?.kernels.remove(0).request.variants;
        // The form that takes `ndarray` views has no key in the manifest.
        let is_array = |kind: &str| ["stride", "blockstride_2d"].contains(&kind);
        let variant = &mut kernel.variants[0];
        variant.shares_gaps = !source.is_sound
            && !keys.contains("only")
            && !variant.transforms.is_empty()
            && variant.transforms.iter().all(|it| is_array(it.value.kind.name()));
        let rewritten = pipeline::rewrite_checking(&kernel, &self.project.target, Effort::THOROUGH)?;
        Ok((source, Generated { kernel, rewritten }))
    }

    fn run(&mut self, choices: &mut Choices, compiles: bool) -> Outcome {
        let mut shown = String::new();
        let (source, generated) = match on_deep_stack(|| self.rewritten(choices, &mut shown)) {
            Ok(done) => done,
            Err(errors) => {
                let defect = errors.into_iter().find(is_defect);
                return defect
                    .map_or(Outcome::Refused, |it| Outcome::Failed(format!("{}\n{shown}", it.message)));
            }
        };
        let remarks =
            generated.rewritten.variants[0].remarks.iter().filter(|remark| remark.topic == Topic::Step);
        let steps = remarks.map(|remark| remark.text.split(':').next().unwrap().to_owned()).collect();
        let isa = self.project.target.isas[0];
        // An unstable kernel makes any difference of rounding as large as it likes.
        let is_exact = generated.rewritten.variants[0].math == Math::Exact;
        if !compiles || !is_exact || !source.is_sound || !(isa == Isa::Portable || cpu_isas().contains(&isa))
        {
            return Outcome::Passed(steps, false);
        }
        match self.run_natively(generated, isa) {
            Ok(ran) => Outcome::Passed(steps, ran),
            Err(wrong) => Outcome::Failed(format!("compiled, {wrong}\n{shown}")),
        }
    }

    /// Whether any input was taken.
    fn run_natively(&self, generated: Generated, isa: Isa) -> std::result::Result<bool, String> {
        let library = Library::load(&self.project, &[generated], Purpose::Checking);
        let library = library.map_err(|errors| errors[0].message.clone())?;
        let sizes = [(0, 2, 1), (3, 19, 2), (21, 5, 1), (37, 14, 3), (150, 3, 1), (300, 2, 1)];
        let mut verdicts: Vec<Option<String>> = Vec::new();
        let check = |(n, m, inc): (u32, u32, u32), send: &mut dyn FnMut(Option<String>)| {
            let data = if n % 2 == 0 { Data::Small } else { Data::Signed };
            let recipe = Recipe::new(4, n.into())
                .data(data)
                .set("n", n)
                .set("m", m)
                .set("inc", inc)
                .set("ld", 3 * n.max(m));
            for function in &library.functions {
                function.case(&recipe).into_iter().for_each(|case| send(case.verify(isa).err()));
            }
        };
        isolate(
            |child| {
                child.allow(Duration::from_secs(120));
                with_threads(2, || {
                    sizes.into_iter().for_each(|sizes| check(sizes, &mut |verdict| child.send(&verdict)))
                });
            },
            |verdict| verdicts.push(verdict),
        )
        .map_err(|death| death.to_string())?;
        verdicts.iter().flatten().next().map_or(Ok(!verdicts.is_empty()), |wrong| Err(wrong.clone()))
    }
}

#[test]
fn random_loops_keep_their_bits() {
    let count = setting("LOCALITY_KERNELS", 240);
    let draw = |choices: &mut Choices| {
        if choices.once_in(5) { source::mutant(choices) } else { source::idioms(choices) }
    };
    let steps = run_all(
        Runner::new(draw, &["auto", "auto", "auto", "auto", "none", "sica", "steer", "", "", ""]),
        count,
    );
    let unused: Vec<_> =
        Step::KEYS.iter().filter(|key| count >= 5000 && !steps.contains_key(**key)).collect();
    assert!(unused.is_empty(), "no kernel took {unused:?}");
}

#[test]
fn random_pipelines_keep_their_bits() {
    let count = setting("LOCALITY_KERNELS", 32);
    let steps = run_all(Runner::new(pipelines::pipeline, &["auto", "auto", "auto", ""]), count);
    let fused = steps.get("line_buffer").copied().unwrap_or(0);
    assert!(u64::from(fused) >= count / 8, "only {fused} pipelines were fused");
}

/// Bytes that stream from short rows, and guarded loads from rows of 3.
#[test]
fn pipelines_that_once_failed() {
    let mut runner = Runner::new(pipelines::pipeline, &["auto", "auto", "auto", ""]);
    for seed in [249, 680, 884] {
        if let Outcome::Failed(report) = runner.run(&mut Choices::seeded(seed), true) {
            panic!("kernel {seed}: {report}");
        }
    }
}

/// How often each kind of step was applied to so many kernels, which must all pass.
fn run_all(mut runner: Runner, count: u64) -> BTreeMap<String, u32> {
    let first = setting("LOCALITY_SEED", 0);
    let (mut refused, mut compiled, mut steps, mut failures) =
        (0, 0, BTreeMap::<String, u32>::new(), Vec::new());
    for seed in first..first + count {
        let (mut choices, compiles) =
            (Choices::seeded(seed), seed % setting("LOCALITY_COMPILE_EVERY", 6) == 0);
        match runner.run(&mut choices, compiles) {
            Outcome::Passed(applied, ran) => {
                compiled += u64::from(ran);
                applied.into_iter().for_each(|step| *steps.entry(step).or_default() += 1);
            }
            Outcome::Refused => refused += 1,
            Outcome::Failed(report) => {
                let compiles = report.starts_with("compiled");
                let mut failure =
                    |made: &[usize]| match runner.run(&mut Choices::replay(made.to_vec()), compiles) {
                        Outcome::Failed(report) => Some(report),
                        _ => None,
                    };
                let shrinks = failures.len() < setting("LOCALITY_SHRINK", 1) as usize;
                let simplest = shrinks.then(|| choices::shrink(choices.made, |made| failure(made).is_some()));
                failures.push(format!(
                    "kernel {seed}: {}\n",
                    simplest.and_then(|made| failure(&made)).unwrap_or(report)
                ));
                eprintln!("{}", failures[failures.len() - 1]);
            }
        }
    }
    println!("{count} kernels, {refused} refused, {compiled} compiled and run; steps: {steps:?}");
    assert_none(&failures);
    assert!(refused * 5 <= count, "too many variants were refused");
    steps
}

//! Times a method, or a kernel that takes rows, beside builds of its untouched C.

use std::time::Duration;

use locality_core::request::Duty;
use serde::{Deserialize, Serialize};

use super::super::{Child, Compiled, Random, Timed, isolate, race};
use super::memory::Blocks;
use super::step::{Guess, MOST_ELEMENTS, Step};
use super::{Sequences, TIME_LIMIT};

const SIZES: [usize; 5] = [256, 64, 37, 16, 4];
const SEEDS: u64 = 12;
/// A last try has longer slices, as for the weights of a model.
const MOST_ELEMENTS_AT_LAST: usize = 16 * MOST_ELEMENTS;

/// How long one function and its C take.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub name: String,
    pub kernel: String,
    pub arguments: String,
    pub seconds: f64,
    pub untouched_seconds: f64,
    pub peer_seconds: Vec<f64>,
}

impl Sequences {
    /// Each of `peers` has the untouched C of every member. A function for which no input is found gives its name.
    pub fn time(
        &self,
        set: &[(String, f64)],
        peers: &[&[Compiled]],
        budget: Duration,
    ) -> Vec<Result<Timing, String>> {
        let own: Vec<Compiled> = self.members.iter().map(|member| member.untouched).collect();
        let builds = [&[&own[..]], peers].concat();
        let time = |at: usize| {
            let usual =
                SIZES.into_iter().flat_map(|size| (0..SEEDS).map(move |seed| (size, seed, MOST_ELEMENTS)));
            let timing = usual.chain([(SIZES[0], 0, MOST_ELEMENTS_AT_LAST)]).find_map(
                |(size, seed, most_elements)| {
                    let (guess, mut found) = (Guess { size, is_even: seed == 0, most_elements, set }, None);
                    let run = |child: &Child<Timing>| {
                        child.allow(TIME_LIMIT + 4 * budget);
                        self.time_one(at, &builds, &guess, seed, budget).inspect(|timing| child.send(timing));
                    };
                    isolate(run, |timing| found = Some(timing)).ok().and(found)
                },
            );
            timing.ok_or_else(|| self.members[at].name.clone())
        };
        [self.with_duty(None), self.with_duty(Some(Duty::Method))].concat().into_iter().map(time).collect()
    }

    fn time_one(
        &self,
        at: usize,
        builds: &[&[Compiled]],
        guess: &Guess,
        seed: u64,
        budget: Duration,
    ) -> Option<Timing> {
        let calls: Vec<usize> = self.with_duty(Some(Duty::New)).into_iter().take(1).chain([at]).collect();
        // Each side keeps the slices of its constructor.
        let guessed = || -> Vec<Step> {
            let members = calls.iter().map(|at| &self.members[*at]);
            members.map(|member| Step::guess(member, guess, Random::named(seed, &member.name))).collect()
        };
        let (mut ours, mut blocks, result) = (guessed(), Blocks::new(), self.members[at].result());
        let best = |at: usize| self.members[at].versions.last().map(|(_, version)| *version);
        for (step, at) in ours.iter_mut().zip(&calls) {
            step.call_safe(best(*at)?, &mut blocks, &step.member.result()).ok()?;
        }
        let arguments = Vec::from_iter(ours.iter().map(Step::show)).join(" then ");
        let (calls, result) = (&calls, &result);
        let prepared = |build: &&[Compiled]| {
            let (mut steps, mut state, timed) = (guessed(), std::ptr::null_mut(), build[at]);
            for (step, at) in steps.iter_mut().zip(calls) {
                // SAFETY: the safe function has taken the same calls.
                unsafe { step.call_untouched(build[*at], &mut state, &step.member.result()) };
            }
            move || {
                let step = &mut steps[calls.len() - 1];
                step.restore_stated();
                // SAFETY: it is not, if the call cannot be repeated. Then this process ends, or its timing is dropped.
                unsafe { step.call_untouched(timed, &mut state, result) }
            }
        };
        let mut theirs: Vec<_> = builds.iter().map(prepared).collect();
        let (step, version, mut is_refused) = (ours.last_mut()?, best(at)?, false);
        let mut safe = || {
            step.restore_stated();
            is_refused |= step.call_safe(version, &mut blocks, result).is_err();
        };
        let mut contenders: Vec<&mut dyn Timed> = vec![&mut safe];
        contenders.extend(theirs.iter_mut().map(|other| other as &mut dyn Timed));
        let times = race(&mut contenders, budget);
        (!is_refused).then(|| Timing {
            name: self.members[at].name.clone(),
            kernel: self.name.clone(),
            arguments,
            seconds: times[0],
            untouched_seconds: times[1],
            peer_seconds: times[2..].to_vec(),
        })
    }
}

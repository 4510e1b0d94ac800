//! `loops: steer`: the steering engine of Stanca et al. Rules are tried in order of priority, and
//! the first that lowers the estimate of cache misses is applied, until none does.

use super::perfect::{bands, separate};
use super::{Outcome, Refusal, Session};
use crate::analysis::cache::{Cache, estimate};
use crate::analysis::interpret::Arguments;
use crate::ir::{LoopName, Site};
use crate::request::Named;
use crate::request::steps::{Distribute, Fuse, Interchange, NodeSplit, Shift, Tile, Wavefront};

/// The share of the misses that a rule must save, since the estimate is rough.
const LEAST_GAIN: f64 = 0.02;
/// Bounds the time that steering takes.
const MOST_TRIALS: usize = 48;

/// What the misses are estimated for.
pub struct Goal<'a> {
    pub cache: Cache,
    pub sizes: &'a Arguments,
}

/// One way to apply a rule.
#[derive(Clone, PartialEq)]
enum Rule {
    Fuse(LoopName, LoopName),
    Interchange(Vec<LoopName>),
    /// The loops, and the size of a tile in each.
    Tile(Vec<LoopName>, i64),
    /// Splits the statements of a loop, and goes on as `Regroup`.
    SplitNodes(LoopName),
    Wavefront(Vec<LoopName>),
    /// Distributes a nest, interchanges each part, and fuses them again where that pays.
    Regroup(LoopName),
}

/// Steers for the first level of the target's cache, at typical sizes.
pub(super) fn choose(session: &mut Session) {
    steer(
        session,
        &Goal { cache: Cache::first_level(&session.target.machine), sizes: &Arguments::default() },
    );
}

/// Applies the rules that lower the misses of `goal`.
pub fn steer(session: &mut Session, goal: &Goal) {
    let rules: [Rules; 6] = [fusions, interchanges, regroupings, tilings, node_splits, wavefronts];
    Engine { goal, trials: 0, fruitless: Vec::new() }.improve(session, &rules);
}

/// Lists where one rule might apply.
type Rules = fn(&Session, &Goal) -> Vec<Rule>;

struct Engine<'a> {
    goal: &'a Goal<'a>,
    trials: usize,
    /// What has been tried to no gain, which is not tried again.
    fruitless: Vec<Rule>,
}

impl Engine<'_> {
    fn misses(&self, session: &Session) -> f64 {
        estimate(&session.program, self.goal.sizes, self.goal.cache).misses
    }

    fn improve(&mut self, session: &mut Session, rules: &[Rules]) {
        while let Some(better) = rules.iter().find_map(|rule| self.best(session, rule(session, self.goal))) {
            *session = better;
        }
    }

    /// The result with the fewest misses, if it gains.
    fn best<'s>(&mut self, session: &Session<'s>, rules: Vec<Rule>) -> Option<Session<'s>> {
        let to_beat = self.misses(session) * (1.0 - LEAST_GAIN);
        let mut results = Vec::new();
        for rule in rules {
            if self.trials == MOST_TRIALS || self.fruitless.contains(&rule) {
                continue;
            }
            self.trials += 1;
            let mut trial = session.clone();
            match self.apply(&mut trial, &rule).map(|()| self.misses(&trial)) {
                Ok(misses) if misses < to_beat => results.push((misses, trial)),
                _ => self.fruitless.push(rule),
            }
        }
        results.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, session)| session)
    }

    fn apply(&mut self, session: &mut Session, rule: &Rule) -> Outcome {
        match rule.clone() {
            Rule::Fuse(first, second) => {
                let fuse = Fuse(vec![first, second.clone()]);
                if let Err(Refusal::Breaks(..)) = session.apply(fuse.clone()) {
                    // A stencil on the first loop's results needs the next row as well.
                    session.apply(Shift { target: second, by: 1 })?;
                    session.apply(fuse)?;
                }
                Ok(())
            }
            Rule::Interchange(order) => session.apply(Interchange(order)).map(drop),
            Rule::Tile(band, size) => {
                session.apply(Tile(Named(band.into_iter().map(|name| (name, size)).collect()))).map(drop)
            }
            Rule::Wavefront(band) => session.apply(Wavefront(band)).map(drop),
            Rule::SplitNodes(name) => {
                session.apply(NodeSplit(name.clone()))?;
                self.apply(session, &Rule::Regroup(name))
            }
            Rule::Regroup(name) => {
                let inner = session.find(&name)?.loop_names(&session.program);
                if inner.len() > 1 {
                    _ = session.apply(Distribute(inner[inner.len() - 1].clone()));
                }
                if separate(session, &name).len() <= inner.len() {
                    return Err(Refusal::because("there is nothing to distribute"));
                }
                // The parts reuse the names of loops that were tried while they were whole.
                let fruitless = std::mem::take(&mut self.fruitless);
                self.improve(session, &[interchanges, fusions]);
                self.fruitless = fruitless;
                Ok(())
            }
        }
    }
}

fn fusions(session: &Session, _: &Goal) -> Vec<Rule> {
    let (program, loops) = (&session.program, session.loops());
    let next = |site: &Site| {
        loops.iter().find(|other| **other == site.with_range(site.range().end..site.range().end + 1))
    };
    let pairs =
        loops.iter().filter_map(|site| Some(Rule::Fuse(site.name(program), next(site)?.name(program))));
    pairs.collect()
}

/// Each loop of a band as its innermost.
fn interchanges(session: &Session, _: &Goal) -> Vec<Rule> {
    let sunk = |band: Vec<LoopName>| {
        (0..band.len() - 1).map(move |depth| {
            let mut order = band.clone();
            order[depth..].rotate_left(1);
            Rule::Interchange(order)
        })
    };
    untiled_bands(session).flat_map(sunk).collect()
}

/// Squares of which three fit the cache with room for conflicts, and smaller ones.
fn tilings(session: &Session, goal: &Goal) -> Vec<Rule> {
    let element =
        session.program.buffers.iter().map(|buffer| u64::from(buffer.element.bytes())).max().unwrap_or(1);
    let side = 1 << (goal.cache.bytes / element / 4).isqrt().max(4).ilog2();
    let sized = |band: Vec<LoopName>| [side, side / 2].map(|size| Rule::Tile(band.clone(), size));
    untiled_bands(session).flat_map(sized).collect()
}

fn regroupings(session: &Session, _: &Goal) -> Vec<Rule> {
    nests(session).map(Rule::Regroup).collect()
}

fn node_splits(session: &Session, _: &Goal) -> Vec<Rule> {
    untiled_bands(session).map(|band| Rule::SplitNodes(band[0].clone())).collect()
}

fn wavefronts(session: &Session, _: &Goal) -> Vec<Rule> {
    untiled_bands(session).map(Rule::Wavefront).collect()
}

/// The loops that hold a loop and are not the whole body of another.
fn nests(session: &Session) -> impl Iterator<Item = LoopName> {
    let program = &session.program;
    let is_top = |site: &Site| {
        site.ancestors().next_back().is_none_or(|(outer, _)| outer.only_inner(program).is_none())
    };
    let tops = session.loops().into_iter().filter(move |site| !site.is_innermost(program) && is_top(site));
    tops.map(|site| site.name(program))
}

fn untiled_bands(session: &Session) -> impl Iterator<Item = Vec<LoopName>> {
    let is_untiled =
        |name: &LoopName| session.find(name).is_ok_and(|site| site.counted(&session.program).step == 1);
    bands(session).into_iter().filter(move |band| band.len() > 1 && band.iter().all(is_untiled))
}

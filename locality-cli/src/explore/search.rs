//! Leopold's local search: first for locality, then for regularity within a bound on misses.

use std::collections::BTreeMap;

use super::affine::random_order;
use super::instance::{Instance, Order};
use super::locality::{Locality, Model};
use super::moves::{loop_moves, move_run};
use super::regularity::Structure;
use crate::harness::Random;

/// Sorted orders that are tried as starting points.
const AFFINE_ORDERS: usize = 200;
/// Descents of the first phase.
const STARTS: usize = 12;
/// A descent ends when this many moves of runs in a row gain nothing.
const PATIENCE: usize = 1500;
/// Neighbours with better locality among which `p1` chooses.
const CANDIDATES: usize = 3;
/// Statements that one descent may go through, which bounds its time at any size.
const MOST_WORK: usize = 3_000_000;
/// Scoring regularity is this many times the work of simulating the cache.
const REGULARITY_WORK: usize = 16;
/// An order with more misses must be this many times as regular to be offered.
const NOTICEABLE: f64 = 1.02;

/// The parameters of the paper.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Weights {
    /// How much long loops are preferred to many short ones
    #[arg(long, default_value_t = 0.5, value_parser = |text: &str| within(text, 0.0, 8.0))]
    pub p0: f64,
    /// In the first phase, the weight of locality against regularity, from 0 to 1
    #[arg(long, default_value_t = 0.9, value_parser = |text: &str| within(text, 0.0, 1.0))]
    pub p1: f64,
    /// The result may have this many times the fewest misses found, to be more regular
    #[arg(long, default_value_t = 1.0, value_parser = |text: &str| within(text, 1.0, 1e6))]
    pub p2: f64,
}

fn within(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value| (least..=most).contains(value));
    value.ok_or_else(|| format!("expected a number from {least} to {most}"))
}

#[derive(Clone, Debug)]
pub struct Found {
    pub order: Order,
    pub locality: Locality,
    pub regularity: f64,
}

pub struct Search<'a> {
    instance: &'a Instance<'a>,
    model: &'a Model,
    weights: Weights,
    random: Random,
    /// The most regular order seen for each number of misses.
    best: BTreeMap<u32, Found>,
    /// What the current descent has spent.
    work: usize,
}

impl<'a> Search<'a> {
    pub fn new(instance: &'a Instance<'a>, model: &'a Model, weights: Weights, seed: u64) -> Self {
        Search { instance, model, weights, random: Random::new(seed), best: BTreeMap::new(), work: 0 }
    }

    /// The orders than which none found is both more local and more regular, fewest misses first,
    /// and the position of the most regular that `p2` allows.
    pub fn run(mut self) -> (Vec<Found>, usize) {
        let mut optima: Vec<Found> = self.starts().into_iter().map(|start| self.descend(start)).collect();
        optima.sort_by_key(|found| found.locality.misses);
        for share in [1.0, self.weights.p2] {
            let most = self.most_misses(share);
            let known =
                self.best.range(..=most).map(|(_, found)| found.clone()).rev().take(2).collect::<Vec<_>>();
            let own = optima.iter().take(STARTS / 3).filter(|found| found.locality.misses <= most).cloned();
            own.chain(known).for_each(|start| self.regularise(start, most));
        }
        let most = self.most_misses(self.weights.p2);
        let mut front: Vec<Found> = Vec::new();
        for found in self.best.into_values() {
            if front.last().is_none_or(|last| found.regularity > last.regularity * NOTICEABLE) {
                front.push(found);
            }
        }
        let chosen = front.partition_point(|found| found.locality.misses <= most) - 1;
        (front, chosen)
    }

    fn most_misses(&self, share: f64) -> u32 {
        (f64::from(self.best.keys().next().copied().unwrap_or(0)) * share + 1e-9) as u32
    }

    /// The source's order and the best sorted ones, then random ones.
    fn starts(&mut self) -> Vec<Found> {
        let mut orders = vec![self.instance.source_order()];
        for _ in 0..AFFINE_ORDERS {
            let order = random_order(self.instance, &mut self.random);
            if !orders.contains(&order) && self.instance.dependences.allow(&order) {
                orders.push(order);
            }
        }
        let mut starts: Vec<Found> =
            orders.into_iter().map(|order| self.record(self.model.locality(&order), order)).collect();
        starts.sort_by(|a, b| a.locality.cost.total_cmp(&b.locality.cost));
        starts.truncate(STARTS * 2 / 3);
        while starts.len() < STARTS {
            let order = self.shuffled();
            starts.push(self.record(self.model.locality(&order), order));
        }
        starts
    }

    /// A random order that keeps the dependences, which all point forward in the source.
    fn shuffled(&mut self) -> Order {
        let mut order = self.instance.source_order();
        let mut times: Vec<usize> = order.iter().map(|_| self.random.below(1 << 20)).collect();
        for &(first, second) in &self.instance.dependences.edges {
            times[second] = times[second].max(times[first]);
        }
        order.sort_by_key(|statement| times[*statement]);
        order
    }

    fn record(&mut self, locality: Locality, order: Order) -> Found {
        self.work += REGULARITY_WORK * order.len();
        let regularity = Structure::of(self.instance, &order, self.weights.p0).regularity;
        let found = Found { order, locality, regularity };
        if self.best.get(&locality.misses).is_none_or(|best| is_above(regularity, best.regularity)) {
            self.best.insert(locality.misses, found.clone());
        }
        found
    }

    /// The first phase.
    fn descend(&mut self, mut current: Found) -> Found {
        self.work = 0;
        let p1 = self.weights.p1;
        let merit = |found: &Found| (1.0 - p1) * found.regularity - p1 * found.locality.cost;
        loop {
            let is_more_local = |locality: Locality| is_above(current.locality.cost, locality.cost);
            let better = self.neighbours(&current, CANDIDATES, &is_more_local, &|_| true);
            match better.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))) {
                Some(next) => current = next,
                None => return current,
            }
        }
    }

    /// The second phase.
    fn regularise(&mut self, mut current: Found, most_misses: u32) {
        self.work = 0;
        loop {
            let is_more_regular = |found: &Found| is_above(found.regularity, current.regularity);
            match self
                .neighbours(&current, 1, &|locality| locality.misses <= most_misses, &is_more_regular)
                .pop()
            {
                Some(next) => current = next,
                None => return,
            }
        }
    }

    /// Up to `wanted` legal neighbours that pass both tests, loop moves first.
    fn neighbours(
        &mut self,
        current: &Found,
        wanted: usize,
        is_local: &dyn Fn(Locality) -> bool,
        is_good: &dyn Fn(&Found) -> bool,
    ) -> Vec<Found> {
        let (instance, size) = (self.instance, current.order.len());
        let structure = Structure::of(instance, &current.order, self.weights.p0);
        let mut moves = loop_moves(instance, &current.order, &structure);
        self.work += size * (REGULARITY_WORK + moves.len());
        let mut found = Vec::new();
        for _ in 0..moves.len() + PATIENCE.min(size * size * (size.max(1) - 1)) {
            if found.len() == wanted || self.work > MOST_WORK {
                break;
            }
            let order = match moves.len() {
                0 => move_run(&current.order, &mut self.random),
                left => moves.swap_remove(self.random.below(left)),
            };
            self.work += size;
            if order != current.order && instance.dependences.allow(&order) {
                let locality = self.model.locality(&order);
                found.extend(is_local(locality).then(|| self.record(locality, order)).filter(is_good));
            }
        }
        found
    }
}

/// Sums in another order differ in their last bits, which is no gain.
fn is_above(a: f64, b: f64) -> bool {
    a > b + 1e-9
}

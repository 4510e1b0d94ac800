//! Orders that sort statements by their loop indices, which therefore hold for any size.

use super::instance::{Instance, Order, Statement};
use crate::harness::Random;

/// One key of a sort: the index of the loop at some depth, or the number of its tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub depth: usize,
    /// 1 for the index itself.
    pub tile: i64,
    pub is_reversed: bool,
}

impl Key {
    /// `None` for a statement that has no such loop.
    fn of(self, statement: &Statement) -> Option<i64> {
        let tile = statement.indices.get(self.depth)?.div_euclid(self.tile);
        Some(if self.is_reversed { -tile } else { tile })
    }
}

/// An order as a tree that says nothing of sizes.
#[derive(Debug, PartialEq)]
pub enum Plan {
    Operation(usize),
    Sequence(Vec<Plan>),
    Loop(Key, Box<Plan>),
}

/// The widest range of any index.
fn extent(instance: &Instance) -> i64 {
    instance
        .statements
        .iter()
        .flat_map(|statement| &statement.indices)
        .map(|index| index.abs() + 1)
        .max()
        .unwrap_or(1)
}

/// A permutation of the loops, some of them tiled or reversed, with or without distribution.
pub fn random_order(instance: &Instance, random: &mut Random) -> Order {
    let depths = instance.operations.iter().map(|operation| operation.loops.len()).max().unwrap_or(0);
    let (mut tiles, mut points) = (Vec::new(), Vec::new());
    for depth in 0..depths {
        let key = Key { depth, tile: 1, is_reversed: random.below(8) == 0 };
        points.insert(random.below(points.len() + 1), key);
        if random.below(3) == 0 {
            let tile = 2 + random.below(extent(instance) as usize / 2 + 1) as i64;
            tiles.insert(random.below(tiles.len() + 1), Key { tile, ..key });
        }
    }
    tiles.extend(points);
    let shared = random.below(tiles.len() + 1);
    let mut order = instance.source_order();
    order.sort_by_cached_key(|statement| {
        let statement = &instance.statements[*statement];
        let mut keys: Vec<Option<i64>> = tiles.iter().map(|key| key.of(statement)).collect();
        keys.insert(shared, Some(statement.operation as i64));
        keys
    });
    order
}

impl Plan {
    /// The plan that gives `order`, if there is one.
    pub fn of(instance: &Instance, order: &[usize]) -> Option<Plan> {
        let statements: Vec<&Statement> =
            order.iter().map(|statement| &instance.statements[*statement]).collect();
        let depths = instance.operations.iter().map(|operation| operation.loops.len()).max()?;
        let keys = (1..extent(instance).max(2)).flat_map(|tile| {
            [false, true]
                .into_iter()
                .flat_map(move |is_reversed| (0..depths).map(move |depth| Key { depth, tile, is_reversed }))
        });
        infer(vec![&statements], &keys.collect::<Vec<_>>())
    }
}

/// One plan for all `runs`, which are the iterations of the loops found so far.
fn infer(runs: Vec<&[&Statement]>, keys: &[Key]) -> Option<Plan> {
    let operations = || runs.iter().copied().flatten().map(|statement| statement.operation);
    let (first, last) = (operations().min()?, operations().max()?);
    if first == last && runs.iter().all(|run| run.len() <= 1) {
        return Some(Plan::Operation(first));
    }
    if let Some(cut) =
        (first..last).find(|cut| runs.iter().all(|run| run.is_sorted_by_key(|it| it.operation > *cut)))
    {
        let (before, after) =
            runs.iter().map(|run| run.split_at(run.partition_point(|it| it.operation <= cut))).unzip();
        return Some(Plan::Sequence(vec![infer(before, keys)?, infer(after, keys)?]));
    }
    let key = *keys.iter().find(|key| {
        let is_sorted = |run: &&[&Statement]| {
            run.iter().all(|it| key.of(it).is_some()) && run.is_sorted_by_key(|it| key.of(it))
        };
        runs.iter().all(is_sorted)
            && runs.iter().any(|run| run.first().map(|it| key.of(it)) != run.last().map(|it| key.of(it)))
    })?;
    let iterations = runs.iter().flat_map(|run| run.chunk_by(|a, b| key.of(a) == key.of(b))).collect();
    Some(Plan::Loop(key, Box::new(infer(iterations, keys)?)))
}

//! The neighbours of an order. They may break dependences: the search checks that.

use std::collections::BTreeMap;

use super::instance::{Instance, Order};
use super::regularity::{Node, Structure};
use crate::harness::Random;

/// Moves a run of statements past its neighbours, reversed one time in three.
pub fn move_run(order: &[usize], random: &mut Random) -> Order {
    let mut below = |bound: usize| random.below(bound);
    // Short runs and short distances are the likeliest to be legal and to gain.
    let mut skewed = |most: usize| {
        let bound = 1 + below(most);
        1 + below(bound)
    };
    let length = skewed(order.len() - 1);
    let distance = skewed(order.len() - length + 1) - 1;
    let start = below(order.len() - length - distance + 1);
    let mut moved = order.to_vec();
    let span = &mut moved[start..start + length + distance];
    let run = if below(2) == 0 {
        span.rotate_left(length);
        &mut span[distance..]
    } else {
        span.rotate_right(length);
        &mut span[..length]
    };
    if distance == 0 || below(3) == 0 {
        run.reverse();
    }
    moved
}

/// Reversals, interchanges, distributions and extensions: of each run of a loop, and of all runs of
/// one shape together.
pub fn loop_moves(instance: &Instance, order: &[usize], structure: &Structure) -> Vec<Order> {
    let mut by_shape: BTreeMap<u64, Vec<&Node>> = BTreeMap::new();
    collect_loops(&structure.nodes, &mut by_shape);
    let mut moved = Vec::new();
    for runs in by_shape.values() {
        let alone = runs.chunks(1).filter(|_| runs.len() > 1);
        for runs in alone.chain([runs.as_slice()]) {
            let rearranged = |arrange: &dyn Fn(&Node) -> Vec<&Node>| {
                let mut new = order.to_vec();
                for run in runs {
                    let statements = arrange(run).into_iter().flat_map(|part| statements(order, part));
                    new.splice(run.start..run.start + run.length, statements.copied());
                }
                new
            };
            let body = &runs[0].iterations[0];
            moved.push(rearranged(&|run| run.iterations.iter().rev().flatten().collect()));
            if body.len() == 1 && !body[0].iterations.is_empty() {
                moved.push(rearranged(&interchanged));
            }
            moved.extend((1..body.len()).map(|cut| rearranged(&|run| distributed(run, cut))));
            moved.extend(
                [false, true].into_iter().filter_map(|at_end| extended(instance, order, runs, at_end)),
            );
        }
    }
    moved
}

fn collect_loops<'a>(nodes: &'a [Node], by_shape: &mut BTreeMap<u64, Vec<&'a Node>>) {
    for node in nodes.iter().filter(|node| !node.iterations.is_empty()) {
        by_shape.entry(node.shape).or_default().push(node);
        node.iterations.iter().for_each(|body| collect_loops(body, by_shape));
    }
}

fn statements<'a>(order: &'a [usize], node: &Node) -> &'a [usize] {
    &order[node.start..node.start + node.length]
}

fn interchanged(outer: &Node) -> Vec<&Node> {
    let inner = 0..outer.iterations[0][0].iterations.len();
    inner.flat_map(|turn| outer.iterations.iter().flat_map(move |body| &body[0].iterations[turn])).collect()
}

fn distributed(run: &Node, cut: usize) -> Vec<&Node> {
    let firsts = run.iterations.iter().flat_map(|body| &body[..cut]);
    firsts.chain(run.iterations.iter().flat_map(|body| &body[cut..])).collect()
}

/// Gives each run one more iteration, if the statements that it would have exist outside the runs.
fn extended(instance: &Instance, order: &[usize], runs: &[&Node], at_end: bool) -> Option<Order> {
    let mut added: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let mut is_free = vec![true; order.len()];
    runs.iter().flat_map(|run| statements(order, run)).for_each(|statement| is_free[*statement] = false);
    let mut is_taken = vec![false; order.len()];
    for run in runs {
        let bodies: Vec<&[usize]> =
            statements(order, run).chunks(run.length / run.iterations.len()).collect();
        let (edge, inner) = if at_end {
            (bodies[bodies.len() - 1], bodies[bodies.len() - 2])
        } else {
            (bodies[0], bodies[1])
        };
        for (edge, inner) in edge.iter().zip(inner) {
            let (edge, inner) = (&instance.statements[*edge], &instance.statements[*inner]);
            let indices: Vec<i64> =
                edge.indices.iter().zip(&inner.indices).map(|(edge, inner)| 2 * edge - inner).collect();
            let next = instance
                .statements
                .iter()
                .position(|it| it.operation == edge.operation && it.indices == indices)?;
            std::mem::take(&mut is_free[next]).then(|| is_taken[next] = true)?;
            added.entry(if at_end { run.start + run.length } else { run.start }).or_default().push(next);
        }
    }
    let at = |position: usize| {
        let kept = order.get(position).copied().filter(|statement| !is_taken[*statement]);
        added.remove(&position).into_iter().flatten().chain(kept)
    };
    Some((0..=order.len()).flat_map(at).collect())
}

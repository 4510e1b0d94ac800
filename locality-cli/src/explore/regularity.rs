//! Finds loops in an order, and scores them by Leopold's function `OFR`.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::instance::Instance;

/// The most statements and inner loops in the body of a loop.
const MOST_WIDTH: usize = 6;

/// A statement, or a loop with its first iteration.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its place in the order, and how many statements it covers.
    pub start: usize,
    pub length: usize,
    /// Equal for nodes that differ only in their first indices.
    pub shape: u64,
    /// The indices of each statement of its text, on their first runs.
    pub indices: Vec<i64>,
    /// The body of each iteration; none for a statement.
    pub iterations: Vec<Vec<Node>>,
    /// What an iteration adds to each of `indices`.
    pub steps: Vec<i64>,
}

/// An order written with loops.
pub struct Structure {
    pub nodes: Vec<Node>,
    /// `OFR`: the sum of the values of all runs of loops.
    pub regularity: f64,
}

/// Consecutive nodes that can be one loop.
#[derive(Clone, Copy)]
struct Group {
    width: usize,
    count: usize,
}

impl Structure {
    /// Folds statements into loops, and those into outer loops, taking the best set of groups at
    /// each level. The greater `p0`, the more long loops are preferred.
    pub fn of(instance: &Instance, order: &[usize], p0: f64) -> Structure {
        let nodes = order.iter().enumerate().map(|(start, statement)| {
            let statement = &instance.statements[*statement];
            let (shape, indices) = (statement.operation as u64, statement.indices.clone());
            Node { start, length: 1, shape, indices, iterations: Vec::new(), steps: Vec::new() }
        });
        let mut structure = Structure { nodes: nodes.collect(), regularity: 0.0 };
        while structure.fold(p0) {}
        structure
    }

    fn fold(&mut self, p0: f64) -> bool {
        let (value, groups) = best_groups(&self.nodes, p0);
        self.regularity += value;
        let mut nodes = std::mem::take(&mut self.nodes).into_iter();
        while nodes.len() > 0 {
            match groups[groups.len() - nodes.len()] {
                None => self.nodes.extend(nodes.next()),
                Some(Group { width, count }) => {
                    self.nodes
                        .push(as_loop((0..count).map(|_| nodes.by_ref().take(width).collect()).collect()));
                }
            }
        }
        value > 0.0
    }
}

/// The greatest total value of groups that do not overlap, and the group to start at each node.
fn best_groups(nodes: &[Node], p0: f64) -> (f64, Vec<Option<Group>>) {
    let mut best = vec![0.0; nodes.len() + 1];
    let mut groups = vec![None; nodes.len()];
    for start in (0..nodes.len()).rev() {
        best[start] = best[start + 1];
        for width in 1..=MOST_WIDTH {
            let mut bodies = nodes[start..].chunks_exact(width);
            let (Some(first), Some(mut last)) = (bodies.next(), bodies.next()) else { break };
            if !is_alike(first, last) {
                continue;
            }
            let steps: Vec<i64> = differences(first, last).collect();
            let simplicity = simplicity(&steps);
            for count in 2.. {
                let length = count as f64;
                let value = simplicity.powf(1.0 + 2.0 / (length * length)) * length.powf(1.0 + p0);
                if value + best[start + width * count] > best[start] {
                    (best[start], groups[start]) =
                        (value + best[start + width * count], Some(Group { width, count }));
                }
                match bodies.next() {
                    Some(next)
                        if is_alike(last, next) && differences(last, next).eq(steps.iter().copied()) =>
                    {
                        last = next
                    }
                    _ => break,
                }
            }
        }
    }
    (best[0], groups)
}

fn is_alike(a: &[Node], b: &[Node]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.shape == b.shape)
}

fn differences<'a>(a: &'a [Node], b: &'a [Node]) -> impl Iterator<Item = i64> + 'a {
    a.iter().zip(b).flat_map(|(a, b)| a.indices.iter().zip(&b.indices).map(|(a, b)| b - a))
}

/// The paper's `Dval`: 1 for steps of 0, less for large and negative ones.
fn simplicity(steps: &[i64]) -> f64 {
    let (mut sum, mut greatest) = (0.0, 0.0);
    for (position, &step) in steps.iter().enumerate() {
        let plainness = match step {
            0 => 1.0,
            _ if steps[..position].contains(&step) => 0.7,
            1.. => 1.0 / (step + 1) as f64,
            _ => 1.0 / (2 - step) as f64,
        };
        let value = plainness * (0.9 + 0.1 / (position + 1) as f64);
        sum += value;
        greatest = value.max(greatest);
    }
    (sum / steps.len().max(1) as f64 + greatest) / 2.0
}

fn as_loop(iterations: Vec<Vec<Node>>) -> Node {
    let first = &iterations[0];
    let steps: Vec<i64> = differences(first, &iterations[1]).collect();
    let mut hasher = DefaultHasher::new();
    (iterations.len(), &steps).hash(&mut hasher);
    first.iter().for_each(|node| node.shape.hash(&mut hasher));
    Node {
        start: first[0].start,
        length: iterations.len() * first.iter().map(|node| node.length).sum::<usize>(),
        shape: hasher.finish(),
        indices: first.iter().flat_map(|node| node.indices.iter().copied()).collect(),
        steps,
        iterations,
    }
}

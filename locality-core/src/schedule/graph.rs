//! Dependences between the statements of one loop's body.

use super::{Outcome, Session};
use crate::analysis::dependence::Dependence;
use crate::ir::Site;

/// A dependence, with the positions in the body of the statements that hold its ends.
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub dependence: Dependence,
}

impl Edge {
    /// Whether it only hands storage that is private to an iteration from one statement to another.
    pub fn is_private(&self) -> bool {
        self.dependence.source.private_depth > 0
    }
}

pub(super) struct Graph {
    pub statements: Vec<Site>,
    pub edges: Vec<Edge>,
}

impl Graph {
    pub fn of(session: &mut Session, counted: &Site) -> Outcome<Graph> {
        let statements: Vec<Site> = counted.body(&session.program).each().collect();
        let owner = |site: &Site| statements.iter().position(|statement| statement.holds(site));
        let mut dependences = session.dependences(counted)?;
        dependences.retain(|dependence| !session.may_reassociate(&dependence.source, &dependence.sink));
        let edges = dependences.into_iter().filter_map(|dependence| {
            Some(Edge {
                from: owner(&dependence.source.site)?,
                to: owner(&dependence.sink.site)?,
                dependence,
            })
        });
        Ok(Graph { edges: edges.collect(), statements })
    }

    /// The strongly connected components, each after those that it depends on and otherwise in
    /// program order. The ends of an edge that `ties` share a component.
    pub fn components(&self, ties: &dyn Fn(&Edge) -> bool) -> Vec<Vec<usize>> {
        let count = self.statements.len();
        let mut successors = vec![Vec::new(); count];
        for edge in &self.edges {
            successors[edge.from].push(edge.to);
            if ties(edge) {
                successors[edge.to].push(edge.from);
            }
        }
        let reaches: Vec<Vec<bool>> = (0..count).map(|from| reachable(&successors, from)).collect();
        let mut left: Vec<usize> = (0..count).collect();
        let mut components = Vec::new();
        while let Some(&next) =
            left.iter().find(|at| left.iter().all(|other| !reaches[*other][**at] || reaches[**at][*other]))
        {
            components.push(left.extract_if(.., |other| reaches[*other][next]).collect());
        }
        components
    }
}

fn reachable(successors: &[Vec<usize>], from: usize) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; successors.len()], vec![from]);
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut seen[at], true) {
            pending.extend(&successors[at]);
        }
    }
    seen
}

//! `node_split: i`
//!
//! ```text
//! for i  { a[i] = b[i]; c[i] = a[i] + a[i + 1] }        for i  t[i] = a[i + 1]
//!                                                  =>   for i  a[i] = b[i]
//!                                                       for i  c[i] = a[i] + t[i]
//! ```

use super::distribute::separate;
use super::{Rewrite, name_loads};
use crate::ir::Access;
use crate::request::steps::NodeSplit;
use crate::schedule::graph::{Edge, Graph};
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for NodeSplit {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let graph = Graph::of(session, &site)?;
        let is_overwritten =
            |edge: &&Edge| !edge.dependence.source.is_write && edge.dependence.level() == Some(0);
        let overwritten: Vec<&Edge> = graph.edges.iter().filter(is_overwritten).collect();
        let wanted = |at: usize, load: &Access| {
            overwritten
                .iter()
                .any(|edge| edge.from == at && edge.dependence.source.is_of(load.buffer, &load.offset))
        };
        let copies = name_loads(&mut session.program, &site, &wanted);
        if copies.is_empty() {
            return Err(Refusal::because(
                "no statement of the loop itself reads what a later iteration overwrites",
            ));
        }
        let graph = Graph::of(session, &site)?;
        let parts = graph.components(&|edge| edge.is_private() && !copies.contains(&edge.from));
        match graph.edges.iter().find(|edge| copies.contains(&edge.to)) {
            Some(edge) if parts.len() < 2 => Err(session.breaks(edge.dependence.clone())),
            _ => separate(session, &site, &parts),
        }
    }
}

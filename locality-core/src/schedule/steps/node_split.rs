//! `node_split: i`

use super::distribute::separate;
use super::{Rewrite, name_loads};
use crate::analysis::dependence::Access;
use crate::ir::{Expr, ExprKind};
use crate::schedule::graph::{Edge, Graph};
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Refusal, Session};

step! {
    /// Copies the values that a later iteration overwrites in a loop of their own, which breaks the
    /// cycles that these anti-dependences close, and distributes the rest.
    NodeSplit(String)
}

impl Rewrite for NodeSplit {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let graph = Graph::of(session, &site)?;
        let is_overwritten =
            |edge: &&Edge| !edge.dependence.source.is_write && edge.dependence.level() == Some(0);
        let overwritten: Vec<&Edge> = graph.edges.iter().filter(is_overwritten).collect();
        let wanted = |at: usize, load: &Expr| {
            overwritten.iter().any(|edge| edge.from == at && is_read_by(&edge.dependence.source, load))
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

fn is_read_by(access: &Access, load: &Expr) -> bool {
    matches!(load.kind(), ExprKind::Load(buffer, offset) if access.is_of(*buffer, offset))
}

//! `align: i`
//!
//! ```text
//! for i  { a[i] = f(i); b[i] = a[i - 1] }   =>   for i  { a[i - 1] = f(i - 1); b[i] = a[i - 1] }
//! ```

use super::Rewrite;
use crate::analysis::dependence::Order;
use crate::ir::Expr;
use crate::request::mistake;
use crate::request::steps::Align;
use crate::schedule::graph::{Edge, Graph};
use crate::schedule::refusal::with_accesses;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Align {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let graph = Graph::of(session, &site)?;
        let parts = graph.components(&Edge::is_private);
        let part_of =
            |statement: usize| parts.iter().position(|part| part.contains(&statement)).unwrap_or_default();
        let gaps: Vec<(usize, usize, i64)> = (graph.edges.iter())
            .map(|edge| {
                (part_of(edge.from), part_of(edge.to), edge.dependence.distances[0].1.least.unwrap_or(0))
            })
            .filter(|(from, to, _)| from != to)
            .collect();
        let shifts = shifts(parts.len(), &gaps);
        if shifts.iter().all(|shift| *shift == shifts[0]) {
            return Err(nothing_to_align(session, &graph));
        }
        let var = session.program.read(site.counted(&session.program).var);
        let mut order = Order::new(site);
        for (at, statement) in graph.statements.iter().enumerate() {
            let part = part_of(at);
            let keys = vec![
                var.clone() + Expr::index(shifts[part]),
                Expr::index(part as i64),
                Expr::index(at as i64),
            ];
            order.place(statement.clone(), keys);
        }
        session.reorder(&order)
    }
}

/// Each part runs as early as its sources allow, and then as late as its sinks do.
fn shifts(count: usize, gaps: &[(usize, usize, i64)]) -> Vec<i64> {
    let mut shifts = vec![0; count];
    for part in 0..count {
        let earliest =
            gaps.iter().filter(|(_, to, _)| *to == part).map(|(from, _, gap)| shifts[*from] - gap).max();
        shifts[part] = earliest.unwrap_or(0);
    }
    for part in (0..count).rev() {
        let latest =
            gaps.iter().filter(|(from, ..)| *from == part).map(|(_, to, gap)| shifts[*to] + gap).min();
        shifts[part] = latest.unwrap_or(shifts[part]);
    }
    shifts
}

fn nothing_to_align(session: &Session, graph: &Graph) -> Refusal {
    match graph.edges.iter().find(|edge| edge.dependence.level() == Some(0)) {
        Some(Edge { dependence, .. }) => {
            let message = format!("no shift removes the {}", dependence.show(&session.program));
            with_accesses(mistake(message), dependence, &session.program).into()
        }
        None => Refusal::because("the loop carries no dependence"),
    }
}

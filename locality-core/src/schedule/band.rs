//! Loops that lie inside each other, as the steps that permute, mix or tile them see them.

use super::{Outcome, Refusal, Session};
use crate::analysis::dependence::Order;
use crate::ir::{Expr, LoopName, Program, Site};

/// A chain of loops, outermost first, with every loop that lies between them.
pub(super) struct Band {
    pub loops: Vec<Site>,
}

impl Band {
    /// The shortest chain that holds these loops, and their sites in the order given.
    pub fn of(session: &Session, names: &[LoopName]) -> Outcome<(Band, Vec<Site>)> {
        let named = names.iter().map(|name| session.find(name)).collect::<Outcome<Vec<Site>>>()?;
        for (at, site) in named.iter().enumerate() {
            if named[..at].contains(site) {
                return Err(Refusal::because(format!("`{}` is named twice", names[at])));
            }
            if let Some(other) = named.iter().position(|other| !other.holds(site) && !site.holds(other)) {
                return Err(Refusal::because(format!(
                    "neither of `{}` and `{}` is inside the other",
                    names[at], names[other]
                )));
            }
        }
        let depth = |site: &&Site| site.ancestors().count();
        let ends = named.iter().min_by_key(depth).zip(named.iter().max_by_key(depth));
        let (outermost, innermost) = ends.ok_or_else(|| Refusal::because("it names no loop"))?;
        let mut loops = outermost.loops_around(innermost, &session.program);
        loops.push(innermost.clone());
        Ok((Band { loops }, named))
    }

    pub fn counters(&self, program: &Program) -> Vec<Expr> {
        self.loops.iter().map(|site| program.read(site.counted(program).var)).collect()
    }

    /// Runs the innermost body in the order of `keys`, whose loops take `names` where those are
    /// not empty. What stands beside a loop of the chain moves to a nest before or after it.
    pub fn reorder(&self, session: &mut Session, keys: Vec<Expr>, names: &[String]) -> Outcome {
        let (program, outermost) = (&session.program, &self.loops[0]);
        let body = self.loops[self.loops.len() - 1].body(program);
        let mut order = Order::new(outermost.clone());
        for (site, _) in body.ancestors().filter(|(site, _)| outermost.holds(site) && site != outermost) {
            let later = site.with_range(site.range().end..site.and_rest(program).range().end);
            if !later.range().is_empty() {
                order.place(later, vec![Expr::index(2)]);
            }
        }
        order.place(body, [vec![Expr::index(1)], keys].concat());
        session.reorder_as(&order, &[&[String::new()], names].concat())
    }
}

//! `fuse: [i, i.2]`
//!
//! ```text
//! for i  f(i);  for i.2  g(i.2)   =>   for i  { f(i); g(i) }
//! ```

use super::Rewrite;
use crate::analysis::dependence::Order;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, For, Site};
use crate::request::steps::Fuse;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Fuse {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let loops = self.siblings(session)?;
        let mut refusal = None;
        for meeting in [Meeting::Numbers, Meeting::Starts, Meeting::Ends] {
            for between in [-1, 1] {
                match session.reorder(&order(session, &loops, meeting, between)) {
                    Err(breaks @ Refusal::Breaks(..)) => refusal = refusal.or(Some(breaks)),
                    outcome => return outcome,
                }
            }
        }
        refusal.map_or(Ok(()), Err)
    }
}

/// Which iterations of the loops run together.
#[derive(Clone, Copy)]
enum Meeting {
    Numbers,
    Starts,
    Ends,
}

impl Fuse {
    /// The loops in program order, if no loop surrounds only some of them.
    fn siblings(&self, session: &Session) -> Outcome<Vec<Site>> {
        let program = &session.program;
        let named = self.0.iter().map(|name| session.find(name)).collect::<Outcome<Vec<Site>>>()?;
        let loops: Vec<Site> = session.loops().into_iter().filter(|site| named.contains(site)).collect();
        if loops.len() < self.0.len().max(2) {
            return Err(Refusal::because("it takes two different loops or more"));
        }
        let whole = loops[0].span(&loops[loops.len() - 1]);
        for site in &loops {
            if let Some(outer) = whole.loops_around(site, program).first() {
                let (inner, outer) = (site.name(program), outer.name(program));
                return Err(Refusal::because(format!(
                    "`{inner}` is inside `{outer}`, and not all the others are"
                )));
            }
        }
        Ok(loops)
    }
}

/// What stands between the loops goes before the merged one if `between` is negative, else after.
fn order(session: &Session, loops: &[Site], meeting: Meeting, between: i64) -> Order {
    let program = &session.program;
    let whole = loops[0].span(&loops[loops.len() - 1]);
    let mut order = Order::of(whole.clone(), whole, vec![Expr::index(between)]);
    let first = loops[0].counted(program);
    for (position, site) in loops.iter().enumerate() {
        let counted = site.counted(program);
        let number = program.read(counted.var) + shift(first, counted, meeting);
        order.place(site.body(program), vec![Expr::index(0), number, Expr::index(position as i64)]);
    }
    order
}

fn shift(first: &For, other: &For, meeting: Meeting) -> Expr {
    let starts = Poly::of(&first.start) - Poly::of(&other.start);
    match meeting {
        // Ranges that start a run-time distance apart may not overlap at all.
        Meeting::Numbers if starts.as_constant().is_some() => Expr::index(0),
        Meeting::Numbers | Meeting::Starts => starts.to_expr(),
        Meeting::Ends => first.end.clone() - other.end.clone(),
    }
}

//! `affine: {i: [t / 16, (i + 2*t) / 64, t, 0, i], i.2: [t / 16, (i.2 + 2*t + 1) / 64, t, 1, i.2]}`
//!
//! ```text
//! for i, for j  f(i, j)   =>   for each value of the first key, of the second, ...  f(i, j)
//! ```

use super::Rewrite;
use crate::analysis::dependence::Order;
use crate::ir::Site;
use crate::request::Part;
use crate::request::steps::Affine;
use crate::schedule::formula::resolve;
use crate::schedule::{Outcome, Refusal, Session};

const LONGEST_SCHEDULE: usize = 16;

impl Rewrite for Affine {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (mut parts, mut whole): (Vec<_>, Option<Site>) = (Vec::new(), None);
        for (name, formulas) in &self.0.0 {
            if formulas.len() > LONGEST_SCHEDULE {
                return Err(Refusal::because(format!(
                    "a schedule may have {LONGEST_SCHEDULE} entries at most"
                )));
            }
            let site = part(session, name)?;
            let keys = formulas.iter().map(|key| resolve(&mut session.program, &site, key));
            let (keys, program) = (keys.collect::<Outcome<Vec<_>>>()?, &session.program);
            let is_used = |outer: &Site| {
                outer.as_loop(program).is_some_and(|own| keys.iter().any(|key| key.uses(own.var)))
            };
            let reach = site.ancestors().map(|(outer, _)| outer).find(is_used).unwrap_or(site.clone());
            whole = Some(whole.map_or(reach.clone(), |whole| whole.span(&reach)));
            parts.push((site, keys));
        }
        let mut order = Order::new(whole.ok_or_else(|| Refusal::because("it names no loop"))?);
        parts.sort_by_key(|(site, _)| (site.ancestors().count(), std::cmp::Reverse(site.range().len())));
        parts.into_iter().for_each(|(site, keys)| order.place(site, keys));
        session.reorder(&order)
    }
}

fn part(session: &Session, Part { of: name, statement }: &Part) -> Outcome<Site> {
    let body = session.find(name)?.body(&session.program);
    let Some(number) = statement else { return Ok(body) };
    let statement = number.checked_sub(1).and_then(|at| body.each().nth(at));
    statement.ok_or_else(|| {
        Refusal::because(format!("the statements of `{name}` are numbered 1 to {}", body.range().len()))
    })
}

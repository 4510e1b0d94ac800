//! `affine: {i: [t / 16, (i + 2*t) / 64, t, 0, i], i.2: [t / 16, (i.2 + 2*t + 1) / 64, t, 1, i.2]}`

use super::Rewrite;
use crate::analysis::dependence::{Order, Site};
use crate::schedule::formula::formula;
use crate::schedule::syntax::step;
use crate::schedule::{Named, Outcome, Refusal, Session};

step! {
    /// A schedule for each part of a nest: `j` stands for the body of that loop, and `j#2` for the
    /// second statement in it. Instances run in the lexicographic order of their schedules.
    Affine(Named<Vec<String>>)
}

const LONGEST_SCHEDULE: usize = 16;

impl Rewrite for Affine {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let program = &session.program;
        let (mut parts, mut whole): (Vec<_>, Option<Site>) = (Vec::new(), None);
        for (name, texts) in &self.0.0 {
            if texts.len() > LONGEST_SCHEDULE {
                return Err(Refusal::because(format!(
                    "a schedule may have {LONGEST_SCHEDULE} entries at most"
                )));
            }
            let site = part(session, name)?;
            let keys = texts.iter().map(|text| formula(program, &site, text)).collect::<Outcome<Vec<_>>>()?;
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

fn part(session: &Session, name: &str) -> Outcome<Site> {
    let Some((name, number)) = name.split_once('#') else {
        return Ok(session.find(name)?.body(&session.program));
    };
    let body = session.find(name)?.body(&session.program);
    let statement = number.parse::<usize>().ok().and_then(|number| body.each().nth(number.checked_sub(1)?));
    statement.ok_or_else(|| {
        Refusal::because(format!("the statements of `{name}` are numbered 1 to {}", body.range().len()))
    })
}

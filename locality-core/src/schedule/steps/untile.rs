//! `untile: i`
//!
//! ```text
//! for s by 64, for i in s..min(s + 64, n)  f(i)   =>   for i in 0..n  f(i)
//! ```

use super::{Rewrite, require_plain};
use crate::analysis::dependence::{Order, facts_at};
use crate::analysis::poly::Poly;
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{Expr, For, Program, Site, any_expr};
use crate::request::steps::Untile;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Untile {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (site, program) = (session.find(&self.0)?, &session.program);
        let (strips, [start, end]) = whole_range(program, &site).ok_or_else(|| {
            Refusal::because(format!("`{}` does not run over one strip of a perfect nest", self.0))
        })?;
        let mut kept = strips.body(program).loops_around(&site, program);
        kept.push(site.clone());
        kept.iter().try_for_each(|own| require_plain(session, own))?;
        let keys = kept.iter().map(|own| program.read(own.counted(program).var)).collect();
        session.rearrange(&Order::of(strips.clone(), site.body(program), keys), |session, _| {
            let counted = site.counted_mut(&mut session.program);
            (counted.start, counted.end) = (start, end);
            Ok(strips.counted(&session.program).body.clone())
        })
    }
}

impl Untile {
    /// Whether the loop runs over one strip of a longer range.
    pub(in crate::schedule) fn applies(program: &Program, site: &Site) -> bool {
        whole_range(program, site).is_some()
    }
}

/// The loop over the strips of the one at `site`, and the range that they make up together.
fn whole_range(program: &Program, site: &Site) -> Option<(Site, [Expr; 2])> {
    let own = site.counted(program);
    let outer = site.outer_loops(program);
    let strips = outer.into_iter().rfind(|outer| own.start.uses(outer.counted(program).var))?;
    let For { var, start: first, end: past, step, .. } = strips.counted(program);
    let width = Poly::of(&own.start).linear_in(*var)?.0.as_constant()? * i128::from(*step);
    let (_, mut limits) = Polyhedron::of([own]).take_bounds(own.var)?;
    limits.remove(limits.iter().position(|end| end.exceeds(&Poly::of(&own.start)) == Some(width))?);
    let limit = limits.iter().map(Poly::to_expr).reduce(Expr::lesser);
    let nest = strips.perfect_nest(program);
    let between = &nest[1..nest.iter().position(|inner| inner == site)?];
    let bounds = between.iter().flat_map(|inner| inner.stmt(program).exprs());
    let is_used = bounds.chain(&limit).any(|bound| bound.uses(*var))
        || any_expr(&own.body, &mut |part| part.as_var() == Some(*var));
    if is_used || width < 2 || *step != 1 || own.step != 1 {
        return None;
    }
    let [start, end] = [first, past].map(|strip| own.start.substitute(*var, strip));
    let covers = |limit: &Expr| facts_at(program, &strips).proves(&(Poly::of(&end) - Poly::of(limit)));
    let end = match limit {
        Some(limit) if covers(&limit) => limit,
        Some(limit) => end.lesser(limit),
        None => end,
    };
    Some((strips, [start, end]))
}

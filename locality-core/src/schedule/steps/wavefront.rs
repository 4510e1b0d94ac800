//! `wavefront: [i, j]`
//!
//! ```text
//! for i, for j  f(i, j)   =>   for i.wave, for i  f(i, i.wave - i)
//! ```

use super::Rewrite;
use super::unimodular::weighted;
use crate::analysis::dependence::Dependence;
use crate::ir::{Expr, LoopName};
use crate::request::steps::Wavefront;
use crate::schedule::band::Band;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Wavefront {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (band, named) = Band::of(session, &self.0)?;
        if band.loops != named || named.len() < 2 {
            return Err(Refusal::because(
                "list two loops or more, outermost first, with none left out between them",
            ));
        }
        let innermost = named[named.len() - 1].body(&session.program);
        let mut dependences = session.dependences(&named[0])?;
        dependences.retain(|found| innermost.holds(&found.source.site) && innermost.holds(&found.sink.site));
        // A loop over tiles counts in tiles.
        let steps: Vec<i64> = named.iter().map(|site| site.counted(&session.program).step).collect();
        let counters = band.counters(&session.program);
        let counts: Vec<Expr> = counters
            .iter()
            .zip(&steps)
            .map(|(counter, step)| counter.clone().floor_div(Expr::index(*step)))
            .collect();
        let wave = weighted(&weights(session, &dependences, &steps)?, &counts);
        let names =
            [vec![format!("{}.wave", self.0[0])], self.0.iter().map(LoopName::to_string).collect()].concat();
        band.reorder(session, [vec![wave], counters].concat(), &names)
    }
}

/// The least weights with which every dependence that a loop carries reaches a later diagonal.
fn weights(session: &Session, dependences: &[Dependence], steps: &[i64]) -> Outcome<Vec<i64>> {
    let mut weights = vec![1; steps.len()];
    for level in (0..steps.len()).rev() {
        for dependence in dependences.iter().filter(|dependence| dependence.level() == Some(level)) {
            let least = |at: usize| dependence.distances[at].1.least.map(|least| least.div_euclid(steps[at]));
            let inner: Option<i64> = (level + 1..steps.len()).map(|at| Some(weights[at] * least(at)?)).sum();
            let (inner, own) = inner.zip(least(level)).ok_or_else(|| session.breaks(dependence.clone()))?;
            weights[level] = weights[level].max((own - inner).div_euclid(own.max(1)));
        }
    }
    Ok(weights)
}

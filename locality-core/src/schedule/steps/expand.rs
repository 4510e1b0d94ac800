//! `expand: sum`
//!
//! ```text
//! for i  { sum = f(i); y[i] = sum }   =>   for i  { sum[i] = f(i); y[i] = sum[i] }
//! ```

use super::Rewrite;
use crate::analysis::dependence::Region;
use crate::ir::Site;
use crate::request::mistake;
use crate::request::steps::Expand;
use crate::schedule::expand::expand;
use crate::schedule::{Outcome, Session};

impl Rewrite for Expand {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let program = &session.program;
        let (mut found, mut names) = (Vec::new(), Vec::new());
        for nest in Site::everything(program).each() {
            let region = Region::of(program, &nest);
            for place in
                region.accesses.iter().filter(|access| access.private_depth > 0).map(|access| access.place)
            {
                names.push(place.name(program));
                if place.name(program) == self.0 && !found.contains(&(nest.clone(), place)) {
                    found.push((nest.clone(), place));
                }
            }
        }
        if found.is_empty() {
            names.sort();
            names.dedup();
            return Err(mistake(format!("no loop has a temporary `{}`", self.0))
                .suggest(&self.0, names)
                .into());
        }
        let mut allocations = Vec::new();
        for (nest, place) in &found {
            allocations.push((nest.range().start, expand(session, nest, *place)?));
        }
        allocations
            .into_iter()
            .rev()
            .for_each(|(at, allocation)| session.program.body_mut().insert(at, allocation));
        Ok(())
    }
}

//! `prefetch: {buffer: a, loop: j, distance: 64}`
//!
//! ```text
//! for j  f(a[j])   =>   for j  { prefetch a[j + 64]; f(a[j]) }
//! ```

use super::{Rewrite, references_to};
use crate::analysis::effects::is_invariant;
use crate::ir::{Expr, Scalar, StmtKind};
use crate::request::steps::Prefetch;
use crate::schedule::{Outcome, Refusal, Session};

const MOST_DISTANCE: i64 = 1 << 12;

impl Rewrite for Prefetch {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        if !(1..=MOST_DISTANCE).contains(&self.distance) {
            return Err(Refusal::because(format!("`distance` must be from 1 to {MOST_DISTANCE}")));
        }
        let program = &session.program;
        let (body, counted) = (site.body(program), site.counted(program));
        let ahead = program.read(counted.var) + Expr::index(self.distance * counted.step);
        let mut hints = Vec::new();
        for (own, access) in references_to(&self.buffer, &body, program)? {
            let inner = body.loops_around(&own, program);
            let inner = inner.iter().rev().map(|site| site.counted(program));
            let first = inner.fold(access.offset, |offset, inner| offset.substitute(inner.var, &inner.start));
            if first.ty() == Scalar::Index.into()
                && first.uses(counted.var)
                && is_invariant(&first, &counted.body)
            {
                let offset = first.substitute(counted.var, &ahead);
                let for_write = program.is_written(access.buffer);
                let hint = StmtKind::Prefetch { buffer: access.buffer, offset, for_write }
                    .at(site.stmt(program).loc);
                if !hints.contains(&hint) {
                    hints.push(hint);
                }
            }
        }
        if hints.is_empty() {
            let Prefetch { buffer, target, .. } = self;
            return Err(Refusal::because(format!(
                "no subscript of `{buffer}` follows from `{target}` alone"
            )));
        }
        body.with_range(0..0).replace(&mut session.program, hints);
        Ok(())
    }
}

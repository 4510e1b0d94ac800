//! `interchange: [i, k, j]`
//!
//! ```text
//! for i, for j, for k  f(i, j, k)   =>   for i, for k, for j  f(i, j, k)
//! ```

use super::Rewrite;
use crate::ir::Site;
use crate::request::steps::Interchange;
use crate::schedule::band::Band;
use crate::schedule::{Outcome, Session};

impl Rewrite for Interchange {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (mut band, named) = Band::of(session, &self.0)?;
        let mut next = named.iter();
        let mut wanted: Vec<&Site> = Vec::new();
        for site in &band.loops {
            wanted.extend(if named.contains(site) { next.next() } else { Some(site) });
        }
        // Loops that stay where they are, at either end, are left alone.
        let moves = |at: &usize| *wanted[*at] != band.loops[*at];
        let Some((first, last)) = (0..wanted.len()).find(moves).zip((0..wanted.len()).rfind(moves)) else {
            return Ok(());
        };
        let program = &session.program;
        let keys = wanted[first..=last].iter().map(|site| program.read(site.counted(program).var)).collect();
        band.loops = band.loops[first..=last].to_vec();
        band.reorder(session, keys, &[])
    }
}

//! `strip_mine: {loop: i, by: 64}` and `tile: {i: 32, j: 256}`. The loop over the strips or tiles
//! of `i` is `i.tile`, and `i` runs within one.
//!
//! ```text
//! for i, for j  f(i, j)   =>   for i.tile by 32, for j.tile by 256
//!                                  for i, for j in that tile  f(i, j)
//! ```

use super::{Rewrite, require_plain, require_positive};
use crate::analysis::dependence::Region;
use crate::ir::{Expr, For, LoopName};
use crate::request::steps::{StripMine, Tile};
use crate::schedule::band::Band;
use crate::schedule::names::new_counter;
use crate::schedule::{Outcome, Session};

impl Rewrite for StripMine {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        require_plain(session, &site)?;
        let program = &mut session.program;
        let (counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let width = require_positive(self.by.saturating_mul(counted.step))?;
        let var = new_counter(program, &format!("{}.tile", self.target));
        let strips =
            For { step: width, ..For::new(var, counted.start.clone(), counted.end.clone(), Vec::new()) };
        let start = program.read(var);
        let strip =
            For { end: counted.end.clone().lesser(start.clone() + Expr::index(width)), start, ..counted };
        site.replace(program, vec![For { body: vec![strip.at(loc)], ..strips }.at(loc)]);
        Ok(())
    }
}

impl Rewrite for Tile {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (names, sizes): (Vec<LoopName>, Vec<i64>) = self.0.0.iter().cloned().unzip();
        let (band, named) = Band::of(session, &names)?;
        if let ([target], [by]) = (&names[..], &sizes[..]) {
            return StripMine { target: target.clone(), by: *by }.rewrite(session);
        }
        let program = &session.program;
        let region = Region::of(program, &band.loops[0]);
        let (mut keys, mut tile_names) = (Vec::new(), Vec::new());
        for site in &band.loops {
            let Some(at) = named.iter().position(|own| own == site) else { continue };
            let counted = site.counted(program);
            let width = Expr::index(require_positive(sizes[at].saturating_mul(counted.step))?);
            let origin = if region.is_fixed(&counted.start) { counted.start.clone() } else { Expr::index(0) };
            keys.push((program.read(counted.var) - origin.clone()).floor_div(width.clone()) * width + origin);
            tile_names.push(format!("{}.tile", names[at]));
        }
        keys.extend(band.counters(program));
        band.reorder(session, keys, &tile_names)
    }
}

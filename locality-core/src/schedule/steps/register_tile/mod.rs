//! `register_tile: {rows: i, columns: j, tile: [6, 4], block: [1020, 256, 256]}`
//!
//! ```text
//! for i, for j                             for each block, pack a and b
//!     s = 0                           =>       for i by 6, for j by 4 vectors
//!     for k  s += a[i, k] * b[k, j]                for k  24 vector sums += a[i.., k] * b[k, j..]
//!     c[i, j] = s                                  store the sums
//! ```

mod generate;
mod product;

pub use product::Product;

use super::Rewrite;
use crate::analysis::dependence::{Dependence, Distance, Place};
use crate::ir::{Scalar, Site, VarId};
use crate::request::steps::RegisterTile;
use crate::schedule::{Outcome, Refusal, Session};

const MOST_TILE_REGISTERS: i64 = 64;
const MOST_BLOCK: i64 = 1 << 16;

/// The step's sizes in elements. A block is a whole number of tiles.
struct Sizes {
    tile_rows: i64,
    vectors: i64,
    lanes: i64,
    block_rows: i64,
    block_columns: i64,
    block_terms: i64,
    line_bytes: i64,
}

impl Sizes {
    fn tile_columns(&self) -> i64 {
        self.vectors * self.lanes
    }
}

impl RegisterTile {
    fn sizes(&self, session: &Session, widest: Scalar) -> Outcome<Sizes> {
        let (&[tile_rows, vectors], &[rows, columns, block_terms]) = (&self.tile[..], &self.block[..]) else {
            return Err(Refusal::because(
                "`tile` is `[rows, vectors]` and `block` is `[rows, columns, terms]`",
            ));
        };
        if self.tile.iter().chain(&self.block).any(|size| !(1..=MOST_BLOCK).contains(size)) {
            return Err(Refusal::because(format!("each size must be from 1 to {MOST_BLOCK}")));
        }
        if tile_rows * vectors > MOST_TILE_REGISTERS {
            return Err(Refusal::because(format!("a tile has at most {MOST_TILE_REGISTERS} vectors")));
        }
        let lanes = i64::from(session.isa().lanes(widest));
        let whole = |size: i64, tile: i64| (size + tile - 1) / tile * tile;
        let (block_rows, block_columns) = (whole(rows, tile_rows), whole(columns, vectors * lanes));
        let line_bytes = session.target.machine.line as i64;
        Ok(Sizes { tile_rows, vectors, lanes, block_rows, block_columns, block_terms, line_bytes })
    }
}

impl Rewrite for RegisterTile {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (rows, columns) = (session.find(&self.rows)?, session.find(&self.columns)?);
        session.require_scratch()?;
        if self.parallel {
            session.require_threads()?;
        }
        let product = Product::new(session, &rows, &columns)?;
        let sizes = self.sizes(session, product.widest)?;
        let ordered = check(session, &product)?;
        generate::replace(&mut session.program, &product, &sizes, ordered, self.parallel)
            .ok_or_else(|| Refusal::because("a bound moves by more than 1 with an enclosing loop"))
    }
}

/// Refuses unless the operands are never written and the results can be computed in any order. The
/// statements after the sum may depend on each other along the inner loop, which is then returned.
fn check(session: &mut Session, product: &Product) -> Outcome<Option<VarId>> {
    let outer = product.nest.counted(&session.program).var;
    let inner = if outer == product.rows.var { product.columns.var } else { product.rows.var };
    let mut ordered = None;
    for dependence in session.dependences(&product.nest)? {
        let Dependence { source, sink, distances, .. } = &dependence;
        let none = Distance { least: Some(0), most: Some(0) };
        let carries = |var| distances.iter().any(|&(of, distance)| of == var && distance != none);
        let both_in = |site: &Site| site.holds(&source.site) && site.holds(&sink.site);
        let in_memory = matches!(source.place, Place::Buffer(_));
        if carries(outer)
            || (carries(inner) && !(in_memory && both_in(&product.finish)))
            || (in_memory && (product.sum.holds(&source.site) || product.sum.holds(&sink.site)))
        {
            return Err(session.breaks(dependence));
        }
        ordered = ordered.or(carries(inner).then_some(inner));
    }
    session.require_private(&product.nest)?;
    Ok(ordered)
}

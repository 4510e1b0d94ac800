//! `unimodular: {loops: [i, j], matrix: [[1, 1], [0, 1]]}`
//!
//! ```text
//! for i, for j  f(i, j)   =>   for i, for j  f(i - j, j)
//! ```

use super::Rewrite;
use crate::ir::{Expr, LoopName};
use crate::request::steps::Unimodular;
use crate::schedule::band::Band;
use crate::schedule::{Outcome, Refusal, Session};

const MOST_LOOPS: usize = 6;
const LARGEST_ENTRY: i64 = 1 << 10;

impl Rewrite for Unimodular {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let (band, named) = Band::of(session, &self.loops)?;
        if band.loops != named {
            return Err(Refusal::because("list the loops outermost first, with none left out between them"));
        }
        self.check_matrix()?;
        let counters = band.counters(&session.program);
        band.reorder(
            session,
            self.matrix.iter().map(|row| weighted(row, &counters)).collect(),
            &self.loops.iter().map(LoopName::to_string).collect::<Vec<_>>(),
        )
    }
}

impl Unimodular {
    fn check_matrix(&self) -> Outcome {
        let size = self.loops.len();
        if self.matrix.len() != size || self.matrix.iter().any(|row| row.len() != size) {
            return Err(Refusal::because(format!("the matrix must have {size} rows of {size} numbers")));
        }
        if size > MOST_LOOPS || self.matrix.iter().flatten().any(|entry| entry.abs() > LARGEST_ENTRY) {
            return Err(Refusal::because(format!(
                "it takes up to {MOST_LOOPS} loops, and numbers up to {LARGEST_ENTRY}"
            )));
        }
        match determinant(&self.matrix) {
            1 | -1 => Ok(()),
            other => Err(Refusal::because(format!("the determinant is {other}, and must be 1 or -1"))),
        }
    }
}

pub(super) fn weighted(weights: &[i64], counters: &[Expr]) -> Expr {
    weights
        .iter()
        .zip(counters)
        .fold(Expr::index(0), |sum, (weight, counter)| sum + Expr::index(*weight) * counter.clone())
}

fn determinant(matrix: &[Vec<i64>]) -> i128 {
    let Some((top, rest)) = matrix.split_first() else { return 1 };
    let cofactor = |column: usize| {
        let minor: Vec<Vec<i64>> =
            rest.iter().map(|row| [&row[..column], &row[column + 1..]].concat()).collect();
        determinant(&minor) * if column.is_multiple_of(2) { 1 } else { -1 }
    };
    top.iter().enumerate().map(|(column, entry)| i128::from(*entry) * cofactor(column)).sum()
}

//! Rearrangements of lanes, built from shuffles of two vectors.

use crate::ir::Expr;
use crate::ir::Type;
use crate::vectorise::Scalar;

pub fn shuffle(a: &Expr, b: &Expr, lanes: impl Iterator<Item = u32>) -> Expr {
    let lanes: Vec<u32> = lanes.collect();
    if lanes.iter().copied().eq(0..a.ty().lanes) {
        return a.clone();
    }
    Expr::shuffle(a.clone(), b.clone(), lanes)
}

/// `count` consecutive lanes.
pub fn piece(vector: &Expr, first: u32, count: u32) -> Expr {
    if count == 1 { vector.clone().lane(first) } else { shuffle(vector, vector, first..first + count) }
}

/// The bytes of a vector from `first` on, which is a multiple of their number, as the type `ty`.
pub fn bytes_at(vector: &Expr, first: u32, ty: Type) -> Expr {
    let word = Scalar::integer(ty.bytes().min(8), false);
    let words = vector.clone().bitcast(word.lanes(vector.ty().bytes() / word.bytes()));
    piece(&words, first / word.bytes(), ty.bytes() / word.bytes()).bitcast(ty)
}

/// For each place in each 16 bytes, the byte of those 16 in `source` that `from` names, or zero.
/// `None` if it names none.
pub fn placed(source: &Expr, from: impl Fn(u32) -> Option<u32>) -> Option<Expr> {
    let ty = Scalar::U8.lanes(source.ty().bytes());
    let places: Vec<u32> =
        (0..ty.lanes).map(|at| from(at).map_or(ty.lanes, |byte| at / 16 * 16 + byte)).collect();
    places
        .iter()
        .any(|at| *at < ty.lanes)
        .then(|| Expr::shuffle(source.clone().bitcast(ty), Expr::zero(ty), places))
}

/// Vectors of one type end to end; there are a power of two of them.
pub fn join(mut pieces: Vec<Expr>) -> Expr {
    while pieces.len() > 1 {
        pieces =
            pieces.chunks(2).map(|pair| shuffle(&pair[0], &pair[1], 0..2 * pair[0].ty().lanes)).collect();
    }
    pieces.remove(0)
}

/// A vector whose lanes come from the `(source, lane)` that `wanted` names, or from anywhere.
pub fn pick(sources: &[Expr], wanted: &[Option<(usize, u32)>]) -> Expr {
    let count = wanted.len() as u32;
    let mut used =
        (0..sources.len()).filter(|source| wanted.iter().flatten().any(|(from, _)| from == source));
    let first = used.next().unwrap_or(0);
    // Where each lane that has been picked so far lies in `result`.
    let mut places: Vec<u32> = (0..count)
        .zip(wanted)
        .map(|(own, want)| want.filter(|(from, _)| *from == first).map_or(own, |(_, lane)| lane))
        .collect();
    let mut result = sources[first].clone();
    for source in used {
        let lanes = wanted.iter().zip(&places).map(|(want, place)| match want {
            Some((from, lane)) if *from == source => count + lane,
            _ => *place,
        });
        result = shuffle(&result, &sources[source], lanes);
        places = (0..count).collect();
    }
    shuffle(&result, &result, places.into_iter())
}

/// Transposes each square of lanes that the rows have side by side. `name` keeps each step in a
/// variable.
pub fn transpose(mut rows: Vec<Expr>, name: &mut dyn FnMut(Expr) -> Expr) -> Vec<Expr> {
    let (side, lanes) = (rows.len() as u32, rows[0].ty().lanes);
    for _ in 0..side.ilog2() {
        let zip = |row: u32| {
            let from =
                |lane: u32| lane % 2 * lanes + lane / side * side + row % 2 * side / 2 + lane % side / 2;
            shuffle(&rows[(row / 2) as usize], &rows[(row / 2 + side / 2) as usize], (0..lanes).map(from))
        };
        rows = (0..side).map(zip).map(&mut *name).collect();
    }
    rows
}

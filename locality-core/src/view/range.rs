//! The logical range that a path maps inside a slice, in closed form.
//!
//! Each step's rule gives an interval whose every index is valid. It is the whole valid range for
//! strides, offsets, and grids whose rows or columns nest; `scan` extends the others.

use crate::ir::Expr;
use crate::mapping::code::{Amount, Code, HUGE, LIMIT, ceil_div, clamp, saturating_product};
use crate::mapping::path::{Grid, Path, Step};

/// The indices from `begin` up to `end`; none if `end` is not greater.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub begin: Expr,
    pub end: Expr,
}

fn index(value: i64) -> Expr {
    Expr::index(value)
}

impl Range {
    pub fn everything() -> Range {
        Range { begin: index(-LIMIT), end: index(LIMIT) }
    }

    pub fn up_to(end: Expr) -> Range {
        Range { begin: index(0), end }
    }

    pub fn holds(&self, at: &Expr) -> Expr {
        self.begin.clone().at_most(at.clone()) & at.clone().less(self.end.clone())
    }

    pub fn intersect(self, other: Range) -> Range {
        let tighter = |own: Expr, other: Expr, loosest: i64, pick: fn(Expr, Expr) -> Expr| match own {
            _ if own == other || own == index(loosest) => other,
            _ if other == index(loosest) => own,
            _ => pick(own, other),
        };
        Range {
            begin: tighter(self.begin, other.begin, -LIMIT, Expr::greater),
            end: tighter(self.end, other.end, LIMIT, Expr::lesser),
        }
    }

    pub fn map(self, mut change: impl FnMut(Expr) -> Expr) -> Range {
        Range { begin: change(self.begin), end: change(self.end) }
    }

    fn select(condition: Expr, then: Range, otherwise: Range) -> Range {
        let pick = |a: Expr, b: Expr| if a == b { a } else { Expr::select(condition.clone(), a, b) };
        Range { begin: pick(then.begin, otherwise.begin), end: pick(then.end, otherwise.end) }
    }

    fn or_empty(self, condition: Expr) -> Range {
        Range::select(condition, self, Range::up_to(index(0)))
    }

    pub fn defined(self, name: &str, code: &mut Code) -> Range {
        let begin = code.define(&format!("{name}_begin"), self.begin);
        Range { begin, end: code.define(&format!("{name}_end"), self.end) }
    }
}

/// Indices that `path` maps into `target`, and to distinct elements if `distinct`.
pub fn preimage(path: &Path, target: Range, distinct: bool, code: &mut Code) -> Range {
    path.steps.iter().rev().fold(target, |range, step| {
        let range = range.defined("inner", code);
        match step {
            Step::Stride(stride) => through_stride(range, stride, distinct),
            Step::Offset(offset) => range.map(|edge| clamp(edge - offset.value.clone(), LIMIT)),
            Step::Grid(grid) => through_grid(range, grid, distinct, code),
            Step::Permute { table, group } => {
                let length = Expr::end(*table);
                let length = saturating_product(length, index((*group).into()), true).lesser(index(LIMIT));
                let fits = range.begin.at_most(index(0)) & length.clone().at_most(range.end);
                Range::up_to(length).or_empty(fits)
            }
        }
    })
}

/// Whether [`preimage`] always gives every valid index.
pub fn is_exact(path: &Path, distinct: bool) -> bool {
    path.is_affine() && !(distinct && matches!(path.steps.as_slice(), [Step::Offset(_), _, ..]))
}

fn through_stride(range: Range, stride: &Amount, distinct: bool) -> Range {
    let standing = if distinct { Range::up_to(index(1)) } else { Range::everything() };
    let standing = standing.or_empty(range.holds(&index(0)));
    let is_backward = if stride.natural { Expr::bool(false) } else { stride.value.clone().less(index(0)) };
    let mirrored = Range { begin: index(1) - range.end.clone(), end: index(1) - range.begin.clone() };
    let size = stride.magnitude().greater(index(1));
    let moving = Range::select(is_backward, mirrored, range).map(|edge| ceil_div(edge, size.clone()));
    Range::select(stride.value.clone().equals(index(0)), standing, moving)
}

fn through_grid(range: Range, grid: &Grid, distinct: bool, code: &mut Code) -> Range {
    let Grid { pitch, stride, .. } = grid;
    let width = code.define("width", grid.width.amount.value.clone().greater(index(1)));
    let last_column = Amount { value: width.clone() - index(1), natural: true };
    let span = code.product("span", &last_column, stride);
    let (low, high) = match span.natural {
        true => (index(0), span.value.clone()),
        false => (span.value.clone().lesser(index(0)), span.value.clone().greater(index(0))),
    };
    let starts = Range { begin: range.begin.clone() - low, end: range.end.clone() - high };
    let rows = through_stride(starts, pitch, false).defined("row", code);
    let has_rows = rows.begin.clone().less(rows.end.clone());
    let rows = rows.map(|edge| clamp(edge, HUGE)).or_empty(has_rows).defined("row", code);

    let columns_of = |row: Expr, code: &mut Code| {
        let start = code.define("start", saturating_product(row, pitch.value.clone(), false));
        let within = range.clone().map(|edge| edge - start.clone());
        let columns = through_stride(within, stride, false);
        columns.map(|edge| edge.greater(index(0)).lesser(width.clone())).defined("column", code)
    };
    let after = columns_of(rows.end.clone(), code);
    let tail = Expr::select(after.begin.equals(index(0)), after.end, index(0));
    let head = if range.begin == index(0) {
        index(0)
    } else {
        let before = columns_of(rows.begin.clone() - index(1), code);
        Expr::select(before.end.equals(width.clone()), width.clone() - before.begin, index(0))
    };
    let whole = rows.map(|row| saturating_product(row, width.clone(), false));
    let mut found = Range { begin: whole.begin - head, end: whole.end + tail }.map(|edge| clamp(edge, LIMIT));
    if distinct {
        found = found.intersect(distinct_range(grid, &width, &span));
    }
    let found = found.defined("grid", code);
    found.or_empty(index(0).less(grid.width.amount.value.clone()))
}

/// Indices of a grid that reach distinct elements: all of them where each row ends before the
/// next begins, and otherwise the rows that fit between two columns.
fn distinct_range(grid: &Grid, width: &Expr, span: &Amount) -> Range {
    let (pitch, stride) = (grid.pitch.magnitude(), grid.stride.magnitude());
    let rows = ceil_div(stride.clone(), pitch.clone().greater(index(1))).greater(index(1));
    let rows = Expr::select(pitch.clone().equals(index(0)), index(1), rows);
    let interleaved = Range::up_to(saturating_product(rows, width.clone(), true).lesser(index(LIMIT)));

    let moving = Range::select(span.magnitude().less(pitch), Range::everything(), interleaved);
    Range::select(stride.equals(index(0)) & index(1).less(width.clone()), Range::up_to(index(1)), moving)
}

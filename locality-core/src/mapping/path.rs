//! Index maps: from an element as the kernel counts it to an element of a slice.

use super::code::{Amount, Code};
use super::divide::Divider;
use crate::analysis::poly::Poly;
use crate::ir::{BufferId, Expr, Loc, Scalar};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Stride(Amount),
    Offset(Amount),
    Grid(Grid),
    Permute { table: BufferId, group: u32 },
}

/// Index `row * width + column` lies at `row * pitch + column * stride`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub width: Width,
    pub pitch: Amount,
    pub stride: Amount,
    /// Whether `pitch` is known to be a multiple of `stride`.
    pub pitch_in_strides: bool,
}

/// The length of a row. No index is valid unless it is positive.
#[derive(Clone, Debug, PartialEq)]
pub struct Width {
    /// In the terms of the kernel's subscripts, so that divisions by it cancel.
    pub symbolic: Expr,
    /// The same value wherever any index is valid, but safe to compute with.
    pub amount: Amount,
}

impl From<Amount> for Width {
    fn from(amount: Amount) -> Width {
        Width { symbolic: amount.value.clone(), amount }
    }
}

/// Steps from the kernel outward. Neighbours are folded as they are added: offsets move behind
/// strides, and strides merge with the stride or grid before them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub steps: Vec<Step>,
}

impl Path {
    fn take_offset(&mut self) -> Amount {
        match self.steps.pop_if(|step| matches!(step, Step::Offset(_))) {
            Some(Step::Offset(offset)) => offset,
            _ => Amount::constant(0),
        }
    }

    fn take_stride(&mut self) -> Amount {
        match self.steps.pop_if(|step| matches!(step, Step::Stride(_))) {
            Some(Step::Stride(stride)) => stride,
            _ => Amount::constant(1),
        }
    }

    pub fn offset(&mut self, by: &Amount, code: &mut Code) {
        let earlier = self.take_offset();
        let offset = code.sum("offset", &earlier, by);
        if !offset.is(0) {
            self.steps.push(Step::Offset(offset));
        }
    }

    pub fn stride(&mut self, by: &Amount, code: &mut Code) {
        let (offset, earlier) = (self.take_offset(), self.take_stride());
        let stride = code.product("stride", &earlier, by);
        if let Some(Step::Grid(grid)) = self.steps.last_mut() {
            grid.pitch = code.product("pitch", &grid.pitch, &stride);
            grid.stride = code.product("stride", &grid.stride, &stride);
        } else if !stride.is(1) {
            self.steps.push(Step::Stride(stride));
        }
        let offset = code.product("offset", &offset, by);
        self.offset(&offset, code);
    }

    pub fn blocks(&mut self, width: Width, pitch: Amount) {
        self.steps.push(Step::Grid(Grid {
            width,
            pitch,
            stride: Amount::constant(1),
            pitch_in_strides: true,
        }));
    }

    /// Blocks that are the kernel's rows of `width`. An earlier stride joins the grid, which makes
    /// a transposed view one step; after an earlier grid, a row is as long as that grid's pitch.
    pub fn rows(&mut self, width: Width, pitch: Amount, code: &mut Code) {
        let earlier = self.steps.iter().rev().find_map(|step| match step {
            Step::Grid(grid) => Some(grid.pitch.clone()),
            _ => None,
        });
        if let Some(row) = earlier {
            return self.blocks(row.into(), pitch);
        }
        let (offset, stride) = (self.take_offset(), self.take_stride());
        let (columns, rest) = whole_strides(&offset, &stride, code);
        self.offset(&columns, code);
        self.steps.push(Step::Grid(Grid { width, pitch, pitch_in_strides: stride.is(1), stride }));
        self.offset(&rest, code);
    }

    /// Where `index` leads, given that it is valid.
    pub fn apply(&self, index: Poly, divider: &mut Divider) -> Poly {
        self.steps.iter().fold(index, |index, step| match step {
            Step::Stride(stride) => index * Poly::of(&stride.value),
            Step::Offset(offset) => index + Poly::of(&offset.value),
            Step::Grid(grid) => {
                let (row, column) = divider.divide(index, &Poly::of(&grid.width.symbolic));
                row * Poly::of(&grid.pitch.value) + column * Poly::of(&grid.stride.value)
            }
            Step::Permute { table, group } => {
                let (entry, member) = divider.divide(index, &Poly::constant(*group));
                Poly::of(&table_entry(*table, entry.to_expr())) * i128::from(*group) + member
            }
        })
    }

    pub fn grids(&self) -> impl Iterator<Item = &Grid> {
        self.steps.iter().filter_map(|step| match step {
            Step::Grid(grid) => Some(grid),
            _ => None,
        })
    }

    /// The tables of the permutations.
    pub fn tables(&self) -> impl Iterator<Item = BufferId> {
        self.steps.iter().filter_map(|step| match step {
            Step::Permute { table, .. } => Some(*table),
            _ => None,
        })
    }

    /// Whether it has only strides and offsets.
    pub fn is_affine(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Stride(_) | Step::Offset(_)))
    }

    /// The distances that the steps put between neighbours.
    pub fn strides(&self) -> impl Iterator<Item = &Amount> {
        self.steps.iter().filter_map(|step| match step {
            Step::Stride(stride) | Step::Grid(Grid { stride, .. }) => Some(stride),
            _ => None,
        })
    }
}

pub fn table_entry(table: BufferId, entry: Expr) -> Expr {
    Expr::load(table, entry, Scalar::U32, Loc::NONE).cast(Scalar::Index)
}

/// `(count, rest)` with `offset == count * stride + rest`.
fn whole_strides(offset: &Amount, stride: &Amount, code: &mut Code) -> (Amount, Amount) {
    if offset.is(0) || stride.is(1) {
        return (offset.clone(), Amount::constant(0));
    }
    let (value, divisor) = (offset.value.clone(), stride.value.clone());
    let is_positive = Expr::index(0).less(divisor.clone());
    let count = Expr::select(is_positive, value.clone().floor_div(divisor.clone()), Expr::index(0));
    let count = Amount { value: code.define("columns", count), natural: offset.natural };
    let rest = code.define("channel", value - count.value.clone() * divisor);
    (count, Amount { value: rest, natural: offset.natural })
}

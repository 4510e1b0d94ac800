//! A quick way to a view's range, where the arguments tell how far the kernel goes: map its last
//! index to memory. Inverting the view takes divisions, which a call on little data would feel.

use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, Scalar};
use crate::mapping::View;
use crate::mapping::code::Code;
use crate::mapping::divide::Divider;
use crate::mapping::path::Step;

/// Products of values below this cannot overflow.
const SMALL: i64 = 1 << 30;

/// A condition under which the elements `0..count` of a view are valid and distinct, whatever
/// `count` is. Row lengths must be positive.
pub fn are_valid(view: &View, count: &Expr, code: &mut Code) -> Option<Expr> {
    let facts = Facts::at_entry(code.program);
    let last = Poly::of(count) - 1;
    let (mut values, mut tests) = (vec![last.to_expr()], Vec::new());
    for reach in view.reaches() {
        let furthest = match reach.path.steps.as_slice() {
            [] => last.to_expr(),
            [Step::Stride(stride)] => {
                values.push(stride.value.clone() - Expr::index(1));
                last.to_expr() * stride.value.clone()
            }
            [Step::Grid(grid)] => {
                let (row, column) =
                    Divider::exact(&facts, None).divide(last.clone(), &Poly::of(&grid.width.symbolic));
                let (row, column) =
                    (code.define("row", row.to_expr()), code.define("column", column.to_expr()));
                let last_column = grid.width.symbolic.clone() - Expr::index(1);
                let (pitch, stride) = (grid.pitch.value.clone(), grid.stride.value.clone());
                values.extend([
                    row.clone(),
                    last_column.clone(),
                    pitch.clone(),
                    stride.clone() - Expr::index(1),
                ]);
                tests.push((last_column * stride.clone()).less(pitch.clone()));
                row * pitch + column * stride
            }
            _ => return None,
        };
        if let Some(buffer) = reach.buffer {
            tests.push(furthest.less(super::probe::elements(code.program, buffer, view).end));
        }
    }
    let together =
        values.into_iter().fold(Expr::zero(Scalar::U64), |all, value| all | value.cast(Scalar::U64));
    tests.dedup();
    Some(together.less(Expr::int(Scalar::U64, SMALL)) & Expr::all(tests))
}

//! Lifts work out of loops that the C compiler would leave in them. It runs last, since the stages
//! before it want subscripts as polynomials and arrays where the user declared them.

mod divisions;
mod extremes;
mod overwritten;
mod zeroing;

use crate::context::Context;
use crate::ir::Program;

pub fn lift(program: &mut Program, context: &Context) {
    divisions::lift_divisions(program);
    extremes::narrow_extremes(program);
    overwritten::skip_needless_zeroing(program);
    zeroing::zero_lazily(program, context.isa().vector_bytes());
}

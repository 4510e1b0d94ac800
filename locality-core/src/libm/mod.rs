//! `libm: builtin`: the math functions in `c/`, in place of the system's.
//!
//! A call stays one pure node while loops are restructured, and `vectorise` gives it vectors. What it
//! means is added last, for each type that it then has.
//!
//! ```text
//! for i in 0..n  y[i] = expf(x[i])   =>   lc_exp(x: f32x8) { ... }
//!                                         for i in 0..n - 7 by 8  y[i..] = lc_exp(x[i..])
//! ```

mod lanes;
mod link;
mod source;

use std::collections::BTreeMap;

pub(crate) use link::{is_called, link};
pub use source::as_c_library;
use source::{BINARY, UNARY};

use crate::context::{Context, Topic};
use crate::ir::{Expr, ExprKind, Program, ROUTINE_PREFIX, Scalar, rewrite_exprs, walk_exprs};
use crate::request::{Libm, Math, Variant};

/// If this node calls a function that is built in: its name as called, its name for `double`, and its operands.
fn as_system_call(expr: &Expr) -> Option<(&str, &str, &[Expr])> {
    let ExprKind::Call(name, operands) = expr.kind() else { return None };
    let base = if expr.scalar() == Scalar::F32 { name.strip_suffix('f')? } else { name };
    (UNARY.contains(&base) || BINARY.contains(&base)).then_some((name, base, operands))
}

fn edit_expressions(program: &mut Program, edit: &mut dyn FnMut(&Expr) -> Option<Expr>) {
    rewrite_exprs(&mut program.prologue, edit);
    program.functions.iter_mut().for_each(|function| rewrite_exprs(&mut function.body, edit));
}

/// Turns calls of the system's functions into calls of ours, if the variant asks for that.
pub(crate) fn adopt(program: &mut Program, variant: &Variant) {
    if variant.libm() == Libm::Builtin {
        edit_expressions(program, &mut |expr| {
            let (_, base, operands) = as_system_call(expr)?;
            Some(Expr::call(&format!("{ROUTINE_PREFIX}{base}"), operands.to_vec(), expr.ty(), expr.loc()))
        });
    }
}

/// Says of each function that stays the system's what `libm: builtin` would change.
pub(crate) fn suggest(program: &Program, context: &mut Context) {
    let mut first_calls = BTreeMap::new();
    for block in program.blocks() {
        walk_exprs(block, &mut |expr| {
            if let Some((name, ..)) = as_system_call(expr) {
                first_calls.entry(name).or_insert(expr.loc());
            }
        });
    }
    let error = if context.variant.math == Math::Fast { 3.5 } else { 2.0 };
    for (name, loc) in first_calls {
        let text = format!(
            "`{name}` is the system's, which takes one value at a time; `libm: builtin` would run it in lanes, \
             within {error} ULP but with other last bits"
        );
        context.remark(Topic::Vector, program.location(loc), text);
    }
}

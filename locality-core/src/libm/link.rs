//! Finds the routines that a finished program calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::lanes::in_lanes;
use super::source::source;
use crate::context::Context;
use crate::diagnostic::{Located, Result};
use crate::ir::{Expr, ExprKind, Program, ROUTINE_PREFIX, Routine, Scalar, Stmt, StmtKind, Type, walk_exprs};
use crate::request::{Kernel, Math};
use crate::target::Family;

/// The constant exponents for which `math: fast` has a shorter way.
const POWERS: [(f64, &str); 4] =
    [(3.0, "lc_pow_3"), (4.0, "lc_pow_4"), (0.5, "lc_pow_half"), (1.5, "lc_pow_three_halves")];

const HAVE_PROMPT_FORMS: [&str; 7] = ["lc_exp", "lc_exp2", "lc_log", "lc_log2", "lc_pow", "lc_sin", "lc_cos"];

/// Makes normalised IR of C.
type FrontEnd<'a> = &'a dyn Fn(&Kernel) -> Result<Program>;

/// Whether `program` calls any of the built-in functions.
pub fn is_called(program: &Program) -> bool {
    !calls(program).is_empty()
}

fn calls(program: &Program) -> BTreeSet<(&str, Type)> {
    let mut calls = BTreeSet::new();
    for block in program.blocks() {
        walk_exprs(block, &mut |expr| match expr.kind() {
            ExprKind::Call(name, _) if name.starts_with(ROUTINE_PREFIX) => {
                _ = calls.insert((&**name, expr.ty()))
            }
            _ => {}
        });
    }
    calls
}

/// Gives `program` its routines.
pub fn link(program: &mut Program, context: &Context, front_end: FrontEnd) {
    let (table, is_fast) = (context.isa().table(), context.variant.math == Math::Fast);
    if is_fast {
        super::edit_expressions(program, &mut constant_power);
    }
    let is_fused = is_fast && table.has_fma && matches!(table.family, Family::X86 | Family::Arm);
    if is_fused {
        take_prompt_functions(program);
    }
    let mut routines: Vec<Routine> = Vec::new();
    for (name, ty) in calls(program) {
        let mut scalar = lowered(name, ty.scalar, is_fused, front_end);
        scalar.program.features.clone_from(&program.features);
        let mut needed = if ty.is_vector() { in_lanes(scalar, ty.lanes) } else { vec![scalar] };
        needed.retain(|new| routines.iter().all(|old| (&old.name, old.ty()) != (&new.name, new.ty())));
        routines.extend(needed);
    }
    program.routines = routines;
}

/// Takes those of `prompt.c` for the functions that are never called on vectors, and so may be in a recurrence.
fn take_prompt_functions(program: &mut Program) {
    let calls = calls(program);
    let is_in_lanes = |name: &str| calls.iter().any(|(called, ty)| *called == name && ty.is_vector());
    let scalar: Vec<&str> = HAVE_PROMPT_FORMS.into_iter().filter(|name| !is_in_lanes(name)).collect();
    super::edit_expressions(program, &mut |expr| {
        let ExprKind::Call(name, operands) = expr.kind() else { return None };
        let base = name.strip_prefix(ROUTINE_PREFIX).filter(|_| scalar.contains(&&**name))?;
        Some(Expr::call(&format!("{ROUTINE_PREFIX}prompt_{base}"), operands.clone(), expr.ty(), expr.loc()))
    });
}

fn constant_power(expr: &Expr) -> Option<Expr> {
    let ExprKind::Call(name, operands) = expr.kind() else { return None };
    let ("lc_pow", [base, exponent]) = (&**name, &operands[..]) else { return None };
    let constant = |operand: &Expr| operand.clone().lane(0).as_float();
    let (name, operands) = match POWERS.iter().find(|(known, _)| constant(exponent) == Some(*known)) {
        Some((_, name)) => (*name, &operands[..1]),
        // Only a routine for vectors is inlined, and so sees the constant.
        None if constant(base).is_some() && expr.ty().is_vector() => ("lc_pow_of_constant", &operands[..]),
        None => return None,
    };
    Some(Expr::call(name, operands.to_vec(), expr.ty(), expr.loc()))
}

/// The routine for scalars. Every version of every variant wants the same few, so they are kept.
fn lowered(name: &str, scalar: Scalar, is_fused: bool, front_end: FrontEnd) -> Routine {
    static KNOWN: Mutex<BTreeMap<(String, Scalar, bool), Routine>> = Mutex::new(BTreeMap::new());
    let lower = || {
        let function = Located::nowhere(name.to_owned());
        let kernel = Kernel { function, sources: vec![source(scalar, is_fused)], ..Kernel::default() };
        let mut program = front_end(&kernel).expect("the math functions are valid C");
        // The tables of both types may end up in one file.
        for table in program.buffers.iter_mut().filter(|table| table.element == Scalar::F64) {
            table.name = format!("wide_{}", table.name);
        }
        let (mut body, result) = (std::mem::take(program.body_mut()), program.new_var("value", scalar));
        let Some(Stmt { kind: StmtKind::Return(mut values), loc }) = body.pop() else {
            unreachable!("each math function ends with its one `return`")
        };
        body.push(Stmt::assign(result, values.remove(0), loc));
        let params = program.params.iter().filter_map(|(_, binding)| binding.var()).collect();
        // As a call, the C compiler can move it out of a loop that does not change its argument.
        Routine { name: name.to_owned(), program, params, body, result, is_inline: false }
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry((name.to_owned(), scalar, is_fused)).or_insert_with(lower).clone()
}

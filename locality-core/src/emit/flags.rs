//! The compiler flags of a generated file.

use crate::ir::walk_exprs;
use std::collections::BTreeSet;

use super::library::INEXACT;
use crate::analysis::reduction::reduction;
use crate::context::Context;
use crate::ir::{
    BinaryOp, BufferId, Expr, ExprKind, LoopMode, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId, any_stmt,
    walk_stmts,
};
use crate::request::Math;
use crate::target::Family;

/// What the meaning of the IR rests on.
const SEMANTICS: [&str; 4] = ["-fno-fast-math", "-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops"];

/// Above these counts of statements the optimisers take minutes, so the level drops.
const MOST_STATEMENTS_GENERAL: usize = 2_000;
const MOST_STATEMENTS_FAST: usize = 10_000;

/// Flags under which untouched C gives the same bits as generated code: no fused multiply-add,
/// and no inexact library call worked out by the compiler, whose result may differ from libm's.
pub fn exact_flags() -> Vec<String> {
    // `pow` stays a builtin because compilers turn `pow(x, 2)` into a product, as generated code does.
    // Compilers swap the operands of `fmin` and `fmax`, which decides the sign of a zero.
    let unfolded = INEXACT.iter().filter(|name| **name != "pow").chain(&["fmin", "fmax"]);
    let unfolded = unfolded.flat_map(|name| ["", "f"].map(|suffix| format!("-fno-builtin-{name}{suffix}")));
    SEMANTICS.into_iter().chain(["-ffp-contract=off"]).map(str::to_owned).chain(unfolded).collect()
}

/// `floats_trap` is what [`may_round_trip`] says of the program.
pub fn flags(program: &Program, floats_trap: bool, context: &Context) -> Vec<String> {
    let isa = context.isa();
    let level = match (context.isa, program.size()) {
        (Some(_), ..=MOST_STATEMENTS_FAST) => "-O3",
        (Some(_), _) | (None, ..=MOST_STATEMENTS_GENERAL) => "-O1",
        (None, _) => "-O0",
    };

    let mut flags = vec![level, "-std=gnu17", "-Wno-psabi", "-fno-math-errno", "-fstack-clash-protection"];
    flags.extend(SEMANTICS);
    if !floats_trap {
        flags.push("-fno-trapping-math");
    }
    let features: BTreeSet<&str> =
        isa.features().iter().copied().chain(program.features.iter().map(String::as_str)).collect();
    if context.variant.math == Math::Fast {
        flags.push("-ffp-contract=fast");
    } else {
        flags.push("-ffp-contract=off");
        if (features.contains("fma") || isa.table().has_fma) && adds_and_subtracts_products(program) {
            flags.push("-fno-tree-vectorize");
        }
    }
    if !context.target.is_clang || context.target.is_vendored {
        flags.extend(for_gcc(program, isa.table().family));
    }
    if program.functions.len() > 1 {
        // Recursion that became a loop would never reach its stack limit.
        flags.push("-fno-optimize-sibling-calls");
    }
    if isa.table().family == Family::X86 {
        // A short loop that straddles two lines of the instruction cache can take twice as long.
        flags.push("-falign-loops=64");
    }
    flags.into_iter().map(str::to_owned).chain(features.iter().map(|name| format!("-m{name}"))).collect()
}

fn for_gcc(program: &Program, family: Family) -> impl Iterator<Item = &'static str> {
    let has = |test: fn(&Stmt) -> bool| program.blocks().any(|block| any_stmt(block, &mut { test }));
    let (is_x86, inlines_math) =
        (family == Family::X86, program.routines.iter().any(|routine| routine.is_inline));
    let flags = [
        // With `-fwrapv`, it would shuffle an unrolled sum out of the order that it can vectorise.
        ("-fno-tree-reassoc", sums_signed_integers(program)),
        // gcc 12 can split a fused nest so that a read comes before its store.
        ("-fno-tree-loop-distribution", true),
        // gcc 12 would carry a vector to the next iteration, past a store that overlaps only part of it.
        ("-fno-predictive-commoning", has(stores_vector)),
        // gcc 12's vectoriser would take both operands of the mean as unsigned.
        ("-fno-tree-vectorize", may_average_mixed_signs(program)),
        // gcc 12 would drop both conversions of `(double)(float)x` once it has put two of them in a vector.
        ("-fno-tree-slp-vectorize", may_return(program, THROUGH_FLOAT)),
        // It would move a scalar minimum to vector registers, which makes a recurrence four times slower.
        ("-mno-stv", is_x86),
        // Each math function is one chain, too long for the CPU to see the next one beside it.
        ("-fschedule-insns", is_x86 && inlines_math),
        ("-fsched-pressure", is_x86 && inlines_math),
        // There it is on by default, and starts all the products of a register tile at once, which spills its sums.
        ("-fno-schedule-insns", family == Family::Arm && !inlines_math),
    ];
    flags.into_iter().filter_map(|(flag, is_needed)| is_needed.then_some(flag))
}

/// Whether a counted loop adds to a scalar, as a sum of absolute differences does.
fn sums_signed_integers(program: &Program) -> bool {
    let adds = |stmt: &Stmt| {
        let StmtKind::Assign(_, value) = &stmt.kind else { return false };
        let is_count = matches!(value.kind(), ExprKind::Binary(_, _, term) if term.as_int().is_some());
        [Scalar::I32, Scalar::I64].contains(&value.scalar())
            && !is_count
            && reduction(stmt, program) == Some(BinaryOp::Add)
    };
    let sums = &mut |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(counted) => counted.mode != LoopMode::Few && counted.body.iter().any(adds),
        _ => false,
    };
    program.blocks().any(|block| any_stmt(block, sums))
}

/// Whether an integer that was a float may become one again. Where nothing traps, gcc 12 takes
/// `(float)(int)x` for `truncf(x)`, which can be -0.
pub fn may_round_trip(program: &Program) -> bool {
    may_return(program, Trip { is_home: Scalar::is_float, is_away: |scalar| !scalar.is_float() })
}

/// A conversion to other types and back, which a compiler may wrongly take for none.
#[derive(Clone, Copy)]
struct Trip {
    is_home: fn(Scalar) -> bool,
    is_away: fn(Scalar) -> bool,
}

const THROUGH_FLOAT: Trip =
    Trip { is_home: |scalar| scalar == Scalar::F64, is_away: |scalar| scalar == Scalar::F32 };

fn may_return(program: &Program, trip: Trip) -> bool {
    let (mut vars, mut buffers) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let (known, mut is_found) = (vars.len() + buffers.len(), false);
        let mut visit = |stmt: &Stmt| {
            let has_left = |expr: &Expr| has_left(expr, trip, &vars, &buffers);
            let returns = &mut |expr: &Expr| match expr.kind() {
                ExprKind::Cast(from) => (trip.is_home)(expr.scalar()) && has_left(from),
                _ => false,
            };
            is_found |= stmt.exprs().iter().any(|expr| expr.contains(returns));
            match &stmt.kind {
                StmtKind::Assign(var, value) if has_left(value) => _ = vars.insert(*var),
                // The compiler may inline even a recursive function.
                StmtKind::Call { function, results, .. } => {
                    let params = program[*function].params.iter().filter_map(|param| param.var());
                    vars.extend(params.chain(results.iter().copied()));
                }
                StmtKind::Store { buffer, value, .. } if has_left(value) => {
                    buffers.extend(program.buffer_ids().filter(|other| program.may_alias(*other, *buffer)));
                }
                _ => {}
            }
        };
        program.blocks().for_each(|block| walk_stmts(block, &mut visit));
        if is_found || vars.len() + buffers.len() == known {
            return is_found;
        }
    }
}

/// Whether a value is computed from the first conversion of a trip, or from what holds such a value.
fn has_left(expr: &Expr, trip: Trip, vars: &BTreeSet<VarId>, buffers: &BTreeSet<BufferId>) -> bool {
    let mut any_operand = false;
    match expr.kind() {
        _ if !(trip.is_away)(expr.scalar()) => return false,
        ExprKind::Cast(from) if (trip.is_home)(from.scalar()) => return true,
        ExprKind::Var(var) => return vars.contains(var),
        ExprKind::Load(buffer, _) => return buffers.contains(buffer),
        _ => expr.for_each_operand(&mut |operand| any_operand |= has_left(operand, trip, vars, buffers)),
    }
    any_operand
}

/// Whether scalar products feed both a sum and a difference. gcc's vectoriser fuses such pairs, as
/// in a complex product, whatever `-ffp-contract` says.
fn adds_and_subtracts_products(program: &Program) -> bool {
    fn is_product(expr: &Expr, products: &BTreeSet<VarId>) -> bool {
        match expr.kind() {
            ExprKind::Binary(BinaryOp::Mul, ..) => true,
            ExprKind::Unary(UnaryOp::Neg, operand) => is_product(operand, products),
            ExprKind::Var(var) => products.contains(var),
            _ => false,
        }
    }
    let is_scalar_float = |expr: &Expr| expr.scalar().is_float() && !expr.ty().is_vector();
    let (mut products, mut adds, mut subtracts, mut stored) = (BTreeSet::new(), false, false, false);
    for function in &program.functions {
        walk_stmts(&function.body, &mut |stmt| {
            let mut visit = |expr: &Expr| match expr.kind() {
                ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if is_scalar_float(expr) => {
                    // The compiler forwards a stored product to a later load.
                    let feeds = |part: &Expr| {
                        is_product(part, &products) || (stored && matches!(part.kind(), ExprKind::Load(..)))
                    };
                    *(if *op == BinaryOp::Add { &mut adds } else { &mut subtracts }) |= feeds(a) || feeds(b);
                }
                ExprKind::Unary(UnaryOp::Neg, _) => subtracts |= is_scalar_float(expr),
                _ => {}
            };
            stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut visit));
            match &stmt.kind {
                StmtKind::Assign(var, value) if is_product(value, &products) => _ = products.insert(*var),
                StmtKind::Store { value, .. } => stored |= is_product(value, &products),
                _ => {}
            }
        });
    }
    adds && subtracts
}

fn stores_vector(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Store { value, .. } if value.ty().is_vector())
}

/// Whether the program halves an integer, and has narrow ones of one size both with and without a sign.
fn may_average_mixed_signs(program: &Program) -> bool {
    let (mut widened, mut halves) = (BTreeSet::new(), false);
    let mut visit = |part: &Expr| match part.kind() {
        _ if part.ty().is_vector() => {}
        ExprKind::Cast(narrow) if part.ty().bytes() > narrow.ty().bytes() => {
            _ = widened.insert(narrow.scalar())
        }
        ExprKind::Binary(BinaryOp::Shr, _, by) => halves |= by.as_int() == Some(1),
        ExprKind::Binary(BinaryOp::Div, _, by) => halves |= by.as_int() == Some(2),
        _ => {}
    };
    program.blocks().for_each(|block| walk_exprs(block, &mut visit));
    let is_mixed =
        |bytes: u32| [true, false].iter().all(|sign| widened.contains(&Scalar::integer(bytes, *sign)));
    halves && (is_mixed(1) || is_mixed(2))
}

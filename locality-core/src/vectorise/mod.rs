//! Turns loops into explicit vector code with the same results.
//!
//! Consecutive iterations go into the lanes of a vector, and any inner loops run in lockstep. The
//! widest value of a loop fills one register; narrow integers are held extended to 32 bits, unless
//! `demote` finds that fewer will do, and conditions as masks. A loop that gains nothing is left for the C compiler.
//!
//! ```text
//! for i in 0..n                  =>   for i in 0..n - 7 by 8  y[i..] = x[i..] where x[i..] > 0
//!     if x[i] > 0  y[i] = x[i]        the iterations that are left
//! ```

mod bit_counts;
mod borders;
mod bytes;
mod channels;
mod checks;
mod choose;
mod collapse;
mod control;
mod cost;
mod delay;
mod demote;
mod divisions;
mod early_exit;
mod groups;
mod idioms;
mod lane_order;
mod large;
mod links;
mod members;
mod memory;
mod modest;
mod narrow;
mod narrow_sums;
mod neighbours;
mod order;
mod overflows;
mod packing;
mod packs;
mod pairs;
mod plan;
mod predictors;
mod prepare;
mod products;
mod promote;
mod queued_sums;
mod readable;
mod recast;
mod recompute;
mod recurrence;
mod reduction;
mod reroll;
mod rows;
mod search;
mod short_sums;
mod shuffle;
mod single;
mod small_blocks;
mod stages;
mod strided;
mod sums;
mod tables;
mod tail;
mod totals;
mod trim;
mod values;
mod widen;
mod widths;

use crate::analysis::cost::is_nan_test;
use crate::analysis::dependence::mark_independent;
use crate::analysis::liveness::Liveness;
use crate::context::Context;
use crate::ir::any_stmt;
use crate::ir::{Expr, ExprKind, Program, Scalar, Stmt, StmtKind, Vars, accesses, any_expr, has_loop};
use crate::request::IslUse;
use choose::Chooser;
use large::Setting;

/// Why a loop stays scalar.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    /// A value needs wider lanes than the plan has.
    TooWide,
    CompilerDoesBetter,
    /// The end of a sentence.
    Other(&'static str),
}

impl Obstacle {
    fn reason(self) -> &'static str {
        match self {
            Obstacle::TooWide => "a value does not fit its lanes",
            Obstacle::CompilerDoesBetter => "that packs such narrow values more tightly",
            Obstacle::Other(reason) => reason,
        }
    }
}

/// What vector code does for a piece of a program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gain {
    None,
    /// Some of the work still goes lane by lane, so an outer loop may do better.
    Partial,
    Full,
}

pub fn vectorise(program: &mut Program, context: &mut Context) {
    each_function(program, context, false);
}

/// Takes only the loops in which making C's results defined keeps the C compiler from vectorising
/// what it could in the source, so that a safe original is no slower for it.
pub fn vectorise_original(program: &mut Program, context: &mut Context) {
    if program.functions.iter().any(|function| {
        hinders_compiler(&function.body)
            || clamps(&function.body)
            || any_stmt(&function.body, &mut |stmt| stmt.as_loop().is_some_and(choose::gathers))
    }) {
        mark_independent(program, IslUse::Never, 0);
        each_function(program, context, true);
    }
}

fn hinders_compiler(block: &[Stmt]) -> bool {
    chooses_narrow_values(block)
        || saturates_floats(block)
        || any_expr(block, &mut |part| match part.kind() {
            // In 64 bits, where the source had 32.
            ExprKind::Load(_, offset) => offset.contains(&mut |part| {
                part.as_division().is_some_and(|(dividend, _)| {
                    dividend.contains(&mut |part| part.as_var().is_some() && part.scalar() == Scalar::Index)
                })
            }),
            _ => is_nan_test(part),
        })
}

fn saturates_floats(block: &[Stmt]) -> bool {
    any_expr(
        block,
        &mut |part| matches!(part.kind(), ExprKind::Cast(from) if from.scalar().is_float() && part.scalar().is_integer()),
    )
}

/// Where arithmetic wraps, the C compiler no longer sees that a choice among 8- or 16-bit values fits their lanes.
fn chooses_narrow_values(block: &[Stmt]) -> bool {
    let chooses = |body: &[Stmt]| {
        !has_loop(body)
            && accesses(body).iter().all(|access| access.ty.bytes() <= 2)
            && any_expr(body, &mut |part| matches!(part.kind(), ExprKind::Select(..)))
    };
    chooses(block) || any_stmt(block, &mut |stmt| stmt.as_loop().is_some_and(|own| chooses(&own.body)))
}

/// The C compiler peels the borders off a `?:` in a subscript, but not off the extreme made of it.
fn clamps(block: &[Stmt]) -> bool {
    accesses(block).iter().any(|access| !access.is_store && access.offset.contains(&mut Expr::is_extreme))
}

fn each_function(program: &mut Program, context: &mut Context, is_original: bool) {
    // Narrow lanes are packed into wide ones from the low end.
    if context.target.layout.is_big_endian {
        return;
    }
    let setting = Setting::new(program, context.target.machine);
    program.edit_bodies(|program, body| {
        if !has_loop(&body) {
            return body;
        }
        let body = if is_original { body } else { collapse::collapse_rows(program, body) };
        let body = if is_original && !clamps(&body) { body } else { borders::split_borders(program, body) };
        let (body, _) = Chooser {
            program,
            context,
            setting: setting.clone(),
            is_original,
            liveness: Liveness::default(),
            open_sums: Vec::new(),
        }
        .block(body, Vars::new());
        if is_original { body } else { queued_sums::queue_sums(program, context, body) }
    });
}

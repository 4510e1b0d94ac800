//! A variant as an ordinary C function for people to read and edit, as `locality transform` writes
//! it: the kernel in its own order, with the views pasted into its accesses and no checks.

use std::collections::BTreeSet;

use crate::analysis::facts::Facts;
use crate::bound::{bound, index_offsets};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Located, Result};
use crate::emit::emit_plain;
use crate::ir::{
    BinaryOp, Binding, Block, Expr, ExprKind, Program, Scalar, StmtKind, rewrite_exprs, rewrite_stmts,
    walk_exprs,
};
use crate::pipeline::{front_end, on_deep_stack};
use crate::request::{Kernel, Strategy, Target, Text, Variant};
use crate::view::{Scope, attach, paste, row_lengths};
use crate::{lower, place};

/// Arguments of this size overflow nothing in a sensible kernel.
const MODEST: i64 = 1000;

/// C to put after the kernel's source.
pub struct Standalone {
    pub text: String,
    /// The CPU features that its intrinsics need.
    pub features: Vec<String>,
}

/// `declared` are parameters to add, such as `int stride`, for the variant's values to name.
pub fn standalone(
    kernel: &Kernel,
    variant: &Variant,
    declared: &[Text],
    target: &Target,
) -> Result<Standalone> {
    on_deep_stack(|| {
        let variant = Variant { strategy: Located::nowhere(Strategy::Fuse), ..variant.clone() };
        let mut context = Context::new(target, &variant);
        let (mut program, linkage) = front_end(kernel, target)?;
        let mut own = declarations(&kernel.sources[linkage.source], &kernel.function.value);
        own.resize(program.params.len(), String::new());
        for declaration in declared {
            lower::parameter(&mut program, declaration, target)?;
        }
        let scope = Scope::new(&program, &variant, target);
        let mut versions = bound(program.clone(), &mut context);
        let mut rows = row_lengths(&versions.fast, &versions.general, &variant.transforms);
        // Only in counted loops does the division by a row length cancel.
        if !rows.is_empty() && takes_every_call(&versions.fast) {
            program = versions.fast.clone();
        } else {
            rows.retain(|_, length| program.is_known_at_entry(length));
            index_offsets(&mut program);
        }
        let mut attached =
            |program| attach(program, &variant.transforms, &scope, &rows, &mut context.warnings);
        let (views, fast_views) = (attached(&mut program)?, attached(&mut versions.fast)?);
        place::plan(&versions.fast, &fast_views, &versions.needs, &context).map_err(needs_a_copy)?;
        paste(&mut program, &views);
        tidy(&mut program);
        Ok(Standalone { text: emit_plain(&program, &variant.name.value, &own), features: program.features })
    })
}

/// Whether the fast version asks only that accesses are in bounds and that sizes do not overflow.
fn takes_every_call(fast: &Program) -> bool {
    let mut facts = Facts::at_entry(&Program { prologue: Block::new(), ..fast.clone() });
    for (_, binding) in &fast.params {
        if let Binding::Var(var) = *binding
            && fast[var].ty.scalar.is_integer()
        {
            let value = fast.read(var).cast(Scalar::Index);
            let least = if fast[var].ty.scalar.is_signed() { -MODEST } else { -1 };
            facts.assume(&(Expr::index(least).less(value.clone()) & value.less(Expr::index(MODEST))));
        }
    }
    let is_about_bounds = |part: &Expr| {
        matches!(
            part.kind(),
            ExprKind::Begin(_) | ExprKind::End(_) | ExprKind::Binary(BinaryOp::MulOverflows, ..)
        )
    };
    fast.prologue.iter().all(|stmt| match &stmt.kind {
        StmtKind::Require(test) => {
            test.contains(&mut { is_about_bounds }) || facts.decide(test) == Some(true)
        }
        _ => true,
    })
}

fn needs_a_copy(refusals: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let reworded = |refusal: Diagnostic| {
        let name = refusal.token.as_deref().unwrap_or_default();
        let message =
            format!("`{name}` would have to be copied: pasting the transformation would change the result");
        Diagnostic {
            message,
            help: vec!["a variant in a manifest makes that copy itself".to_owned()],
            ..refusal
        }
    };
    refusals.into_iter().map(reworded).collect()
}

/// Drops the values that only the checks read, and what else would clutter the C.
fn tidy(program: &mut Program) {
    let prologue = std::mem::take(&mut program.prologue);
    program.body_mut().splice(0..0, prologue);
    loop {
        let (mut read, mut dropped) = (BTreeSet::new(), false);
        program.functions.iter().for_each(|it| walk_exprs(&it.body, &mut |expr| read.extend(expr.as_var())));
        program.edit_bodies(|_, body| {
            rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
                StmtKind::Assign(var, _) if !read.contains(&var) => dropped = true,
                _ => out.push(stmt),
            })
        });
        if !dropped {
            break;
        }
    }
    program.edit_bodies(|_, mut body| {
        rewrite_exprs(&mut body, &mut as_written);
        rewrite_exprs(&mut body, &mut without_implied_casts);
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Store { offset, .. } = &mut stmt.kind {
                *offset = unwidened(offset, 8).clone();
            }
            out.push(stmt);
        })
    });
}

/// C's own operators in place of helpers. No index is negative, so a division may truncate.
fn as_written(expr: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op, left, right) = expr.kind() else { return None };
    let is_simple =
        |operand: &Expr| !operand.contains(&mut |part| matches!(part.kind(), ExprKind::Select(..)));
    let (a, b) = (left.clone(), right.clone());
    let choice = |test: Expr| Expr::new(ExprKind::Select(test, a.clone(), b.clone()), expr.ty(), expr.loc());
    match op {
        _ if expr.ty().is_vector() => None,
        BinaryOp::FloorDiv if right.as_int().is_none() => Some(Expr::binary(BinaryOp::Div, a, b)),
        BinaryOp::FloorMod if right.as_int().is_none() => Some(Expr::binary(BinaryOp::Rem, a, b)),
        BinaryOp::Min if is_simple(left) && is_simple(right) => Some(choice(a.clone().less(b.clone()))),
        BinaryOp::Max if is_simple(left) && is_simple(right) => Some(choice(b.clone().less(a.clone()))),
        _ => None,
    }
}

/// Leaves out the conversions that C makes anyway. Only `emit` may see the result, whose operands
/// need not have one type.
fn without_implied_casts(expr: &Expr) -> Option<Expr> {
    let kind = match expr.kind() {
        ExprKind::Load(buffer, offset) => ExprKind::Load(*buffer, unwidened(offset, 8).clone()),
        ExprKind::Binary(
            op @ (BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem | BinaryOp::Add),
            left,
            right,
        ) => match (left.as_int(), right.as_int(), unwidened(right, 4)) {
            (None, None, bare) if bare != right => ExprKind::Binary(*op, left.clone(), bare.clone()),
            (None, None, _) => ExprKind::Binary(*op, unwidened(left, 4).clone(), right.clone()),
            _ => return None,
        },
        _ => return None,
    };
    Some(Expr::new(kind, expr.ty(), expr.loc()))
}

/// The integer of at most `bytes` that `expr` makes an offset of, or else `expr`.
fn unwidened(expr: &Expr, bytes: u32) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if is_offset(expr) && inner.scalar().is_integer() && inner.ty().bytes() <= bytes =>
        {
            unwidened(inner, bytes)
        }
        _ => expr,
    }
}

fn is_offset(expr: &Expr) -> bool {
    [Scalar::Index.into(), Scalar::I64.into()].contains(&expr.ty())
}

/// Each parameter's declaration, as it stands in the definition of `function`.
fn declarations(source: &str, function: &str) -> Vec<String> {
    let code = source.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ");
    let list = |(at, _): (usize, &str)| {
        let is_whole_name = !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let (list, after) = code[at + function.len()..].trim_start().strip_prefix('(')?.split_once(')')?;
        (is_whole_name && after.trim_start().starts_with('{')).then_some(list)
    };
    let list = code.match_indices(function).find_map(list).into_iter().flat_map(|list| list.split(','));
    list.map(|declaration| declaration.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

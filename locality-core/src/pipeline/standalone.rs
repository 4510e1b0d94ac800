//! A variant as an ordinary C function for people to read and edit, as `locality transform` writes
//! it: the kernel in its own order, with the views pasted into its accesses and no checks.

use crate::analysis::facts::Facts;
use crate::bound::{bound, index_offsets};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Located, Result};
use crate::emit::emit_plain;
use crate::ir::{BinaryOp, Binding, Block, Expr, ExprKind, Program, Scalar, StmtKind, Vars, read_vars};
use crate::parse::parse;
use crate::pipeline::{front_end, on_deep_stack};
use crate::place;
use crate::request::Fragments;
use crate::request::{Kernel, Strategy, Target, Text, Variant};
use crate::rewrite::remove_dead_code;
use crate::view::{Scope, attach, paste, row_lengths};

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
        let (mut program, parsed) = (front_end(kernel, target)?.0, parse(kernel)?);
        let mut own = parsed.parameter_texts(parsed.entry(kernel)?, &kernel.function.value);
        own.resize(program.params.len(), String::new());
        for declaration in declared {
            target.parameter(&mut program, declaration)?;
        }
        let scope = Scope::new(&program, &variant, &target.layout, target);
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
        let prologue = std::mem::take(&mut program.prologue);
        let shared =
            program.functions[1..].iter().flat_map(|callee| read_vars(&callee.body)).collect::<Vars>();
        program.body_mut().splice(0..0, prologue);
        let is_entry = &mut true;
        program.edit_bodies(|_, body| {
            if std::mem::take(is_entry) && !shared.is_empty() {
                body
            } else {
                remove_dead_code(body, &Vars::new())
            }
        });
        let features = program.features.clone();
        Ok(Standalone { text: emit_plain(program, &variant.name.value, &own), features })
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
        StmtKind::Require(test, _) => {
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

//! Makes a kernel safe. Every access and division gets a check; then each check is proved, moved
//! to the entry or moved out of its loop. A weak proof costs speed, never safety.

mod addressing;
mod checks;
mod entry_values;
mod guards;
mod hoist;
mod rehearse;
mod remarks;
mod symbolic;
mod tidy;

use std::collections::BTreeSet;

use crate::analysis::facts::Facts;
use crate::context::Context;
use crate::ir::{BufferId, Expr, Program, StmtKind, walk_stmts};
use crate::request::Variant;

pub use checks::index_offsets;
pub use symbolic::is_fallback;

/// Two programs with the same parameters and buffers.
pub struct Versions {
    /// Counted loops and few checks, behind the `Require`s of its prologue.
    pub fast: Program,
    /// The kernel as written with every check, for any arguments. It first looks for a fault
    /// that follows from the scalar arguments, so that such a fault leaves the buffers untouched.
    pub general: Program,
    /// For each slice whose accesses are all proved, a bound on one past its greatest offset.
    pub needs: Vec<(BufferId, Expr)>,
}

/// Splits a normalised program into its two versions.
pub fn bound(mut program: Program, context: &mut Context) -> Versions {
    let viewed = viewed_buffers(&program, context.variant);
    checks::index_offsets(&mut program);
    let mut addressing = addressing::Addressing::of(&program);
    checks::insert_checks(&mut program, &addressing);
    entry_values::move_to_prologue(&mut program, &mut addressing, &viewed);
    let facts = Facts::at_entry(&program);

    let mut fast = program.clone();
    let guards = symbolic::prove(&mut fast, &addressing, &viewed);
    tidy::tidy(&mut fast);
    guards.tests(&facts).into_iter().for_each(|test| fast.require(test));
    let needs = guards.needs(&fast, &checked_buffers(&fast));
    rehearse::move_guards_to_prologue(&mut fast);
    remarks::remark_on_checks(&fast, context);

    let mut general = program;
    let mut body = guards.length_checks(&mut general, &facts);
    body.extend(rehearse::rehearsal(&mut general));
    body.append(general.body_mut());
    *general.body_mut() = body;
    Versions { fast, general, needs }
}

/// The slices that a transform names. Only these may begin elsewhere than at 0.
fn viewed_buffers(program: &Program, variant: &Variant) -> BTreeSet<BufferId> {
    let names = || variant.transforms.iter().flat_map(|transform| &transform.value.buffers);
    let viewed = program.params.iter().filter(|(param, _)| names().any(|name| name.value == param.name));
    viewed.filter_map(|(_, binding)| binding.buffer()).collect()
}

/// The buffers that the checks which are left may concern.
fn checked_buffers(program: &Program) -> BTreeSet<BufferId> {
    let mut checked = BTreeSet::new();
    for function in &program.functions {
        walk_stmts(&function.body, &mut |stmt| {
            if let StmtKind::Check(_, fault) = &stmt.kind {
                checked.extend(fault.buffer.into_iter().flat_map(|buffer| program.targets(buffer)));
            }
        });
    }
    checked
}

//! Makes a kernel safe. Every access and division gets a check; then each check is proved, moved
//! to the entry or moved out of its loop. A weak proof costs speed, never safety.

mod addressing;
mod checks;
mod entry_values;
mod guards;
mod hoist;
mod rehearse;
mod symbolic;
mod tidy;

use std::collections::BTreeSet;

use crate::analysis::facts::Facts;
use crate::context::{Context, Topic};
use crate::interface::FaultKind;
use crate::ir::{BufferId, BufferKind, Expr, Program, Stmt, StmtKind, walk_stmts};
use crate::request::Variant;

pub use checks::index_offsets;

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
    fast.prologue.extend(guards.requirements(&facts));
    let checked = remark_on_checks(&fast, context);
    let needs = guards.needs(&fast, &checked);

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

/// Says which checks are left, and returns the buffers that they may concern.
fn remark_on_checks(program: &Program, context: &mut Context) -> BTreeSet<BufferId> {
    let mut checked = BTreeSet::new();
    let mut seen = BTreeSet::new();
    for function in &program.functions {
        walk_stmts(&function.body, &mut |stmt| {
            let Some(text) = why_checked(program, stmt) else { return };
            if seen.insert((stmt.loc, text.clone())) {
                context.remark(Topic::Check, program.location(stmt.loc), text);
            }
            if let StmtKind::Check(_, fault) = &stmt.kind {
                checked.extend(fault.buffer.into_iter().flat_map(|buffer| program.targets(buffer)));
            }
        });
    }
    checked
}

fn why_checked(program: &Program, stmt: &Stmt) -> Option<String> {
    let StmtKind::Check(_, fault) = &stmt.kind else { return None };
    Some(match (fault.kind, fault.buffer) {
        (FaultKind::OutOfBounds, Some(buffer)) => {
            let reason = match program[buffer].kind {
                BufferKind::Alias(_) => "its buffer is chosen at run time",
                _ => "its range does not follow from the arguments alone",
            };
            format!("an access to `{}` is checked here, because {reason}", program[buffer].name)
        }
        (FaultKind::Overflow, _) => "a subscript, size or loop bound is checked for overflow here".to_owned(),
        (FaultKind::Division, _) => "a divisor is checked here".to_owned(),
        (FaultKind::Assertion, _) => "the kernel's assertion is tested here".to_owned(),
        _ => return None,
    })
}

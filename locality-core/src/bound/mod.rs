//! Makes a kernel safe. Every access and division gets a check; then each check is proved, moved
//! to the entry or moved out of its loop. A weak proof costs speed, never safety.
//!
//! ```text
//! for (i = 0; i < n; i++)   =>   require n <= y.len() && 2 * n - 1 <= x.len()
//!     y[i] = x[2 * i];           for i in 0..n  y[i] = x[2 * i]
//! ```

mod addressing;
mod checks;
mod entry_values;
mod guards;
mod hoist;
mod leaf_cases;
mod leaves;
mod rehearse;
mod remarks;
mod symbolic;
mod two_tests;
mod whole_need;

use crate::bound::guards::Guards;
use crate::ir::Block;
use crate::ir::Function;
use crate::ir::Loc;
use crate::ir::Stmt;
use crate::request::Math;
use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::facts::Facts;
use crate::context::{Context, Topic};
use crate::ir::{BufferId, Expr, ExprKind, Program, StmtKind, walk_stmts};
use crate::request::Variant;
use addressing::Addressing;

pub(crate) use checks::index_offsets;

const IN_RANGE: &str = "each access lies inside its slice";
const NO_OVERFLOW: &str = "subscripts and loop bounds have their exact values";

/// Two programs with the same parameters and buffers.
pub struct Versions {
    /// Counted loops and few checks, behind the `Require`s of its prologue.
    pub fast: Program,
    /// The kernel as written with every check, for any arguments. It first looks for a fault
    /// that follows from the scalar arguments, so that such a fault leaves the buffers untouched.
    pub general: Program,
    /// `None` for a variant with views.
    pub by_loops: Option<ByLoops>,
    /// For each slice whose accesses are all proved, a bound on one past its greatest offset.
    pub needs: Vec<(BufferId, Expr)>,
}

fn with_checks(program: &mut Program) -> Addressing {
    checks::index_offsets(program);
    let addressing = Addressing::of(program);
    checks::insert_checks(program, &addressing);
    addressing
}

/// Versions that rest on no proof: the fast one only hands each call over.
pub(crate) fn unproved(mut general: Program) -> Versions {
    with_checks(&mut general);
    Versions { fast: general.handing_over(), general, by_loops: None, needs: Vec::new() }
}

/// Splits a normalised program into its two versions.
pub fn bound(mut program: Program, context: &mut Context) -> Versions {
    let viewed = viewed_buffers(&program, context.variant);
    two_tests::part_loop_tests(&mut program);
    leaves::unroll_leaves(&mut program);
    leaf_cases::copy_leaf_cases(&mut program);
    let mut addressing = with_checks(&mut program);
    addressing.has_exact_floats = context.variant.math == Math::Exact;
    entry_values::move_to_prologue(&mut program, &mut addressing, &viewed);

    let mut fast = program.clone();
    let guards = symbolic::prove(&mut fast, &addressing, &viewed, Guards::default());
    fast.prologue
        .extend(guards.definitions.iter().map(|(var, value)| Stmt::assign(*var, value.clone(), Loc::NONE)));
    if !guards.definitions.is_empty() {
        (program.prologue, program.vars) = (fast.prologue.clone(), fast.vars.clone());
    }
    let facts = Facts::at_entry(&program);
    number_loops(&mut fast);
    let mut is_length = false;
    for test in guards.tests(&facts) {
        // The tests against overflow come first.
        is_length |= test.contains(&mut |part| matches!(part.kind(), ExprKind::Begin(_) | ExprKind::End(_)));
        fast.require(test, if is_length { IN_RANGE } else { NO_OVERFLOW });
    }
    let needs = guards.needs(&fast, &checked_buffers(&fast));
    rehearse::move_guards_to_prologue(&mut fast);
    if guards.is_cut_short {
        let text = "the subscripts are too intricate to prove in full, so the later ones keep their checks";
        context.remark(Topic::Check, context.variant.name.location.clone(), text);
    }
    remarks::remark_on_checks(&fast, context);

    let mut general = program;
    let (lengths, rehearsal) =
        (guards.length_checks(&mut general, &facts), rehearse::rehearsal(&mut general));
    let by_loops = ByLoops {
        kernel: general.clone(),
        addressing,
        lengths: lengths.clone(),
        rehearsal: rehearsal.clone(),
    };
    let dry_run = whole_need::with_whole_needs(&mut general, [lengths, rehearsal].concat(), &needs);
    general.body_mut().splice(0..0, dry_run);
    Versions { fast, general, by_loops: viewed.is_empty().then_some(by_loops), needs }
}

/// What it takes to make a version between the fast and the general one, for good calls that fail
/// a guard at the entry.
pub struct ByLoops {
    kernel: Program,
    addressing: Addressing,
    lengths: Block,
    rehearsal: Block,
}

impl ByLoops {
    /// The kernel with a guard before each loop and none at the entry, so that a guard which fails
    /// costs only its own loop. It hands over only calls that are about to fail.
    pub fn version(&self) -> Program {
        let mut program = self.kernel.clone();
        let prove = |program: &mut Program| {
            symbolic::prove(program, &self.addressing, &BTreeSet::new(), Guards::closed())
        };
        let dry_run = Function { body: self.rehearsal.clone(), ..Function::default() };
        let functions = std::mem::replace(&mut program.functions, vec![dry_run]);
        prove(&mut program);
        let dry_run = std::mem::replace(&mut program.functions, functions).remove(0).body;
        prove(&mut program);
        rehearse::require_to_pass(
            &mut program,
            &[&self.lengths[..], &dry_run].concat(),
            "the call is not about to fail",
        );
        program
    }
}

/// Names the second loop over `j` as `j.2`, and so on.
fn number_loops(program: &mut Program) {
    let mut loops = Vec::new();
    program
        .blocks()
        .for_each(|block| walk_stmts(block, &mut |stmt| loops.extend(stmt.as_loop().map(|it| it.var))));
    let mut seen: BTreeMap<String, u32> = BTreeMap::new();
    for var in loops {
        let count = seen.entry(program[var].name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            program[var].name += &format!(".{count}");
        }
    }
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

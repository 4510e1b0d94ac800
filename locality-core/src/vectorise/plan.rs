//! What is known of a loop before any of its widths is written.

use std::collections::BTreeSet;

use super::groups::row_piece_bytes;
use super::reduction::{self, Carried};
use super::{Expr, Obstacle, Stmt, StmtKind, narrow, prepare};
use crate::analysis::effects::{changed_buffers, has_checks};
use crate::analysis::liveness::{always_assigned, carried_vars};
use crate::analysis::poly::canonical;
use crate::context::Context;
use crate::ir::{Block, BufferId, BufferKind, For, Loc, Program, VarId, Vars, assigned_vars, loaded_buffers};
use crate::request::Math;
use crate::rewrite::{anchor_windows, forward_offsets, remove_dead_code, unroll_short_loops};
use crate::target::Isa;

#[derive(Clone)]
pub struct Plan {
    pub isa: Isa,
    pub var: VarId,
    /// The scalar body, rewritten to suit lanes.
    pub body: Block,
    pub loc: Loc,
    /// The variables that differ between lanes, `var` among them.
    pub varying: Vars,
    pub carried: Carried,
    /// Other variables whose last value is read after the loop.
    pub outliving: Vars,
    /// Both of these kinds: the variables that matter outside one iteration.
    pub kept: Vars,
    pub reads_own_stores: bool,
    /// Nothing may then be read ahead of the place where the scalar loop reads it.
    pub has_checks: bool,
    /// The buffers that nothing writes while the loop runs, so that any element may be read.
    pub constant: BTreeSet<BufferId>,
    /// The buffers of which another thread may be writing the elements that the loop skips.
    pub shared: BTreeSet<BufferId>,
    /// The size of the widest lane.
    pub widest: u32,
}

impl Plan {
    /// The loop's step must be 1. `after` holds the variables that are read after it, and
    /// `written` the buffers that the program writes.
    pub fn new(
        program: &mut Program,
        context: &Context,
        counted: &For,
        loc: Loc,
        after: &Vars,
        written: &BTreeSet<BufferId>,
    ) -> Result<Plan, Obstacle> {
        if !counted.independent {
            return Err(Obstacle::Other("an iteration may touch memory that another writes"));
        }
        prepare::check_shape(&counted.body)?;
        let (var, isa) = (counted.var, context.isa());
        let slides = |inner: &For, length: &Expr| inner.start.uses(var) && !length.uses(var);
        let mut body = unroll_short_loops(anchor_windows(program, counted.body.clone(), &slides));
        narrow::narrow_variables(program, &mut body, after);
        forward_offsets(program, &mut body);
        let body = prepare::merge_branch_stores(program, body);
        let live = after | &carried_vars(&body);
        let mut body = remove_dead_code(body, &live);

        let reads_own_stores = !changed_buffers(program, &body).is_disjoint(&loaded_buffers(&body));
        let iteration = canonical(&(program.read(var) - counted.start.clone()));
        let may_reorder = context.variant.math == Math::Fast;
        let carried = reduction::find(program, &mut body, &iteration, may_reorder, !reads_own_stores)?;
        let mut kept = carried.in_order.clone();
        kept.extend(carried.delays.values());
        kept.extend(carried.starts(program).into_iter().map(|(var, _)| var));
        let outliving = &(after & &assigned_vars(&body)) - &kept;
        if !outliving.is_subset(&always_assigned(&body)) {
            return Err(Obstacle::Other("only some iterations assign a variable that is read after it"));
        }
        let varying =
            varying(&body, kept.iter().chain(carried.delays.keys()).copied().chain([var]).collect());
        kept.extend(&outliving);

        let mut body = prepare::unroll_along_rows(program, body, var, &varying, row_piece_bytes(isa));
        forward_offsets(program, &mut body);
        let has_checks = has_checks(&body);
        let (variant, changed) = (context.variant, changed_buffers(program, &body));
        let is_shared = |buffer: &BufferId| {
            let is_callers = program.targets(*buffer).iter().any(|it| program[*it].kind == BufferKind::Slice);
            (variant.shares_gaps && is_callers)
                || (variant.threads && written.iter().any(|it| program.may_alias(*it, *buffer)))
        };
        let (shared, mut constant): (BTreeSet<_>, BTreeSet<_>) =
            loaded_buffers(&body).into_iter().partition(is_shared);
        constant.retain(|buffer| {
            !changed.contains(buffer) && !matches!(program[*buffer].kind, BufferKind::Alias(_))
        });
        Ok(Plan {
            has_checks,
            constant,
            shared,
            isa,
            var,
            body,
            loc,
            varying,
            carried,
            outliving,
            kept,
            reads_own_stores,
            widest: 4,
        })
    }
}

/// `seeds` and every variable whose value differs between lanes because theirs do.
fn varying(body: &[Stmt], mut seeds: Vars) -> Vars {
    fn spread(block: &[Stmt], is_guarded: bool, varying: &mut Vars) {
        for stmt in block {
            let depends = is_guarded || stmt.exprs().into_iter().any(|expr| expr.uses_any(varying));
            if let (StmtKind::Assign(var, _), true) = (&stmt.kind, depends) {
                varying.insert(*var);
            }
            stmt.blocks().into_iter().for_each(|inner| spread(inner, depends, varying));
        }
    }
    loop {
        let before = seeds.len();
        spread(body, false, &mut seeds);
        if seeds.len() == before {
            return seeds;
        }
    }
}

//! What is known of a loop before any of its widths is written.

use crate::analysis::effects::escapes;
use crate::analysis::facts::Facts;
use crate::analysis::facts::ranges_in;
use crate::analysis::stride::Stride;
use crate::analysis::stride::split_field;
use crate::ir::Access;
use crate::ir::Label;
use crate::rewrite::forward_values;
use crate::vectorise::Scalar;
use crate::vectorise::accesses;
use crate::vectorise::bit_counts::spell_out_bit_counts;
use crate::vectorise::early_exit::leave_at_nan;
use crate::vectorise::early_exit::split_off_probe;
use crate::vectorise::idioms::simplify_choices;
use crate::vectorise::memory::Known;
use crate::vectorise::readable::conditional_accesses;
use crate::vectorise::readable::readable;
use crate::vectorise::tables::are_tables_whole;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::groups::row_piece_bytes;
use super::products::gather_products;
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

use super::order::Hazards;

#[derive(Clone)]
pub struct Plan {
    pub isa: Isa,
    pub var: VarId,
    /// The scalar body, rewritten to suit lanes.
    pub body: Block,
    /// Runs before the body, and jumps to `leave` if the scalar loop must take over.
    pub probe: Block,
    pub leave: Label,
    pub loc: Loc,
    /// What must hold before the loop.
    pub requires: Expr,
    /// What lanes may access even where their iterations would not.
    pub readable: Known,
    pub order: Option<Hazards>,
    /// The variable that counts packed items, which all lanes share.
    pub packed: Option<VarId>,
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
    /// Whether values of twice that size take two registers.
    pub has_pairs: bool,
    /// The minima and maxima that are kept in narrow lanes, with the type of those.
    pub narrow_extremes: BTreeMap<VarId, Scalar>,
    /// Of the variables of `body`.
    pub ranges: Facts,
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
        packed: Option<VarId>,
    ) -> Result<Plan, Obstacle> {
        prepare::check_shape(&counted.body)?;
        let (var, isa) = (counted.var, context.isa());
        let slides = |inner: &For, length: &Expr| inner.start.uses(var) && !length.uses(var);
        let mut body = unroll_short_loops(anchor_windows(program, counted.body.clone(), &slides));
        body = spell_out_bit_counts(program, body);
        narrow::narrow_variables(program, &mut body, after);
        forward_offsets(program, &mut body);
        if isa.table().pairs_products {
            let carried = carried_vars(&body);
            body = gather_products(program, body, var, &carried);
        }
        // A clamp reads its value once only when it has been seen as one.
        let live = after | &carried_vars(&body);
        let mut body = (0..2).fold(remove_dead_code(body, &live), |body, _| {
            forward_values(program, simplify_choices(body), var, &live)
        });
        let order = (!counted.independent && packed.is_none())
            .then(|| Hazards::of(program, &For { body: body.clone(), ..counted.clone() }))
            .transpose()?;
        let leave = program.new_label();
        let are_numbers = if packed.is_none() { leave_at_nan(&mut body, leave) } else { Expr::bool(true) };
        let probe = split_off_probe(program, &mut body, leave, counted.independent)?;
        let body = prepare::merge_branch_stores(program, body);
        let live = after | &carried_vars(&body);
        let mut body = remove_dead_code(body, &live);

        let reads_own_stores = !changed_buffers(program, &body).is_disjoint(&loaded_buffers(&body));
        let iteration = canonical(&(program.read(var) - counted.start.clone()));
        let may_reorder = context.variant.math == Math::Fast;
        let carried = reduction::find(
            program,
            &mut body,
            &iteration,
            may_reorder,
            !reads_own_stores && packed.is_none(),
            packed,
        )?;
        let mut kept = carried.in_order.clone();
        kept.extend(carried.delays.values());
        kept.extend(carried.starts(program).into_iter().map(|(var, _)| var));
        let is_shared_count = |var: &VarId| packed == Some(*var);
        let mut outliving = &(after & &assigned_vars(&body)) - &kept;
        outliving.retain(|var| !is_shared_count(var));
        if !outliving.is_subset(&always_assigned(&body)) {
            return Err(Obstacle::Other("only some iterations assign a variable that is read after it"));
        }
        let seeds = kept.iter().chain(carried.delays.keys()).copied().chain([var]).collect();
        let even = varying(&body, seeds, packed);
        let body = prepare::open_uneven_loops(program, body, &even);
        let varying = varying(&probe, varying(&body, even, packed), packed);
        kept.extend(outliving.iter().chain(&packed));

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
            accesses(&body).into_iter().map(|access| access.buffer).partition(is_shared);
        constant.retain(|buffer| {
            !changed.contains(buffer) && !matches!(program[*buffer].kind, BufferKind::Alias(_))
        });
        let whole = For { body: [probe.clone(), body.clone()].concat(), ..counted.clone() };
        let ahead = accesses(&probe);
        let optional = if order.is_none() {
            conditional_accesses(program, &For { body: body.clone(), ..counted.clone() })
        } else {
            Vec::new()
        };
        let (readable, are_inside) = readable(&whole, [ahead.clone(), optional].concat(), &is_shared);
        let is_readable = |access: &Access| {
            let (record, field) = split_field(access.buffer, &access.offset);
            !access.ty.is_vector() && readable.get(&record).is_some_and(|fields| fields.contains(&field))
        };
        if !ahead.iter().all(is_readable) {
            return Err(Obstacle::Other("lanes would read where the loop, having stopped, may not"));
        }
        let plan = Plan {
            ranges: ranges_in(&body),
            has_pairs: false,
            narrow_extremes: BTreeMap::new(),
            probe,
            leave,
            requires: are_numbers & are_inside,
            readable,
            order,
            packed,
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
        };
        Ok(Plan { requires: plan.requires.clone() & are_tables_whole(program, &plan), ..plan })
    }

    pub fn stride(&self, offset: &Expr) -> Stride {
        Stride::of(offset, self.var, &self.varying)
    }

    /// The size of the largest value.
    pub fn largest(&self) -> u32 {
        if self.has_pairs { 2 * self.widest } else { self.widest }
    }
}

/// `seeds` and every variable whose value differs between lanes because theirs do.
fn varying(body: &[Stmt], mut seeds: Vars, packed: Option<VarId>) -> Vars {
    fn spread(block: &[Stmt], mut is_guarded: bool, varying: &mut Vars) {
        for stmt in block {
            let leaves = escapes(stmt);
            let depends = is_guarded
                || (leaves && stmt.is_loop())
                || stmt.exprs().into_iter().any(|expr| expr.uses_any(varying));
            if let (StmtKind::Assign(var, _), true) = (&stmt.kind, depends) {
                varying.insert(*var);
            }
            stmt.blocks().into_iter().for_each(|inner| spread(inner, depends, varying));
            is_guarded |= leaves;
        }
    }
    loop {
        let before = seeds.len();
        spread(body, false, &mut seeds);
        seeds.retain(|var| packed != Some(*var));
        if seeds.len() == before {
            return seeds;
        }
    }
}

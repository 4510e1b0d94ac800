//! Brings nests that reuse every operand, as a matrix product does, to a register tile.

use std::collections::{BTreeSet, VecDeque};

use super::Planner;
use super::inner::Inner;
use crate::analysis::poly::Poly;
use crate::ir::{Access, ExprKind, LoopName, Scalar, Site, Stmt, StmtKind, VarId};
use crate::request::steps::{
    Block, Distribute, Expand, Inline, Interchange, PairTerms, Parallel, RegisterTile, ScalarReplace, Split,
};
use crate::schedule::formula::formula_of;
use crate::schedule::steps::Product;
use crate::schedule::{Outcome, Refusal};

/// Below these lengths, packing costs more than it saves.
const LEAST_SIDE: i64 = 12;
const LEAST_TERMS: i64 = 8;
/// Terms in a strip of a factorisation. More make the product faster and the rest slower.
const STRIP: i64 = 48;
/// Terms for each visit to a tile, enough to hide its loads and stores.
const TERMS: i64 = 256;
/// Rows in a block that one thread takes.
const PARALLEL_ROWS: i64 = 132;

/// The parts that the loops around a sum play, as levels of [`Inner::loops`].
struct Roles {
    rows: usize,
    columns: usize,
    terms: Vec<usize>,
}

impl Roles {
    fn outermost(&self) -> usize {
        self.rows.min(self.columns).min(self.terms[0])
    }

    /// One choice for each sum in the loop that looks like a product.
    fn all(inner: &Inner) -> Vec<Roles> {
        let levels = 0..inner.loops.len();
        let is_used = |level: usize| inner.operands().any(|load| load.moves(inner.loops[level].var));
        let perfect = inner.loops.iter().rev().take_while(|own| own.is_perfect).count();
        let mut choices = Vec::new();
        if !inner.carried.is_empty() {
            choices.push((levels.clone().skip(levels.end - perfect).collect::<Vec<_>>(), None));
        }
        for store in inner.updates() {
            let is_term = |level: &usize| {
                let own = &inner.loops[*level];
                !store.moves(own.var) && !own.locals.contains(&store.buffer) && is_used(*level)
            };
            let terms: Vec<usize> = levels.clone().filter(is_term).collect();
            if !terms.is_empty() && choices.iter().all(|(known, _)| *known != terms) {
                choices.push((terms, Some(store)));
            }
        }
        let is_mixed = choices.len() > 1;
        choices.into_iter().filter_map(|(terms, store)| Roles::with(inner, terms, store, is_mixed)).collect()
    }

    /// Finds two loops that each leave some operand still. In a loop with several kinds of sum,
    /// the operands of the others may move with both.
    fn with(inner: &Inner, terms: Vec<usize>, store: Option<&Access>, is_mixed: bool) -> Option<Roles> {
        let var = |level: usize| inner.loops[level].var;
        let count = terms.iter().try_fold(1i128, |all, &level| all.checked_mul(inner.loops[level].count?));
        let is_side = |level: &usize| {
            !terms.contains(level)
                && !inner.loops[*level].is_shorter_than(LEAST_SIDE)
                && store.is_none_or(|store| store.moves(var(*level)))
        };
        let in_sum = || inner.operands().filter(|load| terms.iter().any(|&level| load.moves(var(level))));
        let is_set_between =
            |a: usize, b: usize| inner.scalars.iter().any(|set| (a.max(terms[0])..b).contains(set));
        let only = |a: usize, b: usize| {
            in_sum().any(|load| load.moves(var(a)) && !load.moves(var(b))) || is_set_between(a, b)
        };
        let both = |a: usize, b: usize| inner.operands().any(|load| load.moves(var(a)) && load.moves(var(b)));
        let sides = || (0..inner.loops.len()).rev().filter(is_side);
        let pairs = sides().flat_map(|a| sides().filter(move |b| *b < a).map(move |b| (b, a)));
        let (outer, next) =
            pairs.into_iter().find(|&(a, b)| only(a, b) && only(b, a) && (is_mixed || !both(a, b)))?;

        let bounds_terms =
            |level: usize| terms.iter().any(|&term| inner.loops[term].depends_on(&inner.loops[level]));
        let is_near = |level: usize| store.is_some_and(|store| store.stride(var(level)).is_near());
        let swaps = bounds_terms(next) || (is_near(outer) && !bounds_terms(outer));
        let (rows, columns) = if swaps { (next, outer) } else { (outer, next) };
        count.is_none_or(|count| count >= LEAST_TERMS.into()).then_some(Roles { rows, columns, terms })
    }
}

/// Whether something in this nest looks like a product.
pub fn is_in(plan: &Planner, nest: &Site) -> bool {
    plan.inners(nest).iter().any(|inner| !Roles::all(inner).is_empty())
}

/// Tiles the products in one nest, and leaves small sizes to a copy of it. Says whether there were any.
pub fn plan(plan: &mut Planner, name: &LoopName) -> bool {
    let Ok(site) = plan.session.find(name) else { return false };

    let mut least: Vec<(LoopName, i64)> = Vec::new();
    let mut outermost: Option<Site> = None;
    for inner in plan.inners(&site) {
        for roles in Roles::all(&inner) {
            let mut lengths = vec![(roles.rows, LEAST_SIDE), (roles.columns, LEAST_SIDE)];
            lengths.extend(roles.terms.first().filter(|_| roles.terms.len() == 1).map(|&k| (k, LEAST_TERMS)));
            for (own, length) in lengths.into_iter().map(|(level, length)| (&inner.loops[level], length)) {
                if least.iter().all(|(known, _)| *known != own.name) {
                    least.push((own.name.clone(), length));
                }
            }
            let own = &inner.loops[roles.outermost()].site;
            outermost = Some(outermost.map_or(own.clone(), |known| known.span(own)));
        }
    }
    let Some(nest) = outermost.filter(|_| plan.session.may_allocate()) else { return false };
    let names = plan.names(&nest);
    let tiled = plan.attempt(&format!("register tiles in `{name}`"), |plan| {
        plan.keep_small_apart(least)?;
        tile_all(plan, names.clone())
    });
    let is_one_loop = plan.session.find(&names[0]).is_ok_and(|site| site == nest);
    let blocks = |plan: &mut Planner| in_strips(plan, &names);
    tiled.is_some() || (is_one_loop && plan.attempt(&format!("blocks in `{name}`"), blocks).is_some())
}

/// Blocks a nest whose product reads its own results.
fn in_strips(plan: &mut Planner, names: &[LoopName]) -> Outcome {
    let (target, strip) = (&names[0], plan.session.scaled(STRIP));
    plan.keep_small_apart(vec![(target.clone(), 2 * strip)])?;
    let others: BTreeSet<LoopName> =
        plan.session.loop_names().into_iter().filter(|n| !names.contains(n)).collect();
    split_off_diagonals(plan, target)?;
    let step = |early| Block { target: target.clone(), by: strip, early };
    plan.apply(step(false)).or_else(|_| plan.apply(step(true)))?;
    let made = plan.session.loop_names().into_iter().filter(|name| !others.contains(name));
    let is_rectangle = |inner: Inner| {
        let product = &inner.loops[inner.loops.len().saturating_sub(3)..];
        product.iter().all(|own| own.is_perfect) && inner.loops.len() > 3
    };
    let products = made.filter(|name| plan.inner(name).is_some_and(is_rectangle)).collect();
    tile_all(plan, products)
}

/// Splits each loop whose body chooses between sums by comparing its counter, as with `j == i`.
fn split_off_diagonals(plan: &mut Planner, nest: &LoopName) -> Outcome {
    let program = &plan.session.program;
    let mut splits = Vec::new();
    for site in plan.session.find(nest)?.loops(program) {
        for branch in site.body(program).each().filter(|branch| !branch.loops(program).is_empty()) {
            let StmtKind::If { condition, .. } = &branch.stmt(program).kind else { continue };
            let ExprKind::Binary(_, left, right) = condition.kind() else { continue };
            let gap = (left.scalar() == Scalar::Index).then(|| Poly::of(left) - Poly::of(right));
            let Some((slope, rest)) = gap.and_then(|gap| gap.linear_in(site.counted(program).var)) else {
                continue;
            };
            if let Some(slope @ (1 | -1)) = slope.as_constant() {
                for past in [1, 0] {
                    let at = formula_of(program, &(rest.clone() * -slope + past).to_expr())?;
                    splits.push(Split { target: plan.name(&site), at });
                }
            }
        }
    }
    splits.into_iter().try_for_each(|split| plan.apply(split).map(drop))
}

/// Succeeds if any of these loops, or of the parts that they fall into, becomes a register tile.
fn tile_all(plan: &mut Planner, names: Vec<LoopName>) -> Outcome {
    let (mut pending, mut outcome) = (VecDeque::from(names), Err(Refusal::because("there is no product")));
    while let Some(name) = pending.pop_front() {
        match plan.inner(&name).map_or(0, |inner| Roles::all(&inner).len()) {
            0 => {}
            1 => {
                let mut trial = plan.clone();
                let tiled = tile(&mut trial, &name);
                if tiled.is_ok() {
                    *plan = trial;
                }
                outcome = outcome.or(tiled);
            }
            _ => pending.extend(plan.apply(Distribute(name.clone()))?.into_iter().chain([name])),
        }
    }
    outcome
}

fn roles_of(plan: &Planner, name: &LoopName) -> Outcome<(Inner, Roles)> {
    let inner = plan.inner(name);
    let found = inner.and_then(|inner| Roles::all(&inner).pop().map(|roles| (inner, roles)));
    found.ok_or_else(|| Refusal::because(format!("`{name}` is no longer part of a product")))
}

fn tile(plan: &mut Planner, name: &LoopName) -> Outcome {
    // What a row gathers from its results, such as the least, is best gathered for many rows at once.
    let (inner, roles) = roles_of(plan, name)?;
    let gathers = roles.rows < roles.columns
        && roles.columns < roles.terms[0]
        && !roles.terms.iter().any(|&term| inner.loops[term].depends_on(&inner.loops[roles.rows]))
        && !scalars_set_in(plan, &inner.loops[roles.rows].site, true).is_empty();
    isolate(plan, name)?;
    let (inner, roles) = roles_of(plan, name)?;
    let named = |level: usize| inner.loops[level].name.clone();
    let [rows, columns] =
        if gathers { [roles.columns, roles.rows] } else { [roles.rows, roles.columns] }.map(named);
    let first_term = named(roles.terms[0]);

    let mut order: Vec<usize> = (roles.outermost()..inner.loops.len()).collect();
    order.sort_by_key(|level| (roles.terms.contains(level), [roles.rows, roles.columns].contains(level)));
    if !order.is_sorted() {
        plan.apply(Interchange(order.into_iter().map(named).collect()))?;
    }
    if inner.updates().next().is_some() {
        plan.apply(ScalarReplace(first_term.clone()))?;
    }
    if !inner.is_triangular(roles.terms[0])
        && PairTerms::applies(&plan.session.program, &plan.session.find(&first_term)?)
    {
        plan.apply(PairTerms(first_term))?;
    }
    if plan.session.variant.threads {
        share_batches(plan, &rows, &columns)?;
    }
    let step = sized(plan, rows, columns)?;
    let before = plan.session.loop_names();
    let replaced = plan.names(&plan.session.find(&step.rows)?.span(&plan.session.find(&step.columns)?));
    plan.apply(step)?;
    let is_made = |name: &LoopName| replaced.contains(name) || !before.contains(name);
    plan.settled.extend(plan.session.loop_names().into_iter().filter(is_made));
    Ok(())
}

/// Gives each thread whole products where there are many, since one may be a single block.
fn share_batches(plan: &mut Planner, rows: &LoopName, columns: &LoopName) -> Outcome {
    let (nest, program) =
        (plan.session.find(rows)?.span(&plan.session.find(columns)?), &plan.session.program);
    let around = nest.outer_loops(program);
    let batches = around.iter().rev().take_while(|outer| outer.body(program).range().len() == 1);
    if let Some(target) = batches.last().map(|outer| plan.name(outer)) {
        // A loop that must keep its order still has parallel blocks inside.
        let _ = plan.apply(Parallel { target, grain: plan.grain() });
    }
    Ok(())
}

/// Distributes until nothing stands between the product's loops, but what prepares and finishes
/// one result.
fn isolate(plan: &mut Planner, name: &LoopName) -> Outcome {
    let (inner, roles) = roles_of(plan, name)?;
    for level in (roles.outermost()..inner.loops.len()).rev() {
        let (inner, roles) = roles_of(plan, name)?;
        let (own, program) = (&inner.loops[level], &plan.session.program);
        let holds_one_result = level + 1 == roles.terms[0] && level >= roles.rows.max(roles.columns);
        let is_alone = own.site.body(program).loops(program).len() == inner.loops.len() - level - 1;
        if own.is_perfect || (holds_one_result && is_alone) {
            continue;
        }
        for var in scalars_set_in(plan, &own.site, false).into_iter().filter(|_| !holds_one_result) {
            plan.apply(Inline(var.clone())).or_else(|_| plan.apply(Expand(var)))?;
        }
        if holds_one_result || !roles_of(plan, name)?.0.loops[level].is_perfect {
            plan.apply(Distribute(own.name.clone()))?;
        }
    }
    Ok(())
}

/// The scalars that the body of this loop assigns, last first, and that a loop in it then assigns
/// too, or else mentions at all.
fn scalars_set_in(plan: &Planner, site: &Site, is_reassigned: bool) -> Vec<String> {
    let program = &plan.session.program;
    let body = site.body(program);
    let is_shared = |var: &VarId| {
        let mentions = |stmt: &Stmt| {
            stmt.defined_vars().contains(var)
                || (!is_reassigned && stmt.exprs().iter().any(|expr| expr.uses(*var)))
        };
        body.loops(program).iter().any(|inner| !inner.search(program, &mentions).is_empty())
    };
    let assigned = body.stmts(program).iter().rev().filter(|stmt| matches!(stmt.kind, StmtKind::Assign(..)));
    let mut vars: Vec<VarId> = assigned.map(|stmt| stmt.defined_vars()[0]).filter(is_shared).collect();
    vars.dedup();
    vars.into_iter().map(|var| program[var].name.clone()).collect()
}

/// The step with the largest tile that the registers hold, and blocks that the caches hold.
fn sized(plan: &Planner, rows: LoopName, columns: LoopName) -> Outcome<RegisterTile> {
    let mut session = plan.session.clone();
    let sites = (session.find(&rows)?, session.find(&columns)?);
    let product = Product::new(&mut session, &sites.0, &sites.1)?;
    let [running, per_row, per_vector] = product.registers().map(|count| count as i64);
    let table = session.isa().table();
    let registers = i64::from(table.registers - table.spare_registers);
    let tiles = [4, 2, 1].map(|vectors| {
        let height = (registers - per_row - vectors * per_vector) / (vectors * running.max(1));
        [height.clamp(1, 8), vectors]
    });
    let updates_per_load = |&[height, vectors]: &[i64; 2]| {
        (1000 * height * vectors / (height * per_row + vectors * per_vector), vectors)
    };
    let tile = tiles.into_iter().max_by_key(updates_per_load).unwrap_or([1, 1]);

    let (machine, bytes) = (session.target.machine, i64::from(product.widest.bytes()));
    let parallel = session.variant.threads;
    let (terms, least) = ((machine.scaled(TERMS) / per_row.max(per_vector)).max(1), machine.scaled(64));
    let width = (machine.l2 as i64 / 2 / (terms * per_vector * bytes)).clamp(least, 1024);
    let height = (machine.l3 as i64 / 4 / (width * running.max(1) * bytes))
        .clamp(least, machine.scaled(2048).max(least));
    let block = vec![if parallel { height.min(machine.scaled(PARALLEL_ROWS)) } else { height }, width, terms];
    Ok(RegisterTile { rows, columns, tile: tile.to_vec(), block, parallel })
}

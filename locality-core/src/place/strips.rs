//! Stages what a loop reads a strip at a time, in scratch that stays in cache. What the next strip
//! shares with the last moves to the front, so each element goes through its view once.

use super::copy::{Scratch, define, each_scalar, valid_part};
use super::region::{Region, region};
use super::sites::{Site, sites_in};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars,
};
use crate::machine::Machine;

/// What the loads of a buffer reach in one loop.
pub struct Window {
    pub buffer: BufferId,
    /// About how far it moves as the loop variable moves by 1.
    pub slope: Poly,
    /// Whether the stores of an `in_place` partner follow it, so that nothing can be gathered twice.
    pub is_overwritten: bool,
}

/// How far `offset` moves with `var`, away from any edge that it is clamped at.
pub fn slope(offset: &Poly, var: VarId) -> Poly {
    let unclamped = offset.map_atoms(&mut |atom| {
        let mut inner = None;
        atom.for_each_operand(&mut |operand| {
            if inner.is_none() && operand.uses(var) && operand.ty() == Scalar::Index.into() {
                inner = Some(slope(&Poly::of(operand), var) * Poly::var(var));
            }
        });
        inner
    });
    unclamped.divide(&Poly::var(var)).0
}

/// The window of `buffer` in `nest`, if that loop sweeps through it from one end to the other.
pub fn window(program: &Program, nest: &Stmt, buffer: BufferId, facts: &Facts) -> Option<Window> {
    let StmtKind::For(counted) = &nest.kind else { return None };
    let sites = sites_in(program, std::slice::from_ref(nest), buffer, facts);
    let own = slope(sites.first()?.offset.as_ref()?, counted.var);
    let size = |slope: &Poly| (slope.degree(), slope.terms().map(|(_, coefficient)| coefficient.abs()).max());
    let leads = |site: &Site| {
        let Some(offset) = &site.offset else { return false };
        let mut inner = site.loops.iter().skip(1).flatten().map(|inner| slope(offset, inner.var));
        site.loops.first().is_some_and(Option::is_some)
            && slope(offset, counted.var) == own
            && inner.all(|inner| size(&inner) <= size(&own))
    };
    let is_invariant = own.atoms().all(|atom| facts.is_known_at_entry(atom));
    reach(program, nest, buffer, facts)?;
    (!own.is_zero() && is_invariant && sites.iter().all(leads)).then_some(Window {
        buffer,
        slope: own,
        is_overwritten: false,
    })
}

/// What the loads of `nest` reach, in terms of what is defined outside it.
fn reach(program: &Program, nest: &Stmt, buffer: BufferId, facts: &Facts) -> Option<Region> {
    let nest = std::slice::from_ref(nest);
    let assigned = assigned_vars(nest);
    let is_available = |expr: &Expr| facts.is_stable(expr) && !assigned.iter().any(|var| expr.uses(*var));
    region(&sites_in(program, nest, buffer, facts), 0, &is_available)
}

/// The loop `nest`, cut into strips that each begin by filling the windows.
pub fn stage(
    program: &mut Program,
    nest: Stmt,
    windows: &[Window],
    facts: &Facts,
    machine: &Machine,
) -> Block {
    let StmtKind::For(counted) = &nest.kind else { return vec![nest] };
    let (loc, name) = (nest.loc, program[counted.var].name.clone());
    let over = |start: &Expr, end: &Expr| For { start: start.clone(), end: end.clone(), ..counted.clone() };
    let mut before = Block::new();
    let height = height(program, counted, windows, facts, machine);
    let height = define(format!("{name}_strip"), height, program, &mut before);
    let strip = program.new_var("strip", Scalar::Index);
    let mut body = Block::new();
    let from = define(
        format!("{name}_from"),
        counted.start.clone() + program.read(strip) * height.clone(),
        program,
        &mut body,
    );
    let to = define(
        format!("{name}_to"),
        (from.clone() + height.clone()).lesser(counted.end.clone()),
        program,
        &mut body,
    );

    let is_parallel = counted.mode == LoopMode::Parallel;
    let mode = if is_parallel { LoopMode::Plain } else { counted.mode };
    let piece = For { mode, ..over(&from, &to) }.at(loc);
    // Regions are found over the loop's own bounds too, since what is known inside it came from those.
    let mut inside = facts.clone();
    inside.assume(&(counted.start.clone().at_most(from.clone()) & to.clone().at_most(counted.end.clone())));
    let reaches: Option<Vec<Region>> =
        windows.iter().map(|window| reach(program, &piece, window.buffer, &inside)).collect();
    let Some(reaches) = reaches else { return vec![nest] };
    let mut piece = vec![piece];
    for (window, reach) in windows.iter().zip(reaches) {
        let scratch = fill(program, window, reach, (!is_parallel).then_some(&mut before), &mut body, loc);
        piece = scratch.redirect(piece);
    }
    body.extend(piece);
    let count =
        (counted.end.clone() - counted.start.clone() - Expr::index(1)).floor_div(height) + Expr::index(1);
    let mode = if is_parallel { LoopMode::Parallel } else { LoopMode::Plain };
    before
        .push(For { mode, independent: is_parallel, ..For::new(strip, Expr::index(0), count, body) }.at(loc));
    vec![Stmt::branch(counted.start.clone().less(counted.end.clone()), before, Vec::new(), loc)]
}

/// How far the loop variable moves in one strip: until the windows fill a part of the first-level
/// cache, and at least as far as one iteration reaches, which bounds the share that is moved.
fn height(program: &Program, counted: &For, windows: &[Window], facts: &Facts, machine: &Machine) -> Expr {
    const VECTOR_ITERATIONS: i64 = 64;
    let once = For { end: counted.start.clone() + Expr::index(1), ..counted.clone() }.at(Loc::NONE);
    let heights = windows.iter().map(|window| {
        let budget =
            machine.l1 / 4 / windows.len() as u64 / u64::from(program[window.buffer].element.bytes());
        let span = reach(program, &once, window.buffer, facts)
            .map_or(Expr::index(0), |reach| reach.end - reach.begin);
        let distance = span.lesser(Expr::index(1 << 40)).greater(Expr::index(budget as i64));
        let slope = Expr::unary(crate::ir::UnaryOp::Abs, window.slope.to_expr());
        distance.floor_div(slope.greater(Expr::index(1)))
    });
    let is_vector_loop = matches!(counted.mode, LoopMode::Vector { .. })
        || windows.iter().all(|window| window.slope.degree() == 0 && window.slope.constant_term().abs() <= 8);
    let unit = Expr::index(if is_vector_loop { counted.step * VECTOR_ITERATIONS } else { counted.step });
    let height = heights.reduce(Expr::greater).unwrap_or(Expr::index(0));
    (height + unit.clone() - Expr::index(1)).floor_div(unit.clone()).greater(Expr::index(1)) * unit
}

/// Appends to `body` the code that brings `reach` into new scratch. With a block that runs `before`
/// all strips, the scratch lasts from one to the next.
fn fill(
    program: &mut Program,
    window: &Window,
    reach: Region,
    before: Option<&mut Block>,
    body: &mut Block,
    loc: Loc,
) -> Scratch {
    let (name, group) = (program[window.buffer].name.clone(), program[window.buffer].group);
    let unclamped = reach.end.clone() - reach.begin.clone();
    let valid = valid_part(reach, window.buffer, program);
    let begin = define(format!("{name}_first"), valid.begin, program, body);
    let end = define(format!("{name}_past"), valid.end, program, body);
    let length = end.clone() - begin.clone();
    let scratch = Scratch::new(program, window.buffer, begin.clone(), loc);
    let Some(before) = before else {
        body.extend([scratch.allocate(length), scratch.gather(&Region { begin, end }, group, program)]);
        return scratch;
    };
    let [room, held_from, held_to] =
        ["room", "held_from", "held_to"].map(|role| program.new_var(format!("{name}_{role}"), Scalar::I64));
    let set = |var: VarId, value: &Expr| Stmt::assign(var, value.clone().cast(Scalar::I64), loc);
    let get = |var: VarId, program: &Program| program.read(var).cast(Scalar::Index);
    let zero = Expr::index(0);
    before.extend([
        scratch.allocate(zero.clone()),
        set(room, &zero),
        set(held_from, &zero),
        set(held_to, &zero),
    ]);

    // A window that is overwritten is linear, so its first strip asks for all that it will need.
    let whole_slice = Expr::end(window.buffer) - Expr::begin(window.buffer);
    let wanted = (unclamped + Expr::index(2 * i64::from(group))).lesser(whole_slice).greater(length.clone());
    let wanted = if window.is_overwritten { wanted } else { length.clone() };
    let grow =
        vec![scratch.allocate(wanted.clone()), set(room, &wanted), set(held_to, &get(held_from, program))];
    body.push(Stmt::branch(get(room, program).less(length), grow, Vec::new(), loc));

    let shift = define(format!("{name}_shift"), begin.clone() - get(held_from, program), program, body);
    let shared = get(held_to, program).lesser(end.clone()) - begin.clone();
    let kept = Expr::select(shift.clone().less(zero.clone()), zero.clone(), shared.greater(zero.clone()));
    let kept = define(format!("{name}_kept"), kept, program, body);
    let slide = |independent: bool, program: &mut Program| {
        let mut copy =
            each_scalar(&Region { begin: zero.clone(), end: kept.clone() }, 1, loc, program, &mut |at| {
                let value = Expr::load(scratch.buffer, at.clone() + shift.clone(), scratch.element, loc);
                Stmt::store(scratch.buffer, at, value, loc)
            });
        if let StmtKind::For(counted) = &mut copy.kind {
            counted.independent = independent;
        }
        vec![copy]
    };
    body.push(Stmt::branch(
        kept.clone().at_most(shift.clone()),
        slide(true, program),
        slide(false, program),
        loc,
    ));
    body.push(scratch.gather(&Region { begin: begin.clone() + kept, end: end.clone() }, group, program));
    body.extend([set(held_from, &begin), set(held_to, &end)]);
    scratch
}

/// Whether the stores of `nest` to `destination` stay behind a window that moves up steadily, so
/// that each element is gathered before it is overwritten.
pub fn stays_ahead(
    program: &Program,
    nest: &Stmt,
    window: &Window,
    destination: BufferId,
    facts: &Facts,
) -> bool {
    let (StmtKind::For(counted), nest) = (&nest.kind, std::slice::from_ref(nest)) else { return false };
    let loads = sites_in(program, nest, window.buffer, facts);
    let is_steady = |edge: &Poly| edge.linear_in(counted.var).is_some_and(|(slope, _)| slope == window.slope);
    let Some(hulls) = loads.iter().map(|load| load.hull(1)).collect::<Option<Vec<_>>>() else { return false };
    let is_behind = |store: &Site| {
        let is_covered = |stored: &Poly| {
            hulls.iter().any(|hull| store.facts.proves(&(hull.high.clone() - stored.clone())))
        };
        store.facts.proves(&window.slope) && store.hull(1).is_some_and(|stored| is_covered(&stored.high))
    };
    counted.mode != LoopMode::Parallel
        && hulls.iter().all(|hull| is_steady(&hull.low) && is_steady(&hull.high))
        && sites_in(program, nest, destination, facts).iter().filter(|site| site.is_store).all(is_behind)
}

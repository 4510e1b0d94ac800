//! Splits the borders off a loop that clamps, guards or wraps its subscripts, so that its interior
//! has plain ones. Which side of a test is the interior is a guess, on which only speed depends.
//!
//! ```text
//! for i in 0..n                 =>   for i in 0..1  y[i] = x[max(i - 1, 0)]
//!     y[i] = x[max(i - 1, 0)]        for i in 1..n  y[i] = x[i - 1]
//! ```

use crate::analysis::facts::Facts;
use crate::ir::Role;
use crate::ir::any_stmt;
use crate::rewrite::relabelled;
use crate::rewrite::round_rings;
use crate::vectorise::has_loop;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::prepare::check_shape;
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::Stride;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, Vars,
    accesses, assigned_vars, walk_stmts,
};
use crate::rewrite::forward_offsets;

/// A shorter loop is all border.
const FEWEST_TRIPS: i128 = 16;

/// Splits the outermost loops that walk along a row and have borders.
pub fn split_borders(program: &mut Program, block: Block) -> Block {
    let mut counters = Vars::new();
    walk_stmts(&block, &mut |stmt| counters.extend(stmt.defined_vars().iter().filter(|_| stmt.is_loop())));
    split_all(program, block, &counters, false)
}

fn split_all(program: &mut Program, block: Block, counters: &Vars, is_in_lanes: bool) -> Block {
    let mut out = Block::new();
    for mut stmt in block {
        if let StmtKind::For(counted) = &stmt.kind
            && let Some(pieces) = split(program, counted, counters, stmt.loc).or_else(|| {
                let is_free = !is_in_lanes && counted.mode == LoopMode::Plain && !has_loop(&counted.body);
                is_free.then(|| round_rings(program, counted, &Facts::default(), stmt.loc))?
            })
        {
            out.extend(pieces);
            continue;
        }
        let is_in_lanes =
            is_in_lanes || stmt.as_loop().is_some_and(|it| matches!(it.mode, LoopMode::Vector { .. }));
        stmt.blocks_mut()
            .into_iter()
            .for_each(|inner| *inner = split_all(program, std::mem::take(inner), counters, is_in_lanes));
        out.push(stmt);
    }
    out
}

fn has_open_loop(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::Loop(_)))
}

fn split(program: &mut Program, counted: &For, counters: &Vars, loc: Loc) -> Option<Block> {
    let is_long = counted.constant_trips().is_none_or(|count| count >= FEWEST_TRIPS);
    let may_fold = has_open_loop(&counted.body);
    if !(counted.independent || may_fold)
        || counted.step != 1
        || counted.mode == LoopMode::Parallel
        || !is_long
    {
        return None;
    }
    let mut body = counted.body.clone();
    forward_offsets(program, &mut body);
    let mut interior = Interior {
        counted,
        counters,
        changing: assigned_vars(&body),
        inner: Vec::new(),
        limits: BTreeMap::new(),
        subscripts: BTreeSet::new(),
    };
    let body = interior.block(body);
    let limits = interior.limits;
    // Where a loop that folds an index into range is gone, the interior gains even if it stays scalar.
    let folds = may_fold && !has_open_loop(&body);
    let is_guard = &mut |stmt: &Stmt| matches!(stmt.kind, StmtKind::If { role: Role::Guard, .. });
    if !(counted.independent || folds) || any_stmt(&counted.body, is_guard) {
        return None;
    }
    check_shape(&body).ok()?;
    let (mut near, mut far) = (0, 0);
    for access in accesses(&body) {
        match Stride::of(&access.offset, counted.var, &Vars::from([counted.var])) {
            Stride::Near(_) => near += 1,
            Stride::Far(_) => far += 1,
            _ => {}
        }
    }
    if limits.is_empty() || (near < far.max(1) && !folds) {
        return None;
    }

    let side = |side: End| {
        limits
            .iter()
            .filter(move |((of, _), _)| *of == side)
            .map(|((_, base), at)| (base.clone() + *at).to_expr())
    };
    let [first, past] = ["first", "past"]
        .map(|name| program.new_var(format!("{}_{name}", program[counted.var].name), Scalar::Index));
    let (start, end) = (counted.start.clone(), counted.end.clone());
    let first_value = side(End::Low).fold(start.clone(), |all, next| all.greater(next.lesser(end.clone())));
    let past_value = side(End::High).fold(end.clone(), Expr::lesser).greater(program.read(first));
    let mut bodies = [(); 2].map(|()| relabelled(program, &counted.body)).into_iter();
    let mut border = |start, end| {
        For { start, end, mode: LoopMode::Few, body: bodies.next().unwrap_or_default(), ..counted.clone() }
            .at(loc)
    };
    let mut out = vec![
        Stmt::assign(first, canonical(&first_value), loc),
        Stmt::assign(past, canonical(&past_value), loc),
    ];
    out.extend(side(End::Low).next().map(|_| border(start, program.read(first))));
    out.push(For { start: program.read(first), end: program.read(past), body, ..counted.clone() }.at(loc));
    out.extend(side(End::High).next().map(|_| border(program.read(past), end)));
    Some(out)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    Low,
    High,
}

/// The first value of `var` at which `goal >= 0`, or the first past those, if that uses nothing that is `changing`.
pub fn limit_on(var: VarId, goal: &Poly, changing: &Vars) -> Option<(End, Poly)> {
    let (slope, rest) = goal.linear_in(var)?;
    let slope = slope.as_constant().filter(|slope| *slope != 0)?;
    if rest.atoms().any(|atom| atom.uses_any(changing) || atom.reads_memory()) {
        return None;
    }
    let whole = Poly::of(&rest.to_expr().floor_div(Expr::int(Scalar::Index, slope.abs())));
    Some(if slope > 0 { (End::Low, -whole) } else { (End::High, whole + 1) })
}

struct Interior<'a> {
    counted: &'a For,
    /// The variables of all loops.
    counters: &'a Vars,
    /// What the body assigns.
    changing: Vars,
    /// The enclosing inner loops, each with its first and last value.
    inner: Vec<(VarId, Poly, Poly)>,
    /// The interior starts at or after each low limit and ends before each high one. A limit is a
    /// polynomial and a constant to add to it.
    limits: BTreeMap<(End, Poly), i128>,
    /// What has been compared with a constant.
    subscripts: BTreeSet<Expr>,
}

impl Interior<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            let is_loop = matches!(stmt.kind, StmtKind::For(_));
            for expr in stmt.exprs_mut() {
                *expr = canonical(&expr.rewrite(&mut |part| self.resolve(part, is_loop)));
            }
            let depth = self.inner.len();
            match &mut stmt.kind {
                StmtKind::If { condition, then, otherwise, .. } if condition.as_int().is_some() => {
                    let taken = if condition.as_int() == Some(0) { otherwise } else { then };
                    out.extend(self.block(std::mem::take(taken)));
                    continue;
                }
                StmtKind::For(inner) => {
                    self.inner.push((inner.var, Poly::of(&inner.start), Poly::of(&inner.end) - 1))
                }
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(std::mem::take(inner)));
            self.inner.truncate(depth);
            out.push(stmt);
        }
        out
    }

    /// What an expression is throughout the interior.
    fn resolve(&mut self, expr: &Expr, is_loop_bound: bool) -> Option<Expr> {
        use BinaryOp::*;
        let ExprKind::Binary(op, a, b) = expr.kind() else { return None };
        let var = self.counted.var;
        if a.scalar() != Scalar::Index || !expr.uses(var) || expr.reads_memory() {
            return None;
        }
        let gap = Poly::of(b) - Poly::of(a);
        match op {
            Lt | Le => self.decide_order(a, b, gap - i128::from(*op == Lt)).map(Expr::bool),
            Eq | Ne => self.decide_apart(gap).then(|| Expr::bool(*op == Ne)),
            Min | Max => {
                let a_wins = if *op == Min { gap } else { -gap };
                let is_clamp = !is_loop_bound || self.may_be_either_end(&a_wins);
                let is_a = match (a.uses(var), b.uses(var)) {
                    (true, false) if is_clamp => self.assume(a_wins).then_some(true),
                    (false, true) if is_clamp => self.assume(-a_wins).then_some(false),
                    _ => self.decide(a_wins),
                };
                is_a.map(|is_a| if is_a { a } else { b }.clone())
            }
            Rem | FloorMod if !b.uses(var) => {
                let (_, rest) = Poly::of(a).divide(&Poly::of(b));
                let conditions = [Poly::of(a), rest.clone(), Poly::of(b) - rest.clone() - 1];
                let wraps_once = conditions.iter().all(|condition| self.limit(condition).is_some())
                    && self.side_of(&Poly::of(b)) == Some(End::High)
                    && self.goes_round_once(&rest, b);
                (wraps_once && conditions.into_iter().all(|condition| self.assume(condition)))
                    .then(|| rest.to_expr())
            }
            _ => None,
        }
    }

    /// Whether the loop seems about as long as the ring, and to start near its start.
    fn goes_round_once(&self, place: &Poly, length: &Expr) -> bool {
        let is_outer = |var: &VarId| *var != self.counted.var && !self.changing.contains(var);
        Poly::of(&self.counted.end).degree() <= Poly::of(length).degree()
            && !self
                .counters
                .iter()
                .filter(|var| is_outer(var))
                .any(|var| place.linear_in(*var).is_some_and(|(slope, _)| !slope.is_zero()))
    }

    /// The limit on the loop's variable that makes `goal >= 0` in every inner iteration.
    fn limit(&self, goal: &Poly) -> Option<(End, Poly)> {
        let mut least = goal.clone();
        for (var, first, last) in self.inner.iter().rev() {
            let (slope, _) = least.linear_in(*var)?;
            least = least.substitute(*var, if slope.as_constant()? >= 0 { first } else { last });
        }
        limit_on(self.counted.var, &least, &self.changing)
    }

    /// Narrows the interior to where `goal >= 0`, if that can be done.
    fn assume(&mut self, goal: Poly) -> bool {
        let Some((side, at)) = self.limit(&goal) else { return false };
        let constant = at.constant_term();
        let known = self.limits.entry((side, at - constant)).or_insert(constant);
        *known = if side == End::Low { constant.max(*known) } else { constant.min(*known) };
        true
    }

    /// The end of the loop that a value of its variable seems to lie near.
    fn side_of(&self, at: &Poly) -> Option<End> {
        let (start, end) = (&self.counted.start, &self.counted.end);
        if let (Some(at), Some(start), Some(end)) = (at.as_constant(), start.as_int(), end.as_int()) {
            return Some(if 2 * at < start + end { End::Low } else { End::High });
        }
        let is_in_end = |atom: &Expr| {
            atom.contains(&mut |part| part.as_var().is_some_and(|var| end.uses(var) && !start.uses(var)))
        };
        // A margin that the loop has at both ends, as in `0..n + 2 * pad`, does not lead to its far end.
        let whole = Poly::of(end);
        let is_margin = |atoms: &[Expr], factor| whole.terms().any(|term| term == (atoms, 2 * factor));
        if at
            .terms()
            .any(|(atoms, factor)| factor > 0 && atoms.iter().any(is_in_end) && !is_margin(atoms, factor))
        {
            return Some(End::High);
        }
        // A limit that moves with an outer loop is a diagonal, with much work on both sides.
        let wraps = |atom: &Expr| matches!(atom.kind(), ExprKind::Binary(BinaryOp::FloorMod, ..));
        at.atoms().all(|atom| wraps(atom) || !atom.uses_any(self.counters)).then_some(End::Low)
    }

    /// Whether the goal's limit is one of two sizes that the loop's length adds, as in a convolution's
    /// `n + m - 1`. Nothing then tells which is the large one.
    fn may_be_either_end(&self, goal: &Poly) -> bool {
        let end = Poly::of(&self.counted.end);
        let sizes = Vec::from_iter(end.terms().filter(|(atoms, _)| !atoms.is_empty()));
        let is_size = |at: &Poly, size: &[Expr]| at.exceeds(&Poly::term(size.to_vec(), 1)).is_some();
        matches!(sizes[..], [(a, 1), (b, 1)]
            if self.limit(goal).is_some_and(|(_, at)| is_size(&at, a) || is_size(&at, b)))
    }

    /// Assumes `goal >= 0` if the iterations where it fails look like a border.
    fn assume_if_border(&mut self, goal: Poly) -> bool {
        self.limit(&goal).is_some_and(|(side, at)| self.side_of(&at) == Some(side)) && self.assume(goal)
    }

    /// The same for a comparison. A subscript that is tested against a constant and then against a length
    /// lies between them, whatever the loop's own bounds are called.
    fn decide_order(&mut self, a: &Expr, b: &Expr, goal: Poly) -> Option<bool> {
        let is_first = a.uses(self.counted.var);
        let (subscript, limit) = if is_first { (a, b) } else { (b, a) };
        if limit.as_int().is_some() {
            self.subscripts.insert(subscript.clone());
            let above = if is_first { -goal.clone() - 1 } else { goal.clone() };
            if self.may_be_either_end(&above) {
                return self.assume(above).then_some(!is_first);
            }
        } else if self.subscripts.contains(subscript) && !limit.uses_any(self.counters) {
            return self.assume(if is_first { goal } else { -goal - 1 }).then_some(is_first);
        }
        self.decide(goal)
    }

    /// Whether `goal >= 0` in the interior.
    fn decide(&mut self, goal: Poly) -> Option<bool> {
        if self.assume_if_border(goal.clone()) {
            Some(true)
        } else {
            self.assume_if_border(-goal - 1).then_some(false)
        }
    }

    fn decide_apart(&mut self, gap: Poly) -> bool {
        self.assume_if_border(gap.clone() - 1) || self.assume_if_border(-gap - 1)
    }
}

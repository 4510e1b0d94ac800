//! Variables that carry a value from one iteration to the next.
//!
//! Sums and the like are kept in every lane and combined at the end, where the order cannot show.
//! For a float minimum it shows only in NaN and the sign of zero, so probes watch for those, and the
//! scalar loop starts over if they matter. Any other recurrence runs lane by lane, in order.
//!
//! ```text
//! for i  s += x[i]   =>   v = 0;  for i by 8  v += x[i..];  s += v[0] + ... + v[7]
//! ```

use super::Obstacle;
use super::delay::{Delays, find_delays};
use super::search::{Search, find_searches};
use crate::analysis::liveness::carried_vars;
use crate::analysis::liveness::exposed;
use crate::analysis::reduction::reduction;
use crate::analysis::reduction::{Extreme, as_extreme, operator, unextended};
use crate::ir::Loc;
use crate::ir::UnaryOp;
use crate::ir::rewrite_exprs;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, Vars, assigned_vars,
    rewrite_stmts, walk_stmts,
};

#[derive(Clone)]
pub struct Reduction {
    pub var: VarId,
    pub op: BinaryOp,
}

/// What shows whether a float minimum or maximum depended on the order of its operands.
#[derive(Clone)]
pub struct Probes {
    pub watched: VarId,
    /// The least of the operands' bits as integers, which is that of -0.0 if one was seen.
    pub least_bits: VarId,
    /// Their sum, which is NaN if one was seen. A form that ignores NaN has none.
    pub sum: Option<VarId>,
}

#[derive(Clone, Default)]
pub struct Carried {
    pub reductions: Vec<Reduction>,
    pub probes: Vec<Probes>,
    pub searches: Vec<Search>,
    pub in_order: Vars,
    /// Those of them that are integers, and are only added to.
    pub running_sums: Vars,
    pub delays: Delays,
}

impl Carried {
    pub fn is_sum(&self, var: VarId) -> bool {
        self.reductions.iter().any(|found| found.var == var && found.op == BinaryOp::Add)
    }
    pub fn is_extreme(&self, var: VarId) -> bool {
        self.reductions
            .iter()
            .any(|found| found.var == var && matches!(found.op, BinaryOp::Min | BinaryOp::Max))
    }

    /// Each variable that the lanes keep their own copies of, with the value that those start from.
    pub fn starts(&self, program: &Program) -> Vec<(VarId, Expr)> {
        let mut starts: Vec<_> =
            self.reductions.iter().map(|found| (found.var, found.start(program.read(found.var)))).collect();
        for search in &self.searches {
            starts.extend([
                (search.best, program.read(search.best)),
                (search.position, Expr::int(Scalar::I32, -1)),
            ]);
            starts.extend(search.notes.iter().map(|var| (*var, Expr::zero(program[*var].ty))));
        }
        starts
    }
}

impl Reduction {
    /// What each lane starts from, given the variable's value before the loop.
    fn start(&self, before: Expr) -> Expr {
        let scalar = before.scalar();
        match self.op {
            BinaryOp::Add if scalar.is_float() => Expr::float(scalar, -0.0),
            BinaryOp::Add | BinaryOp::Xor => Expr::zero(scalar),
            BinaryOp::Mul => Expr::int(Scalar::I32, 1).cast(scalar),
            _ => before,
        }
    }
}

impl Probes {
    /// Starts the probes from the watched variable's own value.
    pub fn start(&self, program: &Program) -> Vec<(VarId, Expr)> {
        let value = program.read(self.watched);
        let bits = (self.least_bits, value.clone().bitcast(program[self.least_bits].ty));
        self.sum.map(|sum| (sum, value)).into_iter().chain([bits]).collect()
    }

    /// Whether the order cannot have mattered, given each variable's `total`.
    pub fn is_clear(&self, total: impl Fn(VarId) -> Expr) -> Expr {
        let (result, bits) = (total(self.watched), total(self.least_bits));

        let negative_zero = Expr::int(bits.scalar(), bits.scalar().range().0);
        let zero_is_sure = result.clone().differs(Expr::zero(result.ty())) | bits.differs(negative_zero);
        Expr::all(self.sum.map(|sum| total(sum).equals(total(sum)))) & zero_is_sure
    }
}

/// Classifies what `body` carries, and adds the probes to it.
pub fn find(
    program: &mut Program,
    body: &mut Block,
    iteration: &Expr,
    may_reorder: bool,
    may_repeat: bool,
    packed: Option<VarId>,
) -> Result<Carried, Obstacle> {
    part_nested_extremes(program, body);
    if !may_repeat {
        extremes_as_searches(program, body);
    }
    let mut carried = Carried {
        delays: find_delays(program, body),
        searches: find_searches(program, body, iteration),
        ..Carried::default()
    };
    let searched = carried.searches.iter().map(|search| search.best);
    let searched: Vars = searched.chain(carried.delays.values().copied()).chain(packed).collect();
    for var in &(&exposed(body) & &assigned_vars(body)) - &searched {
        let scalar = program[var].ty.scalar;
        let updates = updates(body, var);
        let shared = |op: &dyn Fn(&Expr) -> Option<BinaryOp>| {
            let mut ops = updates.iter().flatten().map(op);
            ops.next().flatten().filter(|first| ops.all(|op| op == Some(*first)))
        };
        let extreme = shared(&|value| Some(extreme(value, var)?.op));
        let own = program.read(var);
        if let Some(op) =
            shared(&|value| operator(value, &own)).filter(|_| may_reorder || scalar.is_integer())
        {
            carried.reductions.push(Reduction { var, op });
            if op == BinaryOp::Add && scalar.is_integer() {
                add_choices(body, &own);
            }
        } else if let Some(op) = extreme.filter(|_| may_repeat || scalar.is_integer()) {
            add_extreme(program, body, Reduction { var, op }, &mut carried);
        } else if is_simple_recurrence(body, var) {
            carried.in_order.insert(var);
            let adds =
                |stmt: &Stmt| stmt.defined_vars() == [var] && reduction(stmt, program) == Some(BinaryOp::Add);
            if scalar.is_integer() && scalar != Scalar::Index && body.iter().any(adds) {
                carried.running_sums.insert(var);
            }
        } else {
            return Err(Obstacle::Other("a variable carries a value from one iteration to the next"));
        }
    }
    Ok(carried)
}

/// `c ? s + t : s` becomes `s + (c ? t : 0)`, so that the sum waits for no choice.
fn add_choices(body: &mut Block, sum: &Expr) {
    rewrite_exprs(body, &mut |part| {
        let is_choice =
            matches!(part.kind(), ExprKind::Select(..)) && part.ty() == sum.ty() && part.uses(sum.as_var()?);
        is_choice.then(|| Some(sum.clone() + part.substitute(sum.as_var()?, &Expr::zero(sum.ty()))))?
    });
}

/// The integers to which `body` only adds.
pub fn integer_sums(program: &Program, body: &[Stmt]) -> Vars {
    let is_sum = |var: &VarId| {
        let own = program.read(*var);
        let adds = |value: &Expr| operator(value, &own) == Some(BinaryOp::Add);
        own.scalar().is_integer()
            && !own.ty().is_vector()
            && updates(body, *var).is_some_and(|all| all.iter().all(adds))
    };
    carried_vars(body).into_iter().filter(is_sum).collect()
}

/// The values assigned to `var`, if nothing else reads it.
fn updates(body: &[Stmt], var: VarId) -> Option<Vec<Expr>> {
    let mut values = Some(Vec::new());
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(assigned, value) if *assigned == var => {
            values.iter_mut().for_each(|all| all.push(value.clone()))
        }
        _ if stmt.defined_vars().contains(&var) || stmt.exprs().iter().any(|expr| expr.uses(var)) => {
            values = None
        }
        _ => {}
    });
    values
}

/// An update that keeps the lesser or the greater of a variable and `operand`.
struct Keeps {
    op: BinaryOp,
    operand: Expr,
    /// A NaN operand is passed over, and a NaN in the variable stays.
    ignores_nan: bool,
}

fn extreme(value: &Expr, var: VarId) -> Option<Keeps> {
    let (op, first, second, is_strict) = match value.kind() {
        ExprKind::Call(name, operands) => match name.trim_start_matches("__builtin_") {
            "fmin" | "fminf" => (BinaryOp::Min, &operands[0], &operands[1], false),
            "fmax" | "fmaxf" => (BinaryOp::Max, &operands[0], &operands[1], false),
            _ => return None,
        },
        ExprKind::Cast(inner) if value.scalar().is_integer() => {
            let found = extreme(inner, var)?;
            let operand = unextended(&found.operand).clone();
            return (operand.ty() == value.ty()).then_some(Keeps { operand, ..found });
        }
        _ => as_extreme(value).map(|Extreme { op, operands: [a, b], .. }| (op, a, b, true))?,
    };
    let is_var = |expr: &Expr| unextended(expr).as_var() == Some(var);
    let (operand, ignores_nan) =
        if is_var(second) { (first, is_strict) } else { is_var(first).then_some((second, false))? };
    (!operand.uses(var)).then(|| Keeps { op, operand: operand.clone(), ignores_nan })
}

/// `m = max(b, max(a, m))` becomes `m = max(a, m); m = max(b, m)`.
fn part_nested_extremes(program: &Program, body: &mut Block) {
    fn part(own: &Expr, var: VarId, value: &Expr, loc: Loc, out: &mut Block) {
        let mut value = value.clone();
        if let ExprKind::Binary(op, a, b) = value.kind()
            && value.is_extreme()
            && a.uses(var) != b.uses(var)
            && let inner = if a.uses(var) { a } else { b }.clone()
            && matches!(inner.kind(), ExprKind::Binary(same, ..) if same == op)
        {
            part(own, var, &inner, loc, out);
            value = value.map_operands(&mut |operand| if operand.uses(var) { own } else { operand }.clone());
        }
        out.push(Stmt::assign(var, value, loc));
    }
    *body = rewrite_stmts(std::mem::take(body), &mut |stmt, out| match &stmt.kind {
        StmtKind::Assign(var, value) => part(&program.read(*var), *var, value, stmt.loc, out),
        _ => out.push(stmt),
    });
}

/// A search needs no probes, so it serves where the loop cannot start over.
fn extremes_as_searches(program: &Program, body: &mut Block) {
    for at in 0..body.len() {
        let StmtKind::Assign(var, value) = &body[at].kind else { continue };
        let ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), item, best) = value.kind() else {
            continue;
        };
        let is_only_use = updates(body, *var).is_some_and(|all| all.len() == 1) && !item.uses(*var);
        if best.as_var() == Some(*var) && program[*var].ty.scalar.is_float() && is_only_use {
            let wins = if *op == BinaryOp::Min {
                item.clone().less(best.clone())
            } else {
                best.clone().less(item.clone())
            };
            body[at] = Stmt::branch(
                wins,
                vec![Stmt::assign(*var, item.clone(), body[at].loc)],
                Block::new(),
                body[at].loc,
            );
        }
    }
}

/// Puts every update of a minimum or maximum in one form, with probes where it is a float.
fn add_extreme(program: &mut Program, body: &mut Block, reduction: Reduction, carried: &mut Carried) {
    let (var, ty, name) = (reduction.var, program[reduction.var].ty, program[reduction.var].name.clone());
    let forms = updates(body, var).unwrap_or_default();
    let ignores_nan = forms.iter().filter_map(|value| extreme(value, var)).all(|found| found.ignores_nan);
    let probes = ty.scalar.is_float().then(|| Probes {
        watched: var,
        least_bits: program.new_var(format!("{name}_bits"), Scalar::integer(ty.bytes(), true)),
        sum: (!ignores_nan).then(|| program.new_var(format!("{name}_nan"), ty)),
    });
    let mut reductions = vec![reduction];
    if let Some(probes) = &probes {
        reductions.push(Reduction { var: probes.least_bits, op: BinaryOp::Min });
        reductions.extend(probes.sum.map(|var| Reduction { var, op: BinaryOp::Add }));
    }
    *body = rewrite_stmts(std::mem::take(body), &mut |stmt, out| match &stmt.kind {
        StmtKind::Assign(assigned, value) if *assigned == var => {
            let item = program.new_var("item", ty);
            let operand = extreme(value, var).map(|found| found.operand);
            // An absolute value is never -0.
            let is_absolute =
                operand.as_ref().is_some_and(|it| matches!(it.kind(), ExprKind::Unary(UnaryOp::Abs, _)));
            let is_needless =
                |own: VarId| is_absolute && probes.as_ref().is_some_and(|it| it.least_bits == own);
            out.extend(operand.map(|operand| Stmt::assign(item, operand, stmt.loc)));
            for Reduction { var, op } in reductions.iter().filter(|it| !is_needless(it.var)) {
                let operand = program.read(item).bitcast(program[*var].ty);
                out.push(Stmt::assign(*var, Expr::binary(*op, operand, program.read(*var)), stmt.loc));
            }
        }
        _ => out.push(stmt),
    });
    carried.reductions.extend(reductions);
    carried.probes.extend(probes);
}

/// Whether one statement of the body itself assigns `var`, and nothing before that reads it.
fn is_simple_recurrence(body: &[Stmt], var: VarId) -> bool {
    let Some(at) =
        body.iter().position(|stmt| matches!(stmt.kind, StmtKind::Assign(found, _) if found == var))
    else {
        return false;
    };
    let (before, after) = (&body[..at], &body[at + 1..]);
    let moves_address = |part: &Expr| matches!(part.kind(), ExprKind::Load(_, offset) if offset.uses(var));
    !exposed(before).contains(&var)
        && !assigned_vars(before).contains(&var)
        && !assigned_vars(after).contains(&var)
        && !body[at].exprs()[0].contains(&mut |part| moves_address(part))
}

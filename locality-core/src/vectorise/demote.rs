//! Does integer arithmetic in 8 or 16 bits, where C does it in 32 and the ranges show no difference.
//!
//! A sum, product or bitwise operation is right in its low bits whatever its range. Comparisons,
//! divisions and right shifts need their operands whole.
//!
//! ```text
//! y[i] = (i32(a[i]) + i32(b[i])) >> 1   =>   y[i] = (u16(a[i]) + u16(b[i])) >> 1
//! ```

use crate::analysis::facts::ranges_in;
use crate::analysis::liveness::exposed;
use crate::rewrite::remove_dead_code;
use crate::vectorise::tables::Lookup;
use std::collections::BTreeMap;

use super::plan::Plan;
use crate::analysis::facts::Facts;
use crate::analysis::reduction::picked;
use crate::analysis::stride::Stride;
use crate::ir::{
    Access, BinaryOp, Block, Expr, ExprKind, Program, Role, Scalar, Stmt, StmtKind, UnaryOp, VarId, Vars,
    accesses, assigned_vars,
};

/// The plan with lanes of `bytes`, if the loop only sweeps through integers that are no wider.
pub fn demote(program: &mut Program, plan: &Plan, bytes: u32) -> Option<Plan> {
    let table = plan.isa.table();
    let is_plain = |access: &Access| match Stride::of(&access.offset, plan.var, &plan.varying) {
        Stride::Zero => !access.is_store,
        Stride::Near(step @ -1..) => {
            let is_channel = table.shuffles_bytes && step.unsigned_abs() * access.ty.bytes() <= 4;
            access.ty.scalar.is_integer()
                && !access.ty.is_vector()
                && access.ty.bytes() <= bytes
                && (step == 1 || is_channel)
        }
        Stride::Irregular => {
            !access.is_store
                && access.ty.bytes() <= bytes
                && Lookup::of(program, plan, access.buffer, &access.offset, bytes).is_some()
        }
        _ => false,
    };
    let is_sum = |var: &VarId| {
        table.sums_narrow_lanes && plan.carried.is_sum(*var) && program[*var].ty.scalar.is_integer()
    };
    // Its lanes start from the limit of their type, so each must meet an item.
    let is_extreme = |var: &VarId| {
        let assigns = |stmt: &Stmt| stmt.defined_vars().contains(var);
        let is_sure = plan.probe.is_empty()
            && plan.body.iter().any(assigns)
            && !plan.body.iter().flat_map(Stmt::blocks).any(|inner| assigned_vars(inner).contains(var));
        is_sure
            && plan.carried.is_extreme(*var)
            && program[*var].ty.scalar.is_integer()
            && program[*var].ty.bytes() >= bytes
    };
    let all = [accesses(&plan.probe), accesses(&plan.body)].concat();
    if !plan.kept.iter().all(|var| is_sum(var) || is_extreme(var))
        || plan.has_checks
        || !all.iter().all(is_plain)
    {
        return None;
    }
    let (low, ranges) = (Scalar::integer(bytes, false), Facts::default());
    let mut demoter = Demoter {
        program,
        plan,
        low,
        vars: BTreeMap::new(),
        values: BTreeMap::new(),
        ranges,
        extremes: BTreeMap::new(),
        unassigned: &assigned_vars(&plan.body) - &exposed(&plan.body),
    };
    let probe = demoter.block(&plan.probe)?;
    let body = remove_dead_code(demoter.block(&plan.body)?, &plan.kept);
    let varying = plan.varying.iter().chain(demoter.vars.values()).copied().collect();
    let (ranges, narrow_extremes) = (ranges_in(&body), demoter.extremes);
    Some(Plan { probe, body, varying, ranges, narrow_extremes, widest: bytes, ..plan.clone() })
}

const MOST_FORWARDED_NODES: usize = 40;

pub struct Demoter<'a> {
    pub program: &'a mut Program,
    pub plan: &'a Plan,
    /// The unsigned type of a lane.
    pub low: Scalar,
    /// The variable that holds the low bits of each.
    vars: BTreeMap<VarId, VarId>,
    /// What variables hold that follows from memory and the loop's variable alone.
    pub values: BTreeMap<VarId, Expr>,
    /// Of the variables as they were.
    pub ranges: Facts,
    /// The variables that have no value yet.
    unassigned: Vars,
    extremes: BTreeMap<VarId, Scalar>,
}

impl Demoter<'_> {
    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let mut out = Block::new();
        for stmt in block {
            match &stmt.kind {
                StmtKind::Assign(var, value) if self.plan.carried.is_extreme(*var) => {
                    out.push(Stmt::assign(*var, self.extreme(*var, value)?, stmt.loc))
                }
                StmtKind::Assign(sum, value) if self.plan.kept.contains(sum) => {
                    out.extend(self.sum(*sum, value, stmt.loc)?)
                }
                _ => out.push(self.stmt(stmt)?.at(stmt.loc)),
            }
            if !matches!(stmt.kind, StmtKind::Assign(..)) {
                self.values.clear();
            }
        }
        Some(out)
    }

    fn extreme(&mut self, var: VarId, value: &Expr) -> Option<Expr> {
        let ExprKind::Binary(op, item, best) = value.kind() else { return None };
        let is_held =
            |lane: &Scalar| lane.holds(self.ranges.range(item)) && best.scalar().holds(lane.range());
        let lane = self.lane_types().into_iter().find(is_held)?;
        let item = self.low_bits(item)?.cast(lane).cast(best.scalar());
        (*self.extremes.entry(var).or_insert(lane) == lane).then(|| Expr::binary(*op, item, best.clone()))
    }

    pub fn lane_types(&self) -> [Scalar; 2] {
        [self.low, Scalar::integer(self.low.bytes(), true)]
    }

    pub fn is_varying(&self, expr: &Expr) -> bool {
        expr.uses_any(&self.plan.varying)
    }

    /// `expr` with the values of its variables, which a narrow lane may not hold whole.
    pub fn in_full(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| self.values.get(&part.as_var()?).cloned())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<StmtKind> {
        Some(match &stmt.kind {
            StmtKind::Assign(var, value) => self.assign(*var, value)?,
            StmtKind::Store { buffer, offset, value, mask: None } => {
                let value = self.low_bits(value)?.cast(value.scalar());
                StmtKind::Store { buffer: *buffer, offset: offset.clone(), value, mask: None }
            }
            StmtKind::If { condition, then, otherwise, .. } => self.branch(condition, then, otherwise)?,
            _ => {
                let mut own = stmt.clone();
                for inner in own.blocks_mut() {
                    // These ranges hold on every way through the block, and however often it runs.
                    let assigned = assigned_vars(inner);
                    self.ranges.cover_assignments(inner, &assigned & &self.unassigned);
                    let covering = self.ranges.clone();
                    self.values.clear();
                    *inner = self.block(inner)?;
                    self.ranges = covering;
                }
                let is_uniform = !stmt.exprs().into_iter().any(|expr| expr.uses_any(&self.plan.varying));
                (is_uniform || !stmt.is_loop()).then_some(own.kind)?
            }
        })
    }

    fn assign(&mut self, var: VarId, value: &Expr) -> Option<StmtKind> {
        let kind = match value.scalar() {
            _ if !self.plan.varying.contains(&var) => StmtKind::Assign(var, value.clone()),
            Scalar::Bool => StmtKind::Assign(var, self.test(value)?),
            _ => {
                let (value, name) = (self.low_bits(value)?, self.program[var].name.clone());
                StmtKind::Assign(
                    *self.vars.entry(var).or_insert_with(|| self.program.new_var(name, self.low)),
                    value,
                )
            }
        };
        self.ranges.confine(var, self.ranges.range(value));
        self.unassigned.remove(&var);
        let full = self.in_full(value);
        self.values.retain(|known, its| *known != var && !its.uses(var));
        if !full.uses(var) && !full.is_larger_than(MOST_FORWARDED_NODES) {
            self.values.insert(var, full);
        }
        Some(kind)
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Option<StmtKind> {
        if let ([Stmt { kind: StmtKind::Assign(var, value), .. }], []) = (then, otherwise)
            && self.vars.contains_key(var)
            && !self.plan.kept.contains(var)
        {
            return self
                .assign(*var, &Expr::select(condition.clone(), value.clone(), self.program.read(*var)));
        }
        let (test, before) = (self.test(condition)?, self.ranges.clone());
        let values = self.values.clone();
        let first = self.block(then)?;
        self.values = values;
        let after_first = std::mem::replace(&mut self.ranges, before);
        let second = self.block(otherwise)?;
        for var in &assigned_vars(then) | &assigned_vars(otherwise) {
            let [a, b] = [&after_first, &self.ranges].map(|ranges| ranges.range(&self.program.read(var)));
            self.ranges.confine(var, (a.0.min(b.0), a.1.max(b.1)));
        }
        Some(StmtKind::If { condition: test, then: first, otherwise: second, role: Role::Choice })
    }

    pub fn low_bits(&self, expr: &Expr) -> Option<Expr> {
        use BinaryOp::*;
        let scalar = expr.scalar();
        if !scalar.is_integer() {
            return None;
        }
        // x86 multiplies no bytes.
        let has_products = self.low.bytes() > 1;
        let is_count = |count: &Expr| {
            let (least, greatest) = self.ranges.range(count);
            !self.is_varying(count)
                && 0 <= least
                && greatest < self.low.bits().min(count.scalar().bits()).into()
        };
        let value = match expr.kind() {
            _ if !self.is_varying(expr) => return Some(expr.clone().cast(self.low)),
            ExprKind::Load(table, offset)
                if Stride::of(offset, self.plan.var, &self.plan.varying).is_irregular() =>
            {
                let Lookup { number, entries, .. } =
                    Lookup::of(self.program, self.plan, *table, offset, self.low.bytes())?;
                let number = self.low_bits(&number)?.lesser(Expr::int(self.low, entries - 1));
                return Some(
                    Expr::load(*table, number.cast(Scalar::Index), scalar, expr.loc()).cast(self.low),
                );
            }
            ExprKind::Load(..) => return Some(expr.clone().cast(self.low)),
            ExprKind::Var(var) => return Some(self.program.read(*self.vars.get(var)?)),
            ExprKind::Cast(test) if test.scalar() == Scalar::Bool => self.test(test)?,
            ExprKind::Cast(inner) if scalar.holds(self.ranges.range(inner)) => return self.low_bits(inner),
            ExprKind::Cast(inner) => match inner.kind() {
                // What the shift brings in from above the lane is cut off again.
                ExprKind::Binary(Shr, a, by)
                    if is_count(by)
                        && self.ranges.range(by).1 + i128::from(scalar.bits())
                            <= self.low.bits().min(inner.scalar().bits()).into() =>
                {
                    Expr::binary(Shr, self.low_bits(a)?, self.low_bits(by)?)
                }
                _ => self.low_bits(inner)?,
            },
            ExprKind::Select(test, then, otherwise) => return self.choice(test, then, otherwise),
            ExprKind::Unary(op @ (UnaryOp::Neg | UnaryOp::Not), a) => Expr::unary(*op, self.low_bits(a)?),
            ExprKind::Unary(UnaryOp::Abs, a) => self
                .whole(a, a)
                .map(|(a, _)| Expr::unary(UnaryOp::Abs, a))
                .or_else(|| self.despite_overflow(expr))?,
            ExprKind::Binary(op, a, b) => match op {
                Add | Sub | And | Or | Xor => Expr::binary(*op, self.low_bits(a)?, self.low_bits(b)?),
                Mul if has_products => self.low_bits(a)? * self.low_bits(b)?,
                Shl if is_count(b) => Expr::binary(Shl, self.low_bits(a)?, self.low_bits(b)?),
                Min | Max | Shr if (*op != Shr || is_count(b)) && self.type_for(a, b).is_some() => {
                    self.on_whole(*op, a, b)?
                }
                Min | Max | Shr => self.despite_overflow(expr)?,
                Div | Rem if has_products && b.as_int() > Some(0) => self.on_whole(*op, a, b)?,
                _ => return None,
            },
            _ => return None,
        };
        let value = value.cast(self.low);
        Some(if scalar.bytes() < self.low.bytes() { value.cast(scalar).cast(self.low) } else { value })
    }

    fn type_for(&self, a: &Expr, b: &Expr) -> Option<Scalar> {
        self.lane_types()
            .into_iter()
            .find(|lane| [a, b].iter().all(|value| lane.holds(self.ranges.range(value))))
    }

    /// Two values in a type of lane that holds both.
    pub fn whole(&self, a: &Expr, b: &Expr) -> Option<(Expr, Expr)> {
        let scalar = self.type_for(a, b)?;
        Some((self.low_bits(a)?.cast(scalar), self.low_bits(b)?.cast(scalar)))
    }

    fn on_whole(&self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<Expr> {
        self.whole(a, b).map(|(a, b)| Expr::binary(op, a, b))
    }

    fn choice(&self, test: &Expr, then: &Expr, otherwise: &Expr) -> Option<Expr> {
        let (test, then, otherwise) = (self.test(test)?, self.low_bits(then)?, self.low_bits(otherwise)?);
        Some(
            picked(&test, &then, &otherwise)
                .and_then(|it| it.to_expr())
                .unwrap_or(Expr::select(test, then, otherwise)),
        )
    }

    pub fn test(&self, test: &Expr) -> Option<Expr> {
        use BinaryOp::*;
        match test.kind() {
            _ if !self.is_varying(test) => Some(test.clone()),
            ExprKind::Var(_) => Some(test.clone()),
            ExprKind::Unary(UnaryOp::Not, inner) => Some(!self.test(inner)?),
            ExprKind::Binary(op @ (And | Or), a, b) => Some(Expr::binary(*op, self.test(a)?, self.test(b)?)),
            ExprKind::Binary(op @ (Eq | Ne | Lt | Le), a, b) => self.on_whole(*op, a, b),
            ExprKind::Cast(value) => self.on_whole(Ne, value, &Expr::zero(value.ty())),
            _ => None,
        }
    }
}

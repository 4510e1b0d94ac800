//! A routine for vectors, from the one for scalars.
//!
//! The usual one leaves out each `if`, and starts again in a second routine when some lane needed one. That
//! has selects for branches, and leaves what reads a table to the scalar routine. So a lane's bits never depend on its neighbours.
//!
//! ```text
//! if x < tiny  x = x * big   =>   value = f(x)
//! value = f(x)                    if any(x < tiny)  value = rarely(x)
//! ```

use std::collections::BTreeMap;

use crate::ir::Vars;
use crate::ir::{Block, Expr, ExprKind, Loc, Program, Role, Routine, Scalar, Stmt, StmtKind, Type, VarId};
use crate::rewrite::remove_dead_code;

/// The routine for so many lanes, after those that it needs.
pub fn in_lanes(scalar: Routine, lanes: u32) -> Vec<Routine> {
    let (name, rare_name) = (&scalar.name, format!("{}_rarely", scalar.name));
    let ty = scalar.ty().scalar.lanes(lanes);
    let all_at_once = |arguments: Vec<Expr>| Expr::call(&rare_name, arguments, ty, Loc::NONE);
    let (usual, leaves_work) = widened(&scalar, ty, |_| true, &all_at_once);
    let usual = Routine { is_inline: true, ..usual };
    if !leaves_work {
        return vec![usual];
    }
    let one_by_one = |arguments: Vec<Expr>| {
        let in_lane = |lane| arguments.iter().map(|vector| vector.clone().lane(lane)).collect();
        Expr::vector((0..lanes).map(|lane| Expr::call(name, in_lane(lane), ty.scalar, Loc::NONE)).collect())
    };
    let (rare, leaves_work) = widened(&scalar, ty, reads_a_table, &one_by_one);
    let rare = Routine { name: rare_name, ..rare };
    leaves_work.then_some(scalar).into_iter().chain([rare, usual]).collect()
}

fn reads_a_table(block: &[Stmt]) -> bool {
    block.iter().flat_map(Stmt::exprs).any(Expr::reads_memory)
}

/// `scalar` for vectors, and whether it calls on `instead`, as it does where a lane takes a branch that `is_left_out`.
fn widened(
    scalar: &Routine,
    ty: Type,
    is_left_out: fn(&[Stmt]) -> bool,
    instead: &dyn Fn(Vec<Expr>) -> Expr,
) -> (Routine, bool) {
    let mut program = scalar.program.clone();
    let params: Vec<VarId> =
        scalar.params.iter().map(|var| program.new_var(program[*var].name.clone(), ty)).collect();
    let arguments: Vec<Expr> = params.iter().map(|var| program.read(*var)).collect();
    let mut values = scalar.params.iter().copied().zip(arguments.clone()).collect();
    let mut widener = Widener { program, ty, is_left_out, left_out: Vec::new(), out: Block::new() };
    widener.block(&scalar.body, &[], &mut values);

    let Widener { mut program, left_out, out: mut body, .. } = widener;
    let result = program.new_var("value", ty);
    body.push(Stmt::assign(result, values[&scalar.result].clone(), Loc::NONE));
    let wanted = left_out.into_iter().reduce(|a, b| a | b);
    if let Some(mask) = wanted.clone() {
        let again = vec![Stmt::assign(result, instead(arguments), Loc::NONE)];
        body.push(Stmt::branch_as(Role::Rare, mask.any_lane(), again, Block::new(), Loc::NONE));
    }
    let body = remove_dead_code(body, &Vars::from([result]));
    (Routine { name: scalar.name.clone(), program, params, body, result, is_inline: false }, wanted.is_some())
}

/// The vector that each scalar variable now stands for. No vector is assigned twice.
type Values = BTreeMap<VarId, Expr>;

struct Widener {
    program: Program,
    ty: Type,
    is_left_out: fn(&[Stmt]) -> bool,
    /// The lanes that take each branch that is left out.
    left_out: Vec<Expr>,
    out: Block,
}

impl Widener {
    fn block(&mut self, block: &[Stmt], guards: &[Expr], values: &mut Values) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Assign(var, value) => self.assign(*var, self.value(value, values), values),
                StmtKind::If { condition, then, otherwise, .. } => {
                    let mask = self.value(condition, values);
                    let [taken, not_taken] =
                        [mask.clone(), !mask.clone()].map(|mask| [guards, &[mask]].concat());
                    let mut branched = values.clone();
                    if (self.is_left_out)(then) {
                        self.left_out.extend(taken.into_iter().reduce(|a, b| a & b));
                    } else {
                        self.block(then, &taken, &mut branched);
                    }
                    self.block(otherwise, &not_taken, values);
                    for (var, new) in branched {
                        match values.get(&var).cloned() {
                            Some(old) if old != new => self.assign(var, select(&mask, new, old), values),
                            _ => _ = values.insert(var, new),
                        }
                    }
                }
                _ => unreachable!("a math function only assigns and branches"),
            }
        }
    }

    fn assign(&mut self, var: VarId, value: Expr, values: &mut Values) {
        // A mask stays a comparison, which some targets keep in a register of its own.
        let is_kept = self.program[var].ty.scalar == Scalar::Bool || value.as_var().is_some();
        let name = self.program[var].name.clone();
        values.insert(
            var,
            if is_kept { value } else { self.program.define(name, value, Loc::NONE, &mut self.out) },
        );
    }

    fn value(&self, expr: &Expr, values: &Values) -> Expr {
        let (lanes, of) = (self.ty.lanes, |operand: &Expr| self.value(operand, values));
        let (ty, is_constant) =
            (expr.scalar().lanes(lanes), !expr.contains(&mut |part| part.as_var().is_some()));
        match expr.kind() {
            ExprKind::Int(truth) if ty.scalar == Scalar::Bool => Expr::whole(self.ty.mask(), -truth),
            _ if is_constant && ty.scalar != Scalar::Bool => expr.clone().splat(lanes),
            ExprKind::Var(var) => values[var].clone(),
            ExprKind::Unary(op, operand) => Expr::unary(*op, of(operand)),
            ExprKind::Binary(op, left, right) => Expr::binary(*op, of(left), of(right)),
            ExprKind::Cast(operand) if ![ty.scalar, operand.scalar()].contains(&Scalar::Bool) => {
                of(operand).cast(ty.scalar)
            }
            ExprKind::Bitcast(operand) => of(operand).bitcast(ty),
            ExprKind::Select(condition, then, otherwise) => select(&of(condition), of(then), of(otherwise)),
            ExprKind::Call(name, operands) => {
                Expr::call(name, operands.iter().map(of).collect(), ty, Loc::NONE)
            }
            _ => unreachable!("`{}` has no form in lanes", self.program.show(expr)),
        }
    }
}

fn select(mask: &Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::select(mask.clone().cast(then.ty().mask().scalar), then, otherwise)
}

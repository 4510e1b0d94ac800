//! Checks the invariants of the IR that hold after `normalise`, to catch a pass at fault.

use std::collections::BTreeSet;

use super::liveness::exposed;
use crate::ir::{
    Argument, BinaryOp, Binding, BufferId, BufferKind, Expr, ExprKind, Function, Label, LoopMode, Program,
    Scalar, Stmt, StmtKind, Type, VarId, assigned_vars,
};

/// Each broken invariant, with the statement that breaks it.
pub fn verify(program: &Program) -> Vec<String> {
    let params = program.params.iter().filter_map(|(_, binding)| binding.var());
    let mut verifier = Verifier {
        program,
        function: &program.functions[0],
        assigned: params.collect(),
        labels: Vec::new(),
        counters: Vec::new(),
        is_prologue: true,
        faults: Vec::new(),
    };
    verifier.block(&program.prologue);
    verifier.is_prologue = false;
    let shared = verifier.assigned.clone();
    for function in &program.functions {
        verifier.function = function;
        verifier.assigned =
            shared.iter().copied().chain(function.params.iter().filter_map(|param| param.var())).collect();
        verifier.block(&function.body);
    }
    verifier.faults
}

/// What is wrong, if anything.
type Verdict = Result<(), &'static str>;

fn ensure(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
    /// The variables that the text so far assigns.
    assigned: BTreeSet<VarId>,
    labels: Vec<Label>,
    counters: Vec<VarId>,
    is_prologue: bool,
    faults: Vec<String>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            let mut verdict = self.stmt(stmt);
            stmt.exprs()
                .into_iter()
                .for_each(|expr| expr.walk(&mut |part| verdict = verdict.and(self.expr(part))));
            if let Err(fault) = verdict {
                self.faults.push(format!("{fault} in `{}`", self.program.show_head(stmt)));
            }
            self.assigned.extend(stmt.defined_vars());
            let depths = (self.labels.len(), self.counters.len());
            match &stmt.kind {
                StmtKind::Labelled(label, _) => self.labels.push(*label),
                StmtKind::For(counted) => self.counters.push(counted.var),
                _ => {}
            }
            stmt.blocks().into_iter().for_each(|inner| self.block(inner));
            self.labels.truncate(depths.0);
            self.counters.truncate(depths.1);
        }
    }

    fn stmt(&self, stmt: &Stmt) -> Verdict {
        let program = self.program;
        for var in stmt.defined_vars() {
            ensure(!program.is_param(*var), "a parameter is assigned")?;
            ensure(!self.counters.contains(var), "a loop's variable is assigned inside it")?;
        }
        let is_bool =
            |condition: &Expr| ensure(condition.ty() == Scalar::Bool.into(), "a condition is not a Bool");
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                ensure(program[*var].ty == value.ty(), "an assignment changes a type")
            }
            StmtKind::Store { buffer, offset, value, mask } => {
                ensure(!matches!(program[*buffer].kind, BufferKind::Table(_)), "a table is written")?;
                ensure(
                    mask.iter().all(|mask| mask.ty().lanes == value.ty().lanes),
                    "a mask has other lanes",
                )?;
                self.access(*buffer, offset, value.ty())
            }
            StmtKind::If { condition, .. } | StmtKind::Check(condition, _) => is_bool(condition),
            StmtKind::Require(condition, _) => {
                ensure(self.is_prologue, "a Require is outside the prologue").and(is_bool(condition))
            }
            StmtKind::For(counted) => {
                let types = [program[counted.var].ty, counted.start.ty(), counted.end.ty()];
                ensure(
                    types == [Scalar::Index.into(); 3] && counted.step > 0,
                    "a loop does not count up in Index",
                )?;
                let is_private = || exposed(&counted.body).is_disjoint(&assigned_vars(&counted.body));
                ensure(
                    counted.mode != LoopMode::Parallel || is_private(),
                    "a parallel loop carries a variable",
                )
            }
            StmtKind::Exit(label) => ensure(self.labels.contains(label), "an exit is outside its block"),
            StmtKind::Return(values) => ensure(
                values.iter().map(Expr::ty).eq(self.function.results.iter().copied()),
                "a result has another type",
            ),
            StmtKind::Call { function, arguments, results } => {
                self.call(&program[*function], arguments, results)
            }
            StmtKind::Allocate { buffer, .. } => ensure(
                matches!(program[*buffer].kind, BufferKind::Local | BufferKind::Heap)
                    || program[*buffer].kind.is_in_table(),
                "only scratch is allocated",
            ),
            StmtKind::Bind { alias, target, .. } => self.bind(*alias, *target),
            StmtKind::StoreThrough { .. }
            | StmtKind::CopyBytes { .. }
            | StmtKind::FillBytes { .. }
            | StmtKind::FreePointer(_) => Err("a pointer is left"),
            _ => Ok(()),
        }
    }

    fn call(&self, callee: &Function, arguments: &[Argument], results: &[VarId]) -> Verdict {
        let types = results.iter().map(|var| self.program[*var].ty);
        ensure(types.eq(callee.results.iter().copied()), "a call's results do not match")?;
        ensure(arguments.len() == callee.params.len(), "a call has the wrong number of arguments")?;
        callee.params.iter().zip(arguments).try_for_each(|pair| match pair {
            (Binding::Var(var), Argument::Value(value)) => {
                ensure(self.program[*var].ty == value.ty(), "an argument has another type")
            }
            (Binding::Buffer(alias), Argument::Buffer(target)) => self.bind(*alias, *target),
            _ => Err("an argument is of another kind"),
        })
    }

    fn bind(&self, alias: BufferId, target: Option<BufferId>) -> Verdict {
        let BufferKind::Alias(targets) = &self.program[alias].kind else {
            return Err("only an alias is bound");
        };
        let fits =
            |it: &BufferId| targets.contains(it) && self.program[*it].element == self.program[alias].element;
        ensure(
            target.iter().all(|target| self.program.targets(*target).iter().all(fits)),
            "an alias cannot hold its target",
        )
    }

    fn access(&self, buffer: BufferId, offset: &Expr, ty: Type) -> Verdict {
        ensure(self.program[buffer].element == ty.scalar, "an access is not of its buffer's type")?;
        match offset.ty().lanes {
            1 => ensure(
                matches!(offset.scalar(), Scalar::I64 | Scalar::Index),
                "an offset is not 64 bits and signed",
            ),
            lanes => ensure(lanes == ty.lanes, "offsets have other lanes"),
        }
    }

    fn expr(&self, expr: &Expr) -> Verdict {
        let ty = expr.ty();
        let typed = |holds: bool| ensure(holds, "an operand has the wrong type");
        ensure(ty.scalar != Scalar::Pointer, "a pointer is left")?;
        ensure(ty.lanes.is_power_of_two(), "a count of lanes is not a power of two")?;
        match expr.kind() {
            ExprKind::Int(value) => ensure(
                !ty.scalar.is_float() && ty.scalar.wrap(*value) == *value,
                "a constant is outside its type",
            ),
            ExprKind::Var(var) => {
                ensure(self.assigned.contains(var), "a variable is read before it is assigned")?;
                typed(self.program[*var].ty == ty)
            }
            ExprKind::Load(buffer, offset) => self.access(*buffer, offset, ty),
            ExprKind::Unary(_, operand) => typed(operand.ty() == ty),
            ExprKind::Binary(op, left, right) => {
                let is_floor = matches!(op, BinaryOp::FloorDiv | BinaryOp::FloorMod);
                ensure(!is_floor || ty.scalar == Scalar::Index, "a floor division is not of Index")?;
                typed(
                    left.ty() == right.ty() && ty == if op.is_test() { left.ty().mask() } else { left.ty() },
                )
            }
            ExprKind::Cast(operand) => typed(operand.ty().lanes == ty.lanes),
            ExprKind::Bitcast(operand) => typed(operand.ty().bytes() == ty.bytes()),
            ExprKind::Select(condition, then, otherwise) => typed(
                then.ty() == ty
                    && otherwise.ty() == ty
                    && [Scalar::Bool.into(), ty.mask()].contains(&condition.ty()),
            ),
            ExprKind::Masked(mask, load) => {
                typed(matches!(load.kind(), ExprKind::Load(..)) && load.ty() == ty && mask.ty() == ty.mask())
            }
            ExprKind::Pack(first, second) => typed(
                first.ty() == second.ty()
                    && first.scalar().is_signed()
                    && first.ty().bytes() == ty.bytes()
                    && ty.bytes() >= 16,
            ),
            ExprKind::Splat(value) => typed(value.ty() == ty.scalar.into()),
            ExprKind::Vector(values) => typed(
                values.len() == ty.lanes as usize && values.iter().all(|it| it.ty() == ty.scalar.into()),
            ),
            ExprKind::Lane(vector, lane) => typed(*lane < vector.ty().lanes && ty == vector.scalar().into()),
            ExprKind::Shuffle(first, second, picks) => typed(
                first.ty() == second.ty()
                    && ty == first.scalar().lanes(picks.len() as u32)
                    && picks.iter().all(|pick| *pick < 2 * first.ty().lanes),
            ),
            _ => Ok(()),
        }
    }
}

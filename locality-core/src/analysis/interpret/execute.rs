//! Statements and expressions.

use super::arithmetic::{binary, library, unary};
use super::memory::Memory;
use super::{Access, Arguments, Iteration, Number, Observer, Stop};
use crate::interface::FaultKind;
use crate::ir::{
    Argument, BinaryOp, Binding, BufferId, BufferKind, Expr, ExprKind, For, FunctionId, Label, Loc, Program,
    Scalar, Stmt, StmtKind, Type, VarId,
};

const MOST_CALL_DEPTH: usize = 200;
/// Clearing so many takes about as long as a statement.
const SCALARS_PER_STATEMENT: u64 = 64;

/// One number for each lane.
type Lanes = Vec<Number>;

/// What ends a block early.
enum Jump {
    Exit(Label),
    Return(Vec<Lanes>),
    Stop(Stop),
}

impl From<Stop> for Jump {
    fn from(stop: Stop) -> Jump {
        Jump::Stop(stop)
    }
}

pub struct Interpreter<'a, 'o> {
    program: &'a Program,
    observer: &'o mut dyn Observer<'a>,
    memory: Memory,
    vars: Vec<Lanes>,
    loops: Vec<Iteration>,
    budget: u64,
    depth: usize,
}

impl<'a, 'o> Interpreter<'a, 'o> {
    pub fn new(
        program: &'a Program,
        arguments: &mut Arguments,
        budget: u64,
        observer: &'o mut dyn Observer<'a>,
    ) -> Self {
        let mut vars: Vec<Lanes> = program.vars.iter().map(|var| zero(var.ty)).collect();
        arguments.scalars.iter().for_each(|(var, value)| vars[var.0 as usize] = vec![*value]);
        let memory = Memory::new(program, arguments);
        Interpreter { program, observer, memory, vars, loops: Vec::new(), budget, depth: 0 }
    }

    pub fn run(mut self, arguments: &mut Arguments) -> Result<Vec<Number>, Stop> {
        let ended = self.block(&self.program.prologue).and_then(|()| self.block(self.program.body()));
        self.memory.into_slices(self.program, arguments);
        Ok(returned(ended)?.concat())
    }

    fn block(&mut self, block: &'a [Stmt]) -> Result<(), Jump> {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn spend(&mut self, statements: u64) -> Result<(), Stop> {
        self.budget = self.budget.checked_sub(statements).ok_or(Stop::TooLong)?;
        Ok(())
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Result<(), Jump> {
        self.spend(1)?;
        self.observer.statement(stmt, &self.loops);
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                let value = self.lanes(value)?;
                self.assign(*var, value);
            }
            StmtKind::Store { buffer, offset, value, mask } => {
                self.store(*buffer, offset, value, mask.as_ref(), stmt.loc)?
            }
            StmtKind::If { condition, then, otherwise } => {
                let branch = if self.int(condition)? != 0 { then } else { otherwise };
                self.block(branch)?;
            }
            StmtKind::For(counted) => self.counted(counted)?,
            StmtKind::Loop(body) => {
                (0..).try_for_each(|value| self.iterate(Iteration { var: None, value }, body))?
            }
            StmtKind::Labelled(label, body) => match self.block(body) {
                Err(Jump::Exit(target)) if target == *label => {}
                ended => ended?,
            },
            StmtKind::Exit(label) => return Err(Jump::Exit(*label)),
            StmtKind::Return(values) => return Err(Jump::Return(self.each(values)?)),
            StmtKind::Call { function, arguments, results } => {
                let values = self.call(*function, arguments, stmt.loc)?;
                self.observer.statement(stmt, &self.loops);
                results.iter().zip(values).for_each(|(var, value)| self.assign(*var, value));
            }
            StmtKind::Check(condition, fault) => self.expect(condition, Stop::Fault(fault.kind, stmt.loc))?,
            StmtKind::Require(condition) => self.expect(condition, Stop::General)?,
            StmtKind::Allocate { buffer, length, .. } => {
                let length = self.int(length)?;
                self.spend(u64::try_from(length).unwrap_or(0) / SCALARS_PER_STATEMENT)?;
                self.memory.allocate(self.program, *buffer, length, stmt.loc)?;
            }
            StmtKind::Free(buffer) => {
                self.memory
                    .free(*buffer)
                    .then_some(())
                    .ok_or(Stop::Fault(FaultKind::InvalidPointer, stmt.loc))?;
            }
            StmtKind::Bind { alias, target } => self.memory.held[alias.0 as usize] = self.held(*target),
            StmtKind::Prefetch { .. } | StmtKind::Print { .. } => {}
            _ => return Err(Stop::Unknown(self.program.show_head(stmt), stmt.loc).into()),
        }
        Ok(())
    }

    fn expect(&mut self, condition: &Expr, otherwise: Stop) -> Result<(), Stop> {
        if self.int(condition)? == 0 { Err(otherwise) } else { Ok(()) }
    }

    fn assign(&mut self, var: VarId, value: Lanes) {
        self.observer.variable(var, true);
        self.vars[var.0 as usize] = value;
    }

    fn held(&self, buffer: Option<BufferId>) -> Option<usize> {
        self.memory.held[buffer?.0 as usize]
    }

    fn counted(&mut self, counted: &'a For) -> Result<(), Jump> {
        let (start, end) = (self.int(&counted.start)? as i64, self.int(&counted.end)? as i64);
        (start..end).step_by(counted.step as usize).try_for_each(|value| {
            self.vars[counted.var.0 as usize][0] = Number::Int(value.into());
            self.iterate(Iteration { var: Some(counted.var), value }, &counted.body)
        })
    }

    fn iterate(&mut self, iteration: Iteration, body: &'a [Stmt]) -> Result<(), Jump> {
        self.spend(1)?;
        self.loops.push(iteration);
        let ended = self.block(body);
        self.loops.pop();
        ended
    }

    /// Each call has its own variables and scratch.
    fn call(&mut self, function: FunctionId, arguments: &[Argument], loc: Loc) -> Result<Vec<Lanes>, Stop> {
        if self.depth == MOST_CALL_DEPTH {
            return Err(Stop::Fault(FaultKind::Stack, loc));
        }
        let function = &self.program[function];
        let (mut vars, mut held) = (self.vars.clone(), self.memory.held.clone());
        for (buffer, storage) in self.program.buffers.iter().zip(&mut held) {
            storage.take_if(|_| buffer.kind == BufferKind::Local);
        }
        for pair in function.params.iter().zip(arguments) {
            match pair {
                (Binding::Var(var), Argument::Value(value)) => vars[var.0 as usize] = self.lanes(value)?,
                (Binding::Buffer(alias), Argument::Buffer(target)) => {
                    held[alias.0 as usize] = self.held(*target)
                }
                _ => unreachable!("a call matches its function"),
            }
        }
        let caller =
            (std::mem::replace(&mut self.vars, vars), std::mem::replace(&mut self.memory.held, held));
        self.depth += 1;
        let ended = self.block(&function.body);
        self.depth -= 1;
        (self.vars, self.memory.held) = caller;
        returned(ended)
    }

    fn store(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
        loc: Loc,
    ) -> Result<(), Stop> {
        let mask = mask.map(|mask| self.lanes(mask)).transpose()?;
        let values = self.lanes(value)?;
        for (lane, offset) in self.offsets(offset, value.ty().lanes)?.into_iter().enumerate() {
            if mask.as_ref().is_none_or(|mask| mask[lane].as_int() != 0) {
                *self.element(buffer, offset, true, loc)? = values[lane];
            }
        }
        Ok(())
    }

    fn element(
        &mut self,
        buffer: BufferId,
        offset: i128,
        is_write: bool,
        loc: Loc,
    ) -> Result<&mut Number, Stop> {
        let (buffer, element) = self.memory.element(buffer, offset, loc)?;
        self.observer.access(Access { buffer, offset: offset as i64, is_write });
        Ok(element)
    }

    fn offsets(&mut self, offset: &Expr, lanes: u32) -> Result<Vec<i128>, Stop> {
        if offset.ty().is_vector() {
            return Ok(self.lanes(offset)?.into_iter().map(Number::as_int).collect());
        }
        let first = self.int(offset)?;
        Ok((first..first + i128::from(lanes)).collect())
    }

    fn int(&mut self, expr: &Expr) -> Result<i128, Stop> {
        Ok(self.lane(expr, 0)?.as_int())
    }

    fn each(&mut self, exprs: &[Expr]) -> Result<Vec<Lanes>, Stop> {
        exprs.iter().map(|expr| self.lanes(expr)).collect()
    }

    fn lanes(&mut self, expr: &Expr) -> Result<Lanes, Stop> {
        (0..expr.ty().lanes).map(|lane| self.lane(expr, lane)).collect()
    }

    /// One lane at a time, so that a select reads only what it chooses.
    fn lane(&mut self, expr: &Expr, lane: u32) -> Result<Number, Stop> {
        let scalar = expr.scalar();
        Ok(match expr.kind() {
            ExprKind::Int(value) => Number::Int(*value),
            ExprKind::Float(bits) => Number::Float(f64::from_bits(*bits)),
            ExprKind::Var(var) => {
                self.observer.variable(*var, false);
                self.vars[var.0 as usize][lane as usize]
            }
            ExprKind::Load(buffer, offset) => {
                let offset = match offset.ty().is_vector() {
                    true => self.lane(offset, lane)?.as_int(),
                    false => self.int(offset)? + i128::from(lane),
                };
                *self.element(*buffer, offset, false, expr.loc())?
            }
            ExprKind::Begin(_) => Number::Int(0),
            ExprKind::End(buffer) => Number::Int(self.memory.end(*buffer).into()),
            ExprKind::Present(buffer) => Number::Int(self.held(Some(*buffer)).is_some().into()),
            ExprKind::Unary(op, operand) => unary(*op, scalar, self.lane(operand, lane)?),
            ExprKind::Binary(op, left, right) => self.binary(expr, *op, left, right, lane)?,
            ExprKind::Cast(operand) => self.lane(operand, lane)?.cast(scalar),
            ExprKind::Bitcast(operand) => self.bitcast(operand, scalar, lane)?,
            ExprKind::Select(condition, then, otherwise) => {
                let is_true = self.lane(condition, lane % condition.ty().lanes)?.as_int() != 0;
                self.lane(if is_true { then } else { otherwise }, lane)?
            }
            ExprKind::Call(name, operands) => {
                let operands: Vec<f64> =
                    self.each(operands)?.concat().into_iter().map(Number::as_float).collect();
                let unknown = || Stop::Unknown(name.to_string(), expr.loc());
                Number::Float(library(name, &operands).ok_or_else(unknown)?).cast(scalar)
            }
            ExprKind::Splat(value) => self.lane(value, 0)?,
            ExprKind::Vector(values) => self.lane(&values[lane as usize], 0)?,
            ExprKind::Lane(vector, lane) => self.lane(vector, *lane)?,
            ExprKind::Shuffle(first, second, picks) => {
                match picks[lane as usize].checked_sub(first.ty().lanes) {
                    None => self.lane(first, picks[lane as usize])?,
                    Some(lane) => self.lane(second, lane)?,
                }
            }
            _ => return Err(Stop::Unknown(self.program.show(expr), expr.loc())),
        })
    }

    fn binary(
        &mut self,
        expr: &Expr,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
        lane: u32,
    ) -> Result<Number, Stop> {
        let a = self.lane(left, lane)?;
        if left.scalar() == Scalar::Bool && matches!((op, a.as_int()), (BinaryOp::And, 0) | (BinaryOp::Or, 1))
        {
            return Ok(a);
        }
        let value = binary(op, left.scalar(), a, self.lane(right, lane)?);
        let value = value.ok_or(Stop::Fault(FaultKind::Division, expr.loc()))?;
        Ok(if op.is_test() && expr.ty().is_vector() { Number::Int(-value.as_int()) } else { value })
    }

    fn bitcast(&mut self, operand: &Expr, to: Scalar, lane: u32) -> Result<Number, Stop> {
        let (from, first_bit) = (operand.scalar(), lane * to.bits());
        let mut bits = 0;
        for piece in 0..to.bits().div_ceil(from.bits()) {
            let own = self.lane(operand, first_bit / from.bits() + piece)?.to_bits(from)
                & (u64::MAX >> (64 - from.bits()));
            bits |= own << (piece * from.bits());
        }
        Ok(Number::from_bits(bits >> (first_bit % from.bits()), to))
    }
}

fn zero(ty: Type) -> Lanes {
    vec![Number::zero(ty.scalar); ty.lanes as usize]
}

fn returned(ended: Result<(), Jump>) -> Result<Vec<Lanes>, Stop> {
    match ended {
        Ok(()) | Err(Jump::Exit(_)) => Ok(Vec::new()),
        Err(Jump::Return(values)) => Ok(values),
        Err(Jump::Stop(stop)) => Err(stop),
    }
}

//! Statements.

use crate::analysis::effects::Effects;
use std::collections::BTreeSet;

use super::arithmetic::{Bits, mix};
use super::memory::{Fill, Memory, Storage};
use super::{Iteration, Observer, Stop};
use crate::ir::FaultKind;
use crate::ir::{
    Argument, Binding, BufferId, BufferKind, Expr, For, FunctionId, Label, Loc, LoopMode, Program, Stmt,
    StmtKind, VarId, assigned_vars, count_stmts, walk_stmts,
};

const MOST_CALL_DEPTH: usize = 200;
/// A sketch ends at a loop that is not counted and runs longer than this.
const MOST_SKETCHED_ITERATIONS: i64 = 12;
/// What stands where any value may: in a variable that belongs to another thread, or a spare lane.
pub const POISON: Bits = 0x55;

/// How a block ends.
enum Flow {
    Next,
    Exit(Label),
    Return(Vec<Vec<Bits>>),
    Stop,
}

/// What a quick look at a call shows, in which each counted loop runs only its middle iteration
/// and nothing is stored.
#[derive(Default)]
pub struct Sketch {
    pub entered: BTreeSet<*const Stmt>,
    /// About how many statements the whole call would run.
    pub statements: f64,
    /// How often the current statement would.
    times: f64,
}

pub struct Interpreter<'a, 'o> {
    pub program: &'a Program,
    pub observer: Option<&'o mut (dyn Observer<'a> + 'o)>,
    pub memory: Memory,
    /// The lanes of all variables, and where those of each begin.
    pub vars: Vec<Bits>,
    pub slots: &'o [usize],
    loops: Vec<Iteration>,
    depth: usize,
    stop: Option<Stop>,
    /// Statements and iterations so far, from 1, and the most that there may be.
    pub clock: u32,
    pub deadline: u32,
    /// Operations so far, which is a measure of time.
    pub work: u64,
    pub most_work: u64,
    /// For each running loop whose iterations must not meet, when it and its current iteration began.
    pub unordered: Vec<(u32, u32)>,
    /// Whether all arithmetic on floats has been so far from rounding that its order cannot show.
    pub is_order_free: bool,
    /// A hash of all that was printed.
    pub printed: u64,
    pub sketch: Option<Sketch>,
}

/// Where the lanes of each variable begin, and then where they end.
pub fn slots(program: &Program) -> Vec<usize> {
    let mut slots = vec![0];
    program.vars.iter().for_each(|var| slots.push(slots[slots.len() - 1] + var.ty.lanes as usize));
    slots
}

impl<'a, 'o> Interpreter<'a, 'o> {
    pub fn new(program: &'a Program, slots: &'o [usize], memory: Memory) -> Self {
        Interpreter {
            program,
            observer: None,
            memory,
            vars: vec![0; slots[slots.len() - 1]],
            slots,
            loops: Vec::new(),
            depth: 0,
            stop: None,
            clock: 1,
            deadline: u32::MAX - 1,
            work: 0,
            most_work: u64::MAX,
            unordered: Vec::new(),
            is_order_free: false,
            printed: 0,
            sketch: None,
        }
    }

    /// Runs the prologue and the entry, and gives the lanes of each result.
    pub fn run(&mut self) -> Result<Vec<Vec<Bits>>, Stop> {
        self.sketch.iter_mut().for_each(|sketch| sketch.times = 1.0);
        let flow = match self.block(&self.program.prologue) {
            Flow::Next => self.block(self.program.body()),
            flow => flow,
        };
        self.stop.take().map_or(Ok(if let Flow::Return(values) = flow { values } else { Vec::new() }), Err)
    }

    /// Notes the first reason to stop, and gives a value to go on with until then.
    pub fn fail(&mut self, stop: Stop) -> Bits {
        if self.sketch.is_none() || stop == Stop::General {
            self.stop.get_or_insert(stop);
        }
        0
    }

    pub fn set(&mut self, var: VarId, lanes: &[Bits]) {
        self.vars[self.slots[var.0 as usize]..][..lanes.len()].copy_from_slice(lanes);
    }

    fn block(&mut self, block: &'a [Stmt]) -> Flow {
        if let Some(sketch) = &mut self.sketch {
            sketch.statements += sketch.times * (1 + block.len()) as f64;
            sketch.entered.extend(block.first().map(std::ptr::from_ref));
        }
        for stmt in block {
            self.tick();
            if let Some(observer) = &mut self.observer {
                observer.statement(stmt, &self.loops);
            }
            match (self.stmt(stmt), &self.stop) {
                (_, Some(_)) => return Flow::Stop,
                (Flow::Next, _) => {}
                (flow, _) => return flow,
            }
        }
        if self.stop.is_some() { Flow::Stop } else { Flow::Next }
    }

    fn tick(&mut self) {
        if self.clock > self.deadline || self.work > self.most_work {
            self.stop.get_or_insert(Stop::TooLong);
        }
        self.clock = self.clock.saturating_add(1);
        self.work += 2;
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Flow {
        let is_sketch = self.sketch.is_some();
        match &stmt.kind {
            StmtKind::Store { .. } | StmtKind::Check(..) | StmtKind::Call { .. } if is_sketch => {}
            StmtKind::Assign(_, value) if is_sketch && value.ty().is_vector() => {}
            StmtKind::Assign(var, value) => {
                if value.ty().is_vector() {
                    let lanes = self.lanes(value);
                    self.set(*var, &lanes);
                } else {
                    self.vars[self.slots[var.0 as usize]] = self.scalar(value);
                }
                self.assigned(*var);
            }
            StmtKind::Store { buffer, offset, value, mask } => {
                self.store(*buffer, offset, value, mask.as_ref(), stmt.loc)
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                let arm = if self.scalar(condition) != 0 { then } else { otherwise };
                return if self.stop.is_some() { Flow::Stop } else { self.block(arm) };
            }
            StmtKind::For(counted) => return self.counted(counted),
            StmtKind::Loop(body) => {
                for value in 0..if is_sketch { MOST_SKETCHED_ITERATIONS } else { i64::MAX } {
                    match self.iterate(Iteration { var: None, value }, body) {
                        Flow::Next => {}
                        flow => return flow,
                    }
                }
                return Flow::Return(Vec::new());
            }
            StmtKind::Labelled(label, body) => match self.block(body) {
                Flow::Exit(target) if target == *label => {}
                flow => return flow,
            },
            StmtKind::Exit(label) => return Flow::Exit(*label),
            StmtKind::Return(values) => {
                return Flow::Return(values.iter().map(|it| self.lanes(it)).collect());
            }
            StmtKind::Call { function, arguments, results } => {
                let values = self.call(*function, arguments, stmt.loc);
                self.observer.iter_mut().for_each(|observer| observer.statement(stmt, &self.loops));
                for (var, lanes) in results.iter().zip(values) {
                    self.set(*var, &lanes);
                    self.assigned(*var);
                }
            }
            StmtKind::Check(condition, fault) => self.expect(condition, Stop::Fault(fault.kind, stmt.loc)),
            StmtKind::Require(condition, _) => self.expect(condition, Stop::General),
            StmtKind::Allocate { buffer, length, zeroed } => {
                self.allocate(*buffer, length, *zeroed, stmt.loc)
            }
            StmtKind::Free(buffer) => {
                let is_heap = |storage: &Storage| {
                    let kind = &self.program[storage.owner].kind;
                    *kind == BufferKind::Heap || kind.is_in_table()
                };
                if !self.memory.of(*buffer).is_none_or(is_heap) || !self.memory.free(*buffer) {
                    self.fail(Stop::Fault(FaultKind::InvalidPointer, stmt.loc));
                }
            }
            StmtKind::Bind { alias, target: Some(family), member: Some(number) } => {
                let number = self.scalar(number);
                self.memory.held[alias.0 as usize] = self.memory.member(*family, number);
            }
            StmtKind::Bind { alias, target, .. } => self.memory.held[alias.0 as usize] = self.held(*target),
            // A hint is not read, but what finds it is.
            StmtKind::Prefetch { offset, .. } => _ = self.lanes(offset),
            StmtKind::Print { format, values, .. } => {
                self.printed = mix(self.printed, format.len() as u64);
                values.iter().for_each(|value| self.printed = mix(self.printed, self.scalar(value)));
            }
            _ => _ = self.fail(Stop::Unknown(self.program.show_head(stmt), stmt.loc)),
        }
        Flow::Next
    }

    fn expect(&mut self, condition: &Expr, otherwise: Stop) {
        if self.scalar(condition) == 0 {
            self.fail(otherwise);
        }
    }

    fn assigned(&mut self, var: VarId) {
        if let Some(observer) = &mut self.observer {
            observer.variable(var, true);
        }
    }

    fn held(&self, buffer: Option<BufferId>) -> Option<usize> {
        self.memory.held[buffer?.0 as usize]
    }

    /// Scratch has exactly the length that was asked for, and holds anything unless it is zeroed.
    fn allocate(&mut self, buffer: BufferId, length: &Expr, zeroed: bool, loc: Loc) {
        let Ok(length) = u64::try_from(self.scalar(length) as i64) else {
            self.fail(Stop::Fault(FaultKind::Allocation, loc));
            return;
        };
        if self.program[buffer].kind == BufferKind::Local {
            self.memory.free(buffer);
        }
        if self.program[buffer].kind == BufferKind::Family {
            self.fail(Stop::Unknown("the number of a handle's next block".to_owned(), loc));
        }
        let fill = if zeroed { Fill::Zeros } else { Fill::Signed };
        self.memory
            .add(Storage { seed: self.clock.into(), ..Storage::new(self.program, buffer, length, fill) });
    }

    fn counted(&mut self, counted: &'a For) -> Flow {
        let (start, end) = (self.scalar(&counted.start) as i64, self.scalar(&counted.end) as i64);
        let trips = if start < end { (end.abs_diff(start) - 1) / counted.step as u64 + 1 } else { 0 };
        let is_endless = self.sketch.is_some() && trips > 1 << 24 && Effects::of(&counted.body).escapes;
        let trips = if is_endless { MOST_SKETCHED_ITERATIONS as u64 } else { trips };
        let is_parallel = counted.mode == LoopMode::Parallel;
        // The C compiler is told that an innermost loop is independent, and threads rely on it.
        let is_innermost = || counted.body.iter().all(|stmt| stmt.blocks().is_empty());
        let is_unordered = trips > 1 && (is_parallel || (counted.independent && is_innermost()));
        let private = if is_parallel { assigned_vars(&counted.body) } else { BTreeSet::new() };
        let (depth, times) = (self.unordered.len(), self.sketch.as_ref().map(|sketch| sketch.times));
        self.sketch.iter_mut().for_each(|sketch| sketch.times *= trips as f64);
        let (mut number, past) =
            if times.is_some() { (trips / 2, trips.min(trips / 2 + 1)) } else { (0, trips) };
        let (mut flow, began) = (Flow::Next, self.clock + 1);
        while number < past && matches!(flow, Flow::Next) {
            if is_unordered {
                self.unordered.truncate(depth);
                self.unordered.push((began, self.clock + 1));
            }
            self.poison(&private);
            let value = start.wrapping_add((number as i64).wrapping_mul(counted.step));
            self.vars[self.slots[counted.var.0 as usize]] = value as u64;
            flow = self.iterate(Iteration { var: Some(counted.var), value }, &counted.body);
            if counted.mode == LoopMode::Streaming {
                self.check_alignment(&counted.body);
            }
            number += 1;
        }
        self.poison(&private);
        self.unordered.truncate(depth);
        self.sketch.iter_mut().zip(times).for_each(|(sketch, times)| sketch.times = times);
        flow
    }

    fn poison(&mut self, vars: &BTreeSet<VarId>) {
        if !vars.is_empty() {
            vars.iter().for_each(|var| self.set(*var, &[POISON]));
        }
    }

    fn check_alignment(&mut self, body: &[Stmt]) {
        for stmt in body {
            if let StmtKind::Store { buffer, offset, value, .. } = &stmt.kind
                && self.program[*buffer].kind == BufferKind::Slice
            {
                let offset = self.scalar(offset);
                let address = self.memory.of(*buffer).map_or(0, |storage| storage.address(offset));
                if !address.is_multiple_of(value.ty().bytes().into()) {
                    self.fail(Stop::Outside(stmt.loc));
                }
            }
        }
    }

    fn iterate(&mut self, iteration: Iteration, body: &'a [Stmt]) -> Flow {
        self.tick();
        self.loops.push(iteration);
        let flow = self.block(body);
        self.loops.pop();
        flow
    }

    /// Each call has its own variables and scratch.
    fn call(&mut self, function: FunctionId, arguments: &[Argument], loc: Loc) -> Vec<Vec<Bits>> {
        if self.depth == MOST_CALL_DEPTH {
            self.fail(Stop::Fault(FaultKind::Stack, loc));
            return Vec::new();
        }
        let function = &self.program[function];
        let (mut vars, mut held) = (self.vars.clone(), self.memory.held.clone());
        walk_stmts(&function.body, &mut |stmt| {
            if let StmtKind::Allocate { buffer, .. } = stmt.kind {
                held[buffer.0 as usize] = None;
            }
        });
        self.work += count_stmts(&function.body) as u64;
        for pair in function.params.iter().zip(arguments) {
            match pair {
                (Binding::Var(var), Argument::Value(value)) => {
                    let lanes = self.lanes(value);
                    vars[self.slots[var.0 as usize]..][..lanes.len()].copy_from_slice(&lanes);
                }
                (Binding::Buffer(alias), Argument::Buffer(target)) => {
                    held[alias.0 as usize] = self.held(*target)
                }
                _ => unreachable!("a call matches its function"),
            }
        }
        let caller =
            (std::mem::replace(&mut self.vars, vars), std::mem::replace(&mut self.memory.held, held));
        self.depth += 1;
        let flow = self.block(&function.body);
        self.depth -= 1;
        (self.vars, self.memory.held) = caller;
        if let Flow::Return(values) = flow { values } else { Vec::new() }
    }

    fn store(&mut self, buffer: BufferId, offset: &Expr, value: &Expr, mask: Option<&Expr>, loc: Loc) {
        if !value.ty().is_vector() && mask.is_none() {
            let (value, offset) = (self.scalar(value), self.scalar(offset));
            if self.stop.is_none() {
                self.touch(buffer, offset, Some(value), loc);
            }
            return;
        }
        let (mask, values) = (mask.map(|mask| self.lanes(mask)), self.lanes(value));
        for (at, offset) in self.offsets(offset, value.ty().lanes).into_iter().enumerate() {
            if self.stop.is_none() && mask.as_ref().is_none_or(|mask| mask[at] != 0) {
                self.touch(buffer, offset, Some(values[at]), loc);
            }
        }
    }
}

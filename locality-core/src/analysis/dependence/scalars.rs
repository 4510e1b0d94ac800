//! How values flow through the variables that loops assign.

use std::collections::{BTreeMap, BTreeSet};

use super::Site;
use crate::ir::{Block, Label, Program, Stmt, StmtKind, VarId, walk_stmts};

/// An assignment, a value from before the function, or a meeting of other values.
type Value = usize;

/// The value in each variable; `None` where no path leads.
type State = Option<BTreeMap<VarId, Value>>;

type Uses = Vec<(VarId, Value)>;

/// The webs of one function. Assignments are in one web when some read may see either.
#[derive(Default)]
pub struct Webs {
    /// The values that meet in each value.
    inputs: Vec<Vec<Value>>,
    is_read: Vec<bool>,
    /// A forest with one tree for each web, whose root is its earliest value.
    parents: Vec<Value>,
    /// For each statement in program order, the values that it reads and that it assigns.
    uses: Vec<(Uses, Uses)>,
    /// For a counted loop and a variable that it assigns, the value at the top of an iteration.
    heads: BTreeMap<(VarId, VarId), Value>,
    exits: BTreeMap<Label, Vec<State>>,
}

/// The variables that statements of the block assign, other than loop variables.
pub fn assigned_scalars(block: &[Stmt]) -> BTreeSet<VarId> {
    let mut vars = BTreeSet::new();
    walk_stmts(block, &mut |stmt| {
        if !matches!(stmt.kind, StmtKind::For(_)) {
            vars.extend(stmt.defined_vars());
        }
    });
    vars
}

/// The variables that each iteration of a loop has to itself.
pub fn private_vars(program: &Program, site: &Site) -> BTreeSet<VarId> {
    let counted = site.counted(program);
    let vars = assigned_scalars(&counted.body);
    let webs = Webs::of(&program[site.function()].body, &vars);
    vars.into_iter().filter(|var| webs.is_private(*var, counted.var)).collect()
}

impl Webs {
    /// Follows only `vars`, since each meeting of paths takes time for each.
    pub fn of(body: &Block, vars: &BTreeSet<VarId>) -> Webs {
        let mut webs = Webs::default();
        let mut state = Some(vars.iter().map(|var| (*var, webs.value(Vec::new()))).collect());
        webs.block(body, &mut state);
        webs.join();
        webs
    }

    /// Whether each iteration of the loop over `counter` assigns `var` before reading it, and
    /// nothing reads it afterwards.
    pub fn is_private(&self, var: VarId, counter: VarId) -> bool {
        self.heads.get(&(counter, var)).is_some_and(|head| !self.is_read[*head])
    }

    /// For the statement at this position in program order, the variables that it reads and that
    /// it assigns, each with the number of its web.
    pub fn at(&self, position: usize) -> [Vec<(VarId, usize)>; 2] {
        let (reads, writes) = &self.uses[position];
        [reads, writes].map(|uses| uses.iter().map(|&(var, value)| (var, self.root(value))).collect())
    }

    fn value(&mut self, inputs: Vec<Value>) -> Value {
        self.inputs.push(inputs);
        self.is_read.push(false);
        self.parents.push(self.parents.len());
        self.parents.len() - 1
    }

    fn root(&self, mut value: Value) -> Value {
        while self.parents[value] != value {
            value = self.parents[value];
        }
        value
    }

    fn join(&mut self) {
        let mut pending: Vec<Value> =
            self.uses.iter().flat_map(|(reads, _)| reads.iter().map(|(_, value)| *value)).collect();
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.is_read[value], true) {
                continue;
            }
            for input in std::mem::take(&mut self.inputs[value]) {
                let (a, b) = (self.root(value), self.root(input));
                self.parents[a.max(b)] = a.min(b);
                pending.push(input);
            }
        }
    }

    fn block(&mut self, block: &Block, state: &mut State) {
        for stmt in block {
            self.record(stmt, state);
            match &stmt.kind {
                StmtKind::If { then, otherwise, .. } => {
                    let mut other = state.clone();
                    self.block(then, state);
                    self.block(otherwise, &mut other);
                    self.meet(state, other);
                }
                StmtKind::For(counted) => self.repeat(&counted.body, Some(counted.var), state),
                StmtKind::Loop(body) => self.repeat(body, None, state),
                StmtKind::Labelled(label, body) => {
                    self.block(body, state);
                    for other in self.exits.remove(label).unwrap_or_default() {
                        self.meet(state, other);
                    }
                }
                StmtKind::Exit(label) => self.exits.entry(*label).or_default().push(state.take()),
                StmtKind::Return(_) => *state = None,
                _ => {}
            }
        }
    }

    fn record(&mut self, stmt: &Stmt, state: &mut State) {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        if let Some(values) = state.as_mut().filter(|values| !values.is_empty()) {
            for expr in stmt.exprs() {
                expr.walk(&mut |part| {
                    reads.extend(part.as_var().and_then(|var| Some((var, *values.get(&var)?))))
                });
            }
            for var in stmt.defined_vars() {
                if let Some(value) = values.get_mut(var) {
                    *value = self.value(Vec::new());
                    writes.push((*var, *value));
                }
            }
        }
        self.uses.push((reads, writes));
    }

    fn repeat(&mut self, body: &Block, counter: Option<VarId>, state: &mut State) {
        let mut heads = Vec::new();
        for var in assigned_scalars(body) {
            if let Some(value) = state.as_mut().and_then(|values| values.get_mut(&var)) {
                *value = self.value(vec![*value]);
                heads.push((var, *value));
            }
        }
        let mut at_end = state.clone();
        self.block(body, &mut at_end);
        for (var, head) in heads {
            self.inputs[head].extend(at_end.as_ref().map(|values| values[&var]));
            self.heads.extend(counter.map(|counter| ((counter, var), head)));
        }
        if counter.is_none() {
            *state = None;
        }
    }

    fn meet(&mut self, state: &mut State, other: State) {
        match (state.as_mut(), other) {
            (Some(values), Some(others)) => {
                for (value, other) in values.values_mut().zip(others.into_values()) {
                    if *value != other {
                        *value = self.value(vec![*value, other]);
                    }
                }
            }
            (None, other) => *state = other,
            (Some(_), None) => {}
        }
    }
}

//! Gives each unrelated use of a variable its own variable, and drops assignments that nothing
//! needs. Afterwards no parameter is assigned, and every variable is assigned before it is read.
//!
//! A web is a set of assignments that reach a common read. One walk links each read to the values
//! that reach it, as in SSA form; a second walk, in the same order, renames.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::ir::{
    Block, Expr, ExprKind, For, Label, Loc, Program, Stmt, StmtKind, VarId, assigned_scalars, assigned_vars,
};

pub fn split_variables(program: &mut Program) {
    for function in 0..program.functions.len() {
        let bindings = program.params.iter().map(|(_, binding)| binding);
        let params = bindings.chain(&program.functions[function].params).filter_map(|binding| binding.var());
        let params = params.chain(assigned_vars(&program.prologue)).collect();
        let body = take(&mut program.functions[function].body);
        let mut flow = Flow::new(program.vars.len());
        flow.block(&body);
        program.functions[function].body = Renamer::new(program, flow, params).body(body);
    }
}

/// An index of `Flow::values`. The first ones are each variable's value on entry.
type ValueId = usize;

#[derive(Clone, Default)]
struct Value {
    /// What it is computed from, or the values that meet in it.
    operands: Vec<ValueId>,
    is_merge: bool,
}

/// A labelled block that the walk is inside.
struct Open {
    label: Label,
    vars: Vec<VarId>,
    /// The values of `vars` at each exit.
    arrivals: Vec<Vec<ValueId>>,
}

#[derive(Default)]
struct Flow {
    values: Vec<Value>,
    current: Vec<ValueId>,
    is_reachable: bool,
    targets: Vec<Open>,
    /// The value of each read and of each assignment, in the order of the walk.
    reads: Vec<ValueId>,
    writes: Vec<ValueId>,
    needed: Vec<ValueId>,
}

impl Flow {
    fn new(vars: usize) -> Flow {
        let values = vec![Value::default(); vars];
        Flow { values, current: (0..vars).collect(), is_reachable: true, ..Flow::default() }
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            let first_read = self.reads.len();
            for expr in stmt.exprs() {
                expr.walk(&mut |part| {
                    self.reads.extend(part.as_var().map(|var| self.current[var.0 as usize]))
                });
            }
            let operands = self.reads[first_read..].to_vec();
            let is_pure = matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.may_fail());
            for &var in stmt.defined_vars() {
                let value = self.define(var, operands.clone(), false);
                self.writes.push(value);
                self.needed.extend((!is_pure).then_some(value));
            }
            if !is_pure {
                self.needed.extend(operands);
                self.control(stmt);
            }
        }
    }

    fn control(&mut self, stmt: &Stmt) {
        let assigned = || Vec::from_iter(assigned_vars(std::slice::from_ref(stmt)));
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => {
                let vars = assigned();
                let (before, was_reachable) = (self.snapshot(&vars), self.is_reachable);
                let mut arrivals = Vec::new();
                for branch in [then, otherwise] {
                    vars.iter().zip(&before).for_each(|(var, value)| self.current[var.0 as usize] = *value);
                    self.is_reachable = was_reachable;
                    self.block(branch);
                    arrivals.extend(self.is_reachable.then(|| self.snapshot(&vars)));
                }
                self.merge(&vars, &arrivals);
            }
            StmtKind::Loop(body) | StmtKind::For(For { body, .. }) => {
                let vars = Vec::from_iter(assigned_scalars(body));
                let was_reachable = self.is_reachable;
                self.merge(&vars, &[self.snapshot(&vars)]);
                let heads = self.snapshot(&vars);
                self.block(body);
                for (head, last) in heads.iter().zip(self.snapshot(&vars)) {
                    self.values[*head].operands.push(last);
                }
                // A counted loop ends at its head.
                vars.iter().zip(heads).for_each(|(var, head)| self.current[var.0 as usize] = head);
                self.is_reachable = was_reachable && stmt.as_loop().is_some();
            }
            StmtKind::Labelled(label, body) => {
                self.targets.push(Open { label: *label, vars: assigned(), arrivals: Vec::new() });
                self.block(body);
                self.leave(*label);
                let target = self.targets.pop().expect("it was pushed above");
                self.merge(&target.vars, &target.arrivals);
            }
            StmtKind::Exit(label) => self.leave(*label),
            StmtKind::Return(_) => self.is_reachable = false,
            StmtKind::Check(condition, _) if condition.as_int() == Some(0) => self.is_reachable = false,
            _ => {}
        }
    }

    fn leave(&mut self, label: Label) {
        let position = self.targets.iter().rposition(|target| target.label == label);
        if let Some(position) = position.filter(|_| self.is_reachable) {
            let values = self.snapshot(&self.targets[position].vars);
            self.targets[position].arrivals.push(values);
        }
        self.is_reachable = false;
    }

    fn snapshot(&self, vars: &[VarId]) -> Vec<ValueId> {
        vars.iter().map(|var| self.current[var.0 as usize]).collect()
    }

    fn merge(&mut self, vars: &[VarId], arrivals: &[Vec<ValueId>]) {
        self.is_reachable = !arrivals.is_empty();
        for (position, &var) in vars.iter().enumerate() {
            self.define(var, arrivals.iter().map(|values| values[position]).collect(), true);
        }
    }

    fn define(&mut self, var: VarId, operands: Vec<ValueId>, is_merge: bool) -> ValueId {
        self.current[var.0 as usize] = self.values.len();
        self.values.push(Value { operands, is_merge });
        self.values.len() - 1
    }
}

/// Disjoint sets of values, each known by its least member.
struct Webs(Vec<ValueId>);

impl Webs {
    fn find(&mut self, mut value: ValueId) -> ValueId {
        while self.0[value] != value {
            self.0[value] = self.0[self.0[value]];
            value = self.0[value];
        }
        value
    }

    fn join(&mut self, a: ValueId, b: ValueId) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }
}

struct Renamer<'a> {
    program: &'a mut Program,
    params: BTreeSet<VarId>,
    webs: Webs,
    is_live: Vec<bool>,
    assigned_webs: BTreeSet<ValueId>,
    reads: std::vec::IntoIter<ValueId>,
    writes: std::vec::IntoIter<ValueId>,
    names: BTreeMap<ValueId, VarId>,
    /// The variables that some web has kept.
    kept: BTreeSet<VarId>,
    /// First values of the webs that reach back to the function's start.
    initialisers: Block,
}

impl<'a> Renamer<'a> {
    fn new(program: &'a mut Program, flow: Flow, params: BTreeSet<VarId>) -> Self {
        let Flow { values, reads, writes, mut needed, .. } = flow;
        let mut webs = Webs((0..values.len()).collect());
        let mut is_live = vec![false; values.len()];
        while let Some(value) = needed.pop() {
            if !std::mem::replace(&mut is_live[value], true) {
                needed.extend(&values[value].operands);
                if values[value].is_merge {
                    values[value].operands.iter().for_each(|operand| webs.join(value, *operand));
                }
            }
        }
        Renamer {
            program,
            kept: params.clone(),
            params,
            assigned_webs: writes.iter().map(|value| webs.find(*value)).collect(),
            webs,
            is_live,
            reads: reads.into_iter(),
            writes: writes.into_iter(),
            names: BTreeMap::new(),
            initialisers: Block::new(),
        }
    }

    fn body(mut self, body: Block) -> Block {
        let body = self.block(body);
        self.initialisers.extend(body);
        self.initialisers
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::with_capacity(block.len());
        for mut stmt in block {
            let written: Vec<ValueId> = self.writes.by_ref().take(stmt.defined_vars().len()).collect();
            let is_live = written.iter().all(|value| self.is_live[*value]);
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| {
                    let (old, value) = (part.as_var()?, self.reads.next()?);
                    let new = if is_live { self.name(old, value) } else { old };
                    (new != old).then(|| Expr::new(ExprKind::Var(new), part.ty(), part.loc()))
                });
            }
            if !is_live {
                continue;
            }
            let defined = match &mut stmt.kind {
                StmtKind::Assign(var, _) | StmtKind::For(For { var, .. }) => std::slice::from_mut(var),
                StmtKind::Call { results, .. } => results,
                _ => &mut [],
            };
            defined.iter_mut().zip(written).for_each(|(var, value)| *var = self.name(*var, value));
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(take(inner)));
            out.push(stmt);
        }
        out
    }

    /// The variable of the web that holds this value of `var`.
    fn name(&mut self, var: VarId, value: ValueId) -> VarId {
        let web = self.webs.find(value);
        if let Some(name) = self.names.get(&web) {
            return *name;
        }
        let (starts_on_entry, is_param) = (web == var.0 as usize, self.params.contains(&var));
        let ty = self.program[var].ty;
        let is_unchanged_param = is_param && starts_on_entry && !self.assigned_webs.contains(&web);
        let name =
            if is_unchanged_param || self.kept.insert(var) { var } else { self.program.new_var_like(var) };
        if starts_on_entry && !is_unchanged_param {
            let first = if is_param { self.program.read(var) } else { Expr::zero(ty) };
            self.initialisers.push(Stmt::assign(name, first, Loc::NONE));
        }
        self.names.insert(web, name);
        name
    }
}

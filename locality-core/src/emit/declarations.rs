//! Where variables are declared: in the innermost block that holds all their uses.

use std::collections::{BTreeMap, HashMap};

use super::uses::{Uses, is_outlined};
use crate::ir::{Binding, Program, Stmt, StmtKind, VarId};

/// Where the variables of one C function are declared. A counted loop declares its own.
#[derive(Default)]
pub struct Declarations {
    /// By the address of the statement that they stand before.
    before: HashMap<*const Stmt, Vec<VarId>>,
}

impl Declarations {
    pub fn new(program: &Program, body: &[Stmt], params: &[Binding], shared: &Uses) -> Declarations {
        let mut scan = Scan { program, shared, path: Vec::new(), loops: Vec::new(), homes: BTreeMap::new() };
        scan.block(body);
        let mut declarations = Declarations::default();
        for (var, path) in scan.homes {
            if params.contains(&Binding::Var(var)) {
                continue;
            }
            // A variable that its block does not start by assigning may keep its value around a loop.
            let (_, first) = path[path.len() - 1];
            let is_fresh = first.defined_vars().contains(&var) && !first.exprs().iter().any(|e| e.uses(var));
            let home = if is_fresh { first } else { path[0].1 };
            declarations.before.entry(home).or_default().push(var);
        }
        declarations
    }

    pub fn take_before(&mut self, stmt: &Stmt) -> Vec<VarId> {
        self.before.remove(&std::ptr::from_ref(stmt)).unwrap_or_default()
    }
}

/// Nested blocks, each with the statement in it that leads inward.
type Path<'a> = Vec<(*const Stmt, &'a Stmt)>;

struct Scan<'a> {
    program: &'a Program,
    shared: &'a Uses,
    path: Path<'a>,
    loops: Vec<VarId>,
    /// The way to each variable's first use, as far as the innermost block that holds all its uses.
    homes: BTreeMap<VarId, Path<'a>>,
}

impl<'a> Scan<'a> {
    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            self.path.push((block.as_ptr(), stmt));
            self.stmt(stmt);
            self.path.pop();
        }
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| part.as_var().into_iter().for_each(|var| self.mention(var)));
        }
        match &stmt.kind {
            StmtKind::For(counted) if is_outlined(counted) => {
                let outside = Uses::outside(self.program, &counted.body, &[Binding::Var(counted.var)]);
                outside.vars.into_iter().for_each(|var| self.mention(var));
            }
            StmtKind::For(counted) => {
                self.loops.push(counted.var);
                self.block(&counted.body);
                self.loops.pop();
            }
            kind => {
                if matches!(kind, StmtKind::Call { .. }) {
                    self.shared.vars.iter().for_each(|var| self.mention(*var));
                }
                stmt.defined_vars().iter().for_each(|var| self.mention(*var));
                stmt.blocks().into_iter().for_each(|inner| self.block(inner));
            }
        }
    }

    fn mention(&mut self, var: VarId) {
        if !self.loops.contains(&var) {
            let home = self.homes.entry(var).or_insert_with(|| self.path.clone());
            let common = home.iter().zip(&self.path).take_while(|(a, b)| a.0 == b.0).count();
            home.truncate(common);
        }
    }
}

//! `static` variables of a function that carry nothing from one call to the next, as in the output
//! of f2c. They become ordinary locals.

use std::collections::{BTreeMap, BTreeSet};

use super::names::Symbol;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Place, Storage, Value};
use crate::diagnostic::Result;
use crate::ir::{Expr, FunctionId, Label, Loc, Program, Stmt, StmtKind, falls_through, walk_stmts};

pub struct StaticLocal<'a> {
    name: &'a str,
    declared_at: Loc,
    /// The variable, or else the address of its memory.
    mention: Expr,
}

impl<'a> Lowerer<'a> {
    /// A returned pointer could show that all calls share the object.
    pub fn may_be_static_local(&self, ty: &Ty) -> bool {
        self.handled.is_none()
            && !self.frame.scopes.is_empty()
            && ty.single().is_some()
            && !self.holds_pointers(&self.frame.result)
    }

    /// It lives from the start of its function, wherever it is declared.
    pub fn declare_static_local(&mut self, name: &'a str, ty: &Ty) -> Result<()> {
        let zero = Value::single(Expr::zero(ty.single().expect("the type was tested")), ty);
        let ((), mut start) = self.nested(|this| this.define(name, ty, zero))?;
        // Only its storage is wanted, and no first value.
        start.pop();
        self.frame.jumps.zeroing.extend(start);
        let mention = match self.find(name)? {
            Some(Symbol::Object(Place { storage: Storage::Var(var), .. })) => self.read(var),
            Some(Symbol::Object(Place { storage: Storage::Memory(address), .. })) => address,
            _ => unreachable!("it was just defined"),
        };
        self.static_locals.push(StaticLocal { name, declared_at: self.frame.loc, mention });
        Ok(())
    }

    /// Refuses each one that may be used before it is assigned.
    pub fn check_static_locals(&self) -> Result<()> {
        let mut errors = Vec::new();
        for local in &self.static_locals {
            for (id, function) in (0..).map(FunctionId).zip(&self.program.functions) {
                let (program, exits) = (&self.program, BTreeMap::new());
                let mut flow =
                    Flow { program, function: id, mention: &local.mention, exits, unset_use: None };
                flow.block(&function.body, false);
                errors
                    .extend(flow.unset_use.map(|at| self.mutable_global(local.name, at, local.declared_at)));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

/// Follows whether one object is sure to hold a value that this call of its function gave it.
struct Flow<'p> {
    program: &'p Program,
    function: FunctionId,
    mention: &'p Expr,
    /// Whether it does at every exit to each label.
    exits: BTreeMap<Label, bool>,
    unset_use: Option<Loc>,
}

impl Flow<'_> {
    fn block(&mut self, block: &[Stmt], is_set: bool) -> bool {
        block.iter().fold(is_set, |is_set, stmt| self.stmt(stmt, is_set)) || !falls_through(block)
    }

    fn stmt(&mut self, stmt: &Stmt, is_set: bool) -> bool {
        let (used, sets) = match &stmt.kind {
            StmtKind::Assign(var, value) => (vec![value], self.mention.as_var() == Some(*var)),
            StmtKind::StoreThrough { pointer, value }
                if pointer == self.mention && pointer.as_var().is_none() =>
            {
                (vec![value], true)
            }
            _ => (stmt.exprs(), false),
        };
        if !is_set && used.iter().any(|expr| expr.contains(&mut |part| part == self.mention)) {
            self.unset_use.get_or_insert(stmt.loc);
        }
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => self.block(then, is_set) & self.block(otherwise, is_set),
            StmtKind::Loop(body) => {
                // A recursive call late in the body unsets it for the next iteration.
                let is_kept = self.block(body, is_set);
                if is_set && !is_kept {
                    self.block(body, false);
                }
                true
            }
            StmtKind::Labelled(label, body) => {
                self.block(body, is_set) & self.exits.remove(label).unwrap_or(true)
            }
            StmtKind::Exit(label) => {
                *self.exits.entry(*label).or_insert(true) &= is_set;
                true
            }
            StmtKind::Call { function, .. } => is_set && !self.recurses_through(*function),
            _ => is_set || sets,
        }
    }

    fn recurses_through(&self, callee: FunctionId) -> bool {
        let (mut reached, mut waiting) = (BTreeSet::from([callee]), vec![callee]);
        while let Some(next) = waiting.pop() {
            walk_stmts(&self.program[next].body, &mut |stmt| match stmt.kind {
                StmtKind::Call { function, .. } if reached.insert(function) => waiting.push(function),
                _ => {}
            });
        }
        reached.contains(&self.function)
    }
}

//! Which variables may still be read.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Label, Program, Site, Stmt, StmtKind, VarId, Vars, assigned_scalars, walk_stmts};

/// Goes backward through code. It knows what is live at the end of each labelled block around it.
#[derive(Clone, Default)]
pub struct Liveness {
    at_labels: BTreeMap<Label, Vars>,
    /// What is live at any other label.
    outside: Vars,
}

impl Liveness {
    pub fn leaving_to(outside: &Vars) -> Liveness {
        Liveness { at_labels: BTreeMap::new(), outside: outside.clone() }
    }

    /// Turns what is live after `stmt` into what is live before it.
    pub fn step_back(&mut self, stmt: &Stmt, live: &mut Vars) {
        match &stmt.kind {
            StmtKind::Exit(label) => *live = self.at_labels.get(label).unwrap_or(&self.outside).clone(),
            StmtKind::Return(_) => live.clear(),
            StmtKind::If { then, otherwise, .. } => {
                let other = self.before(otherwise, live.clone());
                *live = self.before(then, std::mem::take(live));
                live.extend(other);
            }
            StmtKind::Labelled(label, body) => {
                self.at_labels.insert(*label, live.clone());
                *live = self.before(body, std::mem::take(live));
            }
            StmtKind::Loop(body) => *live = self.before(body, Vars::new()),
            StmtKind::For(counted) => {
                let own = self.before(&counted.body, Vars::new());
                live.extend(own.into_iter().filter(|var| *var != counted.var));
            }
            _ => stmt.defined_vars().iter().for_each(|var| _ = live.remove(var)),
        }
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| live.extend(part.as_var())));
    }

    pub fn before(&mut self, block: &[Stmt], mut live: Vars) -> Vars {
        block.iter().rev().for_each(|stmt| self.step_back(stmt, &mut live));
        live
    }

    /// What is live where jumps out of `block` land.
    fn at_exits(&self, block: &[Stmt]) -> Vars {
        let (mut own, mut live) = (BTreeSet::new(), Vars::new());
        walk_stmts(block, &mut |stmt| match &stmt.kind {
            StmtKind::Labelled(label, _) => _ = own.insert(*label),
            StmtKind::Exit(label) if !own.contains(label) => {
                live.extend(self.at_labels.get(label).unwrap_or(&self.outside))
            }
            _ => {}
        });
        live
    }

    /// What is live at the end of each block of `stmt`, given what is live after it.
    pub fn enter(&mut self, stmt: &Stmt, after: &Vars) -> Vars {
        match &stmt.kind {
            StmtKind::Loop(body) => self.before(body, Vars::new()),
            StmtKind::For(counted) => after | &self.before(&counted.body, Vars::new()),
            StmtKind::Labelled(label, _) => {
                self.at_labels.insert(*label, after.clone());
                after.clone()
            }
            _ => after.clone(),
        }
    }
}

/// The variables that `block` may read before it assigns them.
pub fn exposed(block: &[Stmt]) -> Vars {
    Liveness::default().before(block, Vars::new())
}

/// The variables that one run through `block` may hand to the next.
pub fn carried_vars(block: &[Stmt]) -> Vars {
    &exposed(block) & &assigned_scalars(block)
}

/// The variables that every run through `block` assigns, if it has no exits.
pub fn always_assigned(block: &[Stmt]) -> Vars {
    let own = |stmt: &Stmt| match &stmt.kind {
        StmtKind::If { then, otherwise, .. } => &always_assigned(then) & &always_assigned(otherwise),
        StmtKind::For(_) => Vars::new(),
        _ => stmt.defined_vars().iter().copied().collect(),
    };
    block.iter().flat_map(own).collect()
}

/// For each counted loop among or inside these statements, by its variable, the variables that each
/// iteration has to itself: it assigns them before it reads them, and nothing reads them afterwards.
pub fn private_in_loops(program: &Program, site: &Site) -> BTreeMap<VarId, Vars> {
    fn visit(block: &[Stmt], mut live: Vars, liveness: &mut Liveness, found: &mut BTreeMap<VarId, Vars>) {
        for stmt in block.iter().rev() {
            if !stmt.blocks().is_empty() {
                let inside = liveness.enter(stmt, &live);
                if let Some(own) = stmt.as_loop() {
                    let shared = &inside | &liveness.at_exits(&own.body);
                    found.insert(own.var, &assigned_scalars(&own.body) - &shared);
                }
                stmt.blocks().into_iter().for_each(|inner| visit(inner, inside.clone(), liveness, found));
            }
            liveness.step_back(stmt, &mut live);
        }
    }
    let (mut liveness, mut live, mut found) = (Liveness::default(), Vars::new(), BTreeMap::new());
    let rest = |site: &Site| &site.and_rest(program).stmts(program)[site.range().len()..];
    for (outer, _) in site.ancestors() {
        let after = liveness.before(rest(&outer), live);
        live = liveness.enter(outer.stmt(program), &after);
    }
    visit(site.stmts(program), liveness.before(rest(site), live), &mut liveness, &mut found);
    found
}

/// The same for the one loop at `site`.
pub fn private_vars(program: &Program, site: &Site) -> Vars {
    private_in_loops(program, site).remove(&site.counted(program).var).unwrap_or_default()
}

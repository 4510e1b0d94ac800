//! Finds the values that every iteration of a loop works out alike.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cost::{SLOW, slowest_operation};
use crate::analysis::effects::{is_invariant, is_scalar_arithmetic};
use crate::analysis::liveness::private_in_loops;
use crate::ir::{
    Access, BufferId, Expr, ExprKind, Program, Site, Stmt, StmtKind, VarId, Vars, assigned_vars,
    stored_buffers,
};

/// What an invariant value is made of.
#[derive(Clone, Default, PartialEq)]
pub struct Sources {
    /// The inner loops that it changes with.
    pub loops: BTreeSet<VarId>,
    /// The variables of the loop's body that it needs.
    pub vars: BTreeSet<VarId>,
    /// Of its slowest operation. A recurrence or a load with a long stride holds up a vector loop as a
    /// square root does.
    pub cost: f64,
}

impl Sources {
    fn add(&mut self, other: &Sources) {
        self.loops.extend(&other.loops);
        self.vars.extend(&other.vars);
        self.cost = self.cost.max(other.cost);
    }
}

pub struct Invariants<'a> {
    program: &'a Program,
    nest: &'a Site,
    stored: BTreeSet<BufferId>,
    /// Whether each statement outside a branch runs in every iteration of its loops.
    is_plain: bool,
    /// Each variable that the loop assigns, with its sources if it is invariant.
    vars: BTreeMap<VarId, Option<Sources>>,
}

impl<'a> Invariants<'a> {
    pub fn of(program: &'a Program, nest: &'a Site) -> Self {
        let stmts = nest.stmts(program);
        let vars = assigned_vars(stmts).into_iter().map(|var| (var, None)).collect();
        let (stored, is_plain) = (stored_buffers(stmts), is_scalar_arithmetic(stmts));
        let mut invariant = Invariants { program, nest, stored, is_plain, vars };
        for counted in nest.body(program).loops(program).iter().map(|site| site.counted(program)) {
            let is_fixed = |bound: &Expr| is_invariant(bound, stmts) && !bound.may_fail();
            if counted.step == 1 && is_fixed(&counted.start) && is_fixed(&counted.end) {
                invariant
                    .vars
                    .insert(counted.var, Some(Sources { loops: [counted.var].into(), ..Sources::default() }));
            }
        }
        invariant.follow_assignments();
        invariant
    }

    /// Takes each variable to be invariant until one of its assignments shows otherwise.
    fn follow_assignments(&mut self) {
        let program = self.program;
        let mut assignments: BTreeMap<VarId, Vec<Site>> = BTreeMap::new();
        let is_assignment =
            |stmt: &Stmt| !matches!(stmt.kind, StmtKind::For(_)) && !stmt.defined_vars().is_empty();
        for site in self.nest.search(program, &is_assignment) {
            site.stmt(program)
                .defined_vars()
                .iter()
                .for_each(|var| assignments.entry(*var).or_default().push(site.clone()));
        }
        let private = private_in_loops(program, self.nest);
        self.vars.extend(assignments.keys().map(|var| (*var, Some(Sources::default()))));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (var, sites) in &assignments {
                let sources = self.assigned(*var, sites, &private);
                has_changed |= self.vars.insert(*var, sources.clone()) != Some(sources);
            }
        }
    }

    /// A temporary follows from its one value. Any other variable needs all that leads up to it.
    fn assigned(&self, var: VarId, sites: &[Site], private: &BTreeMap<VarId, Vars>) -> Option<Sources> {
        let program = self.program;
        let is_private = |outer: &Site| private[&outer.counted(program).var].contains(&var);
        let mut all = self.vars[&var].clone().filter(|_| is_private(self.nest))?;
        all.vars.insert(var);
        for site in sites {
            let StmtKind::Assign(_, value) = &site.stmt(program).kind else { return None };
            all.add(&self.at(site, value)?);
            let is_temporary = site.outer_loops(program).last().is_some_and(is_private);
            if sites.len() > 1 || !is_temporary {
                all.add(&self.all_loops(site)?);
            }
            if !is_temporary && value.scalar().is_float() {
                all.cost = all.cost.max(SLOW);
            }
        }
        Some(all)
    }

    /// The sources of a value that the statement at `site` always computes, if it is invariant.
    pub fn at(&self, site: &Site, value: &Expr) -> Option<Sources> {
        let mut sources = self.sources(value)?;
        if value.may_fail() {
            sources.add(&self.all_loops(site).filter(|_| self.is_plain)?);
        }
        Some(sources)
    }

    /// The loops around `site`, if they are invariant and no branch is among them.
    fn all_loops(&self, site: &Site) -> Option<Sources> {
        let (body, mut all) = (self.nest.body(self.program), Sources::default());
        for (outer, _) in site.ancestors().filter(|(outer, _)| body.holds(outer)) {
            all.add(self.vars[&outer.as_loop(self.program)?.var].as_ref()?);
        }
        Some(all)
    }

    fn sources(&self, value: &Expr) -> Option<Sources> {
        let mut all = Sources::default();
        let varies = value.contains(&mut |part| match part.kind() {
            _ if part.ty().is_vector() => true,
            ExprKind::Var(var) => {
                self.vars.get(var).is_some_and(|own| own.as_ref().map(|own| all.add(own)).is_none())
            }
            ExprKind::Load(buffer, _) => self.stored.iter().any(|own| self.program.may_alias(*own, *buffer)),
            kind => matches!(kind, ExprKind::Begin(_) | ExprKind::End(_) | ExprKind::Present(_)),
        });
        all.cost = all.cost.max(cost(value, &all.loops));
        (!varies).then_some(all)
    }

    /// Whether the statement only assigns an invariant variable.
    pub fn sets(&self, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Assign(var, _) if self.vars[&var].is_some())
    }
}

fn cost(value: &Expr, loops: &BTreeSet<VarId>) -> f64 {
    let is_strided = |load: &Access| loops.iter().any(|var| load.stride(*var).is_far());
    slowest_operation(value).max(if value.loads().iter().any(is_strided) { SLOW } else { 0.0 })
}

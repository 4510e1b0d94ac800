//! The accesses of some statements, each with the loops and conditions around it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::guard::has_long_bounds;
use super::{Guard, Place, Reference};
use crate::analysis::facts::Facts;
use crate::analysis::liveness::private_in_loops;
use crate::analysis::reduction::reduction;
use crate::ir::{
    BinaryOp, BufferId, BufferKind, Expr, ExprKind, Label, Loc, Program, Site, Stmt, StmtKind, VarId,
    assigned_vars, walk_stmts,
};

/// A statement whose place in the order no dependence describes.
#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub loc: Loc,
    pub what: &'static str,
    /// It may touch memory that no access shows.
    pub hides_accesses: bool,
}

/// Some statements, as the tests for dependences see them.
pub struct Region<'p> {
    pub program: &'p Program,
    pub site: Site,
    /// In program order, and only of places that the region writes.
    pub accesses: Vec<Reference>,
    pub obstacles: Vec<Barrier>,
    pub(super) outer: Vec<Guard>,
    /// What is known on entering the region.
    pub(super) facts: Facts,
    pub(super) varying: BTreeSet<VarId>,
    written: BTreeSet<BufferId>,
    guards: Arc<Vec<Guard>>,
    labels: Vec<Label>,
}

impl<'p> Region<'p> {
    /// The accesses to memory and to variables.
    pub fn of(program: &'p Program, site: &Site) -> Region<'p> {
        let mut region = Region::of_memory(program, site, &Facts::at_entry(program));
        let private = private_in_loops(program, site);
        for at in 0..region.accesses.len() {
            let access = &region.accesses[at];
            region.accesses[at].private_depth = match access.place {
                Place::Var(var) => {
                    access.loops.iter().rposition(|own| private[own].contains(&var)).map_or(0, |at| at + 1)
                }
                Place::Buffer(buffer) => region.allocation_depth(buffer, access),
            };
        }
        region
    }

    /// The same, but with nothing taken as private, which saves a pass over the whole function.
    pub(super) fn of_memory(program: &'p Program, site: &Site, at_entry: &Facts) -> Region<'p> {
        let (outer, mut facts) = (Guard::around(program, site), at_entry.clone());
        outer.iter().for_each(|guard| guard.add_to(&mut facts));
        let mut written = BTreeSet::new();
        walk_stmts(site.stmts(program), &mut |stmt| {
            if let StmtKind::Store { buffer, .. }
            | StmtKind::Allocate { buffer, .. }
            | StmtKind::Free(buffer) = stmt.kind
            {
                written.insert(buffer);
            }
        });
        let varying = assigned_vars(site.stmts(program));
        let (accesses, obstacles, guards, labels) = Default::default();
        let mut region = Region {
            program,
            site: site.clone(),
            accesses,
            obstacles,
            outer,
            facts,
            varying,
            written,
            guards,
            labels,
        };
        region.block(site);
        region.drop_tile_loops();
        region
    }

    /// Forgets the loops around the region that have long bounds and are in no subscript. These count
    /// tiles: they say little, and take isl most of its time.
    fn drop_tile_loops(&mut self) {
        let offsets = || self.accesses.iter().filter_map(|access| access.offset.as_ref());
        let is_used = |var: VarId| offsets().any(|offset| offset.uses(var));
        self.outer.retain(|guard| !matches!(guard, Guard::Loop(counted) if has_long_bounds(counted) && !is_used(counted.var)));
    }

    /// Whether `expr` has one value throughout, and may be computed anywhere in the region.
    pub fn is_fixed(&self, expr: &Expr) -> bool {
        self.is_function_of(expr, &[])
    }

    /// Whether `expr` is fixed but for these loop variables.
    pub fn is_function_of(&self, expr: &Expr, loops: &[VarId]) -> bool {
        let varies = |var: VarId| self.varying.contains(&var) && !loops.contains(&var);
        self.facts.is_stable(expr) && !expr.contains(&mut |part| part.as_var().is_some_and(varies))
    }

    /// The ordered pairs of accesses that may touch one place, where one is a write.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = || 0..self.accesses.len();
        all().flat_map(move |a| all().map(move |b| (a, b))).filter(|&(a, b)| {
            let (a, b) = (&self.accesses[a], &self.accesses[b]);
            (a.is_write || b.is_write) && self.may_share(a.place, b.place)
        })
    }

    pub(super) fn may_share(&self, a: Place, b: Place) -> bool {
        match (a, b) {
            (Place::Buffer(a), Place::Buffer(b)) if a != b => {
                let is_alias = |buffer: BufferId| matches!(self.program[buffer].kind, BufferKind::Alias(_));
                (is_alias(a) || is_alias(b)) && self.program.may_alias(a, b)
            }
            _ => a == b,
        }
    }

    /// How many loops of the region surround the `Allocate` that `access` follows, if the storage
    /// cannot outlive an iteration of theirs.
    fn allocation_depth(&self, buffer: BufferId, access: &Reference) -> usize {
        let program = self.program;
        if !matches!(program[buffer].kind, BufferKind::Local | BufferKind::Heap) {
            return 0;
        }
        let allocates =
            |stmt: &Stmt| matches!(stmt.kind, StmtKind::Allocate { buffer: own, .. } if own == buffer);
        let body = Site::body_of(program, self.site.function());
        let scopes: Vec<Site> =
            body.search(program, &allocates).iter().map(|site| site.and_rest(program)).collect();
        let mentions = body.search(program, &|stmt| mentions(stmt, buffer));
        let is_shared = mentions.iter().any(|site| !scopes.iter().any(|scope| scope.holds(site)))
            || program.is_aliased(buffer);
        let scope = scopes.iter().rfind(|scope| self.site.holds(scope) && scope.holds(&access.site));
        scope.filter(|_| !is_shared).map_or(0, |scope| self.site.loops_around(scope, program).len())
    }

    fn block(&mut self, block: &Site) {
        for (site, stmt) in block.each().zip(block.stmts(self.program)) {
            let first = self.accesses.len();
            stmt.exprs().into_iter().for_each(|expr| self.reads(expr, &site, stmt.loc, first));
            self.effects(stmt, &site);
            if let Some(op) = reduction(stmt, self.program)
                && let [reads @ .., write] = &mut self.accesses[first..]
            {
                let own =
                    reads.iter_mut().filter(|read| read.place == write.place && read.offset == write.offset);
                own.for_each(|read| read.reduction = Some(op));
                write.reduction = Some(op);
            }
            let labels = self.labels.len();
            if let StmtKind::Labelled(label, _) = stmt.kind {
                self.labels.push(label);
            }
            for inner in 0..stmt.blocks().len() {
                self.within(Guard::of(stmt, inner), |region| {
                    region.block(&site.block(region.program, inner))
                });
            }
            self.labels.truncate(labels);
        }
    }

    fn within(&mut self, guard: Option<Guard>, visit: impl FnOnce(&mut Self)) {
        let before = self.guards.clone();
        if let Some(guard) = guard {
            Arc::make_mut(&mut self.guards).push(guard);
        }
        visit(self);
        self.guards = before;
    }

    fn effects(&mut self, stmt: &Stmt, site: &Site) {
        let mut obstacle =
            |what, hides_accesses| self.obstacles.push(Barrier { loc: stmt.loc, what, hides_accesses });
        match &stmt.kind {
            StmtKind::Check(..) => obstacle("a run-time check", false),
            StmtKind::Return(_) => obstacle("a `return`", false),
            StmtKind::Exit(label) if !self.labels.contains(label) => {
                obstacle("a jump out of the loop", false)
            }
            StmtKind::Print { .. } => obstacle("printing", true),
            StmtKind::Bind { .. } => obstacle("a pointer that moves to another buffer", true),
            StmtKind::Call { .. } | StmtKind::CallOriginal => obstacle("a call", true),
            StmtKind::Assign(var, _) => self.push(Place::Var(*var), None, true, site, stmt.loc),
            StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) => {
                self.push(Place::Buffer(*buffer), None, true, site, stmt.loc);
            }
            StmtKind::Store { buffer, offset, value, .. } => {
                for offset in lane_offsets(offset, value) {
                    self.push(Place::Buffer(*buffer), offset, true, site, stmt.loc);
                }
            }
            _ => {}
        }
    }

    /// `first` is the first access of the statement, from which repeats are left out.
    fn reads(&mut self, expr: &Expr, site: &Site, loc: Loc, first: usize) {
        let lazily = |region: &mut Self, condition: Expr, operand: &Expr| {
            region.within(Some(Guard::When(condition)), |region| region.reads(operand, site, loc, first));
        };
        match expr.kind() {
            ExprKind::Select(condition, then, otherwise) if !condition.ty().is_vector() => {
                self.reads(condition, site, loc, first);
                lazily(self, condition.clone(), then);
                lazily(self, !condition.clone(), otherwise);
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)
                if expr.ty() == Expr::bool(true).ty() =>
            {
                self.reads(left, site, loc, first);
                lazily(self, if *op == BinaryOp::And { left.clone() } else { !left.clone() }, right);
            }
            _ => expr.for_each_operand(&mut |operand| self.reads(operand, site, loc, first)),
        }
        let (place, offsets) = match expr.kind() {
            ExprKind::Var(var)
                if self.varying.contains(var)
                    && !self.guards.iter().any(|guard| guard.counter() == Some(*var)) =>
            {
                (Place::Var(*var), vec![None])
            }
            ExprKind::Load(buffer, offset) if self.is_written(*buffer) => {
                (Place::Buffer(*buffer), lane_offsets(offset, expr))
            }
            _ => return,
        };
        for offset in offsets {
            let is_same = |old: &Reference| {
                old.place == place && old.offset == offset && Arc::ptr_eq(&old.guards, &self.guards)
            };
            if !self.accesses[first..].iter().any(is_same) {
                self.push(place, offset, false, site, expr.loc().or(loc));
            }
        }
    }

    fn is_written(&self, buffer: BufferId) -> bool {
        self.written.iter().any(|stored| self.may_share(Place::Buffer(*stored), Place::Buffer(buffer)))
    }

    fn push(&mut self, place: Place, offset: Option<Expr>, is_write: bool, site: &Site, loc: Loc) {
        self.accesses.push(Reference {
            place,
            offset,
            is_write,
            site: site.clone(),
            loc,
            loops: self.guards.iter().filter_map(Guard::counter).collect(),
            private_depth: 0,
            guards: self.guards.clone(),
            reduction: None,
        });
    }
}

/// The offset of each lane of `value`; one unknown offset for a gather or a scatter.
fn lane_offsets(offset: &Expr, value: &Expr) -> Vec<Option<Expr>> {
    match offset.ty().is_vector() {
        true => vec![None],
        false => (0..value.ty().lanes)
            .map(|lane| Some(offset.clone() + Expr::int(offset.scalar(), lane)))
            .collect(),
    }
}

fn mentions(stmt: &Stmt, wanted: BufferId) -> bool {
    stmt.kind == StmtKind::Free(wanted) || stmt.accesses().iter().any(|own| own.buffer == wanted)
}

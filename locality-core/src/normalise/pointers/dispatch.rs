//! Copies the code that goes through swapped or chosen pointers, once for each way that they can
//! be bound. Each copy then names its buffers, so that later stages know them to be distinct.
//!
//! ```text
//! p = flag ? a : b          =>   if flag  for i in 0..n  a[i] = 0
//! for i in 0..n  p[i] = 0        else     for i in 0..n  b[i] = 0
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::value::{number, number_in};
use crate::ir::{
    Block, BufferId, Expr, Label, Program, Stmt, StmtKind, VarId, any_stmt, count_stmts, loaded_buffers,
    stored_buffers, walk_stmts,
};
use crate::rewrite::{relabelled, versions};

const MOST_COPIES: usize = 4;
const MOST_COPIED_STATEMENTS: usize = 400;
/// Past this many ways to bind the aliases, nothing is copied.
const MOST_BINDINGS: usize = 64;

/// The target of each alias that has one.
type Targets = BTreeMap<BufferId, BufferId>;
type Bindings = BTreeSet<Targets>;

/// `identities` has the aliases that may be replaced by their targets.
pub fn dispatch(program: &mut Program, identities: &BTreeMap<BufferId, VarId>) {
    let body = take(program.body_mut());
    let mut flow = Flow::default();
    flow.block(&body, [Targets::new()].into());
    let (mut bound, mut rebound) = (BTreeSet::new(), BTreeMap::new());
    walk_stmts(&body, &mut |stmt| match stmt.kind {
        StmtKind::Bind { alias, .. } if !bound.insert(alias) => {
            rebound.extend(identities.get_key_value(&alias))
        }
        _ => {}
    });
    let new = (!flow.is_lost).then(|| Dispatcher { program, before: flow.before, rebound }.block(&body));
    *program.body_mut() = new.unwrap_or(body);
}

/// Finds how the aliases can be bound before each statement.
#[derive(Default)]
struct Flow {
    before: BTreeMap<*const Stmt, Bindings>,
    at_exits: BTreeMap<Label, Bindings>,
    is_lost: bool,
}

impl Flow {
    fn block(&mut self, block: &[Stmt], mut bindings: Bindings) -> Bindings {
        for stmt in block {
            self.is_lost |= bindings.len() > MOST_BINDINGS;
            if self.is_lost {
                return Bindings::new();
            }
            self.before.entry(stmt).or_default().extend(bindings.clone());
            bindings = self.stmt(stmt, bindings);
        }
        bindings
    }

    fn stmt(&mut self, stmt: &Stmt, mut bindings: Bindings) -> Bindings {
        match &stmt.kind {
            StmtKind::Bind { alias, target, .. } => {
                let bind = |mut binding: Targets| {
                    binding.insert(
                        *alias,
                        target.map_or(*alias, |target| *binding.get(&target).unwrap_or(&target)),
                    );
                    binding
                };
                bindings.into_iter().map(bind).collect()
            }
            StmtKind::If { then, otherwise, .. } => {
                &self.block(then, bindings.clone()) | &self.block(otherwise, bindings)
            }
            StmtKind::Labelled(label, body) => {
                &self.block(body, bindings) | &self.at_exits.remove(label).unwrap_or_default()
            }
            StmtKind::Exit(label) => {
                self.at_exits.entry(*label).or_default().append(&mut bindings);
                bindings
            }
            StmtKind::Return(_) => Bindings::new(),
            StmtKind::Loop(body) => {
                let mut seen = Bindings::new();
                while !bindings.is_empty() {
                    seen.extend(bindings.clone());
                    self.is_lost |= seen.len() > MOST_BINDINGS;
                    bindings = &self.block(body, bindings) - &seen;
                }
                bindings
            }
            _ => bindings,
        }
    }
}

struct Dispatcher<'a> {
    program: &'a mut Program,
    before: BTreeMap<*const Stmt, Bindings>,
    /// The aliases that are bound in several places, with their identities.
    rebound: BTreeMap<BufferId, VarId>,
}

impl Dispatcher<'_> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        let mut rest = block;
        while !rest.is_empty() {
            let (run, after) =
                rest.split_at(rest.iter().position(|stmt| self.rebinds(stmt)).unwrap_or(rest.len()));
            self.run(run, &mut out);
            if let Some(stmt) = after.first() {
                let mut copy = stmt.clone();
                copy.blocks_mut()
                    .into_iter()
                    .zip(stmt.blocks())
                    .for_each(|(new, old)| *new = self.block(old));
                out.push(copy);
            }
            rest = after.get(1..).unwrap_or_default();
        }
        out
    }

    /// Statements that rebind nothing. Those at either end that use no alias are left alone, so
    /// that a loop around them keeps its test and its step.
    fn run(&mut self, run: &[Stmt], out: &mut Block) {
        let uses = |stmt: &Stmt| !self.used(std::slice::from_ref(stmt)).is_empty();
        let (Some(first), Some(last)) = (run.iter().position(uses), run.iter().rposition(uses)) else {
            return out.extend_from_slice(run);
        };
        // Each copy of a loop starts its own counter.
        let starts_counter =
            |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Assign(var, value) if !value.uses(*var));
        let first = first - run[..first].iter().rev().take_while(starts_counter).count();
        out.extend_from_slice(&run[..first]);
        out.extend(self.copies(&run[first..=last]).unwrap_or_else(|| run[first..=last].to_vec()));
        out.extend_from_slice(&run[last + 1..]);
    }

    fn copies(&mut self, stmts: &[Stmt]) -> Option<Block> {
        let (used, loc) = (self.used(stmts), stmts[0].loc);
        let target = |binding: &Targets, alias: BufferId| {
            binding
                .get(&alias)
                .filter(|target| self.program.targets(alias).contains(target))
                .map(|it| (alias, *it))
        };
        let bindings = self.before.get(&stmts.as_ptr())?.iter();
        let bindings: Bindings = bindings
            .map(|all| used.iter().map(|alias| target(all, *alias)).collect())
            .collect::<Option<_>>()?;
        if bindings.len() > MOST_COPIES || count_stmts(stmts) > MOST_COPIED_STATEMENTS {
            return None;
        }
        let case = |binding: &Targets| {
            let binds = binding.iter().map(|(alias, target)| Stmt::bind(*alias, Some(*target), loc));
            let holds = binding.iter().map(|(alias, target)| {
                number_in(&self.program.read(self.rebound[alias])).equals(number(*target))
            });
            (Expr::all(holds), binds.chain(relabelled(self.program, stmts)).collect())
        };
        let mut cases: Vec<(Expr, Block)> = bindings.iter().map(case).collect();
        let (_, last) = cases.pop()?;
        Some(versions("the pointers are into these buffers", cases, last, loc))
    }

    fn rebinds(&self, stmt: &Stmt) -> bool {
        any_stmt(
            std::slice::from_ref(stmt),
            &mut |inner| matches!(inner.kind, StmtKind::Bind { alias, .. } if self.rebound.contains_key(&alias)),
        )
    }

    fn used(&self, stmts: &[Stmt]) -> BTreeSet<BufferId> {
        let mut used = &loaded_buffers(stmts) | &stored_buffers(stmts);
        used.retain(|buffer| self.rebound.contains_key(buffer));
        used
    }
}

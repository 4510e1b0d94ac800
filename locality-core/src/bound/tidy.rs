//! Clears away what the proofs have made dead, and names the loops.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Block, Label, Program, Stmt, StmtKind, VarId, exits_to, walk_stmts};

pub fn tidy(program: &mut Program) {
    program.edit_bodies(|_, body| remove_dead_code(body));
    let mut loops = Vec::new();
    for function in &program.functions {
        walk_stmts(&function.body, &mut |stmt| {
            if let StmtKind::For(counted) = &stmt.kind {
                loops.push(counted.var);
            }
        });
    }
    let mut seen: BTreeMap<String, u32> = BTreeMap::new();
    for var in loops {
        let count = seen.entry(program[var].name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            program[var].name += &format!(".{count}");
        }
    }
}

/// Drops assignments that nothing reads, and the branches, counted loops and labels left idle.
pub fn remove_dead_code(block: Block) -> Block {
    // An empty branch may have been the last reader of a variable.
    let mut block = block;
    for _ in 0..2 {
        let mut sweeper = Sweeper { useful: useful_vars(&block), at_label: BTreeMap::new() };
        block = sweeper.block(block, &mut Live::new());
    }
    block
}

type Live = BTreeSet<VarId>;

fn add_reads(stmt: &Stmt, live: &mut Live) {
    stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| live.extend(part.as_var())));
}

/// The variables that reach anything but assignments, which leaves out counters that feed only
/// themselves.
fn useful_vars(block: &[Stmt]) -> Live {
    let (mut useful, mut sources) = (Live::new(), BTreeMap::<VarId, Live>::new());
    walk_stmts(block, &mut |stmt| match stmt.kind {
        StmtKind::Assign(var, _) => add_reads(stmt, sources.entry(var).or_default()),
        _ => add_reads(stmt, &mut useful),
    });
    let mut work: Vec<VarId> = useful.iter().copied().collect();
    while let Some(var) = work.pop() {
        work.extend(sources.remove(&var).into_iter().flatten().filter(|source| useful.insert(*source)));
    }
    useful
}

struct Sweeper {
    useful: Live,
    at_label: BTreeMap<Label, Live>,
}

impl Sweeper {
    /// Goes backward: `live` holds after the block on the way in, and before it on the way out.
    fn block(&mut self, block: Block, live: &mut Live) -> Block {
        let mut out = Block::new();
        for mut stmt in block.into_iter().rev() {
            match &mut stmt.kind {
                StmtKind::Assign(var, _) if !live.remove(var) => continue,
                StmtKind::Exit(label) => live.clone_from(&self.at_label[label]),
                StmtKind::Return(_) => live.clear(),
                StmtKind::If { then, otherwise, .. } => {
                    let mut other = live.clone();
                    *then = self.block(std::mem::take(then), live);
                    *otherwise = self.block(std::mem::take(otherwise), &mut other);
                    live.extend(other);
                    if then.is_empty() && otherwise.is_empty() {
                        continue;
                    }
                }
                StmtKind::Labelled(label, body) => {
                    self.at_label.insert(*label, live.clone());
                    if body.last().is_some_and(|last| last.kind == StmtKind::Exit(*label)) {
                        body.pop();
                    }
                    *body = self.block(std::mem::take(body), live);
                    if !exits_to(body, *label) {
                        out.extend(body.drain(..).rev());
                        continue;
                    }
                }
                StmtKind::Loop(body) => *body = self.loop_body(std::mem::take(body), live),
                StmtKind::For(counted) => {
                    counted.body = self.loop_body(std::mem::take(&mut counted.body), live);
                    if counted.body.is_empty() {
                        continue;
                    }
                }
                _ => {}
            }
            add_reads(&stmt, live);
            out.push(stmt);
        }
        out.reverse();
        out
    }

    fn loop_body(&mut self, body: Block, live: &mut Live) -> Block {
        self.add_exposed_reads(&body, &mut Live::new(), live);
        let mut inside = live.clone();
        let body = self.block(body, &mut inside);
        live.extend(inside);
        body
    }

    /// Adds what a block may read before it has assigned it, there or after an exit.
    fn add_exposed_reads(&self, block: &[Stmt], assigned: &mut Live, exposed: &mut Live) {
        for stmt in block {
            let mut reads = Live::new();
            match &stmt.kind {
                StmtKind::Assign(var, _) if !self.useful.contains(var) => continue,
                StmtKind::Exit(label) => reads.extend(self.at_label.get(label).into_iter().flatten()),
                _ => add_reads(stmt, &mut reads),
            }
            exposed.extend(reads.difference(assigned));
            assigned.extend(stmt.defined_vars());
            stmt.blocks()
                .into_iter()
                .for_each(|inner| self.add_exposed_reads(inner, &mut assigned.clone(), exposed));
        }
    }
}

//! Keeps the names of loops distinct, and unrelated uses of a variable apart.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::dependence::{Site, Webs, assigned_scalars};
use crate::ir::{Block, Program, Scalar, Stmt, StmtKind, VarId, rewrite_stmts, substitute, walk_stmts};

/// Of the loops with one name, the first with the highest rank keeps it. The others get a variable
/// of their own, with a number in its name.
pub(super) fn name_loops<Rank: Ord>(program: &mut Program, rank: &dyn Fn(&Program, &Site) -> Rank) {
    let loops = Site::everything(program).loops(program);
    let mut keepers: BTreeMap<String, (Rank, &Site)> = BTreeMap::new();
    for site in &loops {
        let own = rank(program, site);
        if keepers.get(site.name(program)).is_none_or(|(best, _)| own > *best) {
            keepers.insert(site.name(program).to_owned(), (own, site));
        }
    }
    for site in &loops {
        if keepers[site.name(program)].1 != site {
            let var = program.new_var(unused_name(program, site.name(program)), Scalar::Index);
            let value = program.read(var);
            let counted = site.counted_mut(program);
            substitute(&mut counted.body, std::mem::replace(&mut counted.var, var), &value);
        }
    }
}

/// `j.2` for `j`, and so on. The name of a loop that is gone is not used again.
fn unused_name(program: &Program, name: &str) -> String {
    let stem =
        name.rsplit_once('.').filter(|(_, last)| last.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem);
    let taken: BTreeSet<&str> =
        program.vars.iter().map(|var| var.name.as_str()).filter(|name| name.starts_with(stem)).collect();
    (2..)
        .map(|number| format!("{stem}.{number}"))
        .find(|name| !taken.contains(name.as_str()))
        .unwrap_or_default()
}

/// A variable for a new loop, with this name unless a variable has it.
pub(super) fn new_counter(program: &mut Program, name: &str) -> VarId {
    let is_taken = program.vars.iter().any(|var| var.name == name);
    program.new_var(if is_taken { unused_name(program, name) } else { name.to_owned() }, Scalar::Index)
}

/// Gives each web of a variable that loops assign a variable of its own, so that uses which share
/// only a name do not depend on each other.
pub(super) fn rename_scalars(program: &mut Program) {
    let mut body = std::mem::take(program.body_mut());
    let mut renamer = Renamer {
        webs: Webs::of(&body, &reused_in_loops(&body)),
        position: 0,
        vars: BTreeMap::new(),
        claimed: BTreeSet::new(),
    };
    renamer.block(program, &mut body);
    *program.body_mut() = body;
}

/// The variables that are assigned in a loop, and in more than one place.
fn reused_in_loops(body: &Block) -> BTreeSet<VarId> {
    let (mut in_loops, mut seen, mut reused) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::For(counted) => in_loops.extend(assigned_scalars(&counted.body)),
        _ => reused.extend(stmt.defined_vars().iter().filter(|var| !seen.insert(**var))),
    });
    &in_loops & &reused
}

/// Gives `block` a copy of each of `vars`, none of which counts a loop.
pub(super) fn copy_vars(block: &mut Block, vars: &BTreeSet<VarId>, program: &mut Program) {
    let copies = vars.iter().map(|&var| (var, copy_of(program, var))).collect();
    *block = rewrite_stmts(std::mem::take(block), &mut |mut stmt, out| {
        rename_in(&mut stmt, &copies, &copies, program);
        out.push(stmt);
    });
}

/// Another variable with the same name and type.
pub(super) fn copy_of(program: &mut Program, var: VarId) -> VarId {
    program.new_var(program[var].name.clone(), program[var].ty)
}

type Renaming = BTreeMap<VarId, VarId>;

/// Renames what the statement itself reads and assigns.
fn rename_in(stmt: &mut Stmt, reads: &Renaming, writes: &Renaming, program: &Program) {
    for expr in stmt.exprs_mut().into_iter().filter(|_| !reads.is_empty()) {
        *expr = expr.rewrite(&mut |part| Some(program.read(*reads.get(&part.as_var()?)?)));
    }
    let targets = match &mut stmt.kind {
        StmtKind::Assign(var, _) => std::slice::from_mut(var),
        StmtKind::Call { results, .. } => results,
        _ => &mut [],
    };
    targets.iter_mut().for_each(|var| *var = writes.get(var).copied().unwrap_or(*var));
}

struct Renamer {
    webs: Webs,
    position: usize,
    vars: BTreeMap<usize, VarId>,
    claimed: BTreeSet<VarId>,
}

impl Renamer {
    fn var(&mut self, program: &mut Program, var: VarId, web: usize) -> VarId {
        *self.vars.entry(web).or_insert_with(|| match self.claimed.insert(var) {
            true => var,
            false => copy_of(program, var),
        })
    }

    fn block(&mut self, program: &mut Program, block: &mut Block) {
        for stmt in block {
            let [reads, writes] = self.webs.at(self.position).map(|uses| {
                let renamed = uses.into_iter().map(|(var, web)| (var, self.var(program, var, web)));
                renamed.filter(|(old, new)| old != new).collect::<Renaming>()
            });
            self.position += 1;
            rename_in(stmt, &reads, &writes, program);
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(program, inner));
        }
    }
}

//! Restores, after a step, what every step may rely on.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::dependence::{Guard, Site, Webs};
use crate::analysis::facts::{Facts, Shield};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    Block, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, substitute, walk_stmts,
};

/// With sizes below this, no bound that a step computes from them can overflow.
const LARGEST_SIZE: i64 = 1 << 36;

/// A longer bound comes from isl, which has simplified it, and proofs about it are slow.
const MOST_NODES: usize = 12;

/// Tidies the statements of the entry that `before` lacks, and returns the line of the first.
pub(super) fn after_step(program: &mut Program, before: &Block) -> Loc {
    name_loops(program, &|program, site| {
        site.ancestors().filter(|(outer, _)| outer.as_loop(program).is_some()).count()
    });
    rename_scalars(program);
    let facts = Facts::at_entry(program).hasty();
    let finished = blocked_vector_loops(before);
    let (mut body, mut loc) = (Block::new(), Loc::NONE);
    for stmt in std::mem::take(program.body_mut()) {
        if before.contains(&stmt) {
            body.push(stmt);
        } else {
            loc = loc.or(stmt.loc);
            simplify(program, stmt, &facts, &finished, &mut body);
        }
    }
    *program.body_mut() = body;
    loc
}

/// Loops over blocks of vector code. They are long, so they are tidied again only if changed.
fn blocked_vector_loops(block: &Block) -> Vec<&Stmt> {
    let mut found = Vec::new();
    walk_stmts(block, &mut |stmt| {
        let StmtKind::For(For { step: 2.., body, .. }) = &stmt.kind else { return };
        let mut has_vectors = false;
        walk_stmts(body, &mut |inner| {
            has_vectors |= matches!(inner.kind, StmtKind::For(For { mode: LoopMode::Vector { .. }, .. }));
        });
        found.extend(has_vectors.then_some(stmt));
    });
    found
}

/// Drops decided branches, empty statements and needless extremes.
fn simplify(program: &mut Program, mut stmt: Stmt, facts: &Facts, finished: &[&Stmt], out: &mut Block) {
    if finished.contains(&&stmt) {
        return out.push(stmt);
    }
    let is_control = matches!(stmt.kind, StmtKind::For(_) | StmtKind::If { .. });
    for expr in stmt.exprs_mut() {
        let mut nodes = 0;
        expr.walk(&mut |_| nodes += 1);
        *expr = if is_control && nodes <= MOST_NODES { facts.simplify(expr) } else { canonical(expr) };
        if is_control {
            limit_sizes(program, expr, facts);
        }
    }
    for at in 0..stmt.blocks().len() {
        let mut inner = facts.clone();
        Guard::of(&stmt, at).inspect(|guard| guard.add_to(&mut inner));
        let block = stmt.blocks_mut().swap_remove(at);
        std::mem::take(block).into_iter().for_each(|stmt| simplify(program, stmt, &inner, finished, block));
    }
    match stmt.kind {
        _ if is_control && stmt.blocks().iter().all(|block| block.is_empty()) => {}
        StmtKind::If { condition, then, otherwise } if condition.as_int().is_some() => {
            out.extend(if condition.as_int() == Some(0) { otherwise } else { then });
        }
        _ => out.push(stmt),
    }
}

/// Requires the arguments in a bound to be small enough for it not to overflow.
fn limit_sizes(program: &mut Program, expr: &Expr, facts: &Facts) {
    if expr.ty() != Scalar::Index.into() {
        return expr.for_each_operand(&mut |operand| limit_sizes(program, operand, facts));
    }
    for (product, _) in Poly::of(expr).terms().filter(|(product, _)| !product.is_empty()) {
        let size = Poly::term(product.to_vec(), 1).to_expr();
        product
            .iter()
            .for_each(|atom| atom.for_each_operand(&mut |operand| limit_sizes(program, operand, facts)));
        let (least, greatest) = facts.range(&size);
        if facts.is_known_at_entry(&size) && greatest.max(-least) > LARGEST_SIZE.into() {
            let mut shield = Shield::default();
            shield.cover(&size, facts);
            let is_small =
                Expr::index(-LARGEST_SIZE).at_most(size.clone()) & size.at_most(Expr::index(LARGEST_SIZE));
            program.require(Expr::all(shield.take_tests()) & is_small);
        }
    }
}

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
pub(super) fn unused_name(program: &Program, name: &str) -> String {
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
pub fn new_counter(program: &mut Program, name: &str) -> VarId {
    let is_taken = program.vars.iter().any(|var| var.name == name);
    program.new_var(if is_taken { unused_name(program, name) } else { name.to_owned() }, Scalar::Index)
}

/// Gives each web of a variable that loops assign a variable of its own, so that uses which share
/// only a name do not depend on each other.
pub(super) fn rename_scalars(program: &mut Program) {
    let mut body = std::mem::take(program.body_mut());
    let mut renamer =
        Renamer { webs: Webs::of(&body), position: 0, vars: BTreeMap::new(), claimed: BTreeSet::new() };
    renamer.block(program, &mut body);
    *program.body_mut() = body;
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
            false => program.new_var(program[var].name.clone(), program[var].ty),
        })
    }

    fn block(&mut self, program: &mut Program, block: &mut Block) {
        for stmt in block {
            let [reads, writes] = self.webs.at(self.position).map(|uses| {
                let renamed = uses.into_iter().map(|(var, web)| (var, self.var(program, var, web)));
                renamed.filter(|(old, new)| old != new).collect::<BTreeMap<VarId, VarId>>()
            });
            self.position += 1;
            for expr in stmt.exprs_mut().into_iter().filter(|_| !reads.is_empty()) {
                *expr = expr.rewrite(&mut |part| Some(program.read(*reads.get(&part.as_var()?)?)));
            }
            let targets = match &mut stmt.kind {
                StmtKind::Assign(var, _) => std::slice::from_mut(var),
                StmtKind::Call { results, .. } => results,
                _ => &mut [],
            };
            targets.iter_mut().for_each(|var| *var = writes.get(var).copied().unwrap_or(*var));
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(program, inner));
        }
    }
}

//! How values flow through the variables of a loop.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Block, Stmt, StmtKind, VarId, walk_exprs};

pub type Vars = BTreeSet<VarId>;

/// `seeds` and every variable whose value differs between lanes because theirs do.
pub fn varying(body: &[Stmt], seeds: Vars) -> Vars {
    fn spread(block: &[Stmt], is_guarded: bool, varying: &mut Vars) {
        for stmt in block {
            let depends = is_guarded || stmt.exprs().into_iter().any(|expr| expr.uses_any(varying));
            if let (StmtKind::Assign(var, _), true) = (&stmt.kind, depends) {
                varying.insert(*var);
            }
            stmt.blocks().into_iter().for_each(|inner| spread(inner, depends, varying));
        }
    }
    let mut varying = seeds;
    loop {
        let before = varying.len();
        spread(body, false, &mut varying);
        if varying.len() == before {
            return varying;
        }
    }
}

/// Drops assignments to variables that nothing in `block` reads, other than those in `keep`.
pub fn prune(block: &mut Block, keep: &Vars) {
    fn sweep(block: &mut Block, keep: &Vars, reads: &mut BTreeMap<VarId, usize>) {
        block.reverse();
        block.retain_mut(|stmt| match &stmt.kind {
            StmtKind::Assign(var, value)
                if !keep.contains(var) && reads.get(var).is_none_or(|count| *count == 0) =>
            {
                value.walk(&mut |part| {
                    part.as_var().into_iter().for_each(|read| *reads.entry(read).or_insert(1) -= 1)
                });
                false
            }
            _ => {
                stmt.blocks_mut().into_iter().for_each(|inner| sweep(inner, keep, reads));
                true
            }
        });
        block.reverse();
    }
    let mut reads = BTreeMap::new();
    walk_exprs(block, &mut |part| {
        part.as_var().into_iter().for_each(|var| *reads.entry(var).or_insert(0) += 1)
    });
    sweep(block, keep, &mut reads);
}

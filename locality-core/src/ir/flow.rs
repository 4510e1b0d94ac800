//! Which variables a block reads before it assigns them.

use std::collections::BTreeSet;

use super::{Stmt, VarId};

type Vars = BTreeSet<VarId>;

/// The variables that `block` may read before it assigns them.
pub fn exposed(block: &[Stmt]) -> Vars {
    let mut found = Vars::new();
    scan(block, &mut Vars::new(), &mut found);
    found
}

/// The variables that every run through `block` assigns, if it has no exits.
pub fn always_assigned(block: &[Stmt]) -> Vars {
    scan(block, &mut Vars::new(), &mut Vars::new())
}

/// Returns what `block` surely assigns beyond `assigned`, which it leaves as it was.
fn scan(block: &[Stmt], assigned: &mut Vars, found: &mut Vars) -> Vars {
    let mut added = Vars::new();
    for stmt in block {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| found.extend(part.as_var().filter(|var| !assigned.contains(var))));
        }
        let mut own: Vars = stmt.defined_vars().iter().copied().filter(|var| assigned.insert(*var)).collect();
        let inner: Vec<Vars> = stmt.blocks().into_iter().map(|inner| scan(inner, assigned, found)).collect();
        if let [then, otherwise] = &inner[..] {
            own = then & otherwise;
            assigned.extend(&own);
        }
        added.extend(own);
    }
    added.iter().for_each(|var| _ = assigned.remove(var));
    added
}

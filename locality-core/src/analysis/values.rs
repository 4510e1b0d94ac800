//! What straight code leaves in its variables.

use crate::ir::ExprKind;
use std::collections::BTreeMap;

use super::effects::changed_buffers;
use crate::ir::{Expr, Program, Stmt, StmtKind, VarId, Vars, assigned_vars};

/// What variables hold after `body`, from what they held before it and from buffers that it leaves
/// alone, where that takes at most so many nodes.
pub fn last_values(program: &Program, body: &[Stmt], most_nodes: usize) -> BTreeMap<VarId, Expr> {
    let (changed, mut values, mut unknown) =
        (changed_buffers(program, body), BTreeMap::<VarId, Expr>::new(), Vars::new());
    let may_change = &mut |part: &Expr| match part.kind() {
        ExprKind::Load(buffer, _) => changed.contains(buffer),
        kind => matches!(kind, ExprKind::Deref(_) | ExprKind::Peek(_)),
    };
    for stmt in body {
        let known = match &stmt.kind {
            StmtKind::Assign(var, value) if !value.uses_any(&unknown) && !value.contains(may_change) => {
                Some((*var, value.rewrite(&mut |part| values.get(&part.as_var()?).cloned())))
            }
            _ => None,
        };
        match known.filter(|(_, value)| !value.is_larger_than(most_nodes)) {
            Some((var, value)) => {
                unknown.remove(&var);
                values.insert(var, value);
            }
            None => unknown.extend(assigned_vars(std::slice::from_ref(stmt))),
        }
    }
    values.retain(|var, _| !unknown.contains(var));
    values
}

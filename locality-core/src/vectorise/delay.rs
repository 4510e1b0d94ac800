//! Variables that hold a value of the previous iteration, as in a delay line. Their next value is
//! worked out before the old one is read, so that the old lanes are the new ones moved up by one.
//!
//! ```text
//! y[i] = x[i] - last;        next = x[i];
//! last = x[i];          =>   y[i] = x[i] - last;
//!                            last = next;
//! ```

use std::collections::BTreeMap;

use crate::analysis::liveness::exposed;
use crate::ir::{Block, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars};

/// For each variable that takes a next value, the one that carries it to the next iteration.
pub type Delays = BTreeMap<VarId, VarId>;

pub fn find_delays(program: &mut Program, body: &mut Block) -> Delays {
    let mut delays = Delays::new();
    while let Some((var, first_read, assigned)) = next_delay(program, body, &delays) {
        let next = program.new_var(format!("{}_next", program[var].name), program[var].ty);
        let (value, loc) = (body[assigned].exprs()[0].clone(), body[assigned].loc);
        body[assigned] = Stmt::assign(var, program.read(next), loc);
        body.insert(first_read, Stmt::assign(next, value, loc));
        delays.insert(next, var);
    }
    delays
}

/// A carried variable whose next value is known before its old one is read, with the positions of
/// that read and of its assignment.
fn next_delay(program: &Program, body: &[Stmt], found: &Delays) -> Option<(VarId, usize, usize)> {
    let mut carried = &exposed(body) & &assigned_vars(body);
    carried.retain(|var| found.values().all(|known| known != var));
    body.iter().enumerate().find_map(|(at, stmt)| {
        let StmtKind::Assign(var, value) = &stmt.kind else { return None };
        if !carried.contains(var) || program[*var].ty.scalar == Scalar::Bool || value.uses_any(&carried) {
            return None;
        }
        let first_read = (0..at).find(|other| exposed(&body[*other..=*other]).contains(var))?;
        let between = &body[first_read..at];
        let is_only = [&body[..at], &body[at + 1..]].iter().all(|others| !assigned_vars(others).contains(var));
        let is_in_the_way = |stmt: &Stmt| match &stmt.kind {
            // The old lanes of another such variable are known only after its next value.
            StmtKind::Assign(next, _) => found.get(next).is_some_and(|other| value.uses(*other)),
            StmtKind::Store { buffer, .. } => value.contains(
                &mut |part| matches!(part.kind(), ExprKind::Load(from, _) if program.may_alias(*from, *buffer)),
            ),
            _ => value.may_fail(),
        };
        let is_known = !value.uses_any(&assigned_vars(between)) && !between.iter().any(is_in_the_way);
        (is_only && is_known).then_some((*var, first_read, at))
    })
}

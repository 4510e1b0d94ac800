//! Variables that hold a value of the previous iteration, as in a delay line. Their next value is
//! worked out before the old one is read, so that the old lanes are the new ones moved up by one.
//!
//! ```text
//! y[i] = x[i] - last;        next = x[i];
//! last = x[i];          =>   y[i] = x[i] - last;
//!                            last = next;
//! ```

use crate::analysis::effects::Effects;
use crate::analysis::liveness::carried_vars;
use crate::ir::read_vars;
use std::collections::BTreeMap;

use crate::analysis::liveness::exposed;
use crate::ir::{Block, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars};

/// For each variable that takes a next value, the one that carries it to the next iteration.
pub type Delays = BTreeMap<VarId, VarId>;

pub fn find_delays(program: &mut Program, body: &mut Block) -> Delays {
    let mut delays = Delays::new();
    while let Some((var, first_read, assigned)) = next_delay(program, body, &delays).or_else(|| {
        let (new, found) = carried_vars(body)
            .into_iter()
            .filter_map(|var| read_late(program, body, var, &delays))
            .find_map(|new| Some((new.clone(), next_delay(program, &new, &delays)?)))?;
        *body = new;
        Some(found)
    }) {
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

/// The body with those assignments moved above the first read of `var` that stand between that and its
/// own assignment, and need nothing that they pass.
fn read_late(program: &Program, body: &[Stmt], var: VarId, found: &Delays) -> Option<Block> {
    let first = (0..body.len()).find(|at| exposed(&body[*at..=*at]).contains(&var))?;
    let own = body.iter().position(|stmt| stmt.defined_vars().contains(&var)).filter(|own| first < *own)?;
    let (mut moved, mut passed) = (Block::new(), Block::new());
    for stmt in &body[first..own] {
        let (effects, read) = (Effects::of(&passed), read_vars(&passed));
        let is_free = matches!(&stmt.kind, StmtKind::Assign(assigned, value) if !value.uses(var) && !effects.assigned.iter().filter_map(|next| found.get(next)).any(|old| value.uses(*old)) && !effects.change(program, value) && !effects.checks && !read.contains(assigned) && !effects.assigned.contains(assigned));
        if is_free { &mut moved } else { &mut passed }.push(stmt.clone());
    }
    Some([&body[..first], &moved, &passed, &body[own..]].concat())
}

//! Variables that hold a value of the previous iteration, as in a delay line.

use std::collections::BTreeMap;

use crate::ir::{
    Block, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars, exposed, substitute,
};

/// Takes each such variable out of `body`. In its place comes a new one, whose assignment stands
/// for the value that the previous iteration worked out there. Returns the old one for each new.
pub fn find_delays(program: &mut Program, body: &mut Block) -> BTreeMap<VarId, VarId> {
    let mut delays = BTreeMap::new();
    while let Some((var, first_read, assigned)) = next_delay(program, body) {
        let (name, ty) = (program[var].name.clone(), program[var].ty);
        let [old, new] = ["old", "new"].map(|suffix| program.new_var(format!("{name}_{suffix}"), ty));
        let (value, loc) = (body[assigned].exprs()[0].clone(), body[assigned].loc);
        substitute(&mut body[..assigned], var, &program.read(old));
        substitute(&mut body[assigned..], var, &program.read(new));
        body[assigned] = Stmt::assign(new, value.clone(), loc);
        body.insert(first_read, Stmt::assign(old, value, loc));
        delays.insert(old, var);
    }
    delays
}

/// A carried variable whose next value is known before its old one is read, with the positions of
/// that read and of its assignment.
fn next_delay(program: &Program, body: &[Stmt]) -> Option<(VarId, usize, usize)> {
    let carried = &exposed(body) & &assigned_vars(body);
    body.iter().enumerate().find_map(|(at, stmt)| {
        let StmtKind::Assign(var, value) = &stmt.kind else { return None };
        if !carried.contains(var) || program[*var].ty.scalar == Scalar::Bool || value.uses_any(&carried) {
            return None;
        }
        let first_read = (0..at).find(|other| exposed(&body[*other..=*other]).contains(var))?;
        let between = &body[first_read..at];
        let is_only =
            [&body[..at], &body[at + 1..]].iter().all(|others| !assigned_vars(others).contains(var));
        let is_in_the_way = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign(..) => false,
            StmtKind::Store { buffer, .. } => {
                value.contains(&mut |part| matches!(part.kind(), ExprKind::Load(from, _) if program.may_alias(*from, *buffer)))
            }
            _ => value.may_fail(),
        };
        let is_known = !value.uses_any(&assigned_vars(between)) && !between.iter().any(is_in_the_way);
        (is_only && is_known).then_some((*var, first_read, at))
    })
}

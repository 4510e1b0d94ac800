//! Tells which checks are left in the fast version, and why.

use std::collections::BTreeSet;

use crate::context::{Context, Topic};
use crate::ir::FaultKind;
use crate::ir::{BufferKind, Loc, Program, Role, Stmt, StmtKind};

pub fn remark_on_checks(program: &Program, context: &mut Context) {
    let mut found = Vec::new();
    program.functions.iter().for_each(|function| find(program, &function.body, &mut found));
    let mut seen = BTreeSet::new();
    for (loc, text) in found.into_iter().filter(|remark| seen.insert(remark.clone())) {
        context.remark(Topic::Check, program.location(loc), text);
    }
}

fn find(program: &Program, block: &[Stmt], found: &mut Vec<(Loc, String)>) {
    for stmt in block {
        found.extend(why_checked(program, stmt).map(|text| (stmt.loc, text)));
        if let StmtKind::If { then, role: Role::Guard, .. } = &stmt.kind {
            find(program, then, found);
            found.push((stmt.loc, "the ranges of this loop are checked each time that it starts".to_owned()));
        } else {
            stmt.blocks().into_iter().for_each(|inner| find(program, inner, found));
        }
    }
}

fn why_checked(program: &Program, stmt: &Stmt) -> Option<String> {
    let StmtKind::Check(_, fault) = &stmt.kind else { return None };
    Some(match (fault.kind, fault.buffer) {
        (FaultKind::OutOfBounds, Some(buffer)) => {
            let reason = match program[buffer].kind {
                BufferKind::Alias(_) => "its buffer is chosen at run time",
                _ => "its range does not follow from the arguments alone",
            };
            format!("an access to `{}` is checked here, because {reason}", program[buffer].name)
        }
        (FaultKind::Overflow, _) => "a subscript, size or loop bound is checked for overflow here".to_owned(),
        (FaultKind::Division, _) => "a divisor is checked here".to_owned(),
        (FaultKind::Assertion, _) => "the kernel's assertion is tested here".to_owned(),
        _ => return None,
    })
}

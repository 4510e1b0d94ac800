//! `inline: scale`

use super::Rewrite;
use crate::analysis::dependence::Site;
use crate::ir::{ExprKind, Program, Stmt, StmtKind, assigned_vars, substitute, walk_exprs, walk_stmts};
use crate::schedule::syntax::syntax;
use crate::schedule::{Outcome, Refusal, Session};

/// Writes a variable's value where it is read, so that no assignment stands between two loops.
#[derive(Clone, Debug, PartialEq)]
pub struct Inline(pub String);

syntax!(Inline);

impl Rewrite for Inline {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let program = &session.program;
        let sets = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assign(var, _) if program[var].name == self.0);
        let mut sites = Site::everything(program).search(program, &sets);
        let Some(first) = sites.first().map(|site| site.stmt(program).loc) else {
            return Err(Refusal::because(format!("no variable `{}` is assigned", self.0)));
        };
        sites.retain(|site| keeps_its_value(site, program));
        if sites.is_empty() {
            let reason = format!("`{}`, or what it is computed from, changes before it is read", self.0);
            return Err(session.refuse(reason, first, "assigned here"));
        }
        for site in sites.iter().rev() {
            let scope = rest_of_block(site, &session.program);
            let mut block = scope.stmts(&session.program).to_vec();
            if let StmtKind::Assign(var, value) = block.remove(0).kind {
                substitute(&mut block, var, &value);
            }
            scope.replace(&mut session.program, block);
        }
        Ok(())
    }
}

/// The statement at `site` and those after it in its block.
fn rest_of_block(site: &Site, program: &Program) -> Site {
    let parent = site.ancestors().next_back();
    let block = parent.map_or(Site::everything(program), |(parent, block)| parent.block(program, block));
    site.with_range(site.range().start..block.range().end)
}

/// Whether the assigned value is the same at every read of the variable.
fn keeps_its_value(site: &Site, program: &Program) -> bool {
    let [Stmt { kind: StmtKind::Assign(var, value), .. }, rest @ ..] =
        rest_of_block(site, program).stmts(program)
    else {
        return false;
    };
    let reads = |block: &[Stmt]| {
        let mut count = 0;
        walk_exprs(block, &mut |part| count += usize::from(part.as_var() == Some(*var)));
        count
    };
    let mut is_steady = assigned_vars(rest).into_iter().all(|other| other != *var && !value.uses(other));
    walk_stmts(rest, &mut |stmt| {
        is_steady &= match stmt.kind {
            StmtKind::Store { buffer, .. } => !value.contains(&mut |part| {
                matches!(part.kind(), ExprKind::Load(source, _) if program.may_alias(*source, buffer))
            }),
            StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::For(_) => true,
            _ => false,
        };
    });
    is_steady && reads(rest) == reads(program.body())
}

//! `inline: scale`
//!
//! ```text
//! scale = a[i]; for j  y[j] += scale * x[j]   =>   for j  y[j] += a[i] * x[j]
//! ```

use super::Rewrite;
use crate::ir::{Program, Site, Stmt, StmtKind, any_stmt, substitute, walk_exprs};
use crate::request::steps::Inline;
use crate::schedule::{Outcome, Refusal, Session};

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
            let scope = site.and_rest(&session.program);
            let mut block = scope.stmts(&session.program).to_vec();
            if let StmtKind::Assign(var, value) = block.remove(0).kind {
                substitute(&mut block, var, &value);
            }
            scope.replace(&mut session.program, block);
        }
        Ok(())
    }
}

/// Whether the assigned value is the same at every read of the variable.
fn keeps_its_value(site: &Site, program: &Program) -> bool {
    let [Stmt { kind: StmtKind::Assign(var, value), .. }, rest @ ..] = site.and_rest(program).stmts(program)
    else {
        return false;
    };
    let reads = |block: &[Stmt]| {
        let mut count = 0;
        walk_exprs(block, &mut |part| count += usize::from(part.as_var() == Some(*var)));
        count
    };
    let mut disturbs = |stmt: &Stmt| match stmt.kind {
        StmtKind::Store { buffer, .. } => {
            value.loads().iter().any(|load| program.may_alias(load.buffer, buffer))
        }
        StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::For(_) => {
            stmt.defined_vars().iter().any(|other| other == var || value.uses(*other))
        }
        _ => true,
    };
    !any_stmt(rest, &mut disturbs) && reads(rest) == reads(program.body())
}

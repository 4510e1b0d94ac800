//! Makes a variable that is updated through another, as in `best = larger(best, x)`, be updated
//! directly, which is the form in which later stages know a reduction.
//!
//! ```text
//! t = max(best, x); best = t   =>   best = max(best, x)
//! ```

use crate::ir::{Program, Stmt, StmtKind, rewrite_stmts};

/// `t = f(v); v = t` becomes `v = f(v); t = v`, whose copy `propagate` then removes.
pub fn update_directly(program: &mut Program) {
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Assign(updated, copy) = &stmt.kind
                && let Some(Stmt { kind: StmtKind::Assign(through, value), .. }) = out.last_mut()
                && copy.as_var() == Some(*through)
                && value.uses(*updated)
                && !value.uses(*through)
            {
                stmt = Stmt::assign(std::mem::replace(through, *updated), program.read(*updated), stmt.loc);
            }
            out.push(stmt);
        })
    });
}

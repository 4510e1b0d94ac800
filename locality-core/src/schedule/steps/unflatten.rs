//! `unflatten: {loop: t, width: n}`
//!
//! ```text
//! for t in 0..m * n  f(t / n, t % n)   =>   for t.row in 0..m, for t in 0..n  f(t.row, t)
//! ```

use super::{Rewrite, require_plain};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{BinaryOp, Expr, ExprKind, For, rewrite_exprs, substitute};
use crate::request::steps::Unflatten;
use crate::schedule::formula::resolve;
use crate::schedule::names::new_counter;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Unflatten {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        require_plain(session, &site)?;
        let program = &mut session.program;
        let (mut counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let width = resolve(program, &site, &self.width)?;
        let (rows, rest) = Poly::of(&counted.end).divide(&Poly::of(&width));
        let is_whole = counted.start.as_int() == Some(0) && counted.step == 1 && rest.is_zero();
        if !is_whole || !program.is_known_at_entry(&width) {
            let (name, width) = (&self.target, &self.width);
            return Err(Refusal::because(format!(
                "`{name}` does not count from 0 to a multiple of `{width}`"
            )));
        }
        program.require(Expr::index(0).less(width.clone()), "rows are not empty");
        let row = new_counter(program, &format!("{}.row", self.target));
        let (above, column) = (program.read(row), program.read(counted.var));
        let point = canonical(&(above.clone() * width.clone() + column.clone()));
        substitute(&mut counted.body, counted.var, &point);
        rewrite_exprs(&mut counted.body, &mut |part| {
            let ExprKind::Binary(op @ (BinaryOp::FloorDiv | BinaryOp::FloorMod), left, right) = part.kind()
            else {
                return None;
            };
            let counter = if *op == BinaryOp::FloorDiv { &above } else { &column };
            (canonical(left) == point && canonical(right) == width).then(|| counter.clone())
        });
        let columns = For { end: width, ..counted }.at(loc);
        site.replace(program, vec![For::new(row, Expr::index(0), rows.to_expr(), vec![columns]).at(loc)]);
        Ok(())
    }
}

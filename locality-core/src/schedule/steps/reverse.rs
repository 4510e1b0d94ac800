//! `reverse: j`

use super::{Rewrite, iteration, last_iteration};
use crate::analysis::dependence::Order;
use crate::ir::{Expr, For};
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Session};

step! {
    /// Runs a loop backwards. Its variable still counts up, between the same bounds.
    Reverse(String)
}

impl Rewrite for Reverse {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let var = session.program.read(site.counted(&session.program).var);
        let order = Order::of(site.clone(), site.body(&session.program), vec![Expr::index(0) - var.clone()]);
        session.rearrange(&order, |session, _| {
            let counted = site.counted(&session.program);
            let body = iteration(counted, &(counted.start.clone() + last_iteration(counted) - var));
            Ok(vec![For { body, ..counted.clone() }.at(site.stmt(&session.program).loc)])
        })
    }
}

//! `reverse: j`
//!
//! ```text
//! for j in 0..n  f(j)   =>   for j in 0..n  f(n - 1 - j)
//! ```

use super::Rewrite;
use crate::analysis::dependence::Order;
use crate::ir::{Expr, For};
use crate::request::steps::Reverse;
use crate::rewrite::iteration;
use crate::schedule::{Outcome, Session};

impl Rewrite for Reverse {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let var = session.program.read(site.counted(&session.program).var);
        let order = Order::of(site.clone(), site.body(&session.program), vec![Expr::index(0) - var.clone()]);
        session.rearrange(&order, |session, _| {
            let counted = site.counted(&session.program);
            let body = iteration(counted, &(counted.start.clone() + counted.last() - var));
            Ok(vec![For { body, ..counted.clone() }.at(site.stmt(&session.program).loc)])
        })
    }
}

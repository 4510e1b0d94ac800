//! `pipeline: i`
//!
//! ```text
//! for i  y[i] = f(x[i])   =>   v = x[0]
//!                              for i  { next = x[i + 1]; y[i] = f(v); v = next }
//! ```

use super::{Rewrite, name_loads, require_plain};
use crate::analysis::dependence::{Order, Region};
use crate::ir::{Access, Block, Expr, For, Program, Site, Stmt, StmtKind, substitute};
use crate::request::steps::Pipeline;
use crate::rewrite::iteration;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Pipeline {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        let original = session.program.clone();
        let (region, var) = (Region::of(&original, &site), site.counted(&original).var);
        let moves = |_: usize, load: &Access| load.moves(var) && region.is_function_of(&load.offset, &[var]);
        let mut early = name_loads(&mut session.program, &site, &moves);
        let mut refusal =
            Refusal::because("every iteration would have to load something that moves with the loop");
        // A load that needs the store of the iteration before stays where it is.
        while !early.is_empty() {
            match session.check(&order(&session.program, &site, &early)) {
                Ok(()) => {
                    let block = overlap(&mut session.program, &site, &early);
                    site.replace(&mut session.program, block);
                    return Ok(());
                }
                Err(Refusal::Breaks(dependence, why)) => {
                    early.retain(|at| *at != dependence.sink.site.range().start);
                    refusal = Refusal::Breaks(dependence, why);
                }
                Err(other) => return Err(other),
            }
        }
        Err(refusal)
    }
}

fn order(program: &Program, site: &Site, early: &[usize]) -> Order {
    let (body, counted) = (site.body(program), site.counted(program));
    let var = program.read(counted.var);
    let mut order = Order::of(site.clone(), body.clone(), vec![var.clone(), Expr::index(1)]);
    for at in early {
        order.place(
            body.with_range(*at..at + 1),
            vec![var.clone() - Expr::index(counted.step), Expr::index(0)],
        );
    }
    order
}

/// The first loads, the loop over all iterations but the last, and the rest of the last.
fn overlap(program: &mut Program, site: &Site, early: &[usize]) -> Block {
    let (counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
    let (mut first, mut ahead, mut rest, mut handover) =
        (Block::new(), Block::new(), Block::new(), Block::new());
    for (at, stmt) in counted.body.iter().enumerate() {
        match &stmt.kind {
            StmtKind::Assign(var, load) if early.contains(&at) => {
                let next = program.new_var(format!("next_{}", program[*var].name), load.ty());
                first.push(stmt.clone());
                ahead.push(Stmt::assign(next, load.clone(), stmt.loc));
                handover.push(Stmt::assign(*var, program.read(next), stmt.loc));
            }
            _ => rest.push(stmt.clone()),
        }
    }
    let step = Expr::index(counted.step);
    substitute(&mut first, counted.var, &counted.start);
    substitute(&mut ahead, counted.var, &(program.read(counted.var) + step.clone()));
    let last = iteration(&For { body: rest.clone(), ..counted.clone() }, &counted.last());
    let runs = counted.start.clone().less(counted.end.clone());
    let overlapped =
        For { end: counted.end.clone() - step, body: [ahead, rest, handover].concat(), ..counted };
    vec![Stmt::branch(runs, [first, vec![overlapped.at(loc)], last].concat(), Vec::new(), loc)]
}

//! `alternate: t`
//!
//! ```text
//! for t  { sweep(a, b); swap(a, b) }   =>   for t by 2  { sweep(a, b); sweep(b, a) }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::{Rewrite, require_plain};
use crate::analysis::liveness::private_vars;
use crate::ir::{Block, Expr, For, Program, Site, Stmt, StmtKind, VarId, assigned_vars};
use crate::request::steps::Alternate;
use crate::rewrite::iteration;
use crate::schedule::{Outcome, Refusal, Session};

const LONGEST_ROUND: usize = 4;

/// Variables whose values are known.
type Constants = BTreeMap<VarId, Expr>;

/// The body without the variables that take turns, and their values after it.
type Turn = (Block, Constants);

impl Rewrite for Alternate {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        require_plain(session, &site)?;
        let program = &mut session.program;
        let turns = turns(program, &site).ok_or_else(|| {
            Refusal::because(format!(
                "nothing in the loop comes back to its first value within {LONGEST_ROUND} iterations"
            ))
        })?;
        let (counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let (step, period) = (Expr::index(counted.step), Expr::index(turns.len() as i64));
        let count = counted.trips();
        let rounds = count.clone().floor_div(period.clone());
        let in_round = |round: &Expr, turn: usize| {
            let number = round.clone() * period.clone() + Expr::index(turn as i64);
            let own = For { body: turns[turn].0.clone(), ..counted.clone() };
            iteration(&own, &(counted.start.clone() + number * step.clone()))
        };
        let body = (0..turns.len()).flat_map(|turn| in_round(&program.read(counted.var), turn)).collect();
        let mut block = vec![For::new(counted.var, Expr::index(0), rounds.clone(), body).at(loc)];
        for (turn, (_, after)) in turns.iter().enumerate().take(turns.len() - 1) {
            let is_left = Expr::index(0).less(count.clone())
                & Expr::index(turn as i64).less(count.clone().floor_mod(period.clone()));
            let settle = after.iter().map(|(var, value)| Stmt::assign(*var, value.clone(), loc));
            block.push(Stmt::branch(
                is_left,
                in_round(&rounds, turn).into_iter().chain(settle).collect(),
                Vec::new(),
                loc,
            ));
        }
        site.replace(program, block);
        Ok(())
    }
}

impl Alternate {
    /// Whether some variables of the loop take turns.
    pub fn applies(program: &Program, site: &Site) -> bool {
        turns(program, site).is_some()
    }
}

/// The turns of one round, if it has more than one.
fn turns(program: &Program, site: &Site) -> Option<Vec<Turn>> {
    let body = &site.counted(program).body;
    let (mut first, private) = (constants_before(program, site), private_vars(program, site));
    let assigned = assigned_vars(body);
    first.retain(|var, _| assigned.contains(var) && !private.contains(var));
    let mut followed: BTreeSet<VarId> = first.keys().chain(&private).copied().collect();
    loop {
        let (mut turns, mut lost) = (Vec::<Turn>::new(), BTreeSet::new());
        while turns.len() < LONGEST_ROUND && turns.last().is_none_or(|(_, after)| *after != first) {
            let mut known = turns.last().map_or(&first, |(_, after)| after).clone();
            let block = fold(body, &followed, &mut known, &mut lost);
            known.retain(|var, _| first.contains_key(var));
            turns.push((block, known));
        }
        if lost.is_empty() {
            return (turns.len() > 1 && turns[turns.len() - 1].1 == first).then_some(turns);
        }
        followed.retain(|var| !lost.contains(var));
        first.retain(|var, _| !lost.contains(var));
    }
}

/// The integer constants that the statements just before `site` leave in variables.
fn constants_before(program: &Program, site: &Site) -> Constants {
    let mut known = Constants::new();
    for stmt in site.with_range(0..site.range().start).stmts(program) {
        let value = if let StmtKind::Assign(var, value) = &stmt.kind {
            Some((*var, with(value, &known)))
        } else {
            None
        };
        assigned_vars(std::slice::from_ref(stmt)).iter().for_each(|var| _ = known.remove(var));
        known.extend(value.filter(|(_, value)| value.as_int().is_some()));
    }
    known
}

fn with(expr: &Expr, known: &Constants) -> Expr {
    expr.rewrite(&mut |part| known.get(&part.as_var()?).cloned())
}

/// `block` with the `followed` variables replaced by their values. Those that turn out to have no
/// one value are `lost`, and the result is then of no use.
fn fold(
    block: &Block,
    followed: &BTreeSet<VarId>,
    known: &mut Constants,
    lost: &mut BTreeSet<VarId>,
) -> Block {
    let mut out = Block::new();
    for mut stmt in block.iter().cloned() {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = with(expr, known));
        match &stmt.kind {
            StmtKind::Assign(var, value) if followed.contains(var) && value.as_int().is_some() => {
                known.insert(*var, value.clone());
            }
            StmtKind::If { condition, then, otherwise, .. } if condition.as_int().is_some() => {
                out.extend(fold(
                    if condition.as_int() == Some(0) { otherwise } else { then },
                    followed,
                    known,
                    lost,
                ));
            }
            kind => {
                // A jump would skip the assignments that are left out.
                let jumps = matches!(kind, StmtKind::Exit(_));
                lost.extend(if jumps {
                    followed.clone()
                } else {
                    &assigned_vars(std::slice::from_ref(&stmt)) & followed
                });
                stmt.blocks_mut().into_iter().for_each(|inner| *inner = fold(inner, followed, known, lost));
                out.push(stmt);
            }
        }
    }
    out
}

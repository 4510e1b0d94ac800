//! Works out again what an iteration hands to the next, where that takes only a few loads.
//!
//! ```text
//! for i                                             the first iteration
//!     y[i] = x[i] - last; last = x[i]   =>          for the other i  y[i] = x[i] - x[i - 1]
//! ```

use crate::analysis::values::last_values;
use std::collections::BTreeMap;

use super::recast::Surround;
use crate::analysis::cost::{SLOW, slowest_operation};
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::canonical;
use crate::ir::{Block, Expr, For, Loc, LoopMode, Program, Stmt, VarId, Vars, assigned_vars, has_loop};
use crate::rewrite::Renaming;

/// A larger value is quicker moved between lanes.
const MOST_NODES: usize = 48;
const MOST_ITERATIONS_BACK: i64 = 8;

pub fn recompute(program: &mut Program, counted: &For, _: &Vars, loc: Loc) -> Option<(For, Surround)> {
    let (carried, changing) = (carried_vars(&counted.body), assigned_vars(&counted.body));
    let mut last = (!carried.is_empty() && !has_loop(&counted.body))
        .then(|| last_values(program, &counted.body, MOST_NODES))?;
    last.retain(|var, _| carried.contains(var));
    let earlier = program.read(counted.var) - Expr::index(1);
    // What each variable holds as an iteration starts, once `depth` iterations have gone before it.
    let (mut first, mut depth) = (BTreeMap::<VarId, Expr>::new(), 0);
    while depth < MOST_ITERATIONS_BACK {
        let in_full = |(var, value): (&VarId, &Expr)| {
            let value = value.rewrite(&mut |part| first.get(&part.as_var()?).cloned());
            let is_cheap = !value.uses_any(&changing)
                && !value.is_larger_than(MOST_NODES)
                && slowest_operation(&value) < SLOW;
            is_cheap.then(|| (*var, canonical(&value.substitute(counted.var, &earlier))))
        };
        let found: Vec<_> =
            last.iter().filter(|(var, _)| !first.contains_key(var)).filter_map(in_full).collect();
        if found.is_empty() {
            break;
        }
        first.extend(found);
        depth += 1;
    }
    if first.is_empty() {
        return None;
    }
    let start = canonical(&(counted.start.clone() + Expr::index(depth)));
    let assigned_at = |at: &Expr| -> Block {
        first
            .iter()
            .map(|(var, value)| Stmt::assign(*var, canonical(&value.substitute(counted.var, at)), loc))
            .collect()
    };
    let body = [assigned_at(&program.read(counted.var)), counted.body.clone()].concat();
    let body = Renaming::default().with_vars(program, first.keys().copied()).copy(&body);
    let surround = Surround {
        before: vec![For { end: start.clone(), mode: LoopMode::Few, ..counted.clone() }.at(loc)],
        after: assigned_at(&counted.end),
        ..Surround::version(
            "there are earlier iterations to look back to",
            start.clone().less(counted.end.clone()),
            counted,
            loc,
        )
    };
    Some((For { start, body, ..counted.clone() }, surround))
}

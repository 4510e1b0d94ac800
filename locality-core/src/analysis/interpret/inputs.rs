//! Finds small integer arguments that lead into as much of a program as they can.

use std::collections::BTreeSet;

use super::arithmetic::mix;
use super::execute::Sketch;
use crate::ir::{Program, Stmt, StmtKind, walk_stmts};

/// The lengths of loops that are tried: each leaves a tail after whole vectors.
const LENGTHS: [u64; 10] = [2, 3, 5, 13, 19, 37, 71, 27, 135, 277];
/// What is tried for any other integer. [`WIDE`] stands for the length of a row with room to spare.
const OTHERS: [u64; 7] = [WIDE, 1, 2, WIDE, 1, 3, 0];
const WIDE: u64 = u64::MAX;

/// A value for each parameter, in order. Only those of the integers count.
pub type Sizes = Vec<u64>;

/// For each parameter that is an integer, whether a loop's bound or test reads it.
pub fn loop_bounds(program: &Program) -> Vec<Option<bool>> {
    let mut read = BTreeSet::new();
    for block in program.blocks() {
        walk_stmts(block, &mut |stmt| {
            let tests: &[Stmt] = match &stmt.kind {
                StmtKind::Loop(body) => &body[..body.len().min(4)],
                StmtKind::For(_) | StmtKind::Call { .. } => std::slice::from_ref(stmt),
                _ => &[],
            };
            let tests = tests
                .iter()
                .filter(|test| !matches!(test.kind, StmtKind::Check(..) | StmtKind::Store { .. }));
            tests.flat_map(Stmt::exprs).for_each(|test| test.walk(&mut |part| read.extend(part.as_var())));
        });
    }
    let integers = program.params.iter().map(|(_, binding)| binding.var());
    integers
        .map(|var| Some(read.contains(&var.filter(|var| program[*var].ty.scalar.is_integer())?)))
        .collect()
}

/// Sizes that together enter the most blocks in about so many statements. Each is a change to one
/// that `sketch` has taken, and so is likely to meet the program's requirements too.
pub fn choose(
    bounds: &[Option<bool>],
    tries: u64,
    mut statements: f64,
    sketch: &mut dyn FnMut(&Sizes) -> Option<Sketch>,
) -> Vec<Sizes> {
    let integers: Vec<usize> = (0..bounds.len()).filter(|at| bounds[*at].is_some()).collect();
    let even =
        |length, other| bounds.iter().map(|it| if *it == Some(true) { length } else { other }).collect();
    let firsts: [Sizes; 5] = [even(19, WIDE), even(19, 1), even(3, WIDE), even(3, 1), even(71, 1)];
    let (mut tried, mut taken) = (BTreeSet::<Sizes>::new(), Vec::<(Sizes, Sizes, Sketch)>::new());
    for number in 0..tries {
        let pick = |salt: u64, count: usize| (mix(number, salt) % count.max(1) as u64) as usize;
        let mut choice = match (firsts.get(number as usize), taken.get(pick(0, taken.len()))) {
            (Some(first), _) => first.clone(),
            (_, known) => known.map_or(&firsts[pick(0, firsts.len())], |(choice, ..)| choice).clone(),
        };
        for salt in (1..3).filter(|_| number as usize >= firsts.len() && !integers.is_empty()) {
            let at = integers[pick(salt, integers.len())];
            let values: &[u64] = if bounds[at] == Some(true) { &LENGTHS } else { &OTHERS };
            choice[at] = values[pick(salt + 2, values.len())];
        }
        let longest = integers.iter().map(|at| choice[*at]).filter(|size| *size != WIDE).max().unwrap_or(0);
        let sizes: Sizes =
            choice.iter().map(|size| if *size == WIDE { 3 * longest + 2 } else { *size }).collect();
        if tried.insert(sizes.clone()) {
            taken.extend(sketch(&sizes).map(|sketch| (choice, sizes, sketch)));
        }
    }
    let (mut chosen, mut entered) = (Vec::new(), BTreeSet::new());
    loop {
        let new = |sketch: &Sketch| sketch.entered.difference(&entered).count();
        taken.retain(|(.., sketch)| sketch.statements <= statements && new(sketch) > 0);
        let best = taken.iter().max_by_key(|(.., sketch)| (new(sketch), -(sketch.statements as i64)));
        let Some((_, sizes, sketch)) = best else { return chosen };
        chosen.push(sizes.clone());
        statements -= sketch.statements;
        entered.extend(&sketch.entered);
    }
}

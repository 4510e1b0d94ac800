//! Copies each recursive function for the slices that it is called on, so that it accesses them
//! directly and not through aliases.

use std::collections::BTreeMap;
use std::mem::take;

use super::points_to::PointsTo;
use crate::ir::{Argument, BufferId, FunctionId, Program, Scalar, StmtKind, rewrite_stmts};
use crate::normalise::inline::drop_unused_functions;
use crate::rewrite::copy_function;

/// Further calls of a function share one more copy.
const MOST_COPIES: usize = 4;

/// For each argument, the one slice or table that it points into.
type Slices = Vec<Option<BufferId>>;

pub fn specialise(program: &mut Program, stored: &super::Stored) {
    let originals = program.functions.len() as u32;
    let mut copies: BTreeMap<FunctionId, BTreeMap<Slices, FunctionId>> = BTreeMap::new();
    let mut live = vec![FunctionId::ENTRY];
    let mut redirected = 0;
    while originals > 1 && redirected < live.len() {
        let points_to = PointsTo::solve(program, &live, stored);
        let callers = live[redirected..].to_vec();
        redirected = live.len();
        for caller in callers {
            let body = take(&mut program[caller].body);
            program[caller].body = rewrite_stmts(body, &mut |mut stmt, out| {
                if let StmtKind::Call { function, arguments, .. } = &mut stmt.kind {
                    let made = copies.entry(*function).or_default();
                    let slices: Slices =
                        arguments.iter().map(|it| slice_of(program, &points_to, it)).collect();
                    let key = if made.len() < MOST_COPIES || made.contains_key(&slices) {
                        slices
                    } else {
                        Vec::new()
                    };
                    *function = *made.entry(key).or_insert_with(|| {
                        let copy = copy_function(program, &program[*function].clone());
                        let id = FunctionId(program.functions.len() as u32);
                        program.functions.push(copy);
                        live.push(id);
                        id
                    });
                }
                out.push(stmt);
            });
        }
    }
    drop_unused_functions(program);
}

fn slice_of(program: &Program, points_to: &PointsTo, argument: &Argument) -> Option<BufferId> {
    let Argument::Value(value) = argument else { return None };
    let pointee = (value.scalar() == Scalar::Pointer).then(|| points_to.of(value))?;
    pointee.buffers.first().copied().filter(|_| pointee.buffers.len() == 1 && pointee.is_global(program))
}

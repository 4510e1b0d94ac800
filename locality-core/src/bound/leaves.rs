//! Writes out the last levels of a recursion on a size. Most calls are there, and with the size as a
//! constant their checks merge into a few.
//!
//! ```text
//! sum(at, n)                                  sum(at, n)
//!     if n == 1  return x[at]            =>       if n == 4  return (x[at] + x[at + 1]) + (x[at + 2] + x[at + 3])
//!     return sum(at, n / 2) + sum(...)            as before
//! ```

use std::collections::BTreeMap;

use crate::ir::{Argument, Block, Expr, Function, FunctionId, Label, Program, Stmt, StmtKind, VarId};
use crate::ir::{any_stmt, assigned_vars, count_stmts, falls_through, walk_stmts};
use crate::rewrite::Renaming;

/// Halving any greater size leads to one of the first three, which matter most.
const SIZES: [i128; 6] = [4, 3, 5, 8, 6, 7];
/// What one function may gain.
const MOST_STATEMENTS: usize = 260;

pub fn unroll_leaves(program: &mut Program) {
    for id in (1..program.functions.len() as u32).map(FunctionId) {
        let function = program[id].clone();
        let params: Option<Vec<VarId>> = function.params.iter().map(|param| param.var()).collect();
        let allocates = any_stmt(&function.body, &mut |stmt| matches!(stmt.kind, StmtKind::Allocate { .. }));
        let recurses = any_stmt(&function.body, &mut |stmt| calls(stmt, id));
        let Some(params) = params.filter(|_| recurses && !allocates) else { continue };
        let leaves = (0..params.len()).find_map(|size| {
            let mut unroller =
                Unroller { program, id, function: &function, params: &params, size, room: MOST_STATEMENTS };
            let cases: Block = SIZES.into_iter().filter_map(|value| unroller.case(value)).collect();
            Some(cases).filter(|cases| !cases.is_empty())
        });
        program[id].body.splice(0..0, leaves.unwrap_or_default());
    }
}

fn calls(stmt: &Stmt, id: FunctionId) -> bool {
    matches!(stmt.kind, StmtKind::Call { function, .. } if function == id)
}

struct Unroller<'a> {
    program: &'a mut Program,
    id: FunctionId,
    function: &'a Function,
    params: &'a [VarId],
    /// The position of the parameter that is taken for the size.
    size: usize,
    /// The statements that may still be added.
    room: usize,
}

/// One call that is being written out.
struct Frame<'a> {
    size: i128,
    /// The variables that are assigned once, with their values where those are constants.
    constants: BTreeMap<VarId, Option<Expr>>,
    results: &'a [VarId],
    done: Label,
}

impl Unroller<'_> {
    /// The branch for one size, if all its calls get smaller ones and it fits.
    fn case(&mut self, value: i128) -> Option<Stmt> {
        let mut arguments: Vec<Expr> = self.params.iter().map(|param| self.program.read(*param)).collect();
        let size = Some(arguments[self.size].clone())
            .filter(|size| size.scalar().is_integer() && !size.ty().is_vector())?;
        arguments[self.size] = Expr::int(size.scalar(), value);
        let results: Vec<VarId> =
            self.function.results.iter().map(|ty| self.program.new_var("result", *ty)).collect();
        let (room, loc) = (self.room, self.function.body.first()?.loc);
        // One with no calls has nothing to gain.
        let calls_again = |block: &Block| count_stmts(block) > count_stmts(&self.function.body);
        let Some(mut block) = self.call(&arguments, &results).filter(calls_again) else {
            self.room = room;
            return None;
        };
        block.push(StmtKind::Return(results.iter().map(|var| self.program.read(*var)).collect()).at(loc));
        Some(Stmt::when(size.equals(arguments[self.size].clone()), block, loc))
    }

    fn call(&mut self, arguments: &[Expr], results: &[VarId]) -> Option<Block> {
        let (loc, mut out) = (self.function.body.first()?.loc, Block::new());
        // The arguments may read the very variables that the copy renames.
        let mut passed = |(param, argument): (&VarId, &Expr)| match argument.as_int() {
            Some(_) => Stmt::assign(*param, argument.clone(), loc),
            None => {
                let name = self.program[*param].name.clone();
                Stmt::assign(*param, self.program.define(name, argument.clone(), loc, &mut out), loc)
            }
        };
        let body = [self.params.iter().zip(arguments).map(&mut passed).collect(), self.function.body.clone()]
            .concat();
        let body =
            Renaming::of(self.program, &body).with_vars(self.program, assigned_vars(&body)).copy(&body);
        let mut counts = BTreeMap::<VarId, u32>::new();
        walk_stmts(&body, &mut |stmt| {
            stmt.defined_vars().iter().for_each(|var| *counts.entry(*var).or_default() += 1)
        });
        let constants =
            counts.into_iter().filter(|(_, count)| *count == 1).map(|(var, _)| (var, None)).collect();
        let (size, done) = (arguments[self.size].as_int()?, self.program.new_label());
        let body = self.block(body, &mut Frame { size, constants, results, done })?;
        out.push(StmtKind::Labelled(done, body).at(loc));
        Some(out)
    }

    fn block(&mut self, block: Block, frame: &mut Frame) -> Option<Block> {
        let mut out = Block::new();
        for mut stmt in block {
            self.room = self.room.checked_sub(1)?;
            for expr in stmt.exprs_mut() {
                *expr = expr.rewrite(&mut |part| frame.constants.get(&part.as_var()?)?.clone());
            }
            match stmt.kind {
                StmtKind::If { condition, then, otherwise, .. } if condition.as_int().is_some() => out
                    .extend(self.block(if condition == Expr::bool(true) { then } else { otherwise }, frame)?),
                StmtKind::Call { function, arguments, results } if function == self.id => {
                    let value =
                        |argument| if let Argument::Value(value) = argument { Some(value) } else { None };
                    let arguments: Vec<Expr> = arguments.into_iter().map(value).collect::<Option<_>>()?;
                    arguments[self.size].as_int().filter(|size| (0..frame.size).contains(size))?;
                    out.extend(self.call(&arguments, &results)?);
                }
                StmtKind::Return(values) => {
                    out.extend(
                        frame
                            .results
                            .iter()
                            .zip(values)
                            .map(|(var, value)| Stmt::assign(*var, value, stmt.loc)),
                    );
                    out.push(Stmt::exit(frame.done, stmt.loc));
                }
                _ => {
                    if let StmtKind::Assign(var, value) = &stmt.kind
                        && let Some(known) = frame.constants.get_mut(var)
                    {
                        *known = value.as_int().map(|_| value.clone());
                    }
                    for inner in stmt.blocks_mut() {
                        *inner = self.block(std::mem::take(inner), frame)?;
                    }
                    out.push(stmt);
                }
            }
            if !falls_through(&out) {
                break;
            }
        }
        Some(out)
    }
}
